"""Which object each track follows, however far from it the track's estimate lies.

Errors that are taken only over matches inside a gate can never exceed that gate.
"""

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.metrics.pairs import DEFAULT_DISTANCE, require_alike

# The key among results' extras of the object that each row is known to follow.
FOLLOWS = "follows"

# A track may belong to any object that is at some time among this many nearest to it.
_NEAREST = 3
# A track is near an object within so many typical errors, and always within the least reach.
_REACH = 6.0
_LEAST_REACH_IN_BOX_SIZES = 0.5
# What passing to another object costs. A row at the edge of the reach costs 3.6 or more.
_PASSING = 20.0


def pair_by_identity(truth: Sequence, results: Sequence | Run) -> tuple[Ints, Ints]:
    """Rows of ``truth``, ascending, and the row of the results that follows each.

    In a ``Run`` on identified detections, a track follows the object whose detection it took last,
    and the rows are those of ``run.results``. Otherwise each track's path is compared with the
    objects' paths. Either way, an object has at most one track in a frame.
    """
    results = with_followed_objects(results) if isinstance(results, Run) else results
    wanted = np.flatnonzero((truth.ids >= 0) & truth.considered)
    if len(wanted) == 0 or len(results) == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    require_alike(truth, results)
    paths = _Paths(truth, wanted)
    if FOLLOWS in results.extras:
        rows, ranks = paths.rows_of(results.extras[FOLLOWS], results.frames), np.zeros(len(results))
    else:
        rows, ranks = _by_paths(paths, results)
    best_first = np.argsort(ranks, kind="stable")
    best_first = best_first[rows[best_first] != NO_ROW]
    truth_rows, firsts = np.unique(paths.rows[rows[best_first]], return_index=True)
    return truth_rows, best_first[firsts]


def with_followed_objects(run: Run) -> Sequence:
    """``run.results``, with ``FOLLOWS`` among the extras if its detections have identities."""
    detections, tracks = run.detections, run.tracks
    if not (detections.ids != CLUTTER).any():
        return run.results
    owners = detections.ids
    if detections.duplicate_of is not None:
        owners = np.maximum(owners, detections.duplicate_of)
    taken = run.latest_rows(owners != CLUTTER)[run.reported]
    objects = np.where(taken == NO_ROW, CLUTTER, owners[taken])
    # Of an object's tracks, the one that saw it last; then not by a duplicate; then the first.
    frames = tracks.frames[run.reported]
    order = np.lexsort(
        (detections.ids[taken] == CLUTTER, -detections.frames[taken], objects, frames)
    )
    second = (np.diff(frames[order]) == 0) & (np.diff(objects[order]) == 0)
    objects[order[1:][second]] = CLUTTER
    return run.results.replace(extras={**run.results.extras, FOLLOWS: objects})


class _Paths:
    """Some rows of the truth, in order of object and then of frame."""

    def __init__(self, truth: Sequence, wanted: Ints) -> None:
        self.rows = wanted[np.argsort(truth.ids[wanted], kind="stable")]
        self.identities, self.objects = np.unique(truth.ids[self.rows], return_inverse=True)
        self.frames, boxes = truth.frames[self.rows], truth.boxes[self.rows]
        self.places = positions(boxes)
        self.units, self.least_reach = np.ones(len(boxes)), DEFAULT_DISTANCE
        if truth.geometry is Geometry.BOX:
            self.units = np.sqrt(np.abs(sizes(boxes).prod(axis=1))).clip(1e-9)
            self.least_reach = _LEAST_REACH_IN_BOX_SIZES

    def rows_of(self, identities: Ints, frames: Ints) -> Ints:
        """The place in this order of each of these objects in each of these frames, or NO_ROW."""
        objects = self.identities.searchsorted(identities).clip(max=len(self.identities) - 1)
        known = np.unique(self.frames)
        keys = self.objects * len(known) + known.searchsorted(self.frames)
        rows = keys.searchsorted(objects * len(known) + known.searchsorted(frames))
        rows = rows.clip(max=len(keys) - 1)
        found = (self.identities[self.objects[rows]] == identities) & (self.frames[rows] == frames)
        return np.where(found, rows, NO_ROW)

    def distances(self, rows: Ints, places: Floats) -> Floats:
        apart: Floats = np.linalg.norm(self.places[rows] - places, axis=-1) / self.units[rows]
        return apart


