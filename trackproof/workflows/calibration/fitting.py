"""Fit every fault, and the scenes, to truth with detections.

Misses: logistic curves in visibility and size or range, by maximum likelihood, with run lengths
from how often detection changes over 1 to 32 frames, and from how the gaps gather in a few
objects. Noise: gamma regression, with white, fading and lifelong parts from changes over the same
lags. Scores: regression on normal ranks. Clutter: a transient and a persistent kind, by
expectation-maximisation; duplicates are clutter near objects. Scenes: moments, corrected on trial
simulations, for each sequence or for up to eight groups of like density. People live four times as
long as the real ones were in view, so that most come and go at the picture's edge.

Matching is looser than in ``identify``, so that a badly placed box counts as noise. It still
mistakes some clutter for noise, and some noise for clutter. The fit measures that by fitting its
own simulated output again, and takes it out.
"""

import math
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.execution.identification import identify
from trackproof.metrics.pairs import DEFAULT_DISTANCE
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.detector import Detector, OperatingPoint
from trackproof.simulator.faults import Faults
from trackproof.simulator.population import MAX_OBJECTS_AT_ONCE
from trackproof.simulator.targets import Targets, considered
from trackproof.workflows.calibration.clutter import fit_clutter
from trackproof.workflows.calibration.evidence import Evidence, pool
from trackproof.workflows.calibration.misses import fit_misses
from trackproof.workflows.calibration.noise import fit_flips, fit_noise, fit_scores
from trackproof.workflows.calibration.scene import fit_scene, fit_scenes

# Looser than a benchmark's, so that a badly placed box counts as noise, and not as both a miss
# and clutter.
THRESHOLDS = {Geometry.BOX: 0.4, Geometry.CUBOID: 0.2, Geometry.POINT: 0.25}
FEWEST_MATCHES = 100
MAX_FRAMES = 1_000_000

_NOISES = ("position", "size", "heading")
_OF_NOISE = ("std", "tails", "correlated", "memory", "by_occlusion", "by_remoteness", "by_score")
_OF_CLUTTER = ("rate", "lifetime", "absent", "absence", "near", "offset", "jitter")
_MOST_CORRECTION = 1.5
_REPEATS, _AMPLE_ROWS = 3, 100_000


def gather(pairs: list[tuple[Sequence, Sequence]], distance: float = DEFAULT_DISTANCE) -> Evidence:
    """Identify each sequence's detections, and pool them."""
    identified = [
        (truth, identify(truth, found, threshold=THRESHOLDS[truth.geometry], distance=distance))
        for truth, found in pairs
    ]
    return pool(identified)


def fit_faults(evidence: Evidence, truths: list[Sequence], distance: float) -> Faults:
    """Estimate every fault, then take out the bias that identification brings.

    Clutter that happens to lie on a missed object passes for a noisy detection, and the noisiest
    detections pass for clutter. Estimating again on the first estimate's own output shows by how
    much (one step of indirect inference: Gouriéroux, Monfort and Renault 1993).
    """
    first = Faults().changed(
        fit_misses(evidence) | fit_flips(evidence) | _estimate(evidence, distance)
    )
    # Repeats keep the correction's own sampling error below the estimate's.
    repeats = _REPEATS if len(evidence.truth) < _AMPLE_ROWS else 1
    replayed = replay(truths * repeats, first, distance)
    if replayed.matches < FEWEST_MATCHES:
        return first
    second = Faults().changed(_estimate(replayed, distance))
    names = [f"{name}.{key}" for name in _NOISES if first.value(f"{name}.std") for key in _OF_NOISE]
    if _clutter_kinds(first) == _clutter_kinds(second):
        names += [f"{name}.{key}" for name, _ in _clutter_kinds(first) for key in _OF_CLUTTER]
    return first.changed(
        {
            name: _unbiased(name.partition(".")[2], first.value(name), second.value(name))
            for name in names
        }
    )


