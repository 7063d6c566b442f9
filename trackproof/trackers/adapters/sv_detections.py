"""To and from supervision's ``Detections``, which two libraries take and return."""

from typing import Any

import numpy as np
import supervision as sv

from trackproof.core.errors import TrackerError
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import classes_of, returned_tracks

_UNCONFIRMED = -1


def to_supervision(detections: Detections) -> Any:
    return sv.Detections(
        xyxy=detections.boxes.copy(),
        confidence=detections.scores.copy(),
        class_id=classes_of(detections),
        data={"row": np.arange(len(detections))},
    )


def from_supervision(output: Any) -> Tracks:
    """The detections that came back with an ID. Unconfirmed ones have none to follow."""
    boxes, ids = output.xyxy, np.asarray([] if output.tracker_id is None else output.tracker_id)
    if len(ids) != len(boxes):
        raise TrackerError(f"the tracker returned {len(boxes)} boxes, but {len(ids)} IDs")
    confirmed = ids != _UNCONFIRMED
    rows = output.data.get("row") if len(boxes) else np.empty(0, np.int64)
    return returned_tracks(
        ids[confirmed], boxes[confirmed], rows=None if rows is None else rows[confirmed]
    )
