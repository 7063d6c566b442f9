"""The convention that SORT began: ``update(shapes and scores) -> shapes and IDs``."""

from typing import Any

import numpy as np

from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, returned_table, returned_tracks

COLUMNS = {
    Geometry.BOX: ("x1", "y1", "x2", "y2"),
    Geometry.CUBOID: ("x", "y", "z", "yaw", "length", "width", "height"),
    Geometry.POINT: ("x", "y", "z"),
}


class ArrayAdapter(Adapter):
    """Boxes, unless the tracker has a ``geometry`` attribute that says otherwise."""

    def __init__(self, inner: Any) -> None:
        super().__init__(inner)
        self.geometry = Geometry(getattr(inner, "geometry", Geometry.BOX))

    def _step(self, detections: Detections) -> Tracks:
        columns = COLUMNS[self.geometry][: detections.boxes.shape[1]]
        given = np.column_stack([detections.boxes, detections.scores])
        output = self.inner.update(self._handed(given))
        output = returned_table([] if output is None else output, *columns, "id")
        return returned_tracks(output[:, -1], output[:, :-1])
