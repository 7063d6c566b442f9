"""A scenario's parameters: ranges, choices and Hypothesis strategies behind one interface.

A value is known by its *token*, which can be stored: the number itself, a choice's index, or the
bytes from which a strategy draws. A search sees each parameter as a *place* from 0 to 1.
"""

import math
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from random import Random
from typing import Any, TypeAlias

import numpy as np
from hypothesis.strategies import SearchStrategy

from trackproof.core.errors import InputError
from trackproof.harness.strategies.drawing import feed_until_valid, feeder

Token: TypeAlias = int | float | str

_RUNGS = 100
_EXAMPLES = 256
# Zeros stand for the simplest choices, so a token needs none at its end.
_PADDING = bytes(4096)


class ScenarioParameter(ABC):
    @property
    @abstractmethod
    def ordered(self) -> bool:
        """Whether places that are near each other stand for numbers that are."""

    @property
    @abstractmethod
    def ladder(self) -> list[Token]:
        """The values to shrink through, from the first to the last."""

    @abstractmethod
    def value(self, token: Any) -> Any: ...

    @abstractmethod
    def has(self, token: Token) -> bool:
        """Whether a stored token is still one of this parameter's."""

    @property
    def steps(self) -> int | None:
        """How many values the places stand for; None for a continuum."""
        return len(self.ladder)

    def draw(self, random: Random) -> Token:
        """Unguided: the draw that failure rates refer to."""
        return self.at(random.random())

    def at(self, place: float) -> Token:
        return self.ladder[min(int(place * len(self.ladder)), len(self.ladder) - 1)]

    def place(self, token: Token) -> float:
        return (self.rung(token) + 0.5) / len(self.ladder)

    def rung(self, token: Any) -> int:
        """The first rung of the ladder that is not below the token."""
        return min(bisect_left(self.ladder, token), len(self.ladder) - 1)

    def simpler(self, token: Any) -> Iterator[Token]:
        """Tokens to try in its place, where the ladder has no order to bisect."""
        return iter(self.ladder[: self.rung(token)])


@dataclass(frozen=True)
class Interval(ScenarioParameter):
    """Every number from ``low`` to ``high``; only the whole ones if both are ``int``."""

    low: float
    high: float

    @property
    def ordered(self) -> bool:
        return True

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @property
    def whole(self) -> bool:
        return isinstance(self.low, Integral) and isinstance(self.high, Integral)

    @property
    def steps(self) -> int | None:
        return int(self.high - self.low + 1) if self.whole else None

    @cached_property
    def ladder(self) -> list[Token]:
        step = 10.0 ** math.floor(math.log10((self.high - self.low) / _RUNGS) + 0.3)
        step = max(step, 1) if self.whole else step
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return sorted(
            {self.rounded(x) for x in (self.low, self.high, *(k * step for k in multiples))}
        )

    def rounded(self, number: float, digits: int = 12) -> float:
        number = min(max(float(f"{number:.{digits}g}"), self.low), self.high)
        return round(number) if self.whole else float(number)

    def value(self, token: Any) -> Any:
        return token

    def has(self, token: Token) -> bool:
        number = isinstance(token, int if self.whole else int | float)
        return number and self.low <= float(token) <= self.high

    def at(self, place: float) -> Token:
        if self.whole:
            return int(min(self.low + int(place * (self.high - self.low + 1)), self.high))
        return self.rounded(self.low + place * (self.high - self.low))

    def place(self, token: Token) -> float:
        return (float(token) - self.low + self.whole / 2) / (self.high - self.low + self.whole)

    def simpler(self, token: Any) -> Iterator[Token]:
        return (self.rounded(token, digits) for digits in range(2, 8))


@dataclass(frozen=True)
class Choices(ScenarioParameter):
    options: tuple[Any, ...]

    def __str__(self) -> str:
        return ", ".join(map(label, self.options)) if self.options[1:] else "fixed"

    @property
    def ordered(self) -> bool:
        return all(map(is_number, self.options)) and list(self.options) in (
            sorted(self.options),
            sorted(self.options, reverse=True),
        )

    @cached_property
    def ladder(self) -> list[Token]:
        return list(range(len(self.options)))

    def value(self, token: Any) -> Any:
        return self.options[token]

    def has(self, token: Token) -> bool:
        return isinstance(token, int) and 0 <= token < len(self.options)


