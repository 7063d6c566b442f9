"""The words and numbers that all reports of a stress run share."""

import math
import re

from trackproof.harness.check.results import CheckResult
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    Axis,
    BreakingPoint,
    FailedCell,
    Outcome,
    StressResults,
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


def mean(outcome: Outcome, metric: str) -> float | None:
    found = outcome.estimates.get(metric)
    return None if found is None else found.mean


def score_cell(outcome: Outcome, metric: str) -> Cell:
    """A mean with its interval. One that leaves out failed runs says so."""
    failed = f"{len(outcome.failures)} failed" if outcome.failures else ""
    if (found := outcome.estimates.get(metric)) is None:
        return Cell("n/a", "bad" if failed else "plain", failed and f"({failed})")
    span = f"{number(metric, found.low)} to {number(metric, found.high)}"
    note = f"({span}; {failed})" if failed else f"({span})"
    return Cell(number(metric, found.mean), "bad" if failed else "plain", note)


def break_cell(axis: Axis, point: BreakingPoint) -> Cell:
    if point.value is None:
        return Cell("holds", "good")
    if point.failed:
        start = "the start" if point.value == axis.operating else level(axis, point.value)
        return Cell("runs fail", "bad", f"(from {start})")
    return Cell(level(axis, point.value), note=break_interval(axis, point))


def break_interval(axis: Axis, point: BreakingPoint) -> str:
    if point.earliest is None:
        return ""
    earliest = level(axis, point.earliest, unit=False)
    if point.latest is None:
        return f"(from {earliest})"
    return f"({earliest} to {level(axis, point.latest, unit=False)})"


def level(axis: Axis, value: float, unit: bool = True) -> str:
    """A value of an axis, to no finer a place than the third digit of the axis's greatest."""
    greatest = max(map(abs, axis.values)) or 1
    rounded = round(value, 2 - math.floor(math.log10(greatest)))
    text = re.sub(" times$", "\N{MULTIPLICATION SIGN}", axis.show(rounded or value))
    return text if unit else text.removesuffix(f" {axis.unit}")


def level_of_break(axis: Axis, point: BreakingPoint) -> float:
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
