"""Compiled assignment solvers. Each returns, for every row, its column or ``UNASSIGNED``."""

from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel, lean_kernel

UNASSIGNED = -1


class Candidates(NamedTuple):
    """Pairs of a row and a column, and what each would gain."""

    rows: Ints
    columns: Ints
    gains: Floats


@kernel
def unassigned(count: int) -> Ints:
    partners = np.empty(count, np.int64)
    _unassign(partners)
    return partners


@lean_kernel
def _unassign(partners: Ints) -> None:
    for k in range(len(partners)):
        partners[k] = UNASSIGNED


@kernel
def assign_dense(cost: Floats) -> Ints:
    """Make ``min(rows, columns)`` pairs of least total cost. Costs must be finite.

    Shortest augmenting paths, after Crouse, *On implementing 2D rectangular assignment
    algorithms* (2016). Ties fall as they do in SciPy, on which published scores depend.
    """
    transposed = cost.shape[0] > cost.shape[1]
    few, many = min(cost.shape[0], cost.shape[1]), max(cost.shape[0], cost.shape[1])
    column_of, row_of = unassigned(few), unassigned(many)
    row_price, column_price = np.zeros(few), np.zeros(many)
    distance, came_from = np.empty(many), np.empty(many, np.int64)
    # Columns not yet reached come first; the others are moved behind them.
    columns = np.empty(many, np.int64)
    for root in range(few):
        for k in range(many):
            columns[k], distance[k] = many - 1 - k, np.inf
        open_count, row, column, reached = many, root, UNASSIGNED, 0.0
        while row != UNASSIGNED:
            nearest, least = UNASSIGNED, np.inf
            for k in range(open_count):
                column = columns[k]
                step = cost[column, row] if transposed else cost[row, column]
                through = reached + step - row_price[row] - column_price[column]
                if through < distance[column]:
                    distance[column], came_from[column] = through, row
                if distance[column] < least or (
                    distance[column] == least and row_of[column] == UNASSIGNED
                ):
                    nearest, least = k, distance[column]
            if not -np.inf < least < np.inf:
                raise ValueError("assignment costs must be finite")
            open_count -= 1
            column, reached = columns[nearest], least
            columns[nearest], columns[open_count] = columns[open_count], column
            row = row_of[column]
        row_price[root] += reached
        for k in range(open_count + 1, many):
            row_price[row_of[columns[k]]] += reached - distance[columns[k]]
            column_price[columns[k]] -= reached - distance[columns[k]]
        _augment(column, came_from, column_of, row_of)
    return row_of if transposed else column_of


@kernel
def assign_sparse(
    rows: Ints, columns: Ints, gains: Floats, row_count: int, column_count: int
) -> Ints:
    """Choose, among candidate pairs, those of greatest total gain. Any row may stay alone.

    ``rows`` must be ascending. A search visits only the pairs that compete with its row, so the
    time is close to linear in the number of candidates.
    """
    for pair in range(len(rows)):
        row, column = rows[pair], columns[pair]
        if not (0 <= row < row_count and 0 <= column < column_count):
            raise ValueError("a candidate pair lies outside the matrix")
    column_of, row_of = np.empty(row_count, np.int64), np.empty(column_count, np.int64)
    assign_sparse_into(rows, columns, gains, np.empty(row_count), column_of, row_of)
    return column_of


@lean_kernel
def assign_sparse_into(
    rows: Ints, columns: Ints, gains: Floats, profit: Floats, column_of: Ints, row_of: Ints
) -> None:
    """``assign_sparse`` into the caller's arrays. ``profit`` needs a place for each row."""
    _unassign(column_of)
    _unassign(row_of)
    for row in range(len(column_of)):
        profit[row] = 0.0
    # Each row bids for its best column; where no two collide, that is already the optimum.
    for pair in range(len(rows)):
        if gains[pair] > profit[rows[pair]]:
            profit[rows[pair]], column_of[rows[pair]] = gains[pair], columns[pair]
    contested = False
    for row in range(len(column_of)):
        if column_of[row] == UNASSIGNED:
            continue
        if row_of[column_of[row]] == UNASSIGNED:
            row_of[column_of[row]] = row
        else:
            column_of[row], contested = UNASSIGNED, True
    if contested:
        _settle_contests(rows, columns, gains, profit, column_of, row_of)


