"""One switch, cut down to the detections that cause it, as a case that ``replay`` takes."""

from dataclasses import replace

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.check.judging import Judge
from trackproof.harness.check.shrinking import OutOfBudget, shrunk
from trackproof.harness.invariants.recorded import CHANGES, LEAD_IN, recorded_object_keeps_its_id
from trackproof.harness.invariants.subjects import Subject
from trackproof.workflows.explain.results import Explanation, Whereabouts

_LEAD_OUT = 5
_MOST_STEPS = 50_000


def case_of(explanation: Explanation, number: int) -> Case:
    """The object's own detections stay as they are, for a case must be fair to a better tracker."""
    if (spec := explanation.tracker) is None:
        raise InputError(
            "to shrink an error the tracker must be run; give it in place of its output"
        )
    if not 1 <= number <= len(explanation.errors):
        raise InputError(f"there is no switch {number}; there are {len(explanation.errors):,}")
    error = explanation.errors[number - 1]
    whole = _with_subject_first(error.whereabouts)
    own = whole.select(whole.ids == 0)
    judge, steps = Judge(spec, Declarations(), [recorded_object_keeps_its_id]), 0

    def failure(scene: Sequence) -> Case | None:
        nonlocal steps
        kept = scene.ids == 0
        is_fair = np.array_equal(scene.boxes[kept], own.boxes)
        if not (is_fair and np.array_equal(np.diff(scene.frames[kept]), np.diff(own.frames))):
            return None
        steps += scene.length
        verdict = judge.verdict(recorded_object_keeps_its_id.name, judge.trial(scene))
        return verdict if isinstance(verdict, Case) and verdict.kind == CHANGES else None

    def within_budget(scene: Subject) -> Case | None:
        assert isinstance(scene, Sequence)
        if steps > _MOST_STEPS:
            raise OutOfBudget
        return failure(scene)

    case, lead = None, 0
    # What a track does may hang on how it began, so the scene starts ever earlier until it fails.
    while len(own) and case is None and lead < 4 * whole.length:
        case = failure(whole.clip(int(own.frames[0]) - lead, int(own.frames[-1]) + 1))
        lead = 4 * lead or LEAD_IN
    if case is None:
        raise InputError(
            f"switch {number} cannot be made a case: the object's own detections do not pass from "
            "one track to another there, as where a box merely drifts over a neighbour"
        )
    return replace(
        shrunk(case, within_budget),
        tracker=spec.name,
        cause=f"In {error.sequence}, frame {error.frame}: {error.story}",
    )


def _with_subject_first(at: Whereabouts) -> Sequence:
    """The tracker's input, where ID 0 is the object around its switch, and each other is apart."""
    given, identities = at.tracked.run.detections, at.sightings.detections.ids
    own = np.flatnonzero(identities == at.objects[0])
    left, back = np.searchsorted(given.frames[own], [at.left + 1, at.frame])
    strays = identities.max(initial=0) + 1 + np.arange(len(identities))
    ids = np.where(identities == CLUTTER, strays, identities) + 1
    ids[own[max(left - LEAD_IN, 0) : back + _LEAD_OUT]] = 0
    return given.replace(ids=ids, id_names={}, duplicate_of=None, extras={})
