"""Reading columns by their meanings, which every format does once it knows where they are."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.columns import REGIONS
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, YAW, boxes_around, positions
from trackproof.core.sequence import CLUTTER
from trackproof.formats.axes import require_camera_axes, turned_cuboids, turned_vectors
from trackproof.formats.diagnostics import refuse_corners, refuse_lookalikes, require_identities
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.options import CAMERA, read_options
from trackproof.formats.stamps import frames_by_time, seconds_in
from trackproof.formats.tables.headers import Columns
from trackproof.formats.tables.table import Table

CORNERS = ("left", "top", "right", "bottom")
CORNER_AND_SIZE = ("left", "top", "width", "height")
CENTRE_AND_SIZE = ("centre x", "centre y", "width", "height")
CUBOID = ("x", "y", "z", "yaw", "length", "width", "height")
LAST_FRAME = 2**62
# Areas and volumes must not overflow.
LARGEST_COORDINATE = 1e50


def read_columns(
    table: Table,
    at: Columns,
    request: Request,
    shape: tuple[str, ...] | None = None,
    regions: Bools | None = None,
) -> Contents:
    """Read columns by their meanings. With no ``shape``, a corner and a size are presumed.

    ``regions`` marks the rows of truth that are not objects, but places where nothing is scored.
    """
    rows = frames_and_ids(table, at, request)
    has_sizes = shape is None and not request.trusted
    shape = shape or CORNER_AND_SIZE
    boxes = shapes(table, at, shape)
    require_sizes(table, shape, boxes, np.ones(len(table), bool))
    if has_sizes:
        refuse_corners(table, boxes)
    if shape == CUBOID:
        boxes[:, YAW] = _radians(table, at["yaw"], boxes[:, YAW])
    axes = read_options().axes if "z" in shape and not request.trusted else CAMERA
    is_turned = axes not in (None, CAMERA)
    if shape == CORNER_AND_SIZE:
        for axis in range(2):
            boxes[:, 2 + axis] += boxes[:, axis]
    elif shape == CENTRE_AND_SIZE:
        boxes = boxes_around(boxes[:, :2], boxes[:, 2:])
    elif axes and is_turned:
        boxes = turned_cuboids(boxes, axes) if shape == CUBOID else turned_vectors(boxes)
    elif shape == CUBOID and axes is None:
        require_camera_axes(table, boxes)
    rows["boxes"] = boxes
    upright = "z" if is_turned else "y" if shape == CUBOID else None
    rows |= motion(table, at, request.role, positions(boxes[:1]).shape[1], upright)

    if request.role is Role.TRUTH:
        rows |= _states(table, at, rows["ids"], regions)
    elif _is_given(table, at.get("score")):
        rows["scores"] = _scores(table, at["score"], request.role)
    rows |= _named_classes(table, at, request.role)
    require_identities(table, rows, request)
    return Contents(
        rows,
        kept=~table.flags(at["outside"], "outside flag")
        if _is_given(table, at.get("outside"))
        else None,
        time_column=at.get("time"),
        has_sizes=has_sizes,
        by_time="frame" not in at,
        is_turned=is_turned and shape == CUBOID,
        has_class_numbers=bool(rows.get("class_names")) and table.is_numeric(at["class"]),
    )


def _radians(table: Table, column: int, yaws: Floats) -> Floats:
    if "deg" in table.header[column].casefold():
        return np.radians(yaws)
    if "rad" not in table.header[column].casefold() and np.mean(np.abs(yaws) > 4 * np.pi) > 0.1:
        cause = "the yaw {} seems to be in degrees; name that column yaw_deg, or else yaw_rad"
        table.refuse(np.abs(yaws) > 4 * np.pi, cause, yaws)
    return yaws


def _states(table: Table, at: Columns, ids: Ints, regions: Bools | None) -> dict[str, Any]:
    """Which rows of truth are to be ignored, and how much of each object can be seen."""
    states: dict[str, Any] = {}
    flag = at.get("consider", at.get("score"))
    if flag is not None and _is_given(table, flag):
        states["ignored"] = ~table.flags(flag, "consider flag")
    if _is_given(table, at.get("ignore")):
        states["ignored"] = states.get("ignored", False) | table.flags(at["ignore"], "ignore flag")
    if _is_given(table, at.get("region")):
        regions = table.flags(at["region"], "crowd flag")
    if regions is not None and regions.any():
        states["ignored"] = states.get("ignored", False) | regions
        states |= {"ids": np.where(regions, CLUTTER, ids), "extras": {REGIONS: regions}}
    if _is_given(table, at.get("visibility")):
        visibility = table.numbers_or_nan(at["visibility"], "visibility")
        states["visibility"] = np.nan_to_num(visibility, nan=1.0)
    return states


def _scores(table: Table, column: int, role: Role) -> Floats:
    """A track that coasts may have no score, and then counts as the least sure."""
    if role is Role.DETECTIONS:
        return table.numbers(column, "score").copy()
    scores = table.numbers_or_nan(column, "score")
    return np.nan_to_num(scores, nan=np.nanmin(scores))


def motion(
    table: Table, at: Columns, role: Role, count: int, upright: str | None
) -> dict[str, Floats]:
    """Velocities and accelerations, which along the ``upright`` axis may be left out."""
    found = {}
    for field, letter in (("velocities", "v"), ("accelerations", "a")):
        names = [letter + axis for axis in "xyz"[:count]]
        given = [name for name in names if _is_given(table, at.get(name), placeholder=False)]
        lacking = set(names) - {*given, f"{letter}{upright}"}
        if given and lacking and role is Role.DETECTIONS:
            raise InputError(f"{table.origin} has {given[0]} but no {min(lacking)}; give both")
        if given and not lacking:
            read = table.numbers if role is Role.DETECTIONS else table.numbers_or_nan
            vectors = np.zeros((len(table), count))
            for name in given:
                vectors[:, names.index(name)] = read(at[name], name)
            found[field] = turned_vectors(vectors) if upright == "z" else vectors
    return found


def _named_classes(table: Table, at: Columns, role: Role) -> dict[str, Any]:
    """Class numbers, with their names from that column or a second one."""
    column, second = at.get("class"), at.get("class name", at.get("name"))
    if not _is_given(table, column):
        column, second = at.get("class name"), None
    if column is None or not _is_given(table, column):
        return {}
    # A track that coasts may have no class.
    rows = np.flatnonzero(~table.missing(column) | (role is not Role.RESULTS))
    classes = np.full(len(table), -1)
    classes[rows], names = classes_in(table.take(rows), column, {})
    if second is not None and not names:
        names = _usual_names(table, second, classes)
    return {"classes": classes, "class_names": names}


def _usual_names(table: Table, column: int, classes: Ints) -> dict[int, str]:
    """Each class's commonest text in a column, if that column is plainly the classes' names."""
    rows = np.flatnonzero(np.isnan(table.values[column]) & ~table.missing(column) & (classes >= 0))
    texts, which = table.texts(column, rows)
    pairs, counts = np.unique(classes[rows] + 1j * which, return_counts=True)
    names: dict[int, str] = {}
    agreeing = 0
    for at in np.argsort(-counts, kind="stable").tolist():
        text = texts[int(pairs[at].imag)]
        if names.setdefault(int(pairs[at].real), text).casefold() == text.casefold():
            agreeing += counts[at]
    is_distinct = len({name.casefold() for name in names.values()}) == len(names)
    return names if is_distinct and agreeing >= 0.9 * len(rows) else {}


def frames_and_ids(table: Table, at: Columns, request: Request) -> dict[str, Any]:
    if "frame" in at:
        frames = table.integers(at["frame"], "frame")
    else:
        frames = frames_by_time(seconds_in(table, at["time"]))
    table.refuse(
        (frames < 0) | (frames >= LAST_FRAME), "frame {} is out of range; count from 0 or 1", frames
    )
    ids, id_names = np.full(len(table), CLUTTER), dict[int, str]()
    if request.identified and _is_given(table, at.get("id")):
        ids, id_names = table.labels(at["id"], "ID")
        refuse_lookalikes(table, ids, id_names)
    return {"frames": frames, "ids": ids, "id_names": id_names}


def _is_given(table: Table, column: int | None, placeholder: bool = True) -> bool:
    """Whether a column is there and says something; -1 throughout may be a ``placeholder``."""
    if column is None:
        return False
    return not (table.is_blank(column) if placeholder else table.missing(column).all())


def classes_in(table: Table, column: int, known: dict[int, str]) -> tuple[Ints, dict[int, str]]:
    """Class numbers and names. Case does not count, and ``known`` names keep their numbers."""
    labels, texts = table.labels(column, "class")
    if not texts:
        return labels, dict(known)
    texts = {label: text.rstrip(".") or text for label, text in texts.items()}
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
