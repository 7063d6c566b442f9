"""Truth and identified detections of several sequences, pooled and lined up row by row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.simulator.shapes import Shapes, wrapped
from trackproof.simulator.targets import Targets, view_of

LAGS = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The sequences laid end to end, with an empty frame between them.

    Attributes:
        targets: The truth that should be detected.
        detections: With the identities of ``targets``, and always with scores.
        frames: How many frames the sequences have.
        views: For each frame, the ``(2, axes)`` corners of where clutter might be.
    """

    targets: Targets
    detections: Sequence
    frames: int
    views: Floats

    @property
    def truth(self) -> Sequence:
        return self.targets.truth

    @property
    def matches(self) -> int:
        return int(np.count_nonzero(self.detections.ids != CLUTTER))

    @cached_property
    def takers(self) -> Ints:
        """For each row of the truth, the row of its detection, or -1."""
        real = np.flatnonzero(self.detections.ids != CLUTTER)
        takers = np.full(len(self.truth), -1)
        takers[self.targets.rows_at(self.detections.ids[real], self.detections.frames[real])] = real
        return takers

    @cached_property
    def found(self) -> Bools:
        return self.takers >= 0

    @cached_property
    def scores(self) -> Floats:
        """For each row of the truth, its detection's score, or NaN."""
        assert self.detections.scores is not None
        return np.where(self.found, self.detections.scores[self.takers], np.nan)

    @cached_property
    def clutter(self) -> Sequence:
        return self.detections.select(self.detections.ids == CLUTTER)

    @cached_property
    def errors(self) -> dict[str, Floats]:
        """``(axes, N)`` errors of position, size, heading and flips, as the faults measure them.

        They are NaN where the object was missed.
        """
        exact = Shapes.of(self.truth.boxes)
        measured = Shapes.of(self.detections.boxes).take(self.takers)
        with np.errstate(divide="ignore", invalid="ignore"):
            position = measured.position - exact.position
            if exact.geometry is Geometry.BOX:
                position /= exact.size
            size = np.log(measured.size / exact.size)
        turn = measured.heading - exact.heading
        parts = {"position": position, "size": size, "heading": wrapped(2 * turn) / 2}
        parts["flips"] = 1.0 * (np.cos(turn) < 0)
        return {
            name: np.where(self.found & np.isfinite(values), values, np.nan)
            for name, values in parts.items()
        }

    @cached_property
    def lagged(self) -> list[tuple[Ints, Ints]]:
        """For each of ``LAGS``, the pairs of one object's rows that are so many frames apart."""
        return [self.targets.pairs_apart(lag) for lag in LAGS]


def pool(pairs: list[tuple[Sequence, Sequence]]) -> Evidence:
    """Join each truth with its identified detections."""
    truths: list[tuple[Ints, Ints, Floats, Floats]] = []
    found: list[tuple[Ints, Ints, Floats, Floats]] = []
    views, next_frame, next_id = [], 0, 0
    for whole, detections in pairs:
        targets = Targets(whole)
        truth = targets.truth
        identities, numbers = np.unique(truth.ids, return_inverse=True)
        shift = next_frame - truth.first_frame
        detections = detections.clip(truth.first_frame, truth.first_frame + truth.length)
        ids = np.searchsorted(identities, detections.ids) + next_id
        truths.append((truth.frames + shift, numbers + next_id, truth.boxes, 1 - targets.hidden))
        found.append(
            (
                detections.frames + shift,
                np.where(detections.ids == CLUTTER, CLUTTER, ids),
                detections.boxes.reshape(-1, truth.boxes.shape[1]),
                np.ones(len(detections)) if detections.scores is None else detections.scores,
            )
        )
        views.append(np.tile(view_of(truth), (len(truth.offsets), 1, 1)))
        next_frame, next_id = next_frame + truth.length + 1, next_id + len(identities)

    def joined(parts: list[tuple[Ints, Ints, Floats, Floats]], last: str) -> Sequence:
        columns = map(np.concatenate, zip(*parts, strict=True))
        named: dict[str, Any] = dict(zip(("frames", "ids", "boxes", last), columns, strict=True))
        return Sequence(**named, first_frame=0, length=next_frame)

    return Evidence(
        Targets(joined(truths, "visibility")),
        joined(found, "scores"),
        next_frame - len(pairs),
        np.concatenate(views),
    )
