"""Confidence intervals of the scores that a stress run records."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
DECIMALS = 4


class Estimate(NamedTuple):
    """A mean over seeds, with its 95% Student's t interval."""

    mean: float
    low: float
    high: float


def estimate(
    values: Iterable[float | None],
    lowest: float = -np.inf,
    highest: float = np.inf,
    *,
    confidence: float = CONFIDENCE,
    groups: int | None = None,
) -> Estimate:
    """Summarise the values that are not None. A single one has an interval of no width.

    Args:
        groups: The values come in turn from this many excerpts. Repeats of one excerpt are not
            independent, so each excerpt counts once in the interval.
    """
    given = np.array(list(values), float)
    places = np.flatnonzero(~np.isnan(given))
    mean, margin, samples = given[places].mean(), 0.0, given[places]
    if groups and len(members := np.unique(places % groups)) > 1:
        samples = np.array([samples[places % groups == each].mean() for each in members])
    if len(samples) > 1:
        margin = stdtrit(len(samples) - 1, (1 + confidence) / 2) * samples.std(ddof=1)
        margin /= np.sqrt(len(samples))
    return around(mean, margin, lowest, highest)


def around(mean: float, margin: float, lowest: float, highest: float) -> Estimate:
    bounds = np.clip([mean, mean - margin, mean + margin], lowest, highest)
    return Estimate(*(round(float(bound), DECIMALS) + 0.0 for bound in bounds))
