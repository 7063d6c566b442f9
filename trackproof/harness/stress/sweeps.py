"""Carry out a plan: sweeps, invariants, the swap search, and a clip of each weakness."""

import hashlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from trackproof import __version__
from trackproof.core.errors import InputError, TrackerError
from trackproof.execution.supervisor import Lost
from trackproof.harness.stress.analysis import breaking_points, judge, summarise
from trackproof.harness.stress.cells import (
    CellJob,
    Entrant,
    Introduction,
    Invariants,
    Moment,
    Rehearsal,
    Waking,
)
from trackproof.harness.stress.inputs import CellInput, Description
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.references import reference_tracker
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisGap,
    Condition,
    ConditionScores,
    FailedCell,
    StressResults,
    TrackerResults,
)
from trackproof.harness.stress.runner import KeptJob, Runner
from trackproof.harness.stress.suite import EFFORTS
from trackproof.harness.stress.swaps import SwapSearch
from trackproof.harness.stress.weaknesses import find_gaps, is_weakness, leads, open_conditions
from trackproof.metrics.table import METRICS
from trackproof.trackers.loading import TrackerSpec

CellResult: TypeAlias = dict[str, Any] | FailedCell
_MAX_MESSAGE = 400
_MOMENTS = 4
_WORTH_AN_ESTIMATE = 60.0
# Further seeds, the invariants and the whole sequences about double the first cells' steps.
_ALL_STEPS_OVER_FIRST = 2.3
_QUICK_SHARE = {"default": 0.55, "thorough": 0.05}
_log = logging.getLogger("trackproof")


class Sweeps:
    """The cells of all trackers, which run in waves of more and more seeds.

    A hang or a crash is dear, so once one has struck a condition its later waves are skipped; if
    it strikes the very first cell, all are. That, and which conditions get further seeds, is
    decided between waves, for each tracker and axis alone. So results are the same for any number
    of workers, beside any other tracker, and for an axis that is run by itself.

    Attributes:
        cells: For each tracker, by condition, a result for each seed that has had its turn.
    """

    def __init__(
        self,
        runner: Runner,
        plan: Plan,
        inputs: dict[str, list[CellInput]],
        entrants: list[Entrant],
        references: bool,
    ) -> None:
        self._runner, self._plan, self._inputs, self._entrants = runner, plan, inputs, entrants
        self._beside = plan.breaking.metric if references else ""
        self._own = tuple({each.metric: None for each in plan.limits if each.metric not in METRICS})
        self.least = {key: plan.seeds_at(levels) for key, levels in plan.conditions().items()}
        self._described: dict[tuple[str, int], Description] = {}
        self._summaries: list[dict[str, ConditionScores]] = [{} for _ in entrants]
        self._hopeless: dict[tuple[int, str], str] = {}
        self.cells: list[dict[str, list[CellResult]]] = [
            {key: [] for key in inputs} for _ in entrants
        ]

    def pilot(self, tracker: int, beside: list[KeptJob]) -> float | None:
        """Run a tracker's first cell, and give the seconds that a step takes.

        It runs before the others, so that kernels compile once and not in every worker.
        """
        cell = replace(self._job(tracker, OPERATING_POINT, 0), timed=True)
        result = self._runner.run([cell, *beside])[0]
        self._record(tracker, OPERATING_POINT, result)
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} in the very first cell"
            self._hopeless |= {(tracker, key): reason for key in self._inputs}
            return None
        return result.get("pace")

    def run_least(self, beside: list[KeptJob]) -> list[dict[str, Any] | Lost]:
        """Run the cells that all trackers get, and give the results of the jobs ``beside``."""

        def up_to(seeds: int) -> list[dict[str, int]]:
            return [{key: min(n, seeds) for key, n in self.least.items()}] * len(self.cells)

        left = len(self._entrants) * (sum(self.least.values()) - 1)
        with self._runner.counting(left + len(beside)):
            self._wave(up_to(1), [])
            return self._wave(up_to(len(self._plan.seeds)), beside)

    def settle(self) -> None:
        """Double the seeds of each condition whose answer is open, as far as it may have more."""
        while any(wanted := [self._open(tracker) for tracker in range(len(self.cells))]):
            more = (
                n - len(c[key])
                for c, each in zip(self.cells, wanted, strict=True)
                for key, n in each.items()
            )
            with self._runner.counting(sum(more)):
                self._wave(wanted, [])

    def outcomes(self, tracker: int) -> dict[str, ConditionScores]:
        """Each condition is summarised again only once it has more cells."""
        known = self._summaries[tracker]
        for key, cells in self.cells[tracker].items():
            if key not in known or known[key].runs != len(cells):
                start = None if key == OPERATING_POINT else known[OPERATING_POINT]
                known[key] = summarise(cells, start, self._plan.independent)
        return dict(known)

    def condition(self, key: str, levels: dict[str, float]) -> Condition:
        """The input of a condition. That of cells which told nothing is generated here."""
        inputs = self._inputs[key][: self.least[key]]
        return describe_condition(
            inputs, levels, lambda k: self._described.get((key, k)), self._plan.least_seeds
        )

    def _open(self, tracker: int) -> dict[str, int]:
        plan, outcomes, cells = self._plan, self.outcomes(tracker), self.cells[tracker]
        return {
            key: min(2 * len(cells[key]), most, len(plan.seeds))
            for axis in plan.axes.values()
            for key, most in open_conditions(plan, axis, outcomes).items()
            if len(cells[key]) < min(most, len(plan.seeds))
        }

    def _job(self, tracker: int, key: str, seed: int) -> CellJob:
        return CellJob(self._entrants[tracker], self._inputs[key][seed], self._own, self._beside)

    def _wave(
        self, wanted: list[dict[str, int]], beside: list[KeptJob]
    ) -> list[dict[str, Any] | Lost]:
        due = []
        for tracker, counts in enumerate(wanted):
            for key, count in counts.items():
                cells, reason = self.cells[tracker][key], self._hopeless.get((tracker, key))
                if reason is None:
                    due += [(seed, key, tracker) for seed in range(len(cells), count)]
                    continue
                for skipped in self._inputs[key][len(cells) : count]:
                    cells.append(FailedCell(seed=skipped.seed, kind="skipped", message=reason))
                    self._runner.advance(1)
        # Cells with the same input come together, and a worker then generates it once.
        due.sort()
        jobs = [self._job(tracker, key, seed) for seed, key, tracker in due]
        results = self._runner.run([*beside, *jobs])
        for (_, key, tracker), result in zip(due, results[len(beside) :], strict=True):
            self._record(tracker, key, result)
        return results[: len(beside)]

    def _record(self, tracker: int, key: str, result: dict[str, Any] | Lost) -> None:
        cells = self.cells[tracker][key]
        seed = self._inputs[key][len(cells)].seed
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} at this condition with seed {seed}"
            self._hopeless.setdefault((tracker, key), reason)
            cells.append(FailedCell(seed=seed, kind=result.kind, message=str(result)))
            return
        self._described[key, len(cells)] = Description(*result["input"])
        if "error" in result:
            message = result["error"][:_MAX_MESSAGE]
            cells.append(FailedCell(seed=seed, kind="error", message=message))
        else:
            cells.append(result)


