"""What the built-in trackers share: settings that yield a design, and a space to search."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from pydantic import PositiveFloat

from trackproof.core.settings import Settings
from trackproof.trackers.assembled import AssembledTracker, Design
from trackproof.trackers.parts.motion import FIRST_SIZE, SECOND_SIZE, Axis, Motion, Shape


class Range(NamedTuple):
    """The values worth trying for a setting, ends included: integers if both ends are."""

    low: float
    high: float
    log: bool = False


SearchSpace: TypeAlias = Mapping[str, Range | list[Any]]


class TrackerSettings(Settings):
    """A tracker's parameters. Any point of ``search_space`` is a valid choice of them."""

    search_space: ClassVar[SearchSpace]

    @abstractmethod
    def design(self) -> Design:
        """The parts that these settings stand for."""


class ConfiguredTracker(AssembledTracker):
    """An assembled tracker that takes the fields of its ``settings_type`` as keywords."""

    settings_type: ClassVar[type[TrackerSettings]]

    def __init__(self, **settings: Any) -> None:
        self.settings = self.settings_type.parse(settings, type(self).__name__.lower())
        super().__init__(design_of(self.settings))


@lru_cache(maxsize=64)
def design_of(settings: TrackerSettings) -> Design:
    """Cached, because a check builds thousands of trackers with the same settings."""
    return settings.design()


BoxState = Literal["aspect_height", "width_height"]

NOISE_SPACE: SearchSpace = {
    "measurement_noise": Range(0.02, 0.2, log=True),
    "velocity_noise": Range(0.001, 0.02, log=True),
}


class BoxFilterSettings(TrackerSettings):
    """Constant velocity from frame to frame, with noise in proportion to the box.

    Attributes:
        box_state: What is filtered beside the centre.
        measurement_noise: A detection's standard deviation, as a share of the box's size. More
            smooths the boxes, and makes them lag.
        position_noise: Likewise for the random step in position in each frame.
        velocity_noise: Likewise in velocity. More follows turns, and coasts less straight.
    """

    box_state: BoxState = "aspect_height"
    measurement_noise: PositiveFloat = 1 / 20
    position_noise: PositiveFloat = 1 / 20
    velocity_noise: PositiveFloat = 1 / 160

    def motion(self) -> Motion:
        y = Axis(
            measurement_std=self.measurement_noise,
            initial_std=2 * self.position_noise,
            initial_velocity_std=10 * self.velocity_noise,
            step_std=self.position_noise,
            step_velocity_std=self.velocity_noise,
            relative_to=SECOND_SIZE,
        )
        height = y.but(is_size=True)
        if self.box_state == "width_height":
            x = y.but(relative_to=FIRST_SIZE)
            return Motion(shape=Shape.WIDTH_HEIGHT, axes=(x, y, x.but(is_size=True), height))
        aspect = Axis(
            measurement_std=0.1,
            initial_std=0.01,
            initial_velocity_std=1e-5,
            step_std=0.01,
            step_velocity_std=1e-5,
        )
        return Motion(shape=Shape.ASPECT_HEIGHT, axes=(y, y, aspect, height))
