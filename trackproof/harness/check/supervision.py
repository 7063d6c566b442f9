"""A ``Judge`` in a child process, so that the tracker's hang or death is only a finding."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from traceback import FrameSummary
from typing import Any, Self, TypeVar

from trackproof.core.errors import InputError
from trackproof.core.heartbeat import watched
from trackproof.core.parcels import Parcel
from trackproof.core.sequence import Sequence
from trackproof.execution.running import BUILD_SCALE
from trackproof.execution.supervisor import Lost, Supervisor
from trackproof.execution.workers import Workers
from trackproof.harness.check.cases import Case
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.check.judging import Judge, Usage, case_of
from trackproof.harness.invariants import crashes
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.strategies.world import World
from trackproof.trackers.loading import TrackerSpec

Task = TypeVar("Task")

# Once a tracker is known to hang, a step gets this long, or thrice its slowest sound one.
_SHORT_LIMIT = 1.0
# In a child: the judge that it last made, by its recipe's key.
_judges: dict[str, Judge] = {}


class Died(Exception):
    """The tracker hung, or its process ended, on ``case.scene``."""

    def __init__(self, case: Case) -> None:
        super().__init__(case.message)
        self.case = case


@dataclass(frozen=True)
class _Recipe:
    """All that another process needs to make the judge."""

    tracker: Parcel
    invariants: Parcel
    declared: Declarations
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class SupervisedJudge:
    """Calls a ``Judge`` in a child, and starts another child when one has died.

    Attributes:
        world: Once it is set, a new child is told it and does not probe.
        broken: The scenes of ``Usage.broken`` that no one has yet taken.
    """

    def __init__(self, spec: TrackerSpec, declared: Declarations, own: Iterable[Invariant]) -> None:
        self._recipe = _Recipe(Parcel.of(spec), Parcel.of(tuple(own), "an invariant"), declared)
        self._supervisor = Supervisor(quiet=True)
        self.world: World | None = None
        self.steps = self.work = self.deaths = 0
        self.broken: dict[str, Sequence] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._supervisor.close()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """``function(judge, *arguments)`` in the child. Raises ``Died`` if the child does."""
        if isinstance(answer := self._answer(function, *arguments), Died):
            raise Died(self._blamed(answer.case))
        return answer

    def _answer(self, function: Callable[..., Any], *arguments: object) -> Any:
        if not self._supervisor.has_child:
            self._settled(self._supervisor.call(_start, self._recipe, self.world))
        return self._settled(self._supervisor.call(_ask, function, *arguments))

    def _blamed(self, case: Case) -> Case:
        """A death that does not occur without a flat box, say, is put down to that."""
        scene = case.scene
        what = crashes.oddity(scene, scene.first_frame, case.frame or 0)
        if case.kind != "death" or not what:
            return case
        if isinstance(self._answer(Judge.survives, crashes.without_degeneracy(scene)), Died):
            return case
        name = crashes.no_crash_on_degenerate_input.name
        return replace(case, invariant=name, expected=crashes.expected_of(what))

    def map(
        self, workers: Workers, function: Callable[[Judge, Task], Any], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Any]]:
        """Each task with ``function(judge, task)`` from the pool, or with a ``Died``."""
        for task, reply in workers.map(partial(_apply, self._recipe, self.world, function), tasks):
            yield task, self._settled(reply)

    def _settled(self, reply: tuple[Any, Usage] | Lost) -> Any:
        if isinstance(reply, Lost):
            return Died(self._inquest(reply))
        answer, usage = reply
        self.steps += usage.steps
        self.work += usage.work
        self.broken |= usage.broken
        return answer

    def _inquest(self, lost: Lost) -> Case:
        self.deaths += 1
        detail = crashes.calls_text([FrameSummary(*call) for call in lost.calls]) or lost.log
        if lost.announced is None:
            raise InputError(
                f"the process that loads and builds the tracker {lost.how}\n{detail}".strip()
            )
        scene: Sequence = pickle.loads(lost.announced)
        frame = scene.first_frame + (scene.length - 1 if lost.step is None else max(lost.step, 0))
        if lost.kind == "crash":
            return case_of(crashes.no_crash.name, crashes.death(frame, lost.how, detail), scene)
        self._supervisor.ceiling = max(_SHORT_LIMIT, 3 * lost.slowest)
        return case_of(crashes.no_hang.name, crashes.hang(frame, detail), scene)


def _start(recipe: _Recipe, world: World | None) -> tuple[None, Usage]:
    if recipe.key not in _judges:
        _judges.clear()
        with watched(recipe.declared.hang_seconds, BUILD_SCALE):
            own = recipe.invariants.open()
            judge = Judge(recipe.tracker.open(), recipe.declared, own)
            # This builds a tracker, and so does the slow imports while they are expected.
            judge.declared_world()
        _judges[recipe.key] = judge
    if world:
        _judges[recipe.key].assume(world)
    return None, _judges[recipe.key].settle()


def _ask(function: Callable[..., Any], *arguments: object) -> tuple[Any, Usage]:
    (judge,) = _judges.values()
    return function(judge, *arguments), judge.settle()


def _apply(
    recipe: _Recipe, world: World | None, function: Callable[[Judge, Task], Any], task: Task
) -> tuple[Any, Usage]:
    _start(recipe, world)
    return _ask(function, task)
