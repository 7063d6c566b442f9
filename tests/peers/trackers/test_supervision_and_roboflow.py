import numpy as np
import pytest
import supervision as sv
import trackers

from tests.trackers.adapted import (
    A,
    B,
    assert_follows_walkers,
    assert_keeps_no_input,
    changed_inputs,
    check_search_space,
    follows_a_jolting_camera,
    frame,
    reported_ids,
    walkers,
)
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.protocol import Detections
from trackproof.trackers.loading import TrackerSpec, make_tracker

ROBOFLOW = ["sort", "bytetrack", "botsort", "ocsort", "cbiou", "mcbyte"]


@pytest.mark.parametrize("name", ["supervision:bytetrack", *(f"roboflow:{n}" for n in ROBOFLOW)])
def test_follows_objects_with_true_rows(name):
    assert_follows_walkers(make_tracker(name), "reported")
    assert_keeps_no_input(make_tracker(name))
    assert changed_inputs(make_tracker(name), [frame(A), frame()]) == [False, False]


def test_gives_what_the_library_gives():
    ours = make_tracker("roboflow:sort", minimum_consecutive_frames=2)
    theirs = trackers.SORTTracker(minimum_consecutive_frames=2)
    for step in walkers().steps():
        expected = theirs.update(sv.Detections(step.boxes, confidence=step.scores))
        expected = expected[expected.tracker_id >= 0]
        tracks = ours.step(step)
        np.testing.assert_array_equal(tracks.ids, expected.tracker_id)
        np.testing.assert_array_equal(tracks.boxes, expected.xyxy)


def test_reset_is_the_librarys():
    tracker = make_tracker("supervision:ByteTrack")
    assert reported_ids(tracker, [frame(A, B)]) == [[1, 2]]
    tracker.reset()
    assert reported_ids(tracker, [frame(B)]) == [[1]]


@pytest.mark.parametrize(("timestamps", "survives"), [(False, True), (True, False)])
def test_time_stamps_reach_the_library_on_request(timestamps, survives):
    tracker = make_tracker("roboflow:botsort", timestamps=timestamps)
    frames = [Detections([A], [0.9], time=time) for time in (0, 0.1, 60)]
    first, _, last = reported_ids(tracker, frames)
    assert (first == last) == survives


def test_a_subclass_is_adapted_with_its_faults():
    class Careless(trackers.ByteTrackTracker):
        def update(self, detections):
            detections.tracker_id = np.full(len(detections), 7)
            return detections

    assert reported_ids(make_tracker(Careless), [frame(A, B)]) == [[7, 7]]
    assert changed_inputs(make_tracker(Careless), [frame(A)]) == [True]


def test_boxes_without_ids_are_an_error():
    class Forgetful(trackers.SORTTracker):
        def update(self, detections):
            return detections

    with pytest.raises(TrackerError, match="1 boxes, but 0 IDs"):
        make_tracker(Forgetful).step(frame(A))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("roboflow:srot", {}, "did you mean sort"),
        ("roboflow:sort", {"lost_track_bufer": 3}, "did you mean lost_track_buffer"),
        ("roboflow:sort", {"lost_track_buffer": "long"}, "must be a number"),
        ("roboflow:sort", {"frame_rate": -1}, "building roboflow:sort raised ValueError"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_tracker(name, **settings)


def test_defaults_and_fingerprints():
    spec = TrackerSpec("supervision:bytetrack", {"lost_track_buffer": 5})
    assert spec.defaults().items() >= {("lost_track_buffer", 5), ("frame_rate", 30)}
    others = TrackerSpec("supervision:bytetrack"), TrackerSpec("roboflow:bytetrack")
    assert len({each.fingerprint() for each in (spec, *others)}) == 3


@pytest.mark.parametrize(
    "name",
    [
        "supervision:bytetrack",
        *(f"roboflow:{name}" for name in ("sort", "bytetrack", "ocsort", "botsort")),
    ],
)
def test_takes_both_ends_of_its_search_space(name):
    check_search_space(name)


@pytest.mark.parametrize("name", ["roboflow:botsort", "roboflow:mcbyte"])
def test_a_library_that_compensates_gets_the_warp(name):
    assert follows_a_jolting_camera(make_tracker(name))
    assert not follows_a_jolting_camera(make_tracker(name, enable_cmc=False))
