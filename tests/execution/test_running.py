import sys
from types import SimpleNamespace

import numpy as np
import pytest

from trackproof import Run, Sequence, TrackerError, Tracks, make_tracker, track
from trackproof.core.run import View

BOX = [0, 0, 10, 20]
DETECTIONS = Sequence(
    name="street",
    frames=[1, 2, 2],
    ids=[4, -1, 4],
    boxes=[BOX, [50, 0, 60, 20], BOX],
    scores=[0.9, 0.2, 0.8],
    classes=[3, 1, 3],
    length=3,
)


def test_results_inherit_from_the_latest_detection_taken():
    run = track(make_tracker("bytetrack", coast=1), DETECTIONS)
    assert (run.view, run.rows.tolist()) == ("all", [0, 2, -1])
    assert run.results.scores.tolist() == [0.9, 0.8, 0.8]
    assert run.results.classes.tolist() == [3, 3, 3]


@pytest.mark.parametrize(("with_rows", "view"), [(True, "reported"), (False, "inferred")])
def test_the_view_follows_from_what_the_tracker_tells(with_rows, view):
    def step(detections):
        rows = np.arange(len(detections))[::-1]
        return Tracks(rows, detections.boxes[rows], rows if with_rows else None)

    run = track(SimpleNamespace(step=step), DETECTIONS)
    assert (run.view, run.rows.tolist()) == (view, [0, 2, 1])


def test_a_tracker_that_changes_its_input_cannot_change_the_sequence():
    def step(detections):
        detections.boxes += 1
        return Tracks([], [])

    assert len(track(SimpleNamespace(step=step), DETECTIONS).results) == 0
    assert DETECTIONS.boxes[0].tolist() == BOX


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda frame: 1 / (len(frame) - 2) and Tracks([], []), "street, frame 2.*ZeroDivision"),
        (lambda frame: {}["x"], r"KeyError: 'x' \(.*test_running.py, line \d+\)"),
        (lambda frame: sys.exit(0), r"frame 1: the tracker called exit\(0\)"),
        (lambda frame: Tracks([4], [[50, 0, 10, 20]]), "frame 1: track 4 .* not a width and"),
        (lambda frame: frame.boxes, "frame 1: step returned ndarray"),
        (lambda frame: Tracks([7, 3, 7], [BOX] * 3), "frame 1: two tracks have ID 7"),
        (lambda frame: Tracks([1], [BOX], rows=[0]), "frame 3: a track names row 0 of 0"),
        (lambda frame: Tracks([1], [[np.nan] * 4]), "frame 1: boxes are not finite"),
        (lambda frame: Tracks([1, 2], [BOX]), "ids must have shape 1, not 2"),
        (lambda frame: Tracks([1], [[0, 0]]), "must return box shapes"),
    ],
)
def test_a_broken_protocol_is_named(step, message):
    with pytest.raises(TrackerError, match=message):
        track(SimpleNamespace(step=step), DETECTIONS)


def test_a_box_may_shrink_past_nothing_as_it_coasts():
    widths = iter([10, -1, -12])
    tracker = SimpleNamespace(step=lambda frame: Tracks([1], [[0, 0, next(widths), 20]]))
    assert len(track(tracker, DETECTIONS).results) == 3


def test_a_track_that_has_taken_nothing_gets_a_modest_score_and_the_usual_class():
    phantom = SimpleNamespace(step=lambda frame: Tracks([1], [BOX], rows=[-1]))
    results = track(phantom, DETECTIONS).results
    assert (set(results.scores), set(results.classes)) == ({0.8}, {3})


@pytest.mark.parametrize("form", ["ids", "sequence", "tracks", "run"])
def test_an_offline_tracker_sees_everything_but_the_identities(form):
    def track_sequence(detections):
        assert set(detections.ids) == {-1}
        assert detections.scores.tolist() == [0.9, 0.2, 0.8]
        return {
            "ids": [7, -1, 7],
            "sequence": (tracks := Sequence(frames=[1, 2], ids=[7, 7], boxes=[BOX, BOX])),
            "tracks": [Tracks([7], [BOX]), Tracks([7], [BOX]), Tracks([], [])],
            "run": Run(detections, tracks, np.array([0, 2]), np.ones(2, bool), View.ALL),
        }[form]

    run = track(make_tracker(lambda: SimpleNamespace(track_sequence=track_sequence)), DETECTIONS)
    assert (run.tracks.ids.tolist(), run.rows.tolist()) == ([7, 7], [0, 2])


def test_an_offline_tracker_is_told_what_to_return():
    with pytest.raises(TrackerError, match=r"street: track_sequence must .* an ID for each"):
        track(SimpleNamespace(track_sequence=lambda detections: [1]), DETECTIONS)
