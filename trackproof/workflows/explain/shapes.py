"""Where a shape is, how far it moved in its own sizes, and when its score is weak."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import Geometry, X, Z, geometry_of, positions, sizes

_LEAST_DIP = 0.15


def places_of(shapes: Floats) -> Floats:
    """For cuboids, on the ground."""
    return shapes[:, [X, Z]] if geometry_of(shapes) is Geometry.CUBOID else positions(shapes)


def extents_of(shapes: Floats) -> Floats:
    """The sizes in which each shape's moves are measured. Points match up to 1 apart."""
    if geometry_of(shapes) is Geometry.POINT:
        return np.ones((len(shapes), 1))
    extents = np.maximum(sizes(shapes), 1e-9)
    is_box = geometry_of(shapes) is Geometry.BOX
    return extents if is_box else np.sqrt(extents[:, :1] * extents[:, 1:2])


def weak_below(usual: float) -> float:
    """Where all scores are alike, the lowest are not weak for that."""
    return usual - _LEAST_DIP * abs(usual)
