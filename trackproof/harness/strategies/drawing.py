"""Drawing a given number of examples from a Hypothesis strategy, from the seed alone.

Hypothesis's own generator mixes in constants from whichever local modules are imported, and
spends its first examples on near-copies of the simplest. Neither suits a short search that must
come out the same everywhere, so its choices come from a backend that draws evenly:
https://hypothesis.readthedocs.io/en/latest/extensions.html#alternative-backends
"""

import math
from contextvars import ContextVar
from random import Random
from typing import Any, TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider
from hypothesis.strategies import SearchStrategy

Example = TypeVar("Example")

_BACKEND = "trackproof"
# The width of a range that has no end of its own.
_OPEN_RANGE = 1000
_random: ContextVar[Random] = ContextVar("random")


def examples(strategy: SearchStrategy[Example], count: int, seed: str) -> list[Example]:
    """``count`` examples. A greater count gives the same ones, and then more."""
    drawn: list[Example] = []

    @settings(
        backend=_BACKEND,
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(example: Example) -> None:
        drawn.append(example)

    _random.set(Random(seed))
    collect()
    return drawn


class _EvenProvider(PrimitiveProvider):
    lifetime = "test_function"

    def draw_boolean(self, p: float = 0.5) -> bool:
        return _random.get().random() < p

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **hints: Any
    ) -> int:
        low, high = _closed(
            -math.inf if min_value is None else min_value,
            math.inf if max_value is None else max_value,
        )
        return _random.get().randint(int(low), int(high))

    def draw_float(
        self, *, min_value: float = -math.inf, max_value: float = math.inf, **hints: Any
    ) -> float:
        low, high = _closed(min_value, max_value)
        share = _random.get().uniform(-0.05, 1.05)
        return float(min(max(low * (1 - share) + high * share, low), high))

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = 8) -> str:
        count = self.draw_integer(min_size, min(max_size, min_size + 8)) if len(intervals) else 0
        return "".join(
            chr(intervals[self.draw_integer(0, len(intervals) - 1)]) for _ in range(count)
        )

    def draw_bytes(self, min_size: int = 0, max_size: int = 8) -> bytes:
        return _random.get().randbytes(self.draw_integer(min_size, min(max_size, min_size + 8)))


def _closed(low: float, high: float) -> tuple[float, float]:
    if math.isinf(low):
        low = min(high, 0) - _OPEN_RANGE
    return low, (max(low, 0) + _OPEN_RANGE if math.isinf(high) else high)


AVAILABLE_PROVIDERS[_BACKEND] = _EvenProvider
