"""Rows as a table: aligned text, Markdown or CSV.

Each row maps a column's heading to a number, text or None. Columns come in the order in which
they first appear. Text is shown as text: never run by a terminal or a spreadsheet, nor read as
markup or as a number.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from tabulate import tabulate

Tone: TypeAlias = Literal["good", "bad", "warning", "plain"]
Row: TypeAlias = Mapping[str, object]
# A format specification for the floats of every column, or one for each heading.
FloatFormat: TypeAlias = str | Mapping[str, str]

DEFAULT_FORMAT = ".3f"
# An underscore within a word and an ampersand before a space mean nothing, and stay readable.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$#!]|&(?=\S)|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_STARTS = ("=", "+", "-", "@")
_NUMERIC = re.compile(r"[-+<>≤≥± ]*[\d.]\S*( ± \S+| \S+)?( \(.*\))?")
_BLANKS = ("n/a", "-", "")


@dataclass(frozen=True)
class Cell:
    """A table cell with a colour, a ``note`` in small type, or a ``link`` to an anchor.

    Attributes:
        number: Whether it is set to the right. If None, it is where it looks like a number.
    """

    text: str
    tone: Tone = "plain"
    note: str = ""
    link: str = ""
    number: bool | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.note}" if self.text and self.note else self.text or self.note


class Grid(NamedTuple):
    """A table. Each value is a ``Cell``, text, an integer, a float or None."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    @classmethod
    def of(cls, rows: Iterable[Row], float_format: FloatFormat = DEFAULT_FORMAT) -> Self:
        """From a mapping for each row, with ``-`` for None."""

        def cell(heading: str, value: object) -> Cell:
            if value is None or isinstance(value, Cell):
                return value or Cell("-")
            if isinstance(value, Integral) or not isinstance(value, Real):
                return Cell(str(value), number=isinstance(value, Integral))
            if isinstance(float_format, str):
                return Cell(format(value, float_format), number=True)
            return Cell(format(value, float_format.get(heading, DEFAULT_FORMAT)), number=True)

        rows = list(rows)
        headers = _headings(rows)
        return cls(headers, [[cell(name, row.get(name)) for name in headers] for row in rows])

    def cells(self) -> list[list[Cell]]:
        return [[_as_cell(value) for value in row] for row in self.rows]

    def numeric(self) -> list[bool]:
        """Which columns hold numbers. The first names its rows, whatever it looks like."""
        found = []
        for index, column in enumerate(zip(*self.cells(), strict=True)):
            filled = [cell for cell in column if cell.text not in _BLANKS]
            alike = all(cell.number is None and _NUMERIC.fullmatch(cell.text) for cell in filled)
            found.append(any(cell.number for cell in column) or bool(index and filled and alike))
        return found

    def text(self) -> str:
        return self._aligned(printable, "simple")

    def markdown(self) -> str:
        return self._aligned(markdown_text, "pipe")

    def _aligned(self, escape: Callable[[str], str], style: str) -> str:
        return tabulate(
            [[escape(str(cell)) for cell in row] for row in self.cells()],
            [escape(header) for header in self.headers],
            tablefmt=style,
            disable_numparse=True,
            colalign=["right" if numeric else "left" for numeric in self.numeric()],
        )


def text_table(rows: Iterable[Row], float_format: FloatFormat = DEFAULT_FORMAT) -> str:
    """Columns for a terminal, with numbers to the right and ``-`` for None."""
    return Grid.of(rows, float_format).text()


def csv_table(rows: Iterable[Row]) -> str:
    """Comma-separated values with a header, numbers in full, and nothing for None."""
    rows = list(rows)
    headings = _headings(rows)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_csv_cell, headings))
    writer.writerows([_csv_cell(row.get(heading)) for heading in headings] for row in rows)
    return output.getvalue()


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and other control characters."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def markdown_text(text: str) -> str:
    """Escape text for one line or cell of Markdown."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _headings(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(heading for row in rows for heading in row))


def _csv_cell(value: object) -> object:
    if value is None or isinstance(value, Real):
        return value
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _as_cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if value is None or value != value:
        return Cell("n/a")
    if isinstance(value, float):
        return Cell(f"{value:,.3f}", number=True)
    return Cell(f"{value:,}", number=True) if type(value) is int else Cell(str(value))
