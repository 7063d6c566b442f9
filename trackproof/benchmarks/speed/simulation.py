"""Contenders that simulate detections, all with noise, misses and clutter at the same rates.

Their scenes differ, so each is timed for a detection made, and judged by its detections for each
true box. Every ``run`` gives pairs of those two counts.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

import numpy as np

from trackproof.benchmarks.speed.inputs import (
    CLUTTER_PER_OBJECT,
    MISS_RATE,
    Input,
    crowd_scene,
    plain_faults,
)
from trackproof.benchmarks.speed.race import Prepared
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.truth import simulate

Counts = tuple[int, int]


def our_scene(data: Input) -> Prepared:
    scene, faults = crowd_scene(data.objects, data.truth[0].length), plain_faults(data.objects)

    def run() -> Iterator[Counts]:
        truth = simulate(scene, 0)
        yield len(apply_faults(truth, faults, 0)), len(truth)

    return _entry(run)


def visiontrack_scene(data: Input) -> Prepared:
    from visiontrack.detection.synthetic import SyntheticScene, SyntheticSceneConfig

    # It compares every pair of objects in Python, so a long scene would only take longer.
    width, height = data.truth[0].image_size or (1920, 1080)
    config = SyntheticSceneConfig(
        width=width,
        height=height,
        num_objects=data.objects,
        num_frames=min(data.truth[0].length, 300),
        miss_rate=MISS_RATE,
        occluded_miss_rate=0,
        false_positive_rate=CLUTTER_PER_OBJECT * data.objects,
    )
    return _entry(lambda: ((len(f.detections), len(f.gt_ids)) for f in SyntheticScene(config)))


def stonesoup_scene(data: Input) -> Prepared:
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition import linear
    from stonesoup.simulator import simple
    from stonesoup.types.state import GaussianState

    motion = linear.CombinedLinearGaussianTransitionModel([linear.ConstantVelocity(0.05)] * 2)
    start = GaussianState(np.zeros(4), np.diag([1e4, 1, 1e4, 1]), datetime(2000, 1, 1))

    def run() -> Iterator[Counts]:
        truth = simple.MultiTargetGroundTruthSimulator(
            motion,
            start,
            number_steps=min(data.truth[0].length, 3000 // data.objects),
            birth_rate=0,
            death_probability=0,
            initial_number_targets=data.objects,
            seed=0,
        )
        detector = simple.SimpleDetectionSimulator(
            truth,
            LinearGaussian(4, (0, 2), np.eye(2), seed=0),
            np.array([[-300, 300], [-300, 300]]),
            detection_probability=1 - MISS_RATE,
            clutter_rate=CLUTTER_PER_OBJECT * data.objects,
            seed=0,
        )
        return ((len(detections), data.objects) for _, detections in detector)

    return _entry(run)


def our_faults(data: Input) -> Prepared:
    faults = plain_faults(data.objects)
    return _entry(lambda: ((len(apply_faults(each, faults, 0)), len(each)) for each in data.truth))


def visiontrack_faults(data: Input) -> Prepared:
    from visiontrack.detection.base import Detection
    from visiontrack.detection.noise import NoiseConfig, perturb_detections

    config = NoiseConfig(2.0, drop_prob=MISS_RATE, fp_rate=CLUTTER_PER_OBJECT * data.objects)
    frames = [
        [Detection(xyxy=box, score=0.9, class_id=0) for box in frame.boxes]
        for each in data.truth
        for frame in each.steps()
    ]

    def run() -> Iterator[Counts]:
        rng = np.random.default_rng(0)
        return ((len(perturb_detections(f, rng, config, 1920, 1080)), len(f)) for f in frames)

    return _entry(run)


def _entry(run: Callable[[], Iterable[Counts]]) -> Prepared:
    def detections(counts: list[Counts]) -> int:
        return sum(made for made, _ in counts)

    return Prepared(run, lambda counts: detections(counts) / sum(n for _, n in counts), detections)
