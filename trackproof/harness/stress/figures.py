"""The tables and charts of a stress run."""

from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.findings import breaking_metric
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisPair,
    ConditionScores,
    StressResults,
    SweptAxis,
    TrackerResults,
)
from trackproof.harness.stress.wording import (
    CAUSES,
    HEADLINE_SCORES,
    break_cell,
    capitalised,
    error_rates,
    heading,
    level,
    level_of_break,
    main_cause,
    mean,
    score_cell,
)
from trackproof.metrics.table import METRICS
from trackproof.reporting.charts import Bars, Curves, HeatMap, Mark, Series
from trackproof.reporting.tables import Cell, Grid
from trackproof.reporting.text import counted, listed, shortened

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


_UNKNOWN = Estimate(*[float("nan")] * 3)
# A scene's levels are multiples. Over more than this factor, they crowd a linear axis.
_LOG_SPAN = 7
_MOST_BARS = 12
# A difference in a score that is worth a sentence.
_NOTABLE = 0.02


def overview(results: StressResults) -> Bars:
    metric = breaking_metric(results)
    names = weakest_first(results)[: max(_MOST_BARS // len(results.trackers), 2)]
    series = [
        _series(each.name, [results.curve(each, name)[-1] for name in names], metric, whole=True)
        for each in results.trackers
    ]
    return Bars(
        title=f"{metric} where it is hardest",
        categories=[_harshest(results.axes[name]) for name in names],
        series=series,
        value_format="{:.2f}",
        x_range=(0, 1.15),
        command=results.command(),
    )


def curves(results: StressResults, name: str, metrics: tuple[str, ...]) -> Curves:
    """One axis: several metrics of one tracker, or one metric of several."""
    axis, several = results.axes[name], len(results.trackers) > 1
    series: list[Series] = []
    marks = []
    for tracker in results.trackers:
        point = next(each for each in tracker.breaking_points if each.axis == name)
        for metric in metrics:
            label = tracker.name if several else metric if len(metrics) > 1 else ""
            if point.value is not None and (point.metric == metric):
                word = "" if several else "runs fail" if point.failed else "breaks"
                marks.append(Mark(word, x=point.value, series=len(series), dashed=True))
            series.append(_series(label, results.curve(tracker, name), metric))
    if results.calibrated and axis.kind == "fault":
        marks.append(Mark("your detector", x=axis.operating))
    elif axis.operating != axis.values[0] or results.calibrated:
        marks.append(Mark("operating point", x=axis.operating))
    if len(metrics) == 1:
        marks += _bounds(results, name, metrics[0])
    first, log_y = METRICS[metrics[0]], metrics == ("NEES",)
    return Curves(
        title=capitalised(axis.label),
        caption=" ".join(filter(None, [axis.meaning, _failures(results, axis)])),
        command=results.command(name),
        x=axis.values,
        series=series,
        marks=marks,
        x_label=_with_unit(axis),
        y_label=heading(results, metrics[0]) if len(metrics) == 1 else "",
        x_format="{:.0%}" if axis.unit == "%" else "{:.3g}",
        x_reversed=axis.values[0] > axis.values[-1],
        log_x=axis.kind == "scene" and 0 < _LOG_SPAN * min(axis.values) < max(axis.values),
        log_y=log_y,
        y_range=(None if first.signed or log_y else 0, 1.02 if first.fraction else None),
    )


def heat_map(
    results: StressResults, tracker: TrackerResults, pair: AxisPair, metric: str
) -> HeatMap:
    first, second = results.axes[pair.first], results.axes[pair.second]
    grid = results.grid(tracker, pair)
    scores = [[None if each.failures else mean(each, metric) for each in row] for row in grid]
    known = [
        mean(outcome, metric) or 0.0
        for each in results.trackers
        for shown in results.pairs
        for row in results.grid(each, shown)
        for outcome in row
        if metric in outcome.estimates
    ]
    return HeatMap(
        title=f"{capitalised(first.label)} with {second.label}",
        caption=_interaction(scores, metric),
        command=results.command(pair.name, tracker),
        values=scores[::-1],
        rows=[level(first, value, unit=False) for value in pair.first_values[::-1]],
        columns=[level(second, value, unit=False) for value in pair.second_values],
        y_label=_with_unit(first),
        x_label=_with_unit(second),
        # One scale for all maps and trackers, so that they can be compared by eye.
        value_range=(max(known, default=1), min([*known, max(known, default=1) - 0.2])),
    )


def errors(results: StressResults, tracker: TrackerResults) -> Bars:
    keys = {"operating point": OPERATING_POINT}
    for point in tracker.breaking_points:
        axis = results.axes[point.axis]
        keys[_harshest(axis)] = results.key({axis.name: axis.values[-1]})
    rates = [error_rates(tracker.outcomes[key]) for key in keys.values()]
    failed = sum(len(tracker.outcomes[key].failures) for key in keys.values())
    return Bars(
        title="Errors at the harsh end of each axis",
        caption=f"This leaves out {counted(failed, 'run')} that failed." if failed else "",
        command=results.command(tracker=tracker),
        categories=list(keys),
        series=[Series(cause.name, [each[key] for each in rates]) for key, cause in CAUSES.items()],
        stacked=True,
        wide=True,
        x_label="errors in 100 decisions",
    )


def _series(name: str, outcomes: list[ConditionScores], metric: str, whole: bool = False) -> Series:
    """With ``whole``, an outcome that lacks some of its runs is left blank."""
    found = [
        _UNKNOWN if whole and each.failures else each.estimates.get(metric, _UNKNOWN)
        for each in outcomes
    ]
    return Series(name, *zip(*found, strict=True))


def _bounds(results: StressResults, axis: str, metric: str) -> list[Mark]:
    limits = results.trackers[0].limits
    bounds = {each.bound for each in limits if (each.axis, each.metric) == (axis, metric)}
    marks = [Mark("limit", y=bound, dashed=True) for bound in sorted(bounds)]
    return [*marks, Mark("consistent", y=1)] if metric == "NEES" else marks


def _failures(results: StressResults, axis: SweptAxis) -> str:
    sentences = []
    for tracker in results.trackers:
        outcomes = zip(axis.values, results.curve(tracker, axis.name), strict=True)
        if failed := {value: len(each.failures) for value, each in outcomes if each.failures}:
            sentences.append(
                f"{tracker.name} failed {counted(sum(failed.values()), 'run')}, at "
                f"{listed([level(axis, value) for value in failed])}; the curves leave those out."
            )
    return " ".join(sentences)


def _interaction(scores: list[list[float | None]], metric: str) -> str:
    start, first, second, both = scores[0][0], scores[-1][0], scores[0][-1], scores[-1][-1]
    if start is None or first is None or second is None or both is None:
        return "Cells without a number have runs that failed."
    apart, together = 2 * start - first - second, start - both
    if abs(together - apart) < _NOTABLE:
        verdict = "The two add up"
    else:
        verdict = "They are worse together" if together > apart else "Their harm overlaps"
    gaps = " Cells without a number have runs that failed." * any(None in row for row in scores)
    return (
        f"{verdict}: at their harshest they cost {start - first:.2f} and {start - second:.2f} of "
        f"{metric} alone, and {together:.2f} together.{gaps}"
    )


def _harshest(axis: SweptAxis) -> str:
    return f"{axis.label} {level(axis, axis.values[-1], unit=False)}"


def _with_unit(axis: SweptAxis) -> str:
    return axis.label if axis.unit in ("", "%") else f"{axis.label} ({axis.unit})"