def describe_condition(
    inputs: list[CellInput],
    levels: dict[str, float],
    known: Callable[[int], Description | None] = lambda _: None,
    measured_on: int | None = None,
) -> Condition:
    """Levels are measured on the first ``measured_on`` seeds, which all conditions share."""
    described = [
        known(k) or each.describe(*each.generate(embeddings=False)) for k, each in enumerate(inputs)
    ]
    frames, boxes, found, false = (
        sum(getattr(each, name) for each in described[:measured_on])
        for name in ("frames", "boxes", "found", "false")
    )
    return Condition(
        levels=levels,
        frames=sum(each.frames for each in described),
        boxes=sum(each.boxes for each in described),
        digest=hashlib.sha256("".join(each.digest for each in described).encode()).hexdigest()[:16],
        measured={
            "missed": round(1 - found / boxes, 4) if boxes else 0.0,
            "clutter": round(false / frames, 4),
            "objects": round(boxes / frames, 4),
        },
    )


def introduce(runner: Runner, specs: list[TrackerSpec], timeout: float) -> list[Entrant]:
    """Pack the trackers, and learn what they follow. One that cannot be built stops the run."""
    entrants = [Entrant.of(spec, timeout) for spec in specs]
    jobs: list[KeptJob] = [*map(Introduction, entrants), *[Waking()] * (runner.workers.count > 1)]
    for k, result in enumerate(runner.run(jobs)[: len(entrants)]):
        if isinstance(result, Lost):
            raise TrackerError(f"{entrants[k].name} cannot be built: {result}")
        entrants[k] = replace(entrants[k], **result)
    return entrants


