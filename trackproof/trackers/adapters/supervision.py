"""supervision's ByteTrack, which left the library in 0.31."""

from typing import Any

from supervision.tracker.byte_tracker.core import ByteTrack

from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter
from trackproof.trackers.adapters.sv_detections import from_supervision, to_supervision
from trackproof.trackers.parameters import parameters_of

TRACKERS = {"bytetrack": ByteTrack}


class SupervisionAdapter(Adapter):
    def _step(self, detections: Detections) -> Tracks:
        given = self._handed(to_supervision(detections))
        return from_supervision(self.inner.update_with_detections(given))


def defaults(name: str) -> dict[str, Any]:
    return parameters_of(TRACKERS[name]).defaults


def build(name: str, settings: dict[str, Any]) -> Adapter:
    return adapt(TRACKERS[name](**settings))


adapt = SupervisionAdapter
