"""How objects and the camera move as a tracker feels it, and scenes made to move alike."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import nnls

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry, Y, Z, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.simulator.camera import TREMORS
from trackproof.simulator.motion import Complexes
from trackproof.simulator.scene import Flow, Scene
from trackproof.simulator.shapes import Shapes, wrapped
from trackproof.simulator.targets import Targets, on_ground, view_of
from trackproof.simulator.truth import simulate

_FEWEST_WITNESSES = 3
# A filter follows motion over the first of these many seconds, and coasts over the second.
_SPANS = 1 / 6, 2 / 3
_PAN_PERIODS = 2.0, 3.0, 4.0, 6.0, 8.0, 12.0
_MOST_PAN, _MOST_TURNING = 45.0, 90.0
_TOGETHER_FOR_HIDDEN, _MOST_TOGETHER, _MOST_WIDENING = 2.5, 0.7, 1.3
_ROUNDS, _TRIAL_ROWS, _MOST_CORRECTION = 4, 60_000, 1.7


def in_front(truth: Sequence) -> Complexes:
    """Cuboids' and points' places. Those behind the sensor are mirrored, to be in view."""
    boxes = truth.boxes
    # Nothing says which way is up for points in space; the ground is where they spread.
    if boxes.shape[1] == Z + 1 and boxes[:, Y].std() > boxes[:, Z].std():
        boxes = boxes[:, :Z]
    places = on_ground(boxes)
    return places.real + 1j * np.abs(places.imag)


def camera_turns(targets: Targets, focal_length: float) -> Complexes:
    """For each frame, radians that the camera turned rightwards plus ``i`` times downwards.

    They come from the warps if there are any, else from what most objects do at once.
    """
    truth, (now, before) = targets.truth, targets.pairs_apart(1)
    steps = truth.frames[now] - truth.first_frame
    if truth.geometry is Geometry.BOX:
        if truth.warps is not None:
            centre = np.append(view_of(truth).mean(axis=0), 1)
            shifts: Complexes = (truth.warps @ centre - centre[:2]) @ [1, 1j]
            return -shifts / focal_length
        moves = positions(truth.boxes[now]) - positions(truth.boxes[before])
        across, down = (_consensus(each, steps, truth.length) for each in moves.T)
        return np.asarray(-(across + 1j * down) / focal_length, np.complex128)
    if truth.warps is not None:
        return np.arctan2(truth.warps[:, 1, 0], truth.warps[:, 0, 0]) + 0j
    headings = Shapes.of(truth.boxes).heading
    if not len(headings):
        return np.zeros(truth.length, complex)
    yaws = wrapped(headings[0, now] - headings[0, before])
    return -_consensus(yaws, steps, truth.length).astype(np.complex128)


def _consensus(values: Floats, steps: Ints, length: int) -> Floats:
    """Each frame's median, where it stands out from the scatter; else carried over or 0."""
    witnessed = np.flatnonzero(np.bincount(steps, minlength=length) >= _FEWEST_WITNESSES)
    if not len(witnessed):
        return np.zeros(length)
    frames = np.arange(length)
    medians = np.interp(frames, witnessed, ndimage.median(values, steps, witnessed))
    scatter = ndimage.median(np.abs(values - medians[steps]), steps, witnessed)
    shared: Floats = medians * (np.abs(medians) > 2 * np.interp(frames, witnessed, scatter))
    return shared


