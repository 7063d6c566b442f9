"""From a table's cells to the columns of a ``Sequence``."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import BOX_COLUMNS, LENGTH, boxes_around, positions, sizes
from trackproof.core.sequence import CLUTTER
from trackproof.formats.classes import DONT_CARE, IMAGE_BOXES, KITTI_CLASSES
from trackproof.formats.layouts import CENTRE_AND_SIZE, CORNER_AND_SIZE, CORNERS, CUBOID, Layout
from trackproof.formats.mistakes import (
    refuse_corners,
    refuse_lookalikes,
    repeats,
    require_identities,
)
from trackproof.formats.roles import Role
from trackproof.formats.table import Table

KITTI_RATE = 10.0
LAST_FRAME = 2**62
# Areas and volumes must not overflow.
LARGEST_COORDINATE = 1e50
_MOST_OUT_OF_VIEW = 0.1
_KITTI_NEIGHBOURS = {"Van": "Car", "Person": "Pedestrian", "Person_sitting": "Pedestrian"}


def parse_columns(
    table: Table, layout: Layout, role: Role, identified: bool, trusted: bool
) -> dict[str, Any]:
    """Arguments for ``Sequence``, with the rows in the table's order.

    A ``trusted`` table is one that trackproof wrote, whose columns are what they seem.
    """
    frames = table.integers(layout.columns["frame"], "frame")
    table.refuse(
        (frames < 0) | (frames >= LAST_FRAME), "frame {} is out of range; count from 0 or 1", frames
    )
    ids, id_names = np.full(len(table), CLUTTER), dict[int, str]()
    if identified and "id" in layout.columns:
        ids, id_names = table.labels(layout.columns["id"], "ID")
        refuse_lookalikes(table, ids, id_names)
    columns: dict[str, Any] = {"frames": frames, "ids": ids, "id_names": id_names}
    if layout.is_kitti:
        columns |= _kitti_columns(table, layout, role)
        if role is Role.RESULTS and not trusted and len(repeats(frames, ids)[0]):
            columns |= _ids_by_class(columns)
    else:
        columns |= _plain_columns(table, layout, role, trusted)
    if identified and not trusted:
        require_identities(table, columns, role, is_kitti=layout.is_kitti)
    return columns


def without_unidentified(columns: dict[str, Any], role: Role) -> dict[str, Any]:
    """Drop what KITTI's evaluation drops: rows with ID -1, and DontCare rows outside the truth."""
    regions = columns["ignored"]
    kept = (columns["ids"] != CLUTTER) | (role is Role.DETECTIONS)
    kept = kept | regions if role is Role.TRUTH else kept & ~regions
    if kept.all():
        return columns
    rows = {name: each[kept] for name, each in columns.items() if isinstance(each, np.ndarray)}
    extras = {name: each[kept] for name, each in columns["extras"].items()}
    return columns | rows | {"extras": extras}


def _plain_columns(table: Table, layout: Layout, role: Role, trusted: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {"boxes": _shapes(table, layout, layout.shape)}
    _require_sizes(table, layout.shape, columns["boxes"], np.ones(len(table), bool))
    if layout.shape == CORNER_AND_SIZE:
        if not (layout.by_name or trusted):
            refuse_corners(table, columns["boxes"])
        for axis in range(2):
            columns["boxes"][:, 2 + axis] += columns["boxes"][:, axis]
    elif layout.shape == CENTRE_AND_SIZE:
        columns["boxes"] = boxes_around(columns["boxes"][:, :2], columns["boxes"][:, 2:])

    at = layout.columns
    if role is Role.TRUTH:
        flag = at.get("consider", at.get("score"))
        if flag is not None and not table.is_blank(flag):
            columns["ignored"] = table.numbers(flag, "consider flag") == 0
        if _is_given(table, at.get("visibility")):
            columns["visibility"] = table.numbers(at["visibility"], "visibility").copy()
    elif _is_given(table, at.get("score")):
        columns["scores"] = table.numbers(at["score"], "score").copy()
    if _is_given(table, at.get("class")):
        columns["classes"], columns["class_names"] = _classes(table, at["class"], {})
    return columns


def _is_given(table: Table, column: int | None) -> bool:
    return column is not None and not table.is_blank(column)


def _kitti_columns(table: Table, layout: Layout, role: Role) -> dict[str, Any]:
    at = layout.columns
    classes, class_names = _classes(table, at["class"], KITTI_CLASSES)
    regions = classes == next(n for n, name in class_names.items() if name == DONT_CARE)
    image_boxes, boxes = _shapes(table, layout, CORNERS), _shapes(table, layout, CUBOID)
    boxes[regions] = 0
    extents = sizes(image_boxes)
    # 2D trackers fill the cuboid's columns with anything, such as a unit cube at the camera.
    is_filler = not positions(boxes).any() and (extents > 0).any()
    is_3d = regions.all() or ((boxes[:, LENGTH:] > 0).any() and not is_filler)
    # The projection of a cuboid that has left the image is inside out, once clipped.
    if not is_3d or (extents < 0).any(axis=1).mean() > _MOST_OUT_OF_VIEW:
        _require_sizes(table, CORNERS, image_boxes, np.ones(len(table), bool))
    if is_3d:
        _require_sizes(table, CUBOID, boxes, ~regions)
    else:
        boxes = image_boxes
    extras = {IMAGE_BOXES: image_boxes} | {
        name: table.numbers(at[name], name).copy()
        for name in ("alpha", "truncation", "occlusion")
        if name in at
    }
    has_scores = "score" in at and role is not Role.TRUTH
    return {
        "boxes": boxes,
        "scores": table.numbers(at["score"], "score").copy() if has_scores else None,
        "classes": classes,
        "class_names": class_names,
        "ignored": regions,
        "extras": extras,
        "frame_rate": KITTI_RATE,
    }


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


def _classes(table: Table, column: int, known: dict[int, str]) -> tuple[Ints, dict[int, str]]:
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


def _shapes(table: Table, layout: Layout, names: tuple[str, ...]) -> Floats:
    shapes = np.array([table.numbers(layout.columns[name], name) for name in names]).T
    if max(shapes.max(), -shapes.min()) > LARGEST_COORDINATE:
        largest = np.abs(shapes).max(axis=1)
        table.refuse(largest > LARGEST_COORDINATE, "{} is too large for a coordinate", largest)
    return shapes


def _require_sizes(table: Table, names: tuple[str, ...], shapes: Floats, rows: Bools) -> None:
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
