"""The course of a suite: whole sequences at the operating point, and a level of each fault."""

import hashlib
import pickle
from dataclasses import dataclass
from itertools import cycle
from typing import Self, TypeAlias

from trackproof.core.geometry import Geometry
from trackproof.core.wording import counted
from trackproof.execution.examples import Example, Origin, read_examples
from trackproof.harness.stress.default_scenes import MODERN_DETECTOR
from trackproof.harness.stress.inputs import CellInput, plan_inputs
from trackproof.harness.stress.plan import DISTINCTNESS, PERFECT, Plan
from trackproof.harness.stress.recordings import Recording, read_recordings
from trackproof.harness.stress.results import condition_key
from trackproof.harness.stress.scorecard import OPERATING_POINT, Course, Leg
from trackproof.harness.stress.suite import Suite, portable
from trackproof.simulator.detector import default_detector, load_detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene

LapInput: TypeAlias = list[Example | CellInput]

# The most laps of the operating point, and of each probe.
_LAPS = {"quick": (1, 1), "default": (3, 2), "thorough": (10, 6)}
# A comparison takes a third lap only where two leave it open, which a baseline cannot foresee.
_STORED_LAPS = {"default": 2}
# The sweeps have this many kinds of scene, in turn.
_SCENES_A_PROBE = 4
# Identity is kept or lost over tens of seconds, which short scenes do not show.
_LONG_SCENE = 1000
_FEWEST_FRAMES, _MOST_FRAMES, _MOST_REPEATS = 4000, 5400, 8
_MODERN_SCENES, _MODERN_FRAMES = 4, 175
_CLASSES = ("pedestrian", "cyclist", "wheelchair"), ("car", "van", "truck")


