"""The benchmarks' classes, and choosing the objects that a tracker should follow."""

import re
from collections.abc import Iterable

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.columns import IMAGE_BOXES, OUT_OF_VIEW
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.core.wording import first_few

DONT_CARE = "DontCare"
# The first three are numbered as in 15-column detection files.
_KITTI = "Pedestrian Car Cyclist Van Truck Tram Misc Person Person_sitting DontCare"
KITTI_CLASSES = dict(enumerate(_KITTI.split(), start=1))
_MOT = (
    "pedestrian person_on_vehicle car bicycle motorbike non_mot_vehicle static_person distractor "
    "occluder occluder_on_ground occluder_full reflection crowd"
)
MOT_CLASSES = dict(enumerate(_MOT.split(), start=1))
_VISDRONE = (
    "ignored_region pedestrian people bicycle car van truck tricycle awning-tricycle bus motor "
    "others"
)
VISDRONE_CLASSES = dict(enumerate(_VISDRONE.split()))
SYNONYMS = {"person": "pedestrian", "pedestrian": "person"}
_DEFAULT_CLASSES = {
    "kitti": "car",
    "mot15": "pedestrian",
    "mot17": "pedestrian",
    "mot20": "pedestrian",
}
_MOT_NAMES = {
    "mot15": r"ADL-Rundle-[68]|ETH-(Bahnhof|Pedcross2|Sunnyday)|KITTI-1[37]|PETS09-S2L1"
    r"|TUD-(Campus|Stadtmitte)|Venice-2",
    "mot17": r"MOT1[67]-(0[1-9]|1[0-4])(-(DPM|FRCNN|SDP))?",
    "mot20": r"MOT20-0[1-8]",
}


def benchmark_of(truth: Sequence) -> str | None:
    """The benchmark, named as its protocol is (``mot17`` is MOT16 too); None for one's own data.

    KITTI's labels are known by their columns, with real image boxes. MOTChallenge's format and
    VisDrone's are in general use, so their sequences are known by their names.
    """
    if OUT_OF_VIEW in truth.extras:
        return "uavdt"
    if is_visdrone_name(truth.name) and truth.class_names.get(4) == VISDRONE_CLASSES[4]:
        return "visdrone"
    if IMAGE_BOXES in truth.extras:
        return "kitti" if (sizes(truth.extras[IMAGE_BOXES]) > 0).any() else None
    if truth.class_names.get(1, "person").casefold() not in SYNONYMS:
        return None
    benchmark = mot_benchmark_named(truth.name) if truth.geometry is Geometry.BOX else None
    return benchmark if benchmark == "mot15" or truth.classes is not None else None


def mot_benchmark_named(name: str) -> str | None:
    """The MOTChallenge benchmark that has a sequence of this name."""
    return next((key for key, names in _MOT_NAMES.items() if re.fullmatch(names, name, re.I)), None)


def mot_benchmark_labelled_like(truths: list[Sequence]) -> str | None:
    """The benchmark whose way of labelling these follow, whatever they are called.

    From MOT16 on, only class 1 is considered, and static people, distractors or reflections have
    boxes too. Only MOT20 has crowds.
    """
    others: set[int] = set()
    for truth in filter(len, truths):
        if truth.classes is None or truth.class_names or truth.geometry is not Geometry.BOX:
            return None
        if (truth.classes[truth.considered] != 1).any():
            return None
        others.update(_numbers(truth))
    if others <= MOT_CLASSES.keys() and others & {7, 8, 12}:
        return "mot20" if 13 in others else "mot17"
    return None


def is_visdrone_name(name: str) -> bool:
    return re.fullmatch(r"uav\d{7}_\d{5}_[a-z]", name) is not None


def class_rows(sequence: Sequence, class_name: str) -> Bools:
    """The rows of a class, given by name in any case or by number. KITTI's ``car`` has vans too.

    A sequence with no class column is all of one class, whatever that is called.
    """
    if sequence.classes is None:
        return np.ones(len(sequence), bool)
    wanted = {class_name.strip().casefold()}
    if wanted == {"car"} and IMAGE_BOXES in sequence.extras:
        wanted.add("van")
    return np.isin(sequence.classes, [n for n, name in _names(sequence) if name in wanted])


