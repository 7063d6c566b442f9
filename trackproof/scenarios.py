"""Scenarios to hold a tracker to. ``cut_in.but(speed=(5.0, 15.0))`` changes a range.

Lengths are in metres, times in seconds and angles in degrees. Each scenario has the tracker's
geometry, and two ranges for its detector: ``misses``, the share of detections that are missed, and
``noise``, the standard deviation of a position as a share of a box's size, or else in metres.
"""

import math

from trackproof.harness.requirements.scenario import scenario
from trackproof.simulator.camera import Camera
from trackproof.simulator.faults import Faults, Noise, Occlusion, Spells
from trackproof.simulator.motion import Accelerate, LaneChange, Straight, Turn
from trackproof.simulator.scene import Actor, Scene
from trackproof.simulator.sensor import Sensor

_CAR, _VAN = (4.3, 1.8, 1.5), (5.5, 2.0, 2.4)
_LANE = 3.5
_DASHBOARD = Camera(height=1.4, focal_length=1000, horizon=0.5)
_DETECTOR = {"misses": (0.0, 0.1), "noise": (0.0, 0.05)}


def _detector(misses: float, noise: float) -> Faults:
    """It also misses what is more than half hidden."""
    return Faults(
        misses=Spells(rate=misses),
        position=Noise(std=noise),
        occlusion=Occlusion(rate=1, midpoint=0.5, softness=0.01),
    )


@scenario(speed=(10.0, 30.0), ahead=(15.0, 40.0), slower=(0.0, 2.5), swerve=(1.5, 3.0), **_DETECTOR)
def cut_in(
    speed: float, ahead: float, slower: float, swerve: float, misses: float, noise: float
) -> tuple[Scene, Faults]:
    """``car``, which is ``slower`` than we are, takes ``swerve`` seconds to move into our lane."""
    route = (Straight(duration=0.5), LaneChange(duration=swerve, offset=_LANE))
    car = Actor(
        name="car",
        size=_CAR,
        position=(_LANE, ahead),
        heading=90,
        speed=speed - slower,
        route=route,
    )
    scene = Scene(duration=3.5, camera=_DASHBOARD.but(speed=speed), actors=(car,))
    return scene, _detector(misses, noise)


@scenario(speed=(15.0, 30.0), ahead=(25.0, 50.0), braking=(2.0, 8.0), **_DETECTOR)
def lead_car_braking(
    speed: float, ahead: float, braking: float, misses: float, noise: float
) -> tuple[Scene, Faults]:
    """After a second at our speed, ``car`` brakes at ``braking`` m/s², and we do not."""
    route = (Straight(duration=1), Accelerate(duration=min(2, speed / braking), along=-braking))
    car = Actor(name="car", size=_CAR, position=(0, ahead), heading=90, speed=speed, route=route)
    scene = Scene(duration=3, camera=_DASHBOARD.but(speed=speed), actors=(car,))
    return scene, _detector(misses, noise)


@scenario(speed=(3.0, 8.0), ahead=(32.0, 45.0), pace=(1.2, 3.0), **_DETECTOR)
def pedestrian_behind_van(
    speed: float, ahead: float, pace: float, misses: float, noise: float
) -> tuple[Scene, Faults]:
    """``pedestrian`` steps into the road at ``pace`` m/s, from behind a parked van."""
    van = Actor(obstacle=True, size=_VAN, position=(3, ahead - 3.5), heading=90)
    walker = Actor(name="pedestrian", position=(3, ahead), heading=180, speed=pace)
    scene = Scene(duration=2.5, camera=_DASHBOARD.but(speed=speed), actors=(van, walker))
    return scene, _detector(misses, noise)


@scenario(angle=(60.0, 180.0), pace=(0.8, 2.0), clearance=(0.5, 1.5), **_DETECTOR)
def crossing(
    angle: float, pace: float, clearance: float, misses: float, noise: float
) -> tuple[Scene, Faults]:
    """The paths of ``first`` and ``second`` cross at ``angle``, with ``clearance`` between them."""

    def walker(name: str, heading: float, depth: float) -> Actor:
        x, z = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        start = (-2 * pace * x, depth - 2 * pace * z)
        return Actor(name=name, position=start, heading=heading, speed=pace)

    actors = walker("first", 0, 15), walker("second", -angle, 15 + clearance)
    return Scene(duration=4, actors=actors), _detector(misses, noise)


@scenario(hidden=(0.5, 2.0), pace=(0.8, 2.0), **_DETECTOR)
def long_occlusion(hidden: float, pace: float, misses: float, noise: float) -> tuple[Scene, Faults]:
    """``pedestrian`` walks behind a wall, and is hidden for ``hidden`` seconds."""
    # The wall stands just in front of the path, so it hides about its own length of it.
    wall = Actor(obstacle=True, size=(hidden * pace, 0.01, 3), position=(0, 14.6))
    walker = Actor(name="pedestrian", position=(-(1.5 + hidden / 2) * pace, 15), speed=pace)
    scene = Scene(duration=hidden + 2.5, camera=_DASHBOARD, actors=(wall, walker))
    return scene, _detector(misses, noise)


@scenario(angle=(0.2, 3.0), seconds=(0.05, 0.5), ahead=(10.0, 30.0), **_DETECTOR)
def camera_jolt(
    angle: float, seconds: float, ahead: float, misses: float, noise: float
) -> tuple[Scene, Faults]:
    """The camera swings by ``angle`` within ``seconds``, while ``pedestrian`` walks past.

    Detections have the exact warps and poses, so a tracker that reads them can compensate.
    """
    route = (Straight(duration=1.5), Turn(duration=seconds, angle=angle))
    # It looks where it heads, so it must creep forwards to turn.
    mount = Actor(name="camera", position=(0, 0), heading=90, speed=1e-3, route=route)
    walker = Actor(name="pedestrian", position=(-2, ahead), speed=1.4)
    scene = Scene(
        duration=3, camera=_DASHBOARD, sensor=Sensor(actor="camera"), actors=(mount, walker)
    )
    return scene, _detector(misses, noise)
