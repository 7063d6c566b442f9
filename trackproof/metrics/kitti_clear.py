"""KITTI 3D CLEAR and its recall sweep, after Weng et al., *3D Multi-Object Tracking: A Baseline and
New Evaluation Metrics* (2020).

It differs from the CLEAR of MOTChallenge: each frame is matched afresh, matches to ignorable truth
count as true positives, and a new ID after a missed frame is no switch.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED, assign_sparse
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.metrics.clear import (
    MOSTLY_LOST,
    MOSTLY_TRACKED,
    ClearCounts,
    ratio,
    require_threshold,
)
from trackproof.metrics.kitti_rules import excusable_results, ignorable_truth, of_class
from trackproof.metrics.links import number_ids, renumber
from trackproof.metrics.pairs import find_pairs

DEFAULT_IOU = 0.25
RECALL_STEPS = 40
NO_CUT = -math.inf
_NO_SCORE = -1.0
# One more match outweighs any loss of overlap.
_MATCH_REWARD = 1024.0


@dataclass(frozen=True)
class KittiCounts(Addable):
    """The counts of one pass, at one score cut.

    Attributes:
        matches: Those to ignorable truth included.
        truth_rows: Without the ignorable ones.
        similarity: The IoU, summed over the matches.
        frame_overlap: Each frame's mean IoU with truth that is not ignorable (1 if none), summed.
    """

    matches: int = 0
    false_positives: int = 0
    misses: int = 0
    switches: int = 0
    fragments: int = 0
    mostly_tracked: int = 0
    partly_tracked: int = 0
    mostly_lost: int = 0
    truth_rows: int = 0
    ignored_matches: int = 0
    ignored_misses: int = 0
    ignored_results: int = 0
    frames: int = 0
    similarity: float = 0.0
    frame_overlap: float = 0.0

    def scaled_mota(self, recall: float) -> float:
        """sMOTA: MOTA without the misses that a tracker at this recall must have, from 0 to 1."""
        correct = self.truth_rows - self.misses - self.false_positives - self.switches
        return min(max(ratio(correct, recall * self.truth_rows), 0.0), 1.0)

    def as_dict(self) -> dict[str, float]:
        """The figures, under TrackEval's names where it has them."""
        alike = {each.name: getattr(self, each.name) for each in fields(ClearCounts)}
        figures = ClearCounts(**alike).as_dict()
        # Here sMOTA means something else: see scaled_mota.
        del figures["sMOTA"]
        f1, net = figures.pop("CLR_F1"), self.truth_rows - self.misses - self.false_positives
        return figures | {
            "MOTA": ratio(net - self.switches, self.truth_rows),
            "MODA": ratio(net, self.truth_rows),
            "MOTAL": ratio(net - math.log10(max(self.switches, 1)), self.truth_rows),
            "MODP": ratio(self.frame_overlap, self.frames),
            "F1": f1,
            "GT_Dets": self.truth_rows,
            "ignored_TP": self.ignored_matches,
            "ignored_FN": self.ignored_misses,
            "ignored_FP": self.ignored_results,
        }


@dataclass(frozen=True)
class SweepPoint:
    """A pass without the tracks whose mean score is below ``cut``, which aims at ``recall``."""

    cut: float
    recall: float
    counts: KittiCounts


@dataclass(frozen=True)
class KittiClear:
    """A recall sweep over several sequences.

    Attributes:
        uncut: The pass with every track.
        points: Up to 40 passes, from the highest cut down.
        cut: The first with the highest MOTA, or ``NO_CUT`` if none has a MOTA above 0.
        sequences: The counts of each sequence at that cut.
    """

    uncut: KittiCounts
    points: tuple[SweepPoint, ...]
    cut: float
    sequences: tuple[KittiCounts, ...]

    @property
    def best(self) -> KittiCounts:
        return sum(self.sequences, KittiCounts())

    def as_dict(self) -> dict[str, float | None]:
        """The means over the sweep, the best cut (None for no cut), and the figures at it."""
        figures = [point.counts.as_dict() for point in self.points]
        scaled = (point.counts.scaled_mota(point.recall) for point in self.points)
        return {
            "sAMOTA": sum(scaled) / RECALL_STEPS,
            "AMOTA": sum(each["MOTA"] for each in figures) / RECALL_STEPS,
            "AMOTP": sum(each["MOTP"] for each in figures) / RECALL_STEPS,
            "score_cut": None if self.cut == NO_CUT else self.cut,
            **self.best.as_dict(),
        }


