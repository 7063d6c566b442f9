"""The intervals' coverage."""

from random import Random

import numpy as np
import pytest
from scipy.stats import binom

from trackproof import scenario
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.rates import counts, failure_rate, is_decided

TRUE_RATES = np.r_[np.geomspace(1e-4, 0.5, 150), 1 - np.geomspace(1e-3, 0.5, 30)]


def endings(usual, allowed):
    """Each rate that can be stated, with its chance under each of the true rates."""
    going, drawn = np.ones((1, len(TRUE_RATES))), 0
    for total in (looks := counts(usual, allowed)):
        more = binom.pmf(np.arange(total - drawn + 1)[:, None], total - drawn, TRUE_RATES)
        chances = np.zeros((total + 1, len(TRUE_RATES)))
        for before in np.flatnonzero(going.any(axis=1)):
            chances[before : before + len(more)] += going[before] * more
        for failures in np.flatnonzero(chances.any(axis=1)):
            rate = failure_rate(int(failures), total, allowed)
            if is_decided(rate) or total == looks[-1]:
                yield rate, chances[failures].copy()
                chances[failures] = 0
        going, drawn = chances, total


@pytest.mark.parametrize(("usual", "allowed"), [(60, None), (300, None), (60, 0.2), (300, 0.01)])
def test_intervals_cover_the_true_rate_whenever_drawing_stops(usual, allowed):
    covered = passed = total = 0
    for rate, chances in endings(usual, allowed):
        covered += chances * ((rate.low <= TRUE_RATES) & (rate.high >= TRUE_RATES))
        passed += chances * rate.within_allowance
        total += chances
    assert total == pytest.approx(1)
    assert 0.95 <= covered.min() < 0.99
    if allowed:
        assert passed[allowed < TRUE_RATES].max() < 0.025
        assert passed[allowed / 2 > TRUE_RATES].min() > 0.99


def test_intervals_cover_the_share_of_a_scenarios_ranges_that_fails():
    ranges = scenario(speed=(10.0, 30.0), lanes=(1, 4), light=["day", "night"])(lambda **_: None)
    true, covered = 0.5 * 0.75 * 0.5, 0
    for seed in range(1000):
        random = Random(seed)
        drawn = (Draw.unguided(ranges, random).tokens for _ in range(60))
        failures = sum(each["speed"] > 20 and each["lanes"] > 1 and each["light"] for each in drawn)
        rate = failure_rate(failures, 60, None)
        covered += rate.low <= true <= rate.high
    # Three standard errors either side of 95.5%.
    assert 935 <= covered <= 975
