"""What a stress run found: all that ``results.json`` holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json
from trackproof.harness.check.results import CheckResult
from trackproof.harness.stress.clips import Clip
from trackproof.harness.stress.estimates import Estimate
from trackproof.harness.stress.scorecard import OPERATING_POINT as OPERATING_POINT
from trackproof.harness.stress.scorecard import FailedCell as FailedCell
from trackproof.harness.stress.scorecard import Scorecard
from trackproof.metrics.table import METRICS
from trackproof.metrics.table import metric as metric_of
from trackproof.reporting.commands import in_own_folder

FORMAT = ("results", 2)
RESULTS_FILE = "results.json"
Measured: TypeAlias = Literal["missed", "clutter", "objects"]


class SweptAxis(Settings):
    """One fault or difficulty that is swept while all else stays at the operating point.

    Attributes:
        label: A noun phrase in lower case, such as "missed detections".
        unit: What follows a value in prose; "%" means that values are fractions.
        values: From mildest to harshest (so frame rates descend), ``operating`` among them.
        operating: The value at the operating point.
        probe: The value at which weaknesses are judged; None for an axis of the user's own.
        shows: What of a ``Condition`` labels a level, where its value would mislead.
    """

    name: str
    label: str
    meaning: str
    kind: Literal["fault", "scene"]
    unit: str
    values: list[float]
    operating: float
    probe: float | None = None
    shows: Measured | None = None

    def show(self, value: float) -> str:
        """A value with its unit, such as "20%" or "15 frames/s"."""
        return f"{100 * value:.3g}%" if self.unit == "%" else f"{value:.3g} {self.unit}".strip()

    @property
    def harsher(self) -> list[float]:
        """The operating value and those beyond it."""
        return self.values[self.values.index(self.operating) :]

    def probe_level(self) -> float:
        """Of the values beyond the operating one, the nearest to the probe, or else the middle."""
        levels = self.harsher[1:] or self.harsher
        probe = levels[len(levels) // 2] if self.probe is None else self.probe
        return min(levels, key=lambda level: abs(level - probe))


class AxisPair(Settings):
    """Two axes turned up together. Each list of values starts at the operating point."""

    first: str
    second: str
    first_values: list[float]
    second_values: list[float]

    @property
    def name(self) -> str:
        return f"{self.first},{self.second}"


class Condition(Settings):
    """A setting of the axes, and the input that it gave on the seeds that every tracker runs.

    Attributes:
        levels: The axes that are off their operating value.
        boxes: The number of true boxes.
        digest: A hash of truth and detections, blind to differences in the last bits.
        measured: The share of objects ``missed``, and a frame's ``clutter`` and ``objects``.
    """

    levels: dict[str, float]
    frames: int
    boxes: int
    digest: str
    measured: dict[Measured, float] = Field(default_factory=dict)


class ConditionScores(Settings):
    """One tracker under one condition.

    Attributes:
        scores: For each metric that applies, one value a seed; None where it is undefined, or the
            cell failed or was not needed.
        estimates: Over all seeds. Where only the first ``runs`` were needed, the operating point's
            mean plus their mean change. Show ``failures`` wherever these are shown.
        reference, perfect: The reference tracker and perfect association, on the same cells.
        cases: Over all seeds, how often each case of ``F1_strict`` occurred: by its number, or
            ``reborn``, ``split`` or ``untracked``.
        shared_cases: The same over the seeds that every condition has, if this one has more.
    """

    scores: dict[str, list[float | None]]
    estimates: dict[str, Estimate]
    cases: dict[str, int]
    failures: list[FailedCell]
    shared_cases: dict[str, int] | None = None
    runs: int | None = None
    reference: "ConditionScores | None" = None
    perfect: "ConditionScores | None" = None

    def mean(self, metric: str) -> float | None:
        found = self.estimates.get(metric)
        return None if found is None else found.mean

    def yardsticks(self, metric: str) -> tuple[float | None, float | None]:
        """The means of the reference tracker and of perfect association."""
        reference, perfect = (
            None if each is None else each.mean(metric) for each in (self.reference, self.perfect)
        )
        return reference, perfect


class AxisGap(Settings):
    """How a tracker stands beside the reference on one axis.

    Attributes:
        level: The axis's value at which it is judged; ``condition`` is its key.
        failed: Runs failed there, so there are no scores.
        gap: The reference's lead there, less its lead at the operating point, with a 99% interval.
        score, reference, perfect: The suite's score there, for the tracker, the reference tracker
            and perfect association.
    """

    axis: str
    level: float
    condition: str
    failed: bool = False
    gap: Estimate | None = None
    score: float | None = None
    reference: float | None = None
    perfect: float | None = None


class BreakingPoint(Settings):
    """Where along an axis ``metric`` first falls to ``threshold``.

    Attributes:
        value: Interpolated between levels; None if the tracker holds to the end of the sweep.
        earliest: Where the interval of the paired loss first reaches the threshold.
        latest: Where all of that interval has passed it; None if beyond the sweep.
        failed: The tracker crashed, raised or hung at ``value``, before its score fell.
        loss: The mean loss of ``metric`` over the levels beyond the operating point.
    """

    axis: str
    metric: str
    threshold: float
    value: float | None
    earliest: float | None
    latest: float | None
    failed: bool
    loss: float


class LimitVerdict(Settings):
    """Whether a limit of the suite holds.

    Attributes:
        limit: The limit as a sentence.
        condition: The key of the condition that comes closest to it or breaks it most.
        worst: The estimate there; None if cells failed or the tracker has no such score.
        detail: The evidence, as a sentence.
    """

    limit: str
    holds: bool
    metric: str
    bound: float
    axis: str | None
    condition: str
    worst: Estimate | None
    detail: str


class TrackerResults(Settings):
    """All that was found about one tracker.

    Attributes:
        name: Unique within the results.
        arguments: The tracker and its ``--set`` options, as typed.
        view: A ``core.run.View``; None if no cell finished.
        outcomes: By condition key.
        gaps: One for each axis, the gravest first; none if no reference was run.
        weaknesses: Those of them that are sure and large enough to matter.
        breaking_points: One for each axis, the costliest first.
        invariants: The result of ``check`` in its stored form; None if it was left out.
        moments: A mistake under each of its gravest weaknesses.
        swap: The mildest of ``swap_scenes`` two-object scenes that made it swap identities.
        scorecard: Its scores on whole sequences, which ``compare`` reads; None after ``only``.
    """

    name: str
    arguments: list[str]
    fingerprint: str
    view: str | None
    outcomes: dict[str, ConditionScores]
    weaknesses: list[AxisGap] = Field(default_factory=list)
    gaps: list[AxisGap] = Field(default_factory=list)
    breaking_points: list[BreakingPoint]
    limits: list[LimitVerdict]
    invariants: dict[str, Any] | None
    moments: list[Clip]
    swap: Clip | None
    swap_scenes: int
    scorecard: Scorecard | None = None

    @property
    def failed_cells(self) -> list[tuple[str, FailedCell]]:
        """Each with the key of its condition."""
        cells = [(key, cell) for key, found in self.outcomes.items() for cell in found.failures]
        laps = self.scorecard.failures if self.scorecard and not cells else []
        return cells + [(key, failure) for key, failure in laps if key in self.outcomes]

    @property
    def checked(self) -> CheckResult | None:
        return None if self.invariants is None else CheckResult.from_dict(self.invariants)

    @property
    def holds(self) -> bool:
        """Whether every run finished, and no limit is broken and no invariant gives an error."""
        limits = all(verdict.holds for verdict in self.limits)
        return limits and not self.failed_cells and (self.checked is None or self.checked.ok)

    @property
    def metrics(self) -> list[str]:
        """Those that the tracker has a score for."""
        found = dict.fromkeys(name for each in self.outcomes.values() for name in each.estimates)
        return [name for name in METRICS if name in found] + [n for n in found if n not in METRICS]


class StressResults(Settings):
    """A whole stress run. It holds no times or dates, so equal runs give equal bytes.

    Attributes:
        trackproof: The version that made it.
        suite: The resolved suite, from which ``compare`` generates the same input again.
        scenes: Where the truth came from, as a phrase.
        detector: What the operating point stands for, as a phrase.
        calibrated: The operating point is the user's own detector.
        options: The options that select this suite on the command line.
        only: The parts of it that were run; none for all.
        reference: The name of the reference tracker; empty if none was run.
        conditions: By key; see ``key``.
    """

    trackproof: str
    suite: dict[str, Any]
    scenes: str
    detector: str
    calibrated: bool
    geometry: Geometry
    options: list[str]
    only: list[str] = Field(default_factory=list)
    reference: str = ""
    seeds: list[int]
    axes: dict[str, SweptAxis]
    pairs: list[AxisPair]
    conditions: dict[str, Condition]
    trackers: list[TrackerResults]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Catch a file that was edited or badly merged."""
        try:
            intact = bool(self.trackers) and all(map(self._covers, self.trackers))
        except (KeyError, TypeError, ValueError):
            intact = False
        if not intact:
            raise ValueError("these results are damaged or incomplete; run stress again")
        return self

    def _covers(self, tracker: TrackerResults) -> bool:
        if tracker.invariants is not None:
            CheckResult.from_dict(tracker.invariants)
        return (
            tracker.outcomes.keys() == self.conditions.keys() >= {OPERATING_POINT}
            and all(self.curve(tracker, name) and axis.harsher for name, axis in self.axes.items())
            and all(self.grid(tracker, pair) for pair in self.pairs)
            and sorted(point.axis for point in tracker.breaking_points) == sorted(self.axes)
            and all(each.condition in self.conditions for each in tracker.gaps)
            and all(each in tracker.gaps for each in tracker.weaknesses)
            and all(each.axis in self.axes for each in tracker.gaps)
            and all(
                len(scores) == len(self.seeds) and name in outcome.estimates
                for outcome in tracker.outcomes.values()
                for name, scores in outcome.scores.items()
            )
        )

    @property
    def frames(self) -> int:
        """How many frames every tracker was given in the sweeps. Open questions took more."""
        return sum(condition.frames for condition in self.conditions.values())

    @property
    def holds(self) -> bool:
        return all(tracker.holds for tracker in self.trackers)

    def unit(self, metric: str) -> str:
        return metric_of(metric).unit.format(length="px" if self.geometry is Geometry.BOX else "m")

    def key(self, levels: Mapping[str, float]) -> str:
        """The key of the condition with these axis values, such as ``misses=0.2``."""
        return condition_key(self.axes, levels)

    def curve(self, tracker: TrackerResults, axis: str) -> list[ConditionScores]:
        """One outcome for each of the axis's values."""
        return [tracker.outcomes[self.key({axis: value})] for value in self.axes[axis].values]

    def grid(self, tracker: TrackerResults, pair: AxisPair) -> list[list[ConditionScores]]:
        """A row for each of the pair's first values, and a column for each second one."""
        return [
            [
                tracker.outcomes[self.key({pair.first: first, pair.second: second})]
                for second in pair.second_values
            ]
            for first in pair.first_values
        ]

    def measured(self, axis: SweptAxis, value: float) -> float | None:
        """What the axis ``shows`` at a value; None if its values speak for themselves."""
        condition = self.conditions.get(self.key({axis.name: value}))
        return condition.measured.get(axis.shows) if condition and axis.shows else None

    def runs(self, outcome: ConditionScores) -> int:
        """How many of the seeds a condition was run on."""
        return outcome.runs or len(self.seeds)

    def describe(self, key: str) -> str:
        """A condition in words, such as "gaps at 20 frames" or "density (41 objects in view)"."""
        parts = []
        for name, value in self.conditions[key].levels.items():
            axis = self.axes[name]
            if axis.shows and (measured := self.measured(axis, value)) is not None:
                parts.append(f"{axis.label} ({measured_words(axis.shows, measured)})")
            else:
                parts.append(describe_levels(self.axes, {name: value}))
        return " and ".join(parts) or "the operating point"

    def command(self, only: str | None = None, tracker: TrackerResults | None = None) -> str:
        """The command that reproduces the run, or a part of it, in a folder of its own.

        Args:
            only: An axis's name, a pair's name, a condition's key, "swap" or "invariants".
            tracker: One tracker instead of all.
        """
        chosen = self.trackers if tracker is None else [tracker]
        # Settings apply to every tracker of a command, so those that differ need one each.
        by_settings: dict[tuple[str, ...], list[str]] = {}
        for each in chosen:
            by_settings.setdefault(tuple(each.arguments[1:]), []).append(each.arguments[0])
        parts = self.only if only is None else [only]
        if only and len(self.trackers) > 1 and only in self.suite.get("searched", ()):
            # Alone, a tracker would not be given the levels that the others needed.
            keys = (self.key({only: value}) for value in self.axes[only].values)
            parts = [key for key in keys if key != OPERATING_POINT]
        options = [*self.options, *only_options(parts)]
        if len(self.trackers) > 1 and "--geometry" not in options:
            # A tracker that follows any shape may have had this one from the others.
            options = ["--geometry", self.geometry.value, *options]
        return "\n".join(
            in_own_folder(["trackproof", "stress", *sources, *settings, *options], only or "all")
            for settings, sources in by_settings.items()
        )

    def save(self, path: Path) -> None:
        write_json(path, *FORMAT, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a ``results.json``, or the one in a folder."""
        path = Path(path)
        path = path / RESULTS_FILE if path.is_dir() else path
        return cls.parse(read_json(path, *FORMAT), path)


def only_options(parts: list[str]) -> list[str]:
    return [word for part in parts for word in ("--only", part)]


def condition_key(axes: Mapping[str, SweptAxis], levels: Mapping[str, float]) -> str:
    moved = sorted(item for item in levels.items() if item[1] != axes[item[0]].operating)
    return ",".join(f"{name}={value:.10g}" for name, value in moved) or OPERATING_POINT


def describe_levels(axes: Mapping[str, SweptAxis], levels: Mapping[str, float]) -> str:
    parts = (f"{axes[name].label} at {axes[name].show(value)}" for name, value in levels.items())
    return " and ".join(parts) or "the operating point"


def measured_words(shows: Measured, value: float, unit: bool = True) -> str:
    number, words = {
        "missed": (f"{value:.0%}", "missed in all"),
        "clutter": (f"{value:.{1 if value < 20 else 0}f}", "false detections a frame"),
        "objects": (f"{value:.0f}", "objects in view"),
    }[shows]
    return f"{number} {words}" if unit else number
