"""Laying rows beside the truth, to tell which reading of a file puts them on its objects."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.frames import rows_by_frame

SAMPLED_ROWS = 1000
_COMPARISONS = 50_000
# A search over all shifts lays so many rows beside each object, and so many pairs at most.
_PROBES, _SEARCHED = 60, 20_000_000
_REFINED = 4
# Scales that differ by less than this share count as one.
_SCALE_STEP = 0.02


class Sample:
    """Evenly spread rows of ``other``: the fewer, the more objects each is compared with."""

    def __init__(self, truth: Sequence, other: Sequence) -> None:
        crowd = rows_by_frame(truth.frames)[1].max(initial=1)
        count = max(1, min(SAMPLED_ROWS, _COMPARISONS // crowd))
        self.truth, self.other = truth, other
        self.rows = np.arange(0, len(other), len(other) // count + 1)
        self.frames, self.boxes = other.frames[self.rows], other.boxes[self.rows]
        self.points = positions(self.boxes)
        self.sides = sizes(self.boxes).min(axis=1, initial=np.inf)

    def _pairs(self, frames: Ints) -> tuple[Ints, Ints, Floats]:
        """Each sampled row, each object in its frame, and where that object is."""
        starts = np.searchsorted(self.truth.frames, frames)
        counts = np.searchsorted(self.truth.frames, frames, side="right") - starts
        owners = np.repeat(np.arange(len(frames)), counts)
        objects = np.arange(counts.sum()) + (starts - counts.cumsum() + counts)[owners]
        return owners, objects, positions(self.truth.boxes.take(objects, axis=0))

    def nearest(self, frames: Ints, points: Floats | None = None) -> tuple[Floats, Ints]:
        """How far each row's nearest object is (infinitely, if there is none), and which it is."""
        if points is None and frames is self.frames:
            return self._as_given
        return self._nearest(frames, points)

    @cached_property
    def _as_given(self) -> tuple[Floats, Ints]:
        return self._nearest(self.frames, None)

    def _nearest(self, frames: Ints, points: Floats | None) -> tuple[Floats, Ints]:
        owners, objects, places = self._pairs(frames)
        gaps = places - (self.points if points is None else points).take(owners, axis=0)
        squares, least = np.einsum("ij,ij->i", gaps, gaps), np.full(len(frames), np.inf)
        np.minimum.at(least, owners, squares)
        which, is_least = np.zeros(len(frames), np.int64), squares == least[owners]
        which[owners[is_least]] = objects[is_least]
        return np.sqrt(least), which

    def share_on_objects(self, frames: Ints, points: Floats | None = None) -> float:
        return float(np.mean(self.nearest(frames, points)[0] < self.sides / 4))

    def classes_on_objects(self, classes: Ints, own: Ints) -> Iterator[tuple[int, int]]:
        """For the rows that lie on an object, their entry in ``classes`` and its in ``own``."""
        distances, objects = self.nearest(self.frames)
        near = distances < self.sides / 4
        return zip(classes[self.rows[near]].tolist(), own[objects[near]].tolist(), strict=True)

    def closeness(self, frames: Ints) -> float:
        """From 0 to 1, where every row is at the centre of an object. Points have no such scale."""
        with np.errstate(all="ignore"):
            return float(np.fmax(1 - 2 * self.nearest(frames)[0] / self.sides, 0).mean())

    def fits_better(self, frames: Ints, rival: Ints) -> bool:
        """A sign test: do most rows that are on an object lie nearer to it in these frames?

        No shift beats the right numbering, for any tracker tried on MOT17 and KITTI.
        """
        now, then = self.nearest(rival)[0], self.nearest(frames)[0]
        on_object = np.minimum(now, then) < self.sides / 2
        votes = (then < now)[on_object & np.isfinite(now + then) & (now != then)]
        # Three standard errors above a coin's share, and for large samples a margin besides.
        return len(votes) > 0 and bool(votes.mean() > 0.5 + max(0.05, 1.5 / np.sqrt(len(votes))))

    def shift_beats(self, shift: int, rival: int) -> bool:
        return self.fits_better(*(self.frames + by if by else self.frames for by in (shift, rival)))

    def best_shift(self, least: int, most: int) -> int | None:
        """The number of frames, from ``least`` to ``most``, that brings the rows nearest."""
        truth, found, weights = self.truth, [], []
        probes = min(_PROBES, _SEARCHED // len(truth) + 1)
        for row in range(0, len(self.rows), len(self.rows) // probes + 1):
            frame = self.frames[row]
            start, stop = np.searchsorted(truth.frames, [frame + least, frame + most + 1])
            gaps = np.linalg.norm(positions(truth.boxes[start:stop]) - self.points[row], axis=1)
            near = np.flatnonzero(gaps < self.sides[row] / 2)
            found.append(truth.frames[start + near] - frame)
            weights.append(1 - 2 * gaps[near] / self.sides[row])
        shifts, which = np.unique(np.concatenate(found), return_inverse=True)
        votes = np.bincount(which, np.concatenate(weights))
        if len(shifts) == 0:
            return None
        # The probes find the place, and all the rows the very frame.
        rough = int(shifts[votes.argmax()])
        if abs(rough) < 2:
            return rough
        near_by = range(max(least, rough - _REFINED), min(most, rough + _REFINED) + 1)
        return max(near_by, key=lambda shift: self.closeness(self.frames + shift))

    def other_scale(self) -> Floats | None:
        """The factors for x and y that give many of the boxes an object's place and size."""
        owners, _, places = self._pairs(self.frames)
        with np.errstate(all="ignore"):
            logs = np.log(places / self.points[owners])
        if len(logs := logs[np.isfinite(logs).all(axis=1)]) == 0:
            return None
        cells, counts = np.unique(np.rint(logs / _SCALE_STEP) @ [1, 1j], return_counts=True)
        commonest = cells[counts.argmax()]
        near = np.abs(logs / _SCALE_STEP - [commonest.real, commonest.imag]).max(axis=1) < 2
        scale: Floats = np.exp(np.median(logs[near], axis=0))
        distances, objects = self.nearest(self.frames, self.points * scale)
        extents = sizes(self.boxes) * scale
        is_alike = (np.abs(sizes(self.truth.boxes[objects]) - extents) < extents / 5).all(axis=1)
        fits = is_alike & (distances < extents.min(axis=1) / 4)
        # A few rows, or the rows of one object that stands still, fit some scale by chance.
        is_varied = len(np.unique(self.truth.ids[objects[fits]])) > 2
        return scale if is_varied and fits.mean() > 1 / 3 else None