def execute(
    runner: Runner,
    plan: Plan,
    inputs: dict[str, list[CellInput]],
    entrants: list[Entrant],
    options: list[str],
    *,
    exact: bool = False,
) -> StressResults:
    """Run ``inputs``, those of ``plan``, for each tracker.

    Args:
        exact: Run only the seeds that every tracker gets, with no references, clips or searches.
    """
    sweeps = Sweeps(runner, plan, inputs, entrants, references=not exact)
    _start(runner, plan, sweeps, entrants)
    extras = {
        (entrant, name): job
        for entrant in entrants
        for name, job in _extras(plan, entrant).items()
        if name == "invariants" or not exact
    }
    found = dict(zip(extras, sweeps.run_least(list(extras.values())), strict=True))
    if not exact:
        sweeps.settle()
    trackers = []
    for number, (entrant, name) in enumerate(zip(entrants, _names(entrants), strict=True)):
        outcomes = sweeps.outcomes(number)
        invariants, swap = found.get((entrant, "invariants")), found.get((entrant, "swap"))
        if isinstance(invariants, Lost):
            raise TrackerError(f"the invariants of {name} could not be checked: {invariants}")
        swap = swap if isinstance(swap, dict) else {}
        cells = [cell for each in sweeps.cells[number].values() for cell in each]
        gaps = [] if exact else find_gaps(plan, outcomes)
        weaknesses = list(filter(is_weakness, gaps))
        moments = [] if exact else runner.run(_moments(plan, entrant, inputs, outcomes, weaknesses))
        trackers.append(
            TrackerResults(
                name=name,
                arguments=entrant.arguments,
                fingerprint=entrant.fingerprint,
                view=max((cell["view"] for cell in cells if isinstance(cell, dict)), default=None),
                outcomes=outcomes,
                weaknesses=weaknesses,
                gaps=gaps,
                breaking_points=breaking_points(
                    plan.axes, outcomes, plan.breaking, plan.independent
                ),
                limits=[judge(limit, plan.axes, outcomes) for limit in plan.limits],
                invariants=invariants,
                moments=[
                    each["clip"] for each in moments if isinstance(each, dict) and each.get("clip")
                ],
                swap=swap.get("clip"),
                swap_scenes=swap.get("scenes", 0),
            )
        )
    return StressResults(
        trackproof=__version__,
        suite=plan.model_dump(mode="json"),
        scenes=plan.source,
        detector=plan.operating_point,
        calibrated=plan.calibrated,
        geometry=plan.geometry,
        options=options,
        reference="" if exact else " ".join(reference_tracker(plan.geometry).arguments()),
        seeds=plan.seeds,
        axes=plan.axes,
        pairs=plan.pairs,
        conditions={
            key: sweeps.condition(key, levels) for key, levels in plan.conditions().items()
        },
        trackers=trackers,
    )


def _start(runner: Runner, plan: Plan, sweeps: Sweeps, entrants: list[Entrant]) -> None:
    """Run each tracker's first cell, and say how long the rest will take if that is long."""
    pace = 0.0
    for number, entrant in enumerate(entrants):
        spare_worker = number == 0 and runner.workers.count > 1
        pace += sweeps.pilot(number, [Rehearsal(plan.geometry)] if spare_worker else []) or 0.0
        first = sweeps.cells[number][OPERATING_POINT][0]
        if (
            isinstance(first, FailedCell)
            and not entrant.flexible
            and entrant.geometry is not plan.geometry
        ):
            raise InputError(
                f"{entrant.name} follows {entrant.geometry} shapes, and this suite has "
                f"{plan.geometry} shapes ({first.message}); choose a tracker and data that agree"
            )
    lengths = [scene.frames for scene in plan.scenes] + [e.stop - e.start for e in plan.excerpts]
    steps = _ALL_STEPS_OVER_FIRST * sum(sweeps.least.values()) * float(np.mean(lengths))
    seconds = pace * steps / max(runner.workers.count, 1)
    if seconds < _WORTH_AN_ESTIMATE:
        return
    message = (
        f"At {len(entrants) / pace:,.0f} frames a second, this takes about {_roughly(seconds)}."
    )
    if share := _QUICK_SHARE.get(plan.effort):
        message += f" With --effort quick, it would take about {_roughly(share * seconds)}."
    _log.info("%s After Ctrl-C, the same command resumes.", message)


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"


def _extras(plan: Plan, entrant: Entrant) -> dict[str, KeptJob]:
    jobs: dict[str, KeptJob] = {}
    if plan.invariants:
        jobs["invariants"] = Invariants.of(entrant, plan)
    if plan.swap:
        jobs["swap"] = SwapSearch(entrant, plan.geometry, EFFORTS[plan.effort].encounters)
    return jobs


def _moments(
    plan: Plan,
    entrant: Entrant,
    inputs: dict[str, list[CellInput]],
    outcomes: Mapping[str, ConditionScores],
    weaknesses: list[AxisGap],
) -> list[KeptJob]:
    """For each of the gravest weaknesses, the seed on which the reference is furthest ahead."""
    keys = [each.condition for each in weaknesses if not each.failed][:_MOMENTS]
    jobs: list[KeptJob] = []
    for key in keys or [OPERATING_POINT]:
        gaps = leads(outcomes[key], plan.breaking.metric)
        if not np.isnan(gaps).all():
            jobs.append(Moment(entrant, inputs[key][int(np.nanargmax(gaps))], key))
    return jobs


def _names(entrants: list[Entrant]) -> list[str]:
    """Trackers of one name are told apart by their settings, or else by their place."""
    names = [entrant.name for entrant in entrants]
    names = [
        " ".join([name, *entrant.arguments[2::2]]) if names.count(name) > 1 else name
        for name, entrant in zip(names, entrants, strict=True)
    ]
    return [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
