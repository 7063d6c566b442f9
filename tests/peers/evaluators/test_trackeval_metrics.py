"""HOTA, CLEAR and Identity beside TrackEval's, on generated sequences."""

import numpy as np
import pytest
from trackeval.datasets._base_dataset import _BaseDataset
from trackeval.metrics import CLEAR, HOTA, Identity

from tests.metrics.cases import crowd
from trackproof.core.geometry import positions
from trackproof.metrics.scoring import score_sequence


def box_similarity(truth, results):
    return _BaseDataset._calculate_box_ious(truth, results, box_format="x0y0x1y1")


def trackeval_figures(truth, results, similarity=box_similarity, threshold=0.5):
    data = {"num_timesteps": truth.length}
    for role, sequence in (("gt", truth), ("tracker", results)):
        ids, numbers = np.unique(sequence.ids, return_inverse=True)
        data[f"{role}_ids"] = np.split(numbers, sequence.offsets[1:-1])
        data[f"num_{role}_ids"], data[f"num_{role}_dets"] = len(ids), len(sequence)
    data["similarity_scores"] = [
        similarity(ours.boxes, theirs.boxes)
        for ours, theirs in zip(truth.steps(), results.steps(), strict=True)
    ]
    settings = {"THRESHOLD": threshold, "PRINT_CONFIG": False}
    metrics = (HOTA(), CLEAR(settings), Identity(settings))
    return {key: value for each in metrics for key, value in each.eval_sequence(data).items()}


def assert_agree(counts, expected):
    for key, value in (counts.as_dict() | counts.hota.curves()).items():
        assert value == pytest.approx(expected[key], abs=1e-10, rel=0), key


@pytest.mark.parametrize("on_grid", [False, True])
@pytest.mark.parametrize("seed", range(100))
def test_boxes(seed, on_grid):
    case = crowd(seed, objects=1 + seed % 15, on_grid=on_grid)
    assert_agree(score_sequence(*case), trackeval_figures(*case))


@pytest.mark.parametrize("side", [0, 1])
def test_one_side_is_empty(side):
    case = list(crowd(0))
    case[side] = case[side].select(slice(0))
    assert_agree(score_sequence(*case), trackeval_figures(*case))


@pytest.mark.parametrize("threshold", [0.25, 0.75, 1.0])
def test_other_thresholds(threshold):
    case = crowd(0, on_grid=True)
    expected = trackeval_figures(*case, threshold=threshold)
    assert_agree(score_sequence(*case, threshold=threshold), expected)


@pytest.mark.parametrize("seed", range(20))
def test_points(seed):
    case = [each.replace(boxes=positions(each.boxes) / 5) for each in crowd(seed)]
    expected = trackeval_figures(*case, _BaseDataset._calculate_euclidean_similarity)
    assert_agree(score_sequence(*case), expected)
