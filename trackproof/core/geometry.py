"""The three kinds of shape, and what their columns mean.

* Box: ``x1, y1, x2, y2`` in pixels.
* Cuboid: ``x, y, z, yaw, length, width, height`` in KITTI's camera frame (x right, y down,
  z forward; metres). ``(x, y, z)`` is the centre of the bottom face, and the length runs along
  ``(cos yaw, -sin yaw)`` in the ground plane ``(x, z)``.
* Point: ``x, y`` or ``x, y, z``.
"""

from enum import StrEnum

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError

X1, Y1, X2, Y2 = range(4)
X, Y, Z, YAW, LENGTH, WIDTH, HEIGHT = range(7)
BOX_COLUMNS = 4
CUBOID_COLUMNS = 7


class Geometry(StrEnum):
    """A kind of shape."""

    BOX = "box"
    CUBOID = "cuboid"
    POINT = "point"

    @property
    def columns(self) -> int:
        """How many numbers describe one shape; points may also have a third."""
        return {"box": BOX_COLUMNS, "cuboid": CUBOID_COLUMNS, "point": 2}[self]


_BY_COLUMNS = {geometry.columns: geometry for geometry in Geometry} | {3: Geometry.POINT}
_MEANINGS = {
    Geometry.BOX: "x1, y1, x2, y2",
    Geometry.CUBOID: "x, y, z, yaw, length, width, height",
    Geometry.POINT: "x, y or x, y, z",
}


def geometry_of(boxes: Floats) -> Geometry:
    """Tell which kind of shape the rows of ``boxes`` are."""
    if (geometry := _BY_COLUMNS.get(boxes.shape[-1])) is None:
        raise InputError(
            f"boxes have {boxes.shape[-1]} columns; give 4 (x1, y1, x2, y2), "
            "7 (x, y, z, yaw, length, width, height), or 2 or 3 for points"
        )
    return geometry


def stated_geometry(boxes: Floats, stated: Geometry | str | None) -> tuple[Floats, Geometry]:
    """``boxes`` and their geometry, which they must fit if it is stated.

    An empty list fits any geometry, and gets its columns.
    """
    if stated is None:
        boxes = np.empty((0, BOX_COLUMNS)) if boxes.shape == (0, 0) else boxes
        return boxes, geometry_of(boxes)
    if stated not in _BY_COLUMNS.values():
        raise InputError(f"the geometry must be box, cuboid or point, not {stated!r}")
    geometry = Geometry(stated)
    if _BY_COLUMNS.get(boxes.shape[-1]) is geometry:
        return boxes, geometry
    if len(boxes):
        raise InputError(f"a {geometry} is {_MEANINGS[geometry]}, not {boxes.shape[-1]} numbers")
    return np.empty((0, geometry.columns)), geometry


def positions(boxes: Floats) -> Floats:
    """The point that velocities refer to: a box's centre, a cuboid's ``x, y, z``, or the point."""
    if geometry_of(boxes) is Geometry.BOX:
        return (boxes[:, [X1, Y1]] + boxes[:, [X2, Y2]]) / 2
    return np.array(boxes[:, :YAW])


def sizes(boxes: Floats) -> Floats:
    """A box's width and height, a cuboid's length, width and height; no columns for points."""
    if geometry_of(boxes) is Geometry.BOX:
        return boxes[:, [X2, Y2]] - boxes[:, [X1, Y1]]
    return np.array(boxes[:, LENGTH:])


def boxes_around(centres: Floats, extents: Floats) -> Floats:
    """Make 2D boxes from their centres and their widths and heights."""
    centres, halves = np.broadcast_arrays(centres, extents / 2)
    boxes = np.empty((*centres.shape[:-1], BOX_COLUMNS))
    # Column by column: NumPy is several times slower along a short last axis.
    for axis, low, high in ((X, X1, X2), (Y, Y1, Y2)):
        np.subtract(centres[..., axis], halves[..., axis], out=boxes[..., low])
        np.add(centres[..., axis], halves[..., axis], out=boxes[..., high])
    return boxes


def footprints(cuboids: Floats) -> Floats:
    """The ``(N, 4, 2)`` corners of cuboids seen from above, as ``(x, z)``."""
    cos, sin = np.cos(cuboids[:, [YAW]]), np.sin(cuboids[:, [YAW]])
    along = cuboids[:, [LENGTH]] * np.array([0.5, -0.5, -0.5, 0.5])
    across = cuboids[:, [WIDTH]] * np.array([0.5, 0.5, -0.5, -0.5])
    x = cuboids[:, [X]] + along * cos + across * sin
    z = cuboids[:, [Z]] - along * sin + across * cos
    return np.stack([x, z], axis=-1)
