"""Counts that combine by addition, so that scores are never averaged."""

import dataclasses
import pkgutil
from typing import Any, Self

import numpy as np


class Addable:
    """For dataclasses: ``a + b`` adds field by field, and ``sum`` works on a list of them."""

    def __add__(self, other: Self) -> Self:
        theirs = vars(other)
        return type(self)(**{name: value + theirs[name] for name, value in vars(self).items()})

    def __radd__(self, zero: int) -> Self:
        return self if zero == 0 else NotImplemented


def as_plain(counts: Any) -> Any:
    """Counts as JSON, for a run that is to be resumed. Detail that equality ignores is left out."""
    if dataclasses.is_dataclass(counts):
        names = [each.name for each in dataclasses.fields(counts) if each.compare]
        fields = {name: as_plain(getattr(counts, name)) for name in names}
        kind = f"{type(counts).__module__}:{type(counts).__qualname__}"
        return {"kind": kind.removeprefix("trackproof."), "fields": fields}
    if isinstance(counts, np.ndarray):
        return {"array": counts.tolist()}
    return counts.item() if isinstance(counts, np.generic) else counts


def from_plain(plain: Any) -> Any:
    if not isinstance(plain, dict):
        return tuple(plain) if isinstance(plain, list) else plain
    if "array" in plain:
        return np.array(plain["array"])
    kind = pkgutil.resolve_name(f"trackproof.{plain['kind']}")
    if not (isinstance(kind, type) and hasattr(kind, "__add__") and dataclasses.is_dataclass(kind)):
        raise ValueError(f"{plain['kind']} is no kind of counts")
    return kind(**{name: from_plain(value) for name, value in plain["fields"].items()})
