"""How far results lie inside regions that the truth asks to leave alone."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import X1, X2, Y1, Y2, Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import find_pairs


def covered_shares(regions: Sequence, results: Sequence) -> Floats:
    """For each result, the greatest share of its own area or volume inside any one region."""
    shares = np.zeros(len(results))
    pairs = find_pairs(regions, results)
    if len(pairs.rows) == 0:
        return shares
    outer, inner = regions.boxes[pairs.rows], results.boxes[pairs.columns]
    own = sizes(inner).prod(axis=1)
    if results.geometry is Geometry.BOX:
        # Worked out afresh, since whole pixels often give a share that equals a threshold.
        lower, upper = np.maximum(outer, inner)[:, [X1, Y1]], np.minimum(outer, inner)[:, [X2, Y2]]
        shared = (upper - lower).prod(axis=1)
    else:
        ious = pairs.similarities
        shared = ious / (1 + ious) * (own + sizes(outer).prod(axis=1))
    np.maximum.at(shares, pairs.columns, shared / own)
    return shares
