"""pure-ab-3d-mot, the packaged AB3DMOT."""

from enum import Enum
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from pure_ab_3d_mot.tracker import Ab3DMot

from trackproof.core.geometry import HEIGHT, LENGTH, WIDTH, YAW, Geometry, X, Y, Z
from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.trackers.adapters.base import (
    Adapter,
    returned_table,
    with_unreported,
)

TRACKERS = {"tracker": Ab3DMot}
_TO_KITTI = [HEIGHT, WIDTH, LENGTH, X, Y, Z, YAW]
_FROM_KITTI = np.argsort(_TO_KITTI)
_SETTINGS = (
    *("metric", "threshold", "algorithm", "min_hits", "max_age"),
    *("measurement_std_dev", "proc_std_dev", "proc_vel_std_dev"),
)


class Ab3dmotAdapter(Adapter):
    """Each detection's frame and row ride in the ``info`` that the library keeps for a track."""

    geometry = Geometry.CUBOID

    def _step(self, detections: Detections) -> Tracks:
        count, frame = len(detections), self.inner.frame_count + 1
        given = {
            "dets": detections.boxes[:, _TO_KITTI],
            "info": np.column_stack([np.full(count, frame), np.arange(count)]),
        }
        output = returned_table(
            self.inner.track(self._handed(given))[0],
            *("h", "w", "l", "x", "y", "z", "yaw", "id", "frame", "row"),
        )
        ids, frames, rows = output[:, len(_TO_KITTI) :].T
        rows = np.where(frames == frame, rows, NO_ROW)
        boxes, live = output[:, _FROM_KITTI], self.inner.trackers
        return with_unreported(ids, boxes, rows, live, attrgetter("id"), self._state)

    def _state(self, track: Any) -> tuple[Any, int]:
        frame, row = track.info
        return track.kf.x[: len(_TO_KITTI), 0], row if frame == self.inner.frame_count else NO_ROW


@cache
def defaults(name: str) -> dict[str, Any]:
    values = vars(Ab3DMot())
    return {key: getattr(values[key], "value", values[key]) for key in _SETTINGS if key in values}


def build(name: str, settings: dict[str, Any]) -> Adapter:
    inner = Ab3DMot()
    for key, value in settings.items():
        usual = getattr(inner, key)
        setattr(inner, key, type(usual)(value) if isinstance(usual, Enum) else value)
    return adapt(inner)


adapt = Ab3dmotAdapter
