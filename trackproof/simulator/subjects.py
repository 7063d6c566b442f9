"""The truth as a detector meets it."""

import math
from functools import cached_property

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import HEIGHT, LENGTH, Y1, Y2, YAW, Geometry, X, Y, Z, boxes_around
from trackproof.core.sequence import Sequence
from trackproof.simulator.camera import NEAREST, Camera
from trackproof.simulator.faults import Spells, Wavering
from trackproof.simulator.processes import FIRST_ROW, autoregress, hold
from trackproof.simulator.visibility import visible_shares

USUAL_HEIGHT = 100.0
USUAL_RANGE = 20.0


class Subjects:
    """The rows of the truth that are not ignored, with what makes each hard to detect."""

    def __init__(self, truth: Sequence) -> None:
        wanted = truth.ids >= 0
        if truth.ignored is not None:
            wanted &= ~truth.ignored
        self.truth = truth if wanted.all() else truth.select(wanted)

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def by_object(self) -> Ints:
        """The rows in order of identity, and then of frame."""
        ids = self.truth.ids
        # NumPy sorts short integers by radix, several times as fast.
        return np.argsort(ids.astype(np.min_scalar_type(ids.max(initial=0))), kind="stable")

    @cached_property
    def previous(self) -> Ints:
        """The row before each one of the same object, or ``FIRST_ROW``."""
        order = self.by_object
        ids = self.truth.ids[order]
        previous = np.full(len(order), FIRST_ROW)
        previous[order[1:]] = np.where(ids[1:] == ids[:-1], order[:-1], FIRST_ROW)
        return previous

    @cached_property
    def hidden(self) -> Floats:
        """The share of each object that cannot be seen: by geometry, if the truth does not say."""
        truth = self.truth
        if truth.visibility is not None:
            return 1 - np.clip(truth.visibility, 0, 1)
        if truth.geometry is Geometry.POINT:
            return np.zeros(len(truth))
        if truth.geometry is Geometry.BOX:
            boxes, depths = truth.boxes.copy(), -truth.boxes[:, Y2]
        else:
            boxes, depths = _silhouettes(truth.boxes), np.hypot(*truth.boxes[:, [X, Z]].T)
        return 1 - visible_shares(boxes, depths, truth.frames.copy())

    @cached_property
    def remoteness(self) -> Floats:
        return remoteness(self.truth)

    def waver(self, wavering: Wavering, rng: np.random.Generator, count: int = 1) -> Floats:
        """``(count, N)`` standard normals, correlated along each object's rows."""
        shape, share = (count, len(self)), wavering.correlated
        values = rng.standard_normal(shape)
        if share:
            autoregress(values, self.previous, wavering.memory)
        if 0 < share < 1:
            values *= math.sqrt(share)
            values += math.sqrt(1 - share) * rng.standard_normal(shape)
        return values

    def during(self, spells: Spells, rng: np.random.Generator) -> Bools:
        """Which rows fall in a spell. A higher rate gives a superset."""
        draws = rng.random(len(self))
        if spells.length > 1:
            hold(draws, self.previous, spells.length)
        return draws < spells.rate


def remoteness(sequence: Sequence) -> Floats:
    """How small or far each row is, on a logarithmic scale: see ``trackproof.simulator.faults``."""
    boxes = sequence.boxes
    if sequence.geometry is Geometry.BOX:
        return -np.log(np.maximum((boxes[:, Y2] - boxes[:, Y1]) / USUAL_HEIGHT, 0.01))
    ranges: Floats = np.hypot(boxes[:, X], boxes[:, Z if boxes.shape[1] > Z else Y])
    return np.log(np.maximum(ranges / USUAL_RANGE, 0.05))


def _silhouettes(cuboids: Floats) -> Floats:
    """Rectangles in bearing and elevation, so that objects beside or behind the sensor work too."""
    places = cuboids[:, X] + 1j * cuboids[:, Z]
    ranges = np.maximum(np.abs(places), NEAREST)
    bearings = np.angle(places * -1j)
    headings = np.exp(-1j * (cuboids[:, YAW] + bearings))
    extents = Camera(height=0, focal_length=1).extents(1j * ranges, headings, cuboids[:, LENGTH:])
    elevations = (cuboids[:, Y] - cuboids[:, HEIGHT] / 2) / ranges
    return boxes_around(np.column_stack([bearings, elevations]), extents)
