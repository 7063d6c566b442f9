"""``hindsight``'s tracks, made whole where they break for the same reasons as a tracker's.

It links what moves as the other objects do, which is right for a score. But identities break just
where something does not: at a duplicate, a swerve or a jolt. If both broke there, no switch would
be seen. So two tracks on one spot become one, and so do a track that ends in plain view and one
that begins beside it.
"""

import numpy as np
from scipy.spatial import KDTree

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED, assign_greedily
from trackproof.core.geometry import YAW, Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.metrics.matching import chains_of
from trackproof.metrics.pairs import find_pairs
from trackproof.trackers.hindsight.observations import ASSUMED_FRAME_RATE
from trackproof.workflows.explain.shapes import extents_of, places_of, weak_below

# Two tracks are of one object if they are this similar in this share of the frames that they share.
_COPY_SIMILARITY, _COPY_SHARE = 0.6, 0.8
# A detection that is this similar to a track is accounted for.
_COVERED = 0.3
# How far a loose end may be from its sequel: in seconds, in its own sizes, and in the logarithm of
# each size.
_MOST_SECONDS, _REACH, _MOST_GROWTH = 0.5, 2.5, 0.1
_PACE_FRAMES, _NEIGHBOURS = 3, 4


def made_whole(tracks: Sequence, detections: Sequence) -> Sequence:
    """``tracks`` must have a row in every frame from the first of each to its last."""
    if not len(tracks):
        return tracks
    return _joined(_without_copies(tracks), detections)


def _without_copies(tracks: Sequence) -> Sequence:
    """A copy goes, and where it outlasts its original, it carries on with that one's ID."""
    ids = np.unique(tracks.ids, return_inverse=True)[1]
    firsts, lasts = (tracks.frames[rows] for rows in _ends(ids)[:2])
    pairs = find_pairs(tracks, tracks)
    alike = (pairs.similarities >= _COPY_SIMILARITY) & (pairs.rows != pairs.columns)
    both = np.array([ids[pairs.rows[alike]], ids[pairs.columns[alike]]])
    (older, copy), counts = np.unique(both, axis=1, return_counts=True)
    age = np.argsort(np.lexsort((-lasts, firsts)))
    shared = np.minimum(lasts[older], lasts[copy]) - firsts[copy] + 1
    is_copy = (age[older] < age[copy]) & (counts >= _COPY_SHARE * shared)

    shown_from = firsts.copy()
    inside = is_copy & (lasts[copy] <= lasts[older])
    shown_from[copy[inside]] = lasts[copy[inside]] + 1
    goes_on = is_copy & ~np.isin(older, copy[inside]) & ~np.isin(copy, copy[inside])
    count, gains = len(firsts), counts[goes_on].astype(float)
    earlier = assign_greedily(copy[goes_on], older[goes_on], gains, count, count)
    shown_from[earlier != UNASSIGNED] = lasts[earlier[earlier != UNASSIGNED]] + 1
    kept = tracks.frames >= shown_from[ids]
    return tracks.select(kept, ids=chains_of(earlier)[ids[kept]])


