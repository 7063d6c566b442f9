"""Run trackers over the laps of a course."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from trackproof.core.addable import as_plain, from_plain
from trackproof.core.errors import InputError
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example
from trackproof.execution.scoring import score_in_parts
from trackproof.execution.supervisor import Lost
from trackproof.harness.stress.analysis import judge
from trackproof.harness.stress.course import CourseInputs
from trackproof.harness.stress.entrants import Entrant, Work, failure_of
from trackproof.harness.stress.inputs import CellInput
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import (
    ConditionScores,
    LimitVerdict,
    TrackerResults,
)
from trackproof.harness.stress.runner import Runner
from trackproof.harness.stress.scorecard import (
    OPERATING_POINT,
    SCORE_DECIMALS,
    Lap,
    Scorecard,
)
from trackproof.harness.stress.suite import Limit
from trackproof.metrics.table import USUAL_MEASURES, Measures, MetricLike, Tally

# About how many groups of objects a lap has, and the most that one sequence does.
_GROUPS, _MOST_GROUPS = 64, 12


@dataclass(frozen=True)
class SequenceCounts:
    """One sequence of a lap, tracked and scored."""

    name: str
    digest: str
    frames: int
    whole: Tally
    parts: list[Tally]
    objects: int
    seconds_a_frame: float | None = None

    @classmethod
    def of(cls, example: Example, run: Run, measures: Measures, sequences: int) -> "SequenceCounts":
        """Velocities and classes are scored wherever the tracks have them."""
        given = {
            name
            for name, column in (("kinematic", "velocities"), ("classes", "classes"))
            if getattr(run.tracks, column) is not None
        }
        measures = replace(measures, names=measures.names | given | set(USUAL_MEASURES))
        groups = min(-(-_GROUPS // sequences), _MOST_GROUPS)
        whole, parts = score_in_parts(example, run, measures, groups)
        figures = whole.figures()
        # Each draw of inferred truth has all the objects once more.
        objects = (figures["MT"] + figures["PT"] + figures["ML"]) // (len(example.draws) or 1)
        return cls(example.name, example.digest, example.truth.length, whole, parts, objects)

    def as_dict(self) -> dict[str, Any]:
        tallies = [each.counts for each in (self.whole, *self.parts)]
        plain = [{name: as_plain(counts) for name, counts in each.items()} for each in tallies]
        return vars(self) | {"whole": plain[0], "parts": plain[1:]}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "SequenceCounts":
        whole, *parts = (
            Tally({name: from_plain(counts) for name, counts in each.items()})
            for each in (values["whole"], *values["parts"])
        )
        return cls(
            values["name"],
            values["digest"],
            values["frames"],
            whole,
            parts,
            values["objects"],
            values["seconds_a_frame"],
        )


@dataclass(frozen=True)
class SequenceJob(Work):
    """Track and score one of a lap's ``sequences``."""

    source: Example | CellInput
    measures: Measures
    sequences: int

    @property
    def key(self) -> str | None:
        if self.measures.own:
            return None  # The user's own may have been edited.
        scope = self.source.scope if isinstance(self.source, Example) else ""
        return f"{self.source.key} {scope} {sorted(self.measures.names)} {self.sequences}"

    def run(self) -> dict[str, Any]:
        example = example_of(self.source, self.entrant.embeddings)
        try:
            run, seconds = self.entrant.timed(example.detections, example.seed)
            # ClavIA needs detections with identities, and real ones get these by dropping some.
            again = "clavia" in self.measures.names and not example.has_identities
            second = self.entrant.track(example.identified.detections) if again else None
        except InputError as error:
            return {"error": str(error)}
        counted = SequenceCounts.of(example, run, self.measures, self.sequences)
        if second is not None:
            clavia = Measures(frozenset({"clavia"}))
            whole, parts = score_in_parts(example.identified, second, clavia, len(counted.parts))
            parts = [one + other for one, other in zip(counted.parts, parts, strict=True)]
            counted = replace(counted, whole=counted.whole + whole, parts=parts)
        return replace(counted, seconds_a_frame=seconds).as_dict()


def example_of(source: Example | CellInput, embeddings: bool = True) -> Example:
    return source if isinstance(source, Example) else source.example(embeddings)


def lap_digest(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:16]


def lap_of(sequences: list[SequenceCounts], modern: int = 0) -> Lap:
    """Pool the counts, and leave out each part in turn. The last ``modern`` also stand apart."""
    whole = sum((each.whole for each in sequences), Tally())
    objects = sum(each.objects for each in sequences)
    scores = whole.scores() if objects else {}
    parts = [part for each in sequences for part in each.parts]
    before = [Tally(), *accumulate(parts)]
    after = [*reversed([*accumulate(reversed(parts))]), Tally()]
    # Stretches of time add up to a little other than the whole, so shifts start from their sum.
    summed = before[-1].scores()
    without = [(before[k] + after[k + 1]).scores() for k in range(len(parts))]
    names = [each.name for each in sequences]
    return Lap(
        digest=lap_digest(each.digest for each in sequences),
        frames=sum(each.frames for each in sequences),
        objects=objects,
        scores={name: round(value, SCORE_DECIMALS) for name, value in scores.items()},
        shifts={
            name: [float(f"{each.get(name, start) - start:.4g}") for each in without]
            for name, value in scores.items()
            for start in [summed.get(name, value)]
        },
        sequences={
            f"{name} ({k + 1})" if names.count(name) > 1 else name: round(hota, SCORE_DECIMALS)
            for k, (name, each) in enumerate(zip(names, sequences, strict=True))
            for hota in [each.whole.scores()["HOTA"]]
        },
        by_detector=(lap_of(sequences[:-modern]), lap_of(sequences[-modern:])) if modern else None,
    )


