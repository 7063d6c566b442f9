"""The parameters that a factory takes, and the errors for settings that it does not."""

import ast
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from trackproof.core.errors import InputError
from trackproof.core.wording import choices


class MissingSetting(InputError, AttributeError):
    """A tracker read something of its settings object that was not set."""


class Parameter(NamedTuple):
    """One of a signature. The name keeps any ``*`` or ``**``."""

    name: str
    required: bool = True
    default: Any = None
    annotation: Any = None
    keyword_only: bool = False


class Parameters(NamedTuple):
    """The keywords of a callable. ``open_ended`` is whether it may take others too."""

    defaults: dict[str, Any]
    required: tuple[str, ...]
    open_ended: bool

    def require(self, owner: str, settings: Mapping[str, Any], prefix: str = "") -> None:
        if missing := [prefix + name for name in self.required if name not in settings]:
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
    if (listed := signature_of(factory)) is None:
        return Parameters({}, (), open_ended=True)
    named = [each for each in listed if not each.name.startswith("*")]
    return Parameters(
        defaults={each.name: each.default for each in named if not each.required},
        required=tuple(each.name for each in named if each.required),
        open_ended=any(each.name.startswith("**") for each in listed),
    )


def signature_of(function: Callable[..., Any]) -> list[Parameter] | None:
    """None for compiled code that does not say."""
    if text := getattr(function, "__text_signature__", None):
        # ``inspect`` trips over what some compiled modules write here.
        with suppress(SyntaxError):
            return _parsed(text)
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    stars: dict[object, str] = {
        inspect.Parameter.VAR_POSITIONAL: "*",
        inspect.Parameter.VAR_KEYWORD: "**",
    }
    return [
        Parameter(
            stars.get(each.kind, "") + each.name,
            each.default is each.empty and each.kind not in stars,
            None if each.default is each.empty else each.default,
            None if each.annotation is each.empty else each.annotation,
            each.kind is each.KEYWORD_ONLY,
        )
        for each in listed
    ]


def _parsed(signature: str) -> list[Parameter]:
    inside = re.sub(r"^\s*\$\w+,?(\s*/,?)?", "", signature.strip()[1:].rstrip(")"))
    (function,) = ast.parse(
        f"def f({inside}{')' * (inside.count('(') - inside.count(')'))}): 0"
    ).body
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    names = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(names) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    parameters = []
    for name, default in zip([*names, *given.kwonlyargs], defaults, strict=True):
        value = None
        with suppress(ValueError):
            value = default and ast.literal_eval(default)
        parameters.append(Parameter(name.arg, default is None, value, None, name not in names))
    open_ends = zip(("*", "**"), (given.vararg, given.kwarg), strict=True)
    return parameters + [Parameter(stars + each.arg, False) for stars, each in open_ends if each]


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
