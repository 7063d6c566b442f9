"""Making a ``Table`` of an array, a DataFrame or plain lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.formats.layouts import MOT_COLUMNS, MOT_REQUIRED
from trackproof.formats.scanning import EXACT_INTEGERS
from trackproof.formats.table import Table

_Columns = list[NDArray[Any]]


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
