"""Whether a tracker lets go of the tracks that have ended."""

import gc
import logging
import sys
from collections import deque
from collections.abc import Callable, Collection
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.sequence import Sequence
from trackproof.execution.running import Stop
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import lone_pattern
from trackproof.harness.invariants.traces import BrokenRun
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import frames_text
from trackproof.harness.strategies import boundaries
from trackproof.harness.strategies.scripts import Script, ScriptedObject, embeddings_of
from trackproof.harness.strategies.world import HORIZON, World
from trackproof.trackers.adapters.base import unwrapped

_CONTAINERS = (list, dict, set, deque, np.ndarray)
_NOT_STATE = (ModuleType, BuiltinFunctionType, logging.Logger, np.ufunc)
_TRANSPARENT = sys.stdlib_module_names | {"numpy"}
_HEAP_TYPE = 1 << 9


class Footprint(NamedTuple):
    """``hidden`` says that some of the object is native, and may hold more than it shows."""

    size: int
    hidden: bool


def footprint(root: object) -> Footprint:
    """The bytes reachable from ``root``, from its classes' containers and from its module's."""
    pending = [root, *_containers_of(sys.modules.get(type(root).__module__))]
    seen, size, hidden = set(), 0, root is None
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, _NOT_STATE):
            continue
        seen.add(id(value))
        if isinstance(value, type):
            pending += (each for home in value.__mro__ for each in _containers_of(home))
        elif isinstance(value, FunctionType):
            pending += value.__closure__ or ()
        elif isinstance(value, np.ndarray):
            size += sys.getsizeof(value)
            pending += [value.base, *(value.flat if value.dtype == object else ())]
        else:
            size += sys.getsizeof(value, 0)
            pending += (referents := gc.get_referents(value))
            hidden |= len(referents) < 2 and _is_native(value)
    return Footprint(size, hidden)


def _containers_of(home: object) -> list[object]:
    members = getattr(home, "__dict__", {}).items()
    return [v for name, v in members if isinstance(v, _CONTAINERS) and not name.startswith("__")]


def _is_native(value: object) -> bool:
    if hasattr(value, "__dict__") or hasattr(value, "__slots__"):
        return False
    package = type(value).__module__.partition(".")[0]
    if package == "builtins":
        # Classes made with PyO3 name no module, but unlike the real built-in ones are on the heap.
        return bool(type(value).__flags__ & _HEAP_TYPE)
    return package not in _TRANSPARENT


# A tracker may keep its ended tracks: up to three quarters of this many, or for a lull's frames.
OBJECTS, _LULL = 4096, 1024
_STRIDE, _WAVE = 256, 32
_BYTES_OF_A_NUMBER = 4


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
    found = _footprints(trial, scene, range(stride, scene.length + 1, stride), _has_levelled_off)
    sizes = [each.size for each in found]
    if (
        _has_levelled_off(sizes)
        or not _keeps_growing(sizes)
        or _lets_go_in_a_lull(trial, lasts, at_once, places)
    ):
        if found[-1].hidden:
            raise NotApplicable("the tracker's state is in native code or in another process")
        return
    half = len(sizes) // 2 - 1
    raise Violation(
        f"Objects like A come and go, {at_once} at a time for {frames_text(lasts)} each. After "
        f"{OBJECTS // 2:,} of them the tracker holds {sizes[half] / 1000:,.0f} kB, and after "
        f"{OBJECTS:,} it holds {sizes[-1] / 1000:,.0f} kB.",
        "What the tracker holds depends on the objects in view, not on all that have ever been.",
        "Ended tracks, or their IDs or histories, are added to a list that nothing trims.",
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
    trial: Trial, scene: Sequence, frames: Collection[int], enough: Callable[[list[int]], bool]
) -> list[Footprint]:
    """The tracker's footprint after each of ``frames``, until the sizes are ``enough``."""
    found: list[Footprint] = []

    def measure(tracker: Any, frame: int, detections: object) -> None:
        if frame in frames:
            found.append(footprint(unwrapped(tracker)))
            if enough([each.size for each in found]):
                raise Stop

    if (trace := trial.tracker.trace(scene, after=measure)).error:
        raise BrokenRun(trace)
    return found


def _has_levelled_off(sizes: list[int]) -> bool:
    """Whether twice the objects have added nothing: less than a byte each."""
    half = len(sizes) // 2
    return len(sizes) % 4 == 0 and sizes[-1] - sizes[half - 1] < half * _STRIDE


def _keeps_growing(sizes: list[int]) -> bool:
    """Still in the last quarter or, like an array that doubles, by twice as much as before."""
    quarter, half, three_quarters, whole = sizes[len(sizes) // 4 - 1 :: len(sizes) // 4]
    if np.diff(sizes).min() < -(whole - sizes[0]) / 4:
        # It clears out its dead now and then.
        return False
    return whole - three_quarters >= OBJECTS // 4 or whole - half > 1.8 * (half - quarter)


def _lets_go_in_a_lull(trial: Trial, lasts: int, at_once: int, places: Sequence) -> bool:
    """Whether ended tracks are only kept for a while: two waves, each followed by a long lull."""
    wave = np.arange(_WAVE) // at_once * lasts
    ended = int(wave[-1]) + lasts + (trial.world.longest_gap or 0) + 2
    period = ended + _LULL
    scene = _procession(trial.world, places, np.append(wave, wave + period), lasts, 2 * period)
    frames = (period, period + ended, 2 * period)
    before, holding, after = (each.size for each in _footprints(trial, scene, frames, _never))
    return after < holding and after - before < _WAVE * _BYTES_OF_A_NUMBER


def _never(sizes: list[int]) -> bool:
    return False
