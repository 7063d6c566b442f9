"""Running the tracker on a scene, and keeping whatever comes of it."""

from bdb import BdbQuit

import numpy as np

from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.execution.running import Hook, Trace, fresh, is_offline
from trackproof.execution.supervisor import announce
from trackproof.harness.invariants.base import NotApplicable
from trackproof.trackers.loading import TrackerSpec
from trackproof.trackers.parameters import MissingSetting

_ROWS_PER_STEP = 8


class TrialTrace(Trace):
    """A trace as invariants read it."""

    @property
    def fault(self) -> BaseException | None:
        """Why the output is not a run, if it is not."""
        return None if isinstance(self.collected, Run) else self.collected

    @property
    def run(self) -> Run:
        if not isinstance(self.collected, Run):
            raise BrokenRun(self)
        return self.collected

    @property
    def evidence(self) -> Run:
        """The run, or as much of a broken one as can be shown."""
        if isinstance(self.collected, Run):
            return self.collected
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
        taken = np.array(rows, np.int64)
        if all(output.rows is None for output in self.outputs if len(output)):
            # It brings in numba, which the supervisor's process has no use for.
            from trackproof.trackers.inference import infer_rows

            taken = infer_rows(tracks, scene)
        return Run(scene, tracks, taken, np.array(reported, bool), View.INFERRED)


class BrokenRun(Exception):
    """A run crashed or broke the protocol. That is for the contract's invariants to report."""

    def __init__(self, trace: TrialTrace) -> None:
        super().__init__(trace.fault)
        self.trace = trace


class TrackerOnTrial:
    """Builds fresh trackers and takes them through scenes.

    Attributes:
        steps: How many steps it has taken.
        work: Those steps, with crowded ones counting for more: the measure of every budget.
        crashed: How many runs have raised, and ``completed`` how many have not.
        broken: The plain runs that crashed or broke the protocol, until someone clears the list.
    """

    def __init__(self, spec: TrackerSpec, hang_seconds: float = HANG_SECONDS) -> None:
        self.spec, self.hang_seconds = spec, hang_seconds
        self.steps = self.work = self.crashed = self.completed = 0
        self.broken: list[TrialTrace] = []

    def trace(
        self,
        scene: Sequence,
        before: Hook | None = None,
        after: Hook | None = None,
        forgets: bool = False,
    ) -> TrialTrace:
        """Run a fresh tracker, calling the hooks around each of its steps."""
        announce(scene)
        trace, hooked = TrialTrace(scene, forgets=forgets), bool(before or after)
        try:
            with fresh(self.spec, self.hang_seconds) as tracker:
                if hooked and is_offline(tracker):
                    raise NotApplicable("the tracker takes the whole sequence at once")
                trace.follow(tracker, None, before, after, self.hang_seconds, lenient=True)
        except (BdbQuit, NotApplicable, MissingSetting):
            raise
        except (Exception, SystemExit) as error:
            trace.error = trace.error or error
        steps = len(trace.outputs)
        self.crashed += trace.error is not None
        self.completed += trace.error is None
        self.steps += steps
        self.work += steps + int(scene.offsets[steps]) // _ROWS_PER_STEP
        if not hooked and (trace.malformed or trace.fault):
            self.broken.append(trace)
        return trace
