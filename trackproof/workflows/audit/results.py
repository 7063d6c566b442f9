"""What an audit found."""

from collections import Counter
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from trackproof.core.sequence import Sequence


class Kind(StrEnum):
    """A kind of labelling mistake."""

    SWAP = "swap"
    SPLIT = "split"
    REUSE = "reuse"
    JUMP = "jump"
    DUPLICATE = "duplicate"
    GAP = "gap"


@dataclass(frozen=True)
class Flag:
    """One likely mistake.

    Attributes:
        frame: The first frame that looks wrong, numbered as in the file.
        since: The last frame before it in which the object was labelled as it should be.
        ids: The IDs concerned. In a split, the earlier one is first.
        evidence: How many times over it passes the bar for its kind; at least 1.
    """

    kind: Kind
    sequence: str
    frame: int
    since: int
    ids: tuple[int, ...]
    evidence: float
    message: str


@dataclass(frozen=True)
class Audit:
    """The flags, strongest first, and the annotations that were examined."""

    flags: list[Flag]
    sequences: list[Sequence]

    @property
    def boxes(self) -> int:
        return sum(map(len, self.sequences))

    @property
    def rate(self) -> float:
        """Flags for each 1,000 boxes."""
        return 1000 * len(self.flags) / max(self.boxes, 1)

    def as_dict(self) -> dict[str, Any]:
        counts = Counter(flag.sequence for flag in self.flags)
        return {
            "boxes": self.boxes,
            "flags_per_1000_boxes": self.rate,
            "sequences": {
                each.name: {"boxes": len(each), "flags": counts[each.name]}
                for each in self.sequences
            },
            "flags": [asdict(flag) for flag in self.flags],
        }
