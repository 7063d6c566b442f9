"""Turning any TRACKER, with its settings, into fresh trackers."""

import hashlib
import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.protocol import Tracker
from trackproof.trackers.builtin import BUILT_IN


@dataclass(frozen=True)
class TrackerSpec:
    """A tracker with its settings. Calling it makes a fresh tracker."""

    source: str | Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    class_name: str | None = None

    def _factory(self) -> Any:
        if callable(self.source):
            return self.source
        module, colon, attribute = BUILT_IN.get(self.source, self.source).partition(":")
        if not colon:
            raise InputError(f"there is no tracker {self.source}")
        return getattr(importlib.import_module(module), attribute)

    def __call__(self) -> Tracker:
        factory, settings = self._factory(), self.settings
        model = getattr(factory, "settings_type", None)
        if model and self.class_name and "category" in model.model_fields:
            settings = {"category": self.class_name.lower(), **settings}
        tracker: Tracker = factory(**settings)
        return tracker

    @property
    def name(self) -> str:
        if isinstance(self.source, str):
            return self.source
        return getattr(self.source, "__name__", type(self.source).__name__)

    def arguments(self) -> list[str]:
        pairs = (f"{key}={json.dumps(value)}" for key, value in self.settings.items())
        return [self.name, *(word for pair in pairs for word in ("--set", pair))]

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.arguments(), self.class_name)).encode()).hexdigest()


def make_tracker(source: str | Callable[..., Any], /, **settings: Any) -> Tracker:
    """Make a tracker from any TRACKER form."""
    return TrackerSpec(source, settings)()
