"""The motion model: a Kalman filter for each axis of a shape.

Where noise is independent between axes, as in all the published trackers, the full filter falls
apart into these, and needs no matrix inverse. A derivative with no variance stays zero, so one
filter serves constant position, velocity and acceleration.
"""

import math
from enum import IntEnum
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from trackproof.core.arrays import Floats
from trackproof.core.compiled import kernel, lean_kernel
from trackproof.core.geometry import X1, X2, Y1, Y2, YAW, Geometry, X, Y, Z
from trackproof.core.settings import Settings
from trackproof.trackers.parts.table import MAX_AXES, Record, Table, record_type

ABSOLUTE = -1
# A box's axes are its centre, X and Y, and these two.
FIRST_SIZE, SECOND_SIZE = 2, 3
_LEAST_SIZE = 1e-6


class Shape(IntEnum):
    """What the axes of the filter are."""

    POINT = 0
    CUBOID = 1
    WIDTH_HEIGHT = 2
    ASPECT_HEIGHT = 3
    AREA_ASPECT = 4


class Axis(Settings):
    """The noise on one axis, as standard deviations.

    Attributes:
        initial_std: Of a new track's position; likewise for its velocity and acceleration.
        step_std: Added to the position in each step, however long; likewise to the velocity.
        drift_std: Continuous white noise on derivative ``order``: its spread after unit time.
        relative_to: The axis whose value multiplies all of the above, or ``ABSOLUTE``.
        is_size: Whether the value stops changing while a track is lost, and short of zero.
    """

    measurement_std: PositiveFloat
    initial_std: NonNegativeFloat
    initial_velocity_std: NonNegativeFloat = 0
    initial_acceleration_std: NonNegativeFloat = 0
    step_std: NonNegativeFloat = 0
    step_velocity_std: NonNegativeFloat = 0
    drift_std: NonNegativeFloat = 0
    order: int = Field(default=0, ge=0, le=2)
    relative_to: int = Field(default=ABSOLUTE, ge=ABSOLUTE, lt=MAX_AXES)
    is_size: bool = False


class Motion(Settings):
    """A shape and the noise on each of its axes."""

    shape: Shape
    axes: tuple[Axis, ...]

    @property
    def axis_count(self) -> int:
        return len(self.axes)

    @property
    def geometry(self) -> Geometry:
        others = {Shape.POINT: Geometry.POINT, Shape.CUBOID: Geometry.CUBOID}
        return others.get(self.shape, Geometry.BOX)

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        allowed = (2, 3) if self.shape is Shape.POINT else (self.geometry.columns,)
        if self.axis_count not in allowed:
            raise ValueError(f"a {self.geometry} cannot have {self.axis_count} axes")
        return self


AXIS = record_type(
    floats="measurement_std initial_std initial_velocity_std initial_acceleration_std "
    "step_std step_velocity_std drift_std",
    integers="order relative_to is_size",
)
MOTION = record_type(("axes", AXIS, (MAX_AXES,)), integers="shape axis_count")


@lean_kernel
def measure(boxes: Floats, motion: Record, measured: Floats) -> None:
    """Write shapes to ``measured``, on the filter's axes."""
    for i in range(len(boxes)):
        if motion.shape == Shape.POINT or motion.shape == Shape.CUBOID:
            for k in range(boxes.shape[1]):
                measured[i, k] = boxes[i, k]
            continue
        width = max(boxes[i, X2] - boxes[i, X1], _LEAST_SIZE)
        height = max(boxes[i, Y2] - boxes[i, Y1], _LEAST_SIZE)
        first, second = width, height
        if motion.shape == Shape.ASPECT_HEIGHT:
            first = width / height
        elif motion.shape == Shape.AREA_ASPECT:
            first, second = width * height, width / height
        measured[i, X] = (boxes[i, X1] + boxes[i, X2]) / 2
        measured[i, Y] = (boxes[i, Y1] + boxes[i, Y2]) / 2
        measured[i, FIRST_SIZE], measured[i, SECOND_SIZE] = first, second


@lean_kernel
def locate(tracks: Table, motion: Record, boxes: Floats) -> None:
    """Write to ``boxes`` where the filter has each track: the inverse of ``measure``."""
    for i in range(len(tracks)):
        axes = tracks[i].axes
        if motion.shape == Shape.POINT or motion.shape == Shape.CUBOID:
            for k in range(motion.axis_count):
                boxes[i, k] = axes[k].position
            continue
        first = max(axes[FIRST_SIZE].position, 0.0)
        second = max(axes[SECOND_SIZE].position, 0.0)
        width, height = first, second
        if motion.shape == Shape.ASPECT_HEIGHT:
            width = first * second
        elif motion.shape == Shape.AREA_ASPECT:
            width = math.sqrt(first * second)
            height = first / width if width > 0.0 else 0.0
        boxes[i, X1], boxes[i, X2] = axes[X].position - width / 2, axes[X].position + width / 2
        boxes[i, Y1], boxes[i, Y2] = axes[Y].position - height / 2, axes[Y].position + height / 2


