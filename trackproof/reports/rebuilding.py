"""Making the reports of ``stress`` or ``compare`` again from their stored result."""

import json
from pathlib import Path

from trackproof.core.storage import stamped
from trackproof.harness.compare.results import COMPARISON_FILE, FORMAT, Comparison
from trackproof.harness.stress.results import RESULTS_FILE, StressResults
from trackproof.reports.compare import comparison_text, write_comparison_report
from trackproof.reports.stress.files import write_stress_report
from trackproof.reports.stress.summary import stress_text


def rebuild(source: Path | str, folder: Path | str | None = None) -> tuple[str, Path]:
    """Write the reports into ``folder``, or beside their source. Returns the summary and page."""
    path = Path(source)
    if path.is_dir():
        path /= COMPARISON_FILE if (path / COMPARISON_FILE).exists() else RESULTS_FILE
    folder = path.parent if folder is None else folder
    with path.open("rb") as file:
        start = file.read(200)
    if json.dumps(stamped(*FORMAT, {})["format"]).encode() in start:
        comparison = Comparison.load(path)
        return comparison_text(comparison), write_comparison_report(comparison, folder)
    results = StressResults.load(path)
    return stress_text(results), write_stress_report(results, folder)
