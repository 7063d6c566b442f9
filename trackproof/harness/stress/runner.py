"""Run jobs on the pool, keeping each result so that an interrupted run resumes."""

import hashlib
import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from trackproof.core.errors import InputError
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.trackers.fingerprints import own_digest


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

    def __init__(self, workers: Workers, kept: sqlite3.Connection, progress: bool) -> None:
        self.workers = workers
        self._kept = kept
        self._progress = progress
        self._bar: tqdm[Any] = tqdm(disable=True)
        self._code = own_digest()

    def run(self, jobs: Sequence[KeptJob]) -> list[dict[str, Any] | Lost]:
        """The result of each job, in their order."""
        keys = {id(job): self._key(job) for job in jobs}
        results: dict[int, dict[str, Any] | Lost] = {}
        for job in jobs:
            query = "SELECT result FROM results WHERE key = ?"
            for (result,) in self._kept.execute(query, (keys[id(job)],)):
                results[id(job)] = json.loads(result)
        self.advance(len(results))
        missing = [job for job in jobs if id(job) not in results]
        for job, result in self.workers.map(methodcaller("run"), missing):
            results[id(job)] = result
            if keys[id(job)] and isinstance(result, dict) and "error" not in result:
                row = keys[id(job)], job.fingerprint, self._code, json.dumps(result)
                self._kept.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", row)
            self.advance(1)
        return [results[id(job)] for job in jobs]

    @contextmanager
    def counting(self, jobs: int) -> Iterator[None]:
        """Show the progress of this many jobs."""
        # A terminal gets a moving bar, and a log file a line now and then.
        interval = 0.1 if sys.stderr.isatty() else 15
        with tqdm(
            total=jobs,
            unit="cell",
            disable=not self._progress,
            leave=False,
            mininterval=interval,
            maxinterval=60,
            delay=interval,
        ) as self._bar:
            yield

    def advance(self, jobs: int) -> None:
        self._bar.update(jobs)

    def forget_all_but(self, fingerprints: list[str]) -> None:
        """Drop the results of other trackers, and of other versions of these."""
        query = (
            "DELETE FROM results WHERE code != ? OR tracker NOT IN (SELECT value FROM json_each(?))"
        )
        self._kept.execute(query, (self._code, json.dumps(fingerprints)))

    def _key(self, job: KeptJob) -> str | None:
        if job.key is None:
            return None
        parts = self._code, job.fingerprint, type(job).__name__, job.key
        return hashlib.sha256(repr(parts).encode()).hexdigest()


@contextmanager
def running(workers: Workers, store: Path | None, progress: bool) -> Iterator[Runner]:
    """Open the pool, and the file of kept results (None: keep none)."""
    with ExitStack() as stack:
        stack.enter_context(workers)
        try:
            kept = sqlite3.connect(store or ":memory:", isolation_level=None, timeout=60)
            stack.enter_context(closing(kept))
            # With a write-ahead log, each result is atomic without a wait for the disk.
            kept.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, tracker, code, result)"
            )
            yield Runner(workers, kept, progress)
        except sqlite3.Error as error:
            raise InputError(f"{store}: {error}; free some space, or delete this file") from error
