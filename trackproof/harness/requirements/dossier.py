"""One requirement's findings: which jobs they call for, and what they add up to."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from trackproof.harness.check.cases import Case
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.requirements import rates
from trackproof.harness.requirements.jobs import (
    Brief,
    GuidedJob,
    Harvest,
    RetryJob,
    ShrinkingJob,
    SurveyJob,
    UnguidedJob,
)
from trackproof.harness.requirements.parameters import (
    Choices,
    ScenarioParameter,
    Token,
    is_number,
    label,
)
from trackproof.harness.requirements.results import FailureRate, Instance, Spot, Survey


class SurveySize(NamedTuple):
    """Counts of scenes, for one requirement. The guided ones are for each of the ``searches``."""

    unguided: int
    guided: int
    searches: int
    shrinking: int


SIZES = {
    "quick": SurveySize(60, 80, 1, 100),
    "default": SurveySize(300, 400, 1, 250),
    "thorough": SurveySize(3000, 500, 8, 1000),
}
_SCENES_A_JOB = 50
_MOST_SPOTS = 1500
_BINS = 5
# In standard errors.
_SURE = 3


class Dossier:
    """All that has been found of one requirement."""

    def __init__(self, requirement: Invariant, size: SurveySize) -> None:
        assert requirement.scenario
        self.name, self.scenario, self.size = requirement.name, requirement.scenario, size
        self.allowed, self.shrinks = requirement.allowed_rate, requirement.shrinks
        self.looks, self.drawn = rates.counts(size.unguided, self.allowed), 0
        self.harvests: list[tuple[SurveyJob, Harvest]] = []
        self.death: Case | None = None

    def first_jobs(self, saved: list[Case], seed: int) -> Iterator[SurveyJob]:
        draws = [
            each.instance.draw for each in saved if each.invariant == self.name and each.instance
        ]
        if draws := [each for each in draws if each.fits(self.scenario)]:
            yield RetryJob((self.name,), tuple(draws))
        # Where a rate is allowed, the worst case decides nothing.
        for number in range(0 if self.allowed else self.size.searches):
            yield GuidedJob((self.name,), f"{seed} {self.name} {number}", self.size.guided)

    def next_draws(self) -> list[tuple[int, int]]:
        """The number of the first draw of each job that is now due, and its count of draws."""
        rate = self.rate()
        if self.death or not self.looks or (self.drawn and (not rate or rates.is_decided(rate))):
            return []
        start, self.drawn = self.drawn, self.looks.pop(0)
        starts = range(start, self.drawn, _SCENES_A_JOB)
        return [(each, min(_SCENES_A_JOB, self.drawn - each)) for each in starts]

    def note_death(self, job: SurveyJob, case: Case) -> None:
        """A failure that kills the tracker as it shrinks stands as it was."""
        if not (self.death or isinstance(job, ShrinkingJob)):
            self.death = replace(case, invariant=self.name)

    def briefs(self, kind: Any) -> list[Brief]:
        return [each for harvest in self._harvests(kind) for each in harvest.briefs]

    def _harvests(self, kind: Any) -> list[Harvest]:
        return [harvest for job, harvest in self.harvests if isinstance(job, kind)]

    def rate(self) -> FailureRate | None:
        applied = [each for each in self.briefs(UnguidedJob) if not each.reason]
        if self.death or not applied:
            return None
        return rates.failure_rate(
            sum(bool(each.kinds) for each in applied), len(applied), self.allowed
        )

    def _kind(self) -> str | None:
        """The commonest kind of failure, if the requirement fails."""
        if (rate := self.rate()) and rate.within_allowance:
            return None
        kinds = Counter(chain.from_iterable(each.kinds for each in self.briefs(SurveyJob)))
        return max(kinds, key=kinds.__getitem__, default=None)

    def _gravest(self, kind: str, jobs: Any) -> Case | None:
        cases = [each.cases[kind] for each in self._harvests(jobs) if kind in each.cases]
        return min(cases, key=lambda case: _first_margin(case.instance), default=None)

    def _still_failing(self) -> Case | None:
        """A saved case that still fails stands as it is."""
        return next(
            (case for each in self._harvests(RetryJob) for case in each.cases.values()), None
        )

    def shrinking_jobs(self) -> Iterator[ShrinkingJob]:
        if (kind := self._kind()) is not None and self.shrinks and not self._still_failing():
            case = self._gravest(kind, SurveyJob)
            assert case
            assert case.instance
            slopes = self._slopes(kind)
            yield ShrinkingJob((self.name,), case.instance.draw, kind, slopes, self.size.shrinking)

    def case(self) -> Case | None:
        if self.death or (kind := self._kind()) is None:
            return self.death
        return (
            self._still_failing()
            or self._gravest(kind, ShrinkingJob)
            or self._gravest(kind, SurveyJob)
        )

    def _slopes(self, kind: str) -> dict[str, float]:
        briefs = [each for each in self.briefs(UnguidedJob) if not each.reason]
        return {
            name: _slope(name, each, briefs, kind)
            for name, each in self.scenario.parameters.items()
        }

    def survey(self) -> Survey:
        worst: dict[str, Instance] = {}
        for harvest in self._harvests(SurveyJob):
            for name, each in harvest.worst.items():
                worst[name] = min(worst.get(name, each), each, key=_first_margin)
        kind = self._kind()
        closest = sorted(worst, key=lambda name: (name != kind, _share_left(worst[name])))
        mapped = next(iter(closest), "") if kind is None else kind
        parameters, slopes = self.scenario.parameters, self._slopes(mapped)
        varied = [
            name
            for name, each in parameters.items()
            if each.steps != 1 and (each.ordered or isinstance(each, Choices))
        ]
        varied.sort(key=lambda name: -abs(slopes[name]))

        def spots(jobs: Any) -> Iterator[Spot]:
            for each in [each for each in self.briefs(jobs) if not each.reason][:_MOST_SPOTS]:
                margin = each.margins.get(mapped, math.inf)
                yield Spot(
                    values=tuple(_shown(parameters[name], each.tokens[name]) for name in varied),
                    margin=float(f"{margin:.4g}") if math.isfinite(margin) else None,
                    failed=bool(each.kinds),
                    guided=jobs is GuidedJob,
                )

        failures = (_failures(each.briefs) for each in self._harvests(GuidedJob))
        return Survey(
            scenario=self.scenario.name,
            ranges={name: str(each) for name, each in parameters.items()},
            influential=tuple(varied),
            searched=len(self.briefs(GuidedJob)),
            found_after=min(chain.from_iterable(failures), default=None),
            rate=self.rate(),
            worst=tuple(worst[name] for name in closest),
            spots=(*spots(UnguidedJob), *spots(GuidedJob)),
        )


def _slope(name: str, parameter: ScenarioParameter, briefs: list[Brief], kind: str) -> float:
    """How much of the variance in failing, and in the margin's rank, a parameter explains.

    It is positive where the margin surely grows along a range. Choices have their own order.
    """
    failed = np.array([kind in each.kinds for each in briefs])
    margins = [each.margins.get(kind, math.inf * (-1) ** (kind in each.kinds)) for each in briefs]
    ordered = np.sort(margins)
    ranks = ordered.searchsorted(margins) + ordered.searchsorted(margins, "right") - len(margins)
    if not ranks.any() or parameter.steps == 1:
        return 0.0
    places = np.array([parameter.place(each.tokens[name]) for each in briefs])
    bins = np.minimum(places * _BINS, _BINS - 1).astype(int)
    counts = np.maximum(np.bincount(bins), 1)
    explained = sum(
        float((np.bincount(bins, each) ** 2 / counts).sum() / (each @ each))
        for each in (ranks, failed - failed.mean())
        if each.any()
    )
    sureness = ranks @ (places - places.mean()) / (places.std() or 1) / np.linalg.norm(ranks)
    rises = sureness > _SURE and parameter.ordered and not isinstance(parameter, Choices)
    return explained if rises else -explained


def _failures(briefs: Iterable[Brief]) -> Iterator[int]:
    return (number for number, each in enumerate(briefs, 1) if each.kinds)


def _first_margin(instance: Instance | None) -> float:
    return instance.readings[0].margin if instance and instance.readings else 0.0


def _share_left(instance: Instance) -> float:
    """The margin as a share of the bound, so that clauses in different units can be compared."""
    reading = instance.readings[0]
    return (
        reading.margin / abs(reading.bound) if reading.bound else math.copysign(1, reading.margin)
    )


def _shown(parameter: ScenarioParameter, token: Token) -> float | str:
    value = parameter.value(token)
    return float(f"{value:.6g}") if parameter.ordered and is_number(value) else label(value)
