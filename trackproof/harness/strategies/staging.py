"""Simulating a scene for one tracker: in its geometry, and with the inputs that it needs."""

from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.harness.strategies.scripts import EMBEDDING_LENGTH
from trackproof.harness.strategies.world import CLASSES, EMBEDDINGS, TIMES, WARPS, World
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector
from trackproof.simulator.faults import Faults
from trackproof.simulator.scene import Scene
from trackproof.simulator.truth import simulate


def scene_and_faults(made: object, world: World) -> tuple[Scene, Faults]:
    """A ``Scene``, alone or with its faults. What they leave unsaid is taken from the world."""
    scene, faults = made if isinstance(made, tuple) and len(made) == 2 else (made, Faults())
    faults = faults.faults if isinstance(faults, Detector) else faults
    if not (isinstance(scene, Scene) and isinstance(faults, Faults)):
        parts = made if isinstance(made, tuple) else (made,)
        given = " and ".join(type(part).__name__ for part in parts)
        raise InputError(f"a Scene, alone or with Faults, is needed, and not {given}")
    usual: dict[str, Any] = {"geometry": world.geometry, "frame_rate": world.frame_rate}
    unsaid = {key: usual[key] for key in usual.keys() - scene.model_fields_set if usual[key]}
    if EMBEDDINGS in world.fields and scene.distinctness is None:
        unsaid |= {"distinctness": 1.0, "embedding_size": EMBEDDING_LENGTH}
    return scene.model_copy(update=unsaid), faults


def staged_truth(scene: Scene, seed: int, world: World) -> Sequence:
    """Its ``id_names`` also have the actors that are never seen, under identities of no row."""
    truth = simulate(scene, seed)
    needed: dict[str, Any] = {}
    named = {each.name for each in scene.actors if each.name and not each.obstacle}
    if unseen := sorted(named - {*truth.id_names.values()}):
        needed["id_names"] = {
            **truth.id_names,
            **dict(enumerate(unseen, truth.ids.max(initial=0) + 1)),
        }
    if CLASSES in world.fields and truth.classes is None:
        needed["classes"] = np.full(len(truth), world.classes[0])
    if WARPS in world.fields and truth.warps is None:
        needed["warps"] = np.tile(np.eye(2, 3), (truth.length, 1, 1))
    if truth.geometry is Geometry.POINT and world.columns == 3:
        for name in ("boxes", "velocities", "accelerations"):
            needed[name] = np.pad(getattr(truth, name), ((0, 0), (0, 1)))
    return truth.replace(**needed) if needed else truth


def within_world(
    scene: Scene, faults: Faults, seed: int, world: World
) -> tuple[Sequence, Sequence]:
    """Truth and detections that ``world.allows``: whatever it would not is left out.

    As in a script, objects are numbered from 0, and each false detection is an object too.
    """
    if scene.geometry is not world.geometry:
        scene = scene.but(geometry=world.geometry)
    if world.frame_rate:
        scene = scene.but(frame_rate=world.frame_rate, time_jitter=0)
    truth = staged_truth(scene, seed, world)
    truth = truth.select(world.in_view(truth.boxes))
    truth = truth.replace(ids=np.unique(truth.ids, return_inverse=True)[1], id_names={})
    found = apply_faults(truth, faults, seed)
    ids, false = found.ids.copy(), found.ids < 0
    ids[false] = truth.ids.max(initial=-1) + 1 + np.arange(false.sum())

    given = {name: values for name, values in found.columns().items() if name in world.fields}
    if CLASSES in given:
        given[CLASSES] = np.take(world.classes, given[CLASSES], mode="wrap")
    if TIMES in world.fields:
        given[TIMES] = found.time_stamps
    assert found.scores is not None
    low, high = world.score_range
    found = Sequence(
        frames=found.frames,
        ids=ids,
        boxes=found.boxes,
        scores=np.clip(low + found.scores * (high - low), low, high),
        length=found.length,
        image_size=world.bounds,
        **given,
    )
    found = found.select(world.in_view(found.boxes))
    found = found.select(~np.isin(found.ids, too_fast := world.too_fast(found)))
    places = np.arange(len(found)) - found.offsets[found.frames - found.first_frame]
    truth = truth.select(~np.isin(truth.ids, too_fast))
    return truth, found.select(places < world.max_objects)
