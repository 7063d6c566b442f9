"""``compare``: did a change make the tracker worse?"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from trackproof.core.errors import InputError
from trackproof.core.system import command_line
from trackproof.core.wording import counted
from trackproof.execution.examples import Example, read_examples
from trackproof.execution.workers import Workers
from trackproof.harness.compare.counterexamples import find_partings
from trackproof.harness.compare.disagreements import find_disagreements
from trackproof.harness.compare.judging import Contest, new_faults, newly_broken, other_input
from trackproof.harness.compare.results import COMPARISON_FILE, Comparison
from trackproof.harness.compare.sides import (
    examples_beside,
    is_output,
    output_contender,
    read_output,
    require_found,
    stored_contender,
    stored_results,
    with_one_tracker,
)
from trackproof.harness.compare.verdict import ALPHA, TOLERANCE, Gate
from trackproof.harness.stress.api import (
    as_list,
    choose_suite,
    claim,
    prepare,
    reading_as,
)
from trackproof.harness.stress.course import CourseInputs, probes_of
from trackproof.harness.stress.engine import execute
from trackproof.harness.stress.entrants import DEFAULT_TIMEOUT, Entrant, start_invariants
from trackproof.harness.stress.laps import (
    Contender,
    example_of,
    lap_digest,
    operating_limits,
    with_scorecard,
)
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    RESULTS_FILE,
    StressResults,
    describe_levels,
    measured_words,
    only_options,
)
from trackproof.harness.stress.runner import Runner, running
from trackproof.harness.stress.suite import Suite, portable
from trackproof.harness.stress.sweeps import describe_condition
from trackproof.metrics.table import Measures, MetricLike, metric_named
from trackproof.reporting.commands import in_own_folder
from trackproof.trackers.loading import TrackerLike, TrackerSpec

Side: TypeAlias = TrackerLike | StressResults


def compare(
    baseline: Side,
    candidate: Side,
    *,
    tolerance: float = TOLERANCE,
    alpha: float = ALPHA,
    metrics: MetricLike | Iterable[MetricLike] | None = None,
    trade_offs: bool = True,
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
    """Run both sides on the same input: the operating point, which decides, and each fault.

    Args:
        baseline: A tracker as ``stress`` takes it; stress results, or their file or folder; or a
            file or folder of a tracker's output. Results fix the suite, which the other side gets.
        candidate: Likewise.
        tolerance: The loss in a score that is accepted; 0.01 is one point.
        alpha: One less the confidence of the intervals.
        metrics: The scores that decide: names, or functions of truth and tracks. By default HOTA,
            IDF1 and, where tracks have them, the errors in velocity and class.
        trade_offs: Let a loss under a fault pass if the operating point gains.
        pick: Which tracker to take from results that hold several.
        output: A folder for ``comparison.json`` and the candidate's ``results.json``.

    The other arguments are those of ``stress``.

    Raises:
        InputError: The two sides' inputs differ, or as for ``stress``.
    """
    named = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics or ())
    names = None if metrics is None else list(dict.fromkeys(map(metric_named, named)))
    gate = Gate.parse(
        {"tolerance": tolerance, "alpha": alpha, "metrics": names, "trade_offs": trade_offs},
        "compare",
    )
    folder, only = None if output is None else Path(output), as_list(only)
    sides = [_Given.of(side, pick, folder) for side in (baseline, candidate)]
    fixed = sides[0].results or sides[1].results
    if fixed and suite is not None:
        raise InputError("stored results fix the suite; leave out --suite, or renew the baseline")
    chosen, options = choose_suite(fixed or suite, changes)
    listed_metrics = chosen.metrics if isinstance(chosen, Suite) else _recorded(chosen)
    measures = Measures.behind([*listed_metrics, *(x.metric for x in chosen.limits), *named])
    pool = Workers(workers, scheduler)
    with reading_as(chosen), running(pool, claim(folder, "compare"), progress) as runner:
        if specs := [side.spec for side in sides if side.spec]:
            chosen, entrants = prepare(runner, chosen, specs, timeout)
            for side, entrant in zip([x for x in sides if x.spec], entrants, strict=True):
                side.entrant = entrant
        if any(side.output for side in sides):
            inputs, old, new = _beside_output(chosen, sides, only, measures)
            labels, checked = {OPERATING_POINT: "the operating point"}, None
        else:
            assert isinstance(chosen, Plan)
            inputs, old, new, labels = _on_course(chosen, sides, only)
            checked = chosen
            start_invariants(runner, chosen.only(only), [x.entrant for x in sides if x.entrant])
        contest = Contest(runner, inputs, gate, measures, labels, _renewal(sides))
        for side, contender in zip(sides, (old, new), strict=True):
            if side.is_stored:
                _require_same_input(side, contender, chosen, inputs, contest.renewal)
        contest.run(old, new)
        suite_options = fixed.options if fixed else options
        found = _check(runner, checked, sides, only, suite_options) if checked else {}
        comparison = contest.judge(old, new, **found)
        comparison = _with_limits(comparison, chosen, sides, (old, new), inputs)
        untried = [*_not_tried(chosen, comparison, inputs), *contest.unjudged_velocities(new)]
        comparison = comparison.but(not_tried=untried)
        partings = find_partings(runner, inputs, comparison.regressions, old, new, labels)
    if old.tracks and new.tracks:
        examples = [example_of(each) for each in inputs.parts[OPERATING_POINT][0]]
        found = {"disagreements": find_disagreements(examples, (old.tracks, new.tracks))}
        comparison = comparison.but(**found)
    # With stored results, the options after the --suite say where their data has moved.
    typed = [*options[2 if fixed else 0 :], *gate.options()]
    words = [*_words(sides), *typed, *(["--pick", pick] if pick else [])]
    for k, parting in enumerate(partings):
        part = only_options([parting.candidate.condition or OPERATING_POINT])
        partings[k] = parting.but(command=in_own_folder([*words, *part], "scene"))
    comparison = comparison.but(
        command=in_own_folder([*words, *only_options(only)], "compare"),
        partings=partings,
        labels=labels,
    )
    if folder is not None:
        if comparison.candidate is None:
            # That of an earlier comparison would pass for this candidate's.
            (folder / RESULTS_FILE).unlink(missing_ok=True)
        else:
            comparison.candidate.save(folder / RESULTS_FILE)
        comparison.save(folder / COMPARISON_FILE)
    return comparison


@dataclass
class _Given:
    """A side: a tracker's ``spec``, stored ``results``, or a tracker's ``output``.

    A tracker gains an ``entrant`` when it is introduced, and ``results`` when it is checked.
    Stored ``results`` have one tracker, and ``unpicked`` all that were stored with it.
    """

    side: Side
    results: StressResults | None = None
    output: Path | None = None
    spec: TrackerSpec | None = None
    entrant: Entrant | None = None
    unpicked: StressResults | None = None

    @classmethod
    def of(cls, side: Side, pick: str | None, folder: Path | None) -> "_Given":
        require_found(side)
        if isinstance(side, Path | str) and is_output(side):
            return cls(side, output=Path(side))
        if results := stored_results(side, folder):
            return cls(side, with_one_tracker(results, pick), unpicked=results)
        assert not isinstance(side, StressResults)
        return cls(side, spec=TrackerSpec(side))

    @property
    def is_stored(self) -> bool:
        return self.spec is None and self.output is None

    def contender(self, keys: Iterable[str], by_seed: bool = False) -> Contender:
        if self.entrant is not None:
            return Contender(" ".join(self.entrant.arguments), self.entrant)
        assert self.results is not None
        return stored_contender(self.results, keys, by_seed)


def _recorded(plan: Plan) -> list[str]:
    return plan.course.metrics if plan.course else []


def _on_course(
    plan: Plan, sides: list[_Given], only: list[str]
) -> tuple[CourseInputs, Contender, Contender, dict[str, str]]:
    stored = [side.results for side in sides if side.results]
    cards = [each.trackers[0].scorecard for each in stored]
    by_seed = None in cards
    if by_seed:
        plan = plan.but(course=None)
        logging.getLogger("trackproof").info(
            "The stored results have only short scenes, which hide how long identities are kept. "
            "For a surer verdict, run stress again, without --only."
        )
    probes = plan.course.probes if plan.course else probes_of(plan)
    if stored and stored[0].only:
        probes = list(stored[0].conditions)
    if cards and cards[0] is not None and not by_seed:
        probes = list(cards[0].parts)
    if only:
        asked = [list(plan.only([part]).conditions())[1:] for part in only]
        # A stored side has its probe of an axis on longer terms than the axis's other levels.
        held = set(probes if stored else ())
        probes = [key for keys in asked for key in [x for x in keys if x in held] or keys]
    keys = list(dict.fromkeys([OPERATING_POINT, *probes]))
    old, new = (side.contender(keys, by_seed) for side in sides)
    whole = plan.only(keys)
    labels = {
        key: describe_levels(plan.axes, levels)
        for key, levels in (plan.conditions() | whole.conditions()).items()
    }
    inputs = CourseInputs.of(plan, keys[1:], bool(stored))
    return inputs, old, new, labels | _measured_labels(plan, inputs)


def _measured_labels(plan: Plan, inputs: CourseInputs) -> dict[str, str]:
    """As ``stress`` words them: "43% missed in all" says more than the 35% that were added."""
    labels = {}
    for key, laps in inputs.parts.items():
        axis = plan.axes.get(key.partition("=")[0])
        if axis and axis.shows and "," not in key:
            cells = [x for lap in laps for x in lap if not isinstance(x, Example)]
            level = describe_condition(cells[: plan.least_seeds], {}).measured[axis.shows]
            labels[key] = f"{axis.label} ({measured_words(axis.shows, level)})"
    return labels


def _beside_output(
    suite: Suite | Plan, sides: list[_Given], only: list[str], measures: Measures
) -> tuple[CourseInputs, Contender, Contender]:
    """Output files have seen no faults, so only the operating point is compared."""
    outputs = [side.output for side in sides if side.output]
    if set(only) - {OPERATING_POINT}:
        raise InputError(f"{outputs[0]} is a tracker's output, which no fault can be put to")
    if suite.data is not None and len(outputs) == len(sides):
        examples, phrase = examples_beside(suite.data, outputs[0], suite.class_name), ""
    elif suite.detections is not None:
        examples = read_examples(
            suite.data,
            suite.detections,
            suite.class_name,
            geometry=suite.geometry,
            camera_motion=suite.camera_motion,
        )
        phrase = f"the real detections in {portable(suite.detections)}"
    elif isinstance(suite, Plan) and any(side.is_stored for side in sides):
        raise InputError(
            f"{outputs[0]} is a tracker's output, but the stored results are of simulated "
            "detections; name the tracker itself, or make the baseline with your --detections"
        )
    else:
        wanted = "its annotations with --data, or " * (len(outputs) == len(sides))
        raise InputError(
            f"{outputs[0]} is a tracker's output; give {wanted}the detections that it was made "
            "from with --detections"
        )
    tracks = {path: read_output(path, suite.data, examples) for path in outputs}
    covered = {name for each in tracks.values() for name in each}
    examples = [each for each in examples if each.name in covered]
    if unscored := _uncovered(suite, outputs, examples):
        raise InputError(f"{outputs[0]} has no tracks for {unscored}, which the other side has")
    old, new = (
        output_contender(side.output, tracks[side.output], examples, measures)
        if side.output
        else side.contender([OPERATING_POINT])
        for side in sides
    )
    return CourseInputs.of_examples(examples, phrase, {}), old, new


def _uncovered(suite: Suite | Plan, outputs: list[Path], examples: list[Example]) -> str | None:
    """A sequence of the second output that a first one, being a single file, leaves out."""
    if suite.data is None or len(outputs) < 2 or len(examples) > 1:
        return None
    names = [each.name for each in examples_beside(suite.data, outputs[1], suite.class_name)]
    return next((name for name in names if name != examples[0].name), None)


def _check(
    runner: Runner, plan: Plan, sides: list[_Given], only: list[str], options: list[str]
) -> dict[str, Any]:
    """Check the trackers' invariants, and sweep the axes that have limits."""
    wanted = plan.only(only)
    limited = [limit.axis for limit in wanted.limits if limit.axis]
    checking = plan.only([OPERATING_POINT, *limited, *["invariants"] * wanted.invariants])
    if not limited:
        checking = checking.but(seeds=plan.seeds[:2])
    if live := [side for side in sides if side.entrant]:
        entrants = [side.entrant for side in live if side.entrant]
        ran = execute(runner, checking, entrants, options, exact=True)
        suite = plan.model_dump(mode="json")
        for side, tracker in zip(live, ran.trackers, strict=True):
            side.results = ran.but(trackers=[tracker], suite=suite, only=only)
    old, new = (side.results.trackers[0] for side in sides if side.results)
    return new_faults(old, new)