class KittiComparison:
    """One sequence, ready to be counted at any score cut. Arguments are as for ``kitti_clear``."""

    def __init__(
        self,
        truth: Sequence,
        results: Sequence,
        class_name: str | None = None,
        threshold: float = DEFAULT_IOU,
    ) -> None:
        require_threshold(threshold)
        if any(len(each) and each.geometry is not Geometry.CUBOID for each in (truth, results)):
            raise InputError(
                f"KITTI 3D CLEAR needs cuboids, and {results.name or 'the sequence'} has none; "
                "use --protocol kitti-2d or plain"
            )
        class_name = class_name and class_name.lower()
        results = results.select(of_class(results, class_name))
        self._excusable = excusable_results(truth, results, class_name)
        truth = truth.select(of_class(truth, class_name))
        self._ignorable = ignorable_truth(truth, class_name)
        self._frame_count = max(truth.length, results.length)

        pairs = find_pairs(truth, results)
        close = 1 - pairs.similarities <= 1 - threshold
        self._rows = pairs.rows[close].astype(np.int64)
        self._columns = pairs.columns[close].astype(np.int64)
        self._ious = pairs.similarities[close]
        self._frames = np.searchsorted(pairs.truth_starts, self._rows, "right")

        objects = number_ids("truth", truth, pairs.truth_starts)
        tracks = number_ids("results", results, pairs.result_starts)
        self._by_object = np.argsort(objects.numbers, kind="stable")
        self._object_sizes, self._tracks = objects.sizes, tracks.numbers
        self._scores = track_scores(results)

    def matched_scores(self) -> Floats:
        """The mean score of the track in each match, without a cut."""
        return self._scores[self._columns[self._matches(self._scores >= NO_CUT)]]

    def counts(self, cut: float = NO_CUT) -> KittiCounts:
        """Count without the tracks whose mean score is below ``cut``."""
        kept = self._scores >= cut
        matches = self._matches(kept)
        rows, columns, ious = self._rows[matches], self._columns[matches], self._ious[matches]
        counted = ~self._ignorable[rows]
        counted_matches, ignorable_rows = _count(counted), _count(self._ignorable)
        kept[columns] = False
        excused = _count(kept & self._excusable)
        track_of = np.full(len(self._ignorable), UNASSIGNED)
        track_of[rows] = self._tracks[columns]
        frames = self._frames[matches[counted]]
        shortfall = ((1 - ious[counted]) / np.bincount(frames)[frames]).sum()
        truth_rows = len(self._ignorable) - ignorable_rows
        return KittiCounts(
            len(matches),
            _count(kept) - excused,
            truth_rows - counted_matches,
            *_follow_objects(self._by_object, self._object_sizes, track_of, self._ignorable),
            truth_rows=truth_rows,
            ignored_matches=len(matches) - counted_matches,
            ignored_misses=ignorable_rows - (len(matches) - counted_matches),
            ignored_results=excused,
            frames=self._frame_count,
            similarity=float(ious.sum()),
            frame_overlap=self._frame_count - float(shortfall),
        )

    def _matches(self, kept: Bools) -> Ints:
        """The pairs in the assignment with most matches and, among those, most overlap."""
        gains = (_MATCH_REWARD + self._ious) * kept[self._columns]
        column_of = assign_sparse(self._rows, self._columns, gains, len(self._ignorable), len(kept))
        return np.flatnonzero(column_of[self._rows] == self._columns)


