"""Track an example and score the result: the one way in which every job does so."""

from collections.abc import Callable, Iterable

from trackproof.clavia.classification import classify
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example
from trackproof.execution.running import track
from trackproof.metrics.table import Measures, Tally
from trackproof.trackers.loading import TrackerSpec

USUAL = Measures()


def score_run(example: Example, run: Run, measures: Measures = USUAL) -> Tally:
    """The counts of a run on ``example``, as ``eval`` would give them for its results.

    ClavIA is counted only if the example's detections have identities.
    """
    tally = example.scope.tally(example.truth, run.results, measures)
    if "clavia" in measures.names and example.has_identities:
        tally += Tally({"clavia": classify(run).counts})
    return tally


def track_and_score(
    tracker: TrackerSpec | Callable[[Sequence, int], Run],
    examples: Iterable[Example],
    measures: Measures = USUAL,
) -> Tally:
    """The counts of a fresh tracker on each example, added up.

    Args:
        tracker: A tracker to run here, or a function that runs one on detections with a seed.
        measures: On a real detector's output, ClavIA costs a second run.
    """

    def run(example: Example) -> Run:
        if isinstance(tracker, TrackerSpec):
            return track(tracker(), example.detections)
        return tracker(example.detections, example.seed)

    total = Tally()
    for example in examples:
        total += score_run(example, run(example), measures)
        if "clavia" in measures.names and not example.has_identities:
            total += Tally({"clavia": classify(run(example.identified)).counts})
    return total
