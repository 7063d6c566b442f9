"""Carry out a plan: sweeps, invariants, the swap search, and a clip of each weakness."""

import logging
from typing import Any

import numpy as np

from trackproof import __version__
from trackproof.core.errors import InputError, TrackerError
from trackproof.execution.supervisor import Lost
from trackproof.harness.stress.analysis import breaking_points, judge
from trackproof.harness.stress.cells import Moment, Rehearsal
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.entrants import Entrant, Invariants, start_invariants
from trackproof.harness.stress.laps import run_course, with_scorecard
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.references import reference_tracker
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    FailedCell,
    StressResults,
    TrackerResults,
)
from trackproof.harness.stress.runner import Runner
from trackproof.harness.stress.suite import EFFORTS
from trackproof.harness.stress.swaps import SwapSearch
from trackproof.harness.stress.sweeps import Sweeps
from trackproof.harness.stress.weaknesses import find_gaps, is_weakness, leads

_MOMENTS = 4
# More than the invariants take of any tracker: one with the longest memory that they follow takes
# 85,000 steps, and a usual one 25,000.
_MOST_INVARIANT_STEPS = 110_000
_WORTH_AN_ESTIMATE = 60.0
# Further seeds and levels take about this multiple of the first cells' time.
_ALL_CELLS_OVER_FIRST = {"quick": 2.0, "default": 2.3, "thorough": 1.2}
_QUICK_SHARE = {"default": 0.65, "thorough": 0.05}
_log = logging.getLogger("trackproof")


def execute(
    runner: Runner, plan: Plan, entrants: list[Entrant], options: list[str], *, exact: bool = False
) -> StressResults:
    """Run ``plan`` for each tracker.

    Args:
        exact: Run only the seeds that every tracker gets, with no references or clips.
    """
    sweeps = Sweeps(runner, plan, entrants, references=not exact)
    _pilot(runner, sweeps, entrants)
    start_invariants(runner, plan, entrants)
    runner.start(_swap_search(plan, entrant) for entrant in entrants if plan.swap)
    sweeps.run_least()
    if not exact:
        sweeps.settle(lambda number, steps: _affords(runner, sweeps, entrants[number], steps))
    cards = run_course(runner, plan, entrants, sweeps.laps) if plan.course else []
    trackers = []
    for number, (entrant, name) in enumerate(zip(entrants, _names(entrants), strict=True)):
        found = _results_of(runner, sweeps, number, entrant, name, exact)
        trackers.append(with_scorecard(found, cards[number], plan) if cards else found)
    reference = reference_tracker(plan.geometry, sweeps.score_scale)
    return StressResults(
        trackproof=__version__,
        suite=plan.model_dump(mode="json"),
        scenes=plan.source,
        detector=plan.operating_point,
        calibrated=plan.calibrated,
        geometry=plan.geometry,
        options=options,
        reference="" if exact else " ".join(reference.arguments()),
        seeds=plan.seeds,
        axes=sweeps.plan.axes,
        pairs=plan.pairs,
        conditions=sweeps.conditions(),
        trackers=trackers,
    )


def _affords(runner: Runner, sweeps: Sweeps, entrant: Entrant, steps: int) -> bool:
    """Whether so many steps in the sweeps leave enough for all else, which is never cut short."""
    if (plan := sweeps.plan).most_steps is None:
        return True
    steps += _MOMENTS * max(cells[0].frames for cells in sweeps.inputs.values())
    steps += plan.swap * _swap_search(plan, entrant).most_steps
    steps += plan.course.simulated_steps if plan.course else 0
    # The invariants are waited for only if their count could matter.
    if plan.invariants and steps + _MOST_INVARIANT_STEPS > plan.most_steps:
        steps += _invariants(runner, plan, entrant)["steps"]
    if steps > plan.most_steps:
        _log.info("To keep to %d steps, %s gets fewer runs.", plan.most_steps, entrant.name)
    return steps <= plan.most_steps


