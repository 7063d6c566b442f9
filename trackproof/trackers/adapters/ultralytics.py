"""The trackers behind Ultralytics' ``model.track``."""

import logging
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
        stand_ins = dict[str, object]()
        if getattr(self.inner, "encoder", None) is not None:
            if detections.embeddings is not None:
                features = self._handed(detections.embeddings.copy())
            elif image is None or getattr(self.inner.args, "model", "auto") == "auto":
                # Or it would look for them in the blank image that comes with a warp.
                stand_ins["encoder"] = None
                if len(detections):
                    _say_reid_is_idle()
        boxes = Boxes(table, _ANY_SHAPE if image is None else image.shape[:2])
        # Reading this caches it on the object, which must not pass for a change to the input.
        _ = boxes.xywh
        compensates = getattr(getattr(self.inner, "gmc", None), "method", None) is not None
        if image is None and detections.warp is not None and compensates:
            image, stand_ins["gmc"] = KnownWarp.image, KnownWarp(detections.warp)
        with replaced(self.inner, **stand_ins):
            returned = self.inner.update(self._handed(boxes), image, feats=features)
        output = returned_table(returned, *("x1", "y1", "x2", "y2", "id", "score", "class", "row"))
        live = self.inner.tracked_stracks + self.inner.lost_stracks
        return with_unreported(
            output[:, 4], output[:, :4], output[:, -1], live, attrgetter("track_id"), self._state
        )

    def _state(self, track: Any) -> tuple[Any, int]:
        return track.xyxy, track.idx if track.frame_id == self.inner.frame_id else NO_ROW


@cache
def _say_reid_is_idle() -> None:
    logging.getLogger("trackproof").warning(
        "with_reid has no effect here, since the detections have no embeddings; detect them with "
        "--embedder."
    )


@cache
def defaults(name: str) -> dict[str, Any]:
    config = YAML.load(ROOT / "cfg" / "trackers" / f"{name}.yaml")
    return {key: value for key, value in config.items() if key != "tracker_type"}


def build(name: str, settings: dict[str, Any]) -> Adapter:
    return adapt(TRACKERS[name](args=SimpleNamespace(tracker_type=name, **settings)))


adapt = UltralyticsAdapter
