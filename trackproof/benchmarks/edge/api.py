"""``bench edge`` as one call."""

import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from loky import cpu_count
from tqdm import tqdm

from trackproof.benchmarks.detection import precision_of
from trackproof.benchmarks.edge.exporting import Export, export
from trackproof.benchmarks.edge.frames import FrameSample, choose_frames
from trackproof.benchmarks.edge.onnx_yolo import input_shape
from trackproof.benchmarks.edge.results import EdgeStudy, Measurement
from trackproof.benchmarks.edge.timing import WARM_UP, TimingRequest, time_runtime
from trackproof.core.arrays import Floats
from trackproof.core.columns import WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.execution.supervisor import Lost
from trackproof.execution.workers import Workers
from trackproof.formats.locating import Selection, base_name
from trackproof.formats.pairing import Pair
from trackproof.formats.reading import read_annotations
from trackproof.workflows.vision.cache import DEFAULT_CACHE
from trackproof.workflows.vision.detector import CLASS, DEFAULT_SIZE, SCORE, Yolo
from trackproof.workflows.vision.footage import require_footage
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import find_weights

Task = TypeVar("Task")
Result = TypeVar("Result")


def bench_edge(
    data: str | os.PathLike[str],
    model: str | Path,
    *,
    truth: str | Path | None = None,
    size: int = DEFAULT_SIZE,
    frames: int = 150,
    threads: int | None = None,
    sequences: Selection = None,
    cache: str | os.PathLike[str] = DEFAULT_CACHE,
    progress: bool = False,
) -> EdgeStudy:
    """Export a detector, and time and score it under each runtime on this machine's CPU.

    Args:
        data: Footage, as for ``detect``.
        model: PyTorch weights of YOLOv8 or YOLO11, by name or as a file.
        truth: Its annotations; by default those in ``data``. Without any there is no AP.
        frames: How many to time, at most.
        threads: For every runtime alike; by default one for each physical core.
    """
    data, threads = Path(data), cpu_count(only_physical_cores=True) if threads is None else threads
    if frames < 1 or threads < 1:
        raise InputError("the numbers of frames and threads must each be at least 1")
    timed, calibration, image_size = choose_frames(require_footage(data, sequences), frames)
    if truth is None and data.is_dir() and any(data.rglob("gt.txt")):
        truth = data
    annotations = [] if truth is None else _annotations(Path(truth), timed)
    weights = Yolo(find_weights(model, Path(cache)), size).weights
    if weights.path.suffix != ".pt":
        raise InputError(f"{model} is exported already; give the .pt file that it was made from")

    shape, measurements, classes = input_shape(image_size, size), [], list[int]()
    with tempfile.TemporaryDirectory() as folder:
        exported = _alone(export, Export(weights, shape, calibration, Path(folder)), "the export")
        files = {"PyTorch": weights.path} | exported
        hidden = None if progress else True
        for runtime, path in tqdm(files.items(), "Runtimes", leave=False, disable=hidden):
            found = _alone(time_runtime, TimingRequest(path, size, threads, timed), runtime)
            classes = classes or found.classes
            tables = [table[np.isin(table[:, CLASS], classes)] for table in found.tables]
            figures = precision_of(_pairs(annotations, timed, tables))
            measurement = Measurement(
                runtime=runtime,
                input_shape=found.shape or shape,
                latencies=found.latencies,
                peak_memory=found.peak_memory,
                file_size=path.stat().st_size,
                detections=sum(map(len, tables)),
                ap=figures["AP"],
                ap50=figures["AP50"],
            )
            measurements.append(measurement)
    return EdgeStudy(
        model=weights.name,
        image_size=image_size,
        timed=timed.frames(),
        calibration=calibration.frames(),
        warm_up=WARM_UP,
        threads=threads,
        machine=f"{platform.system()} on {platform.machine()}",
        versions={name: version(name) for name in ("ultralytics", "torch")}
        | {"onnxruntime": library("onnxruntime").__version__},
        measurements=measurements,
    )


def _alone(function: Callable[[Task], Result], task: Task, name: str) -> Result:
    """In a fresh process, so that no runtime inherits another's memory or threads."""
    with Workers(1) as pool:
        ((_, result),) = pool.map(function, [task])
    if isinstance(result, Lost):
        raise InputError(f"{name} failed: {result}; is there enough memory?")
    return result


def _annotations(source: Path, sample: FrameSample) -> list[Sequence]:
    """The truth of each of the sample's sequences, in order."""
    found, names = read_annotations(source), list(sample.frames())
    if len(found) == len(names) == 1:
        return found
    by_name = {base_name(each.name): each for each in found}
    if missing := [name for name in names if base_name(name) not in by_name]:
        raise InputError(f"{source} has no truth for {missing[0]}; choose others with --sequences")
    return [by_name[base_name(name)] for name in names]


def _pairs(
    annotations: list[Sequence], sample: FrameSample, tables: list[Floats]
) -> Iterator[Pair]:
    remaining = iter(tables)
    for truth, frames in zip(annotations, sample.frames().values(), strict=False):
        own = list(islice(remaining, len(frames)))
        table = np.concatenate(own)
        first = min(truth.first_frame, frames[0])
        span = {"first_frame": first, "length": frames[-1] + 1 - first}
        found = Sequence(
            frames=np.repeat(frames, list(map(len, own))),
            ids=np.arange(len(table)),
            boxes=table[:, :SCORE],
            scores=table[:, SCORE],
            first_frame=first,
            length=span["length"],
        )
        yield truth.select(np.isin(truth.frames, frames), **WITHOUT_FRAME_COLUMNS, **span), found
