"""Compiled piecewise motion in the ground plane, whose points are complex: ``x + iz``.

Every manoeuvre is made of pieces of one form, which has derivatives of any order::

    p(t) = origin + drift t + bend t^2 + cosine cos(w t) + sine sin(w t)
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel

Complexes: TypeAlias = NDArray[np.complex128]

# A plan's columns. The meaning of its two parameters depends on the kind.
KIND, DURATION, FIRST, SECOND = range(4)
ACCELERATE, TURN, WEAVE, SHIFT, BRAKE, RESUME = range(6)
# A piece's columns. FACING is the heading at its start, which holds while the object stands.
START, OMEGA, ORIGIN, DRIFT, BEND, COSINE, SINE, FACING = range(8)

_STANDING = 1e-18
# Below this many radians a second, a circle's centre is too far away to compute with.
_STRAIGHT = 1e-7


@kernel
def join(plans: Floats, velocities: Complexes, facings: Complexes) -> Complexes:
    """Chain each object's planned pieces from the origin, keeping position and velocity.

    Takes ``(objects, pieces, 4)`` plans, and returns ``(objects, pieces, 8)`` pieces.
    """
    pieces = np.empty((plans.shape[0], plans.shape[1], FACING + 1), np.complex128)
    for i in range(plans.shape[0]):
        start, position, velocity, facing, cruising = 0.0, 0j, velocities[i], facings[i], 0j
        for k in range(plans.shape[1]):
            kind, duration = plans[i, k, KIND], plans[i, k, DURATION]
            first, second = plans[i, k, FIRST], plans[i, k, SECOND]
            omega, drift, bend, cosine, sine = 0.0, velocity, 0j, 0j, 0j
            if kind == ACCELERATE:
                bend = facing * complex(first, second) * 0.5
            elif kind == TURN and abs(first) > _STRAIGHT:
                omega, drift, sine = first, 0j, velocity * (1 / first)
                cosine = -1j * sine
            elif kind == WEAVE:
                omega, cosine = second, -1j * facing * first
            elif kind == SHIFT:
                omega, sideways = 2 * math.pi / duration, 1j * facing * (first / duration)
                drift, sine = velocity + sideways, sideways * (-1 / omega)
            elif kind == BRAKE:
                cruising, omega, drift = velocity, math.pi / duration, velocity * 0.5
                sine = drift * (1 / omega)
            elif kind == RESUME:
                omega, drift = math.pi / duration, cruising * 0.5
                sine = drift * (-1 / omega)
            piece = pieces[i, k]
            piece[START], piece[OMEGA], piece[ORIGIN] = start, omega, position - cosine
            piece[DRIFT], piece[BEND], piece[FACING] = drift, bend, facing
            piece[COSINE], piece[SINE] = cosine, sine

            cos, sin = math.cos(omega * duration), math.sin(omega * duration)
            position += (drift + bend * duration) * duration + cosine * (cos - 1) + sine * sin
            velocity = drift + bend * (2 * duration) + (sine * cos - cosine * sin) * omega
            facing = _direction(velocity, facing)
            start += duration
    return pieces


@kernel
def evaluate(
    pieces: Complexes, objects: Ints, ages: Floats, orders: int
) -> tuple[Complexes, Complexes]:
    """Position and its derivatives as ``(orders, N)``, and the ``(N,)`` unit headings.

    Row ``n`` is object ``objects[n]``, ``ages[n]`` seconds after its start. The first and last
    pieces extend without end.
    """
    derivatives = np.empty((orders, len(ages)), np.complex128)
    headings = np.empty(len(ages), np.complex128)
    # Ages mostly come in order, so each object's search resumes where it ended.
    cursors = np.zeros(len(pieces), np.int64)
    for n in range(len(ages)):
        i = objects[n]
        k = cursors[i]
        while k > 0 and pieces[i, k, START].real > ages[n]:
            k -= 1
        while k + 1 < pieces.shape[1] and pieces[i, k + 1, START].real <= ages[n]:
            k += 1
        cursors[i] = k
        t, omega = ages[n] - pieces[i, k, START].real, pieces[i, k, OMEGA].real
        drift, bend = pieces[i, k, DRIFT], pieces[i, k, BEND]
        cosine, sine = pieces[i, k, COSINE], pieces[i, k, SINE]
        cos, sin = (math.cos(omega * t), math.sin(omega * t)) if omega else (1.0, 0.0)
        value, slope, curve = pieces[i, k, ORIGIN] + (drift + bend * t) * t, drift, bend * 2.0
        slope += curve * t
        headings[n] = _direction(slope + (sine * cos - cosine * sin) * omega, pieces[i, k, FACING])
        for order in range(orders):
            derivatives[order, n] = value + cosine * cos + sine * sin
            value, slope, curve = slope, curve, 0j
            cos, sin = -omega * sin, omega * cos
    return derivatives, headings


@kernel
def _direction(velocity: complex, otherwise: complex) -> complex:
    square = velocity.real * velocity.real + velocity.imag * velocity.imag
    return velocity * (1 / math.sqrt(square)) if square > _STANDING else otherwise
