"""Finding a black box's boundaries by asking it. What cannot be found is left unknown.

Every multiple of 0.01 is tried as a score, since bisection misses a hole; a range wider than 4 gets
steps of 0.1, and so on. A point has no size, so half the longest step that a track follows stands
for one.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import Geometry
from trackproof.core.run import Run, View
from trackproof.execution.running import is_offline, wanted_geometry
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.invariants.life_cycle import Return
from trackproof.harness.invariants.reading import follower_ids
from trackproof.harness.invariants.scores import Fate
from trackproof.harness.invariants.traces import TrackerOnTrial
from trackproof.harness.strategies.boundaries import score_scenes
from trackproof.harness.strategies.scripts import Script, ScriptedObject, lone
from trackproof.harness.strategies.world import (
    CLASSES,
    EMBEDDINGS,
    HORIZON,
    TIMES,
    WARPS,
    Place,
    World,
)
from trackproof.trackers.drawing import USUAL_SIZE

_NEEDS: tuple[set[str], ...] = (
    {TIMES},
    {TIMES, CLASSES},
    {TIMES, EMBEDDINGS},
    {TIMES, CLASSES, EMBEDDINGS, WARPS},
    set(),
)
_WAITS = (12, 120)
# Later than the first frames, in which some trackers report a track at once.
_LATE = 24
# All of these are tried, since a track that one gap ends may survive a longer one.
_GAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
_POINT_SIZES = [2.0**power for power in range(-8, 7)]
# Steps in object sizes, 4% apart, and one across any gate.
_GATES = np.append(1.04 ** np.arange(-100, 100), 4096)
_DIAGONAL = (1.0, 1.0)


def probe(tracker: TrackerOnTrial, declared: Declarations) -> Iterator[World]:
    """The world, each time with more of the tracker's boundaries. Broken runs stay in the tracker.

    Should the tracker die in one probe, what the earlier ones found is not lost.
    """
    yield (world := declared_world(tracker, declared))
    yield (world := _with_inputs(tracker, declared, world))
    yield (world := _with_confirmation(tracker, world))
    if world.confirm is None:
        return
    yield (world := replace(world, other_fields=_other_fields(tracker, declared, world)))
    if world.geometry is Geometry.POINT:
        yield (world := replace(world, point_size=_point_size(tracker, world)))
    yield (world := replace(world, longest_gap=_longest_gap(tracker, world)))
    yield (world := replace(world, gate=_gate(tracker, world)))
    yield (
        world := replace(world, reach=_reach(tracker, world), coasts=_coasts_unseen(tracker, world))
    )
    yield replace(world, thresholds=_thresholds(tracker, world))


def declared_world(tracker: TrackerOnTrial, declared: Declarations) -> World:
    """The geometry is the tracker's own, unless that is the default and another is declared."""
    sample = tracker.spec()
    own = Geometry(getattr(sample, "geometry", Geometry.BOX))
    free = own is Geometry.BOX or (is_offline(sample) and wanted_geometry(sample) is None)
    world = declared.world(declared.geometry or own if free else own)
    if {"image", "image_size"} & {*getattr(sample, "inputs", ())} and not declared.image_size:
        # A tracker that is told of an image may count on the objects being in it.
        return replace(world, image_size=USUAL_SIZE)
    return world


def _run(tracker: TrackerOnTrial, script: Script) -> Run | None:
    trace = tracker.trace(script.render())
    return None if trace.fault else trace.run


def _with_inputs(tracker: TrackerOnTrial, declared: Declarations, world: World) -> World:
    """The fewest optional inputs with which the tracker reports something, or at least runs."""
    needs = _NEEDS[:-1] if declared.frame_rate else _NEEDS
    if declared.inputs is not None:
        needs = ({*declared.inputs, *([TIMES] if declared.frame_rate else [])},)
    unsure = world.geometry is Geometry.POINT and not declared.dimensions
    worlds = [
        replace(world, fields=frozenset(fields), other_fields=(), dimensions=dimensions)
        for dimensions, fields in product((2, 3) if unsure else (world.dimensions,), needs)
    ]
    traces = []
    for each in worlds:
        traces.append(trace := tracker.trace(lone(each, _WAITS[0]).render()))
        if not trace.error and any(map(len, trace.outputs)):
            break
    else:
        # It reports nothing yet, or always raises: take the inputs with which it gets furthest.
        each, trace = max(zip(worlds, traces, strict=True), key=lambda pair: len(pair[1].outputs))
    error = trace.error
    if isinstance(error, InputError) and not isinstance(error, TrackerError) and not trace.outputs:
        raise InputError(f"{tracker.spec.name} refuses {world.geometry} detections: {error}")
    # To go without an input that it needs is no fault of the tracker's.
    tracker.broken[:] = [other for other in tracker.broken if other is trace]
    return each


