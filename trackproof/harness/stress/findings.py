"""A stress run in plain sentences, the gravest first."""

from collections.abc import Iterator

from trackproof.core.wording import capitalised, counted, listed
from trackproof.harness.stress.analysis import paired
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisGap,
    StressResults,
    TrackerResults,
)
from trackproof.harness.stress.scorecard import Mean
from trackproof.harness.stress.weaknesses import LEAST_GAP
from trackproof.harness.stress.wording import (
    anchor,
    breaking_of,
    failure_sentence,
    first_failure,
    level,
    main_cause,
    reference_name,
)
from trackproof.reporting.document import Finding
from trackproof.reporting.text import shortened

_RUNNERS_UP = 3
_MUCH_ROOM = 0.1
# A NEES within this factor of 1 is not worth a sentence, however many seeds show that it is not 1.
_NEES_SLACK = 1.5
_TONES = ("bad", "warning", "plain", "good")


def tracker_findings(results: StressResults, tracker: TrackerResults) -> list[Finding]:
    parts = (
        _failed_runs,
        _limits,
        _doubt,
        _weaknesses,
        _trailing,
        _shared,
        _invariants,
        _swap,
        _consistency,
        _velocity_frame,
    )
    found = [finding for part in parts for finding in part(results, tracker)]
    return sorted(found, key=lambda finding: _TONES.index(finding.tone))


def verdicts(results: StressResults) -> list[Finding]:
    """A line for each of several trackers, the one in most trouble first."""

    def gravity(tracker: TrackerResults) -> tuple[bool, bool, float]:
        gaps = [each.gap for each in tracker.weaknesses] + [_trails_by(results, tracker)]
        widest = max((gap.mean for gap in gaps if gap), default=0)
        return not tracker.failed_cells, tracker.holds, -widest

    return [_verdict(results, tracker) for tracker in sorted(results.trackers, key=gravity)]


def _verdict(results: StressResults, tracker: TrackerResults) -> Finding:
    errors = 0 if tracker.checked is None else sum(x.is_error for x in tracker.checked.findings)
    broken = sum(not verdict.holds for verdict in tracker.limits)
    faults = [f"gave no result in {counted(len(tracker.failed_cells), 'run')}"] * bool(
        tracker.failed_cells
    )
    faults += [f"breaks {counted(broken, 'limit')}"] * bool(broken)
    faults += [f"fails {counted(errors, 'check')}"] * bool(errors)
    losses = ["trails the reference from the start"] * bool(_trails_by(results, tracker))
    losses += [f"is weakest under {results.axes[each.axis].label}" for each in _losses(tracker)[:1]]
    sound = "shows no weakness of its own" if tracker.gaps else "shows no fault"
    if not faults and _is_the_reference(results, tracker):
        text = f"{tracker.name} scores just as the reference does, and so cannot be ranked."
        return Finding(text, link=anchor(results, tracker, "findings"))
    return Finding(
        f"{tracker.name} {listed(faults + losses) or sound}.",
        "bad" if faults else "warning" if losses else "good",
        link=anchor(results, tracker, "findings"),
    )


def leader(results: StressResults) -> list[Finding]:
    """Which of several trackers is clearly ahead in the table of the operating point."""
    finished = [each for each in results.trackers if not each.failed_cells]
    if len(finished) < 2:
        return []
    which = "" if len(finished) == len(results.trackers) else ", of those that finished"
    for tracker in finished:
        leads = (_lead(tracker, other) for other in finished if other is not tracker)
        if all(lead is not None and lead.low > 0 for lead in leads):
            return [Finding(f"{tracker.name} has the best HOTA with no added fault{which}.")]
    return [Finding("No tracker is clearly ahead in HOTA with no added fault.")]


def _lead(one: TrackerResults, other: TrackerResults) -> Estimate | None:
    if one.scorecard and other.scorecard:
        if not all("HOTA" in each.scores for each in (one.scorecard, other.scorecard)):
            return None
        laps, minus = (each.parts[OPERATING_POINT] for each in (one.scorecard, other.scorecard))
        return Mean.of("HOTA", laps, minus).estimate()
    return paired(one.outcomes[OPERATING_POINT], other.outcomes[OPERATING_POINT], "HOTA")


