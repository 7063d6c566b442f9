"""What the harness adds to the time of a tracker of 1,000 frames a second."""

import time
from typing import ClassVar

from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.core.protocol import Detections, Tracks
from trackproof.harness.stress.api import stress
from trackproof.trackers.loading import make_tracker

_SECONDS_A_STEP = 0.001


class Paced:
    """ByteTrack, which then spins until the step has taken a millisecond of CPU time."""

    steps: ClassVar[int] = 0

    def __init__(self) -> None:
        self._inner = make_tracker("bytetrack")

    def step(self, detections: Detections) -> Tracks:
        end = time.process_time() + _SECONDS_A_STEP
        tracks = self._inner.step(detections)
        Paced.steps += 1
        while time.process_time() < end:
            pass
        return tracks


def in_harness(data: Input) -> Prepared:
    """One axis of ``stress``, which also simulates, scores and analyses."""

    def run() -> range:
        before = Paced.steps
        stress(Paced, only=["misses"], effort="quick", workers=0)
        return range(Paced.steps - before)

    return Prepared(run)


def alone(data: Input) -> Prepared:
    frames = list(data.detections[0].steps())
    return Prepared(lambda: map(Paced().step, frames))