class _Paths:
    """Each row's place, as it is seen and with the camera's turning taken out.

    Distances are in box heights, or in metres.
    """

    def __init__(self, targets: Targets, turns: Complexes, rate: float, lens: float) -> None:
        truth = targets.truth
        self.swept: Complexes = np.cumsum(turns)[truth.frames - truth.first_frame]
        if truth.geometry is Geometry.BOX:
            widths, self.unit = np.maximum(sizes(truth.boxes), 1).T
            self.seen: Complexes = np.asarray(positions(truth.boxes) @ [1, 1j], np.complex128)
            self.steady: Complexes = self.seen + lens * self.swept
            self.distance, self.aspect = 1 / self.unit, widths / self.unit
        else:
            self.seen = in_front(truth)
            self.steady = self.seen * np.exp(-1j * self.swept.real)
            self.distance = np.maximum(np.abs(self.seen), 1e-3)
            self.unit = self.aspect = np.ones(len(truth))
        self.earlier = [targets.rows_at(targets.objects, truth.frames - x) for x in _lags(rate)]

    def change(self, places: Complexes, span: int, order: int) -> Floats:
        """The size of the first or second difference over one of ``_SPANS``; NaN if unknown."""
        earlier = self.earlier[span]
        for _ in range(order):
            places = np.where(earlier < 0, np.nan, places - places[earlier])
        return np.abs(places)


def _lags(rate: float) -> list[int]:
    return [max(round(rate * span), k) for k, span in enumerate(_SPANS, 1)]


def _typical(values: list[Floats], power: float = 0.5) -> float:
    """By default, a mean that a few jolts do not dominate; 0 of nothing."""
    powers = np.concatenate(values) ** power
    return float((np.nansum(powers) / max(np.isfinite(powers).sum(), 1)) ** (1 / power))


def _bends(paths: list[_Paths], span: int) -> tuple[float, float]:
    """How far objects stray from a straight line: as they are seen, and by themselves."""
    seen = _typical([each.change(each.seen, span, 2) / each.unit for each in paths])
    steady = _typical([each.change(each.steady, span, 2) / each.unit for each in paths])
    return seen, min(seen, steady)


def fit_sway(
    everyone: list[Targets], turns: list[Complexes], rate: float, lens: float
) -> dict[str, float]:
    """A pan and a shake with the camera's speed, and its changes of speed over each span."""
    paths = [_Paths(*each, rate, lens) for each in zip(everyone, turns, strict=True)]
    # A car goes straight for most of the time, and it is its few turns that break tracks.
    driven, kinds = everyone[0].truth.geometry is Geometry.CUBOID, ((1, 1), (0, 2), (1, 2))
    changes = ([each.change(each.swept, *kind) for each in paths] for kind in kinds)
    wanted = np.array([_typical(each, 1.0 if driven else 0.5) for each in changes])
    # People who all walk one way can pass for a pan, but taking it out straightens no path.
    seen, own = _bends(paths, 1)
    if not ((driven or own < seen) and wanted.all()):
        return {}
    seconds = np.array([_lags(rate)[span] / rate for span, _ in kinds])
    orders = np.array([order for _, order in kinds])

    def gains(omega: float) -> Floats:
        return np.asarray((2 * np.sin(omega * seconds / 2)) ** (2 * orders) / wanted**2)

    # A typical size is 0.55 of a sinusoid's amplitude, and 1.16 of a tremor's deviation.
    tremor = 1.16**2 * np.mean([gains(omega) for omega in TREMORS], axis=0)
    fits = {
        period: nnls(np.column_stack([0.55**2 * gains(2 * math.pi / period), tremor]), np.ones(3))
        for period in _PAN_PERIODS
    }
    period = min(fits, key=lambda each: fits[each][1])
    pan, shake = np.degrees(np.sqrt(fits[period][0]))
    return {"pan": min(pan, _MOST_PAN), "pan_period": period, "shake": shake}


