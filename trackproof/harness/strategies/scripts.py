"""Scenes placed by hand, to the pixel: straight paths, their truth, and explicit events.

A simulated ``Scene`` is seen through a camera, and so cannot put two boxes edge to edge or a score
on a threshold. A script can. From its truth on, it is a scene like any other.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry, boxes_around
from trackproof.core.sequence import Sequence
from trackproof.harness.strategies.world import CLASSES, EMBEDDINGS, TIMES, WARPS, Place, World
from trackproof.simulator.events import Event, Gap, apply_events
from trackproof.simulator.shapes import wrapped

EPOCH = 1_700_000_000.0
EMBEDDING_LENGTH = 32
_GROUND_BELOW_CAMERA = 1.5

RowOrder: TypeAlias = Literal["fixed", "reversed", "rotating"]
Clock: TypeAlias = Literal["even", "epoch", "uneven", "repeated", "paused"]

# The steps of each clock in frame times, over and over.
_STEPS: dict[Clock, tuple[float, ...]] = {
    "even": (1,),
    "epoch": (1,),
    "uneven": (1, 0.5, 1, 0.75, 0.625),
    "repeated": (0, 1, 1, 0, 0, 1),
    "paused": (1, 1, 1, 1, 64),
}


@dataclass(frozen=True)
class ScriptedObject:
    """One object. Clutter is one that lasts one frame, and a duplicate one beside another.

    Attributes:
        place: Its centre in its first frame.
        frames: How long it lasts, gaps included.
        after: How many frames of the scene pass before it appears.
        velocity: Its step in each frame.
        size: Its sides, as in ``geometry.sizes``; the world's ordinary object if not given.
        score: The world's top score if not given.
        yaw: A cuboid's heading, which changes by ``turn`` in each frame and is wrapped to ±pi.
        growth: The share by which its sides grow in each frame.
        jitter: The amplitude of a repeatable wobble that stands for the detector's noise.
        events: What the detector gets wrong about it.
    """

    place: Place
    frames: int
    after: int = 0
    velocity: Place = (0.0, 0.0)
    size: tuple[float, ...] | None = None
    score: float | None = None
    class_id: int | None = None
    yaw: float = 0.0
    turn: float = 0.0
    growth: float = 0.0
    jitter: float = 0.0
    events: tuple[Event, ...] = ()


@dataclass(frozen=True)
class Script:
    """Objects in a world. The index of each among ``actors`` is its identity.

    Attributes:
        length: The least number of frames; the scene also lasts as long as its actors do.
        rows: The order of a frame's rows: that of the actors, its reverse, or one that changes
            with each frame.
        fields: The optional inputs to give; the world's usual ones if not given.
    """

    world: World
    actors: tuple[ScriptedObject, ...]
    length: int = 1
    rows: RowOrder = "fixed"
    clock: Clock = "even"
    fields: frozenset[str] | None = None

    def truth(self) -> Sequence:
        """Where the objects really are, from frame 1, while they are within a declared image."""
        exact = self._placed(noisy=False)
        steps = np.array([each.velocity for each in self.actors], float).reshape(-1, 2)[exact.ids]
        if self.world.columns in (3, 7):
            steps = np.insert(steps, 1 if self.world.geometry is Geometry.CUBOID else 2, 0, axis=1)
        if exact.times is not None:
            # Objects move by the frame, so only an even clock gives them a velocity per second.
            steps /= self.world.step_time
        even = exact.times is None or self.clock in ("even", "epoch")
        truth = exact.replace(scores=None, velocities=steps if even else None)
        return truth.select(self.world.in_view(truth.boxes))

    def render(self) -> Sequence:
        """Identified detections: the truth with each object's jitter and events."""
        placed = self._placed(noisy=True)
        events = [
            replace(event, of=identity)
            for identity, actor in enumerate(self.actors)
            for event in actor.events
            if placed.classes is not None or event.kind != "relabel"
        ]
        seen = apply_events(placed, placed, events)
        inside = self.world.in_view(seen.boxes)
        return seen if inside.all() else seen.select(inside)

    def _placed(self, *, noisy: bool) -> Sequence:
        world = self.world
        fields = world.fields if self.fields is None else self.fields
        length = max([self.length, *(actor.after + actor.frames for actor in self.actors)])
        # An actor of no frames gives the columns their shapes where the scene is empty.
        actors = self.actors or (ScriptedObject(world.home, 0),)
        parts = [_rows_of(actor, index, world, noisy) for index, actor in enumerate(actors)]
        steps, ids, boxes, scores, classes = map(np.concatenate, zip(*parts, strict=True))
        rank = {"fixed": ids, "reversed": -ids, "rotating": (ids + steps) % len(actors)}[self.rows]
        rows = np.lexsort((rank, steps))
        times = np.cumsum([0, *np.resize(_STEPS[self.clock], length - 1)]) * world.step_time
        return Sequence(
            frames=steps[rows] + 1,
            ids=ids[rows],
            boxes=boxes[rows],
            scores=scores[rows],
            length=length,
            classes=classes[rows] if CLASSES in fields else None,
            times=times + EPOCH * (self.clock == "epoch") if TIMES in fields else None,
            embeddings=embeddings_of(ids[rows]) if EMBEDDINGS in fields else None,
            warps=np.tile(np.eye(2, 3), (length, 1, 1)) if WARPS in fields else None,
            image_size=world.bounds,
        )


