"""What Datumaro, which writes CVAT's exports, is given reads back."""

import datumaro as dm
import numpy as np
import pytest

from tests.formats.samples import assert_walkers, class_labels, walkers
from trackproof import InputError, read_detections, read_truth


def dataset(start):
    def item(frame):
        boxes = [
            dm.Bbox(*row[2:6], label=row[1] % 2, attributes={"track_id": row[1]})
            for row in walkers()
            if row[0] == frame
        ]
        return dm.DatasetItem(
            f"{frame:06}",
            media=dm.Image.from_numpy(np.zeros((9, 16, 3), np.uint8), ext=".png"),
            annotations=boxes,
            attributes={"frame": frame - 1 + start},
        )

    return dm.Dataset.from_iterable(
        [item(n) for n in range(1, 13)], categories=["dog", "tabby cat"]
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cvat", {"use_track": True}),
        ("mot_seq_gt", {}),
        ("coco_instances", {}),
    ],
    ids=["for video", "MOT", "COCO"],
)
def test_an_export(tmp_path, name, options):
    dataset(start=int(name != "cvat")).export(str(tmp_path), name, **options)
    [truth] = read_truth(tmp_path)
    assert_walkers(truth)
    assert class_labels(truth)[:3] == ["tabby cat", "dog", "tabby cat"]


def test_an_export_for_images_has_boxes_but_no_tracks(tmp_path):
    dataset(start=0).export(str(tmp_path), "cvat")
    [found] = read_detections(tmp_path)
    assert_walkers(found.replace(ids=[1, 2, 3] * 12))
    assert found.image_size == (16, 9)
    with pytest.raises(InputError, match="CVAT for video"):
        read_truth(tmp_path)
