"""Detections of any geometry as numbers on independent axes, and back."""

from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import YAW, Geometry, X, Y, Z, boxes_around, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.trackers.parts.step import MAX_COORDINATE

ASSUMED_FRAME_RATE = 30.0
_LEAST_SIZE = 1e-6
_POINT_SHARE = 0.02
# The ground plane comes first, since the first two axes are searched for neighbours.
GROUND_FIRST = [X, Z, Y]


class Observations(NamedTuple):
    """A sequence's rows, as the kernels take them.

    Attributes:
        values: The axes of position, and then the logarithm of each size.
        dimensions: How many of the axes are of position.
        units: The length in which a row's position is measured: a box's size, a metre for
            cuboids, and for points a small share of their spread.
        steps: Each row's frame, counted from 0.
        times: Each frame's time in seconds.
    """

    values: Floats
    dimensions: int
    units: Floats
    steps: Ints
    times: Floats

    @classmethod
    def of(cls, detections: Sequence) -> "Observations":
        if np.abs(detections.boxes).max(initial=0) > MAX_COORDINATE:
            raise InputError(f"coordinates must be at most {MAX_COORDINATE:g}; check the columns")
        places = positions(detections.boxes)
        logs = np.log(np.maximum(sizes(detections.boxes), _LEAST_SIZE))
        if detections.geometry is Geometry.CUBOID:
            places = places[:, GROUND_FIRST]
        if detections.geometry is Geometry.BOX:
            units = np.exp(logs.mean(axis=1))
        elif detections.geometry is Geometry.CUBOID:
            units = np.ones(len(places))
        else:
            units = np.full(len(places), _POINT_SHARE * places.std(axis=0).max() or 1.0)
        times = detections.time_stamps
        if times is None:
            times = np.arange(len(detections.offsets) - 1) / ASSUMED_FRAME_RATE
        return cls(
            np.ascontiguousarray(np.hstack([places, logs])),
            places.shape[1],
            units,
            detections.frames - detections.first_frame,
            times - times[0],
        )

    @property
    def is_of_boxes(self) -> bool:
        return self.dimensions == 2 < self.values.shape[1]

    @property
    def frame_time(self) -> float:
        steps = np.diff(self.times)
        return float(np.median(steps[steps > 0])) if steps.any() else 1 / ASSUMED_FRAME_RATE

    def frames_in(self, seconds: float, least: int = 1) -> int:
        return max(least, round(min(seconds / self.frame_time, len(self.times))))

    def scales(self, rows: Ints) -> Floats:
        """The unit of each axis of these rows."""
        scales = np.ones((len(rows), self.values.shape[1]))
        scales[:, : self.dimensions] = self.units[rows, None]
        return scales


def frames_in(sequence: Sequence, seconds: float, least: int = 1) -> int:
    """As ``Observations.frames_in``, for a sequence that has rows."""
    return Observations.of(sequence.select(slice(1))).frames_in(seconds, least)


def shapes_of(values: Floats, geometry: Geometry, yaws: Floats | None) -> Floats:
    """Undo ``Observations.of``."""
    if geometry is Geometry.BOX:
        return boxes_around(values[:, :2], np.exp(values[:, 2:]))
    if yaws is None:
        return values
    return np.column_stack([values[:, GROUND_FIRST], yaws, np.exp(values[:, YAW:])])
