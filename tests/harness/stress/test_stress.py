import json
import os
import random
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trackproof
from tests.harness.stress.support import MISSES, small, write_tracker
from trackproof.clavia.classification import classify
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.execution.running import track
from trackproof.harness.stress.clips import cut_event, events_of
from trackproof.harness.stress.inputs import plan_inputs
from trackproof.harness.stress.plan import Plan, plan_suite
from trackproof.harness.stress.results import OPERATING_POINT, StressResults
from trackproof.harness.stress.suite import Suite
from trackproof.harness.stress.swaps import Encounter, encounters, find_swap
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.scoring import score_sequence
from trackproof.trackers.loading import TrackerSpec, make_tracker

CLUTTER = {"name": "clutter", "values": [1, 40]}
SUITE = """
seeds = 3
frames = 30
detector = "perfect"
invariants = false
swap = false
axes = ["misses", "speed"]
pairs = [["misses", "speed"]]
limits = [{ metric = "HOTA", above = %s, axis = "misses", up_to = 0.2 }]
"""


def test_a_cell_scores_what_the_parts_score():
    results = small("sort", "bytetrack")
    truth, detections = plan_inputs(Plan.of(results))["misses=0.2"][2].generate()
    for found in results.trackers:
        run = track(make_tracker(found.name), detections)
        expected = score_sequence(truth, run.results).as_dict() | classify(run).counts.as_dict()
        for metric in ("HOTA", "IDF1", "F1_strict"):
            score = found.outcomes["misses=0.2"].scores[metric][2]
            assert score == pytest.approx(expected[metric], abs=1e-4)
        curve = [outcome.estimates["HOTA"].mean for outcome in results.curve(found, "misses")]
        assert curve == sorted(curve, reverse=True)


@pytest.mark.parametrize("tracker", ["deepsort", "botsort", "ab3dmot"])
def test_each_kind_of_tracker_gets_the_input_that_it_needs(tracker):
    (found,) = small(tracker, axes=[]).trackers
    assert not found.failed_cells
    assert found.outcomes[OPERATING_POINT].estimates["HOTA"].mean > 0.3


def test_a_tracker_that_estimates_motion_is_judged_on_it():
    spec = TrackerSpec("kinematic", {"order": 2})
    (found,) = small(spec, geometry="point", axes=[], scenes=["roundabout"]).trackers
    assert {"velocity_error", "acceleration_error", "lag", "NEES"} <= set(found.metrics)
    assert "velocity_error" not in small("sort", axes=[]).trackers[0].metrics


