"""The rule: from two trackers' laps to changes, and from those to a verdict.

An identity error colours an object's whole life, so objects are the samples, and one clip gives an
interval. Each sequence's objects are put into up to 12 groups, and the interval is the jackknife's
over these. Scores other than HOTA, IDF1, MOTA and switches are split into stretches of time
instead. The intervals under faults all hold at once (Bonferroni).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from trackproof.core.settings import Settings
from trackproof.harness.compare.results import DECIDED, Change, Comparison, Part, Verdict
from trackproof.harness.stress.scorecard import OPERATING_POINT, SCORE_DECIMALS, Lap, Mean
from trackproof.metrics.table import Metric

MODERN = "modern detector"
TOLERANCE = 0.004
ALPHA = 0.05
# The first leads, and the others count from a point. The last two count
# only where the tracks have velocities or classes.
GATED = ("HOTA", "IDF1", "velocity_error", "class_accuracy")
POINT = 0.01
# An error that grows by a quarter has lost a point.
_POINT_OF_AN_ERROR = 0.2
# Simulation shows small changes that real data does not bear out, so the tolerance is wider there.
_IN_SIMULATION = 1.75
# A setting that makes no odds at the operating point still moves a score by several points under
# some fault, one way or the other. Where nothing at all moved there, less counts.
POINTS_UNDER_A_FAULT, POINTS_UNDER_A_FAULT_ALONE = 10.0, 3.0
# Of the leading score, and of the others.
POINTS_WITH_A_MODERN_DETECTOR = 1.5, 3.0
# A measured change of a point decides if it is at least this many standard errors.
_LEAST_EVIDENCE = 1.0
# More laps could not change an answer that lies this many standard errors from any other.
_CLEAR = 3.0
FEWEST_OBJECTS = 5
_SCOPES: dict[str, Part] = {OPERATING_POINT: "operating", MODERN: "detector"}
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

    def bar_under_faults(self, metric: Metric, alone: bool) -> "Bar":
        """``alone`` says that no score differs at the operating point."""
        # An error can lose five points at most.
        low = alone or metric.best != "high"
        least = POINTS_UNDER_A_FAULT_ALONE if low else POINTS_UNDER_A_FAULT
        tolerated = self.tolerance / POINT
        return Bar(max(tolerated, least), np.inf, max(tolerated, POINTS_UNDER_A_FAULT), leads=False)

    def bar_with_modern_detector(self, name: str) -> "Bar":
        """Its scenes are few, and there to show the large changes that the others cannot."""
        point, large = (max(self.tolerance / POINT, x) for x in POINTS_WITH_A_MODERN_DETECTOR)
        leads = self.metrics is not None or name == GATED[0]
        return Bar(point if leads else large, np.inf, large, leads=False)

    def bar(self, name: str, simulated: bool) -> "Bar":
        """At the operating point."""
        tolerated = self.tolerance / POINT
        point = max(tolerated, 1.0)
        if self.metrics is None and name != GATED[0]:
            return Bar(point, point, point, leads=False)
        return Bar(
            min(tolerated * (_IN_SIMULATION if simulated else 1), point), point, point, leads=True
        )


class Bar(NamedTuple):
    """The least change in a score that counts, in points.

    Attributes:
        if_sure: Where the interval leaves out 0.
        if_measured: Where it does not.
        suspect: A measured loss of this much never passes.
        leads: Nor does anything, unless such a loss is ruled out.
    """

    if_sure: float
    if_measured: float
    suspect: float
    leads: bool


@dataclass(frozen=True)
class Difference:
    """One score of one part of the course, on the laps that both sides have.

    Attributes:
        raw: Candidate minus baseline.
        gain: The same in points, and positive where the candidate is better.
        by_seed: Whether whole scenes are the samples, of which there may be as few as four.
    """

    key: str
    metric: str
    baseline: float
    candidate: float
    raw: Mean
    gain: Mean
    bar: Bar
    by_seed: bool

    @classmethod
    def of(
        cls, key: str, name: str, metric: Metric, bar: Bar, old: list[Lap], new: list[Lap]
    ) -> Self | None:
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
        by_seed = not all(name in lap.shifts for lap in (*old, *new))
        return cls(key, name, before, after, raw, gain, bar, by_seed)

    @property
    def is_open(self) -> bool:
        """Whether another lap could change what this says."""
        least, reach = self.bar.if_sure, _CLEAR * self.gain.error
        if self.key == MODERN:
            return abs(self.gain.value) > least and self.verdict(1 - ALPHA) not in DECIDED
        if self.bar.leads:
            return abs(abs(self.gain.value) - least) < reach
        # Other scores, and faults, get more laps only if they look like a loss.
        return self.gain.value < -least / 2 and self.gain.value + reach > -least

    @property
    def is_plainly_lost(self) -> bool:
        return self.gain.value + _CLEAR * self.gain.error < -self.bar.if_sure

    def verdict(
        self, confidence: float
    ) -> Literal["regressed", "improved", "unchanged", "unclear"]:
        (if_sure, if_measured, suspect, leads), gain = self.bar, self.gain
        size, margin = abs(gain.value), gain.margin(confidence)
        if size > max(if_sure, margin) or size >= max(if_measured, _LEAST_EVIDENCE * gain.error):
            return "regressed" if gain.value < 0 else "improved"
        # A few scenes may show only part of a large loss, so there it has to be ruled out.
        strict = leads or (self.by_seed and gain.value <= -POINTS_UNDER_A_FAULT_ALONE)
        return "unclear" if gain.value - margin * strict <= -suspect else "unchanged"


def _point(metric: Metric, before: float, after: float) -> float:
    """The size of a point of a score, on the scale of its merit."""
    larger = max(abs(before), abs(after))
    if metric.best == "high":
        return POINT * (1.0 if metric.fraction else max(larger, 1.0))
    return _POINT_OF_AN_ERROR * (1.0 if metric.best == "one" else larger or 1.0)


def changes_of(found: list[Difference], gate: Gate, labels: Mapping[str, str]) -> list[Change]:
    """Under faults, Bonferroni's correction makes all the intervals hold at once."""
    tests = sum(each.key not in _SCOPES for each in found)
    keys = {each.key for each in found}
    changes = []
    for each in found:
        among = 1 if each.key in _SCOPES else tests
        key = OPERATING_POINT if each.key == MODERN else each.key
        confidence, axis = 1 - gate.alpha / among, each.key.partition("=")[0]
        alone = sum(key.startswith(f"{axis}=") and "," not in key for key in keys) == 1
        scope: Part = "pair" if "," in each.key else "axis" if alone else "condition"
        changes.append(
            Change(
                scope=_SCOPES.get(each.key, scope),
                name=axis if scope == "axis" else key,
                condition=key,
                label="a modern detector" if each.key == MODERN else labels[key],
                metric=each.metric,
                baseline=round(each.baseline, SCORE_DECIMALS),
                candidate=round(each.candidate, SCORE_DECIMALS),
                difference=each.raw.estimate(confidence),
                p=float(f"{min(each.raw.p * among, 1):.3g}"),
                points=round(each.gain.value, 3) + 0.0,
                verdict=each.verdict(confidence),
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
    verdicts = {each.verdict for each in comparison.changes if each.scope == "detector"}
    # A clear gain with a modern detector is worth less than a point with the old one.
    if verdicts - {"unchanged"} != {"improved"} or any(each.points <= -1 for each in operating):
        if comparison.depends_on_detector:
            return "undecided"
        verdicts |= {each.verdict for each in operating}
    # A measured point is something gained, even where few objects leave it unsure.
    lead = operating[0]
    gained = "improved" in verdicts or lead.points >= 1 or (lead.points > 0 and lead.is_sure)
    if "regressed" in verdicts or (comparison.regressions and not gained):
        return "worse"
    if "unclear" in verdicts:
        return "undecided"
    if comparison.regressions:
        return "trade-off"
    # An unsure loss under a fault passes only beside a gain that would make a sure one pass.
    is_offset = "improved" in verdicts and comparison.trade_offs
    if not is_offset and any(each.verdict == "unclear" for each in comparison.changes):
        return "undecided"
    return "better" if "improved" in verdicts else "same"
