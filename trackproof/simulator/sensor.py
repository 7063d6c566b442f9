"""The sensor and the platform that it rides on: what it sees, and its pose in each frame."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat

from trackproof.core.arrays import Bools, Floats
from trackproof.core.geometry import X, Z
from trackproof.core.settings import Settings
from trackproof.simulator.camera import Camera, Gaze
from trackproof.simulator.motion import Complexes, Trajectory

# Below this many metres a second, the direction of travel is too noisy to differentiate.
_CRAWLING = 1e-3


class Sensor(Settings):
    """A sensor that knows its pose, and need not look ahead only.

    Attributes:
        actor: The name of the actor that it rides on, which it does not see. It looks where that
            actor heads. Without one it stays with the camera.
        yaw: Degrees to the left of that heading in which it is mounted.
        field_of_view: Degrees, up to 360. By default the camera's. Boxes must be in the image too.
        range: How far it sees, in metres. By default the camera's.
    """

    actor: str | None = None
    yaw: float = 0.0
    field_of_view: Annotated[float, Field(gt=0, le=360)] | None = None
    range: PositiveFloat | None = None

    def sees(self, places: Complexes, camera: Camera) -> Bools:
        """Which places ``x + iz`` in its own frame are within its range and field of view."""
        half = math.atan(camera.image_size[0] / 2 / camera.focal_length)
        if self.field_of_view is not None:
            half = math.radians(self.field_of_view / 2)
        in_range: Bools = np.abs(places) <= (self.range or camera.range)
        return in_range & (np.abs(np.angle(places * -1j)) <= half)


@dataclass(frozen=True)
class Platform:
    """Where the sensor is in each frame.

    Attributes:
        places: ``(3, frames)``: ``x + iz``, and its two derivatives.
        gaze: How far it is turned from ``z``.
    """

    places: Complexes
    gaze: Gaze

    @classmethod
    def driving(cls, speed: float, times: Floats, yaw: float) -> Self:
        """From the origin along ``z``, turned ``yaw`` degrees to the left."""
        places, angles = np.zeros((2, 3, len(times)), np.complex128)
        places[0], places[1], angles[0] = 1j * speed * times, 1j * speed, -math.radians(yaw)
        return cls(places, Gaze(angles))

    @classmethod
    def riding(cls, path: Trajectory, ages: Floats, yaw: float) -> Self:
        """On ``path`` at these ages, turned ``yaw`` degrees to the left of its heading."""
        (place, velocity, acceleration, jerk), headings = path.states(ages, 4)
        moving = np.abs(velocity) > _CRAWLING
        inverse = moving / np.where(moving, velocity, 1)
        # The heading is the imaginary part of log(velocity), and so are its derivatives.
        rate = acceleration * inverse
        leftwards = [
            np.unwrap(np.angle(headings)) + math.radians(yaw - 90),
            rate.imag,
            (jerk * inverse - rate * rate).imag,
        ]
        return cls(np.array([place, velocity, acceleration]), Gaze(-np.array(leftwards, complex)))


def poses_at(places: Complexes, rightwards: Floats) -> Floats:
    """The ``(N, 4, 4)`` poses of sensors at ``x + iz`` that are turned from ``z`` by radians."""
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, X, X] = poses[:, Z, Z] = np.cos(rightwards)
    poses[:, X, Z], poses[:, Z, X] = np.sin(rightwards), -np.sin(rightwards)
    poses[:, X, 3], poses[:, Z, 3] = places.real, places.imag
    return poses


def ground_warps_of(poses: Floats) -> Floats:
    """For each frame, the map of the ground ``(x, z)`` from the frame before."""
    steps = np.linalg.inv(poses) @ np.concatenate([poses[:1], poses[:-1]])
    warps: Floats = steps[:, [X, Z]][:, :, [X, Z, 3]]
    return warps
