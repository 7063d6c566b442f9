"""The built-in kinematic beside kinematic-tracker. Both are told the measurement noise."""

import numpy as np
import pytest
from kinematic_tracker import NdKkfTracker

from tests.trackers.wandering import NOISE, wandering
from trackproof import Faults, Tracks, apply_faults, load_scene, make_tracker, simulate, track
from trackproof.metrics.kinematics import kinematic_errors

ERRORS = ("position_rmse", "velocity_rmse", "acceleration_rmse")


class Peer:
    def __init__(self, order, noise):
        self.order, self.tracker = order, NdKkfTracker([order + 1], [2])
        self.tracker.set_measurement_std_dev(0, noise)

    def step(self, detections):
        self.tracker.advance(
            round(detections.time * 1e9), detections.boxes, np.arange(len(detections))
        )
        live = self.tracker.tracks_c[0]
        filters = self.tracker.get_kalman_filters(0)
        states = np.array([each.statePost for each in filters]).reshape(-1, 2, self.order + 1)
        return Tracks(
            [each.creation_id for each in live],
            states[..., 0],
            rows=[max(each.upd_id, -1) for each in live],
            velocities=states[..., 1],
            accelerations=states[..., 2] if self.order == 2 else None,
        )


def errors(tracker, truth, detections):
    """Of the track that took each detection, whichever it is, against the object detected."""
    run = track(tracker, detections)
    took = np.flatnonzero(run.rows >= 0)
    row_of = {key: row for row, key in enumerate(zip(truth.frames, truth.ids, strict=True))}
    objects = [row_of[detections.frames[row], detections.ids[row]] for row in run.rows[took]]
    assert len(took) == len(detections)
    return kinematic_errors(truth, run.tracks, objects, took).as_dict()


def assert_no_worse(truth, detections, order, **noise):
    ours = errors(make_tracker("kinematic", order=order, **noise), truth, detections)
    theirs = errors(Peer(order, noise["measurement_std"]), truth, detections)
    for key in ERRORS[: order + 1]:
        print(f"{truth.name} order {order} {key}: {ours[key]:.3f} against {theirs[key]:.3f}")
        assert ours[key] <= theirs[key]


@pytest.mark.parametrize("order", [1, 2])
def test_where_its_model_holds(order):
    assert_no_worse(*wandering(order, objects=20, seed=1, frames=100), order, **NOISE)


@pytest.mark.parametrize("noise", [0.05, 0.3])
@pytest.mark.parametrize("name", ["highway", "roundabout", "overtaking", "crossing"])
def test_at_its_defaults_on_named_scenes(name, noise):
    truth = simulate(load_scene(name, geometry="point", frame_rate=10, time_jitter=0.2), 0)
    detections = apply_faults(truth, Faults().changed({"position.std": noise}), 0)
    assert_no_worse(truth, detections, order=2, measurement_std=noise)
