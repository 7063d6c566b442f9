"""The words and numbers that all reports of a stress run share."""

import math
import re
from typing import NamedTuple

from trackproof.clavia.cases import CASES
from trackproof.harness.check.results import CheckResult
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    BreakingPoint,
    ConditionScores,
    FailedCell,
    StressResults,
    SweptAxis,
    TrackerResults,
)
from trackproof.metrics.table import METRICS
from trackproof.reporting.tables import Cell
from trackproof.reporting.text import counted, listed

HEADLINE_SCORES = ("F1_strict", "HOTA", "IDF1")
_FAILURE_VERBS = {"error": "raised", "crash": "crashed", "hang": "hung", "skipped": "was not run"}


def anchor(results: StressResults, tracker: TrackerResults, part: str) -> str:
    """Names are the user's, so a tracker's anchors go by its place."""
    return f"{part}-{[each.name for each in results.trackers].index(tracker.name) + 1}"


def title(results: StressResults) -> str:
    return f"Stress report: {listed([tracker.name for tracker in results.trackers])}"


def extent(results: StressResults) -> str:
    """What was run, as one sentence."""
    conditions = counted(len(results.conditions), "condition")
    each = " for each tracker" if len(results.trackers) > 1 else ""
    return (
        f"{capitalised(results.scenes)}; {results.detector}. {conditions} "
        f"on {len(results.seeds):,} seeds: {results.frames:,} frames{each}."
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(metric: str, value: float) -> str:
    if METRICS[metric].fraction:
        return f"{value:.3f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def heading(results: StressResults, metric: str) -> str:
    """A metric's name for a column or an axis."""
    if METRICS[metric].fraction or metric == "NEES":
        return metric
    if metric == "switches":
        return "Switches in 1,000 boxes"
    return f"{METRICS[metric].label} ({results.unit(metric)})"


def mean(outcome: ConditionScores, metric: str) -> float | None:
    found = outcome.estimates.get(metric)
    return None if found is None else found.mean


def score_cell(outcome: ConditionScores, metric: str) -> Cell:
    """A mean with its interval. One that leaves out failed runs says so."""
    failed = f"{len(outcome.failures)} failed" if outcome.failures else ""
    if (found := outcome.estimates.get(metric)) is None:
        return Cell("n/a", "bad" if failed else "plain", failed and f"({failed})")
    span = f"{number(metric, found.low)} to {number(metric, found.high)}"
    note = f"({span}; {failed})" if failed else f"({span})"
    return Cell(number(metric, found.mean), "bad" if failed else "plain", note)


def break_cell(axis: SweptAxis, point: BreakingPoint) -> Cell:
    if point.value is None:
        return Cell("holds", "good")
    if point.failed:
        start = "the start" if point.value == axis.operating else level(axis, point.value)
        return Cell("runs fail", "bad", f"(from {start})")
    return Cell(level(axis, point.value), note=break_interval(axis, point))


def break_interval(axis: SweptAxis, point: BreakingPoint) -> str:
    if point.earliest is None:
        return ""
    earliest = level(axis, point.earliest, unit=False)
    if point.latest is None:
        return f"(from {earliest})"
    return f"({earliest} to {level(axis, point.latest, unit=False)})"


def level(axis: SweptAxis, value: float, unit: bool = True) -> str:
    """A value of an axis, to no finer a place than the third digit of the axis's greatest."""
    greatest = max(map(abs, axis.values)) or 1
    rounded = round(value, 2 - math.floor(math.log10(greatest)))
    text = re.sub(" times$", "\N{MULTIPLICATION SIGN}", axis.show(rounded or value))
    return text if unit else text.removesuffix(f" {axis.unit}")


def level_of_break(axis: SweptAxis, point: BreakingPoint) -> float:
    """The first level that was run at or past a breaking point, or else the harshest."""
    reach = abs((axis.values[-1] if point.value is None else point.value) - axis.operating)
    return next((v for v in axis.harsher if abs(v - axis.operating) >= reach), axis.values[-1])


def first_failure(cells: list[tuple[str, FailedCell]]) -> tuple[str, FailedCell]:
    """The first that was run at all, with its condition's key."""
    return min(cells, key=lambda each: each[1].kind == "skipped")


def failure_sentence(results: StressResults, key: str, cell: FailedCell) -> str:
    place = "at the operating point" if key == OPERATING_POINT else f"with {results.describe(key)}"
    return f"It {_FAILURE_VERBS[cell.kind]} {place}, on seed {cell.seed}: {cell.message}"


def invariants_of(tracker: TrackerResults) -> CheckResult | None:
    return None if tracker.invariants is None else CheckResult.from_dict(tracker.invariants)


_CORRECT = "1"
# Growth, in errors for each 100 decisions, below which no error is worth naming.
_NOTABLE = 0.5


class Cause(NamedTuple):
    name: str
    meaning: str
    suspect: str


def _case(number: int, name: str, suspect: str) -> Cause:
    description = CASES[number].description.replace("clutter, took", "clutter took")
    return Cause(name, f"a track {description} (case {number})", suspect)


# By their keys in ``ConditionScores.cases``.
CAUSES = {
    "4": _case(4, "missed match", "a prediction that is off, or a gate that is too tight"),
    "2": _case(2, "swap", "an affinity that cannot tell neighbours apart"),
    "6": _case(6, "drift to a neighbour", "a gate that is too wide for a coasting track"),
    "3": _case(3, "clutter preferred", "matching that gives scores too little weight"),
    "7": _case(7, "drift to clutter", "a coasting track that accepts low scores"),
    "10": _case(10, "takeover by clutter", "clutter tracks that start easily or live long"),
    "reborn": Cause(
        "restart",
        "a new track began on an object that an earlier track had followed",
        "tracks that are deleted too soon, or births beside a live track",
    ),
    "split": Cause(
        "split",
        "an object was followed by a track other than its longest",
        "earlier restarts, each of which counts for as long as it lasts",
    ),
    "untracked": Cause(
        "no track",
        "a detected object had no track",
        "a score threshold for births that is too high",
    ),
}
# Splits are the after-effect of other errors, and would hide them.
_ROOTS = [key for key in CAUSES if key != "split"]


def error_rates(outcome: ConditionScores) -> dict[str, float]:
    """Each error, for each 100 decisions that F1 counts: the errors and the correct matches."""
    errors = {key: outcome.cases.get(key, 0) for key in CAUSES}
    decisions = max(outcome.cases.get(_CORRECT, 0) + sum(errors.values()), 1)
    return {key: 100 * count / decisions for key, count in errors.items()}


def commonest_cause(outcome: ConditionScores) -> Cause:
    rates = error_rates(outcome)
    return CAUSES[max(_ROOTS, key=lambda key: rates[key])]


def main_cause(tracker: TrackerResults, condition: str) -> Cause | None:
    """The error that has grown most since the operating point, if any has."""
    start, there = (error_rates(tracker.outcomes[key]) for key in (OPERATING_POINT, condition))
    key = max(_ROOTS, key=lambda key: there[key] - start[key])
    return CAUSES[key] if there[key] - start[key] >= _NOTABLE else None
