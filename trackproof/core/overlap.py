"""Compiled overlaps between boxes and between cuboids.

Kernels take whole arrays and row numbers, since slicing out a row costs more than the arithmetic.
A shape of no size overlaps nothing.
"""

import math

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import Candidates
from trackproof.core.compiled import kernel, lean_kernel
from trackproof.core.errors import InputError
from trackproof.core.geometry import HEIGHT, LENGTH, WIDTH, X1, X2, Y1, Y2, YAW, X, Y, Z

MAX_PAIRS_IN_FRAME = 50_000_000
_ROUNDING = 1e-12
_CORNERS = 4
_PILED_UP = (
    f"more than {MAX_PAIRS_IN_FRAME:,} pairs of shapes overlap in one frame; check the frame "
    "column and the coordinates or, for points, lower the distance"
)


class PiledUpError(InputError):
    """A frame has more pairs than memory is likely to hold."""


@lean_kernel
def require_few_pairs(count: int) -> None:
    if count > MAX_PAIRS_IN_FRAME:
        raise PiledUpError(_PILED_UP)


@lean_kernel
def box_area(boxes: Floats, i: int) -> float:
    area: float = (boxes[i, X2] - boxes[i, X1]) * (boxes[i, Y2] - boxes[i, Y1])
    return area


@lean_kernel
def box_intersection(a: Floats, i: int, b: Floats, j: int) -> float:
    """The area that box ``a[i]`` shares with box ``b[j]``."""
    width: float = min(a[i, X2], b[j, X2]) - max(a[i, X1], b[j, X1])
    height: float = min(a[i, Y2], b[j, Y2]) - max(a[i, Y1], b[j, Y1])
    return max(width, 0.0) * max(height, 0.0)


@lean_kernel
def box_iou(a: Floats, i: int, b: Floats, j: int) -> float:
    shared = box_intersection(a, i, b, j)
    return shared / (box_area(a, i) + box_area(b, j) - shared) if shared > 0.0 else 0.0


@kernel
def overlapping_boxes(a: Floats, b: Floats, min_iou: float) -> tuple[Ints, Ints, Floats]:
    """Every pair of boxes with an IoU above zero and at least ``min_iou``.

    Returns the rows of ``a`` (ascending), the rows of ``b``, and the IoUs.
    """
    every, bins = np.empty(max(len(a), len(b)), np.int64), np.empty(2 * len(b) + 2, np.int64)
    for k in range(len(every)):
        every[k] = k
    capacity = 4 * (len(a) + len(b)) + 1
    while True:
        found = Candidates(
            np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity)
        )
        count = list_overlaps(a, every[: len(a)], b, every[: len(b)], min_iou, bins, found)
        if count < capacity:
            return found.rows[:count], found.columns[:count], found.gains[:count]
        capacity = count + 1


