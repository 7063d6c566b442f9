"""A Gaussian process of a margin over a scenario's ranges.

Rasmussen and Williams, *Gaussian Processes for Machine Learning* (2006), algorithm 2.1, with a
Matérn 5/2 kernel and a length scale for each axis.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from trackproof.core.arrays import Bools, Floats

# The middle and the width of the log-normal prior of a length scale, and of the noise.
_SCALE_PRIOR, _NOISE_PRIOR = (0.0, 1.0), (-4.0, 2.0)
_FITTING_STEPS = 6


class Surrogate:
    """It keeps its length scales from one fit to the next, and improves them a little in each.

    Args:
        ordered: For each axis, whether it has distances. On the others, places differ or do not.
    """

    def __init__(self, ordered: Bools, rng: np.random.Generator) -> None:
        self.ordered, self.rng = ordered, rng
        self._prior = np.array([_SCALE_PRIOR] * len(ordered) + [_NOISE_PRIOR]).T
        self._logs = self._prior[0].copy()

    def fit(self, places: Floats, values: Floats) -> None:
        self._places = places
        values = (values - values.mean()) / (values.std() or 1.0)
        self.least = float(values.min())
        squares = self._squares(places)
        best = self._likelihood(squares, values, self._logs)
        for _ in range(_FITTING_STEPS):
            moved = self.rng.random(len(self._logs)) < 2 / len(self._logs)
            logs = self._logs + 0.6 * moved * self.rng.standard_normal(len(self._logs))
            if (tried := self._likelihood(squares, values, logs))[0] > best[0]:
                best, self._logs = tried, logs
        _, self._factor, self._weights, self._variance = best

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation, on the scale of ``least``."""
        between = _matern(self._squares(places), self._logs)
        explained = solve_triangular(self._factor, between.T, lower=True, check_finite=False)
        left = np.maximum(1 - np.einsum("ij,ij->j", explained, explained), 1e-12)
        return between @ self._weights, np.sqrt(self._variance * left)

    def _squares(self, places: Floats) -> Floats:
        steps = places[:, None] - self._places
        steps[..., ~self.ordered] = steps[..., ~self.ordered] != 0
        return steps * steps

    def _likelihood(
        self, squares: Floats, values: Floats, logs: Floats
    ) -> tuple[float, Floats, Floats, float]:
        """Its logarithm, with the prior and at the likeliest variance, and what predicts then."""
        covariance = _matern(squares, logs) + (np.exp(2 * logs[-1]) + 1e-9) * np.eye(len(values))
        factor = cholesky(covariance, lower=True, check_finite=False)
        weights = cho_solve((factor, True), values, check_finite=False)
        variance = max(float(values @ weights) / len(values), 1e-6)
        surprise = (((logs - self._prior[0]) / self._prior[1]) ** 2).sum() / 2
        fit = len(values) * np.log(variance) / 2 + np.log(factor.diagonal()).sum()
        return float(-fit - surprise), factor, weights, variance


def _matern(squares: Floats, logs: Floats) -> Floats:
    distances = np.sqrt(squares @ (5 * np.exp(-2 * logs[:-1])))
    covariances: Floats = (1 + distances + distances * distances / 3) * np.exp(-distances)
    return covariances
