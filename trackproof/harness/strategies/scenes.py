"""Hypothesis strategies for scripts in any geometry, and for their parts.

Each shrinks towards still, clean objects.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from hypothesis import strategies as st

from trackproof.core.geometry import Geometry
from trackproof.harness.strategies.scripts import Clock, Script, ScriptedObject, along, moved
from trackproof.harness.strategies.world import Place, World
from trackproof.simulator.events import Collapse, Dip, Event, Gap, Relabel

_DIRECTIONS = ((1.0, 0.0), (0.0, 1.0), (1.0, 1.0))
_AXES = (0.0, math.pi / 2, -math.pi / 2, math.pi / 4)
_ANYWHERE = [hundredths / 100 for hundredths in range(-314, 315)]
_SEAM = (math.pi, -math.pi, math.pi - 0.05, 0.05 - math.pi)

Option = TypeVar("Option")


@st.composite
def clean_scenes(draw: st.DrawFn, world: World) -> Script:
    """One or two objects that any tracker should follow: apart, slow, and never missed."""
    frames = world.settled + pick(draw, range(4, 21))
    places = [world.home]
    second = world.away(world.far + 6 * world.unit)
    if draw(st.booleans()) and math.dist(world.home, second) > world.far:
        places.append(second)
    starts = [pick(draw, (0, 1, 2, 0, world.settled)) for _ in places]
    cast = []
    for place, after in zip(places, starts, strict=True):
        actor = draw(movers(world, place, frames + max(starts) - after))
        turn = pick(draw, (0.0, 0.01, -0.01))
        cast.append(replace(actor, after=after, turn=turn))
    return draw(stagings(world, cast, clocks=("even", "epoch")))


@st.composite
def tangled_scenes(draw: st.DrawFn, world: World) -> Script:
    """Objects that compete for detections: crossings, neighbours, duplicates and clutter."""
    frames = world.settled + pick(draw, range(11))
    origin = world.home if world.bounds or pick(draw, range(4)) else (0.0, 0.0)
    cast = [draw(troubled_movers(world, origin, frames))]
    for _ in range(pick(draw, range(1, 4))):
        other = pick(draw, cast)
        age = draw(st.integers(0, other.frames - 1))
        beside = draw(_offsets(world, other))
        meeting = moved(moved(other.place, other.velocity, age), beside)
        when = other.after + age
        match pick(draw, ("crossing", "duplicate", "clutter", "neighbour")):
            case "crossing":
                actor = draw(troubled_movers(world, meeting, frames))
                actor = replace(actor, place=moved(meeting, actor.velocity, actor.after - when))
            case "neighbour":
                drawn = draw(events(world, other.frames))
                actor = replace(other, place=moved(other.place, beside), events=drawn)
            case kind:
                lasts = 1 if kind == "clutter" else draw(st.integers(1, world.settled))
                score = draw(scores(world)) if draw(st.booleans()) else None
                actor = replace(other, place=meeting, after=when, frames=lasts, score=score)
        cast.append(actor)
    return draw(stagings(world, cast))


@st.composite
def scattered_scenes(draw: st.DrawFn, world: World) -> Script:
    """Objects far apart that come and go, with empty frames between them."""
    frames = world.settled + pick(draw, range(13))
    spacing = 1.5 * _finite_far(world)
    places = [world.home, *(world.away(spacing * math.hypot(*way), way) for way in _DIRECTIONS)]
    cast = [
        draw(troubled_movers(world, place, frames, 0.1))
        for place in places[: pick(draw, range(2, 5))]
    ]
    if pick(draw, range(4)) == 3:
        late = pick(draw, world.gaps)
        cast.append(draw(movers(world, pick(draw, places), world.settled)))
        cast[-1] = replace(cast[-1], after=frames + late)
    return draw(stagings(world, cast, length=frames + pick(draw, range(3))))


@st.composite
def relays(draw: st.DrawFn, world: World) -> Script:
    """One object goes, and at once or after a gap another appears far away."""
    lasts = pick(draw, (world.settled, world.delay, 1))
    gap = pick(draw, pick(draw, ((0,), world.gaps)))
    distance = _finite_far(world) * pick(draw, (1.5, 5.0, 20.0))
    place = world.away(distance, pick(draw, _DIRECTIONS))
    second = ScriptedObject(place, world.tail, after=lasts + gap)
    if pick(draw, range(4)) == 3:
        second = replace(second, events=(Dip(0, 1, draw(scores(world))),))
    cast = [ScriptedObject(world.home, lasts), second]
    for place in world.remote_places(pick(draw, range(2))):
        cast.append(ScriptedObject(place, second.after + second.frames))
    return Script(world, tuple(cast[: world.max_objects]))


@st.composite
def edge_scenes(draw: st.DrawFn, world: World) -> Script:
    """Awkward input: flat, identical, touching, tiny, huge and dwindling shapes, odd clocks."""
    unit, frames = world.unit, world.settled
    corners = [world.home, world.away(math.inf, (1, 1))] if world.bounds else [world.home]
    remote = [(0.0, 0.0), (-30 * unit, -20 * unit), (1e4 * unit, 1e4 * unit)]
    place = pick(draw, corners if world.bounds else [world.home, *corners, *remote])
    first = draw(movers(world, place, frames))
    size = first.size or ()
    cast = [first]
    kinds = ("plain", "identical", "touching", "flat", "flat", "scaled", "dwindling", "nested")
    match pick(draw, kinds if size else kinds[:3]):
        case "identical":
            after = draw(st.integers(0, frames - 1))
            twin = replace(first, place=moved(place, first.velocity, after), after=after)
            cast.append(replace(twin, frames=draw(st.integers(1, frames - after))))
        case "touching":
            side = pick(draw, range(2))
            step = along(first.yaw + side * math.pi / 2, size[side] if size else unit)
            cast.append(replace(first, place=moved(place, step)))
        case "flat":
            sides = pick(draw, [(len(size) - 1,), (0,), tuple(range(len(size)))])
            after = pick(draw, (0, 0, 1, frames - 3))
            cast = [replace(first, events=(Collapse(after, draw(st.integers(1, frames)), sides),))]
        case "scaled":
            scales = [pick(draw, (0.02, 1.0, 5.0)) for _ in size]
            cast = [replace(first, size=tuple(a * b for a, b in zip(size, scales, strict=True)))]
        case "dwindling":
            gap = Gap(frames - 1, pick(draw, world.gaps))
            growth = -pick(draw, (0.9, 0.5)) / frames
            cast = [replace(first, frames=frames + gap.frames + 1, growth=growth, events=(gap,))]
        case "nested":
            cast.append(replace(first, size=tuple(side / 2 for side in size)))
    if draw(st.booleans()):
        cast[0] = replace(cast[0], events=cast[0].events + draw(events(world, frames)))
    return draw(stagings(world, cast, clocks=("even", "repeated", "epoch", "paused", "even")))


@st.composite
def drives(draw: st.DrawFn, world: World) -> Script:
    """One object that goes straight ahead without noise, so that its edges stay in line."""
    yaw = pick(draw, range(-314, 315)) / 100
    speed = min(world.unit * pick(draw, range(1, 31)) / 100, world.top_speed / 2)
    place = moved(world.home, along(draw(yaws()), world.unit), pick(draw, range(21)) / 10)
    return Script(world, (ScriptedObject(place, 16, velocity=along(yaw, speed), yaw=yaw),))


@st.composite
def lives_in_company(draw: st.DrawFn, world: World) -> Script:
    """A still object with gaps and dips, while others come and go far away from it."""
    lead = pick(draw, (world.settled, world.delay, 1, 2))
    gap = Gap(lead, pick(draw, pick(draw, ((0,), world.gaps))))
    subject = ScriptedObject(
        world.home,
        lead + gap.frames + world.delay + 3,
        after=pick(draw, (0, 0, 1, world.settled)),
        class_id=pick(draw, world.classes),
        events=(gap, *draw(events(world, lead + 3))),
    )
    cast = [subject]
    for place in world.remote_places(pick(draw, range(1, 5))):
        other = draw(troubled_movers(world, place, subject.after + subject.frames, 0.0))
        if draw(st.booleans()):
            # Tracks that end in the same frame trip up a list that is changed while it is walked.
            other = replace(other, after=0, frames=subject.after + lead, events=())
        cast.append(other)
    return draw(stagings(world, cast, clocks=("even",)))


def simulations(world: World) -> st.SearchStrategy[Any]:
    """The simulator's own scenes with a detector's faults: manoeuvres, perspective and noise."""
    # It brings in numba, which many checks have no use for.
    from trackproof.harness.strategies.simulated import detector_faults, simulated_scenes

    rate = world.frame_rate or 1 / world.step_time
    durations = st.integers(world.settled, 3 * world.settled).map(lambda frames: frames / rate)
    scenes = simulated_scenes(geometry=world.geometry, frame_rate=rate, duration=durations)
    return st.tuples(scenes, detector_faults())


@st.composite
def _offsets(draw: st.DrawFn, world: World, actor: ScriptedObject) -> Place:
    """Steps within an actor's own extent, most of which leave the two shapes overlapping."""
    extent = min(actor.size or (world.unit,))
    if world.geometry is Geometry.POINT:
        extent *= 2
    right, ahead = pick(draw, range(-12, 13)), pick(draw, range(-7, 8))
    return extent * right / 20, extent * ahead / 20