def _require_same_input(
    side: _Given, stored: Contender, plan: Suite | Plan, inputs: CourseInputs, renewal: str
) -> None:
    """Generating input is cheap, and spares a long run that must be refused."""
    assert side.results is not None
    assert isinstance(plan, Plan)
    for key, laps in inputs.parts.items():
        if key not in stored.parts:
            if not stored.has_failed(OPERATING_POINT):
                axis = key.partition("=")[0] + "="
                held = [each for each in side.results.conditions if each.startswith(axis)]
                raise InputError(
                    f"the stored results have nothing at {key}; choose "
                    f"{' or '.join(held) or 'another part'}, or name their tracker in their place"
                )
            continue
        first = stored.parts[key][0]
        if first.digest and key == OPERATING_POINT:
            examples = (example_of(each, embeddings=False) for each in laps[0])
            if first.digest != lap_digest(x.digest for x in examples):
                raise other_input(key, renewal)
        elif first.scores and not first.digest:
            cells = [x for lap in laps for x in lap if not isinstance(x, Example)]
            condition = side.results.conditions[key]
            if (
                describe_condition(cells[: plan.seeds_at(condition.levels)], {}).digest
                != condition.digest
            ):
                raise other_input(key, renewal)


def _with_limits(
    comparison: Comparison,
    suite: Suite | Plan,
    sides: list[_Given],
    contenders: tuple[Contender, Contender],
    inputs: CourseInputs,
) -> Comparison:
    """Add each side's results, and the limits that the candidate alone breaks."""
    limits, runs = [], []
    for side, contender in zip(sides, contenders, strict=True):
        scorecard, results = contender.scorecard(inputs), side.results
        if results is not None and side.entrant and isinstance(suite, Plan):
            results = results.but(trackers=[with_scorecard(results.trackers[0], scorecard, suite)])
        runs.append(results)
        limits.append(
            results.trackers[0].limits if results else operating_limits(scorecard, suite.limits)
        )
    broken = [] if inputs.doubt else newly_broken(*limits)
    verdict = "worse" if broken else comparison.verdict
    return comparison.but(
        baseline=runs[0], candidate=runs[1], newly_broken_limits=broken, verdict=verdict
    )


