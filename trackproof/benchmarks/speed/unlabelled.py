"""Work without labels: ``hindsight``, and ``tune`` beside a plain Optuna loop that has labels.

Both tunings search the same ranges, on all the sequences. The labels then judge
what each has gained.
"""

import json
from typing import Any

from trackproof.benchmarks.speed import plain_optuna
from trackproof.benchmarks.speed.commands import LIBRARY_TRACKER, run_python, with_peak_memory
from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.execution.examples import annotated_examples
from trackproof.execution.scoring import track_and_score
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tracking import track_dataset
from trackproof.workflows.tuning.space import own_space

# Most of ours stop early, so more of them fit in.
OUR_TRIALS, PLAIN_TRIALS = 36, 20


def in_python(data: Input) -> Prepared:
    return Prepared(lambda: [track_dataset("hindsight", data.detections)])


def by_command(data: Input) -> Prepared:
    return with_peak_memory("track", "hindsight", data.truth_folder, "-o", "tracks")


def our_tuning(data: Input) -> Prepared:
    words = ["--detections", data.truth_folder, "--hold-out", "none", "--json", "--trials"]
    # This compiles the kernels.
    run_python("-m", "trackproof", "tune", "sort", *words, 1)
    return Prepared(
        lambda: [run_python("-m", "trackproof", "tune", LIBRARY_TRACKER, *words, OUR_TRIALS)],
        lambda outputs: _gain(data, json.loads(outputs[0])["settings"]),
    )


def plain_tuning(data: Input) -> Prepared:
    space = json.dumps(own_space(TrackerSpec(LIBRARY_TRACKER), data.detections))
    return Prepared(
        lambda: [run_python(plain_optuna.__file__, data.truth_folder, PLAIN_TRIALS, space)],
        lambda outputs: _gain(data, json.loads(outputs[0].splitlines()[-1])),
    )


def _gain(data: Input, settings: dict[str, Any]) -> float:
    """In points of HOTA against the labels."""
    examples = annotated_examples(data.pairs, data.protocol)
    specs = TrackerSpec(LIBRARY_TRACKER), TrackerSpec(LIBRARY_TRACKER, settings)
    before, after = (track_and_score(spec, examples).scores()["HOTA"] for spec in specs)
    return 100 * (after - before)
