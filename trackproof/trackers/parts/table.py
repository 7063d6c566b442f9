"""The table of live tracks, which every part reads and writes, and the working memory of a step."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import Candidates
from trackproof.core.compiled import lean_kernel
from trackproof.core.geometry import CUBOID_COLUMNS

MAX_AXES = CUBOID_COLUMNS

Record: TypeAlias = Any
Table: TypeAlias = NDArray[Any]


def record_type(*fields: tuple[Any, ...], floats: str = "", integers: str = "") -> np.dtype[Any]:
    """A record of the named floats and integers (flags too), and of any nested ``fields``."""
    scalars = [(name, np.float64) for name in floats.split()]
    integral = [(name, np.int64) for name in integers.split()]
    return np.dtype([*integral, *scalars, *fields], align=True)


# One axis of a Kalman filter: its mean, and the covariances of (p)osition, (v)elocity and
# (a)cceleration.
ESTIMATE = record_type(floats="position velocity acceleration pp pv pa vv va aa")

# `misses` counts the steps since the last match; a track is `established` once it was reported.
# `category` and `score` are those of the latest detection.
TRACK = record_type(
    ("axes", ESTIMATE, (MAX_AXES,)),
    floats="score",
    integers="id row category hits misses reported established",
)


def pack(record: Record, description: object) -> None:
    """Copy a part's description into the record that its kernels read, field by field."""
    for name in record.dtype.names:
        value = getattr(description, name)
        if isinstance(value, tuple):
            for slot, item in zip(record[name], value, strict=False):
                pack(slot, item)
        elif record.dtype[name].names:
            pack(record[name], value)
        else:
            record[name] = value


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
