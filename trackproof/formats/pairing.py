"""Pairing truth with results or detections, and the mistakes that show only between the two."""

from collections.abc import Iterator

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.camera_motion import with_camera_motion
from trackproof.formats.classes import IMAGE_BOXES, benchmark_of, in_geometry
from trackproof.formats.loading import Loaded, load
from trackproof.formats.locating import Entry, Selection, Source, base_name, located, one_copy
from trackproof.formats.mistakes import CORNERS_REMEDY, may_be_corners
from trackproof.formats.reading import detections_to_follow
from trackproof.formats.roles import Role

Pair = tuple[Sequence, Sequence]

_SAMPLED_ROWS = 100
_ENOUGH_ROWS = 10


def read_pairs(
    truth: Source,
    results: Source,
    class_name: str | None = None,
    *,
    sequences: Selection = None,
    offset: int | None = None,
) -> list[Pair]:
    """Read each sequence's truth and results, unfiltered, over the same frames and by one name.

    Args:
        class_name: Picks the folder where results have one for each class. It removes no row.
        sequences: Only these (names, or a seqmap file). Otherwise all the truth needs results,
            unless the results are a single file.
        offset: Added to the results' frame numbers. Without it, numbering that seems to differ
            from the truth's is refused; 0 says that it does not.
    """
    return list(_pairs(truth, results, Role.RESULTS, class_name, sequences, offset, True))


def read_detection_pairs(
    truth: Source,
    detections: Source,
    class_name: str | None = None,
    *,
    identified: bool = False,
    camera_motion: Source = None,
    sequences: Selection = None,
    offset: int | None = None,
) -> list[Pair]:
    """As ``read_pairs``, with the detections that ``read_detections`` gives; all truth is kept."""
    pairs = _pairs(truth, detections, Role.DETECTIONS, class_name, sequences, offset, identified)
    truths, found = map(list, zip(*pairs, strict=True))
    found = detections_to_follow(found, class_name)
    if camera_motion is not None:
        found = [
            moved.clip(each.first_frame, each.first_frame + each.length)
            for each, moved in zip(found, with_camera_motion(found, camera_motion), strict=True)
        ]
    return list(zip(truths, found, strict=True))


def _pairs(
    truth: Source,
    other: Source,
    role: Role,
    class_name: str | None,
    sequences: Selection,
    offset: int | None,
    identified: bool,
) -> Iterator[Pair]:
    with (
        located(truth, Role.TRUTH, class_name, sequences) as truths,
        located(other, role, class_name) as others,
    ):
        for ours, theirs in _match_names(truths, others, role):
            annotated = load(ours, Role.TRUTH)
            renamed = Entry(ours.name, theirs.content, theirs.is_alone)
            yield _align(annotated, load(renamed, role, identified), role, offset)


def _match_names(truths: list[Entry], others: list[Entry], role: Role) -> list[tuple[Entry, Entry]]:
    if len(truths) == len(others) == 1 and (truths[0].is_alone or others[0].is_alone):
        return [(truths[0], others[0])]
    by_name = {entry.name.casefold(): entry for entry in others}
    by_base = {base_name(entry.name): entry for entry in one_copy(others)}
    detectors = {name.removeprefix(base_name(name)) for name in by_name} - {""}
    exact = {base_name(each.name) for each in truths if each.name.casefold() in by_name}
    copies = {each.name for each in one_copy(truths)}
    pairs, missing = [], []
    for entry in truths:
        name, base = entry.name.casefold(), base_name(entry.name)
        if name in by_name:
            pairs.append((entry, by_name[name]))
        elif entry.name in copies and base not in exact and base in by_base:
            pairs.append((entry, by_base[base]))
        elif name.removeprefix(base) in detectors or (entry.name in copies and base not in exact):
            missing.append(entry.name)
    if missing and not (pairs and others[0].is_alone):
        found = ", ".join(entry.name for entry in others[:5]) + ", ..." * (len(others) > 5)
        raise InputError(
            f"no {role} for {', '.join(missing[:10])}{', ...' * (len(missing) > 10)} (there are "
            f"{role} for {found}); add a file named {missing[0]}.txt, empty if nothing was found, "
            "or choose sequences with --sequences"
        )
    return pairs


