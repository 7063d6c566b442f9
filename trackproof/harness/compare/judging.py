"""Take two contenders over a course for as long as the answer is open, and judge them.

Simulated input comes in laps of about 6,000 frames: at most 3, or 1 at the quick effort and 10 at
the thorough one. So a candidate's stored results have only the laps that were needed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.wording import counted
from trackproof.execution.examples import Origin
from trackproof.harness.check.results import CheckResult
from trackproof.harness.compare.results import Comparison, SideSummary
from trackproof.harness.compare.verdict import (
    FEWEST_OBJECTS,
    GATED,
    MODERN,
    Bar,
    Difference,
    Gate,
    changes_of,
    verdict_of,
)
from trackproof.harness.stress.course import CourseInputs
from trackproof.harness.stress.laps import Contender, run_laps
from trackproof.harness.stress.results import FailedCell, LimitVerdict, TrackerResults
from trackproof.harness.stress.runner import Runner
from trackproof.harness.stress.scorecard import OPERATING_POINT, Lap
from trackproof.metrics.table import MEASURES, Measures, Metric


@dataclass(frozen=True)
class Contest:
    """A course, and the rule by which it is judged.

    Attributes:
        labels: Each condition in words, by key.
        renewal: The command that makes a stored baseline anew.
    """

    runner: Runner
    inputs: CourseInputs
    gate: Gate
    measures: Measures
    labels: Mapping[str, str]
    renewal: str = ""

    def judge(self, old: Contender, new: Contender, **found: Any) -> Comparison:
        """``found`` are further fields of the comparison, such as its ``newly_failing``."""
        changes = changes_of(self.run(old, new), self.gate, self.labels)
        laps = list(zip(old.parts[OPERATING_POINT], new.parts[OPERATING_POINT], strict=False))
        objects = sum(max(lap.objects for lap in pair) for pair in laps)
        doubt = self.inputs.doubt
        if not doubt and objects < FEWEST_OBJECTS and any(lap.frames for lap in laps[0]):
            doubt = (
                f"There are only {counted(objects, 'object')}, too few to tell a change from luck."
            )
        if failure := laps[0][0].failure:
            doubt = f"The baseline has no score to compare with: {failure.message}"
        before, after = (lap.scores for lap in laps[0])
        # A track with no class of its own takes its detection's, so nothing is lost with those.
        required = self.gate.metrics or ["velocity_error"]
        failed = [*_newly_failed(old, new), *found.pop("newly_failed_cells", [])]
        comparison = Comparison(
            **{"verdict": "undecided", "command": ""} | found,
            sides=(_summary(old), _summary(new)),
            origin=self.inputs.origin,
            source=self.inputs.source,
            frames=sum(max(lap.frames for lap in pair) for pair in laps),
            objects=objects,
            doubt=doubt,
            tolerance=self.gate.tolerance,
            alpha=self.gate.alpha,
            trade_offs=self.gate.trade_offs,
            changes=changes,
            missing_scores=[x for x in required if after and x in before and x not in after],
            newly_failed_cells=failed,
        )
        return comparison.but(verdict=verdict_of(comparison))

    def unjudged_velocities(self, new: Contender) -> list[str]:
        """Unasked, a position error is taken only of tracks that have velocities."""
        scores = new.parts[OPERATING_POINT][0].scores
        is_unasked = (new.entrant or new.tracks) and "kinematic" not in self.measures.names
        unjudged = is_unasked and "position_error" in scores and "velocity_error" not in scores
        return ["velocities, which this truth lacks"] if unjudged else []

    @property
    def _metrics(self) -> dict[str, Metric]:
        return {name: self.measures.metric(name) for name in self.gate.metrics or GATED}

    def run(self, old: Contender, new: Contender) -> list[Difference]:
        """Every part gets a lap, so that the candidate's results can be the next baseline."""
        stored = [each for each in (old, new) if each.entrant is None]
        most = {
            key: min([len(laps), *(len(each.parts.get(key, [])) for each in stored)])
            for key, laps in self.inputs.parts.items()
        }
        # Stored scores without groups of objects show their spread only over all their seeds.
        wanted = {
            key: count if any(_is_ungrouped(each.parts[key][0]) for each in stored) else 1
            for key, count in most.items()
            if count
        }
        run_laps(self.runner, self.inputs, [old], {OPERATING_POINT: 1}, self.measures)
        self._require_scores(old)
        while True:
            run_laps(self.runner, self.inputs, [old, new], wanted, self.measures)
            before, after = (
                {key: each.parts.get(key, [])[:count] for key, count in wanted.items()}
                for each in (old, new)
            )
            for key in wanted:
                for one, other in zip(before[key], after[key], strict=False):
                    if one.digest and other.digest and one.digest != other.digest:
                        raise other_input(key, self.renewal)
            found = self._differences(before, after)
            still_open = {OPERATING_POINT if x.key == MODERN else x.key for x in found if x.is_open}
            still_open = {key for key in still_open if wanted[key] < most[key]}
            if not still_open or any(
                each.key == OPERATING_POINT and each.is_plainly_lost for each in found
            ):
                return found
            wanted |= {key: wanted[key] + 1 for key in still_open}

    def _differences(
        self, old: Mapping[str, list[Lap]], new: Mapping[str, list[Lap]]
    ) -> list[Difference]:
        simulated = self.inputs.origin is Origin.SIMULATED
        old, new = _by_detector(old), _by_detector(new)

        def of_part(key: str, bar: Callable[[str, Metric], Bar]) -> list[Difference]:
            found = (
                Difference.of(key, name, metric, bar(name, metric), old[key], new[key])
                for name, metric in self._metrics.items()
            )
            return [each for each in found if each is not None]

        found = of_part(OPERATING_POINT, lambda name, _: self.gate.bar(name, simulated))
        if MODERN in old and MODERN in new:
            found += of_part(MODERN, lambda name, _: self.gate.bar_with_modern_detector(name))
        alone = not any(each.raw.value for each in found)
        for key in [key for key in old if key not in (OPERATING_POINT, MODERN)]:
            found += of_part(key, lambda _, metric: self.gate.bar_under_faults(metric, alone))
        return found

    def _require_scores(self, old: Contender) -> None:
        first = old.parts[OPERATING_POINT][0]
        if first.failure:
            return
        if not first.scores:
            raise InputError("the protocol leaves no truth to score; check --class")
        for name in self.gate.metrics or ():
            if name not in first.scores:
                remedy = "its tracks or the truth do not give one"
                # Stored laps have every kinematic error that can be taken.
                was_taken = name in MEASURES["kinematic"].metrics and not _is_ungrouped(first)
                if self.renewal and not was_taken:
                    remedy = f"add it to the suite's metrics, and run: {self.renewal}"
                raise InputError(f"the baseline has no {name}; {remedy}")


