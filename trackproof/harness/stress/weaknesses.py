"""What a tracker loses and need not, and where more seeds or levels could still change the answer.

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
from trackproof.harness.stress.suite import EFFORTS

Outcomes = Mapping[str, ConditionScores]

LEAST_GAP = 0.015
# Some twenty axes are tested, so each must be surer than the usual 95%.
_SURE = 0.99
# A gap gets more seeds while this interval reaches the least gap. A wider one found no more
# weaknesses, and took a fifth more steps.
_OPEN = 0.8
# A level is close to the breaking point within this share of the loss that counts as broken.
_CLOSE = 0.15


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


def open_seeds(plan: Plan, outcomes: Outcomes) -> dict[str, int]:
    """The judged conditions that deserve more seeds, each with how many it should have next."""
    wanted = {}
    for axis in plan.axes.values():
        if any(outcome.failures for _, outcome in along(axis, outcomes)):
            continue
        key = condition_key(plan.axes, {axis.name: _judged_level(plan, axis, outcomes)})
        gap, runs = opening(plan, outcomes, key, _OPEN), outcomes[key].runs or 0
        # A weakness takes every seed even once it is sure, since its place in the ranking is not.
        if runs < len(plan.seeds) and gap is not None and gap.high >= LEAST_GAP:
            wanted[key] = min(2 * runs, len(plan.seeds))
    return wanted


def open_levels(plan: Plan, ladder: SweptAxis, outcomes: Outcomes) -> list[float]:
    """The levels of an axis to run next, of all those that its ``ladder`` has.

    That is the one nearest to where the tracker seems to break, until that lies between two
    neighbours or close to one. A fault that changes nothing at its probe goes no further.
    """
    axis, start, levels = plan.axes[ladder.name], outcomes[OPERATING_POINT], ladder.harsher
    if start.failures:
        return []
    run = along(axis, outcomes)
    failed = any(outcome.failures for _, outcome in run)
    if EFFORTS[plan.effort].whole_curves and not failed and is_weakness(_gap(plan, axis, outcomes)):
        return levels
    drop, held, lost = plan.breaking.drop, axis.operating, 0.0
    for value, outcome in run[1:]:
        found = paired(start, outcome, plan.breaking.metric)
        loss = 2 * drop - lost if outcome.failures else found.mean if found else lost
        if loss >= drop:
            if min(drop - lost, loss - drop) < _CLOSE * drop and not outcome.failures:
                return []
            guess = np.interp(drop, [lost, loss], [held, value])
            between = levels[levels.index(held) + 1 : levels.index(value)]
            return sorted(between, key=lambda level: abs(level - guess))[:1]
        held, lost = value, loss
    if not lost:
        return []
    beyond, reach = levels[levels.index(held) + 1 :], abs(held - axis.operating)
    # The first at which it would break if its loss grew in proportion, or else the last.
    return [x for x in beyond if lost * abs(x - axis.operating) >= drop * reach][:1] or beyond[-1:]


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
