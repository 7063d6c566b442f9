"""Analytical motion over the ground.

Every manoeuvre is made of pieces of one form, which has derivatives of any order::

    p(t) = origin + drift t + bend t^2 + cosine cos(w t) + sine sin(w t)

The ground is seen from above: ``x`` to the camera's right and ``z`` ahead of it, in metres.
Headings are in degrees, anticlockwise from ``x``; positive turns and offsets are to the left.
"""

import cmath
import math
from typing import Annotated, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat

from trackproof.core.arrays import Floats, Ints, to_array
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.core.settings import Settings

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


Plan: TypeAlias = list[tuple[int, float, float, float]]


class Straight(Settings):
    """Constant velocity for ``duration`` seconds."""

    kind: Literal["straight"] = "straight"
    duration: PositiveFloat

    def plan(self) -> Plan:
        return [(ACCELERATE, self.duration, 0.0, 0.0)]


class Accelerate(Settings):
    """Constant acceleration in m/s², ``along`` and ``across`` the heading at the start."""

    kind: Literal["accelerate"] = "accelerate"
    duration: PositiveFloat
    along: float = 0.0
    across: float = 0.0

    def plan(self) -> Plan:
        return [(ACCELERATE, self.duration, self.along, self.across)]


class Turn(Settings):
    """A coordinated turn through ``angle`` degrees: constant speed on a circle."""

    kind: Literal["turn"] = "turn"
    duration: PositiveFloat
    angle: float

    def plan(self) -> Plan:
        return [(TURN, self.duration, math.radians(self.angle) / self.duration, 0.0)]


class Weave(Settings):
    """A sideways sinusoid: out to twice ``amplitude`` metres and back, every ``period`` seconds."""

    kind: Literal["weave"] = "weave"
    duration: PositiveFloat
    amplitude: float
    period: PositiveFloat

    def plan(self) -> Plan:
        return [(WEAVE, self.duration, self.amplitude, 2 * math.pi / self.period)]


class LaneChange(Settings):
    """Move ``offset`` metres sideways on a cycloid, which starts and ends without acceleration."""

    kind: Literal["lane_change"] = "lane_change"
    duration: PositiveFloat
    offset: float

    def plan(self) -> Plan:
        return [(SHIFT, self.duration, self.offset, 0.0)]


class StopAndGo(Settings):
    """Brake for ``braking`` seconds, stand for ``wait``, and regain the old speed as gently."""

    kind: Literal["stop_and_go"] = "stop_and_go"
    braking: PositiveFloat
    wait: NonNegativeFloat = 0.0

    def plan(self) -> Plan:
        return [
            (BRAKE, self.braking, 0.0, 0.0),
            (ACCELERATE, self.wait, 0.0, 0.0),
            (RESUME, self.braking, 0.0, 0.0),
        ]


Manoeuvre: TypeAlias = Annotated[
    Straight | Accelerate | Turn | Weave | LaneChange | StopAndGo, Field(discriminator="kind")
]


class Trajectory(Settings):
    """A start and a ``route`` of manoeuvres, after which the velocity stays constant.

    Position and velocity are continuous from one manoeuvre to the next.
    """

    position: tuple[float, float] = (0.0, 15.0)
    heading: float = 0.0
    speed: NonNegativeFloat = 0.0
    route: tuple[Manoeuvre, ...] = ()

    def plan(self) -> Plan:
        return [piece for leg in self.route for piece in leg.plan()]

    def at(self, times: ArrayLike, derivative: int = 0) -> Floats:
        """The exact ``(N, 2)`` position, or any derivative of it, at ``times`` in seconds."""
        if derivative < 0:
            raise InputError(f"derivative must be 0 or more, not {derivative}")
        ages = to_array("times", np.atleast_1d(times), np.float64, None)
        values: Complexes = self.states(ages, derivative + 1)[0][-1]
        return values.view(np.float64).reshape(-1, 2)

    def states(self, ages: Floats, orders: int) -> tuple[Complexes, Complexes]:
        """The place ``x + iz`` and its derivatives as ``(orders, N)``, and the unit headings."""
        facing = np.array([cmath.rect(1.0, math.radians(self.heading))])
        plans = np.array([[*self.plan(), (ACCELERATE, 0.0, 0.0, 0.0)]])
        pieces = join(plans, self.speed * facing, facing)
        derivatives, headings = evaluate(pieces, np.zeros(len(ages), np.int64), ages, orders)
        derivatives[0] += complex(*self.position)
        return derivatives, headings
