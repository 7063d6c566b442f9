"""Every metric that was asked for, over one class of one sequence or over many."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from trackproof.core.errors import InputError
from trackproof.metrics.hota import THRESHOLDS
from trackproof.metrics.protocols import Rows
from trackproof.metrics.scoring import Comparison

FURTHER_METRICS = ("gospa", "tgospa", "ap", "kinematic", "curves")
_USUAL_METRICS = {"hota", "clear", "identity"}
_NEED_IDS = {"tgospa", "curves", *_USUAL_METRICS}


@dataclass(frozen=True)
class Tally:
    """Counts that add up, by metric, and the rows that were removed, by side and reason."""

    counts: dict[str, Any] = field(default_factory=dict)
    removed: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __add__(self, other: Self) -> Self:
        shared = self.counts.keys() & other.counts.keys()
        sums = {name: self.counts[name] + other.counts[name] for name in shared}
        return type(self)(self.counts | other.counts | sums, self.removed + other.removed)


@dataclass(frozen=True)
class Measures:
    """The metrics to run, and GOSPA's parameters.

    Attributes:
        tracking: Whether the results have IDs, and so get HOTA, CLEAR and Identity.
    """

    names: frozenset[str]
    tracking: bool
    cutoff: float | None
    order: float
    switch_cost: float | None

    @classmethod
    def named(
        cls,
        names: str | Iterable[str],
        tracking: bool,
        cutoff: float | None,
        order: float,
        switch_cost: float | None,
    ) -> Self:
        """Check the names, which may be joined by commas. Detections get AP unless told."""
        text = names if isinstance(names, str) else ",".join(names)
        wanted = frozenset(text.lower().replace("-", "").replace(",", " ").split())
        if unknown := wanted - {*_USUAL_METRICS, *FURTHER_METRICS}:
            raise InputError(
                f"there is no metric {min(unknown)!r}; beside HOTA, CLEAR and Identity, which are "
                f"always given, there are {', '.join(FURTHER_METRICS)}"
            )
        if not tracking and (refused := wanted & _NEED_IDS):
            raise InputError(f"{min(refused)} needs tracks; leave it out, or --detections")
        if not (tracking or wanted):
            wanted = frozenset({"ap"})
        return cls(wanted, tracking, cutoff, order, switch_cost)

    def tally(self, comparison: Comparison, truth_rows: Rows, result_rows: Rows) -> Tally:
        """Run each metric on the rows that a protocol kept."""
        counts = dict(vars(comparison.counts())) if self.tracking else {}
        truth, results = comparison.truth, comparison.results
        # Each is imported only when it is asked for, so that the usual evaluation starts sooner.
        if "gospa" in self.names:
            from trackproof.metrics.gospa import gospa

            kept = truth.select(truth_rows.kept), results.select(result_rows.kept)
            counts["gospa"] = gospa(*kept, cutoff=self.cutoff, order=self.order)
        if "tgospa" in self.names:
            from trackproof.metrics.trajectory_gospa import trajectory_gospa

            kept = truth.select(truth_rows.kept), results.select(result_rows.kept)
            counts["tgospa"] = trajectory_gospa(
                *kept, cutoff=self.cutoff, order=self.order, switch_cost=self.switch_cost
            )
        if "ap" in self.names:
            from trackproof.metrics.average_precision import average_precision

            regions = ~truth_rows.kept[truth_rows.candidates]
            annotated = truth.select(truth_rows.candidates, ignored=regions)
            counts["ap"] = average_precision(annotated, results.select(result_rows.kept))
        if "kinematic" in self.names:
            from trackproof.metrics.kinematics import kinematic_errors

            counts["kinematic"] = kinematic_errors(truth, results, *comparison.matched_rows())
        removed = {
            (side, reason): count
            for side, rows in (("truth", truth_rows), ("results", result_rows))
            for reason, count in rows.removed.items()
        }
        return Tally(counts, Counter(removed))

    def figures(self, tally: Tally) -> dict[str, Any]:
        """A tally as plain numbers, lists and dictionaries."""
        figures: dict[str, Any] = {}
        for counts in tally.counts.values():
            figures |= counts.as_dict()
        if "curves" in self.names:
            columns = {"threshold": THRESHOLDS.round(2), **tally.counts["hota"].curves()}
            figures["curves"] = {name: values.tolist() for name, values in columns.items()}
        figures["removed"] = {"truth": {}, "results": {}}
        for (side, reason), count in tally.removed.items():
            figures["removed"][side][reason] = count
        return figures
