"""The jobs that workers do for a tracker. A cell is one tracker on one condition and seed."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import cloudpickle
import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import HANG_SECONDS, watched
from trackproof.core.protocol import Detections, Tracks
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.collecting import collect
from trackproof.execution.examples import Example, Origin
from trackproof.execution.running import BUILD_SCALE, fresh, globally_seeded, track, wanted_geometry
from trackproof.execution.scoring import score_run
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.stress.clips import cut_event, events_of, worst
from trackproof.harness.stress.estimates import DECIMALS
from trackproof.harness.stress.inputs import CellInput, Description
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.references import perfect_association, reference_run
from trackproof.harness.stress.suite import MAX_SEEDS, portable
from trackproof.metrics.table import METRICS, Measures
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.loading import TrackerSpec

DEFAULT_TIMEOUT = HANG_SECONDS
_MAX_TIMEOUT = 1_000_000
_unpickled = lru_cache(maxsize=8)(cloudpickle.loads)


@dataclass(frozen=True, eq=False)
class Entrant:
    """A tracker, packed once for its many jobs.

    Attributes:
        timeout: It has hung if a step takes this many seconds.
        geometry: What it declares, once an ``Introduction`` has told.
        flexible: It follows any other geometry too.
        embeddings: It may read them. They are dear, so a built-in tracker that does not gets none.
    """

    name: str
    arguments: list[str]
    packed: bytes
    fingerprint: str
    timeout: float
    geometry: Geometry = Geometry.BOX
    flexible: bool = False
    embeddings: bool = True

    @classmethod
    def of(cls, spec: TrackerSpec, timeout: float) -> Self:
        if not 0 < timeout <= _MAX_TIMEOUT:
            raise InputError(f"the timeout must be above 0 and at most {_MAX_TIMEOUT:,} seconds")
        fingerprint = spec.fingerprint()
        packed = cloudpickle.dumps(spec)
        source, *settings = spec.arguments()
        return cls(portable(spec.name), [portable(source), *settings], packed, fingerprint, timeout)

    @property
    def spec(self) -> TrackerSpec:
        spec: TrackerSpec = _unpickled(self.packed)
        return spec

    def track(self, detections: Sequence, seed: int = 0, clock: list[float] | None = None) -> Run:
        """Run a fresh tracker under the watchdog. ``clock`` gets the time of each step."""

        def clocked(clock: list[float]) -> Iterator[Detections]:
            for frame in detections.steps():
                clock.append(time.perf_counter())
                yield frame

        with globally_seeded(seed), fresh(self.spec, self.timeout) as tracker:
            steps = None if clock is None else clocked(clock)
            return track(tracker, detections, steps, hang_seconds=self.timeout)


@dataclass(frozen=True)
class Work:
    """What all jobs for a tracker share."""

    entrant: Entrant

    @property
    def fingerprint(self) -> str:
        return self.entrant.fingerprint


@dataclass(frozen=True)
class Introduction(Work):
    """Build a tracker to learn what it follows. What is wrong with it is raised."""

    key = None

    def run(self) -> dict[str, Any]:
        with watched(self.entrant.timeout, BUILD_SCALE):
            spec = self.entrant.spec
            tracker: Any = spec()
        return {
            "geometry": Geometry(getattr(tracker, "geometry", Geometry.BOX)),
            "flexible": wanted_geometry(tracker) is None,
            "embeddings": spec.name not in BUILT_IN or "embeddings" in tracker.inputs,
        }


@dataclass(frozen=True)
class CellJob(Work):
    """Track and score one input.

    Attributes:
        metrics: The user's own scores, to record beside the usual ones.
        beside: The score to take of the reference tracker and of perfect association, if any.
        timed: Also give the median seconds of a step.
    """

    given: CellInput
    metrics: tuple[str, ...] = ()
    beside: str = ""
    timed: bool = False

    @property
    def key(self) -> str | None:
        # The user's own score may have been edited.
        return None if self.metrics else f"{self.given.key} {self.beside} {self.timed}"

    def run(self) -> dict[str, Any]:
        example, description = _generated(self.given, self.entrant.embeddings)
        clock: list[float] = []
        try:
            run = self.entrant.track(
                example.detections, example.seed, clock if self.timed else None
            )
        except InputError as error:
            return {"error": str(error), "input": description}
        result = _scored(example, run, [*METRICS, *self.metrics])
        result |= {"view": run.view.value, "input": description}
        if len(clock) > 1:
            result["pace"] = float(np.median(np.diff(clock)))
        return result | (_beside(example, self.beside) if self.beside else {})


# Cells with the same input come together.
@lru_cache(maxsize=1)
def _generated(given: CellInput, embeddings: bool) -> tuple[Example, Description]:
    example = given.example(embeddings)
    return example, given.describe(example.truth, example.detections)


@lru_cache(maxsize=1)
def _beside(example: Example, metric: str) -> dict[str, Any]:
    run = reference_run(example.detections)
    reference = _scored(example, run, [metric, "F1_strict"])
    reference["scores"] = {name: x for name, x in reference["scores"].items() if name == metric}
    measures = Measures.behind([metric])
    best = {metric: 1.0}
    if "clavia" not in measures.names and len(example.truth):
        tracks = perfect_association(example.detections)
        best = example.scope.tally(example.truth, tracks, measures).scores()
    perfect = {name: round(best[name], DECIMALS) for name in reference["scores"] if name in best}
    return {"reference": reference, "perfect": {"scores": perfect, "cases": {}}}


def _scored(example: Example, run: Run, metrics: list[str]) -> dict[str, Any]:
    """The ``scores`` that are defined for this run, and its ClavIA ``cases``."""
    tally = score_run(example, run, Measures.behind(metrics))
    clavia, scores = tally.counts["clavia"], tally.scores() if len(example.truth) else {}
    cases = {str(number): count for number, count in clavia.strict.cases.items()}
    cases |= {"reborn": clavia.rebirths, "split": clavia.split, "untracked": clavia.untracked}
    return {
        "scores": {name: round(value, DECIMALS) for name, value in scores.items()},
        "cases": {case: count for case, count in cases.items() if count},
    }


class Waking:
    """Nothing but the imports, which a second worker can do while the first builds a tracker."""

    fingerprint = ""
    key = None

    def run(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Rehearsal:
    """Score one made-up frame, so that the metrics compile while the tracker does."""

    geometry: Geometry
    fingerprint = ""
    key = None

    def run(self) -> dict[str, Any]:
        shape = np.arange(1.0, self.geometry.columns + 1)[None]
        truth = Sequence(frames=np.array([1]), ids=np.array([1]), boxes=shape)
        # The tracker's worker has already said that it is compiling.
        logging.disable(logging.INFO)
        try:
            example = Example(truth, truth, Origin.SIMULATED, has_identities=True)
            return _scored(example, collect(truth, [Tracks([1], shape, rows=[0])]), [*METRICS])
        finally:
            logging.disable(logging.NOTSET)


@dataclass(frozen=True)
class Moment(Work):
    """Run a cell again for a ``clip`` of a mistake; None if it makes none."""

    given: CellInput
    condition: str

    @property
    def key(self) -> str:
        return f"{self.given.key} {self.condition}"

    def run(self) -> dict[str, Any]:
        truth, detections = self.given.generate(self.entrant.embeddings)
        try:
            run = self.entrant.track(detections, self.given.seed)
        except InputError as error:
            return {"error": str(error)}
        own = events_of(truth, run)
        event = worst(own, events_of(truth, reference_run(detections))) or worst(own)
        if event is None:
            return {"clip": None}
        clip = cut_event(truth, run, event).but(condition=self.condition, seed=self.given.seed)
        return {"clip": clip.model_dump(mode="json")}


@dataclass(frozen=True)
class Invariants(Work):
    effort: str
    seed: int
    declared: Declarations

    @classmethod
    def of(cls, entrant: Entrant, plan: Plan) -> Self:
        # They are read here, since a cluster's workers have no project folder.
        declared = Declarations.find()
        if entrant.flexible and declared.geometry is None:
            declared = declared.but(geometry=plan.geometry)
        return cls(entrant, plan.effort, plan.seeds[0] // MAX_SEEDS, declared)

    @property
    def key(self) -> str | None:
        if self.declared.invariants:
            return None  # The user's own may have been edited.
        return f"{self.effort} {self.seed} {self.declared.model_dump_json()}"

    def run(self) -> dict[str, Any]:
        # Only one worker needs Hypothesis.
        from trackproof.harness.check.api import check_tracker

        spec = self.entrant.spec
        found = check_tracker(
            spec, seed=self.seed, effort=self.effort, declared=self.declared, workers=1
        )
        return found.as_dict() | {"tracker": self.entrant.name, "arguments": self.entrant.arguments}
