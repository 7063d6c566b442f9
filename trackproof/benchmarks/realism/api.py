"""Does a simulated detector rank tracker settings as the real one does?"""

from dataclasses import dataclass
from typing import NamedTuple

from tqdm import tqdm

from trackproof.benchmarks.realism.results import CONDITIONS, Ranking, Realism, Setting, TunedScores
from trackproof.benchmarks.realism.settings import (
    TUNED,
    draw_settings,
    score,
    tuned_in_simulation,
    tuned_on,
)
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.execution.identification import identify_all
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.formats.pairing import Pair
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.truth import simulate
from trackproof.workflows.calibration.fitting import fit_detector

# About as many frames of fitted scenes as one lap of ``compare`` has.
FRAMES_PER_SEED = 5000


@dataclass(frozen=True)
class Study:
    """One detector's ``(truth, detections)`` pairs: some to fit on, and others held out."""

    name: str
    fitting: list[Pair]
    held_out: list[Pair]


class _Task(NamedTuple):
    condition: str
    seed: int


def measure_realism(
    studies: list[Study],
    *,
    settings: int = 100,
    seeds: int = 5,
    trials: int = 60,
    workers: int | None = None,
    progress: bool = False,
) -> Realism:
    """Rank the same tracker settings by HOTA on real detections and under each simulation.

    For each seed, one tracker is also tuned for ``trials`` trials in simulation alone, and on the
    real fitting sequences; 0 leaves that out.
    """
    with Workers(workers) as pool:
        rankings = [_rank(each, settings, seeds, trials, pool, progress) for each in studies]
    return Realism(rankings=tuple(rankings))


def _rank(
    study: Study, count: int, seeds: int, trials: int, pool: Workers, progress: bool
) -> Ranking:
    detector = fit_detector(study.fitting, study.name)
    fitting, real = identify_all(study.fitting), identify_all(study.held_out)
    settings = draw_settings(fitting, count)

    def run(task: _Task) -> list[dict[str, float]]:
        condition, seed = task
        if condition == "real":
            return [score(setting, real, with_clavia=True) for setting in settings]
        if condition == "fitting":
            return [score(setting, fitting) for setting in settings]
        if condition == "in_simulation":
            return [score(tuned_in_simulation(detector, trials, seed), real)]
        if condition == "on_real":
            return [score(tuned_on(fitting, trials, seed), real)]
        pairs = simulated(condition, detector, [truth for truth, _ in real], seed)
        return [score(setting, pairs) for setting in settings]

    conditions = ["real", "fitting", *CONDITIONS, *(("in_simulation", "on_real") if trials else ())]
    tasks = [
        _Task(condition, seed)
        for condition in conditions
        for seed in range(1 if condition in ("real", "fitting", "clean") else seeds)
    ]
    scores, hidden = {}, None if progress else True
    for task, found in tqdm(pool.map(run, tasks), study.name, len(tasks), False, disable=hidden):
        if isinstance(found, Lost):
            raise InputError(f"a worker died on {study.name}; try fewer --workers")
        scores[task] = found

    def by_seed(condition: str, metric: str = "HOTA") -> list[list[float]]:
        return [[each[metric] for each in scores[task]] for task in tasks if task[0] == condition]

    tuning = None
    if trials:
        tracker = TUNED[detector.geometry]
        tuned = ([hota for [hota] in by_seed(each)] for each in ("in_simulation", "on_real"))
        tuning = TunedScores(tracker, score(Setting(tracker, {}), real)["HOTA"], *tuned)
    return Ranking(
        name=study.name,
        fitting=[truth.name for truth, _ in study.fitting],
        held_out=[truth.name for truth, _ in study.held_out],
        settings=settings,
        real={metric: by_seed("real", metric)[0] for metric in ("HOTA", "AssA", "F1", "F1_strict")},
        simulated={condition: by_seed(condition) for condition in CONDITIONS},
        tuning=tuning,
        on_fitting=by_seed("fitting")[0],
    )


def simulated(condition: str, detector: Detector, truths: list[Sequence], seed: int) -> list[Pair]:
    """Truth and detections under one of ``CONDITIONS``."""
    faults = detector.faults
    if condition == "clean":
        faults = Faults()
    elif condition == "white":
        faults = _white(detector)
    elif condition == "scenes":
        repeats = -(-FRAMES_PER_SEED // sum(scene.frames for scene in detector.scenes))
        scenes = detector.scenes * repeats
        truths = [simulate(scene, k) for k, scene in enumerate(scenes, seed * len(scenes))]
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