def _by_paths(paths: _Paths, results: Sequence) -> tuple[Ints, Floats]:
    """For each result, a row of ``paths`` or NO_ROW, and how badly its track fits that object."""
    order = np.argsort(results.ids, kind="stable")
    frames, places = results.frames[order], positions(results.boxes)[order]
    # Detections share one ID, or none, and each is a track of its own.
    begins = np.append(True, (np.diff(results.ids[order]) != 0) | (results.ids[order][1:] < 0))
    tracks, starts = np.cumsum(begins) - 1, np.append(np.flatnonzero(begins), len(order))
    neighbours, present = _nearest(paths, frames, places)
    distances = np.where(present, paths.distances(neighbours, places[:, None]), np.inf)
    rows, misfits = np.full(len(order), NO_ROW), np.zeros(len(order))
    if not present.any():
        return rows, misfits

    # False tracks inflate the results' distances, and missed objects the truth's.
    to_results = np.full(len(paths.rows), np.inf)
    np.minimum.at(to_results, neighbours, distances)
    typical = min(np.median(distances[present[:, 0], 0]), np.median(to_results))
    object_starts = paths.objects.searchsorted(np.arange(len(paths.identities) + 1))
    # The nearest object is nearer than a track's own where errors are large, so refine once.
    for _ in range(2):
        reach = max(paths.least_reach, _REACH * typical)
        links = (tracks[:, None] * len(paths.identities) + paths.objects[neighbours])[
            distances < reach
        ]
        owners, candidates = np.divmod(np.unique(links), len(paths.identities))
        _follow(
            (starts, frames, places),
            (object_starts, paths.frames, paths.places),
            paths.units,
            owners.searchsorted(np.arange(len(starts))),
            candidates,
            float(max(typical, reach / 40)),
            float(reach),
            rows,
        )
        # A track that is far from its object and near another has jumped, if only for a frame.
        jumped = (paths.distances(rows, places) >= reach) & (distances[:, 0] < reach)
        rows[jumped & (rows != NO_ROW)] = NO_ROW
        apart = paths.distances(rows, places)
        misfits = _without_strangers(paths, tracks, rows, np.minimum(apart / reach, 1))
        if (rows != NO_ROW).any():
            typical = np.median(apart[rows != NO_ROW])
    back = np.argsort(order)
    return rows[back], misfits[back]


def _nearest(paths: _Paths, frames: Ints, places: Floats) -> tuple[Ints, Bools]:
    """The nearest rows of ``paths`` to each place, and which of them are in its frame."""
    from scipy.spatial import KDTree

    # On a further axis, frames lie too far apart for a neighbour to come from another.
    gap = 4 * max(np.abs(paths.places).max(), np.abs(places).max()) + 1
    known = np.union1d(paths.frames, frames)
    tree = KDTree(np.column_stack([paths.places, gap * known.searchsorted(paths.frames)]))
    spots = np.column_stack([places, gap * known.searchsorted(frames)])
    distances, rows = tree.query(spots, _NEAREST, distance_upper_bound=0.9 * gap)
    present = np.isfinite(distances)
    return np.where(present, rows, 0), present


def _without_strangers(paths: _Paths, tracks: Ints, rows: Ints, shares: Floats) -> Floats:
    """Unpair a track from an object that it mostly is not near, and so only passes by.

    ``shares`` are of the reach. Returns their mean over each row's track and object.
    """
    paired = np.flatnonzero(rows != NO_ROW)
    keys = tracks[paired] * len(paths.identities) + paths.objects[rows[paired]]
    links = np.unique(keys, return_inverse=True)[1]
    counts, means = np.bincount(links), np.zeros(len(rows))
    rows[paired[(2 * np.bincount(links, shares[paired] < 1) <= counts)[links]]] = NO_ROW
    means[paired] = (np.bincount(links, shares[paired]) / counts)[links]
    return means


@kernel
def _follow(
    tracks: tuple[Ints, Ints, Floats],
    objects: tuple[Ints, Ints, Floats],
    units: Floats,
    candidate_starts: Ints,
    candidates: Ints,
    typical: float,
    reach: float,
    rows: Ints,
) -> None:
    """Viterbi's algorithm: the cheapest way for each track to pass among its candidate objects.

    ``tracks`` and ``objects`` are where each one's rows start, their frames, and their places.
    """
    (starts, frames, places), (object_starts, object_frames, object_places) = tracks, objects
    costs = np.zeros(len(candidates))
    cursors, entered = np.empty_like(candidates), np.empty_like(candidates)
    # For each row, the candidate in which its cheapest way ends, and where that way entered it.
    best, since = np.empty_like(frames), np.empty_like(frames)
    for track in range(len(starts) - 1):
        first, stop = candidate_starts[track], candidate_starts[track + 1]
        for c in range(first, stop):
            cursors[c], entered[c] = object_starts[candidates[c]], starts[track]
        least = 0.0
        for n in range(starts[track], starts[track + 1]):
            rows[n], passing, least = NO_ROW, least + _PASSING, np.inf
            for c in range(first, stop):
                if passing < costs[c]:
                    costs[c], entered[c] = passing, n
                last = object_starts[candidates[c] + 1] - 1
                while cursors[c] < last and object_frames[cursors[c]] < frames[n]:
                    cursors[c] += 1
                k, square = cursors[c], reach**2
                if object_frames[k] == frames[n]:
                    apart = 0.0
                    for axis in range(places.shape[1]):
                        apart += ((places[n, axis] - object_places[k, axis]) / units[k]) ** 2
                    square = min(square, apart)
                costs[c] += np.log1p(square / typical**2)
                if costs[c] < least:
                    least, best[n], since[n] = costs[c], c, entered[c]
        if stop == first:
            continue
        # Back along the cheapest way. A cursor only ever moves in one direction.
        chosen, entry = first, starts[track + 1]
        for n in range(starts[track + 1] - 1, starts[track] - 1, -1):
            if n < entry:
                chosen, entry = best[n], since[n]
            lowest = object_starts[candidates[chosen]]
            while cursors[chosen] > lowest and object_frames[cursors[chosen]] > frames[n]:
                cursors[chosen] -= 1
            if object_frames[cursors[chosen]] == frames[n]:
                rows[n] = cursors[chosen]