def lone(world: World, *spells: int, class_id: int | None = None) -> Script:
    """One still object, which is seen and missed in turn for the given numbers of frames."""
    starts = np.cumsum([0, *spells]).tolist()
    gaps = tuple(Gap(starts[k], spells[k]) for k in range(1, len(spells), 2))
    return Script(world, (ScriptedObject(world.home, starts[-1], class_id=class_id, events=gaps),))


def along(yaw: float, distance: float) -> Place:
    """A step in the direction that a cuboid with this yaw faces."""
    return round(distance * math.cos(yaw), 15), round(-distance * math.sin(yaw), 15)


def moved(place: Place, step: Place, times: float = 1.0) -> Place:
    return place[0] + times * step[0], place[1] + times * step[1]


def shapes_at(places: Floats, sides: Floats, yaws: Floats, world: World) -> Floats:
    """Shapes whose centres are exactly at these places, on the image or on the ground."""
    if world.geometry is Geometry.BOX:
        return boxes_around(places, sides)
    level = np.full(len(places), _GROUND_BELOW_CAMERA)
    if world.geometry is Geometry.CUBOID:
        return np.column_stack([places[:, 0], level, places[:, 1], yaws, sides])
    return np.column_stack([places, level])[:, : world.dimensions]


def embeddings_of(identities: Ints) -> NDArray[np.float32]:
    """A unit vector for each identity, all but orthogonal to those of the others."""
    vectors = [_embedding(identity) for identity in identities.tolist()]
    return np.array(vectors, np.float32).reshape(-1, EMBEDDING_LENGTH)


@lru_cache(maxsize=1024)
def _embedding(identity: int) -> Floats:
    vector = np.random.default_rng(identity).normal(size=EMBEDDING_LENGTH)
    return vector / float(np.linalg.norm(vector))


def _rows_of(
    actor: ScriptedObject, identity: int, world: World, noisy: bool
) -> tuple[Ints, Ints, Floats, Floats, Ints]:
    ages = np.arange(actor.frames)
    centres = np.add(actor.place, np.outer(ages, actor.velocity))
    if noisy and actor.jitter:
        centres += actor.jitter * np.sin(np.outer(ages + 7 * identity + 1, (2.4, 4.1)))
    size = world.sizes[0] if actor.size is None else actor.size
    sides = np.outer(np.maximum(1 + actor.growth * ages, 0.05), size)
    scores = np.full(actor.frames, world.top_score if actor.score is None else actor.score)
    classes = np.full(actor.frames, world.classes[0] if actor.class_id is None else actor.class_id)
    boxes = shapes_at(centres, sides, wrapped(actor.yaw + actor.turn * ages), world)
    return ages + actor.after, np.full(actor.frames, identity), boxes, scores, classes
