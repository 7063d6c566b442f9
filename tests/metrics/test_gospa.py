from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackproof.core.errors import InputError
from trackproof.core.geometry import boxes_around
from trackproof.core.sequence import Sequence
from trackproof.metrics import trajectory_gospa as module
from trackproof.metrics.gospa import gospa
from trackproof.metrics.trajectory_gospa import trajectory_gospa

FRAMES = 6
NOTHING = [np.nan, np.nan]


def as_sequence(paths):
    """From ``(frames, IDs, 2)`` positions, which are NaN where an ID is absent."""
    paths = np.asarray(paths, float)
    steps, ids = np.nonzero(~np.isnan(paths[..., 0]))
    return Sequence(frames=steps + 1, ids=ids, boxes=paths[steps, ids], length=len(paths))


def random_paths(rng, count, frames=FRAMES):
    # Whole numbers make many ties, which are the hard cases for the sweeps.
    paths = rng.uniform(0, 3, (frames, count, 2)).round(rng.choice([0, 8]))
    paths[rng.random((frames, count)) < rng.choice([0, 0.3])] = np.nan
    return paths


def brute_force(x, y, cutoff, order, switch_cost):
    """The paper's definition, by dynamic programming over every assignment vector."""
    n, m = x.shape[1], y.shape[1]
    vectors = np.array(sorted(set(permutations([*range(m), *[-1] * n], n))))
    a, b = vectors[:, None], vectors[None]
    switches = ((a != b) * np.where((a < 0) | (b < 0), 0.5, 1)).sum(axis=2) * switch_cost**order
    best = np.zeros(len(vectors))
    for xs, ys in zip(x, y, strict=True):
        present = np.isfinite([*xs[:, 0], *ys[:, 0]]).sum()
        costs = []
        for vector in vectors:
            apart = [np.linalg.norm(xs[i] - ys[j]) for i, j in enumerate(vector) if j >= 0]
            near = [d**order for d in apart if d < cutoff]
            costs.append(sum(near) + (present - 2 * len(near)) * cutoff**order / 2)
        best = (best + switches).min(axis=1) + costs
    return best.min()


def random_case(seed):
    rng = np.random.default_rng(seed)
    x, y = (random_paths(rng, rng.integers(1, 5)) for _ in range(2))
    choices = {"cutoff": [1, 2.5], "order": [1, 2, 3.5], "switch_cost": [0.01, 0.7, 2, 1e6]}
    return x, y, {name: rng.choice(values) for name, values in choices.items()}


@pytest.mark.parametrize("solver", ["both", "sweeps", "branching"])
def test_trajectory_gospa_is_the_least_cost_of_any_assignment(solver, monkeypatch):
    if solver == "sweeps":
        monkeypatch.setattr(module, "_MAX_EXACT_PAIRS", -1)
    if solver == "branching":
        monkeypatch.setattr(
            module.TrajectorySearch, "sweep_until_proved", lambda search, budget: None
        )
    for seed in range(80):
        x, y, options = random_case(seed)
        costs = trajectory_gospa(as_sequence(x), as_sequence(y), **options).costs
        assert costs.unproved == 0 or solver == "sweeps"
        least = brute_force(x, y, **options)
        assert costs.total - costs.unproved - 1e-7 <= least <= costs.total + 1e-7


@pytest.mark.parametrize("metric", [gospa, trajectory_gospa])
@given(seed=st.integers(0, 2**32), order=st.sampled_from([1, 2]))
def test_metric_axioms(metric, seed, order):
    rng = np.random.default_rng(seed)
    x, y, z = (as_sequence(random_paths(rng, rng.integers(0, 6))) for _ in range(3))

    def between(a, b):
        return metric(a, b, order=order).value

    assert between(x, x.replace(ids=7 - x.ids)) == 0
    assert between(x, y) > 0 or len(x) == len(y) == 0
    assert between(x, y) == pytest.approx(between(y, x))
    assert between(x, z) <= between(x, y) + between(y, z) + 1e-9


def test_each_cost_lands_in_its_own_part():
    a, b, far = [0, 0], [10, 0], [50, 50]
    truth = as_sequence([[a, b]] * 6)
    results = [[[0, 1], b, NOTHING], [a, b, far], [a, b, far]]
    results += [[b, a, NOTHING], [b, a, NOTHING], [b, NOTHING, NOTHING]]
    found = trajectory_gospa(truth, as_sequence(results), cutoff=4, order=1, switch_cost=3)
    assert found.as_dict() == pytest.approx(
        {
            "TGOSPA": 13 / 6,
            "TGOSPA_lower_bound": 13 / 6,
            "TGOSPA_localisation": 1 / 6,
            "TGOSPA_missed": 2 / 6,
            "TGOSPA_false": 4 / 6,
            "TGOSPA_switches": 6 / 6,
        }
    )
    assert gospa(truth, as_sequence(results), cutoff=4, order=1).value == pytest.approx(7)


def test_a_crowd_is_proved_without_branching():
    rng = np.random.default_rng(0)
    paths = rng.uniform(0, 15, (1, 30, 2)) + rng.normal(0, 0.2, (200, 30, 2)).cumsum(axis=0)
    noisy = paths + rng.normal(0, 0.4, paths.shape)
    noisy[100:] = noisy[100:, ::-1]
    costs = trajectory_gospa(as_sequence(paths), as_sequence(noisy)).costs
    assert (costs.switches, costs.unproved) == (30 * 2**2, 0)


def test_the_exact_value_lies_between_the_bounds_of_an_unfinished_search():
    rng = np.random.default_rng(3)
    x, y = (as_sequence(rng.uniform(0, 3, (22, 9, 2))) for _ in range(2))
    quick, exact = (trajectory_gospa(x, y, switch_cost=1.5, exact=e).costs for e in (False, True))
    assert quick.unproved > exact.unproved == 0
    assert quick.total - quick.unproved <= exact.total <= quick.total + 1e-9


@pytest.mark.parametrize("metric", [gospa, trajectory_gospa])
def test_boxes_by_centre_or_overlap_and_without_ignored_truth(metric):
    boxes = boxes_around(np.array([[0, 0], [500, 0], [5, 0]]), np.array([20, 10]))
    truth = Sequence(frames=[1, 1], ids=[1, 2], boxes=boxes[:2], ignored=[False, True])
    results = Sequence(frames=[1], ids=[1], boxes=boxes[2:])
    assert metric(truth, results).value == pytest.approx(5)
    assert metric(truth, results, distance="iou").value == pytest.approx(0.4)
    assert metric(truth, results, distance="iou", cutoff=0.3).value == pytest.approx(0.3)


def test_only_costs_with_the_same_parameters_add():
    x, y = as_sequence([[[0, 0]]]), as_sequence([[[0, 1]]])
    assert sum([gospa(x, y), gospa(x, x)]).as_dict()["GOSPA"] == pytest.approx(0.5**0.5)
    with pytest.raises(InputError, match="parameters"):
        gospa(x, y) + gospa(x, y, cutoff=3)


@pytest.mark.parametrize(
    "options",
    [{"cutoff": 0}, {"order": 0.5}, {"switch_cost": np.nan}, {"distance": "iou"}, {"distance": ""}],
)
def test_parameters_that_make_no_metric_are_refused(options):
    x = as_sequence([[[0, 0]]])
    with pytest.raises(InputError, match=next(iter(options)).replace("_", " ")):
        trajectory_gospa(x, x, **options)
