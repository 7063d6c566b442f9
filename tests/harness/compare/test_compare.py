import json
import shlex
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from tests.harness.gate_experiment import Randomised
from tests.harness.stress.support import MISSES, SMALL, small, write_tracker
from trackproof.core.errors import InputError
from trackproof.harness.compare.api import compare
from trackproof.harness.compare.results import Comparison
from trackproof.harness.compare.statistics import find_changes, holm
from trackproof.harness.stress.api import stress
from trackproof.trackers.loading import TrackerSpec, make_tracker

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


def verdicts(changes):
    return {change.name for change in changes}


def test_an_unchanged_tracker_passes(baseline):
    comparison = compare(baseline, "bytetrack", workers=0)
    assert {change.difference for change in comparison.changes} == {(0, 0, 0)}
    assert not comparison.regressed


def test_another_seed_of_a_randomised_tracker_passes():
    comparison = compare(*(TrackerSpec(Randomised, {"seed": seed}) for seed in (1, 2)), **SUITE)
    assert any(change.difference.mean for change in comparison.changes)
    assert not comparison.regressed


def test_a_change_that_hurts_under_one_fault_is_caught_there(baseline):
    comparison = compare(baseline, FORGETFUL, workers=0)
    assert verdicts(comparison.regressions) - {"overall"} == {"misses"}
    assert comparison.partings[0].candidate.condition.startswith("misses=")
    assert comparison.partings[0].baseline is None

    reverse = compare(comparison.candidate, baseline, workers=0)
    assert verdicts(reverse.improvements) == verdicts(comparison.regressions)
    assert verdicts(reverse.regressions) == verdicts(comparison.improvements)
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
    assert "Curves" in (tmp_path / "trackproof-compare/report.html").read_text()
    better = cli("compare", "trackproof-compare", "baseline.json", *options, "-o", "reverse")
    assert "is better" in better.stdout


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


def test_what_cannot_be_compared_is_refused(baseline):
    with pytest.raises(InputError, match="not given the same input"):
        compare(baseline, stress("bytetrack", **SUITE, seed=1), workers=0)
    with pytest.raises(InputError, match="fix their suite"):
        compare(baseline, "bytetrack", effort="quick", workers=0)
    with pytest.raises(InputError, match="not a score"):
        compare(baseline, "bytetrack", metrics=["switches"], workers=0)
    with pytest.raises(InputError, match="baseline has no score"):
        compare(small(lambda: SimpleNamespace(step=lambda _: 1 / 0)), "sort", workers=0)
    both = small("sort", "bytetrack")
    with pytest.raises(InputError, match="--pick: sort, bytetrack"):
        compare(both, "sort", workers=0)
    assert not compare(both, "sort", pick="sort", workers=0).regressed


def test_holms_procedure_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03]), np.ones(3)) == pytest.approx([0.06, 0.03, 0.06])
    assert holm(np.array([0.03, 0.02]), np.array([0.75, 0.25])) == pytest.approx([0.04, 0.04])


def with_noise(tracker, rng, shift):
    """A copy whose HOTA differs in every cell by an independent normal."""
    outcomes = {
        key: outcome.but(
            scores={"HOTA": (outcome.scores["HOTA"] + rng.normal(shift, 0.02, 8)).tolist()}
        )
        for key, outcome in tracker.outcomes.items()
    }
    return tracker.but(outcomes=outcomes)


def test_one_test_alone_is_scipys_paired_t_test():
    results = small("bytetrack", axes=[], seeds=8)
    old = results.trackers[0]
    new = with_noise(old, np.random.default_rng(0), -0.02)
    scores = [each.outcomes["operating point"].scores["HOTA"] for each in (new, old)]
    expected = stats.ttest_rel(*scores, alternative="less").pvalue
    overall = find_changes(results, old, new, ["HOTA"], 0, 0.05)[0]
    # The lone condition repeats the whole suite, and takes a third of the weight.
    assert overall.p == pytest.approx(1.5 * expected, rel=0.01)


def test_false_alarms_stay_near_alpha_for_a_loss_of_exactly_the_tolerance(baseline):
    rng, old = np.random.default_rng(0), baseline.trackers[0]
    trials = (
        find_changes(baseline, old, with_noise(old, rng, -0.01), ["HOTA"], 0.01, 0.1)
        for _ in range(400)
    )
    alarms = np.mean([any(each.verdict == "regressed" for each in changes) for changes in trials])
    assert 0.03 < alarms < 0.125
