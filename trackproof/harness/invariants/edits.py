"""Making one scene from another."""

from collections.abc import Iterator

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.columns import ROW_COLUMNS
from trackproof.core.geometry import YAW, Geometry
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import NotApplicable
from trackproof.harness.strategies.scripts import Script, ScriptedObject, embeddings_of, lone
from trackproof.harness.strategies.world import Place, World, fields_of

# Shares of an object's size. The larger ones get past trackers that round to whole pixels.
_NUDGES = (1e-3, 1e-3, 1e-2, 1e-2, 1e-2)


def jitters(scene: Sequence, world: World) -> Iterator[Sequence]:
    """The scene with every number changed a little, which breaks any tie in it."""
    low, high = world.score_range
    for seed, share in enumerate(_NUDGES):
        noise = np.random.default_rng(seed).uniform
        reach = np.repeat(world.lengths(scene.boxes)[:, None], scene.boxes.shape[1], axis=1)
        if scene.geometry is Geometry.CUBOID:
            reach[:, YAW] = 1.0
        boxes = scene.boxes + np.minimum(share * reach, world.top_speed / 20) * noise(
            -1, 1, reach.shape
        )
        changes = {"boxes": np.where(world.in_view(boxes)[:, None], boxes, scene.boxes)}
        if scene.scores is not None:
            inward = (low + high) / 2 - scene.scores
            changes["scores"] = scene.scores + inward * share * noise(0, 1, len(scene))
            changes["scores"] += (high - low) * 1e-5 * noise(-1, 1, len(scene)) * (inward == 0)
        if scene.embeddings is not None:
            changes["embeddings"] = scene.embeddings + share * noise(-1, 1, scene.embeddings.shape)
        yield scene.replace(**changes)


def drifts(scene: Sequence, world: World) -> Iterator[Sequence]:
    """The scene on a clock that runs a little fast, and on one that runs a little slow."""
    if (stamps := scene.time_stamps) is not None:
        for rate in (0.9999, 1.0001):
            yield scene.replace(times=stamps[0] + (stamps - stamps[0]) * rate)


def restaged(scene: Sequence, world: World, *pattern: int) -> Sequence:
    """A scene's lone, still object, seen and missed in turn for these numbers of frames."""
    staged = lone(world, *pattern).render()
    times = scene.time_stamps
    if times is not None:
        step = times[1] - times[0] if len(times) > 1 else world.step_time
        times = times[0] + step * np.arange(staged.length)
    return scene.select(
        np.zeros(len(staged), np.int64),
        frames=staged.frames + scene.first_frame - 1,
        length=staged.length,
        **(scene.frame_columns(np.zeros(staged.length, int)) | {"times": times}),
    )


def with_bystanders(scene: Sequence, world: World, steps: Ints, places: list[Place]) -> Sequence:
    """The scene with a further detection in each of ``steps``, at each of ``places`` in turn."""
    if not places or np.diff(scene.offsets).max(initial=0) >= world.max_objects:
        raise NotApplicable("the declarations leave no room for a distant object")
    if not len(scene) or not len(steps):
        raise NotApplicable("no scene had detections in two frames")
    turns = np.arange(len(steps)) % len(places)
    models = Script(
        world, tuple(ScriptedObject(place, 1) for place in places), fields=fields_of(scene)
    )
    added = models.render().select(turns)
    ids = scene.ids.max() + 1 + turns
    columns = {name: getattr(added, name) for name in ("boxes", "scores", "classes")}
    columns |= {"frames": steps + scene.first_frame, "ids": ids}
    if scene.embeddings is not None:
        width = scene.embeddings.shape[1]
        columns["embeddings"] = np.array([np.resize(row, width) for row in embeddings_of(ids)])
    joined = {}
    for name, own in scene.columns(ROW_COLUMNS).items():
        # A bystander stands still, so whatever else is known of it is 0.
        values = columns.get(name)
        values = np.zeros((len(steps), *own.shape[1:]), own.dtype) if values is None else values
        joined[name] = np.concatenate([own, values])
    return scene.replace(**joined)


def with_company(scene: Sequence, world: World) -> Sequence:
    """The scene with a still object far away, so that no frame is empty."""
    return with_bystanders(scene, world, np.arange(scene.length), world.remote_places(1))


def mirrored(boxes: Floats, world: World) -> Floats:
    """Left and right exchanged, about the middle of the image or the camera's axis."""
    width = world.bounds[0] if world.bounds else 1920 * (world.geometry is Geometry.BOX)
    flipped = boxes.copy()
    if world.geometry is Geometry.BOX:
        flipped[:, [0, 2]] = width - boxes[:, [2, 0]]
    else:
        flipped[:, 0] = width - boxes[:, 0]
    if world.geometry is Geometry.CUBOID:
        flipped[:, YAW] = np.copysign(np.pi, boxes[:, YAW]) - boxes[:, YAW]
    return flipped
