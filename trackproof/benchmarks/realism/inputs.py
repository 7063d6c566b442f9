"""The public detectors of the realism benchmark, and the profiles that are fitted to them."""

from pathlib import Path

from trackproof.benchmarks.realism.api import Study
from trackproof.core.errors import InputError
from trackproof.execution.identification import read_marked
from trackproof.formats.pairing import Pair
from trackproof.simulator.detector import Detector
from trackproof.workflows.calibration.fitting import fit_detector

# Every second sequence of the static cameras (02, 04, 09) and of the moving ones (05, 10, 11, 13).
_MOT17_HELD_OUT = ("MOT17-04", "MOT17-10", "MOT17-13")
# AB3DMOT's validation split, on which PointRCNN is customarily scored.
_KITTI_HELD_OUT = tuple(f"{number:04}" for number in (1, 6, 8, 10, 12, 13, 14, 15, 16, 18, 19))

_MOT17 = "Annotations: MOT17 (Milan et al. 2016), CC BY-NC-SA 3.0."
CREDITS = {
    "mot17-frcnn": f"{_MOT17} Detections: its public Faster R-CNN.",
    "mot17-yolox": f"{_MOT17} Detections: YOLOX-X, as published with UCMCTrack; second halves.",
    "kitti-pointrcnn": "Annotations: KITTI tracking (Geiger, Lenz, Urtasun 2012), CC BY-NC-SA 3.0. "
    "Detections: PointRCNN (Shi et al. 2019), as published with AB3DMOT; cars.",
}


def public_studies(data: Path, names: tuple[str, ...] = tuple(CREDITS)) -> list[Study]:
    """Read the named studies from a folder laid out as docs/studies/compare.md describes."""
    return [_read(data, name) for name in names]


def _read(data: Path, name: str) -> Study:
    if name == "kitti-pointrcnn":
        labels, found = (
            required(data / "kitti" / part) for part in ("training", "detections/pointrcnn")
        )
        return _split(name, read_marked(labels, found, "car"), _KITTI_HELD_OUT)
    if name not in CREDITS:
        raise InputError(f"there is no study {name}; there are {', '.join(CREDITS)}")
    truth, warps = (required(data / "MOT17" / part) for part in ("train", "camera-motion"))
    if name == "mot17-frcnn":
        return _split(name, read_marked(truth, truth, camera_motion=warps), _MOT17_HELD_OUT)
    yolox = required(data / "MOT17" / "detections" / "yolox")
    # This detector was trained on the first half of every sequence.
    halves = [
        (whole.clip(start, stop), found.clip(start, stop))
        for whole, found in read_marked(truth, yolox, camera_motion=warps)
        for start, stop in [(whole.length // 2 + 2, whole.length + 1)]
    ]
    return _split(name, halves, _MOT17_HELD_OUT)


def required(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"{folder} is missing; `trackproof bench realism --help` gives the layout")
    return folder


def _split(name: str, pairs: list[Pair], held_out: tuple[str, ...]) -> Study:
    fitting = [pair for pair in pairs if not pair[0].name.startswith(held_out)]
    others = [pair for pair in pairs if pair[0].name.startswith(held_out)]
    if not (fitting and others):
        raise InputError(f"{name} needs some of the sequences {', '.join(held_out)}, and others")
    return Study(name, fitting, others)


def profile(study: Study) -> Detector:
    """A profile of a public study, made as the shipped ones were.

    Its faults are fitted, as in the benchmark, without the held-out sequences. Its ``scenes`` are
    like all of them, since they stand for footage of every kind.
    """
    every = fit_detector(study.fitting + study.held_out, study.name)
    fitted = fit_detector(study.fitting, study.name)
    return fitted.model_copy(update={"credit": CREDITS[study.name], "scenes": every.scenes})
