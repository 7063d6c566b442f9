"""Several plausible truths in place of one, so that a tracker gains nothing by resembling ours.

Each draw has links of its own, and leaves out a share of the rows that rest on weak scores. A
score over all the draws then weighs each link and each row by how likely it is.
"""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.linking import Linker
from trackproof.trackers.hindsight.observations import frames_in
from trackproof.trackers.hindsight.pooling import with_tracks
from trackproof.trackers.hindsight.tracker import run_of
from trackproof.trackers.hindsight.unseen import unseen_frames, with_unseen_ends

# In long footage the luck of single links evens out, so it gets fewer draws.
_MOST_DRAWS, _MOST_ROWS = 8, 1_000_000
# Scores count as shares of this quantile, and as their mean over so many seconds on each side.
_BEST_SCORES, _SECONDS = 0.9, 0.5
# Fitted: the chance that labels have an object there is a power of that mean.
_CHANCE_AT_BEST, _CHANCE_POWER = 1.08, 0.4
_GOLDEN, _SILVER = (5**0.5 - 1) / 2, 2**0.5 - 1


def draw_count(detections: list[Sequence]) -> int:
    return min(_MOST_DRAWS, max(_MOST_ROWS // (sum(map(len, detections)) + 1), 1))


def redraw(run: Run, linker: Linker | None, count: int) -> list[Run]:
    """``count`` runs: this one, and others with links drawn afresh."""
    if linker is None or not len(run.tracks):
        return [run] * count
    lucks = map(np.random.default_rng, range(1, count))
    return [run, *(run_of(run.detections, linker.redrawn(luck)) for luck in lucks)]


def likeliest_truths(runs: list[Run]) -> list[Sequence]:
    """For each of one detector's sequences, the tracks that are more likely objects than not."""
    scale = _scale(runs)

    def likely(run: Run) -> Sequence:
        if (chances := _with_chances(run, *scale).scores) is not None:
            run = with_tracks(run, np.bincount(run.tracks.ids, chances - 0.5) >= 0)
        return with_unseen_ends(run.tracks, unseen_frames(run))

    return list(map(likely, runs))


def as_truths(draws: list[list[Run]]) -> list[tuple[Sequence, ...]]:
    """From the runs of each draw, over all of one detector's sequences, each sequence's truths."""
    scale, reaches = _scale(draws[0]), list(map(unseen_frames, draws[0]))
    truths = (
        [
            _thinned(with_unseen_ends(_with_chances(run, *scale), reach), number)
            for run, reach in zip(runs, reaches, strict=True)
        ]
        for number, runs in enumerate(draws)
    )
    return list(zip(*truths, strict=True))


def _scale(runs: list[Run]) -> tuple[float, float]:
    """The scores that mean no object, and a certain one."""
    scored = [(run, scores) for run in runs if (scores := run.detections.scores) is not None]
    tracked = np.concatenate(
        [[], *(scores[run.rows[run.rows != NO_ROW]] for run, scores in scored)]
    )
    if not len(tracked):
        return 0.0, 0.0
    return min(scores.min(initial=0) for _, scores in scored), np.quantile(tracked, _BEST_SCORES)


def _with_chances(run: Run, none: float, certain: float) -> Sequence:
    """The tracks, with the chance of each row as its score."""
    tracks, scores = run.tracks, run.detections.scores
    if scores is None or certain <= none or not len(tracks):
        return tracks
    order = np.argsort(tracks.ids, kind="stable")
    rows, places = run.rows[order], np.arange(len(order))
    seen = np.flatnonzero(rows != NO_ROW)
    shares = np.minimum((scores[rows[seen]] - none) / (certain - none), 1)
    sums = np.append(0, np.cumsum(np.interp(places, seen, shares)))
    stops = np.cumsum(lengths := np.bincount(tracks.ids))
    reach = frames_in(tracks, _SECONDS)
    starts = np.maximum(places - reach, np.repeat(stops - lengths, lengths))
    stops = np.minimum(places + reach + 1, np.repeat(stops, lengths))
    chances: Floats = np.empty(len(order))
    chances[order] = ((sums[stops] - sums[starts]) / (stops - starts)) ** _CHANCE_POWER
    return tracks.replace(scores=_CHANCE_AT_BEST * chances)


def _thinned(tracks: Sequence, number: int) -> Sequence:
    """Irrational steps leave out rows more evenly than luck, in a track and over the draws."""
    if tracks.scores is None:
        return tracks
    dice = ((tracks.frames + number) * _GOLDEN + tracks.ids * _SILVER) % 1
    return tracks.select(dice < tracks.scores, scores=None)
