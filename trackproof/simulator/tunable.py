"""Settings whose nested values can be read and changed by a dotted name."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field

from trackproof.core.errors import InputError
from trackproof.core.settings import Settings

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
            if dot and isinstance(values.get(section), Settings | dict):
                values[section] = dict(values[section]) | {key: value}
            elif isinstance(values.get(name), Settings) and isinstance(value, int | float):
                known = ", ".join(f"{name}.{key}" for key in type(values[name]).model_fields)
                raise InputError(f"{name} is not one number; set one of {known}")
            else:
                values[name] = value
        return self.parse(values, type(self).__name__.lower())