class _Traffic(NamedTuple):
    """Each flow's rows a frame, distance and pace; then means over all the rows."""

    rows: Floats
    distance: Floats
    pace: Floats
    aspect: float
    bends: float
    hidden: float

    @classmethod
    def of(cls, everyone: list[Targets], flows: Ints, frames: int, scene: Scene) -> "_Traffic":
        lens, count = scene.camera.focal_length, len(scene.flows)
        paths = [_Paths(x, camera_turns(x, lens), scene.frame_rate, lens) for x in everyone]

        def by_flow(parts: list[Floats]) -> Floats:
            values = np.concatenate(parts)
            known = flows[np.isfinite(values)]
            sums = np.bincount(known, values[np.isfinite(values)], count)
            return sums / np.maximum(np.bincount(known, minlength=count), 1)

        moving = scene.camera_motion > 0
        paces = [x.change(x.steady if moving else x.seen, 0, 1) / x.unit for x in paths]
        return cls(
            np.bincount(flows, minlength=count) / frames,
            np.exp(by_flow([np.log(each.distance) for each in paths])),
            by_flow([np.sqrt(each) for each in paces]) ** 2,
            float(np.concatenate([each.aspect for each in paths]).mean()),
            _bends(paths, 1)[1],
            float(np.concatenate([each.hidden for each in everyone]).mean()),
        )


def with_traffic_of(scene: Scene, everyone: list[Targets], groups: Ints, frames: int) -> Scene:
    """Correct each flow until what is in view is like its real rows; ``groups`` has each row's.

    Fast objects leave the view sooner than slow ones, and perspective changes sizes, so what a
    flow is given is not what the camera sees of it.
    """
    wanted = _Traffic.of(everyone, groups, frames, scene)
    seeds = int(np.clip(_TRIAL_ROWS / scene.frames / wanted.rows.sum(), 8, 32))
    for _ in range(_ROUNDS):
        named = [flow.but(class_name=str(k)) for k, flow in enumerate(scene.flows)]
        truths = [simulate(scene.but(flows=named), seed) for seed in range(seeds)]
        if not (trials := [Targets(truth).renumbered() for truth in truths if len(truth)]):
            break
        classes = np.concatenate([np.asarray(each.truth.classes) for each in trials])
        found = _Traffic.of(trials, classes, seeds * scene.frames, scene)
        both: Iterator[tuple[Any, Any]] = zip(wanted, found, strict=True)
        ratios = ((x + 1e-9) / (y + 1e-9) for x, y in both)
        more = _Traffic(*(np.clip(x, 1 / _MOST_CORRECTION, _MOST_CORRECTION) for x in ratios))
        flows = [
            _corrected(flow, more, k, scene.geometry) if found.rows[k] else flow
            for k, flow in enumerate(scene.flows)
        ]
        scene = scene.but(flows=[_hiding(x, wanted.hidden, found.hidden, scene) for x in flows])
    return scene


def _hiding(flow: Flow, wanted: float, found: float, scene: Scene) -> Flow:
    """People hide each other more than chance has it, as they keep company, and cars less."""
    if scene.geometry is Geometry.BOX:
        together = flow.together + _TOGETHER_FOR_HIDDEN * (wanted - found)
        return flow.but(together=float(np.clip(together, 0, _MOST_TOGETHER)))
    across, along = flow.position_spread
    wider = float(np.clip(found / max(wanted, 1e-3), 1, _MOST_WIDENING))
    return flow.but(position_spread=(across * wider, along))


def _corrected(flow: Flow, more: _Traffic, k: int, geometry: Geometry) -> Flow:
    further, faster = more.distance[k], more.pace[k]
    changes: dict[str, object] = {"count": flow.count * more.rows[k]}
    if geometry is Geometry.BOX:
        # Where a box stands in the picture fixes its distance, so its object's size has to give.
        faster /= further
        size = np.multiply(flow.size, [more.aspect, more.aspect, 1]) / further
        changes["size"] = size.tolist()
    else:
        changes["position"] = np.multiply(flow.position, further).tolist()
    if geometry is not Geometry.CUBOID:
        # Among cuboids, the sensor's own driving makes most of the pace.
        turning = min(flow.turning * more.bends / more.pace[k], _MOST_TURNING)
        changes |= {"speed": flow.speed * faster, "turning": turning}
    return Flow.parse(dict(flow) | changes, "the fitted scene")
