"""Drawing a scene's luck again around one frame, and keeping the worst.

Running a tracker is slow, and drawing faults is not. So a few seeds are tried without the tracker,
and the one that most worsens the detections near the frame replaces the faults there.
"""

from dataclasses import replace
from random import Random

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import positions
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.margins import Quantity
from trackproof.harness.requirements.draws import Draw, Patch, new_seed
from trackproof.harness.requirements.rendering import Renderer

# With enough patches any rate of misses would miss every frame. These two numbers bound how bad
# the luck can get.
_MOST_PATCHES = 2
_SEEDS = 6
_LONGEST_REACH = 12


def unluckier(draw: Draw, quantity: Quantity, renderer: Renderer, random: Random) -> Draw:
    """The draw with a new patch near the quantity's frame, in place of an old one if need be."""
    patches = list(draw.patches)
    if len(patches) == _MOST_PATCHES:
        del patches[random.randrange(len(patches))]
    example = renderer.example(replace(draw, patches=tuple(patches)))
    truth, seeds = example.truth, [new_seed(random) for _ in range(_SEEDS)]
    troubles = _Troubles(truth, quantity.identity, random)
    gains = np.array([troubles.of(renderer.detections(draw, seed)) for seed in seeds])
    gains -= troubles.of(example.detections)

    step = random.randrange(truth.length)
    if quantity.frame is not None:
        step = quantity.frame - truth.first_frame
    before = min(int(_LONGEST_REACH ** random.random()), step + 1)
    gains = gains[..., step + 1 - before : step + 1 + random.randrange(4)]
    kinds = np.flatnonzero((gains > 1e-9).any(axis=(0, 2))).tolist()
    if not kinds:
        return draw
    # The sum of each seed's gains over each stretch, less a little for its length.
    chosen = gains[:, random.choice(kinds)]
    sums = np.pad(np.cumsum(chosen - 1e-3 * chosen.max(), axis=1), ((0, 0), (1, 0)))
    stretches = np.triu(sums[:, None, :] - sums[:, :, None])
    which, start, stop = np.unravel_index(stretches.argmax(), stretches.shape)
    first = truth.first_frame + step + 1 - before
    patch = Patch(first + int(start), first + int(stop), seeds[which])
    return replace(draw, patches=(*patches, patch))


class _Troubles:
    """How badly each frame is detected, in each of a few ways: for one object, or for all."""

    def __init__(self, truth: Sequence, identity: int | None, random: Random) -> None:
        self.truth, self.identity = truth, identity
        self.places = positions(truth.boxes)
        self.direction = np.array([random.gauss() for _ in self.places.T])
        self.stride = int(truth.ids.max(initial=0)) + 1
        keys = truth.frames * self.stride + truth.ids
        self.order = keys.argsort()
        self.keys = keys[self.order]

    def of(self, detections: Sequence) -> Floats:
        """``(5, frames)``: misses, errors, errors in one direction, low scores and clutter."""
        truth, ids = self.truth, detections.ids
        own = ids >= 0 if self.identity is None else ids == self.identity
        frames = detections.frames[own]
        found = self.keys.searchsorted(frames * self.stride + ids[own])
        errors = positions(detections.boxes[own]) - self.places[self.order.take(found, mode="clip")]
        scores = np.ones(len(frames)) if detections.scores is None else detections.scores[own]

        def summed(frames: Ints, values: Floats | None = None) -> Floats:
            return np.bincount(frames - truth.first_frame, values, truth.length).astype(float)

        seen = summed(frames)
        return np.array(
            [
                -seen,
                summed(frames, np.linalg.norm(errors, axis=1)),
                summed(frames, errors @ self.direction),
                summed(frames, scores.max(initial=0) - scores),
                summed(detections.frames[ids < 0]),
            ]
        )
