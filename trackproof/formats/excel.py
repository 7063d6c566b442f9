"""Excel workbooks. A sheet is read as the CSV file that it would be saved as."""

import csv
import dataclasses
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import count
from typing import Any

from trackproof.core.errors import InputError
from trackproof.formats.delimited import text_table
from trackproof.formats.files import MAX_COMPRESSION, ZIP_DAMAGE
from trackproof.formats.table import MAX_CELL, Table

MAX_UNPACKED = 2**30
MAX_SHEET_ROWS = 2**21
MAX_SHEET_COLUMNS = 256

# What pandas' describe() gives has the header of the rows that it sums up.
_DESCRIBED = re.compile(rb"\nmean,.*\n(.*\n)*std,")
_MERGED_DOWN = re.compile(rb'<mergeCell ref="([A-Z])(\d{1,7}):\1(\d{1,7})"')


def tables(origin: str, content: bytes) -> list[Table]:
    """The sheets with a header that names frames or times; failing those, all with rows."""
    found, errors = [], []
    for name, text in _sheets(origin, content).items():
        if _DESCRIBED.search(text[:4096]):
            continue
        try:
            table = text_table(f"{origin}, sheet {name}", text)
        except InputError as error:
            if b"frame" in text[:4096].lower():
                raise
            errors.append(error)
        else:
            found.append(dataclasses.replace(table, name=name, text=None))
    headed = [table for table in found if table.meanings.keys() & {"frame", "time"}]
    if not (chosen := headed or [table for table in found if len(table)]) and errors:
        raise errors[0]
    if not found:
        raise InputError(f"{origin} has only a summary of rows; give the rows themselves")
    if len(chosen) > 1:
        return chosen
    return [dataclasses.replace((chosen or found)[0], name="")]


def _sheets(origin: str, content: bytes) -> dict[str, bytes]:
    # With defusedxml installed, openpyxl expands no entities.
    import openpyxl
    from openpyxl.utils.exceptions import InvalidFileException

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    f"{origin} is a zip archive, but no Excel workbook; save a spreadsheet as "
                    ".xlsx or CSV, and end the name of an archive in .zip"
                )
        if size > min(MAX_UNPACKED, max(2**24, MAX_COMPRESSION * len(content))):
            raise InputError(f"{origin} would unpack to {size >> 20:,} MiB; save it as CSV")
        with warnings.catch_warnings():
            # Of styles and other parts that are not read.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            if sum(_source(each).count(b"</row>") for each in book.worksheets) > MAX_SHEET_ROWS:
                raise _too_long(origin)
            numbers = count()
            texts = {sheet.title: _text(origin, sheet, numbers) for sheet in book.worksheets}
        if not texts:
            raise ValueError("it has no sheet of cells")
        return texts
    except InputError:
        raise
    except (*ZIP_DAMAGE, InvalidFileException, LookupError, SyntaxError, TypeError) as error:
        raise InputError(f"{origin} is a damaged Excel workbook: {error}") from error


def _source(sheet: Any) -> bytes:
    """The sheet's XML, which is searched far sooner than its rows are parsed."""
    with sheet._get_source() as source:
        return bytes(source.read())


def _too_long(origin: str) -> InputError:
    return InputError(f"{origin} has over {MAX_SHEET_ROWS:,} rows; save it as CSV")


def _text(origin: str, sheet: Any, numbers: Iterator[int]) -> bytes:
    """``numbers`` counts the rows of all sheets, the empty ones too."""
    # Some programs state a wrong size, which would cut rows off.
    sheet.reset_dimensions()
    rows: list[list[str]] = []
    for row in sheet.iter_rows(max_col=MAX_SHEET_COLUMNS, values_only=True):
        if next(numbers) == MAX_SHEET_ROWS:
            raise _too_long(origin)
        rows.append(_cells(row))
    _fill_merged(rows, sheet)
    widest = max(map(len, rows), default=0)
    margin = min((next(at for at, c in enumerate(row) if c) for row in rows if row), default=0)
    if widest - margin <= 1:
        # A text file that was opened without splitting its lines.
        return "".join(f"{''.join(row)}\n" for row in [*rows, []]).encode()
    writer = csv.writer(stream := io.StringIO(), lineterminator="\n")
    writer.writerows(row and row[margin:] + [""] * (widest - len(row)) for row in rows)
    return stream.getvalue().encode()


def _fill_merged(rows: list[list[str]], sheet: Any) -> None:
    """pandas merges the cells of one frame, where that is part of the index."""
    # A sheet that is opened for reading only has no list of its merged cells.
    for letter, first, last in _MERGED_DOWN.findall(_source(sheet)):
        column = ord(letter) - ord("A")
        for at in range(max(int(first), 1), min(int(last), len(rows))):
            if min(len(rows[at - 1]), len(rows[at])) <= column or rows[at][column]:
                break
            if not (above := rows[at - 1][column]):
                break
            rows[at][column] = above


def _cells(row: tuple[Any, ...]) -> list[str]:
    cells, filled = [], len(row) - row.count(None)
    for cell in row:
        if not filled:
            break
        filled -= cell is not None
        cells.append("" if cell is None else " ".join(str(cell)[:MAX_CELL].split()))
    return cells if any(cells) else []
