"""HOTA, CLEAR and Identity for one sequence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.sequence import Sequence
from trackproof.metrics.clear import (
    ClearCounts,
    ClearMatches,
    count_clear,
    match_clear,
    require_threshold,
)
from trackproof.metrics.groups import Groups
from trackproof.metrics.hota import HotaCounts, match_hota, sum_matches
from trackproof.metrics.identity import IdentityCounts, match_identity
from trackproof.metrics.links import Links, Numbering, find_links, number_ids
from trackproof.metrics.matching import matched_columns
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


@dataclass(frozen=True)
class ClassCounts(Addable):
    """CLEAR's matches where both sides have classes, and how many of those agree."""

    matches: int = 0
    agreeing: int = 0

    def as_dict(self) -> dict[str, float | None]:
        return {"class_accuracy": self.agreeing / self.matches if self.matches else None}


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
        require_threshold(threshold)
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
        sums = sum_matches(self._hota_matches, *self._linked)
        return HotaCounts(self._pairs.truth_count, self._pairs.result_count, sums)

    def clear(self) -> ClearCounts:
        result_count = self._pairs.result_count
        return count_clear(self.clear_matches, self._objects, result_count, self.truth.length)

    def identity(self) -> IdentityCounts:
        pairs, matches = self._pairs, int(self._identity_matches.sum())
        return IdentityCounts(matches, pairs.truth_count - matches, pairs.result_count - matches)

    def classes(self) -> ClassCounts:
        if self.truth.classes is None or self.results.classes is None:
            return ClassCounts()
        ours, theirs = self.matched_rows()
        return ClassCounts(
            len(ours), int((self.truth.classes[ours] == self.results.classes[theirs]).sum())
        )

    def counts(self) -> TrackingCounts:
        return TrackingCounts(self.hota(), self.clear(), self.identity())

    def groups(self, count: int) -> Groups:
        """The scored rows in ``count`` groups of objects, some of which may be empty."""
        return Groups.of(
            count,
            self._objects.numbers,
            self.truth.frames[self.truth_kept],
            self.results.frames[self.results_kept],
            matched_columns(self._pairs, self._hota_matches),
        )

    def hota_by(self, groups: Groups) -> list[HotaCounts]:
        truth, results = groups.totals(groups.of_truth), groups.totals(groups.of_results)
        return [
            HotaCounts(truth[k], results[k], sum_matches(matches, *self._linked))
            for k in range(groups.count)
            for matches in [np.where(groups.of_truth == k, self._hota_matches, UNASSIGNED)]
        ]

    def clear_by(self, groups: Groups) -> list[ClearCounts]:
        """Only the counts behind MOTA."""
        matched = groups.totals(groups.of_truth, self.clear_matches.columns != UNASSIGNED)
        switches = groups.totals(groups.of_truth, self.clear_matches.switched_from != UNASSIGNED)
        return [ClearCounts(*each, switches[k]) for k, each in enumerate(_errors(groups, matched))]

    def identity_by(self, groups: Groups) -> list[IdentityCounts]:
        matched = groups.totals(groups.of_objects, self._identity_matches)
        return [IdentityCounts(*each) for each in _errors(groups, matched)]

    @cached_property
    def _linked(self) -> tuple[Pairs, Numbering, Numbering, Links]:
        sides = self._pairs, self._objects, self._tracks
        return *sides, find_links(*sides)

    @cached_property
    def _hota_matches(self) -> Ints:
        return match_hota(*self._linked)

    @cached_property
    def _identity_matches(self) -> Ints:
        return match_identity(*self._linked, self.threshold)


def _errors(groups: Groups, matched: list[int]) -> list[tuple[int, int, int]]:
    """Each group's matches, misses and false positives."""
    rows = zip(matched, *map(groups.totals, (groups.of_truth, groups.of_results)), strict=True)
    return [(hits, truth - hits, results - hits) for hits, truth, results in rows]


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
    pairs = find_pairs(truth, results, distance)
    return Matching(truth, results, pairs, truth.considered, np.ones(len(results), bool), threshold)


def score_sequence(
    truth: Sequence,
    results: Sequence,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    distance: float = DEFAULT_DISTANCE,
) -> TrackingCounts:
    """HOTA, CLEAR and Identity under the plain protocol; arguments as for ``match_sequence``."""
    return match_sequence(truth, results, threshold=threshold, distance=distance).counts()
