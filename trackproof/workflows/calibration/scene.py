"""Fit a scene: density, sizes, speeds, lifetimes and camera motion."""

import math
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Y2, Geometry, Y, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.simulator.camera import NEAREST, Camera
from trackproof.simulator.motion import Complexes
from trackproof.simulator.scene import PEDESTRIAN, Scene
from trackproof.simulator.shapes import Shapes
from trackproof.simulator.targets import Targets, view_of
from trackproof.workflows.calibration.traffic import (
    camera_turns,
    fit_sway,
    in_front,
    with_traffic_of,
)

# A box does not tell its distance, so its object is taken to be this tall. Any height would give
# the same boxes.
STATURE = PEDESTRIAN[2]
_MARGIN = 1.2


class Journeys(NamedTuple):
    """One entry for each object. Places are ``x + iz`` in metres, and times are in frames.

    Attributes:
        velocity: Its mean, with the camera's turning taken out.
        axis: The mean of ``exp(2i heading)`` for cuboids.
        turning: Radians a frame.
        ends: How many of its two ends lie within the sequence.
    """

    place: Complexes
    velocity: Complexes
    axis: Complexes
    turning: Floats
    length: Floats
    width: Floats
    height: Floats
    rows: Ints
    ends: Ints


def journeys(targets: Targets, turns: Complexes, camera: Camera, second: int) -> Journeys:
    """``turns`` are the camera's, and ``second`` is the number of frames in one."""
    truth = targets.truth
    steps, extents = truth.frames - truth.first_frame, np.abs(sizes(truth.boxes))
    now, before = targets.pairs_apart(1)
    axes = np.zeros(len(truth), complex)
    if truth.geometry is Geometry.BOX:
        metres = STATURE / np.maximum(extents[:, 1], 1)
        across = positions(truth.boxes)[:, 0] - view_of(truth)[:, 0].mean()
        places = (across + 1j * camera.focal_length) * metres
        moves = places[now] - places[before] + turns.real[steps[now]] * places[now].imag
        extents = extents[:, [0, 0, 1]] * metres[:, None]
    else:
        places = in_front(truth)
        moves = places[now] - places[before] * np.exp(1j * turns.real[steps[now]])
        if truth.geometry is Geometry.POINT:
            extents = np.tile(PEDESTRIAN, (len(truth), 1))
        else:
            axes = np.exp(-2j * Shapes.of(truth.boxes).heading[0])

    def means(values: Complexes | Floats, rows: Ints | slice = slice(None)) -> Complexes:
        ids = truth.ids[rows]
        sums = [np.bincount(ids, part, len(counts)) for part in (values.real, values.imag)]
        members = np.maximum(np.bincount(ids, minlength=len(counts)), 1)
        return np.asarray((sums[0] + 1j * sums[1]) / members, np.complex128)

    counts = np.bincount(truth.ids)
    later, earlier = targets.pairs_apart(second)
    if truth.geometry is Geometry.CUBOID:
        yaws = np.cumsum(turns.real)[steps]
        steady = axes * np.exp(-2j * yaws)
        turning = means(np.abs(np.angle(steady[later] / steady[earlier])) / 2, later).real
    else:
        # Annotations are too coarse to show a turn within less than a second.
        strides = np.full(len(truth), np.nan, complex)
        swept = np.cumsum(turns.real)[steps]
        strides[later] = places[later] - places[earlier] * np.exp(
            1j * (swept[later] - swept[earlier])
        )
        both = ~np.isnan(strides[earlier])
        later, earlier = later[both], earlier[both]
        bends = (strides[later] * strides[earlier].conjugate()).imag
        squares = np.abs(strides[later]) ** 2 + np.abs(strides[earlier]) ** 2
        turning = (
            2 * means(np.abs(bends), later).real / np.maximum(means(squares, later).real, 1e-9)
        )
    edges = np.bincount(truth.ids, (steps == 0) | (steps == truth.length - 1))
    length, width, height = (means(each).real for each in extents.T)
    return Journeys(
        *(means(places), means(moves, now), means(axes)),
        *(turning / second, length, width, height),
        *(counts, 2 - edges.astype(np.int64)),
    )


