"""The three ways in which people write a box as four numbers."""

import re
from enum import StrEnum

import numpy as np

from trackproof.core.arrays import Floats


class Layout(StrEnum):
    """Cuboids and points have our own columns, which ``CORNERS`` leaves as they are."""

    CORNERS = "x1, y1, x2, y2"
    SIZES = "x, y, w, h"
    CENTRES = "centre x, centre y, w, h"

    def of(self, corners: Floats) -> Floats:
        """A new array."""
        if self is Layout.CORNERS:
            return corners.copy()
        sides = corners[:, 2:] - corners[:, :2]
        return np.hstack([corners[:, :2] + sides / 2 * (self is Layout.CENTRES), sides])

    def corners(self, values: Floats) -> Floats:
        if self is Layout.CORNERS:
            return values
        first = values[:, :2] - values[:, 2:] / 2 * (self is Layout.CENTRES)
        return np.hstack([first, first + values[:, 2:]])


_SPELLINGS = {
    Layout.CENTRES: r"cxcywh|xcycwh|\b(cx|xc|x_?cent\w+), ?(cy|yc|y_?cent\w+), ?w",
    Layout.CORNERS: r"xyxy|tlbr|ltrb|corners|x1, ?y1, ?x2|x_?min1?, ?y_?min1?, ?x_?max",
    Layout.SIZES: r"tlwh|ltwh|xywh|\b(x1?|x_?min|left), ?(y1?|y_?min|top), ?w",
}


def layout_named(text: str) -> Layout | None:
    """The layout that a name or a docstring spells out, if it spells out just one."""
    named = [each for each, words in _SPELLINGS.items() if re.search(words, text, re.IGNORECASE)]
    return named[0] if len(named) == 1 else None
