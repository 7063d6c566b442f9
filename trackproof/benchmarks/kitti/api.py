"""The study in *Simple Evaluation of Association Quality in Tracking-by-Detection*, and more."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from trackproof.benchmarks.kitti.inputs import read_kitti
from trackproof.benchmarks.kitti.results import (
    CATEGORIES,
    FAULTS,
    INPUTS,
    MEASUREMENT_STDS,
    Figures,
    KittiStudy,
    Measured,
    Trial,
)
from trackproof.clavia.classification import classify
from trackproof.clavia.counts import ClaviaCounts
from trackproof.core.errors import InputError
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.isolation import Lost
from trackproof.execution.running import track
from trackproof.execution.workers import Workers
from trackproof.formats.classes import IMAGE_BOXES, objects_to_follow
from trackproof.formats.locating import Selection
from trackproof.metrics.kitti_clear import (
    DEFAULT_IOU,
    KittiClear,
    KittiComparison,
    KittiCounts,
    kitti_clear,
    sweep_recall,
    track_scores,
)
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.protocols import kitti_3d_rows
from trackproof.metrics.scoring import Comparison, TrackingCounts
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.faults import Faults
from trackproof.trackers.ab3dmot import AB3DMOT

# The published evaluator lifts each positive cut just above the track that defines it.
_PUBLISHED_CUT_FACTOR = 1 + 1e-12
# It reads files, which have this many decimals.
_DECIMALS = 6
# Clutter has no place in the image. This box is high and in no DontCare region, so never excused.
_CLUTTER_IMAGE_BOX = (-100, -100, -50, -50)


class _Task(NamedTuple):
    trial: Trial
    truth: list[Sequence]
    inputs: list[Sequence]
    seed: int


def bench_kitti(
    data: str | os.PathLike[str],
    detections: str | os.PathLike[str] | None = None,
    *,
    sequences: Selection = None,
    faults: bool = True,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> KittiStudy:
    """Run ``ab3dmot`` on KITTI's annotations and on detections, and score it by every measure.

    Args:
        data: KITTI's tracking folder, its zip of labels, or a folder that holds the zip.
        detections: PointRCNN's, with a folder for each class. By default ``detections/pointrcnn``
            in ``data``; if that is not there, only annotations are tracked.
        sequences: Only these names, or those in a seqmap.
        faults: Also track the annotations under noise, misses and clutter, drawn from ``seed``.
        workers: The number of processes: one for each core by default, 0 for this one alone.
    """
    kitti = read_kitti(Path(data), None if detections is None else Path(detections), sequences)
    inputs = {
        "annotations": {each: objects_to_follow(kitti.truth, each) for each in CATEGORIES},
        "detections": kitti.detections,
    }
    trials = [each for each in dict.fromkeys(_plan(faults)) if each.category in inputs[each.input]]
    tasks = (_Task(each, kitti.truth, inputs[each.input][each.category], seed) for each in trials)
    figures = {}
    with Workers(workers) as pool:
        finished = pool.map(_measure, tasks)
        for task, found in tqdm(finished, total=len(trials), disable=None if progress else True):
            if isinstance(found, Lost):
                raise InputError(f"a worker was lost ({found}); try again with fewer --workers")
            figures[task.trial] = found
    return KittiStudy(
        sequences=tuple(each.name for each in kitti.truth),
        frames=sum(each.length for each in kitti.truth),
        seed=seed,
        notes=tuple(kitti.notes),
        trials=[Measured(trial=trial, figures=figures[trial]) for trial in trials],
    )


def _plan(faults: bool) -> Iterator[Trial]:
    defaults = [Trial.default(category) for category in CATEGORIES]
    varied = [trial.but(measurement_std=std) for trial in defaults for std in MEASUREMENT_STDS]
    for trial in (*defaults, *Trial.sweep(), *varied):
        yield from (trial.but(input=each) for each in INPUTS)
    for name, fault in FAULTS.items() if faults else ():
        for level in fault.levels:
            yield from (trial.but(fault=name, level=level) for trial in defaults)
            yield from Trial.sweep(name, level)


def _measure(task: _Task) -> Figures:
    if task.trial.input == "detections":
        return _on_detections(task.trial, task.truth, task.inputs)
    trial, inputs = task.trial, task.inputs
    if trial.fault is not None:
        faults = Faults().changed({FAULTS[trial.fault].setting: trial.level})
        first_seed = task.seed * len(inputs)
        inputs = [_with_faults(each, faults, first_seed + k) for k, each in enumerate(inputs)]
    return _on_annotations(trial, task.truth, inputs)


def _with_faults(objects: Sequence, faults: Faults, seed: int) -> Sequence:
    found = apply_faults(objects, faults, seed)
    is_clutter = found.ids[:, None] == CLUTTER
    image_boxes = np.where(is_clutter, _CLUTTER_IMAGE_BOX, found.extras[IMAGE_BOXES])
    return found.replace(extras={IMAGE_BOXES: image_boxes})


def _on_annotations(trial: Trial, truth: list[Sequence], objects: list[Sequence]) -> Figures:
    runs = [_run(trial, each) for each in objects]
    clavia = sum((classify(run).counts for run in runs), ClaviaCounts())
    pairs = list(zip(truth, map(as_written, runs), strict=True))
    clear = sum((KittiComparison(*pair, trial.category).counts() for pair in pairs), KittiCounts())
    figures = _headed("clavia", clavia.as_dict()) | _headed("clear", clear.as_dict())
    return figures | _hota(pairs, trial.category)


def _on_detections(trial: Trial, truth: list[Sequence], detections: list[Sequence]) -> Figures:
    outputs = [as_written(_run(trial, with_phantom_frame(each))) for each in detections]
    pairs = list(zip(truth, outputs, strict=True))
    published = published_clear(pairs, trial.category)
    # A tracker cannot see ahead, so dropping the last frame is the same as never stepping it.
    pairs = [(each, output.clip(0, each.first_frame + each.length)) for each, output in pairs]
    clear = kitti_clear(pairs, trial.category)
    figures = _headed("published", published.as_dict()) | _headed("clear", clear.as_dict())
    confident = [(each, output.select(track_scores(output) >= clear.cut)) for each, output in pairs]
    return figures | _hota(confident, trial.category)


def with_phantom_frame(detections: Sequence) -> Sequence:
    """Add the empty last frame that the published runs have: they read a count as an index."""
    return detections.replace(length=detections.length + 1, times=None, warps=None)


def published_clear(pairs: list[tuple[Sequence, Sequence]], category: str) -> KittiClear:
    """The recall sweep with the published evaluator's exclusive cut."""
    return sweep_recall([KittiComparison(*pair, category) for pair in pairs], _PUBLISHED_CUT_FACTOR)


