import numpy as np
import pytest

from trackproof.simulator.ordering import ascending

DRAWS = np.random.default_rng(0).random(5000)
KEYS = {
    "none": DRAWS[:0],
    "one": DRAWS[:1],
    "zeros": np.zeros(50),
    "even": np.arange(len(DRAWS)) // 10 + DRAWS,
    "tied": np.floor(100 * DRAWS),
    "bunched": np.append(DRAWS, 1e9),
    "huge": 1e15 + 100 * DRAWS,
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_the_order_is_that_of_a_stable_sort(keys):
    assert ascending(keys).tolist() == np.argsort(keys, kind="stable").tolist()
