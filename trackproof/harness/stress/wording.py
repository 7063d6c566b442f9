"""The words and numbers that all reports of a stress run share."""

import math
from typing import NamedTuple

import numpy as np

from trackproof.clavia.cases import CASES
from trackproof.core.wording import capitalised, counted, listed
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    ConditionScores,
    FailedCell,
    StressResults,
    SweptAxis,
    TrackerResults,
    measured_words,
)
from trackproof.harness.stress.suite import Breaking
from trackproof.metrics.table import metric as metric_of
from trackproof.reporting.tables import Cell

HEADLINE_SCORES = ("HOTA", "IDF1", "switches")
_FAILURE_VERBS = {"error": "raised", "crash": "crashed", "hang": "hung", "skipped": "was not run"}


def anchor(results: StressResults, tracker: TrackerResults, part: str) -> str:
    """Names are the user's, so a tracker's anchors go by its place."""
    return f"{part}-{[each.name for each in results.trackers].index(tracker.name) + 1}"


def title(results: StressResults) -> str:
    return f"Stress report: {listed([tracker.name for tracker in results.trackers])}"


def extent(results: StressResults) -> str:
    """What was run, as one sentence."""
    conditions = counted(len(results.conditions), "condition")
    return (
        f"{capitalised(results.scenes)}; {results.detector}. {conditions}, each on up to "
        f"{counted(len(results.seeds), 'seed')}."
    )


def breaking_of(results: StressResults) -> Breaking:
    """The suite's rule. Its metric is the one that curves show and weaknesses are judged by."""
    return Breaking.parse(results.suite.get("breaking"), "the stored suite")


def reference_name(results: StressResults) -> str:
    return results.reference.replace(" --set ", " with ", 1).replace(" --set ", ", ")


def number(metric: str, value: float) -> str:
    if metric_of(metric).fraction:
        return f"{value:.3f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def heading(results: StressResults, metric: str) -> str:
    """A metric's name for a column or an axis."""
    if metric == "NEES":
        return metric
    if metric == "switches":
        return "ID switches in 1,000 boxes"
    unit = results.unit(metric)
    return f"{metric_of(metric).label} ({unit})" if unit else metric_of(metric).label


def score_cell(metric: str, found: Estimate | None, failures: int = 0) -> Cell:
    """A mean with its interval. One that leaves out failed runs says so."""
    failed = f"{failures} failed" if failures else ""
    if found is None:
        return Cell("n/a", "bad" if failed else "plain", failed and f"({failed})")
    span = f"{number(metric, found.low)} to {number(metric, found.high)}"
    note = f"({span}; {failed})" if failed else f"({span})"
    return Cell(number(metric, found.mean), "bad" if failed else "plain", note)


def place(results: StressResults, axis: SweptAxis, value: float) -> float:
    """Where a value lies on a chart: at what was measured there, if the axis shows that."""
    values = sorted(axis.values)
    measured = [results.measured(axis, each) for each in values]
    return value if None in measured else float(np.interp(value, values, np.array(measured)))


def level(results: StressResults, axis: SweptAxis, value: float, unit: bool = True) -> str:
    """What was measured at a value, or else the value, to the third digit of the greatest."""
    if axis.shows and results.measured(axis, axis.operating) is not None:
        return measured_words(axis.shows, place(results, axis, value), unit)
    greatest = max(map(abs, axis.values)) or 1
    text = axis.show(round(value, 2 - math.floor(math.log10(greatest))) or value)
    if axis.unit == "times":
        return text.replace(" times", "\N{MULTIPLICATION SIGN}")
    return text if unit else text.removesuffix(f" {axis.unit}")


def first_failure(cells: list[tuple[str, FailedCell]]) -> tuple[str, FailedCell]:
    """The first that was run at all, with its condition's key."""
    return min(cells, key=lambda each: each[1].kind == "skipped")


def failure_sentence(results: StressResults, key: str, cell: FailedCell) -> str:
    place = "at the operating point" if key == OPERATING_POINT else f"with {results.describe(key)}"
    return f"It {_FAILURE_VERBS[cell.kind]} {place}, on seed {cell.seed}: {cell.message}"


_CORRECT = "1"
# A difference, in errors for each 100 decisions, below which no error is worth naming.
_NOTABLE = 0.5


class Cause(NamedTuple):
    name: str
    meaning: str
    suspect: str


def _case(number: int, name: str, suspect: str) -> Cause:
    description = CASES[number].description.replace("clutter, took", "clutter took")
    return Cause(name, f"a track {description}", suspect)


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


def error_rates(cases: dict[str, int]) -> dict[str, float]:
    """Each error, for each 100 decisions that F1 counts: the errors and the correct matches."""
    errors = {key: cases.get(key, 0) for key in CAUSES}
    decisions = max(cases.get(_CORRECT, 0) + sum(errors.values()), 1)
    return {key: 100 * count / decisions for key, count in errors.items()}


def main_cause(outcome: ConditionScores) -> Cause | None:
    """The error that the tracker makes most beyond the reference, if it makes any more."""
    if outcome.reference is None:
        return None
    ours, theirs = error_rates(outcome.cases), error_rates(outcome.reference.cases)
    key = max(_ROOTS, key=lambda key: ours[key] - theirs[key])
    return CAUSES[key] if ours[key] - theirs[key] >= _NOTABLE else None
