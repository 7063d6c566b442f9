"""Errors of position, velocity and acceleration, lag in a manoeuvre, and filter consistency."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trackproof.core.addable import Addable
from trackproof.core.arrays import Floats, Ints, to_array
from trackproof.core.errors import InputError
from trackproof.core.geometry import positions
from trackproof.core.sequence import Sequence

_STATE = ("positions", "velocities", "accelerations")
# Slower changes of velocity than this are rounding, and no manoeuvre.
_LEAST_ACCELERATION = 1e-9


@dataclass(frozen=True)
class KinematicCounts(Addable):
    """Sums over matched rows, which add up across sequences. ``as_dict`` gives the measures."""

    position_rows: int = 0
    position_squares: float = 0.0
    velocity_rows: int = 0
    velocity_squares: float = 0.0
    acceleration_rows: int = 0
    acceleration_squares: float = 0.0
    position_lag_sum: float = 0.0
    position_lag_weight: float = 0.0
    velocity_lag_sum: float = 0.0
    velocity_lag_weight: float = 0.0
    nees_rows: int = 0
    nees_sum: float = 0.0
    nees_dimensions: int = 0
    # For each row, the number of rows that together are worth one independent sample.
    nees_correlation: float = 0.0
    invalid_covariances: int = 0

    def nees_bounds(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """The chi-square interval that holds a consistent filter's mean NEES."""
        from scipy.special import chdtri

        if self.nees_rows == 0:
            return None
        samples = self.nees_rows**2 / self.nees_correlation
        freedom = samples * self.nees_dimensions / self.nees_rows
        low, high = chdtri(freedom, [(1 + confidence) / 2, (1 - confidence) / 2]) / samples
        return float(low), float(high)

    def as_dict(self) -> dict[str, float | None]:
        """The measures; None for each that the truth or the tracker gave no means to take."""
        low, high = self.nees_bounds() or (None, None)
        return {
            "position_rmse": _root_mean(self.position_squares, self.position_rows),
            "velocity_rmse": _root_mean(self.velocity_squares, self.velocity_rows),
            "acceleration_rmse": _root_mean(self.acceleration_squares, self.acceleration_rows),
            "position_lag": _mean(self.position_lag_sum, self.position_lag_weight),
            "velocity_lag": _mean(self.velocity_lag_sum, self.velocity_lag_weight),
            "NEES": _mean(self.nees_sum, self.nees_rows),
            "NEES_expected": _mean(self.nees_dimensions, self.nees_rows),
            "NEES_low": low,
            "NEES_high": high,
            "invalid_covariances": self.invalid_covariances,
        }


def kinematic_errors(
    truth: Sequence, results: Sequence, truth_rows: ArrayLike, result_rows: ArrayLike
) -> KinematicCounts:
    """Compare row ``result_rows[k]`` of ``results`` with row ``truth_rows[k]`` of ``truth``.

    Positions are those of ``geometry.positions``. An estimate that is NaN counts as not given.
    NEES is the normalised estimation error squared of Bar-Shalom, Li and Kirubarajan,
    *Estimation with Applications to Tracking and Navigation* (2001), over as much of position,
    velocity and acceleration as the covariances, the estimates and the truth all cover.
    """
    actual_rows = _rows("truth_rows", truth_rows, truth, None)
    estimated_rows = _rows("result_rows", result_rows, results, len(actual_rows))
    if len(actual_rows) == 0:
        return KinematicCounts()
    # Each object's rows in order of time, which the correlation of NEES needs.
    order = np.lexsort((actual_rows, truth.ids[actual_rows]))
    actual_rows, estimated_rows = actual_rows[order], estimated_rows[order]
    actual, estimated = _states(truth, actual_rows), _states(results, estimated_rows)
    errors = [_error(*parts) for parts in zip(_STATE, actual, estimated, strict=True)]
    position, velocity, acceleration = errors
    lags = (*_lag(position, actual[-1], power=1), *_lag(velocity, actual[-1], power=2))
    counts = KinematicCounts(
        *_squares(position), *_squares(velocity), *_squares(acceleration), *lags
    )
    if results.covariances is None:
        return counts
    return counts + _consistency(errors, results.covariances[estimated_rows])


def _rows(name: str, values: ArrayLike, sequence: Sequence, count: int | None) -> Ints:
    rows = to_array(name, values, np.int64, count)
    if ((rows < 0) | (rows >= len(sequence))).any():
        raise InputError(f"{name} must lie between 0 and {len(sequence) - 1}")
    return rows


