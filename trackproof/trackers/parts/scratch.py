"""The working memory of a step. Allocating it anew would take longer than a small frame does."""

from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import Candidates
from trackproof.core.compiled import lean_kernel

_LINES = 10


class Scratch(NamedTuple):
    """The lines of a space, by their use."""

    standing: Floats
    values: Floats
    rows: Ints
    columns: Ints
    bins: Ints
    row_of: Ints
    column_of: Ints
    pairs: Candidates


def new_space(room: int, pairs: int = 0) -> Floats:
    """Memory for ``room`` tracks and detections together, and for so many candidate pairs."""
    return np.zeros((_LINES, max(4 * room, pairs) + 2))


@lean_kernel
def lay_out(space: Floats) -> Scratch:
    """For lean kernels only. Python calls ``lay_out.py_func``."""
    ints = space.view(np.int64)
    pairs = Candidates(ints[7], ints[8], space[9])
    return Scratch(space[0], space[1], ints[2], ints[3], ints[4], ints[5], ints[6], pairs)
