"""Does ``stress`` name a weakness that was planted in a sound tracker, and no other first?

Each plant is one setting or one slip in the reference tracker, with the axes that would lead an
engineer to it. The suite and its rules were chosen while looking at the ``DESIGNED_ON`` plants and
the ``SOUND`` trackers alone.
"""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

from tqdm import tqdm

from trackproof.benchmarks.realism.slips import Slipped
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections
from trackproof.harness.stress.api import stress
from trackproof.harness.stress.plan import plan_suite
from trackproof.harness.stress.references import reference_tracker
from trackproof.harness.stress.suite import Suite
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Cell
from trackproof.trackers.loading import TrackerSpec

EFFORTS = ("quick", "default")
# Many weaknesses; and the geometry with the most axes, with the dearest invariants.
COUNTED: dict[str, dict[str, Any]] = {
    "sort": {"name": "sort"},
    "ab3dmot, memory of 2,000 frames": {"name": "ab3dmot", "max_age": 2000},
}
_NOISE = ("noise", "detector_noise", "range_noise", "bearing_noise", "pose_noise", "pose_yaw_noise")
_MISSES = ("misses", "gaps", "dropped_frames", "detector_misses", "occlusion")
_CLUTTER = ("clutter", "ghosts", "detector_clutter")
_MOTION = ("speed", "frame_rate", "manoeuvre")
_CAMERA, _DIPS, _CROWD = ("camera_motion",), ("score_dips",), ("density",)
_CLASS = ("class_flicker",)


class Plant(NamedTuple):
    """``axes`` is empty where nothing is wrong. A ``slip`` is one of ``SLIPS``."""

    axes: tuple[str, ...]
    settings: Mapping[str, Any] = {}
    slip: str = ""
    geometry: Geometry = Geometry.BOX


DESIGNED_ON = {
    "no stage for low scores": Plant(_DIPS, {"low_score": 0.5}),
    "high score thresholds": Plant(
        _DIPS, {"high_score": 0.8, "low_score": 0.7, "birth_score": 0.8}
    ),
    "memory of 8 frames": Plant(_MISSES, {"max_age": 8}),
    "memory of 2 frames": Plant(_MISSES, {"max_age": 2}),
    "confirms after 5 hits": Plant((*_MISSES, *_MOTION), {"min_hits": 5}),
    "ignores warps": Plant(_CAMERA, {"camera_motion": False}),
    "reports anything at once": Plant(
        _CLUTTER, {"min_hits": 1, "birth_score": 0.1, "high_score": 0.1}
    ),
    "coasts for 20 frames": Plant(_CLUTTER, {"coast": 20}),
    "gate of IoU 0.5": Plant(_NOISE, {"min_iou": 0.5}),
    "trusts each detection": Plant(_NOISE, {"measurement_noise": 0.005}),
    "stiff velocity": Plant(_MOTION, {"velocity_noise": 0.0003}),
    "keeps the best 14": Plant(_CROWD, slip="best 14 kept"),
    "cuboids: ignores poses": Plant(_CAMERA, {"camera_motion": False}, geometry=Geometry.CUBOID),
    "points: stiff": Plant(_MOTION, {"order": 1, "process_std": 0.1}, geometry=Geometry.POINT),
}
HELD_OUT = {
    "tight gate for low scores": Plant(_DIPS, {"low_min_iou": 0.9}),
    "drops scores under 0.45": Plant(_DIPS, slip="doubtful boxes dropped"),
    "memory of 4 frames": Plant(_MISSES, {"max_age": 4}),
    "no memory": Plant(_MISSES, {"max_age": 0}),
    "resets on an empty frame": Plant(("dropped_frames",), slip="restarted on an empty frame"),
    "resets every 200 frames": Plant(("duration",), slip="restarted every 200 frames"),
    "inverts the warp": Plant(_CAMERA, slip="warp inverted"),
    "applies each warp twice": Plant(_CAMERA, slip="warp applied twice"),
    "applies warps 3 frames late": Plant(_CAMERA, slip="warp three frames late"),
    "births from a score of 0.2": Plant(_CLUTTER, {"birth_score": 0.2, "high_score": 0.2}),
    "takes every score for 1": Plant(_CLUTTER, slip="scores left out"),
    "reports on the first hit": Plant(_CLUTTER, {"min_hits": 1}),
    "gate of IoU 0.65": Plant(_NOISE, {"min_iou": 0.65}),
    "jumpy velocity": Plant(_NOISE, {"velocity_noise": 0.2}),
    "no velocity": Plant(_MOTION, {"velocity_noise": 1e-7}),
    "smooths far too much": Plant(_MOTION, {"measurement_noise": 0.6}),
    "suppresses neighbours": Plant(_CROWD, slip="neighbours suppressed"),
    "gives up past 24 confident": Plant(_CROWD, slip="full frames dropped"),
    "drops odd shapes": Plant(("size_noise",), slip="odd shapes dropped"),
    "cuboids: memory of 1 frame": Plant(_MISSES, {"max_age": 1}, geometry=Geometry.CUBOID),
    "cuboids: narrow gate": Plant(_NOISE, {"gate": 4.0}, geometry=Geometry.CUBOID),
    "points: first hit": Plant(_CLUTTER, {"min_hits": 1}, geometry=Geometry.POINT),
    "memory of 12 frames": Plant(_MISSES, {"max_age": 12}),
    "matches within a class": Plant(_CLASS, {"per_class": True}),
    "warps at half scale": Plant(_CAMERA, slip="warp at half scale"),
    "keeps the best 20": Plant(_CROWD, slip="best 20 kept"),
    "squares its scores": Plant(_DIPS, slip="scores squared"),
    "cuboids: inverts the pose": Plant(_CAMERA, slip="pose inverted", geometry=Geometry.CUBOID),
    "cuboids: stiff": Plant(_MOTION, {"order": 1, "process_std": 0.05}, geometry=Geometry.CUBOID),
    "cuboids: confirms after 6 hits": Plant(
        (*_MISSES, *_MOTION), {"min_hits": 6}, geometry=Geometry.CUBOID
    ),
    "cuboids: matches within a class": Plant(_CLASS, {"per_class": True}, geometry=Geometry.CUBOID),
    "points: ignores poses": Plant(_CAMERA, {"camera_motion": False}, geometry=Geometry.POINT),
    "points: trusts each detection": Plant(
        _NOISE, {"measurement_std": 0.08}, geometry=Geometry.POINT
    ),
    "points: coasts for 10 frames": Plant(_CLUTTER, {"coast": 10}, geometry=Geometry.POINT),
}
SOUND = {
    **{f"the reference for {each} shapes": Plant((), geometry=each) for each in Geometry},
    "with appearance": Plant((), {"appearance": "auto"}),
    "memory of 35 frames": Plant((), {"max_age": 35}),
    "gate of IoU 0.22": Plant((), {"min_iou": 0.22}),
    "a little smoother": Plant((), {"measurement_noise": 0.055}),
    "threshold of 0.52": Plant((), {"high_score": 0.52}),
}
GROUPS = {"designed on": DESIGNED_ON, "held out": HELD_OUT, "sound": SOUND}


