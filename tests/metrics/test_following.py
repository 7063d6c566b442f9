import numpy as np
import pytest

import trackproof
from trackproof import Faults, Sequence, Tracks
from trackproof.metrics.following import pair_by_identity
from trackproof.metrics.kinematics import kinematic_errors


def walkers(*lanes, length=100):
    """One object in each lane; row ``frame * len(lanes) + k`` is that of lane ``k``."""
    steps, ids = np.divmod(np.arange(length * len(lanes)), len(lanes))
    places = np.column_stack([0.1 * steps, np.array(lanes, float)[ids]])
    return Sequence(frames=steps + 1, ids=ids + 1, boxes=places)


@pytest.mark.parametrize("noise", [0.01, 1, 30])
def test_errors_far_past_the_match_gate_count_in_full(noise):
    truth = walkers(*(2 * noise * np.arange(8)), length=300)
    errors = np.random.default_rng(0).normal(0, noise, truth.boxes.shape)
    covariances = np.tile(noise**2 * np.eye(2), (len(truth), 1, 1))
    for factor, verdict in ((1, "consistent"), (0.7, "overconfident"), (1.4, "underconfident")):
        results = truth.replace(boxes=truth.boxes + errors, covariances=factor * covariances)
        found = kinematic_errors(truth, results).as_dict()
        assert found["position_rmse"] == pytest.approx(noise * 2**0.5, rel=0.03)
        assert (found["paired"], found["NEES_verdict"]) == (1, verdict)


def test_tracks_that_swap_follow_their_new_objects():
    truth = walkers(0, 3)
    swapped = truth.replace(ids=np.where(truth.frames > 60, 3 - truth.ids, truth.ids))
    rows = np.arange(len(truth))
    np.testing.assert_array_equal(pair_by_identity(truth, swapped), [rows, rows])


def test_a_track_that_runs_away_at_last_still_counts():
    truth = walkers(0)
    away = np.maximum(truth.frames - 80, 0)[:, None] * [0, 1]
    found = kinematic_errors(truth, truth.replace(boxes=truth.boxes + away)).as_dict()
    assert found["paired"] == 1
    assert found["position_p99"] > 18


def test_false_tracks_are_paired_with_nothing():
    truth, results = walkers(0, 20), walkers(0.1, 0.5, 50)
    # The third crosses the path of the second object, which has no track.
    places = results.boxes - (results.ids == 3)[:, None] * results.frames[:, None] * [0, 0.5]
    found = kinematic_errors(truth, results.replace(boxes=places)).as_dict()
    assert [found[key] for key in ("position_rmse", "paired", "tracks_paired")] == pytest.approx(
        [0.1, 1 / 2, 1 / 3]
    )


def test_in_a_run_a_track_follows_the_object_whose_detection_it_took():
    class OnTheNeighbour:
        def step(self, detections):
            rows = np.argsort(detections.boxes[:, 1]) if len(detections) else [-1, -1]
            return Tracks([7, 8], [[0, 3], [0, 0]], rows=rows)

    truth = walkers(0, 3, length=6)
    detections = trackproof.apply_faults(truth, Faults())
    run = trackproof.track(OnTheNeighbour(), detections.select(detections.frames != 4))
    truth_rows, result_rows = pair_by_identity(truth, run)
    assert (run.results.ids[result_rows] - truth.ids[truth_rows]).tolist() == [6] * 12


def test_drift_shows_in_full_in_a_run_and_in_its_results():
    truth = trackproof.simulate(trackproof.load_scene("highway", geometry="cuboid", duration=20))
    drift = {"std": 2, "correlated": 1, "memory": 60, "axes": [1, 0, 1]}
    detections = trackproof.apply_faults(truth, Faults(position=drift))
    run = trackproof.track(trackproof.make_tracker("kinematic"), detections)
    for results in (run, run.results):
        found = kinematic_errors(truth, results).as_dict()
        assert found["paired"] > 0.85
        assert found["position_rmse"] == pytest.approx(2 * 2**0.5, rel=0.15)


def test_no_rows_in_common():
    truth = walkers(0, length=3)
    later = truth.replace(frames=truth.frames + 10, length=0)
    for results in (later, truth.select(slice(0))):
        assert kinematic_errors(truth, results).as_dict()["paired"] == 0


def test_a_frame_on_another_object_is_a_switch_and_no_error_of_estimation():
    truth = walkers(0, 30)
    results = truth.select((truth.ids == 1) != (truth.frames == 50))
    found = kinematic_errors(truth, results.replace(ids=np.ones(len(results)))).as_dict()
    assert (found["position_rmse"], found["tracks_paired"]) == (0, 0.99)
