"""SORT: Bewley et al., *Simple Online and Realtime Tracking* (2016)."""

import math
from typing import ClassVar

from pydantic import Field, NonNegativeInt, PositiveInt

from trackproof.trackers.assembled import Design
from trackproof.trackers.configured import ConfiguredTracker, Range, SearchSpace, TrackerSettings
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.motion import Axis, Motion, Shape
from trackproof.trackers.parts.stage import Affinity, Stage


class SortSettings(TrackerSettings):
    """The parameters of ``sort``.

    Attributes:
        min_iou: The least IoU of a match.
        min_hits: The detections in a row before a track is reported, after a miss too.
        max_age: The misses in a row that a track survives.
        min_score: Detections below this are ignored.
        per_class: Match only within a class.
    """

    min_iou: float = Field(default=0.3, ge=0, le=1)
    min_hits: PositiveInt = 3
    max_age: NonNegativeInt = 1
    min_score: float | None = None
    per_class: bool = False

    search_space: ClassVar[SearchSpace] = {
        "min_iou": Range(0.05, 0.6),
        "min_hits": Range(1, 5),
        "max_age": Range(1, 60, log=True),
        "min_score": Range(0.05, 0.9),
    }

    def design(self) -> Design:
        min_score = -math.inf if self.min_score is None else self.min_score
        root_ten = math.sqrt(10)
        aspect = Axis(measurement_std=root_ten, initial_std=root_ten, step_std=1)
        area = aspect.but(initial_velocity_std=100, step_velocity_std=0.01, is_size=True)
        centre = area.but(measurement_std=1, step_velocity_std=0.1, is_size=False)
        stage = Stage(
            affinity=Affinity.IOU,
            threshold=self.min_iou,
            min_score=min_score,
            per_class=self.per_class,
        )
        return Design(
            motion=Motion(shape=Shape.AREA_ASPECT, axes=(centre, centre, area, aspect)),
            stages=(stage,),
            life_cycle=LifeCycle(
                min_hits=self.min_hits,
                max_misses=self.max_age,
                birth_score=min_score,
                grace_steps=self.min_hits,
                restart_hits=True,
            ),
        )


class Sort(ConfiguredTracker):
    """One round of IoU matching, and little memory."""

    settings_type = SortSettings
