"""Running a tracker on a scene, and keeping whatever comes of it."""

import traceback
from bdb import BdbQuit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from trackproof.core.errors import InputError, TrackerError
from trackproof.core.protocol import NO_ROW, Detections, Tracker, Tracks
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.trackers.adapters.base import Adapter
from trackproof.trackers.adapters.program import ProgramCrash, ProgramTimeout
from trackproof.trackers.loading import TrackerSpec

# Called with the tracker, the frame's number and its detections.
Hook: TypeAlias = Callable[[Any, int, Detections], None]

# What a pulse shows in place of a step's index.
IDLE, BUILDING = -2, -1
_ROWS_PER_STEP = 8


class Pulse:
    """Where a rig says what it is doing. A supervised child replaces it with one that is heard."""

    def begin(self, scene: Sequence) -> None:
        """A run on ``scene`` is about to start."""

    def beat(self, step: int) -> None:
        """The tracker is about to take this step."""


@dataclass(frozen=True, eq=False)
class Trace:
    """A tracker's raw output for each frame, up to the one in which it raised ``error``.

    Attributes:
        malformed: The first frame whose output could not be read, and why. Such a frame counts as
            one with no tracks, so that this fault does not hide others.
    """

    scene: Sequence
    outputs: list[Tracks]
    error: BaseException | None = None
    malformed: tuple[int, Exception] | None = None

    @cached_property
    def _collected(self) -> Run | BaseException:
        # It brings in numba, which the supervisor's process has no use for.
        from trackproof.execution.running import collect

        try:
            return self.error or collect(self.scene, self.outputs)
        except TrackerError as error:
            return error

    @property
    def fault(self) -> BaseException | None:
        """Why the output is not a run, if it is not."""
        return None if isinstance(self._collected, Run) else self._collected

    @property
    def run(self) -> Run:
        if not isinstance(self._collected, Run):
            raise BrokenRun(self)
        return self._collected

    @property
    def last_frame(self) -> int:
        """The number of the frame in which the tracker raised."""
        return self.scene.first_frame + len(self.outputs)

    @property
    def evidence(self) -> Run:
        """The run, or as much of a broken one as can be shown."""
        if isinstance(self._collected, Run):
            return self._collected
        scene = self.scene
        frames, ids, boxes, rows, reported = [], [], [], [], []
        for step, output in enumerate(self.outputs):
            start, stop = scene.offsets[step : step + 2]
            for k, box in enumerate(output.boxes):
                if box.shape == scene.boxes.shape[1:] and np.isfinite(box).all():
                    row = NO_ROW if output.rows is None else output.rows[k]
                    frames.append(scene.first_frame + step)
                    ids.append(output.ids[k])
                    boxes.append(box)
                    rows.append(start + row if 0 <= row < stop - start else NO_ROW)
                    reported.append(output.reported is None or output.reported[k])
        tracks = Sequence(
            frames=np.array(frames),
            ids=np.array(ids),
            boxes=np.reshape(boxes, (-1, scene.boxes.shape[1])),
            first_frame=scene.first_frame,
            length=scene.length,
        )
        return Run(scene, tracks, np.array(rows, np.int64), np.array(reported, bool), View.INFERRED)


class BrokenRun(Exception):
    """A run crashed or broke the protocol. That is for the contract's invariants to report."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.fault)
        self.trace = trace


class Rig:
    """Builds fresh trackers and steps them through scenes.

    Attributes:
        steps: How many steps it has taken.
        work: Those steps, with crowded ones counting for more: the measure of every budget.
        broken: The plain runs that crashed or broke the protocol, until someone clears the list.
    """

    def __init__(self, spec: TrackerSpec, pulse: Pulse | None = None) -> None:
        self.spec = spec
        self.pulse = pulse or Pulse()
        self.steps = self.work = 0
        self.broken: list[Trace] = []

    def trace(
        self, scene: Sequence, before: Hook | None = None, after: Hook | None = None
    ) -> Trace:
        """Run a fresh tracker, calling the hooks around each of its steps."""
        outputs: list[Tracks] = []
        error = malformed = None
        beat = self.pulse.beat
        self.pulse.begin(scene)
        try:
            beat(BUILDING)
            tracker = self.spec()
            for step, detections in enumerate(scene.steps()):
                beat(step)
                if before:
                    before(tracker, scene.first_frame + step, detections)
                try:
                    output = tracker.step(detections)
                    if not isinstance(output, Tracks):
                        raise TrackerError(f"step returned {type(output).__name__}, not Tracks")
                except InputError as fault:
                    if not _is_malformed(fault):
                        raise
                    malformed = malformed or (scene.first_frame + step, fault)
                    output = Tracks([], scene.boxes[:0])
                outputs.append(output)
                if after:
                    after(tracker, scene.first_frame + step, detections)
        except Stop:
            pass
        except BdbQuit:
            raise
        except (Exception, SystemExit) as raised:
            error = raised
        finally:
            beat(IDLE)
            self.steps += len(outputs)
            self.work += len(outputs) + int(scene.offsets[len(outputs)]) // _ROWS_PER_STEP
        trace = Trace(scene, outputs, error, malformed)
        if not (before or after) and (malformed or trace.fault):
            self.broken.append(trace)
        return trace


class Stop(Exception):
    """Raised by a hook that has seen enough. The trace then has no run."""


def unwrapped(tracker: Tracker) -> Any:
    """The library's own object behind an adapter (None for a program), or else the tracker."""
    return tracker.inner if isinstance(tracker, Adapter) else tracker


def _is_malformed(error: InputError) -> bool:
    """Whether it is we who raised, because the tracker's output cannot be ``Tracks``."""
    if isinstance(error, TrackerError):
        return not isinstance(error, ProgramCrash | ProgramTimeout)
    calls = traceback.walk_tb(error.__traceback__)
    return any(call.f_code.co_qualname == "Tracks.__init__" for call, _ in calls)
