"""Small scenes whose right tracks are plain to see."""

import numpy as np

from trackproof import Sequence


def detections_of(paths, seen=None, noise=0.5, size=(40, 100), seed=0, **columns):
    """Boxes around `paths[object, frame]`, where `seen` is true. The IDs are the true ones."""
    paths = np.asarray(paths, float)
    seen = np.ones(paths.shape[:2], bool) if seen is None else np.array(seen)
    frames, ids = np.nonzero(seen.T)
    centres, half = paths[ids, frames], np.divide(size, 2)
    boxes = np.hstack([centres - half, centres + half])
    boxes += np.random.default_rng(seed).normal(0, noise, boxes.shape)
    columns = {"frame_rate": 30, "length": paths.shape[1]} | columns
    return Sequence(frames=frames + 1, ids=ids, boxes=boxes, **columns)


def straight(count=6, length=150, seed=0):
    """Walkers on lines of their own, which cross."""
    rng = np.random.default_rng(seed)
    starts, speeds = rng.uniform(200, 900, (count, 1, 2)), rng.uniform(-3, 3, (count, 1, 2))
    return starts + speeds * np.arange(length)[:, None]


def dancing(count=12, length=150, seed=0):
    """Dancers who swing to and fro through each other, about once a second."""
    rng = np.random.default_rng(seed)
    phases, rates = rng.uniform(0, 7, (count, 1, 3)), rng.uniform(0.05, 0.22, (count, 1, 3))
    x = 500 + 40 * np.sin(phases + rates * np.arange(length)[:, None]).sum(axis=2)
    return np.stack([x, np.full_like(x, 500)], axis=2)


def written(path, detections):
    corners, sizes = detections.boxes[:, :2], detections.boxes[:, 2:] - detections.boxes[:, :2]
    ones = np.ones(len(detections))
    np.savetxt(path, np.column_stack([detections.frames, -ones, corners, sizes, ones]), "%g", ",")
    return path
