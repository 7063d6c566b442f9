"""Without labels, does ``hindsight`` lead to the choices that labels would lead to?

Each tracker runs once, and is scored against both. The labels are not shown to ``hindsight``.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from trackproof.benchmarks.realism.changes import PANEL, Family
from trackproof.benchmarks.realism.inputs import required
from trackproof.benchmarks.realism.panel import FOOTAGE, is_installed
from trackproof.benchmarks.realism.results import Judged
from trackproof.benchmarks.realism.settings import FAMILIES, draws
from trackproof.benchmarks.realism.slips import Slipped
from trackproof.benchmarks.realism.unlabelled_results import (
    INFERRED,
    RankedSettings,
    TunedBothWays,
    UnlabelledSet,
)
from trackproof.core.errors import InputError
from trackproof.core.run import Run
from trackproof.core.wording import choices
from trackproof.execution.examples import Example, Origin, inferred_examples, read_examples
from trackproof.execution.identification import of_one_class
from trackproof.execution.running import track
from trackproof.execution.scoring import score_run
from trackproof.execution.workers import Workers
from trackproof.formats.classes import default_class
from trackproof.formats.options import reading
from trackproof.harness.compare.judging import Contest
from trackproof.harness.compare.verdict import Gate
from trackproof.harness.stress.course import CourseInputs
from trackproof.harness.stress.laps import Contender, SequenceCounts, lap_of
from trackproof.harness.stress.runner import running
from trackproof.harness.stress.scorecard import OPERATING_POINT
from trackproof.metrics.table import Measures, Tally
from trackproof.trackers.builtin import HINDSIGHT
from trackproof.trackers.hindsight.pooling import without_false_tracks
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.calibration.fitting import gather
from trackproof.workflows.tuning.search import search
from trackproof.workflows.tuning.split import split_of

# A setting hardly tracks if it reaches less than this share of its tracker's default HOTA.
_LEAST_SHARE, _MOST_DRAWS_PER_SETTING = 0.5, 5
_TUNED = ("sort", "bytetrack", "ab3dmot", "kinematic (cuboid)")


def measure_unlabelled(
    data: Path,
    names: Iterable[str],
    *,
    settings: int = 100,
    trials: int = 60,
    trackers: Collection[str] = (),
    workers: int | None = None,
    progress: bool = False,
) -> list[UnlabelledSet]:
    """For each of the named sets of ``FOOTAGE``. Libraries that are not installed are left out.

    Args:
        settings: Each tracker's ranking has a fifth of this many, and a library's half of that.
        trials: Of each tuning; 0 for none.
        trackers: Only these of the panel.
    """
    known = list(dict.fromkeys(family.tracker for family in PANEL))
    for name in set(trackers).difference(known):
        raise InputError(f"the panel has no tracker {name}; {choices(name, known)}")
    usable = [each for each in PANEL if each.tracker in (trackers or known) and is_installed(each)]
    if not usable:
        raise InputError("none of these trackers is installed")
    found = []
    for name in names:
        footage = FOOTAGE[name]
        truth, detections, warps = (part and required(data / part) for part in footage[:3])
        with reading(frames=footage.frames):
            labelled = read_examples(truth, detections, footage.class_name, camera_motion=warps)
        found.append(measure_set(name, labelled, usable, settings // 5, trials, workers, progress))
    return found


def measure_set(
    name: str,
    labelled: list[Example],
    families: list[Family],
    settings: int,
    trials: int,
    workers: int | None = None,
    progress: bool = False,
) -> UnlabelledSet:
    """Rank so many ``settings`` of each family, judge its changes, and tune it."""
    both, geometry = BothTruths(labelled), labelled[0].detections.geometry
    rankings, panel, tunings = [], [], []
    own = [each for each in families if each.geometry is geometry]
    for family in tqdm(own, name, leave=False, disable=None if progress else True):
        rankings.append(both.rank(family, settings // 2 if family.is_library else settings))
        panel += both.judge(name, family)
        if trials and family.name in _TUNED:
            tunings.append(both.tune(family, trials, workers))
    return UnlabelledSet(
        name=name,
        doubt=both.inferred[0].doubt,
        defaults={
            tracker: hota(labelled, both.runs(TrackerSpec(tracker)))
            for tracker in (HINDSIGHT, *FAMILIES[geometry])
        },
        misses=(_missed(labelled), _missed(both.inferred)),
        rankings=rankings,
        panel=panel,
        tunings=tunings,
    )


def _missed(examples: list[Example]) -> float:
    """The share of objects that ``calibrate`` finds missed."""
    name = examples[0].class_name or default_class([each.truth for each in examples])
    is_inferred = examples[0].origin is Origin.INFERRED
    pairs = [
        (x.truth if is_inferred else of_one_class(x.truth, name), x.detections) for x in examples
    ]
    return float(1 - gather(pairs).found.mean())


def hota(examples: list[Example], runs: list[Run]) -> float:
    """In points."""
    measures = Measures.behind(["HOTA"])
    tallies = (score_run(*pair, measures) for pair in zip(examples, runs, strict=True))
    return 100 * sum(tallies, Tally()).scores()["HOTA"]


@dataclass
class BothTruths:
    """One detector's output, with its labels and with ``hindsight``'s tracks."""

    labelled: list[Example]

    @cached_property
    def inferred(self) -> list[Example]:
        detections = [each.detections for each in self.labelled]
        return inferred_examples(detections, self.labelled[0].class_name)

    def runs(self, spec: TrackerSpec) -> list[Run]:
        class_name = self.labelled[0].class_name
        own = {"class_name": class_name} if spec.source is Slipped else {}
        spec = TrackerSpec(spec, own, class_name)
        runs = [track(spec(), each.detections) for each in self.labelled]
        return without_false_tracks(runs) if spec.name == HINDSIGHT else runs

    def rank(self, family: Family, count: int) -> RankedSettings:
        """The defaults, and settings drawn from the space that ``tune`` searches."""
        pairs = [(each.truth, each.detections) for each in self.labelled]
        drawn = islice(draws((family.tracker,), pairs), _MOST_DRAWS_PER_SETTING * count)
        real: list[float] = []
        inferred: list[float] = []
        for values in ({}, *(each.values for each in drawn)):
            runs = self.runs(TrackerSpec(family.baseline, values))
            if (score := hota(self.labelled, runs)) >= _LEAST_SHARE * (real or [0])[0]:
                real.append(score)
                inferred.append(hota(self.inferred, runs))
            if len(real) > count:
                break
        return RankedSettings(tracker=family.name, real=real, inferred=inferred)

    def judge(self, name: str, family: Family) -> list[Judged]:
        """The verdicts of ``compare`` at the operating point."""

        def sides(spec: TrackerSpec) -> list[Contender]:
            runs, count = self.runs(spec), len(self.labelled)
            laps = (
                lap_of(
                    [
                        SequenceCounts.of(*x, Measures(), count)
                        for x in zip(examples, runs, strict=True)
                    ]
                )
                for examples in (self.labelled, self.inferred)
            )
            return [Contender(spec.name, None, {OPERATING_POINT: [lap]}) for lap in laps]

        judged, old, labels = [], sides(family.baseline), {OPERATING_POINT: OPERATING_POINT}
        with running(Workers(0), None, False) as runner:
            contests = [
                Contest(runner, CourseInputs.of_examples(each, "", {}), Gate(), Measures(), labels)
                for each in (self.labelled, self.inferred)
            ]
            for label, spec in family.changes(self.labelled[0].class_name):
                real, inferred = map(Contest.judge, contests, old, sides(spec))
                points = {each.metric: each.points for each in real.changes}
                judged.append(
                    Judged(
                        footage=name,
                        tracker=family.name,
                        change=label,
                        hota=points["HOTA"],
                        idf1=points["IDF1"],
                        verdicts={"real": real.verdict, INFERRED: inferred.verdict},
                    )
                )
        return judged

    def tune(self, family: Family, trials: int, workers: int | None) -> TunedBothWays:
        """On all the sequences, and scored against the labels of those same sequences."""
        with Workers(workers) as pool:
            specs = [
                search(family.baseline, split_of(examples, []), pool, trials=trials).tracker
                for examples in (self.labelled, self.inferred)
            ]
        start, real, inferred = (
            hota(self.labelled, self.runs(x)) for x in (family.baseline, *specs)
        )
        return TunedBothWays(tracker=family.name, defaults=start, real=real, inferred=inferred)
