"""A shape for every frame of every track, from the detections before and after it."""

import numpy as np
from scipy.linalg import solveh_banded

from trackproof.core.arrays import Floats
from trackproof.core.geometry import YAW, Geometry
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.camera import steadied
from trackproof.trackers.hindsight.chains import FilledChains
from trackproof.trackers.hindsight.linking import Linker
from trackproof.trackers.hindsight.observations import shapes_of

# So many seconds of ``Dynamics.wander`` are smoothed away as the detector's error.
_ERROR_SECONDS = 0.03
_YAW_STIFFNESS, _YAW_TENSION = 10.0, 0.1
# Beyond these, the equations cannot be solved in double precision.
_LEAST_PENALTY, _MOST_PENALTY = 1e-6, 1e8


def smooth(detections: Sequence, linker: Linker, paths: FilledChains) -> Floats:
    """The likeliest shapes along ``paths``, under the dynamics that the linker measured."""
    model, dt = linker.dynamics, linker.seen.frame_time
    weights = paths.seen / model.looseness[paths.latest]
    values, shifts = steadied(paths, linker.seen, linker.camera)
    errors = model.jitter + model.wander * _ERROR_SECONDS
    stiffness = errors / (model.agility * dt**3)
    tension = errors * model.agility / (4 * model.speed**2 * dt)
    for axis, series in enumerate(values):
        series[:] = _spline(series, weights, paths, stiffness[axis], tension[axis]) + shifts[axis]
    yaws = None
    if detections.geometry is Geometry.CUBOID:
        yaws = _smooth_yaws(detections.boxes[paths.latest, YAW], weights, paths)
    return shapes_of(values.T, detections.geometry, yaws)


def _smooth_yaws(yaws: Floats, weights: Floats, paths: FilledChains) -> Floats:
    """Detectors mix up front and back, so the axis is smoothed, and the way along it voted on."""

    def mean_angle(angles: Floats, stiffness: float, tension: float) -> Floats:
        parts = (np.sin(angles), np.cos(angles))
        mean: Floats = np.arctan2(*(_spline(p, weights, paths, stiffness, tension) for p in parts))
        return mean

    axes = mean_angle(2 * yaws, _YAW_STIFFNESS, _YAW_TENSION) / 2
    backwards = np.cos(axes - mean_angle(yaws, 0.0, 100.0)) < 0
    return np.where(backwards, axes - np.copysign(np.pi, axes), axes)


def _spline(
    values: Floats, weights: Floats, paths: FilledChains, stiffness: float, tension: float
) -> Floats:
    """The series nearest to ``values``, at a price for each bend and each step within a track."""
    bands = np.zeros((3, len(values)))
    bands[0] = weights
    steps = np.clip(tension, _LEAST_PENALTY, _MOST_PENALTY) * paths.within(1)
    bands[0, :-1] += steps
    bands[0, 1:] += steps
    bands[1, :-1] -= steps
    bends = min(stiffness, _MOST_PENALTY) * paths.within(2)
    for band, start, factor in ((0, 0, 1), (0, 1, 4), (0, 2, 1), (1, 0, -2), (1, 1, -2), (2, 0, 1)):
        bands[band, start : start + len(bends)] += factor * bends
    # About each track's first value, since rounding errors grow with what is solved for.
    origins = values[np.searchsorted(paths.tracks, np.arange(paths.tracks[-1] + 1))][paths.tracks]
    moves = solveh_banded(bands, weights * (values - origins), lower=True, check_finite=False)
    smoothed: Floats = origins + moves
    return smoothed
