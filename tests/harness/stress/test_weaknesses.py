import pytest

from trackproof.benchmarks.realism.planted import (
    DESIGNED_ON,
    HELD_OUT,
    SOUND,
    Counting,
    Diagnosis,
    planted_report,
    planted_tracker,
)
from trackproof.harness.compare.api import compare
from trackproof.harness.stress.api import stress
from trackproof.harness.stress.figures import errors
from trackproof.harness.stress.findings import tracker_findings
from trackproof.harness.stress.results import OPERATING_POINT
from trackproof.trackers.loading import TrackerSpec

AXES = ["noise", "gaps", "score_dips", "camera_motion"]
PLANTS = {
    "ignores warps": "camera_motion",
    "gate of IoU 0.5": "noise",
    "no stage for low scores": "score_dips",
}


def swept(*plants, only=AXES, **settings):
    trackers = [planted_tracker((DESIGNED_ON | HELD_OUT | SOUND)[name]) for name in plants]
    return stress(*trackers, only=only, workers=0, **{"effort": "quick"} | settings)


@pytest.fixture(scope="module")
def results():
    return swept(*PLANTS, "the reference for box shapes")


def test_each_tracker_has_its_own_weakness_and_the_reference_has_none(results):
    found = [[each.axis for each in tracker.weaknesses] for tracker in results.trackers]
    assert found == [*([axis] for axis in PLANTS.values()), []]


def test_the_reference_is_not_ranked_against_itself(results):
    texts = [[each.text for each in tracker_findings(results, t)] for t in results.trackers]
    assert ["It scores just as the reference does." in each for each in texts] == [0, 0, 0, 1]


def test_the_bars_of_errors_are_of_the_same_scenes():
    results = swept("ignores warps", only=["lookalikes"])
    assert all(len(set(each.values)) == 1 for each in errors(results, results.trackers[0]).series)


def test_seeds_go_where_the_answer_is_open(results):
    weak, *_, sound = results.trackers
    assert weak.outcomes["camera_motion=3"].runs == len(results.seeds)
    others = {each.runs for key, each in sound.outcomes.items() if key != OPERATING_POINT}
    assert others == {4}


def test_the_search_finds_the_breaking_point_of_a_whole_sweep_with_fewer_levels():
    ladders = {"misses": [0.1, 0.2, 0.35, 0.5, 0.7], "duplicates": [0.02, 0.05, 0.15, 0.3, 0.5]}
    axes = [{"name": name, "values": values} for name, values in ladders.items()]
    sound, settings = "the reference for box shapes", {"only": ladders, "effort": "default"}
    searched, whole = swept(sound, **settings), swept(sound, **settings, axes=axes)
    found, expected = (
        {each.axis: each.value for each in results.trackers[0].breaking_points}
        for results in (searched, whole)
    )
    assert found == pytest.approx(expected, rel=0.05)
    assert None not in found.values()
    assert len(searched.conditions) < len(whole.conditions) - 2


def test_the_command_of_one_tracker_has_the_levels_that_another_needed(results):
    words = results.command("camera_motion", results.trackers[-1]).split()
    only = [word for word in words if word.startswith("camera_motion=")]
    alone = swept("the reference for box shapes", only=only)
    curves = (each.curve(each.trackers[-1], "camera_motion") for each in (results, alone))
    assert next(curves) == next(curves)


def test_further_seeds_and_levels_stop_at_the_most_steps(monkeypatch):
    def steps():
        before = Counting.steps
        stress(TrackerSpec(Counting, {"name": "sort"}), only=["misses", "noise"], workers=0)
        return Counting.steps - before

    assert steps() > 6000
    monkeypatch.setattr("trackproof.harness.stress.plan.MOST_STEPS", 6000)
    assert 4000 < steps() <= 6000


def test_the_reference_follows_a_detector_with_low_scores():
    low = {"high_score": 0.2, "birth_score": 0.24, "low_score": 0.04, "camera_motion": False}
    tracker, faults = TrackerSpec("botsort", low), {"scores.levels": (0.3, 0.35, 0.4)}
    results = stress(
        tracker, detector="perfect", faults=faults, only="camera_motion=3", seeds=8, workers=0
    )
    assert "birth_score=0.2" in results.reference
    assert [each.axis for each in results.trackers[0].weaknesses] == ["camera_motion"]


def test_a_weakness_is_the_same_alone_at_any_effort_and_however_far_it_is_swept(results):
    further = {"name": "noise", "values": [0.13, 0.6]}
    for settings in ({"effort": "default"}, {"axes": [further]}):
        (alone,) = swept("gate of IoU 0.5", only=["noise"], **settings).trackers
        assert alone.weaknesses == results.trackers[1].weaknesses
        assert alone.moments == results.trackers[1].moments


def test_perfect_association_is_perfect_on_perfect_detections():
    (found,) = swept("ignores warps", only=["clutter"], detector="perfect", seeds=2).trackers
    assert {each.perfect.mean("HOTA") for each in found.outcomes.values()} == {1}


def test_a_level_is_labelled_with_all_that_was_missed():
    results = swept("ignores warps", only=["misses=0.2"], seeds=4, detector="mot17-frcnn")
    start, there = (each.measured["missed"] for each in results.conditions.values())
    assert start > 0.3
    assert there == pytest.approx(1 - 0.8 * (1 - start), abs=0.02)
    assert results.describe("misses=0.2") == f"missed detections ({there:.0%} missed in all)"


def test_results_whose_seeds_vary_can_be_a_baseline(results):
    stored = results.but(trackers=results.trackers[:1])
    again = compare(stored, planted_tracker(DESIGNED_ON["ignores warps"]), workers=0)
    assert again.verdict == "same"


def test_every_planted_slip_runs_and_is_marked_by_the_axis_that_comes_first():
    for shape in ("box", "cuboid"):
        plants = (DESIGNED_ON | HELD_OUT).items()
        slips = [name for name, plant in plants if plant.slip and plant.geometry == shape]
        assert swept(*slips, only=["dropped_frames=0.3"], seeds=2, frames=20).holds
    diagnoses = [
        Diagnosis("designed on", "ignores warps", "quick", {"camera_motion": 0.1, "noise": 0.05}),
        Diagnosis("designed on", "keeps the best 14", "quick", {"noise": 0.1, "density": 0.05}),
        Diagnosis("designed on", "stiff velocity", "quick", {}),
        Diagnosis("sound", "with appearance", "quick", {}),
    ]
    text = planted_report(diagnoses, {}).terminal()
    assert "Designed on, quick: 1 of 3 right" in text
    assert "Sound, quick: 1 of 1 right" in text


def test_a_loss_that_the_reference_shares_is_told_but_is_no_weakness():
    results = swept("the reference for box shapes", only=["duplicates=0.5", "misses=0.5"])
    (found,) = results.trackers
    assert found.weaknesses == []
    texts = [each.text for each in tracker_findings(results, found)]
    assert "Like the reference, it loses much under duplicates." in texts
