"""Putting a scenario's draws to a requirement, in the process where the tracker runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from trackproof.core.geometry import Geometry
from trackproof.harness.check.cases import Case
from trackproof.harness.check.judging import Judge, Verdict
from trackproof.harness.invariants.base import NotApplicable
from trackproof.harness.invariants.margins import Clause
from trackproof.harness.invariants.mishaps import told
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.rendering import Renderer
from trackproof.harness.requirements.results import Instance, plain, readings_of


@dataclass(frozen=True)
class Examined:
    """A draw, and how one requirement fared on it.

    Attributes:
        fresh: False if an earlier draw gave the same scene, so that nothing had to be run.
    """

    draw: Draw
    verdict: Verdict
    clauses: Mapping[str, Clause] = field(default_factory=dict)
    fresh: bool = True

    @property
    def kinds(self) -> tuple[str, ...]:
        """The ways in which it failed: each broken clause, or what the invariant raised."""
        if not isinstance(self.verdict, Case):
            return ()
        broken = (name for name, clause in self.clauses.items() if clause.margin < 0)
        return tuple(dict.fromkeys([self.verdict.kind, *broken]))


class Examiner:
    """Of one requirement. One that is ``like`` another shares the run of their latest draw.

    Attributes:
        runs: How many different scenes it has judged.
    """

    def __init__(self, judge: Judge, name: str, like: "Examiner | None" = None) -> None:
        self.judge, self.name, self.runs = judge, name, 0
        scenario = judge.invariants[name].scenario
        assert scenario
        self.renderer: Renderer = like.renderer if like else Renderer(scenario, judge.world)
        self._latest: dict[Any, Trial] = like._latest if like else {}
        self._known: dict[Any, Examined] = {}

    def examine(self, draw: Draw) -> Examined:
        try:
            example = self.renderer.example(draw)
            self._require_geometry(example.truth.geometry)
        except NotApplicable as reason:
            self.runs += 1
            return Examined(draw, str(reason) or "the scenario gave no scene")
        columns = (*example.truth.columns().values(), *example.detections.columns().values())
        key = *draw.tokens.values(), hash(tuple(each.tobytes() for each in columns))
        if key in self._known:
            return replace(self._known[key], draw=draw, fresh=False)
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = self.judge.trial(example, self.renderer.staged(draw).values)
        self.runs += 1
        verdict = self.judge.verdict(self.name, trial := self._latest[key])
        self._known[key] = Examined(draw, verdict, trial.clauses)
        return self._known[key]

    def _require_geometry(self, geometry: Geometry) -> None:
        try:
            self.judge.require_takes(geometry)
        except NotApplicable as reason:
            raise NotApplicable(f"its scenario has {reason}") from None

    def instance(self, examined: Examined, first: str) -> Instance:
        """With the reading of the clause ``first`` before the others."""
        return Instance(
            scenario=self.renderer.scenario.name,
            parameters=plain(self.renderer.staged(examined.draw).values),
            draw=examined.draw,
            readings=readings_of(examined.clauses, first),
        )

    def case(self, examined: Examined, kind: str) -> Case:
        assert isinstance(examined.verdict, Case)
        example = self.renderer.example(examined.draw)
        mishaps = told(example.truth, example.detections)
        instance = self.instance(examined, kind).but(mishaps=mishaps)
        frame = examined.verdict.frame
        if clause := examined.clauses.get(kind):
            frame = clause.quantity.frame
        return replace(examined.verdict, frame=frame, truth=example.truth, instance=instance)
