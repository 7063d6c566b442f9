"""Errors of position, velocity and acceleration, lag in a manoeuvre, and filter consistency."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trackproof.core.addable import Addable
from trackproof.core.arrays import Floats, Ints, to_array
from trackproof.core.derivatives import differentiate, sensor_moves
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, X, Z, positions
from trackproof.core.protocol import VelocityFrame
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.metrics.following import pair_by_identity

# At 95%, one sound filter in twenty would be accused.
_VERDICT_CONFIDENCE = 0.995
PERCENTILES = (50, 95, 99)
# The first age of each group, in frames since a track was first reported, and the group's name.
AGES = {1: "1-2", 3: "3-5", 6: "6-10", 11: "11-30", 31: "31+"}
# Slower changes of velocity than this are rounding, and no manoeuvre.
_LEAST_ACCELERATION = 1e-9


class StateErrors(NamedTuple):
    """Estimate minus truth, as ``(pairs, axes)``. NaN where either side gives no value."""

    position: Floats
    velocity: Floats
    acceleration: Floats


@dataclass(frozen=True)
class KinematicCounts(Addable):
    """Sums over paired rows, which add up across sequences. ``as_dict`` gives the measures."""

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
    truth_rows: int = 0
    result_rows: int = 0
    # Under a moving sensor, the error that the velocities would have in the other frame.
    other_frame_rows: int = 0
    other_frame_squares: float = 0.0
    # For each sequence, (3, pairs): the track's age, and the errors in position and velocity.
    lengths: tuple[NDArray[np.float32], ...] = field(default=(), compare=False, repr=False)

    def nees_bounds(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """The chi-square interval that holds a consistent filter's mean NEES."""
        from scipy.special import chdtri

        if self.nees_rows == 0:
            return None
        samples = self.nees_rows**2 / self.nees_correlation
        freedom = samples * self.nees_dimensions / self.nees_rows
        low, high = chdtri(freedom, [(1 + confidence) / 2, (1 - confidence) / 2]) / samples
        return float(low), float(high)

    def as_dict(self) -> dict[str, Any]:
        """The measures; None for each that the truth or the tracker gave no means to take."""
        low, high = self.nees_bounds() or (None, None)
        nees, verdict = _mean(self.nees_sum, self.nees_rows), None
        if nees is not None and (bounds := self.nees_bounds(_VERDICT_CONFIDENCE)):
            wrong = "overconfident" if nees > bounds[1] else "underconfident"
            verdict = "consistent" if bounds[0] <= nees <= bounds[1] else wrong
        ages, *lengths = np.concatenate([np.empty((3, 0)), *self.lengths], axis=1)
        return {
            "paired": _mean(self.position_rows, self.truth_rows),
            "tracks_paired": _mean(self.position_rows, self.result_rows),
            "position_rmse": _root_mean(self.position_squares, self.position_rows),
            "velocity_rmse": _root_mean(self.velocity_squares, self.velocity_rows),
            "acceleration_rmse": _root_mean(self.acceleration_squares, self.acceleration_rows),
            "position_lag": _mean(self.position_lag_sum, self.position_lag_weight),
            "velocity_lag": _mean(self.velocity_lag_sum, self.velocity_lag_weight),
            "NEES": nees,
            "NEES_expected": _mean(self.nees_dimensions, self.nees_rows),
            "NEES_low": low,
            "NEES_high": high,
            "NEES_verdict": verdict,
            "invalid_covariances": self.invalid_covariances,
            "velocity_rmse_other_frame": _root_mean(
                self.other_frame_squares, self.other_frame_rows
            ),
            **_spread("position", lengths[0], ages),
            **_spread("velocity", lengths[1], ages),
        }


