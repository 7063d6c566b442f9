"""The files of a report, and how each is known for trackproof's own."""

from collections.abc import Mapping
from pathlib import Path

from trackproof.core.storage import (
    FileKind,
    require_replaceable,
    sealed,
    starting_with,
    write_files,
)

PAGE_START = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="trackproof'
MARKDOWN_START = "<!-- Written by trackproof -->\n"
JUNIT_START = f'<?xml version="1.0" encoding="utf-8"?>\n{MARKDOWN_START}'

PAGE = starting_with("a page", PAGE_START)
MARKDOWN = starting_with("a summary", MARKDOWN_START)
JUNIT = starting_with("a JUnit report", JUNIT_START)
ROWS = starting_with("a table of runs", "tracker,condition,axis,seed,status")
REPORT_FILES = {"report.html": PAGE, "summary.md": MARKDOWN, "junit.xml": JUNIT, "rows.csv": ROWS}


def file_content(kind: FileKind, text: str) -> bytes:
    """With the seal that shows a later edit, where the format has comments."""
    if kind is MARKDOWN:
        text = f"{MARKDOWN_START}{text}\n"
    return (sealed(text, "<!-- {} -->") if kind in (PAGE, MARKDOWN, JUNIT) else text).encode()


def write_report_file(path: Path, kind: FileKind, text: str) -> None:
    write_files({path: (kind, file_content(kind, text))})


def require_report_folder(folder: Path) -> None:
    """Refuse, before the work is done, what ``write_reports`` would refuse after it."""
    for name, kind in REPORT_FILES.items():
        require_replaceable(folder / name, kind)


def write_reports(folder: Path, texts: Mapping[str, str]) -> Path:
    """Write some of ``REPORT_FILES``, all or none, and return the page's path."""
    kinds = {name: REPORT_FILES[name] for name in texts}
    write_files(
        {folder / name: (kind, file_content(kind, texts[name])) for name, kind in kinds.items()}
    )
    return folder / "report.html"
