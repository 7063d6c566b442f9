"""What Datumaro, which writes CVAT's exports, is given reads back."""

import datumaro as dm
import numpy as np
import pytest

from tests.formats.samples import assert_walkers, class_labels, walkers
from trackproof import read_truth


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
        ("cvat", {"allow_undeclared_attrs": True}),
        ("mot_seq_gt", {}),
        ("coco_instances", {}),
    ],
    ids=["for video", "for images", "MOT", "COCO"],
)
def test_an_export(tmp_path, name, options):
    dataset(start=int(name != "cvat")).export(str(tmp_path), name, **options)
    [truth] = read_truth(tmp_path)
    assert_walkers(truth)
    assert class_labels(truth)[:3] == ["tabby cat", "dog", "tabby cat"]
