"""Tables whose header names their columns, and the columns that other formats share with them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, boxes_around
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.diagnostics import refuse_corners, refuse_lookalikes, require_identities
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.table import MOT_REQUIRED, Table, render_rows

Columns = dict[str, int]
"""The column that has each meaning."""

CORNERS = ("left", "top", "right", "bottom")
CORNER_AND_SIZE = ("left", "top", "width", "height")
CENTRE_AND_SIZE = ("centre x", "centre y", "width", "height")
CUBOID = ("x", "y", "z", "yaw", "length", "width", "height")
LAST_FRAME = 2**62
# Areas and volumes must not overflow.
LARGEST_COORDINATE = 1e50

_SPELLINGS = {
    "frame": "frame frames frameid frameidx frameindex frameno framenum framenumber fr",
    "id": "id trackid trackerid track objectid objid object targetid identity tid instanceid",
    "left": "left x1 xmin minx xtl tlx",
    "top": "top y1 ymin miny ytl tly",
    "right": "right x2 xmax maxx xbr brx",
    "bottom": "bottom y2 ymax maxy ybr bry",
    "centre x": "cx xc centerx centrex xcenter xcentre",
    "centre y": "cy yc centery centrey ycenter ycentre",
    "x": "x",
    "y": "y",
    "z": "z",
    "width": "width w",
    "height": "height h",
    "length": "length l",
    "yaw": "yaw ry rotationy roty",
    "score": "score conf confidence confidencescore",
    "consider": "consider flag mark notignored active",
    "class": "class classid cls category categoryid label type classname",
    "visibility": "visibility vis visibilityratio",
}
_MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split()}
_DECORATION = re.compile(r"[(\[].*?[)\]]|[\W_]+")
_BOX_PREFIX = re.compile(r"^(bbox|bb|box)")


def meaning_of(name: str) -> str | None:
    """``bb_left``, ``<bb_left>``, ``X1`` and ``Left (px)`` all mean ``left``."""
    return _MEANINGS.get(_BOX_PREFIX.sub("", _DECORATION.sub("", name.casefold())))


def meanings(header: Iterable[str]) -> dict[str, int]:
    """The first column with each meaning."""
    found: dict[str, int] = {}
    for column, name in enumerate(header):
        if meaning := meaning_of(name):
            found.setdefault(meaning, column)
    return found


def columns_of(table: Table) -> Columns:
    return {name: at for name, at in meanings(table.header).items() if at < table.width}


def in_order(names: tuple[str, ...]) -> Columns:
    return {name: column for column, name in enumerate(names)}


def read(table: Table, request: Request) -> Contents | None:
    at = columns_of(table)
    if (shape := shape_of(table, request.role)) is None:
        return None
    if shape == CORNER_AND_SIZE and not at.keys() >= set(shape):
        # Nothing says which point of the box x and y are.
        return read_columns(table, at | {"left": at["x"], "top": at["y"]}, request)
    return read_columns(table, at, request, shape)


def shape_of(table: Table, role: Role) -> tuple[str, ...] | None:
    """The meanings that make up a row's shape, if the header names all that is needed."""
    named = columns_of(table)
    if "frame" not in named or ("id" not in named and role is not Role.DETECTIONS):
        return None
    for shape in (CUBOID, CORNER_AND_SIZE, CORNERS, CENTRE_AND_SIZE):
        if all(name in named for name in shape):
            return shape
    if not {"x", "y"} <= named.keys() or "length" in named:
        return None
    if {"width", "height"} <= named.keys():
        return CORNER_AND_SIZE
    if named.keys() & {"width", "height", "left", "right"} or _has_unknown_box(table, named):
        return None
    return ("x", "y", "z") if "z" in named else ("x", "y")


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