def _finite_far(world: World) -> float:
    return min(world.far, 1e6 * world.unit)


def pick(draw: st.DrawFn, options: Sequence[Option]) -> Option:
    """Like ``sampled_from``, without the cost of making a strategy for each draw."""
    return options[draw(_indices(len(options)))]


@cache
def _indices(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


@st.composite
def yaws(draw: st.DrawFn) -> float:
    """Headings: along an axis, at the seam between pi and -pi, or anywhere."""
    return pick(draw, pick(draw, (_AXES, _SEAM, _ANYWHERE)))


@st.composite
def scores(draw: st.DrawFn, world: World) -> float:
    """Scores on and beside the tracker's thresholds, at the ends of the range, or anywhere."""
    low, high = world.score_range
    step = (high - low) / 100
    if draw(st.booleans()):
        return round(high - step * pick(draw, range(101)), 9)
    edge = pick(draw, (high, *world.thresholds, low))
    return min(max(round(edge + step * pick(draw, range(-2, 2)), 9), low), high)


@st.composite
def events(draw: st.DrawFn, world: World, frames: int) -> tuple[Event, ...]:
    """What befalls an actor that lasts ``frames``: gaps, score dips and changes of class."""
    drawn: list[Event] = []
    for _ in range(pick(draw, range(3))):
        # Frame 2 and the frame of confirmation are where life cycles have their special cases.
        after = pick(draw, pick(draw, ((1, world.delay), range(1, max(2, frames)))))
        length = pick(draw, range(1, 4))
        match pick(draw, ("gap", "dip", "two gaps", "dip", "gap", "relabel")):
            case "gap":
                drawn.append(Gap(after, length))
            case "two gaps":
                drawn += [Gap(after, length), Gap(after + length + 1, length)]
            case "dip":
                drawn.append(Dip(after, length, draw(scores(world))))
            case "relabel":
                drawn.append(Relabel(after, length, pick(draw, world.classes)))
    return tuple(drawn)


@st.composite
def movers(
    draw: st.DrawFn, world: World, place: Place, frames: int, pace: float = 0.1
) -> ScriptedObject:
    """An actor that moves straight, by up to ``pace`` times its shortest side in a frame."""
    size = pick(draw, world.sizes)
    yaw = draw(yaws())
    speed = pace * min(size, default=world.unit) * pick(draw, range(5)) / 4
    return ScriptedObject(
        place,
        frames,
        velocity=along(yaw, min(speed, world.top_speed / 2)),
        size=size,
        class_id=pick(draw, world.classes),
        yaw=yaw if world.geometry is Geometry.CUBOID else 0.0,
    )


@st.composite
def troubled_movers(
    draw: st.DrawFn, world: World, place: Place, frames: int, pace: float = 0.3
) -> ScriptedObject:
    """An actor within the first ``frames`` frames, seen through a faulty detector."""
    after = pick(draw, pick(draw, ((0,), range(frames // 2 + 1))))
    lasts = frames - after - pick(draw, pick(draw, ((0,), range(frames - after))))
    jitter = world.unit * pick(draw, (0.0, 0.01, 0.03))
    return replace(
        draw(movers(world, place, lasts, pace)),
        after=after,
        score=draw(scores(world)) if pick(draw, range(3)) == 2 else None,
        jitter=min(jitter, world.top_speed / 6),
        events=draw(events(world, lasts)),
    )


@st.composite
def stagings(
    draw: st.DrawFn,
    world: World,
    cast: list[ScriptedObject],
    *,
    length: int = 1,
    clocks: tuple[Clock, ...] = ("even", "epoch", "uneven"),
) -> Script:
    """A script for ``cast``, with some order of rows, clock and choice of optional inputs."""
    if world.frame_rate:
        clocks = ("even", "epoch")
    return Script(
        world,
        tuple(cast[: world.max_objects]),
        length,
        rows=pick(draw, ("fixed", "reversed", "rotating")),
        clock=pick(draw, clocks),
        fields=pick(draw, (world.fields, *world.other_fields)),
    )
