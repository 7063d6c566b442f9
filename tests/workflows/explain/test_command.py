import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.workflows.explain.scenes import during, seen, walkers, with_gap
from trackproof import TrackerSpec, evaluate, explain, replay, track, write_dataset, write_results
from trackproof.harness.check.cases import Case

pytest_plugins = ["pytester"]

OWN = """
import trackproof

class Own:
    def __init__(self, patience=20, fps=30):
        if patience < 15:
            raise ValueError("too impatient")
        self.step = trackproof.make_tracker("bytetrack", max_age=patience).step
"""
ONCE = """
import trackproof

STEPS = []

class Once:
    def __init__(self, patience=20):
        self.inner = trackproof.make_tracker("bytetrack", max_age=patience)

    def step(self, detections):
        STEPS.append(1)
        if len(STEPS) > 120:
            raise OSError("no licence")
        return self.inner.step(detections)
"""


@pytest.fixture
def data(cli):
    truth, found = with_gap()
    write_dataset("data", [truth], [found])
    return "data"


def test_advice_is_what_a_rerun_gains():
    truth, found = with_gap()
    spec = TrackerSpec("bytetrack", {"max_age": 25})
    explanation = explain(spec, data=truth, detections=found, workers=0)
    best = explanation.advice[0]
    rerun = evaluate(truth, track(TrackerSpec(spec, best.settings)(), found)).combined
    assert rerun["HOTA"] - explanation.hota == pytest.approx(best.gain)
    assert (best.settings["max_age"] >= 40, best.mended, best.broken) == (True, {"long_gap": 1}, 0)


def test_a_tracker_with_no_search_space_has_its_numbers_tried(cli, data):
    Path("own.py").write_text(OWN)
    found = json.loads(
        cli("explain", "own.py:Own", "--data", data, "--workers", 1, "--json").stdout
    )
    assert [list(each["settings"]) for each in found["advice"]] == [["patience"]]
    (error,) = found["errors"]
    assert error.keys() >= {"sequence", "frame", "kind", "track_id", "previous_track_id", "cause"}
    assert found["causes"] == [
        {"name": "long_gap", "count": 1, "cost": pytest.approx(0.05, abs=0.03)}
    ]


def test_a_cluster_gives_the_same_advice(cli, data):
    distributed = pytest.importorskip("distributed")
    words = ["explain", "sort", "--data", data, "--json"]
    local = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, protocol="tcp", **local) as on:
        far = json.loads(cli(*words, "--scheduler", on.scheduler_address).stdout)
    assert far == json.loads(cli(*words, "--workers", 0).stdout)
    assert far["advice"]


def test_without_labels_advice_must_gain_against_every_draw(monkeypatch):
    _, found = with_gap()
    assert explain("bytetrack", detections=found, workers=0).advice
    # Draws in which the gap parts two objects, as the tracker has it.
    parted = track(TrackerSpec("bytetrack")(), found).results
    monkeypatch.setattr(
        "trackproof.workflows.explain.advice.inferred_examples",
        lambda _: [SimpleNamespace(draws=(parted,))],
    )
    assert not explain("bytetrack", detections=found, workers=0).advice


def test_reruns_that_all_fail_are_not_taken_for_no_gain(cli, data):
    Path("own.py").write_text(ONCE)
    said = cli("explain", "own.py:Once", "--data", data, "--workers", 0, status=2).stderr
    assert "failed when it was run again" in said
    assert "no licence" in said


def test_nothing_is_advised_where_nothing_helps():
    explanation = explain("sort", data=walkers(), detections=walkers(), workers=0)
    assert (explanation.advice, explanation.errors, explanation.tried > 3) == ([], [], True)


def test_truth_in_doubt_gives_no_advice(cli):
    write_dataset("few", [walkers(frames=9)], [seen(walkers(frames=9))])
    said = cli("explain", "sort", "--detections", "few").stdout
    assert "undecided" in said
    assert "No other settings were tried" in said


