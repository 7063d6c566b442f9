"""Run every cell of a plan for several trackers."""

import hashlib
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from trackproof.execution.isolation import Lost
from trackproof.harness.stress.cells import Cell, Entrant
from trackproof.harness.stress.results import OPERATING_POINT, Condition, FailedCell
from trackproof.harness.stress.runner import Job, Runner
from trackproof.harness.stress.trials import Description, Trial

CellResult: TypeAlias = dict[str, Any] | FailedCell
_MAX_MESSAGE = 400


class Sweeps:
    """The cells of all trackers, which run in waves of more and more seeds.

    A hang or a crash is dear, so once one has struck a condition its later waves are skipped; if
    it strikes the very first cell, all are. Deciding that between waves keeps the results the same
    for any number of workers.

    Attributes:
        cells: For each tracker, by condition, a result for each seed that has had its turn.
    """

    def __init__(
        self, runner: Runner, entrants: list[Entrant], trials: dict[str, list[Trial]]
    ) -> None:
        self._runner, self._entrants, self._trials = runner, entrants, trials
        self._seeds = len(trials[OPERATING_POINT])
        self._inputs: dict[tuple[str, int], Description] = {}
        self._hopeless: dict[tuple[int, str], str] = {}
        self.cells: list[dict[str, list[CellResult]]] = [
            {key: [] for key in trials} for _ in entrants
        ]

    def pilot(self, tracker: int, beside: list[Job]) -> float | None:
        """Run a tracker's first cell, and give the seconds that a step takes.

        It runs before the others, so that kernels compile once and not in every worker.
        """
        cell = Cell(self._entrants[tracker], self._trials[OPERATING_POINT][0], timed=True)
        result = self._runner.run([cell, *beside])[0]
        self._record(tracker, OPERATING_POINT, result)
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} in the very first cell"
            self._hopeless |= {(tracker, key): reason for key in self._trials}
            return None
        return result.get("pace")

    def finish(self, beside: list[Job]) -> list[dict[str, Any] | Lost]:
        """Run all other cells. The jobs ``beside`` join the longest wave; give their results."""
        left = len(self._entrants) * (len(self._trials) * self._seeds - 1)
        with self._runner.counting(left + len(beside)):
            stop = 1
            while stop < self._seeds:
                self._wave(stop, [])
                stop *= 4
            return self._wave(self._seeds, beside)

    def _wave(self, stop: int, beside: list[Job]) -> list[dict[str, Any] | Lost]:
        due = []
        # Cells with the same input come together, and a worker then generates it once.
        for seed, key, tracker in product(range(stop), self._trials, range(len(self.cells))):
            cells = self.cells[tracker][key]
            if len(cells) > seed:
                continue
            if reason := self._hopeless.get((tracker, key)):
                skipped = self._trials[key][seed].seed
                cells.append(FailedCell(seed=skipped, kind="skipped", message=reason))
                self._runner.advance(1)
            else:
                due.append((tracker, key, seed))
        jobs = [
            Cell(self._entrants[tracker], self._trials[key][seed]) for tracker, key, seed in due
        ]
        results = self._runner.run([*beside, *jobs])
        for (tracker, key, _), result in zip(due, results[len(beside) :], strict=True):
            self._record(tracker, key, result)
        return results[: len(beside)]

    def _record(self, tracker: int, key: str, result: dict[str, Any] | Lost) -> None:
        cells = self.cells[tracker][key]
        seed = self._trials[key][len(cells)].seed
        if isinstance(result, Lost):
            reason = f"not run, after a {result.kind} at this condition with seed {seed}"
            self._hopeless.setdefault((tracker, key), reason)
            cells.append(FailedCell(seed=seed, kind=result.kind, message=str(result)))
            return
        self._inputs[key, len(cells)] = result["input"]
        if "error" in result:
            cells.append(
                FailedCell(seed=seed, kind="error", message=result["error"][:_MAX_MESSAGE])
            )
        else:
            cells.append(result)

    def condition(self, key: str, levels: dict[str, float]) -> Condition:
        """The input of a condition. That of cells which told nothing is generated here."""
        return describe_condition(self._trials[key], levels, lambda k: self._inputs.get((key, k)))


def describe_condition(
    trials: list[Trial],
    levels: dict[str, float],
    known: Callable[[int], Description | None] = lambda _: None,
) -> Condition:
    inputs = (
        known(k) or trial.describe(*trial.generate(embeddings=False))
        for k, trial in enumerate(trials)
    )
    frames, boxes, digests = zip(*inputs, strict=True)
    combined = hashlib.sha256("".join(digests).encode()).hexdigest()[:16]
    return Condition(levels=levels, frames=sum(frames), boxes=sum(boxes), digest=combined)
