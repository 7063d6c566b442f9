"""The libraries that have an adapter. None is imported until it is asked for."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, cast

from trackproof.core.errors import InputError
from trackproof.core.protocol import Tracker


class AdapterModule(Protocol):
    """What the module of each library's adapter defines."""

    TRACKERS: Mapping[str, Any]
    """The trackers in the installed release, by our names for them."""

    def defaults(self, name: str) -> dict[str, Any]: ...

    def build(self, name: str, settings: dict[str, Any]) -> Tracker:
        """Make a tracker. ``settings`` has a value for every key of ``defaults``."""

    def adapt(self, inner: Any) -> Tracker:
        """Wrap a tracker that the user made."""


@dataclass(frozen=True)
class Library:
    """A library of trackers.

    Attributes:
        module: Its adapter's module in this package.
        package: Its import name.
        requirement: What to hand to pip.
        bases: The full names of classes from which its trackers descend.
    """

    module: str
    package: str
    requirement: str
    bases: tuple[str, ...]

    def load(self) -> AdapterModule:
        try:
            module = importlib.import_module(f"trackproof.trackers.adapters.{self.module}")
        except ImportError as error:
            raise InputError(
                f"cannot import {self.package} ({error}); run: pip install {self.requirement}"
            ) from error
        return cast(AdapterModule, module)


LIBRARIES = {
    "ultralytics": Library(
        "ultralytics",
        "ultralytics",
        "ultralytics lap",
        (
            "ultralytics.trackers.byte_tracker.BYTETracker",
            "ultralytics.trackers.track_tracker.TRACKTRACK",
        ),
    ),
    "boxmot": Library("boxmot", "boxmot", "'boxmot>=25'", ("boxmot.trackers.base.BaseTracker",)),
    "roboflow": Library("roboflow", "trackers", "trackers", ("trackers.core.base.BaseTracker",)),
    "supervision": Library(
        "supervision",
        "supervision",
        "'supervision<0.31'",
        ("supervision.tracker.byte_tracker.core.ByteTrack",),
    ),
    "stonesoup": Library(
        "stonesoup", "stonesoup", "stonesoup", ("stonesoup.tracker.base.Tracker",)
    ),
    "norfair": Library("norfair", "norfair", "norfair", ("norfair.tracker.Tracker",)),
    "pure-ab-3d-mot": Library(
        "pure_ab_3d_mot", "pure_ab_3d_mot", "pure-ab-3d-mot", ("pure_ab_3d_mot.tracker.Ab3DMot",)
    ),
}


def library_of(tracker: object) -> Library | None:
    """The library to whose trackers an object belongs, if only by descent."""
    ancestors = {f"{kind.__module__}.{kind.__name__}" for kind in type(tracker).__mro__}
    return next((each for each in LIBRARIES.values() if ancestors.intersection(each.bases)), None)
