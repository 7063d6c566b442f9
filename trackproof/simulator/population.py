"""The objects of one scene and seed, as arrays."""

import math
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.simulator.motion import (
    ACCELERATE,
    BRAKE,
    DURATION,
    FIRST,
    KIND,
    ORIGIN,
    RESUME,
    TURN,
    WEAVE,
    Complexes,
    evaluate,
    join,
)
from trackproof.simulator.randomness import stream
from trackproof.simulator.scene import UNCLASSED, Actor, Flow, Scene

MAX_OBJECTS_AT_ONCE = 2_000
MAX_PIECES = 5_000_000
_NEGLIGIBLE_COUNT = 1e-9

# What is drawn for each object.
ENTER, LIFETIME, ANCHOR, X, Z, HEADING, SPEED, LENGTH, WIDTH, HEIGHT, WEAVING, OBSTACLE = range(12)
_TRAITS = OBSTACLE + 1
# Wandering comes in bouts of three pieces, each about this many seconds long.
_BOUT = np.array([BRAKE, ACCELERATE, RESUME])
_WANDER_SECONDS = 1.2
# Companions keep within this many metres of their group's middle.
_COMPANY = 0.7


class Population(NamedTuple):
    """Times are those of the scene at a ``speed`` of 1. The actors come first, in their order."""

    traits: Floats
    pieces: Complexes
    classes: Ints | None


def populate(scene: Scene, seed: int) -> Population:
    """Draw every object that is alive at some time in the scene."""
    span = scene.duration * scene.speed
    _check_size(scene, span)
    phase = stream(seed, "arrivals").random()
    flows = {
        k: flow
        for k, flow in enumerate(scene.flows)
        if flow.count * scene.density > _NEGLIGIBLE_COUNT
    }
    groups = [_actor(actor, span) for actor in scene.actors] + [
        _flow(flow, scene, phase, seed, f"flow {number}") for number, flow in flows.items()
    ]
    classes = None
    if numbers := scene.class_numbers:
        kinds: list[Actor | Flow] = [*scene.actors, *flows.values()]
        of_group = np.array(
            [numbers.get(each.class_name or UNCLASSED, 0) for each in kinds], np.int64
        )
        classes = of_group.repeat([len(members) for members, _ in groups])
    traits = np.concatenate([np.empty((0, _TRAITS)), *(traits for traits, _ in groups)])
    # Zeros are pieces of constant velocity, and one of them ends every plan.
    plans = np.zeros((len(traits), 1 + max((plan.shape[1] for _, plan in groups), default=0), 4))
    start = 0
    for members, plan in groups:
        plans[start : start + len(members), : plan.shape[1]] = plan
        start += len(members)
    plans[..., FIRST] *= np.where(
        plans[..., KIND] == WEAVE, scene.manoeuvre * traits[:, WEAVING, None], 1.0
    )

    facings = np.exp(1j * np.radians(traits[:, HEADING]))
    pieces = join(plans, traits[:, SPEED] * facings, facings)
    ages = traits[:, ANCHOR] * traits[:, LIFETIME]
    driven = scene.camera.speed * (traits[:, ENTER] + ages)
    reached = evaluate(pieces, np.arange(len(traits)), ages, 1)[0][0]
    pieces[..., ORIGIN] += (traits[:, X] + 1j * (traits[:, Z] + driven) - reached)[:, None]
    return Population(traits, pieces, classes)


def _check_size(scene: Scene, span: float) -> None:
    at_once = scene.density * sum(flow.count for flow in scene.flows)
    if at_once > MAX_OBJECTS_AT_ONCE:
        raise InputError(
            f"{scene.name} has {at_once:,.0f} objects at once, and the limit is "
            f"{MAX_OBJECTS_AT_ONCE:,}; lower its density"
        )
    objects = scene.density * sum(flow.count * (span / flow.lifetime + 2) for flow in scene.flows)
    longest = max((3 * (len(flow.route) + _bouts(flow)) + 1 for flow in scene.flows), default=0)
    if objects * longest > MAX_PIECES:
        raise InputError(
            f"{scene.name} has over {MAX_PIECES:,} manoeuvres; lower its duration, speed or density"
        )


def _actor(actor: Actor, span: float) -> tuple[Floats, Floats]:
    lifetime = actor.lifetime or span - actor.enter + 1
    start = (actor.enter, lifetime, 0.0, *actor.position, actor.heading, actor.speed)
    traits = np.array([[*start, *actor.size, 1.0, actor.obstacle]])
    return traits, np.reshape(actor.plan(), (1, -1, 4))


def _bouts(flow: Flow) -> int:
    longest = flow.lifetime * (1 + flow.lifetime_spread)
    return math.ceil(longest / (3 * _WANDER_SECONDS)) if flow.turning or flow.stopping else 0


def _flow(flow: Flow, scene: Scene, phase: float, seed: int, name: str) -> tuple[Floats, Floats]:
    interval = flow.lifetime / (flow.count * scene.density)
    first = -math.ceil(flow.lifetime * (1 + flow.lifetime_spread) / interval) - 1
    turns = np.arange(first, math.ceil(scene.duration * scene.speed / interval) + 1)
    bouts = _bouts(flow)
    # One row for each object, so that a longer or faster scene only adds objects.
    draws = stream(seed, name).uniform(-1, 1, (len(turns), _TRAITS + 7 * bouts))
    start = (phase * interval, flow.lifetime, flow.anchor, *flow.position, flow.heading, flow.speed)
    spreads = (
        *(flow.irregularity * interval / 2, flow.lifetime * flow.lifetime_spread, 0.0),
        *(*flow.position_spread, flow.heading_spread, flow.speed * flow.speed_spread),
        *(size * flow.size_spread for size in flow.size),
    )
    traits = (*start, *flow.size, 0.0, 0.0) + draws[:, :_TRAITS] * (*spreads, 1.0, 0.0)
    traits[:, ENTER] += turns * interval
    if flow.together:
        joins, *aside = stream(seed, f"{name} company").random((len(turns), 3)).T
        leaders = np.maximum.accumulate(np.where(joins < flow.together, 0, np.arange(len(turns))))
        traits[:, :LENGTH], draws = traits[leaders, :LENGTH], draws[leaders]
        traits[:, [X, Z]] += _COMPANY * (2 * np.transpose(aside) - 1)

    route = flow.plan()
    plans = np.zeros((len(turns), len(route) + 3 * bouts, 4))
    if route:
        plans[:, : len(route)] = route
    if bouts:
        wander, draws = plans[:, len(route) :], draws[:, _TRAITS:]
        lengths, rates, stops = (
            draws[:, : 3 * bouts],
            draws[:, 3 * bouts : -bouts],
            draws[:, -bouts:],
        )
        stopping = (stops + 1 < 2 * flow.stopping * scene.manoeuvre)[..., None]
        wander[..., KIND] = kinds = np.where(stopping, _BOUT, TURN).reshape(len(turns), -1)
        wander[..., DURATION] = _WANDER_SECONDS * (1 + lengths / 2)
        wander[..., FIRST] = (kinds == TURN) * rates * math.radians(flow.turning * scene.manoeuvre)
    return traits, plans
