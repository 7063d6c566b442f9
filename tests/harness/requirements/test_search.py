"""The guided search, on margins whose failing share of the ranges is known."""

import math
from itertools import islice
from random import Random
from statistics import median
from types import SimpleNamespace

import numpy as np
import pytest

from tests.harness.requirements.falsification_experiment import PROBLEMS, judge_of
from trackproof import scenario
from trackproof.harness.invariants.margins import clauses_of
from trackproof.harness.requirements import search
from trackproof.harness.requirements.examining import Examined
from trackproof.harness.requirements.jobs import GuidedJob

CENTRE = np.array([0.3, 0.8, 0.55, 0.2])
# Each is negative on a ten-thousandth of the cube.
MARGINS = {
    "corner": lambda x: 3 - (x[0] + x[1] + 1 - x[2]) - (6e-4) ** (1 / 3),
    "bowl": lambda x: ((x - CENTRE) ** 2).sum() - (2e-4 / math.pi**2) ** 0.5,
    "needle": lambda x: (
        math.exp(-25e-4 / math.pi * 2) - math.exp(-50 * ((x - CENTRE)[:2] ** 2).sum())
    ),
}


def scenes_needed(margin, seed, most=400):
    ranges = scenario(**dict.fromkeys("abcd", (0.0, 1.0)))(lambda **values: None)
    seen = set()

    def examine(draw):
        place = tuple(draw.tokens.values())
        # A clause with a smaller margin that never moves must not hide the other.
        clauses = clauses_of(0, 1e-3, None, "flat") + clauses_of(
            margin(np.array(place)), None, 0, "m"
        )
        examined = Examined(draw, None, {each.name: each for each in clauses}, place not in seen)
        seen.add(place)
        return examined

    examiner = SimpleNamespace(examine=examine, renderer=SimpleNamespace(scenario=ranges))
    for each in islice(search.guided(examiner, Random(seed)), 3 * most):
        if each.clauses["m >="].margin < 0 or len(seen) == most:
            break
    return len(seen)


@pytest.mark.parametrize(("name", "most"), [("corner", 15), ("bowl", 50), ("needle", 80)])
def test_a_rare_failure_in_the_parameters_is_found_in_a_few_scenes(name, most, monkeypatch):
    monkeypatch.setattr(search, "unluckier", lambda draw, *_: draw)
    assert median(scenes_needed(MARGINS[name], seed) for seed in range(3)) <= most


def test_a_rare_run_of_bad_luck_is_found():
    judge = judge_of("braking", {"loss": PROBLEMS["braking", "loss"]})
    harvest = GuidedJob(("requirement",), "0", 400).run(judge)["requirement"]
    (case,) = harvest.cases.values()
    assert case.instance.readings[0].value >= 0.5
    assert 0 < len(case.instance.draw.patches) <= 2
