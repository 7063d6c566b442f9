"""Score one choice of settings on many examples, in the workers."""

import pickle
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
from trackproof.metrics.table import Measures, MetricLike, Tally, metric_named
from trackproof.trackers.loading import TrackerSpec

# These are shown whatever the objective.
OBJECTIVES = ("HOTA", "IDF1", "MOTA", "F1_strict")
_MAX_BATCHES = 64

_unpacked = lru_cache(maxsize=2 * _MAX_BATCHES)(pickle.loads)


class Scorer:
    """Scores trackers on fixed examples, from counts pooled over them all."""

    def __init__(
        self,
        examples: list[Example | CellInput],
        objective: MetricLike,
        workers: Workers,
        timeout: float,
    ) -> None:
        self._workers, self._timeout = workers, timeout
        # On a real detector's output, ClavIA would double the work.
        real = any(isinstance(example, Example) for example in examples)
        wanted = [*(name for name in OBJECTIVES if not real or name != "F1_strict"), objective]
        self._names, self.measures = list(map(metric_named, wanted)), Measures.behind(wanted)
        count = min(max(workers.count, 1), len(examples), _MAX_BATCHES)
        # Dealt from the largest, so that batches take about equally long.
        numbered = sorted(enumerate(examples), key=lambda each: -_size(each[1]))
        self._batches = [cloudpickle.dumps(dict(numbered[k::count])) for k in range(count)]

    def scores(self, spec: TrackerSpec) -> dict[str, float]:
        """Each objective that applies.

        Raises:
            TrackerError: The tracker refused its settings, raised, crashed or hung.
        """
        entrant = Entrant.of(spec, self._timeout)
        tasks = (_Batch(entrant, self.measures, batch) for batch in self._batches)
        counts: dict[int, Tally] = {}
        failures = []
        for _, result in self._workers.map(_Batch.run, tasks):
            if isinstance(result, Lost | str):
                failures.append(str(result))
            else:
                counts |= result
        if failures:
            raise TrackerError(min(failures))
        # Summed in one order, so that the last bit does not depend on the number of workers.
        scores = sum((counts[number] for number in sorted(counts)), Tally()).scores()
        return {name: scores[name] for name in self._names if name in scores}


def _size(example: Example | CellInput) -> int:
    return len(example.truth) + len(example.detections) if isinstance(example, Example) else 0


@dataclass(frozen=True)
class _Batch:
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
