"""A suite with nothing left to decide, which results store and ``compare`` runs again."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings
from trackproof.formats.options import read_options
from trackproof.harness.stress.axes import DEFAULT_PAIRS, AxisTemplate, Knob, catalogue
from trackproof.harness.stress.default_scenes import MODERN_DETECTOR, default_scenes
from trackproof.harness.stress.recordings import Excerpt, choose_excerpts, inferred, read_recordings
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    AxisPair,
    StressResults,
    SweptAxis,
    condition_key,
)
from trackproof.harness.stress.scorecard import Course
from trackproof.harness.stress.suite import (
    EFFORTS,
    MAX_SEEDS,
    Breaking,
    Limit,
    Suite,
    Sweep,
    SweepSize,
    portable,
)
from trackproof.simulator.detector import Detector, default_detector, load_detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene, load_scene

MAX_CELLS = 1_000_000
MOST_STEPS = 200_000


class Plan(Settings):
    """The k-th seed plays the k-th of the ``scenes`` or ``excerpts``, which repeat as needed.

    Attributes:
        detector: The operating point; with real ``detections``, only what is added to them.
        detectors: One for each of the ``scenes``, where they differ. The first is ``detector``.
        first_seeds: How many seeds a condition starts with; None for all.
        full_axes: Those whose every level gets all seeds, since a limit names them.
        searched: Those whose levels, but for the probe, are run only where they tell something.
        most_steps: Of each tracker, in all. None where the user has chosen the size.
        source: Where the truth comes from, as a phrase.
        operating_point: What ``detector`` stands for, as a phrase.
        calibrated: The user chose the detector.
        doubt: Why inferred truth cannot be trusted; empty if it can.
        reading: How the files are read, as keywords of ``trackproof.reading``.
    """

    effort: str
    geometry: Geometry
    class_name: str | None
    seeds: list[int]
    scenes: list[Scene]
    data: Path | None
    detections: Path | None
    excerpts: list[Excerpt]
    detector: Detector
    detectors: list[Detector] = Field(default_factory=list)
    first_seeds: PositiveInt | None = None
    full_axes: list[str] = Field(default_factory=list)
    searched: list[str] = Field(default_factory=list)
    most_steps: PositiveInt | None = None
    source: str
    operating_point: str
    calibrated: bool
    axes: dict[str, SweptAxis]
    knobs: dict[str, Knob]
    pairs: list[AxisPair]
    limits: list[Limit]
    breaking: Breaking
    invariants: bool
    swap: bool
    camera_motion: Path | None = None
    doubt: str = ""
    course: Course | None = None
    reading: dict[str, str | int | float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if not self.seeds or not (self.scenes or self.excerpts):
            raise ValueError("there are no scenes to run")
        cells = sum(len(axis.values) for axis in self.axes.values())
        cells += sum(len(pair.first_values) * len(pair.second_values) for pair in self.pairs)
        if cells * len(self.seeds) > MAX_CELLS:
            raise ValueError(f"there are over {MAX_CELLS:,} cells; use fewer seeds or levels")
        return self

    @classmethod
    def of(cls, results: StressResults) -> Self:
        return cls.parse(results.suite, "the stored suite")

    @property
    def least_seeds(self) -> int:
        return min(self.first_seeds or len(self.seeds), len(self.seeds))

    @property
    def independent(self) -> int | None:
        """How many different excerpts the seeds play; None if each seed has a scene of its own."""
        return len(self.excerpts) or None

    def seeds_at(self, levels: dict[str, float]) -> int:
        """How many seeds every tracker runs under a condition."""
        in_full = len(levels) <= 1 and levels.keys() <= set(self.full_axes)
        return len(self.seeds) if in_full else self.least_seeds

    def least_cells(self) -> dict[str, int]:
        """``seeds_at`` each condition, by its key."""
        return {key: self.seeds_at(levels) for key, levels in self.conditions().items()}

    def conditions(self) -> dict[str, dict[str, float]]:
        """The axes that each condition moves off the operating point, by its key."""
        settings = [{name: value} for name, axis in self.axes.items() for value in axis.values]
        for pair in self.pairs:
            grid = product(pair.first_values, pair.second_values)
            settings += [{pair.first: first, pair.second: second} for first, second in grid]
        return {
            condition_key(self.axes, levels): {
                name: value for name, value in levels.items() if value != self.axes[name].operating
            }
            for levels in [{}, *settings]
        }

    def before_the_search(self) -> Self:
        """With only the levels that are run whatever the tracker does."""
        first = {
            name: [axis.probe_level(), *set(axis.values) - set(axis.harsher)]
            for name, axis in self.axes.items()
            if name in self.searched
        }
        for pair in self.pairs:
            first.get(pair.first, []).extend(pair.first_values)
            first.get(pair.second, []).extend(pair.second_values)
        axes = {name: with_values(self.axes[name], values) for name, values in first.items()}
        return self.but(axes=self.axes | axes)

    def only(self, parts: Iterable[str]) -> Self:
        """Some axes, pairs or conditions, the ``swap`` search or the ``invariants``, alone."""
        parts = list(parts)
        if not parts:
            return self
        values: dict[str, set[float]] = {}
        pairs: dict[str, AxisPair] = {}
        whole = {term.strip() for part in parts for term in part.split(",")}
        for part in parts:
            if part in ("swap", "invariants", OPERATING_POINT):
                continue
            levels = self._levels(part)
            for name, chosen in levels.items():
                values.setdefault(name, set()).update(chosen)
            if len(levels) == 2:
                pair = self._pair(levels, part)
                pairs[pair.name] = pair
        axes = {name: with_values(self.axes[name], chosen) for name, chosen in values.items()}
        return self.but(
            axes=axes,
            knobs={name: self.knobs[name] for name in axes},
            searched=[name for name in self.searched if name in whole],
            pairs=list(pairs.values()),
            limits=[
                limit
                for limit in self.limits
                if limit.axis is None
                or (limit.axis in axes and axes[limit.axis] == self.axes[limit.axis])
            ],
            invariants="invariants" in parts,
            swap="swap" in parts,
            course=None,
        )

    def _levels(self, part: str) -> dict[str, list[float]]:
        levels = {}
        terms = part.split(",")
        for term in terms:
            name, equals, value = (word.strip() for word in term.partition("="))
            if name not in self.axes or name in levels or len(terms) > 2:
                raise InputError(
                    f"--only {part}: give swap, invariants, or one or two of the axes "
                    f"{', '.join(self.axes)}"
                )
            try:
                levels[name] = [float(value)] if equals else self.axes[name].values
            except ValueError as error:
                raise InputError(f"--only {part}: write a number such as {name}=0.2") from error
        return levels

    def _pair(self, levels: dict[str, list[float]], part: str) -> AxisPair:
        for pair in self.pairs:
            if {pair.first, pair.second} == levels.keys() and "=" not in part:
                return pair
        first, second = (with_values(self.axes[name], chosen) for name, chosen in levels.items())
        return AxisPair(
            first=first.name,
            second=second.name,
            first_values=first.harsher,
            second_values=second.harsher,
        )


def with_values(axis: SweptAxis, values: Iterable[float]) -> SweptAxis:
    """``axis`` at these values and the operating one, in its own direction."""
    descending = axis.values[0] > axis.values[-1]
    return axis.but(values=sorted({*values, axis.operating}, reverse=descending))


PERFECT = "perfect"
# Unless the suite says otherwise, looks tell most objects apart, but not without doubt.
DISTINCTNESS = 0.6
_APPEARANCE_NOISE = 0.4
_LEAST_EXCERPTS = 8


def plan_suite(suite: Suite, geometry: Geometry | None, fallback: Geometry = Geometry.BOX) -> Plan:
    """Decide all that ``suite`` leaves open, for trackers of ``geometry``.

    For trackers that follow any (None), that of the data or detector is used, or else ``fallback``.
    """
    effort = EFFORTS[suite.effort]
    frames, count = suite.frames or effort.frames, suite.seeds or effort.seeds
    scenes: list[Scene] = []
    excerpts, detectors, class_name, doubt = [], [], suite.class_name, ""
    if (files := suite.data or suite.detections) is None:
        if geometry is None and suite.detector is not None and suite.detector != PERFECT:
            geometry = load_detector(suite.detector).geometry
        geometry = geometry or fallback
        detector, operating_point = _detector(suite, geometry)
        scenes, modern = _scenes(suite, detector, frames)
        if any(modern) and suite.detector is None:
            other, _ = _detector(suite.but(detector=MODERN_DETECTOR), geometry)
            detectors = [other if is_modern else detector for is_modern in modern]
            operating_point += f" or {MODERN_DETECTOR}"
        has = {
            "classes": any(len(scene.class_numbers) > 1 for scene in scenes),
            "poses": all(scene.sensor for scene in scenes),
        }
        source = "the simulated " + _listed("scene", [scene.name for scene in scenes])
    else:
        recordings, class_name = read_recordings(
            suite.data, suite.detections, class_name, geometry, suite.camera_motion
        )
        truths = [recording.truth for recording in recordings]
        if suite.data is None:
            doubt = inferred(files, suite.class_name, geometry, suite.camera_motion)[0].doubt
        geometry = truths[0].geometry
        has = {
            "classes": any(
                t.classes is not None and np.ptp(t.classes) > 0 for t in truths if len(t)
            ),
            "poses": all(truth.poses is not None for truth in truths),
        }
        detector, operating_point = _detector(suite, geometry)
        total = sum(truth.length for truth in truths)
        # An interval needs several excerpts, even from one short clip.
        frames = suite.frames or min(frames, max(total // _LEAST_EXCERPTS, 10))
        excerpts = choose_excerpts(truths, frames, count)
        used = sum(excerpt.stop - excerpt.start for excerpt in excerpts)
        source = f"{used:,} of the {total:,} {'annotated ' * bool(suite.data)}frames"
        source += f" in {_short(files)}" + (
            "" if suite.data else ", with truth inferred in hindsight"
        )
        source += f" ({class_name})" if class_name else ""

    knobs, axes = _axes(suite, effort, geometry, scenes[0] if scenes else None, detector, has)
    limited = sorted({limit.axis for limit in suite.limits if limit.axis})
    fixed = {*limited, *(sweep.name for sweep in suite.axes or [] if sweep.values)}
    sized = files or suite.seeds or suite.frames or suite.scenes or suite.axes or limited
    return Plan.parse(
        {
            "effort": suite.effort,
            "geometry": geometry,
            "class_name": class_name,
            "seeds": [suite.seed * MAX_SEEDS + k for k in range(max(count, len(scenes)))],
            "scenes": scenes,
            "data": suite.data and portable(suite.data),
            "detections": suite.detections and portable(suite.detections),
            "camera_motion": suite.camera_motion and portable(suite.camera_motion),
            "excerpts": excerpts,
            "detector": detector.but(scene=None, scenes=()),
            "detectors": [each.but(scene=None, scenes=()) for each in detectors],
            "first_seeds": None if suite.seeds else max(effort.least_seeds, len(scenes)),
            "full_axes": limited,
            "searched": [name for name in axes if effort.searches and name not in fixed],
            "most_steps": MOST_STEPS if effort.searches and not sized else None,
            "source": source,
            "doubt": doubt,
            "reading": read_options().keywords() if files else {},
            "operating_point": operating_point,
            "calibrated": suite.detector not in (None, PERFECT) or suite.detections is not None,
            "axes": axes,
            "knobs": knobs,
            "pairs": _pairs(suite, effort, axes),
            **{name: getattr(suite, name) for name in ("limits", "breaking", "invariants", "swap")},
        },
        "the suite",
    )


def _short(path: Path) -> str:
    """Enough of a path to know it by: ``MOT17/train``."""
    return "/".join(Path(portable(path)).parts[-2:]) or "this folder"


def _listed(noun: str, names: list[str]) -> str:
    return f"{noun}{'s' * (len(names) > 1)} {', '.join(names)}"


def _detector(suite: Suite, geometry: Geometry) -> tuple[Detector, str]:
    """The operating point, and a phrase for it."""
    if suite.detector == PERFECT or suite.detections is not None:
        detector, phrase = Detector(name=PERFECT, geometry=geometry), "a perfect detector"
        if suite.detections is not None:
            phrase = f"the real detections in {_short(suite.detections)}"
    else:
        detector = load_detector(suite.detector or default_detector(geometry))
        detector, phrase = detector.for_geometry(geometry), f"the detector {detector.name}"
    changes: dict[str, Any] = {}
    if suite.detector != PERFECT and not detector.faults.appearance.std:
        changes["appearance.std"] = _APPEARANCE_NOISE
    for name, value in suite.faults.items():
        if isinstance(value, dict):
            changes |= {f"{name}.{key}": each for key, each in value.items()}
        else:
            changes[name] = value
    phrase += " with the suite's faults" if suite.faults else ""
    return detector.but(faults=detector.faults.changed(changes)), phrase


def _scenes(suite: Suite, detector: Detector, frames: int) -> tuple[list[Scene], list[bool]]:
    """And which of them the modern detector is to watch."""
    scenes = [load_scene(each) if isinstance(each, str) else each for each in suite.scenes]
    modern: list[bool] = []
    if not scenes and detector.scene is not None and suite.detector is not None:
        scenes = [detector.scene]
    elif not scenes:
        defaults = default_scenes(detector.geometry)
        scenes, modern = [scene for scene, _ in defaults], [each for _, each in defaults]
    return [
        scene.but(
            geometry=detector.geometry,
            # Actors follow a script, which takes the time that it takes.
            duration=scene.duration
            if scene.actors and not scene.flows
            else frames / scene.frame_rate,
            distinctness=DISTINCTNESS if scene.distinctness is None else scene.distinctness,
        )
        for scene in scenes
    ], modern


def _axes(
    suite: Suite,
    effort: SweepSize,
    geometry: Geometry,
    scene: Scene | None,
    detector: Detector,
    has: dict[str, bool],
) -> tuple[dict[str, Knob], dict[str, SweptAxis]]:
    entries = {
        name: entry
        for name, entry in catalogue(geometry, detector).items()
        if _applies(entry.knob, scene, detector)
        and (has["poses"] or not entry.knob.name.startswith("pose."))
    }
    usual = [name for name, entry in entries.items() if entry.needs is None or has.get(entry.needs)]
    named = [name for pair in suite.pairs or [] for name in pair]
    named += [limit.axis for limit in suite.limits if limit.axis]
    sweeps = {name: Sweep(name=name) for name in usual} if suite.axes is None else {}
    sweeps |= {sweep.name: sweep for sweep in suite.axes or []}
    sweeps |= {name: Sweep(name=name) for name in named if name not in sweeps}
    knobs, axes = {}, {}
    for name, sweep in sweeps.items():
        entry = _entry(sweep, entries)
        # Users whose own detector it is can ask what a better one would gain.
        own = entry.knob.target == "detector" and suite.detector is not None
        axis = _axis(sweep, entry, own or not effort.searches, scene, detector.faults)
        ends = [each.up_to for each in suite.limits if each.axis == name and each.up_to is not None]
        axis = with_values(axis, [*axis.values, *ends])
        if len(axis.values) > 1 or suite.axes is not None or name in named:
            knobs[name], axes[name] = entry.knob, axis
    return knobs, axes


def _applies(knob: Knob, scene: Scene | None, detector: Detector) -> bool:
    if knob.target == "detector":
        return detector.scaled(**{knob.name: 0}) != detector.faults
    if knob.target != "scene":
        return True
    # Actors follow a script, which takes the time that it takes.
    return scene is not None and (knob.name != "duration" or not scene.actors)


def _entry(sweep: Sweep, entries: dict[str, AxisTemplate]) -> AxisTemplate:
    if sweep.setting is not None and sweep.values is not None:
        label, meaning = sweep.label or sweep.name, f"The setting {sweep.setting}."
        return AxisTemplate(
            Knob(setting=sweep.setting), label, meaning, sweep.unit, tuple(sweep.values)
        )
    if sweep.setting is not None or sweep.name not in entries:
        raise InputError(
            f"there is no axis {sweep.name} for this input; choose from {', '.join(entries)}, "
            "or define it with a setting and values"
        )
    return entries[sweep.name]


def _axis(
    sweep: Sweep, entry: AxisTemplate, milder_too: bool, scene: Scene | None, faults: Faults
) -> SweptAxis:
    operating = entry.knob.operating(scene, faults)
    levels, probe = list(entry.levels), entry.probe
    if entry.scale == "relative":
        levels = [float(f"{operating * level:.4g}") for level in levels]
        probe = probe and float(f"{operating * probe:.4g}")
    start = levels[0] if len(levels) > 1 else operating
    direction = -1 if levels[-1] < start else 1
    values = sweep.values
    if values is None:
        values = [level for level in levels if direction * (level - operating) > 0]
        if milder_too and entry.scale == "relative":
            values = levels
    return SweptAxis(
        name=sweep.name,
        label=sweep.label or entry.label,
        meaning=entry.meaning,
        kind="scene" if entry.knob.target == "scene" else "fault",
        unit=entry.unit,
        values=sorted({*values, operating}, reverse=direction < 0),
        operating=operating,
        probe=probe,
        shows=entry.shows,
    )


def _spread(values: list[float], count: int) -> list[float]:
    """The middles of ``count`` equal parts of ``values``."""
    places = (np.arange(count) + 0.5) * len(values) / count
    return list(dict.fromkeys(values[int(place)] for place in places if values))


def _pairs(suite: Suite, effort: SweepSize, axes: dict[str, SweptAxis]) -> list[AxisPair]:
    names = suite.pairs
    if names is None:
        names = [pair for pair in DEFAULT_PAIRS if set(pair) <= axes.keys()][: effort.pairs]
    if any(first == second for first, second in names):
        raise InputError("a pair needs two different axes")

    def values(name: str) -> list[float]:
        operating, *beyond = axes[name].harsher
        if beyond and effort.pair_levels == 1:
            return [operating, axes[name].probe_level()]
        return [operating, *_spread(beyond, effort.pair_levels)]

    return [
        AxisPair(
            first=first, second=second, first_values=values(first), second_values=values(second)
        )
        for first, second in dict.fromkeys(names)
    ]