def key_to_terms(results: StressResults) -> str:
    """What a newcomer needs in order to read the findings."""
    text = "HOTA, from 0 to 1, says how well objects were both found and kept under one ID."
    if results.reference:
        text += (
            f" The reference is the best built-in tracker, {reference_name(results)}. Perfect "
            "association gives every true detection its right ID, but smooths no box and fills no "
            "gap, so a tracker can beat it."
        )
    return text


def curve_anchor(results: StressResults, tracker: TrackerResults, axis: str) -> str:
    return anchor(results, tracker, f"curve-{list(results.axes).index(axis) + 1}")


def gap_sentence(results: StressResults, tracker: TrackerResults, found: AxisGap) -> str:
    """The scores at an axis's judged level, which its chart shows too."""
    metric = breaking_of(results).metric
    start = tracker.outcomes[OPERATING_POINT].mean(metric)
    if start is None or found.score is None or found.reference is None:
        return ""
    perfect = "" if found.perfect is None else f" and {found.perfect:.2f} for perfect association"
    axis = results.axes[found.axis]
    return (
        f"At {'level ' * (not axis.unit)}{level(results, axis, found.level)}, its {metric} "
        f"{'falls' if found.score < start else 'goes'} from {start:.2f} to {found.score:.2f}, "
        f"against {found.reference:.2f} for the reference{perfect}."
    )


def _is_the_reference(results: StressResults, tracker: TrackerResults) -> bool:
    metric = breaking_of(results).metric
    return bool(tracker.gaps) and all(
        each.reference and each.scores.get(metric) == each.reference.scores.get(metric)
        for each in tracker.outcomes.values()
    )


