"""Scoring a tracker's results against the truth."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.execution.scope import EVERY_CLASS, Scope, choose_scope
from trackproof.formats.alignment.mismatches import refuse_other_classes, refuse_other_unit
from trackproof.formats.locating import Selection, Source
from trackproof.formats.options import reading
from trackproof.formats.pairing import Pair, read_detection_pairs, read_pairs
from trackproof.metrics.events import Event, list_events
from trackproof.metrics.kitti_clear import kitti_clear
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.metrics.table import Measures, Tally

if TYPE_CHECKING:
    import pandas as pd

COMBINED = "COMBINED"
EVENT_COLUMNS = ("sequence", "class", *Event._fields)
_OTHER_TRUTH, _OTHER_RESULTS = ("truth", "other_class"), ("results", "other_class")
_SWEEP_NOTE = (
    "CLEAR figures are KITTI 3D's, at each class's best score cut; the others take every track."
)
_SWEEP_MEANS = ("sAMOTA", "AMOTA", "AMOTP")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What ``evaluate`` found.

    A result maps TrackEval's names (``HOTA``, ``MOTA``, ``IDF1``, ``IDSW``, ...) to figures, with
    ratios as fractions. It also has its ``protocol``, the rows ``removed`` from the ``truth`` and
    the ``results`` by reason and, where classes are scored apart, a result for each in ``classes``.

    Attributes:
        combined: The result over all sequences, from their summed counts.
        sequences: Each sequence's result, by name.
        events: Each switch, fragment, miss and false track, if they were asked for.
        notes: What a reader of the figures should know.
    """

    combined: dict[str, Any]
    sequences: dict[str, dict[str, Any]]
    events: list[dict[str, Any]] | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        keys = [key for key in ("HOTA", "MOTA", "IDF1", "AP") if self.combined.get(key) is not None]
        figures = "".join(f", {key} {self.combined[key]:.4f}" for key in keys)
        return f"<Evaluation: {self.protocol}{figures}>"

    @property
    def protocol(self) -> str:
        return str(self.combined["protocol"])

    def as_dict(self) -> dict[str, Any]:
        """The document that ``trackproof eval --json`` prints."""
        events = {} if self.events is None else {"events": self.events}
        return {"combined": self.combined, "sequences": self.sequences, **events}

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each sequence and class. The last row combines them all."""
        rows = []
        for name, result in [*self.sequences.items(), (COMBINED, self.combined)]:
            classes = list(result.get("classes", {}).items())
            total = (classes[0][0] if len(classes) == 1 else EVERY_CLASS, result)
            for class_name, each in [*classes, total] if len(classes) > 1 else [total]:
                figures = {key: value for key, value in each.items() if not isinstance(value, dict)}
                removed = {
                    f"removed_{side}": sum(n.values()) for side, n in each["removed"].items()
                }
                rows.append({"sequence": name, "class": class_name, **figures, **removed})
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """The ``rows`` as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def events_frame(self) -> "pd.DataFrame":
        """The ``events`` as a DataFrame."""
        import pandas as pd

        if self.events is None:
            raise InputError("no events were listed; call evaluate with events=True")
        # Left to infer, pandas would turn a column of IDs with gaps into floats.
        columns = {key: [event[key] for event in self.events] for key in EVENT_COLUMNS}
        return pd.DataFrame({key: pd.array(values) for key, values in columns.items()})


def evaluate(
    truth: Source,
    results: Source,
    *,
    protocol: str | None = None,
    class_name: str | None = None,
    by_class: bool = False,
    sequences: Selection = None,
    offset: int | None = None,
    threshold: float | None = None,
    distance: float | None = None,
    metrics: str | Iterable[str] = (),
    cutoff: float | None = None,
    order: float = 2.0,
    switch_cost: float | None = None,
    events: bool = False,
    detections: bool = False,
) -> Evaluation:
    """Score results with HOTA, CLEAR and Identity, and any further ``metrics``.

    Args:
        truth: A file, folder or zip; an array or DataFrame with a file's columns; a ``Sequence``;
            or a list of these, or a mapping from sequence names to them.
        results: Likewise.
        protocol: ``plain``, ``mot15``, ``mot17``, ``mot20``, ``kitti-2d``, ``kitti-3d``,
            ``visdrone`` or ``uavdt``. By default a benchmark's own where the truth is recognisably
            its, and otherwise ``plain``.
        class_name: Score this class alone.
        by_class: Under ``plain``, score each class apart and add up the counts.
        sequences: Score only these: names, or a seqmap file.
        offset: Added to the results' frame numbers.
        threshold: The least similarity of a match in CLEAR and Identity; by default 0.5, or 0.25
            under ``kitti-3d``.
        distance: How far apart two points are when their similarity reaches 0. By default 2,
            unless most points are further than that from the truth and yet follow it.
        metrics: Any of ``gospa``, ``tgospa``, ``ap``, ``kinematic``, ``classes`` and ``curves``
            (HOTA and its parts at each threshold).
        cutoff: For GOSPA and T-GOSPA, like ``order``; ``switch_cost`` is for the latter.
        events: Also list each switch, fragment, miss and false track.
        detections: The results are a detector's, without IDs: give AP in place of HOTA, CLEAR
            and Identity.

    Raises:
        InputError: The input cannot be scored as it is; the message says where and why.
    """
    measures = Measures.named(metrics, not detections, cutoff, order, switch_cost)
    if detections and events:
        raise InputError("events need tracks; leave out --events or --detections")
    read = read_detection_pairs if detections else read_pairs
    with reading(image_boxes=(protocol or "").strip().lower() == "kitti-2d" or None):
        pairs = read(truth, results, class_name, sequences=sequences, offset=offset)
    if detections:
        pairs = [(ours, found.replace(ids=np.arange(len(found)))) for ours, found in pairs]
    if by_class:
        refuse_other_classes(pairs, None)
    scope = choose_scope(pairs, protocol, class_name, by_class)
    if scope.classes and not (by_class or scope.protocol.startswith("kitti")):
        refuse_other_classes(pairs, scope.classes)
    if distance is None:
        distance = DEFAULT_DISTANCE
        refuse_other_unit(pairs if measures.tracking else [], distance, has_option=True)
    if threshold is None:
        threshold = scope.threshold

    sheet = _Sheet(scope, measures, [] if events else None)
    for pair in pairs:
        sheet.add_sequence(*pair, threshold, distance)
    notes = scope.notes(pairs)
    if scope.protocol == "kitti-3d" and measures.tracking:
        sheet.add_sweeps(pairs, threshold)
        notes += (_SWEEP_NOTE,)
    if _is_named_as_truth(results) and not _is_named_as_truth(truth):
        notes += ("The results are named like annotations; the truth must come first.",)
    if measures.tracking and any(ours.geometry is Geometry.POINT for ours, _ in pairs):
        reach = distance * (1 - threshold)
        notes += (f"Points match up to {reach:g} apart; --distance sets the scale.",)
    return sheet.evaluation(notes)


