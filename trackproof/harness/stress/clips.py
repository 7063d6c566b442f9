"""A few frames of a run, small enough to store with the results."""

from typing import Self

import numpy as np
from pydantic import model_validator

from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.core.settings import Settings


class Rows(Settings):
    """The columns of a ``Sequence`` that a picture needs, rounded."""

    frames: list[int]
    ids: list[int]
    boxes: list[list[float]]
    scores: list[float] | None = None

    @classmethod
    def of(cls, rows: Sequence) -> Self:
        return cls(
            frames=rows.frames.tolist(),
            ids=rows.ids.tolist(),
            boxes=rows.boxes.round(1 if rows.geometry is Geometry.BOX else 2).tolist(),
            scores=None if rows.scores is None else rows.scores.round(2).tolist(),
        )


class Clip(Settings):
    """Truth, identified detections and reported tracks around one event.

    Attributes:
        caption: What happens, as a sentence.
        sequence: The name of the scene or data sequence.
        frame: The frame of the event.
        objects: The true identities that it concerns.
        track_ids: The tracks that it concerns.
        takers: For each row of ``tracks``, the row of ``detections`` that it took, or -1.
        condition: The key of the condition that it was cut from; None for a searched scene.
    """

    caption: str
    sequence: str
    frame: int
    objects: list[int]
    track_ids: list[int]
    condition: str | None = None
    seed: int | None = None
    first_frame: int
    length: int
    columns: int
    frame_rate: float | None
    truth: Rows
    detections: Rows
    tracks: Rows
    takers: list[int]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        self.sequences()
        return self

    @property
    def span(self) -> tuple[int, int]:
        """The first frame, and the one after the last."""
        return self.first_frame, self.first_frame + self.length

    def sequences(self) -> tuple[Sequence, Sequence, Sequence]:
        """Truth, detections and tracks."""
        return (
            self._sequence(self.truth),
            self._sequence(self.detections),
            self._sequence(self.tracks),
        )

    def _sequence(self, rows: Rows) -> Sequence:
        return Sequence(
            frames=np.array(rows.frames),
            ids=np.array(rows.ids),
            boxes=np.reshape(rows.boxes, (-1, self.columns)),
            scores=None if rows.scores is None else np.array(rows.scores),
            name=self.sequence,
            first_frame=self.first_frame,
            length=self.length,
            frame_rate=self.frame_rate,
        )
