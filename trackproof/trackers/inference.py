"""Which detection each track took, for trackers that return shapes only."""

import math

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import assign_sparse
from trackproof.core.compiled import kernel
from trackproof.core.errors import TrackerError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence


@kernel
def _distance(a: Floats, i: int, b: Floats, j: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += (a[i, axis] - b[j, axis]) * (a[i, axis] - b[j, axis])
    return math.sqrt(total)


@kernel
def nearest_distances(a: Floats, b: Floats, starts: Ints, stops: Ints) -> Floats:
    """The distance to the nearest row; infinity where there is none."""
    nearest = np.empty(len(a))
    for i in range(len(a)):
        nearest[i] = np.inf
        for j in range(starts[i], stops[i]):
            if abs(a[i, 0] - b[j, 0]) < nearest[i]:
                nearest[i] = min(nearest[i], _distance(a, i, b, j))
    return nearest


@kernel
def pairs_within(
    a: Floats, b: Floats, starts: Ints, stops: Ints, reach: Floats
) -> tuple[Ints, Ints, Floats]:
    """Every pair nearer than ``reach[i]``: rows of ``a`` (ascending), rows of ``b``, distances."""
    capacity = 2 * len(a)
    while True:
        rows, columns = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
        distances = np.empty(capacity)
        count = 0
        for i in range(len(a)):
            for j in range(starts[i], stops[i]):
                if abs(a[i, 0] - b[j, 0]) < reach[i]:
                    distance = _distance(a, i, b, j)
                    if distance < reach[i]:
                        if count < capacity:
                            rows[count], columns[count], distances[count] = i, j, distance
                        count += 1
        if count <= capacity:
            return rows[:count], columns[:count], distances[:count]
        capacity = count


# A pair is believed within this many times the tracker's usual residual, the track's last one, or
# the track's swerve: its distance from the line through its last two places.
_RESIDUALS, _LAGS, _SWERVES = 4.0, 1.5, 2.0
# Of a coordinate, for trackers that compute in single precision; and of a size, for those that
# round to whole pixels.
_ROUNDING = 1e-6
_SLACK = 0.03


def infer_rows(tracks: Sequence, detections: Sequence) -> Ints:
    """For each row of ``tracks``, the row of ``detections`` that it took, or ``NO_ROW``.

    Tracks are paired one to one with detections of like position and size. A track that coasts
    past a detection could be paired with it too, so a pair is dropped if it is much further apart
    than is usual for this tracker while the track kept to its course.
    """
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
    rounding = _ROUNDING * (1 + _lengths(ours))
    if tracks.geometry is Geometry.POINT:
        nearest = nearest_distances(ours, theirs, starts, stops)
        scale, slack = np.ones(len(tracks)), rounding
        reach = _RESIDUALS * np.where(np.isfinite(nearest), nearest, 0) + rounding
    else:
        scale = reach = _lengths(sizes(tracks.boxes)) / 2 + rounding
        slack = _SLACK * scale + rounding
    rows, columns, distances = pairs_within(ours, theirs, starts, stops, reach)
    gains = (1 - distances / reach[rows]) ** 2

    def assign(allowed: Bools | slice) -> Ints:
        return assign_sparse(
            rows[allowed], columns[allowed], gains[allowed], len(ours), len(theirs)
        )

    taken = assign(slice(None))
    residuals = np.where(taken == NO_ROW, np.inf, _lengths(ours - theirs[taken]) / scale)
    before = _previous_rows(tracks)
    listed = before != NO_ROW
    moves = (ours - ours[before]) * listed[:, None]
    swerves = np.where(listed, _lengths(moves - moves[before]), np.inf)
    # A filter that lags behind a manoeuvre keeps its residual from frame to frame, and is bent.
    lagging = listed & (swerves > rounding) & (taken[before] != NO_ROW)
    usual = np.maximum(
        _RESIDUALS * _usual(residuals, tracks.ids), np.where(lagging, _LAGS * residuals[before], 0)
    )
    if tracks.geometry is Geometry.POINT:
        slack = slack + _lengths(moves)
    limit = np.maximum(usual * scale, _SWERVES * swerves) + slack
    return assign(distances <= limit[rows])


def _features(shapes: Sequence) -> Floats:
    """Position and half sizes. Yaw is left out, since trackers turn it by pi at will."""
    return np.ascontiguousarray(np.hstack([positions(shapes.boxes), sizes(shapes.boxes) / 2]))


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def _usual(residuals: Floats, ids: Ints) -> Floats:
    """For each row, the lower quartile of its track's residuals, or the median of all if more."""
    finite = np.isfinite(residuals)
    if not finite.any():
        return np.zeros(len(ids))
    _, track, counts = np.unique(ids, return_inverse=True, return_counts=True)
    paired = np.bincount(track, weights=finite).astype(np.int64)
    quartiles = np.cumsum(counts) - counts + np.maximum(paired - 1, 0) // 4
    own = residuals[np.lexsort((residuals, track))[quartiles]]
    usual: Floats = np.maximum(own, np.quantile(residuals[finite], 0.5, method="lower"))[track]
    return usual


def _previous_rows(tracks: Sequence) -> Ints:
    """For each row, that of the same track in the frame before, or ``NO_ROW``."""
    order = np.argsort(tracks.ids, kind="stable")
    follows = (np.diff(tracks.ids[order]) == 0) & (np.diff(tracks.frames[order]) == 1)
    before = np.full(len(order), NO_ROW)
    before[order[1:]] = np.where(follows, order[:-1], NO_ROW)
    return before