def planted_tracker(plant: Plant) -> TrackerSpec:
    reference = reference_tracker(plant.geometry)
    settings = {**reference.settings, **plant.settings}
    if plant.geometry is not Geometry.BOX:
        settings["geometry"] = plant.geometry.value
    if plant.slip:
        return TrackerSpec(Slipped, {"tracker": reference.source, "slip": plant.slip, **settings})
    return TrackerSpec(reference.source, settings)


class Diagnosis(NamedTuple):
    """The weaknesses that ``stress`` gave one plant, each with its gap, gravest first."""

    group: str
    plant: str
    effort: str
    weaknesses: dict[str, float | None]

    @property
    def is_right(self) -> bool:
        axes = GROUPS[self.group][self.plant].axes
        return next(iter(self.weaknesses), None) in (axes or [None])


def diagnose_plants(
    groups: Iterable[str] = GROUPS,
    efforts: Iterable[str] = EFFORTS,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> list[Diagnosis]:
    """Sweep every axis for each plant. No data is needed."""
    found = []
    runs = [(g, e, shape) for g in groups for e in efforts for shape in Geometry]
    for group, effort, geometry in tqdm(runs, disable=not progress, leave=False):
        plants = {name: each for name, each in GROUPS[group].items() if each.geometry is geometry}
        if not plants:
            continue
        trackers = map(planted_tracker, plants.values())
        suite = Suite.parse({"effort": effort, "seed": seed, "geometry": geometry}, "the suite")
        # The other parts of a run name no weakness.
        axes = plan_suite(suite, geometry).axes
        results = stress(*trackers, suite=suite, only=axes, workers=workers)
        found += [
            Diagnosis(group, name, effort, {w.axis: w.gap and w.gap.mean for w in each.weaknesses})
            for name, each in zip(plants, results.trackers, strict=True)
        ]
    return found


class Counting:
    """A tracker whose steps in this process are counted."""

    steps: ClassVar[int] = 0

    def __init__(self, name: str, **settings: Any) -> None:
        tracker: Any = TrackerSpec(name, settings)()
        self._inner, self.geometry = tracker, tracker.geometry

    def step(self, detections: Detections) -> Any:
        Counting.steps += 1
        return self._inner.step(detections)


def count_steps(tracker: str) -> int:
    """All the steps of a default run. Those of the invariants are taken in a child process."""
    before = Counting.steps
    (found,) = stress(TrackerSpec(Counting, COUNTED[tracker]), workers=0).trackers
    return Counting.steps - before + (0 if found.checked is None else found.checked.steps)


def planted_report(diagnoses: list[Diagnosis], steps: Mapping[str, int]) -> Document:
    document = Document("Does stress name a planted weakness first?")
    tallies: dict[tuple[str, str], list[bool]] = {}
    rows: dict[str, dict[str, object]] = {}
    for each in diagnoses:
        tallies.setdefault((each.group, each.effort), []).append(each.is_right)
        first = next(iter(each.weaknesses), "none")
        row = rows.setdefault(each.plant, {"Plant": each.plant, "Group": each.group})
        row[each.effort] = Cell(first, "good") if each.is_right else Cell(first, "bad", "(wrong)")
    document.findings(
        Finding(f"{group.capitalize()}, {effort}: {sum(right)} of {len(right)} right.")
        for (group, effort), right in tallies.items()
    )
    document.records(rows.values())
    document.records({"Tracker": name, "Steps by default": n} for name, n in steps.items())
    return document
