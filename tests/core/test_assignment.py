import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from trackproof.core.assignment import assign_dense, assign_greedily, assign_sparse, descending


def matrices(levels, count=1500):
    """Random matrices of every small shape; few levels make many ties."""
    rng = np.random.default_rng(levels)
    for _ in range(count):
        yield rng.integers(0, levels, rng.integers(0, 14, 2)) / levels, rng


def candidates(gains):
    rows, columns = np.nonzero(gains)
    return rows.copy(), columns.copy(), gains[rows, columns], *gains.shape


@pytest.mark.parametrize("levels", [1, 2, 5, 10**9])
def test_dense_makes_the_same_pairs_as_scipy(levels):
    for cost, _ in matrices(levels):
        rows, columns = linear_sum_assignment(cost)
        expected = np.full(len(cost), -1)
        expected[rows] = columns
        np.testing.assert_array_equal(assign_dense(cost), expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_dense_refuses_costs_that_are_not_finite(bad):
    with pytest.raises(ValueError, match="finite"):
        assign_dense(np.full((2, 2), bad))


@pytest.mark.parametrize("levels", [2, 5, 10**9])
def test_sparse_gains_as_much_as_scipy(levels):
    for gains, rng in matrices(levels):
        gains *= rng.random(gains.shape) < rng.random()
        column_of = assign_sparse(*candidates(gains))
        rows = np.flatnonzero(column_of >= 0)
        chosen = gains[rows, column_of[rows]]
        assert len(set(column_of[rows])) == len(rows)
        assert (chosen > 0).all()
        best = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert chosen.sum() == pytest.approx(best, abs=1e-12)


def test_sparse_refuses_a_pair_outside_the_matrix():
    with pytest.raises(ValueError, match="outside"):
        assign_sparse(np.array([0]), np.array([3]), np.ones(1), 1, 1)


def test_greedy_takes_the_best_pair_even_at_a_loss_overall():
    gains = np.array([[0.9, 0.8], [0.7, 0.1]])
    assert assign_greedily(*candidates(gains)).tolist() == [0, 1]
    assert assign_sparse(*candidates(gains)).tolist() == [1, 0]


def test_descending_is_a_stable_sort():
    for values, _ in matrices(4, count=200):
        flat = values.ravel()
        np.testing.assert_array_equal(descending(flat), np.argsort(-flat, kind="stable"))
