"""Cuboids with z up, as lidar data has them, turned to the camera axes that trackproof uses.

With z up, x points ahead and y to the left, and the yaw turns from x towards y.
"""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import HEIGHT, YAW, X, Y, Z
from trackproof.formats.options import CAMERA, Z_UP, read_options
from trackproof.formats.tables.table import Table

# Its rows are the camera's axes: right, down, ahead.
_TURN = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])


def turned_vectors(vectors: Floats) -> Floats:
    return np.stack([-vectors[:, Y], -vectors[:, Z], vectors[:, X]], axis=1)


def turned_cuboids(cuboids: Floats, axes: str | None = Z_UP) -> Floats:
    """Under ``Z_UP`` the position is a cuboid's centre; otherwise that of its bottom face."""
    turned = np.array(cuboids)
    turned[:, :YAW] = turned_vectors(cuboids)
    if axes == Z_UP:
        turned[:, Y] += cuboids[:, HEIGHT] / 2
    turned[:, YAW] = (np.pi / 2 - cuboids[:, YAW]) % (2 * np.pi) - np.pi
    return turned


def turned_poses(poses: Floats) -> Floats:
    """``(N, 4, 4)`` maps between two frames with z up, as maps between the turned frames."""
    turned: Floats = _TURN @ poses @ _TURN.T
    return turned


def seem_z_up(cuboids: Floats) -> bool:
    """Objects stand on the ground, so they spread less along the upright axis than the others."""
    low, high = np.percentile(cuboids[:, [Y, Z]], [5, 95], axis=0)
    spread_y, spread_z = high - low
    height = np.median(cuboids[:, HEIGHT])
    has_no_depth = max(-low[1], high[1]) < 2 * height and spread_z < height
    return bool(has_no_depth or spread_y > spread_z + height / 2)


def require_camera_axes(table: Table, cuboids: Floats) -> None:
    if seem_z_up(cuboids):
        raise table.error(
            0,
            "these cuboids do not seem to have a camera's axes (x right, y down, z ahead); pass "
            "--axes z-up if x, y, z is a cuboid's centre and z points up, --axes z-up-bottom if it "
            "is the centre of the bottom face, or --axes camera if they have",
        )


def turned_if_z_up(table: Table, cuboids: Floats) -> Floats:
    """For a format that should have a camera's axes, but that people fill with lidar data too."""
    axes = read_options().axes
    if axes is None:
        require_camera_axes(table, cuboids)
    return (
        turned_cuboids(cuboids, axes)
        if axes not in (None, CAMERA) and seem_z_up(cuboids)
        else cuboids
    )
