"""The twelve cases into which a live track can fall after a step."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Ints
from trackproof.core.sequence import CLUTTER

NO_UPDATE = -9999


class Decision(StrEnum):
    TP = "TP"
    TN = "TN"
    FP = "FP"
    FN = "FN"


class AssociationCase(NamedTuple):
    outcome: Decision | None
    description: str


CORRECT, IMPOSSIBLE = 1, 5
CASES = {
    CORRECT: AssociationCase(Decision.TP, "took its own object"),
    2: AssociationCase(Decision.FN, "took another object, though its own was detected"),
    3: AssociationCase(Decision.FN, "took clutter, though its own object was detected"),
    4: AssociationCase(Decision.FN, "took nothing, though its own object was detected"),
    IMPOSSIBLE: AssociationCase(None, "took its own object, which was not detected"),
    6: AssociationCase(Decision.FP, "took another object while its own was missing"),
    7: AssociationCase(Decision.FP, "took clutter while its own object was missing"),
    8: AssociationCase(Decision.TN, "took nothing while its own object was missing"),
    9: AssociationCase(Decision.TN, "born from clutter, took clutter"),
    10: AssociationCase(Decision.FP, "born from clutter, took a real object"),
    11: AssociationCase(
        Decision.TN, "born from clutter, took other clutter (counted under case 9)"
    ),
    12: AssociationCase(Decision.TN, "born from clutter, took nothing"),
}

_OWN, _OTHER, _CLUTTER, _NOTHING = range(4)
_MISSING, _SUPPLIED, _BORN_FROM_CLUTTER = range(3)
# A row for what became of the track's own object, and a column for what the track took.
_TABLE = np.array([[5, 6, 7, 8], [1, 2, 3, 4], [9, 10, 9, 12]])


class ImpossibleCaseError(RuntimeError):
    """The IDs cannot have come from a correctly instrumented tracker."""


def cases_of(annotation_ids: Ints, update_ids: Ints, supplied: Bools) -> Ints:
    """The case of each track. ``supplied``: its annotation ID is among the frame's detections."""
    if (annotation_ids < CLUTTER).any():
        raise ImpossibleCaseError(
            f"annotation ID {annotation_ids.min()}: it must be 0 or more, or -1 for clutter"
        )
    invalid = (update_ids < CLUTTER) & (update_ids != NO_UPDATE)
    if invalid.any():
        raise ImpossibleCaseError(
            f"update ID {update_ids[invalid][0]}: it must be 0 or more, -1 for clutter, "
            f"or {NO_UPDATE} for none"
        )
    taken = np.where(update_ids == annotation_ids, _OWN, _OTHER)
    taken[update_ids == CLUTTER] = _CLUTTER
    taken[update_ids == NO_UPDATE] = _NOTHING
    own = np.where(supplied, _SUPPLIED, _MISSING)
    own[annotation_ids == CLUTTER] = _BORN_FROM_CLUTTER
    cases: Ints = _TABLE[own, taken]
    if (impossible := cases == IMPOSSIBLE).any():
        raise ImpossibleCaseError(
            f"a track was updated by object {annotation_ids[impossible][0]}, which is not among "
            f"the detections (case 5); is its update ID reset to {NO_UPDATE} in each step?"
        )
    return cases
