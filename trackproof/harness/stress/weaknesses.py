"""What a tracker loses and need not, and where more seeds could still change the answer.

Each axis is judged at one level, its probe, by the gap that opens there between the reference
tracker and this one. The probe is the same at every effort, however far the axis is swept.

Where the user chooses an axis's values, the one nearest the probe is judged. An axis of the user's
own is judged where its gap is widest.
"""

from collections.abc import Mapping

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.harness.stress.analysis import along, paired
from trackproof.harness.stress.estimates import CONFIDENCE, Estimate, estimate
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisGap,
    ConditionScores,
    SweptAxis,
    condition_key,
)

Outcomes = Mapping[str, ConditionScores]

LEAST_GAP = 0.015
# Some twenty axes are tested, so each must be surer than the usual 95%.
_SURE = 0.99


def find_gaps(plan: Plan, outcomes: Outcomes) -> list[AxisGap]:
    """The gravest first: axes on which runs fail, then weaknesses by their gap, then the rest."""
    if outcomes[OPERATING_POINT].failures:
        return []  # No axis is to blame.
    gaps = [_failure(axis, outcomes) or _gap(plan, axis, outcomes) for axis in plan.axes.values()]
    return sorted(
        gaps,
        key=lambda each: (
            not each.failed,
            not is_weakness(each),
            -each.gap.mean if each.gap else 0,
        ),
    )


def is_weakness(found: AxisGap) -> bool:
    return found.failed or bool(found.gap and found.gap.mean >= LEAST_GAP and found.gap.low > 0)


def open_conditions(plan: Plan, axis: SweptAxis, outcomes: Outcomes) -> dict[str, int]:
    """The conditions of an axis that deserve more seeds, each with the most that it may have."""
    if any(outcome.failures for _, outcome in along(axis, outcomes)):
        return {}
    wanted = {}
    if plan.effort != "quick":
        wanted = dict.fromkeys(_around_the_break(plan, axis, outcomes), 2 * plan.least_seeds)
    key = condition_key(plan.axes, {axis.name: _judged_level(plan, axis, outcomes)})
    # The probe's seeds hang on its gap alone, so that it is judged alike at every effort.
    wanted.pop(key, None)
    gap = opening(plan, outcomes, key)
    # A weakness takes every seed even once it is sure, since its place in the ranking is not.
    if gap is not None and gap.high >= LEAST_GAP:
        wanted[key] = len(plan.seeds)
    return wanted


def opening(
    plan: Plan, outcomes: Outcomes, key: str, confidence: float = CONFIDENCE
) -> Estimate | None:
    """The reference's lead under a condition, less any lead that it had at the operating point."""
    before, there = (leads(outcomes[each], plan.breaking.metric) for each in (OPERATING_POINT, key))
    growth = [None if np.isnan(each) else float(each) for each in there - before]
    if all(each is None for each in growth):
        return None
    # A tracker that only gives up a lead of its own has no weakness.
    own_lead = max(-float(np.nanmean(before)), 0.0)
    values = [None if each is None else each - own_lead for each in growth]
    return estimate(values, confidence=confidence, groups=plan.independent)


def leads(outcome: ConditionScores, metric: str) -> Floats:
    """For each seed, the reference's score less the tracker's; NaN where either has none."""
    ours, theirs = (
        np.array([] if each is None else each.scores.get(metric, []), float)
        for each in (outcome, outcome.reference)
    )
    return theirs - ours if len(ours) and len(theirs) else np.array([np.nan])


def _judged_level(plan: Plan, axis: SweptAxis, outcomes: Outcomes) -> float:
    """An axis of the user's own has no probe, and is judged where its gap is widest."""
    if axis.probe is not None:
        return axis.probe_level()

    def gap(value: float) -> float:
        found = opening(plan, outcomes, condition_key(plan.axes, {axis.name: value}))
        return -np.inf if found is None else found.mean

    return max(axis.harsher[1:] or axis.harsher, key=gap)


def _failure(axis: SweptAxis, outcomes: Outcomes) -> AxisGap | None:
    for value, outcome in along(axis, outcomes):
        if outcome.failures:
            key = condition_key({axis.name: axis}, {axis.name: value})
            return AxisGap(axis=axis.name, level=value, condition=key, failed=True)
    return None


def _gap(plan: Plan, axis: SweptAxis, outcomes: Outcomes) -> AxisGap:
    level, metric = _judged_level(plan, axis, outcomes), plan.breaking.metric
    key = condition_key(plan.axes, {axis.name: level})
    there = outcomes[key]
    reference, perfect = there.yardsticks(metric)
    return AxisGap(
        axis=axis.name,
        level=level,
        condition=key,
        gap=opening(plan, outcomes, key, _SURE),
        score=there.mean(metric),
        reference=reference,
        perfect=perfect,
    )


def _around_the_break(plan: Plan, axis: SweptAxis, outcomes: Outcomes) -> list[str]:
    """Of the last level that holds and the first that breaks, those that may yet do otherwise."""
    rule, bracket = plan.breaking, dict[float, Estimate]()
    for value, outcome in along(axis, outcomes)[1:]:
        loss = paired(outcomes[OPERATING_POINT], outcome, rule.metric, plan.independent)
        if loss is not None:
            bracket = dict([*bracket.items(), (value, loss)][-2:])
            if loss.mean >= rule.drop:
                break
    return [
        condition_key(plan.axes, {axis.name: value})
        for value, loss in bracket.items()
        if loss.low < rule.drop < loss.high
    ]
