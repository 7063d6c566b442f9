"""What one detector's other sequences say about a sequence that has hardly any objects."""

from dataclasses import replace

import numpy as np

from trackproof.core.arrays import Bools, Floats
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run

_BANDS, _LEAST_ROWS = 20, 1000
# A score is good if its detections are tracked this often, beside those of the best scores.
_GOOD_SHARE = 0.85
_FEW_GOOD, _LEAST_GOOD_ROWS = 0.1, 2


def without_false_tracks(runs: list[Run]) -> list[Run]:
    """In a sequence with few good scores, keep only the tracks that have some.

    Alone, ``hindsight`` takes each sequence's best scores for objects, even if there are none.
    """
    scores = [run.detections.scores for run in runs if run.detections.scores is not None]
    if len(runs) < 2 or len(scores) < len(runs) or sum(map(len, scores)) < _LEAST_ROWS:
        return runs
    tracked = [np.bincount(run.rows + 1, minlength=len(run.detections) + 1)[1:] for run in runs]
    pooled = np.concatenate(scores)
    edges = np.unique(np.quantile(pooled, np.arange(_BANDS) / _BANDS, method="lower"))
    bands = np.searchsorted(edges, pooled, "right") - 1
    shares = np.bincount(bands, np.concatenate(tracked)) / np.bincount(bands)
    poor = np.flatnonzero(shares < _GOOD_SHARE * shares[-1])
    least = edges[poor[-1] + 1 if len(poor) else 0]

    def checked(run: Run, own: Floats) -> Run:
        if not len(run.tracks) or (own >= least).mean() >= _FEW_GOOD:
            return run
        is_good = (run.rows != NO_ROW) & (own[run.rows] >= least)
        return with_tracks(run, np.bincount(run.tracks.ids, is_good) >= _LEAST_GOOD_ROWS)

    return list(map(checked, runs, scores))


def with_tracks(run: Run, wanted: Bools) -> Run:
    """Only the tracks at whose IDs ``wanted`` is true."""
    kept = wanted[run.tracks.ids]
    tracks, rows = run.tracks.select(kept), run.rows[kept]
    return replace(run, tracks=tracks, rows=rows, reported=run.reported[kept])
