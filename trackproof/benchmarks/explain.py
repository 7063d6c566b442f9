"""How often ``explain`` is right: on planted faults, and on real switches without labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from trackproof.core.arrays import Bools
from trackproof.core.geometry import Geometry, X, Z, positions, sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.running import track
from trackproof.formats.locating import Source, base_name
from trackproof.formats.reading import read_objects
from trackproof.trackers.loading import TrackerLike, TrackerSpec
from trackproof.workflows.explain.api import explain
from trackproof.workflows.explain.causes import SwitchCause
from trackproof.workflows.explain.results import IdentityError
from trackproof.workflows.explain.stints import SAME_SWITCH_FRAMES

Random = np.random.Generator
_CLIP_FRAMES = 150
# In sizes of the object.
_JITTER = 0.015


@dataclass(frozen=True)
class SwitchCounts:
    """How many switches the labels show, how many are found without, and how many are both.

    Attributes:
        unscored: Of the others that are found, those with a box that the labels' protocol leaves
            out, as it does on a van or in a region that nobody labelled.
        first_causes: The costliest cause with labels, and without.
        advice: What is advised without labels: the settings, the gain that is claimed, and that by
            the labels.
    """

    real: int
    found: int
    shared: int
    unscored: int
    first_causes: list[str]
    advice: list[tuple[dict[str, Any], float, float]]


def found_without_labels(
    tracker: TrackerLike,
    data: Source,
    detections: Source,
    class_name: str | None = None,
    advise: bool = False,
) -> SwitchCounts:
    """Switches pair one to one if they are within ten frames and have a track's ID in common."""
    options: dict[str, Any] = {"detections": detections, "class_name": class_name}
    labelled = explain(tracker, data=data, advise=False, **options)
    inferred = explain(tracker, sequences=labelled.sequences, advise=advise, workers=0, **options)
    real, found = labelled.errors, inferred.errors

    def alike(one: IdentityError, other: IdentityError) -> bool:
        return (
            abs(one.frame - other.frame) <= SAME_SWITCH_FRAMES
            and base_name(one.sequence) == base_name(other.sequence)
            and not set(one.whereabouts.tracks).isdisjoint(other.whereabouts.tracks)
        )

    def is_scored(error: IdentityError) -> bool:
        at, rows = error.whereabouts, scored[base_name(error.sequence)]
        boxes = zip(at.tracks, (at.left, at.frame), strict=True)
        return all(track in rows.ids[rows.frames == frame] for track, frame in boxes)

    def gain_of(settings: dict[str, Any]) -> float:
        changed = explain(TrackerSpec(tracker, settings), data=data, advise=False, **options)
        return changed.hota - labelled.hota

    pairs = np.reshape(
        [alike(one, other) for one in real for other in found], (len(real), len(found))
    )
    is_paired = maximum_bipartite_matching(csr_array(pairs.astype(bool))) >= 0
    scored = {base_name(t.clip.example.name): s.stints.results for t, s in labelled.sightings}
    return SwitchCounts(
        real=len(real),
        found=len(found),
        shared=int(is_paired.sum()),
        unscored=sum(not is_scored(found[k]) for k in np.flatnonzero(~is_paired)),
        first_causes=[each.causes[0].name for each in (labelled, inferred) if each.causes],
        advice=[(each.settings, each.gain, gain_of(each.settings)) for each in inferred.advice],
    )


