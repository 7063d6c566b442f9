"""A Kalman tracker in real time that reports velocity, acceleration and covariance."""

import math
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, CUBOID_COLUMNS, Geometry, X, Y, Z, positions
from trackproof.core.protocol import NO_ROW, Detections, Tracks, VelocityFrame
from trackproof.trackers.assembled import Design, Use
from trackproof.trackers.configured import ConfiguredTracker, Range, SearchSpace, TrackerSettings
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.motion import (
    FIRST_SIZE,
    SECOND_SIZE,
    Axis,
    Motion,
    Shape,
    correct_velocities,
    locate,
    read_estimates,
)
from trackproof.trackers.parts.stage import Affinity, Among, Stage
from trackproof.trackers.parts.step import STATE, STATE_BYTES

_LONGEST_STEP = 1e10
_IN_METRES = {
    "measurement_std": 0.3,
    "process_std": 3.0,
    "initial_velocity_std": 15.0,
    "initial_acceleration_std": 5.0,
}
_IN_BOX_SIZES = _IN_METRES | {"measurement_std": 0.08, "initial_velocity_std": 5.0}


class KinematicSettings(TrackerSettings):
    """The parameters of ``kinematic``.

    Lengths are in the detections' own unit, or in box sizes where ``relative`` applies. Noise that
    is left out gets a default for road traffic in metres, or for people in boxes.

    Attributes:
        geometry: The shapes to give it. Left out, it gets simulated boxes, and data as it is.
        order: 1 for constant velocity, 2 for constant acceleration.
        measurement_std: A detection's standard deviation on each axis.
        process_std: How far the highest derivative drifts in one second: the root of the white
            noise's spectral density. More follows manoeuvres sooner, and smooths less.
        relative: For 2D boxes, measure noise in widths along x and in heights along y.
        gate: The largest squared Mahalanobis distance, in position, of a match.
        frame_rate: Frames a second, where detections have no time stamps.
        min_hits: The detections in a row before a track is reported.
        max_age: The misses in a row that a reported track survives.
        coast: The misses in a row through which it is still reported, at its prediction.
        min_score: Detections below this are ignored.
        per_class: Match only within a class.
        camera_motion: For cuboids and points, take out the sensor's motion; velocities are then
            over the ground. True insists on poses, and "auto" uses those that come.
        velocity_std: The standard deviation of the detections' velocities, which are ignored
            unless it is given.
    """

    geometry: Geometry = Geometry.BOX
    order: Literal[1, 2] = 2
    measurement_std: PositiveFloat | None = None
    process_std: PositiveFloat | None = None
    initial_velocity_std: PositiveFloat | None = None
    initial_acceleration_std: PositiveFloat | None = None
    relative: bool = True
    gate: PositiveFloat = 20.0
    frame_rate: PositiveFloat = 30.0
    min_hits: PositiveInt = 2
    max_age: NonNegativeInt = 10
    coast: NonNegativeInt = 0
    min_score: float | None = None
    per_class: bool = False
    camera_motion: Use = "auto"
    velocity_std: PositiveFloat | None = None

    search_space: ClassVar[SearchSpace] = {
        "order": [1, 2],
        "measurement_std": Range(0.03, 1.0, log=True),
        "process_std": Range(0.1, 10.0, log=True),
        "gate": Range(6.0, 40.0, log=True),
        "min_hits": Range(1, 5),
        "max_age": Range(2, 60, log=True),
    }

    def design(self) -> Design:
        return _design(self, self.geometry.columns)


@lru_cache(maxsize=64)
def _design(settings: KinematicSettings, columns: int) -> Design:
    min_score = -math.inf if settings.min_score is None else settings.min_score
    motion = _motion(settings, columns)
    established = Stage(
        affinity=Affinity.LIKELIHOOD,
        threshold=0,
        among=Among.ESTABLISHED,
        min_score=min_score,
        per_class=settings.per_class,
        gate=settings.gate,
        gated_axes=sum(axis.order > 0 for axis in motion.axes),
    )
    return Design(
        motion=motion,
        camera_motion=columns != BOX_COLUMNS and settings.camera_motion,
        stages=(established, established.but(among=Among.TENTATIVE)),
        life_cycle=LifeCycle(
            min_hits=settings.min_hits,
            max_misses=settings.max_age,
            birth_score=min_score,
            coast=settings.coast,
            grace_steps=settings.min_hits - 1,
            drop_tentative=True,
        ),
    )


