"""What users write to choose scenes, sweeps and limits."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from trackproof.core.geometry import Geometry
from trackproof.core.settings import Settings, read_toml
from trackproof.core.storage import unstamped
from trackproof.harness.stress.results import RESULTS_FILE
from trackproof.metrics.table import metric, metric_named
from trackproof.simulator.detector import Detector
from trackproof.simulator.scene import Scene

SUITE_VERSION = 1
MAX_SEEDS = 1_000
MAX_FRAMES = 100_000
MAX_LEVELS = 1_000


class SweepSize(NamedTuple):
    """How much is run.

    Attributes:
        least_seeds: What each condition gets. A probe gets up to ``seeds`` while it is open.
        searches: How many times an axis gains a level in the search for its breaking point. With
            0, every level is run.
        whole_curves: Whether a weakness gets every level.
        encounters: How many scenes the search for a swap tries.
    """

    least_seeds: int = 4
    seeds: int = 16
    frames: int = 100
    searches: int = 5
    whole_curves: bool = True
    pairs: int = 3
    pair_levels: int = 1
    encounters: int = 432


# The first two run the same scenes at each probe, so they find the same weaknesses.
EFFORTS = {
    "quick": SweepSize(searches=1, whole_curves=False, encounters=100),
    "default": SweepSize(),
    "thorough": SweepSize(16, 48, 300, searches=0, pairs=6, pair_levels=5),
}


def _score(name: Any) -> str:
    if not metric(metric_named(name)).fraction:
        raise ValueError(f"{name} is not a score from 0 to 1; choose one such as HOTA")
    return metric_named(name)


MetricName: TypeAlias = Annotated[str, BeforeValidator(metric_named)]
ScoreName: TypeAlias = Annotated[str, BeforeValidator(_score)]


class Sweep(Settings):
    """A built-in axis, perhaps with other ``values``, or a new one that turns ``setting``."""

    name: Annotated[str, Field(pattern=r"^\w+$")]
    values: Annotated[list[float], Field(min_length=1, max_length=MAX_LEVELS)] | None = None
    setting: str | None = None
    label: str | None = None
    unit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, values: Any) -> Any:
        return {"name": values} if isinstance(values, str) else values


class Limit(Settings):
    """The mean of ``metric`` stays ``above`` or ``below`` a bound.

    It applies at the operating point, and along ``axis`` as far as ``up_to`` (by default, its end).
    """

    metric: MetricName = "HOTA"
    above: float | None = None
    below: float | None = None
    axis: str | None = None
    up_to: float | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("a limit needs either above or below")
        if self.up_to is not None and self.axis is None:
            raise ValueError("up_to needs an axis")
        if metric(self.metric).fraction and not metric(self.metric).bounds[0] <= self.bound <= 1:
            raise ValueError(f"{self.metric} is a fraction, so write 0.9 and not 90")
        return self

    @property
    def bound(self) -> float:
        return (self.below if self.above is None else self.above) or 0.0


class Breaking(Settings):
    """A tracker breaks where ``metric`` is ``drop`` below its value at the operating point."""

    metric: ScoreName = "HOTA"
    drop: Annotated[float, Field(gt=0, lt=1)] = 0.1


class Suite(Settings):
    """A stress suite; docs/stress.md explains each setting. None means the default."""

    effort: Literal["quick", "default", "thorough"] = "default"
    seed: Annotated[int, Field(ge=0)] = 0
    seeds: Annotated[int, Field(ge=2, le=MAX_SEEDS)] | None = None
    frames: Annotated[int, Field(ge=10, le=MAX_FRAMES)] | None = None
    geometry: Geometry | None = None
    scenes: list[str | Scene] = Field(default_factory=list)
    data: Path | None = None
    class_name: str | None = None
    detections: Path | None = None
    camera_motion: Path | None = None
    detector: str | Path | Detector | None = None
    faults: dict[str, Any] = Field(default_factory=dict)
    axes: list[Sweep] | None = None
    pairs: list[tuple[str, str]] | None = None
    metrics: list[MetricName] = Field(default_factory=list)
    limits: list[Limit] = Field(default_factory=list)
    breaking: Breaking = Field(default_factory=Breaking)
    invariants: bool = True
    swap: bool = True

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.data or self.detections) and self.scenes:
            raise ValueError("give either data or scenes")
        if self.camera_motion is not None and self.detections is None:
            raise ValueError("camera motion belongs to real detections; give --detections too")
        if self.detections is not None and self.detector is not None:
            raise ValueError("give either real detections or a detector to simulate")
        return self

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a TOML file. The paths in it are relative to its folder."""
        path = Path(path)
        values = read_toml(path)
        if "format" in values:
            values = unstamped("suite", SUITE_VERSION, values, path)
        if "class" in values:
            values["class_name"] = values.pop("class")
        suite = cls.parse(values, path)

        def beside(name: Any) -> Any:
            is_file = isinstance(name, str) and (name.endswith(".toml") or ".py:" in name)
            return str(path.parent / name) if is_file or isinstance(name, Path) else name

        changes = {
            name: beside(getattr(suite, name))
            for name in ("data", "detections", "camera_motion", "detector")
        }
        changes["metrics"] = [beside(name) for name in suite.metrics]
        changes["limits"] = [each.but(metric=beside(each.metric)) for each in suite.limits]
        if isinstance(custom := suite.faults.get("custom"), list):
            moved = [
                {key: beside(value) if key == "function" else value for key, value in each.items()}
                if isinstance(each, dict)
                else each
                for each in custom
            ]
            changes["faults"] = suite.faults | {"custom": moved}
        return suite.but(scenes=[beside(scene) for scene in suite.scenes], **changes)


def make_suite(
    suite: Suite | Path | str | None, changes: dict[str, Any]
) -> tuple[Suite, list[str]]:
    """A suite with ``changes``, and the options that say so on a command line."""
    options = []
    if isinstance(suite, Path | str):
        options = ["--suite", portable(suite)]
        suite = Suite.load(suite)
    elif suite is not None:
        changes = {name: getattr(suite, name) for name in suite.model_fields_set} | changes
        suite = None
    suite = Suite.parse(dict(suite or Suite()) | changes, "the suite")
    unspoken = changes.keys() - _OPTIONS.keys()
    given = [*changes.get("scenes", []), changes.get("detector")]
    if unspoken or any(isinstance(each, Settings | dict) for each in given):
        # What no option can say is run again from the stored plan.
        return suite, ["--suite", RESULTS_FILE]
    for name, option in _OPTIONS.items():
        if name in changes:
            values = suite.scenes if name == "scenes" else [getattr(suite, name)]
            options += [word for value in values for word in (option, portable(value))]
    return suite, options


_OPTIONS = {
    "effort": "--effort",
    "seed": "--seed",
    "geometry": "--geometry",
    "scenes": "--scene",
    "data": "--data",
    "class_name": "--class",
    "detections": "--detections",
    "camera_motion": "--camera-motion",
    "detector": "--detector",
}


def portable(path: object) -> str:
    """A path as it should be stored: relative, if it lies in the working folder."""
    given = Path(str(path))
    inside = given.is_absolute() and given.is_relative_to(Path.cwd())
    return given.relative_to(Path.cwd()).as_posix() if inside else str(path)
