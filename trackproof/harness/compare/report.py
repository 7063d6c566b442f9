"""The verdict of ``compare``: for the terminal, as Markdown and JUnit XML, and as a page."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from trackproof.harness.check.report import add_case as add_shrunk_case
from trackproof.harness.compare.results import Change, Comparison, Parting
from trackproof.harness.stress.figures import curves
from trackproof.harness.stress.plan import with_values
from trackproof.harness.stress.report import clip_scene
from trackproof.harness.stress.wording import (
    capitalised,
    extent,
    failure_sentence,
    first_failure,
    invariants_of,
)
from trackproof.reporting.charts import Curves
from trackproof.reporting.document import TEXT, Document, Finding
from trackproof.reporting.files import write_reports
from trackproof.reporting.junit import add_case, to_xml
from trackproof.reporting.tables import Cell, Grid, Tone
from trackproof.reporting.text import counted, listed, shortened

_TONES: dict[str, Tone] = {"regressed": "bad", "improved": "good", "unchanged": "plain"}
_MOST_NAMED = 4
_MOST_ROWS = 15
_MOST_CURVES = 9


def write_comparison_report(comparison: Comparison, folder: Path | str) -> Path:
    """Write report.html, summary.md and junit.xml, and return the first one's path."""
    report = comparison_report(comparison)
    return write_reports(
        Path(folder),
        {
            "report.html": report.html(),
            "summary.md": report.markdown(),
            "junit.xml": _junit(comparison),
        },
    )


def comparison_report(comparison: Comparison) -> Document:
    document = Document(_title(comparison), _subtitle(comparison))
    document.findings(_findings(comparison))
    document.command(comparison.command, typed=True)
    document.heading("Changes", anchor="changes")
    document.text(_rule(comparison))
    notable = _notable(comparison)
    document.table(*_table(notable[:_MOST_ROWS]))
    if (hidden := len(notable) - _MOST_ROWS) > 0:
        with document.only(*TEXT):
            document.text(f"The report has {counted(hidden, 'more change')}.")
    with document.only("html"):
        with document.details(f"All {counted(len(comparison.changes), 'comparison')}"):
            document.table(*_table(comparison.changes))
        _add_scenes(document, comparison)
        if charts := _curves(comparison):
            document.heading("Curves")
            document.text(
                "The axes on which the two differ most. Each band is one side's own 95% interval. "
                "The verdict rests on differences paired by seed, which are far surer than bands."
            )
            document.charts(*charts)
    return document


def _title(comparison: Comparison) -> str:
    if comparison.regressed:
        return f"The candidate is worse{' in part' if comparison.improvements else ''}"
    return "The candidate is better" if comparison.improvements else "The candidate is no worse"


def _subtitle(comparison: Comparison) -> str:
    sides = [side.trackers[0] for side in (comparison.baseline, comparison.candidate)]
    old, new = (tracker.name for tracker in sides)
    if old == new:
        old, new = (" ".join([tracker.name, *tracker.arguments[1:]]) for tracker in sides)
    return f"Baseline: {old}. Candidate: {new}. {extent(comparison.candidate)}"


def _rule(comparison: Comparison) -> str:
    percent = 100 * comparison.alpha
    return (
        f"A change counts where it surely exceeds the tolerance of {comparison.tolerance:g}. Over "
        f"all comparisons together, the chance of a false alarm is at most {percent:g}%."
    )


def _findings(comparison: Comparison) -> list[Finding]:
    found = _breakages(comparison)
    if comparison.regressions:
        found.append(_changed(comparison.regressions, "regressed"))
    found += [
        Finding("Where the two part ways:", "plain", _told(parting), "scenes")
        for parting in comparison.partings[:1]
    ]
    if names := comparison.newly_warning:
        text = f"It newly fails {counted(len(names), 'advisory invariant')}: {listed(names)}."
        found.append(Finding(text, "warning", "That alone is no regression.", "scenes"))
    if not comparison.regressions:
        count = counted(len(comparison.changes), "comparison")
        found.append(Finding(f"No score regressed in {count}.", "good", link="changes"))
    if comparison.improvements:
        found.append(_changed(comparison.improvements, "improved"))
    if names := comparison.newly_passing:
        found.append(Finding(f"It now passes {listed(names)}.", "good"))
    return found


def _breakages(comparison: Comparison) -> list[Finding]:
    """The reasons for a regression other than scores."""
    found = []
    checked = invariants_of(comparison.candidate.trackers[0])
    for outcome in [] if checked is None else checked.outcomes:
        if outcome.name in comparison.newly_failing:
            detail = "" if outcome.case is None else capitalised(outcome.case.message)
            text = f"It newly fails the invariant {outcome.name}."
            found.append(Finding(text, "bad", shortened(detail, 300), "scenes"))
    if cells := comparison.newly_failed_cells:
        detail = shortened(failure_sentence(comparison.candidate, *first_failure(cells)), 300)
        text = f"It newly gives no result in {counted(len(cells), 'run')}."
        found.append(Finding(text, "bad", detail))
    for verdict in comparison.newly_broken_limits:
        found.append(
            Finding(f"It newly breaks the limit “{verdict.limit}”.", "bad", verdict.detail)
        )
    return found


