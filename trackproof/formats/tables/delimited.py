"""Making a ``Table`` of delimited text, as people and their programs save it."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.formats.tables.arrow import numbers_of
from trackproof.formats.tables.headers import meanings
from trackproof.formats.tables.table import (
    EXACT_INTEGERS,
    MAX_COLUMNS,
    MAX_ROWS,
    MOT_COLUMNS,
    MOT_REQUIRED,
    Table,
)

MAX_TITLE_LINES = 50
MAX_LINE = 2**17 - 1
MAX_NAMED_COLUMN = 4096

_ABSENT = -1.0
_SEPARATORS = ";\t|, "
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(rb"(?<![\w,.])0,\d|\d{4},\d|\d,(?:\d{1,2}|\d{4,})(?!\d)")
_GROUPED = re.compile(rb"(?<![\d.])[\d.]*\d,\d[\d,.]*")
_FLOAT = re.compile(rb"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*")
# A spreadsheet's errors start with that sign too.
_COMMENT = re.compile(r"#(?!DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|#{3,}[,;\t][-\d])")
_NAME = re.compile(r"[^{}:\"]*")
_UNIT_SEPARATOR = "\x1f"


def text_table(origin: str, text: bytes) -> Table:
    """Read ``plain_lines``, finding the separator and passing over a title and a header."""
    whole = text
    start, separator, header = _find_rows(origin, text)
    if header:
        text = _without_later_headers(text, start)
    mark = _decimal_mark(origin, text, start, separator)
    if len(text) > MAX_ROWS and text.count(b"\n", start) > MAX_ROWS:
        raise InputError(f"{origin} has over {MAX_ROWS:,} lines; split it into several sequences")
    if start == len(text):
        return Table(origin, [], lambda column, rows: ([], rows), header, text=whole)
    named = meanings(header[:MAX_NAMED_COLUMN])
    most = max(MAX_COLUMNS, max(named.values(), default=0) + 1)
    grid, values, widths = _parse(origin, text, start, separator, mark, most)
    filled = np.flatnonzero(widths)
    if len(filled) < len(widths):
        values, widths = [column[filled] for column in values], widths[filled]
    width = int(widths.max(initial=0))
    # pandas writes its index as a first column with no name.
    if named and len(header) == width - 1 and _opens_with_index(values):
        header = ["", *header]
    skipped = int(header[:1] == [""] and len(header) == width)
    words = cache(grid.words)

    def cells(column: int, rows: Ints) -> tuple[list[bytes], Ints]:
        distinct, which = words(column + skipped)
        present, which = np.unique(which[filled[rows]], return_inverse=True)
        return [distinct[at] for at in present.tolist()], which

    lines = filled + _line_at(text, start)
    table = Table(
        origin,
        values[skipped:width],
        cells,
        header[skipped:],
        lambda row: f"line {lines[row]}",
        mark,
        whole,
    )
    if len(table) == 1 and width >= MAX_COLUMNS and not header:
        raise table.error(0, "all is in one long line; give each box a line of its own")
    # Under a header, a cell that is there but empty is only that.
    if len(table) and widths.min() < width and not (named and grid.is_even):
        _fill_placeholders(table, widths - skipped)
    return table


def _opens_with_index(values: list[Floats]) -> bool:
    """R and pandas' ``to_string`` number the rows, and give that column no cell in the header."""
    if len(values) < 4 or (np.array(values[:3]) % 1 > 0).any():
        return False
    index, frames, ids = values[:3]
    rows, pairs, objects = (len(np.unique(each)) for each in (index, frames + 1j * ids, ids))
    return rows == pairs == len(index) and 1 < objects <= rows / 3


@dataclass
class _Grid:
    """Lines that all have the same number of cells, or none, which pyarrow can parse.

    Attributes:
        first: The cells of the first row.
        most: How many columns are read.
        is_even: Whether the rows had the same number of cells in the file too.
    """

    text: memoryview
    separator: str
    mark: str
    first: list[str]
    most: int
    is_even: bool = True
    parsed: dict[int, Any] = field(default_factory=dict)

    def numbers(self, presume: bool) -> tuple[list[Floats], Ints]:
        """Each column's numbers, and each line's width up to its last cell that is not empty.

        To ``presume`` that a number in the first row opens a column of numbers is much faster.
        """
        first = self.first[: self.most]
        numeric = [presume and _NUMBER.fullmatch(cell.strip()) is not None for cell in first]
        columns = self._read(dict(enumerate(numeric)))
        values, widths = [], np.zeros(len(columns[0]), np.int64)
        for at, column in enumerate(columns):
            if numeric[at]:
                cells_or_none = numbers_of(column, "f8")
                numbers = np.ma.filled(cells_or_none, np.nan)
                filled: Any = ~np.ma.getmask(cells_or_none) if column.null_count else slice(None)
            else:
                self.parsed[at] = column
                distinct, which = self.words(at)
                marks = bytes.maketrans(b",.", b".," if self.mark == "," else b",.")
                cells = (cell.translate(marks) for cell in distinct)
                numbers = np.array([float(c) if _FLOAT.fullmatch(c) else math.nan for c in cells])
                numbers = numbers[which]
                filled = np.array([bool(cell.strip()) for cell in distinct])[which]
            numbers[np.abs(numbers) >= EXACT_INTEGERS] = np.nan
            values.append(numbers)
            widths[filled] = at + 1
        return values, widths

    def words(self, column: int) -> tuple[list[bytes], Ints]:
        """A column's distinct cells, and which of them each line has."""
        cells = self.parsed.get(column) or self._read({column: False})[0]
        encoded = cells.unify_dictionaries().chunks
        which = [np.frombuffer(each.indices.buffers()[1], np.int32, len(each)) for each in encoded]
        return encoded[0].dictionary.to_pylist(), np.concatenate(which, dtype=np.int64)

    def _read(self, numeric: dict[int, bool]) -> list[Any]:
        import pyarrow as pa
        from pyarrow import csv

        words = pa.dictionary(pa.int32(), pa.binary())
        types = {str(at): pa.float64() if each else words for at, each in numeric.items()}
        names = [str(at) for at in range(len(self.first))]
        quote = self.separator != _UNIT_SEPARATOR and '"'
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.text)),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=self.separator, quote_char=quote, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                decimal_point=self.mark,
            ),
        )
        return list(table.columns)


