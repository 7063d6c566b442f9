"""norfair's tracker, on boxes (as two corners) or on points."""

import math
from typing import Any

import numpy as np
from norfair import Detection, Tracker
from scipy.spatial.distance import cosine

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.trackers.adapters.base import Adapter, classes_of, returned_tracks
from trackproof.trackers.parameters import parameters_of

TRACKERS = {"tracker": Tracker}
# The library has no default distance.
_DISTANCES = {
    "box": {"distance_function": "iou", "distance_threshold": 0.7},
    "point": {"distance_function": "euclidean", "distance_threshold": 2.0},
}


class NorfairAdapter(Adapter):
    """Tracks go by their ``initializing_id``, since ``id`` is None until they are confirmed."""

    def __init__(self, inner: Any) -> None:
        super().__init__(inner)
        self.geometry = Geometry(getattr(inner, "geometry", Geometry.BOX))
        self._frame = 0

    def _step(self, detections: Detections) -> Tracks:
        self._frame += 1
        corners = 2 if self.geometry is Geometry.BOX else 1
        embeddings = detections.embeddings
        given = [
            Detection(
                points=detections.boxes[row].reshape(corners, -1).copy(),
                scores=np.full(corners, detections.scores[row]),
                data=(self._frame, row),
                label=label,
                embedding=None if embeddings is None else embeddings[row].copy(),
            )
            for row, label in enumerate(classes_of(detections).tolist())
        ]
        reported = list(self.inner.update(self._handed(given)))
        shown = set(map(id, reported))
        live = reported + [
            track
            for track in self.inner.tracked_objects
            if id(track) not in shown and self._can_return(track)
        ]
        taken = (track.last_detection.data for track in live)
        return returned_tracks(
            [track.initializing_id for track in live],
            [track.estimate.ravel() for track in live] or detections.boxes[:0],
            rows=[row if frame == self._frame else NO_ROW for frame, row in taken],
            reported=[id(track) in shown for track in live],
        )

    def _can_return(self, track: Any) -> bool:
        """The dead stay in the library's list until the next update."""
        if self.inner.reid_hit_counter_max is None:
            return bool(track.hit_counter_is_positive)
        return bool(track.reid_hit_counter_is_positive)


def _never(new: Any, lost: Any) -> float:
    return math.inf


def _cosine(new: Any, lost: Any) -> float:
    first, second = new.last_detection.embedding, lost.last_detection.embedding
    return math.inf if first is None or second is None else float(cosine(first, second))


_REID_DISTANCES = {"never": _never, "cosine": _cosine}


def defaults(name: str) -> dict[str, Any]:
    return {"geometry": "box", **dict.fromkeys(_DISTANCES["box"])} | parameters_of(Tracker).defaults


def build(name: str, settings: dict[str, Any]) -> Adapter:
    geometry = settings.pop("geometry")
    for key, value in _choice("geometry", geometry, _DISTANCES).items():
        if settings[key] is None:
            settings[key] = value
    if isinstance(reid := settings["reid_distance_function"], str):
        settings["reid_distance_function"] = _choice(
            "reid_distance_function", reid, _REID_DISTANCES
        )
    inner = Tracker(**settings)
    inner.geometry = geometry
    return adapt(inner)


def _choice(setting: str, value: str, choices: dict[str, Any]) -> Any:
    if value not in choices:
        raise InputError(f"norfair's {setting} must be {' or '.join(choices)}, not {value}")
    return choices[value]


adapt = NorfairAdapter
