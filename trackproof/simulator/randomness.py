"""Random streams that do not disturb each other, and random processes along objects' rows."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.compiled import kernel


class _Hashed(ISeedSequence):
    """A seed from a hash: a short scene would spend a tenth of its time in ``SeedSequence``."""

    def __init__(self, key: str) -> None:
        self.key = key

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        digest = hashlib.shake_128(self.key.encode()).digest(8 * n_words)
        return np.frombuffer(digest, dtype, n_words)


def stream(seed: int, name: str) -> np.random.Generator:
    """The generator of one named use of ``seed``: independent of every other name's."""
    return np.random.Generator(np.random.SFC64(_Hashed(f"{seed:d} {name}")))  # type: ignore[arg-type]


FIRST_ROW = -1


@kernel
def autoregress(shocks: Floats, previous: Ints, memory: float) -> None:
    """Turn ``(K, N)`` standard normals into stationary AR(1) processes, in place."""
    kept = math.exp(-1 / memory)
    fresh = math.sqrt(1 - kept * kept)
    for k in range(shocks.shape[0]):
        for row in range(len(previous)):
            if previous[row] != FIRST_ROW:
                shocks[k, row] = kept * shocks[k, previous[row]] + fresh * shocks[k, row]


@kernel
def hold(draws: Floats, previous: Ints, length: float) -> None:
    """Turn uniform draws into ones that each object keeps for ``length`` rows on average."""
    for row in range(len(previous)):
        if previous[row] != FIRST_ROW:
            # A draw below 1 / length renews the value, and once rescaled is itself uniform.
            scaled = draws[row] * length
            draws[row] = scaled if scaled < 1.0 else draws[previous[row]]


@kernel
def unlucky(luck: Floats, excess: Floats, rate: float) -> Bools:
    """Where standard normal ``luck`` is among the worst ``rate * logistic(excess)``."""
    struck = np.empty(len(luck), np.bool_)
    for row in range(len(luck)):
        # Most objects are easy: the chance is below 1.8%, and luck is not that bad.
        easy = excess[row] < -4.0 and luck[row] > -2.0
        struck[row] = not easy and (
            math.erfc(-luck[row] / math.sqrt(2.0)) / 2 < rate / (1 + math.exp(-excess[row]))
        )
    return struck