def _parse(
    origin: str, text: bytes, start: int, separator: str, mark: str, most: int
) -> tuple[_Grid, list[Floats], Ints]:
    """Parse a regular file as it is, and any other once it has been made regular."""
    from pyarrow import ArrowInvalid

    odd = [b"#", *([b"  ", b"\t", b"\n "] if separator == " " else [])]
    if all(text.find(each, max(start - 1, 0)) < 0 for each in odd) and text[start] not in b" \t":
        line = text[start : text.index(b"\n", start)][:MAX_LINE].decode(errors="replace")
        grid = _Grid(memoryview(text)[start:], separator, mark, _cells(line, separator), most)
        with suppress(ArrowInvalid):
            values, widths = grid.numbers(presume=True)
            # A stray quote joins lines.
            if b'"' not in text or len(widths) == text.count(b"\n", start):
                return grid, values, widths
    grid = _regular(origin, text, start, separator, mark, most)
    try:
        return grid, *grid.numbers(presume=True)
    except ArrowInvalid:
        return grid, *grid.numbers(presume=False)


def _regular(origin: str, text: bytes, start: int, separator: str, mark: str, most: int) -> _Grid:
    """The rows without comments, quotes and padding, and filled up to one width."""
    rows, width, counts, stream = [], 1, set(), BytesIO(text)
    stream.seek(start)
    for number, line in enumerate(stream, _line_at(text, start)):
        if len(line) > MAX_LINE:
            raise InputError(f"{origin}, line {number}: over {MAX_LINE:,} bytes is no row of boxes")
        content = line.decode(errors="surrogateescape").replace(_UNIT_SEPARATOR, "?")
        cells = [] if _COMMENT.match(content) else _split(content[:-1], separator)[:most]
        if cells:
            counts.add(len(cells if separator == " " else _cells(content[:-1], separator)))
        rows.append(_UNIT_SEPARATOR.join(cells))
        width = max(width, len(cells))
    for at, row in enumerate(rows):
        rows[at] = row and row + _UNIT_SEPARATOR * (width - 1 - row.count(_UNIT_SEPARATOR))
    first = (rows[0].split(_UNIT_SEPARATOR) + [""] * width)[:width]
    tidy = "\n".join([*rows, ""]).encode(errors="surrogateescape")
    return _Grid(memoryview(tidy), _UNIT_SEPARATOR, mark, first, most, len(counts) == 1)


def _find_rows(origin: str, text: bytes) -> tuple[int, str, list[str]]:
    """Where the rows start, their separator, and the header above them."""
    lines: list[tuple[int, str]] = []
    for start, line in _first_lines(text):
        lines.append((start, line))
        if not _COMMENT.match(line) and (separator := _separator_of(line)):
            # A damaged first row must be reported, not passed over as a title.
            first = next(
                (n for n, (_, each) in enumerate(lines) if _starts_as_row(each, separator)), -1
            )
            if len(_header_in(lines[:first], "\t")) == line.count("\t") + 1 > 1:
                # Two tabs in a row are an empty cell here, and no alignment.
                separator = "\t"
            header = _header_in(lines[:first], separator)
            return lines[first][0], separator, header
    # No line is mostly numbers: the file is empty, or only a header can explain it.
    for (index, entry), separator in product(enumerate(lines), _SEPARATORS):
        header = _header_in([entry], separator)
        needed = meanings(header).keys() & {"frame", "time", "id"}
        is_named = _is_numbering(header) or (needed and not any(map(_NUMBER.fullmatch, header)))
        if len(header) > 3 and is_named and all(map(_NAME.fullmatch, header)):
            start = lines[index + 1][0] if index + 1 < len(lines) else len(text)
            return start, separator, header
    for start, line in lines:
        if not _COMMENT.match(line):
            raise InputError(
                f"{origin}, line {_line_at(text, start)}: expected rows of numbers such as "
                f"'frame, id, left, top, width, height', but found {line[:60]!r}"
            )
    return len(text), ",", []


def _first_lines(text: bytes) -> Iterator[tuple[int, str]]:
    titles = 0
    for match in re.finditer(rb"[^\n]+", text):
        line = match[0][:MAX_LINE].decode(errors="replace")
        may_name_columns = re.search(r"(?i)fr|id|time|left|x|0", line)
        if line.strip(' \t,;|"') and (may_name_columns or not _COMMENT.match(line)):
            yield match.start(), line
            titles += not _COMMENT.match(line)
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


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    cells = [cell.strip() for cell in _cells(line, separator)]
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


def _fill_placeholders(table: Table, widths: Ints) -> None:
    """Rows may differ in width only by cells that say nothing; else columns have slipped."""
    shortest = int(widths.argmin())
    surplus = np.zeros(len(table), bool)
    for at, column in enumerate(table.values):
        column[widths <= at] = _ABSENT
        surplus |= (column != _ABSENT) & (at >= widths[shortest])
    widest = max(widths[0], len(table.header), MOT_COLUMNS)
    if widths[shortest] < MOT_REQUIRED or widths.max() > widest or surplus.any():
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
