"""The report of a stress run, and its files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from trackproof.core.system import command_line
from trackproof.core.wording import capitalised, counted
from trackproof.harness.check.report import add_outcomes
from trackproof.harness.stress import figures
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.exports import stress_junit, stress_rows
from trackproof.harness.stress.findings import (
    curve_anchor,
    key_to_terms,
    leader,
    tracker_findings,
    verdicts,
)
from trackproof.harness.stress.results import StressResults, TrackerResults
from trackproof.harness.stress.wording import (
    anchor,
    breaking_of,
    extent,
    failure_sentence,
    first_failure,
    title,
)
from trackproof.metrics.table import METRICS
from trackproof.reporting.document import TEXT, Document
from trackproof.reporting.files import write_reports
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import csv_table

# The axes that bear most on an estimate of motion.
_MOTION_AXES = ("manoeuvre", "noise", "detector_noise", "frame_rate")
_FEW = 6
_VIEWS = {
    "all": "every live track and the detection that it took",
    "reported": "reported tracks only, with the detections that they took",
    "inferred": "boxes only, so the detection that each track took is inferred from geometry",
}


def stress_report(results: StressResults) -> Document:
    document = Document(title(results), extent(results))
    _first_screen(document, results)
    with document.only(*TEXT):
        _in_brief(document, results)
    with document.only("html"):
        for add in (_limits, _failures, _weaknesses, _curves, _moments, _breaking, _pairs):
            add(document, results)
        for add in (_errors, _motion, _invariants, _method):
            add(document, results)
    return document


def baseline_command(results: StressResults, folder: Path) -> str:
    """The ``compare`` that takes these results as its baseline; empty if they make a poor one."""
    tracker, *others = results.trackers
    if others or tracker.scorecard is None or tracker.failed_cells:
        return ""
    return command_line(["trackproof", "compare", str(folder), *tracker.arguments])


def clip_scene(clip: Clip) -> Picture:
    truth, detections, tracks = clip.sequences()
    return Picture(
        truth=truth,
        detections=detections,
        tracks=tracks,
        rows=np.array(clip.takers, np.int64),
        frame=clip.frame,
        objects=clip.objects,
        track_ids=clip.track_ids,
    )


def _each(
    document: Document, results: StressResults, trackers: list[TrackerResults] | None = None
) -> Iterator[TrackerResults]:
    """Go through trackers, each in a tab of its own where the run has several."""
    for tracker in results.trackers if trackers is None else trackers:
        if len(results.trackers) == 1:
            yield tracker
        else:
            with document.tab(tracker.name):
                yield tracker


def _first_screen(document: Document, results: StressResults) -> None:
    first, several = results.trackers[0], len(results.trackers) > 1
    with document.columns(aside=True):
        with document.stack():
            document.findings(
                verdicts(results) + leader(results) if several else tracker_findings(results, first)
            )
            whole = all(each.scorecard for each in results.trackers)
            kind = "other, longer" if results.suite.get("scenes") else "the whole"
            place = f"On {kind} sequences with" if whole else "With"
            document.heading(f"{place} no added fault, and 95% intervals", level=4)
            document.table(*figures.headline_table(results))
            shorter = "Faults are tried on shorter scenes, which start from other scores. "
            document.text(
                shorter * (whole and bool(results.axes)) + key_to_terms(results), muted=True
            )
        if several:
            document.charts(*filter(None, [figures.overview(results)]))
        elif results.axes:
            document.charts(
                figures.beside_references(results, first, figures.gravest_first(results)[0])
            )
    if several:
        with document.columns():
            for tracker in results.trackers:
                with document.card(tracker.name, anchor=anchor(results, tracker, "findings")):
                    document.findings(tracker_findings(results, tracker))


def _in_brief(document: Document, results: StressResults) -> None:
    if motion := figures.motion_metrics(results):
        document.heading("Motion, where the curves start")
        document.table(*figures.operating_table(results, motion))
    if weak := [tracker for tracker in results.trackers if tracker.weaknesses]:
        document.heading("Weaknesses")
        document.text(figures.gap_rule())
        for tracker in _each(document, results, weak):
            document.table(*figures.gaps_table(results, tracker, every=False))
    # Beside the weaknesses, a terminal has no room for what all trackers share.
    with document.only("markdown") if results.reference else document.only(*TEXT):
        _breaking(document, results)
    document.command(results.command(), typed=True)


def _limits(document: Document, results: StressResults) -> None:
    if results.trackers[0].limits:
        document.heading("Limits", anchor="limits")
        document.table(*figures.limits_table(results))


def _failures(document: Document, results: StressResults) -> None:
    if not (failing := [tracker for tracker in results.trackers if tracker.failed_cells]):
        return
    document.heading("Failed runs")
    document.text("These runs have no score. Each mean that lacks one of them says so.")
    for tracker in _each(document, results, failing):
        document.anchor(anchor(results, tracker, "failures"))
        key, cell = first_failure(tracker.failed_cells)
        document.text(failure_sentence(results, key, cell))
        document.command(results.command(_part_of(results, key), tracker))
        table = figures.failures_table(results, tracker)
        summary = f"The {counted(len(table.rows), 'condition')} in which runs failed"
        with document.details(summary, expanded=len(table.rows) <= _FEW):
            document.table(*table)


def _invariants(document: Document, results: StressResults) -> None:
    if not (checked := [each for each in results.trackers if each.invariants is not None]):
        return
    document.heading("Invariants")
    document.text(
        "What any tracker should do. Each failure is shrunk to a small scene that shows it."
    )
    for tracker in _each(document, results, checked):
        prefix = anchor(results, tracker, "invariants")
        document.anchor(prefix)
        outcomes = tracker.checked
        assert outcomes is not None
        add_outcomes(document, outcomes, anchor_prefix=f"{prefix}-")
        document.command(results.command("invariants", tracker))


def _weaknesses(document: Document, results: StressResults) -> None:
    if not (judged := [tracker for tracker in results.trackers if tracker.gaps]):
        return
    document.heading("Weaknesses")
    document.text(figures.gap_rule())
    for tracker in _each(document, results, judged):
        document.anchor(anchor(results, tracker, "weaknesses"))
        document.table(*figures.gaps_table(results, tracker))


def _breaking(document: Document, results: StressResults) -> None:
    if results.axes:
        document.heading("Breaking points", anchor="breaking")
        document.text(figures.breaking_rule(results))
        document.table(*figures.breaking_table(results))


def _curves(document: Document, results: StressResults) -> None:
    if not results.axes:
        return
    document.heading("Curves", anchor="curves")
    document.text(
        "One thing is made harder at a time, from left to right; the gravest come first. Bands are "
        "95% intervals over seeds."
        + " A ring marks the level that is judged."
        * bool(results.reference)
    )
    several, metric = len(results.trackers) > 1, breaking_of(results).metric
    for tracker in results.trackers:
        with document.tab(tracker.name if several else metric):
            charts = [
                replace(
                    figures.beside_references(results, tracker, name),
                    anchor=curve_anchor(results, tracker, name),
                )
                for name in figures.gravest_first(results, [tracker])
            ]
            count = max(len(tracker.weaknesses), _FEW)
            document.charts(*charts[:count])
            if rest := charts[count:]:
                with document.details(f"{counted(len(rest), 'more curve')}, of no weakness"):
                    document.charts(*rest)
    others = dict.fromkeys([metric, "HOTA", "switches"])
    for other in list(others)[0 if several else 1 :]:
        with document.tab(f"All: {METRICS[other].label}" if several else METRICS[other].label):
            names = figures.gravest_first(results)
            document.charts(*(figures.curves(results, name, (other,)) for name in names))


def _pairs(document: Document, results: StressResults) -> None:
    if not results.pairs:
        return
    metric = breaking_of(results).metric
    document.heading("Pairs")
    document.text(
        f"{metric} with two things made harder at once, from the bottom left. Dark is bad."
    )
    for tracker in _each(document, results):
        document.charts(
            *(figures.heat_map(results, tracker, pair, metric) for pair in results.pairs)
        )


def _errors(document: Document, results: StressResults) -> None:
    document.heading("What went wrong", anchor="errors")
    document.text(
        "ClavIA classifies every track after every step by the detection that it took. A track's "
        "own object is the one that it was born on, so a swap counts in each frame that it lasts."
    )
    for tracker in _each(document, results):
        document.charts(figures.errors(results, tracker))
    document.table(*figures.causes_table())


def _motion(document: Document, results: StressResults) -> None:
    if not (metrics := figures.motion_metrics(results)):
        return
    document.heading("Motion", anchor="motion")
    document.text(
        "Errors are root mean squares against the scene's exact derivatives. Lag is how long the "
        "estimated velocity trails the true one. NEES, per degree of freedom, is 1 where the "
        "covariances are honest, and more where the tracker is too sure of itself."
    )
    document.table(*figures.operating_table(results, metrics))
    names = [name for name in _MOTION_AXES if name in results.axes] or list(results.axes)[:3]
    for metric in metrics if names else []:
        with document.tab(METRICS[metric].label):
            document.charts(*(figures.curves(results, name, (metric,)) for name in names))


def _moments(document: Document, results: StressResults) -> None:
    if not (shown := [each for each in results.trackers if each.moments or each.swap]):
        return
    document.heading("Mistakes")
    document.text(
        "Each player starts at the mistake. Step with the slider or the arrow keys. The bars under "
        "it show which track took each object's detection."
    )
    for tracker in _each(document, results, shown):
        with document.columns():
            if tracker.swap is not None:
                with document.card("The mildest swap", anchor=anchor(results, tracker, "swap")):
                    document.player(clip_scene(tracker.swap), tracker.swap.caption)
                    document.command(results.command("swap", tracker))
            for clip in tracker.moments:
                assert clip.condition is not None
                with document.card(capitalised(results.describe(clip.condition))):
                    place = f"From {clip.sequence}, seed {clip.seed}."
                    document.player(clip_scene(clip), f"{clip.caption} {place}")
                    document.command(results.command(_part_of(results, clip.condition), tracker))


def _part_of(results: StressResults, key: str) -> str:
    """The axis or pair of a condition. It must run whole, since its levels decide on its seeds."""
    return ",".join(results.conditions[key].levels) or key


def _method(document: Document, results: StressResults) -> None:
    document.heading("Method")
    document.text(
        f"Every sweep starts from {results.scenes}, with {results.detector}. Conditions and "
        "trackers share their seeds. A condition gets more of them while its answer is open, and "
        "its mean is that of the operating point plus its own mean change. F1 and F1_strict score "
        "association alone, among the detections that came, so they can rise as fewer come."
    )
    if card := results.trackers[0].scorecard:
        document.text(f"The first table is of {card.source}.")
    document.command(results.command())
    for tracker in results.trackers:
        if tracker.view is not None:
            document.text(f"{tracker.name} showed {_VIEWS[tracker.view]}.", muted=True)
        with document.details(f"Every score of {tracker.name}"):
            document.table(*figures.numbers_table(results, tracker))


def write_stress_report(results: StressResults, folder: Path | str) -> Path:
    """Write report.html, summary.md, junit.xml and rows.csv, and return the first one's path."""
    rows = csv_table(stress_rows(results))
    return write_reports(Path(folder), stress_report(results), stress_junit(results), rows)
