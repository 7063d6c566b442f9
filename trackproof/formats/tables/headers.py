"""What the names that people give to columns mean."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TIME = "time timestamp stamp ts t frametime elapsed"
_UNITS = {
    1.0: "s sec secs second seconds",
    1e3: "ms msec millis milliseconds",
    1e6: "us usec micros microseconds μs",
    1e9: "ns nsec nanos nanoseconds",
}
_PER_SECOND = {unit: count for count, units in _UNITS.items() for unit in units.split()}
_SPELLINGS = {
    "frame": "frame frames frameid frameidx frameindex frameno framenum framenumber fr",
    "id": "trackid trackerid trackingid trackuuid instanceid objectid objid targetid tid identity "
    "id track object",
    "left": "left x1 xmin minx xtl tlx",
    "top": "top y1 ymin miny ytl tly",
    "right": "right x2 xmax maxx xbr brx",
    "bottom": "bottom y2 ymax maxy ybr bry",
    "third corner": "x3",
    "centre x": "cx xc centerx centrex xcenter xcentre",
    "centre y": "cy yc centery centrey ycenter ycentre",
    "centre z": "cz zc centerz centrez zcenter zcentre",
    **{a: f"{a} pos{a} position{a} loc{a} location{a} translation{a} t{a}" for a in "xyz"},
    **{f"v{axis}": f"v{axis} vel{axis} velocity{axis} speed{axis}" for axis in "xyz"},
    **{f"a{axis}": f"a{axis} acc{axis} accel{axis} acceleration{axis}" for axis in "xyz"},
    "width": "width w",
    "height": "height h",
    "length": "length l",
    "size z": "dz sizez extentz dimz dimensionsz scalez",
    "yaw": "yaw ry rotationy roty heading rz rotationz rotz yawangle headingangle",
    "turn": "theta rotation rot angle orientation qw",
    "score": "score conf confidence confidencescore",
    "consider": "consider flag mark notignored active",
    "ignore": "ignore ignored",
    "region": "iscrowd",
    "outside": "outside",
    "class": "classid categoryid labelid cls class category objectcategory objectclass label type "
    "objecttype",
    "class name": "classname categoryname labelname",
    "name": "name",
    "visibility": "visibility vis visibilityratio",
    "time": " ".join(name + unit for name in _TIME.split() for unit in ("", *_PER_SECOND))
    + " seconds datetime",
    "sequence": "sequence sequenceid sequencename seq seqid seqname video videoid videoname logid "
    "sceneid scenename clip clipid camera cameraid camid",
    "image": "imageid",
}
_MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split()}
# Beside "track_id", a plain "id" numbers the rows. Here the earlier spelling wins.
_RANKED = ("id", "class", *"xyz")
_RANKS = {n: at for key in _RANKED for at, n in enumerate(_SPELLINGS[key].split())}
_DECORATION = re.compile(r"\s*[(\[].*?[)\]]|_(m|px|mps|rad|deg)$|[\W_]+")
_BOX_PREFIX = re.compile(r"^(bbox|bb|box)")
_LONGEST = 100

Columns = dict[str, int]
"""The column that has each meaning."""


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return _BOX_PREFIX.sub("", _DECORATION.sub("", name[:_LONGEST].strip().casefold()))


def meaning_of(name: str) -> str | None:
    """``bb_left``, ``<bb_left>``, ``X1`` and ``Left (px)`` all mean ``left``."""
    return _MEANINGS.get(_plain(name))


def meanings(header: Iterable[str]) -> Columns:
    """The first column with each meaning. A second one for the class may hold its name."""
    found: Columns = {}
    for at, name in sorted(enumerate(header), key=lambda each: _RANKS.get(_plain(each[1]), 0)):
        if meaning := meaning_of(name):
            found.setdefault("class name" if meaning == "class" in found else meaning, at)
    if "class" not in found and "class name" in found:
        found["class"] = found.pop("class name")
    return found


def counts_per_second(name: str) -> float | None:
    """1000 for ``time_ms`` or ``Time (ms)``; None if the name of a time states no unit."""
    letters = re.sub(r"[\W_]+", "", name.casefold())
    units = (letters.removeprefix(each) for each in ("", *_TIME.split()))
    if letters in ("ts", "times", "timestamps", "stamps"):
        return None
    return next((_PER_SECOND[unit] for unit in units if unit in _PER_SECOND), None)


def in_order(names: Iterable[str]) -> Columns:
    return {name: column for column, name in enumerate(names)}
