"""What a tracker did over a whole sequence."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from trackproof.core.arrays import Bools, Ints
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence


class View(StrEnum):
    """How much of its state a tracker showed."""

    ALL = "all"
    """Every live track, with the row that it took."""
    REPORTED = "reported"
    """Reported tracks only, with the rows that they took."""
    INFERRED = "inferred"
    """Boxes only; the rows were inferred from geometry."""


@dataclass(frozen=True, eq=False)
class Run:
    """A tracker's input and output.

    Attributes:
        detections: What it was given, with the identities that it did not see.
        tracks: Every track that it listed, in every frame.
        rows: For each row of ``tracks``, the row of ``detections`` that it took, or ``NO_ROW``.
        reported: For each row of ``tracks``, whether the tracker reported it.
    """

    detections: Sequence
    tracks: Sequence
    rows: Ints
    reported: Bools
    view: View

    @cached_property
    def results(self) -> Sequence:
        """The reported tracks: what a results file holds and metrics score.

        Each has the extras of the latest detection that its track took, and its score and class
        unless the tracker gave its own. Until it takes one, it has those of the weakest detection
        of the commonest class.
        """
        if len(self.detections) == 0:
            return self.tracks.select(self.reported)
        unstated = (name for name in ("scores", "classes") if getattr(self.tracks, name) is None)
        columns, extras = self.detections.columns(unstated), self.detections.extras
        if columns or extras:
            source = self.latest_rows()[self.reported]
            if (unborn := source == NO_ROW).any():
                source[unborn] = self._weakest_row()
            columns = {name: values[source] for name, values in columns.items()}
            extras = {name: values[source] for name, values in extras.items()}
        # Trackers are handed 1 where there are no scores, and to hand it back says nothing.
        if self.detections.scores is None and np.all(self.tracks.scores == 1):
            columns["scores"] = None
        names = self.detections.class_names
        return self.tracks.select(self.reported, class_names=names, extras=extras, **columns)

    def _weakest_row(self) -> int:
        scores, classes = self.detections.scores, self.detections.classes
        rows = np.arange(len(self.detections))
        if classes is not None:
            labels, counts = np.unique(classes, return_counts=True)
            rows = rows[classes == labels[counts.argmax()]]
        return int(rows[0 if scores is None else scores[rows].argmin()])

    def latest_rows(self, among: Bools | None = None) -> Ints:
        """For each row of ``tracks``, the latest detection that its track took, or ``NO_ROW``.

        ``among`` is a mask of the detections that count.
        """
        by_track = np.argsort(self.tracks.ids, kind="stable")
        ids, rows = self.tracks.ids[by_track], self.rows[by_track]
        if among is not None:
            rows = np.where(np.append(among, False)[rows], rows, NO_ROW)
        fresh = rows != NO_ROW
        fresh[1:] |= ids[1:] != ids[:-1]
        latest = np.empty_like(rows)
        latest[by_track] = rows[np.maximum.accumulate(np.where(fresh, np.arange(len(rows)), 0))]
        return latest
