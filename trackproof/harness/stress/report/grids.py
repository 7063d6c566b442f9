"""The tables of a stress run, which the page, Markdown and the terminal all show."""

from trackproof.harness.stress.report.causes import CAUSES, main_cause
from trackproof.harness.stress.report.findings import breaking_metric
from trackproof.harness.stress.report.wording import (
    HEADLINE_SCORES,
    break_cell,
    capitalised,
    heading,
    level,
    level_of_break,
    score_cell,
)
from trackproof.harness.stress.results import OPERATING_POINT, StressResults, TrackerResults
from trackproof.metrics.table import METRICS
from trackproof.reporting.tables import Cell, Grid
from trackproof.reporting.text import shortened

MOTION = ("position_error", "velocity_error", "acceleration_error", "lag", "NEES")


def measured(results: StressResults) -> list[str]:
    """The metrics that any tracker has."""
    found = {name for tracker in results.trackers for name in tracker.metrics}
    return [name for name in METRICS if name in found]


def motion_metrics(results: StressResults) -> list[str]:
    """Empty unless a tracker estimates more than position."""
    found = [name for name in measured(results) if name in MOTION]
    return found if found != ["position_error"] else []


def operating_table(results: StressResults, metrics: list[str] | None = None) -> Grid:
    metrics = metrics or [*HEADLINE_SCORES, "switches"]
    return Grid(
        ["Tracker", *(heading(results, metric) for metric in metrics)],
        [
            [each.name, *(score_cell(each.outcomes[OPERATING_POINT], name) for name in metrics)]
            for each in results.trackers
        ],
    )


def weakest_first(results: StressResults) -> list[str]:
    """The axes by their mean place in the trackers' rankings."""
    places = [[point.axis for point in each.breaking_points] for each in results.trackers]
    return sorted(results.axes, key=lambda name: sum(order.index(name) for order in places))


def breaking_table(results: StressResults, causes: bool = False) -> Grid:
    """A row for each axis. One tracker leaves room for its last scores, and for ``causes``."""
    only = results.trackers[0] if len(results.trackers) == 1 else None
    metrics = list(dict.fromkeys([breaking_metric(results), "HOTA"]))
    headers = ["Axis", "Swept"]
    if only is None:
        headers += [f"{tracker.name} breaks at" for tracker in results.trackers]
    else:
        headers += ["Breaks at", *(f"Last {metric}" for metric in metrics)]
        headers += ["Error that grows most"] if causes else []
    rows = []
    for name in weakest_first(results):
        axis = results.axes[name]
        start = level(axis, axis.operating, unit=False)
        row: list[object] = [capitalised(axis.label), f"{start} to {level(axis, axis.values[-1])}"]
        for tracker in results.trackers:
            point = next(each for each in tracker.breaking_points if each.axis == name)
            row.append(break_cell(axis, point))
        if only is not None:
            ends = (score_cell(results.curve(only, name)[-1], metric) for metric in metrics)
            row += [end if end.tone == "bad" else Cell(end.text) for end in ends]
            if causes:
                key = results.key({name: level_of_break(axis, point)})
                cause = main_cause(only, key)
                row.append("" if cause is None else Cell(cause.name, link="errors"))
        rows.append(row)
    return Grid(headers, rows)


def causes_table() -> Grid:
    rows: list[list[object]] = [list(map(capitalised, cause)) for cause in CAUSES.values()]
    return Grid(["Error", "Meaning", "Suspect"], rows)


def limits_table(results: StressResults) -> Grid:
    return Grid(
        ["Verdict", "Tracker", "Limit", "Evidence"],
        [
            [
                Cell("holds", "good") if verdict.holds else Cell("broken", "bad"),
                tracker.name,
                verdict.limit,
                verdict.detail,
            ]
            for tracker in results.trackers
            for verdict in tracker.limits
        ],
    )


def failures_table(results: StressResults, tracker: TrackerResults) -> Grid:
    return Grid(
        ["Condition", "Failed runs", "The first"],
        [
            [
                capitalised(results.describe(key)),
                f"{len(outcome.failures)} of {len(results.seeds)}",
                shortened(f"Seed {outcome.failures[0].seed}: {outcome.failures[0].message}", 200),
            ]
            for key, outcome in tracker.outcomes.items()
            if outcome.failures
        ],
    )


def numbers_table(results: StressResults, tracker: TrackerResults) -> Grid:
    """Every condition and every metric."""
    metrics = tracker.metrics
    return Grid(
        ["Condition", *(heading(results, metric) for metric in metrics)],
        [
            [capitalised(results.describe(key)), *(score_cell(outcome, name) for name in metrics)]
            for key, outcome in tracker.outcomes.items()
        ],
    )
