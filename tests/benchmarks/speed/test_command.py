"""The command where no peer is installed. tests/peers/speed has the peers."""

import json
from pathlib import Path

import numpy as np
import pytest

from trackproof.benchmarks.speed.api import bench_speed
from trackproof.benchmarks.speed.commands import run_python
from trackproof.benchmarks.speed.inputs import CROWDS, available_inputs
from trackproof.benchmarks.speed.machine import installed_version
from trackproof.core.errors import InputError

RESULTS = "trackproof-speed/results.json"


def test_results_are_stored_and_can_be_shown_again(cli):
    only = "--only", "ByteTrack", "--only", "crowd-10"
    document = json.loads(cli("bench", "speed", *only, "--repeats", 2, "--json").stdout)
    [row] = document["rows"]
    assert (row["job"], row["input"], row["rounds"]) == ("bytetrack", "crowd-10", 2)
    assert row["ours"]["quality"] > 0.7
    assert {peer["name"] for peer in row["peers"]} == {"trackforge", "pyxtrackers"}
    for peer in row["peers"]:
        missing = document["versions"][peer["name"]] is None
        assert (peer["absence"] == "not installed") == (peer["seconds"] is None) == missing

    assert json.loads(Path(RESULTS).read_text())["version"] == 1
    assert json.loads(cli("bench", "speed", "--show", RESULTS, "--json").stdout) == document
    assert "| bytetrack " in cli("bench", "speed", "--show", RESULTS, "--format", "markdown").stdout


def test_numpy_is_not_loaded_before_the_process_is_pinned():
    modules = "import sys, trackproof.benchmarks.speed.api, trackproof.benchmarks.speed.report"
    assert run_python("-c", f"{modules}; print('numpy' in sys.modules)").strip() == "False"


def test_our_evaluator_gives_one_figure_in_every_form():
    jobs = ["bytetrack", "eval-compute", "eval-files", "eval-command"]
    rows = bench_speed(only=[*jobs, "crowd-10"], repeats=1).rows
    assert [row.job for row in rows] == jobs
    assert [row.ours.quality for row in rows] == pytest.approx([rows[0].ours.quality] * 4, abs=1e-4)


@pytest.mark.skipif(installed_version("ultralytics") is not None, reason="it would be timed")
def test_a_wait_whose_library_is_missing_is_open(cli):
    shown = cli("bench", "speed", "--only", "stress-wait").stdout
    assert "stress-wait: needs ultralytics." in shown
    assert "Targets: 1 open." in shown


def test_a_public_data_set(fixtures):
    rows = bench_speed(fixtures / "data", only="bytetrack,eval-files,MOT20-01", repeats=1).rows
    tracked, scored = (row.ours.quality for row in rows)
    assert scored == pytest.approx(tracked, abs=1e-4)
    assert tracked > 0.5


@pytest.mark.parametrize("count", CROWDS)
def test_a_crowd_is_as_large_as_its_name(count, tmp_path):
    [truth] = available_inputs(None)[f"crowd-{count}"](tmp_path).truth
    assert np.diff(truth.offsets).mean() == pytest.approx(count, rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "bytetrak"], "Jobs: bytetrack, sort"),
        (["--only", "mot17"], "MOT17 needs a --data folder"),
        (["--only", "gospa,highway"], "none of these jobs"),
        (["--data", "."], "holds none of: MOT17/train"),
    ],
)
def test_bad_choices_are_explained(cli, arguments, message):
    assert message in cli("bench", "speed", *arguments, status=2).stderr


def test_someone_elses_file_is_neither_replaced_nor_shown(cli):
    Path("results.json").write_text("{}")
    assert "write elsewhere" in cli("bench", "speed", "-o", ".", status=2).stderr
    assert "not a trackproof" in cli("bench", "speed", "--show", "results.json", status=2).stderr
    assert Path("results.json").read_text() == "{}"


@pytest.mark.parametrize("arguments", [("-m", "trackproof", "eval"), ("-c", "1 / 0")])
def test_a_process_that_fails_is_not_timed(arguments):
    with pytest.raises(InputError, match="ended with status"):
        run_python(*arguments)
