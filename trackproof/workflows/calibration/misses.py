"""Fit when objects are missed, and for how long."""

from typing import Any

import numpy as np
from scipy.optimize import least_squares, minimize
from scipy.special import expit, logit

from trackproof.core.arrays import Bools, Floats
from trackproof.simulator.detections import draw_found
from trackproof.simulator.faults import Faults
from trackproof.simulator.targets import Targets
from trackproof.workflows.calibration.evidence import Evidence

# Misses come in runs, so a row is worth far less than an independent trial. A cause of misses is
# kept only if it gains this much log-likelihood for each frame of a run.
_WORTH_KEEPING = 8.0
_BRIDGED = (0, 2, 8, 30, 90)
_CURVE_BOUNDS = {"occlusion": (-0.3, 1.5), "distance": (-1.0, 5.0)}


def fit_misses(evidence: Evidence) -> dict[str, Any]:
    """The curves by maximum likelihood, then the lengths of runs by simulated moments."""
    if evidence.found.all():
        return {}
    base, curves = _fit_curves(evidence)
    return _fit_runs(evidence, base, curves)


def _fit_curves(evidence: Evidence) -> tuple[float, dict[str, float]]:
    """The rate of misses that nothing explains, and the settings of each curve that helps."""
    missed = ~evidence.found
    hardness = {"occlusion": evidence.targets.hidden, "distance": evidence.targets.remoteness}
    keys = np.rint(hardness["occlusion"] * 30) * 1000 + np.rint(hardness["distance"] * 12)
    _, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
    misses = np.bincount(cells, missed)
    means = {name: np.bincount(cells, values) / counts for name, values in hardness.items()}

    def solve(names: list[str]) -> Any:
        def loss(values: Floats) -> float:
            found = 1 - values[0]
            for name, (rate, middle, softness) in zip(
                names, values[1:].reshape(-1, 3), strict=True
            ):
                found = found * (1 - rate * expit((means[name] - middle) / softness))
            found = np.clip(found, 1e-6, 1 - 1e-6)
            return -float((misses * np.log1p(-found) + (counts - misses) * np.log(found)).mean())

        start, bounds = [missed.mean() / 3], [(0.0, 1.0)]
        for name in names:
            start += [
                0.6,
                max(np.quantile(hardness[name], 0.85), 0.5 * (name == "occlusion")),
                0.15,
            ]
            bounds += [(0.0, 1.0), _CURVE_BOUNDS[name], (0.02, 1.0)]
        return minimize(loss, start, method="SLSQP", bounds=bounds, options={"ftol": 1e-9})

    now, before = evidence.lagged[0]
    run = missed.sum() / max(missed.sum() - (missed[now] & missed[before]).sum(), 1)
    price = _WORTH_KEEPING * run / len(counts)
    choices: list[list[str]] = [[], ["occlusion"], ["distance"], ["occlusion", "distance"]]
    names, best = min(
        ((names, solve(names)) for names in choices),
        key=lambda choice: choice[1].fun + price * len(choice[0]),
    )
    curves = {}
    for name, (rate, middle, softness) in zip(names, best.x[1:].reshape(-1, 3), strict=True):
        curves[f"{name}.rate"], curves[f"{name}.softness"] = np.clip(rate, 0, 1), softness
        curves[f"{name}.midpoint"] = 1 - middle if name == "occlusion" else middle
    return float(np.clip(best.x[0], 0, 1)), curves


def _unbroken(targets: Targets, found: Bools) -> Floats:
    """The share of its object's life that a detection's run spans, bridging each of ``_BRIDGED``.

    It is the most that a tracker with so long a memory can keep of an identity. It is high where
    the gaps gather in a few objects.
    """
    rows = targets.by_object[found[targets.by_object]]
    objects, frames = targets.objects[rows], targets.truth.frames[rows]
    lives = np.bincount(targets.objects)[objects]
    others, steps = np.diff(objects, prepend=-1) > 0, np.diff(frames, prepend=0)
    runs = [np.cumsum(others | (steps > gap + 1)) for gap in _BRIDGED]
    return np.array([(np.bincount(run)[run] / lives).sum() / max(len(rows), 1) for run in runs])


def _fit_runs(evidence: Evidence, base: float, curves: dict[str, float]) -> dict[str, Any]:
    """Match how often being detected changes over each lag, for easy and for hard objects,
    and how the gaps are shared among the objects.
    """
    targets = evidence.targets
    names = [name for name in ("occlusion", "distance") if f"{name}.rate" in curves]
    groups = 1 * (targets.hidden > 0.3) + 2 * (targets.remoteness > np.median(targets.remoteness))
    lagged = [(now, before, groups[now]) for now, before in evidence.lagged]

    def changes(found: Bools) -> Floats:
        counts = [np.bincount(group, found[now] != found[then], 4) for now, then, group in lagged]
        return np.append(np.sqrt(counts), np.sqrt(len(found)) * _unbroken(targets, found))

    def settings(values: Floats) -> dict[str, Any]:
        single = base * expit(values[0])
        chosen = {"misses.rate": single, "bursts.rate": 1 - (1 - base) / max(1 - single, 1e-9)}
        chosen["bursts.length"] = 1 + np.exp(values[1])
        for name, (share, memory, lifelong) in zip(names, values[2:].reshape(-1, 3), strict=True):
            chosen[f"{name}.lifelong"] = expit(lifelong)
            chosen |= {f"{name}.correlated": expit(share), f"{name}.memory": np.exp(memory)}
        return curves | {name: max(value, 0.0) for name, value in chosen.items()}

    def mismatch(values: Floats) -> Floats:
        faults = Faults().changed(settings(values))
        return changes(draw_found(targets, faults, seed=0)) - wanted

    def slopes(values: Floats) -> Floats:
        # The draws are fixed, so the mismatch moves in small jumps that only long steps span.
        steps = 0.3 * np.eye(len(values))
        return (
            np.transpose([mismatch(values + step) - mismatch(values - step) for step in steps])
            / 0.6
        )

    wanted = changes(evidence.found)
    start = np.array([0.0, np.log(8), *[logit(0.9), np.log(20), logit(0.2)] * len(names)])
    return settings(least_squares(mismatch, start, slopes, bounds=(-6, 6), max_nfev=12).x)
