"""The trials of the KITTI study, and what was measured in each."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from trackproof.benchmarks.stored import StoredStudy
from trackproof.core.settings import Settings
from trackproof.trackers.ab3dmot import AB3DMOTSettings

Input: TypeAlias = Literal["annotations", "detections"]
Figures: TypeAlias = dict[str, int | float | None]

CATEGORIES = ("car", "pedestrian", "cyclist")
INPUTS: tuple[Input, ...] = ("annotations", "detections")
SWEPT = "pedestrian"
THRESHOLDS = (-0.1, -0.2, -0.3, -0.4, -0.5, -0.6, -0.7, -0.8)
MATCHERS = ("hungarian", "greedy")
# The measurement covariance is scaled by their squares, 0.9801 and 1.0201.
MEASUREMENT_STDS = (0.99, 1.0, 1.01)


class Fault(NamedTuple):
    """A fault that is added to the annotations: its setting in ``Faults``, and how to say it."""

    setting: str
    levels: tuple[float, ...]
    label: str
    level_format: str


FAULTS = {
    "noise": Fault("position.std", (0.05, 0.1, 0.2), "Position noise", "{:g} m"),
    "misses": Fault("misses.rate", (0.1, 0.2, 0.4), "Misses", "{:.0%}"),
    "clutter": Fault("clutter.rate", (0.5, 1.0, 2.0), "Clutter per frame", "{:g}"),
}


class StudyScore(NamedTuple):
    """One figure of the trials that have this input. ``short`` does not say which input."""

    short: str
    input: Input
    key: str

    @property
    def label(self) -> str:
        return f"{self.short} on {self.input}"


CLAVIA = StudyScore("ClavIA F1", "annotations", "clavia_F1")
STRICT = StudyScore("F1_strict", "annotations", "clavia_F1_strict")
CLEAR_ANNOTATIONS = StudyScore("ClearMOT F1", "annotations", "clear_F1")
HOTA_ANNOTATIONS = StudyScore("3D HOTA", "annotations", "HOTA")
CLEAR_PUBLISHED = StudyScore("Published ClearMOT F1", "detections", "published_F1")
CLEAR_DETECTIONS = StudyScore("Corrected ClearMOT F1", "detections", "clear_F1")
HOTA_DETECTIONS = StudyScore("3D HOTA", "detections", "HOTA")
ON_ANNOTATIONS = (CLAVIA, STRICT, CLEAR_ANNOTATIONS, HOTA_ANNOTATIONS)
MEASURES = (*ON_ANNOTATIONS, CLEAR_PUBLISHED, CLEAR_DETECTIONS, HOTA_DETECTIONS)


class Variant(Settings):
    """One run of ``ab3dmot`` over every sequence, and the ``level`` of any fault in its input."""

    category: str
    threshold: float
    matcher: str
    measurement_std: float = 1.0
    input: Input = "annotations"
    fault: str | None = None
    level: float = 0.0

    @classmethod
    def default(cls, category: str) -> Self:
        settings = AB3DMOTSettings.parse({"category": category}, "ab3dmot")
        return cls(category=category, threshold=settings.threshold, matcher=settings.matcher)

    @classmethod
    def sweep(cls, fault: str | None = None, level: float = 0.0) -> list[Self]:
        """The sixteen settings for pedestrians."""
        return [
            cls(category=SWEPT, threshold=threshold, matcher=matcher, fault=fault, level=level)
            for threshold in THRESHOLDS
            for matcher in MATCHERS
        ]


class Measured(Settings):
    """A trial's figures.

    ``clavia_`` heads ClavIA's keys, ``clear_`` those of KITTI 3D CLEAR, and ``published_`` the same
    with the quirks of the published evaluation.
    """

    trial: Variant
    figures: Figures


class KittiStudy(StoredStudy):
    """What ``bench_kitti`` found. ``notes`` say what the data lacked, and where to obtain it."""

    kind: ClassVar[str] = "kitti-study"

    sequences: tuple[str, ...]
    frames: int
    seed: int
    notes: tuple[str, ...]
    trials: list[Measured]

    @cached_property
    def figures(self) -> dict[Variant, Figures]:
        return {each.trial: each.figures for each in self.trials}

    def value(self, measure: StudyScore, trial: Variant) -> float | None:
        """The measure at this trial's settings; None where its input was missing."""
        return self.figures.get(trial.but(input=measure.input), {}).get(measure.key)

    def best(self, measure: StudyScore, trials: Iterable[Variant]) -> Variant | None:
        """The first of the trials that the measure ranks highest."""
        values = {each: v for each in trials if (v := self.value(measure, each)) is not None}
        return max(values, key=values.__getitem__, default=None)

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each trial, as for a DataFrame."""
        return [trial.model_dump() | figures for trial, figures in self.figures.items()]
