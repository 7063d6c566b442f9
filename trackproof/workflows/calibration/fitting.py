"""Fit a detector from truth and detections that are already in memory."""

from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.harness.identification import identify
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.simulator.detector import Detector, OperatingPoint
from trackproof.simulator.faults import Faults
from trackproof.workflows.calibration.clutter import fit_clutter
from trackproof.workflows.calibration.evidence import Evidence, pool
from trackproof.workflows.calibration.misses import fit_misses
from trackproof.workflows.calibration.noise import fit_flips, fit_noise, fit_scores
from trackproof.workflows.calibration.scenery import fit_scene

# Looser than a benchmark's, so that a badly placed box counts as noise, and not as both a miss
# and clutter.
THRESHOLDS = {Geometry.BOX: 0.4, Geometry.CUBOID: 0.1, Geometry.POINT: 0.25}
FEWEST_MATCHES = 100


def gather(pairs: list[tuple[Sequence, Sequence]], distance: float = DEFAULT_DISTANCE) -> Evidence:
    """Identify each sequence's detections, and pool them."""
    identified = [
        (truth, identify(truth, found, threshold=THRESHOLDS[truth.geometry], distance=distance))
        for truth, found in pairs
    ]
    return pool(identified)


def fit_faults(evidence: Evidence, distance: float = DEFAULT_DISTANCE) -> Faults:
    settings, standings = fit_scores(evidence)
    for name in ("position", "size", "heading"):
        settings |= fit_noise(evidence, name, standings)
    settings |= fit_flips(evidence) | fit_misses(evidence) | fit_clutter(evidence, distance)
    return Faults().changed(settings)


def operating_point(evidence: Evidence) -> OperatingPoint:
    return OperatingPoint(
        objects=len(evidence.truth) / evidence.frames,
        misses=1 - evidence.found.mean(),
        noise=np.sqrt(np.nanmean(evidence.errors["position"] ** 2)),
        clutter=len(evidence.clutter) / evidence.frames,
    )


def fit_detector(
    pairs: list[tuple[Sequence, Sequence]],
    name: str = "detector",
    distance: float = DEFAULT_DISTANCE,
) -> Detector:
    """Fit faults and a scene to ``(truth, detections)`` pairs whose unwanted truth is ignored."""
    evidence = gather(pairs, distance)
    matches = np.count_nonzero(evidence.detections.ids != CLUTTER)
    if matches < FEWEST_MATCHES:
        raise InputError(
            f"only {matches} of {sum(len(found) for _, found in pairs):,} detections match the "
            f"truth, and a fit needs {FEWEST_MATCHES}; give more frames, and check that both "
            "have the same class, coordinates and frame numbers"
        )
    fitted = Detector(
        name=name,
        geometry=evidence.truth.geometry,
        observed=operating_point(evidence),
        faults=fit_faults(evidence, distance),
        scene=fit_scene([truth for truth, _ in pairs], name),
    )
    return Detector.parse(_rounded(fitted.model_dump(mode="json")), "the fitted detector")


def _rounded(value: Any) -> Any:
    """Keep the digits that a fit can mean, so that the file is readable."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{round(value, 6):.4g}") + 0.0 if isinstance(value, float) else value
