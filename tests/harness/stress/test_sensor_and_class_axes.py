from functools import partial
from types import SimpleNamespace

import pytest

import trackproof
from trackproof import Geometry, InputError, make_tracker
from trackproof.harness.stress.axes import OPTIONAL_AXES
from trackproof.harness.stress.findings import tracker_findings
from trackproof.harness.stress.plan import plan_suite
from trackproof.harness.stress.results import OPERATING_POINT
from trackproof.harness.stress.suite import Suite

SMALL = {"seeds": 3, "frames": 40, "invariants": False, "swap": False, "workers": 0}


def by_condition(tracker, score):
    return {key: each.estimates[score].mean for key, each in tracker.outcomes.items()}


@pytest.mark.parametrize(
    ("scene", "expected"),
    [("town_square", OPTIONAL_AXES - {"class_confusion"}), ("highway", set())],
)
def test_they_are_swept_where_the_input_has_classes_and_poses(scene, expected):
    assert (
        plan_suite(Suite(scenes=[scene]), Geometry.CUBOID).axes.keys() & OPTIONAL_AXES == expected
    )


def test_flicker_hurts_only_a_tracker_that_matches_within_a_class():
    trackers = [partial(make_tracker, "bytetrack", per_class=each) for each in (True, False)]
    results = trackproof.stress(
        *trackers, scenes=["crossing"], only=["class_flicker=0.2", "class_confusion=0.1"], **SMALL
    )
    strict, blind = (by_condition(each, "HOTA") for each in results.trackers)
    assert blind["class_flicker=0.2"] == blind[OPERATING_POINT]
    assert strict["class_confusion=0.1"] == strict[OPERATING_POINT]
    assert strict["class_flicker=0.2"] < strict[OPERATING_POINT] - 0.05


def test_pose_noise_needs_poses():
    with pytest.raises(InputError, match="no axis pose_noise for this input"):
        trackproof.stress("ab3dmot", scenes=["highway"], only="pose_noise", **SMALL)


def test_drift_past_the_match_gate_breaks_a_limit_on_position():
    limit = {"metric": "position_error", "below": 0.75, "axis": "drift", "up_to": 2}
    axes = [{"name": "drift", "values": [2]}]
    results = trackproof.stress(
        "kinematic", geometry="cuboid", axes=axes, limits=[limit], only="drift", **SMALL
    )
    assert by_condition(results.trackers[0], "position_error")["drift=2"] > 2
    assert [each.holds for each in results.trackers[0].limits] == [False]


class Wrapper:
    geometry = "cuboid"

    def __init__(self, **declared):
        self.step = make_tracker("kinematic").step
        vars(self).update(declared)


@pytest.mark.parametrize(("compensates", "frame"), [(True, "ground"), (False, "sensor")])
def test_undeclared_velocities_are_in_the_frame_that_the_tracks_bear_out(compensates, frame):
    ((_, detections),) = trackproof.simulate_dataset("town_square", "kitti-pointrcnn")
    step = make_tracker("kinematic", camera_motion=compensates).step
    assert trackproof.track(SimpleNamespace(step=step), detections).tracks.velocity_frame == frame


def test_a_frame_that_is_not_declared_is_inferred_and_a_wrong_one_is_told():
    trackers = Wrapper, *(partial(Wrapper, velocity_frame=each) for each in ("ground", "sensor"))
    results = trackproof.stress(*trackers, scenes=["town_square"], only="pose_noise=0.1", **SMALL)
    told = [
        any("another frame" in str(x) for x in tracker_findings(results, t))
        for t in results.trackers
    ]
    assert told == [False, False, True]
    inferred, declared, _ = (by_condition(each, "velocity_error") for each in results.trackers)
    assert inferred == declared
    assert declared[OPERATING_POINT] < 3
