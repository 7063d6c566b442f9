"""From a scene to its ground truth."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.simulator.appearance import draw_embeddings
from trackproof.simulator.camera import NEAREST, Camera, Gaze, project
from trackproof.simulator.motion import Complexes, Manoeuvre, Weave, evaluate
from trackproof.simulator.population import ENTER, HEIGHT, LENGTH, LIFETIME, OBSTACLE, populate
from trackproof.simulator.randomness import stream
from trackproof.simulator.scene import Scene, load_scene
from trackproof.simulator.sensor import Platform, ground_warps_of, poses_at
from trackproof.simulator.visibility import visible_all_round, visible_shares

MAX_ROWS = 20_000_000


def simulate(scene: Scene | str, seed: int = 0) -> Sequence:
    """The truth of a scene, or of whatever ``load_scene`` takes. One seed gives the same bytes.

    Every row has its visibility, and the exact velocity and acceleration per second of
    ``geometry.positions``, as the sensor sees them. Identities count from 1; an object that leaves
    the view and returns gets a new one. If the camera moves, ``warps`` map pixels for boxes, and
    the ground ``(x, z)`` for cuboids and points. A scene with a ``sensor`` also has ``poses``.
    """
    if not isinstance(scene, Scene):
        scene = load_scene(scene)
    camera, sensor, times = scene.camera, scene.sensor, _times(scene, seed)
    traits, pieces, classes = populate(scene, seed)
    played, in_image = times * scene.speed, scene.geometry is Geometry.BOX
    objects, steps = _lives(scene, played, traits)
    ground, headings = evaluate(pieces, objects, played[steps] - traits[:, ENTER][objects], 3)
    platform = _platform(scene, played)
    if platform:
        ground, turns = platform.gaze.turn(ground - platform.places[:, steps], steps)
        headings *= turns
    elif camera.speed:
        ground[0].imag -= camera.speed * played[steps]
        ground[1].imag -= camera.speed
    if scene.speed != 1:
        ground[1:] *= [[scene.speed], [scene.speed**2]]

    gaze = None
    if scene.camera_motion or camera.speed or sensor:
        gaze = Gaze.draw(camera, scene.camera_motion, times, stream(seed, "camera"))
    if gaze and not in_image:
        ground, turns = gaze.turn(ground, steps)
        headings *= turns
    sizes = traits[:, LENGTH : HEIGHT + 1].take(objects, axis=0)
    all_round = sensor is not None and not in_image
    if all_round:
        seen = present = np.ones(len(steps), np.bool_)
        moving, boxes = ground, _cuboids(ground[0], headings, sizes, camera)
    else:
        image, boxes = _pictures(
            ground, headings, sizes, camera, gaze if in_image else None, steps, len(times)
        )
        present, moving = ground[0].imag >= NEAREST, image if in_image else ground
        seen = present & _in_picture(image[0], camera, in_image)
        del image
    seen = seen & (sensor.sees(ground[0], camera) if sensor else ground[0].imag <= camera.range)
    obstacles = (traits[:, OBSTACLE] > 0)[objects]
    if carrier := scene.carrier:
        others = objects != scene.actors.index(carrier)
        seen, present = seen & others, present & others
    seen &= ~obstacles
    # Rows are still by object, so an identity starts wherever a run of seen rows does.
    starts = seen.copy()
    starts[1:] &= ~seen[:-1] | (objects[1:] != objects[:-1])

    rows = np.flatnonzero(seen | obstacles & present)
    rows = rows[np.argsort(steps[rows].astype(np.min_scalar_type(len(times))), kind="stable")]
    depths = ground[0].imag[rows]
    # Fresh pages cost more than the arithmetic on them, so what follows should reuse these.
    del ground, sizes
    boxes = boxes.take(rows, axis=0)
    if all_round:
        visibility = visible_all_round(boxes, steps[rows])
    else:
        visibility = visible_shares(boxes, depths, steps[rows])
    if not (annotated := seen[rows]).all():
        rows, boxes, visibility = rows[annotated], boxes[annotated], visibility[annotated]

    motion = [_pairs(derivative[rows]) for derivative in moving]
    if scene.geometry is Geometry.CUBOID:
        sizes = traits[objects[rows], LENGTH : HEIGHT + 1]
        boxes = _cuboids(moving[0][rows], headings[rows], sizes, camera)
        motion = [np.insert(xz, 1, 0.0, axis=1) for xz in motion]
    return Sequence(
        adopt=True,
        name=scene.name,
        geometry=scene.geometry,
        frames=steps[rows] + 1,
        length=len(times),
        ids=np.cumsum(starts)[rows],
        boxes=motion[0] if scene.geometry is Geometry.POINT else boxes,
        classes=None if classes is None else classes[objects[rows]],
        velocities=motion[1],
        accelerations=motion[2],
        visibility=visibility,
        embeddings=None
        if scene.distinctness is None
        else draw_embeddings(objects[rows], scene.distinctness, scene.embedding_size, seed),
        frame_rate=scene.frame_rate,
        times=times if scene.time_jitter else None,
        image_size=camera.image_size if in_image else None,
        class_names={number: name for name, number in scene.class_numbers.items()},
        id_names=_names(scene, objects[starts]),
        **_sensor_motion(scene, played, gaze, platform),
    )


def _platform(scene: Scene, played: Floats) -> Platform | None:
    if scene.sensor is None:
        return None
    if (path := scene.carrier) is None:
        return Platform.driving(scene.camera.speed, played, scene.sensor.yaw)
    path = path.but(route=[_weaving(leg, scene.manoeuvre) for leg in path.route])
    return Platform.riding(path, played - path.enter, scene.sensor.yaw)


def _weaving(leg: Manoeuvre, factor: float) -> Manoeuvre:
    return leg.but(amplitude=leg.amplitude * factor) if isinstance(leg, Weave) else leg


def _pictures(
    ground: Complexes,
    headings: Complexes,
    sizes: Floats,
    camera: Camera,
    gaze: Gaze | None,
    steps: Ints,
    length: int,
) -> tuple[Complexes, Floats]:
    shifts = np.zeros((3, length), np.complex128)
    shifts[0] = complex(camera.image_size[0] / 2, camera.image_size[1] * camera.horizon)
    if gaze:
        shifts -= camera.focal_length * gaze.angles
    return project(ground, headings, sizes, camera.focal_length, camera.height, shifts, steps)


def _in_picture(centres: Complexes, camera: Camera, vertically_too: bool) -> Bools:
    width, height = camera.image_size
    inside: Bools = np.abs(centres.real - width / 2) <= width / 2
    if vertically_too:
        inside &= np.abs(centres.imag - height / 2) <= height / 2
    return inside


def _cuboids(places: Complexes, headings: Complexes, sizes: Floats, camera: Camera) -> Floats:
    below = np.full(len(places), camera.height)
    return np.column_stack([places.real, below, places.imag, -np.angle(headings), sizes])


def _names(scene: Scene, objects: Ints) -> dict[int, str]:
    """The name of each identity that is a named actor, given every identity's object."""
    actors = objects[objects < len(scene.actors)].tolist()
    names = enumerate((scene.actors[actor].name for actor in actors), start=1)
    return {identity: name for identity, name in names if name is not None}


