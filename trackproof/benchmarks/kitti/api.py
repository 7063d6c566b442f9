"""The study in *Simple Evaluation of Association Quality in Tracking-by-Detection*, and more."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from trackproof.benchmarks.kitti.results import (
    CATEGORIES,
    FAULTS,
    INPUTS,
    MEASUREMENT_STDS,
    Figures,
    KittiStudy,
    Measured,
    Variant,
)
from trackproof.clavia.classification import classify
from trackproof.clavia.counts import ClaviaCounts
from trackproof.core.columns import IMAGE_BOXES, WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.running import track
from trackproof.execution.scope import Scope
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.formats.classes import benchmark_of, objects_to_follow
from trackproof.formats.locating import Selection
from trackproof.formats.pairing import read_detection_pairs
from trackproof.formats.reading import read_truth
from trackproof.metrics.kitti_clear import (
    KittiClear,
    KittiComparison,
    KittiCounts,
    kitti_clear,
    sweep_recall,
    track_scores,
)
from trackproof.metrics.table import Measures, Tally
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.faults import Faults
from trackproof.trackers.ab3dmot import AB3DMOT

TRAINING_SEQUENCES = tuple(f"{number:04}" for number in range(21))
_LABELS = "data_tracking_label_2"
_LABELS_REMEDY = (
    f"The labels are in {_LABELS}.zip, from "
    "https://www.cvlibs.net/datasets/kitti/eval_tracking.php; give that zip, the folder that "
    "holds it, or the folder with training/label_02."
)
_DETECTIONS_REMEDY = (
    "PointRCNN's detections are in https://github.com/xinshuoweng/AB3DMOT, under "
    "data/KITTI/detection. Copy pointrcnn_Car_val, pointrcnn_Pedestrian_val and "
    "pointrcnn_Cyclist_val into DATA/detections/pointrcnn, or name their folder with --detections."
)


@dataclass(frozen=True)
class KittiData:
    """The labels, with every class, and each category's detections for the same sequences.

    Attributes:
        notes: What is missing, and where to obtain it.
    """

    truth: list[Sequence]
    detections: dict[str, list[Sequence]]
    notes: list[str]


def read_kitti(data: Path, detections: Path | None, sequences: Selection) -> KittiData:
    """Read what is there. Only the labels, and detections that were asked for, must be."""
    truth = _read_labels(data, sequences)
    notes = []
    if missing := sorted(set(TRAINING_SEQUENCES) - {each.name for each in truth}):
        notes.append(
            f"These figures leave out {len(missing)} of the study's {len(TRAINING_SEQUENCES)} "
            "sequences, so they differ from the published ones."
            + f" {_LABELS_REMEDY}"
            * (sequences is None)
        )
    source = detections or _default_detections(data)
    try:
        found = {category: _read_detections(truth, source, category) for category in CATEGORIES}
    except InputError as error:
        if detections or source.exists():
            raise InputError(f"{error}. {_DETECTIONS_REMEDY}") from error
        found = {}
        notes.append(f"There are no detections, so only annotations are used. {_DETECTIONS_REMEDY}")
    return KittiData(truth, found, notes)


def _read_labels(data: Path, sequences: Selection) -> list[Sequence]:
    places = (data / "training" / "label_02", data / f"{_LABELS}.zip", data / _LABELS)
    try:
        truth = read_truth(next(filter(Path.exists, places), data), sequences=sequences)
    except InputError as error:
        raise InputError(f"{error}. {_LABELS_REMEDY}") from error
    if any(benchmark_of(each) != "kitti" or each.geometry is not Geometry.CUBOID for each in truth):
        raise InputError(f"{data} does not hold KITTI's tracking labels. {_LABELS_REMEDY}")
    return truth


def _default_detections(data: Path) -> Path:
    """In the data's folder, as a folder or a zip; for a zip, in it or beside it."""
    roots = (data, data.parent) if data.is_file() else (data,)
    places = [
        root / "detections" / name for root in roots for name in ("pointrcnn", "pointrcnn.zip")
    ]
    return next(filter(Path.exists, places), places[0])


def _read_detections(truth: list[Sequence], source: Path, category: str) -> list[Sequence]:
    # AB3DMOT's own folder also has other detectors, and the test sequences under the same names.
    own = source / f"pointrcnn_{category.title()}_val"
    pairs = read_detection_pairs(truth, own if own.is_dir() else source, category, offset=0)
    detections = [found for _, found in pairs]
    if len(pairs) < len(truth) or any(each.geometry is not Geometry.CUBOID for each in detections):
        raise InputError(f"{source} does not hold 3D detections for every sequence")
    if not any(map(len, detections)) and len(truth) > 1:
        raise InputError(f"{source} holds no detection of a {category}")
    return detections


# The published evaluator lifts each positive cut just above the track that defines it.
_PUBLISHED_CUT_FACTOR = 1 + 1e-12
# It reads files, which have this many decimals.
_DECIMALS = 6
# Clutter has no place in the image. This box is high and in no DontCare region, so never excused.
_CLUTTER_IMAGE_BOX = (-100, -100, -50, -50)


class _Task(NamedTuple):
    trial: Variant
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


def _plan(faults: bool) -> Iterator[Variant]:
    defaults = [Variant.default(category) for category in CATEGORIES]
    varied = [trial.but(measurement_std=std) for trial in defaults for std in MEASUREMENT_STDS]
    for trial in (*defaults, *Variant.sweep(), *varied):
        yield from (trial.but(input=each) for each in INPUTS)
    for name, fault in FAULTS.items() if faults else ():
        for level in fault.levels:
            yield from (trial.but(fault=name, level=level) for trial in defaults)
            yield from Variant.sweep(name, level)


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


def _on_annotations(trial: Variant, truth: list[Sequence], objects: list[Sequence]) -> Figures:
    runs = [_run(trial, each) for each in objects]
    clavia = sum((classify(run).counts for run in runs), ClaviaCounts())
    pairs = list(zip(truth, map(as_written, runs), strict=True))
    clear = sum((KittiComparison(*pair, trial.category).counts() for pair in pairs), KittiCounts())
    figures = _headed("clavia", clavia.as_dict()) | _headed("clear", clear.as_dict())
    return figures | _hota(pairs, trial.category)


def _on_detections(trial: Variant, truth: list[Sequence], detections: list[Sequence]) -> Figures:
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
    return detections.replace(length=detections.length + 1, **WITHOUT_FRAME_COLUMNS)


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


def _run(trial: Variant, detections: Sequence) -> Run:
    settings = trial.model_dump(exclude={"input", "fault", "level"})
    return track(AB3DMOT(**settings), detections)


def _hota(pairs: list[tuple[Sequence, Sequence]], category: str) -> Figures:
    scope, measures = Scope("kitti-3d", (category,)), Measures.behind(["HOTA"])
    figures = sum((scope.tally(*pair, measures) for pair in pairs), Tally()).figures()
    return {name: figures[name] for name in ("HOTA", "DetA", "AssA", "LocA")}


def _headed(prefix: str, figures: Mapping[str, Any]) -> Figures:
    return {f"{prefix}_{name}": value for name, value in figures.items()}
