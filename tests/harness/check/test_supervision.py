import pytest

from tests.harness.check.sound import Nearest
from tests.harness.check.zoo import FATAL, Segfaults
from trackproof import Declarations, InputError, check_tracker, replay

IMPATIENT = Declarations(hang_seconds=0.5)


@pytest.mark.parametrize("tracker", FATAL, ids=lambda tracker: tracker.__name__)
def test_a_hang_or_a_death_is_a_finding(tracker):
    only = [FATAL[tracker], "clean_scene_scores_perfectly"]
    result = check_tracker(tracker, only=only, effort="quick", declared=IMPATIENT)
    case = result[FATAL[tracker]].case
    assert not result
    assert case.fatal
    assert case.objects <= 2
    assert result["clean_scene_scores_perfectly"].status == "passed"
    if tracker is Segfaults:
        assert "signal 11" in case.message
        assert "string_at" in case.detail
        assert replay(case, tracker).status == "failed"
        assert replay(case, Nearest).status == "passed"


def test_a_slow_import_is_no_hang_and_printing_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "heavy_library.py").write_text("import time\ntime.sleep(2.5)\n")
    monkeypatch.syspath_prepend(tmp_path)

    class Lazy(Nearest):
        def miss(self, track):
            import heavy_library

            print("missed", heavy_library)
            super().miss(track)

    assert check_tracker(lambda: Lazy(), only=["no_hang"], effort="quick", declared=IMPATIENT)


def test_a_failure_that_does_not_repeat_is_about_determinism():
    class CrashesOnce(Nearest):
        crashed = False

        def miss(self, track):
            if track.misses == 3 and not CrashesOnce.crashed:
                CrashesOnce.crashed = True
                raise RuntimeError("a race")
            super().miss(track)

    result = check_tracker(CrashesOnce, only=["no_crash", "replay_is_identical"], effort="quick")
    assert [each.name for each in result.failures] == ["replay_is_identical"]
    assert "did not happen again" in result.failures[0].case.message


def test_a_tracker_that_cannot_be_built_is_bad_input():
    with pytest.raises(InputError, match="division by zero"):
        check_tracker(lambda: 1 / 0)