def other_input(key: str, renewal: str) -> InputError:
    return InputError(
        f"the two sides were not given the same input at '{key}'. The suite, the data, how it is "
        "read, or the version of trackproof or NumPy has changed. Renew the baseline, on code that "
        f"you trust, with:\n  {renewal}"
    )


def _by_detector(parts: Mapping[str, list[Lap]]) -> Mapping[str, list[Lap]]:
    """Pooled, the scenes of one detector would water down what the other shows."""
    if not (pairs := [lap.by_detector for lap in parts[OPERATING_POINT] if lap.by_detector]):
        return parts
    usual, modern = map(list, zip(*pairs, strict=True))
    return {**parts, OPERATING_POINT: usual, MODERN: modern}


def _is_ungrouped(lap: Lap) -> bool:
    return bool(lap.scores) and not lap.shifts


def _summary(contender: Contender) -> SideSummary:
    return SideSummary(
        name=contender.name,
        seconds_a_frame=contender.seconds_a_frame,
        sequences=contender.parts[OPERATING_POINT][0].sequences,
    )


def _newly_failed(old: Contender, new: Contender) -> list[tuple[str, FailedCell]]:
    return [
        (key, lap.failure)
        for key, laps in new.parts.items()
        for lap in laps
        if lap.failure and not old.has_failed(key)
    ]


def newly_broken(old: list[LimitVerdict], new: list[LimitVerdict]) -> list[LimitVerdict]:
    before = {each.limit for each in old if not each.holds}
    return [each for each in new if not each.holds and each.limit not in before]


def new_faults(old: TrackerResults, new: TrackerResults) -> dict[str, Any]:
    """The fields of a comparison that invariants and the sweeps' cells fill."""
    was, now = _with_status(old, "failed"), _with_status(new, "failed") if old.invariants else {}
    failed_before = {key for key, _ in old.failed_cells}
    return {
        "newly_failing": [name for name in now if name not in was and now[name] == "error"],
        "newly_warning": [name for name in now if name not in was and now[name] != "error"],
        "newly_passing": [name for name in was if name in _with_status(new, "passed")],
        "newly_failed_cells": [each for each in new.failed_cells if each[0] not in failed_before],
    }


def _with_status(tracker: TrackerResults, status: str) -> dict[str, str]:
    """The severity of each such invariant, by name."""
    outcomes = CheckResult.from_dict(tracker.invariants).outcomes if tracker.invariants else ()
    return {each.name: each.severity for each in outcomes if each.status == status}
