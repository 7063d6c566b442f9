"""Does ``compare`` judge the panel's changes as real data does?"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from trackproof.benchmarks.realism.changes import PANEL, Family
from trackproof.benchmarks.realism.inputs import required
from trackproof.benchmarks.realism.results import Judged
from trackproof.benchmarks.realism.slips import Slipped
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.execution.workers import Workers
from trackproof.formats.options import reading
from trackproof.harness.compare.judging import Contest
from trackproof.harness.compare.results import Comparison
from trackproof.harness.compare.verdict import Gate
from trackproof.harness.stress.course import CourseInputs, LapInput, plan_course
from trackproof.harness.stress.entrants import DEFAULT_TIMEOUT, introduce
from trackproof.harness.stress.laps import Contender, example_of
from trackproof.harness.stress.plan import plan_suite
from trackproof.harness.stress.runner import Runner, running
from trackproof.harness.stress.scorecard import OPERATING_POINT
from trackproof.harness.stress.suite import Suite
from trackproof.metrics.table import Measures
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.calibration.api import calibrate


class RealFootage(NamedTuple):
    """Public annotations and detections, as paths within the data folder."""

    data: str
    detections: str
    camera_motion: str | None = None
    class_name: str | None = None
    frames: str | None = None

    @property
    def geometry(self) -> Geometry:
        return Geometry.CUBOID if self.data.startswith("kitti") else Geometry.BOX


_KITTI = "kitti/training", "kitti/detections/pointrcnn"
FOOTAGE = {
    "mot17-frcnn": RealFootage("MOT17/train", "MOT17/train", "MOT17/camera-motion"),
    "kitti-pointrcnn": RealFootage(*_KITTI, class_name="car"),
    # This detector was trained on the first half of every sequence.
    "mot17-yolox": RealFootage(
        "MOT17/train", "MOT17/detections/yolox", "MOT17/camera-motion", frames="second-half"
    ),
    "mot15": RealFootage("MOT15/train", "MOT15/train"),
    "mot20-yolox": RealFootage("MOT20/train", "MOT20/detections/yolox"),
    "kitti-pedestrian": RealFootage(*_KITTI, class_name="pedestrian"),
    "kitti-cyclist": RealFootage(*_KITTI, class_name="cyclist"),
}


def measure_panel(
    data: Path,
    names: Iterable[str],
    families: Sequence[Family] = PANEL,
    workers: int | None = None,
    progress: bool = False,
    faults: bool = True,
) -> list[Judged]:
    """Judge each change on real data, with a detector calibrated on it, and with nothing.

    The verdicts come from the course and the rule of ``compare``, without its invariants. Changes
    that are neither large nor neutral on the real data are not judged. Library trackers are a
    hundred times slower than built-in ones, so they get the first data set alone, at the quick
    effort and with no faults, and are left out if they are not installed. Without ``faults``, the
    others too are judged at the operating point alone.
    """
    names, judged = list(names) if families else [], []
    for name in names:
        for folder in filter(None, FOOTAGE[name][:3]):
            required(data / folder)
    families = [each for each in families if is_installed(each)]
    with running(Workers(workers), None, False) as runner:
        judges = _Judges(runner, data, faults)
        for name in names:
            cases = [
                (family, *change)
                for family in families
                if family.geometry is FOOTAGE[name].geometry
                and (name == names[0] or not family.is_library)
                for change in family.changes(FOOTAGE[name].class_name)
            ]
            hidden = None if progress else True
            judged += [
                judges.judge(name, *x) for x in tqdm(cases, name, disable=hidden, leave=False)
            ]
            judges.forget(name)
    return judged


def is_installed(family: Family) -> bool:
    try:
        family.baseline()
    except InputError as error:
        logging.getLogger("trackproof").info("Leaving out %s: %s", family.tracker, error)
        return False
    return True


class _Given(NamedTuple):
    """What ``compare`` is given: ``real``, ``calibrated`` or ``nothing``, and of which footage."""

    mode: str
    name: str
    class_name: str | None
    geometry: Geometry
    effort: str


@dataclass
class _Judges:
    """Each input is made once, and each tracker's laps on it are run once."""

    runner: Runner
    data: Path
    faults: bool
    inputs: dict[_Given, CourseInputs] = field(default_factory=dict)
    contenders: dict[tuple[_Given, str, str], Contender] = field(default_factory=dict)

    def judge(self, name: str, family: Family, label: str, spec: TrackerSpec) -> Judged:
        footage, effort = FOOTAGE[name], "quick" if family.is_library else "default"

        def compared(mode: str, faults: bool) -> Comparison:
            given = _Given(mode, name, footage.class_name, footage.geometry, effort)
            if mode == "nothing":
                given = given._replace(name="", class_name=None)
            old = self._contender(given, family, "", family.baseline)
            return self._compare(given, old, self._contender(given, family, label, spec), faults)

        real = compared("real", faults=False)
        points = {x.metric: x.points for x in real.changes if x.scope == "operating"}
        judged = Judged(
            footage=name,
            tracker=family.name,
            change=label,
            hota=points.get("HOTA", -100.0),
            idf1=points.get("IDF1", -100.0),
            verdicts={},
        )
        if not (judged.is_large or judged.is_neutral):
            return judged
        # With nothing given, the default scenes have cars, and the tracker its defaults for those.
        modes = ["real", "calibrated", *["nothing"] * (footage.class_name in (None, "car"))]
        return judged.but(verdicts={x: compared(x, not family.is_library).verdict for x in modes})

    def forget(self, name: str) -> None:
        self.inputs = {given: each for given, each in self.inputs.items() if given.name != name}

    def _compare(self, given: _Given, old: Contender, new: Contender, faults: bool) -> Comparison:
        if given not in self.inputs:
            self.inputs[given] = self._inputs(given)
        inputs = self.inputs[given]
        labels = {key: key for key in inputs.parts}
        contest = Contest(self.runner, inputs, Gate(), Measures(), labels)
        # A fault can neither undo "worse", nor make more than a trade-off of "better".
        alone = replace(inputs, parts={OPERATING_POINT: inputs.parts[OPERATING_POINT]})
        first = replace(contest, inputs=alone).judge(old, new)
        is_open = faults and first.verdict in ("same", "undecided")
        return contest.judge(old, new) if is_open else first

    def _contender(self, given: _Given, family: Family, label: str, spec: TrackerSpec) -> Contender:
        if (key := (given, family.name, label)) not in self.contenders:
            if spec.source is Slipped:
                spec = TrackerSpec(spec, {"class_name": given.class_name})
            spec = TrackerSpec(spec, class_name=given.class_name)
            [entrant] = introduce(self.runner, [spec], DEFAULT_TIMEOUT)
            self.contenders[key] = Contender(label, entrant)
        return self.contenders[key]

    def _inputs(self, given: _Given) -> CourseInputs:
        settings: dict[str, Any] = {"effort": given.effort, "class_name": given.class_name}
        footage = FOOTAGE.get(given.name)
        with reading(frames=footage and footage.frames):
            if footage is not None:
                truth, found, warps = (x and self.data / x for x in footage[:3])
                if given.mode == "real":
                    settings |= {"data": truth, "detections": found, "camera_motion": warps}
                else:
                    fitted = calibrate(truth, found, given.class_name, camera_motion=warps)
                    settings["detector"] = fitted.detector
            suite = Suite(**settings)
            plan = plan_suite(suite, given.geometry)
            course = plan_course(suite, plan)
            probes = course.probes if self.faults else []
            inputs = CourseInputs.of(plan.but(course=course), probes)
        parts: dict[str, list[LapInput]] = {
            key: [[example_of(source) for source in lap] for lap in laps]
            for key, laps in inputs.parts.items()
        }
        return replace(inputs, parts=parts)
