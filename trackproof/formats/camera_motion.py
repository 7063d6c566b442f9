"""Camera-motion files, as BoT-SORT has them: a frame index, then a 2 x 3 affine map by rows."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.files import File
from trackproof.formats.format import Role
from trackproof.formats.locating import Entry, Source, base_name, located
from trackproof.formats.tables.memory import memory_table
from trackproof.formats.tables.opening import only_table

_COLUMNS = 7


def read_camera_motion(source: Source) -> dict[str, Floats]:
    """Each sequence's ``(frames, 2, 3)`` warps, each from the previous frame's pixels."""
    with located(source, Role.CAMERA_MOTION) as entries:
        return {entry.name: _warps(entry) for entry in entries}


def with_camera_motion(sequences: list[Sequence], source: Source) -> list[Sequence]:
    """Give each sequence the warps of the same name; one file serves one sequence of any name."""
    warps = {base_name(name): each for name, each in read_camera_motion(source).items()}
    if len(warps) == len(sequences) == 1:
        warps = {base_name(sequences[0].name): warps.popitem()[1]}
    return [_with_warps(each, warps.get(base_name(each.name))) for each in sequences]


def _with_warps(sequence: Sequence, warps: Floats | None) -> Sequence:
    if warps is None:
        raise InputError(f"there is no camera motion for {sequence.name}; add its file")
    # The first warp is the video's first frame's, which may have no detection.
    first = min(sequence.first_frame, 1)
    needed = sequence.span.stop - first
    if len(warps) < needed:
        raise InputError(
            f"the camera motion of {sequence.name} covers {len(warps)} frames, not {needed}; give "
            "a row for each frame"
        )
    if sequence.times is not None:
        return sequence.replace(warps=warps[needed - sequence.length : needed])
    return sequence.replace(warps=warps, first_frame=first, length=len(warps))


def _warps(entry: Entry) -> Floats:
    if isinstance(entry.content, File):
        table = only_table(entry.content)
    else:
        table = memory_table("the camera motion", entry.content)
    if len(table) == 0 or table.width != _COLUMNS:
        raise InputError(
            f"{table.origin}: camera motion needs rows of 7 values: a frame index, then a 2 x 3 "
            "affine map by rows"
        )
    frames = table.integers(0, "frame index")
    order = np.argsort(frames, kind="stable")
    misplaced = np.empty(len(table), bool)
    misplaced[order] = frames[order] != np.arange(len(table)) + (frames.min() == 1)
    cause = "frame index {} repeats or follows a gap; give one row for each frame, from 0 or 1"
    table.refuse(misplaced, cause, frames)
    entries = [table.numbers(column, "warp")[order] for column in range(1, _COLUMNS)]
    return np.stack(entries, axis=1).reshape(-1, 2, 3)
