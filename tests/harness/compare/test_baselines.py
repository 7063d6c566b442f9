"""What a stored baseline remembers, and what is said where it cannot serve."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from trackproof.harness.stress.results import StressResults

SUITE = """
effort = "quick"
invariants = false
swap = false
axes = ["clutter", { name = "misses", values = [0.2] }]
limits = [{ metric = "IDF1", above = 0.1, axis = "misses" }, { metric = "switches", below = 900 }]
"""
RUN = "--suite", "suite.toml", "--workers", 0
REAL = "--data", "data", "--detections", "data"


@pytest.fixture(autouse=True)
def data(cli):
    cli("simulate", "crowd", "--set", "duration=16", "-o", "data")
    Path("suite.toml").write_text(SUITE)


def stored(folder):
    return json.loads(Path(folder, "results.json").read_text())


def compared(cli, *arguments, status=0):
    return json.loads(cli("compare", *arguments, "--workers", 0, "--json", status=status).stdout)


@pytest.mark.parametrize("option", [("--frames", "second-half"), ("--frame-rate", "15.0")])
def test_files_are_read_again_as_they_were_read_for_the_baseline(cli, option):
    cli("stress", "sort", *RUN, *REAL, *option, "-o", "base")
    assert compared(cli, "base", "sort")["verdict"] == "same"
    assert " ".join(option) in StressResults.load("base").command("misses")
    cli("stress", "sort", "--suite", "base/results.json", "--workers", 0, "-o", "again")
    first, second = (stored(each)["trackers"][0]["outcomes"] for each in ("base", "again"))
    assert first == second


def test_the_command_that_renews_a_baseline_names_its_own_trackers_and_mends_the_error(cli):
    cli("stress", "sort", "bytetrack", "--set", "max_age=9", *RUN, *REAL, "-o", "base")
    cli("simulate", "crowd", "--set", "duration=15", "-o", "data")
    sides = "base", "botsort", "--set", "max_age=1", "--pick", "sort"
    renewal = cli("compare", *sides, status=2).output.splitlines()[-1]
    cli(*shlex.split(renewal)[1:], "--workers", 0)
    assert [each["arguments"] for each in stored("base")["trackers"]] == [
        [name, "--set", "max_age=9"] for name in ("sort", "bytetrack")
    ]
    assert compared(cli, "base", "sort", "--set", "max_age=9", *sides[-2:])["verdict"] == "same"


def test_what_a_baseline_lacks_is_named_with_no_remedy_that_fails(cli):
    cli("stress", "sort", *RUN, "-o", "base")
    cli("track", "sort", "data", "-o", "tracks")
    for words, cause in [
        (("sort", "--only", "misses=0.123"), "choose misses=0.2"),
        (("sort", "--metric", "velocity_error"), "its tracks or the truth do not give one"),
        (("tracks",), "of simulated detections"),
    ]:
        assert cause in cli("compare", "base", *words, "--workers", 0, status=2).output


def test_limits_that_were_not_tried_are_not_passed_over_in_silence(cli):
    cli("stress", "sort", *RUN, *REAL, "-o", "base")
    cli("track", "sort", "data", "-o", "tracks")
    limit = "1 limit along an axis"
    assert compared(cli, "base", "sort")["not_tried"] == ["invariants"]
    assert compared(cli, "base", "sort", "--only", "clutter")["not_tried"] == ["invariants", limit]
    assert compared(cli, "base", "tracks")["not_tried"] == ["faults", "invariants", limit]
    assert limit in Path("trackproof-compare/summary.md").read_text()
    assert 'skipped="3"' in Path("trackproof-compare/junit.xml").read_text()


def test_a_part_judges_a_limit_with_no_axis_as_the_whole_suite_does(cli):
    cli("stress", "sort", *RUN, *REAL, "-o", "whole")
    cli("stress", "sort", *RUN, *REAL, "--only", "clutter", "-o", "part")
    assert stored("part")["trackers"][0]["limits"] == stored("whole")["trackers"][0]["limits"][1:]


def test_a_loss_of_identity_is_shown_by_a_switch_though_the_baselines_tracks_are_gone(cli):
    cli("stress", "sort", "--set", "max_age=30", "--set", "min_hits=1", *RUN, "-o", "base")
    cli("compare", "base", "sort", "--set", "max_age=3", "--set", "min_hits=1", status=1)
    told = Path("trackproof-compare/summary.md").read_text()
    assert "Where the candidate goes wrong" in told
    assert "has no track" not in told


def test_outputs_that_count_frames_from_zero_take_the_offset_that_is_asked_for(cli):
    cli("track", "sort", "data", "--set", "min_hits=1", "-o", "tracks")
    rows = np.loadtxt(next(Path("tracks").glob("*.txt")), delimiter=",")
    rows[:, 0] -= 1
    np.savetxt("early.txt", rows, "%.3f", ",")
    for given in (("--data", "data"), ("--detections", "data")):
        assert "--offset 1" in cli("compare", "early.txt", "early.txt", *given, status=2).output
        shifted = compared(cli, "early.txt", "early.txt", *given, "--offset", 1)
        right = compared(cli, "tracks", "tracks", *given)
        first, second = (each["changes"][0]["baseline"] for each in (shifted, right))
        assert first == pytest.approx(second, abs=1e-4)
        assert "--offset 1" in shifted["command"]


def test_detections_that_count_frames_from_zero_are_shifted_once(cli):
    rows = np.loadtxt(next(Path("data").rglob("det.txt")), delimiter=",")
    np.savetxt("right.txt", rows, "%.3f", ",")
    rows[:, 0] -= 1
    np.savetxt("early.txt", rows, "%.3f", ",")
    run = "stress", "sort", *RUN, "--data", "data", "--detections"
    cli(*run, "right.txt", "-o", "right")
    cli(*run, "early.txt", "--offset", 1, "-o", "early")
    first, second = (stored(each)["trackers"][0] for each in ("right", "early"))
    assert first["outcomes"] == second["outcomes"]
    assert first["scorecard"]["parts"] == second["scorecard"]["parts"]
    assert compared(cli, "early", "sort")["verdict"] == "same"


def test_velocities_that_the_labels_cannot_judge_are_listed_as_not_tried(cli):
    rows = np.loadtxt(next(Path("data").rglob("gt.txt")), delimiter=",")
    np.savetxt("plain.txt", rows, "%.3f", ",")
    sides = "kinematic", "kinematic", "--geometry", "box", "--only", "operating point"
    real = compared(cli, *sides, "--data", "plain.txt", "--detections", "data")
    assert real["not_tried"][-1].startswith("velocities")
    assert compared(cli, *sides, "--effort", "quick")["not_tried"] == ["faults", "invariants"]
