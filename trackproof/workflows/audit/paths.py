"""Each labelled object's path, with its motion as seen from the past and from the future."""

from functools import cached_property

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Geometry, X, Y, Z, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.results import Flag, Kind

PLACE, SHAPE = slice(0, 2), slice(2, None)
# The median of three steps is blind to a single jump among them.
_STEPS = 3


class Paths:
    """The rows of a sequence, ordered by ID and then frame. No ID may be twice in a frame.

    Attributes:
        rows: Each one's row in the sequence.
        times: Frames, in units of the usual step between labels.
        states: A ``PLACE`` (a box's centre, or a cuboid's on the ground), then a ``SHAPE`` (a
            box's width and height, or a cuboid's level and dimensions).
        scales: The size of each object, in which its misfits are measured.
        links: The rows that are followed by one of the same ID.
        arriving: The change of state in a step, judged from earlier rows alone; NaN for none.
        leaving: The same from later rows alone.
    """

    def __init__(self, sequence: Sequence) -> None:
        self.sequence = sequence
        self.rows = np.argsort(sequence.ids, kind="stable")
        self.ids, self.frames = sequence.ids[self.rows], sequence.frames[self.rows]
        boxes = sequence.boxes[self.rows]
        extents = np.abs(sizes(boxes))
        is_box = sequence.geometry is Geometry.BOX
        self.states = np.hstack([positions(boxes) if is_box else boxes[:, [X, Z, Y]], extents])
        self.scales = np.maximum(np.sqrt(extents[:, 0] * extents[:, 1]), 1e-3)
        self.links = np.flatnonzero(self.ids[1:] == self.ids[:-1])
        apart = np.diff(self.frames)[self.links]
        self.stride = int(np.median(apart)) if len(apart) else 1
        self.times = (self.frames - sequence.first_frame) / self.stride
        self.arriving, self.leaving = self._velocity(-1), self._velocity(1)

    def __len__(self) -> int:
        return len(self.rows)

    def classes_differ(self, tails: Ints, heads: Ints) -> Bools:
        if (classes := self.sequence.classes) is None:
            return np.zeros(len(tails), bool)
        return np.asarray(classes[self.rows[tails]] != classes[self.rows[heads]])

    @cached_property
    def ends(self) -> Ints:
        """The last row of each ID."""
        return np.append(np.flatnonzero(np.diff(self.ids)), len(self) - 1)

    @cached_property
    def starts(self) -> Ints:
        """The first row of each ID."""
        return np.append(0, self.ends[:-1] + 1)

    def misfits(self, tails: Ints, heads: Ints) -> tuple[Floats, Floats]:
        """How badly each of ``heads`` continues its tail, in the units of the states.

        Returns the distance between the two when each is carried to the moment between them, and
        the change of velocity. Steady acceleration adds nothing to the first.
        """
        before, after = either_side(self.arriving[tails], self.leaving[heads])
        elapsed = (self.times[heads] - self.times[tails])[:, None]
        moved = self.states[heads] - self.states[tails]
        return moved - elapsed * (before + after) / 2, after - before

    def scale(self, tails: Ints, heads: Ints) -> Floats:
        return np.asarray((self.scales[tails] + self.scales[heads]) / 2)

    def name(self, row: int) -> str:
        identity = int(self.ids[row])
        return self.sequence.id_names.get(identity, str(identity))

    def flag(
        self, kind: Kind, tail: int, head: int, named: list[int], evidence: float, message: str
    ) -> Flag:
        """A flag between the rows ``tail`` and ``head``, on the IDs of the rows ``named``."""
        frame, since = int(self.frames[head]), int(self.frames[tail])
        ids = tuple(self.ids[named].tolist())
        return Flag(kind, self.sequence.name, frame, since, ids, round(float(evidence), 2), message)

    def _velocity(self, direction: int) -> Floats:
        # steps[_STEPS + row] leads from that row to the next.
        steps = np.full((len(self) + 2 * _STEPS, self.states.shape[1]), np.nan)
        elapsed = np.diff(self.times)[self.links, None]
        steps[_STEPS + self.links] = np.diff(self.states, axis=0)[self.links] / elapsed
        offsets = range(_STEPS) if direction > 0 else range(-1, -_STEPS - 1, -1)
        first, second, third = (steps[_STEPS + k : _STEPS + k + len(self)] for k in offsets)
        # NaN spreads, so no step beyond the end of a path is ever used.
        low, high = np.minimum(first, second), np.maximum(first, second)
        median = np.maximum(low, np.minimum(high, third))
        return np.where(np.isnan(median), first, median)


def either_side(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Velocities before and after a link. Where one is unknown (NaN), the other stands in."""
    before = np.nan_to_num(np.where(np.isnan(before), after, before))
    return before, np.where(np.isnan(after), before, after)


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))