def _spread(name: str, lengths: Floats, ages: Floats) -> dict[str, float | None]:
    """The percentiles of an error, and its root mean square by the age of the track."""
    given = np.isfinite(lengths)
    lengths, groups = lengths[given], np.digitize(ages[given], list(AGES)) - 1
    levels = (
        np.percentile(lengths, PERCENTILES).tolist() if len(lengths) else [None] * len(PERCENTILES)
    )
    squares, counts = (np.bincount(groups, each, len(AGES)) for each in (lengths**2, None))
    by_age = map(_root_mean, squares.tolist(), counts.tolist())
    return {
        **{f"{name}_p{rank}": level for rank, level in zip(PERCENTILES, levels, strict=True)},
        **{f"{name}_rmse_age_{age}": x for age, x in zip(AGES.values(), by_age, strict=True)},
    }


def kinematic_errors(
    truth: Sequence,
    results: Sequence | Run,
    truth_rows: ArrayLike | None = None,
    result_rows: ArrayLike | None = None,
) -> KinematicCounts:
    """Compare each track with the object that it follows, as ``pair_by_identity`` finds it.

    To choose the pairs yourself, give ``truth_rows`` and the ``result_rows`` that go with them.
    Positions are those of ``geometry.positions``. An estimate that is NaN counts as not given.
    NEES is the normalised estimation error squared of Bar-Shalom, Li and Kirubarajan,
    *Estimation with Applications to Tracking and Navigation* (2001), over as much of position,
    velocity and acceleration as the covariances, the estimates and the truth all cover.
    """
    if truth_rows is None or result_rows is None:
        truth_rows, result_rows = pair_by_identity(truth, results)
    results = results.results if isinstance(results, Run) else results
    actual = _rows("truth_rows", truth_rows, truth, None)
    estimated = _rows("result_rows", result_rows, results, len(actual))
    counts = KinematicCounts(truth_rows=int(truth.considered.sum()), result_rows=len(results))
    if len(actual) == 0:
        return counts
    # Each object's rows in order of time, which the correlation of NEES needs.
    order = np.lexsort((actual, truth.ids[actual]))
    actual, estimated = actual[order], estimated[order]
    truth = _moving_as(truth, results)
    ours = _states(_in_frame(truth, results.velocity_frame), actual)
    theirs = _states(results, estimated)
    position, velocity, acceleration = errors = StateErrors(*(theirs - ours))
    counts += KinematicCounts(
        *(*_squares(position), *_squares(velocity), *_squares(acceleration)),
        *(*_lag(position, ours[2], power=1), *_lag(velocity, ours[2], power=2)),
        lengths=(
            np.array([_ages(results)[estimated], *map(error_lengths, errors[:2])], np.float32),
        ),
    )
    if sensor_moves(truth) and results.velocities is not None:
        other = _in_frame(truth, "ground" if results.velocity_frame == "sensor" else "sensor")
        rows, squares = _squares(theirs[1] - _states(other, actual)[1])
        counts += KinematicCounts(other_frame_rows=rows, other_frame_squares=squares)
    if results.covariances is None:
        return counts
    return counts + _consistency(_covered(errors, results), results.covariances[estimated])


def state_errors(
    truth: Sequence, results: Sequence, truth_rows: Ints, result_rows: Ints
) -> StateErrors:
    """The errors of each pair of rows, in the ``velocity_frame`` of ``results``."""
    actual = _states(_in_frame(_moving_as(truth, results), results.velocity_frame), truth_rows)
    return StateErrors(*(_states(results, result_rows) - actual))


def error_lengths(errors: Floats) -> Floats:
    """The length of each error, over the axes for which any is given."""
    if not (known := np.isfinite(errors).any(axis=0)).any():
        return np.full(len(errors), np.nan)
    return np.sqrt(_dot(errors[:, known], errors[:, known]))


def _moving_as(truth: Sequence, results: Sequence) -> Sequence:
    """The truth, with the sensor's motion that the tracker was told of if it has none itself."""
    if sensor_moves(truth) or not sensor_moves(results) or truth.span != results.span:
        return truth
    return truth.replace(poses=results.poses, warps=results.warps)


def _in_frame(truth: Sequence, frame: VelocityFrame) -> Sequence:
    if truth.velocity_frame == frame or truth.velocities is None or not sensor_moves(truth):
        return truth
    velocities, accelerations = differentiate(truth, frame)
    return truth.replace(
        velocity_frame=frame,
        velocities=velocities,
        accelerations=None if truth.accelerations is None else accelerations,
    )


