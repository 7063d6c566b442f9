"""What the speed benchmark measured, and the verdicts that follow from it."""

import math
from typing import Any, ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveFloat

from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.settings import Settings

Verdict = Literal["met", "missed", "unequal quality", "open"]


class Timing(Settings):
    """One contender on one input.

    Attributes:
        seconds: The least CPU time of its runs, for each unit of work; for a wait, wall time.
        cpu_seconds: For a wait, the CPU time of all its processes.
        quality: The figure that shows how well it did the job.
        absence: Why it has no time: it is not installed, or what it raised.
    """

    name: str
    seconds: PositiveFloat | None = None
    cpu_seconds: PositiveFloat | None = None
    quality: float | None = None
    absence: str | None = None


class Goal(Settings):
    """What a job measures, and what is asked of trackproof.

    Attributes:
        unit: Of work, such as a frame.
        quality: The name of the quality figure.
        ratio: The least that the fastest peer's time over ours may be.
        seconds: Or the most that ours may be.
        worse, better: How far our quality may lie below and above a peer's, for the two to have
            done the same job. None allows any amount.
        wait: It is a whole job as a user waits for it: one run, in wall time, on two cores.
    """

    unit: str = "run"
    quality: str = ""
    ratio: PositiveFloat | None = None
    seconds: PositiveFloat | None = None
    worse: NonNegativeFloat = 0.0
    better: NonNegativeFloat | None = 0.0
    wait: bool = False


class Row(Settings):
    """One job on one input. Every contender ran ``rounds`` times."""

    job: str
    input: str
    goal: Goal
    rounds: int
    ours: Timing
    peers: tuple[Timing, ...] = ()

    @property
    def ranked_peers(self) -> list[Timing]:
        """Those that ran, fastest first."""
        return sorted((p for p in self.peers if p.seconds), key=lambda p: p.seconds or math.inf)

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the fastest peer trackproof was."""
        times = [peer.seconds for peer in self.peers if peer.seconds]
        return min(times) / self.ours.seconds if times and self.ours.seconds else None

    @property
    def verdict(self) -> Verdict | None:
        """None without a target; ``open`` where a contender that did not run might decide."""
        goal, ratio = self.goal, self.ratio
        if self.ours.absence:
            return "open"
        if goal.seconds:
            return "met" if (self.ours.seconds or math.inf) <= goal.seconds else "missed"
        if not goal.ratio:
            return None
        if ratio is None:
            return "open"
        if ratio < goal.ratio:
            return "missed"
        # Peers may differ among themselves, as the two SORTs do.
        if not any(map(self._as_good_as, self.ranked_peers)):
            return "unequal quality"
        return "open" if any(peer.absence for peer in self.peers) else "met"

    def _as_good_as(self, peer: Timing) -> bool:
        lead = (self.ours.quality or 0.0) - (peer.quality or 0.0)
        return lead >= -self.goal.worse and (self.goal.better is None or lead <= self.goal.better)


class Speed(StoredStudy):
    """One run of the benchmark.

    Attributes:
        hardware: The processor, system and Python.
        load_average: The processes that wanted a core as it began, averaged over a minute.
        versions: Of each package involved; None where it is not installed.
    """

    kind: ClassVar[str] = "speed"

    hardware: str
    load_average: float
    versions: dict[str, str | None]
    rows: tuple[Row, ...]

    def summary(self) -> dict[str, Any]:
        """Plain values, with each row's ``ratio`` and ``verdict``."""
        rows = [
            row.model_dump(mode="json") | {"ratio": row.ratio, "verdict": row.verdict}
            for row in self.rows
        ]
        return self.as_dict() | {"rows": rows}
