"""Random streams that do not disturb each other."""

import hashlib
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray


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
