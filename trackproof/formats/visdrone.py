"""VisDrone's annotations: MOTChallenge's seven columns, then class, truncation and occlusion."""

import numpy as np

from trackproof.formats.classes import VISDRONE_CLASSES, is_visdrone_name
from trackproof.formats.columns import CORNER_AND_SIZE, read_columns
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.tables.headers import in_order
from trackproof.formats.tables.table import Table

_BOX = ("frame", "id", *CORNER_AND_SIZE)
_COLUMNS = (*_BOX, "consider", "class", "truncation", "occlusion")
# Nothing is scored in "ignored regions" and on "others".
_REGIONS = (0, 11)
# The middle of each level's range of hidden shares: none, up to a half, over a half.
_VISIBILITY = np.array([1, 0.75, 0.25])


def read(table: Table, request: Request) -> Contents | None:
    if request.role is not Role.TRUTH or request.trusted or not _is_visdrone(table, request):
        return None
    regions = np.isin(table.values[7], _REGIONS)
    contents = read_columns(table, in_order(_COLUMNS[:8]), request, regions=regions)
    contents.rows["class_names"] = dict(VISDRONE_CLASSES)
    if _has_levels(table):
        contents.rows["visibility"] = _VISIBILITY[table.values[9].astype(np.int64)]
    return contents


def _is_visdrone(table: Table, request: Request) -> bool:
    at = table.meanings
    if not 8 <= table.width <= len(_COLUMNS) or at.get("class", None if "x" in at else 7) != 7:
        return False
    if at.keys() & {"right", "centre x"}:
        return False
    is_named = is_visdrone_name(request.name)
    if not (is_named or _has_levels(table)) or any(at.get(n, k) != k for k, n in enumerate(_BOX)):
        return False
    flags, classes = table.values[6:8]
    if not (np.isin(flags, (0, 1)).all() and np.isin(classes, list(VISDRONE_CLASSES)).all()):
        return False
    # Anyone's own data may be padded with zeros, and count its classes from 0.
    return is_named or not (flags[classes == 0].any() or request.labels)


def _has_levels(table: Table) -> bool:
    return table.width == len(_COLUMNS) and bool(np.isin(table.values[8:], (0, 1, 2)).all())
