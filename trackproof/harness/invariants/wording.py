"""How failures name objects, shapes and tracks."""

from collections.abc import Iterable
from string import ascii_uppercase

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import YAW, Geometry, geometry_of, positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run

_MOST_NAMED = 4


def object_name(identity: int) -> str:
    """A to Z, then A1 to Z1, and so on."""
    lap, letter = divmod(int(identity), len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{lap or ''}"


def number(value: float) -> str:
    """To three decimals or, below 1, to four digits."""
    value = round(float(value), 3) if abs(value) >= 1 else round(float(f"{value:.4g}"), 9)
    return f"{value + 0.0:,.13g}"


def vector(values: Iterable[float]) -> str:
    return f"({', '.join(number(value).replace(',', '') for value in values)})"


def shape(box: Floats) -> str:
    """Such as ``50 x 100 at (400, 300)``."""
    sides = " x ".join(map(number, sizes(box[None])[0]))
    yaw = f", yaw {number(box[YAW])}" if geometry_of(box) is Geometry.CUBOID else ""
    return f"{sides or 'a point'} at {vector(positions(box[None])[0])}{yaw}"


def tracks_text(ids: Iterable[int]) -> str:
    names = list(map(str, ids))
    return f"track{'' if len(names) == 1 else 's'} {' and '.join(names)}" if names else "no track"


def reported_in(run: Run, frame: int, rows: Iterable[int]) -> str:
    """Some rows of a run's tracks, such as ``track 1 on A and new track 2 on B``."""
    earlier = run.tracks.ids[run.reported & (run.tracks.frames < frame)]
    phrases = []
    for row in (rows := list(rows))[:_MOST_NAMED]:
        track_id, taken = run.tracks.ids[row], run.rows[row]
        new = "" if np.isin(track_id, earlier) or not len(earlier) else "new "
        on = "" if taken == NO_ROW else f" on {object_name(run.detections.ids[taken])}"
        phrases.append(f"{new}track {track_id}{on}")
    if len(rows) > _MOST_NAMED:
        phrases.append(f"{len(rows) - _MOST_NAMED} more")
    return " and ".join(phrases) or "nothing"
