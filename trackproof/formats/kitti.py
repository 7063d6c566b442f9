"""KITTI's tracking labels and results, and the detection files that AB3DMOT made usual."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats
from trackproof.core.columns import IMAGE_BOXES
from trackproof.core.errors import InputError
from trackproof.core.geometry import HEIGHT, LENGTH, WIDTH, YAW, Geometry, X, Y, Z, positions, sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.axes import turned_if_z_up
from trackproof.formats.classes import DONT_CARE, KITTI_CLASSES
from trackproof.formats.columns import (
    CORNERS,
    CUBOID,
    classes_in,
    frames_and_ids,
    require_sizes,
    shapes,
)
from trackproof.formats.diagnostics import repeats, require_identities
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.named import shape_of
from trackproof.formats.options import read_options
from trackproof.formats.tables.headers import Columns, in_order
from trackproof.formats.tables.table import Table, or_else, render_rows

KITTI_RATE = 10.0
_KITTI_CUBOID = ("height", "width", "length", "x", "y", "z", "yaw")
_KITTI = ("frame", "id", "class", "truncation", "occlusion", "alpha", *CORNERS, *_KITTI_CUBOID)
_KITTI_DETECTIONS = ("frame", "class", *CORNERS, "score", *_KITTI_CUBOID, "alpha")
_PLACED = ("class", "left", "z")
_MOST_OUT_OF_VIEW = 0.1
_KITTI_NEIGHBOURS = {"Van": "Car", "Person": "Pedestrian", "Person_sitting": "Pedestrian"}
_NOWHERE, _NO_YAW, _NO_ALPHA = -1000, -10, -10
# What KITTI's labels have where there is no cuboid: height, width, length, x, y, z, yaw.
_NO_CUBOID = (-1, -1, -1, _NOWHERE, _NOWHERE, _NOWHERE, _NO_YAW)


def read(table: Table, request: Request) -> Contents | None:
    if (names := _order(table, request.role)) is None:
        return None
    at = in_order(names[: table.width])
    rows = frames_and_ids(table, at, request) | _kitti_columns(table, at, request.role)
    has_no_camera = not (sizes(rows["extras"][IMAGE_BOXES]) > 0).any()
    objects = ~rows["ignored"]
    if (
        has_no_camera
        and objects.any()
        and rows["boxes"].shape[1] == len(CUBOID)
        and not request.trusted
    ):
        rows["boxes"][objects] = turned_if_z_up(table, rows["boxes"][objects])
    is_foreign_run = request.role is Role.RESULTS and not request.trusted
    if is_foreign_run and len(repeats(rows["frames"], rows["ids"])[0]):
        rows |= _ids_by_class(rows)
    require_identities(table, rows, request, every_row=False)
    kept = None if request.trusted else _identified(rows, request.role)
    return Contents(rows, {"first_frame": 0, "frame_rate": KITTI_RATE}, kept)


def _order(table: Table, role: Role) -> tuple[str, ...] | None:
    named = table.meanings
    in_place = all(named.get(name, _KITTI.index(name)) == _KITTI.index(name) for name in _PLACED)
    if table.width in (17, 18) and in_place and _has_types(table):
        return (*_KITTI, "score")
    if table.width == 15 and named.get("class") == 1 and named.get("score") == 6:
        return _KITTI_DETECTIONS
    if shape_of(table, role):
        return None
    if table.width in (14, 15) and _has_kitti_detections(table):
        return _KITTI_DETECTIONS
    if table.width in (17, 18) and (np.abs(table.values[4]) <= 3).all():
        raise table.error(0, "these look like KITTI rows, but column 3 must be a type such as Car")
    if table.width > 9 and not named and _has_types(table) and np.isnan(table.values[2]).all():
        raise table.error(
            0, f"{table.width} columns, but KITTI rows have 17, or 18 with a score; give them all"
        )
    return None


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


def _identified(rows: dict[str, Any], role: Role) -> Bools:
    """KITTI's evaluation drops rows with ID -1, and DontCare rows outside the truth."""
    kept: Bools = (rows["ids"] != CLUTTER) | (role is Role.DETECTIONS)
    regions: Bools = rows["ignored"]
    return kept | regions if role is Role.TRUTH else kept & ~regions


def _kitti_columns(table: Table, at: Columns, role: Role) -> dict[str, Any]:
    classes, class_names = classes_in(table, at["class"], KITTI_CLASSES)
    regions = classes == next(n for n, name in class_names.items() if name == DONT_CARE)
    image_boxes = shapes(table, at, CORNERS)
    is_3d = _has_cuboids(table, at, regions, image_boxes)
    boxes = (
        _cuboids(table, at, regions) if is_3d and not read_options().image_boxes else image_boxes
    )
    # The projection of a cuboid that has left the image is inside out, once clipped.
    if not is_3d or (sizes(image_boxes) < 0).any(axis=1).mean() > _MOST_OUT_OF_VIEW:
        require_sizes(table, CORNERS, image_boxes, np.ones(len(table), bool))
    extras = {IMAGE_BOXES: image_boxes}
    for name, unknown in (("alpha", _NO_ALPHA), ("truncation", 0), ("occlusion", 0)):
        if name in at and name != "alpha" and role is Role.TRUTH:
            extras[name] = table.numbers(at[name], name).copy()
        elif name in at:
            extras[name] = np.nan_to_num(table.values[at[name]], nan=unknown)
    has_scores = "score" in at and role is not Role.TRUTH
    return {
        "boxes": boxes,
        "scores": table.numbers(at["score"], "score").copy() if has_scores else None,
        "classes": classes,
        "class_names": class_names,
        "ignored": regions,
        "extras": extras,
    }