@kernel
def _unit(track: Record, axis: Record) -> float:
    if axis.relative_to == ABSOLUTE:
        return 1.0
    size: float = track.axes[axis.relative_to].position
    return max(size, _LEAST_SIZE)


@kernel
def measurement_variance(track: Record, axis: Record) -> float:
    variance: float = (axis.measurement_std * _unit(track, axis)) ** 2
    return variance


@kernel
def start(track: Record, measured: Floats, row: int, motion: Record) -> None:
    """Begin a track's filter at rest on ``measured[row]``."""
    for k in range(motion.axis_count):
        track.axes[k].position = measured[row, k]
    for k in range(motion.axis_count):
        state, axis = track.axes[k], motion.axes[k]
        unit = _unit(track, axis)
        state.velocity = state.acceleration = state.pv = state.pa = state.va = 0.0
        state.pp = (axis.initial_std * unit) ** 2
        state.vv = (axis.initial_velocity_std * unit) ** 2
        state.aa = (axis.initial_acceleration_std * unit) ** 2


@lean_kernel
def predict(tracks: Table, motion: Record, dt: float) -> None:
    """Move every track on by ``dt``."""
    for track in tracks:
        for k in range(motion.axis_count):
            state, axis = track.axes[k], motion.axes[k]
            if axis.is_size and (track.misses > 0 or state.position + state.velocity * dt <= 0.0):
                state.velocity = 0.0
            unit = _unit(track, axis)
            _advance(state, dt)
            state.pp += (axis.step_std * unit) ** 2
            state.vv += (axis.step_velocity_std * unit) ** 2
            if axis.drift_std > 0.0:
                _add_drift(state, axis.order, (axis.drift_std * unit) ** 2, dt)
        if motion.shape == Shape.CUBOID:
            track.axes[YAW].position = _wrap(track.axes[YAW].position)


@kernel
def _advance(state: Record, dt: float) -> None:
    """x = F x and P = F P F', for constant acceleration."""
    half = dt * dt / 2
    state.position += state.velocity * dt + state.acceleration * half
    state.velocity += state.acceleration * dt
    pp = state.pp + state.pv * dt + state.pa * half
    pv = state.pv + state.vv * dt + state.va * half
    state.pa += state.va * dt + state.aa * half
    state.pp = pp + pv * dt + state.pa * half
    state.pv = pv + state.pa * dt
    state.vv += (2 * state.va + state.aa * dt) * dt
    state.va += state.aa * dt


@kernel
def _add_drift(state: Record, order: int, density: float, dt: float) -> None:
    """Integrate white noise over a step (Bar-Shalom, Li and Kirubarajan 2001, section 6.2)."""
    gained = density * dt
    if order == 0:
        state.pp += gained
    elif order == 1:
        state.pp += gained * dt**2 / 3
        state.pv += gained * dt / 2
        state.vv += gained
    else:
        state.pp += gained * dt**4 / 20
        state.pv += gained * dt**3 / 8
        state.pa += gained * dt**2 / 6
        state.vv += gained * dt**2 / 3
        state.va += gained * dt / 2
        state.aa += gained


@lean_kernel
def correct(track: Record, measured: Floats, row: int, motion: Record) -> None:
    """Update a track's filter with ``measured[row]``."""
    for k in range(motion.axis_count):
        state, value = track.axes[k], measured[row, k]
        is_heading = motion.shape == Shape.CUBOID and k == YAW
        if is_heading:
            value = _wrap(value)
            state.position = _aligned(state.position, value)
        _observe(state, value, measurement_variance(track, motion.axes[k]))
        if is_heading:
            state.position = _wrap(state.position)


@lean_kernel
def _observe(state: Record, position: float, noise: float) -> None:
    """The Kalman update of one axis, by a position that was measured with this variance."""
    weight = 1.0 / (state.pp + noise)
    pull = (position - state.position) * weight
    state.position += state.pp * pull
    state.velocity += state.pv * pull
    state.acceleration += state.pa * pull
    state.vv -= state.pv * state.pv * weight
    state.va -= state.pv * state.pa * weight
    state.aa -= state.pa * state.pa * weight
    state.pp *= noise * weight
    state.pv *= noise * weight
    state.pa *= noise * weight


@kernel
def _wrap(angle: float) -> float:
    return angle - 2 * math.pi * math.floor((angle + math.pi) / (2 * math.pi))


@kernel
def _aligned(heading: float, measured: float) -> float:
    """Turn a heading by half turns to face a measured one: detectors confuse front and back."""
    if math.pi / 2 < abs(measured - heading) < 3 * math.pi / 2:
        heading = _wrap(heading + math.pi)
    if abs(measured - heading) >= 3 * math.pi / 2:
        heading += 2 * math.pi if measured > 0.0 else -2 * math.pi
    return heading


