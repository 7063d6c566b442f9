"""Hypothesis strategies for the simulator's scenes and for a detector's faults.

Every number is drawn from a grid, so that what Hypothesis prints can be typed back in. Scenes
shrink towards one still pedestrian before a fixed camera, and faults towards none.
"""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

from hypothesis import strategies as st

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.harness.invariants.wording import object_name
from trackproof.simulator.camera import Camera
from trackproof.simulator.events import Dip, Event, Gap
from trackproof.simulator.faults import Faults
from trackproof.simulator.motion import (
    Accelerate,
    LaneChange,
    Manoeuvre,
    StopAndGo,
    Straight,
    Turn,
    Weave,
)
from trackproof.simulator.scene import PEDESTRIAN, Actor, Scene
from trackproof.simulator.sensor import Sensor

Value = TypeVar("Value")
Drawable: TypeAlias = Value | st.SearchStrategy[Value]

# The size of each kind of actor, and its top speed in metres a second.
_KINDS = {
    "pedestrian": (PEDESTRIAN, 3.0),
    "cyclist": ((1.8, 0.6, 1.7), 8.0),
    "car": ((4.3, 1.8, 1.5), 20.0),
    "lorry": ((9.0, 2.5, 3.2), 15.0),
}
_CAMERAS = (
    Camera(),
    Camera(image_size=(1242, 375), height=1.65, focal_length=720, horizon=0.5),
    Camera(image_size=(1280, 720), height=8, focal_length=900, horizon=0.1),
)


def _steps(low: float, high: float, step: float) -> st.SearchStrategy[float]:
    """Multiples of ``step``, which shrink towards the one nearest to zero."""
    first, last = round(low / step), round(high / step)
    return st.sampled_from(sorted(range(first, last + 1), key=abs)).map(
        lambda k: round(k * step, 9)
    )


_SECONDS = _steps(0.5, 3, 0.25)
_MANOEUVRES: st.SearchStrategy[Manoeuvre] = st.one_of(
    st.builds(Straight, duration=_SECONDS),
    st.builds(Accelerate, duration=_SECONDS, along=_steps(-4, 3, 0.5)),
    st.builds(Turn, duration=_SECONDS, angle=_steps(-90, 90, 5)),
    st.builds(LaneChange, duration=_steps(1.5, 4, 0.25), offset=_steps(-3.5, 3.5, 0.5)),
    st.builds(Weave, duration=_SECONDS, amplitude=_steps(0.1, 0.6, 0.1), period=_steps(1, 4, 0.5)),
    st.builds(StopAndGo, braking=_SECONDS, wait=_steps(0, 1, 0.25)),
)
_RANGES, _BEARINGS, _HEADINGS = _steps(15, 45, 1), _steps(-15, 15, 1), _steps(-180, 180, 5)
_SHARES, _DRIVING = _steps(0, 1, 0.05), _steps(0, 10, 1)
_ROUTES = st.lists(_MANOEUVRES, max_size=3).map(tuple)


@st.composite
def simulated_scenes(
    draw: st.DrawFn,
    *,
    geometry: Drawable[Geometry | str] | None = None,
    actors: Drawable[int] | None = None,
    duration: Drawable[float] | None = None,
    frame_rate: Drawable[float] | None = None,
    camera: Drawable[Camera] | None = None,
    camera_motion: Drawable[float] | None = None,
    riding: Drawable[bool] | None = None,
) -> Scene:
    """A Hypothesis strategy for scenes: people, cyclists, cars and lorries that manoeuvre.

    Each argument takes a value or a strategy. The actors are called A, B, C and so on. A is in
    view from the first frame, and the others may come late or leave early.

    Args:
        geometry: Any of the three, if not given.
        actors: How many; 1 to 5.
        duration: Seconds; 1 to 3.
        frame_rate: 10, 30 or 5.
        camera: On a mast, on a car that may be driving, or high above a square.
        camera_motion: How much it pans and shakes; 0 to 1.
        riding: Whether it rides on a further actor, ``ego``, and so has poses; either.
    """

    def given(value: Any, otherwise: st.SearchStrategy[Any]) -> Any:
        value = otherwise if value is None else value
        return draw(value) if isinstance(value, st.SearchStrategy) else value

    count = given(actors, st.none())
    if count is not None and not (isinstance(count, int) and count >= 0):
        raise InputError(f"actors is how many there are, such as 3, and not {count!r}")
    values = {
        "geometry": given(geometry, st.sampled_from(Geometry)),
        "duration": given(duration, _steps(1, 3, 0.5)),
        "frame_rate": given(frame_rate, st.sampled_from((10, 30, 5))),
        "camera": given(camera, _cameras()),
        "camera_motion": given(camera_motion, st.just(0) | _SHARES),
    }
    scene = Scene.parse(values, "simulated_scenes")
    least, most = (1, 5) if count is None else (count, count)
    cast = draw(st.lists(_actors(scene.duration), min_size=least, max_size=most))
    cast[:1] = [first.but(enter=0, lifetime=None) for first in cast[:1]]
    cast = [each.but(name=object_name(number)) for number, each in enumerate(cast)]
    if not given(riding, st.booleans()):
        return scene.but(actors=cast)
    ego = Actor(name="ego", position=(0, 0), heading=90, speed=draw(_DRIVING), route=draw(_ROUTES))
    camera = scene.camera.but(speed=0)
    return scene.but(actors=[*cast, ego], camera=camera, sensor=Sensor(actor=ego.name))


