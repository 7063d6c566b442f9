import pickle

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tests.metrics.cases import crowd, squares
from trackproof.core.errors import InputError
from trackproof.core.overlap import cuboid_iou
from trackproof.core.sequence import Sequence
from trackproof.metrics.matching import match_frames
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.scoring import TrackingCounts, match_sequence, score_sequence


def figures(truth, results, *keys, **options):
    found = score_sequence(truth, results, **options).as_dict()
    return [found[key] for key in keys] if keys else found


def still(frames, number=1, left=0):
    return [(frame, number, left) for frame in frames]


def one_frame(shapes):
    return Sequence(frames=np.ones(len(shapes)), ids=np.arange(len(shapes)), boxes=shapes)


def dense(pairs):
    matrix = np.zeros((pairs.truth_count, pairs.result_count))
    matrix[pairs.rows, pairs.columns] = pairs.similarities
    return matrix


def test_the_truth_scores_perfectly_against_itself():
    truth, _ = crowd(0)
    assert figures(truth, truth, "HOTA", "MOTA", "IDF1", "LocA") == pytest.approx([1] * 4)


def test_a_switch_halfway_halves_association():
    truth, results = squares(*still([1, 2, 3, 4])), squares(*still([1, 2], 7), *still([3, 4], 8))
    found = figures(truth, results, "DetA", "AssA", "AssRe", "AssPr", "HOTA", "MOTA", "IDF1")
    assert found == pytest.approx([1, 0.5, 0.5, 1, 0.5**0.5, 0.75, 0.5])


def test_hota_applies_each_threshold_to_one_assignment():
    curves = score_sequence(squares((1, 1, 0)), squares((1, 1, 2.5))).hota.curves()
    assert curves["HOTA"].tolist() == [1] * 12 + [0] * 7
    assert curves["LocA"].tolist() == [0.6] * 12 + [1] * 7


def test_clear_keeps_the_previous_match_over_a_better_one():
    results = squares((1, 7, 2), (2, 7, 2), (2, 8, 0))
    assert figures(squares(*still([1, 2])), results, "IDSW", "CLR_FP") == [0, 1]


def test_a_frame_without_results_interrupts_no_match():
    truth, found = squares(*still([1, 2, 3])), still([1, 3], 7)
    assert figures(truth, squares(*found), "Frag", "CLR_FN") == [0, 1]
    assert figures(truth, squares(*found, (2, 9, 500)), "Frag", "CLR_FN") == [1, 1]


@pytest.mark.parametrize(
    ("found", "expected"), [(5, [1, 0, 0]), (4, [0, 1, 0]), (1, [0, 1, 0]), (0, [0, 0, 1])]
)
def test_mostly_tracked_and_mostly_lost_are_strict(found, expected):
    truth, results = squares(*still(range(1, 6))), squares(*still(range(1, found + 1)))
    assert figures(truth, results, "MT", "PT", "ML") == expected


def test_empty_sides():
    some, none, keys = squares(*still([1, 2])), squares(), ("HOTA", "LocA", "CLR_FN", "CLR_FP")
    assert figures(some, none, *keys) == [0, 1, 2, 0]
    assert figures(none, some, *keys) == [0, 1, 0, 2]
    assert figures(none, none) == TrackingCounts().as_dict()


def test_ignored_truth_is_no_miss_and_matched_rows_are_the_callers():
    truth = squares((1, 1, 0), (1, 2, 50), ignored=[True, False])
    comparison = match_sequence(truth, squares((1, 7, 50), (1, 8, 200)))
    assert comparison.counts().clear.misses == 0
    assert [rows.tolist() for rows in comparison.matched_rows()] == [[1], [0]]


def test_counts_add_up_to_those_of_the_sequences_joined():
    cases = [crowd(1), crowd(2)]
    joined = [
        Sequence(
            frames=np.r_[first.frames, second.frames + 25],
            ids=np.r_[first.ids, second.ids + 10_000],
            boxes=np.r_[first.boxes, second.boxes],
            length=50,
        )
        for first, second in zip(*cases, strict=True)
    ]
    total = pickle.loads(pickle.dumps(sum(score_sequence(*case) for case in cases)))
    assert total.as_dict() == pytest.approx(figures(*joined))


def test_huge_ids_and_frame_numbers_change_nothing():
    case = crowd(3)
    spread = [
        each.replace(frames=each.frames * 10**15, ids=(each.ids - 200) * 2**54 + 1, length=0)
        for each in case
    ]
    keys = ("HOTA", "MOTA", "IDF1", "Frag")
    assert figures(*spread, *keys) == pytest.approx(figures(*case, *keys))


@pytest.mark.parametrize("axes", [2, 3])
def test_points_lose_similarity_with_distance(axes):
    truth, results = np.random.default_rng(0).uniform(0, 10, (2, 40, axes))
    apart = np.linalg.norm(truth[:, None] - results, axis=2)
    pairs = find_pairs(one_frame(truth), one_frame(results), distance=3)
    assert dense(pairs) == pytest.approx(np.maximum(1 - apart / 3, 0))


def test_no_overlap_of_cuboids_is_missed():
    truth, results = np.random.default_rng(0).uniform(0.5, [12, 2, 12, 7, 6, 3, 3], (2, 40, 7))
    expected = [[cuboid_iou(truth, i, results, j, False) for j in range(40)] for i in range(40)]
    assert np.count_nonzero(expected) > 50
    assert dense(find_pairs(one_frame(truth), one_frame(results))).tolist() == expected


def test_every_box_may_overlap_every_other():
    heap = squares(*[(1, number, number / 100) for number in range(60)])
    assert len(find_pairs(heap, heap).rows) == 3600
    assert figures(heap, heap, "MOTP", "IDF1") == [1, 1]


@pytest.mark.parametrize("seed", range(30))
def test_ties_fall_as_in_scipy(seed):
    pairs = find_pairs(*(each.clip(2, 3) for each in crowd(seed, objects=12, on_grid=True)))
    gains = dense(pairs)
    expected = [pair for pair in zip(*linear_sum_assignment(-gains), strict=True) if gains[pair]]
    matches = match_frames(pairs, pairs.similarities)
    matches = matches[matches >= 0]
    assert list(zip(pairs.rows[matches], pairs.columns[matches], strict=True)) == expected


def test_a_frame_too_large_for_a_matrix_is_still_solved_exactly():
    points = np.random.default_rng(0).uniform(0, 40, (2, 1100, 2))
    pairs = find_pairs(*map(one_frame, points))
    matches, gains = match_frames(pairs, pairs.similarities), dense(pairs)
    best = gains[linear_sum_assignment(-gains)].sum()
    assert pairs.similarities[matches[matches >= 0]].sum() == pytest.approx(best)


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        (squares((2, 7, 0), (2, 7, 50)), {}, "ID 7 appears twice in frame 2 of the results"),
        (one_frame([[0, 0]]), {}, "box shapes of 4 columns and the results point"),
        (squares(), {"threshold": 50}, "threshold must be above 0 and at most 1"),
        (squares(), {"distance": np.nan}, "distance must be a number above 0"),
    ],
)
def test_bad_input_is_refused(results, options, message):
    with pytest.raises(InputError, match=message):
        score_sequence(squares(*still([1, 2])), results, **options)


def test_a_pile_of_boxes_in_one_frame_is_refused():
    pile = one_frame(np.tile([0.0, 0, 10, 10], (100_000, 1)))
    with pytest.raises(InputError, match="overlap in one frame"):
        find_pairs(pile, pile)