def _changed(changes: list[Change], verb: str) -> Finding:
    changes = sorted(changes, key=_gravity)
    parts = {each.label: each.scope for each in changes if each.scope != "overall"}
    # An axis says most in fewest words, and the pairs that it is in tend to follow it.
    axes = [label for label, scope in parts.items() if scope == "axis"]
    places = axes[:_MOST_NAMED] or list(parts)[:1]
    others = len(parts) - len(places)
    where = [f"under {listed(places)}"] if places else []
    if any(change.scope == "overall" for change in changes):
        where.insert(0, "over the whole suite")
    most = changes[0]
    detail = (
        f"The largest change is in {most.metric}, from {most.baseline:.3f} to "
        f"{most.candidate:.3f}, {'over' if most.scope == 'overall' else 'under'} {most.label}."
    )
    if others:
        detail += f" It also {verb} in {counted(others, 'more part')} of the suite."
    return Finding(f"It {verb} {', and '.join(where)}.", _TONES[verb], detail, "changes")


def _told(parting: Parting) -> str:
    return f"{parting.caption} In frame {parting.candidate.frame}: {parting.candidate.caption}"


def _notable(comparison: Comparison) -> list[Change]:
    """The whole suite, then the parts of it that changed."""
    overall = [each for each in comparison.changes if each.scope == "overall"]
    moved = comparison.regressions + comparison.improvements
    return overall + sorted((each for each in moved if each.scope != "overall"), key=_gravity)


def _gravity(change: Change) -> tuple[bool, float]:
    return change.verdict != "regressed", -abs(change.difference.mean)


def _table(changes: list[Change]) -> Grid:
    return Grid(
        ["Under", "Score", "Baseline", "Candidate", "Change (95% interval)", "Verdict"],
        [
            [
                capitalised(change.label),
                change.metric,
                change.baseline,
                change.candidate,
                _difference(change),
                Cell(
                    change.verdict.replace("unchanged", "no clear change"), _TONES[change.verdict]
                ),
            ]
            for change in changes
        ],
    )


def _difference(change: Change) -> Cell:
    mean, low, high = change.difference
    return Cell(f"{mean:+.3f}", _TONES[change.verdict], f"({low:+.3f} to {high:+.3f})")


def _add_scenes(document: Document, comparison: Comparison) -> None:
    checked = invariants_of(comparison.candidate.trackers[0])
    names = comparison.newly_failing + comparison.newly_warning
    failed = [] if checked is None else [each for each in checked.outcomes if each.name in names]
    if failed or comparison.partings:
        document.heading("Where the two part ways", anchor="scenes")
    for outcome in failed:
        with document.card(outcome.name, "bad" if outcome.severity == "error" else "warning"):
            document.text("The baseline passes this invariant. The candidate fails on this scene.")
            if outcome.case is not None:
                add_shrunk_case(document, outcome.case)
    for parting in comparison.partings:
        clip = parting.candidate
        place = (
            clip.sequence
            if clip.condition is None
            else comparison.candidate.describe(clip.condition)
        )
        with document.card(capitalised(place)):
            document.text(_told(parting))
            sides = {"Baseline": parting.baseline, "Candidate": clip}
            document.players({name: clip_scene(each) for name, each in sides.items() if each})
            if clip.condition is not None:
                document.command(comparison.candidate.command(clip.condition))


def _curves(comparison: Comparison) -> list[Curves]:
    sides = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    trackers = [side.trackers[0].but(name=name) for name, side in sides.items()]
    # After --only, one side has more of the suite than the other.
    old, new = (side.axes for side in sides.values())
    axes = {
        name: with_values(axis, set(axis.values) & set(old[name].values))
        for name, axis in new.items()
        if name in old
    }
    both = comparison.candidate.model_copy(update={"trackers": trackers, "axes": axes})
    changes = sorted(
        (change for change in comparison.changes if change.scope == "axis"), key=_gravity
    )
    shown: dict[str, str] = {}
    for change in changes:
        if change.difference.mean:
            shown.setdefault(change.name, change.metric)
    return [
        replace(curves(both, name, (metric,)), command=comparison.command)
        for name, metric in list(shown.items())[:_MOST_CURVES]
    ]


def _junit(comparison: Comparison) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="compare")
    for change in comparison.changes:
        message = f"{change.baseline:.3f} to {change.candidate:.3f}: {_difference(change)}"
        worse = change.verdict == "regressed"
        add_case(suite, change.metric, change.label, "failure" if worse else None, message)
    broken = [f"{each.text} {each.detail}" for each in _breakages(comparison)]
    name = "no invariant, run or limit newly fails"
    add_case(suite, "checks", name, "failure" if broken else None, "\n".join(broken))
    return to_xml(root)
