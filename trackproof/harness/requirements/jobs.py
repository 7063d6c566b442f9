"""The pieces of a requirement's search that run by themselves, on any worker."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from trackproof.harness.check.cases import Case
from trackproof.harness.check.judging import Judge
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.examining import Examined, Examiner
from trackproof.harness.requirements.parameters import Token
from trackproof.harness.requirements.results import Instance
from trackproof.harness.requirements.search import guided
from trackproof.harness.requirements.shrinking import mildest

# A graver failure leaves more room to shrink, and more failures make a better map.
_AFTER_A_FAILURE = 20
# A scenario with few different scenes has given them all by then.
_MOST_REPEATS = 40


class Brief(NamedTuple):
    """What every scene leaves behind.

    Attributes:
        reason: Why the requirement did not apply, if it did not.
    """

    tokens: Mapping[str, Token]
    margins: dict[str, float]
    kinds: tuple[str, ...]
    reason: str


@dataclass
class Harvest:
    """What one job found for one requirement.

    Attributes:
        worst: For each clause, the scene with its least margin.
        cases: For each kind of failure, the gravest.
    """

    briefs: list[Brief] = field(default_factory=list)
    worst: dict[str, Instance] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)

    @classmethod
    def of(cls, examiner: Examiner, scenes: Iterable[Examined]) -> "Harvest":
        harvest = cls()
        worst: dict[str, Examined] = {}
        for each in scenes:
            margins = {name: clause.margin for name, clause in each.clauses.items()}
            reason = each.verdict if isinstance(each.verdict, str) else ""
            harvest.briefs.append(Brief(each.draw.tokens, margins, each.kinds, reason))
            for name in (*margins, *each.kinds):
                known = worst.setdefault(name, each).clauses.get(name)
                if known and margins[name] < known.margin:
                    worst[name] = each
        for name, each in worst.items():
            if name in each.clauses:
                harvest.worst[name] = examiner.instance(each, name)
            if name in each.kinds:
                harvest.cases[name] = examiner.case(each, name)
        return harvest


@dataclass(frozen=True)
class UnguidedJob:
    """Draws from one scenario, whose runs all these requirements share."""

    names: tuple[str, ...]
    seed: str
    scenes: int

    def run(self, judge: Judge) -> dict[str, Harvest]:
        first, random = Examiner(judge, self.names[0]), Random(self.seed)
        examiners = [first, *(Examiner(judge, name, first) for name in self.names[1:])]
        draws = (Draw.unguided(first.renderer.scenario, random) for _ in range(self.scenes))
        rows = [[each.examine(draw) for each in examiners] for draw in draws]
        columns = zip(examiners, zip(*rows, strict=True), strict=True)
        return {each.name: Harvest.of(each, column) for each, column in columns}


@dataclass(frozen=True)
class GuidedJob:
    """One search for the worst case, of at most this many ``scenes``."""

    names: tuple[str]
    seed: str
    scenes: int

    def run(self, judge: Judge) -> dict[str, Harvest]:
        examiner = Examiner(judge, *self.names)
        return {examiner.name: Harvest.of(examiner, self._fresh(examiner))}

    def _fresh(self, examiner: Examiner) -> Iterator[Examined]:
        end, repeats = self.scenes, 0
        for each in guided(examiner, Random(self.seed)):
            repeats = 0 if each.fresh else repeats + 1
            if each.fresh:
                yield each
            if each.kinds:
                end = min(end, examiner.runs + _AFTER_A_FAILURE)
            if examiner.runs >= end or repeats == _MOST_REPEATS:
                return


@dataclass(frozen=True)
class RetryJob:
    """The draws of saved cases, under the scenario as it is now."""

    names: tuple[str]
    draws: tuple[Draw, ...]

    @property
    def scenes(self) -> int:
        return len(self.draws)

    def run(self, judge: Judge) -> dict[str, Harvest]:
        examiner = Examiner(judge, *self.names)
        return {examiner.name: Harvest.of(examiner, map(examiner.examine, self.draws))}


@dataclass(frozen=True)
class ShrinkingJob:
    """It gives no case if the failure does not happen again. ``mildest`` explains the fields."""

    names: tuple[str]
    draw: Draw
    kind: str
    slopes: Mapping[str, float]
    scenes: int

    def run(self, judge: Judge) -> dict[str, Harvest]:
        examiner, harvest = Examiner(judge, *self.names), Harvest()
        if self.kind in (failed := examiner.examine(self.draw)).kinds:
            shrunk = mildest(examiner, failed, self.kind, self.slopes, self.scenes)
            harvest.cases[self.kind] = examiner.case(shrunk, self.kind)
        return {examiner.name: harvest}


SurveyJob = UnguidedJob | GuidedJob | RetryJob | ShrinkingJob


def run_job(judge: Judge, job: SurveyJob) -> dict[str, Harvest]:
    return job.run(judge)
