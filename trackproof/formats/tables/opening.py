"""Telling what a file is by its content, and making tables of it."""

import dataclasses
import re
from collections.abc import Callable

import numpy as np

from trackproof.core.errors import InputError
from trackproof.formats import cvat
from trackproof.formats.files import MAX_BYTES, File, plain_lines
from trackproof.formats.tables import arrow, excel, records
from trackproof.formats.tables.delimited import text_table
from trackproof.formats.tables.headers import meaning_of
from trackproof.formats.tables.table import Table

MAX_SEQUENCES = 100_000
# JSON and XML take about ten times their size in memory.
MAX_DOCUMENT_BYTES = 2**30
TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
TABLE_SUFFIXES = (".parquet", ".feather", ".arrow", ".xlsx")
DOCUMENT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml")

_Reader = Callable[[str, bytes], list[Table]]
_BOM = rb"(?:\xef\xbb\xbf)?\s*"
# How a file starts, and what reads it. All else is delimited text.
_READERS: dict[bytes, _Reader] = {
    rb"PAR1": arrow.parquet_tables,
    rb"ARROW1": arrow.feather_tables,
    rb"PK\x03\x04": excel.tables,
    _BOM + rb"<(\?xml|!|annotations?\b|html\b|sequence\b[^>])": cvat.tables,
    _BOM + rb'(\{\s*["}]|\[\s*[\[{\]]|\[[-\d.\s]+,)': records.tables,
}
_UNREAD = {
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook, or a locked one",
    rb"\x93NUMPY": "a NumPy array (in Python, give the array itself)",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"FEA1": "a Feather file of version 1",
    rb"\x89HDF|MATLAB \d\.\d MAT": "an HDF5 or MATLAB file",
    rb"SQLite format": "an SQLite database",
    rb"#ROSBAG|\x89MCAP": "a ROS recording",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"....ftyp|RIFF....AVI|\x1a\x45\xdf\xa3": "a video ('trackproof detect' finds its objects)",
    rb"BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|.{257}ustar": "an archive other than a zip",
    rb".*\0": "not UTF-8 text",
}
_ANNOTATIONS = re.compile(
    rb'<annotations|"(frame(_?i\w+|_?n\w+)?|bbox|box|x_min|images|videos|annotations|categories'
    rb'|licenses|track(er)?_id|timestamp\w*)"\s*[:,]',
    re.IGNORECASE,
)


def tables_in(file: File) -> list[Table]:
    """A table for each sequence in a file."""
    # A video given by mistake is refused before it is read.
    is_document = _reader_of(file, file.start()) in (cvat.tables, records.tables)
    content = file.unpacked(MAX_DOCUMENT_BYTES if is_document else MAX_BYTES)
    if not content and file.suffix in (*TABLE_SUFFIXES, ".json", ".xml"):
        raise InputError(f"{file.path} has no bytes at all, as if its export had failed")
    tables = _reader_of(file, content[:4096])(str(file.path), content)
    return [part for table in tables for part in by_sequence(table)]


def only_table(file: File) -> Table:
    return the_only(tables_in(file))


def the_only(tables: list[Table]) -> Table:
    if len(tables) > 1:
        raise InputError(
            f"{tables[0].origin} holds several sequences ({tables[0].name}, {tables[1].name}); "
            "give it alone"
        )
    return tables[0]


def _reader_of(file: File, start: bytes) -> _Reader:
    for pattern, reader in _READERS.items():
        if re.match(pattern, start):
            return reader
    for pattern, kind in _UNREAD.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(
                f"{file.path} is {kind}; trackproof reads text or CSV in UTF-8 or UTF-16, Parquet, "
                "Feather, JSON, .xlsx and CVAT's XML"
            )
    if file.suffix in DOCUMENT_SUFFIXES and start.strip():
        return cvat.tables if file.suffix == ".xml" else records.tables
    return _text_tables


def _text_tables(origin: str, content: bytes) -> list[Table]:
    text = plain_lines(content)
    return [records.with_lists_in_cells(origin, text) or text_table(origin, text)]


def holds_annotations(file: File) -> bool:
    """Whether a JSON or XML file that a search has found is data, and not settings or a report."""
    start = file.start()
    return b'"format": "trackproof-' not in start and _ANNOTATIONS.search(start) is not None


def may_hold_several(file: File) -> bool:
    start = file.start()
    if _reader_of(file, start) is not _text_tables:
        return True
    words = set(re.findall(r"[A-Za-z][\w-]*", start.decode(errors="replace")))
    return "sequence" in map(meaning_of, words)


def by_sequence(table: Table) -> list[Table]:
    """Split a table by the column that names each row's sequence, if it has one."""
    at = table.meanings
    if len(table) == 0 or "sequence" not in at or not at.keys() & {"frame", "time"}:
        return [table]
    if table.is_blank(column := at["sequence"]):
        return [table]
    texts, which = table.texts(column, np.arange(len(table)))
    names, numbers = np.unique([_without_suffix(text) for text in texts], return_inverse=True)
    if len(names) == 1:
        return [dataclasses.replace(table, name=str(names[0]))]
    # In ROS, "seq" counts messages.
    frames = table.values[at.get("frame", at.get("time", 0))]
    if len(names) > 2 and len(np.unique(frames + 1j * numbers[which])) == len(names):
        return [table]
    if len(names) > MAX_SEQUENCES:
        raise InputError(f"{table.origin} names over {MAX_SEQUENCES:,} sequences; split it")
    order = np.argsort(numbers[which], kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(numbers[which][order])) + 1)
    return [
        dataclasses.replace(table.take(rows), name=name)
        for name, rows in zip(names.tolist(), parts, strict=True)
    ]


def _without_suffix(name: str) -> str:
    return re.sub(r"(?i)\.(mp4|avi|mov|mkv|webm|0)$", "", name)
