"""Average precision as COCO defines it (Lin et al. 2014), and as pycocotools computes it."""

from dataclasses import dataclass

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Floats
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import Indices, find_pairs
from trackproof.metrics.regions import covered_shares

THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
_AT_50, _AT_75 = 0, 5


@dataclass(frozen=True, eq=False)
class DetectionCounts(Addable):
    """What became of every detection. Added together, sequences share one ranking by score.

    Attributes:
        scores: For each sequence, ``(N,)``.
        hits: For each sequence, ``(10, N)``: at each of ``THRESHOLDS``, whether it matched.
        excused: Likewise, whether it lies in an ignore region.
    """

    truth_rows: int = 0
    scores: tuple[Floats, ...] = ()
    hits: tuple[Bools, ...] = ()
    excused: tuple[Bools, ...] = ()

    def precisions(self) -> Floats:
        """``(10, 101)``: at each threshold, the best precision at each of ``RECALLS`` or above."""
        table = np.zeros((len(THRESHOLDS), len(RECALLS)))
        if not self.truth_rows:
            return table
        order = np.argsort(-np.concatenate(self.scores), kind="stable")
        for row, hits, excused in zip(
            table, np.hstack(self.hits), np.hstack(self.excused), strict=True
        ):
            # Precision peaks only at hits, so the rows between them need no place.
            ranks = np.flatnonzero(hits[order[(hits | ~excused)[order]]]) + 1
            found = np.arange(1, len(ranks) + 1)
            best = np.maximum.accumulate((found / ranks)[::-1])[::-1]
            row[:] = np.append(best, 0)[np.searchsorted(found / self.truth_rows, RECALLS)]
        return table

    def as_dict(self) -> dict[str, float | None]:
        """AP over the ten thresholds, and at 0.5 and 0.75; None where there is no truth."""
        means = self.precisions().mean(axis=1)
        figures = {"AP": means.mean(), "AP50": means[_AT_50], "AP75": means[_AT_75]}
        return {name: float(value) if self.truth_rows else None for name, value in figures.items()}


def average_precision(
    truth: Sequence, detections: Sequence, *, max_detections: int | None = None
) -> DetectionCounts:
    """Match boxes or cuboids from the highest score down, whatever their IDs and classes.

    Truth that is ``ignored`` is an ignore region (COCO's ``iscrowd``). It excuses every unmatched
    detection that has at least the threshold's share of itself inside.

    Args:
        max_detections: Keep only this many in each frame. COCO keeps 100, which is fewer than
            the people in a crowded frame, so there is no limit by default.
    """
    if truth.geometry is Geometry.POINT:
        raise InputError("AP needs overlaps, and points have none; score them with GOSPA")
    if max_detections is not None and max_detections < 1:
        raise InputError(f"max_detections must be at least 1, not {max_detections}")
    scores = np.ones(len(detections)) if detections.scores is None else detections.scores
    order = np.lexsort((-scores, detections.frames))
    if max_detections is not None:
        ranks = np.arange(len(order)) - np.searchsorted(detections.frames, detections.frames)
        order = order[ranks < max_detections]
    ranked = detections.select(order, embeddings=None, extras={})
    objects = truth.without_ignored()
    pairs = find_pairs(objects, ranked)
    close = np.flatnonzero(pairs.similarities >= THRESHOLDS[0])
    # By detection, then from the best overlap down; of equal ones, the later truth row first.
    close = close[np.lexsort((-close, -pairs.similarities[close], pairs.columns[close]))]
    hits = np.zeros((len(THRESHOLDS), len(ranked)), bool)
    taken = np.zeros((len(THRESHOLDS), len(objects)), bool)
    _take_in_turn(pairs.rows[close], pairs.columns[close], pairs.similarities[close], taken, hits)
    excused = covered_shares(truth.select(~truth.considered), ranked) >= THRESHOLDS[:, None]
    return DetectionCounts(len(objects), (scores[order],), (hits,), (excused,))


@kernel
def _take_in_turn(rows: Indices, columns: Indices, ious: Floats, taken: Bools, hits: Bools) -> None:
    for level in range(len(THRESHOLDS)):
        for pair in range(len(rows)):
            row, column = rows[pair], columns[pair]
            if ious[pair] >= THRESHOLDS[level] and not (taken[level, row] or hits[level, column]):
                taken[level, row] = hits[level, column] = True
