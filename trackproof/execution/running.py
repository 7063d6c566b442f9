"""The one loop that drives any tracker through a sequence."""

import random
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from trackproof.core.columns import INPUT_COLUMNS, ROW_COLUMNS
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import HANG_SECONDS, watched
from trackproof.core.loading import described, staying_here
from trackproof.core.protocol import Detections, Tracker, Tracks, VelocityFrame, velocity_frame_of
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.collecting import (
    NO_TRACKS,
    collect,
    failure,
    frame_by_frame,
    require_corners,
)
from trackproof.trackers.adapters.base import unwrapped
from trackproof.trackers.adapters.program import ProgramCrash, ProgramTimeout
from trackproof.trackers.drawing import illustrated, size_for
from trackproof.trackers.keywords import at_frame_rate
from trackproof.trackers.parameters import MissingSetting

# Called with the tracker, the frame's number and its detections.
Hook: TypeAlias = Callable[[Any, int, Detections], None]

# Multiples of a step's limit, for work that is done once: loading models, and warming up.
BUILD_SCALE, _FIRST_RUN = 30, 3
# A frame of this many detections gets twice the limit, and an offline tracker this many frames.
_CROWD, _FRAMES_AT_ONCE = 150, 30
_warmed_up: set[type] = set()


class Stop(Exception):
    """Raised by a hook that has seen enough. The trace then has no run."""


@dataclass(eq=False)
class Trace:
    """A tracker's raw output for each frame, up to the one in which it raised ``error``.

    Attributes:
        forgets: Each output is dropped at once, so that it takes no memory.
        malformed: The first frame whose output could not be read, and why. Such a frame counts as
            one with no tracks, so that this fault does not hide others.
    """

    scene: Sequence
    outputs: list[Tracks] = field(default_factory=list)
    error: BaseException | None = None
    malformed: tuple[int, Exception] | None = None
    velocity_frame: VelocityFrame | None = None
    offline: bool = False
    forgets: bool = False

    @cached_property
    def collected(self) -> Run | BaseException:
        """The run, or why there is none."""
        try:
            return self.error or collect(self.scene, self.outputs, self.velocity_frame)
        except TrackerError as error:
            return error

    @property
    def last_frame(self) -> int:
        """The number of the frame in which the tracker raised: the last, if it saw all at once."""
        steps = max(self.scene.length - 1, 0) if self.offline else len(self.outputs)
        return self.scene.first_frame + steps

    @property
    def first_suspect(self) -> int:
        """The first frame that the tracker may have been reading when it raised."""
        return self.scene.first_frame if self.offline else self.last_frame

    def follow(
        self,
        tracker: Any,
        steps: Iterable[Detections] | None = None,
        before: Hook | None = None,
        after: Hook | None = None,
        hang_seconds: float = HANG_SECONDS,
        lenient: bool = False,
    ) -> None:
        """Fill the trace, calling the hooks around each step.

        Only what ``steps`` raises comes through. ``lenient`` goes on past malformed output.
        """
        scene, outputs, keeps = self.scene, self.outputs, not self.forgets
        if (kind := type(unwrapped(tracker))) not in _warmed_up:
            _warmed_up.add(kind)
            hang_seconds *= _FIRST_RUN
        scale = 1 + (int(np.diff(scene.offsets).max(initial=0)) / _CROWD) ** 2
        self.offline = is_offline(tracker)
        if self.offline:
            with (
                staying_here(),
                watched(hang_seconds, scale * (1 + scene.length / _FRAMES_AT_ONCE)),
            ):
                self._follow_at_once(tracker)
            self.velocity_frame = velocity_frame_of(tracker)
            return
        step = tracker.step
        steps = with_images(tracker, scene, scene.steps() if steps is None else steps)
        with staying_here(), watched(hang_seconds, scale) as begin:
            for index, frame in enumerate(steps):
                begin(index)
                try:
                    if before:
                        before(tracker, scene.first_frame + index, frame)
                    try:
                        if not isinstance(output := step(frame), Tracks):
                            name = type(output).__name__
                            raise TrackerError(f"step returned {name}, not trackproof.Tracks")
                    except InputError as fault:
                        if not (lenient and _is_malformed(fault)):
                            raise
                        self.malformed = self.malformed or (scene.first_frame + index, fault)
                        output = NO_TRACKS
                    outputs.append(output if len(output.ids) and keeps else NO_TRACKS)
                    if after:
                        after(tracker, scene.first_frame + index, frame)
                except Stop:
                    return
                except (BdbQuit, KeyboardInterrupt, MissingSetting):
                    raise
                except BaseException as error:
                    # A panic in Rust is no Exception.
                    self.error = error
                    return
        # Only now, since it may depend on whether poses came.
        self.velocity_frame = velocity_frame_of(tracker)

    def _follow_at_once(self, tracker: Any) -> None:
        hidden = dict.fromkeys(set(ROW_COLUMNS) - {"frames", *INPUT_COLUMNS})
        hidden |= {"ids": np.full(len(self.scene), CLUTTER), "extras": {}, "id_names": {}}
        if self.scene.scores is None:
            hidden["scores"] = np.ones(len(self.scene))
        given = self.scene.replace(**hidden)
        try:
            self.outputs += frame_by_frame(tracker.track_sequence(given), given)
        except (BdbQuit, KeyboardInterrupt, MissingSetting):
            raise
        except BaseException as error:
            self.error = error