def as_written(run: Run) -> Sequence:
    """The results as their files have them: rounded, and all of one class, vans too."""
    results = run.results
    image_boxes = results.extras.get(IMAGE_BOXES, np.empty((0, 4)))
    return results.replace(
        boxes=results.boxes.round(_DECIMALS),
        scores=None if results.scores is None else results.scores.round(_DECIMALS),
        classes=None,
        extras={IMAGE_BOXES: image_boxes.round(_DECIMALS)},
    )


def _run(trial: Trial, detections: Sequence) -> Run:
    settings = trial.model_dump(exclude={"input", "fault", "level"})
    return track(AB3DMOT(**settings), detections)


def _hota(pairs: list[tuple[Sequence, Sequence]], category: str) -> Figures:
    total = TrackingCounts()
    for truth, results in pairs:
        overlaps = find_pairs(truth, results)
        truth_rows, result_rows = kitti_3d_rows(truth, results, overlaps, category, DEFAULT_IOU)
        total += Comparison(truth, results, overlaps, truth_rows.kept, result_rows.kept).counts()
    figures = total.hota.as_dict()
    return {name: figures[name] for name in ("HOTA", "DetA", "AssA", "LocA")}


def _headed(prefix: str, figures: Mapping[str, Any]) -> Figures:
    return {f"{prefix}_{name}": value for name, value in figures.items()}