def _align(annotated: Loaded, given: Loaded, role: Role, offset: int | None) -> Pair:
    truth, other = _in_one_geometry(annotated.sequence, given.sequence, given.first_place)
    if len(truth) and len(other):
        _refuse_corners(annotated, given)
        _refuse_corners(given, annotated)
        if offset is None:
            _refuse_other_numbering(truth, other, given, role)
    if offset:
        if abs(offset) >= 2**62:
            raise InputError(f"the offset {offset} is out of range")
        other = other.replace(frames=other.frames + offset, first_frame=other.first_frame + offset)
    start, stop = truth.first_frame, truth.first_frame + truth.length
    if len(other):
        lowest, highest = int(other.frames[0]), int(other.frames[-1])
        if annotated.is_bounded and not start <= lowest <= highest < stop:
            place, frame = (
                (given.first_place, lowest) if lowest < start else (given.last_place, highest)
            )
            raise InputError(
                f"{place}: frame {frame}{' (after the offset)' * bool(offset)} is outside "
                f"{truth.name}, which has frames {start} to {stop - 1}; are these the {role} of "
                "another sequence, or numbered otherwise (see --offset)?"
            )
        start, stop = min(start, lowest), max(stop, highest + 1)
    frames = {"first_frame": start, "length": stop - start}
    if (truth.first_frame, truth.length) != (start, stop - start):
        truth = truth.replace(**frames, times=None, warps=None)
    same_frames = (other.first_frame, other.length) == (start, stop - start)
    return truth, other.replace(
        **frames,
        frame_rate=truth.frame_rate or other.frame_rate,
        image_size=truth.image_size or other.image_size,
        times=other.times if same_frames and other.times is not None else truth.times,
        warps=other.warps if same_frames else None,
    )


def _in_one_geometry(truth: Sequence, other: Sequence, place: str) -> Pair:
    if len(other) == 0:
        labels = {"classes": None if truth.classes is None else other.ids}
        extras = {name: values[:0] for name, values in truth.extras.items()}
        return truth, other.replace(
            boxes=truth.boxes[:0], extras=extras, class_names=truth.class_names, **labels
        )
    if len(truth) == 0:
        return truth.replace(boxes=other.boxes[:0]), other
    if truth.boxes.shape[1] == other.boxes.shape[1]:
        return truth, other
    flat = Geometry.BOX
    if all(each.geometry is flat or benchmark_of(each) == "kitti" for each in (truth, other)):
        return in_geometry(truth, flat), in_geometry(other, flat)
    if other.geometry is Geometry.POINT and positions(truth.boxes).shape[1] == other.boxes.shape[1]:
        return in_geometry(truth, Geometry.POINT), other
    raise InputError(
        f"{place}: a {other.geometry} of {other.boxes.shape[1]} numbers cannot be compared with "
        f"the truth's {truth.geometry} of {truth.boxes.shape[1]}; give both in one format"
    )


def _refuse_corners(suspect: Loaded, witness: Loaded) -> None:
    """Refuse boxes that are far larger than the other file's, but fit them if read as corners."""
    if not suspect.has_sizes or witness.sequence.geometry is not Geometry.BOX:
        return
    boxes, others = (
        each.boxes[:: len(each) // 1000 + 1] for each in (suspect.sequence, witness.sequence)
    )
    extents = sizes(boxes)
    if not may_be_corners(np.hstack([boxes[:, :2], extents])):
        return
    with np.errstate(all="ignore"):
        usual = np.median(sizes(others).prod(axis=1))
        as_sizes = np.median(extents.prod(axis=1)) / usual
        as_corners = np.median((extents - boxes[:, :2]).prod(axis=1)) / usual
    if as_sizes > 4 and 0.5 < as_corners < 2:
        raise InputError(
            f"{suspect.first_place}: the widths and heights seem to be right and bottom edges: as "
            f"sizes they give {as_sizes:.0f} times the area of the other file's boxes; "
            f"{CORNERS_REMEDY}"
        )


def _refuse_other_numbering(truth: Sequence, other: Sequence, given: Loaded, role: Role) -> None:
    lowest, highest = int(other.frames[0]), int(other.frames[-1])
    first, last = truth.first_frame, truth.first_frame + truth.length - 1
    place, shift = given.first_place, 0
    if lowest == 0 < first:
        shift = first if highest < first else 1
        cause = f"the {role} start at frame 0, but the truth at frame {first}"
    elif highest < first or lowest > last:
        shift = first - lowest
        cause = f"the {role} have frames {lowest} to {highest}, but the truth {first} to {last}"
    elif first == 0 < lowest and (
        _fits_better(truth, other, -1) or (highest == last + 1 and IMAGE_BOXES not in other.extras)
    ):
        shift, cause = -1, f"the {role} seem to be numbered from 1, but the truth is from 0"
    elif first > 0 and highest < last and _fits_better(truth, other, 1):
        shift, cause = 1, f"the {role} fit the truth one frame later, as if numbered from 0"
    if shift:
        raise InputError(
            f"{place}: {cause}; pass --offset {shift} to add {shift} to their frame numbers, or "
            "--offset 0 if these are right"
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
