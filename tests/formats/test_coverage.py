"""A file that covers only some of the frames is used for those, or refused with the option."""

import json
from pathlib import Path

import numpy as np
import pytest

from trackproof import (
    InputError,
    Sequence,
    Tracks,
    evaluate,
    read_detections,
    read_results,
    reading,
    track_dataset,
)
from trackproof.execution.examples import read_examples
from trackproof.execution.identification import read_marked
from trackproof.formats.coverage import closed_up
from trackproof.formats.options import FrameChoice

FRAMES = 120


def walkers(count=4):
    frames, ids = np.repeat(np.arange(1, FRAMES + 1), count), np.tile(np.arange(count) + 1, FRAMES)
    ones = np.ones(len(ids))
    return np.c_[frames, ids, 300 + 1.5 * frames, 120 * ids, 40 * ones, 90 * ones, ones]


def saved(name, rows, offset=0):
    np.savetxt(name, rows + np.eye(7)[0] * offset, fmt="%g", delimiter=",")
    return name


def within(rows, first, last, step=1):
    return rows[np.isin(rows[:, 0], range(first, last + 1, step))]


def scored(cli, *words):
    combined = json.loads(cli("eval", *words, "--json").stdout)["combined"]
    return combined["HOTA"], combined["CLR_TP"]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("1-200", ("", 1, 200, 1)),
        (" 301 : ", ("", 301, None, 1)),
        ("-9/3", ("", None, 9, 3)),
        ("1:20:5", ("", 1, 20, 5)),
        (range(3, 10), ("", 3, 9, 1)),
        ("Val_half", ("second-half",)),
    ],
)
def test_frames_may_be_typed_in_the_usual_ways(text, choice):
    assert (
        FrameChoice.parse(text)
        == FrameChoice(*choice)
        == FrameChoice.parse(str(FrameChoice(*choice)))
    )


@pytest.mark.parametrize("text", ["", "5", "9-3", "1-/0", "half", "1.5-2", "1-" + "9" * 5000])
def test_a_choice_that_could_mean_anything_is_refused(text):
    with pytest.raises(InputError, match="FIRST-LAST"):
        FrameChoice.parse(text)


@pytest.mark.parametrize("first", [61, 62])
def test_results_of_the_second_half_are_named_and_then_scored(cli, first):
    rows = walkers()
    files = saved("gt.txt", rows), saved("out.txt", within(rows, first, FRAMES), 1 - first)
    said = cli("eval", *files, status=2).stderr
    assert "gt_val_half.txt" in said
    assert "--frames second-half" in said
    assert scored(cli, *files, "--frames", "second-half") == (1, 4 * 59)
    assert scored(cli, *files, "--frames", f"{first}-")[0] == 1
    assert "give the whole truth" in cli("eval", *files[::-1], status=2).stderr


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("labelled", [(1, 40), (70, FRAMES), (30, 80)])
def test_partly_labelled_footage_asks_which_frames_count(cli, count, labelled):
    rows = walkers(count)
    files = saved("gt.txt", within(rows, *labelled)), saved("out.txt", rows)
    assert "--frames labelled" in cli("eval", *files, status=2).stderr
    assert "--frames labelled" in cli("calibrate", *files, status=2).stderr
    boxes = len(within(rows, *labelled))
    assert scored(cli, *files, "--frames", "labelled") == (1, boxes)
    assert scored(cli, *files, "--frames", "{}-{}".format(*labelled)) == (1, boxes)
    assert scored(cli, *files, "--frames", "all")[0] < 0.7
    # One object may just have been lost.
    cut_short = cli("eval", *files[::-1], "--offset", 0, status=2 * (count > 1))
    assert ("--frames all" in cut_short.stderr) == (count > 1)


def test_a_hole_in_the_labels_is_noticed(cli):
    rows = walkers()
    files = saved("gt.txt", rows[abs(rows[:, 0] - 60) > 8]), saved("out.txt", rows)
    assert "frames 52 to 68" in cli("eval", *files, status=2).stderr
    assert scored(cli, *files, "--frames", "labelled")[0] == 1


def test_a_scene_that_empties_is_not_partly_labelled(cli):
    rows = walkers()
    leaving = rows[rows[:, 0] < 30 + 10 * rows[:, 1]]
    ghost = within(walkers(1), 1, FRAMES) + np.eye(7)[1] * 8 + np.eye(7)[2] * 500
    assert scored(cli, saved("gt.txt", leaving), saved("out.txt", np.r_[leaving, ghost]))[0] < 1
    assert scored(cli, saved("gt.txt", rows), saved("out.txt", leaving))[0] < 1


