"""Track an example and score the result: the one way in which every job does so."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trackproof.clavia.classification import classify
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example
from trackproof.execution.running import fresh, track
from trackproof.metrics.following import with_followed_objects
from trackproof.metrics.table import MEASURES, Measures, Tally
from trackproof.trackers.loading import TrackerSpec

USUAL = Measures()


def score_run(example: Example, run: Run, measures: Measures = USUAL) -> Tally:
    """The counts of a run on ``example``, as ``eval`` would give them for its results.

    ClavIA is counted only if the example's detections have identities. Those also say which
    object each track follows, which for its kinematic errors ``eval`` has to infer.
    """
    follows = example.has_identities and "kinematic" in measures.names
    results = with_followed_objects(run) if follows else run.results
    truths = example.draws or [example.truth]
    tallies = (example.scope.tally(truth, results, measures) for truth in truths)
    return sum(tallies, Tally()) + _association(example, run, measures)


def score_in_parts(
    example: Example, run: Run, measures: Measures, count: int
) -> tuple[Tally, list[Tally]]:
    """As ``score_run``, and the counts of ``count`` parts, whose spread gives an interval.

    The parts are groups of objects for a measure that can be split so, and otherwise stretches of
    time. They depend on the truth alone, and on the first of its ``draws`` where it has those.
    """
    splits = {name: split for name, m in MEASURES.items() if (split := m.split)}
    whole, parts = _association(example, run, measures), [Tally()] * count
    truth, *draws = example.draws or [example.truth]
    for each in draws:
        whole += example.scope.tally(each, run.results, measures)
    for scored in example.scope.match(truth, run.results):
        whole += measures.tally(scored)
        groups = scored.matching.groups(count)
        for name in splits.keys() & measures.names:
            shares = splits[name](scored.matching, groups)
            parts = [part + Tally({name: each}) for part, each in zip(parts, shares, strict=True)]
    others = replace(measures, names=measures.names - splits.keys())
    if others.names or others.own:
        cuts = example.truth.first_frame + np.arange(count + 1) * example.truth.length // count
        for k, (start, stop) in enumerate(pairwise(cuts.tolist())):
            if stop > start:
                stretch = example.but(truth=truth.clip(start, stop), draws=())
                parts[k] += score_run(stretch, _clip(run, start, stop), others)
    return whole, parts


def _association(example: Example, run: Run, measures: Measures) -> Tally:
    wanted = "clavia" in measures.names and example.has_identities
    return Tally({"clavia": classify(run).counts} if wanted else {})


def _clip(run: Run, start: int, stop: int) -> Run:
    within = slice(*np.searchsorted(run.tracks.frames, [start, stop]))
    earlier, rows = np.searchsorted(run.detections.frames, start), run.rows[within]
    clipped = Run(
        run.detections.clip(start, stop),
        run.tracks.clip(start, stop),
        np.where(rows == NO_ROW, NO_ROW, rows - earlier),
        run.reported[within],
        run.view,
    )
    # A coasting track keeps the class and image box of a detection from before the stretch.
    vars(clipped)["results"] = run.results.clip(start, stop)
    return clipped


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
            with fresh(tracker, frame_rate=example.detections.frame_rate) as made:
                return track(made, example.detections)
        return tracker(example.detections, example.seed)

    total = Tally()
    for example in examples:
        total += score_run(example, run(example), measures)
        if "clavia" in measures.names and not example.has_identities:
            total += Tally({"clavia": classify(run(example.identified)).counts})
    return total
