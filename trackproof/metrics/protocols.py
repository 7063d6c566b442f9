"""Which rows each benchmark scores, and why it removes the others."""

from collections import Counter

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.sequence import Sequence
from trackproof.metrics.kitti_rules import (
    NEIGHBOURS,
    excusable_results,
    ignorable_truth,
    of_class,
    of_type,
)
from trackproof.metrics.matching import gains_from, match_frames
from trackproof.metrics.pairs import Pairs
from trackproof.metrics.regions import in_regions, region_rows

PROTOCOLS = ("plain", "mot15", "mot17", "mot20", "kitti-2d", "kitti-3d", "visdrone", "uavdt")
VISDRONE_CLASSES = ("pedestrian", "car", "van", "truck", "bus")
KITTI_PROTOCOLS = ("kitti-2d", "kitti-3d")
KITTI_CLASSES = ("car", "pedestrian", "cyclist")

PEDESTRIAN = 1
# Person on a vehicle, static person, distractor and reflection; in MOT20, other vehicles too.
DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
# In 2D the benchmarks find the results on distractors at this IoU, whatever CLEAR's threshold.
_DISTRACTOR_IOU = 0.5
_NEIGHBOURS_2D = {"car": "van", "pedestrian": "person"}


class Rows:
    """The rows of one class that are still to be scored, and a count of the others by reason."""

    def __init__(self, of_the_class: Bools) -> None:
        self.candidates = self.kept = of_the_class
        self.removed: Counter[str] = Counter()

    def remove(self, reason: str, rows: Bools | None) -> None:
        if rows is not None and (count := int(np.count_nonzero(self.kept & rows))):
            self.kept = self.kept & ~rows
            self.removed[reason] += count


def plain_rows(truth: Sequence, truth_class: Bools, result_class: Bools) -> tuple[Rows, Rows]:
    """All truth that is to be considered, and all results, within two masks."""
    truth_rows = Rows(truth_class)
    truth_rows.remove("not_considered", truth.ignored)
    return truth_rows, Rows(result_class)


def rows_in_regions(truth: Sequence, results: Sequence, protocol: str) -> tuple[Bools, Bools]:
    """The truth and the results that regions to ignore take out. UAVDT keeps its objects."""
    if protocol == "uavdt":
        return region_rows(truth), in_regions(truth, results, wholly=True)
    return region_rows(truth) | in_regions(truth, truth), in_regions(truth, results)


def reported_people(results: Sequence) -> Bools:
    """Results of no class, and those of COCO's 0 or, if that is not used, MOTChallenge's 1."""
    if results.classes is None:
        return np.ones(len(results), bool)
    return results.classes <= (0 if (results.classes == 0).any() else PEDESTRIAN)


def mot_rows(truth: Sequence, results: Sequence, pairs: Pairs, protocol: str) -> tuple[Rows, Rows]:
    """Pedestrians that are to be considered, and results that match no distractor."""
    people = reported_people(results)
    if truth.classes is None:
        return plain_rows(truth, np.ones(len(truth), bool), people)
    distractors = np.isin(truth.classes, DISTRACTORS[protocol], kind="sort")
    truth_rows, result_rows = Rows(distractors | (truth.classes == PEDESTRIAN)), Rows(people)
    truth_rows.remove("distractor", distractors)
    truth_rows.remove("not_considered", truth.ignored)
    everyone = np.ones(len(truth), bool)
    _, misled = _matched_results(pairs, everyone, people, _DISTRACTOR_IOU, distractors)
    result_rows.remove("on_distractor", misled)
    return truth_rows, result_rows


def kitti_2d_rows(
    truth: Sequence, results: Sequence, pairs: Pairs, class_name: str
) -> tuple[Rows, Rows]:
    """One class by the rules of KITTI's own benchmark, which TrackEval implements."""
    neighbours = of_type(truth, _NEIGHBOURS_2D.get(class_name))
    truth_rows = Rows(of_class(truth, class_name) | neighbours)
    result_rows = Rows(of_class(results, class_name))
    result_rows.remove("distractor", of_type(results, _NEIGHBOURS_2D.get(class_name)))
    truth_rows.remove("distractor", neighbours)
    return _kitti_rows(truth, results, pairs, class_name, _DISTRACTOR_IOU, truth_rows, result_rows)


def kitti_3d_rows(
    truth: Sequence, results: Sequence, pairs: Pairs, class_name: str, threshold: float
) -> tuple[Rows, Rows]:
    """The rows that KITTI 3D CLEAR holds a tracker to, for the other metrics to score."""
    truth_rows, result_rows = Rows(of_class(truth, class_name)), Rows(of_class(results, class_name))
    truth_rows.remove("distractor", of_type(truth, NEIGHBOURS.get(class_name)))
    return _kitti_rows(truth, results, pairs, class_name, threshold, truth_rows, result_rows)


def _kitti_rows(
    truth: Sequence,
    results: Sequence,
    pairs: Pairs,
    class_name: str,
    threshold: float,
    truth_rows: Rows,
    result_rows: Rows,
) -> tuple[Rows, Rows]:
    truth_rows.remove("not_considered", truth.ignored)
    truth_rows.remove("truncated_or_occluded", ignorable_truth(truth, class_name))
    matched, misled = _matched_results(
        pairs, truth_rows.candidates, result_rows.kept, threshold, ~truth_rows.kept
    )
    result_rows.remove("on_removed_truth", misled)
    result_rows.remove("excused", excusable_results(truth, results, class_name) & ~matched)
    return truth_rows, result_rows


def _matched_results(
    pairs: Pairs, truth_mask: Bools, result_mask: Bools, threshold: float, marked: Bools
) -> tuple[Bools, Bools]:
    """Assign rows within the masks. Give the results that match, and those that match a mark."""
    pairs = pairs.among(truth_mask, result_mask)
    matches = match_frames(pairs, gains_from(pairs, threshold))
    rows = np.flatnonzero(matches != UNASSIGNED)
    columns = np.flatnonzero(result_mask)[pairs.columns[matches[rows]]]
    to_any, to_marked = np.zeros((2, len(result_mask)), bool)
    to_any[columns] = True
    to_marked[columns] = marked[truth_mask][rows]
    return to_any, to_marked
