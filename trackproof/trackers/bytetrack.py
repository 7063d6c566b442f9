"""ByteTrack: Zhang et al., *Multi-Object Tracking by Associating Every Detection Box* (2022)."""

from typing import ClassVar, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from trackproof.trackers.assembled import Design
from trackproof.trackers.configured import (
    NOISE_SPACE,
    BoxFilterSettings,
    ConfiguredTracker,
    Range,
    SearchSpace,
)
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.stage import Affinity, Among, Stage


class ByteTrackSettings(BoxFilterSettings):
    """The parameters of ``bytetrack``.

    Attributes:
        high_score: Detections from this score are matched first, and can revive lost tracks.
        low_score: Those from this score can only continue a track that was just seen.
        birth_score: The least score that starts a track, if it is above ``high_score``.
        min_iou: The least IoU of a match with a high score.
        low_min_iou: Likewise with a low score.
        tentative_min_iou: Likewise for a track that is not yet reported.
        fuse_score: Multiply the IoU of high scores by the score.
        min_hits: The detections in a row before a track is reported.
        max_age: The misses in a row that a reported track survives.
        coast: The misses in a row through which it is still reported, at its prediction.
        per_class: Match only within a class.
    """

    high_score: float = 0.5
    low_score: float = 0.1
    birth_score: float = 0.6
    min_iou: float = Field(default=0.2, ge=0, le=1)
    low_min_iou: float = Field(default=0.5, ge=0, le=1)
    tentative_min_iou: float = Field(default=0.3, ge=0, le=1)
    fuse_score: bool = False
    min_hits: PositiveInt = 2
    max_age: NonNegativeInt = 30
    coast: NonNegativeInt = 0
    per_class: bool = False

    search_space: ClassVar[SearchSpace] = {
        "high_score": Range(0.1, 0.9),
        "birth_score": Range(0.1, 0.95),
        "min_iou": Range(0.05, 0.5),
        "low_min_iou": Range(0.2, 0.7),
        "max_age": Range(10, 120, log=True),
        "coast": Range(0, 5),
        **NOISE_SPACE,
    }

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if self.low_score > self.high_score:
            raise ValueError(f"low_score ({self.low_score}) must not exceed high_score")
        return self

    def design(self) -> Design:
        high = Stage(
            affinity=Affinity.IOU,
            threshold=self.min_iou,
            among=Among.ESTABLISHED,
            min_score=self.high_score,
            fuse_score=self.fuse_score,
            per_class=self.per_class,
        )
        low = high.but(
            threshold=self.low_min_iou,
            among=Among.RECENT_ESTABLISHED,
            min_score=self.low_score,
            max_score=self.high_score,
            fuse_score=False,
        )
        tentative = high.but(threshold=self.tentative_min_iou, among=Among.TENTATIVE)
        return Design(
            motion=self.motion(),
            stages=(high, low, tentative),
            life_cycle=LifeCycle(
                min_hits=self.min_hits,
                max_misses=self.max_age,
                birth_score=max(self.birth_score, self.high_score),
                coast=self.coast,
                grace_steps=self.min_hits - 1,
                drop_tentative=True,
            ),
        )


class ByteTrack(ConfiguredTracker):
    """Matches confident detections first, then offers doubtful ones to the tracks left over."""

    settings_type = ByteTrackSettings
