"""Read derivatives and their covariance out of the filter."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.compiled import kernel
from trackproof.trackers.parts.table import Table


@kernel
def read_estimates(
    tracks: Table, dimensions: int, order: int, time_unit: float
) -> tuple[Floats, Floats, Floats]:
    """Velocities, accelerations and covariances of the first ``dimensions`` axes.

    They are as ``Tracks`` holds them, up to derivative ``order``, and per ``time_unit`` seconds.
    """
    velocities = np.empty((len(tracks), dimensions))
    accelerations = np.empty((len(tracks), dimensions))
    size = (order + 1) * dimensions
    covariances = np.zeros((len(tracks), size, size))
    for i in range(len(tracks)):
        for p in range(dimensions):
            state, v, a = tracks[i].axes[p], p + dimensions, p + 2 * dimensions
            velocities[i, p] = state.velocity * time_unit
            accelerations[i, p] = state.acceleration * time_unit**2
            covariances[i, p, p] = state.pp
            covariances[i, p, v] = covariances[i, v, p] = state.pv * time_unit
            covariances[i, v, v] = state.vv * time_unit**2
            if order == 2:
                covariances[i, p, a] = covariances[i, a, p] = state.pa * time_unit**2
                covariances[i, v, a] = covariances[i, a, v] = state.va * time_unit**3
                covariances[i, a, a] = state.aa * time_unit**4
    return velocities, accelerations, covariances
