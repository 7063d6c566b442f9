"""Resolve a suite into a plan."""

from pathlib import Path
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.harness.stress.axes import DEFAULT_PAIRS, OBJECTS, Entry, Knob, catalogue
from trackproof.harness.stress.plan import Plan, with_values
from trackproof.harness.stress.recordings import choose_excerpts, read_recordings
from trackproof.harness.stress.results import Axis, Pair
from trackproof.harness.stress.suite import EFFORTS, MAX_SEEDS, Effort, Suite, Sweep, portable
from trackproof.simulator.detector import Detector, default_detector, load_detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.library import load_scene
from trackproof.simulator.scene import Scene

PERFECT = "perfect"
# Unless the suite says otherwise, looks tell most objects apart, but not without doubt.
DISTINCTNESS = 0.6
_APPEARANCE_NOISE = 0.4


def plan_suite(suite: Suite, geometry: Geometry | None, fallback: Geometry = Geometry.BOX) -> Plan:
    """Decide all that ``suite`` leaves open, for trackers of ``geometry``.

    For trackers that follow any (None), that of the data or detector is used, or else ``fallback``.
    """
    effort = EFFORTS[suite.effort]
    frames, count = suite.frames or effort.frames, suite.seeds or effort.seeds
    scenes, excerpts, class_name = [], [], suite.class_name
    if suite.data is None:
        if geometry is None and suite.detector is not None and suite.detector != PERFECT:
            geometry = load_detector(suite.detector).geometry
        geometry = geometry or fallback
        detector, operating_point = _detector(suite, geometry)
        scenes = _scenes(suite, detector, frames)
        source = "the simulated " + _listed("scene", [scene.name for scene in scenes])
    else:
        recordings, class_name = read_recordings(suite.data, suite.detections, class_name, geometry)
        truths = [recording.truth for recording in recordings]
        geometry = truths[0].geometry
        detector, operating_point = _detector(suite, geometry)
        # By default a data set is covered in full, if that at most doubles the work.
        most = count if suite.seeds or suite.effort == "quick" else 2 * count
        excerpts = choose_excerpts(truths, frames, most)
        count = max(count, len(excerpts))
        used = sum(excerpt.stop - excerpt.start for excerpt in excerpts)
        total = sum(truth.length for truth in truths)
        source = f"{used:,} of the {total:,} annotated frames in {_short(suite.data)}"
        source += f" ({class_name})" if class_name else ""

    knobs, axes = _axes(suite, effort, geometry, scenes[0] if scenes else None, detector)
    return Plan.parse(
        {
            "effort": suite.effort,
            "geometry": geometry,
            "class_name": class_name,
            "seeds": [suite.seed * MAX_SEEDS + k for k in range(max(count, len(scenes)))],
            "scenes": scenes,
            "data": suite.data and portable(suite.data),
            "detections": suite.detections and portable(suite.detections),
            "excerpts": excerpts,
            "detector": detector.but(scene=None),
            "source": source,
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


def _scenes(suite: Suite, detector: Detector, frames: int) -> list[Scene]:
    scenes = [load_scene(each) if isinstance(each, str) else each for each in suite.scenes]
    if not scenes and detector.scene is not None and suite.detector is not None:
        scenes = [detector.scene]
    elif not scenes:
        profile = default_detector(detector.geometry)
        scene = profile.scene or load_scene("crossing")
        # However full the data set was, the default suite costs the same.
        factor = OBJECTS / (profile.observed.objects or OBJECTS)
        flows = [flow.but(count=round(flow.count * factor, 3)) for flow in scene.flows]
        scenes = [scene.but(flows=flows)]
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
    ]


def _axes(
    suite: Suite, effort: Effort, geometry: Geometry, scene: Scene | None, detector: Detector
) -> tuple[dict[str, Knob], dict[str, Axis]]:
    entries = {
        name: entry
        for name, entry in catalogue(geometry, detector).items()
        if _applies(entry.knob, scene, detector)
    }
    named = [name for pair in suite.pairs or [] for name in pair]
    named += [limit.axis for limit in suite.limits if limit.axis]
    sweeps = {name: Sweep(name=name) for name in entries} if suite.axes is None else {}
    sweeps |= {sweep.name: sweep for sweep in suite.axes or []}
    sweeps |= {name: Sweep(name=name) for name in named if name not in sweeps}
    knobs, axes = {}, {}
    for name, sweep in sweeps.items():
        entry = _entry(sweep, entries)
        axis = _axis(sweep, entry, effort, scene, detector.faults)
        ends = [each.up_to for each in suite.limits if each.axis == name and each.up_to is not None]
        axis = with_values(axis, [*axis.values, *ends])
        if len(axis.values) > 1 or suite.axes is not None or name in named:
            knobs[name], axes[name] = entry.knob, axis
    return knobs, axes


def _applies(knob: Knob, scene: Scene | None, detector: Detector) -> bool:
    if knob.target == "detector":
        return detector.scaled(**{knob.name: 0}) != detector.faults
    return knob.target != "scene" or scene is not None


def _entry(sweep: Sweep, entries: dict[str, Entry]) -> Entry:
    if sweep.setting is not None and sweep.values is not None:
        label, meaning = sweep.label or sweep.name, f"The setting {sweep.setting}."
        return Entry(Knob(setting=sweep.setting), label, meaning, sweep.unit, tuple(sweep.values))
    if sweep.setting is not None or sweep.name not in entries:
        raise InputError(
            f"there is no axis {sweep.name} for this input; choose from {', '.join(entries)}, "
            "or define it with a setting and values"
        )
    return entries[sweep.name]


def _axis(sweep: Sweep, entry: Entry, effort: Effort, scene: Scene | None, faults: Faults) -> Axis:
    operating = entry.knob.operating(scene, faults)
    levels = list(entry.levels)
    if entry.scale == "relative":
        levels = [float(f"{operating * level:.4g}") for level in levels]
    start = levels[0] if len(levels) > 1 else operating
    direction = -1 if levels[-1] < start else 1
    values = sweep.values
    if values is None:
        values = [level for level in levels if direction * (level - operating) > 0]
        if effort.levels is not None:
            values = _spread(values, effort.levels)
        elif entry.scale == "relative":
            values = levels
    return Axis(
        name=sweep.name,
        label=sweep.label or entry.label,
        meaning=entry.meaning,
        kind="scene" if entry.knob.target == "scene" else "fault",
        unit=entry.unit,
        values=sorted({*values, operating}, reverse=direction < 0),
        operating=operating,
    )


def _spread(values: list[float], count: int) -> list[float]:
    """The middles of ``count`` equal parts of ``values``."""
    places = (np.arange(count) + 0.5) * len(values) / count
    return list(dict.fromkeys(values[int(place)] for place in places if values))


def _pairs(suite: Suite, effort: Effort, axes: dict[str, Axis]) -> list[Pair]:
    names = suite.pairs
    if names is None:
        names = [pair for pair in DEFAULT_PAIRS if set(pair) <= axes.keys()][: effort.pairs]
    if any(first == second for first, second in names):
        raise InputError("a pair needs two different axes")

    def values(name: str) -> list[float]:
        operating, *beyond = axes[name].harsher
        return [operating, *_spread(beyond, effort.pair_levels)]

    return [
        Pair(first=first, second=second, first_values=values(first), second_values=values(second))
        for first, second in dict.fromkeys(names)
    ]
