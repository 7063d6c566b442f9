"""Timing one runtime, in a process of its own."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from trackproof.benchmarks.edge.frames import FrameSample
from trackproof.benchmarks.edge.onnx_yolo import OnnxYolo
from trackproof.core.arrays import Floats
from trackproof.workflows.vision.api import class_numbers
from trackproof.workflows.vision.detector import Yolo
from trackproof.workflows.vision.footage import Image
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import Weights

WARM_UP = 5
_STATUS = Path("/proc/self/status")


class TimingRequest(NamedTuple):
    path: Path
    size: int
    threads: int
    sample: FrameSample


class Timed(NamedTuple):
    """``tables`` has each frame's boxes. Only PyTorch tells which ``classes`` are people."""

    tables: list[Floats]
    latencies: list[float]
    peak_memory: int
    shape: tuple[int, int] | None
    classes: list[int]


def time_runtime(job: TimingRequest) -> Timed:
    """Latency covers resizing, the network and suppression; decoding the image is outside it."""
    first = next(job.sample.images())
    detector: Callable[[Image], Floats]
    if job.path.suffix == ".onnx":
        detector = exported = OnnxYolo(job.path, job.threads)
        shape, classes = exported.shape, list[int]()
    else:
        detector = original = Yolo(Weights(job.path), job.size, device="cpu")
        # Ultralytics chooses its own number of threads at the first call.
        original(first)
        library("torch").set_num_threads(job.threads)
        shape, classes = None, class_numbers(original.class_names, None)
    library("cv2").setNumThreads(job.threads)
    for _ in range(WARM_UP):
        detector(first)
    tables, latencies, peak = [], [], 0
    for image in job.sample.images():
        start = time.perf_counter()
        tables.append(detector(image))
        latencies.append(1000 * (time.perf_counter() - start))
        peak = max(peak, _resident_bytes())
    return Timed(tables, latencies, peak, shape, classes)


def _resident_bytes() -> int:
    """The peak so far on Linux, and the present value elsewhere.

    ``getrusage`` will not do: a child inherits its parent's peak.
    """
    if _STATUS.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", _STATUS.read_text())):
        return 1024 * int(peak[1])
    return int(psutil.Process().memory_info().rss)