def read_columns(
    table: Table, at: Columns, request: Request, shape: tuple[str, ...] | None = None
) -> Contents:
    """Read columns by their meanings. With no ``shape``, a corner and a size are presumed."""
    rows = frames_and_ids(table, at, request)
    has_sizes = shape is None and not request.trusted
    shape = shape or CORNER_AND_SIZE
    boxes = shapes(table, at, shape)
    require_sizes(table, shape, boxes, np.ones(len(table), bool))
    if has_sizes:
        refuse_corners(table, boxes)
    if shape == CORNER_AND_SIZE:
        for axis in range(2):
            boxes[:, 2 + axis] += boxes[:, axis]
    elif shape == CENTRE_AND_SIZE:
        boxes = boxes_around(boxes[:, :2], boxes[:, 2:])
    rows["boxes"] = boxes

    if request.role is Role.TRUTH:
        flag = at.get("consider", at.get("score"))
        if flag is not None and not table.is_blank(flag):
            rows["ignored"] = table.numbers(flag, "consider flag") == 0
        if _is_given(table, at.get("visibility")):
            rows["visibility"] = table.numbers(at["visibility"], "visibility").copy()
    elif _is_given(table, at.get("score")):
        rows["scores"] = table.numbers(at["score"], "score").copy()
    if _is_given(table, at.get("class")):
        rows["classes"], rows["class_names"] = classes_in(table, at["class"], {})
    require_identities(table, rows, request)
    return Contents(rows, has_sizes=has_sizes)


def frames_and_ids(table: Table, at: Columns, request: Request) -> dict[str, Any]:
    frames = table.integers(at["frame"], "frame")
    table.refuse(
        (frames < 0) | (frames >= LAST_FRAME), "frame {} is out of range; count from 0 or 1", frames
    )
    ids, id_names = np.full(len(table), CLUTTER), dict[int, str]()
    if request.identified and "id" in at:
        ids, id_names = table.labels(at["id"], "ID")
        refuse_lookalikes(table, ids, id_names)
    return {"frames": frames, "ids": ids, "id_names": id_names}


def _is_given(table: Table, column: int | None) -> bool:
    return column is not None and not table.is_blank(column)


def classes_in(table: Table, column: int, known: dict[int, str]) -> tuple[Ints, dict[int, str]]:
    """Class numbers and names. Case does not count, and ``known`` names keep their numbers."""
    labels, texts = table.labels(column, "class")
    if not texts:
        return labels, dict(known)
    names = dict(known)
    numbers = {name.casefold(): number for number, name in names.items()}
    present, rows = np.unique(labels, return_inverse=True)
    renumbered = present.tolist()
    for index, label in enumerate(renumbered):
        if label in texts:
            renumbered[index] = numbers.setdefault(
                texts[label].casefold(), len(names) + 1 if known else label
            )
            names.setdefault(renumbered[index], texts[label])
    return np.array(renumbered)[rows], names


def shapes(table: Table, at: Columns, names: tuple[str, ...]) -> Floats:
    shapes = np.array([table.numbers(at[name], name) for name in names]).T
    if max(shapes.max(), -shapes.min()) > LARGEST_COORDINATE:
        largest = np.abs(shapes).max(axis=1)
        table.refuse(largest > LARGEST_COORDINATE, "{} is too large for a coordinate", largest)
    return shapes


def require_sizes(table: Table, names: tuple[str, ...], shapes: Floats, rows: Bools) -> None:
    for column, name in enumerate(names):
        if name in ("length", "width", "height"):
            cause = f"the {name} is {{}}, and sizes cannot be negative; correct or remove that row"
            table.refuse((shapes[:, column] < 0) & rows, cause, shapes[:, column])
        elif name in ("right", "bottom"):
            opposite = column - BOX_COLUMNS // 2
            cause = (
                f"the {name} edge ({{}}) comes before the {names[opposite]} edge; these columns "
                "take corners, not a width and height"
            )
            table.refuse((shapes[:, column] < shapes[:, opposite]) & rows, cause, shapes[:, column])


def render(sequence: Sequence, role: Role) -> bytes:
    """Points, as CSV with a header."""
    columns = {"frame": sequence.frames, "id": sequence.ids}
    columns |= dict(zip("xyz", sequence.boxes.T, strict=False))
    optional: dict[str, NDArray[Any] | None] = {"class": sequence.classes}
    if role is not Role.TRUTH:
        optional = {"score": sequence.scores} | optional
    elif sequence.ignored is not None:
        optional = {"consider": (~sequence.ignored).astype(np.int64)} | optional
    columns |= {name: values for name, values in optional.items() if values is not None}
    # Points come in any unit, degrees included, so they keep every digit.
    rows = render_rows(",".join(["%r"] * len(columns)) + "\n", list(columns.values()))
    return f"{','.join(columns)}\n".encode() + rows
