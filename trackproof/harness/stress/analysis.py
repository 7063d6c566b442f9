"""From cells' scores to estimates, breaking points and verdicts on limits.

An estimate is a mean over seeds with a Student's t interval, in which repeats of one real excerpt
count once. A breaking point is interpolated between levels, and its interval is where the interval
of the loss crosses the drop.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from trackproof.harness.stress.estimates import DECIMALS, Estimate, around, estimate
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
from trackproof.metrics.table import metric as metric_of


def summarise(
    cells: list[dict[str, Any] | FailedCell],
    start: ConditionScores | None = None,
    groups: int | None = None,
    shared: int | None = None,
) -> ConditionScores:
    """One condition, from what each seed's cell returned.

    Args:
        start: The operating point, if this is not it. It has a cell for every seed.
        groups: As for ``estimate``.
        shared: How many seeds every condition has.
    """
    summary = _summary(cells, start, groups)
    if shared is not None and len(cells) > shared:
        summary = summary.model_copy(update={"shared_cases": _cases(cells[:shared])})
    for name in ("reference", "perfect"):
        beside = [cell.get(name) if isinstance(cell, dict) else None for cell in cells]
        if any(beside):
            found = _summary(beside, getattr(start, name, None), groups)
            summary = summary.model_copy(update={name: found})
    return summary


def _summary(
    cells: list[Any], start: ConditionScores | None, groups: int | None
) -> ConditionScores:
    finished = [cell for cell in cells if isinstance(cell, dict)]
    unneeded = [None] * (0 if start is None else (start.runs or 0) - len(cells))
    scores = {
        name: [cell["scores"].get(name) if isinstance(cell, dict) else None for cell in cells]
        + unneeded
        for name in dict.fromkeys(name for cell in finished for name in cell["scores"])
    }
    summary = ConditionScores(
        scores=scores,
        estimates={
            name: estimate(values, *metric_of(name).bounds, groups=groups)
            for name, values in scores.items()
        },
        cases=_cases(cells),
        failures=[cell for cell in cells if isinstance(cell, FailedCell)],
        runs=len(cells),
    )
    # Scenes differ far more than levels do, so a curve would jump wherever the seeds change.
    for name in scores if unneeded else ():
        if start and (change := paired(summary, start, name, groups)):
            base = start.estimates[name]
            margin = np.hypot(base.high - base.mean, change.high - change.mean)
            summary.estimates[name] = around(
                base.mean + change.mean, margin, *metric_of(name).bounds
            )
    return summary


def _cases(cells: list[Any]) -> dict[str, int]:
    cases = sum((Counter(x["cases"]) for x in cells if isinstance(x, dict)), Counter[str]())
    return {case: cases[case] for case in sorted(cases, key=lambda case: (len(case), case))}


def paired(
    first: ConditionScores, second: ConditionScores, metric: str, groups: int | None = None
) -> Estimate | None:
    """``first`` minus ``second``, over the seeds that both have."""
    both = zip(first.scores.get(metric, []), second.scores.get(metric, []), strict=False)
    differences = [None if a is None or b is None else a - b for a, b in both]
    known = any(each is not None for each in differences)
    return estimate(differences, groups=groups) if known else None


def breaking_points(
    axes: Mapping[str, SweptAxis],
    outcomes: Mapping[str, ConditionScores],
    breaking: Breaking,
    groups: int | None = None,
) -> list[BreakingPoint]:
    """One for each axis: those that break soonest in their sweep first, then by loss."""
    points = [_breaking_point(axis, outcomes, breaking, groups) for axis in axes.values()]

    def cost(point: BreakingPoint) -> tuple[bool, bool, float]:
        return not point.failed, point.value is None, -point.loss

    return sorted(points, key=cost)


def _breaking_point(
    axis: SweptAxis, outcomes: Mapping[str, ConditionScores], breaking: Breaking, groups: int | None
) -> BreakingPoint:
    start = outcomes[OPERATING_POINT]
    values, losses, failed_at = [], [], None
    for value, outcome in along(axis, outcomes):
        if outcome.failures:
            failed_at = value
            break
        if (loss := paired(start, outcome, breaking.metric, groups)) is not None:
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


def along(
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