@lean_kernel
def follow_camera(tracks: Table, motion: Record, warp: Floats) -> None:
    """Carry 2D boxes through the camera's ``(2, 3)`` warp. Their variances stay as they are."""
    xx, xy, shift_x = warp[X, 0], warp[X, 1], warp[X, 2]
    yx, yy, shift_y = warp[Y, 0], warp[Y, 1], warp[Y, 2]
    zoom = math.sqrt(abs(xx * yy - xy * yx))
    first, second = zoom, zoom
    if motion.shape == Shape.ASPECT_HEIGHT:
        first = 1.0
    elif motion.shape == Shape.AREA_ASPECT:
        first, second = zoom * zoom, 1.0
    for track in tracks:
        x, y = track.axes[X], track.axes[Y]
        x.position, y.position = (
            xx * x.position + xy * y.position + shift_x,
            yx * x.position + yy * y.position + shift_y,
        )
        x.velocity, y.velocity = (
            xx * x.velocity + xy * y.velocity,
            yx * x.velocity + yy * y.velocity,
        )
        track.axes[FIRST_SIZE].position *= first
        track.axes[SECOND_SIZE].position *= second


@lean_kernel
def follow_platform(tracks: Table, motion: Record, before: Floats, pose: Floats) -> None:
    """Carry cuboids or points from the sensor's frame at one ``(4, 4)`` pose to that at the next.

    Velocities then stay relative to the ground. Variances stay as they are, which is exact where
    the axes have the same noise. Points of two axes are ``x, z``.
    """
    flat = motion.axis_count == 2
    for track in tracks:
        x, y, z = track.axes[X], track.axes[Y], track.axes[Y if flat else Z]
        up = 0.0 if flat else 1.0
        place = _carried(before, pose, x.position, up * y.position, z.position, 1.0)
        rate = _carried(before, pose, x.velocity, up * y.velocity, z.velocity, 0.0)
        change = _carried(before, pose, x.acceleration, up * y.acceleration, z.acceleration, 0.0)
        # In this order, since z is the same record as y where there are two axes.
        x.position, y.position, z.position = place
        x.velocity, y.velocity, z.velocity = rate
        x.acceleration, y.acceleration, z.acceleration = change
        if motion.shape == Shape.CUBOID:
            yaw = track.axes[YAW].position
            along = _carried(before, pose, math.cos(yaw), 0.0, -math.sin(yaw), 0.0)
            track.axes[YAW].position = _wrap(math.atan2(-along[Z], along[X]))


@lean_kernel
def _carried(
    before: Floats, pose: Floats, x: float, y: float, z: float, w: float
) -> tuple[float, float, float]:
    """``inv(pose) @ before @ (x, y, z, w)``, where ``w`` is 1 for a place and 0 for a direction."""
    a = before[X, X] * x + before[X, Y] * y + before[X, Z] * z + (before[X, 3] - pose[X, 3]) * w
    b = before[Y, X] * x + before[Y, Y] * y + before[Y, Z] * z + (before[Y, 3] - pose[Y, 3]) * w
    c = before[Z, X] * x + before[Z, Y] * y + before[Z, Z] * z + (before[Z, 3] - pose[Z, 3]) * w
    return (
        pose[X, X] * a + pose[Y, X] * b + pose[Z, X] * c,
        pose[X, Y] * a + pose[Y, Y] * b + pose[Z, Y] * c,
        pose[X, Z] * a + pose[Y, Z] * b + pose[Z, Z] * c,
    )


@kernel
def correct_velocities(tracks: Table, motion: Record, measured: Floats, std: float) -> None:
    """Update each track with row ``i`` of ``measured``, on every axis where that is not NaN."""
    for i in range(len(tracks)):
        for k in range(measured.shape[1]):
            state = tracks[i].axes[k]
            if math.isfinite(measured[i, k]):
                noise = (std * _unit(tracks[i], motion.axes[k])) ** 2
                _exchange(state)
                _observe(state, measured[i, k], noise)
                _exchange(state)


@lean_kernel
def _exchange(state: Record) -> None:
    """Put the velocity in the position's place, and the position in the velocity's."""
    state.position, state.velocity = state.velocity, state.position
    state.pp, state.vv, state.pa, state.va = state.vv, state.pp, state.va, state.pa


@kernel
def read_estimates(
    tracks: Table, dimensions: int, order: int, time_unit: float
) -> tuple[Floats, Floats, Floats]:
    """Velocities, accelerations and covariances of the first ``dimensions`` axes.

    They are as ``Tracks`` holds them, up to derivative ``order``, and per ``time_unit`` seconds.
    """
    velocities = np.empty((len(tracks), dimensions))
    accelerations = np.empty((len(tracks), dimensions))
    size = (order + 1) * dimensions
    covariances = np.zeros((len(tracks), size, size))
    for i in range(len(tracks)):
        for p in range(dimensions):
            state, v, a = tracks[i].axes[p], p + dimensions, p + 2 * dimensions
            velocities[i, p] = state.velocity * time_unit
            accelerations[i, p] = state.acceleration * time_unit**2
            covariances[i, p, p] = state.pp
            covariances[i, p, v] = covariances[i, v, p] = state.pv * time_unit
            covariances[i, v, v] = state.vv * time_unit**2
            if order == 2:
                covariances[i, p, a] = covariances[i, a, p] = state.pa * time_unit**2
                covariances[i, v, a] = covariances[i, a, v] = state.va * time_unit**3
                covariances[i, a, a] = state.aa * time_unit**4
    return velocities, accelerations, covariances
