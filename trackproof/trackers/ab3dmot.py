"""AB3DMOT: Weng et al., *3D Multi-Object Tracking: A Baseline and New Evaluation Metrics* (2020).

Without poses it behaves as the package pure-ab-3d-mot does.
"""

import math
from typing import Any, ClassVar, Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from trackproof.trackers.assembled import Design, Use
from trackproof.trackers.configured import ConfiguredTracker, Range, SearchSpace, TrackerSettings
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.motion import Axis, Motion, Shape
from trackproof.trackers.parts.stage import Affinity, Matcher, Stage

_OVERLAPS = ("giou_3d", "iou_3d", "giou_2d", "iou_2d")
_CHANGES_FROM_CAR: dict[str, dict[str, Any]] = {
    "pedestrian": {"threshold": -0.4, "matcher": "greedy", "min_hits": 1, "max_age": 4},
    "cyclist": {"affinity": "dist_3d", "threshold": -2.0, "max_age": 4},
}


class AB3DMOTSettings(TrackerSettings):
    """The parameters of ``ab3dmot``.

    Attributes:
        category: Whose published defaults to start from. Those below are the car's.
        affinity: See ``parts.stage.Affinity``. Changing it leaves the threshold as it was.
        threshold: The least affinity of a match; distances count as negative.
        min_hits: The detections, in all, before a track is reported.
        max_age: The miss in a row that ends a track. Until then it is reported, coasting.
        measurement_std: A detection's standard deviation on every axis.
        min_score: Detections below this are ignored.
        camera_motion: Carry tracks through the sensor's motion. True insists on poses, and "auto"
            uses those that come.
    """

    category: Literal["car", "pedestrian", "cyclist"] = "car"
    affinity: Literal[
        "giou_3d", "iou_3d", "giou_2d", "iou_2d", "dist_3d", "dist_2d", "m_dis", "euler"
    ] = "giou_3d"
    threshold: float = -0.2
    matcher: Literal["hungarian", "greedy"] = "hungarian"
    min_hits: PositiveInt = 3
    max_age: PositiveInt = 2
    measurement_std: PositiveFloat = 1.0
    min_score: float | None = None
    camera_motion: Use = "auto"

    search_space: ClassVar[SearchSpace] = {
        "affinity": ["giou_3d", "giou_2d"],
        "threshold": Range(-0.8, 0.1),
        "matcher": ["hungarian", "greedy"],
        "min_hits": Range(1, 5),
        "max_age": Range(1, 10),
        "measurement_std": Range(0.3, 3.0, log=True),
    }

    @model_validator(mode="before")
    @classmethod
    def _default_by_category(cls, values: dict[str, Any]) -> dict[str, Any]:
        return _CHANGES_FROM_CAR.get(str(values.get("category")), {}) | values

    @model_validator(mode="after")
    def _check_threshold(self) -> Self:
        if self.affinity not in _OVERLAPS and self.threshold > 0:
            raise ValueError(
                f"{self.affinity} is minus a distance: use threshold=-{self.threshold}"
            )
        return self

    def design(self) -> Design:
        min_score = -math.inf if self.min_score is None else self.min_score
        steady = Axis(measurement_std=self.measurement_std, initial_std=math.sqrt(10), step_std=1)
        moving = steady.but(initial_velocity_std=100, step_velocity_std=0.1)
        stage = Stage(
            affinity=Affinity[self.affinity.upper()],
            threshold=self.threshold,
            matcher=Matcher[self.matcher.upper()],
            gate_after=True,
            min_score=min_score,
        )
        return Design(
            motion=Motion(shape=Shape.CUBOID, axes=(moving,) * 3 + (steady,) * 4),
            stages=(stage,),
            camera_motion=self.camera_motion,
            life_cycle=LifeCycle(
                min_hits=self.min_hits,
                max_misses=self.max_age - 1,
                birth_score=min_score,
                coast=self.max_age,
                grace_steps=self.min_hits,
            ),
        )


class AB3DMOT(ConfiguredTracker):
    """The 3D baseline: constant velocity, and one assignment that is gated afterwards."""

    settings_type = AB3DMOTSettings
