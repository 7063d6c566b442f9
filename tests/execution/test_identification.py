import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.identification import identify, read_identified, read_marked
from trackproof.simulator.datasets import simulate_dataset


def strips(*lefts, ids=None, **columns):
    """One frame of boxes 10 wide."""
    ids = ids or [CLUTTER] * len(lefts)
    boxes = [[left, 0, left + 10, 10] for left in lefts]
    return Sequence(frames=[1] * len(lefts), ids=ids, boxes=np.reshape(boxes, (-1, 4)), **columns)


def test_matches_duplicates_clutter_and_ignored():
    truth = strips(0, 50, 100, 200, ids=[7, 8, 9, 10], ignored=[False, False, True, False])
    found = identify(truth, strips(2, 1, 54, 101, 300, ids=[5] * 5))
    assert found.boxes[:, 0].tolist() == [2, 1, 54, 300]
    assert found.ids.tolist() == [CLUTTER, 7, CLUTTER, CLUTTER]
    assert found.duplicate_of.tolist() == [7, CLUTTER, CLUTTER, CLUTTER]
    assert identify(truth, strips(54), threshold=0.4).ids.tolist() == [8]


def test_an_object_comes_before_ignored_truth():
    truth = strips(0, 2, ids=[1, 2], ignored=[False, True])
    assert identify(truth, strips(2)).ids.tolist() == [1]


def test_detections_in_a_dont_care_region_are_set_aside():
    def cuboids(ids, image_boxes):
        boxes = np.tile([0, 1, 20, 0, 4, 2, 1.5], (len(ids), 1)) * (ids != [-1])
        extras = {"image_boxes": np.array(image_boxes, float)}
        named = {"classes": ids, "class_names": {-1: "DontCare", 0: "Car"}}
        return Sequence(frames=[1] * len(ids), ids=ids, boxes=boxes, extras=extras, **named)

    region = cuboids([-1], [[0, 0, 100, 100]])
    found = identify(region, cuboids([0, 0], [[94, 0, 104, 10], [96, 0, 106, 10]]))
    assert found.extras["image_boxes"][:, 0].tolist() == [96]


def test_either_side_may_be_empty():
    assert identify(strips(), strips(0)).ids.tolist() == [CLUTTER]
    assert len(identify(strips(0, ids=[1]), strips())) == 0
    with pytest.raises(InputError, match="threshold"):
        identify(strips(), strips(), threshold=0)


@pytest.mark.parametrize("geometry", list(Geometry))
def test_a_simulated_detectors_identities_are_found_again(geometry):
    changes = {"geometry": geometry, "position.std": 0.03, "misses.rate": 0.1, "clutter.rate": 1}
    [(truth, detections)] = simulate_dataset("highway", "perfect", changes)
    found = identify(truth, detections.replace(ids=np.zeros(len(detections))))
    assert (found.ids == detections.ids).mean() > 0.995


def test_real_detections_match_as_scipy_matches_them(fixtures):
    folder = fixtures / "data" / "MOT17" / "train"
    [(truth, found)] = read_identified(folder, folder, sequences="MOT17-09")
    [(_, given)] = read_marked(folder, folder, sequences="MOT17-09")
    expected = set()
    for frame in range(1, truth.length + 1):
        objects, boxes = truth.select(truth.frames == frame), given.boxes[given.frames == frame]
        one, other = objects.boxes[:, None], boxes[None]
        sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
        shared = sides.clip(0).prod(axis=2)
        areas = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (one, other))
        ious = shared / (areas - shared)
        for row, column in zip(*linear_sum_assignment(-ious * (ious >= 0.5)), strict=True):
            if ious[row, column] >= 0.5:
                expected.add((frame, objects.ids[row], *boxes[column]))
    real = found.select(found.ids != CLUTTER)
    assert set(zip(real.frames, real.ids, *real.boxes.T, strict=True)) == expected
    assert len(expected) > 2000
