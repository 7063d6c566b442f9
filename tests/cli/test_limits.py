"""Input of an absurd size is refused with its cause, before it costs time or memory."""

import errno
import json
from pathlib import Path

import numpy as np
import pytest

from tests.harness.stress.support import small
from trackproof.core.run import View
from trackproof.core.storage import write_json
from trackproof.harness.stress.report import write_stress_report

READERS = {
    "big.json": [["report"], ["replay", "sort"], ["compare", "sort"]],
    "big.toml": [["simulate"]],
}
# Without its stamp, compare takes JSON for a tracker's output.
STARTS = {"big.json": '{"format": "trackproof-results", "a": ', "big.toml": "a = "}
each_reader = pytest.mark.parametrize(
    ("name", "words"), [(name, words) for name, commands in READERS.items() for words in commands]
)


def save_boxes(frames, ids):
    lefts = 50 * np.asarray(ids)
    rows = [(*row, 10, 40, 90, 1, 1, 1) for row in zip(frames, ids, lefts, strict=True)]
    np.savetxt("boxes.txt", rows, fmt="%d", delimiter=",")
    return "boxes.txt"


@each_reader
def test_a_huge_document_is_not_read(cli, name, words):
    with Path(name).open("wb") as file:
        file.write(STARTS[name].encode())
        file.truncate(2**30 + 1)
    assert "is over the limit of" in cli(words[0], name, *words[1:], status=2).stderr


@each_reader
def test_a_deeply_nested_document_is_bad_input(cli, name, words):
    Path(name).write_text(STARTS[name] + "[" * 100_000)
    assert f"{name} is not valid" in cli(words[0], name, *words[1:], status=2).stderr


@pytest.mark.parametrize("value", ["[" * 10_000, "9" * 10_000], ids=["deep", "long"])
def test_a_setting_that_cannot_be_parsed_is_bad_input(cli, value):
    assert "density" in cli("simulate", "crowd", "--set", f"density={value}", status=2).stderr


@pytest.mark.parametrize(
    ("words", "last_frame"),
    [
        (["check", "sort", "--from"], 1_000_001),
        (["calibrate", "boxes.txt"], 1_000_001),
        (["stress", "sort", "--workers", 0, "--data"], 10**15),
    ],
)
def test_too_many_frames_are_refused(cli, words, last_frame):
    path = save_boxes([1, 2, last_frame], [1, 1, 1])
    assert f"spans {last_frame:,} frames" in cli(*words, path, status=2).stderr


def test_calibrate_refuses_a_crowd_that_no_scene_can_hold(cli):
    path = save_boxes([1] * 2001, range(1, 2002))
    assert "2,001 objects a frame" in cli("calibrate", path, path, status=2).stderr


def test_a_stored_clip_of_an_absurd_shape_is_bad_input(cli):
    small("sort", output="run")
    stored = json.loads(Path("run/results.json").read_text())
    stored["trackers"][0]["moments"][0]["columns"] = 10**30
    Path("results.json").write_text(json.dumps(stored))
    assert "moments.0" in cli("report", "results.json", status=2).stderr


def test_a_case_with_an_absurd_row_is_bad_input(cli):
    scene = {
        "first_frame": 1,
        "length": 1,
        "columns": 2,
        "frames": [1],
        "ids": [0],
        "boxes": [[0, 0]],
    }
    run = {"detections": scene, "tracks": scene, "rows": [10**30], "reported": [True]}
    case = {"invariant": "no_crash", "message": "", "declared": {}, "scene": scene}
    write_json(Path("case.json"), "case", 1, case | {"runs": {"": run | {"view": View.INFERRED}}})
    assert "too large" in cli("replay", "case.json", "kinematic", status=2).stderr


def test_a_disk_that_fills_midway_leaves_no_part_of_a_report(tmp_path, monkeypatch):
    def full_at_the_last(path, content, write=Path.write_bytes):
        if path.suffix == ".csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    results = small("sort")
    monkeypatch.setattr(Path, "write_bytes", full_at_the_last)
    with pytest.raises(OSError, match="No space"):
        write_stress_report(results, tmp_path)
    assert not list(tmp_path.iterdir())
