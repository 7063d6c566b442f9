"""Hypothesis strategies for the parts of a scene. Each shrinks towards a still, clean object."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

from trackproof.core.geometry import Geometry
from trackproof.harness.strategies.scripts import Actor, Clock, Dip, Event, Gap, Relabel, Script
from trackproof.harness.strategies.world import Place, World

_AXES = (0.0, math.pi / 2, -math.pi / 2, math.pi / 4)
_ANYWHERE = [hundredths / 100 for hundredths in range(-314, 315)]
_SEAM = (math.pi, -math.pi, math.pi - 0.05, 0.05 - math.pi)

Option = TypeVar("Option")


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
        after = pick(draw, pick(draw, ((1, world.confirm or 1), range(1, max(2, frames)))))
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
def movers(draw: st.DrawFn, world: World, place: Place, frames: int, pace: float = 0.1) -> Actor:
    """An actor that moves straight, by up to ``pace`` times its shortest side in a frame."""
    size = pick(draw, world.sizes)
    yaw = draw(yaws())
    speed = pace * min(size, default=world.unit) * pick(draw, range(5)) / 4
    return Actor(
        place,
        frames,
        velocity=along(yaw, min(speed, world.top_speed / 2)),
        size=size,
        class_id=pick(draw, world.classes),
        yaw=yaw if world.geometry is Geometry.CUBOID else 0.0,
    )


@st.composite
def actors(draw: st.DrawFn, world: World, place: Place, frames: int, pace: float = 0.3) -> Actor:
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
    cast: list[Actor],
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


def along(yaw: float, distance: float) -> Place:
    """A step in the direction that a cuboid with this yaw faces."""
    return round(distance * math.cos(yaw), 15), round(-distance * math.sin(yaw), 15)


def moved(place: Place, step: Place, times: float = 1.0) -> Place:
    return place[0] + times * step[0], place[1] + times * step[1]
