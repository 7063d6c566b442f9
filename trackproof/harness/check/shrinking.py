"""Making a failing scene as small and as plain as it can be.

This works on detections, not on the choices that drew them, so it serves recordings and probes
too. It is delta debugging (Zeller and Hildebrandt 2002) over objects, frames and rows, followed by
simpler values for what is left.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from trackproof.core.arrays import Bools, Floats
from trackproof.core.columns import INPUT_COLUMNS
from trackproof.core.geometry import LENGTH, YAW, Geometry, boxes_around, geometry_of, positions
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.invariants.mishaps import mishaps_of, with_only
from trackproof.harness.invariants.subjects import Subject, simulated
from trackproof.harness.strategies.world import World

Part = TypeVar("Part")

_MOST_ROUNDS = 4
_EXTRA_INPUTS = sorted(INPUT_COLUMNS.keys() - {"boxes", "scores", "classes", "times"})
# Beyond these, the scene is not going to be readable, and simpler values would only cost time.
_FEW_OBJECTS, _FEW_ROWS = 6, 80


class OutOfBudget(Exception):
    """Raised by the test, to end the shrinking with the best case so far."""


def shrunk(case: Case, test: Callable[[Subject], Case | None], world: World | None = None) -> Case:
    """``test`` gives the case of a scene that still fails in the same way.

    Without a ``world``, detections are only removed, and never changed.
    """
    if case.truth is not None:
        return _shrunk_with_truth(case, test)
    shrinker = _Shrinker(case, test, world)
    with suppress(OutOfBudget):
        for _ in range(_MOST_ROUNDS):
            before = shrinker.case
            shrinker.make_round()
            if shrinker.case is before:
                break
    return shrinker.case


def fewest(parts: list[Part], suffice: Callable[[list[Part]], bool]) -> None:
    """Leave out ever shorter stretches of ``parts``, for as long as the rest suffice."""
    length = len(parts)
    while length:
        start = 0
        while start < len(parts):
            fewer = parts[:start] + parts[start + length :]
            parts, start = (fewer, start) if suffice(fewer) else (parts, start + length)
        length = (min(length, len(parts)) + 1) // 2 if length > 1 else 0


def _shrunk_with_truth(case: Case, test: Callable[[Subject], Case | None]) -> Case:
    """With only those changes that leave the truth true: fewer frames, objects and mishaps."""
    best = case

    def fails(truth: Sequence, detections: Sequence) -> bool:
        nonlocal best
        found = test(simulated(truth, detections))
        best = replace(found, truth=truth) if found else best
        return found is not None

    def parts() -> tuple[Sequence, Sequence]:
        assert best.truth is not None
        return best.truth, best.scene

    def with_objects(kept: list[int]) -> bool:
        return fails(*(each.select(np.isin(each.ids, [*kept, CLUTTER])) for each in whole))

    with suppress(OutOfBudget):
        whole = parts()
        fewest(np.unique(whole[0].ids).tolist(), with_objects)
        whole, first = parts(), case.scene.first_frame
        stops = range(first + 1, first + case.scene.length)
        bisect_left(stops, True, key=lambda stop: fails(*(e.clip(first, stop) for e in whole)))
        whole = parts()
        fewest(mishaps_of(*whole), lambda kept: fails(whole[0], with_only(kept, *whole)))
    return best


class _Shrinker:
    def __init__(
        self, case: Case, test: Callable[[Sequence], Case | None], world: World | None
    ) -> None:
        self.case, self.test, self.world = case, test, world
        self.tried = {_key(case.scene)}

    @property
    def scene(self) -> Sequence:
        return self.case.scene

    def make_round(self) -> None:
        self._trim()
        self._remove(len(np.unique(self.scene.ids)), _with_objects)
        for simpler in self._simplifications(self.world) if self.world else ():
            self._attempt(simpler)
        self._remove(self.scene.length, _with_steps)
        if len(self.scene) <= _FEW_ROWS:
            self._remove(len(self.scene), Sequence.select)

    def _attempt(self, scene: Sequence) -> bool:
        scene = scene.replace(ids=np.unique(scene.ids, return_inverse=True)[1])
        if (
            not scene.length
            or (key := _key(scene)) in self.tried
            or (self.world and not self.world.allows(scene))
        ):
            return False
        self.tried.add(key)
        case = self.test(scene)
        self.case = case or self.case
        return case is not None

    def _trim(self) -> None:
        """Cut what follows the failure, then all but its last few frames: short runs are cheap."""
        if self.case.frame is not None:
            steps = np.arange(self.scene.length) + self.scene.first_frame
            self._attempt(_with_steps(self.scene, steps <= self.case.frame))
        kept = 1
        while kept <= self.scene.length // 2:
            steps = np.arange(self.scene.length)
            if self._attempt(_with_steps(self.scene, steps >= len(steps) - kept)):
                return
            kept *= 2

    def _remove(self, count: int, keep: Callable[[Sequence, Bools], Sequence]) -> None:
        """Of the scene's ``count`` objects, frames or rows, the last are tried first."""
        whole, every = self.scene, np.arange(count)
        if count > 1:
            fewest(
                every[::-1].tolist(), lambda kept: self._attempt(keep(whole, np.isin(every, kept)))
            )

    def _simplifications(self, world: World) -> Iterator[Sequence]:
        """Each is made from the best scene at the time."""
        for name in (*_EXTRA_INPUTS, "classes", "times"):
            yield self.scene.replace(**{name: None})
        if self.scene.times is not None:
            yield self.scene.replace(times=np.arange(self.scene.length) * world.step_time)
        if not 0 < (count := len(np.unique(self.scene.ids))) <= _FEW_OBJECTS:
            return
        yield self.scene.select(np.argsort(self.scene.ids, kind="stable"))
        for identity in range(count):
            for change in (
                _still_at_first,
                _still_at_last,
                partial(_ordinary, world),
                _facing_right,
            ):
                own, boxes = self.scene.ids == identity, self.scene.boxes.copy()
                boxes[own] = change(boxes[own])
                yield self.scene.replace(boxes=boxes)
            for name, plain in (("scores", world.top_score), ("classes", world.classes[0])):
                if (values := getattr(self.scene, name)) is not None:
                    values = np.where(self.scene.ids == identity, plain, values)
                    yield self.scene.replace(**{name: values})
        first = positions(self.scene.boxes)[0, [0, 2 if world.geometry is Geometry.CUBOID else 1]]
        yield self.scene.replace(boxes=self.scene.boxes + world.offset(*(world.home - first)))
        coarsest = round(2 - np.log10(world.unit) - 0.3)
        for decimals in (coarsest + 2, coarsest + 1, coarsest):
            yield self.scene.replace(boxes=self.scene.boxes.round(decimals))


