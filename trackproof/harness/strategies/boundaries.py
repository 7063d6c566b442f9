"""Scenes that are listed and not drawn, because probing says exactly where to aim them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from trackproof.core.geometry import Geometry
from trackproof.harness.strategies.scripts import RowOrder, Script, ScriptedObject, along, lone
from trackproof.harness.strategies.world import CLASSES, HORIZON, World
from trackproof.simulator.events import Dip

_ROW_ORDERS: tuple[RowOrder, ...] = ("fixed", "reversed")
_MOST_GAPS = 40
_LONG_RUN = 1100
# Overlaps of cuboids in plain Python take a hundred times as long as those of boxes.
_CROWDS = {Geometry.BOX: 260, Geometry.POINT: 260, Geometry.CUBOID: 66}
# Enough to bring round a counter of 8 bits or, where it is cheap, of three digits or 10 bits.
_PASSERS = {Geometry.BOX: 1040, Geometry.POINT: 1040, Geometry.CUBOID: 300}


def single_gaps(world: World) -> Iterator[Script]:
    """A settled object with each gap that is shorter than the longest that it survives."""
    for gap in range(1, min(max(world.longest_gap or 0, 2), _MOST_GAPS)):
        yield lone(world, world.settled, gap, world.tail)


def gap_then_miss(world: World) -> Iterator[Script]:
    for gap in _survivable_gaps(world):
        yield lone(world, world.settled, gap, world.settled, 1, world.tail)


def gap_twice(world: World) -> Iterator[Script]:
    for gap in _survivable_gaps(world):
        yield lone(world, world.settled, gap, world.settled, gap, world.tail)


def early_misses(world: World) -> Iterator[Script]:
    """A miss in each frame of a track's youth, from the first frame on and from a later one."""
    for late in (0, world.settled):
        for lead in range(1, world.tail):
            yield lone(world, 0, late, lead, 1, 2 * world.settled + 8)


def boundary_gaps(world: World) -> Iterator[Script]:
    """Young and settled objects with gaps around the longest, with and without classes."""
    gaps = {*world.gaps}
    if world.longest_gap is not None:
        gaps |= (
            {300} if world.longest_gap == HORIZON else {world.longest_gap, world.longest_gap + 1}
        )
    for gap in sorted(gaps - {0}):
        yield lone(world, world.settled, gap, world.tail)
    for lead in range(1, world.delay + 1):
        yield lone(world, lead, 1, world.tail)
    if (classed := world.fields | {CLASSES}) in (world.fields, *world.other_fields):
        script = lone(world, world.settled, max(world.gaps), world.tail, class_id=world.classes[-1])
        yield replace(script, fields=classed)


def gaps_in_company(world: World) -> Iterator[Script]:
    """A gap that a track only just survives, or does not, while a distant track ends beside it.

    Tracks that end in one frame trip up a list that is changed while it is walked.
    """
    longest = min(world.longest_gap or 0, max(world.gaps))
    spells = ((world.settled, longest + 1), (world.settled, max(longest, 1)), (1, 1))
    for (lead, gap), rows in product(spells, _ROW_ORDERS):
        (subject,) = lone(world, lead, gap, world.tail).actors
        others = (ScriptedObject(place, lead) for place in world.remote_places(1))
        yield Script(world, (subject, *others), rows=rows)


def departures(world: World) -> Iterator[Script]:
    """A settled object, and one seen only once, that stay away until their tracks should end."""
    gap = 4 + (world.longest_gap or 0) % HORIZON
    for lead in (world.settled, 1):
        yield lone(world, lead, gap, world.tail)


def score_scenes(world: World, score: float) -> Iterator[Script]:
    """An object that has ``score`` from birth, and a confirmed one whose score falls to it."""
    lead = world.delay + 1
    yield Script(world, (ScriptedObject(world.home, lead + 1, score=score),))
    # Where a missed track is still reported, only its end may show that it was missed.
    hold = min((world.longest_gap or 0) + 2, 64) if world.coasts else 1
    yield Script(
        world, (ScriptedObject(world.home, lead + hold, events=(Dip(lead, hold, score),)),)
    )


def threshold_scores(world: World) -> Iterator[Script]:
    for score in world.thresholds or (sum(world.score_range) / 2,):
        yield from score_scenes(world, score)


