"""Regions of an image in which nothing is scored, and which results lie in them."""

from collections.abc import Iterator

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.columns import REGIONS
from trackproof.core.errors import InputError
from trackproof.core.geometry import X1, X2, Y1, Y2, Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import find_pairs

MAX_REGIONS = 500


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


def region_rows(truth: Sequence) -> Bools:
    """The rows of ``truth`` that are regions, and not objects."""
    return truth.extras.get(REGIONS, np.zeros(len(truth), bool))


def in_regions(truth: Sequence, others: Sequence, wholly: bool = False) -> Bools:
    """The rows of ``others`` that lie in the truth's regions.

    VisDrone asks that the regions together cover half of a box, in whole pixels. With ``wholly``,
    as UAVDT asks, a box must lie strictly within one region.
    """
    found = np.zeros(len(others), bool)
    if not region_rows(truth).any() or {truth.geometry, others.geometry} != {Geometry.BOX}:
        return found
    frames, regions = truth.frames[region_rows(truth)], truth.boxes[region_rows(truth)]
    starts, stops = (np.searchsorted(frames, others.frames, side) for side in ("left", "right"))
    if (stops - starts).max(initial=0) > MAX_REGIONS:
        raise InputError(f"{truth.name} has over {MAX_REGIONS} regions to ignore in one frame")
    boxes = others.boxes
    if wholly:
        for rows, region in _beside(starts, stops, regions):
            inside = (boxes[rows, :2] > region[:, :2]) & (boxes[rows, 2:] < region[:, 2:])
            found[rows] |= inside.all(axis=1)
        return found
    # The benchmark's regions take in the pixels of both edges, and its boxes those of one.
    boxes, regions = _in_pixels(boxes), _in_pixels(regions) - [1, 1, 0, 0]
    half, total = sizes(boxes).prod(axis=1) / 2, np.zeros(len(others))
    for rows, region in _beside(starts, stops, regions):
        areas = sizes(_clipped(region, boxes[rows])).prod(axis=1)
        total[rows] += areas
        found[rows] |= areas >= half[rows]
    for row in np.flatnonzero(~found & (total >= half)):
        found[row] = _union(_clipped(regions[starts[row] : stops[row]], boxes[[row]])) >= half[row]
    return found


def _beside(starts: Ints, stops: Ints, regions: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Rows beside the first region of their frame, then beside the second, and so on."""
    for rank in range((stops - starts).max(initial=0)):
        rows = np.flatnonzero(starts + rank < stops)
        yield rows, regions[starts[rows] + rank]


def _in_pixels(boxes: Floats) -> Floats:
    corner, size = (np.maximum(np.floor(part + 0.5), 1) for part in (boxes[:, :2], sizes(boxes)))
    return np.hstack([corner, corner + size])


def _clipped(regions: Floats, boxes: Floats) -> Floats:
    return np.clip(regions, boxes[:, [0, 1, 0, 1]], boxes[:, [2, 3, 2, 3]])


def _union(boxes: Floats) -> float:
    xs, ys = np.unique(boxes[:, ::2]), np.unique(boxes[:, 1::2])
    across = (boxes[:, [0]] <= xs[:-1]) & (xs[1:] <= boxes[:, [2]])
    down = (boxes[:, [1]] <= ys[:-1]) & (ys[1:] <= boxes[:, [3]])
    return float(np.diff(xs) @ (across.T.astype(float) @ down > 0) @ np.diff(ys))
