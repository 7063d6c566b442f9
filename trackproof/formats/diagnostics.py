"""Mistakes that would otherwise be scored as if they were meant.

Some show in one file, and others only when results or detections are laid beside the truth.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, X1, X2, Y1, Y2, Geometry, positions, sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.format import Provenance, Request, Role
from trackproof.formats.options import read_options
from trackproof.formats.table import Table

CORNERS_REMEDY = (
    "write left, top, width, height, or add the header row 'frame,id,x1,y1,x2,y2' (if they are "
    "sizes after all, 'frame,id,left,top,width,height')"
)
_ENOUGH_ROWS = 20
_ODD_MULTIPLIER = 0x1E3779B97F4A7C15
_SAMPLED_ROWS = 1000
_COMPARISONS = 50_000
# Boxes in shares of the image stay below the first, and boxes in pixels are larger than the second.
_LARGEST_SHARE, _SMALLEST_PIXELS = 2, 4
_ENOUGH_TO_COMPARE = 10


def require_identities(
    table: Table, columns: dict[str, Any], request: Request, every_row: bool = True
) -> None:
    """Refuse a detector's output where tracks or identified detections are needed."""
    if request.trusted or not request.identified:
        return
    nameless = columns["ids"] == CLUTTER
    needed = ~columns["ignored"] if "ignored" in columns else np.ones(len(table), bool)
    remedy = {
        Role.TRUTH: "give annotations of tracks (gt.txt, label_02, or CVAT for video)",
        Role.DETECTIONS: "match them to the truth to identify them",
        Role.RESULTS: "run a tracker on them first, with 'trackproof track'",
    }[request.role]
    if nameless.all() and needed.any():
        raise table.error(0, f"no row has an ID (all are -1), so these are detections; {remedy}")
    if _are_ranks(columns):
        raise table.error(
            0,
            "the second column numbers each frame's rows by falling score and follows no object, "
            f"so these are detections; {remedy}",
        )
    if every_row and request.role is not Role.DETECTIONS:
        cause = "ID {} means 'no identity'; give the row an ID or remove it (an unconfirmed track?)"
        table.refuse(nameless & needed, cause, columns["ids"])


def _are_ranks(columns: dict[str, Any]) -> bool:
    frames, ids, boxes = columns["frames"], columns["ids"], columns["boxes"]
    if len(ids) < _ENOUGH_ROWS or columns.get("scores") is None or boxes.shape[1] != BOX_COLUMNS:
        return False
    same_frame = frames[1:] == frames[:-1]
    if not np.array_equal(ids[1:], np.where(same_frame, ids[:-1] + 1, ids[0])):
        return False
    falls = -np.diff(columns["scores"])[same_frame]
    if (falls < 0).any() or not falls.any():
        return False
    order = np.lexsort((frames, ids))
    before, after = boxes[order[:-1]], boxes[order[1:]]
    apart = (before[:, [X2, Y2]] < after[:, [X1, Y1]]) | (after[:, [X2, Y2]] < before[:, [X1, Y1]])
    jumps = apart.any(axis=1)[np.diff(ids[order]) == 0]
    return bool(len(jumps) >= _ENOUGH_ROWS and jumps.mean() > 0.25)


def refuse_lookalikes(table: Table, ids: Ints, id_names: dict[int, str]) -> None:
    """Refuse names that differ only in case, which may be one object or two."""
    spellings: dict[str, str] = {}
    for number, name in id_names.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise table.error(
                int((ids == number).argmax()),
                f"the IDs {name!r} and {other!r} differ only in case; spell them alike if they "
                "are one object, and otherwise rename one",
            )


def repeats(frames: Ints, ids: Ints) -> tuple[Ints, Ints]:
    """The pairs of rows, earlier and later, that have the same frame and ID."""
    # Sorting one hash is several times as fast as sorting by two keys, and most files are sound.
    hashes = (frames * _ODD_MULTIPLIER + ids)[ids != CLUTTER]
    hashes.sort()
    order = np.lexsort((ids, frames)) if (hashes[1:] == hashes[:-1]).any() else ids[:0]
    earlier, later = order[:-1], order[1:]
    same = (frames[earlier] == frames[later]) & (ids[earlier] == ids[later])
    same &= ids[later] != CLUTTER
    return earlier[same], later[same]