def _sensor_motion(
    scene: Scene, played: Floats, gaze: Gaze | None, platform: Platform | None
) -> dict[str, Any]:
    """The columns ``warps`` and ``poses``, as far as the scene has them."""
    if gaze is None:
        return {}
    poses = None
    if platform:
        gaze = Gaze(gaze.angles + platform.gaze.angles)
        poses = poses_at(platform.places[0], gaze.angles[0].real)
    if scene.geometry is Geometry.BOX:
        warps = gaze.image_warps(scene.camera.focal_length)
    elif poses is None:
        warps = gaze.ground_warps(scene.camera.speed * played)
    else:
        warps = ground_warps_of(poses)
    return {"warps": warps if scene.gives_warps else None, "poses": poses}


def _times(scene: Scene, seed: int) -> Floats:
    if scene.duration * scene.frame_rate > MAX_STEPS:
        raise InputError(f"{scene.name} has over {MAX_STEPS:,} frames; lower its duration")
    steps = np.arange(scene.frames, dtype=np.float64)
    if scene.time_jitter:
        steps += scene.time_jitter * stream(seed, "times").random(len(steps))
    return steps / scene.frame_rate


def _lives(scene: Scene, times: Floats, traits: Floats) -> tuple[Ints, Ints]:
    """The object and step of every row, by object and then by step."""
    first = np.searchsorted(times, traits[:, ENTER])
    lengths = np.searchsorted(times, traits[:, ENTER] + traits[:, LIFETIME]) - first
    if (total := lengths.sum()) > MAX_ROWS:
        raise InputError(
            f"{scene.name} has {total:,} rows, and the limit is {MAX_ROWS:,}; lower its duration "
            "or density, and simulate several seeds"
        )
    steps = np.arange(total) + np.repeat(first + lengths - np.cumsum(lengths), lengths)
    return np.repeat(np.arange(len(traits)), lengths), steps


def _pairs(points: Complexes) -> Floats:
    return points.view(np.float64).reshape(*points.shape, 2)
