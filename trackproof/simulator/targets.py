"""The objects that a detector is to find, with what makes each hard."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Y1, Y2, Geometry, X, Y, Z
from trackproof.core.sequence import Sequence
from trackproof.simulator.faults import Spells, Wavering
from trackproof.simulator.motion import Complexes
from trackproof.simulator.randomness import FIRST_ROW, autoregress, hold
from trackproof.simulator.shapes import Shapes
from trackproof.simulator.visibility import visible_all_round, visible_shares

USUAL_HEIGHT = 100.0
USUAL_RANGE = 20.0
# Fitted slopes must not be extrapolated without end.
MOST_REMOTE = 4.0
# Where the truth is empty, and so shows neither a typical shape nor a field of view.
_STAND_INS = {
    4: [[0, 0, 40, 100], [1880, 980, 1920, 1080]],
    7: [[-20, 1.65, 5, 0, 4, 1.7, 1.5], [20, 1.65, 60, 0, 4, 1.7, 1.5]],
    2: [[-20, 5], [20, 60]],
    3: [[-20, 0, 5], [20, 2, 60]],
}


class Targets:
    """The rows of the truth that are not ignored, with what makes each hard to detect."""

    def __init__(self, truth: Sequence) -> None:
        wanted = considered(truth)
        self.truth = truth if wanted.all() else truth.select(wanted)

    def __len__(self) -> int:
        return len(self.truth)

    def renumbered(self) -> Self:
        """The same with identities 0, 1, 2..., in their order."""
        return type(self)(self.truth.replace(ids=self.objects))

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
    def objects(self) -> Ints:
        """Each row's object, numbered from 0 in the order of their identities."""
        numbers = np.empty(len(self), np.int64)
        numbers[self.by_object] = np.cumsum(self.previous[self.by_object] == FIRST_ROW) - 1
        return numbers

    @cached_property
    def hidden(self) -> Floats:
        """The share of each object that cannot be seen: by geometry, if the truth does not say."""
        truth = self.truth
        if truth.visibility is not None:
            return 1 - np.clip(truth.visibility, 0, 1)
        if truth.geometry is Geometry.POINT:
            return np.zeros(len(truth))
        if truth.geometry is Geometry.CUBOID:
            return 1 - visible_all_round(truth.boxes, truth.frames)
        return 1 - visible_shares(truth.boxes.copy(), -truth.boxes[:, Y2], truth.frames.copy())

    @cached_property
    def remoteness(self) -> Floats:
        return remoteness(self.truth)

    def rows_at(self, objects: Ints, frames: Ints) -> Ints:
        """The row of each of these ``objects`` in each of these frames, or -1."""
        truth, order = self.truth, self.by_object
        stride = 2 * truth.length + 1
        keys = (self.objects * stride + truth.frames)[order]
        wanted = objects * stride + np.maximum(frames, truth.first_frame - 1)
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[places] == wanted, order[places], -1)

    def pairs_apart(self, lag: int) -> tuple[Ints, Ints]:
        """The rows whose object also has a row ``lag`` frames before, and those rows."""
        before = self.rows_at(self.objects, self.truth.frames - lag)
        return np.flatnonzero(before >= 0), before[before >= 0]

    def waver(self, wavering: Wavering, rng: np.random.Generator, count: int = 1) -> Floats:
        """``(count, N)`` standard normals, correlated along each object's rows."""
        shape, share = (count, len(self)), wavering.correlated
        values = rng.standard_normal(shape)
        if share:
            autoregress(values, self.previous, wavering.memory)
        if share and (lifelong := wavering.lifelong):
            traits = rng.standard_normal((count, self.objects.max(initial=0) + 1))
            values *= math.sqrt(1 - lifelong)
            values += (math.sqrt(lifelong) * traits).take(self.objects, axis=1)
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


def considered(truth: Sequence) -> Bools:
    """The rows that are objects to detect."""
    return truth.ids >= 0 if truth.ignored is None else (truth.ids >= 0) & ~truth.ignored


def remoteness(sequence: Sequence) -> Floats:
    """How small or far each row is: see ``trackproof.simulator.faults``."""
    boxes = sequence.boxes
    if sequence.geometry is Geometry.BOX:
        relative = USUAL_HEIGHT / np.maximum(boxes[:, Y2] - boxes[:, Y1], 1)
    elif sequence.geometry is Geometry.POINT:
        relative = np.sqrt(np.einsum("ij,ij->i", boxes, boxes)) / USUAL_RANGE
    else:
        relative = np.abs(on_ground(boxes)) / USUAL_RANGE
    return np.minimum(relative - 1, MOST_REMOTE)


def on_ground(boxes: Floats) -> Complexes:
    """The places ``x + iz`` of cuboids or points."""
    return boxes[:, X] + 1j * boxes[:, Z if boxes.shape[1] > Z else Y]


def models_of(truth: Sequence) -> Shapes:
    """The shapes that clutter is modelled on."""
    stand_ins = np.array(_STAND_INS[truth.boxes.shape[1]], np.float64)
    return Shapes.of(truth.boxes if len(truth) else stand_ins)


def view_of(truth: Sequence) -> Floats:
    """The ``(2, axes)`` corners of the image, or else of all that the objects reach."""
    if truth.geometry is Geometry.BOX and truth.image_size:
        return np.array([(0, 0), truth.image_size], np.float64)
    shapes = models_of(truth)
    places, reach = shapes.position, shapes.reach
    return np.array([(places - reach).min(axis=1), (places + reach).max(axis=1)])
