"""What the edge benchmark measured."""

from typing import Any, ClassVar

from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.settings import Settings


class Measurement(Settings):
    """One runtime.

    Attributes:
        input_shape: The height and width that the network was given.
        latencies: For each frame, the milliseconds from a decoded image to its boxes.
        peak_memory: The most bytes that its process had resident.
        ap: On those frames, like ``ap50``; None without annotations.
    """

    runtime: str
    input_shape: tuple[int, int]
    latencies: list[float]
    peak_memory: int
    file_size: int
    detections: int
    ap: float | None
    ap50: float | None


class EdgeStudy(StoredStudy):
    """What ``bench_edge`` found.

    Attributes:
        timed: The numbers of the frames that were timed and scored, by sequence.
        calibration: Those that static quantisation saw, which are others.
        versions: Of each library that ran a model.
    """

    kind: ClassVar[str] = "edge-study"

    model: str
    image_size: tuple[int, int]
    timed: dict[str, list[int]]
    calibration: dict[str, list[int]]
    warm_up: int
    threads: int
    machine: str
    versions: dict[str, str]
    measurements: list[Measurement]

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each runtime and frame, as for a DataFrame."""
        frames = [(name, frame) for name, numbers in self.timed.items() for frame in numbers]
        return [
            {"runtime": each.runtime, "sequence": name, "frame": frame, "milliseconds": latency}
            for each in self.measurements
            for (name, frame), latency in zip(frames, each.latencies, strict=True)
        ]
