"""Does ``stress`` name a weakness that was planted in a sound tracker, and no other first?

Each plant is one setting or one slip in the reference tracker, with the axes that would lead an
engineer to it. The suite and its probes were chosen while looking at the ``DESIGNED_ON`` plants
alone.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from tqdm import tqdm

from trackproof.core.arrays import Ints
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.harness.stress.api import stress
from trackproof.harness.stress.plan import plan_suite
from trackproof.harness.stress.references import reference_tracker
from trackproof.harness.stress.suite import Suite
from trackproof.reporting.document import Document, Finding
from trackproof.reporting.tables import Cell
from trackproof.trackers.loading import TrackerSpec

EFFORTS = ("quick", "default")
# Few weaknesses, many, and the geometry with the most axes.
COUNTED = ("bytetrack", "sort", "ab3dmot")
_NOISE = ("noise", "detector_noise")
_MISSES = ("misses", "gaps", "dropped_frames", "detector_misses", "occlusion")
_CLUTTER = ("clutter", "ghosts", "detector_clutter")
_MOTION = ("speed", "frame_rate", "manoeuvre")
_CAMERA, _DIPS, _CROWD = ("camera_motion",), ("score_dips",), ("density",)


class Plant(NamedTuple):
    """``axes`` is empty where nothing is wrong. A ``slip`` is a method of ``Slipping``."""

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
    "keeps the best 14": Plant(_CROWD, slip="keep_best"),
}
HELD_OUT = {
    "tight gate for low scores": Plant(_DIPS, {"low_min_iou": 0.9}),
    "drops scores under 0.45": Plant(_DIPS, slip="drop_doubtful"),
    "memory of 4 frames": Plant(_MISSES, {"max_age": 4}),
    "no memory": Plant(_MISSES, {"max_age": 0}),
    "resets on an empty frame": Plant(("dropped_frames",), slip="reset_when_empty"),
    "resets every 200 frames": Plant(("duration",), slip="reset_in_time"),
    "inverts the warp": Plant(_CAMERA, slip="invert_warp"),
    "applies each warp twice": Plant(_CAMERA, slip="double_warp"),
    "applies warps 3 frames late": Plant(_CAMERA, slip="delay_warp"),
    "births from a score of 0.2": Plant(_CLUTTER, {"birth_score": 0.2, "high_score": 0.2}),
    "takes every score for 1": Plant(_CLUTTER, slip="ignore_scores"),
    "reports on the first hit": Plant(_CLUTTER, {"min_hits": 1}),
    "gate of IoU 0.65": Plant(_NOISE, {"min_iou": 0.65}),
    "jumpy velocity": Plant(_NOISE, {"velocity_noise": 0.2}),
    "no velocity": Plant(_MOTION, {"velocity_noise": 1e-7}),
    "smooths far too much": Plant(_MOTION, {"measurement_noise": 0.6}),
    "suppresses neighbours": Plant(_CROWD, slip="suppress_neighbours"),
    "gives up past 24 confident": Plant(_CROWD, slip="drop_full_frames"),
    "drops odd shapes": Plant(("size_noise",), slip="drop_odd_shapes"),
    "cuboids: memory of 1 frame": Plant(_MISSES, {"max_age": 1}, geometry=Geometry.CUBOID),
    "cuboids: narrow gate": Plant(_NOISE, {"gate": 4.0}, geometry=Geometry.CUBOID),
    "cuboids: ignores poses": Plant(_CAMERA, {"camera_motion": False}, geometry=Geometry.CUBOID),
    "points: stiff": Plant(_MOTION, {"order": 1, "process_std": 0.1}, geometry=Geometry.POINT),
    "points: first hit": Plant(_CLUTTER, {"min_hits": 1}, geometry=Geometry.POINT),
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


class Slipping:
    """The reference tracker for boxes, with one slip in the code that feeds it."""

    def __init__(self, slip: str) -> None:
        self._slip: Callable[[Detections], Ints | None] = getattr(self, slip)
        self._inner: Any = reference_tracker(Geometry.BOX)()
        self._frame = self._resets = 0
        self._late_warps: list[Any] = [None] * 3

    def step(self, detections: Detections) -> Tracks:
        self._frame += 1
        self._warp, self._scores = detections.warp, detections.scores
        kept = self._slip(detections)
        rows = np.arange(len(detections)) if kept is None else kept
        tracks = self._inner.step(
            Detections(detections.boxes[rows], self._scores[rows], warp=self._warp)
        )
        taken = np.append(rows, NO_ROW)[tracks.rows]
        ids = tracks.ids + 100_000 * self._resets
        return Tracks(ids, tracks.boxes, rows=taken, reported=tracks.reported)

    def keep_best(self, detections: Detections) -> Ints:
        return np.argsort(-detections.scores, kind="stable")[:14]

    def drop_doubtful(self, detections: Detections) -> Ints:
        return np.flatnonzero(detections.scores >= 0.45)

    def drop_full_frames(self, detections: Detections) -> Ints:
        return np.arange(len(detections) * int((detections.scores > 0.5).sum() <= 24))

    def drop_odd_shapes(self, detections: Detections) -> Ints:
        """Of upright boxes, those that are too wide or too thin for a person."""
        width, height = (detections.boxes[:, 2:] - detections.boxes[:, :2]).T
        return np.flatnonzero((width > height) | ((width > 0.25 * height) & (width < 0.6 * height)))

    def suppress_neighbours(self, detections: Detections) -> Ints:
        """Any box that holds the centre of a better one."""
        boxes, scores = detections.boxes, detections.scores
        centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
        holds = ((centres > boxes[:, :2]) & (centres < boxes[:, 2:])).all(axis=2)
        return np.flatnonzero(~(holds & (scores[:, None] > scores)).any(axis=0))

    def ignore_scores(self, detections: Detections) -> None:
        self._scores = np.ones(len(detections))

    def invert_warp(self, detections: Detections) -> None:
        self._raise_warp_to(-1)

    def double_warp(self, detections: Detections) -> None:
        self._raise_warp_to(2)

    def delay_warp(self, detections: Detections) -> None:
        self._warp, *self._late_warps = *self._late_warps, detections.warp

    def reset_when_empty(self, detections: Detections) -> None:
        if not len(detections):
            self._reset()

    def reset_in_time(self, detections: Detections) -> None:
        if self._frame % 200 == 0:
            self._reset()

    def _raise_warp_to(self, power: int) -> None:
        if self._warp is not None:
            self._warp = np.linalg.matrix_power(np.vstack([self._warp, [0, 0, 1]]), power)[:2]

    def _reset(self) -> None:
        self._inner.reset()
        self._resets += 1


def planted_tracker(plant: Plant) -> TrackerSpec:
    if plant.slip:
        return TrackerSpec(Slipping, {"slip": plant.slip})
    reference = reference_tracker(plant.geometry)
    return TrackerSpec(reference.source, {**reference.settings, **plant.settings})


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
        suite = Suite.parse({"effort": effort, "seed": seed, "geometry": geometry}, "the suite")
        axes = plan_suite(suite, geometry).axes
        trackers = map(planted_tracker, plants.values())
        results = stress(*trackers, suite=suite, only=axes, workers=workers)
        found += [
            Diagnosis(group, name, effort, {w.axis: w.gap and w.gap.mean for w in each.weaknesses})
            for name, each in zip(plants, results.trackers, strict=True)
        ]
    return found


class Counting:
    """A tracker whose steps in this process are counted."""

    steps: ClassVar[int] = 0

    def __init__(self, name: str) -> None:
        tracker: Any = TrackerSpec(name)()
        self._inner, self.geometry = tracker, tracker.geometry

    def step(self, detections: Detections) -> Any:
        Counting.steps += 1
        return self._inner.step(detections)


def count_steps(tracker: str, effort: str) -> int:
    """All the steps of a whole run. Those of the invariants are taken in a child process."""
    before = Counting.steps
    (found,) = stress(TrackerSpec(Counting, {"name": tracker}), effort=effort, workers=0).trackers
    return Counting.steps - before + (0 if found.checked is None else found.checked.steps)


def planted_report(diagnoses: list[Diagnosis], steps: Mapping[str, Mapping[str, int]]) -> Document:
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
    document.records({"Steps of": name} | dict(counts) for name, counts in steps.items())
    return document
