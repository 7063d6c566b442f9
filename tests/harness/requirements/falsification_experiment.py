"""How many scenes each search needs to find a failure that one draw in 10,000 has.

    pip install 'verifai[bayesopt]==2.2.0' psy-taliro==3.2.0 'setuptools<80'
    python -m tests.harness.requirements.falsification_experiment bounds
    python -m tests.harness.requirements.falsification_experiment race results.json [SEARCH...]

``bounds`` prints the bounds of ``PROBLEMS`` from 20,000 unguided draws of each scenario. ``race``
adds to its file, so it can be stopped and resumed. Every search gets the same scenes and margins.
One that follows a margin runs with fresh luck in each scene, and again with one luck throughout.
"""

import json
import math
import random
import sys
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from trackproof import Declarations, TrackerSpec, invariant, scenarios
from trackproof.harness.check.judging import Judge
from trackproof.harness.requirements.dossier import SIZES
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.examining import Examiner
from trackproof.harness.requirements.jobs import GuidedJob
from trackproof.harness.strategies.world import World

SEEDS, DRAWS = 10, 20_000
# The other searches stop at this multiple of our median: only whether they come near it matters.
PATIENCE = 3

SETUPS = {
    "rough cut-in": (scenarios.cut_in.but(misses=(0, 0.2), noise=(0, 0.2)), "kinematic", "point"),
    "clean cut-in": (scenarios.cut_in.but(misses=0, noise=0), "kinematic", "box"),
    "braking": (scenarios.lead_car_braking, "kinematic", "box"),
    "crossing": (scenarios.crossing, "bytetrack", "box"),
}
QUANTITIES = {
    "velocity": lambda each: each.velocity_error(after=1.0),
    "position": lambda each: each.position_error(after=0.5),
    "confirm": lambda each: each.time_to_confirm,
    "loss": lambda each: each.longest_loss,
}
PROBLEMS = {
    ("rough cut-in", "velocity"): 4.45,
    ("rough cut-in", "position"): 0.79,
    ("rough cut-in", "confirm"): 0.95,
    ("rough cut-in", "loss"): 0.65,
    ("clean cut-in", "velocity"): 179,
    ("braking", "velocity"): 64.5,
    ("braking", "position"): 14,
    ("braking", "loss"): 0.45,
    # These two were chosen after the search was finished.
    ("crossing", "position"): 27.95,
    ("crossing", "loss"): 0.45,
}


def judge_of(setup, bounds):
    scenario, tracker, geometry = SETUPS[setup]

    @invariant(scenes=scenario)
    def requirement(trial):
        first = next(iter(trial.objects.values()))
        for name, bound in bounds.items():
            trial.require(QUANTITIES[name](first), at_most=bound, name=name)

    settings = {"geometry": geometry} if tracker == "kinematic" else {}
    judge = Judge(TrackerSpec(tracker, settings), Declarations(), [requirement])
    judge.assume(World(geometry=geometry, frame_rate=10))
    return judge


def print_bounds(setups):
    for setup in setups or SETUPS:
        names = [
            name for name in QUANTITIES if name != "velocity" or SETUPS[setup][1] == "kinematic"
        ]
        judge, source, values = judge_of(setup, dict.fromkeys(names, 1e9)), random.Random(0), []
        for _ in range(DRAWS):
            found = Examiner(judge, "requirement").examine(Draw.unguided(SETUPS[setup][0], source))
            values.append([found.clauses[f"{name} <="].quantity for name in names])
        for name, greatest in zip(names, np.sort(values, axis=0)[-6:].T, strict=True):
            print(f"{setup}, {name}: the greatest are {greatest.round(3)}", flush=True)


class Over(Exception):
    """A failure has been found, or the scenes are spent."""


class Objective:
    """The margin at a place in the unit cube."""

    def __init__(self, problem, seed, most, one_luck):
        self.examiner = Examiner(
            judge_of(problem[0], {problem[1]: PROBLEMS[problem]}), "requirement"
        )
        self.parameters = SETUPS[problem[0]][0].parameters
        self.free = [name for name, each in self.parameters.items() if each.steps != 1]
        self.seed, self.most, self.one_luck = seed, most, one_luck
        self.scenes, self.found = 0, False

    def __call__(self, place):
        if self.found or self.scenes == self.most:
            raise Over
        self.scenes += 1
        places = dict(zip(self.free, map(float, place), strict=True))
        tokens = {name: each.at(places.get(name, 0)) for name, each in self.parameters.items()}
        luck = 10_000 * self.seed + (0 if self.one_luck else self.scenes)
        examined = self.examiner.examine(Draw(tokens, luck))
        self.found = bool(examined.kinds)
        return max(min(each.margin for each in examined.clauses.values()), -1e6)


