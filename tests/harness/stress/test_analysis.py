import numpy as np
import pytest
from scipy import stats

from trackproof.harness.stress.analysis import breaking_points, judge, summarise
from trackproof.harness.stress.estimates import estimate
from trackproof.harness.stress.results import OPERATING_POINT, FailedCell, SweptAxis
from trackproof.harness.stress.suite import Breaking, Limit

CRASH = FailedCell(seed=1, kind="crash", message="its process died")


def sweep(levels):
    """An axis whose first level is the operating point, from each level's scores by seed."""
    values = list(levels)
    axis = SweptAxis(
        name="x", label="x", meaning="", kind="fault", unit="", values=values, operating=values[0]
    )
    outcomes = {
        OPERATING_POINT if value == values[0] else f"x={value}": summarise(
            [s if s is CRASH else {"scores": {"HOTA": s}, "cases": {"1": 2}} for s in scores]
        )
        for value, scores in levels.items()
    }
    return {"x": axis}, outcomes


def test_repeats_of_an_excerpt_count_once_in_an_interval():
    assert estimate([0.5, 0.7, 0.6] * 5, groups=3) == estimate([0.5, 0.7, 0.6])
    assert estimate([0.5, 0.7, 0.6] * 5).high < estimate([0.5, 0.7, 0.6]).high


def test_a_level_on_fewer_seeds_starts_from_the_mean_of_all():
    def cells(*scores):
        return [{"scores": {"HOTA": score}, "cases": {}} for score in scores]

    start = summarise(cells(0.9, 0.8, 0.4, 0.3))
    fewer = summarise(cells(0.8, 0.7), start)
    assert fewer.scores["HOTA"] == [0.8, 0.7, None, None]
    assert (fewer.runs, fewer.mean("HOTA")) == (2, pytest.approx(0.5))


def test_intervals_are_students():
    values = [0.5, 0.7, 0.65, 0.8]
    expected = stats.t.interval(0.95, 3, np.mean(values), stats.sem(values))
    assert estimate([*values, None])[1:] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("values", "expected"), [((0, 1, 3), 1.5), ((30, 20, 10), 17.5)])
def test_the_breaking_point_is_interpolated_from_paired_losses(values, expected):
    # The seeds differ widely, but each loses 0.05 and then 0.25.
    scores = [[0.9, 0.5], [0.85, 0.45], [0.65, 0.25]]
    (point,) = breaking_points(*sweep(dict(zip(values, scores, strict=True))), Breaking())
    assert (point.earliest, point.value, point.latest) == pytest.approx((expected,) * 3)
    assert point.threshold == pytest.approx(0.6)


def test_a_failed_cell_breaks_an_axis_and_a_limit_whatever_the_other_seeds_score():
    axes, outcomes = sweep({0: [0.9, 0.9], 1: [0.9, 0.9], 2: [0.9, CRASH]})
    (point,) = breaking_points(axes, outcomes, Breaking())
    assert (point.value, point.failed) == (2, True)
    assert outcomes["x=2"].scores["HOTA"] == [0.9, None]
    assert judge(Limit(above=0.5, axis="x", up_to=1), axes, outcomes).holds
    verdict = judge(Limit(above=0.5, axis="x"), axes, outcomes)
    assert not verdict.holds
    assert "its process died" in verdict.detail


@pytest.mark.parametrize(
    ("limit", "holds"),
    [
        (Limit(above=0.85), True),
        (Limit(below=0.85), False),
        (Limit(above=0.7, axis="x", up_to=1), True),
        (Limit(above=0.7, axis="x", up_to=3), False),  # It dips on the way.
        (Limit(metric="NEES", below=2), False),  # A score that is missing proves nothing.
    ],
)
def test_limits(limit, holds):
    assert judge(limit, *sweep({0: [0.9], 1: [0.8], 2: [0.6], 3: [0.8]})).holds is holds
