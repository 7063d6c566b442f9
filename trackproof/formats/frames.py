"""Which frames a sequence covers: by its rows, beside its truth, and by the user's choice."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.columns import FRAME_COLUMNS, WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.format import Provenance
from trackproof.formats.options import FIRST_HALF, SECOND_HALF, read_options
from trackproof.formats.tables.table import Table

Pair = tuple[Sequence, Sequence]


def span(table: Table, frames: Ints, length: int | None, start: int | None) -> dict[str, int]:
    """Rows span themselves, unless their format has a ``start`` or a length is stated."""
    lowest, highest = int(frames.min()), int(frames.max())
    if length is None:
        first = lowest if start is None else start
        return {"first_frame": first, "length": highest - first + 1}
    first = min(lowest, 1) if start is None else start
    if highest - lowest < length <= highest - first:
        # A clip that keeps the frame numbers of the video that it was cut from.
        first = lowest
    cause = f"frame {{}} is past the {length} frames in seqinfo.ini; correct its seqLength"
    table.refuse(frames >= first + length, cause, frames)
    return {"first_frame": first, "length": length}


def reaching(truth: Sequence, lowest: int, highest: int) -> Sequence:
    """Add the frames before the first annotation and after the last, where a tracker was busy."""
    start = min(truth.first_frame, lowest) if truth.length else lowest
    stop = max(truth.span.stop, highest + 1)
    if (truth.first_frame, truth.length) == (start, stop - start):
        return truth
    return truth.replace(first_frame=start, length=stop - start, **WITHOUT_FRAME_COLUMNS)


def spanning(other: Sequence, truth: Sequence) -> dict[str, Any]:
    """The changes that give ``other`` the truth's frames, and keep what it knows of its own."""
    changes: dict[str, Any] = {"first_frame": truth.first_frame, "length": truth.length}
    changes |= dict(WITHOUT_FRAME_COLUMNS, times=truth.times, poses=truth.poses)
    if other.length and other.columns(FRAME_COLUMNS):
        steps = np.arange(len(truth.offsets) - 1) + truth.first_frame - other.first_frame
        nearest = np.clip(steps, 0, other.length - 1)
        own = other.frame_columns(nearest)
        if truth.poses is not None and (steps != nearest).any():
            own["poses"] = None
        if other.warps is not None:
            own["warps"][steps != nearest] = np.eye(2, 3)
        if other.times is not None and other.length > 1:
            own["times"] += np.median(np.diff(other.times)) * (steps - nearest)
        changes |= {name: values for name, values in own.items() if values is not None}
    return changes


def chosen(sequence: Sequence, source: Provenance | None = None) -> Sequence:
    """A sequence that is read alone, in the frames and at the rate that the user gave."""
    (sequence,) = in_range([sequence], source is None or source.from_file)
    return sequence


def half(sequence: Sequence, word: str) -> tuple[int, int]:
    """ByteTrack and CenterTrack train on the first ``n // 2 + 1`` of ``n`` frames."""
    start, stop = min(sequence.first_frame, 1), sequence.span.stop
    middle = start + (stop - start) // 2 + 1
    return (start, middle) if word == FIRST_HALF else (middle, stop)


def window(sequence: Sequence, is_whole: bool) -> tuple[int, int]:
    """Where the chosen frames start and stop. What was read before has been halved already."""
    choice, start = read_options().frames, sequence.first_frame
    stop = start + sequence.length
    assert choice is not None
    if choice.word == SECOND_HALF or (choice.word == FIRST_HALF and is_whole):
        return half(sequence, choice.word)
    first = start if choice.first is None else choice.first
    return first, stop if choice.last is None else choice.last + 1


def in_range(sequences: list[Sequence], is_whole: bool) -> list[Sequence]:
    if (choice := read_options().frames) is not None and (leader := sequences[0]).length:
        start, stop = window(leader, is_whole)
        if start >= leader.span.stop or stop <= leader.first_frame:
            raise InputError(
                f"--frames {choice} leaves nothing of {leader.name}, which has frames "
                f"{leader.first_frame} to {leader.span.stop - 1}; choose other "
                "frames, or other --sequences"
            )
        sequences = [each.clip(start, stop) for each in sequences]
        if choice.step > 1:
            sequences = [
                each.select((each.frames - start) % choice.step == 0) for each in sequences
            ]
    return list(map(at_rate, sequences))


def at_rate(sequence: Sequence) -> Sequence:
    rate = read_options().frame_rate
    if rate is None or (sequence.frame_rate == rate and sequence.times is None):
        return sequence
    return sequence.replace(frame_rate=rate, times=None)


def rows_by_frame(frames: Ints) -> tuple[Ints, Ints]:
    """The distinct values of sorted frames, and the rows of each."""
    firsts = np.flatnonzero(np.append(len(frames) > 0, frames[1:] != frames[:-1]))
    return frames[firsts], np.diff(firsts, append=len(frames))