@lean_kernel
def list_overlaps(
    a: Floats, rows: Ints, b: Floats, columns: Ints, min_iou: float, bins: Ints, found: Candidates
) -> int:
    """Write to ``found`` what ``overlapping_boxes`` finds among ``a[rows]`` and ``b[columns]``.

    Returns the number of pairs. Unless ``found`` is longer than that, call again with one that is.
    Boxes are binned by their left edge, so a crowd costs far less than all its pairs. That needs
    ``2 * len(columns) + 2`` places in ``bins``.
    """
    left, right, widest = np.inf, -np.inf, 0.0
    for j in columns:
        left, right = min(left, b[j, X1]), max(right, b[j, X1])
        widest = max(widest, b[j, X2] - b[j, X1])
    last_bin = len(columns) - 1.0
    scale = last_bin / (right - left) if right > left else 0.0

    # A counting sort, after which bin k holds binned[starts[k]:starts[k + 1]].
    starts, binned = bins[: len(columns) + 2], bins[len(columns) + 2 :]
    for k in range(len(starts)):
        starts[k] = 0
    for j in columns:
        starts[_bin(b[j, X1] - left, scale, last_bin) + 2] += 1
    for k in range(len(columns)):
        starts[k + 2] += starts[k + 1]
    for j in columns:
        slot = _bin(b[j, X1] - left, scale, last_bin) + 1
        binned[starts[slot]] = j
        starts[slot] += 1

    count, last = 0, len(found.rows) - 1
    for i in rows:
        x1, y1, x2, y2 = a[i, X1], a[i, Y1], a[i, X2], a[i, Y2]
        first, stop = (
            _bin(x1 - widest - left, scale, last_bin),
            _bin(x2 - left, scale, last_bin) + 1,
        )
        for k in range(starts[first], starts[stop]):
            # Unsigned indices are not tested for counting from the end.
            place, near = np.uint64(min(count, last)), np.uint64(binned[np.uint64(k)])
            meets = (
                (b[near, X1] < x2) & (b[near, X2] > x1) & (b[near, Y1] < y2) & (b[near, Y2] > y1)
            )
            # The next pair overwrites one that is apart: a branch here is hard to predict.
            found.rows[place], found.columns[place] = i, near
            count += meets
        require_few_pairs(count)
    if count > last:
        return count
    kept = 0
    for pair in range(count):
        i, j = found.rows[pair], found.columns[pair]
        iou = box_iou(a, i, b, j)
        found.rows[kept], found.columns[kept], found.gains[kept] = i, j, iou
        kept += iou > 0.0 and iou >= min_iou
    return kept


@lean_kernel
def _bin(distance: float, scale: float, last_bin: float) -> int:
    place = distance * scale
    # Written so that NaN lands in the first bin, and never becomes an index.
    return int(min(place, last_bin)) if place > 0.0 and last_bin > 0.0 else 0


@kernel
def cuboid_iou(a: Floats, i: int, b: Floats, j: int, from_above: bool) -> float:
    """The IoU of volumes, or of footprints ``from_above``."""
    shared, union = _intersection_and_union(a, i, b, j, from_above)
    return shared / union if shared > 0.0 else 0.0


@kernel
def cuboid_giou(a: Floats, i: int, b: Floats, j: int, from_above: bool) -> float:
    """Generalised IoU (Rezatofighi et al. 2019), enclosing the footprints in their convex hull."""
    shared, union = _intersection_and_union(a, i, b, j, from_above)
    enclosing = _hull_area(a, i, b, j)
    if not from_above:
        enclosing *= max(a[i, Y], b[j, Y]) - min(a[i, Y] - a[i, HEIGHT], b[j, Y] - b[j, HEIGHT])
    if union <= 0.0 or enclosing <= 0.0:
        return -1.0
    return shared / union - (enclosing - union) / enclosing


@kernel
def _intersection_and_union(
    a: Floats, i: int, b: Floats, j: int, from_above: bool
) -> tuple[float, float]:
    shared = _footprint_intersection(a, i, b, j)
    size_a, size_b = a[i, LENGTH] * a[i, WIDTH], b[j, LENGTH] * b[j, WIDTH]
    if not from_above:
        top = max(a[i, Y] - a[i, HEIGHT], b[j, Y] - b[j, HEIGHT])
        shared *= max(min(a[i, Y], b[j, Y]) - top, 0.0)
        size_a, size_b = size_a * a[i, HEIGHT], size_b * b[j, HEIGHT]
    shared = max(min(shared, size_a, size_b), 0.0)
    return shared, size_a + size_b - shared


