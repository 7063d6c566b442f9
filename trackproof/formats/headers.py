"""What the names that people give to columns mean."""

import re
from collections.abc import Iterable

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
