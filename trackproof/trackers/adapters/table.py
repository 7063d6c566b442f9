"""Offline linkers that take a table of points, as trackpy's ``link`` and LapTrack do."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import TrackerError
from trackproof.core.geometry import Geometry, positions
from trackproof.core.sequence import Sequence
from trackproof.trackers.parameters import signature_of

_TABLE = re.compile(r"f|df|dataframe|table|features")
_COORDINATES = re.compile(r"(pos|position|coord|coordinate)_col(umn)?s")
_IDS = ("track_id", "particle", "track", "id")


class TableLinker:
    """Links the centres of any shapes. ``link`` takes the columns frame, x, y and perhaps z."""

    geometry, takes_any_geometry = Geometry.POINT, True

    def __init__(self, link: Callable[..., Any], settings: dict[str, Any]) -> None:
        self._link, self._settings = link, settings

    def track_sequence(self, detections: Sequence) -> Ints:
        import pandas as pd

        if not len(detections):
            return np.empty(0, np.int64)
        places = positions(detections.boxes)
        axes = ["x", "y", "z"][: places.shape[1]]
        given = pd.DataFrame(places, columns=axes).assign(frame=detections.frames)
        named = {p.name: axes for p in signature_of(self._link) or () if _COORDINATES.match(p.name)}
        output = self._link(given.copy(), **named | self._settings)
        output = output[0] if isinstance(output, tuple) else output
        if not (column := next((c for c in _IDS if c in getattr(output, "columns", ())), None)):
            raise TrackerError(f"the linker must return a table with one of {', '.join(_IDS)}")
        if "frame" in output.columns:
            output = output.reset_index(drop=True)
        # Rows may come back in any order, so they are known by their place.
        keys = ["frame", *axes]
        ours, theirs = (
            table.assign(copy=table.groupby(keys).cumcount())
            for table in (given, output.reset_index()[[*keys, column]])
        )
        ids: Ints = (
            ours.merge(theirs, "left", [*keys, "copy"])[column].fillna(-1).to_numpy(np.int64)
        )
        return ids


def takes_a_table(function: Any) -> bool:
    parameters = signature_of(function) if callable(function) else None
    return bool(parameters and parameters[0].required and _TABLE.fullmatch(parameters[0].name))
