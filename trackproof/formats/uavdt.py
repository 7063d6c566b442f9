"""UAVDT's annotations: ``NAME_gt.txt`` or ``NAME_gt_whole.txt``, with ``NAME_gt_ignore.txt``."""

import dataclasses
import re

import numpy as np

from trackproof.core.columns import OUT_OF_VIEW, REGIONS
from trackproof.core.sequence import CLUTTER
from trackproof.formats.columns import CORNER_AND_SIZE, read_columns
from trackproof.formats.files import File
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.tables.headers import in_order
from trackproof.formats.tables.opening import only_table
from trackproof.formats.tables.table import Table

_BOXES = ("frame", "id", *CORNER_AND_SIZE)
_COLUMNS = {
    "_gt": (*_BOXES, "consider", OUT_OF_VIEW, "occlusion"),
    "_gt_whole": (*_BOXES, OUT_OF_VIEW, "occlusion", "class"),
}
_CLASSES = {1: "car", 2: "truck", 3: "bus"}
_IGNORE = "_gt_ignore.txt"


def sequence_name(file: File) -> str | None:
    """The name of the sequence, if this is a UAVDT file: by that name, or by its neighbour."""
    found = re.fullmatch(r"(.+)_gt(_whole)?", file.stem)
    if found and (re.fullmatch(r"M\d{4}", found[1]) or _regions_file(file, found[1])):
        return found[1]
    return None


def _regions_file(file: File, name: str) -> File | None:
    return file.beside(file.path.with_name(name + _IGNORE))


def read(table: Table, request: Request) -> Contents | None:
    file = request.file
    if request.role is not Role.TRUTH or file is None or not (name := sequence_name(file)):
        return None
    columns = _COLUMNS[file.stem.removeprefix(name)]
    if table.width != len(columns):
        raise table.error(0, f"{table.width} columns, but UAVDT's rows have {len(columns)}")
    at = in_order(columns)
    rows = read_columns(table, at, request, CORNER_AND_SIZE).rows
    rows.setdefault("ignored", np.zeros(len(table), bool))
    rows["class_names"] = dict(_CLASSES) if "class" in at else {}
    extras = {OUT_OF_VIEW: table.values[at[OUT_OF_VIEW]], REGIONS: np.zeros(len(table), bool)}
    neighbour = _regions_file(file, name)
    if neighbour is None or len(regions := only_table(neighbour)) == 0:
        return Contents(rows | {"extras": extras})
    if regions.width < len(_BOXES):
        raise regions.error(0, "a region needs frame, id, left, top, width, height")
    unidentified = Request(request.role, identified=False)
    more = read_columns(regions, in_order(_BOXES), unidentified, CORNER_AND_SIZE).rows
    for key, value in (("ignored", True), ("classes", CLUTTER), (REGIONS, True), (OUT_OF_VIEW, 0)):
        more[key] = np.full(len(regions), value)
    for part in (rows, extras):
        for key, values in part.items():
            if isinstance(values, np.ndarray):
                part[key] = np.concatenate([values, more[key]])

    def line(row: int) -> str:
        return table.line(row) if row < len(table) else f"with {regions.place(row - len(table))}"

    return Contents(rows | {"extras": extras}, table=dataclasses.replace(table, line=line))
