"""What scenes must respect: the user's declarations, and the boundaries that probing found."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import Geometry, X, Y, Z, positions, sizes
from trackproof.core.sequence import Sequence

Place: TypeAlias = tuple[float, float]

TIMES, CLASSES, EMBEDDINGS, WARPS = "times", "classes", "embeddings", "warps"

# A track that outlasts this many frames without a detection is taken to last for ever.
HORIZON = 2048

# Powers of two, so that time stamps are exact and no life span hangs on their rounding.
_FRAME_RATES = {Geometry.BOX: 32.0, Geometry.CUBOID: 16.0, Geometry.POINT: 16.0}
_UNITS = {Geometry.BOX: 100.0, Geometry.CUBOID: 4.0, Geometry.POINT: 1.0}
_LONGEST_EVERYDAY_GAP = 80


@dataclass(frozen=True, kw_only=True)
class World:
    """The scenes that are fair to a tracker. Places are on the image or, in 3D, on the ground.

    Attributes:
        dimensions: How many coordinates a point has.
        image_size: Width and height that boxes and 2D points stay within.
        frame_rate: With it, every scene has even time stamps at this rate.
        top_speed: The longest step of an object from one frame to the next.
        fields: What detections carry besides shapes and scores, unless a scene varies it.
        other_fields: The other combinations of fields that the tracker takes.
        point_size: The length that stands for the size of a point.
        confirm: In which of its frames a clean object is first reported; None for never.
        longest_gap: The most frames in a row that a settled track may miss; ``HORIZON`` if no
            end was found, and None if the tracker could not be asked.
        reach: The distance beyond which no track was seen to take a detection.
        thresholds: Scores at which the tracker's behaviour changes.
        coasts: Whether a track that is missed is still reported, with no row to show it.
        gate: The longest step sideways that a settled track follows; infinite if it follows any.
        all_classes: Those that are meant to be tracked. ``classes`` has those that are.
    """

    geometry: Geometry = Geometry.BOX
    dimensions: int = 2
    image_size: tuple[int, int] | None = None
    frame_rate: float | None = None
    score_range: tuple[float, float] = (0.0, 1.0)
    top_speed: float = math.inf
    classes: tuple[int, ...] = (0, 1, 2)
    max_objects: int = 1000
    fields: frozenset[str] = frozenset({TIMES})
    other_fields: tuple[frozenset[str], ...] = (frozenset(), frozenset({TIMES, CLASSES}))
    point_size: float = 1.0
    confirm: int | None = 3
    longest_gap: int | None = None
    reach: float | None = None
    thresholds: tuple[float, ...] = ()
    coasts: bool = False
    gate: float | None = None
    all_classes: tuple[int, ...] = ()
    declares_classes: bool = False
    declares_inputs: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "geometry", Geometry(self.geometry))

    @property
    def columns(self) -> int:
        return self.dimensions if self.geometry is Geometry.POINT else self.geometry.columns

    @property
    def has_no_gate(self) -> bool:
        return self.gate == math.inf

    def takes(self, field: str, tried: bool = True) -> bool:
        """Whether scenes may have an optional input: as probing found or, if not ``tried``, as the
        declarations allow.
        """
        usual = any(field in each for each in (self.fields, *self.other_fields))
        return usual or not (tried or self.declares_inputs)

    @property
    def bounds(self) -> tuple[int, int] | None:
        """The image, for the geometries that lie in one."""
        return self.image_size if self.columns in (2, 4) else None

    @property
    def unit(self) -> float:
        """The longest side of an ordinary object: the measure of all distances in scenes."""
        unit = self.point_size if self.geometry is Geometry.POINT else _UNITS[self.geometry]
        return min(unit, min(self.bounds) / 10) if self.bounds else unit

    @property
    def sizes(self) -> tuple[tuple[float, ...], ...]:
        """The sides of everyday objects; the first is the ordinary one."""
        shares = {
            Geometry.BOX: ((0.5, 1.0), (0.3, 0.8), (0.9, 0.6), (0.7, 0.7)),
            Geometry.CUBOID: ((1.0, 0.4, 0.375), (0.2, 0.15, 0.45), (0.45, 0.15, 0.425)),
            Geometry.POINT: ((),),
        }[self.geometry]
        return tuple(tuple(self.unit * share for share in size) for size in shares)

    @property
    def step_time(self) -> float:
        return 1 / (self.frame_rate or _FRAME_RATES[self.geometry])

    @property
    def top_score(self) -> float:
        return self.score_range[1]

    @property
    def delay(self) -> int:
        """``confirm``, or 1 for a tracker that reports nothing."""
        return self.confirm or 1

    @property
    def tail(self) -> int:
        """Enough frames for a new track to be reported, should the old one have ended."""
        return self.delay + 2

    @property
    def settled(self) -> int:
        """A number of frames after which a clean object's track is surely confirmed."""
        return max(8, 2 * (self.confirm or 3) + 2)

    @property
    def gaps(self) -> list[int]:
        """Short gaps, and those on either side of the longest that a track survives."""
        longest = self.longest_gap
        if longest is None or longest > _LONGEST_EVERYDAY_GAP:
            return [1, 2, 3, 8, 40]
        return sorted({1, 2, 3, max(1, longest), longest + 1, longest + 2})

    @property
    def far(self) -> float:
        """A distance between ordinary objects across which no track can mistake them."""
        return 4 * self.unit + 2 * (self.reach or 1.5 * self.unit)

    @property
    def home(self) -> Place:
        """Where the first object of a scene stands."""
        in_image = self.bounds or self.geometry is Geometry.BOX
        return (4 if in_image else -4) * self.unit, 3 * self.unit

    def away(self, distance: float, direction: Place = (1.0, 0.0)) -> Place:
        """The place at ``distance`` from home, or as near to it as the image allows."""
        step = distance / math.hypot(*direction)
        x, y = (
            start + step * share if share else start
            for start, share in zip(self.home, direction, strict=True)
        )
        if self.bounds:
            return min(x, self.bounds[0] - self.unit), min(y, self.bounds[1] - self.unit)
        return x, y

    def remote_places(self, count: int) -> list[Place]:
        """Up to ``count`` places that are far from home, and nearer to each other than to it.

        Then even a tracker that assigns first and gates afterwards has no reason to pair what
        is there with what is at home.
        """
        count = min(count, self.max_objects - 1)
        side, spacing = math.ceil(math.sqrt(count)), 1.5 * self.unit
        grid = [(k // side * spacing, k % side * spacing) for k in range(count)]
        if math.isinf(self.far):
            return []
        if not self.bounds:
            x, y = self.away(2 * self.far + 3 * side * spacing)
            return [(x + right, y + down) for right, down in grid]
        corner = self.away(math.inf, (1, 1))
        distance = math.dist(corner, self.home)
        radius = min(distance / 3, distance - self.far - self.unit)
        places = [(corner[0] - x, corner[1] - y) for x, y in grid if math.hypot(x, y) <= radius]
        return [place for place in places if min(place) >= self.unit]

    def in_view(self, boxes: Floats) -> Bools:
        if not self.bounds:
            return np.ones(len(boxes), bool)
        corners = np.tile(self.bounds, self.columns // 2)
        return np.asarray(((boxes >= 0) & (boxes <= corners)).all(axis=1))

    def allows(self, scene: Sequence) -> bool:
        """Whether a scene keeps to the declarations, and has fields that the tracker takes."""
        if scene.boxes.shape[1] != self.columns or not self.in_view(scene.boxes).all():
            return False
        if fields_of(scene) not in (self.fields, *self.other_fields):
            return False
        low, high = self.score_range
        if scene.scores is not None and ((scene.scores < low) | (scene.scores > high)).any():
            return False
        return not len(self.too_fast(scene))

    def too_fast(self, scene: Sequence) -> Ints:
        """The objects that exceed the top speed."""
        if math.isinf(self.top_speed):
            return scene.ids[:0]
        order = np.argsort(scene.ids, kind="stable")
        steps = np.linalg.norm(np.diff(positions(scene.boxes)[order], axis=0), axis=1)
        too_long = steps > self.top_speed * np.diff(scene.frames[order])
        ids = scene.ids[order]
        return np.unique(ids[1:][too_long & (np.diff(ids) == 0)])

    def lengths(self, boxes: Floats) -> Floats:
        """The longest side of each shape."""
        if self.geometry is Geometry.POINT:
            return np.full(len(boxes), self.unit)
        longest: Floats = np.abs(sizes(boxes)).max(axis=1, initial=0)
        return longest

    def offset(self, right: float, ahead: float) -> Floats:
        """What to add to a shape to move it on the image or the ground."""
        if self.geometry is Geometry.BOX:
            return np.array([right, ahead, right, ahead])
        offset = np.zeros(self.columns)
        offset[[X, Z if self.geometry is Geometry.CUBOID else Y]] = right, ahead
        return offset


def fields_of(scene: Sequence) -> frozenset[str]:
    """Which of the optional inputs a scene has."""
    columns = {
        TIMES: scene.time_stamps,
        CLASSES: scene.classes,
        EMBEDDINGS: scene.embeddings,
        WARPS: scene.warps,
    }
    return frozenset(name for name, values in columns.items() if values is not None)