@pytest.mark.parametrize("axis", ["noise", "duplicates", "clutter", "dropped_frames"])
@pytest.mark.parametrize("tracker", ["sort", "ab3dmot"])
def test_every_caption_is_true_of_its_clip(tracker, axis):
    plan = plan_suite(Suite(axes=[axis], seeds=2, frames=60), make_tracker(tracker).geometry)
    *_, inputs = plan_inputs(plan).values()
    truth, detections = inputs[0].generate()
    run = track(make_tracker(tracker), detections)
    events = events_of(truth, run)
    assert events
    for event in events[:: len(events) // 12 + 1]:
        clip = cut_event(truth, run, event)
        shown, found, tracks = clip.sequences()
        takers = np.array(clip.takers, int)
        assert (found.frames[takers[takers >= 0]] == tracks.frames[takers >= 0]).all()
        owners = np.append(found.ids, -2)[takers]
        held = dict(
            zip(
                *(each[owners == event.truth_id] for each in (tracks.frames, tracks.ids)),
                strict=True,
            )
        )
        frames = list(map(int, re.findall(r"\d+", clip.caption.partition("in frame")[2])))
        if event.kind == "switch":
            assert held[clip.frame] == event.track_id
            assert (
                held[max(frame for frame in held if frame < clip.frame)] == event.previous_track_id
            )
        elif event.kind == "miss":
            span = set(range(frames[0], frames[-1] + 1))
            assert span <= set(found.frames[found.ids == event.truth_id]) - held.keys()
        else:
            false = tracks.frames[(tracks.ids == event.track_id) & (owners == -1)]
            assert set(range(frames[0], frames[-1] + 1)) <= set(false)
        # Truth lies under every track that has any. A clip's rounding may cost a close match.
        whole, kept = (
            set(pairs.columns[pairs.similarities > least])
            for each, least in ((truth.clip(*clip.span), 0.53), (shown, 0.47))
            for pairs in [find_pairs(each, tracks)]
        )
        assert whole <= kept


def test_the_swap_found_is_the_first_in_order_of_harshness():
    (found,) = small("bytetrack", axes=[], swap=True).trackers
    tried = list(encounters())[: found.swap_scenes]
    runs = [track(make_tracker("bytetrack"), each.render(Geometry.BOX)[1]) for each in tried]
    assert [bool(find_swap(run)) for run in runs] == [False] * (len(tried) - 1) + [True]
    assert found.swap.caption == str(tried[-1])


@pytest.mark.parametrize("geometry", Geometry)
def test_turning_back_unseen_is_a_swap_and_a_wide_pass_is_none(geometry):
    def swaps(encounter):
        tracker = make_tracker("kinematic", geometry=geometry.value)
        return bool(find_swap(track(tracker, encounter.render(geometry)[1])))

    unseen = Encounter("turn back", hidden=2, noise=0, clearance=0, speed=0.06)
    assert swaps(unseen)
    assert not swaps(unseen._replace(move="pass", clearance=5))


@pytest.mark.parametrize(("fate", "message"), [("raise", "MemoryError"), ("exit", "exit(3)")])
def test_a_cell_that_raises_is_reported(tmp_path, fate, message):
    spec = TrackerSpec(write_tracker(tmp_path), {"fate": fate})
    (found,) = small(spec, axes=[CLUTTER], detector="perfect").trackers
    assert [(key, cell.kind) for key, cell in found.failed_cells] == [("clutter=40", "error")] * 4
    assert message in found.failed_cells[0][1].message
    assert found.breaking_points[0].failed
    assert [(each.axis, each.failed) for each in found.weaknesses] == [("clutter", True)]


def test_a_finished_run_leaves_nothing_for_the_next_to_trust(tmp_path, monkeypatch):
    def from_environment():
        return make_tracker("bytetrack", min_iou=float(os.environ.get("MIN_IOU", 0.2)))

    first = small(from_environment, output=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]
    monkeypatch.setenv("MIN_IOU", "0.99")
    assert (
        small(from_environment, output=tmp_path).trackers[0].outcomes != first.trackers[0].outcomes
    )


@pytest.mark.parametrize(("gate", "notice"), [("0.2", "Resuming"), ("0.9", "starts afresh")])
def test_only_the_same_tracker_resumes_and_the_output_says_so(cli, monkeypatch, gate, notice):
    Path("mine.py").write_text(
        "import os, trackproof\n"
        "def make():\n"
        "    os.environ['LEFT'] = str(left := int(os.environ['LEFT']) - 1)\n"
        "    if not left:\n"
        "        raise KeyboardInterrupt\n"
        "    return trackproof.make_tracker('bytetrack', min_iou=float(os.environ['GATE']))\n"
    )
    Path("suite.toml").write_text("seeds = 3\nframes = 30")
    command = "stress", "mine.py:make", "--suite", "suite.toml", "--only", "misses", "--workers", 0
    monkeypatch.setenv("GATE", "0.2")
    monkeypatch.setenv("LEFT", "10")
    cli(*command, status=130)
    monkeypatch.setenv("GATE", gate)
    resumed, whole = (cli(*command, "--json", *more) for more in ([], ["-o", "whole"]))
    assert notice in resumed.stderr
    assert notice not in whole.stderr
    assert resumed.stdout == whole.stdout


def test_failed_runs_and_parts_replace_no_better_results(cli):
    Path("mine.py").write_text("class Raises:\n    def update(self, boxes):\n        1 / 0\n")
    Path("suite.toml").write_text(SUITE % 0.1)
    options = "--suite", "suite.toml", "--workers", 0, "-o", "base"
    cli("stress", "sort", *options)
    before = {path: path.read_bytes() for path in Path("base").iterdir()}
    assert "base/failed" in cli("stress", "mine.py:Raises", *options, status=1).stdout
    cli("stress", "mine.py:Raises", *options, "--only", "speed", status=1)
    assert "base/part" in cli("stress", "sort", *options, "--only", "speed").stderr
    assert {path: path.read_bytes() for path in before} == before


def test_the_command_writes_reports_and_fails_on_a_broken_limit(cli, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE % 0.999)
    arguments = "stress", "sort", "--set", "max_age=5", "--workers", 0, "--effort", "quick"
    output = cli(*arguments, "--suite", tmp_path / "suite.toml", status=1).stdout
    assert "HOTA stays above 0.999" in output
    assert output.endswith("trackproof compare trackproof-stress sort --set max_age=5\n")
    assert (tmp_path / "trackproof-stress/report.html").exists()
    stored = (tmp_path / "trackproof-stress/results.json").read_text()
    assert str(tmp_path) not in stored

    (tmp_path / "suite.toml").write_text(SUITE % 0.1)
    whole = StressResults.load("trackproof-stress")
    for part in ("speed", "misses,speed", "misses=0.2"):
        command = shlex.split(whole.command(part))[1:]
        document = json.loads(cli(*command, "--workers", 0, "--json").stdout)
        again = StressResults.parse(document, "output").trackers[0].outcomes
        assert 1 < len(again) <= len(whole.conditions)
        assert again == {key: whole.trackers[0].outcomes[key] for key in again}
    assert (tmp_path / "trackproof-stress/results.json").read_text() == stored


def test_a_tracker_that_uses_global_randomness_repeats():
    class Careless:
        def __init__(self):
            self.inner = make_tracker("sort")

        def step(self, detections):
            detections.boxes += 9 * (random.random() + np.random.random())  # noqa: NPY002
            return self.inner.step(detections)

    before = random.getstate()
    first = small(Careless)
    assert random.getstate() == before
    random.random()
    assert small(Careless) == first


def test_a_time_step_with_no_default_is_that_of_the_input(monkeypatch):
    monkeypatch.setenv("STEPS", "")

    def needs_a_step(dt):
        os.environ["STEPS"] += f" {dt:.2g}"
        return make_tracker("sort")

    small(needs_a_step, axes=[{"name": "frame_rate", "values": [10]}])
    assert set(os.environ["STEPS"].split()) >= {"0.033", "0.1"}


def test_a_slow_tracker_is_told_of_the_lighter_effort(cli, tmp_path):
    # It interrupts the run at its second cell, by when the estimate has been given.
    (tmp_path / "slow.py").write_text(
        "import time, trackproof\n"
        "class Slow:\n"
        "    steps = 0\n"
        "    def step(self, detections):\n"
        "        Slow.steps += 1\n"
        "        if Slow.steps > 100:\n"
        "            raise KeyboardInterrupt\n"
        "        time.sleep(0.003)\n"
        "        return trackproof.Tracks([], [])\n"
    )
    Path("suite.toml").write_text("invariants = false\nswap = false")
    command = "stress", "slow.py:Slow", "--suite", "suite.toml", "--workers", 0
    notices = cli(*command, status=130).stderr
    assert re.search(r"about \d+ \w+\. With --effort quick, .* about \d+ ", notices)


def test_stored_results_are_a_suite(tmp_path):
    first = small("sort", output=tmp_path)
    again = trackproof.stress("sort", suite=tmp_path / "results.json", workers=0)
    assert (again.conditions, again.trackers) == (first.conditions, first.trackers)


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "results.json").write_text("{}")
    with pytest.raises(InputError, match="there already"):
        small("sort", output=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("results.json", "{}")
    ]


