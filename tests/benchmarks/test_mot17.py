"""The ladder on imported detections, warps and embeddings, which needs no vision library."""

import json
from statistics import median

import numpy as np
import pytest
from scipy.stats import ttest_rel

import trackproof
from trackproof import InputError, TrackerSpec, bench_mot17, evaluate, track_dataset
from trackproof.benchmarks.mot17.ladder import RUNGS, STEPS
from trackproof.benchmarks.mot17.results import LadderStudy
from trackproof.execution.workers import Workers
from trackproof.trackers.botsort import FUSION_SPACE
from trackproof.workflows.tuning.search import search
from trackproof.workflows.tuning.split import Split

CMC = next(step for step in STEPS if step.rung == "botsort-cmc")


def write_scenes(folder, motions, **columns):
    faults = trackproof.Faults().changed({"position.std": 0.12, "misses.rate": 0.3})
    truth, found = [], []
    for seed, (name, motion) in enumerate(motions.items()):
        scene = trackproof.load_scene("crowd", duration=6, camera_motion=motion, distinctness=0.9)
        each = trackproof.simulate(scene, seed)
        if each.warps is None:
            each = each.replace(warps=[np.eye(2, 3)] * each.length)
        truth.append(each.replace(name=name))
        found.append(trackproof.apply_faults(truth[-1], faults, seed).replace(**columns))
    trackproof.write_dataset(folder, truth, found)
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("data"), {"a": 0, "b": 0, "c": 2, "d": 2})


def run(data, cache, **options):
    embedders = {"osnet": "imported", "resnet": "imported"}
    return bench_mot17(data, **{"trials": 12, "cache": cache, **embedders} | options)


@pytest.fixture(scope="module")
def study(data, tmp_path_factory):
    return run(data, tmp_path_factory.mktemp("cache"))


def hota(data, tracker, settings, **options):
    results = [each.results for each in track_dataset(TrackerSpec(tracker, settings), data)]
    return evaluate(data, results, **options).combined["HOTA"]


def test_every_cell_is_what_track_and_eval_give(data, study):
    assert study.not_run == {}
    for name, rung in RUNGS.items():
        (cell,) = (value for (on, _), value in study.values(name).items() if on == "c")
        assert cell == pytest.approx(hota(data, rung.tracker, study.settings[name], sequences="c"))
    pooled = hota(data, "bytetrack", {}, sequences="b,c,d")
    assert study.pooled_hota("bytetrack", "held_out", "plain", False) == pytest.approx(pooled)


def test_tuned_appearance_settings_reach_botsort(data, study):
    thresholds, fusion = (study.tuning.searches[name].settings for name in ("bytetrack", "fusion"))
    assert fusion.keys() == FUSION_SPACE.keys()
    assert thresholds
    for name in ("botsort-osnet", "botsort-both"):
        inherited = thresholds | RUNGS[name].switches
        scored = study.pooled_hota(name, "all", "plain", True)
        assert scored == pytest.approx(hota(data, "botsort", inherited | fusion))
        assert scored != pytest.approx(hota(data, "botsort", inherited))


def test_tuning_sees_only_the_last_quarter_of_one_sequence(data, study, tmp_path):
    tuning = study.tuning
    assert (tuning.sequence, tuning.first_frame, tuning.last_frame) == ("a", 136, 180)
    assert [video.name for video in study.videos if video.held_out] == ["b", "c", "d"]
    found = trackproof.read_detections(data)
    seen = [each.select((each.frames >= 136) & (each.name == "a")) for each in found]
    trackproof.write_dataset(tmp_path / "cut", trackproof.read_truth(data), seen)
    assert run(tmp_path / "cut", tmp_path).tuning == tuning