def _not_tried(suite: Suite | Plan, comparison: Comparison, inputs: CourseInputs) -> list[str]:
    """What a whole run of two trackers would have judged, and this one has not."""
    old, new = comparison.baseline, comparison.candidate
    judged = [] if new is None else new.trackers[0].limits
    limits = sum(bool(x.axis) for x in suite.limits) - sum(bool(x.axis) for x in judged)
    return [
        *["faults"] * (len(inputs.parts) == 1),
        *["invariants"] * (not all(each and each.trackers[0].invariants for each in (old, new))),
        *[f"{counted(limits, 'limit')} along an axis"] * (limits > 0),
    ]


def _renewal(sides: list[_Given]) -> str:
    """The command that makes a new baseline, of the trackers and settings that the old one has."""
    stored = next((side for side in sides if side.is_stored), None)
    if stored is None or (fixed := stored.results) is None or stored.unpicked is None:
        return ""
    options, settings = [*fixed.options, *only_options(fixed.only)], fixed.trackers[0].arguments[1:]
    trackers = stored.unpicked.trackers
    if isinstance(stored.side, StressResults) or any(
        each.arguments[1:] != settings for each in trackers
    ):
        return command_line(["trackproof", "stress", *fixed.trackers[0].arguments, *options])
    words = ["trackproof", "stress", *(x.arguments[0] for x in trackers), *settings, *options]
    path = Path(portable(stored.side))
    path = path / RESULTS_FILE if path.is_dir() else path
    # A suite that was given in Python has no other record than the results themselves.
    words = [str(path) if word == RESULTS_FILE else word for word in words]
    if path.name == RESULTS_FILE and path.parent != Path():
        return command_line([*words, "-o", str(path.parent)])
    copy = ["cp", f"trackproof-stress/{RESULTS_FILE}", str(path)]
    return f"{command_line(words)} && {command_line(copy)}"


def _words(sides: list[_Given]) -> list[str]:
    """The command with its two sides and their settings."""
    words, settings = [], []
    for given, option in zip(sides, ("--baseline-set", "--set"), strict=True):
        if given.entrant is None:
            in_memory = isinstance(given.side, StressResults)
            words.append(RESULTS_FILE if in_memory else portable(given.side))
        else:
            words.append(given.entrant.arguments[0])
            settings += [word for pair in given.entrant.arguments[2::2] for word in (option, pair)]
    return ["trackproof", "compare", *words, *settings]
