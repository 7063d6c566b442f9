"""Contenders that score results."""

import io
import json
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from trackproof.benchmarks.kitti.api import published_clear
from trackproof.benchmarks.speed import evaluators
from trackproof.benchmarks.speed.commands import run_python
from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared, single
from trackproof.core.arrays import Floats
from trackproof.core.geometry import positions
from trackproof.core.sequence import Sequence
from trackproof.formats.pairing import Pair, read_pairs
from trackproof.metrics.average_precision import average_precision
from trackproof.metrics.gospa import Gospa
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.protocols import mot_rows
from trackproof.metrics.scoring import TrackingCounts, score_sequence
from trackproof.metrics.trajectory_gospa import trajectory_gospa
from trackproof.workflows.evaluation.api import evaluate

_CUTOFF = 50.0


def our_compute(data: Input) -> Prepared:
    def kept(truth: Sequence, results: Sequence) -> Pair:
        ours, theirs = mot_rows(truth, results, find_pairs(truth, results), data.protocol)
        return truth.select(ours.kept), results.select(theirs.kept)

    pairs = [kept(*pair) for pair in _read(data)]
    return single(
        lambda: sum((score_sequence(*pair) for pair in pairs), TrackingCounts()).as_dict()["HOTA"]
    )


def peer_compute(peer: str, data: Input) -> Prepared:
    load, options = evaluators.EVALUATORS[peer], {"arrays": True} if peer == "motrics" else {}
    return single(load(data.truth_folder, data.results_folder, data.protocol, **options))


def our_files(data: Input) -> Prepared:
    folders, names = (data.truth_folder, data.results_folder), _names(data)
    return single(
        lambda: evaluate(*folders, protocol=data.protocol, sequences=names).combined["HOTA"]
    )


def peer_files(peer: str, data: Input) -> Prepared:
    arguments = data.truth_folder, data.results_folder, data.protocol
    return single(lambda: evaluators.EVALUATORS[peer](*arguments)())


def our_process(data: Input) -> Prepared:
    command = ["-m", "trackproof", "eval", data.truth_folder, data.results_folder, "--json"]
    command += ["--protocol", data.protocol, "--sequences", ",".join(_names(data))]
    return single(lambda: json.loads(run_python(*command))["combined"]["HOTA"])


def peer_process(peer: str, data: Input) -> Prepared:
    command = evaluators.__file__, peer, data.truth_folder, data.results_folder, data.protocol
    return single(lambda: float(run_python(*command).split()[-1]))


def our_sweep(data: Input) -> Prepared:
    return single(lambda: published_clear(_read(data), "car").as_dict()["sAMOTA"] or 0.0)


def eval_ab_3d_mot(data: Input) -> Prepared:
    from eval_ab_3d_mot.core.tracking_evaluation import TrackingEvaluation
    from eval_ab_3d_mot.evaluate_and_report import evaluate_and_report

    root, run = data.results_folder.parents[1], data.results_folder.parent.name
    (root / "label").symlink_to(data.truth_folder)
    lengths = {each.name: each.length for each in data.truth}

    def sweep() -> float:
        with redirect_stdout(io.StringIO()) as printed:
            evaluation = TrackingEvaluation(run, lengths, str(root), str(root), cls="car")
            evaluation.load_data(is_ground_truth=False)
            evaluation.load_data(is_ground_truth=True)
            evaluate_and_report(evaluation, run, str(root / "summary.txt"), False)
        return float(re.findall(r"sAMOTA.*\n\s*(\S+)", printed.getvalue())[-1])

    return single(sweep)


def our_gospa(measure: Callable[..., Gospa], data: Input) -> Prepared:
    truth, results = data.truth[0], data.results[0]
    key = "TGOSPA" if measure is trajectory_gospa else "GOSPA"
    return single(lambda: measure(truth, results, cutoff=_CUTOFF).as_dict()[key])


def stonesoup_gospa(data: Input) -> Prepared:
    from stonesoup.metricgenerator.ospametric import GOSPAMetric
    from stonesoup.types.state import State

    metric, moment = GOSPAMetric(p=2, c=_CUTOFF), datetime(2000, 1, 1)

    def cost(truth: list[Any], results: list[Any]) -> float:
        return float(metric.compute_gospa_metric(results, truth)[0].value["distance"] ** 2)

    return _frame_by_frame(data, cost, lambda points: [State(p, timestamp=moment) for p in points])


def scipy_gospa(data: Input) -> Prepared:
    """The loop that anyone could write, which is far faster than the library."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    def cost(truth: Floats, results: Floats) -> float:
        costs = np.minimum(cdist(truth, results, "sqeuclidean"), _CUTOFF**2)
        spare = abs(len(truth) - len(results))
        return float(costs[linear_sum_assignment(costs)].sum() + spare * _CUTOFF**2 / 2)

    return _frame_by_frame(data, cost, np.ascontiguousarray)


def our_precision(data: Input) -> Prepared:
    truth, detections = data.pairs[0]
    return single(lambda: average_precision(truth, detections).as_dict()["AP"] or 0.0)


def _frame_by_frame(
    data: Input, cost: Callable[[Any, Any], float], convert: Callable[[Floats], Any]
) -> Prepared:
    truth, results = (
        [convert(positions(each.boxes[start:stop])) for start, stop in pairwise(each.offsets)]
        for each in (data.truth[0], data.results[0])
    )
    return single(lambda: (sum(map(cost, truth, results)) / len(truth)) ** 0.5)


def _names(data: Input) -> list[str]:
    return [each.name for each in data.truth]


def _read(data: Input) -> list[Pair]:
    return read_pairs(data.truth_folder, data.results_folder, sequences=_names(data))
