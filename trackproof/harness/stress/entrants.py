"""A tracker as the workers get it, and the check of its invariants."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import cloudpickle
import numpy as np

from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.protocol import Detections
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.running import fresh, globally_seeded, track, wanted_geometry
from trackproof.execution.supervisor import Lost
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.runner import JobResult, Runner
from trackproof.harness.stress.scorecard import FailedCell
from trackproof.harness.stress.suite import MAX_SEEDS, portable
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.loading import TrackerSpec

DEFAULT_TIMEOUT = HANG_SECONDS
_MAX_TIMEOUT = 1_000_000
_MAX_MESSAGE = 400
_unpickled = lru_cache(maxsize=8)(cloudpickle.loads)


@dataclass(frozen=True, eq=False)
class Entrant:
    """A tracker, packed once for its many jobs.

    Attributes:
        timeout: It has hung if a step takes this many seconds.
        geometry: What it declares, once ``introduce`` has told.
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

    def track(self, detections: Sequence, seed: int = 0) -> Run:
        """Run a fresh tracker under the watchdog."""
        with globally_seeded(seed), self._fresh(detections) as tracker:
            return track(tracker, detections, hang_seconds=self.timeout)

    def timed(self, detections: Sequence, seed: int) -> tuple[Run, float]:
        """As ``track``, with the seconds of a step: the median, which leaves out warming up."""
        clock: list[float] = []

        def clocked() -> Iterator[Detections]:
            for frame in detections.steps():
                clock.append(time.perf_counter())
                yield frame

        with globally_seeded(seed), self._fresh(detections) as tracker:
            started = time.perf_counter()
            run = track(tracker, detections, clocked(), hang_seconds=self.timeout)
            mean = (time.perf_counter() - started) / max(detections.length, 1)
        # An offline tracker takes no steps.
        return run, float(np.median(np.diff(clock))) if len(clock) > 1 else mean

    def _fresh(self, detections: Sequence) -> AbstractContextManager[Any]:
        return fresh(self.spec, self.timeout, detections.frame_rate)


@dataclass(frozen=True)
class Work:
    """What all jobs for a tracker share."""

    entrant: Entrant

    @property
    def fingerprint(self) -> str:
        return self.entrant.fingerprint


def failure_of(result: JobResult, seed: int) -> FailedCell | None:
    if isinstance(result, Lost):
        return FailedCell(seed=seed, kind=result.kind, message=str(result))
    if "error" in result:
        return FailedCell(seed=seed, kind="error", message=result["error"][:_MAX_MESSAGE])
    return None


@dataclass(frozen=True)
class _Introduction(Work):
    key = None

    def run(self) -> dict[str, Any]:
        with fresh(lambda: self.entrant.spec(), self.entrant.timeout) as tracker:
            return {
                "geometry": Geometry(getattr(tracker, "geometry", Geometry.BOX)),
                "flexible": wanted_geometry(tracker) is None,
                "embeddings": self.entrant.spec.name not in BUILT_IN
                or "embeddings" in tracker.inputs,
            }


def introduce(runner: Runner, specs: list[TrackerSpec], timeout: float) -> list[Entrant]:
    """Pack the trackers, and learn what they follow. One that cannot be built stops the run."""
    entrants = [Entrant.of(spec, timeout) for spec in specs]
    # A second worker would otherwise wait, and only then import the tracker's libraries.
    jobs = [*entrants, *entrants[: max(min(runner.workers.count, 2) - len(entrants), 0)]]
    for k, result in enumerate(runner.run([*map(_Introduction, jobs)])[: len(entrants)]):
        if isinstance(result, Lost):
            raise TrackerError(f"{entrants[k].name} cannot be built: {result}")
        entrants[k] = replace(entrants[k], **result)
    return entrants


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


def start_invariants(runner: Runner, plan: Plan, entrants: list[Entrant]) -> None:
    """They are the longest job, so all else runs beside them."""
    runner.start(Invariants.of(entrant, plan) for entrant in entrants if plan.invariants)
