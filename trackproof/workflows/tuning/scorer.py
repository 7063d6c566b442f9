"""Count how several trackers do on the same examples, in the workers."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cloudpickle

from trackproof.core.errors import InputError, TrackerError
from trackproof.execution.examples import Example
from trackproof.execution.scoring import track_and_score
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.harness.stress.entrants import Entrant
from trackproof.harness.stress.inputs import CellInput
from trackproof.metrics.own import ScoreError
from trackproof.metrics.table import Measures, Tally
from trackproof.trackers.loading import TrackerSpec

_MAX_BATCHES = 64
# About the true rows of a simulated scene, which is not made until a worker needs it.
_SCENE_ROWS = 1000

_unpacked = lru_cache(maxsize=4 * _MAX_BATCHES)(pickle.loads)


def true_rows(example: Example | CellInput) -> int:
    return len(example.truth) if isinstance(example, Example) else _SCENE_ROWS


def unless_failed(found: Tally | str) -> Tally:
    if isinstance(found, str):
        raise TrackerError(found)
    return found


class Scorer:
    """Fixed examples, packed once for the workers."""

    def __init__(self, examples: list[Example | CellInput], workers: Workers, timeout: float):
        self._workers, self._timeout = workers, timeout
        count = min(max(workers.count, 1), len(examples), _MAX_BATCHES)
        # Dealt from the largest, so that batches take about equally long.
        numbered = sorted(enumerate(examples), key=lambda each: -true_rows(each[1]))
        self._batches = [cloudpickle.dumps(dict(numbered[k::count])) for k in range(count)]

    def tallies(self, specs: Iterable[TrackerSpec], measures: Measures) -> list[Tally | str]:
        """For each tracker its pooled counts, or how it refused, raised, crashed or hung."""
        entrants = [Entrant.of(spec, self._timeout) for spec in specs]
        tasks = (
            _Task(number, entrant, measures, batch)
            for batch in self._batches
            for number, entrant in enumerate(entrants)
        )
        counts: list[dict[int, Tally]] = [{} for _ in entrants]
        failures: list[list[str]] = [[] for _ in entrants]
        for task, result in self._workers.map(_Task.run, tasks):
            if isinstance(result, Lost | str):
                failures[task.number].append(str(result))
            else:
                counts[task.number] |= result
        # Summed in one order, so that the last bit does not depend on the number of workers.
        return [
            min(failed) if failed else sum((each[k] for k in sorted(each)), Tally())
            for each, failed in zip(counts, failures, strict=True)
        ]


@dataclass(frozen=True)
class _Task:
    number: int
    entrant: Entrant
    measures: Measures
    batch: bytes

    def run(self) -> dict[int, Tally] | str:
        try:
            return {number: self._counts(number) for number in _unpacked(self.batch)}
        except ScoreError:
            raise
        except InputError as error:
            return str(error)

    def _counts(self, number: int) -> Tally:
        return track_and_score(self.entrant.track, [_example(self.batch, number)], self.measures)


# Every trial meets the same scenes. The default ones fit in here, and a whole suite need not.
@lru_cache(maxsize=16)
def _example(batch: bytes, number: int) -> Example:
    source: Example | CellInput = _unpacked(batch)[number]
    return source if isinstance(source, Example) else source.example()
