"""Trials run in heats over ever more of the data, and those that trail are dropped.

Counts add up, so a trial that goes all the way has seen each frame once. This is successive halving
without waiting for later trials, after Li et al., *A system for massively parallel hyperparameter
tuning* (2020).
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from trackproof.execution.examples import Example
from trackproof.execution.workers import Workers
from trackproof.harness.stress.inputs import CellInput
from trackproof.metrics.table import METRICS, Measures, Tally
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tuning.scorer import Scorer, true_rows, unless_failed
from trackproof.workflows.tuning.study import TuningTrial

# A trial goes on if it does as well as this share of those before it.
_SHARE_TO_BEAT = 0.6
# One short sequence ranks settings no better than chance.
_LEAST_PIECES, _LEAST_ROWS, _MOST_HALVINGS = 2, 5000, 5
_PIECE_SECONDS, _LEAST_PIECE_FRAMES = 60.0, 1000
_GOLDEN = (5**0.5 - 1) / 2
# Tracking nothing makes no errors, so these are lowered only at so small a loss of HOTA.
_MOST_HOTA_LOST, _MOST_HOTA_LOST_IN_A_HEAT = 0.01, 0.03


def in_pieces(examples: list[Example | CellInput]) -> Iterator[Example | CellInput]:
    """Long sequences cut to about a minute, so that heats and workers can share them out."""
    for example in examples:
        if not isinstance(example, Example):
            yield example
            continue
        rows = example.detections
        frames = max(_PIECE_SECONDS * (rows.frame_rate or 30), _LEAST_PIECE_FRAMES)
        if (count := int(rows.length // frames)) < 2:
            yield example
            continue
        cuts = rows.first_frame + np.arange(count + 1) * rows.length // count
        yield from (example.clip(*cut) for cut in pairwise(cuts.tolist()))


def in_heats(pieces: list[Example | CellInput]) -> list[list[Example | CellInput]]:
    """Each heat about doubles what a trial has seen, with pieces from all over."""
    spread = [pieces[k] for k in np.argsort(np.arange(len(pieces)) * _GOLDEN % 1)]
    rows = np.cumsum(list(map(true_rows, spread)))
    wanted = np.maximum(rows[-1] / 2.0 ** np.arange(1, _MOST_HALVINGS + 1), _LEAST_ROWS)
    stops = np.clip(np.searchsorted(rows, wanted) + 1, _LEAST_PIECES, len(pieces))
    return [spread[a:b] for a, b in pairwise(sorted({0, *stops.tolist(), len(pieces)}))]


class Race:
    """A tracker's starting settings have run all the heats, and others are held against them.

    Attributes:
        start: The counts of the starting settings.
    """

    def __init__(
        self,
        spec: TrackerSpec,
        heats: list[list[Example | CellInput]],
        goal: str,
        measures: Measures,
        workers: Workers,
        timeout: float,
    ) -> None:
        self._spec, self._goal, self._measures = spec, goal, measures
        self._metric = measures.metric(self._goal)
        self._heats = [Scorer(each, workers, timeout) for each in heats]
        # The sampler often repeats itself where there are few choices.
        self._known: dict[tuple[int, str], Tally | str] = {}
        sums = self._sums({})
        self.start, self._at_start = sums[-1], [each.scores() for each in sums]

    def tally(self, settings: dict[str, Any]) -> Tally:
        """As ``start``, for other settings. They run only if their trial was an earlier call's."""
        return self._sums(settings)[-1]

    def run(self, settings: list[dict[str, Any]], earlier: list[TuningTrial]) -> list[TuningTrial]:
        """Each trial is held against those before it, so later ones never change its outcome."""
        trials = [TuningTrial(settings=each) for each in settings]
        running = dict.fromkeys(range(len(trials)), Tally())
        for heat in range(len(self._heats)):
            found = self._tallies(heat, [settings[k] for k in running])
            for k, counts in zip(list(running), found, strict=True):
                so_far = running.pop(k)
                if isinstance(counts, str):
                    trials[k] = TuningTrial(settings=settings[k], failure=counts)
                    continue
                scores = (so_far := so_far + counts).scores()
                score = scores.get(self._goal)
                if self._gives_up_hota(heat, scores):
                    trials[k] = TuningTrial(settings=settings[k])
                elif heat + 1 == len(self._heats):
                    trials[k] = trials[k].but(score=score)
                else:
                    trials[k] = trials[k].but(heats=(*trials[k].heats, score))
                    if self._keeps_up(heat, score, [*earlier, *trials[:k]]):
                        running[k] = so_far
        return trials

    def _sums(self, settings: dict[str, Any]) -> list[Tally]:
        """The counts so far, after each heat."""
        found = (self._tallies(heat, [settings])[0] for heat in range(len(self._heats)))
        return list(accumulate(map(unless_failed, found)))

    def _tallies(self, heat: int, settings: list[dict[str, Any]]) -> list[Tally | str]:
        keys = [(heat, repr(each)) for each in settings]
        new = {key: x for key, x in zip(keys, settings, strict=True) if key not in self._known}
        specs = (TrackerSpec(self._spec, each) for each in new.values())
        self._known |= zip(new, self._heats[heat].tallies(specs, self._measures), strict=True)
        return [self._known[key] for key in keys]

    def _gives_up_hota(self, heat: int, scores: dict[str, float]) -> bool:
        if self._goal not in METRICS or self._metric.fraction:
            return False
        most = _MOST_HOTA_LOST if heat + 1 == len(self._heats) else _MOST_HOTA_LOST_IN_A_HEAT
        return scores["HOTA"] < self._at_start[heat]["HOTA"] - most

    def _keeps_up(self, heat: int, score: float | None, earlier: list[TuningTrial]) -> bool:
        rivals = [each.heats[heat] for each in earlier if len(each.heats) > heat]
        rivals.append(self._at_start[heat].get(self._goal))
        merits = [self._metric.merit(each) for each in rivals if each is not None]
        if score is None or not merits:
            return True
        return bool(self._metric.merit(score) >= np.quantile(merits, _SHARE_TO_BEAT))
