"""BoxMOT's box trackers, set to need no image unless the user says otherwise."""

import logging
from functools import cache
from operator import attrgetter
from typing import Any

import boxmot
import numpy as np
import torch
from boxmot import structures, utils
from boxmot.trackers.common.track_state import BoxTrack

from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.trackers.adapters.base import (
    Adapter,
    KnownWarp,
    classes_of,
    replaced,
    returned_table,
    with_unreported,
)
from trackproof.trackers.drawing import USUAL_SIZE
from trackproof.trackers.parameters import parameters_of

# Each tracker would announce its parameters, and a check builds thousands.
utils.logger.setLevel(logging.WARNING)

# StrongSORT and SAM2MOT are left out: they cannot run without images and a model.
_CLASSES = "ByteTrack OcSort BotSort BoostTrack DeepOcSort HybridSort OccluBoost SFSORT"
TRACKERS = {name.lower(): name for name in _CLASSES.split() if name in boxmot.__all__}
_WITHOUT_IMAGES = {"use_embeddings": False}
_POOLS = ("active_tracks", "lost_stracks", "lost_tracks", "trackers")


class BoxmotAdapter(Adapter):
    image_size = USUAL_SIZE

    def __init__(self, inner: Any) -> None:
        super().__init__(inner)
        self._needs_size = inner.requirements.frame_dimensions_only
        if self._needs_size:
            self.inputs = frozenset({"image_size"})

    def _step(self, detections: Detections) -> Tracks:
        if detections.embeddings is not None and self.inner.use_embeddings:
            ids, boxes, rows = self._update_with_embeddings(detections)
        else:
            table = np.column_stack([detections.boxes, detections.scores, classes_of(detections)])
            output = returned_table(
                self._update(table, detections),
                *("x1", "y1", "x2", "y2", "id", "score", "class", "row"),
            )
            ids, boxes, rows = output[:, 4], output[:, :4], output[:, -1]
        live = (track for pool in _POOLS for track in getattr(self.inner, pool, ()))
        return with_unreported(ids, boxes, rows, live, attrgetter("id"), self._state)

    def _update(self, given: Any, detections: Detections) -> Any:
        image, stand_ins = detections.image, dict[str, object]()
        # Matching by centroids needs the real image's size.
        can_do_without = "centroid" not in self.inner.asso_func_name
        if image is None and self._needs_size:
            width, height = self.image_size
            self.inner._initialize_frame_dimensions(width=width, height=height)
            stand_ins = {"_requires_frame": False, "_requires_frame_dimensions_only": False}
        elif image is None and getattr(self.inner, "cmc", None) is not None and can_do_without:
            stand_ins = {"cmc": None, "_requires_frame": False}
            if detections.warp is not None:
                image, stand_ins = KnownWarp.image, {"cmc": KnownWarp(detections.warp)}
        with replaced(self.inner, **stand_ins):
            return self.inner.update(self._handed(given), image, timestamp_s=detections.time)

    def _update_with_embeddings(self, detections: Detections) -> tuple[Any, Any, Any]:
        given = structures.Detections(
            geometry=structures.Boxes(torch.tensor(detections.boxes, dtype=torch.float32)),
            scores=torch.tensor(detections.scores, dtype=torch.float32),
            class_ids=torch.tensor(classes_of(detections)),
            sample_id=str(self.inner.frame_count),
            embeddings=torch.tensor(detections.embeddings),
        )
        output = self._update(given, detections)
        return output.track_ids, output.geometry.values, output.detection_indices

    def _state(self, track: Any) -> tuple[Any, int]:
        if isinstance(track, BoxTrack):
            matched = track.frame_id == self.inner.frame_count
        else:
            matched = track.time_since_update == 0
        return _box_of(track), track.det_ind if matched else NO_ROW


def _box_of(track: Any) -> Any:
    """Each family of tracks has a name of its own for it."""
    if hasattr(track, "get_state"):
        return track.get_state()[0][:4]
    if isinstance(track, BoxTrack):
        return track.xyxy
    return track.bbox if hasattr(track, "bbox") else track.motion_model.to_box(track.kf.x)[0][:4]


@cache
def defaults(name: str) -> dict[str, Any]:
    parameters = parameters_of(getattr(boxmot, TRACKERS[name])).defaults
    return {key: _WITHOUT_IMAGES.get(key, value) for key, value in parameters.items()}


def build(name: str, settings: dict[str, Any]) -> Adapter:
    kind = getattr(boxmot, TRACKERS[name])
    # A class may refuse a parameter of its base, even at the default value.
    usual = parameters_of(kind).defaults
    return adapt(kind(**{key: value for key, value in settings.items() if value != usual[key]}))


adapt = BoxmotAdapter
