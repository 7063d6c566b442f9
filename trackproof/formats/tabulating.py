"""Making a ``Table`` of delimited text."""

import csv
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.formats.headers import meanings
from trackproof.formats.layouts import MOT_COLUMNS, MOT_REQUIRED
from trackproof.formats.scanning import ABSENT, NEWLINE, cell_spans, scan_rows
from trackproof.formats.table import Table

MAX_ROWS = 50_000_000
MAX_COLUMNS = 32
MAX_TITLE_LINES = 50

_BLOCK = 2**18
_MAX_SAMPLE = 4096
_SEPARATORS = ";\t|, "
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(rb"(?<![\w,.])0,\d|\d{4},\d|\d,(?:\d{1,2}|\d{4,})(?!\d)")
_GROUPED = re.compile(rb"[\d.]*\d,\d[\d,.]*")


def text_table(origin: str, text: bytes) -> Table:
    """Read ``plain_lines``, finding the separator and passing over a title and a header."""
    start, separator, header, width = _find_rows(origin, text)
    if header:
        text = _without_later_headers(text, start)
    mark = _decimal_mark(origin, text, start, separator)
    characters = np.frombuffer(text, np.uint8)
    capacity = sum(
        np.count_nonzero(characters[at : at + _BLOCK] == NEWLINE)
        for at in range(start, len(text), _BLOCK)
    )
    if capacity > MAX_ROWS:
        raise InputError(f"{origin} has over {MAX_ROWS:,} lines; split it into several sequences")
    values = np.empty((min(max(width, len(header), MOT_COLUMNS), MAX_COLUMNS), capacity))
    bits = values.view(np.int64)
    lines, widths = np.empty((2, capacity), np.int32)
    first_line = _line_at(text, start)
    count = scan_rows(
        characters, start, first_line, ord(separator), ord(mark), values, bits, lines, widths
    )
    lines, widths = lines[:count].copy(), widths[:count]
    width = int(widths.max()) if count else len(header)
    # pandas writes its index as a first column with no name.
    skipped = int(header[:1] == [""] and len(header) == width)

    def cells(column: int, rows: Ints) -> Iterator[bytes]:
        for at in range(0, len(rows), _BLOCK):
            starts, stops = cell_spans(bits[column + skipped, rows[at : at + _BLOCK]])
            yield from map(text.__getitem__, map(slice, starts.tolist(), stops.tolist()))

    columns = list(values[skipped:width, :count])
    table = Table(origin, columns, cells, header[skipped:], lines, mark)
    if count and widths.min() < width:
        _require_placeholders(table, widths - skipped)
    return table


def _find_rows(origin: str, text: bytes) -> tuple[int, str, list[str], int]:
    """Where the rows start, their separator, the header above them, and the first one's width."""
    lines: list[tuple[int, str]] = []
    for start, line in _first_lines(text):
        lines.append((start, line))
        if not line.startswith("#") and (separator := _separator_of(line)):
            # A damaged first row must be reported, not passed over as a title.
            first = next(
                (n for n, (_, each) in enumerate(lines) if _starts_as_row(each, separator)), -1
            )
            header = _header_in(lines[:first], separator)
            return lines[first][0], separator, header, len(_split(line, separator))
    # No line is mostly numbers: the file is empty, or only a header can explain it.
    for (index, entry), separator in product(enumerate(lines), _SEPARATORS):
        header = _header_in([entry], separator)
        if len(header) > 3 and ("frame" in meanings(header) or _is_numbering(header)):
            start = lines[index + 1][0] if index + 1 < len(lines) else len(text)
            return start, separator, header, len(header)
    for start, line in lines:
        if not line.startswith("#"):
            raise InputError(
                f"{origin}, line {_line_at(text, start)}: expected rows of numbers such as "
                f"'frame, id, left, top, width, height', but found {line[:60]!r}"
            )
    return len(text), ",", [], 0


def _first_lines(text: bytes) -> Iterator[tuple[int, str]]:
    titles = 0
    for match in re.finditer(rb"[^\n]+", text):
        line = match[0][:_MAX_SAMPLE].decode(errors="replace")
        if line.strip(' \t,;|"'):
            yield match.start(), line
            titles += not line.startswith("#")
            if titles == MAX_TITLE_LINES:
                return


def _separator_of(line: str) -> str | None:
    """The separator that makes this line a row of numbers, if any does."""
    for separator in _SEPARATORS:
        cells = [cell for cell in _split(line, separator) if cell]
        numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in cells)
        if numbers >= max(3, len(cells) / 2) and not _is_numbering(_split(line, separator)):
            aligned = "\t\t" in line.strip() or re.search(r"\d +[-\d]", line)
            return " " if separator == "\t" and aligned else separator
    return None


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _starts_as_row(line: str, separator: str) -> bool:
    cells = _split(line, separator)
    # Between spaces, one number may well be the year that opens a title.
    opening = cells[: 2 if separator == " " else 1]
    return len(cells) > 1 and all(map(_NUMBER.fullmatch, opening)) and not _is_numbering(cells)


def _is_numbering(cells: list[str]) -> bool:
    """Whether this is the header that pandas writes for columns with no names."""
    names = cells[1:] if cells[:1] == [""] else cells
    return len(names) > 5 and names == [str(index) for index in range(len(names))]


def _header_in(lines: list[tuple[int, str]], separator: str) -> list[str]:
    candidates = [_split(line.lstrip("#% "), separator) for _, line in reversed(lines)]
    named = (cells for cells in candidates if len(meanings(cells)) > 1 or _is_numbering(cells))
    return next(named, [])


def _without_later_headers(text: bytes, start: int) -> bytes:
    """Blank the copies of the line above the rows, which appending tables to a file leaves."""
    header = text[:start].rstrip(b"\n").rpartition(b"\n")[2]
    if text.find(header, start) < 0:
        return text
    return text[:start] + re.sub(rb"(?m)^" + re.escape(header) + rb"$", b"", text[start:])


def _decimal_mark(origin: str, text: bytes, start: int, separator: str) -> str:
    if separator == "," or text.find(b",", start) < 0:
        return "."
    if _DECIMAL_COMMA.search(text, start):
        return ","
    if grouped := _GROUPED.search(text, start):
        raise InputError(
            f"{origin}, line {_line_at(text, grouped.start())}: the comma in "
            f"{grouped[0][:40].decode()!r} may mark decimals or thousands; write numbers with a "
            "decimal point and no grouping"
        )
    return "."


def _require_placeholders(table: Table, widths: Any) -> None:
    """Rows may differ in width only by cells that say nothing; else columns have slipped."""
    shortest = int(widths.argmin())
    surplus = np.zeros(len(table), bool)
    for column in table.values[max(widths[shortest], 0) :]:
        surplus |= column != ABSENT
    if widths[shortest] < MOT_REQUIRED or widths.max() > table.width or surplus.any():
        usual = int(np.median(widths))
        odd = shortest if widths[shortest] < usual else int(widths.argmax())
        other = int((widths != widths[odd]).argmax())
        raise table.error(
            odd,
            f"the row ends at column {widths[odd]}, but {table.line(other)} at column "
            f"{widths[other]}; give every row the same columns (was the file cut short, or do "
            "numbers hold separators?)",
        )


def _line_at(text: bytes, position: int) -> int:
    return text.count(b"\n", 0, position) + 1
