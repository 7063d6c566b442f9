"""The classifier's invariants, with the built-in trackers on generated scenes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackproof import Sequence, make_tracker, track
from trackproof.clavia.classification import Classifier, classify
from trackproof.core.geometry import boxes_around

TRACKERS = ["sort", "bytetrack", "botsort", "deepsort", "ab3dmot", "kinematic"]
FRAMES = 14
trackers = st.sampled_from(TRACKERS)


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
def scenes(draw, *, misses=True, clutter=True, apart=False):
    places, frames = st.floats(0, 3), st.integers(1, FRAMES)
    speeds = st.floats(-0.05, 0.05) if apart else st.floats(-0.6, 0.6)
    rows = []
    for identity in range(draw(st.integers(1, 5))):
        x, y, vx, vy = draw(st.tuples(places, places, speeds, speeds))
        entry = draw(frames)
        gaps = draw(st.sets(frames)) if misses else set()
        rows += [
            (frame, identity, x + vx * frame + 20 * identity * apart, y + vy * frame)
            for frame in range(entry, FRAMES + 1)
            if frame not in gaps
        ]
    if clutter:
        rows += draw(st.lists(st.tuples(frames, st.just(-1), places, places), max_size=12))
    return rows


def classified(name, rows, **settings):
    return classify(track(make_tracker(name, **settings), render(name, rows)))


@given(trackers, scenes())
def test_each_live_track_is_classified_once_a_step_under_one_annotation_id(name, rows):
    result = classified(name, rows)
    tracker, detections = make_tracker(name), result.run.detections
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


@given(trackers, scenes(misses=False, clutter=False, apart=True))
def test_slow_separate_objects_score_perfectly(name, rows):
    scores = classified(name, rows).counts.as_dict()
    assert scores["F1"] == scores["F1_strict"] == 1


@given(trackers, scenes(clutter=False))
def test_clutter_cases_need_clutter(name, rows):
    assert not classified(name, rows).counts.cases.keys() & {3, 7, 9, 10, 11, 12}


@given(trackers, scenes(misses=False))
def test_missing_object_cases_need_misses_or_exits(name, rows):
    assert not classified(name, rows).counts.cases.keys() & {6, 7, 8}


@given(trackers, scenes(), st.lists(st.integers(0, 2**62), min_size=5, max_size=5, unique=True))
def test_relabelling_identities_changes_nothing(name, rows, labels):
    detections = render(name, rows)
    relabelled = detections.replace(ids=np.array([*labels, -1])[detections.ids])
    assert classify(track(make_tracker(name), relabelled)).counts == classified(name, rows).counts


@given(st.sampled_from(["bytetrack", "ab3dmot"]), scenes(), scenes())
def test_counts_add_across_sequences(name, first, second):
    # Each part ends with a pause that outlasts every track, and no step is a grace step.
    settings, span = {"min_hits": 1, "max_age": 2}, FRAMES + 4
    later = [(f + span, i + 5 * (i >= 0), x, y) for f, i, x, y in second]

    def counts(rows, length):
        detections = render(name, [(1, -1, x, y) for _, _, x, y in rows])
        frames, ids = np.array(rows).reshape(-1, 4).T[:2]
        detections = detections.replace(frames=frames, ids=ids, length=length)
        return classify(track(make_tracker(name, **settings), detections)).counts

    assert counts(first, span) + counts(second, span) == counts(first + later, 2 * span)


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
    assert classified("ab3dmot", rows).counts.f1_strict == 1
    assert classified("ab3dmot", rows, **flaw).counts.f1_strict < 0.9
