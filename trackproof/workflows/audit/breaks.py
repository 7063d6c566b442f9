"""Breaks within the path of one ID: jumps, gaps, and a second object that takes the ID over."""

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import find_pairs
from trackproof.workflows.audit.bridging import Bridges
from trackproof.workflows.audit.paths import Paths, lengths
from trackproof.workflows.audit.results import Flag, Kind

# A jump exceeds this many sizes of the object, plus multiples of the sequence's roughness (its
# 90th percentile) and of the object's change of velocity.
_MIN_JUMP, _BY_ROUGHNESS, _BY_TURN = 0.7, 3.0, 1.0
_MIN_WITNESSES = 3
_REUSE_BAR = 16.0
_HIDING_IOU = 0.2
_CLASS_CHANGE_EVIDENCE = 10.0


def find_jumps(paths: Paths) -> list[Flag]:
    links = paths.links[_missing(paths, paths.links) == 0]
    # A path of two boxes has no motion to depart from.
    links = links[np.isin(links - 1, paths.links) | np.isin(links + 1, paths.links)]
    if len(links) == 0:
        return []
    misfits, turns = paths.misfits(links, links + 1)
    scales = paths.scale(links, links + 1)
    # A jolt of the camera moves every object at once.
    beyond_camera = misfits - _frame_medians(misfits, paths.frames[links])
    jumps = np.minimum(lengths(misfits), lengths(beyond_camera)) / scales
    bar = _MIN_JUMP + _BY_ROUGHNESS * np.quantile(jumps, 0.9) + _BY_TURN * lengths(turns) / scales
    evidence = dict(zip(links[jumps >= bar].tolist(), (jumps / bar)[jumps >= bar], strict=True))
    flags = []
    for tail in evidence:
        if tail - 1 not in evidence:
            message = (
                f"ID {paths.name(tail)} jumps by {jumps[np.searchsorted(links, tail)]:.1f} times "
                f"its size in frame {paths.frames[tail + 1]}"
                f"{', and again in the next' if tail + 1 in evidence else ''}."
            )
            flags.append(paths.flag(Kind.JUMP, tail, tail + 1, [tail], evidence[tail], message))
    return flags


def find_class_changes(paths: Paths) -> list[Flag]:
    flags = []
    sequence = paths.sequence
    for tail in paths.links[paths.classes_differ(paths.links, paths.links + 1)].tolist():
        assert sequence.classes is not None
        numbers = sequence.classes[paths.rows[[tail, tail + 1]]].tolist()
        old, new = (sequence.class_names.get(number, number) for number in numbers)
        message = (
            f"ID {paths.name(tail)} changes class from {old} to {new} in frame "
            f"{paths.frames[tail + 1]}."
        )
        flags.append(
            paths.flag(Kind.REUSE, tail, tail + 1, [tail], _CLASS_CHANGE_EVIDENCE, message)
        )
    return flags


def find_absences(bridges: Bridges) -> list[Flag]:
    """An ID that is missing for a while: a gap if it returns on its path, and else a reuse."""
    paths = bridges.paths
    tails = paths.links[_missing(paths, paths.links) > 0]
    if len(tails) == 0:
        return []
    flags = []
    surprises = bridges.surprise(tails, tails + 1) / _REUSE_BAR
    for tail, surprise, hidden in zip(
        tails.tolist(), surprises, _hidden(paths, tails), strict=True
    ):
        name, last, back = paths.name(tail), paths.frames[tail], paths.frames[tail + 1]
        if surprise >= 1:
            message = (
                f"ID {name} ends in frame {last}, and is back in frame {back} on something that "
                "its motion does not lead to."
            )
            flags.append(paths.flag(Kind.REUSE, tail, tail + 1, [tail], surprise**2, message))
        elif not hidden:
            message = f"ID {name} has no box between frames {last} and {back}."
            evidence = 1 + 2 / (paths.times[tail + 1] - paths.times[tail] - 1)
            flags.append(paths.flag(Kind.GAP, tail, tail + 1, [tail], evidence, message))
    return flags


def _missing(paths: Paths, tails: Ints) -> Ints:
    steps: Ints = (paths.frames[tails + 1] - paths.frames[tails]) // paths.stride
    return np.maximum(steps - 1, 0)


def _hidden(paths: Paths, tails: Ints) -> Bools:
    """Whether another box covers the middle of each gap. Many data sets label nothing there."""
    sequence = paths.sequence
    if sequence.geometry is not Geometry.BOX:
        return np.zeros(len(tails), bool)
    middles = Sequence(
        frames=paths.frames[tails] + (_missing(paths, tails) + 1) // 2 * paths.stride,
        ids=np.arange(len(tails)),
        boxes=(sequence.boxes[paths.rows[tails]] + sequence.boxes[paths.rows[tails + 1]]) / 2,
        first_frame=sequence.first_frame,
    )
    pairs = find_pairs(middles, sequence)
    covered = middles.ids[pairs.rows[pairs.similarities >= _HIDING_IOU]]
    return np.isin(np.arange(len(tails)), covered)


def _frame_medians(values: Floats, frames: Ints) -> Floats:
    """For each row, the medians of its frame; zero in frames with too few rows to tell."""
    _, frame_of, counts = np.unique(frames, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - (counts + 1) // 2
    medians = np.column_stack([each[np.lexsort((each, frame_of))[middles]] for each in values.T])
    return np.where((counts >= _MIN_WITNESSES)[:, None], medians, 0)[frame_of]
