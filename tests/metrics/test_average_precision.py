import pytest

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.metrics.average_precision import average_precision


def box(x, size=10):
    return [x, 0, x + size, size]


def cuboid(x, size=10):
    return [x + size / 2, 0, 0, 0, size, size, size]


def frame(shapes, **columns):
    return Sequence(frames=[1] * len(shapes), ids=[-1] * len(shapes), boxes=shapes, **columns)


@pytest.mark.parametrize("shape", [box, cuboid])
def test_false_detections_cost_precision_unless_in_an_ignore_region(shape):
    truth = frame([shape(0), shape(20), shape(100, 50)], ignored=[False, False, True])
    detections = frame([shape(x) for x in (110, 120, 0, 50, 20)], scores=[5, 4, 3, 2, 1])
    found = average_precision(truth, detections).as_dict()
    assert found["AP"] == pytest.approx((51 + 50 * 2 / 3) / 101)


def test_a_loose_box_counts_at_low_thresholds_only():
    found = average_precision(frame([box(0)]), frame([box(2)])).as_dict()
    assert found == pytest.approx({"AP": 0.4, "AP50": 1, "AP75": 0})


def test_sequences_share_one_ranking():
    truth = frame([box(0)])
    hit, miss = frame([box(0)], scores=[1]), frame([box(50)], scores=[2])
    total = average_precision(truth, hit) + average_precision(truth, miss)
    assert total.as_dict()["AP"] == pytest.approx(51 * 0.5 / 101)


def test_without_detections_or_truth():
    some = frame([box(0)])
    assert average_precision(some, some.select(slice(0))).as_dict()["AP"] == 0
    assert average_precision(some.select(slice(0)), some).as_dict()["AP"] is None


def test_points_are_refused():
    with pytest.raises(InputError, match="GOSPA"):
        average_precision(frame([[0, 0]]), frame([[0, 0]]))
