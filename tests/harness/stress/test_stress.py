import json
import random
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

import trackproof
from tests.harness.stress.support import MISSES, runs_in, small, write_tracker
from trackproof.clavia.classification import classify
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.execution.running import track
from trackproof.harness.stress.inputs import plan_inputs
from trackproof.harness.stress.plan import Plan
from trackproof.harness.stress.results import OPERATING_POINT, StressResults
from trackproof.harness.stress.swaps import Encounter, encounters, find_swap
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


def test_the_worst_moment_shows_the_switch_that_it_names():
    (clip,) = small("sort").trackers[0].moments
    truth, detections, tracks = clip.sequences()
    assert clip.objects[0] in truth.ids[truth.frames == clip.frame]
    assert clip.track_ids[-1] in tracks.ids[tracks.frames == clip.frame]
    assert f"Object {clip.objects[0]} passes" in clip.caption
    takers = np.array(clip.takers)
    assert (detections.frames[takers[takers >= 0]] == tracks.frames[takers >= 0]).all()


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


def test_finished_cells_are_kept_but_never_for_a_changed_tracker(tmp_path):
    log, source = tmp_path / "log", write_tracker(tmp_path)

    def run(**settings):
        log.unlink(missing_ok=True)
        spec = TrackerSpec(source, {"log": str(log)})
        return small(spec, output=tmp_path / "out", **settings), len(runs_in(log))

    first, runs = run()
    assert runs == 3 * 4 + 1 + 2 * 4
    assert run() == (first, 0)
    assert run(seed=1)[1] == runs
    path = tmp_path / "mine.py"
    path.write_text(path.read_text().replace("MAX_AGE = 30", "MAX_AGE = 1"))
    changed, again = run()
    assert again == runs
    assert changed.trackers[0].outcomes != first.trackers[0].outcomes


def test_the_command_writes_reports_and_fails_on_a_broken_limit(cli, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE % 0.999)
    arguments = "stress", "sort", "--set", "max_age=5", "--workers", 0, "--effort", "quick"
    output = cli(*arguments, "--suite", tmp_path / "suite.toml", status=1).stdout
    assert "HOTA stays above 0.999" in output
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


def test_a_slow_tracker_is_told_of_the_lighter_effort(cli, tmp_path):
    # It interrupts the run at its second cell, by when the estimate has been given.
    (tmp_path / "slow.py").write_text(
        "import time, trackproof\n"
        "class Slow:\n"
        "    steps = 0\n"
        "    def step(self, detections):\n"
        "        Slow.steps += 1\n"
        "        if Slow.steps > 300:\n"
        "            raise KeyboardInterrupt\n"
        "        time.sleep(0.001)\n"
        "        return trackproof.Tracks([], [])\n"
    )
    notices = cli("stress", "slow.py:Slow", "--workers", 0, status=130).stderr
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
