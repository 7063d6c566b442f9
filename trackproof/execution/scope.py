"""Choosing an evaluation's protocol and classes, and the rows that these leave to be scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.columns import IMAGE_BOXES
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import (
    benchmark_of,
    class_rows,
    in_geometry,
    mot_benchmark_labelled_like,
    named_as_in,
)
from trackproof.formats.pairing import Pair
from trackproof.metrics import protocols
from trackproof.metrics.kitti_clear import DEFAULT_IOU
from trackproof.metrics.kitti_rules import of_class
from trackproof.metrics.pairs import DEFAULT_DISTANCE, Pairs, find_pairs
from trackproof.metrics.protocols import (
    DISTRACTORS,
    KITTI_CLASSES,
    KITTI_PROTOCOLS,
    PROTOCOLS,
    Rows,
)
from trackproof.metrics.scoring import DEFAULT_THRESHOLD, Matching
from trackproof.metrics.table import Measures, Scored, Tally

EVERY_CLASS = "all"
MAX_CLASSES = 2000


@dataclass(frozen=True)
class Scope:
    """A protocol, and the classes that it scores one at a time.

    Attributes:
        classes: Empty where every row is compared with every other, whatever its class.
        by_label: Whether a class is exactly one label. Otherwise KITTI's ``car`` has vans too.
    """

    protocol: str
    classes: tuple[str, ...] = ()
    by_label: bool = False

    @property
    def threshold(self) -> float:
        """The protocol's least similarity of a match in CLEAR and Identity."""
        return DEFAULT_IOU if self.protocol == "kitti-3d" else DEFAULT_THRESHOLD

    def prepare(self, truth: Sequence, results: Sequence) -> Pair:
        """The sequences in the protocol's geometry, with the same names for their classes."""
        if self.protocol == "kitti-2d":
            return in_geometry(truth, Geometry.BOX), _in_image(results)
        return _with_names(truth, results) if self.classes else (truth, results)

    def rows(
        self, truth: Sequence, results: Sequence, pairs: Pairs, threshold: float
    ) -> Iterator[tuple[str, Rows, Rows]]:
        """Each class with its truth rows and its result rows."""
        in_regions = protocols.rows_in_regions(truth, results, self.protocol)
        for name in self.classes or [EVERY_CLASS]:
            if self.protocol in DISTRACTORS:
                rows = protocols.mot_rows(truth, results, pairs, self.protocol)
            elif self.protocol == "kitti-2d":
                rows = protocols.kitti_2d_rows(truth, results, pairs, name)
            elif self.protocol == "kitti-3d":
                rows = protocols.kitti_3d_rows(truth, results, pairs, name, threshold)
            else:
                masks = self._of_class(truth, name), self._of_class(results, name)
                rows = protocols.plain_rows(truth, *masks)
            for side, inside in zip(rows, in_regions, strict=True):
                side.remove("in_ignored_region", inside)
            yield name, *rows

    def match(
        self,
        truth: Sequence,
        results: Sequence,
        threshold: float | None = None,
        distance: float = DEFAULT_DISTANCE,
    ) -> Iterator[Scored]:
        """Each class of one sequence, matched and ready for ``Measures.tally``."""
        truth, results = self.prepare(truth, results)
        pairs = find_pairs(truth, results, distance)
        threshold = self.threshold if threshold is None else threshold
        for name, ours, theirs in self.rows(truth, results, pairs, threshold):
            matching = Matching(truth, results, pairs, ours.kept, theirs.kept, threshold)
            yield Scored(name, matching, ours, theirs)

    def tally(self, truth: Sequence, results: Sequence, measures: Measures) -> Tally:
        """One sequence's counts, over all its classes."""
        return sum(map(measures.tally, self.match(truth, results)), Tally())

    def notes(self, sequences: list[Pair]) -> tuple[str, ...]:
        """Say so where both sides have classes, and these were not compared."""
        if self.classes or self.protocol in DISTRACTORS:
            return ()
        labelled = [pair for pair in sequences if all(each.classes is not None for each in pair)]
        for side in zip(*labelled, strict=True):
            if len({label for each in side for label in _labels(each, each.ignored).values()}) > 1:
                return ("Classes were not compared; --by-class or --class NAME scores them apart.",)
        return ()

    def _of_class(self, sequence: Sequence, name: str) -> Bools:
        if not self.classes or sequence.classes is None:
            return np.ones(len(sequence), bool)
        if not self.by_label:
            return class_rows(sequence, name)
        numbers = [number for number, label in _labels(sequence).items() if label == name]
        return np.isin(sequence.classes, numbers, kind="sort")


