import numpy as np
import pytest

from tests.trackers.adapted import (
    A,
    B,
    C,
    assert_follows_walkers,
    assert_keeps_no_input,
    changed_inputs,
    follows_a_jolting_camera,
    frame,
    reported_ids,
    walkers,
)
from trackproof.core.protocol import Detections
from trackproof.core.sequence import Sequence
from trackproof.execution.running import track
from trackproof.trackers.loading import TrackerSpec, make_tracker

ULTRALYTICS = ["bytetrack", "botsort", "ocsort", "deepocsort", "fasttrack", "tracktrack"]
BOXMOT = ["bytetrack", "botsort", "ocsort", "deepocsort", "boosttrack", "hybridsort", "occluboost"]
NAMES = [*(f"ultralytics:{n}" for n in ULTRALYTICS), *(f"boxmot:{n}" for n in BOXMOT)]


@pytest.mark.parametrize(
    "spec",
    [*map(TrackerSpec, NAMES), TrackerSpec("boxmot:sfsort", {"central_timeout": 5})],
    ids=lambda spec: spec.name,
)
def test_follows_objects_with_true_rows(spec):
    assert_follows_walkers(spec(), "all")
    assert_keeps_no_input(spec())
    assert changed_inputs(spec(), [frame(A), frame()]) == [False, False]


def test_gives_what_boxmot_gives():
    import boxmot

    ours, theirs = make_tracker("boxmot:ocsort", min_hits=5), boxmot.OcSort(min_hits=5)
    for step in walkers().steps():
        expected = theirs.update(np.column_stack([step.boxes, step.scores, np.zeros(len(step))]))
        tracks = ours.step(step)
        found = np.column_stack([tracks.boxes, tracks.ids, tracks.rows])[tracks.reported]
        np.testing.assert_array_equal(found, expected[:, [0, 1, 2, 3, 4, 7]])


@pytest.mark.parametrize(
    ("size", "settings", "tracks"),
    [
        ((3840, 2160), {}, 1),
        ((2600, 1500), {}, 2),
        ((3840, 2160), {"frame_width": 2600, "frame_height": 1500}, 2),
    ],
)
def test_sfsort_finds_its_margins_by_the_size_of_the_images(size, settings, tracks):
    boxes = [[2500, 1200, 2550, 1300]] * 4
    scene = Sequence(frames=[1, 2, 6, 7], ids=[1] * 4, boxes=boxes, image_size=size)
    tracker = make_tracker("boxmot:sfsort", central_timeout=9, horizontal_margin=200, **settings)
    assert len(set(track(tracker, scene).tracks.ids)) == tracks


@pytest.mark.parametrize(("library", "gap"), [("ultralytics", 31), ("boxmot", 26)])
def test_a_removed_track_that_returns_is_not_hidden(library, gap):
    frames = [frame(A), *[frame()] * gap, frame(A), frame(), frame(A), frame(A)]
    ids = reported_ids(make_tracker(f"{library}:bytetrack"), frames)
    assert ids[0] == ids[-4] != ids[-1]


def test_two_live_tracks_with_one_id_both_show():
    tracker = make_tracker("ultralytics:bytetrack")
    reported_ids(tracker, [frame(A), frame(A, B)])
    update = tracker.inner.update

    def muddled(*arguments, **keywords):
        output = update(*arguments, **keywords)
        tracker.inner.tracked_stracks[-1].track_id = 1
        return output

    tracker.inner.update = muddled
    assert tracker.step(frame(A, B, C)).ids.tolist() == [1, 2, 1]


def test_boxmots_own_refusal_comes_through():
    with pytest.raises(ValueError, match="x2 > x1") as caught:
        make_tracker("boxmot:bytetrack").step(frame([0, 0, 50, 0]))
    assert type(caught.value) is ValueError


@pytest.mark.parametrize(
    ("name", "switch"), [("ultralytics:botsort", "with_reid"), ("boxmot:botsort", "use_embeddings")]
)
@pytest.mark.parametrize("appearance", [False, True])
def test_embeddings_reach_the_library(name, switch, appearance):
    tracker = make_tracker(name, **{switch: appearance})
    boxes = [A, np.add(A, [8, 0, 8, 0])]
    for _ in range(3):
        tracker.step(Detections(boxes, [0.9, 0.9], embeddings=[[1, 0], [0, 1]]))
    tracks = tracker.step(Detections(boxes, [0.9, 0.9], embeddings=[[0, 1], [1, 0]]))
    assert tracks.rows[np.argsort(tracks.ids)].tolist() == ([1, 0] if appearance else [0, 1])


@pytest.mark.parametrize("name", ["botsort", "tracktrack"])
def test_reid_without_embeddings_is_said_to_be_idle_and_still_gets_the_warp(name, caplog):
    from trackproof.trackers.adapters.ultralytics import _say_reid_is_idle

    _say_reid_is_idle.cache_clear()
    assert follows_a_jolting_camera(make_tracker(f"ultralytics:{name}", with_reid=True))
    assert caplog.text.count("with_reid has no effect") == 1


def test_a_factory_may_return_the_librarys_own_object():
    import boxmot

    assert_follows_walkers(make_tracker(lambda: boxmot.ByteTrack(per_class=True)), "all")


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("ultralytics:botsort", {}, {"gmc_method": None}),
        ("ultralytics:tracktrack", {}, {"gmc_method": None}),
        ("ultralytics:deepocsort", {"gmc_method": "orb"}, {"gmc_method": None}),
        ("boxmot:botsort", {}, {"use_cmc": False}),
        ("boxmot:boosttrack", {}, {"use_cmc": False}),
        ("boxmot:deepocsort", {}, {"cmc_off": True}),
    ],
)
def test_a_library_that_compensates_gets_the_warp(name, on, off):
    assert follows_a_jolting_camera(make_tracker(name, **on))
    assert not follows_a_jolting_camera(make_tracker(name, **off))
