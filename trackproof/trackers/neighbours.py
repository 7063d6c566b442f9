"""Compiled searches, for each row ``i`` of ``a``, of the rows ``starts[i]:stops[i]`` of ``b``."""

import math

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel


@kernel
def _distance(a: Floats, i: int, b: Floats, j: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += (a[i, axis] - b[j, axis]) * (a[i, axis] - b[j, axis])
    return math.sqrt(total)


@kernel
def nearest_distances(a: Floats, b: Floats, starts: Ints, stops: Ints) -> Floats:
    """The distance to the nearest row; infinity where there is none."""
    nearest = np.empty(len(a))
    for i in range(len(a)):
        nearest[i] = np.inf
        for j in range(starts[i], stops[i]):
            if abs(a[i, 0] - b[j, 0]) < nearest[i]:
                nearest[i] = min(nearest[i], _distance(a, i, b, j))
    return nearest


@kernel
def pairs_within(
    a: Floats, b: Floats, starts: Ints, stops: Ints, reach: Floats
) -> tuple[Ints, Ints, Floats]:
    """Every pair nearer than ``reach[i]``: rows of ``a`` (ascending), rows of ``b``, distances."""
    capacity = 2 * len(a)
    while True:
        rows, columns = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
        distances = np.empty(capacity)
        count = 0
        for i in range(len(a)):
            for j in range(starts[i], stops[i]):
                if abs(a[i, 0] - b[j, 0]) < reach[i]:
                    distance = _distance(a, i, b, j)
                    if distance < reach[i]:
                        if count < capacity:
                            rows[count], columns[count], distances[count] = i, j, distance
                        count += 1
        if count <= capacity:
            return rows[:count], columns[:count], distances[:count]
        capacity = count
