"""Preparing a user's own detections to be checked and shrunk."""

from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from trackproof.core.arrays import Ints
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.strategies.world import fields_of


def as_scene(recording: Sequence) -> Sequence:
    """Only what a tracker is handed, with detections chained into objects for shrinking."""
    return Sequence(
        frames=recording.frames,
        ids=_chained(recording),
        boxes=recording.boxes,
        first_frame=recording.first_frame,
        length=recording.length,
        scores=recording.scores,
        classes=recording.classes,
        embeddings=recording.embeddings,
        times=recording.time_stamps,
        warps=recording.warps,
    )


def declared_for(scenes: list[Sequence], declared: Declarations) -> Declarations:
    """Declarations that the recordings keep to, whatever the user's say of generated scenes."""
    first = scenes[0]
    scores = np.concatenate(
        [declared.score_range, *(s.scores for s in scenes if s.scores is not None)]
    )
    waits = np.diff([] if first.times is None else first.times)
    wait = np.median(waits) if len(waits) else 0
    return declared.model_copy(
        update={
            "geometry": first.geometry,
            "dimensions": first.boxes.shape[1] if first.geometry is Geometry.POINT else None,
            "image_size": None,
            "top_speed": None,
            "frame_rate": float(1 / wait) if wait > 0 else None,
            "score_range": (float(np.floor(scores.min())), float(np.ceil(scores.max()))),
            "inputs": tuple(sorted(fields_of(first))),
        }
    )


def _chained(recording: Sequence) -> Ints:
    """An identity for each row: that of a near row of the frame before, or else a new one."""
    ids, places = np.arange(len(recording)), positions(recording.boxes)
    reach = sizes(recording.boxes).max(axis=1, initial=0) / 2
    if recording.geometry is Geometry.POINT:
        reach += np.ptp(places, axis=0).max() / 20 if len(places) else 0
    for (first, start), (_, stop) in pairwise(pairwise(recording.offsets.tolist())):
        apart = cdist(places[first:start], places[start:stop])
        gains = np.maximum(reach[start:stop] - apart, 0)
        old, new = linear_sum_assignment(gains, maximize=True)
        near = gains[old, new] > 0
        ids[start + new[near]] = ids[first + old[near]]
    return np.unique(ids, return_inverse=True)[1]
