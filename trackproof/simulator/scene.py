"""What a scene is made of."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from trackproof.core.geometry import Geometry
from trackproof.simulator.camera import Camera
from trackproof.simulator.motion import Motion
from trackproof.simulator.tunable import Share, Tunable

PEDESTRIAN = (0.6, 0.6, 1.75)


class Actor(Motion):
    """One object, exactly as described.

    Attributes:
        size: Length, width and height in metres.
        enter: The second at which it appears, at ``position``.
        lifetime: Seconds until it leaves; it stays to the end if not given.
        obstacle: It hides what is behind it, but is not annotated.
    """

    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = PEDESTRIAN
    enter: float = 0.0
    lifetime: PositiveFloat | None = None
    obstacle: bool = False


class Flow(Motion):
    """A steady stream of like objects, already under way when the scene starts.

    Each spread is the most that an object differs either way; the draws are uniform.

    Attributes:
        count: How many are alive at once, in view or not.
        lifetime: Seconds that each lives.
        anchor: The share of its life after which an object passes ``position``.
        irregularity: 0 for arrivals like clockwork, in step with the other flows; 1 for any
            time within each one's turn.
        position_spread: Metres in ``x`` and ``z``.
        heading_spread: Degrees.
        speed_spread, size_spread, lifetime_spread: Shares of the value.
        turning: After its route, an object wanders in turns of up to this many degrees a second.
        stopping: The share of its wandering that it spends on stopping and going.
    """

    count: NonNegativeFloat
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
        distinctness: Gives each identity an embedding: at 0 all are alike, at 1 unrelated.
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
    distinctness: Share | None = None
    embedding_size: Annotated[int, Field(ge=2, le=4096)] = 16
    camera: Camera = Field(default_factory=Camera)
    actors: tuple[Actor, ...] = ()
    flows: tuple[Flow, ...] = ()

    @property
    def frames(self) -> int:
        return max(round(self.duration * self.frame_rate), 1)
