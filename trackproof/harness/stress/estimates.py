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
    values: Iterable[float | None], lowest: float = -np.inf, highest: float = np.inf
) -> Estimate:
    """Summarise the values that are not None. A single one has an interval of no width."""
    known = np.array([value for value in values if value is not None])
    mean, margin = known.mean(), 0.0
    if len(known) > 1:
        margin = stdtrit(len(known) - 1, (1 + CONFIDENCE) / 2) * known.std(ddof=1)
        margin /= np.sqrt(len(known))
    bounds = (mean, max(mean - margin, lowest), min(mean + margin, highest))
    return Estimate(*(round(float(bound), DECIMALS) for bound in bounds))
