"""Finding the labels and detections that the KITTI study needs."""

from dataclasses import dataclass
from pathlib import Path

from trackproof.benchmarks.kitti.results import CATEGORIES
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import benchmark_of
from trackproof.formats.locating import Selection
from trackproof.formats.pairing import read_detection_pairs
from trackproof.formats.reading import read_truth

TRAINING_SEQUENCES = tuple(f"{number:04}" for number in range(21))
_LABELS = "data_tracking_label_2"
_LABELS_REMEDY = (
    f"The labels are in {_LABELS}.zip, from "
    "https://www.cvlibs.net/datasets/kitti/eval_tracking.php; give that zip, the folder that "
    "holds it, or the folder with training/label_02."
)
_DETECTIONS_REMEDY = (
    "PointRCNN's detections are in https://github.com/xinshuoweng/AB3DMOT, under "
    "data/KITTI/detection. Copy pointrcnn_Car_val, pointrcnn_Pedestrian_val and "
    "pointrcnn_Cyclist_val into DATA/detections/pointrcnn, or name their folder with --detections."
)


@dataclass(frozen=True)
class KittiData:
    """The labels, with every class, and each category's detections for the same sequences.

    Attributes:
        notes: What is missing, and where to obtain it.
    """

    truth: list[Sequence]
    detections: dict[str, list[Sequence]]
    notes: list[str]


def read_kitti(data: Path, detections: Path | None, sequences: Selection) -> KittiData:
    """Read what is there. Only the labels, and detections that were asked for, must be."""
    truth = _read_labels(data, sequences)
    notes = []
    if missing := sorted(set(TRAINING_SEQUENCES) - {each.name for each in truth}):
        notes.append(
            f"These figures leave out {len(missing)} of the study's {len(TRAINING_SEQUENCES)} "
            "sequences, so they differ from the published ones."
            + f" {_LABELS_REMEDY}"
            * (sequences is None)
        )
    source = detections or _default_detections(data)
    try:
        found = {category: _read_detections(truth, source, category) for category in CATEGORIES}
    except InputError as error:
        if detections or source.exists():
            raise InputError(f"{error}. {_DETECTIONS_REMEDY}") from error
        found = {}
        notes.append(f"There are no detections, so only annotations are used. {_DETECTIONS_REMEDY}")
    return KittiData(truth, found, notes)


def _read_labels(data: Path, sequences: Selection) -> list[Sequence]:
    places = (data / "training" / "label_02", data / f"{_LABELS}.zip", data / _LABELS)
    try:
        truth = read_truth(next(filter(Path.exists, places), data), sequences=sequences)
    except InputError as error:
        raise InputError(f"{error}. {_LABELS_REMEDY}") from error
    if any(benchmark_of(each) != "kitti" or each.geometry is not Geometry.CUBOID for each in truth):
        raise InputError(f"{data} does not hold KITTI's tracking labels. {_LABELS_REMEDY}")
    return truth


def _default_detections(data: Path) -> Path:
    """In the data's folder, as a folder or a zip; for a zip, in it or beside it."""
    roots = (data, data.parent) if data.is_file() else (data,)
    places = [
        root / "detections" / name for root in roots for name in ("pointrcnn", "pointrcnn.zip")
    ]
    return next(filter(Path.exists, places), places[0])


def _read_detections(truth: list[Sequence], source: Path, category: str) -> list[Sequence]:
    # AB3DMOT's own folder also has other detectors, and the test sequences under the same names.
    own = source / f"pointrcnn_{category.title()}_val"
    pairs = read_detection_pairs(truth, own if own.is_dir() else source, category, offset=0)
    detections = [found for _, found in pairs]
    if len(pairs) < len(truth) or any(each.geometry is not Geometry.CUBOID for each in detections):
        raise InputError(f"{source} does not hold 3D detections for every sequence")
    if not any(map(len, detections)) and len(truth) > 1:
        raise InputError(f"{source} holds no detection of a {category}")
    return detections