def _first_report(tracker: TrackerOnTrial, script: Script) -> int | None:
    """In which of its frames the script's first actor is first reported."""
    actor, *others = script.actors
    for wait in _WAITS:
        cast = replace(actor, frames=wait), *(replace(o, frames=actor.after + wait) for o in others)
        if (run := _run(tracker, replace(script, actors=cast))) is None:
            return None
        for step, ids in enumerate(follower_ids(run, 0, script.world)):
            if ids:
                return step - actor.after + 1
    return None


def _with_confirmation(tracker: TrackerOnTrial, world: World) -> World:
    """How long the tracker takes to report an object, and of which classes it reports any."""
    waits = {}
    for class_id in world.classes[:8]:
        actor = ScriptedObject(world.home, 1, after=_LATE, class_id=class_id)
        waits[class_id] = _first_report(
            tracker, Script(world, (actor,), fields=world.fields | {CLASSES})
        )
    if followed := tuple(class_id for class_id, wait in waits.items() if wait):
        world = replace(world, classes=followed)
    late = ScriptedObject(world.home, 1, after=_LATE)
    company = (
        ScriptedObject(place, 1) for place in replace(world, reach=8 * world.unit).remote_places(1)
    )
    casts = (ScriptedObject(world.home, 1),), (late,), (late, *company)
    found = [*waits.values(), *(_first_report(tracker, Script(world, cast)) for cast in casts)]
    return replace(world, confirm=max(filter(None, found), default=None))


def _other_fields(
    tracker: TrackerOnTrial, declared: Declarations, world: World
) -> tuple[frozenset[str], ...]:
    """Any tracker must take time stamps and classes; other changes are tried first."""
    if declared.inputs is not None:
        return ()
    usual, kept = world.fields, len(tracker.broken)
    doubtful = [usual | {CLASSES, EMBEDDINGS}]
    if not declared.frame_rate:
        doubtful.insert(0, usual - {TIMES})
    taken = []
    for fields in doubtful:
        run = _run(tracker, replace(lone(world, world.settled), fields=fields))
        if run and Fate.of(run).tracked:
            taken.append(fields)
    del tracker.broken[kept:]
    return tuple(
        f for f in dict.fromkeys([*taken, usual | {TIMES}, usual | {CLASSES}]) if f != usual
    )


def _jump(world: World, lead: int, gap: int, distance: float) -> Script:
    second = ScriptedObject(world.away(distance, _DIAGONAL), world.tail, after=lead + gap)
    return Script(world, (ScriptedObject(world.home, lead), second))


def _follows(tracker: TrackerOnTrial, world: World, place: Place) -> bool:
    """Whether a settled track follows its object to a place, and no other begins there."""
    second = ScriptedObject(place, world.tail, after=world.settled)
    scene = Script(world, (ScriptedObject(world.home, world.settled), second)).render()
    # It is one object that steps aside, and so looks the same.
    same = scene.select(np.zeros(len(scene), int), frames=scene.frames, boxes=scene.boxes)
    trace = tracker.trace(same)
    if trace.fault or len(np.unique(trace.run.tracks.ids)) != 1:
        return False
    return bool(trace.run.tracks.frames[-1] == same.frames[-1])


def _point_size(tracker: TrackerOnTrial, world: World) -> float:
    """Half the longest step that a settled track follows: a point has no size to go by."""

    def loses(size: float) -> bool:
        scaled = replace(world, point_size=size)
        return not _follows(tracker, scaled, scaled.away(2 * scaled.unit, _DIAGONAL))

    sizes = [size for size in _POINT_SIZES if 2 * size <= world.top_speed] or _POINT_SIZES[:1]
    return sizes[max(0, bisect_left(sizes, True, key=loses) - 1)]


