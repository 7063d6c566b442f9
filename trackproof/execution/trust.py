"""Whether ``hindsight``'s tracks can stand in for labels.

It tracks every second frame once more. Where motion alone tells objects apart, the same identities
come out; where they dance, or frames lie too far apart, others do.
"""

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER
from trackproof.formats.coverage import closed_up, sampled_frames
from trackproof.trackers.hindsight.observations import ASSUMED_FRAME_RATE
from trackproof.trackers.hindsight.tracker import Hindsight

LEAST_AGREEMENT = 0.7
_LEAST_TRACKED, _LEAST_FRAMES = 100, 4
_TESTED_ROWS = 100_000


def doubt_about(runs: list[Run]) -> str:
    """Why these runs of ``hindsight`` cannot be trusted, as a sentence; empty if they can."""
    tracked = sum(int(np.count_nonzero(run.rows != NO_ROW)) for run in runs)
    if tracked < _LEAST_TRACKED:
        return (
            f"hindsight could follow only {tracked} of the detections, too few to stand in for "
            "labels; it needs more footage."
        )
    if (share := agreement(runs)) >= LEAST_AGREEMENT:
        return ""
    return (
        f"hindsight cannot be trusted on these detections: given every second frame, it finds only "
        f"{share:.0%} of the same identities, and {LEAST_AGREEMENT:.0%} is needed. The objects "
        "move too erratically, or the frames lie too far apart. Embeddings or a higher frame rate "
        "may help; otherwise only labels can judge a tracker here."
    )


def agreement(runs: list[Run]) -> float:
    """How far the identities hold at half the frame rate, from 0 to 1."""
    parts = [_overlaps(run) for run in runs if len(run.tracks)]
    weights = [len(run.tracks) for run in runs if len(run.tracks)]
    return float(np.average(parts, weights=weights)) if parts else 0.0


def identities(run: Run) -> Ints:
    """The track that took each detection, or ``CLUTTER``."""
    ids = np.full(len(run.detections), CLUTTER)
    took = run.rows != NO_ROW
    ids[run.rows[took]] = run.tracks.ids[took]
    return ids


def _overlaps(run: Run) -> float:
    """The mean, over detections, of the IoU of their two tracks as sets of detections."""
    detections = run.detections.replace(ids=identities(run))
    if (frames := sampled_frames(detections)) is not None:
        detections = closed_up(detections, frames)
    if (spare := len(detections) - _TESTED_ROWS) > 0:
        detections = detections.clip(*detections.frames[[spare // 2, -(spare // 2) - 1]] + [0, 1])
    if detections.length < _LEAST_FRAMES:
        return 0.0
    timed = detections.replace(frame_rate=detections.frame_rate or ASSUMED_FRAME_RATE)
    halved = closed_up(timed, detections.first_frame + np.arange(0, detections.length, 2))
    first, second = halved.ids, identities(Hindsight().track_sequence(halved))
    both = (first != CLUTTER) & (second != CLUTTER)
    if not both.any():
        return 0.0
    (ours, theirs), shared = np.unique([first[both], second[both]], axis=1, return_counts=True)
    sizes = (
        np.bincount(first[first != CLUTTER])[ours] + np.bincount(second[second != CLUTTER])[theirs]
    )
    return float(np.average(shared / (sizes - shared), weights=shared))
