"""What the built-in trackers share: named settings that yield a design, and a space to search."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, TypeAlias

from trackproof.core.settings import Settings
from trackproof.trackers.assembled import AssembledTracker, Design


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
