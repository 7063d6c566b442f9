"""Excel workbooks. A sheet is read as the CSV file that it would be saved as."""

import csv
import dataclasses
import io
import re
import zipfile
from datetime import date
from functools import reduce
from itertools import pairwise
from typing import Any

from trackproof.core.errors import InputError, refusing
from trackproof.formats.files import MAX_COMPRESSION, ZIP_DAMAGE
from trackproof.formats.tables.delimited import text_table
from trackproof.formats.tables.table import MAX_CELL, Table

MAX_UNPACKED = 2**30
MAX_SHEET_ROWS = 2**21
MAX_SHEET_COLUMNS = 256
MAX_SHEET_CELLS = 2**26

# What pandas' describe() gives has the header of the rows that it sums up.
_DESCRIBED = re.compile(rb"\nmean,.*\n(.*\n)*std,")
_ROW_NUMBER = re.compile(rb' r="(?:[A-Z]+(?=\d{7}))?(\d+)"')
# Of a cell beyond column Z that holds something.
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,9})\d+"[^>/]*>')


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
    from python_calamine import CalamineError, SheetTypeEnum, load_workbook

    with refusing(f"{origin} is a damaged Excel workbook", CalamineError, *ZIP_DAMAGE):
        _require_size(origin, content)
        book = load_workbook(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if not names:
            raise ValueError("it has no sheet of cells")
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        return {sheet.name: _as_csv(sheet) for sheet in sheets}


def _require_size(origin: str, content: bytes) -> None:
    """A sheet takes room for every cell up to its farthest, so one stray note can fill memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{origin} is a zip archive, but no Excel workbook; save a spreadsheet as .xlsx "
                "or CSV, and end the name of an archive in .zip"
            )
        size = sum(member.file_size for member in archive.infolist())
        if size > min(MAX_UNPACKED, max(2**24, MAX_COMPRESSION * len(content))):
            raise InputError(f"{origin} would unpack to {size >> 20:,} MiB; save it as CSV")
        for xml in map(archive.read, archive.infolist()):
            rows = max(map(int, _ROW_NUMBER.findall(xml)), default=0)
            if rows > MAX_SHEET_ROWS:
                raise InputError(f"{origin} has over {MAX_SHEET_ROWS:,} rows; save it as CSV")
            columns = map(_column_number, set(_FAR_COLUMN.findall(xml)))
            if rows * max(columns, default=0) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{origin} has a sheet that spans over {MAX_SHEET_CELLS:,} cells; delete what "
                    "lies far to the right of the table, or save it as CSV"
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _as_csv(sheet: Any) -> bytes:
    top, left = sheet.start or (0, 0)
    rows = [
        list(map(_text, row[:MAX_SHEET_COLUMNS])) for row in sheet.to_python(preserve_errors=True)
    ]
    # pandas merges the cells of one frame, where that is part of the index.
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        at = column - left
        if column == last_column and first >= top and 0 <= at < min(sheet.width, MAX_SHEET_COLUMNS):
            for above, row in pairwise(rows[first - top : last + 1 - top]):
                row[at] = above[at]
    # Empty rows stay, so that a message gives the line that Excel shows.
    (stream := io.StringIO()).write("\n" * top)
    if sheet.width <= 1:
        # A text file that was opened without splitting its lines.
        stream.writelines(f"{''.join(row)}\n" for row in [*rows, []])
    else:
        csv.writer(stream, lineterminator="\n").writerows(row if any(row) else () for row in rows)
    return stream.getvalue().encode()


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if type(cell) is date:
        return f"{cell} 00:00:00"
    # An error, such as #DIV/0!, has its text as its value.
    return " ".join(str(getattr(cell, "value", cell))[:MAX_CELL].split())
