"""Fit the errors and scores of true detections."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from trackproof.core.arrays import Floats
from trackproof.simulator.clutter import STANDINGS
from trackproof.simulator.detections import draw_errors
from trackproof.simulator.faults import Noise, Wavering
from trackproof.simulator.randomness import stream
from trackproof.workflows.calibration.evidence import LAGS, Evidence

KNOTS = np.linspace(-STANDINGS, STANDINGS, 13)
_MEAN_ABSOLUTE = math.sqrt(2 / math.pi)
_NEGLIGIBLE = 1e-9
_FEWEST_PAIRS, _MOST_PAIRS = 50, 30_000


def normal_scores(values: Floats) -> Floats:
    """The standard normal quantile of each value's rank."""
    standings: Floats = ndtri((rankdata(values) - 0.5) / len(values))
    return standings


def fit_scores(evidence: Evidence) -> tuple[dict[str, Any], Floats]:
    """The settings, and each true row's standing: NaN where it was missed."""
    found, targets = evidence.found, evidence.targets
    scores = evidence.scores[found]
    standings = np.where(found, 0.0, np.nan)
    if np.ptp(scores) == 0:
        return {"scores.levels": (scores[0],)}, standings
    standings[found] = normal_scores(scores)
    causes = np.column_stack([-targets.hidden, -targets.remoteness])
    mean, slopes = _regress(causes[found], standings[found])
    expected = mean + causes @ slopes
    spread = max(float(np.nanstd(standings - expected)), 0.01)
    # Tied scores keep the standings from being normal, so the levels follow the model's own.
    shares = [ndtr((knot - expected[found]) / spread).mean() for knot in KNOTS]
    settings = {
        "levels": np.quantile(scores, shares).tolist(),
        "mean": mean,
        "spread": spread,
        "by_occlusion": slopes[0],
        "by_remoteness": slopes[1],
        **_persistence(
            evidence,
            (standings - expected)[None],
            lambda shape: spread * targets.waver(Wavering(**shape), stream(0, "scores")),
        ),
    }
    return {f"scores.{name}": value for name, value in settings.items()}, standings


def fit_noise(evidence: Evidence, name: str, standings: Floats) -> dict[str, Any]:
    """The ``position``, ``size`` or ``heading`` noise."""
    errors = evidence.errors[name]
    usable = ~np.isnan(errors).any(axis=0)
    if not len(errors) or not usable.any():
        return {}
    bias = np.median(errors[:, usable], axis=1)
    errors = errors - bias[:, None]
    scales = np.abs(errors[:, usable]).mean(axis=1)
    noisy = scales > _NEGLIGIBLE
    if not noisy.any():
        return {f"{name}.bias": bias.tolist()} if np.abs(bias).max() > _NEGLIGIBLE else {}
    units = scales[noisy, None]
    errors = errors[noisy] / units

    # A gamma regression of the errors' magnitude, by damped Fisher scoring.
    targets, magnitudes = evidence.targets, np.abs(errors[:, usable])
    causes = np.column_stack([targets.hidden, targets.remoteness, -standings])[usable]
    growth, level, slopes = np.zeros(len(causes)), 0.0, np.zeros(3)
    for _ in range(20):
        surprise = magnitudes.mean(axis=0) * np.exp(-growth) - 1
        level, slopes = _regress(causes, growth + 0.7 * np.minimum(surprise, 20))
        growth = level + causes @ slopes
    ratios = magnitudes * np.exp(-growth)
    # For log-normal scales, the mean magnitude is exp(-tails^2 / 2) of a Gaussian's.
    peakedness = np.mean(ratios.mean(axis=1) / np.sqrt((ratios**2).mean(axis=1))) / _MEAN_ABSOLUTE
    tails = math.sqrt(max(-2 * math.log(peakedness), 0.0))
    scales[noisy] *= ratios.mean(axis=1) * math.exp(level + tails**2 / 2) / _MEAN_ABSOLUTE
    std = math.sqrt(np.mean(scales**2))
    settings = {
        "std": std,
        "axes": (scales / std).tolist() if len(scales) > 1 else (),
        "bias": bias.tolist(),
        "tails": tails,
        # Harder objects are hardly ever detected, so nothing is known of their errors.
        "most_growth": math.exp(np.quantile(growth - level, 0.99)),
        **dict(zip(("by_occlusion", "by_remoteness", "by_score"), slopes, strict=True)),
    }
    white = Noise.model_validate(settings)

    def simulated(shape: dict[str, float]) -> Floats:
        noise = white.model_copy(update=shape)
        drawn = draw_errors(targets, noise, len(scales), standings, stream(0, name))
        return np.asarray(drawn[noisy] / units)

    settings |= _persistence(evidence, errors, simulated)
    return {f"{name}.{key}": value for key, value in settings.items()}


