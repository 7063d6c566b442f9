"""From cells' scores to estimates, breaking points and verdicts on limits."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from trackproof.harness.stress.estimates import DECIMALS, Estimate, estimate
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    BreakingPoint,
    ConditionScores,
    FailedCell,
    LimitVerdict,
    SweptAxis,
    condition_key,
)
from trackproof.harness.stress.suite import Breaking, Limit
from trackproof.metrics.table import METRICS


def summarise(cells: list[dict[str, Any] | FailedCell]) -> ConditionScores:
    """The outcome of one condition, from what each seed's cell returned."""
    finished = [cell for cell in cells if isinstance(cell, dict)]
    scores = {
        name: [cell["scores"].get(name) if isinstance(cell, dict) else None for cell in cells]
        for name in METRICS
        if any(name in cell["scores"] for cell in finished)
    }
    cases: Counter[str] = Counter()
    for cell in finished:
        cases.update(cell["cases"])
    return ConditionScores(
        scores=scores,
        estimates={
            name: estimate(values, *METRICS[name].bounds) for name, values in scores.items()
        },
        cases={case: cases[case] for case in sorted(cases, key=lambda case: (len(case), case))},
        failures=[cell for cell in cells if isinstance(cell, FailedCell)],
    )


def paired(first: ConditionScores, second: ConditionScores, metric: str) -> Estimate | None:
    """``first`` minus ``second``, over the seeds that both have."""
    both = zip(first.scores.get(metric, []), second.scores.get(metric, []), strict=False)
    differences = [a - b for a, b in both if a is not None and b is not None]
    return estimate(differences) if differences else None


def breaking_points(
    axes: Mapping[str, SweptAxis], outcomes: Mapping[str, ConditionScores], breaking: Breaking
) -> list[BreakingPoint]:
    """One for each axis: those that break soonest in their sweep first, then by loss."""
    points = [_breaking_point(axis, outcomes, breaking) for axis in axes.values()]

    def weakness(point: BreakingPoint) -> tuple[bool, bool, float]:
        return not point.failed, point.value is None, -point.loss

    return sorted(points, key=weakness)


def _breaking_point(
    axis: SweptAxis, outcomes: Mapping[str, ConditionScores], breaking: Breaking
) -> BreakingPoint:
    start = outcomes[OPERATING_POINT]
    values, losses, failed_at = [], [], None
    for value, outcome in _along(axis, outcomes):
        if outcome.failures:
            failed_at = value
            break
        if (loss := paired(start, outcome, breaking.metric)) is not None:
            values.append(value)
            losses.append(loss)
    fallen, earliest, latest = (
        _crossing(values, [getattr(loss, part) for loss in losses], breaking.drop)
        for part in ("mean", "high", "low")
    )
    failed = fallen is None and failed_at is not None
    level = start.estimates[breaking.metric].mean if breaking.metric in start.estimates else 0.0
    return BreakingPoint(
        axis=axis.name,
        metric=breaking.metric,
        threshold=round(level - breaking.drop, DECIMALS),
        value=failed_at if failed else fallen,
        earliest=failed_at if failed else earliest,
        latest=failed_at if failed else latest,
        failed=failed,
        loss=round(float(np.mean([loss.mean for loss in losses[1:]] or [0])), DECIMALS),
    )


def _along(
    axis: SweptAxis, outcomes: Mapping[str, ConditionScores]
) -> list[tuple[float, ConditionScores]]:
    axes = {axis.name: axis}
    return [(value, outcomes[condition_key(axes, {axis.name: value})]) for value in axis.harsher]


def _crossing(values: list[float], losses: list[float], drop: float) -> float | None:
    """Where the line through the losses, of which the first is 0, first reaches ``drop``."""
    for k in range(1, len(losses)):
        if losses[k] >= drop:
            crossing = np.interp(drop, losses[k - 1 : k + 1], values[k - 1 : k + 1])
            return float(f"{crossing:.4g}")
    return None


def judge(
    limit: Limit, axes: Mapping[str, SweptAxis], outcomes: Mapping[str, ConditionScores]
) -> LimitVerdict:
    """Whether a limit holds. It does not where a cell failed or the score is missing."""
    side, sign = ("above", 1) if limit.above is not None else ("below", -1)
    sentence = f"{limit.metric} stays {side} {limit.bound:g}"
    places = {OPERATING_POINT: "at the operating point"}
    if limit.axis is None:
        sentence += " at the operating point"
    else:
        axis = axes[limit.axis]
        end = axis.values[-1] if limit.up_to is None else limit.up_to
        sentence += (
            f" with {axis.label} {'down' if end < axis.operating else 'up'} to {axis.show(end)}"
        )
        ends = sorted(map(axis.values.index, (axis.operating, end)))
        places = {
            condition_key(axes, {axis.name: value}): f"with {axis.label} at {axis.show(value)}"
            for value in axis.values[ends[0] : ends[1] + 1]
        }

    def margin(key: str) -> float:
        found = outcomes[key].estimates.get(limit.metric)
        return -np.inf if outcomes[key].failures or not found else sign * (found.mean - limit.bound)

    key = min(places, key=margin)
    failures = outcomes[key].failures
    worst = None if failures else outcomes[key].estimates.get(limit.metric)
    if failures:
        detail = f"The tracker failed {places[key]}: {failures[0].message}"
    elif worst is None:
        detail = f"The tracker has no {limit.metric} {places[key]}."
    else:
        detail = f"It is {worst.mean:.4g} ({worst.low:.4g} to {worst.high:.4g}) {places[key]}."
    return LimitVerdict(
        limit=sentence,
        holds=margin(key) >= 0,
        metric=limit.metric,
        bound=limit.bound,
        axis=limit.axis,
        condition=key,
        worst=worst,
        detail=detail,
    )