def refuse_repeats(table: Table, columns: dict[str, Any], allow_slips: bool) -> None:
    """Refuse an ID that comes twice in one frame; with ``allow_slips``, only a whole second run."""
    frames, ids = columns["frames"], columns["ids"]
    earlier, later = repeats(frames, ids)
    if len(later) == 0:
        return
    first, second = int(earlier[later.argmin()]), int(later.min())
    identity = columns["id_names"].get(int(ids[second]), int(ids[second]))
    remedy = "an ID names one object, so renumber or remove one of them"
    if (restart := _restart(frames, earlier, later)) is not None:
        remedy = (
            f"a second run seems to have been appended from {table.line(restart)}, so keep only one"
        )
    elif allow_slips:
        return
    raise table.error(
        second,
        f"ID {identity!r} is in frame {frames[second]} twice, here and on {table.line(first)}; "
        f"{remedy}",
    )


def _restart(frames: Ints, earlier: Ints, later: Ints) -> int | None:
    """The row where the frames start again, if much of what follows repeats what went before."""
    drops = np.flatnonzero(frames[1 : later.min() + 1] < frames[: later.min()]) + 1
    if len(drops) == 0:
        return None
    restart = int(drops[-1])
    repeated = np.count_nonzero(earlier < restart)
    return restart if repeated >= max(2, min(restart, len(frames) - restart) / 10) else None


def may_be_corners(left_top_size: Floats) -> bool:
    """Whether every width exceeds its left edge and every height its top, as corners would."""
    left, top, width, height = left_top_size.T
    return bool((width > left).all() and (height > top).all())


def refuse_corners(table: Table, left_top_size: Floats) -> None:
    """Refuse widths that follow the left edge across the image, as only a right edge does."""
    if len(left_top_size) < _ENOUGH_ROWS or not may_be_corners(left_top_size):
        return
    left, _, width, _ = left_top_size.T
    with np.errstate(all="ignore"):
        follows = np.std(left) > max(2 * np.std(width - left), np.median(width - left))
    if follows:
        raise table.error(
            0,
            "the widths and heights seem to be right and bottom edges, for they grow with the "
            f"left and top ones throughout the file; {CORNERS_REMEDY}",
        )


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


def are_shares(sequence: Sequence) -> bool:
    """Whether boxes are too small, and too near the origin, to be in pixels."""
    if sequence.geometry is not Geometry.BOX or len(sequence) == 0:
        return False
    boxes = sequence.boxes
    is_near = boxes[0].max() <= _LARGEST_SHARE and 0 < boxes.max() <= _LARGEST_SHARE
    return bool(is_near and np.median(sizes(boxes)) < 1)


def size_needed(source: Provenance) -> InputError:
    return InputError(
        f"{source.first_place}: the boxes are in shares of the image, and no file states its size; "
        "pass --image-size WIDTHxHEIGHT, as in 1920x1080"
    )


def refuse_shares(suspect: Sequence, source: Provenance, witness: Sequence) -> None:
    """Refuse boxes in shares of the image beside boxes in pixels."""
    if are_shares(suspect) and np.median(sizes(witness.boxes)) > _SMALLEST_PIXELS:
        raise size_needed(source)