def _has_cuboids(table: Table, at: Columns, regions: Bools, image_boxes: Floats) -> bool:
    """2D trackers fill these columns with KITTI's marks for "unknown", or with anything at all."""
    cuboids = np.nan_to_num([table.values[at[name]][~regions] for name in CUBOID]).T
    is_at_camera = not positions(cuboids).any() and (sizes(image_boxes) > 0).any()
    is_known = (cuboids[:, LENGTH:] > 0).any(axis=1) & ~_is_unknown(cuboids)
    is_unread = np.isnan(table.values[at["length"]]).all() and not table.is_blank(at["length"])
    return bool(regions.all() or is_unread or (is_known.any() and not is_at_camera))


def _is_unknown(cuboids: Floats) -> Bools:
    return np.asarray((cuboids[:, YAW] == _NO_YAW) | (cuboids[:, :YAW] == _NOWHERE).all(axis=1))


def _cuboids(table: Table, at: Columns, regions: Bools) -> Floats:
    try:
        cuboids = shapes(table, at, CUBOID)
        cuboids[regions] = 0
        require_sizes(table, CUBOID, cuboids, ~regions)
        if (unknown := _is_unknown(cuboids)).any():
            cause = f"a yaw of {_NO_YAW} or a place of {_NOWHERE} means that there is no cuboid"
            raise table.error(int(unknown.argmax()), f"{cause}; correct or remove that row")
    except InputError as error:
        raise InputError(f"{error} (--protocol kitti-2d needs only the image boxes)") from error
    return cuboids


def _ids_by_class(columns: dict[str, Any]) -> dict[str, Any]:
    """Give each class its own IDs, as KITTI does: its trackers often count each from the start."""
    names = columns["class_names"]
    numbers = {name: number for number, name in names.items()}
    classes = columns["classes"].copy()
    for neighbour, name in _KITTI_NEIGHBOURS.items():
        classes[classes == numbers[neighbour]] = numbers[name]
    pairs, rows = np.unique(
        np.stack([classes, columns["ids"]], axis=1), axis=0, return_inverse=True
    )
    id_names = {
        index: f"{names.get(number, number)} {columns['id_names'].get(track, track)}"
        for index, (number, track) in enumerate(pairs.tolist())
    }
    return {"ids": np.where(columns["ids"] == CLUTTER, CLUTTER, rows.ravel()), "id_names": id_names}


def is_kitti(sequence: Sequence) -> bool:
    return sequence.geometry is Geometry.CUBOID or (
        sequence.geometry is Geometry.BOX and IMAGE_BOXES in sequence.extras
    )


def render(sequence: Sequence, role: Role) -> bytes:
    extras, types = sequence.extras, _kitti_types(sequence, role)
    if sequence.geometry is Geometry.CUBOID:
        cuboids = sequence.boxes[:, [HEIGHT, WIDTH, LENGTH, X, Y, Z, YAW]]
        cuboids[:, :3] = np.maximum(cuboids[:, :3], 0)
        cuboids[types == DONT_CARE] = _NO_CUBOID
        image_boxes = extras.get(IMAGE_BOXES, np.full((len(sequence), 4), -1))
    else:
        cuboids = np.tile(_NO_CUBOID, (len(sequence), 1))
        corner = sequence.boxes[:, :2]
        image_boxes = np.hstack([corner, np.maximum(sequence.boxes[:, 2:], corner)])
    states = (extras.get(n) if role is Role.TRUTH else None for n in ("truncation", "occlusion"))
    columns = [
        sequence.frames,
        sequence.ids,
        types,
        *(or_else(s, 0, len(sequence)) for s in states),
    ]
    columns += [or_else(extras.get("alpha"), _NO_ALPHA, len(sequence)), *image_boxes.T, *cuboids.T]
    if role is not Role.TRUTH:
        columns.append(or_else(sequence.scores, 1, len(sequence)))
    return render_rows("%d %d %s %g %g" + " %f" * (len(columns) - 5) + "\n", columns)


def _kitti_types(sequence: Sequence, role: Role) -> NDArray[np.str_]:
    if sequence.classes is None:
        return np.full(len(sequence), "Car")
    numbers, rows = np.unique(sequence.classes, return_inverse=True)
    names = []
    for number in numbers.tolist():
        name = re.sub(r"\W+", "_", sequence.class_names.get(number, ""))
        if role is Role.RESULTS and name == "Van":
            # The benchmark's car trackers report vans as cars; as vans, false ones go unpunished.
            name = "Car"
        names.append(name if name[:1].isalpha() else f"Class_{name or number}")
    return np.array(names, np.str_)[rows]
