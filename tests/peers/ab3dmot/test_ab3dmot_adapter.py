import numpy as np
import pytest
from scipy.spatial import QhullError

from tests.trackers.adapted import assert_follows_walkers, changed_inputs, check_search_space, frame
from trackproof.core.errors import InputError
from trackproof.trackers.loading import make_tracker

NAME = "pure-ab-3d-mot:tracker"
CAR = [0, 1, 10, 0, 4, 2, 1.5]


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "dist_3d", "threshold": -2, "algorithm": "greedy"}]
)
def test_follows_objects_with_true_rows(settings):
    run = assert_follows_walkers(make_tracker(NAME, **settings), "all", "cuboid")
    np.testing.assert_allclose(run.tracks.boxes[:, 3:] - [0.3, 4, 2, 1.5], 0, atol=0.05)


def test_an_earlier_frames_input_is_overwritten():
    assert changed_inputs(make_tracker(NAME), [frame(CAR), frame(CAR)]) == [True, False]


def test_the_crash_on_touching_cuboids_comes_through():
    tracker = make_tracker(NAME)
    assert len(tracker.step(frame())) == 0
    tracker.step(frame(CAR))
    with pytest.raises(QhullError):
        tracker.step(frame([4, *CAR[1:]]))


def test_mistakes_are_named():
    with pytest.raises(InputError, match="follows cuboid shapes"):
        make_tracker(NAME).step(frame([0, 0, 5, 5]))
    with pytest.raises(InputError, match="'iou' is not a valid MetricKind"):
        make_tracker(NAME, metric="iou")


def test_takes_both_ends_of_its_search_space():
    check_search_space("pure-ab-3d-mot:tracker")
