"""The report of a stress run, and its files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trackproof.harness.check.report import add_outcomes
from trackproof.harness.stress import figures
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.exports import stress_junit, stress_rows
from trackproof.harness.stress.findings import (
    breaking_metric,
    breaking_rule,
    ranking,
    tracker_findings,
)
from trackproof.harness.stress.results import StressResults, TrackerResults
from trackproof.harness.stress.wording import (
    HEADLINE_SCORES,
    anchor,
    capitalised,
    extent,
    failure_sentence,
    first_failure,
    invariants_of,
    title,
)
from trackproof.metrics.table import METRICS
from trackproof.reporting.document import TEXT, Document
from trackproof.reporting.files import write_reports
from trackproof.reporting.pictures import Picture
from trackproof.reporting.tables import csv_table
from trackproof.reporting.text import counted

# The axes that bear most on an estimate of motion.
_MOTION_AXES = ("manoeuvre", "noise", "detector_noise", "frame_rate")
_FEW = 6
_VIEWS = {
    "all": "every live track and the detection that it took",
    "reported": "reported tracks only, with the detections that they took",
    "inferred": "boxes only, so the detection that each track took is inferred from geometry",
}


def stress_report(results: StressResults) -> Document:
    page = Document(title(results), extent(results))
    _first_screen(page, results)
    with page.only(*TEXT):
        if motion := figures.motion_metrics(results):
            page.table(*figures.operating_table(results, motion))
        _breaking(page, results, causes=False)
        page.command(results.command(), typed=True)
    with page.only("html"):
        for add in (_limits, _failures, _breaking, _curves, _pairs, _errors, _motion, _moments):
            add(page, results)
        _invariants(page, results)
        _method(page, results)
    return page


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
    page: Document, results: StressResults, trackers: list[TrackerResults] | None = None
) -> Iterator[TrackerResults]:
    """Go through trackers, each in a tab of its own where the run has several."""
    for tracker in results.trackers if trackers is None else trackers:
        if len(results.trackers) == 1:
            yield tracker
        else:
            with page.tab(tracker.name):
                yield tracker


def _first_screen(page: Document, results: StressResults) -> None:
    only = results.trackers[0] if len(results.trackers) == 1 else None
    with page.columns(aside=True):
        with page.stack():
            page.findings(ranking(results) if only is None else tracker_findings(results, only))
            page.heading("At the operating point, with 95% intervals", level=4)
            page.table(*figures.operating_table(results))
        if results.axes and only is None:
            page.charts(figures.overview(results))
        elif results.axes:
            page.charts(
                figures.curves(results, figures.weakest_first(results)[0], _scores(results))
            )
    if only is None:
        with page.columns():
            for tracker in results.trackers:
                with page.card(tracker.name):
                    page.findings(tracker_findings(results, tracker))


def _scores(results: StressResults) -> tuple[str, ...]:
    return tuple(dict.fromkeys([breaking_metric(results), *HEADLINE_SCORES]))


def _limits(page: Document, results: StressResults) -> None:
    if results.trackers[0].limits:
        page.heading("Limits", anchor="limits")
        page.table(*figures.limits_table(results))


def _failures(page: Document, results: StressResults) -> None:
    if not (failing := [tracker for tracker in results.trackers if tracker.failed_cells]):
        return
    page.heading("Failed runs")
    page.text("These runs have no score. Each mean that lacks one of them says so.")
    for tracker in _each(page, results, failing):
        page.anchor(anchor(results, tracker, "failures"))
        key, cell = first_failure(tracker.failed_cells)
        page.text(failure_sentence(results, key, cell))
        page.command(results.command(key, tracker))
        table = figures.failures_table(results, tracker)
        summary = f"The {counted(len(table.rows), 'condition')} in which runs failed"
        with page.details(summary, expanded=len(table.rows) <= _FEW):
            page.table(*table)


def _invariants(page: Document, results: StressResults) -> None:
    if not (checked := [each for each in results.trackers if each.invariants is not None]):
        return
    page.heading("Invariants")
    page.text("What any tracker should do. Each failure is shrunk to a small scene that shows it.")
    for tracker in _each(page, results, checked):
        prefix = anchor(results, tracker, "invariants")
        page.anchor(prefix)
        outcomes = invariants_of(tracker)
        assert outcomes is not None
        add_outcomes(page, outcomes, anchor_prefix=f"{prefix}-")
        page.command(results.command("invariants", tracker))


def _breaking(page: Document, results: StressResults, causes: bool = True) -> None:
    if results.axes:
        page.heading("Breaking points", anchor="breaking")
        page.text(breaking_rule(results))
        page.table(*figures.breaking_table(results, causes=causes))


def _curves(page: Document, results: StressResults) -> None:
    if not results.axes:
        return
    page.heading("Curves", anchor="curves")
    page.text(
        "One thing is made harder at a time, from left to right; the weakest axes come first. "
        "Bands are 95% intervals over seeds, and a dashed line is a breaking point."
    )
    scores = _scores(results)
    tabs: dict[str, tuple[str, ...]] = {"Scores": scores}
    if len(results.trackers) > 1:
        tabs = {name: (name,) for name in scores}
    tabs[METRICS["switches"].label] = ("switches",)
    for label, metrics in tabs.items():
        with page.tab(label):
            names = figures.weakest_first(results)
            page.charts(*(figures.curves(results, name, metrics) for name in names))


def _pairs(page: Document, results: StressResults) -> None:
    if not results.pairs:
        return
    metric = breaking_metric(results)
    page.heading("Pairs")
    page.text(f"{metric} with two things made harder at once, from the bottom left. Dark is bad.")
    for tracker in _each(page, results):
        page.charts(*(figures.heat_map(results, tracker, pair, metric) for pair in results.pairs))


def _errors(page: Document, results: StressResults) -> None:
    page.heading("What went wrong", anchor="errors")
    page.text(
        "ClavIA classifies every track after every step by the detection that it took. A track's "
        "own object is the one that it was born on, so a swap counts in each frame that it lasts."
    )
    for tracker in _each(page, results):
        page.charts(figures.errors(results, tracker))
    page.table(*figures.causes_table())


def _motion(page: Document, results: StressResults) -> None:
    if not (metrics := figures.motion_metrics(results)):
        return
    page.heading("Motion", anchor="motion")
    page.text(
        "Errors are root mean squares against the scene's exact derivatives. Lag is how long the "
        "estimated velocity trails the true one. NEES, per degree of freedom, is 1 where the "
        "covariances are honest, and more where the tracker is too sure of itself."
    )
    page.table(*figures.operating_table(results, metrics))
    names = [name for name in _MOTION_AXES if name in results.axes] or list(results.axes)[:3]
    for metric in metrics if names else []:
        with page.tab(METRICS[metric].label):
            page.charts(*(figures.curves(results, name, (metric,)) for name in names))


def _moments(page: Document, results: StressResults) -> None:
    if not (shown := [each for each in results.trackers if each.moments or each.swap]):
        return
    page.heading("Worst moments")
    page.text(
        "Each player starts at the mistake. Step with the slider or the arrow keys. The bars under "
        "it show which track took each object's detection."
    )
    for tracker in _each(page, results, shown):
        with page.columns():
            if tracker.swap is not None:
                with page.card("The mildest swap", anchor=anchor(results, tracker, "swap")):
                    page.player(clip_scene(tracker.swap), tracker.swap.caption)
                    page.command(results.command("swap", tracker))
            for clip in tracker.moments:
                assert clip.condition is not None
                with page.card(capitalised(results.describe(clip.condition))):
                    place = f"From {clip.sequence}, seed {clip.seed}."
                    page.player(clip_scene(clip), f"{clip.caption} {place}")
                    page.command(results.command(clip.condition, tracker))


def _method(page: Document, results: StressResults) -> None:
    page.heading("Method")
    page.text(
        "The operating point is where every sweep starts: "
        f"{results.scenes}, with {results.detector}. Every condition and tracker has the same "
        "seeds. F1_strict scores association alone; HOTA and IDF1 score the reported tracks "
        "against the truth, so they also fall with the detections themselves."
    )
    page.command(results.command())
    for tracker in results.trackers:
        if tracker.view is not None:
            page.text(f"{tracker.name} showed {_VIEWS[tracker.view]}.", muted=True)
        with page.details(f"Every score of {tracker.name}"):
            page.table(*figures.numbers_table(results, tracker))


def write_stress_report(results: StressResults, folder: Path | str) -> Path:
    """Write report.html, summary.md, junit.xml and rows.csv, and return the first one's path."""
    report = stress_report(results)
    return write_reports(
        Path(folder),
        {
            "report.html": report.html(),
            "summary.md": report.markdown(),
            "junit.xml": stress_junit(results),
            "rows.csv": csv_table(stress_rows(results)),
        },
    )
