"""What a trial can be made of, and how each gives its detections and its truth."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.harness.strategies.scripts import Script
from trackproof.harness.strategies.world import World

# Examples and the simulator bring in numba, which many checks have no use for.
if TYPE_CHECKING:
    from trackproof.execution.examples import Example

# Identified detections: alone, with their truth, or as a script that gives both.
Subject: TypeAlias = "Sequence | Example | Script"


def subjects(made: Iterable[object], world: World) -> Iterator[Subject]:
    """Of what a source made. A simulator's scene is kept to what the world allows."""
    for seed, each in enumerate(made):
        if isinstance(each, Script | Sequence):
            yield each
            continue
        from trackproof.harness.strategies.staging import scene_and_faults, within_world

        try:
            scene, faults = scene_and_faults(each, world)
        except InputError as error:
            raise InputError(
                f"among an invariant's scenes, a Script, a Sequence or {error}"
            ) from None
        yield simulated(*within_world(scene, faults, seed, world))


def rendered(subject: Subject) -> Sequence:
    if isinstance(subject, Sequence):
        return subject
    return subject.render() if isinstance(subject, Script) else subject.detections


def truth_of(subject: Subject) -> Sequence:
    if isinstance(subject, Sequence):
        return _filled(subject)
    return subject.truth() if isinstance(subject, Script) else subject.truth


def simulated(truth: Sequence, detections: Sequence) -> "Example":
    from trackproof.execution.examples import Example, Origin

    return Example(truth, detections, Origin.SIMULATED, has_identities=True)


def _filled(detections: Sequence) -> Sequence:
    """Each object from its first detection to its last, in a straight line across its gaps."""
    parts = [(np.empty(0, int), np.empty(0, int), detections.boxes[:0])]
    for identity in np.unique(detections.ids[detections.ids >= 0]):
        rows = np.flatnonzero(detections.ids == identity)
        seen = detections.frames[rows]
        frames = np.arange(seen[0], seen[-1] + 1)
        columns = [np.interp(frames, seen, column) for column in detections.boxes[rows].T]
        parts.append((rows[seen.searchsorted(frames, "right") - 1], frames, np.transpose(columns)))
    sources, frames, boxes = map(np.concatenate, zip(*parts, strict=True))
    return detections.select(sources, frames=frames, boxes=boxes, scores=None)
