"""Checking a tracker, and running a saved case again."""

import os
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations, own_invariants, selected
from trackproof.harness.check.results import CheckResult, Outcome
from trackproof.harness.check.search import EFFORTS, Search, Standing
from trackproof.harness.check.supervision import SupervisedJudge
from trackproof.harness.check.triage import triaged
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.strategies.world import World
from trackproof.trackers.loading import TrackerLike, TrackerSpec

_CASE_FILE = re.compile(r"\w+-[0-9a-f]{8}\.json")
# A recording must be run some tens of times before it is short.
_RUNS_OF_A_RECORDING = 200
_LOG_SECONDS = 15


def check_tracker(
    tracker: TrackerLike,
    *,
    seed: int = 0,
    effort: str = "default",
    declared: Declarations | None = None,
    invariants: Iterable[Invariant] = (),
    only: Collection[str] | None = None,
    cases: str | os.PathLike[str] | None = None,
    recordings: Iterable[Sequence] | None = None,
    detections: Iterable[Sequence] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> CheckResult:
    """Search for the smallest scene on which a tracker breaks each invariant.

    The tracker runs in a child process. The result depends on the seed and the effort, and on the
    saved cases, but not on the machine's speed.

    Args:
        tracker: Any TRACKER, or a class or function (a lambda too) that makes a fresh tracker.
        effort: ``quick``, ``default`` or ``thorough``.
        declared: By default, ``[tool.trackproof]`` of the nearest ``pyproject.toml``.
        invariants: The user's own, to run besides the built-in and the declared ones.
        only: The names of the invariants to run, if not all.
        cases: A folder. This tracker's cases there are tried first, and new ones are saved there.
        recordings: Detections to judge and shrink, in place of generated scenes.
        detections: The user's own, in which to count how often each failure would be met.
        workers: How many processes search requirements; by default, as many as pay.
        scheduler: The address of a Dask scheduler to search them on instead.
        progress: Whether to show progress on standard error: a bar, or in a log a line at times.

    Raises:
        InputError: The tracker cannot be built, or an argument or declaration is wrong.
    """
    if effort not in EFFORTS:
        raise InputError(f"the effort is one of {', '.join(EFFORTS)}, not {effort!r}")
    spec, budgets = TrackerSpec(tracker), EFFORTS[effort]
    declared = declared or Declarations.find()
    own = own_invariants(declared, invariants)
    chosen = selected(own, only)
    folder = None if cases is None else Path(cases)
    saved = [] if folder is None else _saved_cases(folder, spec.name)
    if recordings is not None:
        from trackproof.harness.check.recordings import as_scene, declared_for

        detections = [*detections] or (recordings := list(recordings))
        if not (recordings := [as_scene(each) for each in recordings if len(each)]):
            raise InputError("the recording has no detections")
        declared = declared_for(recordings, declared)
        longest = max(each.length + len(each) // 8 for each in recordings)
        budgets = budgets._replace(shrinking=4 * budgets.shrinking + _RUNS_OF_A_RECORDING * longest)

    with SupervisedJudge(spec, declared, own) as judge:
        search = Search(judge, chosen, budgets)
        if recordings is None:
            for case in saved:
                search.try_saved(case)
            if any(each.scenario for each in chosen):
                from trackproof.harness.requirements.surveying import survey_requirements

                survey_requirements(
                    search, saved, effort, seed, workers, scheduler, _quiet(progress)
                )
            sources = search.sources()
            steps: list[Callable[[], None]] = [
                *(partial(search.explore, each, seed) for each in sources),
                search.vary_settings,
            ]
        else:
            steps = [partial(search.examine, scene) for scene in recordings]
        _carry_out(steps, search, progress)
        search.follow_up()

    def keep(outcome: Outcome, case: Case) -> Outcome:
        case = replace(case, tracker=spec.name, declared=declared.of_scenes())
        if path := folder and folder / case.file_name:
            case.save(path)
        severity = "warning" if case.by_design else outcome.severity
        return replace(outcome, case=case, path=str(path) if path else None, severity=severity)

    outcomes = [_outcome(each, search.standings[each.name], declared, keep) for each in chosen]
    identified = _identified(detections) if any(each.case for each in outcomes) else []

    return CheckResult(
        tracker=spec.name,
        arguments=spec.arguments(),
        seed=seed,
        effort=effort,
        probed=_summary(search.world) | {"variants": search.variants_tried, "inert": search.inert},
        steps=judge.steps,
        outcomes=triaged(outcomes, search.world, identified),
    )


def _carry_out(steps: Collection[Callable[[], None]], search: Search, progress: bool) -> None:
    """A terminal gets a bar. A log would not show one, and gets a line now and then."""
    done, due = 0, time.monotonic() + _LOG_SECONDS

    def log() -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _LOG_SECONDS
            failed = sum(bool(standing.cases) for standing in search.standings.values())
            sys.stderr.write(
                f"Checking: part {done + 1} of {len(steps)}, {search.judge.steps:,} steps, "
                f"{failed} failed so far.\n"
            )
            sys.stderr.flush()

    if progress and not sys.stderr.isatty():
        search.on_scene = log
    for step in tqdm(steps, "Checking", leave=False, disable=_quiet(progress)):
        step()
        done += 1


def _identified(detections: Iterable[Sequence]) -> list[Sequence]:
    """Linked into objects by the offline tracker, so that their gaps can be counted."""
    if not (detections := [each for each in detections if len(each)]):
        return []
    from trackproof.execution.trust import identities
    from trackproof.trackers.hindsight.tracker import Hindsight

    return [each.replace(ids=identities(Hindsight().track_sequence(each))) for each in detections]


def _outcome(
    invariant: Invariant,
    standing: Standing,
    declared: Declarations,
    keep: Callable[[Outcome, Case], Outcome],
) -> Outcome:
    outcome = Outcome(
        name=invariant.name,
        status="passed",
        severity=invariant.severity,
        why=invariant.why,
        reason=declared.expected_failures.get(invariant.name, ""),
        scenes=standing.scenes,
        survey=standing.survey,
    )
    if standing.cases:
        failed = replace(outcome, status="expected" if outcome.reason else "failed")
        first, *others = (keep(failed, case) for case in standing.cases)
        return replace(first, others=tuple(others))
    if not standing.scenes:
        return replace(outcome, status="skipped", reason=standing.reason, blocked=standing.blocked)
    return replace(outcome, reason=outcome.reason and "it is declared to fail, but did not")


def _quiet(progress: bool) -> bool | None:
    """None leaves the bar out where standard error is not a terminal."""
    return None if progress else True


def _saved_cases(folder: Path, tracker: str) -> list[Case]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the cases")
    paths = sorted(path for path in folder.glob("*.json") if _CASE_FILE.fullmatch(path.name))
    return [case for case in map(Case.load, paths) if case.tracker == tracker]


def _summary(world: World) -> dict[str, Any]:
    return {
        "geometry": world.geometry.value,
        "inputs": sorted(world.fields),
        "confirm": world.confirm,
        "longest_gap": world.longest_gap,
        "thresholds": list(world.thresholds),
    }
