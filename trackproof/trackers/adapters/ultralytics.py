"""The trackers behind Ultralytics' ``model.track``."""

import os
from functools import cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.trackers.adapters.base import (
    Adapter,
    KnownWarp,
    replaced,
    returned_table,
    with_unreported,
)

# Left alone, the import probes the network, and installs what it finds missing.
os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")

from ultralytics.engine.results import Boxes
from ultralytics.trackers.track import TRACKER_MAP
from ultralytics.utils import ROOT, YAML

TRACKERS = TRACKER_MAP
# Boxes wants the image's shape, which no tracker reads.
_ANY_SHAPE = (1080, 1920)


class UltralyticsAdapter(Adapter):
    def _step(self, detections: Detections) -> Tracks:
        table = np.empty((len(detections), 6), np.float32)
        table[:, :4], table[:, 4] = detections.boxes, detections.scores
        table[:, 5] = 0 if detections.classes is None else detections.classes
        image, features = detections.image, None
        if detections.embeddings is not None and getattr(self.inner.args, "with_reid", False):
            features = self._handed(detections.embeddings.copy())
        boxes = Boxes(table, _ANY_SHAPE if image is None else image.shape[:2])
        # Reading this caches it on the object, which must not pass for a change to the input.
        _ = boxes.xywh
        if image is None and detections.warp is not None and self._takes_warp(features):
            with replaced(self.inner, gmc=KnownWarp(detections.warp)):
                returned = self.inner.update(self._handed(boxes), KnownWarp.image, feats=features)
        else:
            returned = self.inner.update(self._handed(boxes), image, feats=features)
        output = returned_table(returned, *("x1", "y1", "x2", "y2", "id", "score", "class", "row"))
        live = self.inner.tracked_stracks + self.inner.lost_stracks
        return with_unreported(
            output[:, 4], output[:, :4], output[:, -1], live, attrgetter("track_id"), self._state
        )

    def _takes_warp(self, features: Any) -> bool:
        """With no features of ours, its ReID would look for them in the blank image."""
        compensates = getattr(getattr(self.inner, "gmc", None), "method", None) is not None
        return compensates and (
            features is not None or not getattr(self.inner.args, "with_reid", False)
        )

    def _state(self, track: Any) -> tuple[Any, int]:
        return track.xyxy, track.idx if track.frame_id == self.inner.frame_id else NO_ROW


@cache
def defaults(name: str) -> dict[str, Any]:
    config = YAML.load(ROOT / "cfg" / "trackers" / f"{name}.yaml")
    return {key: value for key, value in config.items() if key != "tracker_type"}


def build(name: str, settings: dict[str, Any]) -> Adapter:
    return adapt(TRACKERS[name](args=SimpleNamespace(tracker_type=name, **settings)))


adapt = UltralyticsAdapter
