"""Walkers in lanes, whose detections the tests then spoil."""

import numpy as np

from trackproof import Sequence

FRAMES, WALKERS = 120, 5


def walkers(geometry="box", frames=FRAMES):
    steps, ids = (
        np.repeat(np.arange(1, frames + 1), WALKERS),
        np.tile(np.arange(WALKERS) + 1, frames),
    )
    x, y = 10 + steps * 0.01 * (ids - 3) + 0.7 * ids**2, 4.0 * ids
    boxes = {
        "box": 40 * np.c_[x, y, x + 1, y + 2.5],
        "cuboid": np.c_[x, 0 * x, y, np.tile([0, 1.8, 1.5, 1.7], (len(x), 1))],
        "point": np.c_[x, y],
    }[geometry]
    return Sequence(frames=steps, ids=ids, boxes=boxes, name="walk", frame_rate=30)


def seen(truth):
    random = np.random.default_rng(0)
    noise = random.normal(0, 0.3 if truth.geometry == "box" else 0.01, truth.boxes.shape)
    scores = random.uniform(0.88, 0.92, len(truth))
    return truth.replace(ids=np.full(len(truth), -1), boxes=truth.boxes + noise, scores=scores)


def during(truth, identity, start, stop=10**9):
    return (truth.ids == identity) & (truth.frames >= start) & (truth.frames < stop)


def moved(sequence, rows, widths):
    return sequence.replace(boxes=sequence.boxes + np.outer(rows * widths, [40, 0, 40, 0]))


def with_gap(geometry="box", length=40):
    truth = walkers(geometry)
    return truth, seen(truth).select(~during(truth, 2, 40, 40 + length))


def renamed(sequence, rows, identity):
    return sequence.replace(ids=np.where(rows, identity, sequence.ids))
