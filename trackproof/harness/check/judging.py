"""Putting scenes to invariants, in the process where the tracker runs."""

import traceback
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.running import fresh, wanted_geometry
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.check.probing import declared_world, probe
from trackproof.harness.check.triage import NEED_A_GATE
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
BROKE_DOWN = "the tracker crashed or broke the protocol on every scene"
_OFFLINE = "An offline tracker may also learn its gates and life spans from the whole sequence."
_NO_GATE = "The tracker has no gate, so a track takes the nearest detection however far that is."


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
        self.digests: dict[object, bytes] = {}
        self._variant: tuple[Mapping[str, Any], TrackerOnTrial] | None = None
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

    def variant(self, settings: Mapping[str, Any] | None) -> TrackerOnTrial:
        """The tracker with some settings changed. Its steps count as the tracker's own."""
        if not settings:
            return self.tracker
        if self._variant is None or self._variant[0] != settings:
            self._absorb_variant()
            spec = TrackerSpec(self.tracker.spec, dict(settings))
            self._variant = settings, TrackerOnTrial(spec, self.declared.hang_seconds)
        return self._variant[1]

    def _absorb_variant(self) -> None:
        if self._variant:
            self.tracker.steps += self._variant[1].steps
            self.tracker.work += self._variant[1].work
        self._variant = None

    def trial(
        self,
        scene: Subject,
        parameters: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Trial:
        tracker = self.variant(settings)
        if not settings:
            return Trial(tracker, scene, lambda: self.world, parameters)
        # It may take longer to report an object, by as many frames as any number now says.
        waits = [value for value in settings.values() if type(value) is int]
        return Trial(
            tracker,
            scene,
            lambda: replace(self.world, confirm=max([self.world.delay, *waits])),
        )

    def judge(
        self, names: list[str], scene: Subject, settings: Mapping[str, Any] | None = None
    ) -> dict[str, Verdict]:
        trial = self.trial(scene, settings=settings)
        return {name: self.verdict(name, trial) for name in names}

    def survives(self, scene: Sequence) -> None:
        """Returns unless the tracker dies."""
        self.tracker.trace(scene)

    def verdict(self, name: str, trial: Trial) -> Verdict:
        tracker = trial.tracker
        shared = vars(trial).get("trace")
        crashed, completed = tracker.crashed, tracker.completed
        verdict = self._verdict(name, trial)
        if isinstance(verdict, Case):
            excused = name in NEED_A_GATE and trial.world.has_no_gate
            verdict = replace(verdict, cause=_NO_GATE, by_design=True) if excused else verdict
            if name in NEED_A_GATE and trial.trace.offline and not excused:
                verdict = replace(verdict, cause=f"{verdict.cause} {_OFFLINE}", by_design=True)
            if self._variant and tracker is self._variant[1]:
                return _of_variant(verdict, self._variant[0])
        broke = shared.error if shared else tracker.crashed > crashed
        if verdict is None and broke and tracker.completed == completed:
            # Nothing holds of a run that did not happen.
            return BROKE_DOWN
        return verdict

    def _verdict(self, name: str, trial: Trial) -> Verdict:
        try:
            self.invariants[name](trial)
        except NotApplicable as reason:
            return str(reason) or "it applied to no scene"
        except BrokenRun as broken:
            trial.tracker.broken.append(broken.trace)
            if self.invariants[name].scenario:
                # No object was tracked to the end, so the requirement is not met.
                message = f"The tracker broke down: {kind_of(broken.trace.fault or broken)}."
                fault = Violation(message, frame=broken.trace.last_frame, kind="broken")
                return case_of(name, fault, trial.scene, **{"as it is": broken.trace.evidence})
            return BROKE_DOWN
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
        self._absorb_variant()
        tracker = self.tracker
        broken: dict[str, Sequence] = {}
        for trace in tracker.broken:
            if fault := trace.fault or (trace.malformed and trace.malformed[1]):
                broken.setdefault(kind_of(fault), trace.scene)
        usage = Usage(tracker.steps, tracker.work, broken)
        tracker.steps, tracker.work, tracker.broken = 0, 0, []
        return usage


def _of_variant(case: Case, settings: Mapping[str, Any]) -> Case:
    # One setting may well contradict another, as 3 hits within a window of 1 frame do.
    if case.invariant == "clean_object_is_reported" and len(settings) == 1:
        cause = "The tracker accepts a value at which it cannot work, alone or beside the others."
        return replace(case, settings=settings, by_design=True, cause=cause)
    return replace(case, settings=settings)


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
        by_design=violation.by_design,
        scene=scene,
        runs=runs,
    )
