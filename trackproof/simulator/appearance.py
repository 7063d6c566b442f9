"""Appearance embeddings of adjustable distinctness."""

import math

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.simulator.randomness import stream

MAX_NUMBERS = 500_000_000


def with_embeddings(
    truth: Sequence, distinctness: float, seed: int = 0, size: int = 16
) -> Sequence:
    """Give each identity of real annotations a unit vector, as scenes do.

    Two identities' vectors have a cosine of about ``1 - distinctness``.
    """
    if not 0 <= distinctness <= 1:
        raise InputError(f"distinctness must be from 0 to 1, not {distinctness}")
    objects = np.unique(truth.ids, return_inverse=True)[1]
    return truth.replace(embeddings=draw_embeddings(objects, distinctness, size, seed))


def draw_embeddings(
    objects: Ints, distinctness: float, size: int, seed: int
) -> NDArray[np.float32]:
    """``(N, size)`` unit vectors for rows whose ``objects`` are numbered from 0."""
    if len(objects) * size > MAX_NUMBERS:
        raise InputError(
            f"these embeddings have {len(objects) * size:,} numbers, and the limit is "
            f"{MAX_NUMBERS:,}; lower embedding_size, or the number of rows"
        )
    shape = (objects.max(initial=0) + 2, size)
    vectors = unit(stream(seed, "appearance").standard_normal(shape, np.float32))
    looks = math.sqrt(1 - distinctness) * vectors[0] + math.sqrt(distinctness) * vectors[1:]
    return unit(looks).take(objects, axis=0)


def blurred(
    embeddings: NDArray[np.float32], std: float, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Unit vectors near ``embeddings``, with noise whose length is about ``std``."""
    noise = rng.standard_normal(embeddings.shape, np.float32)
    return unit(unit(embeddings) + noise * (std / math.sqrt(max(embeddings.shape[1], 1))))


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scaled: NDArray[np.float32] = vectors / np.maximum(lengths, 1e-12)[:, None]
    return scaled