def choose_scope(
    sequences: list[Pair], protocol: str | None, class_name: str | None, by_class: bool
) -> Scope:
    """Fill in the protocol and the classes, and refuse those that do not fit the data."""
    protocol = _default_protocol(sequences) if protocol is None else protocol.strip().lower()
    class_name = class_name and class_name.strip().casefold()
    if protocol not in PROTOCOLS:
        raise InputError(f"there is no protocol {protocol!r}; give one of {', '.join(PROTOCOLS)}")
    if protocol in KITTI_PROTOCOLS:
        return Scope(protocol, _kitti_classes(sequences, protocol, class_name))
    if protocol in DISTRACTORS:
        _require_people(sequences, protocol, class_name)
        return Scope(protocol)
    if protocol == "visdrone" and not class_name:
        return Scope(protocol, _visdrone_classes(sequences), by_label=True)
    if not (class_name or by_class):
        return Scope(protocol)
    truths, results = zip(*(_with_names(*pair) for pair in sequences), strict=True)
    if class_name:
        _require_class("truth", truths, class_name)
        _require_class("results", results, class_name)
        return Scope(protocol, (class_name,))
    return Scope(protocol, _every_label(truths, results), by_label=True)


def _default_protocol(sequences: list[Pair]) -> str:
    names_by_protocol = {}
    # One sequence decides for all, since empty results have no geometry of their own.
    in_3d = all(truth.geometry is Geometry.CUBOID for truth, _ in sequences if len(truth))
    for truth, _ in sequences:
        protocol = benchmark_of(truth) or "plain"
        if protocol == "kitti":
            protocol = "kitti-3d" if in_3d else "kitti-2d"
        # An empty file says nothing of where it is from.
        if len(truth):
            names_by_protocol[protocol] = truth.name
    if names_by_protocol.keys() == {"plain", "mot15"}:
        return "plain"
    only_people = all(protocols.reported_people(results).all() for _, results in sequences)
    if names_by_protocol.keys() == {"plain"} and only_people:
        return mot_benchmark_labelled_like([truth for truth, _ in sequences]) or "plain"
    if len(names_by_protocol) > 1:
        examples = " and ".join(f"{name} {each}" for each, name in names_by_protocol.items())
        raise InputError(
            f"the sequences call for different protocols ({examples}); name one with --protocol, "
            "or choose sequences with --sequences"
        )
    return next(iter(names_by_protocol), "plain")


def _kitti_classes(sequences: list[Pair], protocol: str, class_name: str | None) -> tuple[str, ...]:
    if class_name and class_name not in KITTI_CLASSES:
        raise InputError(
            f"{protocol} scores {', '.join(KITTI_CLASSES)}; for the class {class_name!r}, use "
            "--protocol plain"
        )
    truths, results = zip(*sequences, strict=True)
    if not any(each.class_names for each in truths):
        if protocol == "kitti-3d" and not (class_name or any(r.class_names for r in results)):
            return (EVERY_CLASS,)
        raise InputError(
            f"{protocol} needs truth with KITTI's types, such as Car; use --protocol plain"
        )

    def found_in(side: tuple[Sequence, ...]) -> tuple[str, ...]:
        names = [class_name] if class_name else KITTI_CLASSES
        return tuple(name for name in names if any(of_class(each, name).any() for each in side))

    if not any(map(len, results)):
        return (class_name,) if class_name else found_in(truths) or KITTI_CLASSES
    if not class_name and any(len(each) and not each.class_names for each in results):
        raise InputError(
            "the results name no KITTI type; say what they follow with --class "
            f"({', '.join(KITTI_CLASSES)})"
        )
    if not (classes := found_in(results)):
        raise InputError(
            f"the results have no {class_name or ' or '.join(KITTI_CLASSES)}, only "
            f"{_listing(results)}; choose another --class, or use --protocol plain"
        )
    return classes


