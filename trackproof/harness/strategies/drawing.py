"""Drawing a given number of examples from a Hypothesis strategy, from the seed alone.

Hypothesis's own generator mixes in constants from whichever local modules are imported, and
spends its first examples on near-copies of the simplest. Neither suits a short search that must
come out the same everywhere, so the choices are read from random bytes, as a fuzzer's would be:
https://hypothesis.readthedocs.io/en/latest/reference/integrations.html#fuzz-one-input
"""

from collections.abc import Callable
from random import Random
from typing import Any, TypeVar

from hypothesis import HealthCheck, Verbosity, given, settings
from hypothesis.strategies import SearchStrategy

from trackproof.core.errors import InputError

Example = TypeVar("Example")

QUIET = settings(
    database=None, deadline=None, verbosity=Verbosity.quiet, suppress_health_check=list(HealthCheck)
)
# As many as Hypothesis reads for one example.
_BYTES = 8192
_MOST_REJECTIONS = 1000


def examples(strategy: SearchStrategy[Example], count: int, seed: str) -> list[Example]:
    """``count`` examples. A greater count gives the same ones, and then more."""
    drawn: list[Example] = []
    feed, random = feeder(strategy, drawn.append), Random(seed)
    for _ in range(count):
        feed_until_valid(feed, random)
    return drawn


def feeder(
    strategy: SearchStrategy[Example], test: Callable[[Example], object], using: settings = QUIET
) -> Callable[[bytes], bytes | None]:
    """A function that hands ``test`` the example which some bytes stand for.

    It returns the bytes that were read, or None if the strategy rejected them.
    """

    @using
    @given(strategy)
    def run(example: Example) -> None:
        test(example)

    wrapped: Any = run
    feed: Callable[[bytes], bytes | None] = wrapped.hypothesis.fuzz_one_input
    return feed


def feed_until_valid(feed: Callable[[bytes], bytes | None], random: Random) -> bytes:
    for _ in range(_MOST_REJECTIONS):
        if (read := feed(random.randbytes(_BYTES))) is not None:
            return read
    raise InputError(f"a strategy rejected {_MOST_REJECTIONS:,} draws in a row; loosen its filter")