def kitti_clear(
    sequences: Iterable[tuple[Sequence, Sequence]],
    class_name: str | None = None,
    *,
    threshold: float = DEFAULT_IOU,
) -> KittiClear:
    """Score cuboids at up to 40 score cuts, which are chosen over all the sequences together.

    Args:
        sequences: The truth, with all its classes and DontCare regions, and the results of each.
        class_name: ``car``, ``pedestrian``, ``cyclist`` or another; None for every row.
        threshold: The least IoU of a match.

    Raises:
        InputError: The truth has image boxes, and the results have only placeholders.
    """
    pairs = list(sequences)
    names = sorted({name.lower() for truth, _ in pairs for name in truth.class_names.values()})
    if class_name and names and not any(class_name.lower() in name for name in names):
        raise InputError(f"there is no class {class_name!r}; give one of: {', '.join(names)}")
    return sweep_recall([KittiComparison(*pair, class_name, threshold) for pair in pairs])


def sweep_recall(comparisons: list[KittiComparison], cut_factor: float = 1.0) -> KittiClear:
    """Run the sweep. Each cut is the score of a track, times ``cut_factor``."""

    def counts_at(cut: float) -> KittiCounts:
        return sum((each.counts(cut) for each in comparisons), KittiCounts())

    uncut = counts_at(NO_CUT)
    scores = np.concatenate([np.empty(0), *(each.matched_scores() for each in comparisons)])
    targets = _recall_targets(np.sort(scores * cut_factor)[::-1], uncut.matches + uncut.misses)
    points = tuple(SweepPoint(cut, recall, counts_at(cut)) for cut, recall in targets)
    cut, best = NO_CUT, 0.0
    for point in points:
        if (mota := point.counts.as_dict()["MOTA"]) > best:
            cut, best = point.cut, mota
    return KittiClear(uncut, points, cut, tuple(each.counts(cut) for each in comparisons))


def track_scores(results: Sequence) -> Floats:
    """For each row, the mean score of its track, which is what a cut applies to."""
    if results.scores is None:
        return np.full(len(results), _NO_SCORE)
    tracks = renumber(results.ids)
    totals = np.bincount(tracks.numbers, results.scores)
    return totals[tracks.numbers] / tracks.sizes[tracks.numbers]


def _recall_targets(scores: Floats, total: int) -> list[tuple[float, float]]:
    """For each step of recall, the first unused score that comes nearer to it than the next."""
    recalls = np.arange(1, len(scores) + 2) / max(total, 1)
    targets: list[tuple[float, float]] = []
    start, recall = 0, 0.0
    while start < len(scores):
        nearest = recalls[start + 1 :] - recall >= recall - recalls[start:-1]
        nearest[-1] = True
        start += int(nearest.argmax()) + 1
        targets.append((float(scores[start - 1]), recall))
        recall += 1 / RECALL_STEPS
    return targets[1:]


def _count(mask: Bools) -> int:
    return int(np.count_nonzero(mask))


@kernel
def _follow_objects(
    by_object: Ints, sizes: Ints, track_of: Ints, ignorable: Bools
) -> tuple[int, int, int, int, int]:
    """Count switches, fragments, and objects that are mostly tracked, partly and mostly lost."""
    switches = fragments = tracked = partly = lost = stop = 0
    for size in sizes:
        if size == 0:
            continue
        start, stop = stop, stop + size
        last = track_of[by_object[start]]
        covered, counted = int(last != UNASSIGNED), int(not ignorable[by_object[start]])
        for k in range(start + 1, stop):
            if ignorable[by_object[k]]:
                last = UNASSIGNED
                continue
            counted += 1
            track, previous = track_of[by_object[k]], track_of[by_object[k - 1]]
            if track == UNASSIGNED:
                continue
            covered += 1
            if last != UNASSIGNED and previous != UNASSIGNED and track != last:
                switches += 1
            if track != previous and (
                k == stop - 1 or (last != UNASSIGNED and track_of[by_object[k + 1]] != UNASSIGNED)
            ):
                fragments += 1
            last = track
        if counted and covered / counted > MOSTLY_TRACKED:
            tracked += 1
        elif counted and covered / counted < MOSTLY_LOST:
            lost += 1
        elif counted:
            partly += 1
    return switches, fragments, tracked, partly, lost
