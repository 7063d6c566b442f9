"""Mistakes that show only when results or detections are laid beside the truth."""

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import IMAGE_BOXES
from trackproof.formats.loading import Provenance
from trackproof.formats.mistakes import CORNERS_REMEDY, may_be_corners
from trackproof.formats.roles import Role

_SAMPLED_BOXES = 1000
_SAMPLED_ROWS = 100
_ENOUGH_ROWS = 10


def refuse_oversized(suspect: Sequence, source: Provenance, witness: Sequence) -> None:
    """Refuse boxes that are far larger than the other file's, but fit them if read as corners."""
    if not source.has_sizes or witness.geometry is not Geometry.BOX:
        return
    boxes, others = (each.boxes[:: len(each) // _SAMPLED_BOXES + 1] for each in (suspect, witness))
    extents = sizes(boxes)
    if not may_be_corners(np.hstack([boxes[:, :2], extents])):
        return
    with np.errstate(all="ignore"):
        usual = np.median(sizes(others).prod(axis=1))
        as_sizes = np.median(extents.prod(axis=1)) / usual
        as_corners = np.median((extents - boxes[:, :2]).prod(axis=1)) / usual
    if as_sizes > 4 and 0.5 < as_corners < 2:
        raise InputError(
            f"{source.first_place}: the widths and heights seem to be right and bottom edges: as "
            f"sizes they give {as_sizes:.0f} times the area of the other file's boxes; "
            f"{CORNERS_REMEDY}"
        )


def refuse_other_numbering(
    truth: Sequence, other: Sequence, source: Provenance, role: Role
) -> None:
    """Refuse frames that seem to be counted from another start than the truth's."""
    lowest, highest = int(other.frames[0]), int(other.frames[-1])
    first, last = truth.first_frame, truth.first_frame + truth.length - 1
    # KITTI trackers often run one frame past the labels, so there that frame proves nothing.
    overruns = highest == last + 1 and IMAGE_BOXES not in other.extras
    if highest < first or lowest > last:
        from_start = first - min(lowest, 1)
        shift = from_start if highest + from_start <= last else first - lowest
        cause = f"the {role} have frames {lowest} to {highest}, but the truth {first} to {last}"
    elif lowest == 0 < first:
        shift, cause = 1, f"the {role} are numbered from 0, but the truth from {first}"
    elif first == 0 < lowest and (
        overruns or (source.is_foreign and _fits_better(truth, other, -1))
    ):
        shift, cause = -1, f"the {role} seem to be numbered from 1, but the truth is from 0"
    elif first > 0 and highest < last and source.is_foreign and _fits_better(truth, other, 1):
        shift, cause = 1, f"the {role} fit the truth one frame later, as if numbered from 0"
    else:
        return
    raise InputError(
        f"{source.first_place}: {cause}; pass --offset {shift} to add {shift} to their frame "
        "numbers, or --offset 0 if these are right"
    )


def refuse_stray_frames(truth: Sequence, other: Sequence, source: Provenance, role: Role) -> None:
    """Refuse rows outside a truth whose frames are stated."""
    first, last = truth.first_frame, truth.first_frame + truth.length - 1
    for place, frame in (
        (source.first_place, other.frames[0]),
        (source.last_place, other.frames[-1]),
    ):
        if not first <= frame <= last:
            raise InputError(
                f"{place}: this row falls in frame {frame}, but {truth.name} has frames {first} to "
                f"{last}; are these the {role} of another sequence, or numbered otherwise (see "
                "--offset)?"
            )


def _fits_better(truth: Sequence, other: Sequence, shift: int) -> bool:
    """Whether most of a sample of rows lie much nearer to the truth ``shift`` frames later."""
    rows = np.arange(0, len(other), len(other) // _SAMPLED_ROWS + 1)
    distances = np.full((2, len(rows)), np.inf)
    for nearest, step in zip(distances, (0, shift), strict=True):
        frames = other.frames[rows] + step
        starts = np.searchsorted(truth.frames, frames)
        counts = np.searchsorted(truth.frames, frames, side="right") - starts
        owners = np.repeat(np.arange(len(rows)), counts)
        candidates = np.arange(counts.sum()) + (starts - counts.cumsum() + counts)[owners]
        with np.errstate(all="ignore"):
            gaps = positions(truth.boxes[candidates]) - positions(other.boxes[rows])[owners]
            np.minimum.at(nearest, owners, np.linalg.norm(gaps, axis=1))
    unshifted, shifted = distances[:, np.isfinite(distances).all(axis=0)]
    return bool(len(shifted) >= _ENOUGH_ROWS and np.mean(shifted < unshifted / 3) > 0.6)
