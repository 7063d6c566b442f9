import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection

from trackproof.core.geometry import boxes_around, footprints
from trackproof.core.overlap import cuboid_giou, cuboid_iou, overlapping_boxes

CUBE = [0.0, 0, 0, 0, 1, 1, 1]


def shared_area(first, second):
    """By Qhull, from the half-planes of both polygons."""
    planes = np.vstack([ConvexHull(first).equations, ConvexHull(second).equations])
    deepest = linprog(
        [0, 0, -1], np.c_[planes[:, :2], np.ones(8)], -planes[:, 2], bounds=(None, None)
    ).x
    if deepest[2] < 1e-9:
        return 0.0
    return ConvexHull(HalfspaceIntersection(planes, deepest[:2]).intersections).volume


def test_cuboid_overlaps_agree_with_qhull():
    rng = np.random.default_rng(0)
    for _ in range(200):
        pair = np.c_[rng.normal(0, 1, (2, 3)), rng.uniform(-7, 7, 2), rng.uniform(0.5, 4, (2, 3))]
        corners = footprints(pair)
        bottoms, tops = pair[:, 1], pair[:, 1] - pair[:, 6]
        area, hull = shared_area(*corners), ConvexHull(corners.reshape(8, 2)).volume
        for from_above, shared, sizes, enclosing in [
            (True, area, pair[:, 4:6], hull),
            (
                False,
                area * max(bottoms.min() - tops.max(), 0),
                pair[:, 4:],
                hull * (bottoms.max() - tops.min()),
            ),
        ]:
            union = sizes.prod(axis=1).sum() - shared
            giou = shared / union - 1 + union / enclosing
            assert cuboid_iou(pair, 0, pair, 1, from_above) == pytest.approx(shared / union)
            assert cuboid_giou(pair, 0, pair, 1, from_above) == pytest.approx(giou)


@pytest.mark.parametrize(
    ("other", "iou", "giou"),
    [
        (CUBE, 1, 1),
        ([0, 0, 0, np.pi / 2, 1, 1, 1], 1, 1),
        ([1, 0, 0, 0, 1, 1, 1], 0, 0),
        ([0.5, 0, 0, np.pi, 1, 1, 1], 1 / 3, 1 / 3),
        ([0, 0, 0, 0, 0, 0, 0], 0, 0),
    ],
)
def test_cuboids_that_touch_coincide_or_have_no_size(other, iou, giou):
    pair = np.array([CUBE, other])
    for i, j in [(0, 1), (1, 0)]:
        assert cuboid_iou(pair, i, pair, j, False) == pytest.approx(iou, abs=1e-12)
        assert cuboid_giou(pair, i, pair, j, False) == pytest.approx(giou, abs=1e-12)


@pytest.mark.parametrize("spread", [0, 30, 1000])
def test_binning_finds_every_overlapping_pair(spread):
    rng = np.random.default_rng(spread)
    for _ in range(100):
        a, b = (
            boxes_around(rng.normal(0, spread, (count, 2)), rng.uniform(1, 200, (count, 2)))
            for count in rng.integers(0, 40, 2)
        )
        sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
        shared = sides.clip(0).prod(axis=2)
        area_a, area_b = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (a, b))
        expected = shared / (area_a[:, None] + area_b - shared)
        rows, columns, ious = overlapping_boxes(a, b, 0.1)
        found = np.zeros_like(expected)
        found[rows, columns] = ious
        np.testing.assert_allclose(found, np.where(expected >= 0.1, expected, 0))
        assert (np.diff(rows) >= 0).all()