def staliro(objective):
    from staliro.optimizers import DualAnnealing, Optimizer
    from staliro.signals import Interval

    class Function:
        def eval_sample(self, sample):
            return objective(sample.values)

    bounds = [Interval(0, 1)] * len(objective.free)
    parameters = Optimizer.Params(seed=objective.seed, budget=10**6, input_bounds=bounds)
    DualAnnealing().optimize(Function(), parameters)


def verifai(kind, objective):
    from dotmap import DotMap
    from verifai.features import Box, Feature, FeatureSpace
    from verifai.samplers import FeatureSampler

    random.seed(objective.seed)
    np.random.seed(objective.seed)  # noqa: NPY002
    space = FeatureSpace({"place": Feature(Box(*[(0, 1)] * len(objective.free)))})
    settings = {
        "halton": DotMap(sample_index=1000 * objective.seed, bases_skipped=0),
        "simulatedAnnealing": DotMap(T=0.1, decay_rate=0.95, iterations=50, num_epoch=100),
    }
    sampler = getattr(FeatureSampler, f"{kind}SamplerFor")(space, settings.get(kind))
    while True:
        sample, about = sampler.getSample()
        sampler.update(sample, about, objective(sample.place))
        # Left to itself, the annealer takes every sample for its first, and so draws at random.
        sampler.domainSampler.is_first_sample = False


def optuna(objective):
    import optuna

    optuna.logging.disable_default_handler()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=objective.seed))
    while True:
        trial = study.ask()
        study.tell(trial, objective([trial.suggest_float(name, 0, 1) for name in objective.free]))


def hypothesis(objective):
    from hypothesis import HealthCheck, Phase, given, seed, settings, target
    from hypothesis import strategies as st

    # It starts to follow its target after a share of its examples, so it is told how many it has.
    @seed(objective.seed)
    @settings(
        max_examples=objective.most,
        phases=[Phase.generate, Phase.target],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.tuples(*[st.floats(0, 1)] * len(objective.free)))
    def follow(place):
        with suppress(Over):
            target(-objective(place))

    follow()


FOLLOWING = {
    "PSY-TaLiRo dual annealing": staliro,
    "VerifAI annealing": partial(verifai, "simulatedAnnealing"),
    "VerifAI Bayesian": partial(verifai, "bayesianOptimization"),
    "Optuna TPE": optuna,
    "Hypothesis target": hypothesis,
}
SEARCHES = {
    **{name: (search, False) for name, search in FOLLOWING.items()},
    **{f"{name}, one luck": (search, True) for name, search in FOLLOWING.items()},
    # These learn nothing before their first failure.
    "VerifAI Halton": (partial(verifai, "halton"), False),
    "VerifAI cross-entropy": (partial(verifai, "crossEntropy"), False),
    "VerifAI bandit": (partial(verifai, "multiArmedBandit"), False),
}


def ours(problem):
    judge, counts = judge_of(problem[0], {problem[1]: PROBLEMS[problem]}), []
    for seed in range(SEEDS):
        job = GuidedJob(("requirement",), f"{seed} requirement 0", SIZES["default"].guided)
        briefs = job.run(judge)["requirement"].briefs
        counts.append(next((k for k, each in enumerate(briefs, 1) if each.kinds), math.inf))
    return counts


def theirs(name, problem, most):
    """Seeds are left out once their median is known to lie beyond ``most``."""
    (search, one_luck), counts = SEARCHES[name], []
    while len(counts) < SEEDS and counts.count(math.inf) <= SEEDS / 2:
        objective = Objective(problem, len(counts), most, one_luck)
        with suppress(Over), warnings.catch_warnings(action="ignore"):
            search(objective)
        counts.append(objective.scenes if objective.found else math.inf)
    return counts + [math.inf] * (SEEDS - len(counts))


def race(path, names):
    results = json.loads(path.read_text()) if path.exists() else {}
    for name in ["trackproof", *(names or SEARCHES)]:
        for problem in PROBLEMS:
            row = results.setdefault(", ".join(problem), {})
            if name not in row:
                most = math.ceil(PATIENCE * median(row.get("trackproof", [0])))
                row[name] = ours(problem) if name == "trackproof" else theirs(name, problem, most)
                path.write_text(json.dumps(results))
            found = sum(map(math.isfinite, row[name]))
            print(
                f"{name}; {', '.join(problem)}: median {median(row[name])}, {found} found",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1] == "bounds":
        print_bounds(sys.argv[2:])
    else:
        race(Path(sys.argv[2]), sys.argv[3:])
