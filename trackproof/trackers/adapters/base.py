"""What every adapter shares. An adapter translates, and never repairs."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from trackproof.core.arrays import Floats, Ints, to_array
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections, Tracks

Input = TypeVar("Input")
_METHODS = ("step", "track_sequence", "reset", "close")


class Adapter:
    """A foreign tracker with a ``step``. It has ``reset`` only if the foreign tracker has.

    Attributes:
        inner: The foreign tracker itself.
        on_input: If set, it is called with each object just before ``inner`` is handed it.
    """

    geometry = Geometry.BOX
    on_input: Callable[[object], None] | None = None

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        self.velocity_frame = getattr(inner, "velocity_frame", None)
        if hasattr(inner, "reset"):
            self.reset = inner.reset

    def step(self, detections: Detections) -> Tracks:
        if (given := detections.geometry) != self.geometry:
            if len(detections):
                raise InputError(
                    f"this tracker follows {self.geometry} shapes, but the detections are {given} "
                    "shapes; choose another tracker, or other data"
                )
            # An empty list has no geometry of its own.
            detections = copy.copy(detections)
            detections.boxes = np.empty((0, self.geometry.columns))
        return self._step(detections)

    def _step(self, detections: Detections) -> Tracks:
        raise NotImplementedError

    def _handed(self, value: Input) -> Input:
        if self.on_input is not None:
            self.on_input(value)
        return value


class InFolder:
    """A tracker that changed the current folder as it was loaded, and so runs in that folder."""

    def __init__(self, tracker: Any, folder: Path) -> None:
        vars(self).update(tracker=tracker, folder=folder)

    def __getattr__(self, name: str) -> Any:
        value = getattr(vars(self).get("tracker"), name)
        return partial(self._call, value) if name in _METHODS else value

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.tracker, name, value)

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        with chdir(self.folder):
            return method(*arguments)


class KnownWarp:
    """In place of a library's estimator of camera motion, where the warp comes with no image."""

    # The libraries compensate only if they are handed an image, which only the estimator reads.
    image = np.zeros((1, 1, 3), np.uint8)
    method = "known"

    def __init__(self, warp: Floats) -> None:
        self._warp = warp

    def apply(self, *_: object) -> Floats:
        return self._warp.copy()

    estimate = apply


@contextmanager
def replaced(owner: Any, **values: object) -> Iterator[None]:
    """Set some attributes for the length of one step."""
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


def unwrapped(tracker: Any) -> Any:
    """The user's or the library's own object behind our wrappers; None for a program."""
    tracker = tracker.tracker if isinstance(tracker, InFolder) else tracker
    return tracker.inner if isinstance(tracker, Adapter) else tracker


def classes_of(detections: Detections) -> Ints:
    """A fresh array of classes, all 0 where there are none."""
    if detections.classes is None:
        return np.zeros(len(detections), np.int64)
    return detections.classes.copy()


def returned_table(output: Any, *columns: str) -> Floats:
    """A tracker's output as a table with these columns. An empty one may have any shape."""
    wanted = f"a row of {', '.join(columns)} for each track"
    if output is None:
        raise TrackerError(f"the tracker returned None, not {wanted}")
    if hasattr(output, "__len__") and getattr(output, "size", len(output)) == 0:
        return np.empty((0, len(columns)))
    try:
        return to_array("its output", output, np.float64, None, len(columns))
    except InputError as error:
        raise TrackerError(f"the tracker must return {wanted}: {error}") from error


def returned_tracks(ids: Any, boxes: Any, **columns: Any) -> Tracks:
    """``Tracks``, blaming the tracker where its output cannot be one."""
    try:
        return Tracks(ids, boxes, **columns)
    except InputError as error:
        raise TrackerError(f"the tracker's output is malformed: {error}") from error


def with_unreported(
    ids: Any,
    boxes: Any,
    rows: Any,
    live: Iterable[Any],
    id_of: Callable[[Any], int],
    state_of: Callable[[Any], tuple[ArrayLike, int]],
) -> Tracks:
    """A library's output, as arrays, with those of its ``live`` track objects that it left out.

    ``state_of`` gives a track's shape and row. Each reported ID accounts for one object only, so
    that two objects with one ID both show.
    """
    ids, rows, count = ids.tolist(), rows.tolist(), len(ids)
    unclaimed, others = Counter(ids), []
    for track in {id(track): track for track in live}.values():
        if unclaimed.get(track_id := id_of(track)):
            unclaimed[track_id] -= 1
            continue
        box, row = state_of(track)
        ids.append(track_id)
        others.append(box)
        rows.append(row)
    boxes = np.concatenate([boxes, others]) if others else boxes
    return returned_tracks(ids, boxes, rows=rows, reported=np.arange(len(ids)) < count)