@dataclass(eq=False)
class Contender:
    """A tracker's laps so far. Without an ``entrant``, no more can be run.

    Attributes:
        tracks: By sequence, where they were read from files.
    """

    name: str
    entrant: Entrant | None
    parts: dict[str, list[Lap]] = field(default_factory=dict)
    paces: list[float] = field(default_factory=list)
    tracks: dict[str, Sequence] = field(default_factory=dict)

    @property
    def seconds_a_frame(self) -> float | None:
        """At the operating point."""
        return float(np.median(self.paces)) if self.paces else None

    def has_failed(self, key: str) -> bool:
        return any(lap.failure for lap in self.parts.get(key, []))

    def scorecard(self, inputs: CourseInputs) -> Scorecard:
        return Scorecard(
            origin=inputs.origin, doubt=inputs.doubt, source=inputs.source, parts=self.parts
        )


def run_laps(
    runner: Runner,
    inputs: CourseInputs,
    contenders: Iterable[Contender],
    wanted: Mapping[str, int],
    measures: Measures,
) -> None:
    """Bring each contender up to the ``wanted`` number of laps of each part.

    A hang or a crash is dear, so a part ends with the lap in which it fails, and a tracker that
    fails at the operating point gets no probes.
    """
    live = [each for each in contenders if each.entrant is not None]
    for contender in live:
        if OPERATING_POINT in wanted and OPERATING_POINT not in contender.parts:
            _run(runner, inputs, [(contender, OPERATING_POINT)], measures)
    while due := [
        (contender, key)
        for key, count in wanted.items()
        for contender in live
        if len(contender.parts.get(key, [])) < min(count, len(inputs.parts[key]))
        and not (contender.has_failed(key) or contender.has_failed(OPERATING_POINT))
    ]:
        _run(runner, inputs, due, measures)


def _run(
    runner: Runner, inputs: CourseInputs, due: list[tuple[Contender, str]], measures: Measures
) -> None:
    """Add the next lap of each of these parts."""
    laps = [
        [SequenceJob(contender.entrant, source, measures, len(sources)) for source in sources]
        for contender, key in due
        for sources in [inputs.parts[key][len(contender.parts.get(key, []))]]
        if contender.entrant is not None
    ]
    jobs = [job for lap in laps for job in lap]
    # A tracker's very first sequence runs alone: it compiles once, and hangs at most once.
    proven = any(not lap.failure for laps in due[0][0].parts.values() for lap in laps)
    results = [] if proven else runner.run(jobs[:1])
    if results and isinstance(results[0], Lost):
        results *= len(jobs)
    found = iter(results + runner.run(jobs[len(results) :]))
    for (contender, key), lap in zip(due, laps, strict=True):
        outcomes = [(job, next(found)) for job in lap]
        failure = next(filter(None, (failure_of(x, job.source.seed) for job, x in outcomes)), None)
        counted = [
            SequenceCounts.from_dict(each)
            for _, each in outcomes
            if not (failure or isinstance(each, Lost))
        ]
        contender.parts.setdefault(key, []).append(
            Lap(failure=failure)
            if failure
            else lap_of(counted, inputs.modern * (key == OPERATING_POINT))
        )
        if key == OPERATING_POINT:
            contender.paces += [each.seconds_a_frame or 0.0 for each in counted]


def measures_of(plan: Plan, more: Iterable[MetricLike] = ()) -> Measures:
    """Those behind the scores that the suite names, and ``more``."""
    named = plan.course.metrics if plan.course else [limit.metric for limit in plan.limits]
    return Measures.behind([*named, *more])


def run_course(
    runner: Runner,
    plan: Plan,
    entrants: list[Entrant],
    under_faults: Callable[[int], dict[str, list[Lap]]],
) -> list[Scorecard]:
    """What makes each tracker's results a baseline. The sweeps have its laps ``under_faults``."""
    assert plan.course is not None
    inputs = CourseInputs.of(plan, [])
    contenders = [Contender(each.name, each, under_faults(k)) for k, each in enumerate(entrants)]
    # Whatever a later comparison may ask for, short of a second run on real detections.
    measures = measures_of(plan, ["position_error", *["F1_strict"] * (plan.detections is None)])
    laps = {OPERATING_POINT: plan.course.stored_laps or plan.course.laps}
    run_laps(runner, inputs, contenders, laps, measures)
    return [each.scorecard(inputs) for each in contenders]


def with_scorecard(tracker: TrackerResults, scorecard: Scorecard, plan: Plan) -> TrackerResults:
    """A limit that names no axis is then judged on whole sequences."""
    judged = {each.limit: each for each in operating_limits(scorecard, plan.limits)}
    limits = [judged.pop(each.limit, each) for each in tracker.limits]
    return tracker.but(scorecard=scorecard, limits=[*limits, *judged.values()])


def operating_limits(scorecard: Scorecard, limits: list[Limit]) -> list[LimitVerdict]:
    failures = [each for key, each in scorecard.failures if key == OPERATING_POINT]
    scores = ConditionScores(scores={}, estimates=scorecard.scores, cases={}, failures=failures)
    return [judge(limit, {}, {OPERATING_POINT: scores}) for limit in limits if limit.axis is None]
