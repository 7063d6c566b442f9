"""Putting scenes to invariants, in the process where the tracker runs."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.running import fresh, wanted_geometry
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.check.probing import declared_world, probe
from trackproof.harness.invariants.base import Invariant, NotApplicable, Violation
from trackproof.harness.invariants.catalogue import INVARIANTS
from trackproof.harness.invariants.crashes import calls_text, kind_of
from trackproof.harness.invariants.subjects import Subject
from trackproof.harness.invariants.traces import BrokenRun, TrackerOnTrial
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies.world import World
from trackproof.trackers.loading import TrackerSpec

# None where the invariant holds, and the reason where it does not apply.
Verdict: TypeAlias = Case | str | None


class Usage(NamedTuple):
    """What the tracker has done since the judge last settled.

    Attributes:
        broken: For each kind of crash or malformed output, a scene on which it occurred.
    """

    steps: int
    work: int
    broken: dict[str, Sequence]


class Judge:
    """A tracker and the invariants. It is probed when its world is first needed."""

    def __init__(
        self, spec: TrackerSpec, declared: Declarations, own: Iterable[Invariant] = ()
    ) -> None:
        self.tracker, self.declared = TrackerOnTrial(spec, declared.hang_seconds), declared
        self._probes = probe(self.tracker, declared)
        self.invariants = {each.name: each for each in (*INVARIANTS, *own)}

    @cached_property
    def world(self) -> World:
        *_, world = self._probes
        return world

    def probe_further(self) -> World | None:
        return next(self._probes, None)

    def declared_world(self) -> World:
        return declared_world(self.tracker, self.declared)

    def assume(self, world: World) -> None:
        self.world = world

    def require_takes(self, geometry: Geometry) -> None:
        if (followed := self._followed) and geometry != followed:
            raise NotApplicable(f"{geometry} shapes, but the tracker follows {followed} shapes")

    @cached_property
    def _followed(self) -> Geometry | None:
        """None if the tracker takes any."""
        with fresh(self.tracker.spec, self.declared.hang_seconds) as tracker:
            return wanted_geometry(tracker) and self.declared_world().geometry

    def perform(self, function: Callable[[Self, Any], Any], task: object) -> Any:
        return function(self, task)

    def trial(self, scene: Subject, parameters: Mapping[str, Any] | None = None) -> Trial:
        return Trial(self.tracker, scene, lambda: self.world, parameters)

    def judge(self, names: list[str], scene: Subject) -> dict[str, Verdict]:
        trial = self.trial(scene)
        return {name: self.verdict(name, trial) for name in names}

    def verdict(self, name: str, trial: Trial) -> Verdict:
        try:
            self.invariants[name](trial)
        except NotApplicable as reason:
            return str(reason) or "it applied to no scene"
        except BrokenRun as broken:
            self.tracker.broken.append(broken.trace)
            if self.invariants[name].scenario:
                # No object was tracked to the end, so the requirement is not met.
                message = f"The tracker broke down: {kind_of(broken.trace.fault or broken)}."
                fault = Violation(message, frame=broken.trace.last_frame, kind="broken")
                return case_of(name, fault, trial.scene, **{"as it is": broken.trace.evidence})
            return "the tracker crashed or broke the protocol on every scene"
        except AssertionError as error:
            if not isinstance(error, Violation):
                line = traceback.extract_tb(error.__traceback__)[-1].line
                error = Violation(str(error) or f"This does not hold: {line}")
            runs = error.runs or {"as it is": trial.trace.evidence}
            case = case_of(name, error, trial.scene, **runs)
            return replace(case, truth=trial.truth) if trial.read_truth else case
        except InputError:
            raise
        except Exception as error:
            if self.invariants[name] in INVARIANTS:
                raise
            calls = calls_text(traceback.extract_tb(error.__traceback__))
            raise InputError(f"the invariant {name} itself raised {error!r} at\n{calls}") from error
        return None

    def settle(self) -> Usage:
        tracker = self.tracker
        broken: dict[str, Sequence] = {}
        for trace in tracker.broken:
            if fault := trace.fault or (trace.malformed and trace.malformed[1]):
                broken.setdefault(kind_of(fault), trace.scene)
        usage = Usage(tracker.steps, tracker.work, broken)
        tracker.steps, tracker.work, tracker.broken = 0, 0, []
        return usage


def case_of(name: str, violation: Violation, scene: Sequence, /, **runs: Run) -> Case:
    return Case(
        invariant=name,
        message=violation.message,
        expected=violation.expected,
        cause=violation.cause,
        frame=None if violation.frame is None else int(violation.frame),
        ids=tuple(dict.fromkeys(map(int, violation.ids))),
        kind=violation.kind,
        detail=violation.detail,
        scene=scene,
        runs=runs,
    )
