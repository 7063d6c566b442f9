"""The trackers of Roboflow's ``trackers`` package."""

from typing import Any

import trackers
from trackers.core.base import BaseTracker

from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, KnownWarp, replaced
from trackproof.trackers.adapters.sv_detections import from_supervision, to_supervision
from trackproof.trackers.parameters import parameters_of

TRACKERS: dict[str, Any] = {
    name.lower().removesuffix("tracker"): kind
    for name, kind in vars(trackers).items()
    if isinstance(kind, type) and issubclass(kind, BaseTracker) and kind is not BaseTracker
}


class RoboflowAdapter(Adapter):
    """With ``timestamps``, the library is told each frame's time, and does not count frames."""

    def __init__(self, inner: Any, timestamps: bool = False) -> None:
        super().__init__(inner)
        self._timestamps = timestamps

    def _step(self, detections: Detections) -> Tracks:
        extras: dict[str, Any] = {"timestamp": detections.time} if self._timestamps else {}
        # The trackers that do not compensate for camera motion warn of an image.
        stand_ins = {}
        if getattr(self.inner, "enable_cmc", False):
            if detections.image is not None:
                extras["frame"] = detections.image
            elif detections.warp is not None and not getattr(self.inner, "mask_manager", None):
                extras["frame"], stand_ins = KnownWarp.image, {"cmc": KnownWarp(detections.warp)}
        given = self._handed(to_supervision(detections))
        with replaced(self.inner, **stand_ins):
            return from_supervision(self.inner.update(given, **extras))


def defaults(name: str) -> dict[str, Any]:
    kind = TRACKERS[name]
    timed = "timestamp" in parameters_of(kind.update).defaults
    return parameters_of(kind).defaults | ({"timestamps": False} if timed else {})


def build(name: str, settings: dict[str, Any]) -> Adapter:
    timestamps = settings.pop("timestamps", False)
    return adapt(TRACKERS[name](**settings), timestamps)


adapt = RoboflowAdapter
