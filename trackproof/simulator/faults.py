"""A detector's faults, as settings. Lengths of time are in frames.

Several depend on an object's *remoteness*, from -1 to 4: it is 100 pixels over a box's height, or
a cuboid's or point's range over 20 metres, less one.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_serializer

from trackproof.core.settings import Settings, Share, Tunable, hash_with_tables
from trackproof.simulator.events import Event

Frames: TypeAlias = Annotated[float, Field(ge=1, le=1e9)]
Levels: TypeAlias = Annotated[tuple[float, ...], Field(min_length=1)]


class Wavering(Settings):
    """A random quantity of each object, of which a part persists from frame to frame.

    Attributes:
        correlated: The share of its variance that persists; the rest is white.
        memory: Frames in which that part's correlation falls to 1/e.
        lifelong: The share of that part that instead never changes.
    """

    correlated: Share = 0.0
    memory: PositiveFloat = 10.0
    lifelong: Share = 0.0


class Noise(Wavering):
    """Error in position, size, heading, range, bearing or velocity.

    Attributes:
        std: The standard deviation. Position: a share of a box's width and height, or metres.
            Size: of its logarithm, so about a share. Heading and bearing: radians.
            Range: metres. Velocity: the unit of position, per second.
        axes: Multiplies ``std`` for each axis in turn; 1 where not given.
        bias: The mean error for each axis in turn; 0 where not given.
        tails: Each error's scale is log-normal with this sigma, at the same variance overall.
        by_occlusion, by_remoteness, by_score: What the logarithm of ``std`` gains from being
            wholly hidden, from a unit of remoteness, and from a score one deviation lower.
        most_growth: The most that those three together multiply ``std`` by.
    """

    std: NonNegativeFloat = 0.0
    axes: tuple[NonNegativeFloat, ...] = ()
    bias: tuple[float, ...] = ()
    tails: NonNegativeFloat = 0.0
    by_occlusion: float = 0.0
    by_remoteness: float = 0.0
    by_score: float = 0.0
    most_growth: PositiveFloat | None = None


class Spells(Settings):
    """Something that befalls a share ``rate`` of frames, in spells of mean ``length``.

    Spells that meet merge, so runs last ``length / (1 - rate)`` frames on average.
    """

    rate: Share = 0.0
    length: Frames = 1.0


class Bursts(Spells):
    length: Frames = 10.0


class Dips(Bursts):
    """Spells in which an object's score loses the share ``depth`` of its magnitude."""

    depth: Share = 0.6


class Duplicates(Spells):
    """A second detection of an object, ``offset`` of its size away (a standard deviation).

    Its score is lower by the share ``depth``.
    """

    offset: NonNegativeFloat = 0.1
    depth: Share = 0.2


class Flicker(Spells):
    """Spells in which an object is taken for another class.

    Attributes:
        mistaken_for: What each class is taken for, by name or number; others are never mistaken.
            By default it is any other class, at random.
    """

    mistaken_for: dict[str | int, str | int] = Field(default_factory=dict)

    def __hash__(self) -> int:
        return hash_with_tables(self)


class Confusion(Flicker):
    """The same, by default for the whole of an object's life."""

    length: Frames = 1e9


class PoseNoise(Wavering):
    """Error in each frame's pose: ``std`` metres along ``x`` and ``z``, and ``yaw`` radians."""

    std: NonNegativeFloat = 0.0
    yaw: NonNegativeFloat = 0.0


class Occlusion(Wavering):
    """Misses whose chance climbs to ``rate`` as visibility falls, along a logistic curve.

    The chance is half of ``rate`` at ``midpoint``; ``softness`` is the curve's scale.
    """

    rate: Share = 0.0
    midpoint: float = 0.4
    softness: PositiveFloat = 0.1
    correlated: Share = 1.0


class Distance(Occlusion):
    """The same as remoteness grows: misses of small boxes, and of far cuboids and points."""

    midpoint: float = 1.0
    softness: PositiveFloat = 0.3


