"""Running a saved case again."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import (
    Declarations,
    own_invariants,
    selected,
)
from trackproof.harness.check.judging import Judge, Verdict
from trackproof.harness.check.results import Outcome
from trackproof.harness.check.supervision import Died, SupervisedJudge
from trackproof.harness.invariants.base import Invariant, NotApplicable
from trackproof.harness.invariants.catalogue import WATCHERS
from trackproof.harness.invariants.margins import amount
from trackproof.harness.invariants.recorded import recorded_object_keeps_its_id
from trackproof.harness.invariants.traces import TrackerOnTrial
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.requirements.results import readings_of, restored
from trackproof.trackers.loading import TrackerLike, TrackerSpec


def replay(
    case: Case | str | os.PathLike[str],
    tracker: TrackerLike,
    *,
    invariants: Iterable[Invariant] = (),
    debug: bool = False,
    in_process: bool = False,
) -> Outcome:
    """Put a case's scene to its invariant again, in this process, so that a debugger works.

    The tracker's first run is the one on the scene. If it now crashes there, the outcome is that
    of the invariant which says so.

    Args:
        invariants: The user's own, if the case is of one that is not declared.
        debug: Call ``breakpoint()`` just before the step that fails.
        in_process: Even for a case of a hang or a death, which otherwise runs in a child.
    """
    case = case if isinstance(case, Case) else Case.load(case)
    spec, declared = (
        TrackerSpec(tracker, dict(case.settings)),
        Declarations.parse(dict(case.declared), "the case"),
    )
    own = [*own_invariants(Declarations.find(), invariants), recorded_object_keeps_its_id]
    known = {each.name: each for each in selected(own, None)}
    if case.invariant not in known:
        raise InputError(
            f"the case is of {case.invariant}, which is not built in; add --invariants FILE, with "
            "the file that defines it"
        )
    names = list(dict.fromkeys([case.invariant, *(each.name for each in WATCHERS)]))
    verdicts: dict[str, Verdict]
    note = ""
    if case.fatal and not (debug or in_process):
        with SupervisedJudge(spec, declared, own) as supervised:
            supervised.call(_require_geometry, case.scene.geometry)
            try:
                verdicts = supervised.call(Judge.judge, names, case.scene)
            except Died as death:
                verdicts = {death.case.invariant: death.case}
    else:
        judge = Judge(spec, declared, own)
        _require_geometry(judge, case.scene.geometry)
        if debug:
            _debug(judge.tracker, case)
        scenario = known[case.invariant].scenario
        trial = judge.trial(
            case.subject, restored(case.instance, scenario) if case.instance else {}
        )
        # Before any probe, so that the user's breakpoints are first met on this scene.
        trial.trace  # noqa: B018
        own_verdict = judge.verdict(case.invariant, trial)
        if isinstance(own_verdict, Case) and case.instance:
            instance = case.instance.but(readings=readings_of(trial.clauses, own_verdict.kind))
            own_verdict = replace(own_verdict, truth=case.truth, instance=instance)
        elif case.instance and own_verdict is None:
            note = _closest_call(trial)
        verdicts = {case.invariant: own_verdict}
        verdicts |= {name: judge.verdict(name, trial) for name in names[1:]}

    found = next((each for each in verdicts.values() if isinstance(each, Case)), None)
    invariant = known[found.invariant if found else case.invariant]
    verdict = verdicts[invariant.name]
    return Outcome(
        name=invariant.name,
        status="failed" if found else "skipped" if verdict else "passed",
        severity="warning" if found and found.by_design else invariant.severity,
        why=invariant.why,
        reason=verdict if isinstance(verdict, str) else "" if found else note,
        scenes=1,
        case=found
        and replace(found, tracker=spec.name, declared=case.declared, settings=case.settings),
    )


def _closest_call(trial: Trial) -> str:
    """A requirement's case was shrunk until it only just failed, so any change may pass it."""
    margins = [
        f"{each.quantity.name} has a margin of {amount(each.margin, each.quantity.unit, 3)}. "
        for each in trial.clauses.values()
    ]
    return (
        f"{''.join(margins)}This case was the mildest failure, so run check again for the others."
    )


def _require_geometry(judge: Judge, geometry: Geometry) -> None:
    try:
        judge.require_takes(geometry)
    except NotApplicable as reason:
        raise InputError(f"the case has {reason}") from None


def _debug(tracker: TrackerOnTrial, case: Case) -> None:
    failing = case.scene.first_frame if case.frame is None else case.frame

    def pause(tracker: Any, frame: int, detections: Detections) -> None:
        if frame == failing:
            sys.stderr.write(
                f"Paused before frame {frame}, with `tracker` and `detections` in scope. To stop "
                "in your own code, enter `b FILE:LINE` and then `c`.\n"
            )
            breakpoint()

    tracker.trace(case.scene, before=pause)