def test_a_committed_baseline_can_be_renewed(tmp_path):
    small("sort").save(tmp_path / "results.json")
    small("bytetrack", output=tmp_path)
    assert StressResults.load(tmp_path).trackers[0].name == "bytetrack"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sort", "ab3dmot"], "different shapes"),
        (["sort", "--set", "maxage=3"], "maxage"),
        (["sort", "--only", "mises"], "misses"),
        (["sort", "--geometry", "cuboid"], "follows box shapes"),
        (["sort", "--timeout", "nan"], "timeout"),
    ],
)
def test_bad_input_is_refused(cli, arguments, message):
    assert message in cli("stress", *arguments, "--workers", 0, status=2).output


def test_trackers_of_one_name_are_told_apart():
    spec = TrackerSpec("sort", {"max_age": 2})
    results = small(spec, replace(spec, settings={"max_age": 9}), axes=[])
    assert [each.name for each in results.trackers] == ["sort max_age=2", "sort max_age=9"]


def test_annotations_in_one_file_stand_in_for_scenes(tmp_path):
    rows = [f"{f},{k},{100 * k + 2 * f},50,40,90,1,1,1" for f in range(1, 121) for k in (1, 2, 3)]
    (tmp_path / "gt.txt").write_text("\n".join(rows))
    results = small("bytetrack", data=tmp_path / "gt.txt", detector="perfect", seeds=3)
    start = results.conditions[OPERATING_POINT]
    assert (start.frames, start.boxes) == (120, 360)
    assert results.trackers[0].outcomes[OPERATING_POINT].estimates["IDF1"].mean > 0.95
    with pytest.raises(InputError, match="no axis density"):
        small("bytetrack", data=tmp_path / "gt.txt", axes=["density"])


@pytest.mark.parametrize(
    ("tracker", "data", "detections", "geometry"),
    [
        ("bytetrack", "MOT17/train", None, "box"),
        ("deepsort", "MOT17/train", "MOT17/train", "box"),
        ("ab3dmot", "kitti", "kitti/detections/pointrcnn", "cuboid"),
    ],
)
def test_public_data_sets(fixtures, tracker, data, detections, geometry):
    real = detections and fixtures / "data" / detections
    results = small(tracker, data=fixtures / "data" / data, detections=real, axes=[MISSES])
    assert (results.geometry, results.calibrated) == (geometry, bool(detections))
    start, _, end = (
        each.estimates["HOTA"].mean for each in results.curve(results.trackers[0], "misses")
    )
    assert start > max(0.3, end + 0.1)
