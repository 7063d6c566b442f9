"""One scene and one tracker, as an invariant sees them."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.margins import Clause, Quantity, argument_text, clauses_of
from trackproof.harness.invariants.subjects import Subject, rendered, simulated, truth_of
from trackproof.harness.invariants.traces import TrackerOnTrial, TrialTrace
from trackproof.harness.strategies.world import World

if TYPE_CHECKING:
    from trackproof.harness.invariants.objects import TrackedObject


class Trial:
    """What an invariant is handed. Runs are made when first asked for, and shared.

    Attributes:
        scene: Identified detections; the tracker does not see the identities.
        parameters: The values that a scenario was called with; empty for other scenes.
        tracker: Runs the tracker with hooks around its steps.
        clauses: What the present invariant has required, by name.
        read_truth: Whether it has looked at a truth that came with the scene. Shrinking then
            keeps the two together.
    """

    def __init__(
        self,
        tracker: TrackerOnTrial,
        subject: Subject,
        world: Callable[[], World],
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.tracker, self._subject, self._world = tracker, subject, world
        self.scene, self.parameters = rendered(subject), dict(parameters or {})
        self.clauses: dict[str, Clause] = {}
        self.read_truth = False

    @property
    def world(self) -> World:
        """The user's declarations, and what probing the tracker found."""
        return self._world()

    @property
    def truth(self) -> Sequence:
        """Where the objects really are. A recording's is its own detections, with gaps filled."""
        self.read_truth = not isinstance(self._subject, Sequence)
        return self._truth

    @cached_property
    def _truth(self) -> Sequence:
        return truth_of(self._subject)

    @property
    def objects(self) -> Mapping[str, "TrackedObject"]:
        """How each true object was tracked: by its actor's name, or else as A, B, C and so on."""
        self.read_truth = not isinstance(self._subject, Sequence)
        return self._objects

    @cached_property
    def _objects(self) -> Mapping[str, "TrackedObject"]:
        # It brings in numba, which a check that runs no simulation has no use for.
        from trackproof.harness.invariants.objects import TrackedObjects

        return TrackedObjects(self._truth, self.run)

    @cached_property
    def trace(self) -> TrialTrace:
        """The tracker's raw output on the scene, even if it crashed or broke the protocol."""
        return self.tracker.trace(self.scene)

    @property
    def run(self) -> Run:
        """The tracker's run on the scene. A broken one ends the trial, and is reported as such."""
        return self.trace.run

    def run_on(self, scene: Subject) -> Run:
        """A fresh tracker's run on another scene."""
        return self.tracker.trace(rendered(scene)).run

    def on(self, scene: Sequence) -> Self:
        """The same tracker's trial on other detections of the same truth."""
        subject: Subject = scene
        if self.read_truth:
            subject = simulated(self._truth, scene)
        return type(self)(self.tracker, subject, self._world, self.parameters)

    def require(
        self,
        quantity: Any,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        name: str = "",
    ) -> None:
        """Bound a number, or each of several. The margin guides the search of a scenario.

        The invariant runs on, and fails at its end if any bound was broken. NaN and infinity
        break every bound.

        Args:
            name: What reports call the quantity; by default, the code that was given for it.
        """
        if not name and isinstance(quantity, Quantity):
            name = quantity.name
        if not name and (here := inspect.currentframe()) and (caller := here.f_back):
            name = argument_text(caller.f_code.co_filename, caller.f_lineno)
        for clause in clauses_of(quantity, at_most, at_least, name):
            if clause.margin <= self.clauses.get(clause.name, clause).margin:
                self.clauses[clause.name] = clause

    @property
    def broken_clauses(self) -> list[Clause]:
        return [clause for clause in self.clauses.values() if clause.margin < 0]
