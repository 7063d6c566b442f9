"""Score one choice of settings on many examples, in the workers."""

import pickle
from dataclasses import dataclass
from functools import lru_cache

import cloudpickle

from trackproof.clavia.classification import classify
from trackproof.clavia.counts import ClaviaCounts
from trackproof.core.errors import InputError, TrackerError
from trackproof.execution.isolation import Lost
from trackproof.execution.workers import Workers
from trackproof.harness.stress.cells import Entrant
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.scoring import Comparison, TrackingCounts
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.evaluation.scope import Scope
from trackproof.workflows.tuning.examples import Example, Recorded

OBJECTIVES = ("HOTA", "IDF1", "MOTA", "F1_strict")
_MAX_BATCHES = 64

_Counts = tuple[TrackingCounts, ClaviaCounts]
_unpacked = lru_cache(maxsize=2 * _MAX_BATCHES)(pickle.loads)


class Judge:
    """Scores trackers on fixed examples, from counts pooled over them all."""

    def __init__(
        self, examples: list[Example], scope: Scope, workers: Workers, timeout: float
    ) -> None:
        self._scope, self._workers, self._timeout = scope, workers, timeout
        count = min(max(workers.count, 1), len(examples), _MAX_BATCHES)
        # Dealt from the largest, so that batches take about equally long.
        numbered = sorted(enumerate(examples), key=lambda each: -_size(each[1]))
        self._batches = [cloudpickle.dumps(numbered[k::count]) for k in range(count)]

    def scores(self, spec: TrackerSpec) -> dict[str, float]:
        """Each objective that applies.

        Raises:
            TrackerError: The tracker refused its settings, raised, crashed or hung.
        """
        entrant = Entrant.of(spec, self._timeout)
        tasks = (_Task(entrant, self._scope, batch) for batch in self._batches)
        counts: dict[int, _Counts] = {}
        failures = []
        for _, result in self._workers.map(_Task.run, tasks):
            if isinstance(result, Lost | str):
                failures.append(str(result))
            else:
                counts |= result
        if failures:
            raise TrackerError(min(failures))
        # Summed in one order, so that the last bit does not depend on the number of workers.
        ordered = [counts[number] for number in sorted(counts)]
        figures = sum((each for each, _ in ordered), TrackingCounts()).as_dict()
        clavia = sum((each for _, each in ordered), ClaviaCounts())
        if clavia != ClaviaCounts():
            figures["F1_strict"] = clavia.f1_strict
        return {name: float(figures[name]) for name in OBJECTIVES if name in figures}


def _size(example: Example) -> int:
    return len(example.truth) + len(example.detections) if isinstance(example, Recorded) else 0


@dataclass(frozen=True)
class _Task:
    entrant: Entrant
    scope: Scope
    batch: bytes

    def run(self) -> dict[int, _Counts] | str:
        try:
            return {number: self._counts(example) for number, example in _unpacked(self.batch)}
        except InputError as error:
            return str(error)

    def _counts(self, example: Example) -> _Counts:
        truth, detections = example.generate()
        run = self.entrant.track(detections)
        truth, results = self.scope.prepare(truth, run.results)
        pairs, threshold = find_pairs(truth, results), self.scope.threshold
        tracking = TrackingCounts()
        for _, ours, theirs in self.scope.rows(truth, results, pairs, threshold):
            tracking += Comparison(
                truth, results, pairs, ours.kept, theirs.kept, threshold
            ).counts()
        if not isinstance(example, Recorded):
            return tracking, classify(run).counts
        if example.identified is None:
            return tracking, ClaviaCounts()
        return tracking, classify(self.entrant.track(example.identified)).counts
