"""A score of the user's own: a function of one sequence's truth and tracks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence

ScoreFunction: TypeAlias = Callable[[Sequence, Sequence], Any]
SHIPPED = {"line_crossings": "trackproof.metrics.crossings:line_crossings"}


@dataclass(frozen=True)
class Ratio(Addable):
    """A score as a part of a whole. Both add up across sequences."""

    part: float = 0.0
    whole: float = 0.0

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


@dataclass(frozen=True)
class OwnScore:
    """``function`` returns a number, which is averaged over sequences, or a part and a whole.

    Higher is better, unless the function has the attribute ``lower_is_better = True``.
    """

    name: str
    function: ScoreFunction

    @classmethod
    def of(cls, given: str | ScoreFunction) -> Self:
        """From the function, or from ``file.py:name``, ``module:name`` or a shipped name."""
        from trackproof.core.loading import load

        function = load(SHIPPED.get(given, given)) if isinstance(given, str) else given
        if not callable(function):
            raise InputError(f"the score {given} must be a function of truth and tracks")
        return cls(name_of(given), function)

    @property
    def lower_is_better(self) -> bool:
        return bool(getattr(self.function, "lower_is_better", False))

    def count(self, truth: Sequence, tracks: Sequence) -> Ratio:
        try:
            given = self.function(truth, tracks)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ScoreError(f"the score {self.name} raised {cause}") from error
        if given is None:
            return Ratio()
        try:
            part, whole = map(float, given if np.ndim(given) else (given, 1))
        except (TypeError, ValueError) as error:
            raise ScoreError(
                f"the score {self.name} must return a number, or a part and a whole, and not "
                f"{given!r:.60}"
            ) from error
        return Ratio(part, whole) if math.isfinite(part + whole) else Ratio()


class ScoreError(InputError):
    """A score of the user's own failed, which says nothing against the tracker."""


def name_of(given: str | ScoreFunction) -> str:
    """The name under which results hold it."""
    if isinstance(given, str):
        return given.strip()
    # A partial has its name within.
    named = getattr(given, "func", given)
    named = named if hasattr(named, "__qualname__") else type(named)
    return f"{named.__module__}:{named.__qualname__}"


def is_own(given: object) -> bool:
    return callable(given) or (isinstance(given, str) and (":" in given or given in SHIPPED))
