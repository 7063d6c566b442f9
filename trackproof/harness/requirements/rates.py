"""How many unguided draws to make, and what they say of the rate of failure."""

import math

from scipy.special import betaincinv

from trackproof.harness.requirements.results import FailureRate

_RISK = 0.05
# With an allowed rate, the count grows by these factors until the interval lies to one side of it.
_LOOKS = (1, 4, 16)
_MOST_DRAWS = 1_000_000


def counts(usual: int, allowed: float | None) -> list[int]:
    """After how many draws to look. The first is enough to show the allowed rate, if none fails."""
    if allowed is None:
        return [usual]
    least = math.ceil(math.log(_risk(allowed) / 2) / math.log1p(-allowed))
    return sorted({min(factor * max(usual, least), _MOST_DRAWS) for factor in _LOOKS})


def failure_rate(failures: int, scenes: int, allowed: float | None) -> FailureRate:
    """With the exact interval of Clopper and Pearson (1934)."""
    tail, held = _risk(allowed) / 2, scenes - failures
    return FailureRate(
        failures=failures,
        scenes=scenes,
        low=betaincinv(failures, held + 1, tail) if failures else 0.0,
        high=betaincinv(failures + 1, held, 1 - tail) if held else 1.0,
        allowed=allowed,
    )


def is_decided(rate: FailureRate) -> bool:
    return rate.allowed is None or not rate.low <= rate.allowed < rate.high


def _risk(allowed: float | None) -> float:
    """The looks share the risk, so the interval holds whichever of them is the last."""
    return _RISK if allowed is None else _RISK / len(_LOOKS)
