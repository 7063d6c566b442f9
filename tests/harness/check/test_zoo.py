import json
from functools import cache
from statistics import median

import numpy as np
import pytest

from tests.harness.check.direct import search
from tests.harness.check.zoo import FATAL, ZOO, EightBitIds, MaxOfNothing, MissesNeverReset
from trackproof.harness.check.cases import Case
from trackproof.harness.check.judging import Judge
from trackproof.harness.invariants.catalogue import INVARIANTS


@cache
def searched(tracker):
    return search(tracker, [ZOO[tracker]])


def case_for(tracker):
    return searched(tracker).standings[ZOO[tracker]].case


@pytest.mark.parametrize("tracker", ZOO, ids=lambda tracker: tracker.__name__)
def test_slip_is_caught_and_its_stored_case_fails_again(tracker):
    case = case_for(tracker)
    assert case is not None
    assert case.expected
    assert case.cause
    stored = Case.from_dict(json.loads(json.dumps(case.as_dict(), allow_nan=False)))
    verdicts = searched(tracker).judge.call(Judge.judge, [case.invariant], stored.scene)
    assert isinstance(verdicts[case.invariant], Case)


def test_every_invariant_has_a_tracker_that_breaks_it():
    assert len(ZOO) >= 30
    assert {*ZOO.values(), *FATAL.values()} == {each.name for each in INVARIANTS}


def test_cases_are_small():
    cases = [case_for(tracker) for tracker in ZOO]
    assert median(case.objects for case in cases) <= 2
    assert median(case.scene.length for case in cases) <= 4


def test_a_second_gap_shrinks_fully_at_the_quick_effort():
    name = "survives_later_miss"
    case = search(MissesNeverReset, [name], effort="quick").standings[name].case
    thorough = search(MissesNeverReset, [name], effort="thorough").standings[name].case
    assert case.scene.length == thorough.scene.length


def test_one_crash_does_not_hide_another():
    class TwoCrashes(MaxOfNothing):
        def hit(self, track, detections, row):
            super().hit(track, detections, row + (len(self.tracks) == 3) * 9)

    cases = search(TwoCrashes, ["no_crash"], effort="quick").standings["no_crash"].cases
    assert [case.kind.split()[0] for case in cases] == ["ValueError", "IndexError"]


def test_a_limit_on_one_frame_does_not_limit_turnover():
    found = search(EightBitIds, ["ids_are_unique"], effort="quick", max_objects=5)
    assert np.bincount(found.standings["ids_are_unique"].case.scene.frames).max() <= 5
