"""One object with two boxes, or one ID on two boxes of a frame."""

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import find_pairs
from trackproof.workflows.audit.paths import Paths
from trackproof.workflows.audit.results import Flag, Kind

# People pass behind one another, so an overlap must last for nearly all of the shorter path.
_MIN_IOU, _MIN_SHARE = 0.7, 0.9
# A repeated ID is certain, and ranks above all that is inferred.
_CERTAIN = 1000.0


def find_repeated_ids(sequence: Sequence) -> tuple[list[Flag], Bools]:
    """One flag for each ID that is twice in some frame, and a mask of the rows that repeat one."""
    order = np.argsort(sequence.ids, kind="stable")
    again = (np.diff(sequence.ids[order]) == 0) & (np.diff(sequence.frames[order]) == 0)
    rows = order[1:][again]
    flags = []
    identities, firsts, counts = np.unique(
        sequence.ids[rows], return_index=True, return_counts=True
    )
    for identity, first, count in zip(identities.tolist(), firsts, counts, strict=True):
        frame = int(sequence.frames[rows[first]])
        message = (
            f"ID {sequence.id_names.get(identity, identity)} is on two boxes in frame {frame}"
            f"{f', and {count - 1:,} more times' if count > 1 else ''}."
        )
        flags.append(
            Flag(Kind.DUPLICATE, sequence.name, frame, frame, (identity,), _CERTAIN, message)
        )
    return flags, np.isin(np.arange(len(sequence)), rows)


def find_duplicates(paths: Paths) -> tuple[list[Flag], Bools]:
    """A flag for each path that lies on a longer one, and a mask of those paths' rows."""
    sequence = paths.sequence
    pairs = find_pairs(sequence, sequence)
    _, path_of, counts = np.unique(sequence.ids, return_inverse=True, return_counts=True)
    # Paths are ranked by length, so that each pair is seen once, from its shorter one.
    rank = np.argsort(np.argsort(-counts, kind="stable"))[path_of]
    close = (pairs.similarities >= _MIN_IOU) & (rank[pairs.rows] > rank[pairs.columns])
    rows, others = pairs.rows[close], pairs.columns[close]
    _, firsts, couple_of, shared = np.unique(
        path_of[rows] * len(counts) + path_of[others],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    overlaps = np.bincount(couple_of, pairs.similarities[close]) / shared
    place = np.argsort(paths.rows)
    flags: dict[int, Flag] = {}
    for couple in np.flatnonzero(shared >= _MIN_SHARE * counts[path_of[rows[firsts]]]):
        copy, original = place[rows[firsts[couple]]], place[others[firsts[couple]]]
        message = (
            f"ID {paths.name(copy)} lies on ID {paths.name(original)} from frame "
            f"{paths.frames[copy]}, at an IoU of {overlaps[couple]:.2f} in {shared[couple]:,} of "
            f"its {counts[path_of[paths.rows[copy]]]:,} frames."
        )
        evidence = (1.02 - _MIN_IOU) / (1.02 - overlaps[couple])
        flag = paths.flag(Kind.DUPLICATE, copy, copy, [original, copy], evidence, message)
        flags.setdefault(int(paths.ids[copy]), flag)
    return list(flags.values()), np.isin(sequence.ids, list(flags))
