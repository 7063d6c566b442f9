"""Does a simulated detector rank tracker settings as the real one does?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from trackproof.benchmarks.realism_results import CONDITIONS, Ranking, Realism, Setting
from trackproof.clavia.classification import classify
from trackproof.clavia.counts import ClaviaCounts
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.harness.identification import identify_all
from trackproof.harness.isolation import Lost
from trackproof.harness.workers import Workers
from trackproof.metrics.scoring import TrackingCounts, score_sequence
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.streams import stream
from trackproof.simulator.truth import simulate
from trackproof.trackers.configured import Range
from trackproof.trackers.loading import make_tracker
from trackproof.trackers.running import track
from trackproof.workflows.calibration.fitting import fit_detector

Pairs = list[tuple[Sequence, Sequence]]

# DeepSORT is left out, since the public detections have no embeddings.
FAMILIES = {
    Geometry.BOX: ("sort", "bytetrack", "botsort", "kinematic"),
    Geometry.CUBOID: ("ab3dmot", "kinematic"),
    Geometry.POINT: ("kinematic",),
}
# A setting hardly tracks if it reaches less than this share of the best default's HOTA.
_LEAST_SHARE = 0.5
_MOST_DRAWS_PER_SETTING = 20
SCENES_PER_SEED = 8


@dataclass(frozen=True)
class Study:
    """One detector's ``(truth, detections)`` pairs: some to fit on, and others held out."""

    name: str
    fitting: Pairs
    held_out: Pairs


class _Task(NamedTuple):
    condition: str
    seed: int


def measure_realism(
    studies: list[Study],
    *,
    settings: int = 100,
    seeds: int = 5,
    workers: int | None = None,
    progress: bool = False,
) -> Realism:
    """Rank the same tracker settings by HOTA on real detections and under each simulation."""
    with Workers(workers) as pool:
        return Realism(tuple(_rank(each, settings, seeds, pool, progress) for each in studies))


def _rank(study: Study, count: int, seeds: int, pool: Workers, progress: bool) -> Ranking:
    detector = fit_detector(study.fitting, study.name)
    settings = draw_settings(identify_all(study.fitting), count)
    real = identify_all(study.held_out)

    def run(task: _Task) -> list[dict[str, float]]:
        if task.condition == "real":
            return [score(setting, real, with_clavia=True) for setting in settings]
        pairs = simulated(task.condition, detector, [truth for truth, _ in real], task.seed)
        return [score(setting, pairs) for setting in settings]

    tasks = [_Task("real", 0)] + [
        _Task(condition, seed)
        for condition in CONDITIONS
        for seed in range(1 if condition == "clean" else seeds)
    ]
    scores = {}
    for task, found in tqdm(pool.map(run, tasks), study.name, len(tasks), disable=not progress):
        if isinstance(found, Lost):
            raise InputError(f"a worker died on {study.name}; try fewer --workers")
        scores[task] = found

    def column(task: _Task, metric: str) -> list[float]:
        return [each[metric] for each in scores[task]]

    return Ranking(
        name=study.name,
        fitting=[truth.name for truth, _ in study.fitting],
        held_out=[truth.name for truth, _ in study.held_out],
        settings=settings,
        real={metric: column(tasks[0], metric) for metric in ("HOTA", "AssA", "F1", "F1_strict")},
        simulated={
            condition: [column(task, "HOTA") for task in tasks if task.condition == condition]
            for condition in CONDITIONS
        },
    )


def simulated(condition: str, detector: Detector, truths: list[Sequence], seed: int) -> Pairs:
    """Truth and detections under one of ``CONDITIONS``."""
    faults = detector.faults
    if condition == "clean":
        faults = Faults()
    elif condition == "white":
        faults = _white(detector)
    elif condition == "scenes":
        assert detector.scene is not None
        first = seed * SCENES_PER_SEED
        truths = [simulate(detector.scene, first + k) for k in range(SCENES_PER_SEED)]
    return [
        (truth, apply_faults(truth, faults, seed * len(truths) + k))
        for k, truth in enumerate(truths)
    ]


def _white(detector: Detector) -> Faults:
    """White noise, and uniform misses and clutter, at the detector's own overall rates."""
    observed, fitted = detector.observed, detector.faults
    changes = {"misses.rate": observed.misses, "clutter.rate": observed.clutter}
    for name in ("position", "size", "heading"):
        growth = observed.noise / fitted.position.std if fitted.position.std else 1.0
        changes[f"{name}.std"] = growth * fitted.value(f"{name}.std")
    return Faults().changed(changes)


def score(setting: Setting, pairs: Pairs, with_clavia: bool = False) -> dict[str, Any]:
    """HOTA and its parts over all the sequences; ClavIA's scores too if asked for."""
    counts, cases = TrackingCounts(), ClaviaCounts()
    for truth, detections in pairs:
        run = track(make_tracker(setting.tracker, **setting.values), detections)
        counts += score_sequence(truth, run.results)
        if with_clavia:
            cases += classify(run).counts
    return counts.as_dict() | (cases.as_dict() if with_clavia else {})


def draw_settings(fitting: Pairs, count: int) -> list[Setting]:
    """The first ``count`` of one fixed series of draws that do track on the fitting sequences."""
    families = FAMILIES[fitting[0][0].geometry]
    least = _LEAST_SHARE * max(score(Setting(name, {}), fitting)["HOTA"] for name in families)
    kept = []
    for _, setting in zip(range(_MOST_DRAWS_PER_SETTING * count), _draws(families), strict=False):
        if score(setting, fitting)["HOTA"] >= least:
            kept.append(setting)
        if len(kept) == count:
            return kept
    raise InputError(f"only {len(kept)} settings track at all; check the detections")


def _draws(families: tuple[str, ...]) -> Iterator[Setting]:
    spaces = {name: make_tracker(name).settings_type.search_space for name in families}  # type: ignore[attr-defined]
    streams = {name: stream(0, name) for name in families}
    while True:
        for name, space in spaces.items():
            yield Setting(name, {key: _draw(each, streams[name]) for key, each in space.items()})


def _draw(choices: Range | list[Any], rng: np.random.Generator) -> Any:
    if not isinstance(choices, Range):
        return choices[rng.integers(len(choices))]
    low, high, log = choices
    whole = isinstance(low, int) and isinstance(high, int)
    if whole:
        high += 1
    value = math.exp(rng.uniform(math.log(low), math.log(high))) if log else rng.uniform(low, high)
    return int(value) if whole else round(value, 4)