def test_each_switch_plays_and_its_command_saves_a_case(cli, data, visit):
    said = cli("explain", "bytetrack", "--detections", data, "--no-advice").stdout
    assert "There are no labels" in said
    assert "Frame 81: ID 2 becomes 6." in said
    before = (page := Path("trackproof-explain/report.html")).read_bytes()
    tab = visit(page, 390)
    tab.locator("#switch-1 summary").click()
    player = tab.locator("#switch-1 .player")
    assert player.locator(".now text.tracks.marked").all_text_contents() == ["#6"]
    for _ in range(9):
        player.locator("[name=back]").click()
    assert player.locator("output").first.inner_text() == "frame 39"
    assert player.locator(".now text.tracks.marked").all_text_contents() == ["#2"]

    saved = cli(*shlex.split(tab.locator("#switch-1 .command code").inner_text())[1:]).stdout
    again = shlex.split(saved.splitlines()[-1])[1:]
    assert "object A passes from track" in cli(*again, status=1).stdout
    cli(*again, "--set", "max_age=60")
    assert page.read_bytes() == before


def test_a_case_is_small_and_fair_and_pytest_holds_a_tracker_to_it(pytester):
    truth, found = with_gap()
    path = explain("bytetrack", data=truth, detections=found, advise=False).save_case(1)
    scene = Case.load(path).scene
    assert (len(scene), np.diff(scene.frames).max()) == (16, 41)
    blind = TrackerSpec("bytetrack", {"max_age": 60, "birth_score": 0.99})
    assert "No reported track" in replay(path, blind).case.message
    pytester.makepyfile("""
        from trackproof import TrackerSpec
        from trackproof.pytest_plugin import case_tests

        test_old = case_tests("bytetrack")
        test_new = case_tests(TrackerSpec("bytetrack", {"max_age": 60}))
        test_none = case_tests("bytetrack", "misspelt")
    """)
    result = pytester.runpytest_inprocess("-p", "trackproof.pytest_plugin", "-p", "no:trackproof")
    result.assert_outcomes(passed=1, failed=2)


def test_frames_keep_their_numbers_in_a_file_of_every_other_frame(cli, data):
    found = json.loads(
        cli("explain", "sort", "--data", data, "--frames", "1-/2", "--no-advice", "--json").stdout
    )
    assert [(e["since"], e["frame"]) for e in found["errors"]] == [(39, 85)]


def test_names_from_files_stay_text(cli, visit):
    truth = walkers()
    rows = np.c_[truth.frames, truth.boxes].tolist()
    ids = np.where(during(truth, 2, 60), "<img src=x>", truth.ids.astype(str))
    lines = [",".join(map(str, [name, *row])) for name, row in zip(ids, rows, strict=True)]
    Path("out.csv").write_text("\n".join(["id,frame,x1,y1,x2,y2", *lines]))
    assert "becomes <img src=x>" in cli("explain", "out.csv").stdout
    assert "<img src=x>" in visit(Path("trackproof-explain/report.html")).inner_text("main")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sort", "give --detections, or --footage"),
        ("sort --model yolo11n", "--model needs --footage"),
        ("missing.txt", "missing.txt"),
        ("runs/missing", "there is no tracker"),
        ("empty.txt", "nothing to explain"),
        ("out.txt --shrink 1", "needs a TRACKER"),
        ("sort --data data --shrink 9", "there is no switch 9"),
        ("sort --detections data --protocol mot17", "need labels"),
    ],
)
def test_mistakes_are_named(cli, data, words, message):
    write_results("out.txt", [walkers()])
    Path("empty.txt").touch()
    assert message in cli("explain", *words.split(), status=2).stderr


def test_the_experiment_plants_what_it_counts(cli):
    write_dataset("data", [walkers(frames=150)], [seen(walkers(frames=150))])
    planted = json.loads(
        cli("bench", "explain", "bytetrack", "data", "--trials", 1, "--json").stdout
    )
    assert planted["long_gap"]["tracker, labels"] == [1, 1]


def test_long_footage_is_screened_on_a_part_and_confirmed_on_the_whole(monkeypatch):
    monkeypatch.setattr("trackproof.workflows.explain.advice._SCREENING_FRAMES", 100)
    truth, found = with_gap()
    explanation = explain("bytetrack", data=truth, detections=found, workers=0)
    best = explanation.advice[0]
    rerun = evaluate(truth, track(TrackerSpec("bytetrack", best.settings)(), found)).combined
    assert rerun["HOTA"] - explanation.hota == pytest.approx(best.gain)
