import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trackproof
from tests.trackers.walkers import detections_of, straight
from tests.workflows.explain import scenes
from trackproof import Sequence
from trackproof.execution.running import track
from trackproof.metrics.scoring import score_sequence
from trackproof.simulator.detector import default_detector
from trackproof.trackers.hindsight.unseen import unseen_frames, with_unseen_ends


def hindsight(detections, **settings):
    return track(trackproof.make_tracker("hindsight", **settings), detections)


def identities(run):
    """Each pair of an object and a track that took one of its detections."""
    took = run.rows >= 0
    pairs = run.detections.ids[run.rows[took]].tolist(), run.tracks.ids[took].tolist()
    return set(zip(*pairs, strict=True))


def hota(truth, run):
    return score_sequence(truth, run.results).as_dict()["HOTA"]


def hidden(paths, start, stop, objects=slice(None)):
    seen = np.ones(paths.shape[:2], bool)
    seen[objects, start:stop] = False
    return seen


def test_fills_a_long_gap_in_which_the_objects_cross():
    paths = np.array([[[x, 300] for x in np.linspace(*ends, 150)] for ends in ((0, 600), (600, 0))])
    run = hindsight(detections_of(paths, hidden(paths, 45, 105)))
    assert len(identities(run)) == 2
    assert hota(detections_of(paths, noise=0), run) > 0.95
    assert np.count_nonzero(run.rows < 0) == 2 * 60


def test_joins_no_gap_longer_than_it_is_told():
    paths = straight()
    detections = detections_of(paths, hidden(paths, 50, 95, 0))
    assert len(identities(hindsight(detections))) == 6
    assert len(identities(hindsight(detections, longest_gap=1))) == 7


@pytest.mark.parametrize(("shift", "tracks"), [(8, 6), (200, 7)])
def test_follows_an_object_from_one_box_to_its_double_but_not_to_a_neighbour(shift, tracks):
    paths = straight()
    paths = np.concatenate([paths, paths[:1] + np.array([shift, 0])])
    seen = hidden(paths, 75, 150, 0) & hidden(paths, 0, 71, 6)
    run = hindsight(detections_of(paths, seen, noise=2))
    assert len(set(run.tracks.ids.tolist())) == tracks


def test_its_boxes_are_nearer_the_truth_than_the_detections():
    truth, detections = detections_of(straight(), noise=0), detections_of(straight(), noise=4)
    raw = score_sequence(truth, detections).as_dict()["LocA"]
    smoothed = score_sequence(truth, hindsight(detections).results).as_dict()["LocA"]
    assert 1 - smoothed < (1 - raw) / 2


@pytest.mark.parametrize("rescale", [lambda s: s, lambda s: 100 * s - 70, np.log])
def test_learns_which_scores_mean_clutter_on_any_scale(rescale):
    rng, real = np.random.default_rng(1), detections_of(straight())
    corners = rng.uniform(0, 1200, (600, 2))
    # Each false box lasts for three frames, and one of them for good.
    frames = np.repeat(rng.integers(1, 148, 600), 3) + np.tile([0, 1, 2], 600)
    corners = np.vstack([np.repeat(corners, 3, axis=0), np.full((150, 2), 1500)])
    detections = Sequence(
        frames=np.r_[real.frames, frames, 1:151],
        ids=np.r_[real.ids, np.full(len(corners), -1)],
        boxes=np.vstack([real.boxes, np.hstack([corners, corners + np.array([40, 100])])]),
        scores=rescale(np.r_[rng.uniform(0.6, 1, 900), rng.uniform(0.01, 0.3, len(corners))]),
        frame_rate=30,
    )
    run = hindsight(detections)
    assert len(set(run.tracks.ids.tolist())) == 6
    assert hota(real, run) > 0.93


@pytest.mark.parametrize("with_warps", [False, True])
def test_follows_a_camera_that_swings_while_an_object_is_hidden(with_warps):
    pan = 250 * np.sin(np.arange(150) / 12)
    paths = straight(12) + np.column_stack([pan, 0 * pan])
    warps = np.tile(np.eye(2, 3), (150, 1, 1))
    warps[1:, 0, 2] = np.diff(pan)
    run = hindsight(
        detections_of(paths, hidden(paths, 50, 90, [0, 1]), warps=warps if with_warps else None)
    )
    assert len(identities(run)) == 12
    assert hota(detections_of(paths, noise=0), run) > 0.93


def test_poses_carry_a_parked_car_through_a_turn_unseen():
    turn = np.clip(np.arange(60) - 20, 0, 20) * 0.04
    poses = np.tile(np.eye(4), (60, 1, 1))
    poses[:, 0, 0] = poses[:, 2, 2] = np.cos(turn)
    poses[:, 0, 2], poses[:, 2, 0] = np.sin(turn), -np.sin(turn)
    places = np.einsum("fji,kj->fki", poses[:, :3, :3], [[0, 1.5, 20], [-14, 1.5, 14]])
    frames, ids = np.nonzero(np.tile((abs(np.arange(60) - 30) > 10)[:, None], 2))
    boxes = np.hstack([places[frames, ids], np.tile([0, 4, 1.8, 1.5], (len(ids), 1))])
    boxes += np.random.default_rng(0).normal(0, 0.03, boxes.shape)
    blind = Sequence(frames=frames, ids=ids, boxes=boxes, first_frame=0, frame_rate=10)
    assert len(identities(hindsight(blind))) > 2
    run = hindsight(blind.replace(poses=poses))
    assert len(identities(run)) == 2
    assert np.abs(run.tracks.boxes[run.tracks.frames == 30, :3] - places[30]).max() < 0.5