def refuse_other_classes(
    pairs: list[tuple[Sequence, Sequence]], only: tuple[str, ...] | None
) -> None:
    """Refuse a class whose rows all lie on objects of another, which is never called by its name.

    That is how two names or numbers for one class show. With ``only``, just those classes count.
    """
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    paired, settled = set(), {name.casefold() for pair in read_options().map_class for name in pair}
    for truth, other in pairs:
        # A name of the truth's means the same in the results, however wrongly they use it.
        settled |= {name.casefold() for name in truth.class_names.values()}
        for theirs, ours in _classes_on_objects(truth, other):
            name = other.class_names.get(theirs, str(theirs)).casefold()
            own = truth.class_names.get(ours, str(ours)).casefold()
            votes[name][own] += 1
            if name == own or (theirs == ours and not other.class_names):
                paired.add(own)
    renamings = {}
    for name, counts in votes.items():
        [(usual, count)] = counts.most_common(1)
        is_clear = count >= max(_ENOUGH_TO_COMPARE, 0.9 * counts.total())
        if is_clear and usual not in paired and name not in settled:
            renamings[name] = usual
    if renamings and (only is None or {*renamings, *renamings.values()} & set(only)):
        name, usual = next(iter(renamings.items()))
        raise InputError(
            f"what the results call {name!r}, the truth calls {usual!r}; pass --map-class "
            f"{shlex.quote(','.join(map('='.join, renamings.items())))} if they are the same, or "
            f"--map-class {shlex.quote(f'{name}={name}')} if they are not"
        )


def _classes_on_objects(truth: Sequence, other: Sequence) -> Iterator[tuple[int, int]]:
    """For some rows of ``other`` that lie on an object, their class and the object's."""
    truth = truth if truth.ignored is None else truth.select(~truth.ignored)
    if truth.classes is None or other.classes is None or not (len(truth) and len(other)):
        return
    rows = sample_rows(truth, other)
    frames, boxes = other.frames[rows], other.boxes[rows]
    owners, objects, distances = _distances(truth, frames, positions(boxes))
    near = distances == nearest_distances(truth, frames, positions(boxes))[owners]
    near &= distances < sizes(boxes).min(axis=1, initial=np.inf)[owners] / 4
    theirs, ours = other.classes[rows[owners[near]]], truth.classes[objects[near]]
    yield from zip(theirs.tolist(), ours.tolist(), strict=True)


def refuse_other_columns(truth: Sequence, other: Sequence, source: Provenance) -> None:
    """Refuse boxes that miss the truth as they stand, but fit it if two columns are read anew."""
    if not source.has_sizes or len(other) < _ENOUGH_TO_COMPARE:
        return
    rows = sample_rows(truth, other)
    frames, ids, boxes = other.frames[rows], other.ids[rows], other.boxes[rows]
    reach = sizes(boxes).min(axis=1) / 4

    def share_on_objects(frames: Ints, points: Floats) -> float:
        return float(np.mean(nearest_distances(truth, frames, points) < reach))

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


def sample_rows(truth: Sequence, other: Sequence) -> Ints:
    """Rows of ``other``, evenly spread: the fewer, the more objects each is compared with."""
    crowd = np.diff(np.flatnonzero(np.diff(truth.frames, prepend=-1, append=-1))).max(initial=1)
    count = max(1, min(_SAMPLED_ROWS, _COMPARISONS // crowd))
    return np.arange(0, len(other), len(other) // count + 1)


def nearest_distances(truth: Sequence, frames: Ints, points: Floats) -> Floats:
    """From each point to the nearest object in its frame; infinite where there is none."""
    owners, _, distances = _distances(truth, frames, points)
    nearest = np.full(len(frames), np.inf)
    np.minimum.at(nearest, owners, distances)
    return nearest


def _distances(truth: Sequence, frames: Ints, points: Floats) -> tuple[Ints, Ints, Floats]:
    """Each point, each object in its frame, and how far apart they are."""
    starts = np.searchsorted(truth.frames, frames)
    counts = np.searchsorted(truth.frames, frames, side="right") - starts
    owners = np.repeat(np.arange(len(frames)), counts)
    candidates = np.arange(counts.sum()) + (starts - counts.cumsum() + counts)[owners]
    gaps = positions(truth.boxes.take(candidates, axis=0)) - points.take(owners, axis=0)
    return owners, candidates, np.linalg.norm(gaps, axis=1)
