"""Which detection each track took, for trackers that return shapes only."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import assign_sparse
from trackproof.core.errors import TrackerError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence
from trackproof.trackers.neighbours import nearest_distances, pairs_within

_ROUNDING = 1e-6


def infer_rows(tracks: Sequence, detections: Sequence) -> Ints:
    """For each row of ``tracks``, the row of ``detections`` that it took, or ``NO_ROW``."""
    if len(tracks) == 0 or len(detections) == 0:
        return np.full(len(tracks), NO_ROW)
    if tracks.boxes.shape[1] != detections.boxes.shape[1]:
        raise TrackerError(
            f"the tracks have {tracks.boxes.shape[1]} columns, "
            f"but the detections have {detections.boxes.shape[1]}"
        )
    ours, theirs = _features(tracks), _features(detections)
    starts = np.searchsorted(detections.frames, tracks.frames, side="left")
    stops = np.searchsorted(detections.frames, tracks.frames, side="right")
    if tracks.geometry is Geometry.POINT:
        reach = np.minimum(nearest_distances(ours, theirs, starts, stops), 1e9) * 2
    else:
        reach = np.linalg.norm(sizes(tracks.boxes), axis=1) / 2
    reach += _ROUNDING
    rows, columns, distances = pairs_within(ours, theirs, starts, stops, reach)
    gains = (1 - distances / reach[rows]) ** 2
    return assign_sparse(rows, columns, gains, len(tracks), len(detections))


def _features(shapes: Sequence) -> Floats:
    return np.ascontiguousarray(np.hstack([positions(shapes.boxes), sizes(shapes.boxes) / 2]))