def _invariants(runner: Runner, plan: Plan, entrant: Entrant) -> dict[str, Any]:
    if isinstance(found := runner.run([Invariants.of(entrant, plan)])[0], Lost):
        raise TrackerError(f"the invariants of {entrant.name} could not be checked: {found}")
    return found


def _results_of(
    runner: Runner, sweeps: Sweeps, number: int, entrant: Entrant, name: str, exact: bool
) -> TrackerResults:
    plan, outcomes = sweeps.plan, sweeps.outcomes(number)
    gaps = [] if exact else find_gaps(plan, outcomes)
    weaknesses = list(filter(is_weakness, gaps))
    shown = [each.condition for each in weaknesses if not each.failed][:_MOMENTS]
    moments = [] if exact else _moments(runner, sweeps, number, entrant, shown or [OPERATING_POINT])
    swap = runner.run([_swap_search(plan, entrant)])[0] if plan.swap else {}
    swap = {} if isinstance(swap, Lost) else swap
    cells = [cell for each in sweeps.cells[number].values() for cell in each]
    return TrackerResults(
        name=name,
        arguments=entrant.arguments,
        fingerprint=entrant.fingerprint,
        view=max((cell["view"] for cell in cells if isinstance(cell, dict)), default=None),
        outcomes=outcomes,
        weaknesses=weaknesses,
        gaps=gaps,
        breaking_points=breaking_points(plan.axes, outcomes, plan.breaking, plan.independent),
        limits=[judge(limit, plan.axes, outcomes) for limit in plan.limits],
        invariants=_invariants(runner, plan, entrant) if plan.invariants else None,
        moments=moments,
        swap=swap.get("clip"),
        swap_scenes=swap.get("scenes", 0),
    )


def _swap_search(plan: Plan, entrant: Entrant) -> SwapSearch:
    return SwapSearch(entrant, plan.geometry, EFFORTS[plan.effort].encounters)


def _moments(
    runner: Runner, sweeps: Sweeps, number: int, entrant: Entrant, keys: list[str]
) -> list[Clip]:
    """A mistake under each condition, from the seed on which the reference is furthest ahead."""
    jobs, outcomes = [], sweeps.outcomes(number)
    for key in keys:
        gaps = leads(outcomes[key], sweeps.plan.breaking.metric)
        if not np.isnan(gaps).all():
            given = sweeps.inputs[key][int(np.nanargmax(gaps))]
            jobs.append(Moment(entrant, given, key, sweeps.score_scale))
    return [x["clip"] for x in runner.run(jobs) if isinstance(x, dict) and x.get("clip")]


def _pilot(runner: Runner, sweeps: Sweeps, entrants: list[Entrant]) -> None:
    """Run each tracker's first cell, and say how long the rest will take if that is long."""
    plan, pace = sweeps.plan, 0.0
    for number, entrant in enumerate(entrants):
        spare_worker = number == 0 and runner.workers.count > 1
        first = sweeps.pilot(number, [Rehearsal(plan.geometry)] if spare_worker else [])
        if not isinstance(first, FailedCell):
            pace += first["seconds_a_frame"]
        elif not entrant.flexible and entrant.geometry is not plan.geometry:
            raise InputError(
                f"{entrant.name} follows {entrant.geometry} shapes, and this suite has "
                f"{plan.geometry} shapes ({first.message}); choose a tracker and data that agree"
            )
    steps = _ALL_CELLS_OVER_FIRST[plan.effort] * sweeps.steps(0, plan.least_cells())
    steps += plan.course.simulated_steps if plan.course else 0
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


def _names(entrants: list[Entrant]) -> list[str]:
    """Trackers of one name are told apart by their settings, or else by their place."""
    names = [entrant.name for entrant in entrants]
    names = [
        " ".join([name, *entrant.arguments[2::2]]) if names.count(name) > 1 else name
        for name, entrant in zip(names, entrants, strict=True)
    ]
    return [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
