"""Velocities and accelerations of annotated objects, relative to the sensor or to the ground."""

from itertools import accumulate

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import Geometry, X, Y, Z, positions
from trackproof.core.protocol import VelocityFrame
from trackproof.core.sequence import Sequence


def sensor_moves(sequence: Sequence) -> bool:
    """Whether the sequence says how its sensor moves, so that the two frames can differ."""
    return _uses_poses(sequence) or sequence.warps is not None


def to_world(sequence: Sequence) -> Floats:
    """For each frame, the affine map of ``geometry.positions`` into one frame that stands still.

    It comes from the poses, or else from the warps; without either the sensor stands still.
    """
    axes = positions(sequence.boxes[:0]).shape[1]
    if _uses_poses(sequence):
        assert sequence.poses is not None
        kept = [X, Y, Z, 3] if axes == 3 else [X, Z, 3]
        return sequence.poses[:, kept][:, :, kept]
    maps = np.tile(np.eye(axes + 1), (sequence.length, 1, 1))
    if sequence.warps is not None:
        plane = np.array([X, Z, 3] if axes == 3 else [X, Y, 2])
        maps[:, plane[:2, None], plane] = sequence.warps
        maps[:] = list(accumulate(np.linalg.pinv(maps), np.matmul))
    return maps


def differentiate(truth: Sequence, frame: VelocityFrame) -> tuple[Floats, Floats]:
    """Each row's velocity and acceleration, from a parabola through three rows of its object.

    They are along the sensor's axes, per second or, without time stamps, per frame. An object with
    two rows has only a velocity, and one with a single row has neither: those are NaN.
    """
    order = np.argsort(truth.ids, kind="stable")
    ids, steps = truth.ids[order], truth.frames[order] - truth.first_frame
    places = positions(truth.boxes)[order]
    maps = to_world(truth) if frame == "ground" else None
    if maps is not None:
        places = np.einsum("nij,nj->ni", maps[steps, :-1, :-1], places) + maps[steps, :-1, -1]
    stamps = truth.time_stamps
    times = (steps if stamps is None else stamps[steps])[:, None]

    first, last = ids.searchsorted(ids), ids.searchsorted(ids, side="right") - 1
    a = np.maximum(np.minimum(np.arange(len(ids)) - 1, last - 2), first)
    b, c = np.minimum(a + 1, last), np.minimum(a + 2, last)
    with np.errstate(all="ignore"):
        early = (places[b] - places[a]) / (times[b] - times[a])
        late = (places[c] - places[b]) / (times[c] - times[b])
        bend = (late - early) / (times[c] - times[a])
        slope = early + np.nan_to_num(bend) * (2 * times - times[a] - times[b])
    derivatives = np.stack([slope, 2 * bend])
    if maps is not None:
        back = np.linalg.pinv(maps[:, :-1, :-1])[steps]
        derivatives = np.einsum("nij,knj->kni", back, derivatives)
    derivatives[:, order] = np.where(np.isfinite(derivatives), derivatives, np.nan)
    return derivatives[0], derivatives[1]


def _uses_poses(sequence: Sequence) -> bool:
    """A pose says nothing of where a pixel goes."""
    return sequence.poses is not None and sequence.geometry is not Geometry.BOX
