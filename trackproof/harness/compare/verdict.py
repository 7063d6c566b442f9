"""The rule: from two trackers' laps to changes, and from those to a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from trackproof.core.settings import Settings
from trackproof.harness.compare.results import Change, Comparison, Verdict
from trackproof.harness.stress.scorecard import OPERATING_POINT, SCORE_DECIMALS, Lap, Mean
from trackproof.metrics.table import Metric

TOLERANCE = 0.004
ALPHA = 0.05
# The last two count only where the tracks have velocities or classes.
GATED = ("HOTA", "IDF1", "velocity_error", "class_accuracy")
POINT = 0.01
# An error that grows by a quarter has lost a point.
_POINT_OF_AN_ERROR = 0.2
# Under a fault, nearly any change of a setting moves a score a little, one way or the other.
POINTS_UNDER_A_FAULT = 3.0
# A measured change of a point decides if it is at least this many standard errors.
_LEAST_EVIDENCE = 1.0
# More laps could not change an answer that lies this many standard errors from any other.
_CLEAR = 3.0
FEWEST_OBJECTS = 5
# Release 0.1.0 stored four decimals.
_ROUNDING = 6e-5


class Gate(Settings):
    """What counts as a regression in the scores."""

    tolerance: Annotated[float, Field(ge=0, lt=1)] = TOLERANCE
    alpha: Annotated[float, Field(gt=0, le=0.5)] = ALPHA
    metrics: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    trade_offs: bool = True

    def options(self) -> list[str]:
        """As on a command line, leaving out defaults."""
        words = [word for name in self.metrics or () for word in ("--metric", name)]
        for name in ("tolerance", "alpha"):
            if name in self.model_dump(exclude_defaults=True):
                words += [f"--{name}", str(getattr(self, name))]
        return words + ["--no-trade-offs"] * (not self.trade_offs)

    def least(self, key: str) -> tuple[float, float]:
        """In points: the least change that counts if it is sure, and if it is only measured."""
        tolerated = self.tolerance / POINT
        if key == OPERATING_POINT:
            return tolerated, max(tolerated, 1.0)
        return max(tolerated, POINTS_UNDER_A_FAULT), np.inf


@dataclass(frozen=True)
class Difference:
    """One score of one part of the course, on the laps that both sides have.

    Attributes:
        raw: Candidate minus baseline.
        gain: The same in points, and positive where the candidate is better.
    """

    key: str
    metric: str
    baseline: float
    candidate: float
    raw: Mean
    gain: Mean

    @classmethod
    def of(cls, key: str, name: str, metric: Metric, old: list[Lap], new: list[Lap]) -> Self | None:
        both = [pair for pair in zip(old, new, strict=False) if all(name in x.scores for x in pair)]
        if not both:
            return None
        old, new = [lap for lap, _ in both], [lap for _, lap in both]
        before, after = (float(np.mean([x.scores[name] for x in laps])) for laps in (old, new))
        raw, gain = (Mean.of(name, new, old, scale) for scale in (float, metric.merit))
        if max(abs(raw.value), raw.error) < _ROUNDING * min(max(abs(before), abs(after)) * 10, 1):
            raw = gain = Mean(0.0, 0.0, raw.freedom)
        point = _point(metric, before, after)
        gain = gain._replace(value=gain.value / point, error=gain.error / point)
        return cls(key, name, before, after, raw, gain)

    def is_open(self, gate: Gate) -> bool:
        """Whether another lap could change what this says."""
        least, reach = gate.least(self.key)[0], _CLEAR * self.gain.error
        if self.key == OPERATING_POINT:
            return abs(abs(self.gain.value) - least) < reach
        # A fault gets more laps only if it looks like a loss.
        return self.gain.value < -least / 2 and self.gain.value + reach > -least

    def is_plainly_lost(self, gate: Gate) -> bool:
        return self.gain.value + _CLEAR * self.gain.error < -gate.least(self.key)[0]

    def verdict(
        self, gate: Gate, confidence: float
    ) -> Literal["regressed", "improved", "unchanged", "unclear"]:
        (if_sure, if_measured), size = gate.least(self.key), abs(self.gain.value)
        margin = self.gain.margin(confidence)
        if size > max(if_sure, margin) or size >= max(
            if_measured, _LEAST_EVIDENCE * self.gain.error
        ):
            return "regressed" if self.gain.value < 0 else "improved"
        return "unclear" if self.gain.value - margin <= -if_measured else "unchanged"


def _point(metric: Metric, before: float, after: float) -> float:
    """The size of a point of a score, on the scale of its merit."""
    larger = max(abs(before), abs(after))
    if metric.best == "high":
        return POINT * (1.0 if metric.fraction else max(larger, 1.0))
    return _POINT_OF_AN_ERROR * (1.0 if metric.best == "one" else larger or 1.0)


def differences(
    old: Mapping[str, list[Lap]],
    new: Mapping[str, list[Lap]],
    keys: Iterable[str],
    metrics: Mapping[str, Metric],
) -> list[Difference]:
    found = (
        Difference.of(key, name, metric, old.get(key, []), new.get(key, []))
        for key in keys
        for name, metric in metrics.items()
    )
    return [each for each in found if each is not None]


def changes_of(found: list[Difference], gate: Gate, labels: Mapping[str, str]) -> list[Change]:
    """Under faults, Bonferroni's correction makes all the intervals hold at once."""
    tests = sum(each.key != OPERATING_POINT for each in found)
    keys = {each.key for each in found}
    changes = []
    for each in found:
        among = 1 if each.key == OPERATING_POINT else tests
        confidence, axis = 1 - gate.alpha / among, each.key.partition("=")[0]
        alone = sum(key.startswith(f"{axis}=") and "," not in key for key in keys) == 1
        scope = "pair" if "," in each.key else "axis" if alone else "condition"
        changes.append(
            Change(
                scope="operating" if each.key == OPERATING_POINT else scope,
                name=axis if scope == "axis" else each.key,
                condition=each.key,
                label=labels[each.key],
                metric=each.metric,
                baseline=round(each.baseline, SCORE_DECIMALS),
                candidate=round(each.candidate, SCORE_DECIMALS),
                difference=each.raw.estimate(confidence),
                p=float(f"{min(each.raw.p * among, 1):.3g}"),
                points=round(each.gain.value, 3) + 0.0,
                verdict=each.verdict(gate, confidence),
            )
        )
    return changes


def verdict_of(comparison: Comparison) -> Verdict:
    """The operating point decides. Faults can only turn "same" or "better" into something less."""
    if comparison.breaks_something:
        return "worse"
    operating = [each for each in comparison.changes if each.scope == "operating"]
    if not operating:
        return "undecided"
    if not any(any(each.difference) for each in comparison.changes):
        return "same"
    if comparison.doubt:
        return "undecided"
    losses = [each for each in operating if each.verdict == "regressed"]
    gained = any(
        each.verdict == "improved" or (each.points > 0 and each.is_sure) for each in operating
    )
    if any(each.points <= -1 for each in losses) or (comparison.regressions and not gained):
        return "worse"
    unclear = [each for each in operating if each.verdict == "unclear"]
    improved = any(each.verdict == "improved" for each in operating)
    if unclear and (not improved or any(each.points <= -1 for each in unclear)):
        return "undecided"
    if comparison.regressions:
        return "trade-off"
    return "better" if improved else "same"
