"""The files of a report, and how each is known for trackproof's own."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from trackproof.core.storage import (
    FileKind,
    require_replaceable,
    sealed,
    starting_with,
    write_files,
)

if TYPE_CHECKING:
    from trackproof.reporting.document import Document

PAGE_START = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="trackproof'
MARKDOWN_START = "<!-- Written by trackproof -->\n"
JUNIT_START = f'<?xml version="1.0" encoding="utf-8"?>\n{MARKDOWN_START}'

PAGE = starting_with("a page", PAGE_START)
MARKDOWN = starting_with("a summary", MARKDOWN_START)
JUNIT = starting_with("a JUnit report", JUNIT_START)
_ANY_ROWS = starting_with("a table of runs", "tracker,condition,axis,seed,status")
_ROWS_SEAL = "<!-- rows.csv: "


def _rows_seal(content: bytes) -> str:
    """CSV has no comments, so the page beside it holds the digest by which an edit shows."""
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
    return f"{_ROWS_SEAL}{digest} -->"


def _are_our_rows(path: Path) -> bool:
    page = path.with_name("report.html")
    text = page.read_text(errors="replace") if page.is_file() else ""
    is_edited = _ROWS_SEAL in text and _rows_seal(path.read_bytes()) not in text
    return _ANY_ROWS.is_ours(path) and not is_edited


ROWS = FileKind(_ANY_ROWS.noun, _are_our_rows)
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


def write_reports(folder: Path, report: "Document", junit: str, rows: str | None = None) -> Path:
    """Write ``REPORT_FILES``, all or none, and return the page's path."""
    page = report.html() if rows is None else f"{report.html()}\n{_rows_seal(rows.encode())}"
    texts = dict(zip(REPORT_FILES, (page, report.markdown(), junit, rows), strict=True))
    write_files(
        {
            folder / name: (kind, file_content(kind, text))
            for name, kind in REPORT_FILES.items()
            if (text := texts[name]) is not None
        }
    )
    return folder / "report.html"
