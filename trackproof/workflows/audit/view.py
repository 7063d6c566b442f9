"""The edge of what the sensor sees. An object that is beyond it needs no label."""

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.columns import IMAGE_BOXES
from trackproof.core.geometry import X1, X2, Geometry, X, Z, sizes
from trackproof.core.sequence import Sequence
from trackproof.workflows.audit.paths import Paths, lengths

# In sizes of the object: a shape this near to an edge touches it, and one that reaches no further
# into the view is nearly gone.
_NEAR, _SLIVER = 0.25, 0.25
_PACE_ROWS = 3
_MIN_WITNESSES = 3
_INWARDS = np.array([1, 1, -1, -1])
_OPPOSITE = [2, 3, 0, 1]


class FieldOfView:
    """The sides of the image or, for cuboids that have none, the range at which labels stop."""

    def __init__(self, paths: Paths) -> None:
        self.paths, sequence = paths, paths.sequence
        self._boxes = _image_boxes(sequence)
        # For each row and edge, how far inside the view its outer and its inner side lie.
        if self._boxes is not None:
            self._edges = _image_edges(self._boxes, sequence.image_size)
            boxes = self._boxes[paths.rows]
            self._outer = (boxes - self._edges) * _INWARDS
            self._inner = (boxes[:, _OPPOSITE] - self._edges) * _INWARDS
            extents = np.tile(sizes(boxes), 2)
        else:
            ranges = lengths(sequence.boxes[paths.rows][:, [X, Z]])
            self._edges, extents = np.array([_range_limit(paths, ranges)]), paths.scales[:, None]
            self._inner = self._edges - ranges[:, None]
            self._outer = self._inner - extents
        counts = paths.ends - paths.starts + 1
        self._extents = np.repeat(np.maximum.reduceat(extents, paths.starts), counts, axis=0)

    def is_left(self, tails: Ints, heads: Ints) -> Bools:
        """Whether each tail goes out over an edge, and its head later comes in over the same."""
        times = self.paths.times
        away = (times[heads] - times[tails] - 1)[:, None]
        earlier, later = self.paths.along(tails, -_PACE_ROWS), self.paths.along(heads, _PACE_ROWS)
        touches, crosses = away > 0, np.zeros_like(away, bool)
        for rows, inside in ((tails, earlier), (heads, later)):
            depth, extent = self._inner[rows], self._extents[rows]
            elapsed = np.maximum(np.abs(times[inside] - times[rows]), 1)[:, None]
            pace = (self._inner[inside] - depth) / elapsed
            touches = touches & (self._outer[rows] <= _NEAR * extent)
            # Someone who walks along the foot of the picture touches its edge, and stays in view.
            crosses = crosses | (depth <= np.maximum(pace * away, _SLIVER * extent))
        return np.asarray((touches & crosses).any(axis=1))

    def outline(self) -> Floats | None:
        """The view as a polygon in pixels, or on the ground in metres; None if it is unknown."""
        sequence = self.paths.sequence
        if sequence.geometry is Geometry.BOX:
            beyond = 10 * np.abs(sequence.boxes).max() * -_INWARDS
            edges = np.where(np.isnan(self._edges), beyond, self._edges)
            return edges[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        if self._boxes is None:
            turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
            circle = self._edges[0] * np.column_stack([np.sin(turns), np.cos(turns)])
            return None if np.isnan(self._edges[0]) else circle
        # A pixel's column is linear in x / z, so whole boxes tell where the image's sides point.
        x, z = sequence.boxes[:, [X, Z]].T
        whole = (self._boxes[:, X1] > self._edges[X1]) & (self._boxes[:, X2] < self._edges[X2])
        whole &= z > 0
        columns = self._boxes[whole][:, [X1, X2]].mean(axis=1)
        if len(np.unique(columns)) < _MIN_WITNESSES:
            return None
        left, right = np.polyval(np.polyfit(columns, x[whole] / z[whole], 1), self._edges[::2])
        return np.asarray(10 * z.max() * np.array([[left, 1], [0, 0], [right, 1]]))


def _image_boxes(sequence: Sequence) -> Floats | None:
    if sequence.geometry is Geometry.BOX:
        return sequence.boxes
    boxes = sequence.extras.get(IMAGE_BOXES)
    return boxes if boxes is not None and (sizes(boxes) > 1).any() else None


def _image_edges(boxes: Floats, image_size: tuple[int, int] | None) -> Floats:
    """Left, top, right and bottom; NaN for a side that nothing tells of.

    Labelling tools cut boxes off at the image's edge, so many of different sizes end just there.
    """
    if image_size is not None:
        return np.array([0.0, 0.0, *image_size])
    edges = np.array([0.0, 0.0, *boxes[:, X2:].max(axis=0)])
    for side in (2, 3):
        cut_off = boxes[np.isclose(boxes[:, side], edges[side], rtol=0, atol=0.011)]
        if len(np.unique(cut_off[:, _OPPOSITE[side]].round())) < _MIN_WITNESSES:
            edges[side] = np.nan
    return edges


def _range_limit(paths: Paths, ranges: Floats) -> float:
    """The greatest range, if several paths begin or end there while the sequence goes on."""
    tips = np.concatenate([paths.starts, paths.ends])
    tips = tips[
        (paths.frames[tips] > paths.frames.min()) & (paths.frames[tips] < paths.frames.max())
    ]
    there = tips[ranges[tips] >= ranges.max() - paths.scales[tips]]
    return float(ranges.max()) if len(np.unique(paths.ids[there])) >= _MIN_WITNESSES else np.nan
