"""How the sensor's own motion shifts everything that it sees.

A camera is an array: for each way (forwards or backwards), frame and axis, the shift into that
frame or out of it, as an affine function of position. One of no frames stands still.
"""

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.chains import Chains, FilledChains, runs
from trackproof.trackers.hindsight.observations import GROUND_FIRST, Observations

FORWARDS, BACKWARDS = range(2)
_LEAST_LINKS, _LEAST_LENGTH, _ROUNDS = 30, 4, 5
# An object keeps its own velocity for this long.
_STEADY_SECONDS = 2.0
# A frame's shift, and its zoom or turn, are held towards none by the weight of so many objects.
_SHIFT_PRIOR, _TURN_PRIOR = 0.5, 2.0
# The camera moves if the others' motion explains an object's well enough to leave this share.
_UNEXPLAINED = 0.95

Complex = NDArray[np.complex128]


def still_camera(seen: Observations) -> Floats:
    return np.zeros((2, 0, seen.values.shape[1], seen.dimensions + 1))


def given_camera(detections: Sequence, seen: Observations) -> Floats | None:
    """From the warps or the poses that came with the detections, if any did."""
    if detections.warps is not None and seen.dimensions == 2:
        return _camera(detections.warps, seen, zooms=True)
    if detections.poses is None or detections.geometry is Geometry.BOX:
        return None
    poses = detections.poses
    maps = np.linalg.pinv(poses) @ np.concatenate([poses[:1], poses[:-1]])
    axes = [0, 1, 2] if detections.boxes.shape[1] == 3 else GROUND_FIRST[: seen.dimensions]
    return _camera(maps[:, axes][:, :, [*axes, 3]], seen, zooms=False)


def _camera(maps: Floats, seen: Observations, zooms: bool) -> Floats:
    """From each frame's affine map of the previous frame's positions to its own."""
    count = seen.dimensions
    square = np.tile(np.eye(count + 1), (len(maps), 1, 1))
    usable = np.abs(np.linalg.det(maps[:, :, :count])) > 1e-6
    square[usable, :count] = maps[usable]
    camera = np.zeros((2, len(maps), seen.values.shape[1], count + 1))
    for way, each in ((FORWARDS, square), (BACKWARDS, np.linalg.inv(square))):
        camera[way, :, :count] = (each - np.eye(count + 1))[:, :count]
        if zooms:
            camera[way, :, count:, count] = np.log(np.abs(np.linalg.det(each)))[:, None] / count
    return camera


def estimate_camera(
    seen: Observations, chains: Chains, looseness: Floats, jolts: list[int]
) -> Floats:
    """The shift, zoom and turn in each frame that the tracks have in common, but for ``jolts``.

    Positions on the first two axes are complex numbers, so that a zoom with a turn is one factor.
    Each object's steady velocity and each frame's map are fitted in turn, by least squares.
    """
    before, after, tracks = chains.rows[:-1], chains.rows[1:], chains.tracks[1:]
    usable = (np.diff(chains.tracks) == 0) & (seen.steps[after] - seen.steps[before] == 1)
    usable &= chains.lengths[tracks] >= _LEAST_LENGTH
    usable &= ~np.isin(seen.steps[after], jolts)
    frame_count = len(seen.times)
    if usable.sum() < max(_LEAST_LINKS, frame_count // 4):
        return still_camera(seen)
    before, after, tracks = before[usable], after[usable], tracks[usable]
    steps = seen.steps[after]
    places = seen.values[:, 0] + 1j * seen.values[:, 1]
    moves, middle = places[after] - places[before], places[before].mean()
    radius = places[before].std() or 1.0
    places = (places[before] - middle) / radius
    # Staggered, so that not every object changes its velocity in the same frame.
    pieces = runs(tracks, (steps + 7 * tracks) // seen.frames_in(_STEADY_SECONDS, _LEAST_LENGTH))
    weights = precisions = 1 / (seen.units[before] ** 2 * looseness[before])
    rest, squares = moves, np.abs(places) ** 2
    for _ in range(_ROUNDS):
        total = np.bincount(steps, weights, frame_count) + _SHIFT_PRIOR * weights.mean()
        spread = np.bincount(steps, weights * squares, frame_count) + _TURN_PRIOR * weights.mean()
        centre = _sums(steps, weights * places, frame_count)
        moved = _sums(steps, weights * rest, frame_count)
        turned = _sums(steps, weights * rest * places.conj(), frame_count)
        determinant = total * spread - np.abs(centre) ** 2
        shift = (spread * moved - centre * turned) / determinant
        factor = (total * turned - centre.conj() * moved) / determinant
        own = moves - shift[steps] - factor[steps] * places
        steady = (_sums(pieces, weights * own) / np.bincount(pieces, weights))[pieces]
        rest, errors, fitted_with = moves - steady, own - steady, weights
        misfit = np.abs(errors) ** 2 * precisions
        weights = precisions / (1 + misfit / (4 * np.median(misfit) + 1e-12))

    # Each error as it would be had its object taken no part in the fit, against that of no camera.
    reach = spread[steps] + total[steps] * squares - 2 * (centre[steps].conj() * places).real
    errors /= 1 - fitted_with * reach / determinant[steps]
    plain = moves - (_sums(pieces, moves) / np.bincount(pieces))[pieces]
    # Over a few frames, where motion outweighs jitter.
    moments = runs(pieces, steps // seen.frames_in(0.2))
    left, whole = (np.abs(_sums(moments, e * np.sqrt(precisions))).sum() for e in (errors, plain))
    if not left < _UNEXPLAINED * whole:
        return still_camera(seen)
    factor /= radius
    shift -= factor * middle
    maps = np.tile(np.eye(seen.dimensions, seen.dimensions + 1), (frame_count, 1, 1))
    maps[:, 0, 0] = maps[:, 1, 1] = 1 + factor.real
    maps[:, 0, 1], maps[:, 1, 0] = -factor.imag, factor.imag
    maps[:, 0, -1], maps[:, 1, -1] = shift.real, shift.imag
    return _camera(maps, seen, zooms=False)


def _sums(groups: Ints, values: Complex, count: int = 0) -> Complex:
    return np.bincount(groups, values.real, count) + 1j * np.bincount(groups, values.imag, count)


def steadied(paths: FilledChains, seen: Observations, camera: Floats) -> tuple[Floats, Floats]:
    """Each axis along the paths as a still camera would see it, and what the camera adds."""
    values = np.stack([paths.filled(column) for column in seen.values.T])
    shifts = np.zeros_like(values)
    if camera.shape[1]:
        steps, onward = paths.steps[1:], paths.within(1)
        for axis, terms in enumerate(camera[FORWARDS].transpose(1, 2, 0)):
            moves = terms[-1][steps]
            for other in range(seen.dimensions):
                moves += terms[other][steps] * values[other, :-1]
            shifts[axis, 1:] = np.cumsum(moves * onward)
    return values - shifts, shifts
