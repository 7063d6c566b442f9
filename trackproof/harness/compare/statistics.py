"""Paired tests of two runs' scores, with control of the chance of any false alarm."""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtr

from trackproof.core.arrays import Floats
from trackproof.harness.compare.results import Change
from trackproof.harness.stress.estimates import DECIMALS, estimate
from trackproof.harness.stress.results import StressResults, TrackerResults

# How the chance of a false alarm is shared out. The whole suite has the least noise of all parts,
# and is where a small, broad loss shows; a pair is a part of the same size as an axis.
_SHARES = {"overall": 0.4, "axis": 0.35, "pair": 0.05, "condition": 0.2}


class Part(NamedTuple):
    """Conditions whose scores are averaged within each seed, and then tested together."""

    scope: Literal["overall", "axis", "pair", "condition"]
    name: str
    label: str
    keys: list[str]


def parts_of(results: StressResults) -> list[Part]:
    """The suite, each axis off the operating point, each pair off its axes, each condition."""
    conditions = results.conditions

    def moving(*axes: str) -> list[str]:
        return [key for key, each in conditions.items() if each.levels.keys() == set(axes)]

    parts = [Part("overall", "overall", "the whole suite", list(conditions))]
    parts += [Part("axis", name, axis.label, moving(name)) for name, axis in results.axes.items()]
    for pair in results.pairs:
        label = f"{results.axes[pair.first].label} with {results.axes[pair.second].label}"
        parts.append(Part("pair", pair.name, label, moving(pair.first, pair.second)))
    parts += [Part("condition", key, results.describe(key), [key]) for key in conditions]
    return [part for part in parts if part.keys]


def paired_scores(
    trackers: Iterable[TrackerResults], keys: list[str], metric: str, seeds: int
) -> Floats:
    """``(2, conditions, seeds)``; NaN wherever either tracker has no score."""
    scores = np.array(
        [
            [tracker.outcomes[key].scores.get(metric, [None] * seeds) for key in keys]
            for tracker in trackers
        ],
        float,
    )
    return np.where(np.isnan(scores).any(axis=0), np.nan, scores)


def find_changes(
    results: StressResults,
    baseline: TrackerResults,
    candidate: TrackerResults,
    metrics: Iterable[str],
    tolerance: float,
    alpha: float,
) -> list[Change]:
    """Test each part of the suite of ``results`` for a change of more than ``tolerance``.

    Seeds are the independent samples. Each test is a one-sided paired t-test, and losses and gains
    are each adjusted by Holm's weighted step-down procedure (Holm, Scand. J. Statist. 6, 1979).
    """
    parts, keys = parts_of(results), list(results.conditions)
    rows = {key: row for row, key in enumerate(keys)}
    scores = {
        metric: paired_scores((baseline, candidate), keys, metric, len(results.seeds))
        for metric in metrics
    }
    tests = []
    for part, metric in product(parts, scores):
        chosen = scores[metric][:, [rows[key] for key in part.keys]]
        counts = np.isfinite(chosen[0]).sum(axis=0)
        if np.count_nonzero(counts) > 1:
            tests.append(
                (part, metric, np.nansum(chosen, axis=1)[:, counts > 0] / counts[counts > 0])
            )
    sizes = Counter(part.scope for part, _, _ in tests)
    weights = np.array([_SHARES[part.scope] / sizes[part.scope] for part, _, _ in tests])
    losses, gains = (
        holm(np.array([_p(sign * (new - old) - tolerance) for *_, (old, new) in tests]), weights)
        for sign in (-1, 1)
    )
    changes = [
        Change(
            scope=part.scope,
            name=part.name,
            label=part.label,
            metric=metric,
            baseline=round(old.mean(), DECIMALS),
            candidate=round(new.mean(), DECIMALS),
            difference=estimate(new - old),
            p=float(f"{min(loss, gain):.3g}"),
            verdict="regressed" if loss <= alpha else "improved" if gain <= alpha else "unchanged",
        )
        for (part, metric, (old, new)), loss, gain in zip(tests, losses, gains, strict=True)
    ]
    return _without_repeats(changes, parts)


def _p(excess: Floats) -> float:
    """The p-value of a mean above 0."""
    mean, error = excess.mean(), excess.std(ddof=1) / np.sqrt(len(excess))
    # Scores are stored rounded, so they are never known better than that.
    return float(stdtr(len(excess) - 1, -mean / max(error, 10.0**-DECIMALS / 2)))


def holm(p: Floats, weights: Floats) -> Floats:
    """Adjusted p-values: the least family-wise error rate at which each test rejects."""
    order = np.argsort(p / weights, kind="stable")
    remaining = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / weights)[order] * remaining)
    return np.minimum(adjusted, 1.0)


def _without_repeats(changes: list[Change], parts: list[Part]) -> list[Change]:
    """Drop single conditions that are unchanged, or say what their axis or pair says."""
    keys = {part.name: part.keys for part in parts if part.scope in ("axis", "pair")}
    said = {
        (key, change.metric, change.verdict)
        for change in changes
        if change.scope in ("axis", "pair")
        for key in keys[change.name]
    }
    return [
        change
        for change in changes
        if change.scope != "condition"
        or (
            change.verdict != "unchanged"
            and (change.name, change.metric, change.verdict) not in said
        )
    ]
