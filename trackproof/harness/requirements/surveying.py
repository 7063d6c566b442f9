"""Searching each requirement's scenario: running its jobs, here or on a pool."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from tqdm import tqdm

from trackproof.execution.workers import Workers
from trackproof.harness.check.cases import Case
from trackproof.harness.check.search import Search
from trackproof.harness.check.supervision import Died
from trackproof.harness.requirements.dossier import SIZES, Dossier
from trackproof.harness.requirements.jobs import SurveyJob, UnguidedJob, run_job

# Starting the pool takes about this long.
_SECONDS_WORTH_A_POOL = 5.0


def survey_requirements(
    search: Search,
    saved: list[Case],
    effort: str,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    quiet: bool | None,
) -> None:
    """Fill in the standings of the search's requirements.

    Unless ``workers`` or a ``scheduler`` says otherwise, jobs run in the search's own child for
    as long as that is quicker than starting a pool. ``quiet`` is tqdm's ``disable``.
    """
    size = SIZES[effort]
    dossiers = [Dossier(each, size) for each in search.invariants.values() if each.scenario]
    with _Dispatch(search, dossiers, workers, scheduler, quiet) as dispatch:
        first = [job for each in dossiers for job in each.first_jobs(saved, seed)]
        dispatch.run([*_unguided_jobs(dossiers, seed), *first])
        while more := list(_unguided_jobs(dossiers, seed)):
            dispatch.run([*more])
        dispatch.run([job for each in dossiers for job in each.shrinking_jobs()])
    for each in dossiers:
        standing, briefs = search.standings[each.name], each.briefs(SurveyJob)
        standing.reasons.update(brief.reason for brief in briefs if brief.reason)
        standing.scenes = sum(not brief.reason for brief in briefs)
        standing.cases = [case] if (case := each.case()) else []
        standing.survey = each.survey() if standing.scenes else None


def _unguided_jobs(dossiers: list[Dossier], seed: int) -> Iterator[UnguidedJob]:
    """Those of each requirement's next look at its rate. Equal draws are made once."""
    sharers: dict[tuple[object, str, int], list[str]] = {}
    for each in dossiers:
        for start, count in each.next_draws():
            key = each.scenario, f"{seed} {each.scenario.name} {start}", count
            sharers.setdefault(key, []).append(each.name)
    for (_, own_seed, count), names in sharers.items():
        yield UnguidedJob(tuple(names), own_seed, count)


class _Dispatch(ExitStack):
    """Runs jobs, and files what they find."""

    def __init__(
        self,
        search: Search,
        dossiers: list[Dossier],
        workers: int | None,
        scheduler: str | None,
        quiet: bool | None,
    ) -> None:
        super().__init__()
        self.search, self.dossiers = search, {each.name: each for each in dossiers}
        self.pool, self.started = Workers(workers, scheduler), False
        self.insists = scheduler is not None or workers not in (None, 1)
        self.bar = self.enter_context(
            tqdm(desc="Requirements", total=0, unit=" scenes", leave=False, disable=quiet)
        )
        self.paces: list[float] = []

    def run(self, jobs: list[SurveyJob]) -> None:
        """Results are filed in the order of the jobs, whatever the order in which they come."""
        self.bar.total = self.bar.n + sum(job.scenes for job in jobs)
        results = {}
        for job, result in self._results(jobs):
            results[id(job)] = result
            self.bar.update(job.scenes)
            if isinstance(result, Died):
                self.search.note_death(result.case)
                for name in job.names:
                    self.dossiers[name].note_death(job, result.case)
        for job in jobs:
            if isinstance(result := results.get(id(job)), dict):
                for name, harvest in result.items():
                    self.dossiers[name].harvests.append((job, harvest))

    def _results(self, jobs: list[SurveyJob]) -> Iterator[tuple[SurveyJob, object]]:
        judge = self.search.judge
        for index, job in enumerate(jobs):
            if self.started or self.insists or self._is_worth_a_pool(jobs[index:]):
                if not self.started:
                    self.started = bool(self.enter_context(self.pool))
                longest_first = sorted(jobs[index:], key=lambda job: -job.scenes)
                yield from judge.map(self.pool, run_job, filter(self._is_wanted, longest_first))
                return
            if self._is_wanted(job):
                start = time.perf_counter()
                try:
                    result = judge.call(run_job, job)
                except Died as death:
                    result = death
                self.paces.append((time.perf_counter() - start) / job.scenes)
                yield job, result

    def _is_wanted(self, job: SurveyJob) -> bool:
        return not all(self.dossiers[name].death for name in job.names)

    def _is_worth_a_pool(self, jobs: list[SurveyJob]) -> bool:
        """The first job's time includes imports, so it takes two to tell."""
        counts = [job.scenes for job in jobs]
        spared = sum(counts) - max(*counts, sum(counts) / self.pool.count)
        return len(self.paces) > 1 and spared * min(self.paces) > _SECONDS_WORTH_A_POOL
