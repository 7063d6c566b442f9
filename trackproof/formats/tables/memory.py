"""Making a ``Table`` of arrays, DataFrames and records: a caller's, or those parsed from a file."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.formats.diagnostics import are_corners
from trackproof.formats.tables.headers import meaning_of
from trackproof.formats.tables.table import (
    EXACT_INTEGERS,
    MAX_COLUMNS,
    MOT_COLUMNS,
    MOT_REQUIRED,
    Table,
)

_NUMBERS: Any = (int, float, np.integer, np.floating)
_Columns = list[NDArray[Any]]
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
    names = wanted_columns(dict.fromkeys(chain.from_iterable(records)))
    table = columns_table(origin, {name: [each.get(name) for each in records] for name in names})
    return dataclasses.replace(table, line=lambda row: f"record {row + 1}")


def columns_table(origin: str, columns: Mapping[Any, Any]) -> Table:
    """Take an array or a list for each column."""
    return _table(origin, [(str(name), cells) for name, cells in columns.items()])


def wanted_columns(names: Iterable[Any]) -> list[Any]:
    names = list(names)
    later = [
        name for name in names[MAX_COLUMNS:] if meaning_of(str(name)) or gathered_parts(str(name))
    ]
    return names[:MAX_COLUMNS] + later[:MAX_COLUMNS]


def has_shape(names: Iterable[str]) -> bool:
    """Whether one of these names is that of a box or a position, or of a part of one."""
    return any(
        meaning_of(name) in ("left", "x", "centre x") or gathered_parts(name) for name in names
    )


def _table(origin: str, given: list[tuple[str, Any]]) -> Table:
    named = [part for name, cells in given for part in _unpacked(origin, name, cells)]
    columns = [_as_array(cells) for _, cells in named]
    return Table(
        origin,
        [_exact_floats(column) for column in columns],
        lambda column, rows: _distinct(columns[column][rows].tolist()),
        [name for name, _ in named],
    )


def gathered_parts(name: str) -> list[str]:
    letters = re.sub(r"[\W_]+", "", name.casefold())
    found = (
        parts for keys, parts in _GATHERED.items() if re.fullmatch(f"(b?box)?({keys})", letters)
    )
    return next(found, "").split()


def _unpacked(origin: str, name: str, cells: Any) -> Iterator[tuple[str, Any]]:
    """A column as it is, or a column for each part of the boxes or points that its cells hold."""
    first, parts = next((cell for cell in cells if cell is not None), None), gathered_parts(name)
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
    if are_corners(np.c_[left, top, third, fourth]):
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


def _distinct(cells: list[Any]) -> tuple[list[bytes], Ints]:
    if set(map(type, cells)) not in ({str}, {int}):
        cells = list(map(_as_text, cells))
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    which = np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
    return list(map(_as_text, numbers)), which


def _as_text(cell: object) -> bytes:
    return cell if isinstance(cell, bytes) else str(cell).encode(errors="backslashreplace")


def _exact_floats(column: NDArray[Any]) -> Floats:
    """NaN stands for each cell that is masked, is no number, or would lose digits."""
    kinds = set(map(type, column)) if column.dtype.kind == "O" else set()
    if kinds and kinds <= {int, float, bool}:
        with suppress(OverflowError):
            column = column.astype(np.float64)
    if column.dtype.kind == "O" and kinds != {str}:
        cells = [c if isinstance(c, _NUMBERS) and abs(c) < EXACT_INTEGERS else None for c in column]
        column = np.array(cells, np.float64)
    if column.dtype.kind not in "biuf":
        return np.full(len(column), np.nan)
    values = np.ma.filled(column.astype(np.float64), np.nan)
    return np.where(np.abs(values) < EXACT_INTEGERS, values, np.nan)
