"""A suite with nothing left to decide, which results store and ``compare`` runs again."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Self

from pydantic import model_validator

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings
from trackproof.harness.stress.axes import Knob
from trackproof.harness.stress.results import (
    OPERATING_POINT,
    Axis,
    Pair,
    StressResults,
    condition_key,
)
from trackproof.harness.stress.suite import Breaking, Limit
from trackproof.simulator.detector import Detector
from trackproof.simulator.scene import Scene

MAX_CELLS = 1_000_000


class Excerpt(Settings):
    """Frames ``start`` up to but excluding ``stop`` of a recorded sequence."""

    sequence: str
    start: int
    stop: int


class Plan(Settings):
    """The k-th seed plays the k-th of the ``scenes`` or ``excerpts``, which repeat as needed.

    Attributes:
        detector: The operating point; with real ``detections``, only what is added to them.
        source: Where the truth comes from, as a phrase.
        operating_point: What ``detector`` stands for, as a phrase.
        calibrated: The user chose the detector.
    """

    effort: str
    geometry: Geometry
    class_name: str | None
    seeds: list[int]
    scenes: list[Scene]
    data: Path | None
    detections: Path | None
    excerpts: list[Excerpt]
    detector: Detector
    source: str
    operating_point: str
    calibrated: bool
    axes: dict[str, Axis]
    knobs: dict[str, Knob]
    pairs: list[Pair]
    limits: list[Limit]
    breaking: Breaking
    invariants: bool
    swap: bool

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if not self.seeds or not (self.scenes or self.excerpts):
            raise ValueError("there are no scenes to run")
        cells = sum(len(axis.values) for axis in self.axes.values())
        cells += sum(len(pair.first_values) * len(pair.second_values) for pair in self.pairs)
        if cells * len(self.seeds) > MAX_CELLS:
            raise ValueError(f"there are over {MAX_CELLS:,} cells; use fewer seeds or levels")
        return self

    @classmethod
    def of(cls, results: StressResults) -> Self:
        return cls.parse(results.suite, "the stored suite")

    def conditions(self) -> dict[str, dict[str, float]]:
        """The axes that each condition moves off the operating point, by its key."""
        settings = [{name: value} for name, axis in self.axes.items() for value in axis.values]
        for pair in self.pairs:
            grid = product(pair.first_values, pair.second_values)
            settings += [{pair.first: first, pair.second: second} for first, second in grid]
        return {
            condition_key(self.axes, levels): {
                name: value for name, value in levels.items() if value != self.axes[name].operating
            }
            for levels in [{}, *settings]
        }

    def only(self, parts: Iterable[str]) -> Self:
        """Some axes, pairs or conditions, the ``swap`` search or the ``invariants``, alone."""
        parts = list(parts)
        if not parts:
            return self
        values: dict[str, set[float]] = {}
        pairs: dict[str, Pair] = {}
        for part in parts:
            if part in ("swap", "invariants", OPERATING_POINT):
                continue
            levels = self._levels(part)
            for name, chosen in levels.items():
                values.setdefault(name, set()).update(chosen)
            if len(levels) == 2:
                pair = self._pair(levels, part)
                pairs[pair.name] = pair
        axes = {name: with_values(self.axes[name], chosen) for name, chosen in values.items()}
        return self.but(
            axes=axes,
            knobs={name: self.knobs[name] for name in axes},
            pairs=list(pairs.values()),
            limits=[
                limit
                for limit in self.limits
                if limit.axis is None
                or (limit.axis in axes and axes[limit.axis] == self.axes[limit.axis])
            ],
            invariants="invariants" in parts,
            swap="swap" in parts,
        )

    def _levels(self, part: str) -> dict[str, list[float]]:
        levels = {}
        terms = part.split(",")
        for term in terms:
            name, equals, value = (word.strip() for word in term.partition("="))
            if name not in self.axes or name in levels or len(terms) > 2:
                raise InputError(
                    f"--only {part}: give swap, invariants, or one or two of the axes "
                    f"{', '.join(self.axes)}"
                )
            try:
                levels[name] = [float(value)] if equals else self.axes[name].values
            except ValueError as error:
                raise InputError(f"--only {part}: write a number such as {name}=0.2") from error
        return levels

    def _pair(self, levels: dict[str, list[float]], part: str) -> Pair:
        for pair in self.pairs:
            if {pair.first, pair.second} == levels.keys() and "=" not in part:
                return pair
        first, second = (with_values(self.axes[name], chosen) for name, chosen in levels.items())
        return Pair(
            first=first.name,
            second=second.name,
            first_values=first.harsher,
            second_values=second.harsher,
        )


def with_values(axis: Axis, values: Iterable[float]) -> Axis:
    """``axis`` at these values and the operating one, in its own direction."""
    descending = axis.values[0] > axis.values[-1]
    return axis.but(values=sorted({*values, axis.operating}, reverse=descending))