@kernel
def _relative_corners(
    a: Floats, i: int, b: Floats, j: int
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The corners of ``b[j]``'s footprint, anticlockwise, along and across ``a[i]``."""
    cos, sin = math.cos(a[i, YAW]), math.sin(a[i, YAW])
    dx, dz = b[j, X] - a[i, X], b[j, Z] - a[i, Z]
    u, v = dx * cos - dz * sin, dx * sin + dz * cos
    turn = a[i, YAW] - b[j, YAW]
    cos, sin = math.cos(turn) / 2, math.sin(turn) / 2
    length_u, length_v = b[j, LENGTH] * cos, b[j, LENGTH] * sin
    width_u, width_v = -b[j, WIDTH] * sin, b[j, WIDTH] * cos
    front_u, front_v, back_u, back_v = u + length_u, v + length_v, u - length_u, v - length_v
    return (
        (front_u + width_u, back_u + width_u, back_u - width_u, front_u - width_u),
        (front_v + width_v, back_v + width_v, back_v - width_v, front_v - width_v),
    )


@kernel
def _footprint_intersection(a: Floats, i: int, b: Floats, j: int) -> float:
    """Green's theorem on ``b[j]``'s outline, clamped to ``a[i]``'s rectangle.

    Unlike polygon clipping, this is continuous in every input, so edges that touch or coincide
    need no special case.
    """
    reach = (a[i, LENGTH] + a[i, WIDTH] + b[j, LENGTH] + b[j, WIDTH]) / 2
    if abs(a[i, X] - b[j, X]) >= reach or abs(a[i, Z] - b[j, Z]) >= reach:
        return 0.0
    us, vs = _relative_corners(a, i, b, j)
    half_length, half_width = a[i, LENGTH] / 2, a[i, WIDTH] / 2
    area = 0.0
    for start in range(_CORNERS):
        end = (start + 1) % _CORNERS
        v0 = min(max(vs[start], -half_width), half_width)
        v1 = min(max(vs[end], -half_width), half_width)
        if v0 != v1:
            rise, run = vs[end] - vs[start], us[end] - us[start]
            u0 = us[start] + run * (v0 - vs[start]) / rise
            u1 = us[start] + run * (v1 - vs[start]) / rise
            area += (v1 - v0) * _clamped_mean(min(u0, u1), max(u0, u1), half_length)
    return area if area > _ROUNDING * half_length * half_width else 0.0


@kernel
def _clamped_mean(low: float, high: float, limit: float) -> float:
    """The mean, from ``low`` to ``high``, of a number clamped to plus or minus ``limit``."""
    inner_low, inner_high = min(max(low, -limit), limit), min(max(high, -limit), limit)
    if inner_low == inner_high:
        return inner_low
    inside = (inner_high - inner_low) * (inner_high + inner_low) / 2
    return (inside + limit * ((high - inner_high) - (inner_low - low))) / (high - low)


@kernel
def _hull_area(a: Floats, i: int, b: Floats, j: int) -> float:
    """The area of the convex hull of two footprints, by Andrew's monotone chain."""
    points = np.empty((4 * _CORNERS, 2))
    us, vs = _relative_corners(a, i, b, j)
    half_length, half_width = a[i, LENGTH] / 2, a[i, WIDTH] / 2
    all_us = (*us, -half_length, -half_length, half_length, half_length)
    all_vs = (*vs, -half_width, half_width, -half_width, half_width)
    count = 2 * _CORNERS
    for k in range(count):
        u, v = all_us[k], all_vs[k]
        slot = k
        while slot > 0 and (points[slot - 1, 0], points[slot - 1, 1]) > (u, v):
            points[slot, 0], points[slot, 1] = points[slot - 1, 0], points[slot - 1, 1]
            slot -= 1
        points[slot, 0], points[slot, 1] = u, v

    # The second half of the array is the stack: for the lower chain, then for the upper.
    area = 0.0
    for upper in range(2):
        top = count
        for k in range(count):
            source = count - 1 - k if upper else k
            u, v = points[source, 0], points[source, 1]
            while top >= count + 2:
                u0, v0 = points[top - 2, 0], points[top - 2, 1]
                if (points[top - 1, 0] - u0) * (v - v0) > (points[top - 1, 1] - v0) * (u - u0):
                    break
                top -= 1
            points[top, 0], points[top, 1] = u, v
            top += 1
        for k in range(count, top - 1):
            area += points[k, 0] * points[k + 1, 1] - points[k + 1, 0] * points[k, 1]
    return area / 2
