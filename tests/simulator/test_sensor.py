import numpy as np
import pytest

from trackproof import Actor, Faults, InputError, Scene, Sensor, apply_faults, simulate
from trackproof.core.derivatives import differentiate, to_world
from trackproof.core.geometry import positions
from trackproof.simulator.detections import add_faults
from trackproof.simulator.motion import LaneChange, StopAndGo, Turn, Weave

ROUTE = [
    LaneChange(duration=2, offset=3.5),
    Turn(duration=3, angle=270),
    StopAndGo(braking=1, wait=0.5),
    Weave(duration=2, amplitude=0.5, period=2),
]
EGO = Actor(name="ego", position=(2, -5), heading=70, speed=8, size=(4, 2, 1.5), route=ROUTE)
WALKER = Actor(name="walker", position=(-8, 30), speed=1.5, route=[Turn(duration=20, angle=90)])


def riding(*actors, field_of_view=360, yaw=0, **settings):
    sensor = Sensor(actor="ego", field_of_view=field_of_view, yaw=yaw)
    return Scene(**{"geometry": "cuboid", **settings}, sensor=sensor, actors=[EGO, *actors])


def in_world(rows):
    maps = to_world(rows)[rows.frames - 1]
    return np.einsum("nij,nj->ni", maps[:, :-1, :-1], positions(rows.boxes)) + maps[:, :-1, -1]


@pytest.mark.parametrize("geometry", ["cuboid", "point"])
@pytest.mark.parametrize("more", [{}, {"yaw": 30, "speed": 1.5, "camera_motion": 1}])
def test_poses_and_warps_take_what_is_seen_back_to_the_world(geometry, more):
    truth = simulate(riding(WALKER, geometry=geometry, **more))
    assert truth.id_names == {1: "walker"}
    expected = WALKER.at(truth.time_stamps * more.get("speed", 1))
    np.testing.assert_allclose(in_world(truth)[:, [0, -1]], expected, atol=1e-9)
    np.testing.assert_allclose(
        to_world(truth.replace(poses=None)),
        np.linalg.inv(to_world(truth)[0]) @ to_world(truth),
        atol=1e-9,
    )


@pytest.mark.parametrize("geometry", ["box", "cuboid"])
def test_derivatives_are_exact_on_a_turning_platform(geometry):
    scene = riding(
        WALKER, geometry=geometry, frame_rate=1000, speed=1.2, camera_motion=0.5, duration=8
    )
    truth = simulate(scene)
    found = differentiate(truth, "sensor")
    # They step where one manoeuvre meets the next.
    for exact, estimate in zip((truth.velocities, truth.accelerations), found, strict=True):
        assert np.isclose(exact, estimate, rtol=0.01, atol=0.01).mean() > 0.99


def test_the_field_of_view_and_the_range_limit_what_is_seen():
    bearings = np.radians(np.arange(5, 360, 10))
    ring = [Actor(position=(20 * np.sin(b), 20 * np.cos(b))) for b in bearings]

    def seen(**sensor):
        return simulate(Scene(geometry="point", duration=0.01, sensor=sensor, actors=ring)).boxes

    assert [len(seen(field_of_view=angle)) for angle in (20, 180, 300, 360)] == [2, 18, 30, 36]
    assert len(seen(field_of_view=360, range=19)) == 0
    assert len(seen()) == len(simulate(Scene(geometry="point", duration=0.01, actors=ring)))


def test_a_sensor_that_is_mounted_to_the_left_sees_what_is_there():
    sensor, left = Sensor(yaw=90), Actor(position=(-10, 0))
    truth = simulate(Scene(geometry="point", duration=0.01, sensor=sensor, actors=[left]))
    np.testing.assert_allclose(truth.boxes, [[0, 10]], atol=1e-12)


def test_objects_hide_each_other_behind_the_sensor_as_they_do_ahead():
    def visibility(side):
        van = Actor(position=(0.1, 8 * side), size=(2, 2, 3), obstacle=True)
        people = [Actor(position=(x, 16 * side)) for x in (-2.0, -1, 1, 6)]
        scene = Scene(
            geometry="cuboid", duration=0.01, camera={"height": 1.6}, actors=[van, *people]
        )
        return simulate(scene.but(sensor={"field_of_view": 360})).visibility

    np.testing.assert_allclose(visibility(-1), visibility(1))
    assert visibility(-1)[1:].tolist() == [0, 0, 1]


def test_noise_in_range_and_bearing():
    scene = Scene(geometry="cuboid", duration=100, sensor={"field_of_view": 360})
    truth = simulate(scene.but(actors=[Actor(position=(-40, 0))]))
    errors = (
        apply_faults(truth, Faults(range={"std": 0.1}, bearing={"std": 0.02})).boxes - truth.boxes
    )
    assert errors.std(axis=0)[:4] == pytest.approx([0.1, 0, 0.8, 0], rel=0.05)


def test_pose_noise_changes_the_poses_alone():
    truth = simulate(riding(WALKER, frame_rate=300))
    detections = apply_faults(truth, Faults(pose={"std": 0.2, "yaw": 0.01}))
    errors = np.linalg.inv(truth.poses) @ detections.poses
    assert errors[:, [0, 2, 0], [3, 3, 2]].std(axis=0) == pytest.approx([0.2, 0.2, 0.01], rel=0.05)
    np.testing.assert_array_equal(detections.boxes, truth.boxes)
    with pytest.raises(InputError, match="needs poses"):
        apply_faults(simulate("crossing"), Faults(pose={"std": 0.2}))


def test_ghosts_stand_still_in_the_world():
    truth = simulate(riding(WALKER, geometry="point"))
    found = apply_faults(truth, Faults(ghosts={"rate": 3, "jitter": 0, "lifetime": 100}))
    places = in_world(found.select(found.ids < 0))
    assert len(np.unique(places.round(6), axis=0)) < len(places) / 20


def test_detections_have_velocities_only_when_asked():
    truth = simulate(riding(WALKER, frame_rate=200))
    assert apply_faults(truth, Faults()).velocities is None
    noisy = apply_faults(truth, Faults(velocity={"std": 0.5}))
    assert (noisy.velocities - truth.velocities).std() == pytest.approx(0.5, rel=0.05)
    np.testing.assert_array_equal(add_faults(noisy, Faults()).velocities, noisy.velocities)
    annotated = apply_faults(truth.replace(velocities=None), Faults().changed({"velocity.std": 0}))
    assert np.median(np.abs(annotated.velocities - truth.velocities)) < 0.01


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sensor.actor": "car"}, "rides on car, but the actors are ego, walker"),
        ({"camera.speed": 3}, "leave out camera.speed"),
        ({"actors": [EGO, EGO]}, "two actors are named ego"),
    ],
)
def test_a_scene_that_contradicts_itself(changes, message):
    with pytest.raises(InputError, match=message):
        riding(WALKER).changed(changes)
