"""Each fault is named for what it is, and each loss is measured alone."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workflows.explain.scenes import during, moved, renamed, seen, walkers, with_gap
from trackproof import Sequence, TrackerSpec, evaluate, explain, track
from trackproof.benchmarks.explain import found_without_labels


def dip():
    truth = walkers()
    found = seen(truth)
    return truth, found.replace(scores=np.where(during(truth, 2, 40, 80), 0.05, found.scores))


def turn():
    truth = walkers()
    truth = moved(truth, during(truth, 2, 40), np.clip(truth.frames - 39, 0, 25) * 0.09)
    return truth, seen(truth).select(~during(truth, 2, 40, 52))


def jolt():
    truth = moved(walkers(), walkers().frames >= 60, 2)
    return truth, seen(truth)


def jump():
    truth = moved(walkers(), during(walkers(), 2, 60), 0.8)
    return truth, seen(truth)


def duplicate():
    truth = walkers()
    found, copies = seen(truth), np.flatnonzero(during(truth, 2, 40, 60))
    both = found.select(np.r_[: len(found), copies], ids=np.append(truth.ids, 0 * copies + 9))
    both = moved(both, both.ids == 9, -0.2)
    # The first box drifts off the object, and takes its track along.
    both = moved(both, during(both, 2, 45, 60), (both.frames - 44) * 0.04)
    return truth, renamed(both, True, -1)


def class_change():
    truth = walkers()
    return truth, seen(truth).replace(classes=1 + during(truth, 2, 60))


def crossing():
    truth = walkers()
    boxes, apart = truth.boxes.copy(), 6 * np.abs(np.arange(1, 121) - 60.5).clip(max=30)
    for identity, side in ((1, -1), (2, 1)):
        boxes[truth.ids == identity] = np.add(
            [400, 100, 440, 200], np.outer(side * apart, [1, 0, 1, 0])
        )
    return truth.replace(boxes=boxes), seen(truth.replace(boxes=boxes))


FAULTS = {
    "long_gap": with_gap,
    "score_dip": dip,
    "prediction": turn,
    "camera": jolt,
    "jump": jump,
    "duplicate": duplicate,
    "class_change": class_change,
    "crossing": crossing,
}
TRACKER = TrackerSpec("bytetrack", {"per_class": True})


@pytest.mark.parametrize("as_output", [False, True])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_the_only_cause_named(cause, as_output):
    truth, found = FAULTS[cause]()
    subject = track(TRACKER(), found).results if as_output else TRACKER
    explanation = explain(subject, data=truth, detections=found, advise=False)
    assert [each.name for each in explanation.causes] == [cause]
    assert explanation.causes[0].cost > 0.02


@pytest.mark.parametrize("cause", ["long_gap", "score_dip", "camera", "class_change"])
def test_no_labels_are_needed(cause):
    truth, found = FAULTS[cause]()
    labelled = explain(TRACKER, data=truth, detections=found, advise=False)
    explanation = explain(TRACKER, detections=found, advise=False)
    assert explanation.origin == "inferred"
    assert sorted((e.frame, e.track_id, e.cause) for e in explanation.errors) == sorted(
        (e.frame, e.track_id, e.cause) for e in labelled.errors
    )


@pytest.mark.parametrize(("tracker", "geometry"), [("ab3dmot", "cuboid"), ("kinematic", "point")])
def test_cuboids_and_points_are_explained(tracker, geometry):
    truth, found = with_gap(geometry)
    spec = TrackerSpec(tracker, {"geometry": geometry} if tracker == "kinematic" else {})
    (error,) = explain(spec, data=truth, detections=found, advise=False).errors
    assert (error.cause, error.truth_id, error.since) == ("long_gap", 2, 39)


@pytest.mark.parametrize("cause", ["duplicate", "prediction"])
def test_a_switch_is_seen_where_hindsight_breaks_too(cause):
    truth = walkers("cuboid")
    found, rows = seen(truth), np.flatnonzero(during(truth, 2, 40, 60))
    if cause == "duplicate":
        # The copy is what goes on.
        found = found.select(np.r_[: len(found), rows])
        output = renamed(truth, during(truth, 2, 40), 9)
        output = output.select(np.r_[: len(truth), rows], ids=np.r_[output.ids, [2] * 20])
    else:
        aside = np.outer(during(truth, 2, 40) * np.clip(truth.frames - 39, 0, 15), np.eye(7)[0])
        truth, found = (each.replace(boxes=each.boxes + aside) for each in (truth, found))
        kept = ~during(truth, 2, 40, 41)
        found, output = found.select(kept), renamed(truth, during(truth, 2, 40), 9).select(kept)
    explanation = explain(output, detections=found)
    assert [(e.cause, e.previous_track_id, e.track_id) for e in explanation.errors] == [
        (cause, 2, 9)
    ]


@pytest.mark.parametrize(
    ("paces", "cause"),
    [([-2, 1, 0, 2, 4, 1], "prediction"), ([0, 1, 0, 1, 1, 1], "prediction"), ([1] * 6, "camera")],
)
def test_only_a_shift_that_most_share_is_the_cameras(paces, cause):
    truth = walkers()
    sixth = renamed(moved(truth.select(truth.ids == 1), True, 20), True, 6)
    both = {
        name: np.r_[getattr(truth, name), getattr(sixth, name)]
        for name in ("frames", "ids", "boxes")
    }
    truth = Sequence(**both)
    aside = 0.1 * np.clip(truth.frames - 39, 0, 26) * np.array(paces)[truth.ids - 1]
    truth = moved(truth, True, aside)
    output = renamed(truth, during(truth, 2, 40), 9).select(~during(truth, 2, 40, 65))
    assert [each.cause for each in explain(output, data=truth).errors] == [cause]


def test_an_output_alone_is_enough():
    (error,) = explain(track(TRACKER(), with_gap()[1]).results).errors
    assert (error.cause, error.previous_track_id, error.frame) == ("long_gap", 2, 81)
    assert "no box for 41 frames" in error.story


@pytest.mark.parametrize("kind", ["misses", "false_detections", "loose_boxes", "association"])
def test_mending_the_only_kind_of_mistake_gives_a_perfect_score(kind):
    truth = walkers()
    some = during(truth, 3, 50)
    ghost = truth.select(np.r_[: len(truth), np.flatnonzero(some)], ids=np.r_[truth.ids, [9] * 71])
    results = {
        "misses": truth.select(~some),
        "false_detections": moved(ghost, ghost.ids == 9, 9),
        "loose_boxes": moved(truth, some, 0.5),
        "association": renamed(truth, some, 9),
    }[kind]
    explanation = explain(results, data=truth)
    worst, *others = explanation.losses
    assert (worst.name, explanation.hota + worst.cost) == (kind, pytest.approx(1))
    assert [each.cost for each in others] == pytest.approx([0, 0, 0])


def test_an_id_that_passes_to_a_newcomer_is_no_switch_but_has_its_cost():
    truth = renamed(walkers(), during(walkers(), 3, 50), 9)
    explanation = explain(walkers(), data=truth)
    assert (explanation.errors, explanation.takeovers.count) == ([], 1)
    assert explanation.hota + explanation.takeovers.cost == pytest.approx(1)


def test_causes_are_ranked_by_cost_and_not_by_count():
    truth, found = with_gap()
    output = track(TRACKER(), found).results
    for start in (100, 106):
        output = renamed(output, during(output, 4, start, start + 1), start)
    first, second = explain(output, data=truth, detections=found).causes
    assert (first.name, first.count, second.count) == ("long_gap", 1, 4)


def test_mending_one_half_of_a_flicker_does_no_harm():
    truth = walkers()
    swapped = np.where(truth.frames == 60, np.array([0, 2, 1, 3, 4, 5])[truth.ids], truth.ids)
    explanation = explain(truth.replace(ids=swapped), data=truth)
    stints = explanation.sightings[0][1].stints
    for mended in np.eye(4, dtype=bool):
        assert stints.without_switches(mended).as_dict()["HOTA"] > explanation.hota
    assert explanation.hota + explanation.causes[0].cost == pytest.approx(1)


ROWS = st.lists(
    st.tuples(st.integers(1, 7), st.integers(0, 3), st.sampled_from([0, 4, 9, 30])),
    min_size=1,
    max_size=25,
    unique_by=lambda row: row[:2],
)


@given(ROWS, ROWS)
def test_switches_and_score_are_those_of_eval(ours, theirs):
    def boxed(rows):
        frames, ids, x = np.array(rows).T
        return Sequence(frames=frames, ids=ids, boxes=np.c_[x, 0 * x, x + 20, 0 * x + 20], length=7)

    truth, results = boxed(ours), boxed(theirs)
    explanation = explain(results, data=truth, offset=0)
    evaluation = evaluate(truth, results, events=True, offset=0)
    keys = ("frame", "kind", "truth_id", "track_id", "previous_track_id")
    assert sorted([e.as_dict()[key] for key in keys] for e in explanation.errors) == sorted(
        [event[key] for key in keys] for event in evaluation.events if event["kind"] == "switch"
    )
    assert explanation.hota == pytest.approx(evaluation.combined["HOTA"])
    assert sum(each.count for each in explanation.causes) == len(explanation.errors)
    json.dumps(explanation.as_dict(), allow_nan=False)


def test_bytetracks_real_switches_on_mot17_are_found_without_labels(fixtures):
    found = found_without_labels("bytetrack", *[fixtures / "data/MOT17/train"] * 2)
    assert found.shared / found.found >= 0.75
    assert found.shared / found.real >= 0.75
