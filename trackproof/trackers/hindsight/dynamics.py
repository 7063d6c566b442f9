"""How the objects move and how much their detections scatter, measured on the detections."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import KDTree

from trackproof.core.arrays import Floats
from trackproof.trackers.hindsight.camera import steadied
from trackproof.trackers.hindsight.chains import Chains, FilledChains
from trackproof.trackers.hindsight.observations import Observations

_GUESS_ROWS, _FIT_ROWS = 40_000, 200_000
_LEAST_VARIANCE = 1e-6
_LONGEST_LAG, _SPEED_LAG = 1.5, 0.5
_LEAST_SAMPLES = 10
_SCORE_BANDS = 8
_LEVEL = 0.5
# Squares count up to so many times their mean.
_CLIP = 16.0
# The tracks that are measured are the calm ones, since the others broke.
_EXTRA_AGILITY = 1.5


class Dynamics(NamedTuple):
    """Variances, by axis, in ``Observations.units``.

    Attributes:
        jitter: That of a detection's error which is new in every frame.
        wander: What position gains in a second, velocity aside: mostly errors that last.
        agility: What velocity gains in a second.
        speed: That of velocities.
        looseness: For each row, how many times ``jitter`` it has. Low scores go with more.
    """

    jitter: Floats
    wander: Floats
    agility: Floats
    speed: Floats
    looseness: Floats


def guess_dynamics(seen: Observations, ranks: Floats) -> Dynamics:
    """From how far the better detections lie from their nearest in the next frame."""
    values, steps = seen.values[:_GUESS_ROWS], seen.steps[:_GUESS_ROWS]
    rows = np.flatnonzero(ranks[:_GUESS_ROWS] >= np.median(ranks[:_GUESS_ROWS]))
    places = values[:, : seen.dimensions]
    far = 4 * np.ptp(places, axis=0).sum() + 1
    now, later = (np.column_stack([places, (steps + k) * far]) for k in (0, 1))
    nearest = np.asarray(KDTree(now).query(later[rows], distance_upper_bound=far / 2)[1])
    step = np.full(values.shape[1], 0.01)
    if (found := nearest < len(values)).any():
        moves = np.abs(values[nearest[found]] - values[rows[found]]) / seen.scales(rows[found])
        step = np.maximum((1.5 * np.quantile(moves, 0.6, axis=0)) ** 2, 100 * _LEAST_VARIANCE)
    speed = step / seen.frame_time**2
    return Dynamics(step / 4, 0 * step, speed, speed, np.ones(len(ranks)))


def fit_dynamics(
    seen: Observations, chains: Chains, camera: Floats, ranks: Floats
) -> Dynamics | None:
    """From how far tracks bend over each lag; None if they are too short to tell.

    Over a lag of t, the second difference has a variance of
    ``6 jitter + 2 wander t + 2/3 agility t^3``.
    """
    paths = FilledChains(chains.thinned(_FIT_ROWS), seen.steps)
    values, scales = steadied(paths, seen, camera)[0].T, seen.scales(paths.latest)
    lags, bends, weights = [], [], []
    lag, looseness = 1, np.ones(len(ranks))
    while lag <= seen.frames_in(_LONGEST_LAG, 2) and 2 * lag < len(values):
        detected = paths.seen[: -2 * lag] & paths.seen[lag:-lag] & paths.seen[2 * lag :]
        middles = np.flatnonzero(paths.within(2 * lag) & detected) + lag
        if len(middles) < _LEAST_SAMPLES:
            break
        bent = values[middles - lag] - 2 * values[middles] + values[middles + lag]
        squares = (bent / scales[middles]) ** 2
        bends.append(_clipped_mean(squares))
        lags.append(lag * seen.frame_time)
        weights.append(min(1.0, len(middles) / lag / (3 * _LEAST_SAMPLES)) ** 0.5)
        if lag == 1:
            bands = (ranks * _SCORE_BANDS).astype(np.int64)
            own = bands[paths.latest[middles]]
            misfit = np.minimum(squares / bends[0], _CLIP).mean(axis=1)
            sums, counts = (np.bincount(own, each, _SCORE_BANDS) for each in (misfit, None))
            looseness = ((sums + _LEAST_SAMPLES) / (counts + _LEAST_SAMPLES))[bands]
        lag *= 2
    if len(lags) < 2:
        return None
    fits = [_fit_axis(np.array(lags), bend, np.array(weights)) for bend in np.transpose(bends)]
    jitter, wander, agility, reach = np.array(fits).T.copy()
    speed = np.empty(len(fits))
    for axis, lag in enumerate(seen.frames_in(min(each / 2, _SPEED_LAG)) for each in reach):
        starts, span = np.flatnonzero(paths.within(lag)), lag * seen.frame_time
        moves = (values[starts + lag, axis] - values[starts, axis]) / scales[starts, axis]
        travel = _clipped_mean(moves**2)
        speed[axis] = max(travel - 2 * jitter[axis] - wander[axis] * span, travel / 10) / span**2
    agility = _EXTRA_AGILITY * np.maximum(agility, speed / 20)
    return Dynamics(np.maximum(jitter, bends[0] / 24), wander, agility, speed, looseness)


def _fit_axis(lags: Floats, bends: Floats, weights: Floats) -> tuple[float, ...]:
    """Jitter, wander and agility, and the longest lag that they describe."""
    # What swings to and fro stops bending more, and would pass for calm over longer lags.
    growth = bends[1:] / bends[:-1]
    levels_off = np.flatnonzero(growth < _LEVEL * np.maximum.accumulate(growth))
    used = slice(levels_off[0] + 1 if len(levels_off) else None)
    terms = np.column_stack([6 + 0 * lags, 2 * lags, 2 / 3 * lags**3])
    return *nnls((terms * (weights / bends)[:, None])[used], weights[used])[0], lags[used][-1]


def _clipped_mean(squares: Floats) -> Floats:
    mean: Floats = squares.mean(axis=0)
    for _ in range(4):
        mean = np.minimum(squares, _CLIP * mean).mean(axis=0)
    return mean + 6 * _LEAST_VARIANCE
