"""The parameters that a factory takes, and the errors for settings that it does not."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from trackproof.core.errors import InputError
from trackproof.core.loading import choices


class Parameters(NamedTuple):
    """The keywords of a callable. ``open_ended`` is whether it may take others too."""

    defaults: dict[str, Any]
    required: tuple[str, ...]
    open_ended: bool

    def check(self, owner: str, settings: Mapping[str, Any]) -> None:
        if not self.open_ended:
            refuse_unknown(owner, settings, [*self.required, *self.defaults])
        if missing := [name for name in self.required if name not in settings]:
            options = " ".join(f"--set {name}=VALUE" for name in missing)
            raise InputError(f"{owner} has no default for {', '.join(missing)}; add {options}")


def parameters_of(factory: Callable[..., Any]) -> Parameters:
    """Read a signature. A class that takes ``**keywords`` is taken to hand them to its base."""
    return _of_class(factory) if isinstance(factory, type) else _of_callable(factory)


@lru_cache(maxsize=64)
def _of_class(kind: type) -> Parameters:
    own = _of_callable(kind)
    defaults = own.defaults
    if own.open_ended:
        for base in kind.__mro__[1:-1]:
            if "__init__" in vars(base):
                defaults = defaults | {
                    name: value
                    for name, value in _of_class(base).defaults.items()
                    if name not in defaults
                }
                break
    return own._replace(defaults=defaults)


def _of_callable(factory: Callable[..., Any]) -> Parameters:
    try:
        listed = inspect.signature(factory).parameters.values()
    except (TypeError, ValueError):
        # Compiled classes often have no signature.
        return Parameters({}, (), open_ended=True)
    named = [each for each in listed if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    return Parameters(
        defaults={each.name: each.default for each in named if each.default is not each.empty},
        required=tuple(each.name for each in named if each.default is each.empty),
        open_ended=any(each.kind is each.VAR_KEYWORD for each in listed),
    )


def refuse_unknown(owner: str, settings: Mapping[str, Any], known: Collection[str]) -> None:
    for name in settings:
        if name not in known:
            raise InputError(f"{owner} has no setting {name}; {choices(name, known)}")


def refuse_mistyped(owner: str, settings: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """Refuse text in place of a number or a switch, which libraries take and trip over later."""
    for name, value in settings.items():
        if isinstance(value, str) and isinstance(default := defaults[name], int | float):
            kind = "true or false" if isinstance(default, bool) else "a number"
            raise InputError(f"{owner}: {name} must be {kind}, not {value!r}")
