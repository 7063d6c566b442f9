"""Fit the rate, lifetime, place and scores of false detections."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry, X, Z
from trackproof.core.sequence import Sequence
from trackproof.metrics.matching import chains_of, gains_from, match_frames, matched_columns
from trackproof.metrics.pairs import find_pairs
from trackproof.simulator.shapes import Shapes
from trackproof.workflows.calibration.evidence import Evidence
from trackproof.workflows.calibration.noise import KNOTS, normal_scores

# The least similarity at which false detections of consecutive frames are one.
_LINKS = {Geometry.BOX: 0.5, Geometry.CUBOID: 0.15, Geometry.POINT: 0.5}
_PLACED_PAIRS = 100_000
_ROUNDS = 60
_FEWEST_LINKS = 10
# What a detector mistakes for an object stays where it is, and is mistaken again and again.
_LONGEST_ABSENCE = 10
# So many frames apart, two false detections in one place show how often that is chance.
_UNRELATED = 100


def link(clutter: Sequence, distance: float) -> tuple[Ints, Ints]:
    """Each row's predecessor (or -1), from as few frames before as can be, and its chain."""
    previous, is_last = np.full(len(clutter), -1), np.ones(len(clutter), bool)

    def joins(lag: int) -> tuple[Ints, Ints]:
        """The first rows of chains so far, and the last rows that they would follow."""
        firsts, lasts = np.flatnonzero(previous < 0), np.flatnonzero(is_last)
        frames, length = clutter.frames[lasts] + lag, clutter.length + lag
        earlier = clutter.select(lasts, frames=frames, length=length)
        pairs = find_pairs(clutter.select(firsts), earlier, distance)
        gains = gains_from(pairs, _LINKS[clutter.geometry])
        columns = matched_columns(pairs, match_frames(pairs, gains))
        return firsts[columns >= 0], lasts[columns[columns >= 0]]

    for lag in range(1, _LONGEST_ABSENCE + 2):
        firsts, lasts = joins(lag)
        if lag > 1 and len(firsts) <= 2 * len(joins(_UNRELATED)[0]):
            break
        previous[firsts], is_last[lasts] = lasts, False
    return previous, chains_of(previous)


def fit_clutter(evidence: Evidence, distance: float) -> dict[str, Any]:
    """Transient ``clutter`` and persistent ``ghosts``, as a mixture of two geometric lifetimes."""
    clutter = evidence.clutter
    if not len(clutter):
        return {}
    assert clutter.scores is not None
    previous, chains = link(clutter, distance)
    absences = np.where(previous < 0, 0, clutter.frames - clutter.frames[previous] - 1)
    lengths = np.bincount(chains, 1 + absences).astype(np.int64)
    linked = np.flatnonzero(previous >= 0)
    shapes = Shapes.of(clutter.boxes)
    # Second differences show the jitter without the motion; sizes do so better than positions.
    values = np.log(np.maximum(shapes.size, 1e-6)) if len(shapes.size) else shapes.position
    thirds = linked[previous[previous[linked]] >= 0]
    bends = (
        values[:, thirds] - 2 * values[:, previous[thirds]] + values[:, previous[previous[thirds]]]
    )
    jitters = np.abs(bends).mean(axis=0) * math.sqrt(math.pi / 12)

    settings: dict[str, Any] = {}
    for name, shares in zip(("clutter", "ghosts"), _mixture(lengths), strict=False):
        weights = shares[chains]
        fitted = {
            **_rate(evidence, weights),
            "lifetime": max(shares @ lengths / shares.sum(), 1.0),
            "levels": _quantiles(clutter.scores, weights, ndtr(KNOTS)),
            **_place(evidence, shapes, weights),
        }
        if (returns := weights[absences > 0].sum()) > _FEWEST_LINKS:
            fitted["absent"] = absent = min(float(weights @ absences / (shares @ lengths)), 0.9)
            fitted["absence"] = max(weights @ absences / returns * (1 - absent), 1.0)
        if weights[thirds].sum() > _FEWEST_LINKS:
            fitted["jitter"] = np.average(jitters, weights=weights[thirds])
        if (links := weights[linked]).sum() > _FEWEST_LINKS and np.ptp(clutter.scores[linked]):
            standings = normal_scores(clutter.scores)
            pair = np.cov(standings[linked], standings[previous[linked]], aweights=links, ddof=0)
            fitted["steadiness"] = np.clip(2 * pair[0, 1] / max(np.trace(pair), 1e-9), 0, 1)
        settings |= {f"{name}.{key}": value for key, value in fitted.items()}
    return settings