def replay(truths: list[Sequence], faults: Faults, distance: float, seed: int = 0) -> Evidence:
    """The evidence that these faults leave on the same truth."""
    pairs = [(truth, apply_faults(truth, faults, seed + k)) for k, truth in enumerate(truths)]
    return gather(pairs, distance)


def _estimate(evidence: Evidence, distance: float) -> dict[str, Any]:
    settings, standings = fit_scores(evidence)
    for name in _NOISES:
        settings |= fit_noise(evidence, name, standings)
    return settings | fit_clutter(evidence, distance)


def _clutter_kinds(faults: Faults) -> list[tuple[str, bool]]:
    kinds = {"clutter": faults.clutter, "ghosts": faults.ghosts}
    return [(name, kind.per_object) for name, kind in kinds.items() if kind.rate]


def _unbiased(key: str, first: float, second: float) -> float:
    """Move as far from ``first`` as ``second`` is, the other way, on a scale that suits ``key``."""
    if key.startswith("by_"):
        return 2 * first - second
    if key == "tails":
        return math.sqrt(max(2 * first**2 - second**2, 0))
    factor = min(max(first / second, 1 / _MOST_CORRECTION), _MOST_CORRECTION) if second else 1.0
    if key in ("correlated", "near"):
        return min(first * factor, 1.0)
    if key == "absent":
        return min(max(2 * first - second, 0.0), 0.9)
    return max(first * factor, 1.0) if key in ("lifetime", "absence") else first * factor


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
    truths = [truth for truth, _ in pairs]
    _require_modest(truths)
    for truth in truths:
        _require_tracks(Targets(truth))
    evidence = gather(pairs, distance)
    if (matches := evidence.matches) < FEWEST_MATCHES:
        raise InputError(
            f"only {matches} of {sum(len(found) for _, found in pairs):,} detections match the "
            f"truth, and a fit needs {FEWEST_MATCHES}; give more frames, and check that both "
            "have the same class, coordinates and frame numbers"
        )
    fitted = Detector(
        name=name,
        geometry=evidence.truth.geometry,
        observed=operating_point(evidence),
        faults=fit_faults(evidence, truths, distance),
        scene=fit_scene(truths, name),
        scenes=fit_scenes(truths),
    )
    return Detector.parse(_rounded(fitted.model_dump(mode="json")), "the fitted detector")


def _require_modest(truths: list[Sequence]) -> None:
    if (frames := sum(truth.length for truth in truths)) > MAX_FRAMES:
        raise InputError(
            f"the truth spans {frames:,} frames, and a fit takes at most {MAX_FRAMES:,}; choose "
            "fewer with --sequences, unless the frame column is a time stamp"
        )
    objects = sum(np.count_nonzero(considered(truth)) for truth in truths) / max(frames, 1)
    if objects > MAX_OBJECTS_AT_ONCE:
        raise InputError(
            f"the truth has {objects:,.0f} objects a frame, and the fitted scene can have "
            f"{MAX_OBJECTS_AT_ONCE:,}; give a part of the view, or one --class"
        )


def _require_tracks(targets: Targets) -> None:
    truth, previous = targets.truth, targets.previous
    name = truth.name or "the truth"
    if (repeated := (previous >= 0) & (truth.frames[previous] == truth.frames)).any():
        row = repeated.argmax()
        raise InputError(
            f"ID {truth.ids[row]} appears twice in frame {truth.frames[row]} of {name}; give each "
            "object an ID of its own"
        )
    if truth.geometry is Geometry.BOX and len(truth) and sizes(truth.boxes).max() <= 1:
        raise InputError(f"no box in {name} is over 1 wide or high; give boxes in pixels")


def _rounded(value: Any) -> Any:
    """Keep the digits that a fit can mean, so that the file is readable."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{round(value, 6):.4g}") + 0.0 if isinstance(value, float) else value
