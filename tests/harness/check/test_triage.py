"""Other settings, one finding for each cause, their order, and what did not run."""

import json

import pytest

from tests.harness.check.direct import search
from tests.harness.check.sound import Kalman, Nearest, Ungated
from tests.harness.check.zoo import (
    HandsCornersForSizes,
    KeepsAspectRatio,
    KeepsPeopleOnly,
    NanReachesSolver,
    RemovedButMatchable,
    StrictOnBothSides,
)
from trackproof import Declarations, Sequence, TrackerSpec, Tracks, check_tracker, replay
from trackproof.harness.check import api
from trackproof.harness.check.report import check_report
from trackproof.harness.invariants.traces import TrackerOnTrial
from trackproof.harness.strategies.scripts import lone
from trackproof.harness.strategies.world import World


class ShortHistory(Nearest):
    """It looks back over a gap, in a buffer that is long enough for the default."""

    def __init__(self, max_age=8, spare=0.5, save_video=False):
        assert not save_video
        super().__init__(max_age)

    def hit(self, track, detections, row):
        list(range(12))[track.misses]
        super().hit(track, detections, row)


def test_a_crash_off_the_defaults_is_found_and_replays_with_its_setting(tmp_path):
    result = check_tracker(ShortHistory, only=["no_crash"], effort="quick", cases=tmp_path)
    assert result["no_crash"].case.settings == {"max_age": 26}
    assert result.probed["inert"] == ["spare"]
    assert "With max_age=26: In frame" in check_report(result).terminal()
    assert replay(result["no_crash"].path, ShortHistory).status == "failed"


def test_a_life_span_that_rounds_to_nothing_is_an_error():
    class ScalesItsBuffer(Nearest):
        def __init__(self, buffer=30, frame_rate=30):
            super().__init__(int(frame_rate / 30 * buffer))

        def lives(self, track):
            return track.misses < self.max_age

    name = "clean_object_is_reported"
    case = search(ScalesItsBuffer, [name], effort="quick", vary=True).standings[name].case
    assert (case.settings, case.by_design) == ({"frame_rate": 1, "buffer": 1}, False)


def test_any_number_of_a_second_instance_is_varied():
    class SharesItsStep(Nearest):
        def __init__(self, dt=0.1):
            super().__init__()
            SharesItsStep.step_time = dt

        def lives(self, track):
            return track.misses * self.step_time < 0.55

    name = "instances_are_isolated"
    assert "other settings" in search(SharesItsStep, [name]).standings[name].case.message


def test_one_cause_is_one_finding():
    only = ["boxes_are_read_as_corners", "translation_is_irrelevant", "mirroring_is_irrelevant"]
    result = check_tracker(HandsCornersForSizes, only=only, effort="quick")
    assert (len(result.failures), [each.name for each in result.findings]) == (3, only[:1])
    assert "1 error, 0 warnings" in check_report(result).terminal()


def test_the_effects_of_an_effect_name_the_first_cause():
    cause, *effects = only = [
        "id_stays_near_its_track",
        "life_ignores_distant_objects",
        "distant_detection_is_irrelevant",
    ]
    result = check_tracker(Ungated, only=only)
    assert [result[name].same_as for name in effects] == [cause, cause]


def test_findings_go_by_how_often_input_meets_them():
    class Several(KeepsAspectRatio, StrictOnBothSides, RemovedButMatchable):
        pass

    flat, hole, gap = only = ["output_is_finite", "threshold_has_no_hole", "survives_later_miss"]
    usual = check_tracker(Several, only=only, effort="quick")
    assert [each.name for each in usual.findings] == [gap, hole, flat]
    rounded = Sequence(
        frames=range(1, 41), ids=[-1] * 40, boxes=[[0, 0, 50, 100]] * 40, scores=[0.9, 0.57] * 20
    )
    own = check_tracker(Several, only=only, effort="quick", detections=[rounded])
    assert [(each.name, each.trigger.times) for each in own.findings] == [
        (hole, 20),
        (gap, 0),
        (flat, 0),
    ]
    assert "occurs 20 times in your 40 frames" in check_report(own).terminal()


def test_a_class_that_is_not_tracked_is_an_error_if_it_is_declared():
    name = "every_class_is_tracked"
    assert not search(KeepsPeopleOnly, [name], classes=(0, 1, 2)).standings[name].case.by_design
    assert search(KeepsPeopleOnly, [name], classes=(0,)).standings[name].case is None


class AlwaysRaises:
    def update(self, detections):
        raise ZeroDivisionError


def test_nothing_passes_on_runs_that_crashed(cli):
    words = "check", f"{__file__}:AlwaysRaises", "--effort", "quick", "--json"
    (found,) = json.loads(cli(*words, "--only", "ids_are_unique", status=1).stdout)["invariants"]
    assert (found["status"], found["scenes"]) == ("skipped", 0)
    declared = Declarations(expected_failures={"no_crash": "it is not written yet"})
    result = check_tracker(AlwaysRaises, declared=declared, effort="quick")
    assert not result
    assert {each.status for each in result.outcomes} == {"expected", "skipped"}


def test_a_check_to_which_nothing_applies_is_no_pass(cli):
    words = "check", f"{__file__}:Nearest", "--only", "yaw_flip_is_irrelevant"
    assert "Nothing could be checked" in cli(*words, status=2).stdout


def test_a_log_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(api, "_LOG_SECONDS", 0)
    check_tracker(Nearest, only=["gone_object_ends"], progress=True)
    assert "Checking: part 1 of 2" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["camera_motion_keeps_ids", "embeddings_keep_objects_apart"])
def test_to_pass_an_input_on_is_not_to_use_it(name):
    class Forwards(Nearest):
        def step(self, d):
            return super().step(type(d)(d.boxes, d.scores, embeddings=d.embeddings, warp=d.warp))

    assert "does not use" in search(Forwards, [name]).standings[name].reason


def test_a_tracker_that_crashes_on_flat_boxes_does_not_accept_them():
    only = ["no_crash_on_degenerate_input", "accepts_degenerate_input"]
    result = check_tracker(NanReachesSolver, only=only, effort="quick")
    assert [result[name].status for name in only] == ["failed", "skipped"]


def test_the_rows_of_a_broken_run_are_inferred_as_those_of_a_sound_one_are():
    class BreaksInItsThirdFrame:
        frames = 0

        def step(self, detections):
            self.frames += 1
            assert self.frames < 3
            return Tracks([1], detections.boxes)

    trace = TrackerOnTrial(TrackerSpec(BreaksInItsThirdFrame)).trace(lone(World(), 4).render())
    assert trace.error
    assert trace.evidence.rows.tolist() == [0, 1]


def test_a_velocity_that_is_wrong_only_without_time_stamps_says_so():
    class PresumesARate(Kalman):
        def step(self, detections):
            if detections.time is None:
                detections.time = (self.time or 0) + 0.1
            return super().step(detections)

    name = "velocity_converges"
    assert "no time stamp" in check_tracker(PresumesARate, only=[name])[name].trigger.text
