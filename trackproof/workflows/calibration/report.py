"""A fitted detector, in words and as a page of real against simulated."""

from pathlib import Path

from trackproof.core.geometry import Geometry
from trackproof.reporting.charts import Curves, Series
from trackproof.reporting.page import Finding, Page
from trackproof.reporting.tables import text_table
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


def calibration_text(calibration: Calibration) -> str:
    return f"{_basis(calibration)}\n\n{text_table(_rows(calibration))}"


def write_calibration_report(calibration: Calibration, path: Path, command: str = "") -> None:
    """``command`` is a line that uses the detector file."""
    detector = calibration.detector
    page = Page(f"Calibration of {detector.name}", _basis(calibration))
    summary = (
        f"The detector misses {detector.observed.misses:.0%} of objects, and adds "
        f"{detector.observed.clutter:.2g} false detections a frame."
    )
    page.findings([Finding(summary, "plain")])
    rows = _rows(calibration)
    page.table(list(rows[0]), [list(row.values()) for row in rows])
    if command:
        page.command(command)
    for topic, statistics in calibration.statistics().items():
        page.heading(topic)
        if topic in _INTRODUCTIONS:
            page.text(_INTRODUCTIONS[topic], muted=True)
        page.charts(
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
    page.write(path)