def fit_flips(evidence: Evidence) -> dict[str, Any]:
    flips = evidence.errors["flips"]
    if not len(flips) or not (rate := np.nanmean(flips)):
        return {}
    kept = correlations(evidence, flips - rate)[0] / max(rate * (1 - rate), _NEGLIGIBLE)
    return {"flips.rate": rate, "flips.length": 1 / (1 - np.clip(np.nan_to_num(kept), 0, 0.999))}


def correlations(evidence: Evidence, values: Floats) -> Floats:
    """The mean product of ``(K, N)`` values at each of ``LAGS``; NaN where there are no pairs."""
    products = [values[:, now] * values[:, before] for now, before in evidence.lagged]
    with np.errstate(invalid="ignore"):
        return np.array([np.nansum(each) / (~np.isnan(each)).sum() for each in products])


def sign_correlations(evidence: Evidence, errors: Floats) -> Floats:
    """The correlations of centred errors by Sheppard's formula, whatever their scales."""
    return np.sin(math.pi / 2 * correlations(evidence, np.sign(errors)))


def _persistence(
    evidence: Evidence, values: Floats, simulated: Callable[[dict[str, float]], Floats]
) -> dict[str, float]:
    """The ``Wavering`` under which simulated values change as much over each lag as these do.

    A tracker feels those changes, not the values. Their square roots are compared (Cressie and
    Hawkins 1980), so that the typical change decides, and not the rare large one.
    """
    known = ~np.isnan(values.sum(axis=0))
    pairs = []
    for now, before in evidence.lagged:
        both = np.flatnonzero(known[now] & known[before])
        both = both[:: len(both) // _MOST_PAIRS + 1]
        if len(both) >= _FEWEST_PAIRS:
            pairs.append((now[both], before[both]))
    if not pairs or not sign_correlations(evidence, values)[0] > 0.05:
        return {}

    def changes(each: Floats) -> Floats:
        steps = [each.take(now, axis=1) - each.take(before, axis=1) for now, before in pairs]
        return np.log([np.sqrt(np.abs(step)).mean() + _NEGLIGIBLE for step in steps])

    def shape(guess: Floats) -> dict[str, float]:
        return {"correlated": guess[0], "memory": math.exp(guess[1]), "lifelong": guess[2]}

    def mismatch(guess: Floats) -> Floats:
        return changes(simulated(shape(guess))) - wanted

    wanted = changes(values)
    # Short of 0 and 1, where the simulator would skip draws and the mismatch would jump.
    bounds = ([0.001, -0.5, 0.001], [0.999, math.log(2 * LAGS[-1]), 0.999])
    best = least_squares(
        mismatch,
        [0.7, 2.0, 0.2],
        bounds=bounds,
        diff_step=[0.01] * 3,
        max_nfev=12,
    )
    return shape(best.x)


def _regress(causes: Floats, values: Floats) -> tuple[float, Floats]:
    """An intercept and slopes. A cause that hardly varies gets a slope near 0, not a wild one."""
    centre = causes.mean(axis=0)
    centred = causes - centre
    ridge = (1 + 1e-4 * len(values)) * np.eye(len(centre))
    slopes = np.linalg.solve(centred.T @ centred + ridge, centred.T @ values)
    return float(values.mean() - centre @ slopes), slopes
