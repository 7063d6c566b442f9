"""``compare``: did a change make the tracker worse?"""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from trackproof import __version__
from trackproof.core.errors import InputError
from trackproof.core.system import command_line
from trackproof.execution.workers import Workers
from trackproof.harness.compare.counterexamples import find_partings
from trackproof.harness.compare.results import COMPARISON_FILE, Comparison
from trackproof.harness.compare.verdict import (
    ALPHA,
    GATED,
    TOLERANCE,
    Gate,
    judge_change,
    require_same_input,
)
from trackproof.harness.stress.api import choose_suite, claim, is_results, listed, prepare
from trackproof.harness.stress.cells import DEFAULT_TIMEOUT, Entrant
from trackproof.harness.stress.inputs import plan_inputs
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    RESULTS_FILE,
    StressResults,
    only_options,
)
from trackproof.harness.stress.runner import running
from trackproof.harness.stress.suite import Suite, portable
from trackproof.harness.stress.sweeps import describe_condition, execute
from trackproof.trackers.loading import TrackerLike, TrackerSpec

Side: TypeAlias = TrackerLike | StressResults


def compare(
    baseline: Side,
    candidate: Side,
    *,
    tolerance: float = TOLERANCE,
    alpha: float = ALPHA,
    metrics: Iterable[str] = GATED,
    pick: str | None = None,
    suite: Suite | Path | str | None = None,
    only: Iterable[str] = (),
    output: Path | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: bool = False,
    **changes: Any,
) -> Comparison:
    """Run both sides on the same input, and test each part of the suite for a change.

    Args:
        baseline: A tracker as ``stress`` takes it, or stress results, or their file or folder.
            Results fix the suite, which a tracker on the other side then runs.
        candidate: Likewise.
        tolerance: The loss in a score that is accepted, as a fraction.
        alpha: The greatest chance of any false alarm.
        metrics: The scores to test.
        pick: Which tracker to take from results that hold several.
        output: A folder for ``comparison.json``, the candidate's ``results.json`` and finished
            cells.

    The other arguments are those of ``stress``.

    Raises:
        InputError: The two sides' inputs differ, or as for ``stress``.
    """
    gate = Gate.parse(
        {"tolerance": tolerance, "alpha": alpha, "metrics": listed(metrics)}, "compare"
    )
    sides, only = [baseline, candidate], listed(only)
    folder = None if output is None else Path(output)
    stored = [_stored(side, pick, folder) for side in sides]
    fixed = stored[0] or stored[1]
    if fixed and suite is not None:
        raise InputError("stored results fix the suite; leave out --suite, or renew the baseline")
    chosen, options = choose_suite(fixed or suite, changes)
    specs = [
        TrackerSpec(side)
        for side in sides
        if not isinstance(side, StressResults) and not is_results(side)
    ]
    # With stored results, the options after the --suite say where their data has moved.
    typed = [*options[2 if fixed else 0 :], *gate.options(), *only_options(only)]
    typed += ["--pick", pick] if pick else []
    with running(Workers(workers, scheduler), claim(folder, "compare"), progress) as runner:
        plan, entrants = prepare(runner, chosen, specs, timeout)
        plan, waiting = plan.only(only), iter(entrants)
        live = [None if results else next(waiting) for results in stored]
        renew = _renewal(baseline, fixed, live[1])
        fresh, trials = [], {}
        if entrants:
            trials = plan_inputs(plan)
            if fixed:
                # One condition is cheap to generate, and spares a long run that must be refused.
                start = {OPERATING_POINT: describe_condition(trials[OPERATING_POINT], {})}
                require_same_input(start, start, fixed.conditions, renew)
            ran = execute(runner, plan, trials, entrants, fixed.options if fixed else options)
            fresh = [
                ran.but(trackers=[tracker], only=only or (fixed.only if fixed else []))
                for tracker in ran.trackers
            ]
        old, new = (results or fresh.pop(0) for results in stored)
        comparison = judge_change(old, new, plan, gate, _command(sides, live, typed), renew)
        if live[1] is not None:
            both = (old.trackers[0], live[0]), (new.trackers[0], live[1])
            partings = find_partings(runner, new, trials, comparison.regressions, *both)
            comparison = comparison.but(partings=partings)
    if folder is not None:
        new.save(folder / RESULTS_FILE)
        comparison.save(folder / COMPARISON_FILE)
    return comparison


def _stored(side: Side, pick: str | None, output: Path | None) -> StressResults | None:
    """The results that a side names, with one tracker; None if the side is a tracker."""
    if isinstance(side, Path | str) and is_results(side):
        path = Path(side).resolve()
        if output is not None and output.resolve() in (path, path.parent):
            raise InputError(f"the output would replace {side}; choose another folder with -o")
        side = StressResults.load(side)
    if not isinstance(side, StressResults):
        return None
    if side.trackproof != __version__:
        logging.getLogger("trackproof").info(
            "The stored results are from trackproof %s, and this is %s. If scoring has changed "
            "since, that shows as a change in the tracker: renew them.",
            side.trackproof,
            __version__,
        )
    trackers = [each for each in side.trackers if len(side.trackers) == 1 or each.name == pick]
    if not trackers:
        names = ", ".join(each.name for each in side.trackers)
        raise InputError(f"the results hold several trackers; choose one with --pick: {names}")
    return side.but(trackers=trackers)


def _renewal(baseline: Side, fixed: StressResults | None, candidate: Entrant | None) -> str:
    """The command that makes a new baseline."""
    if fixed is None:
        return ""
    tracker = candidate.arguments if candidate else fixed.trackers[0].arguments
    words = ["trackproof", "stress", *tracker, *fixed.options, *only_options(fixed.only)]
    if not (isinstance(baseline, Path | str) and is_results(baseline)):
        return command_line(words)
    path = Path(portable(baseline))
    path = path / RESULTS_FILE if path.is_dir() else path
    # A suite that was given in Python has no other record than the results themselves.
    words = [str(path) if word == RESULTS_FILE else word for word in words]
    if path.name == RESULTS_FILE and path.parent != Path():
        return command_line([*words, "-o", str(path.parent)])
    copy = ["cp", f"trackproof-stress/{RESULTS_FILE}", str(path)]
    return f"{command_line(words)} && {command_line(copy)}"


def _command(sides: list[Side], live: list[Entrant | None], options: list[str]) -> str:
    words, settings = [], []
    for side, entrant, option in zip(sides, live, ("--baseline-set", "--set"), strict=True):
        if entrant is None:
            words.append(RESULTS_FILE if isinstance(side, StressResults) else portable(side))
        else:
            words.append(entrant.arguments[0])
            settings += [word for pair in entrant.arguments[2::2] for word in (option, pair)]
    return command_line(["trackproof", "compare", *words, *settings, *options])
