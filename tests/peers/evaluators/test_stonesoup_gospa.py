from datetime import datetime

import numpy as np
import pytest
from stonesoup.metricgenerator.ospametric import GOSPAMetric
from stonesoup.types.state import State

from trackproof.core.sequence import Sequence
from trackproof.metrics.gospa import gospa


def states(points):
    return [State(point, timestamp=datetime(2000, 1, 1)) for point in points]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("axes", [2, 3])
def test_each_frame_and_each_part(order, axes):
    rng = np.random.default_rng(order)
    for _ in range(60):
        truth, results = (rng.uniform(0, 8, (rng.integers(low, 9), axes)) for low in (1, 0))
        expected = GOSPAMetric(p=order, c=3).compute_gospa_metric(states(results), states(truth))
        frames = [
            Sequence(frames=np.ones(len(points)), ids=np.arange(len(points)), boxes=points)
            for points in (truth, results)
        ]
        found = gospa(*frames, cutoff=3, order=order)
        ours = {"distance": found.value} | {
            part: getattr(found.costs, part) for part in ("localisation", "missed", "false")
        }
        assert ours == pytest.approx({part: expected[0].value[part] for part in ours}, abs=1e-10)
