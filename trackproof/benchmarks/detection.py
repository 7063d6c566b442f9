"""How the MOT17 and edge benchmarks score a detector."""

from collections.abc import Iterable

from trackproof.formats.classes import objects_to_follow
from trackproof.formats.pairing import Pair
from trackproof.metrics.average_precision import DetectionCounts, average_precision

MIN_VISIBILITY = 0.25


def precision_of(pairs: Iterable[Pair]) -> dict[str, float | None]:
    """COCO's AP over pairs of truth and detections. People who are hardly visible are ignored."""
    total = DetectionCounts()
    for truth, detections in pairs:
        (people,) = objects_to_follow([truth])
        if people.visibility is not None:
            # MOT15 has -1 in that column.
            hidden = (people.visibility >= 0) & (people.visibility < MIN_VISIBILITY)
            people = people.replace(ignored=hidden)
        total += average_precision(people, detections)
    return total.as_dict()
