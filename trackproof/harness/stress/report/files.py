"""Writing every report of a stress run."""

from pathlib import Path

from trackproof.harness.stress.report.exports import stress_junit, stress_rows
from trackproof.harness.stress.report.page import stress_report
from trackproof.harness.stress.results import StressResults
from trackproof.reporting.files import write_reports
from trackproof.reporting.tables import csv_table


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
