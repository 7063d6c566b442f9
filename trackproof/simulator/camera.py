"""The pinhole camera: where it is, how it moves, and what it projects."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.geometry import X1, X2, Y1, Y2
from trackproof.core.settings import Settings
from trackproof.simulator.motion import Complexes


@kernel
def project(
    ground: Complexes,
    headings: Complexes,
    sizes: Floats,
    focal_length: float,
    elevation: float,
    shifts: Complexes,
    steps: Ints,
) -> tuple[Complexes, Floats]:
    """Objects' centres ``u + iv`` in the image with two derivatives, and their ``(N, 4)`` boxes.

    Args:
        ground: ``(3, N)`` places ``x + iz``, velocities and accelerations.
        headings: Unit vectors.
        sizes: ``(N, 3)`` lengths, widths and heights.
        elevation: The camera's height above the ground.
        shifts: ``(3, frames)``: the principal point, and its two derivatives.
        steps: Each row's frame.
    """
    image, boxes = np.empty((3, len(steps)), np.complex128), np.empty((len(steps), 4))
    for n in range(len(steps)):
        length, width, height = sizes[n, 0], sizes[n, 1], sizes[n, 2]
        place, velocity, acceleration = ground[0, n], ground[1, n], ground[2, n]
        nearness = 1 / place.imag
        # Leibniz's rule on (ray * depth), solved for each derivative of the ray in turn.
        ray = complex(place.real, elevation - height / 2) * nearness
        rate = (velocity.real - ray * velocity.imag) * nearness
        change = acceleration.real - ray * acceleration.imag - rate * (2 * velocity.imag)
        image[0, n] = centre = ray * focal_length + shifts[0, steps[n]]
        image[1, n] = rate * focal_length + shifts[1, steps[n]]
        image[2, n] = change * (nearness * focal_length) + shifts[2, steps[n]]

        cos, sin, scale = headings[n].real, headings[n].imag, focal_length * nearness / 2
        across = (length * abs(cos - sin * ray.real) + width * abs(sin + cos * ray.real)) * scale
        deep = length * abs(sin) + width * abs(cos)
        upright = (height + deep * elevation * nearness) * scale
        boxes[n, X1], boxes[n, X2] = centre.real - across, centre.real + across
        boxes[n, Y1], boxes[n, Y2] = centre.imag - upright, centre.imag + upright
    return image, boxes


NEAREST = 1.5
# Radians a second of the tremors that make up a shake. No two share a period.
TREMORS = 2 * math.pi * np.array([0.7, 1.13, 1.9])


class Camera(Settings):
    """A pinhole camera above the origin that looks along ``z``. Only what it sees is annotated.

    Attributes:
        height: Metres above the ground.
        focal_length: In pixels.
        horizon: The horizon's row, as a share of the image's height; negative looks further down.
        range: How far it sees, in metres.
        speed: How fast it drives along ``z``, in m/s.
        pan: Degrees that it sweeps to either side, at a ``camera_motion`` of 1.
        pan_period: Seconds for a sweep there and back.
        shake: The standard deviation of its tremor in degrees, at a ``camera_motion`` of 1.
    """

    image_size: tuple[PositiveInt, PositiveInt] = (1920, 1080)
    height: NonNegativeFloat = 4.0
    focal_length: PositiveFloat = 1400.0
    horizon: float = 0.25
    range: PositiveFloat = 80.0
    speed: float = 0.0
    pan: NonNegativeFloat = 12.0
    pan_period: PositiveFloat = 8.0
    shake: NonNegativeFloat = 0.15


@dataclass(frozen=True)
class Gaze:
    """Where the camera points in each frame: radians rightwards plus ``i`` radians downwards.

    ``angles`` is ``(3, frames)``: the angle and its two derivatives.
    """

    angles: Complexes

    @classmethod
    def draw(cls, camera: Camera, amount: float, times: Floats, rng: np.random.Generator) -> Self:
        """A sweep and a tremor, each of random phase."""
        tremor = camera.shake * math.sqrt(2 / len(TREMORS))
        omegas = np.concatenate([[2 * math.pi / camera.pan_period], TREMORS, TREMORS])
        degrees = np.array([camera.pan, *[tremor] * len(TREMORS), *[1j * tremor] * len(TREMORS)])
        weights = degrees * math.radians(amount)
        phases = times[:, None] * omegas + 2 * math.pi * rng.random(len(omegas))
        sin, cos = np.sin(phases), np.cos(phases)
        rates = weights * omegas
        return cls(np.array([sin @ weights, cos @ rates, -sin @ (rates * omegas)]))

    def turn(self, ground: Complexes, steps: Ints) -> tuple[Complexes, Complexes]:
        """``(3, N)`` ground points and derivatives in the turning frame, and each one's turn."""
        turns = np.exp(1j * self.angles[0].real)[steps]
        rate, change = 1j * self.angles[1].real[steps], 1j * self.angles[2].real[steps]
        position, velocity, acceleration = ground
        turned = [
            position,
            velocity + rate * position,
            acceleration + 2 * rate * velocity + (change + rate * rate) * position,
        ]
        return np.array(turned) * turns, turns

    def image_warps(self, focal_length: float) -> Floats:
        """For each frame, the shift of the image since the frame before."""
        return _warps(
            np.ones(self.angles.shape[1], complex), -focal_length * _steps(self.angles[0])
        )

    def ground_warps(self, driven: Floats) -> Floats:
        """The same for the ground ``(x, z)``, under a camera that has ``driven`` these metres."""
        yaw = self.angles[0].real
        return _warps(np.exp(1j * _steps(yaw)), -1j * np.exp(1j * yaw) * _steps(driven))


def _steps(values: NDArray[Any]) -> NDArray[Any]:
    return np.diff(values, prepend=values[:1])


def _warps(turns: Complexes, shifts: Complexes) -> Floats:
    rows = [[turns.real, -turns.imag, shifts.real], [turns.imag, turns.real, shifts.imag]]
    return np.array(rows).transpose(2, 0, 1)
