import json
import re
import shutil

import numpy as np
import pytest

from tests.formats.samples import save, walkers
from tests.trackers.walkers import dancing, detections_of, straight, written
from trackproof import (
    InputError,
    Sequence,
    TrackerSpec,
    evaluate,
    make_tracker,
    track_dataset,
    tune,
)
from trackproof.execution.workers import Workers
from trackproof.formats.writing import write_dataset
from trackproof.simulator.datasets import simulate_dataset
from trackproof.workflows.tuning.report import tuning_report
from trackproof.workflows.tuning.search import search
from trackproof.workflows.tuning.split import Split

USERS_TRACKER = """
import os
import trackproof

class Mine:
    search_space = {"memory": (0, 20)}

    def __init__(self, memory=0, mood="calm"):
        if mood == "fatal":
            os._exit(3)
        self.step = trackproof.make_tracker("sort", max_age=memory, min_hits=1).step
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    changes = {"duration": 3, "bursts.rate": 0.2}
    write_dataset(
        folder, *zip(*simulate_dataset("crossing", "perfect", changes, range(3)), strict=True)
    )
    return folder


def test_the_file_holds_the_settings_that_scored_what_it_says(cli, data):
    printed = cli("tune", "sort", "--data", data, "--trials", 8, "--workers", 0, "--json")
    tuned = json.loads(printed.stdout)
    assert (tuned["tuning"]["on"], tuned["held_out"]["on"]) == (
        "crossing-0, crossing-2",
        "crossing-1",
    )
    assert tuned["held_out"]["after"]["HOTA"] > tuned["held_out"]["before"]["HOTA"] + 0.05
    assert make_tracker("tuned.toml").settings.max_age == tuned["settings"]["max_age"]
    results = [run.results for run in track_dataset("tuned.toml", data)]
    scored = evaluate(data, results).sequences["crossing-1"]
    assert scored["HOTA"] == pytest.approx(tuned["held_out"]["after"]["HOTA"])


def test_neither_resuming_nor_workers_change_the_outcome(data, tmp_path):
    whole = tune("bytetrack", data=data, trials=13, workers=2)
    tune("bytetrack", data=data, trials=11, workers=0, studies=tmp_path)
    (stored,) = tmp_path.iterdir()
    resumed = tune("bytetrack", data=data, trials=13, workers=0, studies=tmp_path)
    assert resumed.as_dict() == whole.as_dict()
    assert [stored] == list(tmp_path.iterdir())


def test_stored_trials_are_reused_for_the_same_tracker_only(data, tmp_path):
    def attempts(**settings):
        spec = TrackerSpec("sort", settings)
        return tune(spec, data=data, trials=1, workers=0, studies=tmp_path).attempts

    attempts()
    (stored,) = tmp_path.iterdir()
    study = json.loads(stored.read_text())
    study["attempts"][0]["score"] = -7
    stored.write_text(json.dumps(study))
    assert attempts()[0].score == -7
    (other,) = attempts(min_hits=2)
    assert other.score > 0
    assert "min_hits" not in other.settings


def test_a_users_tracker_brings_its_space_or_is_given_one_and_may_crash(cli, data, tmp_path):
    (tmp_path / "mine.py").write_text(USERS_TRACKER)
    assert tune("mine.py:Mine", data=data, trials=3, workers=0).settings["memory"] > 0
    space = ["--search", "memory=1:30:log", "--search", "mood=calm,fatal"]
    printed = cli("tune", "mine.py:Mine", "--data", data, "--trials", 3, "--workers", 1, *space)
    assert "its process died" in printed.stdout
    assert TrackerSpec("tuned.toml").defaults()["mood"] == "calm"


def test_a_suite_is_tuned_on_and_other_seeds_are_held_out(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('seeds = 2\nframes = 40\npairs = []\naxes = [{name="misses", values=[0.5]}]')
    tuned = tune("ab3dmot", suite=suite, objective="f1_strict", trials=6, workers=0)
    before, after = (tuned.scores["tuning"][when]["F1_strict"] for when in ("before", "after"))
    assert before < after == max(attempt.score or 0 for attempt in tuned.attempts)
    assert tuned.scores["held_out"]["before"]["F1_strict"] != before


def test_a_lone_sequence_is_split_in_time(data):
    tuned = tune(
        "sort", data=data, sequences="crossing-0", objective="F1_strict", trials=1, workers=0
    )
    assert tuned.sources["held_out"] == "crossing-0 (frames 61 to 90)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "speed"}, "there is no metric speed"),
        ({"hold_out": "elsewhere"}, "some, but not all"),
        ({"space": {"max_age": (9, 1)}}, "cannot search max_age"),
        ({"space": {"max_ages": (1, 9)}}, "every trial failed.*no setting max_ages"),
        ({"trials": 10**6}, "1 to 10,000"),
    ],
)
def test_what_cannot_be_searched_is_refused(data, arguments, message):
    with pytest.raises(InputError, match=message):
        tune("sort", **{"data": data, "trials": 2, "workers": 0} | arguments)


@pytest.mark.parametrize("name", ["mine.py", "pyproject.toml", "broken.toml", "new.yaml"])
def test_only_saved_settings_are_replaced_and_the_rest_is_refused_first(cli, tmp_path, name):
    files = {"mine.py": "x = 1", "pyproject.toml": "[project]", "broken.toml": "["}
    for each, text in files.items():
        (tmp_path / each).write_text(text)
    assert name in cli("tune", "sort", "-o", name, status=2).stderr
    with pytest.raises(InputError, match=name):
        TrackerSpec("sort").save(name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_starting_settings_are_not_overwritten(cli):
    TrackerSpec("bytetrack").save("tuned.toml")
    TrackerSpec("sort").save("tuned.toml")
    assert "holds the starting settings" in cli("tune", "tuned.toml", status=2).stderr


def test_annotations_do_not_stand_in_for_detections(data, tmp_path):
    shutil.copy(data / "crossing-0/gt/gt.txt", tmp_path / "walk.txt")
    for alone in (tmp_path, tmp_path / "walk.txt", data / "crossing-0/gt"):
        with pytest.raises(InputError, match=r"--detections, or .* --detector"):
            tune("sort", data=alone, trials=1, workers=0)


def test_whole_ends_search_floats_where_the_setting_is_one(data):
    space = {"min_iou": (0, 1), "max_age": (1, 9)}
    (attempt,) = tune("sort", data=data, space=space, trials=1, workers=0).attempts
    assert 0 < attempt.settings["min_iou"] < 1
    assert isinstance(attempt.settings["max_age"], int)
    with pytest.raises(InputError, match="max_age is both fixed and searched"):
        tune(TrackerSpec("sort", {"max_age": 3}), data=data, space=space, workers=0)


def test_the_offset_that_a_message_offers_can_be_given(cli, tmp_path):
    save(tmp_path / "gt.txt", walkers())
    save(tmp_path / "det.txt", walkers(range(12)))
    given = ["gt.txt", "--detections", "det.txt"]
    for command in (["tune", "sort", "--workers", 0, "--trials", 1, "--data"], ["clavia", "sort"]):
        assert "--offset 1" in cli(*command, *given, status=2).stderr
        assert re.search(r"\b(1\.0000|100\.00)\b", cli(*command, *given, "--offset", 1).stdout)


def test_kitti_3d_is_scored_as_eval_scores_it(fixtures):
    kitti = fixtures / "data/kitti"
    tuned = tune("ab3dmot", data=kitti, sequences="0012,0014", trials=1, workers=0)
    (run,) = track_dataset("ab3dmot", kitti, sequences="0014")
    scored = evaluate(kitti, run.results).combined
    for key in ("HOTA", "IDF1"):
        assert tuned.scores["held_out"]["before"][key] == pytest.approx(scored[key], abs=1e-12)


def test_a_tracker_with_no_space_is_offered_options_that_work(cli, data, tmp_path):
    (tmp_path / "plain.py").write_text(
        "import trackproof\n"
        "class Plain:\n"
        "    def __init__(self, min_iou=0.6, max_age=5, name='a'):\n"
        "        self.step = trackproof.make_tracker('sort', min_iou=min_iou, max_age=max_age).step"
    )
    command = ["tune", "plain.py:Plain", "--data", data, "--trials", 2, "--workers", 0]
    offered = cli(*command, status=2).stderr.partition("what to try: ")[2].split()
    assert offered == ["--search", "min_iou=0.2:1", "--search", "max_age=1:15"]
    assert "failed" not in cli(*command, *offered).stdout


def test_an_error_is_lowered_without_giving_up_tracking(data):
    space = {"max_age": [0, 30], "min_score": [0.0, 2.0]}
    tuned = tune("sort", data=data, objective="switches", space=space, trials=8, workers=0)
    before, after = tuned.scores["tuning"].values()
    assert tuned.settings == {"max_age": 30, "min_score": 0.0}
    assert 0 < after["switches"] < before["switches"]


def test_an_objective_of_ones_own_is_lowered_if_it_says_so(data):
    def identities(truth, tracks):
        return len(set(tracks.ids))

    identities.lower_is_better = True
    space = {"max_age": [0, 30]}
    tuned = tune("sort", data=data, objective=identities, space=space, trials=4, workers=0)
    assert tuned.settings == {"max_age": 30}


def test_without_labels_it_finds_what_the_labels_would_and_says_so(cli, data, tmp_path):
    for sequence in data.iterdir():
        (tmp_path / "found").mkdir(exist_ok=True)
        shutil.copy(sequence / "det" / "det.txt", tmp_path / "found" / f"{sequence.name}.txt")
    options = "--search", "max_age=0,1,40", "--trials", 6, "--workers", 0
    assert "hindsight's tracks" in cli("tune", "sort", "--detections", "found", *options).output
    labelled = tune("sort", data=data, space={"max_age": [0, 1, 40]}, trials=6, workers=0)
    assert TrackerSpec("tuned.toml").defaults()["max_age"] == labelled.settings["max_age"] == 40
    assert 'truth = "inferred"' in (tmp_path / "tuned.toml").read_text()
    assert labelled.as_dict()["truth"] == "annotated"


def test_nothing_is_tuned_where_hindsight_is_in_doubt(cli, tmp_path):
    path = written(tmp_path / "det.txt", detections_of(dancing()))
    assert "undecided" in cli("tune", "sort", "--detections", path, status=2).stderr
    assert not (tmp_path / "tuned.toml").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track_buffer: 3", "names no tracker"),
        ("- 1", "names no tracker"),
        ("a: [", "not valid YAML"),
        ("tracker_type: !!python/name:os.system", "not valid YAML"),
        ("tracker_type: bytetrack\ntrack_buffer: [1, 2]", "track_buffer needs a single value"),
    ],
)
def test_yaml_that_is_no_librarys_settings_is_refused(tmp_path, text, message):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        make_tracker(path)


@pytest.fixture
def searched(monkeypatch):
    """A search of `sort` on pairs, and the steps that it took."""
    steps, plain = [], Sequence.steps
    monkeypatch.setattr(Sequence, "steps", lambda self: steps.append(self.length) or plain(self))

    def run(pairs, held_out=(), space=None, **options):
        steps.clear()
        space = space or {"max_age": (1, 12), "min_iou": (0.3, 0.9)}
        split = Split.of_pairs(pairs, list(held_out))
        return search(TrackerSpec("sort"), split, Workers(0), space=space, **options), sum(steps)

    return run


def gappy(seed, length=120, count=25, gap=8, noise=0.5):
    paths = straight(count, length, seed) + 1000 * np.arange(count)[:, None, None]
    seen = (np.arange(length) + 7 * np.arange(count)[:, None]) % 50 >= gap
    truth = detections_of(paths, noise=0, name=f"walk-{seed}")
    return truth, detections_of(paths, seen, noise, seed=seed, name=f"walk-{seed}")


def test_trials_that_trail_are_dropped_and_the_winner_has_seen_everything(searched):
    pairs = [gappy(seed, noise=2) for seed in range(8)]
    (raced, steps), (plain, all_steps) = (searched(pairs, trials=16, racing=x) for x in (1, 0))
    assert steps < 0.7 * all_steps
    assert any(each.was_dropped for each in raced.attempts)
    after = raced.scores["tuning"]["after"]["HOTA"]
    assert after == max(each.score or 0 for each in raced.attempts)
    assert after > plain.scores["tuning"]["after"]["HOTA"] - 0.005


def test_a_race_resumes_in_the_middle_of_a_round(searched, tmp_path):
    pairs = [gappy(seed, 60, 45) for seed in range(4)]
    whole, _ = searched(pairs, trials=14)
    searched(pairs, trials=13, studies=tmp_path)
    resumed, _ = searched(pairs, trials=14, studies=tmp_path)
    assert any(each.was_dropped for each in whole.attempts)
    assert resumed.as_dict() == whole.as_dict()


def test_settings_that_come_up_again_are_not_run_again(searched):
    _, steps = searched([gappy(0, count=3)], space={"max_age": [2, 30]}, trials=12)
    assert steps == 3 * 120


def test_a_long_sequence_is_raced_in_pieces(searched):
    tuned, steps = searched([gappy(0, 7200, 2)], trials=4)
    assert tuned.sources["tuning"] == "walk-0, cut into minutes"
    assert steps < 5 * 7200


def test_a_gain_that_the_held_out_data_outweighs_is_not_taken(searched):
    truth, found = gappy(1, gap=0)
    jumpy = np.random.default_rng(0).normal(0, 6, (len(found), 1)) * [1, 0, 1, 0]
    held_out = [(truth, found.replace(boxes=found.boxes + jumpy))]
    space = {"max_age": [30], "min_iou": [0.8]}
    assert searched([gappy(0, count=3)], space=space, trials=1)[0].settings
    tuned, _ = searched([gappy(0, count=3)], held_out, space, trials=1)
    assert (tuned.settings, tuned.overfitted) == ({}, True)
    assert "starting settings stay" in " ".join(tuning_report(tuned).terminal().split())


def test_with_nothing_held_out_it_tunes_on_everything(data):
    tuned = tune("sort", data=data, hold_out="None", trials=1, workers=0)
    assert (list(tuned.scores), tuned.sources["tuning"].count("crossing")) == (["tuning"], 3)
