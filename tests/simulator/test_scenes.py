import json
import tomllib

import numpy as np
import pytest
import tomli_w

from trackproof.core.errors import InputError
from trackproof.core.geometry import YAW, Geometry, positions
from trackproof.metrics.pairs import find_pairs
from trackproof.simulator.camera import Camera
from trackproof.simulator.datasets import simulate_dataset
from trackproof.simulator.motion import StopAndGo
from trackproof.simulator.scene import SCENES, Actor, Scene, load_scene
from trackproof.simulator.targets import Targets
from trackproof.simulator.truth import simulate
from trackproof.simulator.visibility import visible_shares

geometries = pytest.mark.parametrize("geometry", list(Geometry))
scenes = pytest.mark.parametrize("name", SCENES)


def steps(truth):
    """The rows that have a predecessor, and those predecessors."""
    previous = Targets(truth).previous
    rows = np.flatnonzero(previous >= 0)
    return rows, previous[rows]


def on_ground(values):
    return values[:, [0, -1]]


def test_the_named_scenes():
    assert set(SCENES) == {
        *("crossing", "overtaking", "crowd", "occluder", "roundabout", "highway", "camera_pan"),
        "town_square",
    }


@scenes
@geometries
def test_derivatives_equal_differences_under_a_moving_camera_and_uneven_steps(name, geometry):
    changes = {"frame_rate": 2000, "duration": 0.3, "time_jitter": 0.5, "speed": 1.7}
    truth = simulate(load_scene(name, geometry=geometry, camera_motion=2, manoeuvre=2, **changes))
    now, before = steps(truth)
    elapsed = np.diff(truth.times)[truth.frames[before] - 1, None]
    assert elapsed.std() > 0.1 * elapsed.mean()
    for values, slopes in [
        (positions(truth.boxes), truth.velocities),
        (truth.velocities, truth.accelerations),
    ]:
        errors = (values[now] - values[before]) / elapsed - (slopes[now] + slopes[before]) / 2
        # Acceleration may jump where one manoeuvre gives way to the next.
        assert np.quantile(np.abs(errors), 0.995) < 1e-4 * np.abs(slopes).mean()


@scenes
@geometries
def test_objects_enter_and_leave_and_no_identity_returns(name, geometry):
    truth = simulate(load_scene(name, geometry=geometry, duration=40, frame_rate=10))
    now, before = steps(truth)
    assert truth.geometry is geometry
    # A camera sees a fifth of what is all round it.
    assert (2 if (name, geometry) == ("town_square", "box") else 5) < len(truth) / truth.length < 30
    assert (truth.frames[now] - truth.frames[before] == 1).all()
    assert not set(truth.ids[truth.frames == 1]) & set(truth.ids[truth.frames == truth.length])


@pytest.mark.parametrize("name", ["highway", "overtaking", "roundabout"])
def test_vehicles_do_not_drive_through_each_other(name):
    truth = simulate(load_scene(name, geometry="cuboid", duration=120, frame_rate=10))
    pairs = find_pairs(truth, truth)
    assert (pairs.rows == pairs.columns).all()


@pytest.mark.parametrize("name", ["roundabout", "crowd"])
def test_cuboids_head_along_their_velocity(name):
    truth = simulate(load_scene(name, geometry="cuboid"))
    yaw, velocities = truth.boxes[:, YAW], on_ground(truth.velocities)
    along = np.column_stack([np.cos(yaw), -np.sin(yaw)])
    assert along * np.linalg.norm(velocities, axis=1)[:, None] == pytest.approx(velocities)


def test_a_cuboid_keeps_its_heading_while_it_stands():
    actor = Actor(heading=40, speed=1, route=[StopAndGo(braking=1, wait=3)])
    truth = simulate(Scene(geometry="cuboid", actors=[actor], duration=6))
    assert truth.boxes[:, YAW] == pytest.approx(np.radians(-40))


@geometries
def test_warps_carry_a_standing_object_from_frame_to_frame(geometry):
    camera = Camera(speed=0 if geometry is Geometry.BOX else 2)
    actors = [Actor(position=(2, 30)), Actor(position=(-4, 40))]
    truth = simulate(Scene(geometry=geometry, actors=actors, camera=camera, camera_motion=1))
    now, before = steps(truth)
    places, warps = on_ground(positions(truth.boxes)), truth.warps[truth.frames[now] - 1]
    carried = np.einsum("nij,nj->ni", warps[..., :2], places[before]) + warps[..., 2]
    assert carried == pytest.approx(places[now])
    assert np.abs(places[now] - places[before]).mean() > 0.01


def test_visibility_equals_a_count_of_pixels():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 30, (120, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 20, (120, 2))])
    depths, frames = rng.random(120), np.arange(120) // 20
    canvases = np.full((6, 50, 50), -1)
    for row in np.argsort(-depths):
        x1, y1, x2, y2 = boxes[row]
        canvases[frames[row], y1:y2, x1:x2] = row
    counted = np.bincount(canvases[canvases >= 0], minlength=120)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    assert visible_shares(boxes.astype(float), depths, frames) == pytest.approx(counted / areas)