class Drawn(ScenarioParameter):
    """A Hypothesis strategy. Its ladder is a sample: by size for numbers, else simplest first."""

    def __init__(self, strategy: SearchStrategy[Any]) -> None:
        self.strategy = strategy
        self._drawn: list[Any] = []

    def __str__(self) -> str:
        return label(self.strategy)

    def __reduce__(self) -> tuple[Any, ...]:
        return Drawn, (self.strategy,)

    @cached_property
    def _feed(self) -> Any:
        return feeder(self.strategy, self._drawn.append)

    @cached_property
    def _sample(self) -> dict[str, Any]:
        random = Random(0)
        tokens = [self.draw(random) for _ in range(_EXAMPLES)] + [""] * self.has("")
        distinct: dict[str, str] = {}
        for token in sorted(map(str, tokens), key=_simplicity):
            distinct.setdefault(repr(self.value(token)), token)
        return {token: self.value(token) for token in distinct.values()}

    @cached_property
    def ordered(self) -> bool:
        return all(map(is_number, self._sample.values()))

    @cached_property
    def ladder(self) -> list[Token]:
        return sorted(self._sample, key=self._order)

    def _order(self, token: Any) -> Any:
        if not self.ordered:
            return _simplicity(token)
        value = self._sample[token] if token in self._sample else self.value(token)
        return value if is_number(value) else math.inf

    def rung(self, token: Any) -> int:
        found = bisect_left(self.ladder, self._order(token), key=self._order)
        return min(found, len(self.ladder) - 1)

    def draw(self, random: Random) -> Token:
        read = feed_until_valid(self._feed, random)
        self._drawn.clear()
        return read.rstrip(b"\0").hex()

    def value(self, token: Any) -> Any:
        self._feed(bytes.fromhex(token) + _PADDING)
        return self._drawn.pop()

    def has(self, token: Token) -> bool:
        try:
            self.value(token)
        except (IndexError, TypeError, ValueError):
            return False
        return True

    def simpler(self, token: Any) -> Iterator[Token]:
        """The bytes with their end cut off, then with some left out, then with one lowered."""
        if self.ordered:
            return
        read = bytes.fromhex(token)
        shorter = [read[:stop] for stop in range(len(read))]
        for length in range(8, 0, -1):
            shorter += [read[:k] + read[k + length :] for k in range(len(read) - length)]
        for k, byte in enumerate(read):
            lower = sorted({0, byte // 2, byte - 1} - {byte, -1})
            shorter += [read[:k] + bytes([each]) + read[k + 1 :] for each in lower]
        yield from filter(self.has, (each.rstrip(b"\0").hex() for each in shorter))


def parameter_of(name: str, given: object) -> ScenarioParameter:
    """What a user means by a pair, a list, a strategy, or one fixed value."""
    if isinstance(given, ScenarioParameter):
        return given
    if isinstance(given, SearchStrategy):
        return Drawn(given)
    if isinstance(given, list | range):
        if not given:
            raise InputError(f"the parameter {name} has no choices")
        return Choices(tuple(given))
    if not isinstance(given, tuple):
        return Choices((given,))
    if len(given) != 2 or not all(map(is_number, given)) or given[0] > given[1]:
        raise InputError(
            f"the parameter {name} is {given!r}; give a range as (low, high), with finite "
            "numbers, or choices as a list in [ ]"
        )
    return Interval(*given) if given[0] < given[1] else Choices(given[:1])


def label(value: object) -> str:
    """A value in a few words."""
    if isinstance(value, float):
        return f"{value:.12g}"
    # An address differs from run to run.
    return re.sub(r" at 0x\w+", "", str(getattr(value, "__name__", None) or value))


def is_number(value: object) -> bool:
    return (
        isinstance(value, int | float | np.integer | np.floating)
        and not isinstance(value, bool)
        and math.isfinite(value)
    )


def _simplicity(token: str) -> tuple[int, str]:
    return len(token), token
