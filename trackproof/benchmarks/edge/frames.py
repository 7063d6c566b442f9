"""Choosing the frames to time, and others to calibrate on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trackproof.core.errors import InputError
from trackproof.workflows.vision.footage import Footage, Image

MAX_CALIBRATION_FRAMES = 32
# Of very short footage, calibration takes one frame in this many.
_CALIBRATION_ONE_IN = 4


@dataclass(frozen=True)
class FrameSample:
    """Some frames of each sequence, by their indices."""

    indices: dict[Footage, list[int]]

    def images(self) -> Iterator[Image]:
        for footage, indices in self.indices.items():
            yield from footage.images_at(indices)

    def frames(self) -> dict[str, list[int]]:
        return {
            footage.name: [footage.first_frame + index for index in indices]
            for footage, indices in self.indices.items()
        }


def choose_frames(
    footage: list[Footage], count: int
) -> tuple[FrameSample, FrameSample, tuple[int, int]]:
    """Up to ``count`` frames spread evenly, disjoint ones to calibrate on, and their image size.

    An export has one input shape, so only the sequences of the commonest size take part.
    """
    sizes = {each: each.image_size for each in footage}
    ((size, _),) = Counter(sizes.values()).most_common(1)
    every = [(each, k) for each in footage if sizes[each] == size for k in range(each.count())]
    if len(every) < _CALIBRATION_ONE_IN:
        raise InputError(f"the benchmark needs at least {_CALIBRATION_ONE_IN} frames of one size")
    share = min(MAX_CALIBRATION_FRAMES, len(every) // _CALIBRATION_ONE_IN)
    calibration = _spread(list(range(len(every))), share)
    timed = _spread(sorted(set(range(len(every))) - set(calibration)), count)

    def sample(places: list[int]) -> FrameSample:
        indices: dict[Footage, list[int]] = {}
        for each, index in map(every.__getitem__, places):
            indices.setdefault(each, []).append(index)
        return FrameSample(indices)

    return sample(timed), sample(calibration), (size[0], size[1])


def _spread(items: list[int], count: int) -> list[int]:
    """The middles of ``count`` equal parts."""
    count = min(count, len(items))
    return [items[k] for k in (2 * np.arange(count) + 1) * len(items) // (2 * count)]
