"""The tables and charts of a stress run."""

import math
from dataclasses import replace

from trackproof.core.wording import capitalised, counted, listed
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.findings import curve_anchor, gap_sentence
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisGap,
    AxisPair,
    BreakingPoint,
    ConditionScores,
    Measured,
    StressResults,
    SweptAxis,
    TrackerResults,
    measured_words,
)
from trackproof.harness.stress.weaknesses import LEAST_GAP, is_weakness
from trackproof.harness.stress.wording import (
    CAUSES,
    HEADLINE_SCORES,
    breaking_of,
    error_rates,
    heading,
    level,
    place,
    score_cell,
)
from trackproof.metrics.table import metric as metric_of
from trackproof.reporting.charts import Bars, Curves, HeatMap, Mark, Series
from trackproof.reporting.tables import Cell, Grid, Tone
from trackproof.reporting.text import shortened

MOTION = ("position_error", "velocity_error", "acceleration_error", "lag", "NEES")
_UNKNOWN = Estimate(*[float("nan")] * 3)
# A scene's levels are multiples. Over more than this factor, they crowd a linear axis.
_LOG_SPAN = 7
_MOST_BARS = 12
_MARGIN = 0.08
# A difference in a score that is worth a sentence.
_NOTABLE = 0.02


def measured(results: StressResults) -> list[str]:
    """The metrics that any tracker has."""
    return list(dict.fromkeys(name for tracker in results.trackers for name in tracker.metrics))


def motion_metrics(results: StressResults) -> list[str]:
    """Empty unless a tracker estimates more than position."""
    found = [name for name in MOTION if name in measured(results)]
    return found if found != ["position_error"] else []


def gravest_first(
    results: StressResults, trackers: list[TrackerResults] | None = None
) -> list[str]:
    """The axes by their best place in any of the trackers' rankings, then by their mean place."""
    orders = [
        [each.axis for each in tracker.gaps] or [each.axis for each in tracker.breaking_points]
        for tracker in trackers or results.trackers
    ]
    places = {name: [order.index(name) for order in orders] for name in results.axes}
    return sorted(places, key=lambda name: (min(places[name]), sum(places[name])))


def headline_table(results: StressResults) -> Grid:
    """The scores of whole sequences, where those were run."""
    if not all(each.scorecard for each in results.trackers):
        return operating_table(results, list(HEADLINE_SCORES))
    rows = [
        [each.name, *(score_cell(name, card.scores.get(name), failed) for name in HEADLINE_SCORES)]
        for each in results.trackers
        if (card := each.scorecard)
        for failed in [sum(key == OPERATING_POINT for key, _ in card.failures)]
    ]
    return Grid(["Tracker", *(heading(results, name) for name in HEADLINE_SCORES)], rows)


def operating_table(results: StressResults, metrics: list[str]) -> Grid:
    """The scores from which the curves start."""
    return Grid(
        ["Tracker", *(heading(results, metric) for metric in metrics)],
        [
            [each.name, *_scores(each.outcomes[OPERATING_POINT], metrics)]
            for each in results.trackers
        ],
    )


def gaps_table(results: StressResults, tracker: TrackerResults, every: bool = True) -> Grid:
    """Each axis at its judged level, or only the weaknesses, under the start of the curves."""
    metric, start = breaking_of(results).metric, tracker.outcomes[OPERATING_POINT]
    scores = start.mean(metric), *start.yardsticks(metric)
    rows: list[list[object]] = [["No added fault", "short scenes", *scores, ""]]
    for each in tracker.gaps if every else tracker.weaknesses:
        axis = results.axes[each.axis]
        label = Cell(capitalised(axis.label), link=curve_anchor(results, tracker, each.axis))
        there = Cell(level(results, axis, each.level), number=False)
        rows.append([label, there, each.score, each.reference, each.perfect, _gap_cell(each)])
    return Grid(["Under", "At", metric, "Reference", "Perfect", "Gap that opens"], rows)


def _gap_cell(found: AxisGap) -> Cell:
    if found.gap is None:
        return Cell("runs fail", "bad") if found.failed else Cell("n/a")
    mean, low, high = found.gap
    tone: Tone = "warning" if is_weakness(found) else "plain"
    return Cell(f"{mean:+z.3f}", tone, f"({low:+z.3f} to {high:+z.3f})", number=True)


def gap_rule() -> str:
    return (
        "Each fault is judged at one fixed level, harsh but met in real footage. The gap is the "
        "reference's lead there, less any lead that it had at the operating point. It is a "
        f"weakness if it is at least {LEAST_GAP:g} and its 99% interval, in brackets, is above 0."
    )


def breaking_rule(results: StressResults) -> str:
    rule = breaking_of(results)
    return (
        f"A tracker breaks where {rule.metric} has fallen {rule.drop:g} below its value at the "
        "operating point; 95% intervals are in brackets. Even a good tracker breaks where the "
        "detections get bad enough, and a weakness need not be that large."
    )


