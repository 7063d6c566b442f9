"""Rows as a table: aligned text, Markdown or CSV.

Each row maps a column's heading to a number, text or None. Columns come in the order in which
they first appear. Text is shown as text: never run by a terminal or a spreadsheet, nor read as
markup or as a number.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import TypeAlias

from tabulate import tabulate

Row: TypeAlias = Mapping[str, object]
# A format specification for the floats of every column, or one for each heading.
FloatFormat: TypeAlias = str | Mapping[str, str]

_DEFAULT_FORMAT = ".3f"
# An underscore within a word and an ampersand before a space mean nothing, and stay readable.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$#!]|&(?=\S)|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_STARTS = ("=", "+", "-", "@")


def text_table(rows: Iterable[Row], float_format: FloatFormat = _DEFAULT_FORMAT) -> str:
    """Columns for a terminal, with numbers to the right and ``-`` for None."""
    return _aligned(list(rows), float_format, printable, "simple")


def markdown_table(rows: Iterable[Row], float_format: FloatFormat = _DEFAULT_FORMAT) -> str:
    """A pipe table, with numbers to the right and ``-`` for None."""
    return _aligned(list(rows), float_format, markdown_text, "pipe")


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


def _aligned(
    rows: list[Row], float_format: FloatFormat, escape: Callable[[str], str], style: str
) -> str:
    def cell(heading: str, value: object) -> str:
        if value is None:
            return "-"
        if isinstance(value, Integral) or not isinstance(value, Real):
            return escape(str(value))
        if isinstance(float_format, str):
            return format(value, float_format)
        return format(value, float_format.get(heading, _DEFAULT_FORMAT))

    headings = _headings(rows)
    return tabulate(
        [[cell(heading, row.get(heading)) for heading in headings] for row in rows],
        [escape(heading) for heading in headings],
        tablefmt=style,
        disable_numparse=True,
        colalign=[
            "right" if any(isinstance(row.get(heading), Real) for row in rows) else "left"
            for heading in headings
        ],
    )
