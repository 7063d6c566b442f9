"""The files of a report, which replace nothing but earlier ones of their kind."""

from contextlib import ExitStack
from pathlib import Path

from trackproof.core.storage import atomic_path
from trackproof.reporting.digest import MARKDOWN_START
from trackproof.reporting.junit import JUNIT_START
from trackproof.reporting.page import PAGE_START, require_own

_STARTS = {
    "report.html": PAGE_START,
    "summary.md": MARKDOWN_START,
    "junit.xml": JUNIT_START,
    "rows.csv": "tracker,condition,axis,seed,status",
}


def write_reports(folder: Path, texts: dict[str, str]) -> Path:
    """Write all of the files or, if one is in the way or the disk fills, none.

    Returns the page's path.
    """
    for name in texts:
        require_own(folder / name, _STARTS[name])
    with ExitStack() as staged:
        for name, text in texts.items():
            staged.enter_context(atomic_path(folder / name)).write_bytes(text.encode())
    return folder / "report.html"
