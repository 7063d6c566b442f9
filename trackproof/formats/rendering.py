"""A sequence as text: MOTChallenge rows for boxes, KITTI rows for cuboids, CSV for points."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.geometry import HEIGHT, LENGTH, WIDTH, YAW, Geometry, X, Y, Z, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import DONT_CARE, IMAGE_BOXES
from trackproof.formats.roles import Role

_ROWS_AT_ONCE = 50_000
# What KITTI's labels have where there is no cuboid: height, width, length, x, y, z, yaw.
_NO_CUBOID = (-1, -1, -1, -1000, -1000, -1000, -10)
_NO_ALPHA = -10


def is_kitti(sequence: Sequence) -> bool:
    return sequence.geometry is Geometry.CUBOID or (
        sequence.geometry is Geometry.BOX and IMAGE_BOXES in sequence.extras
    )


def suffix_for(sequence: Sequence) -> str:
    return ".csv" if sequence.geometry is Geometry.POINT else ".txt"


def render(sequence: Sequence, role: Role) -> bytes:
    if is_kitti(sequence):
        return _kitti(sequence, role)
    return (_mot if sequence.geometry is Geometry.BOX else _points)(sequence, role)


def render_rows(pattern: str, columns: list[NDArray[Any]]) -> bytes:
    """Fill a ``%`` pattern with each row of the columns."""
    blocks = []
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = (column[start : start + _ROWS_AT_ONCE].tolist() for column in columns)
        blocks.append("".join(map(pattern.__mod__, zip(*cells, strict=True))).encode())
    return b"".join(blocks)


def _or_else(sequence: Sequence, values: NDArray[Any] | None, default: float) -> NDArray[Any]:
    return np.full(len(sequence), default) if values is None else values


def _mot(sequence: Sequence, role: Role) -> bytes:
    # A coasting filter can shrink a box past nothing, which no reader should accept.
    extents = np.maximum(sizes(sequence.boxes), 0)
    columns = [sequence.frames, sequence.ids, *sequence.boxes[:, :2].T, *extents.T]
    if role is Role.TRUTH:
        columns += [
            ~_or_else(sequence, sequence.ignored, False),
            _or_else(sequence, sequence.classes, 1),
            _or_else(sequence, sequence.visibility, 1),
        ]
        ending = "%d,%d,%f\n"
    else:
        columns += [
            _or_else(sequence, sequence.scores, 1),
            _or_else(sequence, sequence.classes, -1),
        ]
        ending = "%f,%d,-1,-1\n"
    return render_rows("%d,%d," + "%f," * 4 + ending, columns)


def _points(sequence: Sequence, role: Role) -> bytes:
    columns = {"frame": sequence.frames, "id": sequence.ids}
    columns |= dict(zip("xyz", sequence.boxes.T, strict=False))
    optional: dict[str, NDArray[Any] | None] = {"class": sequence.classes}
    if role is not Role.TRUTH:
        optional = {"score": sequence.scores} | optional
    elif sequence.ignored is not None:
        optional = {"consider": (~sequence.ignored).astype(np.int64)} | optional
    columns |= {name: values for name, values in optional.items() if values is not None}
    # Points come in any unit, degrees included, so they keep every digit.
    rows = render_rows(",".join(["%r"] * len(columns)) + "\n", list(columns.values()))
    return f"{','.join(columns)}\n".encode() + rows


def _kitti(sequence: Sequence, role: Role) -> bytes:
    extras, types = sequence.extras, _kitti_types(sequence, role)
    if sequence.geometry is Geometry.CUBOID:
        cuboids = sequence.boxes[:, [HEIGHT, WIDTH, LENGTH, X, Y, Z, YAW]]
        cuboids[:, :3] = np.maximum(cuboids[:, :3], 0)
        cuboids[types == DONT_CARE] = _NO_CUBOID
        image_boxes = extras.get(IMAGE_BOXES, np.full((len(sequence), 4), -1))
    else:
        cuboids = np.tile(_NO_CUBOID, (len(sequence), 1))
        corner = sequence.boxes[:, :2]
        image_boxes = np.hstack([corner, np.maximum(sequence.boxes[:, 2:], corner)])
    states = (extras.get(n) if role is Role.TRUTH else None for n in ("truncation", "occlusion"))
    columns = [sequence.frames, sequence.ids, types, *(_or_else(sequence, s, 0) for s in states)]
    columns += [_or_else(sequence, extras.get("alpha"), _NO_ALPHA), *image_boxes.T, *cuboids.T]
    if role is not Role.TRUTH:
        columns.append(_or_else(sequence, sequence.scores, 1))
    return render_rows("%d %d %s %g %g" + " %f" * (len(columns) - 5) + "\n", columns)


def _kitti_types(sequence: Sequence, role: Role) -> NDArray[np.str_]:
    if sequence.classes is None:
        return np.full(len(sequence), "Car")
    numbers, rows = np.unique(sequence.classes, return_inverse=True)
    names = []
    for number in numbers.tolist():
        name = re.sub(r"\W+", "_", sequence.class_names.get(number, ""))
        if role is Role.RESULTS and name == "Van":
            # The benchmark's car trackers report vans as cars; as vans, false ones go unpunished.
            name = "Car"
        names.append(name if name[:1].isalpha() else f"Class_{name or number}")
    return np.array(names, np.str_)[rows]
