"""One sequence's counts, shared out among groups of its objects.

An identity error colours all of an object's life, so objects, and not frames, are what vary
independently. The groups' counts add up to exactly those of the whole sequence, and how they differ
gives an interval from a single clip.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.assignment import UNASSIGNED


@dataclass(frozen=True, eq=False)
class Groups:
    """Each scored row's group. They depend on the truth alone, so two trackers' can be paired.

    Attributes:
        of_results: That of the object which a result lies on, or else of those in view then.
    """

    count: int
    of_objects: Ints
    of_truth: Ints
    of_results: Ints

    @classmethod
    def of(
        cls, count: int, objects: Ints, truth_frames: Ints, result_frames: Ints, lies_on: Ints
    ) -> Self:
        """Objects that are in view together, and so get confused, tend to share a group.

        Args:
            objects: Each truth row's object, numbered from 0.
            lies_on: For each truth row, a result row or ``UNASSIGNED``.
        """
        sizes = np.bincount(objects)
        present = np.flatnonzero(sizes)
        middles = np.bincount(objects, truth_frames)[present] / sizes[present]
        order = np.argsort(middles, kind="stable")
        ordered_groups = np.arange(len(order)) * count // max(len(order), 1)
        of_objects = np.zeros(len(sizes), np.int64)
        of_objects[present[order]] = ordered_groups
        of_truth = of_objects[objects]
        next_object = np.searchsorted(middles[order][:-1], result_frames)
        of_results = np.append(ordered_groups, 0)[next_object]
        taken = lies_on != UNASSIGNED
        of_results[lies_on[taken]] = of_truth[taken]
        return cls(count, of_objects, of_truth, of_results)

    def totals(self, groups: Ints, weights: np.ndarray | None = None) -> list[int]:
        """For each group, how many of ``groups`` name it, or the sum of their ``weights``."""
        totals: list[int] = np.bincount(groups, weights, self.count).astype(np.int64).tolist()
        return totals
