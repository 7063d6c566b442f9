"""Sorting keys that are spread about evenly, in linear time."""

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel

# With more buckets than keys, few keys share one.
_BUCKETS_A_KEY = 3
_MOST_MOVES_A_KEY = 16


def ascending(keys: Floats) -> Ints:
    """The order that sorts finite ``keys`` of 0 or more; equal ones keep theirs."""
    order, last_bucket = np.empty(len(keys), np.int64), _BUCKETS_A_KEY * len(keys)
    starts = np.zeros(last_bucket + 1, np.int32)
    if _bucket_sort(keys, last_bucket / keys.max(initial=1.0), starts, order):
        return order
    return np.argsort(keys, kind="stable")


@kernel
def _bucket_sort(keys: Floats, scale: float, starts: NDArray[np.int32], order: Ints) -> bool:
    """Fill ``order``, or give up if the keys are too bunched for that to be quick."""
    # Unsigned indices are not checked for counting from the end.
    for row in range(len(keys)):
        starts[np.uint64(keys[row] * scale)] += 1
    total = 0
    for k in range(len(starts)):
        starts[k], total = total, total + starts[k]
    for row in range(len(keys)):
        bucket = np.uint64(keys[row] * scale)
        order[np.uint64(starts[bucket])] = row
        starts[bucket] += 1

    # An insertion sort, in which no key leaves its bucket.
    moves_left = _MOST_MOVES_A_KEY * len(keys)
    for last in range(1, len(keys)):
        row, place = order[last], last
        while place and keys[order[place - 1]] > keys[row]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = row
        moves_left -= last - place
        if moves_left < 0:
            return False
    return True
