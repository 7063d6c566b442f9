"""A sequence with every column in the table goes through every copy and serialiser."""

import dataclasses
import json
import pickle
import sys

import numpy as np
import pytest

import trackproof
from trackproof import Detections, InputError, Sequence, Tracks
from trackproof.core.columns import COLUMNS, FRAME_COLUMNS, INPUT_COLUMNS, TRACK_COLUMNS
from trackproof.formats.writing import write_truth
from trackproof.harness.check.cases import Case
from trackproof.harness.check.recordings import as_scene

ROWS, LENGTH = 6, 3
NAMES = [column.name for column in COLUMNS]
ECHO = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    reply = {"geometry": "point", "velocity_frame": "ground"}
    if message["type"] == "step":
        open(sys.argv[1], "a").write(line)
        reply = json.load(open(sys.argv[2]))
    print(json.dumps(reply), flush=True)
"""


@pytest.fixture
def full():
    rng, columns = np.random.default_rng(0), {}
    for column in COLUMNS:
        shape = [LENGTH if column.per_frame else ROWS, *(size or 2 for size in column.shape)]
        columns[column.name] = (rng.integers(1, 64, shape) / 64).astype(column.dtype)
    steps = np.arange(ROWS)
    plain = {"frames": 1 + steps // 2, "ids": 1 + steps % 2, "classes": 1 + steps % 3}
    return Sequence(**columns | plain | {"times": [0.0, 0.25, 0.75], "ignored": steps == 0})


def assert_same(first, second, names=NAMES):
    for name in names:
        assert getattr(second, name) is not None, name
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


def first_frame_of(full):
    return {name: values[:2] for name, values in full.columns(TRACK_COLUMNS).items()}


def test_the_table_has_every_array_of_a_sequence():
    arrays = {
        each.name
        for each in dataclasses.fields(Sequence)
        if "ndarray" in str(each.type).split("Mapping")[0]
    }
    assert arrays == set(NAMES)


def test_copies_and_selections_keep_every_column(full):
    assert_same(full, pickle.loads(pickle.dumps(full)))
    assert_same(full, full.replace(name="other"))
    assert_same(full, full.select(np.ones(ROWS, bool)))
    clip = full.clip(2, 4)
    for name, values in full.columns().items():
        np.testing.assert_array_equal(
            getattr(clip, name), values[1 if name in FRAME_COLUMNS else 2 :]
        )


def test_a_tracker_is_handed_every_input_as_the_constructor_would(full):
    frame = list(full.steps())[1]
    given = {
        handed: getattr(full, name)[1 if name in FRAME_COLUMNS else slice(2, 4)]
        for name, handed in INPUT_COLUMNS.items()
    }
    assert_same(Detections(**given), frame, given)


def test_a_run_keeps_every_column_that_a_tracker_reports(full):
    class Constant:
        velocity_frame = "ground"

        def step(self, detections):
            return Tracks(**first_frame_of(full), rows=[1, 0])

    results = trackproof.track(Constant(), full).results
    assert_same(full.clip(1, 2), results.clip(1, 2), (*TRACK_COLUMNS, *FRAME_COLUMNS))
    assert results.velocity_frame == "ground"


def test_a_program_is_sent_and_may_return_every_column(full, tmp_path):
    log, reply, script = (tmp_path / name for name in ("log", "reply", "echo.py"))
    script.write_text(ECHO)
    reply.write_text(json.dumps({k: v.tolist() for k, v in first_frame_of(full).items()}))
    velocities = full.velocities.copy()
    velocities[0] = np.nan
    tracker = trackproof.make_tracker(f"exec:{sys.executable} {script} {log} {reply}")
    tracks = trackproof.track(tracker, full.replace(velocities=velocities)).tracks
    sent = json.loads(log.read_text().splitlines()[0])
    assert sent.keys() == {"type", *INPUT_COLUMNS.values()}
    assert sent["velocities"][0] == [None, None]
    assert_same(full.clip(1, 2), tracks.clip(1, 2), TRACK_COLUMNS)
    assert tracks.velocity_frame == "ground"


def test_files_keep_every_column(full, tmp_path):
    # The text of truth has no score, and that of results no mark for rows to ignore.
    write_truth(tmp_path / "gt.txt", full)
    (truth,) = trackproof.read_truth(tmp_path / "gt.txt")
    assert_same(full, truth, set(NAMES) - {"scores"})
    trackproof.write_results(tmp_path / "out.txt", full.replace(velocity_frame="ground"))
    (results,) = trackproof.read_results(tmp_path / "out.txt")
    assert_same(full, results, set(NAMES) - {"ignored"})
    assert results.velocity_frame == "ground"


def test_a_saved_case_keeps_every_column(full, tmp_path):
    Case(invariant="any", message="", scene=full).save(tmp_path / "case.json")
    assert_same(full, Case.load(tmp_path / "case.json").scene)


def test_a_recording_to_check_keeps_every_input(full):
    assert_same(full, as_scene(full), INPUT_COLUMNS)


def test_a_stated_geometry_is_checked_and_shapes_an_empty_list():
    assert Detections([], geometry="cuboid").boxes.shape == (0, 7)
    empty = Sequence(frames=[], ids=[], boxes=[], geometry="point")
    assert empty.replace(boxes=[]).geometry == "point"
    assert empty.replace(boxes=np.empty((0, 7))).geometry == "cuboid"
    with pytest.raises(InputError, match="a point is x, y or x, y, z, not 4 numbers"):
        Sequence(frames=[1], ids=[1], boxes=[[0, 0, 1, 1]], geometry="point")