def breaking_table(results: StressResults) -> Grid:
    """A row for each axis. One tracker leaves room for its last scores."""
    only = results.trackers[0] if len(results.trackers) == 1 else None
    metrics = list(dict.fromkeys([breaking_of(results).metric, "HOTA"])) if only else []
    names = ["Breaks at"] if only else [f"{each.name} breaks at" for each in results.trackers]
    rows = []
    for name in gravest_first(results):
        axis = results.axes[name]
        start = level(results, axis, axis.operating, unit=False)
        swept = Cell(f"{start} to {level(results, axis, axis.values[-1])}", number=False)
        row = [capitalised(axis.label), swept]
        row += [_break_cell(results, tracker, axis) for tracker in results.trackers]
        ends = _scores(results.curve(only, name)[-1], metrics) if only else []
        rows.append(row + [end if end.tone == "bad" else Cell(end.text) for end in ends])
    return Grid(["Axis", "Swept", *names, *(f"Last {metric}" for metric in metrics)], rows)


def _break_cell(results: StressResults, tracker: TrackerResults, axis: SweptAxis) -> Cell:
    def short(value: float) -> str:
        return level(results, axis, value, unit=False)

    point = _break_of(tracker, axis.name)
    if point.value is None:
        # Association can hold while the tracks become useless.
        start, end = tracker.outcomes[OPERATING_POINT], results.curve(tracker, axis.name)[-1]
        fall = (start.mean("HOTA") or 0) - (end.mean("HOTA") or 0)
        if fall >= breaking_of(results).drop:
            return Cell("only HOTA falls")
        weak = any(each.axis == axis.name for each in tracker.weaknesses)
        return Cell("holds, but is weak") if weak else Cell("holds", "good")
    if point.failed:
        since = "the start" if point.value == axis.operating else short(point.value)
        return Cell("runs fail", "bad", f"(from {since})")
    if point.earliest is None:
        return Cell(short(point.value))
    span = f"from {short(point.earliest)}"
    if point.latest is not None:
        span = f"{short(point.earliest)} to {short(point.latest)}"
    return Cell(short(point.value), note=f"({span})")


def _break_of(tracker: TrackerResults, axis: str) -> BreakingPoint:
    return next(each for each in tracker.breaking_points if each.axis == axis)


def causes_table() -> Grid:
    rows: list[list[object]] = [
        [*map(capitalised, cause), key if key.isdigit() else ""] for key, cause in CAUSES.items()
    ]
    return Grid(["Error", "Meaning", "Suspect", "Case"], rows)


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
                f"{len(outcome.failures)} of {results.runs(outcome)}",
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
        ["Condition", "Seeds", *(heading(results, metric) for metric in metrics)],
        [
            [capitalised(results.describe(key)), results.runs(outcome), *_scores(outcome, metrics)]
            for key, outcome in tracker.outcomes.items()
        ],
    )


def _scores(outcome: ConditionScores, metrics: list[str]) -> list[Cell]:
    return [
        score_cell(name, outcome.estimates.get(name), len(outcome.failures)) for name in metrics
    ]


