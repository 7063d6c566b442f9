"""From a scene to its ground truth."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.simulator.appearance import draw_embeddings
from trackproof.simulator.camera import NEAREST, Gaze, project
from trackproof.simulator.library import load_scene
from trackproof.simulator.motion import Complexes, evaluate
from trackproof.simulator.population import ENTER, HEIGHT, LENGTH, LIFETIME, OBSTACLE, populate
from trackproof.simulator.randomness import stream
from trackproof.simulator.scene import Scene
from trackproof.simulator.visibility import visible_shares

MAX_ROWS = 20_000_000


def simulate(scene: Scene | str, seed: int = 0) -> Sequence:
    """The truth of a scene, or of whatever ``load_scene`` takes. One seed gives the same bytes.

    Every row has its visibility, and the exact velocity and acceleration per second of
    ``geometry.positions``. Identities count from 1; an object that leaves the view and returns
    gets a new one. If the camera moves, ``warps`` map pixels for boxes, and the ground
    ``(x, z)`` for cuboids and points.
    """
    if not isinstance(scene, Scene):
        scene = load_scene(scene)
    camera, times = scene.camera, _times(scene, seed)
    traits, pieces = populate(scene, seed)
    played = times * scene.speed
    objects, steps = _lives(scene, played, traits)
    ground, headings = evaluate(pieces, objects, played[steps] - traits[:, ENTER][objects], 3)
    if camera.speed:
        ground[0].imag -= camera.speed * played[steps]
        ground[1].imag -= camera.speed
    if scene.speed != 1:
        ground[1:] *= [[scene.speed], [scene.speed**2]]

    gaze, in_image = None, scene.geometry is Geometry.BOX
    if scene.camera_motion or camera.speed:
        gaze = Gaze.draw(camera, scene.camera_motion, times, stream(seed, "camera"))
    if gaze and not in_image:
        ground, turns = gaze.turn(ground, steps)
        headings *= turns
    sizes = traits[:, LENGTH : HEIGHT + 1].take(objects, axis=0)
    shifts = np.zeros((3, len(times)), np.complex128)
    shifts[0] = complex(camera.image_size[0] / 2, camera.image_size[1] * camera.horizon)
    if gaze and in_image:
        shifts -= camera.focal_length * gaze.angles
    image, boxes = project(
        ground, headings, sizes, camera.focal_length, camera.height, shifts, steps
    )

    depths, (width, height) = ground[0].imag, camera.image_size
    ahead = depths >= NEAREST
    seen = ahead & (depths <= camera.range) & (np.abs(image[0].real - width / 2) <= width / 2)
    if in_image:
        seen &= np.abs(image[0].imag - height / 2) <= height / 2
    obstacles = (traits[:, OBSTACLE] > 0)[objects]
    seen &= ~obstacles
    # Rows are still by object, so an identity starts wherever a run of seen rows does.
    starts = seen.copy()
    starts[1:] &= ~seen[:-1] | (objects[1:] != objects[:-1])

    rows = np.flatnonzero(seen | obstacles & ahead)
    rows = rows[np.argsort(steps[rows].astype(np.min_scalar_type(len(times))), kind="stable")]
    depths, moving = depths[rows], image if in_image else ground
    # Fresh pages cost more than the arithmetic on them, so what follows should reuse these.
    del image, ground, sizes
    boxes = boxes.take(rows, axis=0)
    visibility = visible_shares(boxes, depths, steps[rows])
    if not (annotated := seen[rows]).all():
        rows, boxes, visibility = rows[annotated], boxes[annotated], visibility[annotated]

    motion = [_pairs(derivative[rows]) for derivative in moving]
    if scene.geometry is Geometry.CUBOID:
        heights = (camera.height, 0.0, 0.0)
        motion = [np.insert(xz, 1, y, axis=1) for xz, y in zip(motion, heights, strict=True)]
        sizes = traits[objects[rows], LENGTH : HEIGHT + 1]
        boxes = np.column_stack([motion[0], -np.angle(headings[rows]), sizes])
    warps = None
    if gaze:
        driven = camera.speed * played
        warps = gaze.image_warps(camera.focal_length) if in_image else gaze.ground_warps(driven)
    return Sequence(
        adopt=True,
        name=scene.name,
        frames=steps[rows] + 1,
        length=len(times),
        ids=np.cumsum(starts)[rows],
        boxes=motion[0] if scene.geometry is Geometry.POINT else boxes,
        velocities=motion[1],
        accelerations=motion[2],
        visibility=visibility,
        embeddings=None
        if scene.distinctness is None
        else draw_embeddings(objects[rows], scene.distinctness, scene.embedding_size, seed),
        frame_rate=scene.frame_rate,
        times=times if scene.time_jitter else None,
        warps=warps,
        image_size=camera.image_size if in_image else None,
    )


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
