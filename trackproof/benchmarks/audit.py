"""How many planted mistakes ``audit`` finds, and what it flags in the untouched files.

An object is drawn first and then a frame of it, so short paths count as much as long ones.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from tqdm import tqdm

from trackproof.core.geometry import positions
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.api import audit, find_flags
from trackproof.workflows.audit.results import Audit, Flag, Kind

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


# The audit's constants were chosen on these sequences of KITTI and MOT17, and on no others.
TUNING = (
    *("0000", "0002", "0003", "0004", "0005", "0007", "0009", "0011", "0017", "0020"),
    *("MOT17-02", "MOT17-05", "MOT17-13"),
)
# Each kind of mistake, with the planters that the trials go through in turn.
MISTAKES: dict[str, list[Planter]] = {
    "swaps": [plant_swap],
    "splits": [plant_split],
    "splits with a gap": [partial(plant_split, gap=gap) for gap in range(1, 31)],
}


@dataclass(frozen=True)
class Recall:
    """Of the mistakes ``planted``, those ``found`` with their kind, both IDs and exact frame."""

    found: int
    planted: int


@dataclass(frozen=True)
class AuditTrial:
    """The experiment on the tuning sequences of a data set, or on those held out."""

    untouched: Audit
    recalls: dict[str, Recall]

    def as_dict(self) -> dict[str, Any]:
        recalls = {name: asdict(recall) for name, recall in self.recalls.items()}
        return {"planted": recalls, "untouched": self.untouched.as_dict()}


def bench_audit(
    annotations: Path,
    class_name: str | None = None,
    *,
    trials: int = 1000,
    seed: int = 0,
    progress: bool = False,
) -> dict[str, AuditTrial]:
    """Plant ``trials`` mistakes of each kind, one at a time, and audit the whole sequence."""
    sequences = audit(annotations, class_name).sequences
    results = {}
    for part in ("tuning", "held out"):
        chosen = [each for each in sequences if each.name.startswith(TUNING) == (part == "tuning")]
        if any(map(len, chosen)):
            recalls = {
                name: _recall(chosen, planters, trials, seed, f"{part}, {name}" if progress else "")
                for name, planters in MISTAKES.items()
            }
            results[part] = AuditTrial(audit(chosen), recalls)
    return results


def _recall(
    sequences: list[Sequence], planters: list[Planter], trials: int, seed: int, label: str
) -> Recall:
    random = np.random.default_rng(seed)
    found = []
    turns = islice(cycle(planters), trials)
    for planter in tqdm(turns, label, trials, leave=False, disable=None if label else True):
        if (planted := plant(sequences, planter, random)) is not None:
            found.append(any(map(planted.named_by, find_flags(planted.sequence))))
    return Recall(sum(found), len(found))
