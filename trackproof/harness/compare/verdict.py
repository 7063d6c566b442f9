"""Judge two finished runs."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from trackproof.core.errors import InputError
from trackproof.core.settings import Settings
from trackproof.harness.check.results import CheckResult, Outcome
from trackproof.harness.compare.results import Comparison
from trackproof.harness.compare.statistics import find_changes
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import Condition, StressResults, TrackerResults
from trackproof.harness.stress.suite import ScoreName

TOLERANCE = 0.004
ALPHA = 0.05
GATED = ("F1_strict", "HOTA", "IDF1")


class Gate(Settings):
    """What counts as a regression in the scores."""

    tolerance: Annotated[float, Field(ge=0, lt=1)] = TOLERANCE
    alpha: Annotated[float, Field(gt=0, le=0.5)] = ALPHA
    metrics: Annotated[tuple[ScoreName, ...], Field(min_length=1)] = GATED

    def options(self) -> list[str]:
        """As on a command line, leaving out defaults."""
        words = []
        for name, value in self.model_dump(exclude_defaults=True).items():
            option, values = ("--metric", value) if name == "metrics" else (f"--{name}", [value])
            words += [word for each in values for word in (option, str(each))]
        return words


def require_same_input(
    keys: Iterable[str], one: Mapping[str, Condition], other: Mapping[str, Condition], renew: str
) -> None:
    """Refuse unless both sides have each of these conditions, with the same input."""
    for key in keys:
        in_both = key in one and key in other
        if not in_both or one[key].digest != other[key].digest:
            how = "they differ at" if in_both else "only one has"
            raise InputError(
                f"the two sides were not given the same input: {how} '{key}'. The suite, the data, "
                "or the version of trackproof or NumPy has changed. Renew the baseline, on code "
                f"that you trust, with:\n  {renew}"
            )


def judge_change(
    baseline: StressResults,
    candidate: StressResults,
    plan: Plan,
    gate: Gate,
    command: str,
    renew: str = "",
) -> Comparison:
    """Compare the first tracker of each, over the conditions of ``plan``. No scene is run."""
    keys = plan.conditions()
    require_same_input(keys, baseline.conditions, candidate.conditions, renew)
    old, new = baseline.trackers[0], candidate.trackers[0]
    if not old.metrics:
        cause = f" ({old.failed_cells[0][1].message})" if old.failed_cells else ""
        raise InputError(f"the baseline has no score to compare with{cause}; make a working one")
    conditions = {key: candidate.conditions[key] for key in keys}
    shared = candidate.model_copy(
        update={"axes": plan.axes, "pairs": plan.pairs, "conditions": conditions}
    )
    was, now = _failing(old), _failing(new) if old.invariants else {}
    passing = {each.name for each in _invariants(new) if each.status == "passed"}
    failed_before = {(key, cell.seed) for key, cell in old.failed_cells}
    broken_before = {verdict.limit for verdict in old.limits if not verdict.holds}
    return Comparison(
        command=command,
        baseline=baseline,
        candidate=candidate,
        tolerance=gate.tolerance,
        alpha=gate.alpha,
        changes=find_changes(shared, old, new, gate.metrics, gate.tolerance, gate.alpha),
        newly_failing=[name for name in now if name not in was and now[name] == "error"],
        newly_warning=[name for name in now if name not in was and now[name] != "error"],
        newly_passing=[name for name in was if name in passing],
        newly_failed_cells=[
            (key, cell)
            for key, cell in new.failed_cells
            if key in keys and (key, cell.seed) not in failed_before
        ],
        newly_broken_limits=[
            verdict
            for verdict in new.limits
            if not verdict.holds and verdict.limit not in broken_before
        ],
        partings=[],
    )


def _invariants(tracker: TrackerResults) -> list[Outcome]:
    return list(CheckResult.from_dict(tracker.invariants).outcomes) if tracker.invariants else []


def _failing(tracker: TrackerResults) -> dict[str, str]:
    """The severity of each invariant that fails, by name."""
    return {each.name: each.severity for each in _invariants(tracker) if each.status == "failed"}
