"""Placing the labels of a picture, so that each can be read.

A label's anchor scales with the picture and its letters do not, so it must be clear of the others
at every width at which the picture may be shown.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import NamedTuple

WIDTH, HEIGHT = 1000, 660
# In pixels, from a phone to a wide screen, as page.css lays them out.
PANEL_WIDTHS, PLAYER_WIDTHS = (150, 200, 270, 400), (300, 400, 520, 670)
_LETTER, _CAPITAL, _LINE = 9, 11, 14
# In half widths and lines. Up or down comes before sideways, where it would seem a neighbour's.
_NEAR = list(product((0, 1, -1), repeat=2))
_FAR = sorted(product(range(-6, 7), repeat=2), key=lambda step: math.hypot(*step))


class Label(NamedTuple):
    """Text beside a shape.

    Attributes:
        x: Its anchor, in per cent of the width; ``y`` likewise.
        above: Whether it stands above its anchor, or hangs below it.
        needed: Whether it must be shown, however far it has to move.
        dx: How far its middle is from the anchor, in pixels; ``dy`` likewise.
    """

    text: str
    classes: str
    x: float
    y: float
    above: bool
    needed: bool
    dx: int = 0
    dy: int = 0

    @property
    def reach(self) -> float:
        return len(self.text) * _LETTER / 2

    def middle(self, width: int) -> tuple[float, float]:
        return self.x * width / 100 + self.dx, self.y * width * HEIGHT / WIDTH / 100 + self.dy


def placed(labels: Iterable[Label], widths: Collection[int]) -> list[Label]:
    """Move each to the nearest free place. One that is not needed and has none is dropped."""
    done: list[Label] = []
    for label in sorted(labels, key=lambda each: not each.needed):
        free = (x for x in _places(label) if all(_is_free(x, done, width) for width in widths))
        if found := next(free, next(_places(label)) if label.needed else None):
            done.append(found)
    return done


def _places(label: Label) -> Iterator[Label]:
    outwards = -_LINE if label.above else _LINE
    for side, line in _NEAR + _FAR * label.needed:
        yield label._replace(dx=round(side * label.reach), dy=round((line + 0.6) * outwards))


def _is_free(label: Label, others: list[Label], width: int) -> bool:
    x, y = label.middle(width)
    height = width * HEIGHT / WIDTH
    if not (label.reach <= x <= width - label.reach and _CAPITAL / 2 <= y <= height - _CAPITAL / 2):
        return False
    return not any(
        abs(x - across) < label.reach + other.reach and abs(y - down) < _LINE
        for other in others
        for across, down in [other.middle(width)]
    )
