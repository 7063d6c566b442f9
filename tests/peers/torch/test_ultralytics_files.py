"""What Ultralytics writes reads back as what it was given."""

import numpy as np
import pytest
import torch
from ultralytics.engine.results import Results

from tests.formats.samples import assert_walkers, class_labels, save, walkers
from trackproof import InputError, read_results, reading

IMAGE = np.zeros((1080, 1920, 3), np.uint8)


def results(**more):
    for frame in range(1, 13):
        rows = [[x, y, x + w, y + h, i, i / 4, i % 2] for f, i, x, y, w, h, *_ in walkers([frame])]
        boxes = torch.tensor(rows) + torch.tensor([9.0, 0, 9, 0, 0, 0, 0]) * (frame - 1)
        yield frame, Results(IMAGE, "clip.mp4", {0: "person", 1: "car"}, boxes=boxes, **more)


@pytest.mark.parametrize("save_conf", [True, False])
def test_save_txt(tmp_path, save_conf):
    for frame, result in results():
        result.save_txt(tmp_path / f"labels/clip_{frame}.txt", save_conf=save_conf)
    with reading(image_size=(1920, 1080)):
        [found] = read_results(tmp_path)
    assert_walkers(found)
    assert found.classes[:3].tolist() == [1, 0, 1]
    assert found.scores[:3].tolist() == [0.25, 0.5, 0.75] if save_conf else found.scores is None


@pytest.mark.parametrize("normalize", [True, False])
def test_to_json_of_a_pose_model(tmp_path, normalize):
    for frame, result in results(keypoints=torch.full((3, 17, 3), 0.9)):
        save(tmp_path / f"json/clip_{frame}.json", result.to_json(normalize=normalize, decimals=6))
        result.save_txt(tmp_path / f"labels/clip_{frame}.txt")
    with reading(image_size=(1920, 1080)):
        [found] = read_results(tmp_path / "json")
        with pytest.raises(InputError, match="keypoints"):
            read_results(tmp_path / "labels")
    assert_walkers(found)
    assert class_labels(found)[:2] == ["car", "person"]
