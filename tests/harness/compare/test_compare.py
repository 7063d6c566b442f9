import json
import shlex
from types import SimpleNamespace

import numpy as np
import pytest

import trackproof
from tests.harness.stress.support import MISSES, SMALL, small, write_tracker
from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections, Tracks
from trackproof.harness.compare.api import compare
from trackproof.harness.compare.results import Comparison
from trackproof.harness.stress.api import stress
from trackproof.trackers.loading import TrackerSpec, make_tracker

OPERATING = {"axes": [], "invariants": False, "workers": 0}
FORGETFUL = TrackerSpec("bytetrack", {"max_age": 1})
SUITE = SMALL | {
    "seeds": 8,
    "frames": 60,
    "detector": "perfect",
    "axes": [MISSES, "speed"],
    "effort": "quick",
}


@pytest.fixture(scope="module")
def baseline():
    return stress("bytetrack", **SUITE)


class Choking:
    """ByteTrack, which drops any frame in which most scores are low."""

    def __init__(self):
        self.inner = make_tracker("bytetrack")

    def step(self, frame):
        choked = len(frame) > 15 and np.median(frame.scores) < 0.6
        return self.inner.step(Detections(frame.boxes[:0]) if choked else frame)


def names(changes):
    return {change.name for change in changes}


def test_an_unchanged_tracker_passes(baseline):
    comparison = compare(baseline, "bytetrack", workers=0)
    assert {change.difference for change in comparison.changes} == {(0, 0, 0)}
    assert (comparison.verdict, comparison.status) == ("same", 0)


def test_a_change_that_hurts_under_one_fault_is_caught_there(baseline):
    comparison = compare(baseline, FORGETFUL, workers=0)
    assert names(comparison.regressions) == {"misses"}
    assert comparison.partings[0].candidate.condition.startswith("misses=")
    assert comparison.partings[0].baseline is None

    reverse = compare(comparison.candidate, baseline, workers=0)
    assert names(reverse.improvements) == names(comparison.regressions)
    assert names(reverse.regressions) == names(comparison.improvements)
    assert not compare(baseline, comparison.candidate, tolerance=0.9, workers=0).regressed
    assert not compare(baseline, comparison.candidate, only="speed", workers=0).regressed


def test_two_live_trackers_are_shown_where_they_part():
    parting = compare("bytetrack", FORGETFUL, **SUITE).partings[0]
    assert parting.baseline.truth == parting.candidate.truth
    assert parting.baseline.tracks != parting.candidate.tracks
    assert len(parting.baseline.track_ids) == 1 < len(parting.candidate.track_ids)


def test_a_new_failure_is_a_regression_though_no_mean_moves(tmp_path):
    source = write_tracker(tmp_path)
    old = small(source, detector="perfect", axes=[{"name": "clutter", "values": [40]}])
    comparison = compare(old, TrackerSpec(source, {"fate": "raise"}), workers=0)
    assert (comparison.regressions, comparison.regressed) == ([], True)
    assert {key for key, _ in comparison.newly_failed_cells} == {"clutter=40"}


def test_a_newly_broken_limit_is_a_regression():
    old = stress(
        "bytetrack",
        **SUITE,
        limits=[{"metric": "IDF1", "above": 0.6, "axis": "misses", "up_to": 0.2}],
    )
    assert old.holds
    comparison = compare(
        old, TrackerSpec("bytetrack", {"max_age": 1, "min_hits": 9}), tolerance=0.9, workers=0
    )
    assert (len(comparison.newly_broken_limits), comparison.regressed) == (1, True)


def test_an_invariant_that_newly_fails_is_a_regression_with_its_case():
    class Scribbling:
        def __init__(self):
            self.inner = make_tracker("sort")

        def step(self, detections):
            tracks = self.inner.step(detections)
            detections.boxes[:] = 0
            return tracks

    suite = SMALL | {"axes": [], "invariants": True, "effort": "quick"}
    comparison = compare("sort", Scribbling, **suite)
    assert (comparison.regressions, comparison.regressed) == ([], True)
    outcomes = {
        each["name"]: each for each in comparison.candidate.trackers[0].invariants["invariants"]
    }
    assert comparison.newly_failing
    assert all(outcomes[name]["case"] for name in comparison.newly_failing)


