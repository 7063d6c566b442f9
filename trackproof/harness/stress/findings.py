"""A stress run in plain sentences, the gravest first."""

from collections.abc import Iterator
from dataclasses import replace

from trackproof.harness.stress.analysis import paired
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    BreakingPoint,
    StressResults,
    TrackerResults,
)
from trackproof.harness.stress.suite import Breaking
from trackproof.harness.stress.wording import (
    anchor,
    break_interval,
    capitalised,
    commonest_cause,
    failure_sentence,
    first_failure,
    invariants_of,
    level,
    level_of_break,
    main_cause,
    mean,
    number,
)
from trackproof.reporting.document import Finding
from trackproof.reporting.text import counted, listed, shortened

_RUNNERS_UP = 3
# A NEES within this factor of 1 is not worth a sentence, however many seeds show that it is not 1.
_NEES_SLACK = 1.5
# Below this, a tracker has little left to lose, and "it holds" would be false comfort.
_POOR_SCORE = 0.5


def tracker_findings(results: StressResults, tracker: TrackerResults) -> list[Finding]:
    parts = (_failed_runs, _limits, _invariants, _poor_start, _weaknesses, _swap, _consistency)
    found = [finding for part in parts for finding in part(results, tracker)]
    return sorted(
        found, key=lambda finding: ("bad", "warning", "plain", "good").index(finding.tone)
    )


def ranking(results: StressResults) -> list[Finding]:
    """Which of several trackers is ahead, by differences paired over seeds."""
    if len(results.trackers) < 2:
        return []
    metric = breaking_metric(results)
    leaders = {key: _leader(results, key, metric) for key in results.conditions}
    if (best := leaders[OPERATING_POINT]) is None:
        text = f"No tracker is clearly ahead at the operating point by {metric}."
    else:
        text = f"{best.name} has the best {metric} at the operating point."
    sentences = []
    for tracker in results.trackers:
        ahead = [
            axis.label
            for axis in results.axes.values()
            if leaders[results.key({axis.name: axis.values[-1]})] is tracker
        ]
        if ahead:
            many = f"{len(ahead)} of the {len(results.axes)} axes"
            sentences.append(
                f"{tracker.name} leads at the harsh end of "
                f"{many if len(ahead) > 2 * _RUNNERS_UP else listed(ahead)}."
            )
    return [Finding(text, "plain", " ".join(sentences), "curves" if results.axes else "")]


def breaking_metric(results: StressResults) -> str:
    return _breaking(results).metric


def _breaking(results: StressResults) -> Breaking:
    return Breaking.parse(results.suite.get("breaking"), "the stored suite")


def breaking_rule(results: StressResults) -> str:
    rule = _breaking(results)
    return (
        f"A tracker breaks where {rule.metric} has fallen {rule.drop:g} below its value at the "
        "operating point; 95% intervals are in brackets. The axes that cost it most come first."
    )


def _leader(results: StressResults, key: str, metric: str) -> TrackerResults | None:
    """Of those that finished every run, the one whose paired lead over each other is clear."""
    finished = [each for each in results.trackers if not each.outcomes[key].failures]
    if len(finished) < 2:
        return None
    for tracker in finished:
        leads = (
            paired(tracker.outcomes[key], other.outcomes[key], metric)
            for other in finished
            if other is not tracker
        )
        if all(lead is not None and lead.low > 0 for lead in leads):
            return tracker
    return None


