"""Plain pictures, for a tracker that takes an image where there is no footage."""

import logging
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections
from trackproof.core.sequence import Sequence

Image = NDArray[np.uint8]

USUAL_SIZE = (1920, 1080)
_LARGEST_SIDE = 4096
_TILE, _BANDS = 512, 4
# The last picture of the still background, and where it has been drawn on.
_spare: list[tuple[Image, list[tuple[slice, slice]]]] = []


class Drawing:
    """A textured background that moves with the camera, and boxes with a look for each object."""

    def __init__(self, size: tuple[int, int], moves: bool = True) -> None:
        self._size, self._moves = size, moves
        self._to_first = np.eye(3)

    def of(self, frame: Detections, identities: Ints | None = None) -> Image:
        """The next frame's BGR image. Boxes with no identity all look alike."""
        if self._moves and frame.warp is not None:
            self._to_first = self._to_first @ np.linalg.pinv(np.vstack([frame.warp, [0, 0, 1]]))
        image, spots = self._background()
        if frame.geometry is not Geometry.BOX:
            return image
        boxes = frame.boxes.clip(-_LARGEST_SIDE, 2 * _LARGEST_SIDE).round().astype(int).tolist()
        # Lower objects are nearer, and hide the others.
        for row in np.lexsort(frame.boxes.T).tolist():
            x1, y1, x2, y2 = boxes[row]
            columns = slice(max(x1, 0), max(x2, 0))
            spots.append((slice(max(y1, 0), max(y2, 0)), columns))
            for k, band in enumerate(_look(-1 if identities is None else int(identities[row]))):
                top, bottom = (max(y1 + (y2 - y1) * each // _BANDS, 0) for each in (k, k + 1))
                part = image[top:bottom, columns]
                part[:] = band[: part.shape[1]]
        return image

    def _background(self) -> tuple[Image, list[tuple[slice, slice]]]:
        if not np.allclose(self._to_first, np.eye(3)):
            return _moved(self._size, self._to_first), []
        still = _still(self._size)
        # To copy the whole takes longer than most steps do. A picture is wiped and used again
        # once no one holds it: the count is then of its tuple and of this call.
        for k in range(len(_spare)):
            if _spare[k][0].shape == still.shape and sys.getrefcount(_spare[k][0]) <= 2:
                image, spots = _spare[k]
                while spots:
                    spot = spots.pop()
                    image[spot] = still[spot]
                return image, spots
        _spare[:] = [*_spare[-2:], (still.copy(), [])]
        return _spare[-1]


def size_for(detections: Sequence) -> tuple[int, int]:
    """The size of the sequence's images or, where that is unknown, the usual one or larger."""
    if detections.image_size or detections.geometry is not Geometry.BOX or not len(detections):
        return detections.image_size or USUAL_SIZE
    far = np.ceil(np.quantile(detections.boxes[:, 2:], 0.99, axis=0))
    width, height = far.clip(USUAL_SIZE, _LARGEST_SIDE).astype(int).tolist()
    return width, height


def illustrated(
    detections: Sequence, steps: Iterable[Detections], moves: bool = True
) -> Iterator[Detections]:
    """The steps, with a drawing in each that has no image."""
    drawing, offsets = Drawing(size_for(detections), moves), detections.offsets
    for index, frame in enumerate(steps):
        if index == 0:
            _say(frame.image is None)
        if frame.image is None:
            frame.image = drawing.of(frame, detections.ids[offsets[index] : offsets[index + 1]])
        yield frame


@cache
def _say(drawn: bool) -> None:
    what = "a plain drawing of the boxes, since there is no footage" if drawn else "the footage"
    logging.getLogger("trackproof").info("The tracker takes an image, and gets %s.", what)


@lru_cache(maxsize=512)
def _look(identity: int) -> Image:
    """A row of pixels for each band of an object."""
    colours = np.random.default_rng(max(identity, -1) + 1).integers(
        0, 256, (_BANDS, 1, 3), np.uint8
    )
    return np.repeat(colours, _LARGEST_SIDE, axis=1)


@cache
def _tile() -> Image:
    """Blocks of two sizes, whose corners optical flow can follow."""
    rng = np.random.default_rng(0)
    layers = (
        rng.integers(20, 100, (_TILE // side,) * 2).repeat(side, 0).repeat(side, 1)
        for side in (16, 64)
    )
    tile: Image = np.add(*layers).astype(np.uint8)
    return tile


@lru_cache(maxsize=2)
def _still(size: tuple[int, int]) -> Image:
    return _moved(size, np.eye(3))


def _moved(size: tuple[int, int], to_first: NDArray[Any]) -> Image:
    x, y = (np.arange(side, dtype=np.float32) for side in size)
    columns, rows = (
        np.add.outer(
            (b * y + c % _TILE).astype(np.float32), (a * x).astype(np.float32) + _TILE * 64
        ).astype(np.int32)
        & (_TILE - 1)
        for a, b, c in to_first[:2]
    )
    grey = _tile().ravel().take(rows * _TILE + columns)
    return np.stack([grey] * 3, axis=-1)
