"""What else could be made of the same detections: the two curves beside a tracker's own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.running import track
from trackproof.trackers.bytetrack import ByteTrackSettings
from trackproof.trackers.loading import TrackerSpec

# The best built-in tracker on whole sequences of the default suite; for cuboids, ab3dmot is about
# level. It gets no help from embeddings, since simulated ones are better than a user can count on.
_BEST: dict[Geometry, tuple[str, dict[str, Any]]] = {
    Geometry.BOX: ("botsort", {"appearance": False}),
    Geometry.CUBOID: ("kinematic", {}),
    Geometry.POINT: ("kinematic", {}),
}
# The thresholds of the reference for boxes suit true detections that score about this much.
_USUAL_SCORE, _USUAL_RANGE = 0.85, (0.7, 1.0)
_THRESHOLDS = ("low_score", "high_score", "birth_score")


def reference_tracker(geometry: Geometry, score_scale: float = 1.0) -> TrackerSpec:
    name, settings = _BEST[geometry]
    if geometry is not Geometry.BOX or score_scale == 1:
        return TrackerSpec(name, settings)
    usual = ByteTrackSettings()
    scaled = {each: float(f"{getattr(usual, each) * score_scale:.2g}") for each in _THRESHOLDS}
    return TrackerSpec(name, settings | scaled)


def score_scale_of(detections: Iterable[Sequence]) -> float:
    """The factor for the reference's thresholds, so that any detector's objects can pass them."""
    scores = [each.scores[each.ids != CLUTTER] for each in detections if each.scores is not None]
    typical = float(np.median(np.concatenate(scores))) if any(map(len, scores)) else 0.0
    suits = typical <= 0 or _USUAL_RANGE[0] <= typical <= _USUAL_RANGE[1]
    return 1.0 if suits else typical / _USUAL_SCORE


def reference_run(detections: Sequence, score_scale: float) -> Run:
    return track(reference_tracker(detections.geometry, score_scale)(), detections)


def perfect_association(detections: Sequence) -> Sequence:
    """Every true detection under its object's ID, and no false one.

    It neither smooths boxes nor fills gaps, so a tracker that does can score more.
    """
    return detections.select(detections.ids != CLUTTER)
