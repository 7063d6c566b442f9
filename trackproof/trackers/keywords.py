"""From ``--set`` to a factory's keywords, some of which may be objects of settings."""

import argparse
import copy
import dataclasses
import inspect
import logging
import re
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from trackproof.trackers.parameters import (
    MissingSetting,
    Parameter,
    parameters_of,
    refuse_unknown,
    signature_of,
)

_OF_SETTINGS = re.compile(r"(\w+_)?(args|cfg|conf?ig|opts?|options|params|settings|hparams)")
# Some trackers have no default for these, which belong to the footage.
_USUAL = {"dt": 1 / 30, "fps": 30, "frame_rate": 30}
_frame_rate: ContextVar[float | None] = ContextVar("frame_rate", default=None)


@contextmanager
def at_frame_rate(rate: float | None) -> Iterator[None]:
    """A tracker that is built in this block is for footage of that rate, if it is known."""
    token = _frame_rate.set(rate)
    try:
        yield
    finally:
        _frame_rate.reset(token)


class Keywords:
    """What a factory takes. ``options.max_age`` is the field ``max_age`` of its ``options``."""

    def __init__(self, owner: str, factory: Callable[..., Any], prefix: str = "") -> None:
        self._owner, self._factory, self._prefix = owner, factory, prefix
        self._parameters = parameters_of(factory)
        self._said = False

    @cached_property
    def _listed(self) -> dict[str, Parameter]:
        return {each.name: each for each in signature_of(self._factory) or ()}

    @cached_property
    def _kinds(self) -> dict[str, type]:
        """The class of each parameter that is an object of settings."""
        kinds = {name: self._kind_of(each) for name, each in self._listed.items()}
        return {name: kind for name, kind in kinds.items() if kind}

    def _kind_of(self, parameter: Parameter) -> type | None:
        hint = parameter.annotation
        if isinstance(hint, str):
            with suppress(Exception):
                hint = eval(hint, vars(sys.modules[self._factory.__module__]))
        named = _OF_SETTINGS.fullmatch(parameter.name)
        for kind in (type(parameter.default), hint, *typing.get_args(hint)):
            if isinstance(kind, type) and not typing.get_origin(kind) and kind is not Any:
                declared = dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")
                plain = kind.__module__ in ("builtins", "types", "argparse", "collections.abc")
                if declared or hasattr(kind, "_fields") or (named and not plain):
                    return kind
        return None

    def defaults(self) -> dict[str, Any]:
        found = {}
        required = {name: _USUAL[name] for name in self._parameters.required if name in _USUAL}
        for name, value in (
            self._parameters.defaults | required | dict.fromkeys(self._kinds)
        ).items():
            if (fields := self._fields(name)) is None:
                found[name] = value
            else:
                found |= {f"{name}.{key}": each for key, each in fields.items()}
        return found

    def _fields(self, name: str) -> dict[str, Any] | None:
        """The settings within a parameter, with their defaults; None if it is a plain one."""
        default = self._parameters.defaults.get(name)
        if isinstance(default, SimpleNamespace | argparse.Namespace):
            return vars(default).copy()
        if name not in self._kinds:
            return None
        kind = self._kinds[name]
        fields = Keywords(self._owner, kind).defaults()
        if not _is_built_with_keywords(kind):
            fields = {k: v for k, v in inspect.getmembers(default or kind()) if _is_setting(k, v)}
        return {key: getattr(default, key, value) for key, value in fields.items()}

    def of(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Raises ``InputError`` for a setting that is unknown or missing."""
        keywords: dict[str, Any] = {}
        inner: dict[str, dict[str, Any]] = {}
        for name, value in settings.items():
            head, dot, rest = name.partition(".")
            if dot:
                inner.setdefault(head, {})[rest] = value
            elif isinstance(value, dict) and (name in self._kinds or _OF_SETTINGS.fullmatch(name)):
                inner[name] = value | inner.get(name, {})
            else:
                keywords[name] = value
        taken = [*self._parameters.required, *self._parameters.defaults]
        if not self._parameters.open_ended and (unknown := {*keywords, *inner} - {*taken}):
            known = [self._prefix + name for name in dict.fromkeys([*self.defaults(), *taken])]
            known = [name for name in known if name.removeprefix(self._prefix) not in self._kinds]
            refuse_unknown(self._owner, {self._prefix + name: 0 for name in unknown}, known)
        for name in self._parameters.required:
            if name in keywords or name in inner:
                continue
            if name in self._kinds or _OF_SETTINGS.fullmatch(name):
                inner[name] = {}
            elif name in _USUAL:
                keywords[name] = self._usual(name)
        for name, values in inner.items():
            keywords[name] = self._object(name, values, keywords.get(name))
        self._parameters.require(self._owner, keywords, self._prefix)
        return keywords

    def _usual(self, name: str) -> float:
        if not self._said:
            self._said = True
            logging.getLogger("trackproof").info(
                "%s has no default for %s, which is set for the input's frame rate, or else for 30 "
                "frames a second. Change it with --set %s=VALUE.",
                self._owner,
                name,
                self._prefix + name,
            )
        if (rate := _frame_rate.get()) is None:
            return _USUAL[name]
        # A tracker may count frames with it.
        return 1 / rate if name == "dt" else int(rate) if rate % 1 == 0 else rate

    def _object(self, name: str, values: dict[str, Any], given: Any) -> Any:
        prefix = f"{self._prefix}{name}."
        start = self._parameters.defaults.get(name) if given is None else given
        if (kind := self._kinds.get(name)) is None:
            start = start if isinstance(start, Mapping) else getattr(start, "__dict__", {})
            return _Namespace.of({**start, **values}, prefix, self._missing)
        if _is_built_with_keywords(kind):
            inner = Keywords(self._owner, kind, prefix)
            kept = {key: getattr(start, key) for key in inner._listed if hasattr(start, key)}
            return kind(**inner.of(kept | values))
        known = [prefix + key for key in self._fields(name) or ()]
        refuse_unknown(self._owner, {prefix + key: 0 for key in values}, known)
        made = copy.copy(start) if start else kind()
        for key, value in values.items():
            setattr(made, key, value)
        return made

    def _missing(self, prefix: str, key: str, present: list[str]) -> MissingSetting:
        """Names all that the factory's source reads, so that one more try is enough."""
        read = [key]
        with suppress(OSError, TypeError):
            source = inspect.getsource(self._factory)
            read += re.findall(rf"\b{re.escape(prefix.split('.')[-2])}\.(\w+)\b(?!\()", source)
        options = (
            f"--set {prefix}{each}=VALUE" for each in dict.fromkeys(read) if each not in present
        )
        return MissingSetting(f"{self._owner} reads {prefix}{key}; add {' '.join(options)}")


class _Namespace(dict[str, Any]):
    """Settings that can be read as attributes or by key, since the factory does not say which."""

    __slots__ = ("__dict__", "_origin")
    _origin: tuple[str, Callable[[str, str, list[str]], MissingSetting]]

    @classmethod
    def of(cls, values: dict[str, Any], prefix: str, missing: Any) -> "_Namespace":
        made = cls()
        made.__dict__, made._origin = made, (prefix, missing)
        for name, value in values.items():
            head, dot, _ = name.partition(".")
            if dot:
                below = {
                    k.partition(".")[2]: v for k, v in values.items() if k.startswith(head + dot)
                }
                value = cls.of(below, f"{prefix}{head}.", missing)
            made[head] = value
        return made

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __missing__(self, name: str) -> Any:
        prefix, missing = self._origin
        raise missing(prefix, name, list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Namespace.of, (dict(self), self._origin[0], _unset)


def _unset(prefix: str, key: str, present: list[str]) -> MissingSetting:
    return MissingSetting(f"the tracker reads {prefix}{key}; add --set {prefix}{key}=VALUE")


def _is_built_with_keywords(kind: type) -> bool:
    return any(not each.name.startswith("*") for each in signature_of(kind) or ())


def _is_setting(name: str, value: object) -> bool:
    return not name.startswith("_") and not callable(value)
