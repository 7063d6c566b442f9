"""How hard it is to believe that one row, some frames later, is the object of another.

How well objects can be predicted across a gap is learnt from the sequence's own unbroken paths,
so neither the frame rate nor the kind of motion need be known.
"""

from functools import cached_property

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Geometry, X, Y, Z, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import Pairs, find_pairs
from trackproof.workflows.audit.results import Flag, Kind

PLACE, SHAPE = slice(0, 2), slice(2, None)
# The median of three steps is blind to a single jump among them.
_STEPS = 3
_FEW_GAPS = 0.1


class Paths:
    """The rows of a sequence, ordered by ID and then frame. No ID may be twice in a frame.

    Attributes:
        rows: Each one's row in the sequence.
        times: Frames, in units of the usual step between labels.
        states: A ``PLACE`` (a box's centre, or a cuboid's on the ground), then a ``SHAPE`` (a
            box's width and height, or a cuboid's level and dimensions).
        scales: The size of each object, in which its misfits are measured.
        links: The rows that are followed by one of the same ID.
        stride: The usual step between labels, which is over 1 where only key frames have any.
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
        self.stride = max(int(np.median(apart)), 1) if len(apart) else 1
        self.times = (self.frames - sequence.first_frame) / self.stride

    def __len__(self) -> int:
        return len(self.rows)

    def classes_differ(self, tails: Ints, heads: Ints) -> Bools:
        if (classes := self.sequence.classes) is None:
            return np.zeros(len(tails), bool)
        return np.asarray(classes[self.rows[tails]] != classes[self.rows[heads]])

    @cached_property
    def missing(self) -> Ints:
        """For each row, the boxes that its ID lacks before the next; 0 at the end of a path."""
        steps = self.frames
        if self.stride > 1:
            steps = np.unique(self.frames, return_inverse=True)[1]
        missing = np.zeros(len(self), np.int64)
        missing[self.links] = np.diff(steps)[self.links] - 1
        # Where each object has key frames of its own, none is due in those of the others.
        return 0 * missing if self.stride > 1 and np.mean(missing > 0) > _FEW_GAPS else missing

    @cached_property
    def overlaps(self) -> Pairs:
        """Of the sequence's rows with one another."""
        return find_pairs(self.sequence, self.sequence)

    @cached_property
    def arriving(self) -> Floats:
        """The change of state in a step, judged from earlier rows alone; NaN for none."""
        return self._velocity(-1)

    @cached_property
    def leaving(self) -> Floats:
        """The same from later rows alone."""
        return self._velocity(1)

    @cached_property
    def ends(self) -> Ints:
        """The last row of each ID."""
        return np.append(np.flatnonzero(np.diff(self.ids)), len(self) - 1)

    @cached_property
    def starts(self) -> Ints:
        """The first row of each ID."""
        return np.append(0, self.ends[:-1] + 1)

    def along(self, rows: Ints, steps: int) -> Ints:
        """The rows so many steps further along the same paths, or as far as those go."""
        path = np.searchsorted(self.ends, rows)
        return np.asarray(np.clip(rows + steps, self.starts[path], self.ends[path]))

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


_SPANS = (1, 2, 4, 8, 16, 32)
_SAMPLE = 1500
_WINDOW = 3
_MIN_WITNESSES = 3
# Misfits have heavy tails: Student's t with this many degrees of freedom.
_FREEDOM = 3
# The least spread of a state and of a velocity, in sizes of the object.
_STATE_FLOOR, _VELOCITY_FLOOR = 0.03, 0.003
# The spread grows with the turn that the object made, and that of its velocity with its speed.
_BY_TURN, _BY_SPEED = 0.1, 0.15
_SHAPE_WEIGHT = 0.5


class Bridges:
    """Judges pairs of a tail (the last row before a gap) and a head (the first one after)."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.states = paths.states.copy()
        self.states[:, PLACE] -= _camera_shake(paths)

    def surprise(self, tails: Ints, heads: Ints) -> Floats:
        """The log of how much less likely each pair is than a perfect continuation."""
        elapsed = self.paths.times[heads] - self.paths.times[tails]
        misfit, turn, speed = self._measure(tails, heads)
        usual_misfit, usual_turn = (
            np.column_stack([np.interp(elapsed, _SPANS, column) for column in usual.T])
            for usual in self._usual
        )
        elapsed = elapsed[:, None]
        misfit /= np.hypot(usual_misfit, _BY_TURN * elapsed * turn) + _STATE_FLOOR
        turn /= np.hypot(usual_turn, _BY_SPEED * np.sqrt(elapsed) * speed) + _VELOCITY_FLOOR
        motion = _student(misfit[:, PLACE]) + _student(turn[:, PLACE])
        return motion + _SHAPE_WEIGHT * _student(misfit[:, SHAPE])

    @cached_property
    def _usual(self) -> Floats:
        """The median misfit and turn of unbroken paths: ``(2, spans, columns)``."""
        sample = np.unique(np.linspace(0, len(self.paths) - 1, _SAMPLE).astype(int))
        usual = np.zeros((2, len(_SPANS), self.states.shape[1]))
        for index, span in enumerate(_SPANS):
            tails = sample[self.paths.along(sample, span) == sample + span]
            if len(tails):
                usual[:, index] = np.median(self._measure(tails, tails + span)[:2], axis=1)
        return np.maximum.accumulate(usual, axis=1)

    def _measure(self, tails: Ints, heads: Ints) -> Floats:
        """The misfit, the change of velocity and the speed, by column and in object sizes."""
        before, after = either_side(
            self._slope(self.paths.along(tails, -_WINDOW), tails),
            self._slope(heads, self.paths.along(heads, _WINDOW)),
        )
        elapsed = (self.paths.times[heads] - self.paths.times[tails])[:, None]
        misfit = self.states[heads] - self.states[tails] - elapsed * (before + after) / 2
        measured = np.abs([misfit, after - before, (np.abs(before) + np.abs(after)) / 2])
        return np.asarray(measured / self.paths.scale(tails, heads)[:, None])

    def _slope(self, earlier: Ints, later: Ints) -> Floats:
        elapsed = (self.paths.times[later] - self.paths.times[earlier])[:, None]
        moved = self.states[later] - self.states[earlier]
        return np.asarray(moved / np.where(elapsed, elapsed, np.nan))


def _student(scaled: Floats) -> Floats:
    return np.asarray((_FREEDOM + scaled.shape[1]) / 2 * np.log1p(lengths(scaled) ** 2 / _FREEDOM))


def _camera_shake(paths: Paths) -> Floats:
    """For each row, the displacement due to the acceleration that all objects have had in common.

    Small objects count most: they are far away, where little but the camera moves them.
    """
    steady = paths.links[np.diff(paths.frames)[paths.links] == paths.stride]
    middles = steady[np.isin(steady + 1, steady)] + 1
    places = paths.states[:, PLACE]
    accelerations = places[middles + 1] - 2 * places[middles] + places[middles - 1]
    frames, frame_of = np.unique(paths.frames, return_inverse=True)
    into, weights = frame_of[middles + 1], paths.scales[middles] ** -2
    sums = np.array([np.bincount(into, each * weights, len(frames)) for each in accelerations.T])
    witnessed = np.bincount(into, minlength=len(frames)) >= _MIN_WITNESSES
    common = sums / np.where(witnessed, np.bincount(into, weights, len(frames)), np.inf)
    return np.asarray(common.T.cumsum(axis=0).cumsum(axis=0)[frame_of])
