"""Where a detector reports one object twice, and its track passes from one box to the other.

The old track then ends a few frames after the new one begins, so no link could join them.
"""

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.geometry import Geometry
from trackproof.core.overlap import overlapping_boxes
from trackproof.trackers.hindsight.chains import Chains
from trackproof.trackers.hindsight.observations import Observations, shapes_of

_SECONDS, _LEAST_FRAMES, _LEAST_IOU = 0.3, 3, 0.4


def doubled_rows(seen: Observations, chains: Chains) -> Ints:
    """Of each track that begins on top of one about to end, the rows until that one has ended."""
    if not seen.is_of_boxes or len(chains.lengths) < 2:
        return chains.rows[:0]
    steps, tracks = seen.steps[chains.rows], chains.tracks
    first, last = seen.steps[chains.heads], seen.steps[chains.tails]
    closing = last[tracks] - steps < seen.frames_in(_SECONDS, _LEAST_FRAMES)
    rows = np.concatenate([chains.heads, chains.rows[closing]])
    boxes = shapes_of(seen.values[rows], Geometry.BOX, None)
    # With the frames side by side, only boxes of one frame overlap.
    boxes[:, ::2] += np.ptp(boxes[:, ::2]) * seen.steps[rows, None]
    new, places, _ = overlapping_boxes(boxes[: len(first)], boxes[len(first) :], _LEAST_IOU)
    old = tracks[closing][places]
    follows = (first[old] < first[new]) & (last[old] < last[new])
    np.maximum.at(first, new[follows], last[old[follows]] + 1)
    doubled: Ints = chains.rows[steps < first[tracks]]
    return doubled