def overview(results: StressResults) -> Bars | None:
    """The gaps of several trackers, on the axes where any of them has a weakness."""
    weak = {each.axis for tracker in results.trackers for each in tracker.weaknesses if each.gap}
    names = [name for name in gravest_first(results) if name in weak]
    if not (names := names[: max(_MOST_BARS // len(results.trackers), 2)]):
        return None
    series = [
        Series(tracker.name, [max(gaps[name].mean, 0) if name in gaps else None for name in names])
        for tracker in results.trackers
        for gaps in [{each.axis: each.gap for each in tracker.gaps if each.gap}]
    ]
    return Bars(
        title=f"{breaking_of(results).metric} that each fault costs beyond the reference",
        categories=[results.axes[name].label for name in names],
        series=series,
        value_format="{:.2f}",
        command=results.command(),
    )


def beside_references(results: StressResults, tracker: TrackerResults, name: str) -> Curves:
    """One tracker on one axis, with what else could be made of the same detections."""
    axis, metric = results.axes[name], breaking_of(results).metric
    alone = results.model_copy(update={"trackers": [tracker]})
    chart = curves(alone, name, (metric,))
    found = next((each for each in tracker.gaps if each.axis == name and not each.failed), None)
    reference, perfect = zip(
        *(each.yardsticks(metric) for each in results.curve(tracker, name)), strict=True
    )
    yardsticks = [
        Series("reference", reference, yardstick="dashed"),
        Series("perfect association", perfect, yardstick="dotted"),
    ]
    marks = list(chart.marks)
    if found and found.score is not None:
        marks.append(Mark(x=place(results, axis, found.level), y=found.score, series=0))
    series = [replace(chart.series[0], name=tracker.name), *yardsticks * bool(results.reference)]
    # On a scale from 0 to 1, a weakness of a few points could not be seen.
    shown = [*(x for each in series for x in each.values), *(mark.y for mark in marks)]
    known = [x for x in shown if x is not None and not math.isnan(x)] or [0.0, 1.0]
    return replace(
        chart,
        series=series,
        y_range=(max(min(known) - _MARGIN, 0), min(max(known) + _MARGIN, 1.02)),
        marks=marks,
        caption=f"{chart.caption} {gap_sentence(results, tracker, found) if found else ''}".strip(),
        command=results.command(name, tracker),
    )


def curves(results: StressResults, name: str, metrics: tuple[str, ...]) -> Curves:
    """One axis: several metrics of one tracker, or one metric of several."""
    axis, several = results.axes[name], len(results.trackers) > 1
    series: list[Series] = []
    marks = []
    for tracker in results.trackers:
        point = _break_of(tracker, name)
        for metric in metrics:
            if point.value is not None and point.metric == metric and not several:
                word = "runs fail" if point.failed else "breaks"
                at = place(results, axis, point.value)
                marks.append(Mark(word, x=at, series=len(series), dashed=True))
            found = [each.estimates.get(metric, _UNKNOWN) for each in results.curve(tracker, name)]
            label = tracker.name if several else metric if len(metrics) > 1 else ""
            means, lows, highs = zip(*found, strict=True)
            series.append(Series(label, means, lows, highs))
    start = place(results, axis, axis.operating)
    if results.calibrated and axis.kind == "fault":
        marks.append(Mark("your detector", x=start))
    elif axis.operating != axis.values[0] or results.calibrated:
        marks.append(Mark("operating point", x=start))
    if len(metrics) == 1:
        marks += _bounds(results, name, metrics[0])
    first, log_y = metric_of(metrics[0]), metrics == ("NEES",)
    x = [place(results, axis, value) for value in axis.values]
    shows = _shows(results, axis)
    return Curves(
        title=capitalised(axis.label),
        caption=" ".join(filter(None, [axis.meaning, _failures(results, axis)])),
        command=results.command(name),
        x=x,
        series=series,
        marks=marks,
        x_label=_with_unit(results, axis),
        y_label=heading(results, metrics[0]) if len(metrics) == 1 else "",
        x_format="{:.0%}" if shows == "missed" or (not shows and axis.unit == "%") else "{:.3g}",
        x_reversed=x[0] > x[-1] and not shows,
        log_x=axis.kind == "scene" and not shows and 0 < _LOG_SPAN * min(x) < max(x),
        log_y=log_y,
        y_range=(None if first.signed or log_y else 0, 1.02 if first.fraction else None),
    )


def heat_map(
    results: StressResults, tracker: TrackerResults, pair: AxisPair, metric: str
) -> HeatMap:
    first, second = results.axes[pair.first], results.axes[pair.second]
    grid = results.grid(tracker, pair)
    scores = [[None if each.failures else each.mean(metric) for each in row] for row in grid]
    known = [
        outcome.mean(metric) or 0.0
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
        rows=[level(results, first, value, unit=False) for value in pair.first_values[::-1]],
        columns=[level(results, second, value, unit=False) for value in pair.second_values],
        y_label=_with_unit(results, first),
        x_label=_with_unit(results, second),
        # One scale for all maps and trackers, so that they can be compared by eye.
        value_range=(max(known, default=1), min([*known, max(known, default=1) - 0.2])),
    )


def errors(results: StressResults, tracker: TrackerResults) -> Bars:
    """At each axis's judged level or, where none was judged, at its harsh end."""
    levels = {each.axis: each.level for each in tracker.gaps}
    keys = {"operating point": OPERATING_POINT}
    for name in gravest_first(results, [tracker]):
        axis = results.axes[name]
        value = levels.get(name, axis.values[-1])
        keys[f"{axis.label} {level(results, axis, value, False)}"] = results.key({name: value})
    # Scenes differ far more than most faults do, so every bar is of the same ones.
    outcomes = [tracker.outcomes[key] for key in keys.values()]
    rates = [error_rates(each.shared_cases or each.cases) for each in outcomes]
    failed = sum(len(tracker.outcomes[key].failures) for key in keys.values())
    return Bars(
        title="Errors under each fault",
        caption=f"This leaves out {counted(failed, 'run')} that failed." if failed else "",
        command=results.command(tracker=tracker),
        categories=list(keys),
        series=[Series(cause.name, [each[key] for each in rates]) for key, cause in CAUSES.items()],
        stacked=True,
        wide=True,
        x_label="errors in 100 decisions",
    )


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
            where = listed([level(results, axis, value) for value in failed])
            sentences.append(
                f"{tracker.name} failed {counted(sum(failed.values()), 'run')}, at {where}; the "
                "curves leave those out."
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


def _shows(results: StressResults, axis: SweptAxis) -> Measured | None:
    return None if results.measured(axis, axis.operating) is None else axis.shows


def _with_unit(results: StressResults, axis: SweptAxis) -> str:
    if shows := _shows(results, axis):
        return measured_words(shows, 0).partition(" ")[2]
    return axis.label if axis.unit in ("", "%") else f"{axis.label} ({axis.unit})"