def twins(world: World) -> Iterator[Script]:
    """An object with a double beside it, which goes and leaves its track behind."""
    if world.longest_gap in (None, HORIZON) or world.max_objects < 2:
        return
    frames = world.settled + lingering(world) + 2
    width = min(world.sizes[0], default=world.unit)
    for share, rows in zip((0.25, 0.1), _ROW_ORDERS, strict=True):
        double = ScriptedObject((world.home[0] + share * width, world.home[1]), world.settled)
        yield Script(world, (ScriptedObject(world.home, frames), double), rows=rows)


def doubles(world: World) -> Iterator[Script]:
    """An object that is detected twice in the very same place, at its birth or once settled."""
    first = ScriptedObject(world.home, world.settled + 2)
    for after in (0, world.settled):
        yield Script(world, (first, replace(first, after=after, frames=2))[: world.max_objects])


def lingering(world: World) -> int:
    """More frames than any track lasts once it takes no detections."""
    return 2 * (world.longest_gap or 0) + world.settled


def long_lives(world: World) -> Iterator[Script]:
    """One object that outlasts counters of 8 bits and buffers of 1,000 frames."""
    speed = min(world.unit / 500, world.top_speed / 2)
    yield Script(world, (ScriptedObject(world.home, _LONG_RUN, velocity=(speed, 0.0)),))


def crowds(world: World) -> Iterator[Script]:
    """One object, in the last row, and a crowd far away from it."""
    places = [world.home, *world.remote_places(_CROWDS[world.geometry])]
    frames = world.delay + 1
    yield Script(world, tuple(ScriptedObject(place, frames) for place in places), rows="reversed")


def turnover(world: World) -> Iterator[Script]:
    """One object that stays, while up to a thousand others come and go."""
    lasts = world.delay + 1
    at_once = min(4 if world.geometry is Geometry.CUBOID else 8, world.max_objects - 1)
    if not at_once:
        return
    # The declared limit is on one frame, and not on how many may pass.
    count = _PASSERS[world.geometry]
    places = replace(world, max_objects=count + 1).remote_places(count)
    passers = [
        ScriptedObject(place, lasts, after=k // at_once * lasts) for k, place in enumerate(places)
    ]
    frames = math.ceil(len(places) / at_once) * lasts + world.settled
    yield Script(world, (ScriptedObject(world.home, frames), *passers), rows="rotating")


def passers_by(world: World) -> Iterator[Script]:
    """An object that lasts just long enough to be confirmed, and one that lasts a frame."""
    yield lone(world, world.delay + 1)
    yield lone(world, 1)


def arrivals(world: World) -> Iterator[Script]:
    """A second object that comes while the first is there, missed, or long gone."""
    frames, tail = world.settled, world.tail
    second = world.away(1.5 * min(world.far, 1e6 * world.unit))
    speed = min(world.unit / 50, world.top_speed / 2)
    first = ScriptedObject(world.home, frames + tail, velocity=(0.0, speed), jitter=speed / 3)
    yield Script(world, (first, ScriptedObject(second, tail, after=frames))[: world.max_objects])
    for gap in (1, world.gaps[-3], world.gaps[-1]):
        (actor,) = lone(world, frames, gap, tail).actors
        yield Script(
            world, (actor, ScriptedObject(second, tail, after=frames + gap))[: world.max_objects]
        )
        yield Script(
            world,
            (ScriptedObject(world.home, frames), ScriptedObject(second, tail, after=frames + gap)),
        )


def cruises(world: World) -> Iterator[Script]:
    """One object at a constant velocity for long enough to learn it, by frame and by the clock."""
    speed = min(min(world.sizes[0], default=world.unit) / 25, world.top_speed / 2)
    actor = ScriptedObject(world.home, 150, velocity=along(-0.5, speed), yaw=-0.5)
    for fields in dict.fromkeys((world.fields, *world.other_fields[:1])):
        yield Script(world, (actor,), fields=fields)


def _survivable_gaps(world: World) -> list[int]:
    longest = world.longest_gap or 0
    longest = _MOST_GAPS if longest == HORIZON else longest
    return sorted({1, longest // 2, longest} - {0})
