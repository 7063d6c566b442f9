"""Scores take points to be in metres. In pixels, every tracker would score alike: about 0."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.trackers.walkers import straight

TRACKER = "kinematic", "--set", "geometry=point"
LABELLED = "--data", "truth.csv", "--detections", "found.csv"


def write(scale=1.0):
    paths = straight()
    ids, frames = np.indices(paths.shape[:2]).reshape(2, -1)
    points = paths.reshape(-1, 2)
    noisy = points + np.random.default_rng(0).normal(0, 4, points.shape)
    for name, (x, y) in (("truth", points.T), ("found", noisy.T), ("tracks", noisy.T)):
        table = pd.DataFrame({"frame": frames + 1, "id": ids + 1, "x": x / scale, "y": y / scale})
        table.drop(columns=["id"] * (name == "found")).to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "words",
    [
        ("stress", *TRACKER, *LABELLED, "--only", "misses"),
        ("stress", *TRACKER, "--detections", "found.csv"),
        ("tune", *TRACKER, *LABELLED),
        ("tune", *TRACKER, "--detections", "found.csv"),
        ("clavia", *TRACKER, "truth.csv", "--detections", "found.csv"),
        ("explain", "tracks.csv", "--data", "truth.csv"),
        ("explain", *TRACKER, "--detections", "found.csv"),
        ("compare", "tracks.csv", "tracks.csv", "--data", "truth.csv"),
        ("calibrate", "truth.csv", "found.csv"),
    ],
)
def test_they_are_refused(cli, words):
    write()
    assert "which suits metres" in cli(*words, status=2).output


def test_the_scale_that_is_advised_gives_a_verdict(cli):
    words = "compare", "tracks.csv", *TRACKER, *LABELLED, "--workers", 0
    write()
    write(float(re.search(r"files by (\S+)", cli(*words, status=2).output)[1]))
    assert "is better" in cli(*words).output
