"""What else could be made of the same detections: the two curves beside a tracker's own."""

from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.running import track
from trackproof.trackers.loading import TrackerSpec

# The best built-in tracker on whole sequences of the default suite; for cuboids, ab3dmot is about
# level. It gets no help from embeddings, since simulated ones are better than a user can count on.
_BEST = {
    Geometry.BOX: ("botsort", {"appearance": False}),
    Geometry.CUBOID: ("kinematic", {}),
    Geometry.POINT: ("kinematic", {}),
}


def reference_tracker(geometry: Geometry) -> TrackerSpec:
    return TrackerSpec(*_BEST[geometry])


def reference_run(detections: Sequence) -> Run:
    return track(reference_tracker(detections.geometry)(), detections)


def perfect_association(detections: Sequence) -> Sequence:
    """Every true detection under its object's ID, and no false one.

    It neither smooths boxes nor fills gaps, so a tracker that does can score more.
    """
    return detections.select(detections.ids != CLUTTER)
