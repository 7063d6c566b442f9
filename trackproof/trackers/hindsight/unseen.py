"""The frames in which an object was likely there, before it was first detected and after.

Where tracks stand in for labels, each is carried straight on at both ends, for as long as the
average track goes undetected and at most a second. Labels follow an object that the detector has
lost, and without this a tracker would be blamed for doing the same.
"""

import numpy as np

from trackproof.core.geometry import Geometry, positions
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.observations import frames_in

_MOST_SECONDS, _COURSE_SECONDS = 1.0, 0.4


def unseen_frames(run: Run) -> int:
    """For how many frames the average track goes undetected."""
    if not len(run.tracks):
        return 0
    ids = run.tracks.ids
    undetected = np.bincount(ids, run.rows == NO_ROW)[np.bincount(ids) > 0]
    return int(np.minimum(undetected, frames_in(run.tracks, _MOST_SECONDS)).mean())


def with_unseen_ends(tracks: Sequence, reach: int) -> Sequence:
    """The tracks, each carried straight on at both ends for ``reach`` frames."""
    if not (len(tracks) and reach):
        return tracks
    order = np.argsort(tracks.ids, kind="stable")
    firsts = np.flatnonzero(np.diff(tracks.ids[order], prepend=0))
    lasts = np.append(firsts[1:], len(order)) - 1
    spans = np.minimum(lasts - firsts, frames_in(tracks, _COURSE_SECONDS, 2))

    ends, inner = order[np.r_[firsts, lasts]], order[np.r_[firsts + spans, lasts - spans]]
    moves = positions(tracks.boxes[ends]) - positions(tracks.boxes[inner])
    moves /= np.maximum(np.tile(spans, 2), 1)[:, None]
    shifts = np.zeros_like(tracks.boxes[ends])
    if tracks.geometry is Geometry.BOX:
        moves = np.tile(moves, 2)
    shifts[:, : moves.shape[1]] = moves
    end, steps = np.indices((len(ends), reach)).reshape(2, -1) + np.array([[0], [1]])
    frames = tracks.frames[ends[end]] + np.where(end < len(firsts), -steps, steps)
    inside = (frames >= tracks.first_frame) & (frames < tracks.first_frame + tracks.length)
    boxes = tracks.boxes[ends[end]] + shifts[end] * steps[:, None]
    return tracks.select(
        np.r_[np.arange(len(tracks)), ends[end[inside]]],
        frames=np.r_[tracks.frames, frames[inside]],
        boxes=np.vstack([tracks.boxes, boxes[inside]]),
    )