def _ordinary(world: World, boxes: Floats) -> Floats:
    if world.geometry is Geometry.BOX:
        return boxes_around(positions(boxes), np.array(world.sizes[0]))
    return np.hstack([boxes[:, :LENGTH], np.tile(world.sizes[0], (len(boxes), 1))])


def _still_at_first(boxes: Floats) -> Floats:
    return boxes[:1]


def _still_at_last(boxes: Floats) -> Floats:
    return boxes[-1:]


def _facing_right(boxes: Floats) -> Floats:
    if geometry_of(boxes) is Geometry.CUBOID:
        boxes[:, YAW] = 0.0
    return boxes


def _with_objects(scene: Sequence, kept: Bools) -> Sequence:
    return scene.select(np.isin(scene.ids, np.unique(scene.ids)[kept]))


def _with_steps(scene: Sequence, kept: Bools) -> Sequence:
    """The kept frames, closed up. Each keeps the time that passed just before it."""
    steps = scene.frames - scene.first_frame
    rows = kept[steps]
    times = scene.times
    if times is not None:
        waits = np.diff(times, prepend=times[0])[kept]
        times = times[0] + np.cumsum(waits) - waits[:1].sum()
    return scene.select(
        rows,
        frames=(np.cumsum(kept) - 1)[steps[rows]] + scene.first_frame,
        length=int(kept.sum()),
        **(scene.frame_columns(kept) | {"times": times}),
    )


def _key(scene: Sequence) -> int:
    return hash((scene.length, *((name, each.tobytes()) for name, each in scene.columns().items())))
