"""How hard it is to believe that one row, some frames later, is the object of another.

How well objects can be predicted across a gap is learnt from the sequence's own unbroken paths,
so neither the frame rate nor the kind of motion need be known.
"""

from functools import cached_property

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.workflows.audit.paths import PLACE, SHAPE, Paths, either_side, lengths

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
        counts = paths.ends - paths.starts + 1
        self._first, self._last = np.repeat(paths.starts, counts), np.repeat(paths.ends, counts)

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
            tails = sample[sample + span <= self._last[sample]]
            if len(tails):
                usual[:, index] = np.median(self._measure(tails, tails + span)[:2], axis=1)
        return np.maximum.accumulate(usual, axis=1)

    def _measure(self, tails: Ints, heads: Ints) -> Floats:
        """The misfit, the change of velocity and the speed, by column and in object sizes."""
        before, after = either_side(
            self._slope(np.maximum(tails - _WINDOW, self._first[tails]), tails),
            self._slope(heads, np.minimum(heads + _WINDOW, self._last[heads])),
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
