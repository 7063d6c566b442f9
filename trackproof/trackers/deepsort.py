"""DeepSORT: Wojke et al., *Simple Online and Realtime Tracking with a Deep Association Metric*."""

from typing import ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from trackproof.core.geometry import BOX_COLUMNS
from trackproof.trackers.assembled import Design
from trackproof.trackers.configured import BoxFilterSettings, ConfiguredTracker, Range, SearchSpace
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.stage import Affinity, Among, Stage


class DeepSortSettings(BoxFilterSettings):
    """The parameters of ``deepsort``.

    Attributes:
        min_score: Detections below this are ignored.
        min_cosine: The least cosine between the embeddings of a match.
        gate: The largest squared Mahalanobis distance of a match; the default passes 95%.
        cascade: Serve the most lately seen tracks first, then match by IoU those that appearance
            left over. Without it, all tracks compete by appearance in one round.
        min_iou: The least IoU in that last round.
        appearance_momentum: The share of a track's remembered embedding that outlasts a match.
            This average stands in for the paper's gallery of past embeddings.
        min_hits: The detections in a row before a track is reported.
        max_age: The misses in a row that a reported track survives.
        per_class: Match only within a class.
    """

    min_score: float = 0.3
    min_cosine: float = Field(default=0.7, ge=-1, le=1)
    gate: PositiveFloat = 9.4877
    cascade: bool = True
    min_iou: float = Field(default=0.3, ge=0, le=1)
    appearance_momentum: float = Field(default=0.9, ge=0, le=1)
    min_hits: PositiveInt = 3
    max_age: NonNegativeInt = 30
    per_class: bool = False

    search_space: ClassVar[SearchSpace] = {
        "min_score": Range(0.1, 0.8),
        "min_cosine": Range(0.3, 0.95),
        "gate": Range(4.0, 40.0, log=True),
        "appearance_momentum": Range(0.5, 0.99),
        "min_hits": Range(1, 4),
        "max_age": Range(10, 120, log=True),
    }

    def design(self) -> Design:
        by_looks = Stage(
            affinity=Affinity.APPEARANCE,
            threshold=self.min_cosine,
            min_score=self.min_score,
            per_class=self.per_class,
            gate=self.gate,
            gated_axes=BOX_COLUMNS,
        )
        by_overlap = by_looks.but(affinity=Affinity.IOU, threshold=self.min_iou, among=Among.RECENT)
        in_turn = by_looks.but(cascade=True, among=Among.ESTABLISHED)
        return Design(
            motion=self.motion(),
            stages=(in_turn, by_overlap) if self.cascade else (by_looks,),
            life_cycle=LifeCycle(
                min_hits=self.min_hits,
                max_misses=self.max_age,
                birth_score=self.min_score,
                drop_tentative=True,
            ),
            appearance=True,
            appearance_momentum=self.appearance_momentum,
        )


class DeepSort(ConfiguredTracker):
    """Matches by appearance, inside the filter's gate. Every detection needs an embedding."""

    settings_type = DeepSortSettings
