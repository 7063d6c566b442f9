"""The last clause of the contract: what the caller hands over stays the caller's."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.protocol import Detections
from trackproof.harness.invariants.base import Violation, invariant
from trackproof.harness.invariants.rig import Stop
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import scenes
from trackproof.trackers.adapters.base import Adapter

_DEEPEST = 5


class _Handed(NamedTuple):
    """An object that the tracker was given, with a copy of its parts as they were then."""

    frame: int
    value: object
    parts: dict[str, object]

    def changed_part(self) -> str | None:
        """Attributes that were not there before, such as a cache, are no change."""
        now = dict(_parts(self.value, type(self.value).__name__))
        return next((path for path, part in self.parts.items() if now.get(path) != part), None)


class _Watch:
    """Hooks that note what a tracker is handed, and stop when the ``suspect``-th thing changes."""

    def __init__(self, suspect: int | None = None) -> None:
        self.handed: list[_Handed] = []
        self.suspect = suspect
        self.frame = 0

    def before(self, tracker: Any, frame: int, detections: Detections) -> None:
        self.frame = frame
        if isinstance(tracker, Adapter):
            tracker.on_input = self._note
        else:
            self._note(detections)

    def after(self, *step: object) -> None:
        suspects = [] if self.suspect is None else self.handed[self.suspect : self.suspect + 1]
        if any(each.changed_part() for each in suspects):
            raise Stop

    def _note(self, value: object) -> None:
        self.handed.append(_Handed(self.frame, value, dict(_parts(value, type(value).__name__))))


@invariant(
    scenes={scenes.scattered_scenes: 16, scenes.tangled_scenes: 24, scenes.edge_scenes: 40},
    general=True,
)
def inputs_stay_untouched(trial: Trial) -> None:
    """Callers go on to draw, log or share their detections, and rely on what they put there."""
    trial.rig.trace(trial.scene, (watch := _Watch()).before)
    for index, handed in enumerate(watch.handed):
        if part := handed.changed_part():
            again = _Watch(suspect=index)
            trial.rig.trace(trial.scene, again.before, again.after)
            late = again.frame != handed.frame
            whose = f"frame {handed.frame}'s input" if late else "its input"
            raise Violation(
                f"In frame {again.frame} the tracker changed {whose} ({part}).",
                "The caller's objects are as they were, in this frame and in all later ones.",
                "A track keeps the caller's array, and later updates it in place. Copy it at birth."
                if late
                else "The input is converted, sorted or labelled in place. Work on a copy.",
                again.frame,
            )


def _parts(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, object]]:
    """Every array and plain value within an object, each by its path."""
    if isinstance(value, np.ndarray | np.generic) or hasattr(type(value), "__dlpack__"):
        array = np.asarray(value)
        yield path, (array.shape, array.dtype, array.tobytes())
    elif value is None or isinstance(value, str | bytes | int | float):
        yield path, repr(value)
    elif depth == _DEEPEST:
        return
    elif isinstance(value, Mapping | list | tuple):
        items = dict(value if isinstance(value, Mapping) else enumerate(value))
        yield path, list(items)
        for key, item in items.items():
            yield from _parts(item, f"{path}[{key!r}]", depth + 1)
    else:
        yield path, type(value)
        for name in (*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())):
            if not name.startswith("_"):
                yield from _parts(getattr(value, name, None), f"{path}.{name}", depth + 1)