def mounting(truth: Sequence) -> tuple[float, float]:
    """The camera's height in metres, and its horizon as a share of the image's height."""
    if truth.geometry is Geometry.CUBOID:
        return max(float(np.median(truth.boxes[:, Y])), 0.0), Camera().horizon
    heights = sizes(truth.boxes)[:, -1:].ravel()
    if truth.geometry is Geometry.POINT or heights.std() < 0.05 * heights.mean():
        return Camera().height, Camera().horizon
    # On level ground, an object's feet are lower in the image in proportion to its height there.
    slope, horizon = np.polyfit(heights, truth.boxes[:, Y2], 1)
    return float(np.clip(slope, 0.5, 20)) * STATURE, horizon / view_of(truth)[1, 1]


_FLOWS = 8
_SCENES = 8
# People come and go at the edge of the picture. If they appear and vanish in the midst of it, a
# track that has lost one takes the next, so tight gates and short memory look too good.
_OUTLASTING = 4.0
_FRAMES = 300
_LONGEST_LIFE = 4 * _FRAMES
_USUAL_RATES = {Geometry.BOX: 30.0, Geometry.CUBOID: 10.0, Geometry.POINT: 10.0}
# A uniform spread that has a given standard deviation.
_SPREAD = math.sqrt(3)


def fit_scenes(truths: list[Sequence]) -> tuple[Scene, ...]:
    """A long scene for each sequence or, where there are many, for those of like density."""
    objects = [each for truth in truths if len(each := Targets(truth).truth)]
    objects.sort(key=lambda truth: len(truth) / truth.length)
    scenes = []
    for places in np.array_split(np.arange(len(objects)), min(len(objects), _SCENES)):
        alike = [objects[place] for place in places]
        more = f" and {len(alike) - 1} more" if len(alike) > 1 else ""
        outlasting = _OUTLASTING if alike[0].geometry is Geometry.BOX else 1.0
        scene = fit_scene(alike, f"like {alike[0].name or 'the footage'}{more}", outlasting)
        frames = np.clip(sum(truth.length for truth in alike), _FRAMES, _LONGEST_LIFE)
        scenes.append(scene.but(duration=frames / scene.frame_rate))
    return tuple(scenes)


def fit_scene(truths: list[Sequence], name: str, outlasting: float = 1.0) -> Scene:
    """One scene like all these sequences, with a flow for each group of like objects.

    Motion is matched frame for frame, at the frame rate of the sequence with the most rows.
    Objects live ``outlasting`` times as long as the real ones were in view.
    """
    everyone = [targets for truth in truths if len(targets := Targets(truth).renumbered())]
    main = max(everyone, key=len).truth
    rate = main.frame_rate or _USUAL_RATES[main.geometry]
    camera = _camera([targets.truth for targets in everyone], main)
    turns = [camera_turns(targets, camera.focal_length) for targets in everyone]
    parts = [
        journeys(targets, each, camera, max(round(rate), 1))
        for targets, each in zip(everyone, turns, strict=True)
    ]
    objects = Journeys(*map(np.concatenate, zip(*parts, strict=True)))
    frames = sum(truth.length for truth in truths)

    driving = 0.0
    if main.geometry is Geometry.CUBOID:
        driving = -float(np.median(objects.velocity.imag))
    numbers, groups = np.unique(_cluster(objects), return_inverse=True)
    sway = fit_sway(everyone, turns, rate, camera.focal_length)
    scene = Scene.parse(
        {
            "name": name,
            "geometry": main.geometry,
            "duration": _FRAMES / rate,
            "frame_rate": rate,
            "camera_motion": 1.0 if sway else 0.0,
            "gives_warps": main.warps is not None,
            "camera": dict(camera) | sway | {"speed": driving * rate},
            "flows": [
                _flow(Journeys(*(each[groups == group] for each in objects)), frames, rate, driving)
                for group in range(len(numbers))
            ],
        },
        "the fitted scene",
    )
    flows = [flow.but(lifetime=flow.lifetime * outlasting) for flow in scene.flows]
    starts = np.cumsum([0, *(len(each.rows) for each in parts)])
    rows = [groups[start + each.truth.ids] for start, each in zip(starts, everyone, strict=False)]
    return with_traffic_of(scene.but(flows=flows), everyone, np.concatenate(rows), frames)


