"""The public detections, with their labels, on which verdicts are held to real data."""

from pathlib import Path

from trackproof.core.errors import InputError
from trackproof.execution.examples import Example, read_examples

# Thresholds and constants were chosen on these alone. The others show whether they carry over.
DESIGNED_ON = ("mot17-frcnn", "kitti-cars")
_KITTI = {"kitti-cars": "car", "kitti-pedestrians": "pedestrian", "kitti-cyclists": "cyclist"}
DATA_SETS = (*DESIGNED_ON, "mot17-yolox", "mot15", "mot20", "kitti-pedestrians", "kitti-cyclists")


def read_data_set(data: Path, name: str) -> list[Example]:
    """One of ``DATA_SETS``, from a folder laid out as ``bench realism --help`` describes."""

    def folders(*parts: str) -> list[Path]:
        if missing := [data / part for part in parts if not (data / part).is_dir()]:
            raise InputError(
                f"{missing[0]} is missing; `trackproof bench realism --help` gives the layout"
            )
        return [data / part for part in parts]

    if name not in DATA_SETS:
        raise InputError(f"there is no data set {name}; there are {', '.join(DATA_SETS)}")
    if name in _KITTI:
        truth, found = folders("kitti/training", "kitti/detections/pointrcnn")
        return read_examples(truth, found, _KITTI[name])
    if name == "mot15":
        (truth,) = folders("MOT15/train")
        return read_examples(truth, truth)
    if name == "mot20":
        truth, found = folders("MOT20/train", "MOT20/detections/yolox")
        return read_examples(truth, found)
    truth, warps = folders("MOT17/train", "MOT17/camera-motion")
    if name == "mot17-frcnn":
        return read_examples(truth, truth, camera_motion=warps)
    (found,) = folders("MOT17/detections/yolox")
    # This detector was trained on the first half of every sequence.
    return [
        each.clip(each.truth.length // 2 + 2, each.truth.length + 1)
        for each in read_examples(truth, found, camera_motion=warps)
    ]
