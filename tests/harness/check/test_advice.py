"""What a failure says to someone who is new to the harness."""

from tests.harness.check.direct import search
from tests.harness.check.sound import OldestChoosesFirst
from tests.harness.check.zoo import ReturnsWidthAndHeight
from trackproof import check_tracker


class Raises:
    def update(self, detections):
        return detections[99]


def failure(tracker, name):
    return check_tracker(tracker, only=[name], effort="quick")[name].case


def test_sizes_in_the_place_of_corners_are_named():
    assert (
        "a width and a height" in failure(ReturnsWidthAndHeight, "clean_object_is_reported").cause
    )


def test_a_traceback_starts_in_the_tracker():
    assert failure(Raises, "no_crash").detail.startswith("test_advice.py, line")


def test_runs_that_number_their_tracks_differently_say_so():
    name = "row_order_is_irrelevant"
    message = search(OldestChoosesFirst, [name]).standings[name].case.message
    assert "track 1 of the first run was track 2 of the second" in message