def _motion(settings: KinematicSettings, columns: int) -> Motion:
    defaults = _IN_BOX_SIZES if columns == BOX_COLUMNS else _IN_METRES
    noise = {name: getattr(settings, name) or value for name, value in defaults.items()}
    spread = noise["measurement_std"]
    moving = Axis(
        measurement_std=spread,
        initial_std=spread,
        initial_velocity_std=noise["initial_velocity_std"],
        initial_acceleration_std=noise["initial_acceleration_std"] if settings.order == 2 else 0,
        drift_std=noise["process_std"],
        order=settings.order,
    )
    # Sizes and headings wander quickly enough to follow their measurements within a few frames.
    wandering = Axis(measurement_std=spread, initial_std=spread, drift_std=4 * spread)
    if columns == CUBOID_COLUMNS:
        return Motion(shape=Shape.CUBOID, axes=(moving,) * 3 + (wandering,) * 4)
    if columns != BOX_COLUMNS:
        return Motion(shape=Shape.POINT, axes=(moving,) * columns)
    axes = (moving, moving, wandering, wandering)
    if not settings.relative:
        if settings.measurement_std is None or settings.process_std is None:
            raise InputError("with relative=false, give measurement_std and process_std in pixels")
        return Motion(shape=Shape.WIDTH_HEIGHT, axes=axes)
    sizes = (FIRST_SIZE, SECOND_SIZE) * 2
    relative = (axis.but(relative_to=size) for axis, size in zip(axes, sizes, strict=True))
    return Motion(shape=Shape.WIDTH_HEIGHT, axes=tuple(relative))


class Kinematic(ConfiguredTracker):
    """Filters points, boxes or cuboids over real time steps, and matches by likelihood."""

    settings_type = KinematicSettings
    settings: KinematicSettings

    @property
    def takes_any_geometry(self) -> bool:
        return "geometry" not in self.settings.model_fields_set

    @property
    def velocity_frame(self) -> VelocityFrame:
        """It depends on whether poses came, so read it after a run."""
        return "sensor" if self._pose is None else "ground"

    def reset(self) -> None:
        super().reset()
        self._time: float | None = None
        self._has_tracked = False
        self._pose: Floats | None = None

    def step(self, detections: Detections, /) -> Tracks:
        count, columns = detections.boxes.shape
        if count and not self._has_tracked:
            self._adopt(_design(self.settings, columns))
            self._has_tracked = True
        frame_time = 1 / self.settings.frame_rate
        time, previous = detections.time, self._time
        dt = frame_time if time is None or previous is None else time - previous
        if not 0 <= dt <= _LONGEST_STEP:
            raise InputError(
                f"the time stamp went from {previous} to {time}; it must be seconds, in order"
            )
        self._time_step = dt
        tracks = super().step(detections)
        self._time = time
        if self.settings.velocity_std and detections.velocities is not None and count:
            assert tracks.rows is not None
            measured = self._measured_velocities(detections, tracks.rows, dt)
            motion = self._store[:STATE_BYTES].view(STATE)[0]["design"]["motion"]
            correct_velocities(self.table, motion, measured, self.settings.velocity_std)
            locate(self.table, motion, tracks.boxes)
        if detections.pose is not None and "pose" in self.inputs:
            self._pose = detections.pose.copy()
        order, dimensions = self.settings.order, self.design.stages[0].gated_axes
        tracks.velocities, accelerations, tracks.covariances = read_estimates(
            self.table, dimensions, order, frame_time if time is None else 1.0
        )
        tracks.accelerations = accelerations if order == 2 else None
        return tracks

    def _measured_velocities(self, detections: Detections, rows: Ints, dt: float) -> Floats:
        """That of each track's detection, per second and in the filter's frame; else NaN."""
        assert detections.velocities is not None
        places, velocities = positions(detections.boxes), detections.velocities
        if velocities.shape[1] == 2 and detections.geometry is Geometry.CUBOID:
            velocities = np.insert(velocities, 1, np.nan, axis=1)
        if velocities.shape != places.shape:
            raise InputError(f"each detection needs a velocity of {places.shape[1]} numbers")
        if detections.pose is not None and "pose" in self.inputs:
            if self._pose is None or dt == 0:
                return np.full((len(rows), places.shape[1]), np.nan)
            # Add how fast a point that rides with the sensor, at each place, moves over the ground.
            # A step back and a step on, as if the platform went on as it just did.
            step = np.linalg.solve(detections.pose, self._pose)
            rate = (np.linalg.inv(step) - step) / (2 * dt)
            axes = [X, Z] if places.shape[1] == 2 else [X, Y, Z]
            velocities = velocities + places @ rate[axes][:, axes].T + rate[axes, 3]
        return np.where(rows[:, None] == NO_ROW, np.nan, velocities[rows])
