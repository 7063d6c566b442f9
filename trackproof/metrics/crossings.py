"""Counts at a line, as a people counter or a traffic counter makes them.

``line_crossings`` is also the model for a score of one's own: any function of truth and tracks.
"""

import numpy as np
from numpy.typing import ArrayLike

from trackproof.core.geometry import Geometry, X, Z, positions
from trackproof.core.sequence import Sequence

# Long enough for any picture or road.
_FAR = 1e7


def line_crossings(
    truth: Sequence, tracks: Sequence, line: ArrayLike | None = None
) -> tuple[int, int]:
    """How well the tracks count the objects that cross a line, in each direction apart.

    Args:
        line: Its two ends: ``x, y`` in pixels, or ``x, z`` on the ground for cuboids. By default
            it runs down the middle of the picture, or through the median object's ``x``.

    Returns:
        The true count less the errors of the tracks' counts, and the true count. Their ratio is 1
        if the counts are right.
    """
    if line is None:
        middle = np.median(positions(truth.boxes)[:, X]) if len(truth) else 0.0
        if truth.geometry is Geometry.BOX and truth.image_size:
            middle = truth.image_size[0] / 2
        line = [[middle, -_FAR], [middle, _FAR]]
    true, counted = (np.array(count_crossings(rows, line)) for rows in (truth, tracks))
    return int(true.sum() - np.abs(counted - true).sum()), int(true.sum())


def count_crossings(rows: Sequence, line: ArrayLike) -> tuple[int, int]:
    """How often an ID's centre steps over ``line``: one way, and the other way."""
    start, end = np.asarray(line, float) @ [1, 1j]
    order = np.argsort(rows.ids, kind="stable")
    centres = positions(rows.boxes[order])
    plane = centres[:, [X, Z]] if centres.shape[1] > 2 else centres
    # The line becomes the real axis from 0 to 1.
    places = (plane @ [1, 1j] - start) / (end - start)
    ids, beyond = rows.ids[order], places.imag > 0
    steps = np.flatnonzero((ids[1:] == ids[:-1]) & (beyond[1:] != beyond[:-1]))
    before, after = places[steps], places[steps + 1]
    along = before.real + (after.real - before.real) * before.imag / (before.imag - after.imag)
    directions = beyond[steps][(along >= 0) & (along <= 1)]
    return int(directions.sum()), int((~directions).sum())
