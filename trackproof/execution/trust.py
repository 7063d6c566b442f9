"""Whether ``hindsight``'s tracks can stand in for labels, sequence by sequence.

It tracks every second frame once more, and sees which identities come out the same. That some
change in a long, busy scene does no harm, since scores are taken over several draws of the truth.
Rankings do go wrong where identities do not last even a few frames, or where objects dance.
"""

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER
from trackproof.core.wording import first_few
from trackproof.formats.coverage import closed_up, sampled_frames
from trackproof.trackers.hindsight.observations import ASSUMED_FRAME_RATE
from trackproof.trackers.hindsight.tracker import Hindsight, run_of

_LEAST_TRACKED, _LEAST_FRAMES = 100, 4
_TESTED_ROWS = 100_000
# Identities must agree this far over a few frames.
_LEAST_AGREEMENT, _FEW_FRAMES = 0.8, 30
# Dancers forget their velocity within so many seconds, and must agree this far over many.
_DANCE_SECONDS, _DANCE_AGREEMENT, _MANY_SECONDS = 2.2, 0.85, 30.0
# The sequences in doubt may have this share of the detections that were followed.
_MOST_IN_DOUBT = 0.25

_SPARSE = "the frames lie too far apart for how the objects move"
_ERRATIC = "the objects move too erratically to be told apart where they meet"


def doubt_about(runs: list[Run]) -> str:
    """Why these runs of ``hindsight`` cannot be trusted, as a sentence; empty if they can."""
    tracked = sum(map(_followed, runs))
    if tracked < _LEAST_TRACKED:
        return (
            f"hindsight could follow only {tracked} of the detections, too few to stand in for "
            "labels; it needs more footage."
        )
    runs = sorted((run for run in runs if len(run.tracks)), key=_followed, reverse=True)
    doubted = [(run, reason) for run in runs if (reason := _reason_to_doubt(run))]
    if sum(_followed(run) for run, _ in doubted) <= _MOST_IN_DOUBT * tracked:
        return ""
    where, remedy = "these detections", ""
    if len(doubted) < len(runs):
        where = first_few([run.detections.name for run, _ in doubted])
        remedy = " It can on the other sequences, if you give it those alone."
    if any(run.detections.time_stamps is None for run, _ in doubted):
        remedy += f" It assumed {ASSUMED_FRAME_RATE:g} frames a second; --frame-rate corrects that."
    return (
        f"hindsight cannot be trusted on {where}: {doubted[0][1]}.{remedy} Embeddings or a higher "
        "frame rate may help; otherwise only labels can judge a tracker here."
    )


def identities(run: Run) -> Ints:
    """The track that took each detection, or ``CLUTTER``."""
    ids = np.full(len(run.detections), CLUTTER)
    took = run.rows != NO_ROW
    ids[run.rows[took]] = run.tracks.ids[took]
    return ids


def _followed(run: Run) -> int:
    return int(np.count_nonzero(run.rows != NO_ROW))


def _reason_to_doubt(run: Run) -> str:
    detections = run.detections.replace(ids=identities(run))
    if (frames := sampled_frames(detections)) is not None:
        detections = closed_up(detections, frames)
    if (spare := len(detections) - _TESTED_ROWS) > 0:
        detections = detections.clip(*detections.frames[[spare // 2, -(spare // 2) - 1]] + [0, 1])
    timed = detections.replace(frame_rate=detections.frame_rate or ASSUMED_FRAME_RATE)
    halved = closed_up(timed, detections.first_frame + np.arange(0, detections.length, 2))
    if detections.length < _LEAST_FRAMES or (linker := Hindsight().link(halved)) is None:
        return _SPARSE
    first, second = halved.ids, identities(run_of(halved, linker))
    seen, model = linker.seen, linker.dynamics
    memory = 2 * model.speed[:2].sum() / model.agility[:2].sum()
    stretches = seen.steps // seen.frames_in(_MANY_SECONDS)
    if memory < _DANCE_SECONDS and _agreement(first, second, stretches) < _DANCE_AGREEMENT:
        return _ERRATIC
    if _agreement(first, second, 2 * seen.steps // _FEW_FRAMES) < _LEAST_AGREEMENT:
        return _SPARSE
    return ""


def _agreement(first: Ints, second: Ints, stretches: Ints) -> float:
    """The mean, over detections, of the IoU of their two tracks as sets of a stretch's rows."""
    both = (first != CLUTTER) & (second != CLUTTER)
    if not both.any():
        return 0.0
    first, second = (
        np.unique(ids * (stretches[-1] + 1) + stretches, return_inverse=True)[1]
        for ids in (first, second)
    )
    (ours, theirs), shared = np.unique([first[both], second[both]], axis=1, return_counts=True)
    sizes = np.bincount(first)[ours] + np.bincount(second)[theirs]
    return float(np.average(shared / (sizes - shared), weights=shared))
