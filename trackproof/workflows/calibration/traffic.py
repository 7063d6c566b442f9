"""How the objects and the camera of real annotations move, in a scene's terms."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Y2, Geometry, Y, Z, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.simulator.camera import Camera
from trackproof.simulator.pieces import Complexes
from trackproof.simulator.scene import PEDESTRIAN
from trackproof.simulator.shapes import Shapes, wrapped
from trackproof.simulator.subjects import Subjects, on_ground, view_of

# A box does not tell its distance, so its object is taken to be this tall. Any height would give
# the same boxes.
STATURE = PEDESTRIAN[2]
_FEWEST_WITNESSES = 3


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


def in_front(truth: Sequence) -> Complexes:
    """Cuboids' and points' places. Those behind the sensor are mirrored, to be in view."""
    boxes = truth.boxes
    # Nothing says which way is up for points in space; the ground is where they spread.
    if boxes.shape[1] == Z + 1 and boxes[:, Y].std() > boxes[:, Z].std():
        boxes = boxes[:, :Z]
    places = on_ground(boxes)
    return places.real + 1j * np.abs(places.imag)


def camera_turns(subjects: Subjects, focal_length: float) -> Complexes:
    """For each frame, radians that the camera turned rightwards plus ``i`` times downwards.

    They come from the warps if there are any, else from what most objects do at once.
    """
    truth, (now, before) = subjects.truth, subjects.pairs_apart(1)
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


def journeys(subjects: Subjects, turns: Complexes, camera: Camera, second: int) -> Journeys:
    """``turns`` are the camera's, and ``second`` is the number of frames in one."""
    truth = subjects.truth
    steps, extents = truth.frames - truth.first_frame, np.abs(sizes(truth.boxes))
    now, before = subjects.pairs_apart(1)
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
    later, earlier = subjects.pairs_apart(second)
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