def _joined(tracks: Sequence, detections: Sequence) -> Sequence:
    """Each good detection that no track covers is a piece too, which may carry a track on."""
    is_sure, strays = _in_plain_view(tracks, detections)
    ids = np.unique(tracks.ids, return_inverse=True)[1]
    count = int(ids.max()) + 1
    ids = np.append(ids, count + np.arange(len(strays)))
    frames = np.append(tracks.frames, detections.frames[strays])
    boxes = np.concatenate([tracks.boxes, detections.boxes[strays]])
    is_sure = np.append(is_sure, np.ones(len(strays), bool))

    heads, tails, before_tails = _ends(ids)
    spans = np.maximum(frames[tails] - frames[before_tails], 1)
    paces = (places_of(boxes[tails]) - places_of(boxes[before_tails])) / spans[:, None]
    longest = max(round(_MOST_SECONDS * (tracks.frame_rate or ASSUMED_FRAME_RATE)), 2)
    earlier = np.full(len(heads), UNASSIGNED)
    for gap in range(1, longest + 1):
        ends = np.setdiff1d(np.flatnonzero(is_sure[tails]), earlier)
        starts = np.flatnonzero(is_sure[heads] & (earlier == UNASSIGNED))
        old, new = tails[ends], heads[starts]
        found = _sequels(boxes[old], frames[old] + gap, gap * paces[ends], boxes[new], frames[new])
        earlier[starts[found[found != UNASSIGNED]]] = ends[found != UNASSIGNED]

    chains = chains_of(earlier)
    linked = np.flatnonzero((earlier != UNASSIGNED) & np.isin(chains, chains[:count]))
    old, new = tails[earlier[linked]], heads[linked]
    rows = np.flatnonzero(np.isin(chains, chains[:count])[ids])
    gaps = frames[new] - frames[old]
    link = np.repeat(np.arange(len(gaps)), gaps - 1)
    steps = np.arange(len(link)) - np.searchsorted(link, link) + 1
    filled = boxes[old[link]] + (steps / gaps[link])[:, None] * (boxes[new] - boxes[old])[link]
    if tracks.geometry is Geometry.CUBOID:
        filled[:, YAW] = boxes[old[link], YAW]
    objects = np.append(chains[ids[rows]], chains[ids[old[link]]])
    # An object's other columns, such as its class, are those of its first piece that is a track.
    origins = np.zeros(len(heads), np.int64)
    origins[chains[:count][::-1]] = heads[:count][::-1]
    return tracks.select(
        origins[objects],
        frames=np.append(frames[rows], frames[old[link]] + steps),
        ids=objects + 1,
        boxes=np.concatenate([boxes[rows], filled]),
    )


def _in_plain_view(tracks: Sequence, detections: Sequence) -> tuple[Bools, Ints]:
    """Which rows of the tracks have a good score, and the good detections that are on no track."""
    pairs = find_pairs(tracks, detections)
    on = pairs.similarities >= _COVERED
    is_covered, is_good = np.zeros(len(detections), bool), np.ones(len(detections), bool)
    is_covered[pairs.columns[on]] = True
    if detections.scores is not None and is_covered.any():
        is_good = detections.scores >= weak_below(float(np.median(detections.scores[is_covered])))
    is_sure = np.zeros(len(tracks), bool)
    is_sure[pairs.rows[(pairs.similarities >= _COPY_SIMILARITY) & is_good[pairs.columns]]] = True
    return is_sure, np.flatnonzero(is_good & ~is_covered)


def _ends(ids: Ints) -> tuple[Ints, Ints, Ints]:
    """For IDs from 0 up, the first row of each, its last, and one shortly before that."""
    order, lengths = np.argsort(ids, kind="stable"), np.bincount(ids)
    lasts = np.cumsum(lengths) - 1
    nearly = lasts - np.minimum(lengths - 1, _PACE_FRAMES)
    return order[lasts - lengths + 1], order[lasts], order[nearly]


def _sequels(old: Floats, due: Ints, moves: Floats, new: Floats, frames: Ints) -> Ints:
    """For each old shape, the new one that is where and when it is due, or ``UNASSIGNED``."""
    if not (len(old) and len(new)):
        return np.full(len(old), UNASSIGNED)
    expected, places = places_of(old) + moves, places_of(new)
    far = 4 * np.ptp(np.concatenate([expected, places]), axis=0).sum() + 1
    tree = KDTree(np.column_stack([places, frames * far]))
    nearest = np.asarray(
        tree.query(np.column_stack([expected, due * far]), _NEIGHBOURS, 0, 2, far)[1]
    )
    ends, starts = np.nonzero(nearest < len(new))[0], nearest[nearest < len(new)]
    apart = np.linalg.norm((places[starts] - expected[ends]) / extents_of(old[ends]), axis=1)
    growth = np.abs(np.log((sizes(new[starts]) + 1e-9) / (sizes(old[ends]) + 1e-9)))
    misfits = np.column_stack([apart / _REACH, growth / _MOST_GROWTH])
    fit = (misfits < 1).all(axis=1) & (frames[starts] == due[ends])
    return assign_greedily(ends[fit], starts[fit], -misfits[fit].sum(axis=1), len(old), len(new))
