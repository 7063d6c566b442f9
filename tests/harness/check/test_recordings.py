"""The rows of a recording are chained into objects, which shrinking removes whole."""

import numpy as np
import pytest

from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.harness.check.recordings import as_scene


def recording(frames, shapes):
    ids = np.full(len(frames), CLUTTER)
    return Sequence(frames=np.array(frames), ids=ids, boxes=shapes, first_frame=frames[0])


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: [x, 0, x + 10, 10],
        lambda x: [0, 1, x, 0, 10, 2, 2],
        lambda x: [x, 0],
    ],
    ids=["box", "cuboid", "point"],
)
def test_a_row_continues_the_nearest_one_of_the_frame_before(shape):
    frames, places = [0, 0, 1, 1, 2, 2, 4], [0, 100, 98, 4, 10, 97, 97]
    scene = as_scene(recording(frames, np.array([shape(x) for x in places], float)))
    assert scene.ids.tolist() == [0, 1, 1, 0, 2, 1, 3]


def test_a_crowd_is_chained_without_a_matrix_of_all_its_pairs():
    count = 200_000
    corners = np.column_stack([20.0 * np.arange(count), np.zeros(count)])
    boxes = np.hstack([corners, corners + 10])
    scene = as_scene(recording(np.repeat([1, 2], count), np.vstack([boxes, boxes[::-1] + 1])))
    assert np.array_equal(scene.ids[count:], np.arange(count)[::-1])