def _gate(tracker: TrackerOnTrial, world: World) -> float | None:
    if not math.isinf(world.top_speed):
        return None
    steps = (world.unit * _GATES).tolist()
    followed = bisect_left(
        steps, True, key=lambda step: not _follows(tracker, world, world.away(step))
    )
    if followed < len(steps):
        return steps[followed - 1] if followed else None
    # A gate on one axis only is a slip, and no design.
    return math.inf if _follows(tracker, world, world.away(steps[-1], (0, 1))) else None


def _longest_gap(tracker: TrackerOnTrial, world: World) -> int | None:
    answered = False

    def survives(gap: int) -> bool:
        nonlocal answered
        run = _run(tracker, lone(world, world.settled, gap, world.tail))
        answered |= run is not None
        return run is not None and Return(run, world).survived

    longest = max(filter(survives, _GAPS), default=0)
    beyond = min((gap for gap in _GAPS if gap > longest), default=2 * longest)
    while longest >= _GAPS[-1] and survives(beyond):
        if beyond >= HORIZON:
            return HORIZON
        longest, beyond = beyond, 2 * beyond
    between = range(longest + 1, beyond)
    longest += bisect_left(between, True, key=lambda gap: not survives(gap))
    return longest if answered else None


def _reach(tracker: TrackerOnTrial, world: World) -> float | None:
    """The least distance at which a newcomer fares as it does however far away it is.

    Young tracks, and those that have coasted, often have the widest gates. A tracker with no gate
    treats every distance alike, and so has the shortest reach of all.
    """
    farthest = world.unit * 2 ** (12 if world.geometry is Geometry.BOX else 16)
    farthest = math.dist(world.home, world.away(farthest, _DIAGONAL))

    def fate(lead: int, gap: int, distance: float) -> list[tuple[int, int]] | None:
        if (run := _run(tracker, _jump(world, lead, gap, distance))) is None:
            return None
        older = np.isin(run.tracks.ids, run.tracks.ids[run.tracks.frames <= lead + gap])
        following = follower_ids(run, 1, world)
        kept = set(run.tracks.ids[older].tolist())
        newer = np.bincount(run.tracks.frames[~older] - 1, minlength=len(following))
        return [(newer[k], len(kept & {*ids}) - 2 * len(ids)) for k, ids in enumerate(following)]

    longest = world.longest_gap or 0
    longest = longest if longest < max(world.gaps) else max(world.gaps) + 2
    leads = dict.fromkeys((world.settled, 1, 2, world.delay))
    reach, gated = 0.0, False
    for gap, lead in product(dict.fromkeys((0, min(1, longest), longest)), leads):
        if (apart := fate(lead, gap, farthest)) is None:
            continue
        newcomer = any(newer for newer, _ in apart)
        if world.bounds and gated and not newcomer:
            # Its gate is wider than the image, and so cannot be told from none.
            return math.inf
        gated |= newcomer
        distance = max(reach, world.unit)
        while distance < farthest and fate(lead, gap, distance) != apart:
            distance *= 2
        reach = distance
    return reach or None


def _coasts_unseen(tracker: TrackerOnTrial, world: World) -> bool:
    run = _run(tracker, lone(world, world.settled, 1))
    if run is None or run.view is not View.INFERRED:
        return False
    return bool((run.tracks.frames[run.reported] > world.settled).any())


def _thresholds(tracker: TrackerOnTrial, world: World) -> tuple[float, ...]:
    """The scores on both sides of each change. Every step is tried: bisection would miss a hole."""
    low, high = world.score_range
    step = 0.01 * 10 ** max(0, math.ceil(math.log10((high - low) / 4)))
    while (high - low) / step < 20:
        step /= 10
    steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    scores = [min(max(round(k * step, 12), low), high) for k in steps]
    fates = [
        [run and Fate.of(run) for run in (_run(tracker, s) for s in score_scenes(world, score))]
        for score in scores
    ]
    changes = [k for k in range(1, len(scores)) if fates[k] != fates[k - 1]]
    return tuple(sorted({scores[k - side] for k in changes[:12] for side in (0, 1)}))