def test_the_command_gates_on_a_committed_baseline(cli, tmp_path, baseline):
    baseline.save(tmp_path / "baseline.json")
    cli("compare", "baseline.json", "bytetrack", "--workers", 0)
    arguments = "compare", "baseline.json", "bytetrack", "--set", "max_age=1", "--workers", 0
    assert "missed detections" in cli(*arguments, status=1).stdout.lower()
    stored = Comparison.load("trackproof-compare/comparison.json")
    again = cli(*shlex.split(stored.command)[1:], "--workers", 0, "--json", status=1)
    assert json.loads(again.stdout)["changes"] == stored.model_dump(mode="json")["changes"]
    # The candidate's results are the next baseline, and no output may replace them as an input.
    refusal = cli("compare", "trackproof-compare/results.json", "sort", status=2)
    assert "would replace" in refusal.output


@pytest.mark.parametrize("part", ["misses", f"misses={MISSES['values'][-1]}"])
def test_the_command_compares_one_part_of_a_whole_baseline(cli, tmp_path, baseline, part):
    baseline.save(tmp_path / "baseline.json")
    options = "--only", part, "--workers", 0
    worse = cli("compare", "baseline.json", "bytetrack", "--set", "max_age=1", *options, status=1)
    assert "Candidate: bytetrack --set max_age=1." in worse.stdout
    better = cli("compare", "trackproof-compare", "baseline.json", *options, "-o", "reverse")
    assert "No clear loss" in better.stdout


@pytest.mark.parametrize("part", ["camera_motion", "camera_motion=2"])
def test_a_loss_on_the_few_scenes_of_a_partial_baseline_does_not_pass(part):
    partial = stress("botsort", only=part, effort="quick", workers=0)
    assert compare(partial, "bytetrack", workers=0).status != 0
    assert compare(partial, "botsort", workers=0).verdict == "same"


def test_a_folder_named_after_a_tracker_does_not_stand_in_for_it(cli, tmp_path):
    small("bytetrack", detector="perfect", output=tmp_path / "sort")
    cli("compare", "./sort", "sort", "--workers", 0, status=1)


def test_different_input_is_refused_with_a_remedy_that_works(cli, tmp_path):
    rows = [f"{f},{k},{100 * k + 2 * f},50,40,90,1,1,1" for f in range(1, 61) for k in (1, 2)]
    (tmp_path / "gt.txt").write_text("\n".join(rows))
    options = "--data", "gt.txt", "--only", "misses=0.2", "--workers", 0
    cli("stress", "sort", *options, "-o", "baseline")
    (tmp_path / "gt.txt").write_text("\n".join(rows[:-1]))
    refusal = cli("compare", "baseline", "sort", "--workers", 0, status=2).output
    assert "not given the same input" in refusal
    cli(*shlex.split(refusal.splitlines()[-1])[1:], "--workers", 0)
    (tmp_path / "moved").mkdir()
    (tmp_path / "gt.txt").rename(tmp_path / "moved/gt.txt")
    cli("compare", "baseline", "sort", "--data", "moved/gt.txt", "--workers", 0)


def test_nothing_passes_against_a_baseline_that_never_ran():
    def broken():
        return SimpleNamespace(step=lambda _: 1 / 0)

    for candidate in ("sort", broken):
        comparison = compare(small(broken), candidate, workers=0)
        assert (comparison.verdict, comparison.status) == ("undecided", 2)
        assert "ZeroDivisionError" in comparison.doubt


def test_what_cannot_be_compared_is_refused(baseline):
    with pytest.raises(InputError, match="not given the same input"):
        compare(baseline, stress("bytetrack", **SUITE, seed=1), workers=0)
    with pytest.raises(InputError, match="fix their suite"):
        compare(baseline, "bytetrack", effort="quick", workers=0)
    with pytest.raises(InputError, match="there is no metric"):
        compare(baseline, "bytetrack", metrics=["speed"], workers=0)
    both = small("sort", "bytetrack")
    with pytest.raises(InputError, match="--pick: sort, bytetrack"):
        compare(both, "sort", workers=0)
    assert not compare(both, "sort", pick="sort", workers=0).regressed


def test_a_stored_baseline_can_be_held_to_any_recorded_score(baseline):
    for name in ("switches", "F1_strict"):
        comparison = compare(baseline, FORGETFUL, metrics=name, workers=0)
        assert {change.metric for change in comparison.changes} == {name}
    with pytest.raises(InputError, match="add it to the suite's metrics"):
        compare(baseline, FORGETFUL, metrics="line_crossings", workers=0)


def test_a_gain_with_a_loss_under_a_fault_is_a_trade_off_that_passes_unless_forbidden():
    suite = SMALL | {"seeds": 7, "frames": 150, "axes": [{"name": "ghosts", "values": [4]}]}
    sides = TrackerSpec("bytetrack", {"max_age": 0}), Choking
    comparison = compare(*sides, **suite)
    assert (comparison.verdict, comparison.status) == ("trade-off", 0)
    assert names(comparison.regressions) == {"ghosts"}
    forbidden = compare(comparison.baseline, comparison.candidate, trade_offs=False, workers=0)
    assert (forbidden.verdict, forbidden.regressed, forbidden.status) == ("trade-off", True, 1)


