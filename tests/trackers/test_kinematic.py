import numpy as np
import pytest
from scipy.stats import chi2

from tests.trackers.wandering import NOISE, PRIOR, discretised, wandering
from trackproof import Detections, InputError, make_tracker, track
from trackproof.metrics.kinematics import kinematic_errors


@pytest.mark.parametrize("order", [1, 2])
def test_it_equals_the_textbook_filter_over_uneven_steps(order):
    rng = np.random.default_rng(order)
    tracker = make_tracker("kinematic", order=order, gate=1e3, **NOISE)
    time, mean, covariance = 1.7e9, np.zeros((order + 1, 2)), np.diag(PRIOR[: order + 1] ** 2)
    tracker.step(Detections([[0, 0]], time=time))
    for step in range(30):
        dt = rng.integers(0, 9) / 32
        time += dt
        transition, noise = discretised(order, dt)
        mean, covariance = transition @ mean, transition @ covariance @ transition.T + noise
        seen = [] if step % 5 == 3 else [mean[0] + rng.normal(0, 0.4, 2)]
        for point in seen:
            gain = covariance[:, :1] / (covariance[0, 0] + 0.4**2)
            mean, covariance = mean + gain * (point - mean[0]), covariance - gain * covariance[0]
        tracks = tracker.step(Detections(seen, time=time))
        found = [tracks.boxes, tracks.velocities, tracks.accelerations][: order + 1]
        np.testing.assert_allclose(np.concatenate(found), mean, atol=1e-9)
        np.testing.assert_allclose(tracks.covariances[0], np.kron(covariance, np.eye(2)), atol=1e-9)


@pytest.mark.parametrize("order", [1, 2])
def test_its_nees_is_within_the_chi_square_bounds_when_its_model_holds(order):
    objects = 500
    truth, detections = wandering(order, objects, seed=0)
    run = track(make_tracker("kinematic", order=order, gate=40, **NOISE), detections)
    # Within one frame the objects' errors are independent, so the bounds are exact.
    last = np.flatnonzero(run.tracks.frames == truth.length)
    nees = kinematic_errors(truth, run.tracks, run.rows[last], last).as_dict()["NEES"]
    low, high = chi2.interval(0.95, objects * 2 * (order + 1))
    print(f"order {order}: NEES {nees:.3f}, bounds {low / objects:.3f} to {high / objects:.3f}")
    assert low < nees * objects < high


@pytest.mark.parametrize(
    ("shape", "step", "velocity"),
    [
        ([0, 0], [0.2, 0.1], [0.2, 0.1]),
        ([0, 0, 50, 100], [3, 1, 3, 1], [3, 1]),
        ([0, 1, 9, 0, 4, 2, 1], [0.3, 0, 0.1, 0, 0, 0, 0], [0.3, 0, 0.1]),
    ],
)
@pytest.mark.parametrize("rate", [None, 10])
def test_velocity_is_per_second_with_time_stamps_and_else_per_frame(shape, step, velocity, rate):
    tracker = make_tracker("kinematic")
    tracker.step(Detections([]))
    for frame in range(100):
        boxes = [np.array(shape) + frame * np.array(step)]
        tracks = tracker.step(Detections(boxes, time=rate and frame / rate))
    assert tracks.ids.tolist() == [1]
    np.testing.assert_allclose(tracks.velocities[0] / (rate or 1), velocity, atol=0.01)


def test_time_must_not_run_backwards():
    tracker = make_tracker("kinematic")
    tracker.step(Detections([[0, 0]], time=2))
    with pytest.raises(InputError, match="in order"):
        tracker.step(Detections([[0, 0]], time=1))
