"""How a tracker's behaviour changes with the score."""

import re
from typing import NamedTuple

import numpy as np

from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import is_still
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import number
from trackproof.harness.strategies import aimed, boundaries

_NO_THRESHOLD = "no scene had one still object with one score below the top"
# A share of the score range: well above the rounding of float32, and below any deliberate step.
_BESIDE = 1e-4
_LOW = re.compile(r"(^|[_.])low_?(thr|score|conf)|(thr\w*|score|conf)_low")
_LEAST_BAND = 0.05


class Fate(NamedTuple):
    """What became of a lone object, coarsely enough that only a threshold changes it."""

    ids: int
    reported: int
    taken: bool

    @classmethod
    def of(cls, run: Run) -> "Fate":
        last = run.reported & (run.tracks.frames == run.detections.frames[-1])
        taken = last.any() if run.view is View.INFERRED else (run.rows[last] != NO_ROW).any()
        return cls(len(np.unique(run.tracks.ids[run.reported])), int(last.sum()), bool(taken))

    @property
    def tracked(self) -> bool:
        return self == (1, 1, True)

    def __str__(self) -> str:
        if self.tracked:
            return "is tracked"
        return "gets a second track" if self.ids > 1 else "is dropped"


@invariant(scenes=boundaries.threshold_scores)
def threshold_has_no_hole(trial: Trial) -> None:
    """Rounded and quantised scores land exactly on a threshold far more often than by chance."""
    score, (low, high) = _odd_score(trial), trial.world.score_range
    step = _BESIDE * (high - low)
    if not low < score < high:
        raise NotApplicable(_NO_THRESHOLD)
    below, above = (trial.run_on(_rescored(trial.scene, score, score + s)) for s in (-step, step))
    fate = Fate.of(trial.run)
    if fate not in (Fate.of(below), Fate.of(above)):
        raise Violation(
            f"At a score of exactly {number(score)}, A {fate}; just below it, A {Fate.of(below)}, "
            f"and just above it, A {Fate.of(above)}.",
            "A score on a threshold acts like the scores on one side of it.",
            "One stage takes scores above the threshold and another those below it, so this one "
            "goes to neither (> and <) or to both (>= and <=).",
            int(trial.scene.frames[-1]),
            np.unique(trial.run.tracks.ids[trial.run.reported]),
            {"as it is": trial.run, "just below": below, "just above": above},
        )


@invariant(severity="warning", scenes=boundaries.threshold_scores)
def higher_score_is_no_worse(trial: Trial) -> None:
    """A band of scores that no stage takes drops objects that a worse detector would keep."""
    score, (low, high) = _odd_score(trial), trial.world.score_range
    if not Fate.of(trial.run).tracked:
        return
    # Past the next multiple of 0.01, so that a hole at one score is not reported again here.
    step = (high - low) / 100
    for higher in (score + 0.5 * step, score + 1.5 * step):
        run = trial.run_on(_rescored(trial.scene, score, min(higher, high)))
        if not (fate := Fate.of(run)).tracked:
            raise Violation(
                f"At a score of {number(score)}, A is tracked, but at {number(higher)} it {fate}.",
                "An object that is tracked at one score is tracked at any higher one.",
                "The bands of two stages do not meet, or a cost that is weighted by the score "
                "fails the gate of the first stage.",
                int(trial.scene.frames[-1]),
                np.unique(trial.run.tracks.ids[trial.run.reported]),
                {"as it is": trial.run, "with the higher score": run},
            )


def _odd_score(trial: Trial) -> float:
    """The one score other than the top one that a lone, still object has."""
    scene = trial.scene
    if trial.world.confirm is None:
        raise NotApplicable(NEVER_REPORTED)
    scores = set() if scene.scores is None else {*scene.scores.tolist()} - {trial.world.top_score}
    if len(scores) != 1 or len(np.unique(scene.ids)) != 1 or not is_still(scene.boxes):
        raise NotApplicable(_NO_THRESHOLD)
    return float(scores.pop())


def _rescored(scene: Sequence, old: float, new: float) -> Sequence:
    assert scene.scores is not None
    return scene.replace(scores=np.where(scene.scores == old, new, scene.scores))


@invariant(severity="warning", scenes=aimed.parked, shrinks=False)
def low_scores_keep_a_track(trial: Trial) -> None:
    """A stage for low scores is what carries a track through a partial occlusion."""
    world, defaults = trial.world, trial.tracker.spec.defaults()
    floors = {k: v for k, v in defaults.items() if _LOW.search(k.lower()) and isinstance(v, float)}
    if len(floors) != 1 or not world.thresholds:
        raise NotApplicable("the tracker has no setting for a stage of low scores")
    ((name, floor),), high = floors.items(), world.thresholds[0]
    if not world.score_range[0] <= floor < high - _LEAST_BAND:
        return
    *_, dipping = boundaries.score_scenes(world, score := round((floor + high) / 2, 3))
    if not Fate.of(run := trial.run_on(dipping)).tracked:
        raise Violation(
            f"{name} is {number(floor)}, but a settled track takes no detection that scores "
            f"{number(score)}, nor any other up to {number(high)}.",
            "A detection between the low and the high threshold keeps a track alive.",
            "The cost of that stage is weighted by the score, and so never passes its gate; or "
            "another setting switches the stage off.",
            int(run.detections.frames[-1]),
            runs={"as it is": run},
        )
