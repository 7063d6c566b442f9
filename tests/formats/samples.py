"""Small data sets that the tests write for themselves."""

import dataclasses

import numpy as np
import pandas as pd

from trackproof.core.sequence import Sequence

HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z"
KITTI_LABELS = """\
0 -1 DontCare -1 -1 -10 200 180 240 210 -1000 -1000 -1000 -10 -1 -1 -1
0 4 Van 1 2 -1.5 300 160 450 290 2 1.8 4.4 -4.5 1.9 13.4 -2.1
0 2 Car 0 0 0.5 600 170 700 230 1.5 1.6 3.9 2.5 1.7 20 0.25
1 3 Pedestrian 0 0 0.1 800 150 850 300 1.7 0.6 0.9 5 1.6 9 1
1 2 Car 0 0 0.5 610 170 710 230 1.5 1.6 3.9 2.5 1.7 21 0.25
4 -1 DontCare -1 -1 -10 200 180 240 210 -1000 -1000 -1000 -10 -1 -1 -1
"""


def walkers(frames=range(1, 13)):
    """Three people who cross an image, as the rows of a results file."""
    return [
        [
            frame,
            person,
            100.5 + 400 * person + 9 * step,
            300.25 + 50 * person,
            40.5,
            90,
            1,
            -1,
            -1,
            -1,
        ]
        for step, frame in enumerate(frames)
        for person in (1, 2, 3)
    ]


def text_of(rows, separator=",", ending="\n"):
    return "".join(separator.join(map(str, row)) + ending for row in rows)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else text_of(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def changed(rows, column, change):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] for row in rows]


def assert_same(found, expected, tolerance=0):
    """Compare every field of two sequences."""
    for field in dataclasses.fields(Sequence):
        ours, theirs = getattr(found, field.name), getattr(expected, field.name)
        if field.name in ("boxes", "scores") and theirs is not None:
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=field.name)
        else:
            np.testing.assert_equal(ours, theirs, err_msg=field.name)


def records(**more):
    """The walkers as a dict for each row; each of ``more`` is a function of that dict."""
    names = ["frame", "id", "left", "top", "width", "height"]
    rows = [dict(zip(names, row, strict=False)) for row in walkers()]
    return [row | {name: make(row) for name, make in more.items()} for row in rows]


def assert_walkers(sequence):
    rows = np.array(walkers())
    rows[:, 4:6] += rows[:, 2:4]
    assert sequence.frames.tolist() == rows[:, 0].tolist()
    assert sequence.ids.tolist() == rows[:, 1].tolist()
    np.testing.assert_allclose(sequence.boxes, rows[:, 2:6], atol=0.01)


def class_labels(sequence):
    return [sequence.class_names.get(number, number) for number in sequence.classes.tolist()]


FRAME = pd.DataFrame(
    records(
        score=lambda row: row["id"] / 4,
        label=lambda row: ["cat", "dog"][row["id"] % 2],
        time_ms=lambda row: 40 * row["frame"],
        vx=lambda row: 225.0,
        vy=lambda row: -1.0,
        note=lambda row: "a, b" if row["frame"] == 3 else None,
    )
)
