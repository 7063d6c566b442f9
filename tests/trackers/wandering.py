"""Points that move exactly as the kinematic tracker's model says."""

import numpy as np
from scipy.linalg import expm

from trackproof import Sequence

NOISE = {"measurement_std": 0.4, "process_std": 1.5, "initial_velocity_std": 6.0}
PRIOR = np.array([0.4, 6.0, 5.0])


def discretised(order, dt):
    """The transition and process noise of one axis, by Van Loan's method."""
    size = order + 1
    drift, noise = np.eye(size, k=1), np.diag([0] * order + [NOISE["process_std"] ** 2])
    both = expm(dt * np.block([[-drift, noise], [np.zeros((size, size)), drift.T]]))
    transition = both[size:, size:].T
    return transition, transition @ both[:size, size:]


def wandering(order, objects, seed, frames=40):
    """Truth and detections of far-apart points, over uneven steps."""
    rng, size = np.random.default_rng(seed), order + 1
    times = rng.uniform(0.05, 0.15, frames).cumsum()
    states = [rng.normal(0, PRIOR[:size], (objects, 2, size))]
    states[0][:, 0, 0] += 1e4 * np.arange(objects)
    for dt in np.diff(times):
        transition, noise = discretised(order, dt)
        states.append(
            states[-1] @ transition.T + rng.multivariate_normal([0] * size, noise, (objects, 2))
        )
    derivatives = np.concatenate(states).transpose(2, 0, 1)
    truth = Sequence(
        frames=np.arange(frames).repeat(objects) + 1,
        ids=np.tile(np.arange(objects), frames),
        times=times,
        **dict(zip(["boxes", "velocities", "accelerations"], derivatives, strict=False)),
    )
    return truth, truth.replace(boxes=rng.normal(truth.boxes, NOISE["measurement_std"]))
