"""False detections."""

import math
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.derivatives import to_world
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, X, Z
from trackproof.simulator.faults import Clutter
from trackproof.simulator.randomness import FIRST_ROW, hold, stream
from trackproof.simulator.shapes import Shapes
from trackproof.simulator.targets import Targets, models_of, view_of

MAX_CLUTTER = 20_000_000
STANDINGS = 3.0


class DrawnRows(NamedTuple):
    """Detections, each modelled on the row ``sources`` of the truth."""

    sources: Ints
    frames: Ints
    boxes: Floats
    scores: Floats


def scores_at(standings: Floats, levels: tuple[float, ...]) -> Floats:
    """Interpolate between ``levels``, which are spaced evenly over standings from -3 to 3."""
    if len(levels) == 1:
        return np.full(len(standings), levels[0])
    scores = np.array(standings, np.float64)
    _interpolate(scores, np.array([*levels, levels[-1]], np.float64))
    return scores


@kernel
def _interpolate(values: Floats, table: Floats) -> None:
    """Turn standings into scores, in place. ``table`` has the last level twice."""
    last = len(table) - 2.0
    for row in range(len(values)):
        place = values[row] * (last / 2 / STANDINGS) + last / 2
        place = 0.0 if place < 0.0 else last if place > last else place
        # Written so that NaN stays NaN, and never becomes an index.
        lower = int(place) if place > 0.0 else 0
        values[row] = table[lower] + (place - lower) * (table[lower + 1] - table[lower])


def draw_clutter(
    targets: Targets, exact: Shapes, clutter: Clutter, seed: int, name: str
) -> DrawnRows:
    """Each source of clutter has draws of its own, so a higher rate only adds sources."""
    truth = targets.truth
    expected = clutter.rate * (len(truth) if clutter.per_object else truth.length)
    expected /= 1 - clutter.absent
    if expected > MAX_CLUTTER:
        raise InputError(f"{name}.rate asks for over {MAX_CLUTTER:,} detections; lower it")
    if not len(truth):
        exact = models_of(truth)
    axes, sized = len(exact.position), len(exact.position) + len(exact.size)

    # The arrivals of a unit Poisson process that come before the expected number.
    life_in_view = clutter.lifetime * (1 - (1 - 1 / clutter.lifetime) ** max(truth.length, 1))
    mean = expected / life_in_view
    draws = stream(seed, name).random((math.ceil(mean + 8 * math.sqrt(mean) + 8), 5 + axes))
    count = np.searchsorted(np.cumsum(-np.log1p(-draws[:, 0])), mean)
    _, host, start, life, kind, *place = draws[:count].T
    hosts = (host * exact.position.shape[1]).astype(np.int64)
    near = (kind < clutter.near) & (len(truth) > 0)
    starts = (start * truth.length).astype(np.int64)
    starts[near] = truth.frames[hosts[near]] - truth.first_frame
    traits = stream(seed, f"{name} traits").standard_normal((count, sized + 1)).T
    low, high = view_of(truth)[..., None]
    places = low + (high - low) * np.array(place)

    sources, steps, standings, ages = hosts, starts, traits[-1], 0 * starts
    if clutter.lifetime > 1:
        lives = 1 + np.log1p(-life) // math.log1p(-1 / clutter.lifetime)
        lives = np.minimum(lives, truth.length).astype(np.int64)
        owners = np.repeat(np.arange(count), lives)
        ages = np.arange(len(owners)) - (np.cumsum(lives) - lives)[owners]
        # What outlives the sequence opens it instead, so that every frame has the same rate.
        sources, steps = hosts[owners], (starts[owners] + ages) % truth.length
        near, traits, places = near[owners], traits.take(owners, 1), places.take(owners, 1)
        if near.any():
            sources = _later(targets, sources, ages * near)
        if truth.poses is not None and truth.geometry is not Geometry.BOX:
            places = _left_standing(places, to_world(truth), starts[owners], steps)
        elif truth.warps is not None:
            _carry(places, exact.geometry, truth.warps, starts[owners], steps)

    shapes = exact.take(sources)
    shapes.jostle(clutter.offset, clutter.size_spread, traits)
    if exact.geometry is Geometry.CUBOID:
        places[1] = shapes.position[1]
    shapes.position = np.where(near, shapes.position, places)
    if clutter.lifetime > 1:
        flicker = stream(seed, f"{name} flicker").standard_normal((len(steps), sized + 1)).T
        shapes.jostle(clutter.jitter, clutter.jitter, flicker)
        steady = clutter.steadiness
        standings = math.sqrt(steady) * traits[-1] + math.sqrt(1 - steady) * flicker[-1]
    scores = scores_at(standings, clutter.levels)
    drawn = DrawnRows(sources, steps + truth.first_frame, shapes.boxes(), scores)
    if not clutter.absent:
        return drawn
    luck = stream(seed, f"{name} absence").random(len(ages))
    hold(luck, np.where(ages > 0, np.arange(len(ages)) - 1, FIRST_ROW), clutter.absence)
    return DrawnRows._make(column[luck >= clutter.absent] for column in drawn)


def _later(targets: Targets, rows: Ints, ages: Ints) -> Ints:
    """The row of the same object ``ages`` rows on, or its last."""
    order = targets.by_object
    ids = targets.truth.ids
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    last = np.searchsorted(ids[order], ids[rows], side="right") - 1
    later: Ints = order[np.minimum(places[rows] + ages, last)]
    return later


def _left_standing(places: Floats, maps: Floats, starts: Ints, steps: Ints) -> Floats:
    """Keep standing clutter at the place in the world where it appeared."""
    spots = np.vstack([places, np.ones(len(steps))])
    spots = np.einsum("nij,jn->in", maps[np.where(steps < starts, 0, starts)], spots)
    moved: Floats = np.einsum("nij,jn->in", np.linalg.inv(maps)[steps], spots)
    return moved[:-1]


def _carry(places: Floats, geometry: Geometry, warps: Floats, starts: Ints, steps: Ints) -> None:
    """Let standing clutter drift as the camera's warps move the place where it appeared."""
    plane = [X, Z] if geometry is Geometry.CUBOID else [0, 1]
    totals = np.cumsum(warps - np.eye(2, 3), axis=0)
    moves = totals[steps] - totals[np.where(steps < starts, 0, starts)]
    places[plane] += np.einsum("nij,jn->in", moves[..., :2], places[plane]) + moves[..., 2].T
