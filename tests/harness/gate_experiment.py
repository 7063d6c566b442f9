"""Measure how often compare raises a false alarm, and how often it catches a loss of one point.

    python -m tests.harness.gate_experiment [--scenes default] [--suites 0 1] [--runs 11]

docs/compare.md states the method and the results.
"""

import argparse
from collections import defaultdict
from itertools import count, permutations, product

import numpy as np

from trackproof.harness.compare.api import compare
from trackproof.harness.stress.api import stress
from trackproof.harness.stress.suite import EFFORTS
from trackproof.trackers.loading import TrackerSpec, make_tracker

POINT = 0.01
# Sizes at which each harm's cost is measured, to scale it to one point.
PROBES = {"discarding": 0.03, "forgetting": 0.002}


class Randomised:
    """ByteTrack behind a front end that jitters boxes by a pixel, and discards 3% at random.

    As is usual, it starts from the same seed in every scene. `discarding` adds to the 3%, and
    `forgetting` is the chance in each frame that a track gets a new ID.
    """

    def __init__(self, seed=0, discarding=0.0, forgetting=0.0):
        self.inner = make_tracker("bytetrack")
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.discarding, self.forgetting = 0.03 + discarding, forgetting
        self.luck, self.renamings = None, np.zeros(10_000, np.int64)

    def step(self, detections):
        kept = np.flatnonzero(self.rng.random(len(detections)) >= self.discarding)
        boxes = detections.boxes + self.rng.standard_normal((len(detections), 1))
        detections.boxes, detections.scores = boxes.take(kept, 0), detections.scores[kept]
        detections.embeddings = detections.classes = None
        tracks = self.inner.step(detections)
        tracks.rows = np.concatenate([kept, [-1]])[tracks.rows]
        if self.forgetting:
            # From one stream for all scenes, such rare events would cost each seed differently.
            self.luck = self.luck or np.random.default_rng([self.seed, int(abs(boxes.sum()))])
            self.renamings[tracks.ids] += self.luck.random(len(tracks)) < self.forgetting
            tracks.ids = 1000 * tracks.ids + self.renamings[tracks.ids]
        return tracks


def run_all(settings, **suite):
    specs = [TrackerSpec(Randomised, each) for each in settings]
    results = stress(*specs, effort="quick", invariants=False, swap=False, **suite)
    return [results.but(trackers=[tracker]) for tracker in results.trackers]


def trial(baseline, candidate):
    """Whether compare sounds the alarm, and the change in HOTA over the whole suite."""
    comparison = compare(baseline, candidate, workers=0)
    overall = (each for each in comparison.changes if each.scope == "overall")
    hota = next(each for each in overall if each.metric == "HOTA")
    return comparison.regressed, hota.difference.mean


def trials_on(runs, **suite):
    sound, *probed = run_all([{}, *({name: size} for name, size in PROBES.items())], **suite)
    sizes = {
        name: size * POINT / -trial(sound, harmed)[1]
        for (name, size), harmed in zip(PROBES.items(), probed, strict=True)
    }
    kinds = ["another seed"] * runs + [*sizes] * (runs // 2)
    seeds = count(1000 * suite["seed"] + 1)
    settings = [{"seed": next(seeds)} | ({k: sizes[k]} if k in sizes else {}) for k in kinds]
    pools = defaultdict(list)
    for kind, results in zip(kinds, run_all(settings, **suite), strict=True):
        pools[kind].append(results)
    baselines = pools["another seed"]
    for kind, pool in pools.items():
        for sides in permutations(pool, 2) if pool is baselines else product(baselines, pool):
            yield kind, trial(*sides)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scenes", choices=EFFORTS, default="default", help="whose seeds and length"
    )
    parser.add_argument("--suites", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    size, outcomes = EFFORTS[options.scenes], defaultdict(list)
    for seed in options.suites:
        suite = {
            "seed": seed,
            "seeds": size.seeds,
            "frames": size.frames,
            "workers": options.workers,
        }
        for kind, outcome in trials_on(options.runs, **suite):
            outcomes[kind].append(outcome)
    for kind, each in outcomes.items():
        alarms, changes = np.array(each).T
        print(
            f"{kind}: {alarms.sum():.0f} alarms in {len(alarms)} trials; HOTA changed by "
            f"{changes.mean() / POINT:+.2f} points, with a deviation of {changes.std() / POINT:.2f}"
        )


if __name__ == "__main__":
    main()
