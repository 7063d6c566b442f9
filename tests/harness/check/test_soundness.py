"""No error on a sound tracker. TRACKPROOF_SEEDS=50 runs that many seeds at the default effort."""

import os

import numpy as np
import pytest

from tests.harness.check.direct import Direct, search
from tests.harness.check.sound import (
    DESIGNS,
    SOUND,
    Kalman,
    Manhattan,
    Nearest,
    NearestCuboids,
    Overlap,
)
from trackproof import Declarations, Sequence, TrackerSpec
from trackproof.harness.check.judging import Judge
from trackproof.trackers.builtin import ONLINE

SEEDS = int(os.environ.get("TRACKPROOF_SEEDS", "0"))
TRACKERS = {
    **{name: name for name in ONLINE},
    **{f"kinematic-{g}": TrackerSpec("kinematic", {"geometry": g}) for g in ("cuboid", "point")},
    **{tracker.__name__: tracker for tracker in SOUND},
}


def errors_of(found):
    return {
        name: standing.case.message
        for name, standing in found.standings.items()
        if standing.case
        and found.invariants[name].severity == "error"
        and not standing.case.by_design
    }


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize("seed", range(SEEDS or 1))
def test_sound_tracker_has_no_error(name, seed):
    found = search(TRACKERS[name], seed=seed, effort="default" if SEEDS else "quick", vary=True)
    assert errors_of(found) == {}
    assert sum(standing.scenes > 0 for standing in found.standings.values()) >= 25


@pytest.mark.parametrize("tracker", DESIGNS, ids=lambda tracker: tracker.__name__)
def test_what_a_sound_design_does_is_a_warning(tracker):
    found = search(tracker, None if SEEDS else [DESIGNS[tracker]])
    assert errors_of(found) == {}
    assert found.standings[DESIGNS[tracker]].case.by_design


def test_a_tie_between_sums_of_distances_is_a_warning():
    places = np.array([400, 406, 400, 406, 400, 406, 411, 417])[:, None]
    boxes, frames = places + np.array([0, 0, 50, 100]), np.arange(8) // 2 + 1
    scene = Sequence(frames=frames, ids=np.arange(8) % 2, boxes=boxes, scores=np.ones(8))
    name = "row_order_is_irrelevant"
    case = Direct(Manhattan, Declarations()).call(Judge.judge, [name], scene)[name]
    assert case.by_design
    assert "Manhattan" in case.cause


def test_declarations_are_respected():
    class Fussy(Nearest):
        gate = 20.0
        time = None

        def reset(self):
            super().reset()
            self.time = None

        def step(self, detections):
            assert ((detections.boxes >= 0) & (detections.boxes <= [640, 480] * 2)).all()
            assert ((detections.scores >= -5) & (detections.scores <= 15)).all()
            assert detections.classes is None or set(detections.classes) <= {3, 7}
            assert len(detections) <= 12
            assert self.time is None or np.isclose(detections.time - self.time, 1 / 25, rtol=1e-3)
            self.time = detections.time
            return super().step(detections)

    declared = {"image_size": (640, 480), "score_range": (-5, 15), "classes": (3, 7)}
    found = search(Fussy, effort="quick", frame_rate=25, max_objects=12, **declared)
    assert errors_of(found) == {}
    assert found.standings["life_ignores_distant_objects"].scenes > 0


def test_top_speed_spares_a_tracker_of_slow_things():
    class Slow(NearestCuboids):
        gate = 0.02

    only = ["clean_object_is_reported"]
    assert errors_of(search(Slow, only))
    assert not errors_of(search(Slow, only, top_speed=0.2, frame_rate=10))


def test_probing_finds_the_boundaries():
    world = search(
        lambda: Nearest(max_age=37, min_hits=5, min_score=0.42), ["no_hang"], effort="quick"
    ).world
    assert (world.confirm, world.longest_gap, world.thresholds) == (5, 37, (0.41, 0.42))


@pytest.mark.parametrize(
    ("tracker", "invariant", "reason"),
    [
        (Overlap, "rows_are_valid", "does not say which rows"),
        (Overlap, "survives_later_miss", "no track was seen to survive a gap"),
        (Kalman, "reset_starts_afresh", "no reset()"),
    ],
)
def test_what_cannot_apply_is_not_passed(tracker, invariant, reason):
    standing = search(tracker, [invariant], effort="quick").standings[invariant]
    assert standing.scenes == 0
    assert reason in standing.reason


def test_dead_tracks_may_be_kept_for_a_while():
    class KeepsForReidentification(Nearest):
        def prune(self):
            dead = vars(self).setdefault("dead", [])
            dead.append([track for track in self.tracks if not self.lives(track)])
            del dead[:-900]
            super().prune()

    standing = search(KeepsForReidentification, ["state_stays_bounded"]).standings[
        "state_stays_bounded"
    ]
    assert (standing.scenes, standing.case) == (2, None)
