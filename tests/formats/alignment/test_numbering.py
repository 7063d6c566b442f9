"""Results of a clip, of every few frames or of a resized video are told from poor results."""

import json
import re

import numpy as np
import pytest

from trackproof import InputError, read_pairs

FRAMES = 200


def wanderers(noise=0.0):
    frames, ids = np.repeat(np.arange(1, FRAMES + 1), 5), np.tile(np.arange(1, 6), FRAMES)
    x, y = 330 * ids + 150 * np.sin(frames / 45 + ids), 130 * ids + 60 * np.cos(frames / 37 * ids)
    rows = np.c_[frames, ids, x, y, 40 + 4 * ids, 90 + 9 * ids]
    rows[:, 2:] += np.random.default_rng(0).normal(0, noise, (len(rows), 4))
    return rows


def clip(rows, first, last=FRAMES, step=1):
    """Those frames, numbered 1, 2, 3, ..."""
    rows = rows[np.isin(rows[:, 0], range(first, last + 1, step))]
    return np.c_[(rows[:, 0] - first) // step + 1, rows[:, 1:]]


def saved(truth, results):
    for name, rows in (("gt.txt", truth), ("out.txt", results)):
        np.savetxt(name, rows, fmt="%g", delimiter=",")
    return "gt.txt", "out.txt"


@pytest.mark.parametrize(
    ("frames", "advice"),
    [
        ((8,), "--frames 8-200 --offset 7"),
        ((41, 120), "--frames 41-120 --offset 40"),
        ((141,), "--frames 141-200 --offset 140"),
        ((102,), "--frames second-half"),
        ((1, FRAMES, 2), "--frames 1-/2"),
        ((5, FRAMES, 5), "--frames 5-/5"),
    ],
)
def test_following_the_advice_gives_the_right_score(cli, frames, advice):
    files = saved(wanderers(), results := clip(wanderers(noise=1), *frames))
    assert f"pass {advice}" in cli("eval", *files, status=2).stderr
    combined = json.loads(cli("eval", *files, *advice.split(), "--json").stdout)["combined"]
    assert (combined["MOTA"], combined["CLR_TP"]) == (1, len(results))


def test_truth_of_a_clip_beside_results_of_the_whole_video(cli):
    files = *saved(clip(wanderers(), 31, 90), wanderers(noise=1)), "--frames", "labelled"
    assert "pass --offset -30 " in cli("eval", *files, status=2).stderr
    assert (
        json.loads(cli("eval", *files, "--offset", -30, "--json").stdout)["combined"]["MOTA"] == 1
    )


def test_truth_of_extracted_frames():
    with pytest.raises(InputError, match=re.escape("give its rows the frames 1, 5, ...")):
        read_pairs(clip(wanderers(), 1, step=4), wanderers(noise=1))


def test_results_of_a_resized_video():
    with pytest.raises(InputError, match=r"x times 3 and y times 1\.69"):
        read_pairs(wanderers(), wanderers() / [1, 1, 3, 1.6875, 3, 1.6875])
    with pytest.raises(InputError, match="at about 1920x1080"):
        read_pairs(wanderers(), wanderers() / [1, 1, 1920, 1080, 1920, 1080])


@pytest.mark.parametrize("noise", [3, 15, 400])
def test_poor_results_are_only_poor(noise):
    results = np.c_[wanderers(noise)[:, :4], wanderers()[:, 4:]][:-75]
    [(_, found)] = read_pairs(wanderers(), results)
    assert found.frames.tolist() == results[:, 0].tolist()
