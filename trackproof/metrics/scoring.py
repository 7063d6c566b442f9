"""HOTA, CLEAR and Identity for one sequence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.metrics.clear import ClearCounts, ClearMatches, count_clear, match_clear
from trackproof.metrics.hota import HotaCounts, count_hota
from trackproof.metrics.identity import IdentityCounts, count_identity
from trackproof.metrics.links import Links, find_links, number_ids
from trackproof.metrics.pairs import DEFAULT_DISTANCE, Pairs, find_pairs

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class TrackingCounts(Addable):
    """All that HOTA, CLEAR and Identity need. Add them to combine sequences or classes."""

    hota: HotaCounts = field(default_factory=HotaCounts)
    clear: ClearCounts = field(default_factory=ClearCounts)
    identity: IdentityCounts = field(default_factory=IdentityCounts)

    def as_dict(self) -> dict[str, float]:
        """Every figure under TrackEval's name for it. Ratios are fractions."""
        return self.hota.as_dict() | self.clear.as_dict() | self.identity.as_dict()


class Matching:
    """The rows of one sequence that are scored, and how they match.

    Args:
        truth: All its rows.
        results: All their rows.
        pairs: From ``find_pairs(truth, results)``.
        truth_kept: A mask of the truth rows to score.
        results_kept: A mask of the result rows to score.
        threshold: The least similarity of a match in CLEAR and Identity.
    """

    def __init__(
        self,
        truth: Sequence,
        results: Sequence,
        pairs: Pairs,
        truth_kept: Bools,
        results_kept: Bools,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> None:
        if not 0 < threshold <= 1:
            raise InputError(f"the threshold must be above 0 and at most 1, not {threshold}")
        self.truth, self.results, self.threshold = truth, results, threshold
        self.truth_kept, self.results_kept = truth_kept, results_kept
        self._pairs = pairs.among(truth_kept, results_kept)
        self._objects = number_ids("truth", truth, self._pairs.truth_starts, truth_kept)
        self._tracks = number_ids("results", results, self._pairs.result_starts, results_kept)

    @cached_property
    def clear_matches(self) -> ClearMatches:
        """CLEAR's matches, with rows counted among those that are kept."""
        return match_clear(self._pairs, self._objects, self._tracks, self.threshold)

    def matched_rows(self) -> tuple[Ints, Ints]:
        """The rows of ``truth`` (ascending) and of ``results`` that CLEAR matches."""
        columns = self.clear_matches.columns
        matched = columns != UNASSIGNED
        return (
            np.flatnonzero(self.truth_kept)[matched],
            np.flatnonzero(self.results_kept)[columns[matched]],
        )

    def hota(self) -> HotaCounts:
        return count_hota(self._pairs, self._objects, self._tracks, self._links)

    def clear(self) -> ClearCounts:
        result_count = self._pairs.result_count
        return count_clear(self.clear_matches, self._objects, result_count, self.truth.length)

    def identity(self) -> IdentityCounts:
        return count_identity(self._pairs, self._objects, self._tracks, self._links, self.threshold)

    def counts(self) -> TrackingCounts:
        return TrackingCounts(self.hota(), self.clear(), self.identity())

    @cached_property
    def _links(self) -> Links:
        return find_links(self._pairs, self._objects, self._tracks)


def match_sequence(
    truth: Sequence,
    results: Sequence,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    distance: float = DEFAULT_DISTANCE,
) -> Matching:
    """Compare results with all truth that is not ``ignored``, whatever the classes.

    ``distance`` is how far apart two points are when their similarity reaches 0.
    """
    considered = np.ones(len(truth), bool) if truth.ignored is None else ~truth.ignored
    pairs = find_pairs(truth, results, distance)
    return Matching(truth, results, pairs, considered, np.ones(len(results), bool), threshold)


def score_sequence(
    truth: Sequence,
    results: Sequence,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    distance: float = DEFAULT_DISTANCE,
) -> TrackingCounts:
    """HOTA, CLEAR and Identity under the plain protocol; arguments as for ``match_sequence``."""
    return match_sequence(truth, results, threshold=threshold, distance=distance).counts()
