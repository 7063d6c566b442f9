"""Carry out a plan: invariants, sweeps, the swap search and the worst moments."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from trackproof import __version__
from trackproof.core.errors import InputError, TrackerError
from trackproof.execution.isolation import Lost
from trackproof.harness.stress.analysis import breaking_points, judge, summarise
from trackproof.harness.stress.cells import Entrant, Introduction, Rehearsal, Waking
from trackproof.harness.stress.invariants import Invariants
from trackproof.harness.stress.moments import Moment
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    BreakingPoint,
    FailedCell,
    Outcome,
    StressResults,
    TrackerResults,
    condition_key,
)
from trackproof.harness.stress.runner import Job, Runner
from trackproof.harness.stress.suite import EFFORTS
from trackproof.harness.stress.swaps import SwapSearch
from trackproof.harness.stress.sweeping import Sweeps
from trackproof.harness.stress.trials import Trial
from trackproof.trackers.loading import TrackerSpec

_MOMENTS = 4
_WORTH_AN_ESTIMATE = 60.0
_log = logging.getLogger("trackproof")


def introduce(runner: Runner, specs: list[TrackerSpec], timeout: float) -> list[Entrant]:
    """Pack the trackers, and learn what they follow. One that cannot be built stops the run."""
    entrants = [Entrant.of(spec, timeout) for spec in specs]
    jobs: list[Job] = [*map(Introduction, entrants), *[Waking()] * (runner.workers.count > 1)]
    for k, result in enumerate(runner.run(jobs)[: len(entrants)]):
        if isinstance(result, Lost):
            raise TrackerError(f"{entrants[k].name} cannot be built: {result}")
        entrants[k] = replace(entrants[k], **result)
    return entrants


def execute(
    runner: Runner,
    plan: Plan,
    trials: dict[str, list[Trial]],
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


def _extras(plan: Plan, entrant: Entrant) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    if plan.invariants:
        jobs["invariants"] = Invariants.of(entrant, plan)
    if plan.swap:
        jobs["swap"] = SwapSearch(entrant, plan.geometry, EFFORTS[plan.effort].encounters)
    return jobs


def _moments(
    plan: Plan,
    entrant: Entrant,
    trials: dict[str, list[Trial]],
    outcomes: dict[str, Outcome],
    points: list[BreakingPoint],
) -> list[Job]:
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
    jobs: list[Job] = []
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