def _failed_runs(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if failed := tracker.failed_cells:
        key, cell = first_failure(failed)
        runs = sum(map(results.runs, tracker.outcomes.values()))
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
        which = "that this part tries" if results.only else "of the suite"
        yield Finding(f"It keeps every limit {which}.", "good", link="limits")


def _invariants(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if (checked := tracker.checked) is None:
        return
    link = anchor(results, tracker, "invariants")
    tried = [each for each in checked.outcomes if each.status != "skipped"]
    failed = [each for each in tried if each.status == "failed"]
    if errors := [each for each in checked.findings if each.is_error]:
        case, names = errors[0].case, listed([each.name for each in errors])
        detail = "" if case is None else shortened(capitalised(case.message), 240)
        yield Finding(f"It fails {counted(len(errors), 'check')}: {names}.", "bad", detail, link)
    if warned := [x.name for x in checked.findings if x.status == "failed" and not x.is_error]:
        text = f"It gets {counted(len(warned), 'warning')}: {listed(warned)}."
        yield Finding(text, "warning", link=link)
    if tried and not failed:
        expected = sum(each.status == "expected" for each in tried)
        text = f"It passes {'' if expected else 'all '}{len(tried) - expected} checks that apply."
        detail = f"{counted(expected, 'other')} failed, as declared." if expected else ""
        yield Finding(text, "good", detail, link)


def _doubt(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    if doubt := results.suite.get("doubt"):
        yield Finding("Undecided: what follows rests on truth that is in doubt.", "warning", doubt)


def _losses(tracker: TrackerResults) -> list[AxisGap]:
    """Where runs fail, there is a sentence already."""
    return [each for each in tracker.weaknesses if not each.failed]


def _weaknesses(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    table = anchor(results, tracker, "weaknesses")
    if results.axes and not results.reference:
        detail = "No reference tracker was run beside it. Run stress again to rank its weaknesses."
        yield Finding(
            "These results have its curves and breaking points.", "plain", detail, "breaking"
        )
    for first in _losses(tracker)[:1]:
        verb = "is weakest" if len(results.axes) > 1 else "is weak"
        yield Finding(
            f"It {verb} under {results.axes[first.axis].label}.",
            "warning",
            gap_sentence(results, tracker, first) + _suspicion(tracker, first.condition),
            curve_anchor(results, tracker, first.axis),
        )
    if labels := [results.axes[each.axis].label for each in _losses(tracker)[1:]]:
        more = len(labels) - _RUNNERS_UP
        text = f"It also falls behind under {listed(labels[:_RUNNERS_UP])}."
        yield Finding(text, "warning", f"The table has {more} more." * (more > 0), table)
    if _is_the_reference(results, tracker) and not tracker.weaknesses:
        detail = "So no weakness of its own can show. Its curves and breaking points still hold."
        yield Finding("It scores just as the reference does.", "plain", detail, table)
    elif tracker.gaps and not tracker.weaknesses:
        unclear = [each for each in tracker.gaps if each.gap and each.gap.mean >= LEAST_GAP]
        detail = "No fault that was tried clearly costs it more than it costs the reference."
        if unclear:
            labels = [results.axes[each.axis].label for each in unclear]
            detail += f" More seeds or data might show one under {listed(labels)}."
        if _trails_by(results, tracker):
            yield Finding("No one fault stands out.", "plain", detail, table)
        else:
            yield Finding("It shows no weakness of its own.", "good", detail, table)


def _trails_by(results: StressResults, tracker: TrackerResults) -> Estimate | None:
    """The reference's lead at the operating point, if it is clear."""
    start = tracker.outcomes[OPERATING_POINT]
    lead = start.reference and paired(start.reference, start, breaking_of(results).metric)
    return lead if lead and lead.mean >= LEAST_GAP and lead.low > 0 else None


def _trailing(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    start, metric = tracker.outcomes[OPERATING_POINT], breaking_of(results).metric
    if start.reference and _trails_by(results, tracker):
        yield Finding(
            "It trails the reference before any fault is turned up.",
            "warning",
            f"Where the curves start, its {metric} is {start.mean(metric):.2f}, against "
            f"{start.reference.mean(metric):.2f}.{_suspicion(tracker, OPERATING_POINT)}",
            anchor(results, tracker, "weaknesses") if results.axes else "",
        )


def _shared(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    """Losses that the reference has too, and perfect association does not."""
    start, metric = tracker.outcomes[OPERATING_POINT], breaking_of(results).metric
    ours, best = start.mean(metric), start.yardsticks(metric)[1]
    if ours is None or best is None:
        return
    room = {
        results.axes[each.axis].label: each.perfect
        - max(each.score, each.reference)
        - (best - ours)
        for each in tracker.gaps
        if each.perfect is not None and each.score is not None and each.reference is not None
    }
    if labels := sorted((x for x in room if room[x] >= _MUCH_ROOM), key=lambda x: -room[x]):
        yield Finding(
            f"Like the reference, it loses much under {listed(labels[:_RUNNERS_UP])}.",
            "plain",
            "Perfect association does not, so a better tracker could gain there.",
            anchor(results, tracker, "weaknesses"),
        )


def _suspicion(tracker: TrackerResults, key: str) -> str:
    if key.startswith("class_flicker"):
        return " Suspect matching that is only within a class."
    cause = main_cause(tracker.outcomes[key])
    if cause is None:
        return ""
    return f" More often than in the reference, {cause.meaning}. Suspect {cause.suspect}."


def _swap(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    tracks_something = tracker.outcomes[OPERATING_POINT].mean("HOTA")
    if tracker.swap is not None:
        link = anchor(results, tracker, "swap")
        yield Finding("Its mildest identity swap:", "plain", tracker.swap.caption, link)
    elif tracker.swap_scenes and not tracker.failed_cells and tracks_something:
        scenes = counted(tracker.swap_scenes, "two-object scene")
        yield Finding(f"It swapped no identities in {scenes}.", "good")


def _velocity_frame(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    for outcome in tracker.outcomes.values():
        own, other = (outcome.estimates.get(f"velocity_error{end}") for end in ("", "_other_frame"))
        if own is not None and other is not None and 2 * other.mean < own.mean:
            yield Finding(
                "Its velocities seem to be in another frame than it declares.",
                "warning",
                f"When the sensor moves they are off by {own.mean:.3g}, and in the other frame by "
                f'only {other.mean:.3g}. Give it velocity_frame = "ground" if they are over the '
                'ground, or "sensor" if they are relative to the sensor.',
                "motion",
            )
            return


def _consistency(results: StressResults, tracker: TrackerResults) -> Iterator[Finding]:
    nees = tracker.outcomes[OPERATING_POINT].estimates.get("NEES")
    if nees is not None and not (nees.low < _NEES_SLACK and nees.high > 1 / _NEES_SLACK):
        yield Finding(
            f"Its covariances are too {'small' if nees.mean > 1 else 'large'}.",
            "warning",
            f"Its real errors are {nees.mean**0.5:.2g} times as large as they say.",
            "motion",
        )
