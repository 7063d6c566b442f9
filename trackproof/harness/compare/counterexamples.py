"""Find scenes in which a candidate does worse than its baseline."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.protocol import NO_ROW
from trackproof.harness.compare.results import Change, Parting
from trackproof.harness.compare.statistics import paired_scores, parts_of
from trackproof.harness.stress.cells import Entrant, Work
from trackproof.harness.stress.clips import cut, cut_event, events_of, worst
from trackproof.harness.stress.inputs import CellInput
from trackproof.harness.stress.results import StressResults, TrackerResults
from trackproof.harness.stress.runner import Runner

_MOST = 3


@dataclass(frozen=True)
class Divergence(Work):
    """The candidate's worst event that the baseline, if it can be run, does not share."""

    baseline: Entrant | None
    trial: CellInput
    condition: str
    caption: str
    key = None

    def run(self) -> dict[str, Any]:
        truth, detections = self.trial.generate()
        try:
            run = self.entrant.track(detections, self.trial.seed)
            old = self.baseline and self.baseline.track(detections, self.trial.seed)
        except InputError as error:
            return {"error": str(error)}
        shared = events_of(truth, old) if old else []
        known = {(each.kind, each.frame, each.truth_id) for each in shared}
        events = events_of(truth, run)
        own = [each for each in events if (each.kind, each.frame, each.truth_id) not in known]
        event = worst(own)
        if event is None:
            return {}
        place = {"condition": self.condition, "seed": self.trial.seed}
        clip, before = cut_event(truth, run, event).but(**place), None
        if old and clip.objects:
            holding = (old.rows != NO_ROW) & (detections.ids[old.rows] == clip.objects[0])
            holding &= (old.tracks.frames >= clip.span[0]) & (old.tracks.frames < clip.span[1])
            tracks = np.unique(old.tracks.ids[holding]).tolist()
            caption = "The baseline in the same frames."
            before = cut(truth, old, caption, clip.frame, clip.objects, tracks, clip.span).but(
                **place
            )
        return {"parting": Parting(caption=self.caption, candidate=clip, baseline=before)}


def find_partings(
    runner: Runner,
    results: StressResults,
    trials: dict[str, list[CellInput]],
    regressions: list[Change],
    old: tuple[TrackerResults, Entrant | None],
    new: tuple[TrackerResults, Entrant],
) -> list[Parting]:
    """For each of the largest regressions, the cell with the largest loss, run again."""
    keys = {part.name: part.keys for part in parts_of(results)}
    jobs: dict[str, Divergence] = {}
    for change in sorted(regressions, key=lambda change: change.difference.mean):
        chosen = keys[change.name]
        scores = paired_scores((old[0], new[0]), chosen, change.metric, len(results.seeds))
        row, seed = np.unravel_index(np.nanargmax(scores[0] - scores[1]), scores.shape[1:])
        key, trial = chosen[row], trials[chosen[row]][seed]
        caption = (
            f"With {results.describe(key)} and seed {trial.seed}, {change.metric} falls from "
            f"{scores[0, row, seed]:.3f} to {scores[1, row, seed]:.3f}."
        )
        jobs.setdefault(change.name, Divergence(new[1], old[1], trial, key, caption))
    distinct = {job.trial.key: job for job in list(jobs.values())[:_MOST]}
    found = runner.run(list(distinct.values()))
    return [each["parting"] for each in found if isinstance(each, dict) and "parting" in each]
