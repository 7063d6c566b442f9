"""Mistakes that show in one file, and would otherwise be scored as if they were meant."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, X1, X2, Y1, Y2, Geometry, sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.format import Provenance, Request, Role
from trackproof.formats.tables.table import Table

CORNERS_REMEDY = (
    "write left, top, width, height, or add the header row 'frame,id,x1,y1,x2,y2' (if they are "
    "sizes after all, 'frame,id,left,top,width,height')"
)
_ENOUGH_ROWS = 20
_ODD_MULTIPLIER = 0x1E3779B97F4A7C15
_LARGEST_SHARE = 2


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
    for outer, inner in ((ids, frames), (frames, ids)):
        # Most files are in the order of their IDs or their frames, which shows at once.
        is_sorted = (outer[1:] >= outer[:-1]).all()
        if is_sorted and ((outer[1:] > outer[:-1]) | (inner[1:] > inner[:-1])).all():
            return ids[:0], ids[:0]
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


def are_corners(left_top_size: Floats) -> bool:
    """Whether widths follow the left edge across the image, as only a right edge does."""
    left, _, width, _ = left_top_size.T
    with np.errstate(all="ignore"):
        follows = np.std(left) > max(2 * np.std(width - left), np.median(width - left))
    return len(left) >= _ENOUGH_ROWS and bool(follows)


def refuse_corners(table: Table, left_top_size: Floats) -> None:
    if may_be_corners(left_top_size) and are_corners(left_top_size):
        raise table.error(
            0,
            "the widths and heights seem to be right and bottom edges, for they grow with the "
            f"left and top ones throughout the file; {CORNERS_REMEDY}",
        )


def are_shares(sequence: Sequence) -> bool:
    """Whether boxes are too small, and too near the origin, to be in pixels."""
    if sequence.geometry is not Geometry.BOX or len(sequence) == 0:
        return False
    boxes = sequence.boxes
    is_near = boxes[0].max() <= _LARGEST_SHARE and 0 < boxes.max() <= _LARGEST_SHARE
    return bool(is_near and np.median(sizes(boxes)) < 1)


def size_needed(source: Provenance, fitting: Floats | None = None) -> InputError:
    hint = ", as in 1920x1080"
    if fitting is not None:
        hint = " (they fit the other file at about {:.0f}x{:.0f})".format(*fitting)
    return InputError(
        f"{source.first_place}: the boxes are in shares of the image, and no file states its size; "
        f"pass --image-size WIDTHxHEIGHT{hint}"
    )
