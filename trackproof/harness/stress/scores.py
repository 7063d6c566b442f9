"""The scores that a stress run records, and their confidence intervals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
DECIMALS = 4


class Metric(NamedTuple):
    """How to read a score. A ``fraction`` lies in [0, 1], and higher is better."""

    label: str
    fraction: bool
    unit: str = ""
    """``{length}`` stands for the scene's unit of length."""
    signed: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf if self.signed else 0.0, 1.0 if self.fraction else np.inf


METRICS = {
    "F1_strict": Metric("ClavIA F1_strict", True),
    "HOTA": Metric("HOTA", True),
    "IDF1": Metric("IDF1", True),
    "F1": Metric("ClavIA F1", True),
    "DetA": Metric("DetA", True),
    "AssA": Metric("AssA", True),
    "switches": Metric("Identity switches", False, "per 1,000 true boxes"),
    "position_error": Metric("Position error", False, "{length}"),
    "velocity_error": Metric("Velocity error", False, "{length}/s"),
    "acceleration_error": Metric("Acceleration error", False, "{length}/s²"),
    "lag": Metric("Lag in a manoeuvre", False, "s", signed=True),
    "NEES": Metric("NEES", False, "per degree of freedom; 1 is consistent"),
}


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
