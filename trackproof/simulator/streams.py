"""Random streams that do not disturb each other."""

import zlib

import numpy as np

from trackproof.core.errors import InputError


def stream(seed: int, name: str) -> np.random.Generator:
    """The generator of one named use of ``seed``: independent of every other name's."""
    if seed < 0:
        raise InputError(f"a seed must be 0 or more, not {seed}")
    return np.random.Generator(np.random.SFC64((zlib.crc32(name.encode()), seed)))