@geometries
def test_an_obstacle_hides_what_passes_behind_it_and_is_not_annotated(geometry):
    walker = Actor(position=(-5, 20), speed=1, enter=1, lifetime=8)
    wall = Actor(position=(0, 10), size=(2, 0.2, 5), obstacle=True)
    truth = simulate(Scene(geometry=geometry, actors=[wall, walker], frame_rate=1))
    assert truth.frames.tolist() == list(range(2, 10))
    assert truth.visibility[[0, 5]].tolist() == [1, 0]


@scenes
def test_each_knob_makes_every_scene_harder(name):
    def measured(**knobs):
        knobs = {"geometry": "point", "duration": 100, "frame_rate": 3, "camera_motion": 0} | knobs
        truth = simulate(load_scene(name, **knobs))
        lengths = [np.linalg.norm(each, axis=1) for each in (truth.velocities, truth.accelerations)]
        return np.array([len(truth), *np.mean(lengths, axis=1)])

    usual = measured()
    assert measured(density=3)[0] == pytest.approx(3 * usual[0], rel=0.15)
    assert measured(frame_rate=6)[0] == pytest.approx(2 * usual[0], rel=0.05)
    assert measured(speed=2) == pytest.approx(usual * [1, 2, 4], rel=0.15)
    # There, most of the acceleration that is seen is the sensor's own.
    assert measured(manoeuvre=8)[2] > (1 if name == "town_square" else 1.15) * usual[2]
    assert measured(camera_motion=1)[2] > 1.3 * usual[2]


@pytest.mark.parametrize("distinctness", [0, 0.3, 1])
def test_distinctness_sets_how_alike_identities_look(distinctness):
    truth = simulate(load_scene("crowd", distinctness=distinctness, embedding_size=256))
    now, before = steps(truth)
    assert np.array_equal(truth.embeddings[now], truth.embeddings[before])
    looks = truth.embeddings[truth.frames == 1]
    cosines = looks @ looks.T
    assert np.diag(cosines) == pytest.approx(1, abs=1e-5)
    assert cosines[np.triu_indices(len(looks), 1)].mean() == pytest.approx(
        1 - distinctness, abs=0.03
    )


@scenes
def test_a_stored_scene_and_its_seed_give_the_same_bytes(name):
    scene = load_scene(name, camera_motion=1)
    values = scene.model_dump(mode="json", exclude_none=True)
    for stored in (json.loads(json.dumps(values)), tomllib.loads(tomli_w.dumps(values))):
        again = simulate(Scene.parse(stored, "stored"), 3)
        assert again.boxes.tobytes() == simulate(scene, 3).boxes.tobytes()
    assert again.boxes.tobytes() != simulate(scene, 4).boxes.tobytes()


def test_users_scenes_load_from_toml_and_python(tmp_path):
    (tmp_path / "mine.toml").write_text("[[actors]]\nspeed = 0.5\n")
    (tmp_path / "mine.py").write_text(
        "from trackproof.simulator.scene import Actor, Scene\n"
        "def make(): return Scene(name='mine', actors=[Actor(speed=0.5)])\n"
    )
    assert load_scene(tmp_path / "mine.toml") == load_scene(f"{tmp_path}/mine.py:make")
    assert load_scene("Camera-Pan") == load_scene("camera_pan")


@geometries
def test_an_empty_scene_has_frames_but_no_rows(geometry):
    truth = simulate(Scene(geometry=geometry, camera_motion=1, distinctness=1))
    assert (len(truth), truth.length, truth.geometry) == (0, 300, geometry)


@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        ("crowds", {}, "give one of camera_pan"),
        ("math:pi", {}, "must give a Scene"),
        ("crowd", {"densty": 2}, "no setting densty"),
        ("crowd", {"camera.focal_length": 0}, "camera.focal_length"),
        ("crowd", {"density": 1e6}, "lower its density"),
        ("crowd", {"speed": 1e12}, "manoeuvres"),
        ("crowd", {"duration": 1e9}, "frames"),
        ("crowd", {"frame_rate": 2e5}, "rows"),
        ("crowd", {"duration": 200, "distinctness": 0.5, "embedding_size": 4096}, "embedding_size"),
    ],
)
def test_bad_scenes_are_refused(source, changes, message):
    with pytest.raises(InputError, match=message):
        simulate(load_scene(source, **changes))


@pytest.mark.parametrize(
    ("changes", "message"), [({}, "20,000,000 rows"), ({"density": 0, "duration": 4000}, "frames")]
)
def test_too_many_seeds_are_refused_before_most_are_made(changes, message):
    with pytest.raises(InputError, match=message):
        simulate_dataset("crowd", "perfect", changes, range(10_000))
