"""The classifier's invariants, with the built-in trackers on generated scenes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackproof import (
    Sequence,
    apply_faults,
    detector_faults,
    make_tracker,
    simulate,
    simulated_scenes,
    track,
)
from trackproof.clavia.classification import Classifier, classify
from trackproof.core.geometry import boxes_around

TRACKERS = ["sort", "bytetrack", "botsort", "deepsort", "ab3dmot", "kinematic"]
FRAMES = 14


def render(name, rows):
    """Detections from rows of frame, identity, x and y, in units of an object's size."""
    frames, ids, *centre = np.array(rows, float).reshape(-1, 4).T
    if name == "ab3dmot":
        ones = np.ones(len(ids))
        boxes = np.c_[2 * centre[0], ones, 2 * centre[1], 0 * ones, 2 * ones, 2 * ones, ones]
    else:
        boxes = boxes_around(50 * np.c_[centre[0], centre[1]], np.array([50.0, 50.0]))
    looks = np.eye(8)[ids.astype(int)]
    return Sequence(frames=frames, ids=ids, boxes=boxes, embeddings=looks, length=FRAMES)


@st.composite
def detected(draw, names=TRACKERS, only=None, stay=False):
    """A tracker's name, and detections of a simulated scene in its geometry."""
    name = draw(st.sampled_from(names))
    geometry = "cuboid" if name == "ab3dmot" else "box"
    scene = draw(simulated_scenes(geometry=geometry, duration=FRAMES / 10, frame_rate=10))
    truth = simulate(scene.but(distinctness=1))
    if stay:
        truth = truth.select(np.isin(truth.ids, truth.ids[truth.frames == FRAMES]))
    return name, apply_faults(truth, draw(detector_faults(only=only)), draw(st.integers(0, 99)))


def classified(name, detections, **settings):
    return classify(track(make_tracker(name, **settings), detections))


@given(detected())
def test_each_live_track_is_classified_once_a_step_under_one_annotation_id(drawn):
    (name, detections), result = drawn, classified(*drawn)
    tracker = make_tracker(name)
    born_from, by_ids = {}, Classifier()
    for step, frame in enumerate(detections.steps()):
        tracks = tracker.step(frame)
        identities = detections.ids[detections.frames == step + 1]
        updates = [identities[row] if row >= 0 else -9999 for row in tracks.rows]
        annotations = list(map(born_from.setdefault, tracks.ids, updates))
        by_ids.step(annotations, updates, identities)
        listed = result.run.tracks.frames == step + 1
        assert result.by_frame[step].sum() == len(tracks)
        assert result.annotation_ids[listed].tolist() == annotations
        assert result.update_ids[listed].tolist() == updates
    assert 5 not in result.counts.cases
    assert result.counts.published == by_ids.counts


SLOW = st.floats(-0.05, 0.05)


@given(
    st.sampled_from(TRACKERS),
    st.lists(st.tuples(st.integers(1, FRAMES), SLOW, SLOW), min_size=1, max_size=5),
)
def test_slow_separate_objects_score_perfectly(name, objects):
    rows = [
        (frame, identity, 20 * identity + vx * frame, vy * frame)
        for identity, (entry, vx, vy) in enumerate(objects)
        for frame in range(entry, FRAMES + 1)
    ]
    scores = classified(name, render(name, rows)).counts.as_dict()
    assert scores["F1"] == scores["F1_strict"] == 1


@given(detected(only=["misses", "bursts", "position", "size", "dips", "events"]))
def test_clutter_cases_need_clutter(drawn):
    assert not classified(*drawn).counts.cases.keys() & {3, 7, 9, 10, 11, 12}


@given(detected(only=["clutter", "ghosts", "duplicates", "position", "dips"], stay=True))
def test_missing_object_cases_need_misses_or_exits(drawn):
    assert not classified(*drawn).counts.cases.keys() & {6, 7, 8}


@given(detected(), st.integers(1, 2**61 - 2))
def test_relabelling_identities_changes_nothing(drawn, factor):
    name, detections = drawn

    def relabelled(ids):
        return [each if each < 0 else each * factor % (2**61 - 1) for each in ids.tolist()]

    other = detections.replace(
        ids=relabelled(detections.ids), duplicate_of=relabelled(detections.duplicate_of)
    )
    assert classified(name, other).counts == classified(name, detections).counts


@given(st.sampled_from(["bytetrack", "ab3dmot"]), st.data())
def test_counts_add_across_sequences(name, data):
    # Each part ends with a pause that outlasts every track, and no step is a grace step.
    span, parts = FRAMES + 4, [data.draw(detected([name]))[1] for _ in range(2)]

    def counts(*parts):
        joined = Sequence(
            frames=np.concatenate([each.frames + k * span for k, each in enumerate(parts)]),
            ids=np.concatenate(
                [each.ids + 99 * k * (each.ids >= 0) for k, each in enumerate(parts)]
            ),
            boxes=np.concatenate([each.boxes for each in parts]),
            length=len(parts) * span,
        )
        return classified(name, joined, min_hits=1, max_age=2).counts

    assert counts(parts[0]) + counts(parts[1]) == counts(*parts)


@pytest.mark.parametrize(
    "flaw",
    [{"threshold": 2.0, "max_age": 1}, {"min_score": 2.0}, {"max_age": 1}],
    ids=["never matches", "never starts a track", "survives no gap"],
)
@given(st.integers(1, 4), st.integers(2, 4), st.floats(-0.1, 0.1))
def test_strict_f1_tells_a_flawed_tracker_from_a_sound_one(flaw, objects, period, speed):
    rows = [
        (frame, identity, 20 * identity + speed * frame, 0)
        for identity in range(objects)
        for frame in range(1, FRAMES + 1)
        if (frame + identity) % period
    ]
    assert classified("ab3dmot", render("ab3dmot", rows)).counts.f1_strict == 1
    assert classified("ab3dmot", render("ab3dmot", rows), **flaw).counts.f1_strict < 0.9
