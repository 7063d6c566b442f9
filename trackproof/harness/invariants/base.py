"""What an invariant is, and the two ways in which it can end other than by holding."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from hypothesis.strategies import SearchStrategy

from trackproof.core.errors import InputError
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.margins import Clause
from trackproof.harness.requirements.scenario import Scenario
from trackproof.harness.strategies.scenes import scattered_scenes, tangled_scenes
from trackproof.harness.strategies.world import World

if TYPE_CHECKING:
    from trackproof.harness.invariants.trial import Trial

Severity: TypeAlias = Literal["error", "warning"]
# Gives a Hypothesis strategy, or an iterable, of scripts, simulator scenes or sequences.
Source: TypeAlias = Callable[[World], Any]
Nudges: TypeAlias = Callable[[Sequence, World], Iterable[Sequence]]
Function: TypeAlias = Callable[["Trial"], None]

LISTED = 0
_USUAL_COUNT = 40
# To show even this rate takes half a million scenes.
_LEAST_RATE = 1e-5


@dataclass(eq=False)
class Violation(AssertionError):
    """An invariant does not hold. A plain ``assert`` works too, and says less.

    Attributes:
        message: What happened, as a sentence.
        expected: What should have happened.
        cause: The likeliest slip in the tracker's code.
        runs: The runs that show it, by what sets each apart; the trial's own if not given.
        kind: Tells this failure from others of the invariant, so that shrinking keeps to it.
        detail: Text to show as it is, such as a traceback.
        by_design: A sound design may do this, so it is a warning whatever the invariant's severity.
    """

    message: str
    expected: str = ""
    cause: str = ""
    frame: int | None = None
    ids: Iterable[int] = ()
    runs: Mapping[str, Run] = field(default_factory=dict)
    kind: str = ""
    detail: str = ""
    by_design: bool = False

    def __str__(self) -> str:
        return self.message


class NotApplicable(Exception):
    """The invariant says nothing about this scene or this tracker. The message gives the reason."""


@dataclass(frozen=True, eq=False)
class Invariant:
    """A property of trackers. Make one with the ``invariant`` decorator, which explains it."""

    name: str
    why: str
    severity: Severity
    function: Function
    scenes: Mapping[Source, int]
    nudges: Nudges | None
    general: bool
    shrinks: bool
    scenario: Scenario | None = None
    allowed_rate: float | None = None

    def __call__(self, trial: "Trial") -> None:
        try:
            self._judge(trial)
        except AssertionError:
            for scene in self.nudges(trial.scene, trial.world) if self.nudges else ():
                if self._holds(trial.on(scene)):
                    raise NotApplicable("the scenes hang on a tie or on rounding") from None
            raise

    def _judge(self, trial: "Trial") -> None:
        trial.clauses, trial.read_truth = {}, False
        try:
            self.function(trial)
        except Exception as error:
            # What follows a broken clause may take for granted that it held.
            if isinstance(error, InputError) or not trial.broken_clauses:
                raise
        if trial.broken_clauses:
            raise _violation(trial.broken_clauses)

    def _holds(self, trial: "Trial") -> bool:
        try:
            self._judge(trial)
        except AssertionError:
            return False
        return True


def _violation(broken: list[Clause]) -> Violation:
    return Violation(
        " ".join(map(str, broken)), frame=broken[0].quantity.frame, kind=broken[0].name
    )


def invariant(
    *,
    severity: Severity = "error",
    scenes: Scenario | SearchStrategy[Any] | Source | Mapping[Source, int] | None = None,
    nudges: Nudges | None = None,
    general: bool = False,
    shrinks: bool = True,
    allowed_rate: float | None = None,
) -> Callable[[Function], Invariant]:
    """Make an invariant of a function of one ``Trial``.

    The function's name is the invariant's, and the first paragraph of its docstring says why it
    matters. It calls ``trial.require``, raises ``Violation`` or ``NotApplicable``, or returns.
    Unless it has a scenario, shrinking hands it scenes that its strategy never made, so it must
    check whatever it assumes of a scene.

    Args:
        severity: Only a failed error fails the check.
        scenes: Where its scenes come from, or how many to draw from each of several sources at
            the default effort. Invariants with the same source share its scenes and their runs.
            With a ``scenario``, the invariant is a requirement.
        nudges: Makes slightly different scenes. A failure counts only if it occurs on them all.
        general: Whether it should hold on any scene, and so on a recording.
        shrinks: False where the scenes are as small as they can be.
        allowed_rate: The share of a scenario's unguided draws on which a requirement may fail.
    """
    if severity not in ("error", "warning"):
        raise InputError(f"an invariant's severity is error or warning, not {severity!r}")
    scenario = scenes if isinstance(scenes, Scenario) else None
    if allowed_rate is not None and not (
        scenario and (allowed_rate == 0 or _LEAST_RATE <= allowed_rate < 1)
    ):
        raise InputError(
            f"allowed_rate is for a requirement, whose scenes is a scenario, and is a share from "
            f"{_LEAST_RATE:.5f} to below 1, such as 0.01"
        )
    if isinstance(scenes, SearchStrategy):
        scenes = partial(_whatever_the_world, scenes)
    elif isinstance(scenes, Scenario):
        scenes = {}
    elif scenes is None:
        scenes = {tangled_scenes: _USUAL_COUNT, scattered_scenes: _USUAL_COUNT}
    counts = scenes if isinstance(scenes, Mapping) else {scenes: _USUAL_COUNT}

    if any(isinstance(source, Scenario) for source in counts):
        raise InputError("a requirement has one scenario; give it as scenes=, not in a dict")

    def decorate(function: Function) -> Invariant:
        why = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        return Invariant(
            function.__name__,
            why,
            severity,
            function,
            counts,
            nudges,
            general,
            shrinks,
            scenario,
            allowed_rate or None,
        )

    return decorate


def _whatever_the_world(strategy: SearchStrategy[Any], world: World) -> SearchStrategy[Any]:
    return strategy
