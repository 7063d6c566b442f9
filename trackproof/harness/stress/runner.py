"""Run jobs on the pool, keeping each result until the run ends, so that it can resume.

A tracker's behaviour can hang on anything: a variable, a file that it reads, a rebuilt library.
No fingerprint covers it all, so a finished run leaves no results for the next to trust.
"""

import hashlib
import json
import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar

from tqdm import tqdm

from trackproof.core.errors import InputError
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.trackers.fingerprints import own_digest

Result = TypeVar("Result")
JobResult: TypeAlias = dict[str, Any] | Lost
_LOG_SECONDS = 15
_log = logging.getLogger("trackproof")


class KeptJob(Protocol):
    """Work for one tracker, whose result is JSON. One with an ``error`` entry is not kept."""

    @property
    def fingerprint(self) -> str:
        """The tracker's."""

    @property
    def key(self) -> str | None:
        """All else that the result depends on; None if it must not be kept."""

    def run(self) -> dict[str, Any]: ...


class Runner:
    """Runs jobs whose results it does not have yet. Make one with ``running``."""

    def __init__(self, workers: Workers, kept: sqlite3.Connection, progress: "_Progress") -> None:
        self.workers = workers
        self._kept = kept
        self._progress = progress
        self._code = own_digest()
        self._tested: set[str] = set()
        self._started: list[tuple[KeptJob, Future[JobResult]]] = []

    def start(self, jobs: Iterable[KeptJob]) -> None:
        """Begin long jobs now, so that others run beside them. ``run`` gives their results."""
        for job in jobs:
            if not self._future(job) and self._kept_result(job) is None:
                self._started.append((job, self.workers.submit(methodcaller("run"), job)))

    def run(self, jobs: Sequence[KeptJob]) -> list[JobResult]:
        """The result of each job, in their order."""
        self._test_kept(jobs)
        results: dict[int, JobResult] = {
            id(job): kept for job in jobs if (kept := self._kept_result(job)) is not None
        }
        missing = [job for job in jobs if id(job) not in results and not self._future(job)]
        finished = self.workers.map(methodcaller("run"), missing)
        for job, result in self._progress.over(finished, len(missing)):
            results[id(job)] = self._keep(job, result)
        for job, future in self._started:
            if future.done():
                self._keep(job, future.result())
        return [
            begun.result() if (begun := self._future(job)) else results[id(job)] for job in jobs
        ]

    def _future(self, job: KeptJob) -> Future[JobResult] | None:
        return next((future for started, future in self._started if started == job), None)

    def _keep(self, job: KeptJob, result: JobResult) -> JobResult:
        if job.key is not None and isinstance(result, dict) and "error" not in result:
            row = self._key(job), job.fingerprint, json.dumps(result)
            self._kept.execute("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", row)
        return result

    def _kept_result(self, job: KeptJob) -> dict[str, Any] | None:
        query = "SELECT result FROM kept WHERE key = ?"
        row = self._kept.execute(query, (self._key(job),)).fetchone()
        return None if row is None else dict(json.loads(row[0]))

    def _test_kept(self, jobs: Sequence[KeptJob]) -> None:
        """Run each tracker's first kept job again, and resume only if it gives the same."""
        for job in jobs:
            if job.key is None or job.fingerprint in self._tested:
                continue
            self._tested.add(job.fingerprint)
            tracker = (job.fingerprint,)
            if (kept := self._kept_result(job)) is not None:
                ((_, again),) = self.workers.map(methodcaller("run"), [job])
                if isinstance(again, dict) and _settled(again) == _settled(kept):
                    query = "SELECT count(*) FROM kept WHERE tracker = ?"
                    (count,) = self._kept.execute(query, tracker).fetchone()
                    _log.info("Resuming an unfinished run, from which %d results are kept.", count)
                    continue
                _log.info("The tracker has changed since an unfinished run, so this starts afresh.")
            self._kept.execute("DELETE FROM kept WHERE tracker = ?", tracker)

    def _key(self, job: KeptJob) -> str | None:
        if job.key is None:
            return None
        parts = self._code, job.fingerprint, type(job).__name__, job.key
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def _settled(result: dict[str, Any]) -> str:
    """All of a result but its timing."""
    return json.dumps(result | {"seconds_a_frame": None})


class _Progress:
    """A terminal gets a bar, and a log a line now and then.

    The total grows as answers turn out to be open, so neither promises a time.
    """

    def __init__(self, shown: bool) -> None:
        form = "{n_fmt} of {total_fmt} runs so far |{bar:20}| {elapsed}"
        self.bar = tqdm(total=0, bar_format=form, disable=None if shown else True, leave=False)
        self._logged, self._done, self._since = shown and self.bar.disable, 0, time.monotonic()

    def over(self, results: Iterable[Result], count: int) -> Iterator[Result]:
        self.bar.total = self._done + count
        for result in results:
            yield result
            self._done += 1
            self.bar.update()
            if self._logged and time.monotonic() > self._since + _LOG_SECONDS:
                self._since = time.monotonic()
                _log.info("%d runs so far.", self._done)


@contextmanager
def running(workers: Workers, store: Path | None, progress: bool) -> Iterator[Runner]:
    """Open the pool, and the file of kept results (None: keep none), which a clean end removes."""
    with ExitStack() as stack:
        stack.enter_context(workers)
        try:
            kept = sqlite3.connect(store or ":memory:", isolation_level=None, timeout=60)
            stack.enter_context(closing(kept))
            # With a write-ahead log, each result is atomic without a wait for the disk.
            kept.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, tracker, result)"
            )
            stack.enter_context((shown := _Progress(progress)).bar)
            yield Runner(workers, kept, shown)
        except sqlite3.Error as error:
            raise InputError(f"{store}: {error}; free some space, or delete this file") from error
    if store is not None:
        store.unlink(missing_ok=True)