def plan_course(suite: Suite, plan: Plan) -> Course:
    laps, probe_laps = _LAPS[suite.effort]
    legs = _legs(suite, plan) if plan.scenes else []
    if legs and suite.seeds:
        legs, laps = legs[: suite.seeds], -(-suite.seeds // len(legs))
    named = [*suite.metrics, *(limit.metric for limit in suite.limits)]
    return Course(
        legs=legs,
        # More laps would show the same objects again.
        laps=laps if legs else 1,
        stored_laps=_STORED_LAPS.get(suite.effort) if legs and not suite.seeds else None,
        # The operating point has long scenes already.
        probes=[key for key in probes_of(plan) if not key.startswith("duration=")],
        probe_laps=-(-suite.seeds // _SCENES_A_PROBE) if suite.seeds else probe_laps,
        metrics=list(dict.fromkeys(named)),
    )


def probes_of(plan: Plan) -> list[str]:
    """One level of each axis: enough to show a weakness, and still plausible."""
    return [
        condition_key(plan.axes, {name: axis.probe_level()})
        for name, axis in plan.axes.items()
        if axis.harsher[1:]
    ]


def _legs(suite: Suite, plan: Plan) -> list[Leg]:
    chosen = suite.detector not in (None, PERFECT)
    profile = load_detector(suite.detector or "") if chosen else default_detector(plan.geometry)
    scenes = [] if suite.scenes else list(profile.scenes)
    if not scenes:
        scenes = [_lasting(scene, _LONG_SCENE) if scene.flows else scene for scene in plan.scenes]
    scenes = [
        scene.but(
            geometry=plan.geometry,
            distinctness=DISTINCTNESS if scene.distinctness is None else scene.distinctness,
        )
        for scene in scenes
    ]
    frames = sum(scene.frames for scene in scenes)
    if frames > _MOST_FRAMES and not suite.scenes:
        scenes = [_lasting(each, each.frames * _MOST_FRAMES // frames) for each in scenes]
    legs = [Leg(scene=scene) for scene in scenes]
    legs *= min(-(-_FEWEST_FRAMES // frames), max(_MOST_REPEATS // len(legs), 1))
    if not (suite.scenes or chosen):
        legs = _with_variety(legs, suite, plan)
    if suite.frames:
        legs = [
            leg.but(scene=_lasting(leg.scene, suite.frames)) if leg.scene.flows else leg
            for leg in legs
        ]
    return legs


def _with_variety(legs: list[Leg], suite: Suite, plan: Plan) -> list[Leg]:
    """Where nothing is known of the user's footage, add several classes and a modern detector."""
    modern = load_detector(MODERN_DETECTOR)
    names = _CLASSES[plan.geometry is not Geometry.BOX]
    legs = [
        leg.but(scene=_with_classes(leg.scene, names)) if k % 3 == 1 else leg
        for k, leg in enumerate(legs)
    ]
    more: list[Leg] = []
    if modern.geometry is plan.geometry and suite.detector is None and not suite.faults:
        faults = modern.faults.but(appearance=plan.detector.faults.appearance)
        # The fullest scenes, where a detector that finds hidden people differs the most.
        short = [_lasting(leg.scene, _MODERN_FRAMES) for leg in legs[-_MODERN_SCENES:]]
        more = [Leg(scene=x.but(name=f"{x.name}, modern detector"), faults=faults) for x in short]
    return [*legs, *more]


def _with_classes(scene: Scene, names: tuple[str, ...]) -> Scene:
    flows = [flow.but(class_name=name) for flow, name in zip(scene.flows, cycle(names))]
    return scene.but(name=f"{scene.name}, three classes", flows=flows)


def _lasting(scene: Scene, frames: int) -> Scene:
    return scene.but(duration=frames / scene.frame_rate)


@dataclass(frozen=True)
class CourseInputs:
    """The input of each lap, by the key of its condition.

    Attributes:
        doubt: Why the truth cannot be trusted; empty if it can.
        source: What the operating point consists of, as a phrase.
        modern: How many sequences at the end of each of its laps have the modern detector.
    """

    parts: dict[str, list[LapInput]]
    origin: Origin
    source: str
    doubt: str = ""
    modern: int = 0

    @classmethod
    def of(cls, plan: Plan, probes: list[str], stored: bool = False) -> Self:
        """Where the plan has no course, as in release 0.1.0, each of its seeds counts as a lap.

        So it does under a fault that is no probe of the course, if one side is ``stored``.
        """
        cells = plan_inputs(plan.only([OPERATING_POINT, *probes]))
        course = plan.course
        parts = {key: _probing(plan, key, cells[key], stored) for key in probes}
        origin = Origin.SIMULATED if plan.scenes else Origin.ANNOTATED
        doubt = ""
        if plan.detections is not None and not (plan.data and course is None):
            real = cls.of_examples(real_examples(plan), plan.operating_point, parts)
            if course is not None and not _is_degraded(plan):
                return real
            origin, doubt = real.origin, real.doubt
        if course is None:
            laps: list[LapInput] = [[each] for each in cells[OPERATING_POINT]]
            source = f"{plan.source}, with {plan.operating_point}"
            return cls({OPERATING_POINT: laps, **parts}, origin, source, doubt)
        laps = _simulated_laps(plan, course, cells[OPERATING_POINT][0])
        source = f"{counted(len(laps[0]), 'whole sequence')} of {_data(plan)}"
        if course.legs:
            source = counted(len({leg.scene.name for leg in course.legs}), "simulated scene")
        source += f", with {plan.operating_point}"
        modern = sum(leg.faults is not None for leg in course.legs)
        return cls({OPERATING_POINT: laps, **parts}, origin, source, doubt, modern)

    @classmethod
    def of_examples(
        cls, examples: list[Example], detections: str, probes: dict[str, list[LapInput]]
    ) -> Self:
        first = examples[0]
        truth = "truth inferred in hindsight" if first.origin is Origin.INFERRED else "annotations"
        source = (
            f"{counted(len(examples), 'whole sequence')}{detections and f', with {detections},'} "
            f"against {truth}, under the protocol {first.scope.protocol}"
        )
        doubt = next((each.doubt for each in examples if each.doubt), "")
        return cls({OPERATING_POINT: [list(examples)], **probes}, first.origin, source, doubt)


def real_examples(plan: Plan) -> list[Example]:
    return read_examples(
        plan.data,
        plan.detections,
        plan.class_name,
        geometry=plan.geometry,
        camera_motion=plan.camera_motion,
    )


def _data(plan: Plan) -> str:
    return portable(plan.data or plan.detections)


def _is_degraded(plan: Plan) -> bool:
    """Whether the suite adds faults of its own to real detections."""
    faults = plan.detector.faults
    return faults != Faults(appearance=faults.appearance)


def probe_laps(plan: Plan, cells: list[CellInput]) -> list[list[CellInput]]:
    """The laps of a probe are the first of its cells in the sweeps."""
    assert plan.course is not None
    # A repeat of an excerpt would be no new evidence.
    cells = cells[: len(plan.excerpts) or None][: plan.course.probe_laps * _SCENES_A_PROBE]
    return [cells[k : k + _SCENES_A_PROBE] for k in range(0, len(cells), _SCENES_A_PROBE)]


def _probing(plan: Plan, key: str, cells: list[CellInput], stored: bool) -> list[LapInput]:
    if plan.course is None or (stored and key not in plan.course.probes):
        return [[each] for each in cells]
    return [[*lap] for lap in probe_laps(plan, cells)]


def _simulated_laps(plan: Plan, course: Course, cell: CellInput) -> list[LapInput]:
    """``cell`` is the first of the sweeps' operating point, and has the suite's faults, loaded."""
    sources: list[tuple[Scene | Recording, Faults]] = [
        (leg.scene, leg.faults or cell.faults) for leg in course.legs
    ]
    if not sources:
        recordings, _ = read_recordings(
            plan.data, plan.detections, plan.class_name, plan.geometry, plan.camera_motion
        )
        sources = [(recording, cell.faults) for recording in recordings]
    keys = [_key(cell.key, *each) for each in sources]
    return [
        [
            CellInput(source, faults, seed, f"{key} {seed}")
            for seed, ((source, faults), key) in enumerate(zip(sources, keys, strict=True), first)
        ]
        for first in range(cell.seed, cell.seed + course.laps * len(sources), len(sources))
    ]


def _key(start: str, source: Scene | Recording, faults: Faults) -> str:
    content = (
        source.model_dump_json().encode() if isinstance(source, Scene) else pickle.dumps(source)
    )
    return hashlib.sha256(f"{start} {faults.model_dump_json()}".encode() + content).hexdigest()
