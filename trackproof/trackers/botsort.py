"""BoT-SORT: Aharon et al., *Robust Associations Multi-Pedestrian Tracking* (2022)."""

from typing import ClassVar

from pydantic import Field

from trackproof.trackers.assembled import Design, Use
from trackproof.trackers.bytetrack import ByteTrackSettings
from trackproof.trackers.configured import BoxState, ConfiguredTracker, Range, SearchSpace
from trackproof.trackers.parts.stage import Affinity

FUSION_SPACE: SearchSpace = {
    "appearance_iou": Range(0.05, 0.7),
    "appearance_cosine": Range(0.2, 0.95),
    "appearance_momentum": Range(0.5, 0.99),
}


class BotSortSettings(ByteTrackSettings):
    """The parameters of ``botsort``: those of ``bytetrack``, and these.

    Attributes:
        camera_motion: Carry tracks through the camera's warp. True insists on warps, and "auto"
            uses those that come.
        appearance: Likewise for embeddings.
        appearance_iou: Appearance counts only between boxes that overlap this much.
        appearance_cosine: And only from this cosine between their embeddings.
        appearance_momentum: The share of a track's remembered embedding that outlasts a match.
    """

    box_state: BoxState = "width_height"
    camera_motion: Use = "auto"
    appearance: Use = "auto"
    appearance_iou: float = Field(default=0.5, ge=0, le=1)
    appearance_cosine: float = Field(default=0.5, ge=-1, le=1)
    appearance_momentum: float = Field(default=0.9, ge=0, le=1)

    search_space: ClassVar[SearchSpace] = {**ByteTrackSettings.search_space, **FUSION_SPACE}

    def design(self) -> Design:
        design = super().design()
        high, low, tentative = design.stages
        fusion = {
            "affinity": Affinity.IOU_OR_APPEARANCE,
            "appearance_iou": self.appearance_iou,
            "appearance_cosine": self.appearance_cosine,
        }
        return design.but(
            stages=(high.but(**fusion), low, tentative.but(**fusion)),
            camera_motion=self.camera_motion,
            appearance=self.appearance,
            appearance_momentum=self.appearance_momentum,
        )


class BotSort(ConfiguredTracker):
    """ByteTrack with a width-and-height filter, camera-motion compensation and appearance."""

    settings_type = BotSortSettings