class Planting:
    """Nearly perfect detections of real paths, in which one kind of fault is planted."""

    def __init__(self, truth: Sequence, random: Random) -> None:
        self.random = random
        self.detect(truth)

    def detect(self, truth: Sequence) -> None:
        self.truth, random = truth, self.random
        self.boxes, self.scores = truth.boxes.copy(), random.uniform(0.85, 1, len(truth))
        self.classes, self.kept = np.ones(len(truth), np.int64), np.ones(len(truth), bool)
        self.copied = np.zeros(len(truth), bool)
        self.shift(self.boxes, slice(None), random.normal(0, _JITTER, (len(truth), 2)))

    def shift(self, boxes: Any, rows: Any, by: Any) -> None:
        """Move these rows sideways and ahead (or down), in their own sizes."""
        extents = sizes(self.truth.boxes[rows])
        if self.truth.geometry is Geometry.BOX:
            boxes[rows] += np.tile(by * extents, 2)
        else:
            boxes[rows, X : Z + 1 : Z] += by * np.sqrt(extents[:, :2].prod(axis=1))[:, None]

    def stretches(self, length: int, most: int = 4) -> list[tuple[Bools, Bools]]:
        """For a few long paths, the rows of a stretch in the middle, and all those after it."""
        truth, found = self.truth, list[tuple[Bools, Bools]]()
        for identity in self.random.permutation(np.unique(truth.ids)):
            own = truth.ids == identity
            frames = truth.frames[own]
            if len(found) < most and len(frames) >= length + 30:
                start = frames[self.random.integers(15, len(frames) - length - 14)]
                later = own & (truth.frames >= start + length)
                found.append((own & (truth.frames >= start) & ~later, later))
        return found

    def move(self, rows: Any, by: Any) -> None:
        """The objects themselves move, and their detections with them."""
        moved = self.truth.boxes.copy()
        self.shift(moved, rows, by)
        self.boxes += moved - self.truth.boxes
        self.truth = self.truth.replace(boxes=moved)

    @cached_property
    def detections(self) -> Sequence:
        columns = {"boxes": self.boxes, "scores": self.scores, "classes": self.classes}
        whole = self.truth.replace(ids=np.full(len(self.truth), CLUTTER), **columns)
        rows = np.append(np.flatnonzero(self.kept), np.flatnonzero(self.copied))
        boxes, copies = self.boxes.copy(), np.flatnonzero(self.copied)
        self.shift(boxes, copies, self.random.normal(0, 0.04, (len(copies), 2)))
        return whole.select(rows, boxes=np.concatenate([self.boxes[self.kept], boxes[copies]]))


def _long_gap(plant: Planting, memory: int) -> None:
    for during, _ in plant.stretches(memory + int(plant.random.integers(3, 15))):
        plant.kept &= ~during


