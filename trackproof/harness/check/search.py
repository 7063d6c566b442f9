"""The engine: probe, put scenes to every invariant, and shrink each failure."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import ceil
from typing import Any, NamedTuple

from hypothesis.strategies import SearchStrategy

from trackproof.core.sequence import Sequence
from trackproof.harness.check import variants
from trackproof.harness.check.cases import Case
from trackproof.harness.check.judging import BROKE_DOWN, Judge, Verdict
from trackproof.harness.check.shrinking import OutOfBudget, shrunk
from trackproof.harness.check.supervision import Died, SupervisedJudge
from trackproof.harness.invariants.base import Invariant, Source
from trackproof.harness.invariants.catalogue import WATCHERS
from trackproof.harness.invariants.crashes import no_crash
from trackproof.harness.invariants.isolation import instances_are_isolated
from trackproof.harness.invariants.metamorphic import replay_is_identical
from trackproof.harness.invariants.subjects import Subject, subjects
from trackproof.harness.requirements.results import Survey
from trackproof.harness.strategies.drawing import examples
from trackproof.harness.strategies.world import World


class Effort(NamedTuple):
    """Budgets are counted in scenes and in the tracker's steps, and never in seconds.

    Attributes:
        scenes: Multiplies the number of scenes that each strategy draws.
        shrinking: The steps for shrinking all failures; each may have a quarter of what is left.
        variants: The steps for trying other settings.
        deaths: How often the tracker may hang or die, in the search and again in shrinking.
    """

    scenes: float
    shrinking: int
    variants: int
    deaths: int


EFFORTS = {
    "quick": Effort(0.2, 8_000, 2_000, 3),
    "default": Effort(1, 16_000, 8_000, 5),
    "thorough": Effort(10, 200_000, 80_000, 20),
}
_LEAST_SHRINKING = 400
_MOST_CRASHES = 3
_MOST_LISTED = 10_000
_KEPT_DYING = "the tracker hung or died too often to get this far"


@dataclass
class Standing:
    """How one invariant has fared so far."""

    scenes: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    cases: list[Case] = field(default_factory=list)
    survey: Survey | None = None

    @property
    def case(self) -> Case | None:
        return next(iter(self.cases), None)

    def add(self, case: Case) -> None:
        """What may be by design gives way to what cannot be."""
        self.cases = [*(each for each in self.cases if case.by_design or not each.by_design), case]

    @property
    def blocked(self) -> bool:
        return (
            not self.scenes and not self.cases and bool({BROKE_DOWN, _KEPT_DYING} & {*self.reasons})
        )

    @property
    def reason(self) -> str:
        """Why it applied to no scene."""
        return max(
            self.reasons,
            key=self.reasons.__getitem__,
            default="none of its scenes suits this tracker",
        )


class Search:
    """One check. Building it probes the tracker."""

    def __init__(self, judge: SupervisedJudge, invariants: list[Invariant], effort: Effort) -> None:
        self.judge, self.effort = judge, effort
        self.invariants = {each.name: each for each in invariants}
        self.standings = {name: Standing() for name in self.invariants}
        self._shrinking_left = effort.shrinking
        self._deaths = 0
        self._seen_faults: set[str] = set()
        self._pending: list[Case] = []
        self.variants_tried, self.inert = 0, list[str]()
        self.on_scene: Callable[[], None] = lambda: None
        self.world: World = judge.call(Judge.probe_further)
        try:
            while known := judge.call(Judge.probe_further):
                self.world = known
        except Died as death:
            self._pending.append(death.case)
        judge.call(Judge.assume, self.world)
        judge.world = self.world

    def try_saved(self, case: Case) -> None:
        """A saved case that still fails stands for its invariant as it is."""
        if case.invariant not in self._open() or self.invariants[case.invariant].scenario:
            return
        if self.world.allows(case.scene):
            again = self._failure(case.invariant, case.subject, case.settings)
            if again and self._is_news(again):
                self.standings[case.invariant].add(again)
                self.standings[case.invariant].scenes += 1

    def sources(self) -> list[Source]:
        """A second instance may spoil the process, so the scenes for isolation come last."""
        sources = dict.fromkeys(s for each in self.invariants.values() for s in each.scenes)
        return sorted(sources, key=lambda source: source in instances_are_isolated.scenes)

    def explore(self, source: Source, seed: int) -> None:
        self.follow_up()
        counts = {
            name: ceil(self.invariants[name].scenes[source] * self.effort.scenes)
            for name in self._open()
            if source in self.invariants[name].scenes
        }
        if not counts:
            return
        made = source(self.world)
        if listed := not isinstance(made, SearchStrategy):
            made = islice(made, _MOST_LISTED)
        else:
            made = examples(made, max(counts.values()), f"{seed} {getattr(source, '__name__', '')}")
        for index, scene in enumerate(subjects(made, self.world)):
            names = [name for name in self._open() if name in counts]
            names = [name for name in names if listed or index < counts[name]]
            if names and not self.put(names, scene):
                return

    def vary_settings(self) -> None:
        """Try other settings, as far as the budget goes, and note those that change nothing."""
        self.follow_up()
        if not set(variants.AT_ANY_SETTING) & set(self._open()) or self.world.confirm is None:
            return
        limit = self.judge.work + self.effort.variants
        single = self.judge.call(variants.variants)
        effects: dict[str, list[bool]] = {name: [] for each in single for name in each}
        sound: list[dict[str, Any]] = []
        for settings in chain(single, variants.at_low_rates(sound)):
            if self.judge.work > limit or self._deaths >= self.effort.deaths:
                effects |= {name: [] for name in settings if len(settings) == 1}
                continue
            self.on_scene()
            names = [name for name in variants.AT_ANY_SETTING if name in self._open()]
            try:
                found = self.judge.call(variants.attempt, settings, names)
            except Died as death:
                self._deaths += 1
                found = variants.VariantResult(replace(death.case, settings=settings), True)
            self.variants_tried += found.accepted
            if found.accepted and len(settings) == 1:
                effects[next(iter(settings))].append(found.differs)
                sound += [] if found.case else [settings]
            # What the tracker's own settings break too is no news of these.
            if found.case and not self._failure(found.case.invariant, found.case.subject):
                self._record(found.case)
        self.inert = [name for name, differs in effects.items() if differs and not any(differs)]

    def examine(self, recording: Sequence) -> None:
        """Judge a recording by the invariants that hold on any scene."""
        # Whatever the probes broke is not what the user asked about.
        self.judge.broken, self._pending = {}, []
        for name in self._open():
            if not self.invariants[name].general:
                self.standings[name].reasons["it needs scenes of its own, and not a recording"] += 1
        self.put([name for name in self._open() if self.invariants[name].general], recording)
        self.follow_up()

    def put(self, names: list[str], scene: Subject) -> bool:
        """Judge one scene, and shrink what fails. False if the tracker died."""
        self.on_scene()
        verdicts: dict[str, Verdict] = dict.fromkeys(names, _KEPT_DYING)
        if alive := self._deaths < self.effort.deaths:
            try:
                verdicts = self.judge.call(Judge.judge, names, scene)
            except Died as death:
                self._deaths, alive = self._deaths + 1, False
                self._pending.append(death.case)
        for name, verdict in verdicts.items():
            if isinstance(verdict, str):
                self.standings[name].reasons[verdict] += 1
                continue
            self.standings[name].scenes += 1
            if verdict:
                self._record(verdict)
        return alive

    def note_death(self, case: Case) -> None:
        """The tracker hung or died in a job that this search did not give it."""
        self._pending.append(case)

    def follow_up(self) -> None:
        """Report the crashes, hangs and malformed output that probes and changed scenes met."""
        while self._pending:
            self._record(self._pending.pop(0))
        faults, self.judge.broken = self.judge.broken, {}
        for kind, scene in faults.items():
            if kind in self._seen_faults or self._deaths >= self.effort.deaths:
                continue
            self._seen_faults.add(kind)
            try:
                verdicts = self.judge.call(Judge.judge, [each.name for each in WATCHERS], scene)
            except Died as death:
                verdicts = {death.case.invariant: death.case}
            cases = [verdict for verdict in verdicts.values() if isinstance(verdict, Case)]
            if not cases and kind not in self.judge.broken:
                self._record_unrepeated(scene, f"One run broke down ({kind}).")
            for case in cases:
                self._record(case)

    def _open(self) -> list[str]:
        """An invariant is done with when it fails; but one crash must not hide another."""
        room = {no_crash.name: _MOST_CRASHES}
        return [
            name
            for name, standing in self.standings.items()
            if sum(not each.by_design for each in standing.cases) < room.get(name, 1)
        ]

    def _is_news(self, case: Case) -> bool:
        if case.invariant not in self._open():
            return False
        known = self.standings[case.invariant].cases
        if case.by_design:
            return not known
        return all(each.by_design or each.kind != case.kind for each in known)

    def _record(self, case: Case) -> None:
        name = case.invariant
        if not self._is_news(case):
            return
        if self.invariants[name].shrinks:
            if name != replay_is_identical.name and not self._failure(
                name, case.subject, case.settings
            ):
                self._record_unrepeated(case.scene, f"{name} failed: {case.message}")
                return
            case = self._shrunk(case)
        self.standings[name].add(case)

    def _record_unrepeated(self, scene: Sequence, what: str) -> None:
        if (name := replay_is_identical.name) not in self._open():
            return
        case = self._failure(name, scene)
        case = (case and self._shrunk(case)) or Case(
            invariant=name,
            message=f"{what} On the same scene, that did not happen again.",
            expected="A fresh tracker does the same on the same detections.",
            cause="Unseeded random numbers, the wall clock, a race between threads, or state "
            "that outlives an instance.",
            scene=scene,
        )
        self.standings[name].add(case)

    def _failure(
        self, name: str, scene: Subject, settings: Mapping[str, Any] | None = None
    ) -> Case | None:
        try:
            verdict = self.judge.call(Judge.judge, [name], scene, settings)[name]
        except Died as death:
            return (
                replace(death.case, settings=settings or {})
                if death.case.invariant == name
                else None
            )
        return verdict if isinstance(verdict, Case) else None

    def _shrunk(self, case: Case) -> Case:
        judge = self.judge
        work, deaths = judge.work, judge.deaths
        budget = max(self._shrinking_left // 4, _LEAST_SHRINKING)

        def test(scene: Subject) -> Case | None:
            if judge.work - work > budget or judge.deaths - deaths >= self.effort.deaths:
                raise OutOfBudget
            # An attempt that is turned down before any step still takes time.
            judge.work += 2
            found = self._failure(case.invariant, scene, case.settings)
            return (
                found
                if found and (found.kind, found.by_design) == (case.kind, case.by_design)
                else None
            )

        case = shrunk(case, test, self.world)
        self._shrinking_left -= judge.work - work
        return case
