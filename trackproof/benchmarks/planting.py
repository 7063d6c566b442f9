"""Planting one labelling mistake in a sequence.

An object is drawn first and then a frame of it, so short paths count as much as long ones.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from trackproof.core.geometry import positions
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.results import Flag, Kind

# The frames that an object keeps on each side of the mistake.
MARGIN = 3


class Planted(NamedTuple):
    """A sequence with one mistake, which first shows in ``frame``."""

    sequence: Sequence
    kind: Kind
    frame: int
    ids: frozenset[int]

    def named_by(self, flag: Flag) -> bool:
        """Whether a flag has the right kind, both IDs and the exact frame."""
        return (flag.kind, flag.frame, frozenset(flag.ids)) == (self.kind, self.frame, self.ids)


# Each gives None where the object that it is handed cannot take the mistake.
Planter: TypeAlias = Callable[[Sequence, int, np.random.Generator], Planted | None]


def plant_swap(sequence: Sequence, identity: int, random: np.random.Generator) -> Planted | None:
    """From some frame on, trade IDs with the nearest object that is in it and the one before."""
    own = np.flatnonzero(sequence.ids == identity)
    if len(own) < 2 * MARGIN:
        return None
    row = own[random.integers(MARGIN, len(own) - MARGIN + 1)]
    frame = int(sequence.frames[row])
    earlier = sequence.ids[sequence.frames == frame - 1]
    others = np.flatnonzero((sequence.frames == frame) & (sequence.ids != identity))
    others = others[np.isin(sequence.ids[others], earlier)]
    if len(others) == 0 or identity not in earlier:
        return None
    apart = positions(sequence.boxes[others]) - positions(sequence.boxes[[row]])
    other = int(sequence.ids[others[np.argmin(np.linalg.norm(apart, axis=1))]])
    traded = (sequence.frames >= frame) & np.isin(sequence.ids, [identity, other])
    ids = np.where(traded, identity + other - sequence.ids, sequence.ids)
    return Planted(sequence.replace(ids=ids), Kind.SWAP, frame, frozenset((identity, other)))


def plant_split(
    sequence: Sequence, identity: int, random: np.random.Generator, gap: int = 0
) -> Planted | None:
    """Take out ``gap`` boxes of an object, and give those that follow a new ID."""
    own = np.flatnonzero(sequence.ids == identity)
    if len(own) < 2 * MARGIN + gap:
        return None
    cut = random.integers(MARGIN, len(own) - MARGIN - gap + 1)
    ids, fresh = sequence.ids.copy(), int(sequence.ids.max()) + 1
    ids[own[cut + gap :]] = fresh
    kept = np.delete(np.arange(len(sequence)), own[cut : cut + gap])
    frame = int(sequence.frames[own[cut + gap]])
    planted = sequence.select(kept, ids=ids[kept])
    return Planted(planted, Kind.SPLIT, frame, frozenset((identity, fresh)))


def plant(
    sequences: list[Sequence], planter: Planter, random: np.random.Generator
) -> Planted | None:
    """Plant a mistake in an object drawn from all those that can take it."""
    objects = [(each, int(identity)) for each in sequences for identity in np.unique(each.ids)]
    drawn = (objects[k] for k in random.permutation(len(objects)))
    attempts = (planter(sequence, identity, random) for sequence, identity in drawn)
    return next(filter(None, attempts), None)
