"""VisDrone's annotations: MOTChallenge's seven columns, then class, truncation and occlusion."""

import numpy as np

from trackproof.formats.classes import VISDRONE_CLASSES, is_visdrone_name
from trackproof.formats.format import Contents, Request, Role
from trackproof.formats.headers import in_order
from trackproof.formats.named import CORNER_AND_SIZE, read_columns
from trackproof.formats.table import Table

_COLUMNS = ("frame", "id", *CORNER_AND_SIZE, "consider", "class", "truncation", "occlusion")
# Nothing is scored in "ignored regions" and on "others".
_REGIONS = (0, 11)
# The middle of each level's range of hidden shares: none, up to a half, over a half.
_VISIBILITY = np.array([1, 0.75, 0.25])


def read(table: Table, request: Request) -> Contents | None:
    if request.role is not Role.TRUTH or request.trusted or not _is_visdrone(table, request):
        return None
    classes, _, occlusion = table.values[7:]
    contents = read_columns(table, in_order(_COLUMNS), request, regions=np.isin(classes, _REGIONS))
    contents.rows["class_names"] = dict(VISDRONE_CLASSES)
    contents.rows["visibility"] = _VISIBILITY[occlusion.astype(np.int64)]
    return contents


def _is_visdrone(table: Table, request: Request) -> bool:
    if table.width != len(_COLUMNS) or table.meanings.get("class", 7) != 7:
        return False
    flags, classes, truncation, occlusion = table.values[6:]
    if "x" in table.meanings and "class" not in table.meanings:
        return False
    levels = zip((occlusion, truncation, flags, classes), (3, 3, 2, 12), strict=True)
    if not all(np.isin(values, range(count)).all() for values, count in levels):
        return False
    # Anyone's own data may be padded with zeros, and count its classes from 0.
    return is_visdrone_name(request.name) or not (flags[classes == 0].any() or request.labels)