@pytest.mark.parametrize("frames", [range(3, FRAMES, 5), np.cumsum([1, 4, 9, 2, 7, 30, 3, 11, 6])])
def test_labels_on_some_frames_score_those_alone(cli, frames):
    rows = walkers()
    files = saved("gt.txt", rows[np.isin(rows[:, 0], frames)]), saved("out.txt", rows)
    assert scored(cli, *files) == (1, 4 * len(frames))
    assert "one frame in" in cli("eval", *files).stderr
    ((truth, found),) = read_marked(*files)
    assert truth.length == found.length == len(found) / 4 == len(frames)
    assert read_examples(*files)[0].frame_numbers.tolist() == list(frames)


def test_results_on_every_fifth_frame_ask_whether_the_rest_were_missed(cli):
    rows = walkers()
    files = saved("gt.txt", rows), saved("out.txt", within(rows, 2, FRAMES, 5))
    assert "--frames 2-/5" in cli("eval", *files, status=2).stderr
    assert scored(cli, *files, "--frames", "2-/5") == (1, 96)
    assert scored(cli, *files, "--frames", "all")[0] == pytest.approx(0.2)


def test_a_tracker_takes_the_files_own_step_and_keeps_its_numbers(cli):
    rows = walkers()
    saved("gt.txt", rows), saved("some.txt", within(rows, 1, FRAMES, 5))
    assert "one frame in 5" in cli("track", "sort", "some.txt", "-o", "out.txt").stderr
    assert set(read_results("out.txt")[0].frames) == set(range(1, FRAMES, 5))
    assert scored(cli, "gt.txt", "out.txt")[1] == 96
    cli("track", "sort", "gt.txt", "-o", "chosen.txt", "--frames", "1-/5")
    assert Path("chosen.txt").read_text() == Path("out.txt").read_text()
    cli("track", "sort", "some.txt", "-o", "out.txt", "--frames", "all")
    assert len(read_results("out.txt")[0]) < 10


def test_closing_up_joins_the_warps_between():
    warps = np.tile([[2.0, 0, 0], [0, 2, 0]], (7, 1, 1))
    warps[:, 0, 2] = np.arange(7)
    whole = Sequence(
        frames=[], ids=[], boxes=np.empty((0, 4)), length=7, warps=warps, frame_rate=30
    )
    closed = closed_up(whole, np.array([1, 4, 7]))
    assert closed.warps[:, 0].tolist() == [[1, 0, 0], [8, 0, 11], [8, 0, 32]]
    assert closed.frame_rate == 10


def test_a_frame_rate_reaches_the_tracker(tmp_path):
    rows = (f"{k} -1 Car 0 0 0 1 1 90 90 1.5 1.6 4 0 1.6 {20 + k} 0 1\n" for k in range(3))
    (path := tmp_path / "0000.txt").write_text("".join(rows))
    times = []

    class Clock:
        geometry = "cuboid"

        def step(self, detections):
            times.append(detections.time)
            return Tracks([], np.empty((0, 7)))

    with reading(frame_rate=2):
        track_dataset(Clock, path)
    assert times == [0, 0.5, 1]
    assert read_detections(path)[0].frame_rate == 10


def test_a_half_is_taken_once():
    with reading(frames="first-half"):
        (half,) = read_results(walkers())
        assert evaluate(half, half).combined["CLR_Frames"] == half.length == 61
    with reading(frames="500-"), pytest.raises(InputError, match="has frames 1 to 120"):
        read_results(walkers())


def test_time_stamps_outlast_pairing_with_longer_truth():
    (found,) = read_detections(within(walkers(), 3, FRAMES))
    stamped = found.replace(times=np.arange(found.length) ** 1.01)
    (example,) = read_examples(walkers(), stamped)
    assert np.array_equal(example.detections.times[2:], stamped.times)


@pytest.mark.parametrize(
    "name",
    [
        "audit",
        "calibrate",
        "check",
        "clavia",
        "compare",
        "detect",
        "eval",
        "explain",
        "stress",
        "track",
        "tune",
    ],
)
def test_every_command_that_reads_sequences_takes_both_options(cli, name):
    assert {"--frames", "--frame-rate"} <= set(cli(name, "--help").stdout.split())


def test_results_that_end_a_little_early_are_scored_with_a_notice(cli):
    files = saved("gt.txt", walkers()), saved("out.txt", within(walkers(), 1, 105))
    assert "frames 106 to 120" in cli("eval", *files).stderr


def test_truth_that_ends_a_little_early_is_scored_with_a_notice(cli):
    files = saved("gt.txt", within(walkers(), 1, 113)), saved("out.txt", walkers())
    assert "breaks off after frame 113" in cli("eval", *files).stderr
