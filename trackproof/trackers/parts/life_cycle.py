"""When tracks begin, are reported and end."""

import math

from pydantic import NonNegativeInt, PositiveInt

from trackproof.core.compiled import lean_kernel
from trackproof.core.protocol import NO_ROW
from trackproof.core.settings import Settings
from trackproof.trackers.parts.stage import Unbounded
from trackproof.trackers.parts.table import Record, Table, record_type


class LifeCycle(Settings):
    """The rules of a track's life.

    Attributes:
        min_hits: The detections, the first included, that a track needs to be reported.
        max_misses: The misses in a row that a track survives.
        birth_score: The least score at which an unmatched detection starts a track.
        coast: The misses in a row through which a track is still reported, at its prediction.
        grace_steps: The opening steps in which tracks are reported without ``min_hits``.
        drop_tentative: End a track that was never reported at its first miss.
        restart_hits: Count hits afresh after a miss.
    """

    min_hits: PositiveInt
    max_misses: NonNegativeInt
    birth_score: Unbounded = -math.inf
    coast: NonNegativeInt = 0
    grace_steps: NonNegativeInt = 0
    drop_tentative: bool = False
    restart_hits: bool = False


LIFE_CYCLE = record_type(
    floats="birth_score",
    integers="min_hits max_misses coast grace_steps drop_tentative restart_hits",
)


@lean_kernel
def age(tracks: Table) -> None:
    """Open a step: every track has missed it until it is matched."""
    for track in tracks:
        track.row = NO_ROW
        track.misses += 1


@lean_kernel
def begin(track: Record, identifier: int, row: int, category: int) -> None:
    track.id, track.row, track.category = identifier, row, category
    track.hits = track.misses = track.established = 0


@lean_kernel
def review(track: Record, life_cycle: Record, step: int) -> bool:
    """Close step number ``step``, counted from 1, and tell whether the track lives on."""
    if track.row != NO_ROW:
        track.hits += 1
        track.misses = 0
    elif life_cycle.restart_hits:
        track.hits = 0
    confirmed = track.hits >= life_cycle.min_hits or step <= life_cycle.grace_steps
    track.reported = confirmed and track.misses <= life_cycle.coast
    track.established |= track.reported
    tentative = life_cycle.drop_tentative and not track.established
    return bool(track.misses <= (0 if tentative else life_cycle.max_misses))
