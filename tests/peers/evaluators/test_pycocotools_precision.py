import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from trackproof.core.geometry import sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.pairing import read_detection_pairs
from trackproof.metrics.average_precision import average_precision

FRAMES_APART = 10_000


def as_coco(sequences):
    annotations, images = [], []
    for number, each in enumerate(sequences):
        start = number * FRAMES_APART
        images += [{"id": start + each.first_frame + step} for step in range(each.length)]
        for row, (width, height) in enumerate(sizes(each.boxes).tolist()):
            annotation = {
                "id": len(annotations) + 1,
                "image_id": start + int(each.frames[row]),
                "category_id": 1,
                "bbox": [*each.boxes[row, :2].tolist(), width, height],
                "area": width * height,
                "iscrowd": int(each.ignored is not None and each.ignored[row]),
                "score": 1 if each.scores is None else each.scores[row],
            }
            annotations.append(annotation)
    coco = COCO()
    coco.dataset = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    coco.createIndex()
    return coco


def assert_same(pairs, limit):
    evaluation = COCOeval(*map(as_coco, zip(*pairs, strict=True)), "bbox")
    evaluation.params.maxDets, evaluation.params.areaRng = [limit or 10**6], [[0, 1e10]]
    evaluation.evaluate()
    evaluation.accumulate()
    expected = evaluation.eval["precision"][:, :, 0, 0, 0]
    ours = sum(average_precision(*pair, max_detections=limit) for pair in pairs)
    assert 0 < expected.mean() < 1
    np.testing.assert_allclose(ours.precisions(), expected, atol=1e-12)
    assert ours.as_dict()["AP50"] == pytest.approx(expected[0].mean(), abs=1e-12)


def crowded(rng, count, **columns):
    # Whole pixels and few scores, so that overlaps tie with each other and with the thresholds.
    corners = rng.integers(0, 5, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(4, 9, (count, 2))])
    frames = rng.integers(1, 9, count)
    return Sequence(frames=frames, ids=np.arange(count), boxes=boxes, length=8, **columns)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("limit", [None, 5])
def test_generated_frames(seed, limit):
    rng = np.random.default_rng(seed)
    truth = [crowded(rng, 40, ignored=rng.random(40) < 0.15) for _ in range(2)]
    detections = [crowded(rng, 60, scores=rng.integers(-3, 6, 60)) for _ in range(2)]
    assert_same(list(zip(truth, detections, strict=True)), limit)


def test_mot17(fixtures):
    folder = fixtures / "data/MOT17/train"
    assert_same(read_detection_pairs(folder, folder, sequences="MOT17-05,MOT17-09"), 100)
