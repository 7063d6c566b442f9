"""What a baseline holds for ``compare``: a tracker's scores on a fixed course.

The course is the operating point on whole sequences, and one level of each fault. Each of these
parts is run in *laps*: a lap is new input of the same kind, so that a comparison can stop after the
first if the answer is clear.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import stdtr, stdtrit

from trackproof.core.arrays import Floats
from trackproof.core.settings import Settings
from trackproof.execution.examples import Origin
from trackproof.harness.stress.estimates import CONFIDENCE, Estimate
from trackproof.metrics.table import metric
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene

OPERATING_POINT = "operating point"
SCORE_DECIMALS = 6


class Leg(Settings):
    """One simulated sequence of the operating point. ``faults`` replace the suite's detector."""

    scene: Scene
    faults: Faults | None = None


class Course(Settings):
    """The input on which two trackers are compared.

    Attributes:
        legs: What a lap of the operating point simulates; none where the suite has data.
        stored_laps: How many of the ``laps`` ``stress`` runs for a baseline; None for all.
        probes: The keys of the conditions, one on each axis, under which a loss is looked for.
        metrics: Scores to record beside the usual ones.
    """

    legs: list[Leg]
    laps: PositiveInt
    stored_laps: PositiveInt | None = None
    probes: list[str]
    probe_laps: PositiveInt
    metrics: list[str] = Field(default_factory=list)

    @property
    def simulated_steps(self) -> int:
        """In a baseline's laps of the operating point."""
        return (self.stored_laps or self.laps) * sum(leg.scene.frames for leg in self.legs)


class FailedCell(Settings):
    """A seed on which the tracker gave no result. ``skipped`` follows a hang or crash."""

    seed: int
    kind: Literal["error", "crash", "hang", "skipped"]
    message: str


class Lap(Settings):
    """One tracker's scores on one lap, from counts pooled over its sequences.

    Attributes:
        digest: A hash of the input; empty if unknown.
        shifts: For each score, how it moves when each group of objects in turn is left out.
        sequences: Each sequence's own HOTA.
        by_detector: Where the lap has both, its scores with the suite's detector alone, and with
            the modern one.
    """

    digest: str = ""
    frames: int = 0
    objects: int = 0
    scores: dict[str, float] = Field(default_factory=dict)
    shifts: dict[str, list[float]] = Field(default_factory=dict)
    sequences: dict[str, float] = Field(default_factory=dict)
    by_detector: "tuple[Lap, Lap] | None" = None
    failure: FailedCell | None = None


class Mean(NamedTuple):
    """A mean over laps, with its standard error and that error's degrees of freedom."""

    value: float
    error: float
    freedom: int

    @classmethod
    def of(
        cls,
        name: str,
        laps: Sequence[Lap],
        minus: Sequence[Lap] = (),
        scale: Callable[[float], float] = float,
    ) -> Self:
        """The score ``name``, perhaps less that of other laps on the same input.

        The error is the jackknife's (Efron and Stein, Ann. Statist. 9, 1981) over groups of
        objects. Laps that have no groups are themselves the samples.
        """

        def read(lap: Lap, grouped: bool) -> Floats:
            shifts = [0.0, *lap.shifts[name]] if grouped else [0.0]
            return np.array([scale(lap.scores[name] + shift) for shift in shifts])

        grouped = all(name in lap.shifts for lap in (*laps, *minus))
        rows = [read(lap, grouped) for lap in laps]
        if minus:
            rows = [row - read(lap, grouped) for row, lap in zip(rows, minus, strict=True)]
        values = np.array([row[0] for row in rows])
        if not grouped:
            error = values.std(ddof=1) / np.sqrt(len(rows)) if len(rows) > 1 else 0.0
            return cls(float(values.mean()), float(error), len(rows) - 1)
        variance = sum((len(row) - 2) * row[1:].var() for row in rows)
        freedom = sum(
            max(min(len(row) - 1, lap.objects) - 1, 0) for row, lap in zip(rows, laps, strict=True)
        )
        return cls(float(values.mean()), float(np.sqrt(variance)) / len(rows), freedom)

    def margin(self, confidence: float) -> float:
        """Half of the two-sided interval's width. A lone sample has no spread to give one."""
        return float(stdtrit(max(self.freedom, 1), (1 + confidence) / 2)) * self.error

    def estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        margin = self.margin(confidence)
        bounds = self.value, self.value - margin, self.value + margin
        return Estimate(*(round(bound, SCORE_DECIMALS) + 0.0 for bound in bounds))

    @property
    def p(self) -> float:
        """The two-sided p-value of a mean of 0."""
        if not self.error:
            return float(not self.value)
        return float(2 * stdtr(max(self.freedom, 1), -abs(self.value) / self.error))


class Scorecard(Settings):
    """A tracker's laps, by the key of their condition.

    Attributes:
        origin: Where the truth came from.
        doubt: Why it cannot be trusted; empty if it can.
        source: What the operating point consists of, as a phrase.
    """

    origin: Origin
    doubt: str = ""
    source: str
    parts: dict[str, list[Lap]]

    @property
    def scores(self) -> dict[str, Estimate]:
        """At the operating point. On real detections these are the figures of ``eval``."""
        laps = self.parts[OPERATING_POINT]
        names = [name for name in laps[0].scores if all(name in lap.scores for lap in laps)]
        return {
            name: Estimate(*np.clip(Mean.of(name, laps).estimate(), *metric(name).bounds).tolist())
            for name in names
        }

    @property
    def failures(self) -> list[tuple[str, FailedCell]]:
        """Each with the key of its condition."""
        return [
            (key, lap.failure) for key, laps in self.parts.items() for lap in laps if lap.failure
        ]