def _failed_runs(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if failed := tracker.failed_cells:
        key, cell = first_failure(failed)
        runs = len(results.conditions) * len(results.seeds)
        yield Finding(
            f"{len(failed):,} of its {runs:,} runs gave no result.",
            "bad",
            shortened(failure_sentence(results, key, cell), 300),
            anchor(results, tracker, "failures"),
        )


def _limits(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    broken = [verdict for verdict in tracker.limits if not verdict.holds]
    for verdict in broken:
        detail = shortened(verdict.detail, 300)
        yield Finding(f"It breaks the limit “{verdict.limit}”.", "bad", detail, "limits")
    if tracker.limits and not broken:
        yield Finding("It keeps every limit of the suite.", "good", link="limits")


def _invariants(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if (checked := invariants_of(tracker)) is None:
        return
    link = anchor(results, tracker, "invariants")
    tried = [each for each in checked.outcomes if each.status != "skipped"]
    failed = [each for each in tried if each.status == "failed"]
    for severity, noun in (("error", "invariant"), ("warning", "advisory invariant")):
        if chosen := [each for each in failed if each.severity == severity]:
            first = chosen[0].case
            found = Finding(
                f"It fails {counted(len(chosen), noun)}: {listed([each.name for each in chosen])}.",
                "bad",
                "" if first is None else shortened(capitalised(first.message), 240),
                link,
            )
            yield found if severity == "error" else replace(found, tone="warning", detail="")
    if tried and not failed:
        expected = sum(each.status == "expected" for each in tried)
        text = (
            f"It passes {'' if expected else 'all '}{len(tried) - expected} invariants that apply."
        )
        detail = f"{counted(expected, 'other')} failed, as declared." if expected else ""
        yield Finding(text, "good", detail, link)


def _poor_start(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if (score := _poor_score(results, tracker)) is not None:
        metric, cause = breaking_metric(results), commonest_cause(tracker.outcomes[OPERATING_POINT])
        yield Finding(
            f"It is poor before any fault is turned up: {metric} is {number(metric, score)}.",
            "bad",
            f"Most often, {cause.meaning}. Suspect {cause.suspect}.",
            "errors",
        )


def _poor_score(results: StressResults, tracker: TrackerResults) -> float | None:
    score = mean(tracker.outcomes[OPERATING_POINT], breaking_metric(results))
    return score if score is not None and score < _POOR_SCORE else None


def _weaknesses(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    # Where runs fail, there is a sentence already.
    points = [point for point in tracker.breaking_points if not point.failed]
    broken = [point for point in points if point.value is not None]
    if broken:
        yield _weakest(results, tracker, broken[0])
    if others := broken[1:]:
        places = [_place(results, point) for point in others[:_RUNNERS_UP]]
        more = others[_RUNNERS_UP:]
        detail = f"The table has {len(more)} more." if more else ""
        yield Finding(f"It also breaks with {listed(places)}.", "warning", detail, "breaking")
    held = [point.axis for point in reversed(points) if point.value is None]
    if held and _poor_score(results, tracker) is None:
        yield _strengths(results, tracker, held)


def _strengths(results: StressResults, tracker: TrackerResults, held: list[str]) -> Finding:
    """Association can hold while the tracks become useless, so HOTA has its say too."""
    rule = _breaking(results)
    floor = (mean(tracker.outcomes[OPERATING_POINT], "HOTA") or 0) - rule.drop
    ends = {results.axes[name].label: results.curve(tracker, name)[-1] for name in held}
    fallen = [label for label, end in ends.items() if (mean(end, "HOTA") or 0) < floor]
    sound = [label for label in ends if label not in fallen]
    caveat = f"{rule.metric} holds under {listed(fallen)}, but HOTA falls by over {rule.drop:g}."
    if not sound:
        return Finding(caveat, link="breaking")
    text = f"It holds up under {listed(sound)}."
    return Finding(text, "good", caveat if fallen else "", "breaking")


def _weakest(results: StressResults, tracker: TrackerResults, point: BreakingPoint) -> Finding:
    axis = results.axes[point.axis]
    assert point.value is not None
    start = mean(tracker.outcomes[OPERATING_POINT], point.metric) or 0.0
    detail = (
        f"{point.metric} falls from {start:.2f} to {point.threshold:.2f} at "
        f"{level(axis, point.value)} {break_interval(axis, point)}".strip()
    )
    end = results.curve(tracker, axis.name)[-1]
    if not end.failures and (last := mean(end, point.metric)) is not None:
        detail += f", and to {last:.2f} at {level(axis, axis.values[-1])}"
    sentences = [f"{detail}."]
    if cause := main_cause(tracker, results.key({axis.name: level_of_break(axis, point)})):
        sentences.append(f"More and more often, {cause.meaning}. Suspect {cause.suspect}.")
    verb = "is weakest" if len(results.axes) > 1 else "breaks"
    return Finding(f"It {verb} under {axis.label}.", "warning", " ".join(sentences), "curves")


def _place(results: StressResults, point: BreakingPoint) -> str:
    axis = results.axes[point.axis]
    return f"{axis.label} at {level(axis, point.value or 0.0)}"


def _swap(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if tracker.swap is not None:
        link = anchor(results, tracker, "swap")
        yield Finding("Its mildest identity swap:", "plain", tracker.swap.caption, link)
    elif tracker.swap_scenes and not tracker.failed_cells:
        scenes = counted(tracker.swap_scenes, "two-object scene")
        yield Finding(f"It swapped no identities in {scenes}.", "good")


def _consistency(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    nees = tracker.outcomes[OPERATING_POINT].estimates.get("NEES")
    if nees is not None and not (nees.low < _NEES_SLACK and nees.high > 1 / _NEES_SLACK):
        yield Finding(
            f"Its covariances are too {'small' if nees.mean > 1 else 'large'}.",
            "warning",
            f"NEES is {nees.mean:.2g} per degree of freedom, where a consistent filter has 1.",
            "motion",
        )