def _ages(results: Sequence) -> Ints:
    _, births, tracks = np.unique(results.ids, return_index=True, return_inverse=True)
    return results.frames - results.frames[births[tracks]] + 1


def _rows(name: str, values: ArrayLike, sequence: Sequence, count: int | None) -> Ints:
    rows = to_array(name, values, np.int64, count)
    if ((rows < 0) | (rows >= len(sequence))).any():
        raise InputError(f"{name} must lie between 0 and {len(sequence) - 1}")
    return rows


def _states(sequence: Sequence, rows: Ints) -> Floats:
    """``(3, rows, axes)``: position, velocity and acceleration; NaN where it gives none."""
    position = positions(sequence.boxes[rows])
    states = np.full((3, *position.shape), np.nan)
    states[0] = position
    for state, name in zip(states[1:], ("velocities", "accelerations"), strict=True):
        if (values := getattr(sequence, name)) is None or len(rows) == 0:
            continue
        if values.shape[1] == position.shape[1]:
            state[:] = values[rows]
        elif values.shape[1] == 2 and sequence.geometry is Geometry.CUBOID:
            state[:, [X, Z]] = values[rows]
        else:
            raise InputError(
                f"the {name} of {sequence.name or 'a sequence'} have {values.shape[1]} columns, "
                f"and its positions {position.shape[1]}; give those of a box's centre, a "
                "cuboid's x, y, z or x, z, or the point"
            )
    return states


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", a, b)
    return products


def _squares(errors: Floats) -> tuple[int, float]:
    squares = error_lengths(errors) ** 2
    given = np.isfinite(squares)
    return int(given.sum()), float(squares[given].sum())


def _lag(errors: Floats, accelerations: Floats, power: int) -> tuple[float, float]:
    """The error against the true acceleration, and its weight.

    An estimate of velocity that is ``t`` late errs by ``-t * acceleration``, so ``power=2`` is
    the least-squares fit of ``t``. ``power=1`` gives the mean distance behind the manoeuvre.
    """
    known = np.isfinite(errors).any(axis=0)
    errors, accelerations = errors[:, known], accelerations[:, known]
    behind, size = -_dot(errors, accelerations), np.sqrt(_dot(accelerations, accelerations))
    manoeuvring = np.isfinite(behind) & (size > _LEAST_ACCELERATION)
    return float(behind[manoeuvring].sum()), float((size[manoeuvring] ** power).sum())


def _covered(errors: StateErrors, results: Sequence) -> Floats:
    """The errors that the results' covariances are over, in the same order."""
    assert results.covariances is not None
    axes, (size, width) = errors.position.shape[1], results.covariances.shape[1:]
    # Six is either position and velocity, or all three on the ground: the velocities tell.
    flat = results.velocities is not None and results.velocities.shape[1] == 2
    if results.geometry is Geometry.CUBOID and (size in (2, 4) or (size == 6 and flat)):
        errors, axes = StateErrors(*(each[:, [X, Z]] for each in errors)), 2
    if width != size or size not in (axes, 2 * axes, 3 * axes):
        raise InputError(
            f"covariances are {size} x {width}; with {axes} axes they must be "
            f"square, of size {axes} (position), {2 * axes} (velocity too) or {3 * axes}"
        )
    return np.concatenate(errors, axis=1)[:, :size]


def _consistency(state: Floats, covariances: Floats) -> KinematicCounts:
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
    window = np.argmax(covariance <= 0)
    # Taking out the series' own mean lowers every term (Wolff, *Monte Carlo errors with less
    # errors*, 2004).
    correction = 1 + (2 * window + 1) / len(series)
    return float((1 + 2 * covariance[1:window].sum() / covariance[0]) * correction)


def _mean(total: float, weight: float) -> float | None:
    return total / weight if weight else None


def _root_mean(squares: float, rows: int) -> float | None:
    return math.sqrt(squares / rows) if rows else None
