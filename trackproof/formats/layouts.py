"""Which column of a table holds what: by its header, or by KITTI's or MOTChallenge's order."""

from dataclasses import dataclass

import numpy as np

from trackproof.core.errors import InputError
from trackproof.formats.headers import meaning_of, meanings
from trackproof.formats.roles import Role
from trackproof.formats.table import Table

CORNERS = ("left", "top", "right", "bottom")
CORNER_AND_SIZE = ("left", "top", "width", "height")
CENTRE_AND_SIZE = ("centre x", "centre y", "width", "height")
CUBOID = ("x", "y", "z", "yaw", "length", "width", "height")
# The fewest and the most columns of a MOTChallenge row.
MOT_REQUIRED, MOT_COLUMNS = 6, 10

_KITTI_CUBOID = ("height", "width", "length", "x", "y", "z", "yaw")
_KITTI = ("frame", "id", "class", "truncation", "occlusion", "alpha", *CORNERS, *_KITTI_CUBOID)
_KITTI_DETECTIONS = ("frame", "class", *CORNERS, "score", *_KITTI_CUBOID, "alpha")
_MOT = ("frame", "id", *CORNER_AND_SIZE, "score", "class", "visibility")


@dataclass(frozen=True)
class Layout:
    """The column of each meaning.

    Attributes:
        shape: The meanings that make up a row's shape.
        by_name: Whether a header said so, which leaves no doubt about corners and sizes.
    """

    columns: dict[str, int]
    shape: tuple[str, ...]
    is_kitti: bool = False
    by_name: bool = False


def layout_of(table: Table, role: Role) -> Layout:
    named = {name: at for name, at in meanings(table.header).items() if at < table.width}
    if table.width in (17, 18) and named.get("class", 2) == 2 and _has_types(table):
        return Layout(_in_order((*_KITTI, "score")[: table.width]), CUBOID, is_kitti=True)
    if table.width == 15 and named.get("class") == 1 and named.get("score") == 6:
        return Layout(_in_order(_KITTI_DETECTIONS), CUBOID, is_kitti=True)
    if layout := _by_name(table, named, role):
        return layout
    _require_mot_order(table, named)
    if table.width in (14, 15) and _has_kitti_detections(table):
        return Layout(_in_order(_KITTI_DETECTIONS[: table.width]), CUBOID, is_kitti=True)
    if table.width in (17, 18) and (np.abs(table.values[4]) <= 3).all():
        raise table.error(0, "these look like KITTI rows, but column 3 must be a type such as Car")
    if table.width < MOT_REQUIRED:
        raise table.error(
            0,
            f"{table.width} columns, but MOTChallenge rows have at least 6 (frame, id, left, top, "
            "width, height); for other columns add a header row, such as 'frame,id,x,y' for points",
        )
    if table.width > 9 and _has_types(table):
        raise table.error(
            0, f"{table.width} columns, but KITTI rows have 17, or 18 with a score; give them all"
        )
    if role is Role.DETECTIONS and "id" not in named:
        _require_id_column(table)
    if (
        role is Role.TRUTH
        and table.width > MOT_REQUIRED
        and not named.keys() & {"consider", "score"}
    ):
        _require_flags(table)
    return Layout(_in_order(_MOT[: _mot_width(table)]), CORNER_AND_SIZE)


def _in_order(names: tuple[str, ...]) -> dict[str, int]:
    return {name: column for column, name in enumerate(names)}


def _has_types(table: Table) -> bool:
    return table.word(2, 0)[:1].isalpha() and table.word(2, 0).casefold() not in ("nan", "inf")


def _has_kitti_detections(table: Table) -> bool:
    classes, left, _, right = table.values[1:5]
    dimensions = np.array(table.values[7:10])
    return bool(
        np.isin(classes, (1, 2, 3)).all()
        and np.mean(right >= left) >= 0.5
        and np.mean(dimensions > 0) >= 0.5
    )


def _by_name(table: Table, named: dict[str, int], role: Role) -> Layout | None:
    if "frame" not in named or ("id" not in named and role is not Role.DETECTIONS):
        return None
    for shape in (CUBOID, CORNER_AND_SIZE, CORNERS, CENTRE_AND_SIZE):
        if all(name in named for name in shape):
            return Layout(named, shape, by_name=True)
    if not {"x", "y"} <= named.keys() or "length" in named:
        return None
    if {"width", "height"} <= named.keys():
        corner = {"left": named["x"], "top": named["y"]}
        return Layout(named | corner, CORNER_AND_SIZE)
    if named.keys() & {"width", "height", "left", "right"} or _has_unknown_box(table, named):
        return None
    return Layout(named, ("x", "y", "z") if "z" in named else ("x", "y"), by_name=True)


def _has_unknown_box(table: Table, named: dict[str, int]) -> bool:
    """Whether numbers of unknown meaning stand where MOTChallenge has a box's width and height."""
    names = table.header[4:MOT_REQUIRED]
    if len(names) < 2 or table.width < MOT_REQUIRED or any(map(meaning_of, names)):
        return False
    # Names in v are a point's velocities.
    if all(name.casefold().startswith("v") for name in names) or table.word(4, 0):
        return False
    if named["x"] < MOT_REQUIRED:
        raise InputError(
            f"{table.origin}: {names[0]!r} and {names[1]!r} may be the size of a box at x, y; if "
            "so name them width and height, and for points remove them"
        )
    return True


def _require_mot_order(table: Table, named: dict[str, int]) -> None:
    """A header that is only partly understood must not contradict the usual order."""
    usual = _in_order(_MOT[:7])
    misplaced = any(named.get(name, at) != at for name, at in usual.items())
    if (
        misplaced
        or (named and table.width < MOT_REQUIRED)
        or named.keys() & {"right", "centre x", "length", "yaw"}
    ):
        raise InputError(
            f"{table.origin}: the header {', '.join(table.header)[:200]!r} does not name every "
            "column that is needed; use frame, id and one of (left, top, width, height), "
            "(x1, y1, x2, y2), (cx, cy, width, height), (x, y) or "
            "(x, y, z, yaw, length, width, height)"
        )


def _require_id_column(table: Table) -> None:
    """Detections need no IDs, so people leave that column out; the score then lands in a size."""
    second, width, height = table.values[1], table.values[4], table.values[5]
    is_score = (height <= 1).all() and (width > 2).all()
    if is_score or (np.abs(second - np.rint(second)) > 0).any():
        raise table.error(
            0,
            "the ID column seems to be left out: MOTChallenge rows are frame, id (-1 will do), "
            "left, top, width, height, score; for other columns add a header row, such as "
            "'frame,x1,y1,x2,y2,score'",
        )


def _require_flags(table: Table) -> None:
    """Classes in the place of the consider flag would have class 0 dropped."""
    flags = table.values[MOT_REQUIRED]
    if (flags == 0).any():
        cause = (
            "column 7 is {} here and 0 elsewhere, but it should be the consider flag, 0 or 1; if "
            "it is a class, add the header row 'frame,id,left,top,width,height,class'"
        )
        table.refuse(flags > 1, cause, flags)


def _mot_width(table: Table) -> int:
    """How many columns count. After the seventh come class and visibility, or a world position."""
    if table.width < 8:
        return table.width
    classes, rest = table.values[7], table.values[8:]
    is_whole = not (np.abs(classes - np.rint(classes)) > 0).any()
    if not is_whole or (classes < -1).any() or any((z != -1).any() for z in rest[1:2]):
        return 7
    is_share = bool(rest) and not ((rest[0] < -1) | (rest[0] > 1.001)).any()
    return 9 if is_share else 8
