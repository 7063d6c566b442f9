"""Mistakes that show only when results or detections are laid beside the truth."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import IMAGE_BOXES
from trackproof.formats.loading import Provenance
from trackproof.formats.mistakes import CORNERS_REMEDY, may_be_corners
from trackproof.formats.roles import Role

_SAMPLED_ROWS = 1000
_COMPARISONS = 50_000
_ENOUGH_ROWS = 10
# Boxes in shares of the image stay below the first, and boxes in pixels are larger than the second.
_LARGEST_SHARE, _SMALLEST_PIXELS = 2, 4


def refuse_oversized(suspect: Sequence, source: Provenance, witness: Sequence) -> None:
    """Refuse boxes that are far larger than the other file's, but fit them if read as corners."""
    if not source.has_sizes or witness.geometry is not Geometry.BOX:
        return
    boxes, others = (each.boxes[:: len(each) // _SAMPLED_ROWS + 1] for each in (suspect, witness))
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


def refuse_shares(suspect: Sequence, source: Provenance, witness: Sequence) -> None:
    """Refuse boxes in shares of the image beside boxes in pixels."""
    if suspect.geometry is not Geometry.BOX or not 0 < suspect.boxes.max() <= _LARGEST_SHARE:
        return
    if np.median(sizes(witness.boxes)) > _SMALLEST_PIXELS and sizes(suspect.boxes).max() < 1:
        raise InputError(
            f"{source.first_place}: the boxes seem to be in shares of the image, but the other "
            "file's in pixels; multiply them by the image's width and height"
        )


def refuse_other_columns(truth: Sequence, other: Sequence, source: Provenance) -> None:
    """Refuse boxes that miss the truth as they stand, but fit it if two columns are read anew."""
    if not source.has_sizes or len(other) < _ENOUGH_ROWS:
        return
    rows = _sample(truth, other)
    frames, ids, boxes = other.frames[rows], other.ids[rows], other.boxes[rows]
    reach = sizes(boxes).min(axis=1) / 4

    def share_on_objects(frames: Ints, points: Floats) -> float:
        return float(np.mean(_distances(truth, frames, points) < reach))

    if (as_given := share_on_objects(frames, positions(boxes))) > 0.25:
        return
    for reading, cause, header in (
        ((frames, boxes[:, :2]), "columns 3 and 4 seem to be centres", "frame,id,cx,cy,w,h"),
        ((ids, positions(boxes)), "the ID seems to come before the frame", "id,frame,x,y,w,h"),
    ):
        if share_on_objects(*reading) > as_given + 0.4:
            raise InputError(
                f"{source.first_place}: {cause}, for only then do the boxes fit the truth; add "
                f"the header row '{header}' (if they are as MOTChallenge has them, "
                "'frame,id,left,top,width,height')"
            )


def refuse_other_numbering(
    truth: Sequence, other: Sequence, source: Provenance, role: Role
) -> None:
    """Refuse frames that seem to be counted from another start than the truth's."""
    lowest, highest = int(other.frames[0]), int(other.frames[-1])
    first, last = truth.first_frame, truth.first_frame + truth.length - 1
    # KITTI trackers often run one frame past the labels, so there that alone proves nothing.
    overruns = highest == last + 1 and (lowest == 1 or IMAGE_BOXES not in other.extras)

    def beats(shift: int, rival: int) -> bool:
        return _fits_better(truth, other, shift, rival)

    def fits_best(shift: int) -> bool:
        # Boxes that are a little off, on objects that all go one way, fit any further shift too.
        return source.is_foreign and beats(shift, 0) and not beats(2 * shift, shift)

    if highest < first or lowest > last:
        from_start = first - min(lowest, 1)
        shift = from_start if highest + from_start <= last else first - lowest
        cause = f"the {role} have frames {lowest} to {highest}, but the truth {first} to {last}"
    elif lowest == 0 < first and (first == 1 or not beats(0, 1)):
        shift, cause = 1, f"the {role} are numbered from 0, but the truth from {first}"
    elif first == 0 < lowest and ((overruns and not beats(0, -1)) or fits_best(-1)):
        shift, cause = -1, f"the {role} seem to be numbered from 1, but the truth is from 0"
    elif first > 0 and highest < last and fits_best(1):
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


def _sample(truth: Sequence, other: Sequence) -> Ints:
    """Rows of ``other``, evenly spread: the fewer, the more objects each is compared with."""
    crowd = np.diff(np.flatnonzero(np.diff(truth.frames, prepend=-1, append=-1))).max(initial=1)
    count = max(1, min(_SAMPLED_ROWS, _COMPARISONS // crowd))
    return np.arange(0, len(other), len(other) // count + 1)


def _fits_better(truth: Sequence, other: Sequence, shift: int, rival: int) -> bool:
    """A sign test: do most rows that are on an object lie nearer to it under ``shift``?

    No shift beats the right numbering, for any tracker tried on MOT17 and KITTI.
    """
    rows = _sample(truth, other)
    frames, boxes = other.frames[rows], other.boxes[rows]
    now, later = (_distances(truth, frames + step, positions(boxes)) for step in (rival, shift))
    on_object = np.minimum(now, later) < sizes(boxes).min(axis=1, initial=np.inf) / 2
    votes = (later < now)[on_object & np.isfinite(now + later) & (now != later)]
    # Three standard errors above a coin's share, and for large samples a margin besides.
    return len(votes) > 0 and bool(votes.mean() > 0.5 + max(0.05, 1.5 / np.sqrt(len(votes))))


def _distances(truth: Sequence, frames: Ints, points: Floats) -> Floats:
    """From each point to the nearest object in its frame; infinite where there is none."""
    starts = np.searchsorted(truth.frames, frames)
    counts = np.searchsorted(truth.frames, frames, side="right") - starts
    owners = np.repeat(np.arange(len(frames)), counts)
    candidates = np.arange(counts.sum()) + (starts - counts.cumsum() + counts)[owners]
    gaps = positions(truth.boxes.take(candidates, axis=0)) - points.take(owners, axis=0)
    nearest = np.full(len(frames), np.inf)
    np.minimum.at(nearest, owners, np.linalg.norm(gaps, axis=1))
    return nearest
