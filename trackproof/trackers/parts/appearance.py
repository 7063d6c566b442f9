"""Appearance: each track remembers a moving average of its detections' embeddings."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.compiled import summing_kernel

Embeddings: TypeAlias = NDArray[np.float32]


@summing_kernel
def cosine(a: Embeddings, i: int, b: Embeddings, j: int) -> float:
    """The cosine of the angle between ``a[i]`` and ``b[j]``; 0 if either is zero."""
    product = square_a = square_b = np.float32(0)
    for k in range(a.shape[1]):
        product += a[i, k] * b[j, k]
        square_a += a[i, k] * a[i, k]
        square_b += b[j, k] * b[j, k]
    lengths = math.sqrt(square_a) * math.sqrt(square_b)
    return float(product) / lengths if lengths > 0.0 else 0.0


@summing_kernel
def remember(memory: Embeddings, i: int, seen: Embeddings, row: int, momentum: float) -> None:
    """Blend the direction of ``seen[row]`` into ``memory[i]``, of which ``momentum`` is kept."""
    square = np.float32(0)
    for k in range(seen.shape[1]):
        square += seen[row, k] * seen[row, k]
    kept = np.float32(momentum)
    added = np.float32((1.0 - momentum) / math.sqrt(square) if square > 0.0 else 0.0)
    for k in range(seen.shape[1]):
        memory[i, k] = kept * memory[i, k] + added * seen[row, k]