def _states(sequence: Sequence, rows: Ints) -> list[Floats]:
    """Position, velocity and acceleration; NaN where the sequence has none."""
    position = positions(sequence.boxes[rows])
    derivatives = (sequence.velocities, sequence.accelerations)
    absent = np.full_like(position, np.nan)
    return [position, *(absent if values is None else values[rows] for values in derivatives)]


def _error(name: str, actual: Floats, estimated: Floats) -> Floats:
    if estimated.shape != actual.shape:
        raise InputError(
            f"the results' {name} have {estimated.shape[1]} columns and the truth's have "
            f"{actual.shape[1]}; give those of a box's centre, a cuboid's x, y, z, or the point"
        )
    return estimated - actual


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", a, b)
    return products


def _squares(errors: Floats) -> tuple[int, float]:
    squares = _dot(errors, errors)
    given = np.isfinite(squares)
    return int(given.sum()), float(squares[given].sum())


def _lag(errors: Floats, accelerations: Floats, power: int) -> tuple[float, float]:
    """The error against the true acceleration, and its weight.

    An estimate of velocity that is ``t`` late errs by ``-t * acceleration``, so ``power=2`` is
    the least-squares fit of ``t``. ``power=1`` gives the mean distance behind the manoeuvre.
    """
    behind, size = -_dot(errors, accelerations), np.sqrt(_dot(accelerations, accelerations))
    manoeuvring = np.isfinite(behind) & (size > _LEAST_ACCELERATION)
    return float(behind[manoeuvring].sum()), float((size[manoeuvring] ** power).sum())


def _consistency(errors: list[Floats], covariances: Floats) -> KinematicCounts:
    axes, size = errors[0].shape[1], covariances.shape[1]
    if covariances.shape[2] != size or size not in (axes, 2 * axes, 3 * axes):
        raise InputError(
            f"covariances are {size} x {covariances.shape[2]}; with {axes} axes they must be "
            f"square, of size {axes} (position), {2 * axes} (velocity too) or {3 * axes}"
        )
    state = np.concatenate(errors, axis=1)[:, :size]
    known = np.flatnonzero(np.isfinite(state).any(axis=0))
    state, covariances = state[:, known], covariances[:, known[:, None], known]
    given = np.isfinite(state).all(axis=1) & ~np.isnan(covariances).all(axis=(1, 2))
    nees = _normalised_squares(state[given], covariances[given])
    nees = nees[np.isfinite(nees)]
    return KinematicCounts(
        nees_rows=len(nees),
        nees_sum=float(nees.sum()),
        nees_dimensions=len(nees) * len(known),
        nees_correlation=len(nees) * _correlation_time(nees),
        invalid_covariances=int(given.sum()) - len(nees),
    )


def _normalised_squares(errors: Floats, covariances: Floats) -> Floats:
    """``e' inv(P) e`` for each row, or NaN where ``P`` is not positive definite.

    By elimination, because NumPy's Cholesky gives up on all rows for one that is not.
    """
    total = np.zeros(len(errors))
    with np.errstate(all="ignore"):
        while errors.shape[1]:
            pivot = np.where(covariances[:, 0, 0] > 0, covariances[:, 0, 0], np.nan)
            total += errors[:, 0] ** 2 / pivot
            factors = covariances[:, 1:, 0] / pivot[:, None]
            errors = errors[:, 1:] - factors * errors[:, :1]
            covariances = covariances[:, 1:, 1:] - factors[:, :, None] * covariances[:, :1, 1:]
    return total


def _correlation_time(series: Floats) -> float:
    """How many successive values are worth one independent one.

    A filter's errors persist from frame to frame, so bounds that took every row as independent
    would reject a consistent filter far too often. This sums the autocorrelation for as long as
    it is positive.
    """
    if len(series) < 2 or series.min() == series.max():
        return 1.0
    padded = 1 << (2 * len(series)).bit_length()
    spectrum = np.fft.rfft((series - series.mean()) / series.max(), padded)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[: len(series)]
    return float(1 + 2 * covariance[1 : np.argmax(covariance <= 0)].sum() / covariance[0])


def _mean(total: float, weight: float) -> float | None:
    return total / weight if weight else None


def _root_mean(squares: float, rows: int) -> float | None:
    return math.sqrt(squares / rows) if rows else None
