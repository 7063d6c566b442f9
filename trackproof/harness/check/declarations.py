"""What a user declares under ``[tool.trackproof]``, and the invariants that this selects."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, model_validator

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.loading import load, split_reference
from trackproof.core.settings import Settings, read_toml
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.invariants.catalogue import INVARIANTS
from trackproof.harness.strategies.world import World

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Declarations(Settings):
    """The input that a tracker is meant for, and what is known of it; see docs/check.md."""

    geometry: Geometry | None = None
    dimensions: Literal[2, 3] | None = None
    image_size: tuple[PositiveInt, PositiveInt] | None = None
    frame_rate: PositiveFloat | None = None
    score_range: tuple[float, float] = (0.0, 1.0)
    top_speed: PositiveFloat | None = None
    classes: Annotated[tuple[int, ...], Field(min_length=1)] | None = None
    max_objects: PositiveInt = 1000
    inputs: tuple[Literal["times", "classes", "embeddings", "warps"], ...] | None = None
    hang_seconds: PositiveFloat = HANG_SECONDS
    invariants: tuple[str, ...] = ()
    expected_failures: dict[str, Reason] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = {str(key).lower().replace("-", "_"): value for key, value in values.items()}
        if isinstance(values.get("geometry"), str):
            values["geometry"] = values["geometry"].lower()
        return values

    @model_validator(mode="after")
    def _scores_ascend(self) -> Self:
        if self.score_range[0] >= self.score_range[1]:
            raise ValueError("score_range must go from the lowest score to a higher one")
        return self

    @classmethod
    def find(cls, start: Path | None = None) -> Self:
        """Those of the nearest ``pyproject.toml``, in ``start`` (this folder) or above it."""
        start = (start or Path()).resolve()
        for folder in (start, *start.parents):
            if (path := folder / "pyproject.toml").is_file():
                tools = read_toml(path).get("tool")
                table = tools.get("trackproof", {}) if isinstance(tools, dict) else {}
                declared = cls.parse(table, f"{path}, [tool.trackproof]")
                anchored = (
                    str(folder / name) if ".py:" in f"{name}:" else name
                    for name in declared.invariants
                )
                return declared.model_copy(update={"invariants": tuple(anchored)})
        return cls()

    def world(self, geometry: Geometry) -> World:
        """The world before any probing."""
        return World(
            geometry=geometry,
            dimensions=self.dimensions or 2,
            image_size=self.image_size,
            frame_rate=self.frame_rate,
            score_range=self.score_range,
            top_speed=(self.top_speed or math.inf) / (self.frame_rate or 1),
            classes=self.classes or World.classes,
            all_classes=self.classes or World.classes,
            declares_classes=self.classes is not None,
            declares_inputs=self.inputs is not None,
            max_objects=self.max_objects,
        )

    def of_scenes(self) -> dict[str, Any]:
        """What a saved case needs to be judged as it first was."""
        return self.model_dump(
            mode="json", exclude_defaults=True, exclude={"invariants", "expected_failures"}
        )


def invariants_in(reference: str) -> list[Any]:
    """The one that ``file.py:name`` names, or all that a file or module has."""
    if (split_reference(reference) or ("", ""))[1]:
        return [load(reference)]
    names = load(f"{reference.strip().removesuffix(':')}:__dict__")
    found = [each for each in names.values() if isinstance(each, Invariant)]
    if not (found := [each for each in found if each not in INVARIANTS]):
        raise InputError(f"{reference} has no invariant; decorate a function with @invariant()")
    return found


def own_invariants(declared: Declarations, given: Iterable[Invariant]) -> list[Invariant]:
    """The user's: those that are declared, then those that are passed in."""
    found = list(dict.fromkeys([*chain(*map(invariants_in, declared.invariants)), *given]))
    names = {each.name for each in INVARIANTS}
    for each in found:
        if not isinstance(each, Invariant):
            name = getattr(each, "__name__", repr(each))
            raise InputError(f"{name} is not an invariant; decorate it with @invariant()")
        if each.name in names:
            raise InputError(f"two invariants are called {each.name}; rename one")
        names.add(each.name)
    _require_known(declared.expected_failures, names, "expected_failures")
    return found


def selected(own: list[Invariant], only: Collection[str] | None) -> list[Invariant]:
    every = [*INVARIANTS, *own]
    _require_known(only or (), [each.name for each in every], "the selection")
    return [each for each in every if not only or each.name in only]


def _require_known(names: Iterable[str], known: Collection[str], source: object) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            remedy = (
                f"did you mean {close[0]}?"
                if close
                else "`trackproof check --list` has all, and --invariants FILE adds your own"
            )
            raise InputError(f"{source}: there is no invariant {name}; {remedy}")
