"""Jolts of the camera that break every link at once, and so leave no track to measure them by."""

import numpy as np
from scipy.spatial import KDTree

from trackproof.core.arrays import Floats, Ints
from trackproof.trackers.hindsight.camera import BACKWARDS, FORWARDS
from trackproof.trackers.hindsight.chains import Chains
from trackproof.trackers.hindsight.observations import Observations

_LEAST_WITNESSES, _AGREEING_SHARE = 2, 0.6
# A frame is examined if this share of its links is missing or leaps, and more than is usual.
_BROKEN_SHARE, _TIMES_USUAL = 0.25, 3.0
_MOST_PROPOSERS, _MOST_VOTERS = 6, 60
# In sizes of a box, and for sizes as a logarithm. Other shapes may be off by one of their units.
_TOLERANCE = 0.3


def find_jolts(seen: Observations, chains: Chains) -> dict[int, Floats]:
    """The frames into which everything moves at once by much more than before, and by how much."""
    frames = len(seen.times)
    counts = np.bincount(seen.steps, minlength=frames)
    starts = np.append(0, counts.cumsum())
    broken = np.append(chains.tails, _before_leaps(seen, chains))
    ending = np.bincount(seen.steps[broken], minlength=frames)
    share = max(_BROKEN_SHARE, _TIMES_USUAL * len(broken) / len(seen.steps))
    is_broken = ending >= np.maximum(_LEAST_WITNESSES, min(share, _AGREEING_SHARE) * counts)
    is_broken[1:] &= ~is_broken[:-1]
    jolts = {}
    for step in np.flatnonzero(is_broken[1:-1]) + 2:
        earlier, old, new = (np.arange(*starts[k : k + 2]) for k in range(step - 2, step + 1))
        if (shift := _common_shift(seen, old, new)) is not None:
            steady = _common_shift(seen, earlier, old)
            jolt = shift if steady is None else shift - steady
            if np.linalg.norm(jolt) > 2 * np.median(_reach(seen, old)):
                jolts[int(step)] = jolt
    return jolts


def _before_leaps(seen: Observations, chains: Chains) -> Ints:
    """The rows after which a track leaps off its course, as where it was linked across a jolt."""
    rows = chains.rows[1:-1]
    bends = np.hypot(*(np.diff(seen.values[chains.rows, axis], 2) for axis in range(2)))
    leaps: Ints = rows[(chains.tracks[2:] == chains.tracks[:-2]) & (bends > 2 * _reach(seen, rows))]
    return leaps


def _common_shift(seen: Observations, old: Ints, new: Ints) -> Floats | None:
    """Pairs of an old and a new detection each propose a shift, and the other old ones vote."""
    old = old[:: len(old) // _MOST_VOTERS + 1]
    if min(len(old), len(new)) < _LEAST_WITNESSES:
        return None
    ours, theirs, reach = seen.values[old, :2], seen.values[new, :2], _reach(seen, old)
    proposed = (theirs - ours[:: len(old) // _MOST_PROPOSERS + 1, None]).reshape(-1, 1, 2)
    distances, nearest = map(np.asarray, KDTree(theirs).query(ours + proposed))
    unlike = np.abs(seen.values[new[nearest]] - seen.values[old])[..., seen.dimensions :]
    agrees = (distances < reach) & (unlike < _TOLERANCE).all(axis=-1)
    best = (agrees * (2 - distances / reach)).sum(axis=1).argmax()
    # Cars are all of a size, so two of them agree by chance more often than two boxes do.
    least = _LEAST_WITNESSES + (not seen.is_of_boxes)
    if agrees[best].sum() < max(least, _AGREEING_SHARE * min(len(old), len(new))):
        return None
    return np.asarray(np.median((theirs[nearest[best]] - ours)[agrees[best]], axis=0))


def _reach(seen: Observations, rows: Ints) -> Floats:
    return seen.units[rows] * (_TOLERANCE if seen.is_of_boxes else 1.0)


def with_jolts(camera: Floats, jolts: dict[int, Floats], seen: Observations) -> Floats:
    """The camera, with nothing but its shift in the frame of each jolt."""
    if jolts and not camera.shape[1]:
        camera = np.zeros((2, len(seen.times), *camera.shape[2:]))
    for step, shift in jolts.items():
        camera[:, step] = 0
        camera[FORWARDS, step, :2, -1], camera[BACKWARDS, step, :2, -1] = shift, -shift
    return camera
