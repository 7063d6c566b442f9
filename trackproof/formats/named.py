"""Tables whose header names their columns."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.errors import InputError
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.columns import (
    CENTRE_AND_SIZE,
    CORNER_AND_SIZE,
    CORNERS,
    CUBOID,
    read_columns,
)
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.tables.headers import Columns, meaning_of
from trackproof.formats.tables.table import MOT_REQUIRED, Table, render_rows


def read(table: Table, request: Request) -> Contents | None:
    at = _columns(table)
    if (shape := shape_of(table, request.role)) is None:
        return None
    if shape == CORNER_AND_SIZE and not at.keys() >= set(shape):
        # Nothing says which point of the box x and y are.
        return read_columns(table, at | {"left": at["x"], "top": at["y"]}, request)
    return read_columns(table, at, request, shape)


def read_tracked(table: Table, request: Request) -> Contents | None:
    """As ``read``, for a tool that writes detections with no ID among the tracks."""
    if request.role is Role.RESULTS and (at := table.meanings.get("id")) is not None:
        untracked = table.missing(at) | (table.values[at] == CLUTTER)
        if untracked.any() and not untracked.all():
            table = table.take(np.flatnonzero(~untracked))
    contents = read(table, request)
    return contents and dataclasses.replace(contents, table=table)


def _columns(table: Table) -> Columns:
    """A centre is a position, unless it is that of a box."""
    at = table.meanings
    if at.keys() & {"width", "left"} and "length" not in at:
        return at
    return {axis: at[f"centre {axis}"] for axis in "xyz" if f"centre {axis}" in at} | at


def shape_of(table: Table, role: Role) -> tuple[str, ...] | None:
    """The meanings that make up a row's shape, if the header names all that is needed."""
    named = _columns(table)
    if not named.keys() & {"frame", "time"} or ("id" not in named and role is not Role.DETECTIONS):
        return None
    if "third corner" in named:
        raise InputError(
            f"{table.origin} has the four corners of turned boxes; give the upright box around each"
        )
    for shape in (CUBOID, CORNER_AND_SIZE, CORNERS, CENTRE_AND_SIZE):
        is_flattened = shape == CENTRE_AND_SIZE and "length" in named
        if all(name in named for name in shape) and not is_flattened:
            return shape
    if {"z", "length", "turn"} <= named.keys():
        raise InputError(
            f"{table.origin}: {table.header[named['turn']]!r} may turn these cuboids; give the "
            "angle about the upright axis in a column named yaw"
        )
    if "size z" in named and named.keys() & {"yaw", "turn"}:
        raise InputError(
            f"{table.origin}: {table.header[named['size z']]!r} seems to be a side of a cuboid; "
            "name the three sides length (along the yaw), width and height, and the angle yaw"
        )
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
