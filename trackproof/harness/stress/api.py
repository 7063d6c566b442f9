"""``stress``: how trackers degrade under each fault and difficulty."""

import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import repeat
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.storage import FileKind, require_replaceable, stored_json
from trackproof.execution.workers import Workers
from trackproof.formats.options import read_options, reading
from trackproof.harness.stress.axes import OPTIONAL_AXES
from trackproof.harness.stress.course import plan_course
from trackproof.harness.stress.engine import execute
from trackproof.harness.stress.entrants import DEFAULT_TIMEOUT, Entrant, introduce
from trackproof.harness.stress.laps import run_course, with_scorecard
from trackproof.harness.stress.plan import Plan, plan_suite
from trackproof.harness.stress.results import FORMAT, RESULTS_FILE, StressResults
from trackproof.harness.stress.runner import Runner, running
from trackproof.harness.stress.suite import Suite, make_suite, portable
from trackproof.reporting.files import require_report_folder
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.loading import TrackerLike, TrackerSpec


def stress(
    *trackers: TrackerLike,
    suite: Suite | StressResults | Path | str | None = None,
    only: Iterable[str] = (),
    output: Path | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: bool = False,
    **changes: Any,
) -> StressResults:
    """Check the invariants of one or more trackers, and sweep faults and scene difficulties.

    Args:
        trackers: Each is any TRACKER, a factory, or a ``TrackerSpec`` with settings.
        suite: A suite or its TOML file; or earlier results or their file, to run the same again.
        only: Parts of the suite to run alone, as ``Plan.only`` takes them.
        output: A folder for ``results.json``, as ``results_folder`` has it. An interrupted run
            resumes from it.
        workers: How many local processes; see ``Workers``, as for ``scheduler``.
        timeout: Seconds after which one step counts as a hang.
        changes: Settings of the suite, such as ``effort="quick"`` or ``data="MOT17/train"``.

    Raises:
        InputError: A tracker cannot be built, or the suite or its data cannot be used.
    """
    if not trackers:
        raise InputError("name at least one tracker")
    folder = None if output is None else Path(output)
    chosen, options = choose_suite(suite, changes)
    only = as_list(only)
    names = re.findall(r"(?:^|,)\s*(\w+)", ",".join(only))
    if isinstance(chosen, Suite) and chosen.axes is None and OPTIONAL_AXES & set(names):
        chosen = chosen.but(axes=sorted(set(names) - {"swap", "invariants", "operating"}))
    specs = [TrackerSpec(tracker) for tracker in trackers]
    pool = Workers(workers, scheduler)
    with reading_as(chosen), running(pool, claim(folder, "stress"), progress) as runner:
        plan, entrants = prepare(runner, chosen, specs, timeout)
        results = execute(runner, plan.only(only), entrants, options).but(only=only)
        if only and plan.course and any(limit.axis is None for limit in plan.limits):
            # A part has no whole sequences of its own, and these limits are of those.
            cards = run_course(runner, plan, entrants, lambda _: {})
            judged = map(with_scorecard, results.trackers, cards, repeat(plan))
            results = results.but(trackers=[each.but(scorecard=None) for each in judged])
    if folder is not None:
        results.save(results_folder(results, folder) / RESULTS_FILE)
    return results


def results_folder(results: StressResults, folder: Path) -> Path:
    """``folder``, unless it has better results: then its subfolder ``failed`` or ``part``."""
    if not (folder / RESULTS_FILE).is_file():
        return folder
    try:
        there = StressResults.load(folder)
    except InputError:
        return folder  # Damaged results are worth nothing.
    new, old = (sum(len(t.failed_cells) for t in each.trackers) for each in (results, there))
    if new > old:
        return folder / "failed"
    return folder / "part" if results.only and not there.only else folder


def as_list(names: Iterable[str]) -> list[str]:
    """One name, or several."""
    return [names] if isinstance(names, str) else list(names)


def choose_suite(
    suite: Suite | StressResults | Path | str | None, changes: Mapping[str, Any]
) -> tuple[Suite | Plan, list[str]]:
    """The suite, or the plan of earlier results, and the options that name it."""
    options = ["--suite", RESULTS_FILE]
    if isinstance(suite, Path | str) and is_results(suite):
        options, suite = ["--suite", portable(suite)], StressResults.load(suite)
    if not isinstance(suite, StressResults):
        made, options = make_suite(suite, dict(changes))
        return made, [*options, *read_options().arguments()]
    plan = Plan.of(suite)
    changes = {k: v for k, v in changes.items() if (k, v) != ("geometry", plan.geometry)}
    for name, value in changes.items():
        if name not in ("data", "detections", "camera_motion") or getattr(plan, name) is None:
            raise InputError(
                f"stored results fix their suite, so its {name} cannot be changed; only the place "
                "of their --data and --detections can"
            )
        options += [f"--{name}", portable(value)]
    moved = {name: portable(value) for name, value in changes.items()}
    plan = plan.but(**moved, reading=plan.reading | read_options().keywords())
    return plan, [*options, *read_options().arguments()]


def reading_as(suite: Suite | Plan) -> AbstractContextManager[None]:
    """Files are read as they were for the stored results."""
    keywords: dict[str, Any] = suite.reading if isinstance(suite, Plan) else {}
    return reading(**keywords)


def is_results(source: object) -> bool:
    """Whether this names a results file or its folder, rather than a tracker or a suite."""
    if not isinstance(source, Path | str) or str(source).lower().startswith("exec:"):
        return False
    if source in BUILT_IN:
        return False  # An output folder may well be named after its tracker.
    return str(source).lower().endswith(".json") or Path(source, RESULTS_FILE).is_file()


def prepare(
    runner: Runner, suite: Suite | Plan, specs: list[TrackerSpec], timeout: float
) -> tuple[Plan, list[Entrant]]:
    """Resolve the suite for these trackers, whose defaults follow its class of object."""

    def enter(class_name: str | None) -> list[Entrant]:
        return introduce(runner, [TrackerSpec(s, class_name=class_name) for s in specs], timeout)

    entrants = enter(suite.class_name)
    if isinstance(suite, Plan):
        return suite, entrants
    fixed = {entrant.geometry for entrant in entrants if not entrant.flexible}
    if suite.geometry is None and len(fixed) > 1:
        each = ", ".join(f"{entrant.name}: {entrant.geometry}" for entrant in entrants)
        raise InputError(
            f"the trackers follow different shapes ({each}); run them apart, or give the "
            "--geometry that all of them accept"
        )
    plan = plan_suite(suite, suite.geometry or min(fixed, default=None), entrants[0].geometry)
    plan = plan.but(course=plan_course(suite, plan))
    return plan, entrants if plan.class_name == suite.class_name else enter(plan.class_name)


def claim(folder: Path | None, job: str) -> Path | None:
    """Make sure that ``job`` may write to ``folder``, and name its file of finished cells."""
    if folder is None:
        return None
    # Both jobs write a results.json. A baseline must outlive a comparison, and the reverse.
    same_job = (folder / "comparison.json").exists() == (job == "compare")
    results = stored_json(*FORMAT)
    kind = FileKind(f"the results of {job}", lambda path: same_job and results.is_ours(path))
    require_replaceable(folder / RESULTS_FILE, kind)
    require_report_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{job}-cells.sqlite"
