"""Measures of runs that are written out by hand, at ten frames a second."""

import math

import numpy as np
import pytest

from trackproof import InputError, NotApplicable, Sequence, Tracks, Violation, invariant
from trackproof.harness.invariants.subjects import simulated
from trackproof.harness.invariants.traces import TrackerOnTrial
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies.world import World
from trackproof.trackers.loading import TrackerSpec


def trial_of(listed, offsets=None, visibility=None, velocities=True, missed=()):
    """A point that moves at 1 m/s. ``listed`` has its track's ID for each frame, or "-"."""
    count = len(listed)
    offsets = offsets or [0] * count
    truth = Sequence(
        frames=np.arange(count) + 1,
        ids=np.full(count, 4),
        boxes=np.c_[np.arange(count) / 10, np.zeros(count)],
        velocities=np.tile([1.0, 0], (count, 1)),
        visibility=visibility,
        frame_rate=10,
        id_names={4: "car", 5: "unseen"},
    )

    class Scripted:
        geometry = "point"

        def step(self, detections):
            k = round(detections.time * 10)
            if listed[k] == "-":
                return Tracks([], np.empty((0, 2)))
            velocity = [[1, 2 * offsets[k]]] if velocities else None
            row = len(detections) - 1
            return Tracks([int(listed[k])], [[k / 10, offsets[k]]], [row], velocities=velocity)

    seen = truth.select(~np.isin(truth.frames, missed), velocities=None)
    return Trial(TrackerOnTrial(TrackerSpec(Scripted)), simulated(truth, seen), World)


def test_times_and_switches():
    car = trial_of("---11--2-2221----").objects["car"]
    assert (car.time_to_confirm, car.switches, car.longest_loss) == (0.3, 2, 0.4)
    assert (car.time_to_confirm.frame, car.switches.frame, car.longest_loss.frame) == (4, 13, 17)
    assert car.track_ids == [1, 2]


def test_errors_are_the_greatest_from_a_time_on_however_far_the_track_drifts():
    car = trial_of("1111-1", [9, 3, 50, 2, 99, 1], missed=[3]).objects["car"]
    assert [car.position_error(after=t) for t in (0, 0.2, 0.3, 0.4)] == [50, 50, 2, 1]
    assert car.velocity_error(after=0.3) == 4
    assert car.velocity_error(after=0.3).unit == "m/s"


def test_an_object_appears_when_it_can_first_be_seen():
    assert trial_of("----11", visibility=[0, 0, 0, 0.1, 1, 1]).objects["car"].time_to_confirm == 0.1


def judged(function, trial):
    invariant()(function)(trial)


@pytest.mark.parametrize("bound", [{"at_most": math.inf}, {"at_least": 0}])
@pytest.mark.parametrize(
    "measure",
    [
        lambda car: car.time_to_confirm,
        lambda car: car.switches,
        lambda car: car.longest_loss,
        lambda car: car.position_error(after=9),
        lambda car: car.velocity_error(),
    ],
)
def test_an_object_that_was_never_tracked_meets_no_bound(measure, bound):
    with pytest.raises(Violation, match="No track is ever reported on car"):
        judged(lambda trial: trial.require(measure(trial.objects["car"]), **bound), trial_of("---"))


@pytest.mark.parametrize(
    ("trial", "words"),
    [
        ({"listed": "11--"}, "No track follows car once"),
        ({"listed": "1111", "velocities": False}, "no velocities"),
    ],
)
def test_what_cannot_be_measured_fails(trial, words):
    def velocity_is_known(trial):
        trial.require(trial.objects["car"].velocity_error(after=0.2), at_most=9)

    with pytest.raises(Violation, match=words):
        judged(velocity_is_known, trial_of(**trial))


def test_what_the_scene_gives_no_chance_of_does_not_apply():
    objects = trial_of("111").objects
    with pytest.raises(NotApplicable, match="never stayed in view for 1 s"):
        objects["car"].position_error(after=1)
    with pytest.raises(NotApplicable, match="never came into view"):
        objects["unseen"]
    with pytest.raises(NotApplicable, match="never came into view"):
        trial_of("--", visibility=[0, 0], missed=[1, 2]).objects["car"]
    with pytest.raises(KeyError, match="no object cra, only car"):
        objects["cra"]


def test_every_clause_is_recorded_and_named_before_the_invariant_fails():
    def demands(trial):
        trial.require(len(trial.run.tracks), at_most=2)
        trial.require(trial.objects["car"].time_to_confirm, at_most=0.1)
        trial.require([5, 7], at_least=4.5, at_most=8, name="sizes")
        raise IndexError("this line took the first clause for granted")

    trial = trial_of("-111")
    with pytest.raises(Violation, match=r"^len\(trial.run.tracks\) is 3, and must be at most 2.$"):
        judged(demands, trial)
    assert [clause.margin for clause in trial.clauses.values()] == [-1, 0, 1, 0.5]


def test_a_narrow_failure_shows_enough_digits():
    with pytest.raises(Violation, match=r"x is 1\.00002, and must be at most 1\."):
        judged(lambda trial: trial.require(1.0000234, at_most=1, name="x"), trial_of("1"))


@pytest.mark.parametrize(
    ("quantity", "bounds", "words"),
    [
        (1, {}, "needs at_most"),
        (len, {"at_most": 1}, "was given a method"),
        (None, {"at_most": 1}, "no number"),
        (1, {"at_most": math.nan}, "no number"),
        ("a", {"at_most": 1}, "takes numbers"),
    ],
)
def test_a_clause_that_says_nothing_is_refused(quantity, bounds, words):
    with pytest.raises(InputError, match=words):
        trial_of("1").require(quantity, **bounds)


def test_detections_alone_are_their_own_truth_with_gaps_filled():
    trial = trial_of("11111", missed=[2, 3])
    alone = Trial(trial.tracker, trial.scene, World)
    assert alone.truth.boxes == pytest.approx(trial.truth.boxes)
    assert (trial.read_truth, alone.read_truth) == (True, False)
