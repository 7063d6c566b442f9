import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from trackproof.simulator.motion import (
    Accelerate,
    LaneChange,
    StopAndGo,
    Straight,
    Trajectory,
    Turn,
    Weave,
)

LEGS = [
    Straight(duration=4),
    Accelerate(duration=4, along=1.5, across=-0.7),
    Turn(duration=4, angle=-130),
    Weave(duration=4, amplitude=0.8, period=1.7),
    LaneChange(duration=4, offset=3.5),
    StopAndGo(braking=1.5, wait=1),
]


def moving(*route):
    return Trajectory(position=(3, 20), heading=30, speed=5, route=route)


@pytest.mark.parametrize("leg", LEGS, ids=lambda leg: leg.kind)
@pytest.mark.parametrize("order", range(1, 6))
def test_each_derivative_is_the_difference_quotient_of_the_one_before(leg, order):
    motion, times, step = moving(leg), np.arange(0.13, 6, 0.2), 1e-5
    before, after = motion.at(times - step, order - 1), motion.at(times + step, order - 1)
    assert motion.at(times, order) == pytest.approx((after - before) / (2 * step), abs=1e-5)


def test_a_turn_solves_the_coordinated_turn_equations():
    rate, times = math.radians(-130) / 4, np.linspace(0, 4, 9)

    def slope(_, state):
        return [5 * math.cos(state[2]), 5 * math.sin(state[2]), rate]

    solved = solve_ivp(slope, (0, 4), [3, 20, math.radians(30)], t_eval=times, rtol=1e-10)
    assert moving(LEGS[2]).at(times) == pytest.approx(solved.y[:2].T, abs=1e-5)


def test_a_chain_has_no_jump_in_position_or_velocity():
    motion, joints = moving(*LEGS, *LEGS), np.arange(0, 50, 0.5)
    for order in (0, 1):
        assert motion.at(joints - 1e-9, order) == pytest.approx(motion.at(joints, order), abs=1e-6)


def test_times_may_come_in_any_order():
    motion, times = moving(*LEGS), np.random.default_rng(0).uniform(-1, 30, 50)
    assert np.array_equal(motion.at(times), [motion.at(time)[0] for time in times])


@pytest.mark.parametrize(
    ("leg", "time", "position", "velocity"),
    [
        (Straight(duration=1), 3, (6, 0), (2, 0)),
        (Accelerate(duration=2, along=1, across=3), 2, (6, 6), (4, 6)),
        (Turn(duration=math.pi, angle=90), math.pi, (4, 4), (0, 2)),
        (Turn(duration=2, angle=0), 2, (4, 0), (2, 0)),
        (Weave(duration=8, amplitude=0.5, period=4), 2, (4, 1), (2, 0)),
        (LaneChange(duration=3, offset=-3.5), 3, (6, -3.5), (2, 0)),
        (StopAndGo(braking=2, wait=3), 4, (2, 0), (0, 0)),
        (StopAndGo(braking=2, wait=3), 7, (4, 0), (2, 0)),
    ],
)
def test_manoeuvres_end_where_they_say(leg, time, position, velocity):
    motion = Trajectory(position=(0, 0), speed=2, route=[leg])
    assert motion.at(time)[0] == pytest.approx(position, abs=1e-9)
    assert motion.at(time, 1)[0] == pytest.approx(velocity, abs=1e-9)
