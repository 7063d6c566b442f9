"""Find scenes in which a candidate does worse than its baseline."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example
from trackproof.harness.compare.results import Change, Parting
from trackproof.harness.stress.clips import cut, cut_event, worst
from trackproof.harness.stress.course import CourseInputs
from trackproof.harness.stress.entrants import Entrant
from trackproof.harness.stress.inputs import CellInput
from trackproof.harness.stress.laps import Contender, example_of
from trackproof.harness.stress.runner import Runner
from trackproof.harness.stress.scorecard import OPERATING_POINT
from trackproof.metrics.events import Event, list_events
from trackproof.trackers.inference import infer_rows

_MOST = 3
# An error that the baseline makes within so many frames is no difference between the two.
_SAME_EVENT = 15


@dataclass(frozen=True)
class Following:
    """How a tracker followed one sequence.

    Attributes:
        holders: The track that has an object in a frame, by object and frame.
    """

    run: Run
    events: list[Event]
    holders: dict[tuple[int, int], int]

    @classmethod
    def of(cls, side: Entrant | Sequence, example: Example) -> "Following":
        if isinstance(side, Entrant):
            side = side.track(example.detections, example.seed).results
        tracks, events = side.replace(id_names={}), []
        holders: dict[tuple[int, int], int] = {}
        for scored in example.scope.match(example.truth.replace(id_names={}), tracks):
            matching = scored.matching
            rows, columns = matching.matched_rows()
            places = zip(matching.truth.ids[rows], matching.truth.frames[rows], strict=True)
            holders |= dict(zip(places, tracks.ids[columns].tolist(), strict=True))
            events += list_events(matching)
        found = example.identified.detections
        shown = np.ones(len(tracks), bool)
        return cls(
            Run(found, tracks, infer_rows(tracks, found), shown, View.INFERRED), events, holders
        )

    @property
    def longest(self) -> Counter[int]:
        """For each object, the most frames in which one track has it."""
        counts = Counter((number, track) for (number, _), track in self.holders.items())
        return Counter({number: count for (number, _), count in reversed(counts.most_common())})


@dataclass(frozen=True)
class Divergence:
    """The candidate's worst event that the baseline, if its tracks are at hand, does not share.

    Attributes:
        of_identity: More was lost in association than in detection.
    """

    baseline: Entrant | Sequence | None
    candidate: Entrant | Sequence
    source: Example | CellInput
    condition: str
    caption: str
    of_identity: bool
    fingerprint = ""
    key = None

    def run(self) -> dict[str, Any]:
        example = example_of(self.source)
        try:
            new = Following.of(self.candidate, example)
            old = None if self.baseline is None else Following.of(self.baseline, example)
        except InputError as error:
            return {"error": str(error)}
        likely = [each for each in new.events if (each.kind == "switch") == self.of_identity]
        if (event := worst(likely) if old is None else _own_event(old, new)) is None:
            return {}
        truth, place = example.identified.truth, {"condition": self.condition, "seed": example.seed}
        clip, before = cut_event(truth, new.run, event).but(**place), None
        if old is not None:
            held = (
                old.holders.get((x, frame)) for x in clip.objects for frame in range(*clip.span)
            )
            tracks = sorted({track for track in held if track is not None})
            caption = "The baseline in the same frames."
            if clip.objects:
                before = cut(truth, old.run, caption, clip.frame, clip.objects, tracks, clip.span)
                before = before.but(**place)
        return {"parting": Parting(caption=self.caption, candidate=clip, baseline=before)}


def _own_event(old: Following, new: Following) -> Event | None:
    """An error on the object that lost the most, in a frame in which the baseline has it right."""
    near = range(-_SAME_EVENT, _SAME_EVENT + 1)
    shared = {(x.kind, x.frame + later, x.truth_id) for x in old.events for later in near}
    own = [each for each in new.events if (each.kind, each.frame, each.truth_id) not in shared]
    for number, _ in (old.longest - new.longest).most_common():
        events = [x for x in own if x.truth_id == number and (number, x.frame) in old.holders]
        if event := worst(events):
            return event
    return worst([each for each in own if each.kind == "false_track"])


def find_partings(
    runner: Runner,
    inputs: CourseInputs,
    regressions: list[Change],
    old: Contender,
    new: Contender,
    labels: Mapping[str, str],
) -> list[Parting]:
    """For each of the gravest regressions, the sequence that lost the most HOTA, run again."""
    gravest = sorted(regressions, key=lambda change: (change.scope != "operating", change.points))
    jobs = []
    for key in list(dict.fromkeys(change.condition for change in gravest))[:_MOST]:
        drops = [
            (before, after, name, source)
            for one, other, sources in zip(
                old.parts[key], new.parts[key], inputs.parts[key], strict=False
            )
            for (name, after), source in zip(other.sequences.items(), sources, strict=False)
            if (before := one.sequences.get(name, one.scores.get("HOTA"))) is not None
        ]
        before, after, name, source = max(
            drops, key=lambda x: x[0] - x[1], default=(0, 0, "", None)
        )
        candidate = new.entrant or new.tracks.get(name)
        if source is not None and candidate is not None and after < before:
            place = f"In “{name}”"
            if key != OPERATING_POINT:
                place = f"With {labels[key]}, in a short stretch of “{name}”"
            caption = f"{place}, HOTA falls from {100 * before:.2f} to {100 * after:.2f}."
            was, now = (each.parts[key][0].scores for each in (old, new))
            detection, association = (was.get(x, 0) - now.get(x, 0) for x in ("DetA", "AssA"))
            baseline = old.entrant or old.tracks.get(name)
            jobs.append(
                Divergence(baseline, candidate, source, key, caption, association > detection)
            )
    found = runner.run(jobs)
    return [each["parting"] for each in found if isinstance(each, dict) and "parting" in each]