@pytest.mark.parametrize("column", ["embeddings", "classes"])
def test_looks_tell_apart_two_who_step_out_from_behind_one_pillar(column):
    x = 300 + np.abs(np.arange(150) - 75.0)[:, None] * [0.2, -0.2]
    paths = np.stack([x.T, np.full_like(x.T, 300)], axis=2)
    paths = np.vstack([paths, straight(4)])
    detections = detections_of(paths, hidden(paths, 60, 90, [0, 1]), noise=3)
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(6, 32))[detections.ids] + rng.normal(0, 0.5, (len(detections), 32))
    labels = {"embeddings": looks, "classes": detections.ids % 2}
    assert len(identities(hindsight(detections))) > 6
    assert len(identities(hindsight(detections.replace(**{column: labels[column]})))) == 6


def test_a_flickering_class_breaks_no_track_and_is_outvoted():
    detections = detections_of(straight())
    flips = np.random.default_rng(0).random(len(detections)) < 0.2
    run = hindsight(detections.replace(classes=detections.ids % 2 ^ flips))
    labels = dict(zip(run.results.ids.tolist(), run.results.classes.tolist(), strict=True))
    assert sorted(labels[own] - real % 2 for real, own in identities(run)) == [0] * 6


def test_a_flipped_heading_is_outvoted():
    boxes = np.tile([0, 1.5, 20, 3.1, 4, 1.8, 1.5], (40, 1))
    boxes[[7, 20, 21], 3] -= np.pi
    run = hindsight(Sequence(frames=range(1, 41), ids=[0] * 40, boxes=boxes, frame_rate=10))
    assert run.tracks.boxes[:, 3] == pytest.approx([3.1] * 40)


def test_points_get_the_same_tracks_in_any_unit():
    paths = straight()
    boxes = detections_of(paths, hidden(paths, 50, 70, 0))
    runs = [hindsight(boxes.replace(boxes=boxes.boxes[:, :2] * unit)) for unit in (1e-4, 1, 1e4)]
    assert len(identities(runs[0])) == 6
    assert identities(runs[0]) == identities(runs[1]) == identities(runs[2])


@pytest.mark.parametrize(
    ("geometry", "online"), [("box", "bytetrack"), ("cuboid", "ab3dmot"), ("point", "kinematic")]
)
def test_beats_the_online_tracker_under_a_fitted_detector(geometry, online):
    detector = default_detector(geometry)
    truth = trackproof.simulate(detector.scene.but(duration=15), 0)
    detections = trackproof.apply_faults(truth, detector.faults, 0)
    other = track(trackproof.make_tracker(online), detections)
    assert hota(truth, hindsight(detections)) > hota(truth, other) + 0.02


@settings(max_examples=150)
@given(st.data(), st.sampled_from([2, 3, 4, 7]), st.integers(0, 40), st.integers(1, 12))
def test_any_input_gives_valid_tracks(data, columns, count, length):
    def numbers(choices, *shape):
        picks = data.draw(st.lists(st.sampled_from(choices), min_size=1, max_size=9))
        return np.resize(picks, shape)

    detections = Sequence(
        frames=numbers(range(1, length + 1), count),
        ids=np.full(count, -1),
        boxes=numbers([0.0, 1.0, 1.5, 30.0, -7.0, 1e12], count, columns),
        scores=numbers([0.0, 0.5, 1.0], count),
        classes=numbers([0, 1, 2**40], count),
        embeddings=numbers([0.0, 1.0], count, 3),
        length=length,
        times=np.cumsum(numbers([0.0, 0.03, 5.0], length)),
        warps=numbers([0.0, 1.0], length, 2, 3) if data.draw(st.booleans()) else None,
    )
    rows = hindsight(detections).rows
    assert len(set(rows[rows >= 0].tolist())) == np.count_nonzero(rows >= 0)


def test_as_labels_its_tracks_run_on_for_as_long_as_they_go_undetected():
    paths = straight(length=200)
    seen = ~hidden(paths, 20, 180) & hidden(paths, 80, 90)
    run = hindsight(detections_of(paths, seen))
    longer = with_unseen_ends(run.tracks, unseen_frames(run))
    assert (longer.frames.min(), longer.frames.max(), len(longer)) == (11, 190, 6 * 180)
    assert (
        score_sequence(detections_of(paths, noise=0).clip(11, 191), longer).as_dict()["MOTA"] == 1
    )
    always = hindsight(detections_of(paths, ~hidden(paths, 20, 180)))
    assert unseen_frames(always) == 0


def test_a_jolt_of_the_camera_breaks_no_track():
    truth = scenes.moved(scenes.walkers(), scenes.walkers().frames >= 60, 3)
    run = hindsight(scenes.seen(truth))
    assert len(set(run.tracks.ids)) == 5
    assert np.abs(np.sort(run.tracks.boxes[:, 0]) - np.sort(truth.boxes[:, 0])).max() < 2
