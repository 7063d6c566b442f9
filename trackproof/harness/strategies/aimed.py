"""Scenes aimed at one part of a tracker: its classes, its gate, its camera or its embeddings."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.harness.strategies.scripts import Script, ScriptedObject, embeddings_of, lone
from trackproof.harness.strategies.world import CLASSES, EMBEDDINGS, WARPS, World
from trackproof.simulator.events import Relabel

_MOST_CLASSES = 256
_RELABELLED_FRAMES = 48
# The camera's steps, which no motion model can foresee.
_JERKS = (1.0, 0.6, -1.0, 0.8)


def each_class(world: World) -> Iterator[Script]:
    for class_id in world.all_classes[:_MOST_CLASSES] if world.takes(CLASSES) else ():
        script = lone(world, 2 * world.settled, class_id=class_id)
        yield replace(script, fields=world.fields | {CLASSES})


def first_impressions(world: World) -> Iterator[Script]:
    """An object that is taken for another class in its first frame only."""
    if world.takes(CLASSES) and len(world.classes) > 1:
        mistaken = Relabel(0, 1, world.classes[1])
        subject = ScriptedObject(world.home, _RELABELLED_FRAMES, events=(mistaken,))
        yield Script(world, (subject,), fields=world.fields | {CLASSES})


def mixed_company(world: World) -> Iterator[Script]:
    """Distant objects, each with a class and a score of its own. One scores too low to be kept."""
    low, high = world.score_range
    places = [world.home, *(world.away(k * 1.5 * world.far, (1, k - 1)) for k in (1, 2))]
    if math.isinf(world.far):
        return
    cast = [
        ScriptedObject(place, world.settled, score=high - share * (high - low), class_id=class_id)
        for place, share, class_id in zip(places, (0.98, 0, 0.07), world.classes * 3, strict=False)
    ]
    fields = world.fields | {CLASSES} if world.takes(CLASSES) else world.fields
    for rows in ("fixed", "rotating"):
        yield Script(world, tuple(cast[: world.max_objects]), rows=rows, fields=fields)


def near_misses(world: World) -> Iterator[Script]:
    """A steps aside within its gate, as B goes and C appears, each just outside a gate of A's.

    To pair all four costs less than to pair A with its own detection, unless the gate comes first.
    """
    if not world.gate or math.isinf(world.gate) or world.max_objects < 2:
        return
    lead, tail = world.settled, world.tail
    for inside, outside in ((0.9, 1.1), (0.8, 1.25)):
        step, beyond = inside * world.gate, outside * world.gate
        cast = (
            ScriptedObject(world.home, lead),
            ScriptedObject(world.away(step + beyond), lead),
            ScriptedObject(world.away(step), tail, after=lead),
            ScriptedObject(world.away(-beyond), 1, after=lead),
        )
        yield Script(world, cast)


def camera_jerks(world: World) -> Iterator[Sequence]:
    """A still object and a camera that jerks: while the object is seen, and while it is missed."""
    flat = world.columns in (2, 4)
    if flat and not world.takes(WARPS, tried=False):
        return
    size = min(max(world.unit, 1.5 * (world.gate or 0)), (2 if world.bounds else 50) * world.unit)
    for gap in dict.fromkeys((0, min(world.longest_gap or 0, len(_JERKS) - 2))):
        still = lone(world, world.settled, gap, len(_JERKS) + world.delay).render()
        steps = np.zeros(still.length)
        steps[world.settled : world.settled + len(_JERKS)] = size * np.array(_JERKS)
        shifts = np.cumsum(steps)
        boxes = still.boxes + np.outer(shifts[still.frames - 1], world.offset(1, 0))
        if flat:
            warps = np.tile(np.eye(2, 3), (still.length, 1, 1))
            warps[:, 0, 2] = steps
            yield still.replace(boxes=boxes, warps=warps)
        else:
            poses = np.tile(np.eye(4), (still.length, 1, 1))
            poses[:, 0, 3] = -shifts
            yield still.replace(boxes=boxes, poses=poses)


def meetings(world: World) -> Iterator[Sequence]:
    """Two objects of unlike looks that stand side by side, meet, and change sides.

    Where they meet, their places favour the wrong match by a hair.
    """
    if not world.takes(EMBEDDINGS) or world.max_objects < 2:
        return
    width = world.sizes[0][0] if world.geometry is not Geometry.POINT else world.unit
    half = min(width / 5, (world.gate or width) * 0.6)
    path = np.array([*[1.0] * world.settled, *np.linspace(-0.05, -1, 8), *[-1.0] * 4]) * half
    pair = (ScriptedObject(world.home, len(path)),) * 2
    still = Script(world, pair, fields=world.fields | {EMBEDDINGS}).render()
    sides = path[still.frames - 1] * np.where(still.ids == 0, -1, 1)
    boxes = still.boxes + np.outer(sides, world.offset(1, 0))
    yield still.replace(boxes=boxes, embeddings=embeddings_of(still.ids))


def far_jumps(world: World) -> Iterator[Script]:
    """An object goes, and another appears three widths away, far from the origin."""
    if world.geometry is Geometry.BOX:
        start, step = world.away(6 * world.unit, (1, 0.4)), 3 * world.sizes[0][0]
        tail = world.tail
        second = ScriptedObject((start[0] + step, start[1]), tail, after=world.settled)
        yield Script(world, (ScriptedObject(start, world.settled), second))


def parked(world: World) -> Iterator[Script]:
    yield lone(world, world.settled)
