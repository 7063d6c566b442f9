"""Columns of cells, from a file or from memory, that know where each row came from."""

import dataclasses
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.formats.headers import Columns, meaning_of, meanings

MAX_ROWS = 50_000_000
# Later columns are read only if their names have a meaning.
MAX_COLUMNS = 32
LARGEST_INTEGER = 2**63 - 1
EXACT_INTEGERS = 2.0**53
# The fewest and the most columns of a MOTChallenge row, which is what a table is by default.
MOT_REQUIRED, MOT_COLUMNS = 6, 10
_NUMBERS: Any = (int, float, np.integer, np.floating)
_Columns = list[NDArray[Any]]
_ROWS_AT_ONCE = 50_000
_NOTHING = ("", "nan", "none", "null", "na", "n/a", "#n/a", "<na>")
_NO_LABELS = (*_NOTHING, "inf", "-inf")
_TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
# Keys that only gather the parts of a shape, and what a list under each holds.
_GATHERED = {
    "xyxy|tlbr|ltrb": "x1 y1 x2 y2",
    "ltwh|tlwh": "left top width height",
    "cxcywh": "cx cy w h",
    "xywh|bbox|box|boundingbox|rect": "x y w h",
    "position|location|point": "x y z",
    "center|centre|centroid": "cx cy cz",
    "velocity": "vx vy vz",
    "acceleration": "ax ay az",
}


@dataclass(frozen=True)
class Table:
    """Cells by column.

    Attributes:
        origin: The file's path, or a description of the array.
        values: Each column's numbers, with NaN for the cells that must be read from ``cells``.
        cells: Given a column and rows, the cells as they were written.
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
    cells: Callable[[int, Ints], Iterable[bytes]]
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

    def missing(self, column: int) -> Bools:
        """The rows whose cell is empty, or says that there is no value."""
        rows: Bools = np.isnan(self.values[column])
        texts, which = self.texts(column, np.flatnonzero(rows))
        rows[rows] = np.array([text.casefold() in _NOTHING for text in texts], bool)[which]
        return rows

    def numbers_or_nan(self, column: int, meaning: str) -> Floats:
        """A column of finite numbers, with NaN for those that are ``missing``."""
        values, rows = np.full(len(self), np.nan), np.flatnonzero(~self.missing(column))
        values[rows] = (self if len(rows) == len(self) else self.take(rows)).numbers(
            column, meaning
        )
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


def memory_table(origin: str, rows: Any) -> Table:
    """Take a DataFrame, a structured array, a mapping for each row, or rows of cells."""
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        if any(rows.index.names):
            rows = rows.reset_index(allow_duplicates=True)
        return _table(origin, [(str(name), np.asarray(column)) for name, column in rows.items()])
    if names := column_names(rows):
        return _table(origin, [(str(name), np.asanyarray(rows[name])) for name in names])
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, Mapping) for row in rows):
        return dataclasses.replace(records_table(origin, rows), line="row {}".format)
    return dataclasses.replace(
        _table(origin, [("", column) for column in _plain_columns(origin, rows)]), header=[]
    )


def column_names(rows: Any) -> list[Any]:
    return list(
        getattr(getattr(rows, "dtype", None), "names", None) or getattr(rows, "columns", ())
    )


def records_table(origin: str, records: Any) -> Table:
    names = wanted_columns(dict.fromkeys(name for record in records for name in record))
    table = columns_table(origin, {name: [each.get(name) for each in records] for name in names})
    return dataclasses.replace(table, line=lambda row: f"record {row + 1}")


def columns_table(origin: str, columns: Mapping[Any, Any]) -> Table:
    """Take an array or a list for each column."""
    return _table(origin, [(str(name), cells) for name, cells in columns.items()])


def wanted_columns(names: Iterable[Any]) -> list[Any]:
    names = list(names)
    later = [name for name in names[MAX_COLUMNS:] if meaning_of(str(name)) or _parts(str(name))]
    return names[:MAX_COLUMNS] + later[:MAX_COLUMNS]


def has_shape(names: Iterable[str]) -> bool:
    """Whether one of these names is that of a box or a position, or of a part of one."""
    return any(meaning_of(name) in ("left", "x", "centre x") or _parts(name) for name in names)


def _table(origin: str, given: list[tuple[str, Any]]) -> Table:
    named = [part for name, cells in given for part in _unpacked(origin, name, cells)]
    columns = [_as_array(cells) for _, cells in named]
    return Table(
        origin,
        [_exact_floats(column) for column in columns],
        lambda column, rows: (_as_text(cell) for cell in columns[column][rows].tolist()),
        [name for name, _ in named],
    )


def _parts(name: str) -> list[str]:
    letters = re.sub(r"[\W_]+", "", name.casefold())
    found = (
        parts for keys, parts in _GATHERED.items() if re.fullmatch(f"(b?box)?({keys})", letters)
    )
    return next(found, "").split()


def _unpacked(origin: str, name: str, cells: Any) -> Iterator[tuple[str, Any]]:
    """A column as it is, or a column for each part of the boxes or points that its cells hold."""
    first, parts = next((cell for cell in cells if cell is not None), None), _parts(name)
    if not isinstance(first, Mapping | list | tuple | np.ndarray):
        yield name, cells
    elif not parts:
        yield name, [None if cell is None else "[...]" for cell in cells]
    elif isinstance(first, Mapping):
        for key in wanted_columns(first):
            part = [cell.get(key) if isinstance(cell, Mapping) else None for cell in cells]
            yield f"{name}_{key}" if meaning_of(f"{name}_{key}") else str(key), part
    else:
        width, kinds = len(first), list | tuple | np.ndarray
        if width not in ((4,) if len(parts) == 4 else (2, 3)):
            raise InputError(f"{origin}: {name!r} has {width} numbers, not {', '.join(parts)}")
        rows = [c if isinstance(c, kinds) and len(c) == width else [None] * width for c in cells]
        columns = [_as_array(column) for column in zip(*rows, strict=True)]
        if parts[2] == "w" and parts[0] == "x" and "xywh" not in name.casefold():
            parts = _corners_or_sizes(origin, name, columns) or parts
        yield from zip(parts, columns, strict=False)


def _corners_or_sizes(origin: str, name: str, columns: _Columns) -> list[str] | None:
    """Four numbers under a name like ``bbox`` may be either."""
    left, top, third, fourth = map(_exact_floats, columns)
    if np.mean((third >= left) & (fourth >= top)) < 0.9:
        return None
    if len(left) >= 20 and np.std(left) > max(2 * np.std(third - left), np.median(third - left)):
        return ["x1", "y1", "x2", "y2"]
    raise InputError(
        f"{origin}: the numbers under {name!r} may be two corners, or a corner and a size; name "
        "them xyxy or ltwh"
    )


def _as_array(cells: Any) -> NDArray[Any]:
    if not isinstance(cells, np.ndarray):
        return np.fromiter(cells, object, len(cells))
    if cells.dtype.kind in "Mm":
        moments = (
            cells.astype("m8[us]") + np.datetime64(0, "us") if cells.dtype.kind == "m" else cells
        )
        texts: NDArray[Any] = np.datetime_as_string(np.ma.filled(moments, np.datetime64("NaT")))
        return texts
    return cells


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
    if column.dtype.kind == "O":
        cells = [c if isinstance(c, _NUMBERS) and abs(c) < EXACT_INTEGERS else None for c in column]
        column = np.array(cells, np.float64)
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
