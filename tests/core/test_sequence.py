import pickle

import numpy as np
import pytest

from trackproof import Detections, InputError, Sequence

POINTS = Sequence(
    frames=[4, 2, 4],
    ids=[7, 8, 9],
    boxes=[[0, 0], [1, 1], [2, 2]],
    extras={"alpha": np.array([0.7, 0.8, 0.9])},
    times=[0, 1, 2, 4, 8],
    length=5,
)


def test_rows_are_sorted_by_frame_and_otherwise_keep_their_order():
    assert POINTS.ids.tolist() == [8, 7, 9]
    assert POINTS.extras["alpha"].tolist() == [0.8, 0.7, 0.9]
    assert [(len(frame), frame.time) for frame in POINTS.steps()] == [
        (0, 0),
        (1, 1),
        (0, 2),
        (2, 4),
        (0, 8),
    ]


def test_a_clip_keeps_frame_numbers_and_times():
    clip = POINTS.clip(3, 99)
    assert (clip.first_frame, clip.ids.tolist(), clip.times.tolist()) == (3, [7, 9], [2, 4, 8])


def test_columns_stay_read_only_through_pickling():
    copy = pickle.loads(pickle.dumps(POINTS, protocol=4))
    assert copy.ids.tolist() == [8, 7, 9]
    assert not copy.boxes.flags.writeable


def test_a_huge_frame_number_costs_nothing_until_it_is_stepped_through():
    sequence = Sequence(frames=[10**15], ids=[1], boxes=[[0, 0]])
    with pytest.raises(InputError, match="time stamp"):
        next(sequence.steps())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ids": [1, 2]}, "ids must have shape 3, not 2"),
        ({"ids": np.arange(2)}, "ids must have shape 3, not 2"),
        ({"scores": np.ones((3, 1))}, "scores must have shape 3, not 3 x 1"),
        ({"ids": [1, 2, 2.5]}, "do not fit int64"),
        ({"boxes": np.zeros((3, 5))}, "5 columns"),
        ({"scores": np.array([1, np.nan, 1])}, "row 1"),
        ({"length": 3}, "outside its 3 frames"),
    ],
)
@pytest.mark.parametrize("adopt", [False, True])
def test_columns_that_do_not_fit_are_refused(changes, message, adopt):
    with pytest.raises(InputError, match=message):
        POINTS.replace(adopt=adopt, **changes)


@pytest.mark.parametrize("empty", [[], np.empty((0, 4)), np.empty((0, 7))])
def test_an_empty_frame_may_be_given_in_any_way(empty):
    assert len(Detections(empty, [], classes=[], embeddings=[])) == 0


@pytest.mark.parametrize("frames", [[1, 2], [2, 1]])
def test_the_callers_arrays_stay_its_own(frames):
    given = {"frames": np.array(frames), "ids": np.array([7, 8]), "boxes": np.zeros((2, 2))}
    sequence = Sequence(**given)
    for name, values in given.items():
        assert values.flags.writeable
        assert not np.shares_memory(values, getattr(sequence, name))


def test_adopted_columns_are_copied_only_where_they_need_conversion():
    given = {"ids": np.arange(3), "scores": np.arange(3), "boxes": np.arange(6.0).reshape(2, 3).T}
    adopted = POINTS.replace(adopt=True, **given)
    assert adopted.ids is given["ids"]
    assert not adopted.ids.flags.writeable
    assert adopted.scores.dtype == np.float64
    assert adopted.boxes.flags.c_contiguous

    later = np.arange(3)
    assert not np.shares_memory(adopted.replace(ids=later).ids, later)
