"""The statistics on which real and simulated detections, and scenes, are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from trackproof.core.arrays import Floats
from trackproof.core.geometry import Geometry, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.simulator.shapes import Shapes
from trackproof.simulator.targets import Targets, on_ground
from trackproof.workflows.calibration.clutter import link, neighbours, sample_size
from trackproof.workflows.calibration.evidence import LAGS, Evidence
from trackproof.workflows.calibration.noise import sign_correlations
from trackproof.workflows.calibration.traffic import camera_turns

Source = TypeVar("Source")
_BINS = 10
_FEWEST_IN_BIN = 20
# A curve misfits where it is off by this share of its height or, in a tail, by this factor.
_MOST_SHARE, _MOST_FACTOR = 0.25, 3.0
# Rarer shares than this count as this.
_RARE = 0.02


@dataclass(frozen=True)
class Statistic:
    """One curve for the real data and one for the simulated; NaN where there is too little.

    Attributes:
        least_height: A lower curve is judged as if it were this high.
    """

    title: str
    x_label: str
    y_label: str
    x: Floats
    real: Floats
    simulated: Floats
    log_x: bool = False
    log_y: bool = False
    least_height: float = 1e-3

    @property
    def misfit(self) -> int | None:
        """The point at which the curves lie furthest apart, if that is far enough to matter."""
        if np.isnan(self.real).all() or np.isnan(self.simulated).all():
            return None
        real, simulated = np.nan_to_num([self.real, self.simulated])
        higher = np.maximum(np.abs(real), np.abs(simulated))
        if self.log_y:
            apart = higher / np.maximum(np.minimum(real, simulated), _RARE)
            apart /= _MOST_FACTOR
        else:
            known = np.isfinite(self.real + self.simulated)
            apart = known * np.abs(real - simulated) / max(higher.max(initial=0), self.least_height)
            apart /= _MOST_SHARE
        return int(apart.argmax()) if apart.max(initial=0) > 1 else None


class _Against(NamedTuple):
    """A quantity of each true row, and the edges of its bins."""

    label: str
    values: Floats
    edges: Floats


def detector_statistics(
    real: Evidence, simulated: Evidence, distance: float
) -> dict[str, list[Statistic]]:
    """By topic. Both sides must have the same truth."""
    both, geometry = (real, simulated), real.truth.geometry
    far, unit = _distance_label(geometry), "box sizes" if geometry is Geometry.BOX else "m"
    apart = _distances(real.targets)
    visibility = _Against("Visibility", 1 - real.targets.hidden, np.linspace(0, 1, _BINS + 1))
    remoteness = _Against(far, apart, np.unique(np.quantile(apart, np.linspace(0, 1, _BINS + 1))))
    causes = [each for each in (visibility, remoteness) if np.ptp(each.values) > 0]

    def means(
        title: str, label: str, measure: Callable[[Evidence], Floats], least: float = 1e-3
    ) -> list[Statistic]:
        return [
            Statistic(
                f"{title} by {cause.label.partition(' (')[0].lower()}",
                cause.label,
                label,
                _binned(cause, cause.values),
                _binned(cause, measure(real)),
                _binned(cause, measure(simulated)),
                least_height=least,
            )
            for cause in causes
        ]

    def errors(name: str, label: str) -> list[Statistic]:
        if not len(real.errors[name]):
            return []
        title, lags = f"{name.capitalize()} errors", np.array(LAGS, float)
        memory = [sign_correlations(each, _centred(each.errors[name])) for each in both]
        return [
            *means(title, f"Mean ({label})", lambda each: np.abs(each.errors[name]).mean(axis=0)),
            _tail(
                f"{title}: tail", f"Error ({label})", both, lambda each: np.abs(each.errors[name])
            ),
            Statistic(
                f"{title} in time",
                "Frames apart",
                "Correlation",
                lags,
                memory[0],
                memory[1],
                log_x=True,
                least_height=1.0,
            ),
        ]

    def lifetimes(each: Evidence) -> Floats:
        return np.bincount(link(each.clutter, distance)[1]).astype(float)

    return {
        "Misses": [
            *means("Misses", "Share missed", lambda each: np.where(each.found, 0.0, 1.0), 0.2),
            _tail("Runs of misses", "Frames", both, _runs, log_x=True),
        ],
        "Noise": errors("position", unit) + errors("size", "share") + errors("heading", "rad"),
        "Scores": [
            _share("Scores of true detections", "Score", both, lambda each: each.scores),
            _tail("Scores of clutter", "Score", both, lambda each: np.asarray(each.clutter.scores)),
            *means("Scores", "Mean score", lambda each: each.scores),
        ],
        "Clutter": [
            _share("Clutter in a frame", "Count", both, lambda each: np.diff(each.clutter.offsets)),
            _tail("Lifetime of clutter", "Frames", both, lifetimes, log_x=True),
            _share("Place of clutter", "Distance to an object, in its sizes", both, _gaps),
        ],
    }


def scene_statistics(
    real: list[Sequence], simulated: list[Sequence], lens: float
) -> list[Statistic]:
    """``lens`` is the focal length in pixels."""
    both = [
        [targets for truth in truths if len(targets := Targets(truth).renumbered())]
        for truths in (real, simulated)
    ]
    geometry = real[0].geometry
    unit = "box heights" if geometry is Geometry.BOX else "m"
    measures: list[tuple[str, str, Callable[[Targets], Floats]]] = [
        ("Density", "Objects in a frame", lambda each: np.diff(each.truth.offsets) * 1.0),
        ("Sizes" if geometry is Geometry.BOX else "Ranges", _distance_label(geometry), _distances),
        ("Speeds", f"Speed ({unit} a frame)", _speeds),
        ("Lifetimes", "Frames in view", lambda each: np.bincount(each.truth.ids) * 1.0),
        (
            "Camera motion",
            "Degrees a frame",
            lambda each: np.degrees(abs(camera_turns(each, lens))),
        ),
    ]
    return [
        _share(
            title,
            label,
            tuple(np.concatenate([[], *map(measure, side)]) for side in both),
            np.asarray,
        )
        for title, label, measure in measures
    ]


def _distance_label(geometry: Geometry) -> str:
    return "Height (px)" if geometry is Geometry.BOX else "Range (m)"


def _distances(targets: Targets) -> Floats:
    if targets.truth.geometry is Geometry.BOX:
        return sizes(targets.truth.boxes)[:, 1]
    return np.abs(on_ground(targets.truth.boxes))


def _speeds(targets: Targets) -> Floats:
    now, before = targets.pairs_apart(1)
    boxes = targets.truth.boxes
    moves: Floats = np.linalg.norm(positions(boxes[now]) - positions(boxes[before]), axis=1)
    if targets.truth.geometry is Geometry.BOX:
        return moves / np.maximum(sizes(boxes[now])[:, 1], 1)
    return moves


def _centred(errors: Floats) -> Floats:
    centred: Floats = errors - np.nanmedian(errors, axis=1, keepdims=True)
    return centred


def _binned(cause: _Against, values: Floats) -> Floats:
    known = ~np.isnan(values)
    counts = np.histogram(cause.values[known], cause.edges)[0]
    sums = np.histogram(cause.values[known], cause.edges, weights=values[known])[0]
    return np.where(counts >= _FEWEST_IN_BIN, sums / np.maximum(counts, 1), np.nan)


def _runs(evidence: Evidence) -> Floats:
    """The lengths of the runs in which an object is missed."""
    order = evidence.targets.by_object
    missed = ~evidence.found[order]
    continued = np.roll(missed, 1) & (evidence.targets.previous[order] >= 0)
    return np.bincount(np.cumsum(missed & ~continued)[missed])[1:].astype(float)


def _gaps(evidence: Evidence) -> Floats:
    """How far a sample of the clutter is from the nearest object, in that object's sizes."""
    clutter = evidence.clutter
    rows = np.arange(0, len(clutter), len(clutter) // sample_size(evidence) + 1)
    owners, hosts = neighbours(evidence, rows)
    near = Shapes.of(evidence.truth.boxes[hosts])
    offsets = (positions(clutter.boxes[rows[owners]]).T - near.position) / np.maximum(
        near.reach, 1e-6
    )
    gaps = np.full(len(rows), np.inf)
    np.minimum.at(gaps, owners, np.hypot(offsets[0], offsets[-1]))
    return gaps


def _share(
    title: str,
    label: str,
    both: tuple[Source, ...],
    measure: Callable[[Source], ArrayLike],
    log_x: bool = False,
    log_y: bool = False,
) -> Statistic:
    """The share of each sample that reaches each value."""
    samples = [np.sort(values[np.isfinite(values)]) for values in map(np.ravel, map(measure, both))]
    everything = np.concatenate(samples)
    x = np.empty(0)
    if len(everything):
        low, high = np.quantile(everything, [0, 0.999 if log_y else 0.98]).tolist()
        x = np.geomspace(low, high, 30) if log_x else np.linspace(low, high, 40)
        if high > 1 and (everything % 1 == 0).all():
            x = np.unique(np.rint(x))
    real, simulated = (1 - np.searchsorted(each, x) / (len(each) or np.nan) for each in samples)
    if log_y:
        real, simulated = (np.where(each > 0, each, np.nan) for each in (real, simulated))
    return Statistic(title, label, "Share at or above", x, real, simulated, log_x, log_y)


def _tail(
    title: str,
    label: str,
    both: tuple[Source, ...],
    measure: Callable[[Source], Floats],
    log_x: bool = False,
) -> Statistic:
    return _share(title, label, both, measure, log_x, log_y=True)
