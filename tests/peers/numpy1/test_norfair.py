import norfair
import numpy as np
import pytest

from tests.trackers.adapted import (
    A,
    assert_follows_walkers,
    changed_inputs,
    check_search_space,
    frame,
    reported_ids,
    walkers,
)
from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections
from trackproof.trackers.loading import make_tracker


@pytest.mark.parametrize("geometry", ["box", "point"])
def test_follows_objects_with_true_rows(geometry):
    assert_follows_walkers(make_tracker("norfair:tracker", geometry=geometry), "all", geometry)


def test_reports_what_the_library_reports():
    ours = make_tracker(lambda: norfair.Tracker("iou", 0.5, hit_counter_max=5))
    theirs = norfair.Tracker("iou", 0.5, hit_counter_max=5)
    for step in [*walkers().steps(), *[frame()] * 8]:
        expected = theirs.update([norfair.Detection(box.reshape(2, 2)) for box in step.boxes])
        tracks = ours.step(step)
        assert tracks.boxes[tracks.reported].tolist() == [
            each.estimate.ravel().tolist() for each in expected
        ]
    assert len(tracks) == 0


def test_a_visible_object_loses_its_id_with_reid():
    frames = [frame(A), frame(), *[frame(A)] * 40]
    tracker = make_tracker(
        "norfair:tracker", reid_hit_counter_max=10, reid_distance_function="never"
    )
    assert set().union(*reported_ids(tracker, frames)) == {1, 2}
    assert reported_ids(make_tracker("norfair:tracker"), frames)[-1] == [1]


@pytest.mark.parametrize(("look", "expected"), [([1, 0], [1]), ([0, 1], [2])])
def test_cosine_reid_revives_a_like_object(look, expected):
    tracker = make_tracker(
        "norfair:tracker",
        hit_counter_max=4,
        reid_hit_counter_max=50,
        reid_distance_function="cosine",
        reid_distance_threshold=0.2,
    )
    before = Detections([A], embeddings=[[1, 0]])
    after = Detections([np.add(A, 500)], embeddings=[look])
    assert reported_ids(tracker, [before] * 6 + [frame()] * 10 + [after] * 6)[-1] == expected


def test_the_library_writes_on_its_input():
    assert changed_inputs(make_tracker("norfair:tracker"), [frame(A)]) == [True]


def test_no_reset_is_invented():
    assert not hasattr(make_tracker("norfair:tracker"), "reset")


def test_an_unknown_reid_distance_is_refused():
    with pytest.raises(InputError, match="never or cosine"):
        make_tracker("norfair:tracker", reid_distance_function="l2")


@pytest.mark.parametrize("geometry", ["box", "point"])
def test_takes_both_ends_of_its_search_space(geometry):
    check_search_space("norfair:tracker", geometry=geometry)
