"""The compiled pinhole projection."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.geometry import X1, X2, Y1, Y2
from trackproof.simulator.pieces import Complexes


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
