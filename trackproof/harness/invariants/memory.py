"""Whether a tracker's memory and time level off."""

import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.sequence import Sequence
from trackproof.core.wording import counted
from trackproof.execution.running import Stop
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.edits import restaged
from trackproof.harness.invariants.footprints import Footprint, footprint
from trackproof.harness.invariants.reading import lone_pattern
from trackproof.harness.invariants.traces import BrokenRun
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import aimed, boundaries
from trackproof.harness.strategies.scripts import Script, ScriptedObject, embeddings_of
from trackproof.harness.strategies.world import HORIZON, World
from trackproof.trackers.adapters.base import unwrapped

# A tracker may keep its ended tracks: up to three quarters of this many, or for a lull's frames.
OBJECTS, _LULL = 4096, 1024
_STRIDE, _WAVE = 256, 32
# The bytes for each object or frame that count as growth, by each measure of a footprint.
_LEAST_GROWTH = np.array([4, 64, 2048])
_RESIDENT = 2
_HOLDS = ("the tracker holds", "native code has taken a further", "its process has grown by")
# A history of up to 1,000 frames is full before the last doubling.
_PARKED_FRAMES, _DOUBLINGS, _TIMED = 2048, 4, 32
_LONGER = 8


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
    starts = np.arange(OBJECTS) // at_once * lasts
    scene = _procession(world, places, starts, lasts, starts[-1] + lasts)
    stride = _STRIDE // at_once * lasts
    found = _footprints(trial, scene, range(stride, scene.length + 1, stride), _have_levelled_off)
    for measure, sizes in enumerate(map(list, zip(*found, strict=True))):
        if len(sizes) * _STRIDE < OBJECTS or not _keeps_growing(sizes, measure):
            continue
        if _lets_go_in_a_lull(trial, lasts, at_once, places, measure):
            return
        half, start = len(sizes) // 2 - 1, sizes[0] * bool(measure)
        raise Violation(
            f"Objects like A come and go, {at_once} at a time for {counted(lasts, 'frame')} each. "
            f"After {OBJECTS // 2:,} of them {_HOLDS[measure]} "
            f"{(sizes[half] - start) / 1000:,.0f} kB, and after {OBJECTS:,} it is "
            f"{(sizes[-1] - start) / 1000:,.0f} kB.",
            "What the tracker holds depends on the objects in view, not on all there have been.",
            "Ended tracks, or their IDs or histories, are added to a list that nothing trims.",
            # A runtime with a garbage collector may grow for a long time by a plan of its own.
            by_design=measure == _RESIDENT,
        )


@invariant(severity="warning", scenes=aimed.parked, shrinks=False)
def parked_object_costs_no_more(trial: Trial) -> None:
    """A parked car stays in view for days, and whatever grows with its track's age adds up."""
    world = trial.world
    if world.confirm is None:
        raise NotApplicable(NEVER_REPORTED)
    clock: list[float] = []
    # All that shows of a program is its size in pages, in which slow growth takes longer to see.
    is_program = unwrapped(trial.tracker.spec()) is None
    length = _PARKED_FRAMES * (_LONGER if is_program else 1)
    least = _LEAST_GROWTH[1] if is_program else _LEAST_GROWTH
    scene = restaged(trial.scene, world, length)
    marks = [length >> k for k in range(_DOUBLINGS, -1, -1)]

    def rates(found: list[Footprint]) -> list[float]:
        """The bytes a frame by each measure over the last two doublings; 0 if not in both."""
        steps = np.diff(marks[: len(found)])[-2:, None]
        growth = np.diff(np.array(found[-3:]), axis=0) / steps
        steady = (growth.min(axis=0) >= least) & (growth[1] > 0.7 * growth[0])
        return list(growth[1] * steady)

    def slowing() -> float:
        waits = np.diff(clock)
        return float(waits[-_TIMED:].min() / max(waits[_TIMED : 2 * _TIMED].min(), 1e-5))

    def is_level(found: list[Footprint]) -> bool:
        return len(found) > 2 and not any(rates(found)) and slowing() < 1 + len(clock) / length * 2

    found = _footprints(trial, scene, marks, is_level, clock)
    if is_level(found):
        return
    rate = next(filter(None, rates(found)), 0)
    facts = [
        f"the tracker's memory still grows by {rate:,.0f} bytes a frame, which is "
        f"{rate * 86400 / world.step_time / 1e6:,.0f} MB a day"
    ] * bool(rate)
    facts += ["a frame takes several times as long as it did at first"] * (slowing() >= 3)
    raise Violation(
        f"A stays in view. After {counted(length, 'frame')}, {', and '.join(facts)}.",
        "Memory and time for a frame level off while an object stays in view.",
        "A track keeps all its boxes, observations or embeddings. Limit that history.",
    )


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
    model = Script(world, (ScriptedObject(world.home, 1),)).render()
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
        **blank.frame_columns(),
    )


def _footprints(
    trial: Trial,
    scene: Sequence,
    frames: Collection[int],
    enough: Callable[[list[Footprint]], bool],
    clock: list[float] | None = None,
) -> list[Footprint]:
    """The tracker's footprint after each of ``frames``, until those are ``enough``."""
    found: list[Footprint] = []

    def measure(tracker: Any, frame: int, detections: object) -> None:
        if clock is not None:
            clock.append(time.thread_time())
        if frame in frames:
            found.append(footprint(tracker))
            if enough(found):
                raise Stop

    if (trace := trial.tracker.trace(scene, after=measure, forgets=True)).error:
        raise BrokenRun(trace)
    return found


def _have_levelled_off(found: list[Footprint]) -> bool:
    """Whether twice the objects have added next to nothing."""
    half = len(found) // 2
    growth = np.subtract(found[-1], found[half - 1]) / max(half * _STRIDE, 1)
    return len(found) % 4 == 0 and bool((growth < _LEAST_GROWTH / (4, 1, 1)).all())


def _keeps_growing(sizes: list[int], measure: int) -> bool:
    """Still in the last quarter or, like an array that doubles, by twice as much as before."""
    quarter, half, three_quarters, whole = sizes[len(sizes) // 4 - 1 :: len(sizes) // 4]
    if np.diff(sizes).min() < -(whole - sizes[0]) / 4:
        # It clears out its dead now and then.
        return False
    least = OBJECTS // 4 * (_LEAST_GROWTH[measure] if measure else 1)
    if measure:
        # The whole process is measured, so one step may be anything's doing.
        return bool(min(half - quarter, three_quarters - half, whole - three_quarters) >= least)
    return bool(
        whole - three_quarters >= least or whole - half > max(1.8 * (half - quarter), 2 * least)
    )


def _lets_go_in_a_lull(
    trial: Trial, lasts: int, at_once: int, places: Sequence, measure: int
) -> bool:
    """Whether ended tracks are only kept for a while: two waves, each followed by a long lull."""
    if measure == _RESIDENT:
        return False
    count = _WAVE * (8 if measure else 1)
    wave = np.arange(count) // at_once * lasts
    ended = int(wave[-1]) + lasts + (trial.world.longest_gap or 0) + 2
    period = ended + _LULL
    scene = _procession(trial.world, places, np.append(wave, wave + period), lasts, 2 * period)
    frames = (period, period + ended, 2 * period)
    found = _footprints(trial, scene, frames, lambda found: False)
    before, holding, after = (each[measure] for each in found)
    return bool(after < holding and after - before < count * _LEAST_GROWTH[measure])
