"""A cell is one tracker on one condition and seed. These are the jobs that run one."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Tracks
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.collecting import collect
from trackproof.execution.examples import Example, Origin
from trackproof.execution.scoring import score_run
from trackproof.harness.stress.clips import cut_event, events_of, worst
from trackproof.harness.stress.entrants import Work
from trackproof.harness.stress.estimates import DECIMALS
from trackproof.harness.stress.inputs import CellInput, Description
from trackproof.harness.stress.laps import SequenceCounts
from trackproof.harness.stress.references import perfect_association, reference_run
from trackproof.metrics.table import METRICS, Measures


@dataclass(frozen=True)
class CellJob(Work):
    """Track and score one input.

    Attributes:
        metrics: The user's own scores, to record beside the usual ones.
        beside: The score to take of the reference tracker and of perfect association, if any.
        score_scale: For the reference tracker.
        lap: If the input is also in a lap of the course, its measures and number of sequences.
    """

    given: CellInput
    metrics: tuple[str, ...] = ()
    beside: str = ""
    score_scale: float = 1.0
    lap: tuple[Measures, int] | None = None

    @property
    def key(self) -> str | None:
        if self.metrics or (self.lap and self.lap[0].own):
            return None  # The user's own score may have been edited.
        lap = self.lap and (sorted(self.lap[0].names), self.lap[1])
        return f"{self.given.key} {self.beside} {self.score_scale} {lap}"

    def run(self) -> dict[str, Any]:
        example, description = _generated(self.given, self.entrant.embeddings)
        try:
            run, seconds = self.entrant.timed(example.detections, example.seed)
        except InputError as error:
            return {"error": str(error), "input": description}
        result = _scored(example, run, [*METRICS, *self.metrics])
        result |= {"view": run.view.value, "input": description, "seconds_a_frame": seconds}
        if self.lap:
            result["lap"] = SequenceCounts.of(example, run, *self.lap).as_dict()
        return result | (_beside(example, self.beside, self.score_scale) if self.beside else {})


# Cells with the same input come together.
@lru_cache(maxsize=1)
def _generated(given: CellInput, embeddings: bool) -> tuple[Example, Description]:
    example = given.example(embeddings)
    return example, given.describe(example.truth, example.detections)


@lru_cache(maxsize=1)
def _beside(example: Example, metric: str, score_scale: float) -> dict[str, Any]:
    run = reference_run(example.detections, score_scale)
    reference = _scored(example, run, [metric, "F1_strict"])
    reference["scores"] = {name: x for name, x in reference["scores"].items() if name == metric}
    measures = Measures.behind([metric])
    best = {metric: 1.0}
    if "clavia" not in measures.names and len(example.truth):
        tracks = perfect_association(example.detections)
        best = example.scope.tally(example.truth, tracks, measures).scores()
    perfect = {name: round(best[name], DECIMALS) for name in reference["scores"] if name in best}
    return {"reference": reference, "perfect": {"scores": perfect, "cases": {}}}


def _scored(example: Example, run: Run, metrics: list[str]) -> dict[str, Any]:
    """The ``scores`` that are defined for this run, and its ClavIA ``cases``."""
    tally = score_run(example, run, Measures.behind(metrics))
    clavia, scores = tally.counts["clavia"], tally.scores() if len(example.truth) else {}
    cases = {str(number): count for number, count in clavia.strict.cases.items()}
    cases |= {"reborn": clavia.rebirths, "split": clavia.split, "untracked": clavia.untracked}
    return {
        "scores": {name: round(value, DECIMALS) for name, value in scores.items()},
        "cases": {case: count for case, count in cases.items() if count},
    }


@dataclass(frozen=True)
class Rehearsal:
    """Score one made-up frame, so that the metrics compile while the tracker does."""

    geometry: Geometry
    fingerprint = ""
    key = None

    def run(self) -> dict[str, Any]:
        shape = np.arange(1.0, self.geometry.columns + 1)[None]
        truth = Sequence(frames=np.array([1]), ids=np.array([1]), boxes=shape)
        # The tracker's worker has already said that it is compiling.
        logging.disable(logging.INFO)
        try:
            example = Example(truth, truth, Origin.SIMULATED, has_identities=True)
            return _scored(example, collect(truth, [Tracks([1], shape, rows=[0])]), [*METRICS])
        finally:
            logging.disable(logging.NOTSET)


@dataclass(frozen=True)
class Moment(Work):
    """Run a cell again for a ``clip`` of a mistake; None if it makes none."""

    given: CellInput
    condition: str
    score_scale: float

    @property
    def key(self) -> str:
        return f"{self.given.key} {self.condition}"

    def run(self) -> dict[str, Any]:
        truth, detections = self.given.generate(self.entrant.embeddings)
        try:
            run = self.entrant.track(detections, self.given.seed)
        except InputError as error:
            return {"error": str(error)}
        own = events_of(truth, run)
        event = worst(own, events_of(truth, reference_run(detections, self.score_scale)))
        event = event or worst(own)
        if event is None:
            return {"clip": None}
        clip = cut_event(truth, run, event).but(condition=self.condition, seed=self.given.seed)
        return {"clip": clip.model_dump(mode="json")}
