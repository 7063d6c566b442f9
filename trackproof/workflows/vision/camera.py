"""How the camera moved between two frames, as BoT-SORT (Aharon et al. 2022) estimates it."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.sequence import Sequence
from trackproof.workflows.vision.footage import Image
from trackproof.workflows.vision.libraries import library

# Static cameras measure a few tenths of a pixel a frame, and moving ones several pixels.
MOVING_FROM = 1.0
# Part of the cache's key: raise it when the estimates change.
METHOD = 1

_WORKING_SIZE = 960
_MAX_CORNERS, _MIN_CORNERS = 300, 8
_CORNER_QUALITY = 0.01
# Corners are kept this share of the image apart, so that a crowd cannot outvote the background.
_CORNER_SPACING = 1 / 40
_FLOW = {"winSize": (16, 16), "maxLevel": 4}
_INLIER_PIXELS = 1.0
_GRID = np.array([[x, y] for x in (1, 3, 5) for y in (1, 3, 5)]) / 6


def estimate_warp(previous: Image, current: Image) -> Floats:
    """The ``(2, 3)`` map from ``previous``'s pixels to ``current``'s: shift, rotation and zoom.

    Corners are followed by pyramidal Lucas-Kanade flow, and RANSAC fits the map that most of them
    agree on. It is the identity where too few can be followed, as in a blank frame.
    """
    cv2 = library("cv2")
    factor = -(-max(current.shape[:2]) // _WORKING_SIZE)
    before, after = (_shrunk(image, factor) for image in (previous, current))
    # Finding corners costs the most, and needs less detail than following them.
    coarse = cv2.pyrDown(before)
    spacing = _CORNER_SPACING * max(coarse.shape)
    corners = cv2.goodFeaturesToTrack(coarse, _MAX_CORNERS, _CORNER_QUALITY, spacing)
    if corners is None:
        return np.eye(2, 3)
    corners *= 2
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, **_FLOW)
    followed = found.ravel() == 1
    if followed.sum() < _MIN_CORNERS:
        return np.eye(2, 3)
    start, end = ((points[followed] + 0.5) * factor - 0.5 for points in (corners, moved))
    warp, inliers = cv2.estimateAffinePartial2D(
        start, end, ransacReprojThreshold=_INLIER_PIXELS * factor
    )
    return np.eye(2, 3) if warp is None or inliers.sum() < _MIN_CORNERS else np.asarray(warp)


def camera_speed(sequence: Sequence) -> float | None:
    """How far its warps move a grid of points over the image: the mean, in pixels a frame."""
    if sequence.warps is None or sequence.length < 2:
        return None
    points = _GRID * (sequence.image_size or sequence.boxes[:, 2:4].max(axis=0, initial=0))
    # The first frame has none before it.
    warps = sequence.warps[1:]
    moved = points @ warps[:, :, :2].transpose(0, 2, 1) + warps[:, None, :, 2]
    return float(np.linalg.norm(moved - points, axis=2).mean())


def camera_kind(speed: float | None) -> str | None:
    return None if speed is None else "moving" if speed >= MOVING_FROM else "static"


def _shrunk(image: Image, factor: int) -> Image:
    cv2 = library("cv2")
    grey: Image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if factor > 1:
        grey = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return grey
