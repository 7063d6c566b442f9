"""The description of one round of association: who takes part, by what affinity and matcher."""

import math
from enum import IntEnum
from typing import Annotated

from pydantic import AllowInfNan

from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings
from trackproof.trackers.parts.table import record_type

Unbounded = Annotated[float, AllowInfNan()]


class Affinity(IntEnum):
    """How well a detection fits a track. Larger is better, so distances are negated."""

    IOU = 0
    """Of 2D boxes."""
    IOU_OR_APPEARANCE = 1
    """BoT-SORT's: IoU, or ``(1 + cosine) / 2`` where that is larger and the boxes are close."""
    IOU_3D = 2
    GIOU_3D = 3
    IOU_2D = 4
    """Of cuboids' footprints."""
    GIOU_2D = 5
    DIST_3D = 6
    """Between cuboids' centres."""
    DIST_2D = 7
    """Between cuboids' centres, seen from above."""
    M_DIS = 8
    """The Mahalanobis distance over all of a cuboid's axes."""
    EULER = 9
    """The Euclidean distance over all of a cuboid's axes."""
    APPEARANCE = 10
    """The cosine between embeddings, inside the Mahalanobis gate."""
    LIKELIHOOD = 11
    """Rises with the filter's likelihood of the detection, inside the Mahalanobis gate."""

    def suits(self, geometry: Geometry) -> bool:
        if self in (Affinity.APPEARANCE, Affinity.LIKELIHOOD):
            return True
        on_boxes = self in (Affinity.IOU, Affinity.IOU_OR_APPEARANCE)
        return geometry is (Geometry.BOX if on_boxes else Geometry.CUBOID)


class Matcher(IntEnum):
    HUNGARIAN = 0
    GREEDY = 1


class Among(IntEnum):
    """Which of the tracks that are still unmatched take part."""

    ALL = 0
    ESTABLISHED = 1
    """Those that have been reported."""
    TENTATIVE = 2
    RECENT = 3
    """Those that were matched or born in the previous step."""
    RECENT_ESTABLISHED = 4


class Stage(Settings):
    """One round of association, between the tracks and detections that earlier ones left over.

    Attributes:
        threshold: The least affinity of a match.
        gate_after: Match all that can be, then undo pairs below the threshold, as AB3DMOT does.
            A hopeless pair can then take a track from a good one.
        min_score: Detections take part from this score, up to but excluding ``max_score``.
        cascade: Serve tracks in order of how lately they were matched, as DeepSORT does.
        per_class: Match only within a class, where detections have classes.
        fuse_score: Multiply the IoU by the detection's score.
        gate: The largest squared Mahalanobis distance over the first ``gated_axes`` axes.
        appearance_iou: For ``IOU_OR_APPEARANCE``, the IoU from which appearance counts.
        appearance_cosine: Likewise, the cosine from which it counts.
    """

    affinity: Affinity
    threshold: float
    matcher: Matcher = Matcher.HUNGARIAN
    gate_after: bool = False
    among: Among = Among.ALL
    min_score: Unbounded = -math.inf
    max_score: Unbounded = math.inf
    cascade: bool = False
    per_class: bool = False
    fuse_score: bool = False
    gate: float = 0
    gated_axes: int = 0
    appearance_iou: float = 0.5
    appearance_cosine: float = 0.5


STAGE = record_type(
    floats="threshold min_score max_score gate appearance_iou appearance_cosine",
    integers="affinity matcher gate_after among cascade per_class fuse_score gated_axes",
)