def _is_named_as_truth(source: Source) -> bool:
    return isinstance(source, str | Path) and Path(source).stem.lower() in ("gt", "label_02")


class _Sheet:
    """The tallies of an evaluation, by sequence and class."""

    def __init__(
        self, scope: Scope, measures: Measures, events: list[dict[str, Any]] | None
    ) -> None:
        self.scope, self.measures, self.events = scope, measures, events
        self.tallies: dict[str, dict[str, Tally]] = {}
        self.other_classes: dict[str, Tally] = {}
        self.sweeps: dict[str, dict[str, Any]] = {}
        self.truth_rows = 0

    def add_sequence(
        self, truth: Sequence, results: Sequence, threshold: float, distance: float
    ) -> None:
        tallies = self.tallies[truth.name] = {}
        unclaimed = Counter({_OTHER_TRUTH: len(truth), _OTHER_RESULTS: len(results)})
        for scored in self.scope.match(truth, results, threshold, distance):
            name, matching, ours, theirs = scored
            tallies[name] = self.measures.tally(scored)
            self.truth_rows += int(np.count_nonzero(ours.kept))
            unclaimed[_OTHER_TRUTH] -= int(np.count_nonzero(ours.candidates))
            unclaimed[_OTHER_RESULTS] -= int(np.count_nonzero(theirs.candidates))
            if self.events is not None:
                place = {"sequence": truth.name, "class": name}
                self.events += [place | event._asdict() for event in list_events(matching)]
        self.other_classes[truth.name] = Tally(removed=unclaimed)

    def add_sweeps(self, pairs: list[Pair], threshold: float) -> None:
        """Put KITTI's own CLEAR, at each class's best score cut, in the place of the usual one."""
        for name in self.scope.classes:
            sweep = kitti_clear(pairs, name, threshold=threshold)
            figures = sweep.as_dict()
            self.sweeps[name] = {key: figures[key] for key in (*_SWEEP_MEANS, "score_cut")}
            for tallies, counts in zip(self.tallies.values(), sweep.sequences, strict=True):
                tallies[name].counts["clear"] = counts

    def evaluation(self, notes: tuple[str, ...]) -> Evaluation:
        by_sequence = self.tallies.values()
        names = self.scope.classes or [EVERY_CLASS]
        totals = {name: sum((each[name] for each in by_sequence), Tally()) for name in names}
        combined = self._result(totals, sum(self.other_classes.values(), Tally()))
        if not self.truth_rows:
            removed = combined["removed"]["truth"].items()
            reasons = ", ".join(
                f"{count:,} {reason.replace('_', ' ')}" for reason, count in removed
            )
            raise InputError(
                f"the protocol {self.scope.protocol} leaves no truth to score (rows removed: "
                f"{reasons}); check the truth's class and consider columns, or change --protocol"
                if removed
                else "the truth has no rows, so there is nothing to score"
            )
        for name, figures in self.sweeps.items():
            combined["classes"][name] |= figures
        if len(self.sweeps) == 1:
            combined |= self.sweeps[names[0]]
        elif self.sweeps:
            # Each class has cuts of its own, so there are no counts to add.
            sweeps = self.sweeps.values()
            combined |= {
                key: sum(each[key] for each in sweeps) / len(sweeps) for key in _SWEEP_MEANS
            }
        sequences = {
            name: self._result(tallies, self.other_classes[name])
            for name, tallies in self.tallies.items()
        }
        return Evaluation(combined, sequences, self.events, notes)

    def _result(self, by_class: dict[str, Tally], other_classes: Tally) -> dict[str, Any]:
        def figures(tally: Tally) -> dict[str, Any]:
            return {"protocol": self.scope.protocol, **self.measures.figures(tally)}

        result = figures(sum(by_class.values(), Tally()) + other_classes)
        if self.scope.classes:
            result["classes"] = {name: figures(tally) for name, tally in by_class.items()}
        return result
