"""Analytical motion over the ground.

The ground is seen from above: ``x`` to the camera's right and ``z`` ahead of it, in metres.
Headings are in degrees, anticlockwise from ``x``; positive turns and offsets are to the left.
"""

import cmath
import math
from typing import Annotated, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat

from trackproof.core.arrays import Floats, to_array
from trackproof.core.errors import InputError
from trackproof.core.settings import Settings
from trackproof.simulator.pieces import (
    ACCELERATE,
    BRAKE,
    RESUME,
    SHIFT,
    TURN,
    WEAVE,
    Complexes,
    evaluate,
    join,
)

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


class Motion(Settings):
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
        facing = np.array([cmath.rect(1.0, math.radians(self.heading))])
        plans = np.array([[*self.plan(), (ACCELERATE, 0.0, 0.0, 0.0)]])
        pieces = join(plans, self.speed * facing, facing)
        values: Complexes = evaluate(pieces, np.zeros(len(ages), np.int64), ages, derivative + 1)[
            0
        ][-1]
        if derivative == 0:
            values += complex(*self.position)
        return values.view(np.float64).reshape(-1, 2)
