"""The tracker settings that the realism benchmark ranks: drawn at random, or tuned."""

import math
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from trackproof.benchmarks.realism.results import Setting
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.execution.examples import Example, Origin
from trackproof.execution.scoring import track_and_score
from trackproof.execution.workers import Workers
from trackproof.formats.pairing import Pair
from trackproof.harness.stress.suite import Suite
from trackproof.metrics.table import Measures
from trackproof.simulator.detector import Detector
from trackproof.simulator.randomness import stream
from trackproof.trackers.configured import Range
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tuning.api import tune
from trackproof.workflows.tuning.search import search
from trackproof.workflows.tuning.space import own_space
from trackproof.workflows.tuning.split import Split

# DeepSORT is left out, since the public detections have no embeddings.
FAMILIES = {
    Geometry.BOX: ("sort", "bytetrack", "botsort", "kinematic"),
    Geometry.CUBOID: ("ab3dmot", "kinematic"),
    Geometry.POINT: ("kinematic",),
}
# A setting hardly tracks if it reaches less than this share of the best default's HOTA.
_LEAST_SHARE = 0.5
_MOST_DRAWS_PER_SETTING = 20
TUNED = {Geometry.BOX: "bytetrack", Geometry.CUBOID: "ab3dmot", Geometry.POINT: "kinematic"}


def score(setting: Setting, pairs: list[Pair], with_clavia: bool = False) -> dict[str, Any]:
    """HOTA and its parts over all the sequences; ClavIA's scores too if asked for."""
    examples = [Example(*pair, Origin.ANNOTATED, has_identities=True) for pair in pairs]
    measures = Measures.behind(["HOTA", "F1"] if with_clavia else ["HOTA"])
    return track_and_score(TrackerSpec(*setting), examples, measures).scores()


def draw_settings(fitting: list[Pair], count: int) -> list[Setting]:
    """The first ``count`` of one fixed series of draws that do track on the fitting sequences."""
    families = FAMILIES[fitting[0][0].geometry]
    least = _LEAST_SHARE * max(score(Setting(name, {}), fitting)["HOTA"] for name in families)
    kept = []
    for setting in islice(draws(families, fitting), _MOST_DRAWS_PER_SETTING * count):
        if score(setting, fitting)["HOTA"] >= least:
            kept.append(setting)
        if len(kept) == count:
            return kept
    raise InputError(f"only {len(kept)} settings track at all; check the detections")


def draws(families: tuple[str, ...], fitting: list[Pair]) -> Iterator[Setting]:
    detections = [found for _, found in fitting]
    spaces = {name: own_space(TrackerSpec(name), detections) for name in families}
    streams = {name: stream(0, name) for name in families}
    while True:
        for name, space in spaces.items():
            yield Setting(name, {key: _draw(each, streams[name]) for key, each in space.items()})


def _draw(choices: Range | list[Any], rng: np.random.Generator) -> Any:
    if not isinstance(choices, Range):
        return choices[rng.integers(len(choices))]
    low, high, log = choices
    whole = isinstance(low, int) and isinstance(high, int)
    if whole:
        high += 1
    value = math.exp(rng.uniform(math.log(low), math.log(high))) if log else rng.uniform(low, high)
    return int(value) if whole else round(value, 4)


def tuned_in_simulation(detector: Detector, trials: int, seed: int) -> Setting:
    """What ``tune --detector`` finds. It sees the detector's file, and no real data."""
    tracker, suite = TUNED[detector.geometry], Suite(axes=[], pairs=[], seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        detector.save(path := Path(folder, "detector.toml"))
        suite = suite.but(detector=path, geometry=detector.geometry)
        return Setting(
            tracker, tune(tracker, suite=suite, trials=trials, seed=seed, workers=0).settings
        )


def tuned_on(pairs: list[Pair], trials: int, seed: int) -> Setting:
    tracker, material = TUNED[pairs[0][0].geometry], Split.of_pairs(pairs, [], "plain")
    found = search(TrackerSpec(tracker), material, Workers(0), trials=trials, seed=seed)
    return Setting(tracker, found.settings)
