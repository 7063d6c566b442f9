"""Carry out a plan: invariants, sweeps, the swap search and the worst moments."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import product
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
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    BreakingPoint,
    Condition,
    ConditionScores,
    FailedCell,
    StressResults,
    TrackerResults,
    condition_key,
)
from trackproof.harness.stress.runner import KeptJob, Runner
from trackproof.harness.stress.suite import EFFORTS
from trackproof.harness.stress.swaps import SwapSearch
from trackproof.trackers.loading import TrackerSpec

CellResult: TypeAlias = dict[str, Any] | FailedCell
_MAX_MESSAGE = 400


class Sweeps:
    """The cells of all trackers, which run in waves of more and more seeds.

    A hang or a crash is dear, so once one has struck a condition its later waves are skipped; if
    it strikes the very first cell, all are. Deciding that between waves keeps the results the same
    for any number of workers.

    Attributes:
        cells: For each tracker, by condition, a result for each seed that has had its turn.
    """

    def __init__(
        self, runner: Runner, entrants: list[Entrant], trials: dict[str, list[CellInput]]
    ) -> None:
        self._runner, self._entrants, self._trials = runner, entrants, trials
        self._seeds = len(trials[OPERATING_POINT])
        self._inputs: dict[tuple[str, int], Description] = {}
        self._hopeless: dict[tuple[int, str], str] = {}
        self.cells: list[dict[str, list[CellResult]]] = [
            {key: [] for key in trials} for _ in entrants
        ]

    def pilot(self, tracker: int, beside: list[KeptJob]) -> float | None:
        """Run a tracker's first cell, and give the seconds that a step takes.

        It runs before the others, so that kernels compile once and not in every worker.
        """
        cell = CellJob(self._entrants[tracker], self._trials[OPERATING_POINT][0], timed=True)
        result = self._runner.run([cell, *beside])[0]
        self._record(tracker, OPERATING_POINT, result)
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} in the very first cell"
            self._hopeless |= {(tracker, key): reason for key in self._trials}
            return None
        return result.get("pace")

    def finish(self, beside: list[KeptJob]) -> list[dict[str, Any] | Lost]:
        """Run all other cells. The jobs ``beside`` join the longest wave; give their results."""
        left = len(self._entrants) * (len(self._trials) * self._seeds - 1)
        with self._runner.counting(left + len(beside)):
            stop = 1
            while stop < self._seeds:
                self._wave(stop, [])
                stop *= 4
            return self._wave(self._seeds, beside)

    def _wave(self, stop: int, beside: list[KeptJob]) -> list[dict[str, Any] | Lost]:
        due = []
        # Cells with the same input come together, and a worker then generates it once.
        for seed, key, tracker in product(range(stop), self._trials, range(len(self.cells))):
            cells = self.cells[tracker][key]
            if len(cells) > seed:
                continue
            if reason := self._hopeless.get((tracker, key)):
                skipped = self._trials[key][seed].seed
                cells.append(FailedCell(seed=skipped, kind="skipped", message=reason))
                self._runner.advance(1)
            else:
                due.append((tracker, key, seed))
        jobs = [
            CellJob(self._entrants[tracker], self._trials[key][seed]) for tracker, key, seed in due
        ]
        results = self._runner.run([*beside, *jobs])
        for (tracker, key, _), result in zip(due, results[len(beside) :], strict=True):
            self._record(tracker, key, result)
        return results[: len(beside)]

    def _record(self, tracker: int, key: str, result: dict[str, Any] | Lost) -> None:
        cells = self.cells[tracker][key]
        seed = self._trials[key][len(cells)].seed
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} at this condition with seed {seed}"
            self._hopeless.setdefault((tracker, key), reason)
            cells.append(FailedCell(seed=seed, kind=result.kind, message=str(result)))
            return
        self._inputs[key, len(cells)] = result["input"]
        if "error" in result:
            cells.append(
                FailedCell(seed=seed, kind="error", message=result["error"][:_MAX_MESSAGE])
            )
        else:
            cells.append(result)

    def condition(self, key: str, levels: dict[str, float]) -> Condition:
        """The input of a condition. That of cells which told nothing is generated here."""
        return describe_condition(self._trials[key], levels, lambda k: self._inputs.get((key, k)))


def describe_condition(
    trials: list[CellInput],
    levels: dict[str, float],
    known: Callable[[int], Description | None] = lambda _: None,
) -> Condition:
    inputs = (
        known(k) or trial.describe(*trial.generate(embeddings=False))
        for k, trial in enumerate(trials)
    )
    frames, boxes, digests = zip(*inputs, strict=True)
    combined = hashlib.sha256("".join(digests).encode()).hexdigest()[:16]
    return Condition(levels=levels, frames=sum(frames), boxes=sum(boxes), digest=combined)


_MOMENTS = 4
_WORTH_AN_ESTIMATE = 60.0
_log = logging.getLogger("trackproof")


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
    trials: dict[str, list[CellInput]],
    entrants: list[Entrant],
    options: list[str],
) -> StressResults:
    """Run ``trials``, those of ``plan``, for each tracker."""
    sweeps = Sweeps(runner, entrants, trials)
    _start(runner, plan, sweeps, entrants)
    extras = {
        (entrant, name): job for entrant in entrants for name, job in _extras(plan, entrant).items()
    }
    found = dict(zip(extras, sweeps.finish(list(extras.values())), strict=True))
    trackers = []
    for entrant, name, cells in zip(entrants, _names(entrants), sweeps.cells, strict=True):
        outcomes = {key: summarise(results) for key, results in cells.items()}
        points = breaking_points(plan.axes, outcomes, plan.breaking)
        invariants, swap = found.get((entrant, "invariants")), found.get((entrant, "swap"))
        if isinstance(invariants, Lost):
            raise TrackerError(f"the invariants of {name} could not be checked: {invariants}")
        swap = swap if isinstance(swap, dict) else {}
        views = {cell["view"] for each in cells.values() for cell in each if isinstance(cell, dict)}
        moments = runner.run(_moments(plan, entrant, trials, outcomes, points))
        trackers.append(
            TrackerResults(
                name=name,
                arguments=entrant.arguments,
                fingerprint=entrant.fingerprint,
                view=max(views, default=None),
                outcomes=outcomes,
                breaking_points=points,
                limits=[judge(limit, plan.axes, outcomes) for limit in plan.limits],
                invariants=invariants,
                moments=[
                    each["clip"] for each in moments if isinstance(each, dict) and each.get("clip")
                ],
                swap=swap.get("clip"),
                swap_scenes=swap.get("scenes", 0),
            )
        )
    runner.forget_all_but([entrant.fingerprint for entrant in entrants])
    return StressResults(
        trackproof=__version__,
        suite=plan.model_dump(mode="json"),
        scenes=plan.source,
        detector=plan.operating_point,
        calibrated=plan.calibrated,
        geometry=plan.geometry,
        options=options,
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
    cells = len(plan.conditions()) * len(plan.seeds)
    lengths = [scene.frames for scene in plan.scenes] + [e.stop - e.start for e in plan.excerpts]
    seconds = pace * cells * float(np.mean(lengths)) / max(runner.workers.count, 1)
    if seconds < _WORTH_AN_ESTIMATE:
        return
    message = (
        f"At {len(entrants) / pace:,.0f} frames a second, this takes about {_roughly(seconds)}."
    )
    quick = EFFORTS["quick"]
    conditions = 1 + (len(plan.axes) + quick.pairs * quick.pair_levels) * quick.pair_levels
    share = conditions * quick.seeds * quick.frames / (cells * float(np.mean(lengths)))
    if plan.effort != "quick" and share < 1:
        message += f" With --effort quick, the sweeps would take about {_roughly(share * seconds)}."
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
    trials: dict[str, list[CellInput]],
    outcomes: dict[str, ConditionScores],
    points: list[BreakingPoint],
) -> list[KeptJob]:
    """For each of the weakest axes, the worst seed at the first level past the breaking point."""
    keys = []
    for point in points[:_MOMENTS]:
        levels = plan.axes[point.axis].harsher
        broken = (
            key
            for key in (condition_key(plan.axes, {point.axis: level}) for level in levels)
            if (found := outcomes[key].estimates.get(point.metric))
            and found.mean <= point.threshold
        )
        keys.append(next(broken, condition_key(plan.axes, {point.axis: levels[-1]})))
    jobs: list[KeptJob] = []
    for key in dict.fromkeys(keys or [OPERATING_POINT]):
        scores: list[Any] = outcomes[key].scores.get(plan.breaking.metric, [])
        if scores:
            lowest = int(np.nanargmin(np.array(scores, float)))
            jobs.append(Moment(entrant, trials[key][lowest], key))
    return jobs


def _names(entrants: list[Entrant]) -> list[str]:
    """Trackers of one name are told apart by their settings, or else by their place."""
    names = [entrant.name for entrant in entrants]
    names = [
        " ".join([name, *entrant.arguments[2::2]]) if names.count(name) > 1 else name
        for name, entrant in zip(names, entrants, strict=True)
    ]
    return [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
