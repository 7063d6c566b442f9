"""Columns of cells, from a file or from memory, that know where each row came from."""

import dataclasses
import math
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.formats.tables.headers import Columns, meanings

MAX_ROWS = 50_000_000
# Later columns are read only if their names have a meaning.
MAX_COLUMNS = 32
# Of a text that a file stores once for many rows, so many characters are read.
MAX_CELL = 500
LARGEST_INTEGER = 2**63 - 1
EXACT_INTEGERS = 2.0**53
# The fewest and the most columns of a MOTChallenge row, which is what a table is by default.
MOT_REQUIRED, MOT_COLUMNS = 6, 10
_ROWS_AT_ONCE = 50_000
_NOTHING = ("", "nan", "none", "null", "na", "n/a", "#n/a", "<na>")
_NO_LABELS = (*_NOTHING, "inf", "-inf")
_TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}


@dataclass(frozen=True)
class Table:
    """Cells by column.

    Attributes:
        origin: The file's path, or a description of the array.
        values: Each column's numbers, with NaN for the cells that must be read from ``cells``.
        cells: As ``texts``, with the cells as they were written.
        header: The columns' names, or nothing.
        line: Where a row is in its source, such as "line 7".
        text: All of a text file, which its side file must match.
        name: The sequence that the source says these rows are of, if it does.
        facts: What the source states of the whole sequence, as arguments for ``Sequence``.
        images: The frame of each image, where other files refer to images by an ID.
        in_shares: Whether its format has boxes in shares of the image.
    """

    origin: str
    values: list[Floats]
    cells: Callable[[int, Ints], tuple[list[bytes], Ints]]
    header: list[str]
    line: Callable[[int], str] = "row {}".format
    decimal_mark: str = "."
    text: bytes | None = None
    name: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    images: Mapping[Any, int] = field(default_factory=dict)
    in_shares: bool = False

    def __len__(self) -> int:
        return len(self.values[0]) if self.values else 0

    @property
    def width(self) -> int:
        return len(self.values)

    @cached_property
    def meanings(self) -> Columns:
        return meanings(self.header[: self.width])

    def take(self, rows: Ints) -> Self:
        """These rows, which must be in order."""
        if len(rows) == len(self):
            return self
        return dataclasses.replace(
            self,
            values=[column[rows] for column in self.values],
            cells=lambda column, taken: self.cells(column, rows[taken]),
            line=lambda row: self.line(int(rows[row])),
        )

    def place(self, row: int) -> str:
        return f"{self.origin}, {self.line(row)}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")

    def refuse(self, faulty: Bools, cause: str, values: NDArray[Any]) -> None:
        """Raise for the first faulty row; its value fills the ``{}`` in ``cause``."""
        if faulty.any():
            row = int(faulty.argmax())
            raise self.error(row, cause.format(f"{values[row]:.10g}"))

    def texts(self, column: int, rows: Ints) -> tuple[list[str], Ints]:
        """The distinct cells in these rows, and which of them each row has."""
        distinct, which = self.cells(column, rows) if len(rows) else ([], rows)
        decoded = (cell.decode(errors="backslashreplace") for cell in distinct)
        return [unicodedata.normalize("NFKC", text).strip() for text in decoded], which

    def word(self, column: int, row: int) -> str:
        """A cell that was not read as a number; otherwise nothing."""
        unread = math.isnan(self.values[column][row])
        return self.texts(column, np.array([row]))[0][0] if unread else ""

    def is_numeric(self, column: int) -> bool:
        return not np.isnan(self.values[column]).all()

    def is_blank(self, column: int) -> bool:
        """Whether a column says nothing: it is all -1, or all empty."""
        values = self.values[column]
        if not np.isnan(values[0]):
            return bool(values[0] == -1 and (values == -1).all())
        return bool(np.isnan(values).all()) and all(
            text.casefold() in _NOTHING for text in self.texts(column, np.arange(len(self)))[0]
        )

    def missing(self, column: int) -> Bools:
        """The rows whose cell is empty, or says that there is no value."""
        rows: Bools = np.isnan(self.values[column])
        texts, which = self.texts(column, np.flatnonzero(rows))
        rows[rows] = np.array([text.casefold() in _NOTHING for text in texts], bool)[which]
        return rows

    def numbers_or_nan(self, column: int, meaning: str) -> Floats:
        """A column of finite numbers, with NaN for those that are ``missing``."""
        values, rows = np.full(len(self), np.nan), np.flatnonzero(~self.missing(column))
        values[rows] = self.take(rows).numbers(column, meaning)
        return values

    def flags(self, column: int, meaning: str) -> Bools:
        """A column of 0 and other numbers, or of true and false."""
        if self.word(column, 0).casefold() not in _TRUTHS:
            flags: Bools = self.numbers(column, meaning) != 0
            return flags
        rows = np.arange(len(self))
        texts, which = self.texts(column, rows)
        known = np.array([_TRUTHS.get(text.casefold(), -1) for text in texts])[which]
        self.require(known >= 0, column, rows, meaning, "true or false")
        return known.astype(bool)

    def numbers(self, column: int, meaning: str) -> Floats:
        """A column that must hold finite numbers. It may be a view of the table."""
        values = self.values[column]
        unread = np.flatnonzero(np.isnan(values))
        if len(unread) == 0:
            return values
        texts, which = self.texts(column, unread)
        numbers = np.array([float(self._parse(text)) for text in texts])[which]
        self.require(np.isfinite(numbers), column, unread, meaning, "a finite number")
        values = values.copy()
        values[unread] = numbers
        return values

    def integers(self, column: int, meaning: str) -> Ints:
        """A column that must hold whole numbers, which may be written as ``7.0``."""
        integers, unread = self._read_integers(column, meaning)
        if len(unread):
            texts, which = self.texts(column, unread)
            numbers = [self._parse_integer(text) for text in texts]
            whole = np.array([number is not None for number in numbers])[which]
            self.require(whole, column, unread, meaning, "a whole number")
            integers[unread] = np.array(numbers)[which]
        return integers

    def labels(self, column: int, meaning: str) -> tuple[Ints, dict[int, str]]:
        """A column of IDs or classes, and the text behind each number that stands in for one.

        Whole numbers from -1 up stay as they are. Other labels get numbers that are free.
        """
        labels, unread = self._read_integers(column, meaning)
        names: dict[str, int] = {}
        named = labels < -1
        if named.any():
            negatives, labels[named] = np.unique(labels[named], return_inverse=True)
            names = {str(number): code for code, number in enumerate(negatives.tolist())}
        if len(unread):
            texts, which = self.texts(column, unread)
            given = np.array([text.casefold() not in _NO_LABELS for text in texts])[which]
            self.require(given, column, unread, meaning, "a whole number or a name")
            codes = []
            for text in texts:
                number = self._parse_integer(text)
                if number is None or number < -1:
                    codes.append((True, names.setdefault(str(number or text), len(names))))
                else:
                    codes.append((False, number))
            named[unread], labels[unread] = np.array(codes)[which].T
        if not names:
            return labels, {}
        taken = np.unique(labels[~named])
        free = np.setdiff1d(np.arange(1, len(names) + len(taken) + 1), taken, assume_unique=True)
        labels[named] = free[labels[named]]
        return labels, dict(zip(free.tolist(), names, strict=False))

    def _read_integers(self, column: int, meaning: str) -> tuple[Ints, Ints]:
        """The column's whole numbers, and the rows that are still to be read (0 for now)."""
        values = self.values[column]
        with np.errstate(invalid="ignore"):
            integers = values.astype(np.int64)
        unread = np.flatnonzero(integers != values)
        self.require(np.isnan(values[unread]), column, unread, meaning, "a whole number")
        integers[unread] = 0
        return integers, unread

    def _parse(self, text: str) -> Decimal:
        """The exact number in a cell, or NaN."""
        # Decimal would read the name "1_2" as 12.
        if "_" not in text and (self.decimal_mark == "." or "." not in text):
            with suppress(ArithmeticError):
                number = Decimal(
                    text.replace(self.decimal_mark, ".").replace("\N{MINUS SIGN}", "-")
                )
                if number.is_finite():
                    return number
        return Decimal("nan")

    def _parse_integer(self, text: str) -> int | None:
        number = self._parse(text)
        fits = number.is_finite() and -LARGEST_INTEGER <= number <= LARGEST_INTEGER
        return int(number) if fits and number == int(number) else None

    def require(self, sound: Bools, column: int, rows: Ints, meaning: str, wanted: str) -> None:
        if not sound.all():
            row = int(rows[sound.argmin()])
            value = self.values[column][row]
            cell = self.word(column, row)[:40] if math.isnan(value) else str(value)
            by_name = self.text is None and column < len(self.header) and self.meanings
            where = self.header[column] if by_name else column + 1
            raise self.error(
                row,
                f"the {meaning} (column {where}) is {repr(cell) if cell else 'empty'}, not "
                f"{wanted}; correct that row (numbers take no units or thousands separators) or "
                "remove it",
            )


def render_rows(pattern: str, columns: list[NDArray[Any]]) -> bytes:
    """Fill a ``%`` pattern with each row of the columns."""
    blocks = []
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = (column[start : start + _ROWS_AT_ONCE].tolist() for column in columns)
        blocks.append("".join(map(pattern.__mod__, zip(*cells, strict=True))).encode())
    return b"".join(blocks)


def or_else(values: NDArray[Any] | None, default: float, rows: int) -> NDArray[Any]:
    return np.full(rows, default) if values is None else values