def require_one_class(class_name: str | None, unless: str = "with --model") -> None:
    if class_name and "," in class_name:
        raise InputError(f"--class takes one class here, not {class_name}; several only {unless}")


def select_class(sequences: Iterable[Sequence], class_name: str) -> list[Sequence]:
    """Keep one class, which at least one of the sequences must know."""
    require_one_class(class_name)
    sequences = list(sequences)
    known = {name for sequence in sequences for _, name in _names(sequence)}
    if known and class_name.strip().casefold() not in known:
        present = dict.fromkeys(present_classes(sequences))
        present.pop(DONT_CARE.casefold(), None)
        raise InputError(
            f"there is no class {class_name!r} in the data; give --class one of: "
            f"{first_few(present, 20)}"
        )
    return [sequence.select(class_rows(sequence, class_name)) for sequence in sequences]


def followed_class(sequences: Iterable[Sequence]) -> str | None:
    """The one class that these sequences hold, by name; None if it has none, or they hold more."""
    sequences = list(sequences)
    names = set(present_classes(sequences))
    if names <= {"car", "van"} and names and all(IMAGE_BOXES in s.extras for s in sequences):
        return "car"
    return names.pop() if len(names) == 1 and not min(names).lstrip("-").isdecimal() else None


def default_class(sequences: list[Sequence]) -> str | None:
    """The class to follow where none is asked for; None, for all, outside the benchmarks.

    On KITTI it is ``car``, or in data with no car the commonest class.
    """
    benchmarks = {benchmark_of(sequence) for sequence in sequences if len(sequence)}
    if len(benchmarks) != 1 or (benchmark := benchmarks.pop()) is None:
        return None
    names = set(present_classes(sequences)) - {"dontcare"}
    if benchmark != "kitti" or names & {"car", "van"} or not names:
        return _DEFAULT_CLASSES.get(benchmark)
    return max(sorted(names), key=lambda name: sum(class_rows(s, name).sum() for s in sequences))


def objects_to_follow(truth: list[Sequence], class_name: str | None = None) -> list[Sequence]:
    """The considered truth of one class (see ``default_class``)."""
    if class_name := class_name or default_class(truth):
        truth = select_class(truth, class_name)
    return [each.without_ignored() for each in truth]


def in_geometry(sequence: Sequence, geometry: Geometry | str) -> Sequence:
    """The sequence as a tracker of this geometry takes it: KITTI's image boxes, or positions."""
    geometry = Geometry(geometry)
    if geometry is sequence.geometry:
        return sequence
    if len(sequence) == 0:
        return sequence.replace(boxes=np.empty((0, geometry.columns)))
    if geometry is Geometry.POINT:
        return sequence.replace(boxes=positions(sequence.boxes), extras={})
    if geometry is Geometry.BOX and benchmark_of(sequence) == "kitti":
        return sequence.replace(boxes=sequence.extras[IMAGE_BOXES])
    raise InputError(
        f"{sequence.name or 'the sequence'} holds shapes of the kind '{sequence.geometry}', and "
        f"'{geometry}' is needed; use data and a tracker of the same geometry"
    )


def named_as_in(truth: Sequence, other: Sequence) -> Sequence:
    """Let a sequence that only numbers its classes use the truth's names."""
    if truth.class_names and other.classes is not None and not other.class_names:
        return other.replace(class_names=truth.class_names)
    return other


def _numbers(sequence: Sequence) -> list[int]:
    return [] if sequence.classes is None else np.unique(sequence.classes).tolist()


def _names(sequence: Sequence) -> list[tuple[int, str]]:
    if sequence.classes is None:
        return []
    named = [(number, name.casefold()) for number, name in sequence.class_names.items()]
    own = {name for _, name in named}
    named += [(n, SYNONYMS[name]) for n, name in named if SYNONYMS.get(name, name) not in own]
    return named + [(number, str(number)) for number in _numbers(sequence)]


def present_classes(sequences: Iterable[Sequence]) -> list[str]:
    """The name, or else the number, of each class that has a row."""
    names = (each.class_names.get(n, str(n)) for each in sequences for n in _numbers(each))
    return list(dict.fromkeys(map(str.casefold, names)))