class Scores(Wavering):
    """Each detection has a *standing*, roughly a standard normal, which sets its score.

    Attributes:
        levels: The scores at evenly spaced standings from -3 to 3.
        mean, spread: Of the standing of a wholly visible object at no remoteness.
        by_occlusion, by_remoteness: What the standing loses by being wholly hidden, and by a
            unit of remoteness.
    """

    levels: Levels = (1.0,)
    mean: float = 0.0
    spread: NonNegativeFloat = 1.0
    by_occlusion: float = 0.0
    by_remoteness: float = 0.0


class Clutter(Settings):
    """False detections, shaped like the sequence's objects.

    Attributes:
        rate: How many a frame has on average; for each of its objects if ``per_object``.
        lifetime: The mean of their geometric lifetimes.
        absent: The share of its life in which each is not detected, to come back at its place.
        absence: The ``length`` of those spells, as in ``Spells``.
        near: The share that follow an object; the others stand anywhere in view.
        offset: The standard deviation of their distance from that object, in its sizes.
        size_spread: Likewise of the logarithm of their size over its size.
        jitter: Their white noise, in their own sizes.
        levels: Their scores, as in ``Scores``.
        steadiness: The share of a standing's variance that is fixed for life.
    """

    rate: NonNegativeFloat = 0.0
    per_object: bool = False
    lifetime: Frames = 1.0
    absent: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    absence: Frames = 1.0
    near: Share = 0.0
    offset: NonNegativeFloat = 0.7
    size_spread: NonNegativeFloat = 0.15
    jitter: NonNegativeFloat = 0.03
    levels: Levels = (0.05, 0.55, 1.0)
    steadiness: Share = 0.7


class Ghosts(Clutter):
    lifetime: Frames = 30.0


class Appearance(Settings):
    """Noise on unit embeddings, where the truth has them: ``std`` is about its length."""

    std: NonNegativeFloat = 0.0


class CustomFault(Settings):
    """A user's ``function(detections, rng, **settings) -> Sequence``.

    ``function`` is the function itself, or ``module:name`` or ``file.py:name``.
    """

    function: Callable[..., Any] | str
    settings: dict[str, Any] = Field(default_factory=dict)

    @field_serializer("function")
    def _reference(self, function: Any) -> str:
        if isinstance(function, str):
            return function
        named = function if hasattr(function, "__qualname__") else type(function)
        return f"{named.__module__}:{named.__qualname__}"


class Faults(Tunable):
    """Everything that a detector gets wrong. By default, nothing.

    Detections have velocities only if ``velocity`` is given; ``{}`` makes them exact.
    """

    position: Noise = Field(default_factory=Noise)
    size: Noise = Field(default_factory=Noise)
    heading: Noise = Field(default_factory=Noise)
    range: Noise = Field(default_factory=Noise)
    bearing: Noise = Field(default_factory=Noise)
    velocity: Noise | None = None
    pose: PoseNoise = Field(default_factory=PoseNoise)
    confusion: Confusion = Field(default_factory=Confusion)
    flicker: Flicker = Field(default_factory=Flicker)
    flips: Spells = Field(default_factory=Spells)
    misses: Spells = Field(default_factory=Spells)
    bursts: Bursts = Field(default_factory=Bursts)
    occlusion: Occlusion = Field(default_factory=Occlusion)
    distance: Distance = Field(default_factory=Distance)
    scores: Scores = Field(default_factory=Scores)
    dips: Dips = Field(default_factory=Dips)
    duplicates: Duplicates = Field(default_factory=Duplicates)
    clutter: Clutter = Field(default_factory=Clutter)
    ghosts: Ghosts = Field(default_factory=Ghosts)
    dropped_frames: Spells = Field(default_factory=Spells)
    appearance: Appearance = Field(default_factory=Appearance)
    events: tuple[Event, ...] = ()
    custom: tuple[CustomFault, ...] = ()
