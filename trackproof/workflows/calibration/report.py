"""A fitted detector, in words and as a page of real against simulated."""

from trackproof.core.geometry import Geometry
from trackproof.reporting.charts import Curves, Series
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.text import counted
from trackproof.workflows.calibration.api import Calibration

_INTRODUCTIONS = {
    "Misses": "Simulated detections are the fitted faults on the same annotations, matched to "
    "them in the same way as the real ones.",
    "Scene": "The annotations beside the fitted scene. One scene stands for all the sequences, so "
    "it matches their averages and varies less than they do.",
}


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
    frames = sum(truth.length for truth, _ in calibration.pairs)
    return (
        f"Fitted to {counted(len(calibration.pairs), 'sequence')}: {counted(frames, 'frame')}, "
        f"averaging {calibration.detector.observed.objects:.1f} objects."
    )


def calibration_report(calibration: Calibration, command: str = "") -> Document:
    """``command`` is a line that uses the detector file."""
    detector = calibration.detector
    document = Document(f"Calibration of {detector.name}", _basis(calibration))
    summary = (
        f"The detector misses {detector.observed.misses:.0%} of objects, and adds "
        f"{detector.observed.clutter:.2g} false detections a frame."
    )
    document.findings([Finding(summary, "plain")])
    document.records(_rows(calibration))
    with document.only("html"):
        document.command(command)
        _add_charts(document, calibration)
    return document


def _add_charts(document: Document, calibration: Calibration) -> None:
    for topic, statistics in calibration.statistics().items():
        document.heading(topic)
        if topic in _INTRODUCTIONS:
            document.text(_INTRODUCTIONS[topic], muted=True)
        document.charts(
            *(
                Curves(
                    title=each.title,
                    x_label=each.x_label,
                    y_label=each.y_label,
                    x=each.x,
                    series=[Series("Real", each.real), Series("Simulated", each.simulated)],
                    log_x=each.log_x,
                    log_y=each.log_y,
                )
                for each in statistics
                if len(each.x) > 1
            )
        )
