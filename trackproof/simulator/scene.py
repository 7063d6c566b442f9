"""What a scene is made of, and scenes by name or from users' files."""

from collections import Counter
from functools import cache
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.loading import load
from trackproof.core.settings import Share, Tunable, hash_with_tables, read_toml
from trackproof.core.storage import unstamped
from trackproof.simulator.camera import Camera
from trackproof.simulator.motion import Trajectory
from trackproof.simulator.sensor import Sensor

PEDESTRIAN = (0.6, 0.6, 1.75)
UNCLASSED = "object"


class Actor(Trajectory):
    """One object, exactly as described.

    Attributes:
        name: What reports, events, requirements and a sensor call it.
        class_name: Its class, such as ``car``; see ``Scene.classes``.
        size: Length, width and height in metres.
        enter: The second at which it appears, at ``position``.
        lifetime: Seconds until it leaves; it stays to the end if not given.
        obstacle: It hides what is behind it, but is not annotated.
    """

    name: str | None = None
    class_name: str | None = None
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = PEDESTRIAN
    enter: float = 0.0
    lifetime: PositiveFloat | None = None
    obstacle: bool = False


class Flow(Trajectory):
    """A steady stream of like objects, already under way when the scene starts.

    Each spread is the most that an object differs either way; the draws are uniform.

    Attributes:
        count: How many are alive at once, in view or not.
        class_name: Their class, as for an actor.
        lifetime: Seconds that each lives.
        anchor: The share of its life after which an object passes ``position``.
        irregularity: 0 for arrivals like clockwork, in step with the other flows; 1 for any
            time within each one's turn.
        position_spread: Metres in ``x`` and ``z``.
        heading_spread: Degrees.
        speed_spread, size_spread, lifetime_spread: Shares of the value.
        turning: After its route, an object wanders in turns of up to this many degrees a second.
        stopping: The share of its wandering that it spends on stopping and going.
        together: The share of objects that keep company with the one before, about a step away.
    """

    count: NonNegativeFloat
    class_name: str | None = None
    lifetime: PositiveFloat = 10.0
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = PEDESTRIAN
    anchor: Share = 0.0
    irregularity: Share = 1.0
    position_spread: tuple[NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0)
    heading_spread: NonNegativeFloat = 0.0
    speed_spread: Share = 0.0
    size_spread: Annotated[float, Field(ge=0, lt=1)] = 0.1
    lifetime_spread: Share = 0.0
    turning: NonNegativeFloat = 0.0
    stopping: Share = 0.0
    together: Share = 0.0


class Scene(Tunable):
    """Objects on the ground, a camera, and the knobs that make them harder to track.

    Attributes:
        geometry: Boxes in pixels, cuboids in KITTI's camera frame, or points ``x, z`` in metres.
        duration: Seconds.
        time_jitter: Each time stamp is late by up to this share of a step.
        density: Multiplies the count of every flow.
        speed: Plays the same paths this many times as fast.
        manoeuvre: Multiplies every weave's amplitude, and flows' turning and stopping.
        camera_motion: Multiplies the camera's pan and shake.
        gives_warps: Whether trackers are told how the camera moved.
        distinctness: Gives each identity an embedding: at 0 all are alike, at 1 unrelated.
        classes: The number that trackers see for each class name. Names that are not listed get
            the lowest free numbers from 0, in the order of the actors and then the flows.
        sensor: Puts the camera on an actor, widens or narrows its view, and gives frames poses.
    """

    name: str = "scene"
    geometry: Geometry = Geometry.BOX
    duration: PositiveFloat = 10.0
    frame_rate: PositiveFloat = 30.0
    time_jitter: Annotated[float, Field(ge=0, lt=1)] = 0.0
    density: NonNegativeFloat = 1.0
    speed: NonNegativeFloat = 1.0
    manoeuvre: NonNegativeFloat = 1.0
    camera_motion: NonNegativeFloat = 0.0
    gives_warps: bool = True
    distinctness: Share | None = None
    embedding_size: Annotated[int, Field(ge=2, le=4096)] = 16
    camera: Camera = Field(default_factory=Camera)
    sensor: Sensor | None = None
    classes: dict[str, NonNegativeInt] = Field(default_factory=dict)
    actors: tuple[Actor, ...] = ()
    flows: tuple[Flow, ...] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [actor.name for actor in self.actors if actor.name is not None]
        if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ValueError(f"two actors are named {repeated[0]}")
        if len(set(self.classes.values())) < len(self.classes):
            raise ValueError("two classes have the same number")
        if self.sensor and self.sensor.actor is not None:
            if self.sensor.actor not in names:
                there_are = ", ".join(names) or "none with a name"
                raise ValueError(
                    f"the sensor rides on {self.sensor.actor}, but the actors are {there_are}"
                )
            if self.camera.speed:
                raise ValueError("a sensor on an actor moves with it; leave out camera.speed")
        return self

    def __hash__(self) -> int:
        return hash_with_tables(self)

    @property
    def carrier(self) -> Actor | None:
        """The actor that the sensor rides on."""
        name = self.sensor and self.sensor.actor
        return next(
            (actor for actor in self.actors if name is not None and actor.name == name), None
        )

    @property
    def class_numbers(self) -> dict[str, int]:
        """Every class by name; empty if the scene has none. Objects without one are ``object``."""
        carrier = self.carrier
        seen = [each for each in self.actors if not each.obstacle and each is not carrier]
        names = [each.class_name for each in seen] + [each.class_name for each in self.flows]
        numbers = dict(self.classes)
        if numbers or any(names):
            free = (number for number in count() if number not in self.classes.values())
            for name in dict.fromkeys(name or UNCLASSED for name in names):
                numbers[name] = numbers[name] if name in numbers else next(free)
        return numbers

    @property
    def frames(self) -> int:
        return max(round(self.duration * self.frame_rate), 1)


SCENE_VERSION = 1
_FOLDER = Path(__file__).with_name("scenes")
SCENES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def load_scene(source: str | Path, **changes: Any) -> Scene:
    """A scene with some settings changed: ``load_scene("crowd", geometry="cuboid", density=2)``.

    ``source`` is one of ``SCENES``, a TOML file, or ``file.py:name`` or ``module:name`` of a
    ``Scene`` or of a function that returns one.
    """
    name = str(source).lower().replace("-", "_").replace(" ", "_")
    if name in SCENES:
        scene = _named(name)
    elif name.endswith(".toml"):
        scene = _read(Path(source))
    elif ":" in name:
        found = load(str(source))
        scene = found() if callable(found) else found
        if not isinstance(scene, Scene):
            raise InputError(f"{source} gives a {type(scene).__name__}, and must give a Scene")
    else:
        raise InputError(
            f"there is no scene {source}; give one of {', '.join(SCENES)}, a TOML file, "
            "or file.py:name"
        )
    return scene.changed(changes) if changes else scene


@cache
def _named(name: str) -> Scene:
    return _read(_FOLDER / f"{name}.toml")


def _read(path: Path) -> Scene:
    values = read_toml(path)
    if "format" in values:
        values = unstamped("scene", SCENE_VERSION, values, path)
    return Scene.parse({"name": path.stem, **values}, path)
