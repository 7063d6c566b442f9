"""Which frames a sequence covers, alone and beside its truth."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.columns import FRAME_COLUMNS, WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.format import Provenance, Role
from trackproof.formats.options import LABELLED, read_options
from trackproof.formats.table import Table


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
    stop = max(truth.first_frame + truth.length, highest + 1)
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


def refuse_stray_frames(truth: Sequence, other: Sequence, source: Provenance, role: Role) -> None:
    """Refuse rows outside a truth whose frames are stated, unless the user chose the frames."""
    if (choice := read_options().frames) is not None and choice.word in ("", LABELLED):
        return
    first, last = truth.first_frame, truth.first_frame + truth.length - 1
    for place, frame in (
        (source.first_place, other.frames[0]),
        (source.last_place, other.frames[-1]),
    ):
        if not first <= frame <= last:
            raise InputError(
                f"{place}: this row falls in frame {frame}, but {truth.name} has frames {first} to "
                f"{last}; are these the {role} of another sequence, or numbered otherwise (see "
                f"--offset)? If only a part was labelled, pass --frames {first}-{last}"
            )
