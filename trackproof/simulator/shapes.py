"""Boxes, cuboids and points in one form, so that each fault is written once."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import LENGTH, X2, YAW, Geometry, boxes_around, geometry_of


@dataclass
class Shapes:
    """Each array is ``(axes, N)``, and has no axes where the geometry lacks it."""

    geometry: Geometry
    position: Floats
    size: Floats
    heading: Floats

    @classmethod
    def of(cls, boxes: Floats) -> Self:
        geometry = geometry_of(boxes)
        if geometry is Geometry.BOX:
            low, high = boxes.T[:X2], boxes.T[X2:]
            centres, sizes = np.add(low, high, order="C"), np.subtract(high, low, order="C")
            centres *= 0.5
            return cls(geometry, centres, sizes, sizes[:0])
        columns = boxes.T.copy()
        return cls(geometry, columns[:YAW], columns[LENGTH:], columns[YAW:LENGTH])

    def take(self, rows: Ints) -> Self:
        parts = (part.take(rows, axis=1) for part in (self.position, self.size, self.heading))
        return type(self)(self.geometry, *parts)

    @property
    def reach(self) -> Floats:
        """How big each shape is along each axis of its position; 1 for points."""
        if self.geometry is Geometry.CUBOID:
            footprint = np.sqrt(np.abs(self.size[0] * self.size[1]))
            return np.array([footprint, self.size[2] / 10, footprint])
        return self.size if self.geometry is Geometry.BOX else np.ones_like(self.position)

    def jostle(self, offset: float, size_spread: float, normals: Floats) -> None:
        """Move and resize by standard ``normals``, one row for each axis of position and size."""
        axes = len(self.position)
        self.position += offset * self.reach * normals[:axes]
        self.size *= np.exp(size_spread * normals[axes : axes + len(self.size)])

    def boxes(self) -> Floats:
        """The shapes as ``trackproof.core.geometry`` has them."""
        if self.geometry is Geometry.BOX:
            return boxes_around(self.position.T, self.size.T)
        outside = np.abs(self.heading) > math.pi
        heading = np.where(outside, wrapped(self.heading), self.heading)
        columns: Floats = np.concatenate([self.position, heading, self.size])
        return columns.T


def wrapped(angles: Floats) -> Floats:
    return angles - 2 * math.pi * np.rint(angles / (2 * math.pi))
