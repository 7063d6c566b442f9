"""Columns of cells, from a file or from memory, that know where each row came from."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError

LARGEST_INTEGER = 2**63 - 1


@dataclass(frozen=True)
class Table:
    """Cells by column.

    Attributes:
        origin: The file's path, or a description of the array.
        values: Each column's numbers, with NaN for the cells that must be read from ``text``.
        text: Given a column and a row where ``values`` has NaN, the cell as it was written.
        header: The columns' names, or nothing.
        lines: Each row's line in the file; None for an array.
    """

    origin: str
    values: list[Floats]
    text: Callable[[int, int], str]
    header: list[str]
    lines: NDArray[np.int32] | None = None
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

    def is_word(self, column: int, row: int) -> bool:
        return math.isnan(self.values[column][row]) and self._number(column, row) is None

    def numbers(self, column: int, meaning: str) -> Floats:
        """A column that must hold finite numbers."""
        values = self.values[column]
        unread = np.flatnonzero(np.isnan(values))
        if len(unread):
            values = values.copy()
        for row in map(int, unread):
            number = self._number(column, row)
            if number is None or not math.isfinite(float(number)):
                raise self._wrong_cell(column, row, meaning, "a finite number")
            values[row] = float(number)
        return values

    def integers(self, column: int, meaning: str) -> Ints:
        """A column that must hold whole numbers, which may be written as ``7.0``."""
        integers, others = self._integers(column)
        if len(others):
            raise self._wrong_cell(column, int(others[0]), meaning, "a whole number")
        return integers

    def labels(self, column: int, meaning: str) -> tuple[Ints, dict[int, str]]:
        """A column of IDs or classes, and the text behind each number that stands in for one.

        Whole numbers from -1 up stay as they are. Other labels get numbers that are free.
        """
        labels, others = self._integers(column)
        others = np.union1d(others, np.flatnonzero(labels < -1))
        if len(others) == 0:
            return labels, {}
        values = self.values[column]
        fractional = np.isfinite(values) & (values != labels)
        if fractional.any():
            raise self._wrong_cell(column, int(fractional.argmax()), meaning, "a whole number")
        codes: dict[str, int] = {}
        for row in map(int, others):
            label = str(labels[row]) if labels[row] else self.text(column, row)
            if label not in codes and label.casefold() in ("", "nan", "none", "null", "<na>"):
                raise self._wrong_cell(column, row, meaning, "a whole number or a name")
            labels[row] = codes.setdefault(label, len(codes))
        taken = np.delete(labels, others)
        free = np.setdiff1d(np.arange(1, len(codes) + len(np.unique(taken)) + 1), taken)
        labels[others] = free[labels[others]]
        return labels, dict(zip(free.tolist(), codes, strict=False))

    def _integers(self, column: int) -> tuple[Ints, Ints]:
        """The column's whole numbers, and the rows that hold something else (0 if it is text)."""
        values = self.values[column]
        unread = np.isnan(values)
        integers = (np.where(unread, 0, values) if unread.any() else values).astype(np.int64)
        whole = integers == values
        for row in map(int, np.flatnonzero(unread)):
            number = self._number(column, row)
            if number is not None and _is_integer(number):
                integers[row], whole[row] = int(number), True
        return integers, np.flatnonzero(~whole)

    def _number(self, column: int, row: int) -> Decimal | None:
        return _parse(self.text(column, row), self.decimal_mark)

    def _wrong_cell(self, column: int, row: int, meaning: str, wanted: str) -> InputError:
        value = self.values[column][row]
        cell = self.text(column, row)[:40] if math.isnan(value) else str(value)
        return self.error(
            row,
            f"the {meaning} (column {column + 1}) is {repr(cell) if cell else 'empty'}, "
            f"not {wanted}; correct or remove that row",
        )


def _is_integer(number: Decimal) -> bool:
    return (
        number.is_finite()
        and -LARGEST_INTEGER <= number <= LARGEST_INTEGER
        and number == number.to_integral_value()
    )


def _parse(cell: str, decimal_mark: str) -> Decimal | None:
    # Decimal would read the name "1_2" as 12.
    if "_" not in cell and (decimal_mark == "." or "." not in cell):
        with suppress(ArithmeticError):
            number = Decimal(cell.replace(decimal_mark, ".").replace("\N{MINUS SIGN}", "-"))
            return None if number.is_snan() else number
    return None
