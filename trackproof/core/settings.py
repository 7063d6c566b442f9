"""The base of everything that users configure."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trackproof.core.errors import InputError, refusing
from trackproof.core.storage import read_at_most

MAX_TOML_BYTES = 2**24


class Settings(BaseModel):
    """Immutable values that are checked when they are made. Unknown names are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """Only what differs from its default, so that a drawn scene can be read."""
        fields = type(self).model_fields
        for name, value in self:
            if name not in fields or value != fields[name].get_default(call_default_factory=True):
                yield name, value

    def but(self, **changes: Any) -> Self:
        """A checked copy with some values changed."""
        return self.parse(dict(self) | changes, type(self).__name__)

    @classmethod
    def parse(cls, values: Any, source: object) -> Self:
        """Check ``values`` from a user, blaming ``source`` (a file, say) for what is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [_explain(cls, problem) for problem in error.errors()]
            raise InputError(f"{source}: {'; '.join(problems[:5])}") from error


def hash_with_tables(settings: Settings) -> int:
    """A ``__hash__`` for settings that hold dictionaries, which pydantic's own refuses."""
    return hash(tuple(frozenset(x.items()) if isinstance(x, dict) else x for _, x in settings))


def _explain(model: type[Settings], problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = f" (there are {', '.join(model.model_fields)})" if len(problem["loc"]) == 1 else ""
        return f"there is no setting {place}{known}"
    message = str(problem["msg"]).removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def read_toml(path: Path) -> dict[str, Any]:
    content = read_at_most(path, MAX_TOML_BYTES)
    with refusing(f"{path} is not valid TOML", ValueError, RecursionError):
        return tomllib.loads(content.decode("utf-8-sig"))


Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class Tunable(Settings):
    def value(self, name: str) -> Any:
        """The value of a name such as ``misses.rate``."""
        try:
            return reduce(getattr, name.split("."), self)
        except AttributeError as error:
            raise InputError(f"there is no setting {name}") from error

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy with new values for names such as ``misses.rate``."""
        values = dict(self)
        for name, value in changes.items():
            section, dot, key = name.partition(".")
            if dot and isinstance(values.get(section, 0), Settings | dict | None):
                values[section] = dict(values[section] or ()) | {key: value}
            elif isinstance(values.get(name), Settings) and isinstance(value, int | float):
                known = ", ".join(f"{name}.{key}" for key in type(values[name]).model_fields)
                raise InputError(f"{name} is not one number; set one of {known}")
            else:
                values[name] = value
        return self.parse(values, type(self).__name__.lower())
