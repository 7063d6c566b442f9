"""What a failure says to someone whose tracker has only ``update(array)``."""

import numpy as np

from trackproof import check_tracker


class GivesSizes:
    def update(self, detections):
        corners = detections[:, :2]
        return np.column_stack([corners, detections[:, 2:4] - corners, range(len(corners))])


class Raises:
    def update(self, detections):
        return detections[99]


def failure(tracker, name):
    return check_tracker(tracker, only=[name], effort="quick")[name].case


def test_sizes_in_the_place_of_corners_are_named():
    assert "a width and a height" in failure(GivesSizes, "clean_object_is_reported").cause


def test_a_traceback_starts_in_the_tracker():
    assert failure(Raises, "no_crash").detail.startswith("test_advice.py, line")
