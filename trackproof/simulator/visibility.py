"""How much of each object those in front of it leave to be seen."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.geometry import X1, X2, Y1, Y2, YAW, X, Y, Z, sizes
from trackproof.simulator.camera import NEAREST, project

_DEPTH = 4


def visible_all_round(cuboids: Floats, frames: Ints) -> Floats:
    """The visible share of cuboids on any side of the sensor, in bearing and elevation."""
    places = cuboids[:, X] + 1j * cuboids[:, Z]
    ranges, bearings = np.maximum(np.abs(places), NEAREST), np.angle(places * -1j)
    headings = np.exp(-1j * (cuboids[:, YAW] + bearings))
    ahead, aims = np.zeros((2, 3, len(cuboids)), np.complex128)
    ahead[0], aims[0] = 1j * ranges, bearings + 1j * cuboids[:, Y] / ranges
    rows = np.arange(len(cuboids))
    boxes = project(ahead, headings, sizes(cuboids), 1.0, 0.0, aims, rows)[1]
    if np.abs(boxes[:, [X1, X2]]).max(initial=0) <= np.pi:
        return visible_shares(boxes, np.abs(places), frames.copy())
    # Straight behind, the bearings wrap round. What is near there also stands on the other side.
    behind = np.flatnonzero(np.abs(bearings) > np.pi / 2)
    copies = boxes[behind] - np.outer(np.sign(bearings[behind]), [2 * np.pi, 0, 2 * np.pi, 0])
    rows = np.append(rows, behind)
    order = np.argsort(frames[rows], kind="stable")
    shares = np.empty(len(rows))
    shares[order] = visible_shares(
        np.vstack([boxes, copies])[order], np.abs(places)[rows[order]], frames[rows[order]]
    )
    return shares[: len(cuboids)]


@kernel
def visible_shares(boxes: Floats, depths: Floats, frames: Ints) -> Floats:
    """The exact share of each box that no nearer box of its frame covers. Frames are sorted."""
    shares = np.ones(len(boxes))
    # Disjoint rectangles that are still uncovered. Each occluder cuts one into at most four.
    patches = np.empty((4096, 4))
    # One frame's boxes and depths, transposed, so that vector instructions can compare them.
    frame, occludes = np.empty((_DEPTH + 1, len(boxes))), np.empty(len(boxes), np.bool_)
    start = stop = 0
    for i in range(len(boxes)):
        if i == stop:
            start = i
            while stop < len(boxes) and frames[stop] == frames[i]:
                for column in range(4):
                    frame[column, stop - start] = boxes[stop, column]
                frame[_DEPTH, stop - start] = depths[stop]
                stop += 1
        left, top, right, bottom = boxes[i, X1], boxes[i, Y1], boxes[i, X2], boxes[i, Y2]
        depth, found = depths[i], 0
        for j in range(stop - start):
            across = (frame[X1, j] < right) & (frame[X2, j] > left)
            level = (frame[Y1, j] < bottom) & (frame[Y2, j] > top)
            occludes[j] = hides = across & level & (frame[_DEPTH, j] < depth)
            found += hides
        if not found:
            continue
        # A literal 0 would compile _add a second time.
        count = _add(patches, np.int64(0), left, top, right, bottom)  # type: ignore[arg-type]
        covered, j = 0.0, -1
        for _ in range(found):
            j += 1
            # An unsigned index is not checked for counting from the end.
            while not occludes[np.uint64(j)]:
                j += 1
            for k in range(count - 1, -1, -1):
                x1, y1, x2, y2 = patches[k, X1], patches[k, Y1], patches[k, X2], patches[k, Y2]
                u1, u2 = max(x1, frame[X1, j]), min(x2, frame[X2, j])
                v1, v2 = max(y1, frame[Y1, j]), min(y2, frame[Y2, j])
                if u1 < u2 and v1 < v2:
                    covered += (u2 - u1) * (v2 - v1)
                    count -= 1
                    for column in range(4):
                        patches[k, column] = patches[count, column]
                    count = _add(patches, count, x1, y1, u1, y2)
                    count = _add(patches, count, u2, y1, x2, y2)
                    count = _add(patches, count, u1, y1, u2, v1)
                    count = _add(patches, count, u1, v2, u2, y2)
        if covered > 0.0:
            shares[i] = max(1 - covered / ((right - left) * (bottom - top)), 0.0) if count else 0.0
    return shares


@kernel
def _add(patches: Floats, count: int, x1: float, y1: float, x2: float, y2: float) -> int:
    if x1 >= x2 or y1 >= y2 or count == len(patches):
        return count
    patches[count, X1], patches[count, Y1], patches[count, X2], patches[count, Y2] = x1, y1, x2, y2
    return count + 1