@kernel
def _settle_contests(
    rows: Ints, columns: Ints, gains: Floats, profit: Floats, column_of: Ints, row_of: Ints
) -> None:
    """Run Dijkstra from each outbid row, to a free column or to a row that gives up its own."""
    starts = np.zeros(len(column_of) + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(len(column_of)):
        starts[row + 1] += starts[row]
    price, distance = np.zeros(len(row_of)), np.empty(len(row_of))
    came_from, seen_by = np.empty(len(row_of), np.int64), unassigned(len(row_of))
    # The columns that this search has seen: the finished ones first, then the open ones.
    seen = np.empty(len(row_of), np.int64)
    for root in range(len(column_of)):
        if column_of[root] != UNASSIGNED or profit[root] <= 0.0:
            continue
        finished, seen_count, row, reached = 0, 0, root, 0.0
        quitter, quit_at, column = root, np.inf, UNASSIGNED
        while row != UNASSIGNED:
            if reached + profit[row] < quit_at:
                quitter, quit_at = row, reached + profit[row]
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                through = reached + max(profit[row] + price[column] - gains[pair], 0.0)
                if seen_by[column] != root:
                    seen_by[column], seen[seen_count], distance[column] = root, column, np.inf
                    seen_count += 1
                if through < distance[column]:
                    distance[column], came_from[column] = through, row
            nearest, reached = UNASSIGNED, quit_at
            for k in range(finished, seen_count):
                if distance[seen[k]] < reached:
                    nearest, reached = k, distance[seen[k]]
            if nearest == UNASSIGNED:
                column, column_of[quitter] = column_of[quitter], UNASSIGNED
                break
            column = seen[nearest]
            seen[nearest], seen[finished] = seen[finished], column
            finished += 1
            row = row_of[column]
        profit[root] -= reached
        for k in range(finished):
            if row_of[seen[k]] != UNASSIGNED:
                price[seen[k]] += reached - distance[seen[k]]
                profit[row_of[seen[k]]] -= reached - distance[seen[k]]
        if row != UNASSIGNED:
            profit[quitter] = 0.0
        _augment(column, came_from, column_of, row_of)


@kernel
def _augment(column: int, came_from: Ints, column_of: Ints, row_of: Ints) -> None:
    """Shift every pair along the path that ends at ``column``."""
    while column != UNASSIGNED:
        row = came_from[column]
        row_of[column] = row
        column, column_of[row] = column_of[row], column


@kernel
def descending(values: Floats) -> Ints:
    """The order that sorts ``values`` from the greatest; equal ones keep theirs.

    A merge sort of its own, because NumPy's sorts take numba seconds to compile.
    """
    order = np.empty(len(values), np.int64)
    descending_into(values, order, np.empty(len(values), np.int64))
    return order


@lean_kernel
def descending_into(values: Floats, order: Ints, merged: Ints) -> None:
    """``descending`` into ``order``, with ``merged`` to work in."""
    count = len(values)
    for k in range(count):
        order[k] = k
    width = 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for k in range(start, stop):
                if right == stop or (left < middle and values[order[left]] >= values[order[right]]):
                    merged[k] = order[left]
                    left += 1
                else:
                    merged[k] = order[right]
                    right += 1
        for k in range(count):
            order[k] = merged[k]
        width *= 2


@kernel
def assign_greedily(
    rows: Ints, columns: Ints, gains: Floats, row_count: int, column_count: int
) -> Ints:
    """Take candidate pairs from the greatest gain down, wherever both sides are still free."""
    column_of, row_of = np.empty(row_count, np.int64), np.empty(column_count, np.int64)
    assign_greedily_into(rows, columns, gains, column_of, row_of)
    return column_of


@kernel
def assign_greedily_into(
    rows: Ints, columns: Ints, gains: Floats, column_of: Ints, row_of: Ints
) -> None:
    """``assign_greedily`` into the caller's arrays."""
    _unassign(column_of)
    _unassign(row_of)
    for pair in descending(gains):
        row, column = rows[pair], columns[pair]
        if column_of[row] == UNASSIGNED and row_of[column] == UNASSIGNED:
            column_of[row], row_of[column] = column, row
