"""Objects, tracks, and the links between those that ever overlap.

Nothing here is sized by the value of an ID, or by objects times tracks.
"""

from dataclasses import dataclass

import numpy as np

from trackproof.core.arrays import Bools, Ints
from trackproof.core.assignment import UNASSIGNED, unassigned
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import Indices, Pairs


@dataclass(frozen=True, eq=False)
class Numbering:
    """IDs renumbered from 0.

    Attributes:
        numbers: Each row's number.
        sizes: How many rows each number has; some may have none.
    """

    numbers: Ints
    sizes: Ints


@dataclass(frozen=True, eq=False)
class Links:
    """Each object and track that have a pair in any frame.

    Attributes:
        of_pair: Each pair's link.
        objects: Each link's object, ascending.
        tracks: Each link's track.
    """

    of_pair: Indices
    objects: Ints
    tracks: Ints


def renumber(ids: Ints) -> Numbering:
    lowest, highest = (int(ids.min()), int(ids.max())) if len(ids) else (0, 0)
    # A shift saves the sort wherever the gaps between IDs cost no more room than the rows do.
    compact = highest - lowest <= len(ids)
    numbers = ids - lowest if compact else np.unique(ids, return_inverse=True)[1]
    return Numbering(numbers, np.bincount(numbers))


def number_ids(role: str, sequence: Sequence, starts: Ints, kept: Bools | None = None) -> Numbering:
    """Number the IDs of the ``kept`` rows, and refuse one that a frame has twice.

    ``starts`` are those of the ``Pairs`` among the same rows; ``role`` is for the message.
    """
    rows = slice(None) if kept is None or kept.all() else kept
    ids = sequence.ids[rows]
    numbering = renumber(ids)
    if (row := _first_repeat(starts, numbering.numbers, len(numbering.sizes))) != UNASSIGNED:
        raise InputError(
            f"ID {sequence.id_names.get(int(ids[row]), ids[row])} appears twice in frame "
            f"{sequence.frames[rows][row]} of the {role} for {sequence.name or 'the sequence'}; "
            "give each object or track one row a frame"
        )
    return numbering


def find_links(pairs: Pairs, objects: Numbering, tracks: Numbering) -> Links:
    return Links(
        *_number_links(
            pairs.rows,
            pairs.columns,
            objects.numbers,
            tracks.numbers,
            len(objects.sizes),
            len(tracks.sizes),
        )
    )


@kernel
def _first_repeat(starts: Ints, numbers: Ints, count: int) -> int:
    """The first row whose number an earlier row of its frame has, or ``UNASSIGNED``."""
    seen_in = unassigned(count)
    for frame in range(len(starts) - 1):
        for row in range(starts[frame], starts[frame + 1]):
            if seen_in[numbers[row]] == frame:
                return row
            seen_in[numbers[row]] = frame
    return UNASSIGNED


@kernel
def _number_links(
    rows: Indices,
    columns: Indices,
    objects: Ints,
    tracks: Ints,
    object_count: int,
    track_count: int,
) -> tuple[Indices, Ints, Ints]:
    # A counting sort, after which object k has the pairs by_object[starts[k]:starts[k + 1]].
    starts, by_object = np.zeros(object_count + 2, np.int64), np.empty(len(rows), np.int32)
    for row in rows:
        starts[objects[row] + 2] += 1
    for k in range(object_count):
        starts[k + 2] += starts[k + 1]
    for pair in range(len(rows)):
        slot = objects[rows[pair]] + 1
        by_object[starts[slot]] = pair
        starts[slot] += 1

    of_pair, latest_link = np.empty(len(rows), np.int32), unassigned(track_count)
    link_objects, link_tracks = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    count = 0
    for number in range(object_count):
        first_link = count
        for k in range(starts[number], starts[number + 1]):
            track = tracks[columns[by_object[k]]]
            if latest_link[track] < first_link:
                latest_link[track], link_objects[count], link_tracks[count] = count, number, track
                count += 1
            of_pair[by_object[k]] = latest_link[track]
    return of_pair, link_objects[:count], link_tracks[:count]