def _camera(truths: list[Sequence], main: Sequence) -> Camera:
    weights = [len(truth) for truth in truths]
    height, horizon = np.average([mounting(truth) for truth in truths], 0, weights)
    usual = Camera(height=height, horizon=horizon)
    if main.geometry is Geometry.BOX:
        width, rows = np.maximum(np.ceil(view_of(main)[1]), 1).astype(int).tolist()
        focal_length = usual.focal_length * width / usual.image_size[0]
        # Nobody is annotated who is much smaller than the smallest.
        least = np.quantile(np.concatenate([sizes(each.boxes)[:, 1] for each in truths]), 0.01)
        reach = _MARGIN * STATURE * focal_length / max(least, 1)
        lens = {"image_size": (width, rows), "focal_length": focal_length, "range": reach}
    else:
        places = np.concatenate([in_front(truth) for truth in truths])
        widest = np.quantile(np.abs(places.real) / np.maximum(places.imag, NEAREST), 0.98)
        lens = {
            "focal_length": usual.image_size[0] / 2 / np.clip(widest, 0.3, 10),
            "range": 1.05 * places.imag.max() + 2 * NEAREST,
        }
    return Camera.parse(dict(usual) | lens, "the fitted camera")


def _cluster(objects: Journeys) -> Ints:
    """Halve the most varied group along its most varied feature, until there are enough."""
    depths, velocity = np.log(np.maximum(objects.place.imag, NEAREST)), objects.velocity
    usual = np.median(np.abs(velocity)) + 1e-9
    # Speeds have long tails, and the difference between standing and walking matters most.
    features = np.column_stack(
        [1.5 * depths, np.arcsinh(velocity.real / usual), np.arcsinh(velocity.imag / usual)]
    )
    groups = np.zeros(len(features), np.int64)
    for new in range(1, _FLOWS):
        scatter = np.array(
            [
                features[groups == k].var(axis=0) * objects.rows[groups == k].sum()
                for k in range(new)
            ]
        )
        group, feature = np.unravel_index(scatter.argmax(), scatter.shape)
        if scatter.max() < 1e-9:
            break
        members = groups == group
        groups[members & (features[:, feature] > features[members, feature].mean())] = new
    return groups


def _flow(objects: Journeys, frames: int, rate: float, driving: float) -> dict[str, Any]:
    def mean(values: Any) -> Any:
        return np.average(values, weights=objects.rows)

    def spread(values: Floats) -> float:
        return _SPREAD * math.sqrt(mean((values - mean(values)) ** 2))

    def share(values: Floats, most: float = 1.0) -> float:
        return min(spread(values) / max(float(mean(values)), 1e-9), most)

    velocities = objects.velocity + 1j * driving
    speeds = np.abs(velocities)
    # The resultant's length gives the circular standard deviation.
    heading = mean(velocities) / max(mean(speeds), 1e-12)
    deviation = math.sqrt(-2 * math.log(np.clip(abs(heading), 1e-3, 1)))
    if objects.axis.any():
        # Parked cars have no velocity to take a heading from.
        axis = np.sqrt(mean(objects.axis))
        heading = axis if (heading * axis.conjugate()).real >= 0 else -axis
        deviation = math.sqrt(-math.log(np.clip(abs(axis), 1e-3, 1)))
    return {
        "count": objects.rows.sum() / frames,
        # Little's law, which the lives that the sequence cuts short do not bias.
        "lifetime": min(2 * objects.rows.sum() / max(objects.ends.sum(), 1), _LONGEST_LIFE) / rate,
        "lifetime_spread": share(objects.rows.astype(float)),
        "anchor": 0.5,
        "position": (mean(objects.place.real), mean(objects.place.imag)),
        "position_spread": (spread(objects.place.real), spread(objects.place.imag)),
        "heading": math.degrees(np.angle(heading)),
        "heading_spread": min(_SPREAD * math.degrees(deviation), 180.0),
        "speed": mean(speeds) * rate,
        "speed_spread": share(speeds),
        "size": [max(mean(each), 0.01) for each in (objects.length, objects.width, objects.height)],
        "size_spread": share(objects.length, 0.3),
        "turning": math.degrees(2 * mean(objects.turning) * rate),
    }
