import numpy as np
import pytest

import trackproof
from trackproof import Actor, Detections, Faults, InputError, Scene, make_tracker
from trackproof.simulator.motion import Turn

CAR = (4.3, 1.8, 1.5)
EGO = Actor(name="ego", position=(0, 0), heading=90, speed=10, route=[Turn(duration=6, angle=240)])
PARKED = [Actor(position=(x, z), heading=x * z, size=CAR) for x in (-35, 8) for z in (-8, 20, 30)]


def turning(geometry, **settings):
    sensor = {"actor": "ego", "field_of_view": 360}
    actors = [EGO, *PARKED, Actor(position=(-20, -25), speed=2, size=CAR)]
    return trackproof.simulate(
        Scene(geometry=geometry, duration=8, sensor=sensor, actors=actors, **settings)
    )


def tracked(name, detections, **settings):
    return trackproof.track(make_tracker(name, **settings), detections)


@pytest.mark.parametrize(
    ("name", "geometry"), [("ab3dmot", "cuboid"), ("kinematic", "cuboid"), ("kinematic", "point")]
)
def test_poses_keep_identities_through_a_turn_at_two_frames_a_second(name, geometry):
    truth = turning(geometry, frame_rate=2)
    detections = trackproof.apply_faults(truth, Faults())
    settings = {"process_std": 0.3, "initial_velocity_std": 3} if name == "kinematic" else {}
    run = tracked(name, detections, **settings)
    assert len(set(run.tracks.ids)) == 7
    # The sine of a half, since a yaw of pi is also one of minus pi.
    assert np.abs(np.sin((run.tracks.boxes - detections.boxes[run.rows]) / 2)).max() < 0.05
    assert len(set(tracked(name, detections, camera_motion=False, **settings).tracks.ids)) > 14


@pytest.mark.parametrize("geometry", ["cuboid", "point"])
def test_kinematic_gives_velocities_over_the_ground_and_says_so(geometry):
    truth = turning(geometry)
    detections = trackproof.apply_faults(truth, Faults())
    run = tracked("kinematic", detections)
    assert run.results.velocity_frame == "ground"
    assert trackproof.kinematic_errors(truth, run).as_dict()["velocity_p50"] < 0.01
    assert tracked("kinematic", detections.replace(poses=None)).results.velocity_frame == "sensor"


@pytest.mark.parametrize("poses", [True, False])
@pytest.mark.parametrize("geometry", ["cuboid", "point"])
def test_measured_velocities_help_new_tracks(geometry, poses):
    truth = (
        turning(geometry)
        if poses
        else trackproof.simulate(trackproof.load_scene("roundabout", geometry=geometry))
    )
    detections = trackproof.apply_faults(
        truth, Faults(position={"std": 0.3}, velocity={"std": 0.3})
    )
    ignored, used = (
        trackproof.kinematic_errors(
            truth, tracked("kinematic", detections, velocity_std=std)
        ).as_dict()
        for std in (None, 0.3)
    )
    assert used["velocity_rmse_age_3-5"] < 0.6 < 2 < ignored["velocity_rmse_age_3-5"]
    assert used["position_rmse"] < ignored["position_rmse"]


def test_an_adapter_passes_on_the_frame_that_its_tracker_declares():
    class Foreign:
        velocity_frame = "ground"

        def update(self, detections):
            return np.empty((0, 5))

    assert make_tracker(Foreign).velocity_frame == "ground"


def test_a_tracker_can_insist_on_poses():
    with pytest.raises(InputError, match="no camera pose"):
        tracked("ab3dmot", turning("cuboid").replace(poses=None), camera_motion=True)


@pytest.mark.parametrize("name", ["sort", "bytetrack", "kinematic"])
def test_a_track_has_the_class_and_score_of_its_latest_detection(name):
    tracker, box = make_tracker(name), [[10, 10, 50, 90]]
    assert make_tracker(name).step(Detections(box)).classes is None
    frames = [Detections(box, [0.9], [4]), Detections(box, [0.8], [7]), Detections([])]
    given = [(*tracks.classes, *tracks.scores) for tracks in map(tracker.step, frames)]
    assert given == [(4, 0.9), (7, 0.8), (7, 0.8)]