def _rate(evidence: Evidence, weights: Floats) -> dict[str, Any]:
    """By the frame or by the object, if that predicts each frame's count clearly better."""
    objects = np.diff(evidence.truth.offsets)
    counts = np.bincount(evidence.clutter.frames, weights, len(objects))
    by_frame, by_object = weights.sum() / evidence.frames, weights.sum() / objects.sum()
    per_object = np.var(counts - by_object * objects) < 0.98 * np.var(counts)
    return {"rate": by_object if per_object else by_frame, "per_object": bool(per_object)}


def _mixture(lengths: Ints) -> list[Floats]:
    """Each chain's share in the short-lived kind and, if there is one, in the long-lived."""
    values, kinds, counts = np.unique(lengths, return_inverse=True, return_counts=True)

    def chances(shares: Floats) -> Floats:
        members = np.maximum(shares @ counts, 1e-9)[:, None]
        ending = np.minimum(members / np.maximum(shares @ (counts * values), 1e-9)[:, None], 1)
        joint: Floats = members / len(lengths) * ending * (1 - ending) ** (values - 1)
        return joint + 1e-300

    shares = np.array([0.05 + 0.9 * (values <= 2), 0.05 + 0.9 * (values > 2)])
    for _ in range(5 * _ROUNDS):
        shares = (joint := chances(shares)) / joint.sum(axis=0)
    gain = counts @ np.log(joint.sum(axis=0) / chances(np.ones((1, len(values))))[0])
    # The Bayesian information criterion, for two more parameters.
    return list(shares[:, kinds]) if gain > math.log(len(lengths)) + 1 else [np.ones(len(lengths))]


def _quantiles(values: Floats, weights: Floats, shares: Floats) -> list[float]:
    order = np.argsort(values)
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return [float(level) for level in np.interp(shares, ranks, values[order])]


def neighbours(evidence: Evidence, rows: Ints) -> tuple[Ints, Ints]:
    """Every pair of an index into ``rows`` of the clutter and a true row of the same frame."""
    frames, offsets = evidence.clutter.frames[rows], evidence.truth.offsets
    counts = offsets[frames + 1] - offsets[frames]
    owners = np.repeat(np.arange(len(rows)), counts)
    return owners, np.arange(len(owners)) + (offsets[frames] + counts - np.cumsum(counts))[owners]


def sample_size(evidence: Evidence) -> int:
    """How many false detections can be compared with all the objects of their frames."""
    return max(min(_PLACED_PAIRS * evidence.frames // len(evidence.truth), 4000), 100)


def _place(evidence: Evidence, clutter: Shapes, weights: Floats) -> dict[str, float]:
    """Expectation-maximisation of a mixture: Gaussian round some object, or uniform in view."""
    count = sample_size(evidence)
    rows = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())
    owners, hosts = neighbours(evidence, rows)
    exact = Shapes.of(evidence.truth.boxes)
    near, own = exact.take(hosts), clutter.take(rows)
    plane = [X, Z] if exact.geometry is Geometry.CUBOID else list(range(len(exact.position)))
    reach = np.maximum(near.reach[plane], 1e-6)
    squares = (((own.position[:, owners] - near.position)[plane] / reach) ** 2).sum(axis=0)
    priors = 1 / (np.bincount(owners, minlength=count)[owners] * reach.prod(axis=0))
    views = evidence.views[evidence.clutter.frames[rows]][..., plane]
    uniform = 1 / np.maximum(views[:, 1] - views[:, 0], 1e-6).prod(axis=1)

    # Sizes help to tell which object is followed. The others' are like any object's.
    ratios = np.zeros(len(owners))
    if sized := len(exact.size):
        everyone, scales = _log_scale(exact), _log_scale(own)
        ratios = (scales[owners] - everyone[hosts]) ** 2
        uniform *= _normal((scales - everyone.mean()) ** 2, everyone.var() + 0.02, 1)

    share, offset, spread = 0.5, 0.7**2, 0.2**2
    for _ in range(_ROUNDS):
        followed = share * priors * _normal(squares, offset, len(plane))
        if sized:
            followed *= _normal(ratios, spread, 1)
        totals = np.bincount(owners, followed, count) + (1 - share) * uniform + 1e-300
        followed /= totals[owners]
        total = followed.sum() + 1e-9
        share = min(total / count, 1.0)
        offset = np.clip(followed @ squares / total / len(plane), 0.05**2, 2.0**2)
        spread = max(followed @ ratios / total, 1e-4)
    fitted = {"near": share, "offset": math.sqrt(offset)}
    return fitted | ({"size_spread": math.sqrt(spread * sized)} if sized and share > 0.05 else {})


def _log_scale(shapes: Shapes) -> Floats:
    scales: Floats = np.log(np.maximum(shapes.size, 1e-6)).mean(axis=0)
    return scales


def _normal(squares: Floats, variance: float, axes: int) -> Floats:
    densities: Floats = np.exp(-squares / (2 * variance)) / (2 * math.pi * variance) ** (axes / 2)
    return densities