def _prediction(plant: Planting, memory: int) -> None:
    """The object turns aside while it is unseen, and straightens up some time later."""
    hole = max(memory // 3, 1)
    for during, later in plant.stretches(hole):
        plant.kept &= ~during
        steps = np.arange(1, np.count_nonzero(during | later) + 1).clip(max=hole + 15)
        pace = plant.random.choice([-1, 1]) * 1.2 / (hole + 1)
        plant.move(during | later, np.outer(pace * steps, [1, 0]))


def _score_dip(plant: Planting, memory: int) -> None:
    for during, _ in plant.stretches(memory + int(plant.random.integers(3, 15))):
        plant.scores[during] = plant.random.uniform(0.01, 0.09, during.sum())


def _duplicate(plant: Planting, memory: int) -> None:
    for during, _ in plant.stretches(20):
        plant.copied |= during


def _camera(plant: Planting, memory: int) -> None:
    truth, places = plant.truth, positions(plant.truth.boxes)
    later = truth.frames >= np.quantile(truth.frames, plant.random.uniform(0.3, 0.7))
    extents = sizes(truth.boxes)
    own = extents[:, 0] if len(places.T) == 2 else np.sqrt(extents[:, :2].prod(axis=1))
    plant.move(later, np.outer(plant.random.choice([-2, 2]) * np.median(own) / own[later], [1, 0]))


def _class_change(plant: Planting, memory: int) -> None:
    for during, _ in plant.stretches(8):
        plant.classes[during] = 2


def _crossing(plant: Planting, memory: int) -> None:
    """A twin comes to meet an object, and there each turns onto the other's path."""
    truth, stretches = plant.truth, plant.stretches(0)
    own = [np.flatnonzero(truth.ids == truth.ids[later.argmax()]) for _, later in stretches]
    rows = np.concatenate([np.arange(len(truth)), *own])
    boxes, ids, start = truth.boxes[rows], truth.ids[rows], len(truth)
    for twin, (path, (_, later)) in enumerate(zip(own, stretches, strict=True), ids.max() + 1):
        aside = truth.boxes.copy()
        apart = 0.15 * (truth.frames[path] - truth.frames[later.argmax()] + 0.5)
        plant.shift(aside, path, np.outer(apart.clip(-3, 3), [1, 0]))
        twins = start + np.arange(len(path))
        boxes[twins], ids[twins] = aside[path], np.where(later[path], ids[path], twin)
        ids[path[later[path]]] = twin
        start += len(path)
    plant.detect(truth.select(rows, boxes=boxes, ids=ids))


PLANTERS: dict[SwitchCause, Callable[[Planting, int], None]] = {
    SwitchCause.LONG_GAP: _long_gap,
    SwitchCause.PREDICTION: _prediction,
    SwitchCause.CROSSING: _crossing,
    SwitchCause.SCORE_DIP: _score_dip,
    SwitchCause.DUPLICATE: _duplicate,
    SwitchCause.CAMERA: _camera,
    SwitchCause.CLASS_CHANGE: _class_change,
}


def planted_first(
    tracker: TrackerLike,
    data: Source,
    class_name: str | None = None,
    trials: int = 20,
    seed: int = 0,
) -> dict[str, dict[str, tuple[int, int]]]:
    """For each cause and each way to call ``explain``, how often it ranks first, and of how many.

    A trial counts if the fault costs the tracker more than all the switches that it made anyway.
    The tracker must have ``max_age``; it is set to keep classes apart and to drop low scores.
    """
    spec, random = TrackerSpec(tracker, class_name=class_name), np.random.default_rng(seed)
    values = spec.defaults()
    settings = {"per_class": True, "min_score": 0.3}
    settings = values | {name: value for name, value in settings.items() if name in values}
    spec = TrackerSpec(tracker, settings)
    objects = [each for each in read_objects(data, class_name, geometry=spec.geometry) if len(each)]
    counts = {cause: np.zeros((len(_WAYS), 2), int) for cause in PLANTERS}
    for _ in range(trials):
        whole = objects[random.integers(len(objects))]
        start = random.choice(whole.frames) - _CLIP_FRAMES // 2
        part = whole.clip(start, start + _CLIP_FRAMES)
        framing = {name: getattr(part, name) for name in ("first_frame", "length", "frame_rate")}
        truth = Sequence(frames=part.frames, ids=part.ids, boxes=part.boxes, **framing)
        state = random.integers(2**32)
        clean = _cost(spec, Planting(truth, np.random.default_rng(state)))
        for cause, planter in PLANTERS.items():
            planter(plant := Planting(truth, np.random.default_rng(state)), values["max_age"])
            if _cost(spec, plant) > 2 * clean:
                counts[cause] += [(first == cause, 1) for first in _firsts(spec, plant)]
    return {
        cause: dict(zip(_WAYS, map(tuple, rows.tolist()), strict=True))
        for cause, rows in counts.items()
    }


_WAYS = ("tracker, labels", "output, labels", "tracker, no labels", "output, no labels")


def _cost(spec: TrackerSpec, plant: Planting) -> float:
    found = explain(spec, data=plant.truth, detections=plant.detections, advise=False)
    return sum(cause.cost for cause in found.causes)


def _firsts(spec: TrackerSpec, plant: Planting) -> list[str | None]:
    detections = plant.detections
    output = track(spec(), detections).results
    explanations = (
        explain(subject, data=data, detections=detections, advise=False)
        for data in (plant.truth, None)
        for subject in (spec, output)
    )
    return [each.causes[0].name if each.causes else None for each in explanations]
