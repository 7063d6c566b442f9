import numpy as np
import pytest

import trackproof
from trackproof.core.errors import InputError
from trackproof.core.geometry import boxes_around
from trackproof.core.sequence import Sequence
from trackproof.metrics.kinematics import KinematicCounts, kinematic_errors


def one_object(boxes, **columns):
    count = len(boxes)
    return Sequence(frames=np.arange(count) + 1, ids=np.ones(count), boxes=boxes, **columns)


def measure(truth, results):
    rows = np.arange(len(truth))
    return kinematic_errors(truth, results, rows, rows)


def turning(times):
    around = np.column_stack([np.cos(times), np.sin(times)])
    return one_object(around, velocities=around[:, ::-1] * [-1, 1], accelerations=-around)


@pytest.mark.parametrize(
    "shapes",
    [
        lambda xy: xy,
        lambda xy: boxes_around(xy, np.abs(xy) + 1),
        lambda xy: np.column_stack([xy, np.ones((len(xy), 5))]),
    ],
    ids=["points", "boxes", "cuboids"],
)
def test_position_error_in_each_geometry(shapes):
    places = np.arange(10.0).reshape(5, 2)
    found = measure(one_object(shapes(places)), one_object(shapes(places - [3, 4]))).as_dict()
    assert found["position_rmse"] == pytest.approx(5)
    assert found["velocity_rmse"] is found["velocity_lag"] is found["NEES"] is None


def test_a_late_estimate_shows_its_delay():
    times = np.linspace(0, 6, 200)
    found = measure(turning(times), turning(times - 0.05)).as_dict()
    assert found["velocity_lag"] == pytest.approx(0.05, rel=1e-3)
    assert [found["velocity_rmse"], found["acceleration_rmse"]] == pytest.approx([0.05] * 2, 1e-3)


def test_running_wide_in_a_turn_is_position_lag():
    truth = turning(np.linspace(0, 6, 200))
    assert measure(truth, one_object(truth.boxes * 1.2)).as_dict()["position_lag"] == (
        pytest.approx(0.2)
    )


def test_nees_uses_the_part_of_the_state_that_is_known():
    rng = np.random.default_rng(0)
    roots, errors = rng.normal(size=(30, 6, 6)), rng.normal(size=(30, 4))
    covariances = roots @ roots.transpose(0, 2, 1)
    truth = one_object(np.zeros((30, 2)), velocities=np.zeros((30, 2)))
    results = one_object(errors[:, :2], velocities=errors[:, 2:], covariances=covariances)
    expected = np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances[:, :4, :4]), errors)
    found = measure(truth, results).as_dict()
    assert (found["NEES"], found["NEES_expected"]) == (pytest.approx(expected.mean()), 4)


def test_covariances_that_are_not_positive_definite_are_counted():
    covariances = [np.eye(2), np.zeros((2, 2)), [[1, 2], [2, 1]], np.full((2, 2), np.nan)]
    results = one_object(np.ones((4, 2)), covariances=covariances)
    found = measure(one_object(np.zeros((4, 2))), results).as_dict()
    assert (found["NEES"], found["invalid_covariances"]) == (2, 2)


@pytest.mark.parametrize("persistence", [0, 0.9])
@pytest.mark.parametrize(("variance", "least", "most"), [(1, 0.9, 0.99), (0.5, 0, 0.05)])
def test_bounds_hold_a_consistent_filter_and_no_other(persistence, variance, least, most):
    errors = np.random.default_rng(1).normal(size=(1000, 200, 2))
    for k in range(1, len(errors)):
        errors[k] = persistence * errors[k - 1] + np.sqrt(1 - persistence**2) * errors[k]
    truth, covariances = one_object(np.zeros((1000, 2))), np.tile(np.eye(2), (1000, 1, 1))
    inside = []
    for run in errors.transpose(1, 0, 2):
        found = measure(truth, one_object(run, covariances=covariances * variance)).as_dict()
        inside.append(found["NEES_low"] < found["NEES"] < found["NEES_high"])
    assert least <= np.mean(inside) <= most


def test_sequences_combine_by_rows():
    short = measure(one_object(np.zeros((1, 2))), one_object([[4, 0]]))
    long = measure(one_object(np.zeros((3, 2))), one_object(np.zeros((3, 2))))
    assert sum([short, long], KinematicCounts()).as_dict()["position_rmse"] == 2


def test_no_matches_measure_nothing():
    truth = one_object(np.zeros((2, 2)))
    assert kinematic_errors(truth, truth, [], []).as_dict()["position_rmse"] is None


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"velocities": np.ones((2, 3))}, "3 columns"),
        ({"covariances": np.ones((2, 3, 3))}, "3 x 3"),
    ],
)
def test_misshapen_estimates_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        measure(one_object(np.zeros((2, 2))), one_object(np.zeros((2, 2)), **columns))


def test_percentiles_and_ages_combine_across_sequences():
    errors = np.column_stack([np.arange(100.0, 0, -1), np.zeros(100)])
    halves = [measure(one_object(0 * part), one_object(part)) for part in np.split(errors, 2)]
    found = sum(halves).as_dict()
    assert (found["position_p50"], found["position_p95"]) == pytest.approx((50.5, 95.05))
    assert found["position_rmse_age_1-2"] == pytest.approx(
        np.sqrt(np.mean(np.square([100, 99, 50, 49])))
    )
    assert found["velocity_p95"] is found["velocity_rmse_age_31+"] is None


@pytest.mark.parametrize("size", [2, 4, 6])
def test_cuboids_may_be_estimated_on_the_ground_alone(size):
    boxes, flat = np.ones((3, 7)), np.tile([3.0, 4.0], (3, 1))
    truth = one_object(boxes, velocities=np.tile([0, 9, 0], (3, 1)), accelerations=np.zeros((3, 3)))
    moved = boxes + np.array([3, 0, 4, 0, 0, 0, 0])
    covariances = np.tile(25 * np.eye(size), (3, 1, 1))
    results = one_object(moved, velocities=flat, accelerations=flat, covariances=covariances)
    found = measure(truth, results).as_dict()
    assert (found["velocity_rmse"], found["NEES"]) == pytest.approx((5, size / 2))
    assert found["NEES_expected"] == size


@pytest.mark.parametrize("geometry", ["point", "cuboid"])
def test_velocities_are_held_against_the_declared_frame(geometry):
    walker = trackproof.Actor(position=(0, 40), heading=0, speed=1.5)
    scene = trackproof.Scene(
        geometry=geometry, duration=2, camera={"speed": 10}, camera_motion=1, actors=[walker]
    )
    truth = trackproof.simulate(scene)
    # It faces where it walks, so its velocity over the ground is along its heading.
    yaws = trackproof.simulate(scene.but(geometry="cuboid")).boxes[:, 3]
    ground = truth.replace(velocities=1.5 * np.column_stack([np.cos(yaws), -np.sin(yaws)]))
    undeclared = kinematic_errors(truth, ground).as_dict()
    declared = kinematic_errors(truth, ground.replace(velocity_frame="ground")).as_dict()
    assert declared["velocity_rmse"] == undeclared["velocity_rmse_other_frame"] < 1e-6
    assert undeclared["velocity_rmse"] > 9