def _visdrone_classes(sequences: list[Pair]) -> tuple[str, ...]:
    truths, results = zip(*(_with_names(*pair) for pair in sequences), strict=True)
    if any(len(each) and each.classes is None for each in results):
        raise InputError(
            "visdrone scores each class apart, and the results have none; say what they follow "
            "with --class, or use --protocol plain"
        )
    present = {label for each in (*truths, *results) for label in _labels(each).values()}
    if not (classes := tuple(name for name in protocols.VISDRONE_CLASSES if name in present)):
        raise InputError(
            f"visdrone scores {', '.join(protocols.VISDRONE_CLASSES)}, but the truth has "
            f"{_listing(truths) or 'no classes'}; use --class or --protocol plain"
        )
    return classes


def _require_people(sequences: list[Pair], protocol: str, class_name: str | None) -> None:
    if class_name not in (None, "", "pedestrian", "person", "0", "1"):
        raise InputError(
            f"{protocol} scores pedestrians alone; for {class_name!r}, use --protocol plain"
        )
    results = [each for _, each in sequences]
    people = [protocols.reported_people(each) for each in results]
    if all(rows.all() for rows in people) or (class_name and any(rows.any() for rows in people)):
        return
    raise InputError(
        f"{protocol} scores pedestrians alone, but the results' eighth column has the classes "
        f"{_listing(results)}; give --class pedestrian to keep class 0 (or 1, where there is no "
        "0), or --protocol plain to score every row"
    )


def _require_class(role: str, side: Iterable[Sequence], class_name: str) -> None:
    filled = [each for each in side if len(each)]
    if filled and not any(class_rows(each, class_name).any() for each in filled):
        raise InputError(
            f"no row of the {role} has the class {class_name!r}, only {_listing(filled)}; choose "
            "another --class, rename one with --map-class OLD=NEW, or leave --class out"
        )


def _every_label(truths: Iterable[Sequence], results: Iterable[Sequence]) -> tuple[str, ...]:
    labels: dict[str, dict[str, None]] = {"truth": {}, "results": {}}
    for role, side in (("truth", truths), ("results", results)):
        for each in filter(len, side):
            if each.classes is None:
                raise InputError(f"--by-class needs a class column in the {role} for {each.name}")
            labels[role] |= dict.fromkeys(_labels(each, each.ignored).values())
    ours, theirs = labels.values()
    if ours and theirs and ours.keys().isdisjoint(theirs):
        raise InputError(
            f"the truth has the classes {_listing(truths)} and the results {_listing(results)}; "
            "pair them with --map-class OLD=NEW, or leave out --by-class"
        )
    if len(ours | theirs) > MAX_CLASSES:
        raise InputError(f"--by-class takes at most {MAX_CLASSES} classes; is that column a class?")
    return tuple(ours | theirs)


def _labels(sequence: Sequence, without: Bools | None = None) -> dict[int, str]:
    if sequence.classes is None:
        return {}
    numbers = np.unique(sequence.classes if without is None else sequence.classes[~without])
    return {n: sequence.class_names.get(n, str(n)).casefold() for n in numbers.tolist()}


def _listing(side: Iterable[Sequence]) -> str:
    labels = list(dict.fromkeys(label for each in side for label in _labels(each).values()))
    return ", ".join(labels[:10]) + ", ..." * (len(labels) > 10)


def _with_names(truth: Sequence, results: Sequence) -> Pair:
    return truth, named_as_in(truth, results)


def _in_image(results: Sequence) -> Sequence:
    if len(results) and results.geometry is Geometry.CUBOID and benchmark_of(results) != "kitti":
        raise InputError(
            f"the 2D boxes in the results for {results.name} are missing or placeholders, and "
            "kitti-2d scores those; write real ones, or use --protocol plain to score the cuboids"
        )
    boxes = in_geometry(results, Geometry.BOX)
    return boxes.replace(extras={**boxes.extras, IMAGE_BOXES: boxes.boxes})