def track(
    tracker: Tracker,
    detections: Sequence,
    steps: Iterable[Detections] | None = None,
    *,
    hang_seconds: float = HANG_SECONDS,
) -> Run:
    """Take a fresh ``tracker`` through every frame of ``detections``, whose IDs it never sees.

    Args:
        steps: ``detections.steps()``, where the caller wraps it to add images or show progress.
        hang_seconds: How long a step may take. It counts in a worker's process only.

    Raises:
        TrackerError: The tracker raised, or its output breaks the protocol.
    """
    (trace := Trace(detections)).follow(tracker, steps, hang_seconds=hang_seconds)
    if error := trace.error:
        cause = f"the tracker raised {described(error)}"
        if isinstance(error, InputError):
            cause = str(error)
        elif isinstance(error, SystemExit):
            cause = f"the tracker called exit({error.code!r})"
        step = None if trace.offline else len(trace.outputs)
        raise failure(detections, step, cause) from error
    if not isinstance(run := trace.collected, Run):
        raise run
    require_corners(run.tracks)
    return run


@contextmanager
def fresh(
    factory: Callable[[], Tracker],
    hang_seconds: float = HANG_SECONDS,
    frame_rate: float | None = None,
) -> Iterator[Any]:
    """A new tracker, built under the watchdog, and closed afterwards if it has ``close``.

    ``frame_rate`` is that of its input, for a tracker that has no default for it.
    """
    with watched(hang_seconds, BUILD_SCALE), at_frame_rate(frame_rate):
        tracker = factory()
    try:
        yield tracker
    finally:
        if callable(close := getattr(tracker, "close", None)):
            with watched(hang_seconds):
                close()


@contextmanager
def globally_seeded(seed: int) -> Iterator[None]:
    """Make a tracker that draws from the global generators repeat, whichever worker runs it."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def with_images(tracker: Any, scene: Sequence, steps: Iterable[Detections]) -> Iterable[Detections]:
    """The steps, with a drawing where the tracker takes an image and there is no footage."""
    inputs = getattr(tracker, "inputs", ())
    if "image_size" in inputs:
        tracker.image_size = size_for(scene)
    if "image" not in inputs:
        return steps
    return illustrated(scene, steps, getattr(tracker, "reads_pixels", True))


def is_offline(tracker: object) -> bool:
    """Whether a tracker sees the whole sequence at once."""
    return not hasattr(tracker, "step")


def wanted_geometry(tracker: Tracker) -> Geometry | None:
    """The shapes to give a tracker from data that offers a choice; None if it takes any."""
    if getattr(tracker, "takes_any_geometry", False):
        return None
    return Geometry(getattr(tracker, "geometry", Geometry.BOX))


def _is_malformed(error: InputError) -> bool:
    """Whether it is we who raised, because the tracker's output cannot be ``Tracks``."""
    if isinstance(error, TrackerError):
        return not isinstance(error, ProgramCrash | ProgramTimeout)
    calls = traceback.walk_tb(error.__traceback__)
    return any(call.f_code.co_qualname == "Tracks.__init__" for call, _ in calls)
