"""One scene and one tracker, as an invariant sees them."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.traces import TrackerOnTrial, TrialTrace
from trackproof.harness.strategies.scripts import Script
from trackproof.harness.strategies.world import World


class Trial:
    """What an invariant is handed. Runs are made when first asked for, and shared.

    Attributes:
        scene: Identified detections; the tracker does not see the identities.
        tracker: Runs the tracker with hooks around its steps.
    """

    def __init__(
        self, tracker: TrackerOnTrial, scene: Sequence, world: Callable[[], World]
    ) -> None:
        self.tracker, self.scene, self._world = tracker, scene, world

    @property
    def world(self) -> World:
        """The user's declarations, and what probing the tracker found."""
        return self._world()

    @cached_property
    def trace(self) -> TrialTrace:
        """The tracker's raw output on the scene, even if it crashed or broke the protocol."""
        return self.tracker.trace(self.scene)

    @property
    def run(self) -> Run:
        """The tracker's run on the scene. A broken one ends the trial, and is reported as such."""
        return self.trace.run

    def run_on(self, scene: Sequence | Script) -> Run:
        """A fresh tracker's run on another scene."""
        return self.tracker.trace(rendered(scene)).run

    def on(self, scene: Sequence) -> Self:
        """The same tracker's trial on another scene."""
        return type(self)(self.tracker, scene, self._world)


def rendered(scene: Sequence | Script) -> Sequence:
    return scene.render() if isinstance(scene, Script) else scene