def test_the_split_is_measured_and_gains_are_paired(study):
    assert [video.name for video in study.videos if video.belongs_to("moving")] == ["c", "d"]
    assert study.gain(CMC, "static").mean == 0
    assert study.gain(CMC, "moving").mean > 0.01
    after, before = (list(study.values(rung).values()) for rung in (CMC.rung, CMC.base))
    gain, interval = study.gain(CMC), ttest_rel(after, before).confidence_interval()
    assert (gain.mean - gain.margin, gain.mean + gain.margin) == pytest.approx(tuple(interval))


def test_a_rung_without_its_input_is_not_run(cli, tmp_path):
    write_scenes(tmp_path / "bare", {"a": 1}, warps=None, embeddings=None)
    arguments = "bench", "mot17", "bare", "--trials", 2, "--osnet", "imported"
    stored = json.loads(cli(*arguments, "--json").stdout)
    assert {cell["rung"] for cell in stored["cells"]} == {"bytetrack", "control"}
    assert "a has no images" in stored["not_run"]["botsort-cmc"]
    assert "came without them" in stored["not_run"]["deepsort-osnet"]
    assert "--resnet" in stored["not_run"]["deepsort-resnet"]
    assert [video["name"] for video in stored["videos"] if video["held_out"]] == [
        "a, frames 1 to 135"
    ]
    assert "Not run: rung 2." in cli(*arguments).stdout


def test_the_same_seed_gives_the_same_study(data, study, tmp_path):
    assert run(data, tmp_path) == study


def test_the_report_is_rebuilt_from_the_stored_results(cli, study, tmp_path):
    trackproof.write_ladder_report(study, tmp_path / "first")
    assert LadderStudy.load(tmp_path / "first/results.json") == study
    cli("report", "first", "-o", "second")
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        for name in ("first", "second")
    )
    assert first == second
    assert f"{study.mean('botsort-both'):.3f}".encode() in first["tables.md"]


@pytest.mark.parametrize("name", ["results.json", "tables.md"])
def test_other_files_are_never_replaced(cli, data, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert "write elsewhere" in cli("bench", "mot17", data, "-o", ".", status=2).output
    assert (tmp_path / name).read_text() == "{}"


def test_mistakes_are_named(data, tmp_path):
    with pytest.raises(InputError, match="--model needs footage"):
        run(data, tmp_path, models=["yolo11n"])
    with pytest.raises(InputError, match="no sequence z to tune on"):
        run(data, tmp_path, tune_on="z")
    with pytest.raises(InputError, match="a name of its own"):
        run(data, tmp_path, detections=[data, data])


def test_on_mot17_the_split_is_the_published_one_and_warps_help(fixtures, tmp_path):
    mot17 = fixtures / "data/MOT17"
    study = bench_mot17(mot17 / "train", camera_motion=mot17 / "camera-motion", cache=tmp_path)
    static = [video.name[:8] for video in study.videos if video.belongs_to("static")]
    assert static == ["MOT17-02", "MOT17-04", "MOT17-09"]
    assert study.protocols == ["plain", "mot17"]
    assert study.gain(CMC, "moving").mean > 0.01


def test_tuned_botsort_beats_the_best_peer_by_two_points(fixtures):
    """trackforge's ByteTrack has 0.5008 on the same six sequences. Run with -s for the figures."""
    data, warps = fixtures / "data/MOT17/train", fixtures / "data/MOT17/camera-motion"
    (truth, found), *others = trackproof.read_detection_pairs(data, data, camera_motion=warps)
    quarter = Split.of_pairs([(truth.clip(451, 601), found.clip(451, 601))], [], "plain")

    def held_out(tracker):
        results = [trackproof.track(tracker(), each).results for _, each in others]
        return round(evaluate([each for each, _ in others], results).combined["HOTA"], 4)

    tuned = [search(TrackerSpec("botsort"), quarter, Workers(0), seed=s).tracker for s in range(5)]
    moved = [held_out(each) for each in tuned]
    still = [held_out(TrackerSpec(each, {"camera_motion": False})) for each in tuned]
    print(f"\nwith warps {moved}\nwithout {still}")
    assert median(moved) > 0.5008 + 0.02
    assert median(moved) > median(still)
