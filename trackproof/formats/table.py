"""Columns of cells, from a file or from memory, that know where each row came from."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError

LARGEST_INTEGER = 2**63 - 1
EXACT_INTEGERS = 2.0**53
# The fewest and the most columns of a MOTChallenge row, which is what a table is by default.
MOT_REQUIRED, MOT_COLUMNS = 6, 10
_Columns = list[NDArray[Any]]
_ROWS_AT_ONCE = 50_000
_NOTHING = ("", "nan", "none", "null", "na", "n/a", "#n/a", "<na>")
_NO_LABELS = (*_NOTHING, "inf", "-inf")


@dataclass(frozen=True)
class Table:
    """Cells by column.

    Attributes:
        origin: The file's path, or a description of the array.
        values: Each column's numbers, with NaN for the cells that must be read from ``cells``.
        cells: Given a column and rows where ``values`` has NaN, the cells as they were written.
        header: The columns' names, or nothing.
        lines: Each row's line in the file; None for an array.
    """

    origin: str
    values: list[Floats]
    cells: Callable[[int, Ints], Iterable[bytes]]
    header: list[str]
    lines: Ints | None = None
    decimal_mark: str = "."

    def __len__(self) -> int:
        return len(self.values[0]) if self.values else 0

    @property
    def width(self) -> int:
        return len(self.values)

    def line(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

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
        """The distinct cells in these unread rows, and which of them each row has."""
        distinct: defaultdict[bytes, int] = defaultdict(count().__next__)
        which = np.fromiter(map(distinct.__getitem__, self.cells(column, rows)), np.int64)
        decoded = (cell.decode(errors="backslashreplace") for cell in distinct)
        return [unicodedata.normalize("NFKC", text).strip() for text in decoded], which

    def word(self, column: int, row: int) -> str:
        """A cell that was not read as a number; otherwise nothing."""
        unread = math.isnan(self.values[column][row])
        return self.texts(column, np.array([row]))[0][0] if unread else ""

    def is_blank(self, column: int) -> bool:
        """Whether a column says nothing: it is all -1, or all empty."""
        values = self.values[column]
        if not np.isnan(values[0]):
            return bool(values[0] == -1 and (values == -1).all())
        return bool(np.isnan(values).all()) and all(
            text.casefold() in _NOTHING for text in self.texts(column, np.arange(len(self)))[0]
        )

    def numbers(self, column: int, meaning: str) -> Floats:
        """A column that must hold finite numbers. It may be a view of the table."""
        values = self.values[column]
        unread = np.flatnonzero(np.isnan(values))
        if len(unread) == 0:
            return values
        texts, which = self.texts(column, unread)
        numbers = np.array([float(self._parse(text)) for text in texts])[which]
        self._require(np.isfinite(numbers), column, unread, meaning, "a finite number")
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
            self._require(whole, column, unread, meaning, "a whole number")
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
            self._require(given, column, unread, meaning, "a whole number or a name")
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
        self._require(np.isnan(values[unread]), column, unread, meaning, "a whole number")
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

    def _require(self, sound: Bools, column: int, rows: Ints, meaning: str, wanted: str) -> None:
        if not sound.all():
            row = int(rows[sound.argmin()])
            value = self.values[column][row]
            cell = self.word(column, row)[:40] if math.isnan(value) else str(value)
            raise self.error(
                row,
                f"the {meaning} (column {column + 1}) is {repr(cell) if cell else 'empty'}, "
                f"not {wanted}; correct that row (numbers take no units or thousands separators) "
                "or remove it",
            )


def memory_table(origin: str, rows: Any) -> Table:
    """Take a DataFrame, a structured array, a mapping for each row, or rows of cells."""
    header, columns = _named_columns(rows) or ([], _plain_columns(origin, rows))
    if any(column.ndim != 1 for column in columns):
        raise InputError(f"{origin} must have a single number or name in each cell")
    return Table(
        origin,
        [_exact_floats(column) for column in columns],
        lambda column, rows: (_as_text(cell) for cell in columns[column][rows].tolist()),
        [str(name) for name in header],
    )


def _named_columns(rows: Any) -> tuple[list[Any], _Columns] | None:
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        if any(rows.index.names):
            rows = rows.reset_index(allow_duplicates=True)
        return list(rows.columns), [np.asarray(column) for _, column in rows.items()]
    if names := list(
        getattr(getattr(rows, "dtype", None), "names", None) or getattr(rows, "columns", ())
    ):
        return names, [np.asanyarray(rows[name]) for name in names]
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return names, [np.array([row.get(name) for row in rows], object) for name in names]
    return None


def _plain_columns(origin: str, rows: Any) -> _Columns:
    unlike_rows = InputError(
        f"{origin} must have one row for each box, all of one length, as in a MOTChallenge file: "
        "frame, id, left, top, width, height, ..."
    )
    try:
        # Objects keep IDs beyond 2^53 exact beside the floats of their rows.
        array = (
            rows
            if np.ma.isMA(rows)
            else np.asarray(rows, None if hasattr(rows, "dtype") else object)
        )
    except ValueError as error:
        raise unlike_rows from error
    if array.size == 0:
        return []
    if array.ndim != 2:
        raise unlike_rows
    if _is_transposed(array):
        raise InputError(
            f"{origin} has {len(array)} rows of {array.shape[1]} numbers, and seems to hold a box "
            "in each column; transpose it"
        )
    return list(array.T)


def _is_transposed(array: NDArray[Any]) -> bool:
    """Whether a few long rows begin with two of whole numbers, one sorted: frames and IDs."""
    if not MOT_REQUIRED <= len(array) <= MOT_COLUMNS < array.shape[1]:
        return False
    labels = np.array([_exact_floats(row) for row in array[:2]])
    is_sorted = (np.diff(labels) >= 0).all(axis=1).any()
    return bool(is_sorted and (labels == labels.round()).all())


def _as_text(cell: object) -> bytes:
    return cell if isinstance(cell, bytes) else str(cell).encode(errors="backslashreplace")


def _exact_floats(column: NDArray[Any]) -> Floats:
    """NaN stands for each cell that is masked, is no number, or would lose digits."""
    if column.dtype.kind == "O" and all(isinstance(cell, int | float) for cell in column):
        column = np.array([cell if abs(cell) < EXACT_INTEGERS else np.nan for cell in column])
    if column.dtype.kind not in "biuf":
        return np.full(len(column), np.nan)
    values = np.ma.filled(column.astype(np.float64), np.nan)
    return np.where(np.abs(values) < EXACT_INTEGERS, values, np.nan)


def render_rows(pattern: str, columns: list[NDArray[Any]]) -> bytes:
    """Fill a ``%`` pattern with each row of the columns."""
    blocks = []
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = (column[start : start + _ROWS_AT_ONCE].tolist() for column in columns)
        blocks.append("".join(map(pattern.__mod__, zip(*cells, strict=True))).encode())
    return b"".join(blocks)


def or_else(values: NDArray[Any] | None, default: float, rows: int) -> NDArray[Any]:
    return np.full(rows, default) if values is None else values