@pytest.mark.parametrize(
    ("keep", "verdict"),
    [
        (lambda frame: np.arange(len(frame)), "same"),
        (lambda frame: np.argsort(-frame.scores)[:16], "worse"),
        (
            lambda frame: np.flatnonzero(
                np.ones(len(frame)) if frame.classes is None else frame.classes < 1
            ),
            "worse",
        ),
    ],
    ids=["only showing less", "a cap on detections", "other classes lost"],
)
def test_the_default_operating_point_has_a_crowd_and_classes_and_ignores_the_view(keep, verdict):
    def filtered():
        inner = make_tracker("bytetrack")

        def step(frame):
            rows = keep(frame)
            tracks = inner.step(Detections(frame.boxes[rows], frame.scores[rows]))
            return Tracks(tracks.ids[tracks.reported], tracks.boxes[tracks.reported])

        return SimpleNamespace(step=step)

    comparison = compare("bytetrack", filtered, **OPERATING | {"frames": 120})
    assert comparison.verdict == verdict


class Velocities:
    geometry = "point"

    def __init__(self, gain=1.0):
        self.inner, self.gain = make_tracker("kinematic", geometry="point", order=1), gain

    def step(self, detections):
        tracks = self.inner.step(detections)
        velocities = tracks.velocities * self.gain if self.gain else None
        return Tracks(tracks.ids, tracks.boxes, reported=tracks.reported, velocities=velocities)


def test_wrong_or_vanished_velocities_count_by_default():
    suite = OPERATING | {"frames": 60}
    reversed_ = compare(Velocities, TrackerSpec(Velocities, {"gain": -1}), **suite)
    assert [change.metric for change in reversed_.regressions] == ["velocity_error"]
    vanished = compare(Velocities, TrackerSpec(Velocities, {"gain": 0}), **suite)
    assert (vanished.verdict, vanished.missing_scores) == ("worse", ["velocity_error"])


def test_a_score_of_ones_own_decides_and_has_limits(cli, tmp_path):
    (tmp_path / "scores.py").write_text(
        "def ids(truth, tracks):\n    return len(set(tracks.ids)), len(set(truth.ids))\n\n"
        "ids.lower_is_better = True\n\ndef broken(truth, tracks):\n    return 1 / 0\n"
    )
    (tmp_path / "suite.toml").write_text(
        "axes = []\ninvariants = false\nseeds = 7\nframes = 200\n"
        '[[limits]]\nmetric = "scores.py:ids"\nbelow = 1.3\n'
    )
    command = "compare", "bytetrack", "bytetrack", "--set", "max_age=0", "--suite", "suite.toml"
    found = cli(*command, "--metric", "scores.py:ids", "--workers", 0, "--json", status=1)
    found = json.loads(found.stdout)
    assert [(x["metric"], x["verdict"]) for x in found["changes"]] == [
        ("scores.py:ids", "regressed")
    ]
    assert len(found["newly_broken_limits"]) == 1
    failed = cli(*command, "--metric", "scores.py:broken", "--workers", 0, status=2)
    assert "the score scores.py:broken raised" in failed.output


def test_an_unchanged_tracker_runs_one_lap_and_an_open_question_more():
    suite = OPERATING | {"seeds": 27, "frames": 60}

    def laps(hits, tolerance=0.004):
        candidate = TrackerSpec("bytetrack", {"min_hits": hits})
        found = compare("bytetrack", candidate, tolerance=tolerance, **suite)
        return len(found.candidate.trackers[0].scorecard.parts["operating point"]), found

    (unchanged, _), (ruined, found) = laps(2), laps(30)
    assert unchanged == ruined == 1
    assert laps(30, tolerance=-found.changes[0].difference.mean)[0] > 1


def test_real_data_is_scored_as_eval_scores_it_and_long_memory_is_a_gain(fixtures, cli):
    data = fixtures / "data/MOT17/train"
    cli("track", "bytetrack", data, "-o", "tracks")
    expected = trackproof.evaluate(data, "tracks").combined
    real = OPERATING | {"data": data, "detections": data}
    shorter, longer = (
        compare("bytetrack", TrackerSpec("bytetrack", {"max_age": age}), **real) for age in (15, 60)
    )
    assert (shorter.verdict, longer.verdict) == ("worse", "better")
    for change in shorter.changes:
        assert change.baseline == pytest.approx(expected[change.metric], abs=1e-4)
