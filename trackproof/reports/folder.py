"""The files of a report, which replace nothing but earlier ones of their kind."""

from pathlib import Path

from trackproof.core.storage import write_text
from trackproof.reports.digest import MARKDOWN_START
from trackproof.reports.junit import JUNIT_START
from trackproof.reports.page import PAGE_START, require_own

_STARTS = {
    "report.html": PAGE_START,
    "summary.md": MARKDOWN_START,
    "junit.xml": JUNIT_START,
    "rows.csv": "tracker,condition,axis,seed,status",
}


def write_reports(folder: Path, texts: dict[str, str]) -> Path:
    """Write all of the files or, if one is in the way, none. Returns the page's path."""
    for name in texts:
        require_own(folder / name, _STARTS[name])
    for name, text in texts.items():
        write_text(folder / name, text)
    return folder / "report.html"
