"""Whether a tracker lets go of the tracks that have ended."""

import gc
import logging
import sys
from collections import deque
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import lone_pattern
from trackproof.harness.invariants.rig import BrokenRun, Stop, unwrapped
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import frames_text
from trackproof.harness.strategies import boundaries
from trackproof.harness.strategies.scripts import Actor, Script, embeddings_of
from trackproof.harness.strategies.world import HORIZON, World

# A tracker may keep its ended tracks, up to three quarters of this many, or for 1,024 frames.
OBJECTS = 4096
_STRIDE = 256
_LEAST_BYTES_EACH = 4
_CONTAINERS = (list, dict, set, deque, np.ndarray)
_NOT_STATE = (ModuleType, BuiltinFunctionType, logging.Logger, np.ufunc)


@invariant(scenes=boundaries.passers_by, shrinks=False)
def state_stays_bounded(trial: Trial) -> None:
    """A tracker that keeps a little of every object it has seen dies after weeks in the field."""
    world = trial.world
    lasts, *_ = lone_pattern(trial.scene, world)
    if world.confirm is None:
        raise NotApplicable(NEVER_REPORTED)
    if world.longest_gap in (None, HORIZON):
        raise NotApplicable("tracks were not seen to end")
    at_once, places = _traffic(trial, lasts)
    sizes = _sizes_under_turnover(trial, lasts, at_once, places)
    if len(sizes) < OBJECTS // _STRIDE or not _keeps_growing(sizes):
        return
    if not _outlasts_a_lull(trial, lasts, at_once, places):
        return
    half = len(sizes) // 2 - 1
    raise Violation(
        f"Objects like A come and go, {at_once} at a time for {frames_text(lasts)} each. After "
        f"{OBJECTS // 2:,} of them the tracker holds {sizes[half] / 1000:,.0f} kB, and after "
        f"{OBJECTS:,} it holds {sizes[-1] / 1000:,.0f} kB.",
        "What the tracker holds depends on the objects in view, not on all that have ever been.",
        "Ended tracks, or their IDs or histories, are added to a list that nothing trims.",
    )


def footprint(tracker: Any) -> int:
    """The bytes that Python can see an object hold, with those of its classes and its module."""
    homes = [type(tracker), sys.modules.get(type(tracker).__module__)]
    pending = [tracker, *(each for home in homes for each in _containers_of(home))]
    seen, total = set(), 0
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, _NOT_STATE):
            continue
        seen.add(id(value))
        if isinstance(value, type):
            pending += _containers_of(value)
        elif isinstance(value, FunctionType):
            pending += value.__closure__ or ()
        else:
            total += sys.getsizeof(value, 0)
            pending += [value.base] if isinstance(value, np.ndarray) else gc.get_referents(value)
    return total


def _containers_of(home: object) -> list[object]:
    members = getattr(home, "__dict__", {}).items()
    return [v for name, v in members if isinstance(v, _CONTAINERS) and not name.startswith("__")]


def _traffic(trial: Trial, lasts: int) -> tuple[int, Sequence]:
    """How many objects to show at once, and one detection for each place to show them at."""
    world = trial.world
    waves = 2 + (world.longest_gap or 0) // lasts
    most = min(16 if world.columns <= 4 else 4, world.max_objects, max(1, 512 // waves))
    spacing = min(world.far, 8 * world.unit)
    if world.bounds:
        spacing = 1.5 * world.unit
        width, height = (np.arange(world.unit, side - world.unit, spacing) for side in world.bounds)
        # A place may be used again only when the track that was there has ended.
        most = min(most, len(width) * len(height) // (waves + 1))
    else:
        width = height = world.unit + spacing * np.arange(round(OBJECTS**0.5))
    if not most:
        raise NotApplicable("the declared image has no room for objects to come and go")
    model = Script(world, (Actor(world.home, 1),)).render()
    offsets = [world.offset(x - world.home[0], y - world.home[1]) for x in width for y in height]
    # In this order, objects that follow each other are far apart.
    order = np.random.default_rng(0).permutation(len(offsets))
    boxes = model.boxes + np.array(offsets)[order]
    return 2 ** int(np.log2(most)), model.select(np.zeros(len(boxes), int), boxes=boxes)


def _procession(world: World, places: Sequence, starts: Ints, lasts: int, end: int) -> Sequence:
    """Object k appears at step ``starts[k]``, at the k-th place, in a scene of ``end`` frames."""
    ids = np.repeat(np.arange(len(starts)), lasts)
    blank = Script(world, (), length=end).render()
    return places.select(
        ids % len(places),
        ids=ids,
        frames=1 + starts[ids] + np.tile(np.arange(lasts), len(starts)),
        embeddings=None if places.embeddings is None else embeddings_of(ids),
        length=end,
        times=blank.times,
        warps=blank.warps,
    )


def _sizes_under_turnover(trial: Trial, lasts: int, at_once: int, places: Sequence) -> list[int]:
    """The footprint after each stride of objects, until a doubling of them adds nothing."""
    sizes: list[int] = []
    stride = _STRIDE // at_once * lasts
    opaque = False

    def measure(tracker: Any, frame: int, detections: object) -> None:
        nonlocal opaque
        if not (referents := gc.get_referents(state := unwrapped(tracker))) or referents == [
            type(state)
        ]:
            opaque = True
            raise Stop
        if frame % stride == 0:
            sizes.append(footprint(state))
            count = len(sizes)
            if count % 2 == 0 and not _grew(sizes[count // 2 - 1], sizes[-1], count // 2 * _STRIDE):
                raise Stop

    starts = np.arange(OBJECTS) // at_once * lasts
    scene = _procession(trial.world, places, starts, lasts, starts[-1] + lasts)
    if (trace := trial.rig.trace(scene, after=measure)).error:
        raise BrokenRun(trace)
    if opaque:
        raise NotApplicable("the tracker's state is in native code or in another process")
    return sizes


def _keeps_growing(sizes: list[int]) -> bool:
    """Still in the last quarter or, like an array that doubles, by twice as much as before."""
    quarter, half, three_quarters, whole = sizes[len(sizes) // 4 - 1 :: len(sizes) // 4]
    if np.diff(sizes).min() < -(whole - sizes[0]) / 4:
        # It clears out its dead now and then.
        return False
    return _grew(three_quarters, whole, OBJECTS // 4) or whole - half > 1.8 * (half - quarter)


def _outlasts_a_lull(trial: Trial, lasts: int, at_once: int, places: Sequence) -> bool:
    """Whether ended tracks are still held after a long lull, and not only kept for a while."""
    sizes: list[int] = []
    count, period = 32, HORIZON // 2 + 32 * lasts

    def measure(tracker: Any, frame: int, detections: object) -> None:
        if frame % period == 0:
            sizes.append(footprint(unwrapped(tracker)))

    wave = np.arange(count) // at_once * lasts
    scene = _procession(trial.world, places, np.append(wave, wave + period), lasts, 2 * period)
    if (trace := trial.rig.trace(scene, after=measure)).error:
        raise BrokenRun(trace)
    return _grew(sizes[0], sizes[1], count)


def _grew(before: int, after: int, objects: int) -> bool:
    return after - before >= _LEAST_BYTES_EACH * objects
