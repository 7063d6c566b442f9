"""A fitted detector, in words and as a page of real against simulated."""

import numpy as np

from trackproof.core.geometry import Geometry
from trackproof.core.wording import counted, listed
from trackproof.execution.examples import Origin
from trackproof.reporting.charts import Curves, Mark, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.text import shortened
from trackproof.workflows.calibration.api import Calibration
from trackproof.workflows.calibration.goodness_of_fit import Statistic

_INTRODUCTIONS = {
    "Misses": "Simulated detections are the fitted faults on the same truth, matched to "
    "them in the same way as the real ones.",
    "Scene": "The truth beside the fitted scene. One scene stands for all the sequences, so "
    "it matches their averages and varies less than they do.",
}
_MOST_NAMED = 4
_WITHOUT_LABELS = Finding(
    "There are no labels, so hindsight's tracks stood in for them.",
    "warning",
    "Objects that the detector never finds, and errors that last, cannot be seen that way: the "
    "real detector misses more, and is less exact, than this one.",
)


def _rows(calibration: Calibration) -> list[dict[str, object]]:
    real, simulated = calibration.detector.observed, calibration.simulated
    unit = "box sizes" if calibration.detector.geometry is Geometry.BOX else "m"
    labels = {
        "misses": "Share of objects missed",
        "noise": f"Position error ({unit}, RMS)",
        "clutter": "Clutter in a frame",
    }
    return [
        {"Statistic": label, "Real": getattr(real, name), "Simulated": getattr(simulated, name)}
        for name, label in labels.items()
    ]


def _basis(calibration: Calibration) -> str:
    names = [shortened(truth.name or "an unnamed sequence", 40) for truth, _ in calibration.pairs]
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    frames = sum(truth.length for truth, _ in calibration.pairs)
    return (
        f"Fitted to {listed(names)}: {counted(frames, 'frame')} of {calibration.detector.geometry} "
        f"shapes, averaging {calibration.detector.observed.objects:.1f} objects."
    )


def calibration_report(calibration: Calibration, command: str = "") -> Document:
    """``command`` is a line that uses the detector file."""
    detector = calibration.detector
    topics = {
        topic: [each for each in statistics if len(each.x) > 1]
        for topic, statistics in calibration.statistics().items()
    }
    missed = "objects"
    if calibration.origin is Origin.INFERRED:
        missed = "the objects that it finds just before or after"
    summary = (
        f"The detector misses {detector.observed.misses:.0%} of {missed}, and adds "
        f"{detector.observed.clutter:.2g} false detections a frame."
    )
    document = Document(f"Calibration of {detector.name}", _basis(calibration))
    findings = [Finding("The fit is undecided.", "bad", calibration.doubt)] * bool(
        calibration.doubt
    )
    findings += [_WITHOUT_LABELS] * (calibration.origin is Origin.INFERRED)
    document.findings([*findings, Finding(summary), *_verdicts(topics)])
    document.records(_rows(calibration))
    with document.only("html"):
        if command:
            document.text("To stress a tracker with this detector:")
        document.command(command)
        for topic, statistics in topics.items():
            document.heading(topic, anchor=topic.lower())
            if topic in _INTRODUCTIONS:
                document.text(_INTRODUCTIONS[topic], muted=True)
            document.charts(*map(_chart, sorted(statistics, key=lambda each: each.misfit is None)))
    return document


def _verdicts(topics: dict[str, list[Statistic]]) -> list[Finding]:
    """A sentence on what fits, and one for each topic in which something does not."""
    misfits = {
        topic: [each.title.lower() for each in statistics if each.misfit is not None]
        for topic, statistics in topics.items()
        if statistics
    }
    total = sum(map(len, topics.values()))
    fitting = total - sum(map(len, misfits.values()))
    text = f"The simulation follows the real data in {fitting} of {total} statistics."
    detail = "Use it to tell large changes. Confirm one of a point or two on real detections."
    findings = [Finding(text, "good" if fitting == total else "plain", detail)]
    for topic, titles in misfits.items():
        if titles:
            text = f"{topic}: it fits poorly in {listed(titles)}."
            findings.append(Finding(text, "warning", link=topic.lower()))
    return findings


def _chart(statistic: Statistic) -> Curves:
    title, caption, marks = statistic.title, "", []
    if (point := statistic.misfit) is not None:
        x, real, simulated = (
            each[point] for each in (statistic.x, statistic.real, statistic.simulated)
        )
        title += " (poor fit)"
        real, simulated = np.nan_to_num([real, simulated])
        caption = (
            f"At the dotted line, the real value is {real:.2g} and the simulated {simulated:.2g}."
        )
        marks = [Mark(x=x)]
    return Curves(
        title=title,
        caption=caption,
        marks=marks,
        x_label=statistic.x_label,
        y_label=statistic.y_label,
        x=statistic.x,
        series=[Series("Real", statistic.real), Series("Simulated", statistic.simulated)],
        log_x=statistic.log_x,
        log_y=statistic.log_y,
    )
