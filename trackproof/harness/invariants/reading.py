"""Reading scenes and runs: what an object does, and which tracks follow it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Floats
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import NotApplicable
from trackproof.harness.strategies.world import TIMES, World

CLEAN_PACE = 0.1
_ROUNDING = 1e-6


class Spell(NamedTuple):
    """Steps in a row in which an object is detected, and how many it was missed for before."""

    identity: int
    start: int
    stop: int
    gap: int


def spells_of(scene: Sequence, identity: int) -> Iterator[Spell]:
    steps = scene.frames[scene.ids == identity] - scene.first_frame
    stop = None
    for part in np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1):
        start = int(part[0])
        yield Spell(identity, start, int(part[-1]) + 1, 0 if stop is None else start - stop)
        stop = int(part[-1]) + 1


def followers(run: Run, identity: int, world: World, *, nearby: bool = False) -> list[list[int]]:
    """For each step, the rows of the reported tracks that follow an object's detection.

    Those are the tracks that took it or, failing that or with ``nearby``, that lie on it.
    """
    scene, tracks = run.detections, run.tracks
    own_row = np.full(scene.length, NO_ROW)
    own_row[scene.frames[scene.ids == identity] - scene.first_frame] = np.flatnonzero(
        scene.ids == identity
    )
    steps = tracks.frames - tracks.first_frame
    rows = np.flatnonzero(run.reported & (own_row[steps] != NO_ROW))
    own = own_row[steps[rows]]
    apart = np.linalg.norm(positions(tracks.boxes[rows]) - positions(scene.boxes[own]), axis=1)
    on_it = apart <= world.lengths(scene.boxes[own]) * (
        2 if scene.geometry is Geometry.POINT else 1
    )
    took = (run.rows[rows] == own) & (run.view is not View.INFERRED)
    if not nearby:
        on_it &= ~np.isin(own, own[took])
    found: list[list[int]] = [[] for _ in range(scene.length)]
    for row in rows[took | on_it].tolist():
        found[steps[row]].append(row)
    return found


def follower_ids(run: Run, identity: int, world: World) -> list[list[int]]:
    ids = run.tracks.ids.tolist()
    return [[ids[row] for row in rows] for rows in followers(run, identity, world)]


def is_still(boxes: Floats) -> bool:
    return bool((boxes == boxes[:1]).all())


def is_flat(boxes: Floats) -> Bools:
    """Which shapes have a side of no length."""
    return np.asarray((sizes(boxes) <= 0).any(axis=1))


def is_steady(scene: Sequence, identity: int, world: World) -> bool:
    """Whether an object has the top score and one class, of those that the tracker follows."""
    own = scene.ids == identity
    if scene.scores is not None and (scene.scores[own] != world.top_score).any():
        return False
    return scene.classes is None or {*scene.classes[own].tolist()} in [{c} for c in world.classes]


def distances(first: Floats, second: Floats) -> Floats:
    """Between the centres of each of the first shapes and each of the second."""
    apart: Floats = np.linalg.norm(positions(first)[:, None] - positions(second), axis=2)
    return apart


def distance_to_others(scene: Sequence, identity: int) -> float:
    """How near any other object ever comes to anywhere that this one ever is."""
    own = scene.ids == identity
    return float(distances(scene.boxes[own], scene.boxes[~own]).min(initial=np.inf))


def clean_spells(scene: Sequence, world: World) -> list[Spell]:
    """The spells of a scene in which any tracker should follow every object.

    Objects have the top score, keep their size and are far apart. Each moves slowly and stays to
    the end; only an object that is alone and still may be missed.
    """
    spells = []
    identities = np.unique(scene.ids).tolist()
    for identity in identities:
        boxes = scene.boxes[scene.ids == identity]
        own = list(spells_of(scene, identity))
        sides = sizes(boxes)
        shortest = sides.min() if sides.size else world.unit
        steps = np.linalg.norm(np.diff(positions(boxes), axis=0), axis=1)
        alone = len(identities) == 1
        if not (
            is_steady(scene, identity, world)
            and shortest >= world.unit / 10
            and np.allclose(sides, sides[:1])
            and (steps <= CLEAN_PACE * shortest + _ROUNDING).all()
            and (len(own) == 1 or (alone and is_still(boxes)))
            and (alone or own[0].stop == scene.length)
            and (alone or distance_to_others(scene, identity) > world.far)
        ):
            raise NotApplicable("no scene had only clean objects")
        spells += own
    if not spells:
        raise NotApplicable("no scene had any object")
    return spells


def lone_pattern(scene: Sequence, world: World) -> list[int]:
    """For how many frames a lone, still, clean object is seen and missed in turn."""
    if len(np.unique(scene.ids)) != 1 or not is_still(scene.boxes):
        raise NotApplicable("no scene had one still object")
    pattern: list[int] = []
    for spell in clean_spells(scene, world):
        if pattern or spell.start:
            pattern += [spell.gap] if pattern else [0, spell.start]
        pattern.append(spell.stop - spell.start)
    return pattern


def require_probed_clock(scene: Sequence, world: World) -> None:
    """With longer steps than those of the probes, a track may reach further than it did there."""
    stamps = scene.time_stamps
    if (stamps is not None) != (TIMES in world.fields) or (
        stamps is not None and (np.diff(stamps) > 1.5 * world.step_time).any()
    ):
        raise NotApplicable("no scene had the clock with which the tracker was probed")