@st.composite
def _cameras(draw: st.DrawFn) -> Camera:
    camera = draw(st.sampled_from(_CAMERAS))
    return camera.but(speed=draw(_DRIVING)) if camera.horizon == 0.5 else camera


@st.composite
def _actors(draw: st.DrawFn, duration: float) -> Actor:
    size, top_speed = _KINDS[kind := draw(st.sampled_from(list(_KINDS)))]
    ahead, bearing = draw(_RANGES), math.radians(draw(_BEARINGS))
    visit = {}
    if draw(st.booleans()):
        visit["enter"] = round(duration * draw(_SHARES) / 2, 9)
        visit["lifetime"] = round(duration * (1.05 - draw(_SHARES)), 9)
    return Actor(
        class_name=kind,
        size=size,
        position=(round(ahead * math.tan(bearing), 1), ahead),
        heading=draw(_HEADINGS),
        speed=round(top_speed * draw(_SHARES), 9),
        route=draw(_ROUTES),
        **visit,
    )


def _sections(**settings: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries(settings)


_RATES, _FRAMES = _steps(0.02, 0.3, 0.02), st.integers(1, 8)
_EVENTS: st.SearchStrategy[Event] = st.one_of(
    st.builds(Gap, st.integers(0, 20), _FRAMES),
    st.builds(Dip, st.integers(0, 20), _FRAMES, _SHARES),
)
_FAULTS: dict[str, st.SearchStrategy[Any]] = {
    "misses": _sections(rate=_RATES),
    "position": _sections(std=_steps(0.01, 0.15, 0.01), correlated=_SHARES),
    "size": _sections(std=_steps(0.01, 0.1, 0.01)),
    "heading": _sections(std=_steps(0.02, 0.2, 0.02)),
    "flips": _sections(rate=_RATES),
    "bursts": _sections(rate=_RATES, length=_FRAMES),
    "occlusion": _sections(rate=_steps(0.5, 1, 0.1)),
    "scores": _sections(levels=st.tuples(_SHARES, _SHARES, _SHARES).map(sorted)),
    "dips": _sections(rate=_RATES, length=_FRAMES, depth=_steps(0.1, 0.9, 0.1)),
    "duplicates": _sections(rate=_RATES),
    "clutter": _sections(rate=_steps(0.25, 2, 0.25), near=_SHARES),
    "ghosts": _sections(rate=_steps(0.25, 1, 0.25)),
    "dropped_frames": _sections(rate=_RATES),
    "confusion": _sections(rate=_RATES),
    "flicker": _sections(rate=_RATES),
    "events": st.lists(_EVENTS, min_size=1, max_size=2),
}


def detector_faults(
    *, only: Iterable[str] | None = None, **settings: Drawable[Any]
) -> st.SearchStrategy[Faults]:
    """A Hypothesis strategy for a detector's faults: up to four kinds at once, of everyday size.

    Args:
        only: The kinds to choose from, such as ``["misses", "position"]``.
        settings: Faults that are always there, each as ``Faults`` takes it or as a strategy for
            that: ``misses={"rate": 0.1}``.
    """
    kinds = list(_FAULTS) if only is None else [only] if isinstance(only, str) else list(only)
    if unknown := [kind for kind in kinds if kind not in _FAULTS]:
        raise InputError(f"no fault {unknown[0]} can be drawn; there are {', '.join(_FAULTS)}")
    return _faults([kind for kind in kinds if kind not in settings], settings)


@st.composite
def _faults(draw: st.DrawFn, kinds: list[str], settings: dict[str, Any]) -> Faults:
    values = {
        name: draw(value) if isinstance(value, st.SearchStrategy) else value
        for name, value in settings.items()
    }
    if kinds:
        one = st.one_of([st.tuples(st.just(kind), _FAULTS[kind]) for kind in kinds])
        values |= draw(st.lists(one, max_size=4))
    return Faults.parse(values, "detector_faults")
