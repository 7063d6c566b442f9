"""Faults that happen exactly when they are told to, to any truth's detections."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, PlainSerializer

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import LENGTH, Geometry, boxes_around, positions, sizes
from trackproof.core.sequence import Sequence


@dataclass(frozen=True)
class _Spell:
    """Some frames of an object's life.

    Attributes:
        after: How many frames the object has been there for when the event starts.
        frames: How long the event lasts.
        of: The object's name or identity in the truth; every object if not given.
    """

    after: int
    frames: int = 1
    _: KW_ONLY
    of: int | str | None = None

    def __post_init__(self) -> None:
        if self.after < 0 or self.frames < 0:
            raise InputError(f"an event's after and frames cannot be negative, as in {self}")


@dataclass(frozen=True)
class Gap(_Spell):
    """The detector misses the object."""

    _: KW_ONLY
    kind: Literal["gap"] = "gap"


@dataclass(frozen=True)
class Dip(_Spell):
    """The object has another score."""

    score: float = 0.0
    _: KW_ONLY
    kind: Literal["dip"] = "dip"


@dataclass(frozen=True)
class Relabel(_Spell):
    """The object is taken for another class."""

    class_id: int = 0
    _: KW_ONLY
    kind: Literal["relabel"] = "relabel"


@dataclass(frozen=True)
class Collapse(_Spell):
    """Some sides of the object's shape, numbered as in ``geometry.sizes``, have no length."""

    sides: tuple[int, ...] = (0,)
    _: KW_ONLY
    kind: Literal["collapse"] = "collapse"


# Stored whole: a file that leaves out defaults must still say which kind each event is.
Event: TypeAlias = Annotated[
    Gap | Dip | Relabel | Collapse,
    Field(discriminator="kind"),
    PlainSerializer(lambda e: asdict(e)),
]


def apply_events(truth: Sequence, detections: Sequence, events: Iterable[Event]) -> Sequence:
    """The identified ``detections`` of ``truth`` with the events applied, in their order."""
    if not (events := tuple(events)):
        return detections
    count = len(detections)
    owners = detections.ids
    if detections.duplicate_of is not None:
        owners = np.maximum(owners, detections.duplicate_of)
    identities, first_rows = np.unique(truth.ids, return_index=True)
    known = np.isin(owners, identities) & (owners >= 0)
    ages = np.full(count, -1)
    born = truth.frames[first_rows]
    ages[known] = detections.frames[known] - born[identities.searchsorted(owners[known])]

    seen, boxes = np.ones(count, bool), detections.boxes.copy()
    scores = None if detections.scores is None else detections.scores.copy()
    classes = None if detections.classes is None else detections.classes.copy()
    for event in events:
        rows = (ages >= event.after) & (ages < event.after + event.frames)
        rows &= _belongs(owners, event.of, truth)
        if isinstance(event, Gap):
            seen &= ~rows
        elif isinstance(event, Dip):
            scores = np.ones(count) if scores is None else scores
            scores[rows] = event.score
        elif isinstance(event, Relabel):
            classes = np.zeros(count, np.int64) if classes is None else classes
            classes[rows] = event.class_id
        else:
            boxes[rows] = _collapsed(boxes[rows], event.sides, detections.geometry)
    return detections.replace(boxes=boxes, scores=scores, classes=classes).select(seen)


def _belongs(owners: Ints, of: int | str | None, truth: Sequence) -> Bools | bool:
    """An object that is not in the truth may only have stayed out of view, so it is no error."""
    if isinstance(of, str):
        return np.isin(owners, [each for each, name in truth.id_names.items() if name == of])
    return of is None or owners == of


def _collapsed(boxes: Floats, sides: tuple[int, ...], geometry: Geometry) -> Floats:
    extents = sizes(boxes)
    if not set(sides) <= set(range(extents.shape[1])):
        raise InputError(f"a {geometry} has {extents.shape[1]} sides, so {sides} cannot collapse")
    extents[:, list(sides)] = 0.0
    if geometry is Geometry.BOX:
        return boxes_around(positions(boxes), extents)
    return np.hstack([boxes[:, :LENGTH], extents])
