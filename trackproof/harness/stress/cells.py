"""One tracker on one trial: the unit of work."""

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
    """Track and score one trial. A ``timed`` cell also gives the median seconds of a step."""

    trial: CellInput
    timed: bool = False

    @property
    def key(self) -> str:
        return f"{self.trial.key} {self.timed}"

    def run(self) -> dict[str, Any]:
        example, description = _input(self.trial, self.entrant.embeddings)
        clock: list[float] = []
        try:
            run = self.entrant.track(
                example.detections, example.seed, clock if self.timed else None
            )
            result = score(example, run)
        except InputError as error:
            result = {"error": str(error)}
        if len(clock) > 1:
            result["pace"] = float(np.median(np.diff(clock)))
        return result | {"input": description}


@lru_cache(maxsize=1)
def _input(trial: CellInput, embeddings: bool) -> tuple[Example, Description]:
    example = trial.example(embeddings)
    return example, trial.describe(example.truth, example.detections)


def score(example: Example, run: Run) -> dict[str, Any]:
    """The ``scores`` that are defined for this run, its ClavIA ``cases`` and its ``view``."""
    tally = score_run(example, run, Measures.behind(METRICS))
    clavia, scores = tally.counts["clavia"], tally.scores() if len(example.truth) else {}
    cases = {str(number): count for number, count in clavia.strict.cases.items()}
    cases |= {"reborn": clavia.rebirths, "split": clavia.split, "untracked": clavia.untracked}
    return {
        "scores": {name: round(value, DECIMALS) for name, value in scores.items()},
        "cases": {case: count for case, count in cases.items() if count},
        "view": run.view.value,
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
            return score(example, collect(truth, [Tracks([1], shape, rows=[0])]))
        finally:
            logging.disable(logging.NOTSET)


@dataclass(frozen=True)
class Moment(Work):
    """Run a trial again for a ``clip`` of its worst moment; None if nothing goes wrong."""

    trial: CellInput
    condition: str

    @property
    def key(self) -> str:
        return f"{self.trial.key} {self.condition}"

    def run(self) -> dict[str, Any]:
        truth, detections = self.trial.generate(self.entrant.embeddings)
        try:
            run = self.entrant.track(detections, self.trial.seed)
        except InputError as error:
            return {"error": str(error)}
        if (event := worst(events_of(truth, run))) is None:
            return {"clip": None}
        clip = cut_event(truth, run, event).but(condition=self.condition, seed=self.trial.seed)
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
