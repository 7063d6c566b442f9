"""Small sequences for the tests of HOTA, CLEAR and Identity."""

import numpy as np

from trackproof.core.sequence import Sequence


def squares(*rows, **fields):
    """A sequence of 10-pixel squares from (frame, ID, left edge)."""
    frames, ids, lefts = ([row[column] for row in rows] for column in range(3))
    boxes = np.reshape([[left, 0, left + 10, 10] for left in lefts], (-1, 4))
    return Sequence(frames=frames, ids=ids, boxes=boxes, **fields)


def crowd(seed, frames=25, objects=7, on_grid=False):
    """Truth and results with misses, switches, duplicate tracks and empty frames.

    On a grid, many similarities are exactly equal, and many lie exactly on a threshold.
    """
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 25, (objects, 2)) + rng.normal(0, 2, (frames, objects, 2)).cumsum(0)
    frame, number = np.indices((frames, objects)).reshape(2, -1)

    def sample(share, noise, first_id, switch_rate):
        placed = corners.reshape(-1, 2) + rng.normal(0, noise, (len(frame), 2))
        placed = np.round(placed / 10) * 10 if on_grid else placed
        extent = rng.choice([20, 20, 40], placed.shape) if on_grid else 20
        lives = (rng.random((frames, objects)) < switch_rate).cumsum(0).ravel()
        table = np.column_stack([frame + 1, first_id + number + objects * lives, placed])
        table = np.column_stack([table, placed + extent])
        return table[rng.random(len(frame)) < share]

    def sequence(table):
        table = rng.permutation(table[(rng.random(frames + 1) > 0.1)[table[:, 0].astype(int)]])
        return Sequence(frames=table[:, 0], ids=table[:, 1], boxes=table[:, 2:], length=frames)

    tracks = sample(0.8, 2, 1, 0.05)
    copies = tracks[rng.random(len(tracks)) < 0.2]
    copies[:, 1] += objects * (frames + 1)
    return sequence(sample(0.9, 0, 1, 0.01)), sequence(np.concatenate([tracks, copies]))
