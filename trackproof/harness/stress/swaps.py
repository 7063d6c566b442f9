"""Search for the mildest scene in which a tracker swaps two identities.

Two-object scenes combine six moves with a gap, noise, clearance and speed, and go from mild to
harsh. The first in which each object ends with the other's track is the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.strategies.scripts import shapes_at
from trackproof.harness.strategies.world import World
from trackproof.harness.stress.clips import cut
from trackproof.harness.stress.entrants import Work
from trackproof.harness.stress.plan import DISTINCTNESS
from trackproof.simulator.appearance import with_embeddings
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.events import Gap
from trackproof.simulator.faults import Faults, Noise, Scores

_HALF = 20
_FRAMES = 2 * _HALF + 1

# Each list runs from mild to harsh, and a scene's harshness is the sum of its places in them.
_MOVES = ("overtake", "cross", "pass", "stop", "veer", "turn back")
_HIDDEN = (0, 2, 5, 10)
_NOISES = (0.0, 0.04, 0.1)
_CLEARANCES = (0.5, 0.15, 0.0)
_SPEEDS = (0.06, 0.15)
# A person's sides, the middle of the scene, and the share of the noise that each axis gets.
_PEOPLE: dict[Geometry, tuple[tuple[float, ...], ...]] = {
    Geometry.BOX: ((50, 120), (960, 540), (1, 50 / 120)),
    Geometry.CUBOID: ((0.8, 0.8, 1.75), (0, 15), (1, 0, 1)),
    Geometry.POINT: ((0.8,), (0, 15), (1, 1)),
}
_PHRASES = {
    "overtake": "One object overtakes another",
    "cross": "Two objects cross at a right angle",
    "pass": "Two objects pass each other head on",
    "stop": "Two objects meet, stand for a moment and go on",
    "veer": "Two objects converge and veer apart",
    "turn back": "Two objects meet and turn back",
}


class Encounter(NamedTuple):
    """Two like objects that meet in the middle frame. Lengths are in their widths."""

    move: str
    hidden: int
    noise: float
    clearance: float
    speed: float

    def __str__(self) -> str:
        faults = [f"one is missed for {self.hidden} frames"] * (self.hidden > 0)
        faults += [f"position noise is {self.noise:.0%} of a width"] * (self.noise > 0)
        apart = f"{self.clearance:g} widths apart" if self.clearance else "through the same spot"
        return (
            f"{_PHRASES[self.move]}, {apart} and at {self.speed:g} widths a frame; "
            f"{' and '.join(faults) or 'detections are perfect'}."
        )

    def paths(self) -> Any:
        """``(frames, 2 objects, 2)`` positions in the plane."""
        t = np.arange(_FRAMES, dtype=float) - _HALF
        paused, still = np.sign(t) * np.maximum(np.abs(t) - 3, 0), np.zeros_like(t)
        first, second = {
            "overtake": ((1.5 * t, still), (0.5 * t, still)),
            "cross": ((t, still), (still, t)),
            "pass": ((t, still), (-t, still)),
            "stop": ((paused, still), (-paused, still)),
            "veer": ((t, -np.abs(t) / 2), (t, np.abs(t) / 2)),
            "turn back": ((-np.abs(t), still), (np.abs(t), still)),
        }[self.move]
        paths = self.speed * np.array([first, second]).transpose(2, 0, 1)
        paths[:, 1, 1] += self.clearance
        return paths

    def render(self, geometry: Geometry) -> tuple[Sequence, Sequence]:
        """The truth of two people, and its identified detections."""
        sides, middle, axes = _PEOPLE[geometry]
        width, in_image = sides[0], geometry is Geometry.BOX
        places = width * self.paths().reshape(-1, 2) + middle
        every, yaws = np.tile(sides, (len(places), 1)), np.zeros(len(places))
        truth = Sequence(
            name="encounter",
            frames=np.repeat(np.arange(1, _FRAMES + 1), 2),
            ids=np.tile([1, 2], _FRAMES),
            boxes=shapes_at(places, every, yaws, World(geometry=geometry)),
            frame_rate=30.0 if in_image else 10.0,
        )
        faults = Faults(
            position=Noise(std=self.noise * (1 if in_image else width), axes=axes),
            scores=Scores(levels=(0.9,)),
            events=(Gap(_HALF - self.hidden // 2, self.hidden, of=2),),
        )
        return truth, apply_faults(with_embeddings(truth, DISTINCTNESS), faults)


def encounters() -> Iterator[Encounter]:
    """From the mildest to the harshest."""
    choices = (_MOVES, _HIDDEN, _NOISES, _CLEARANCES, _SPEEDS)
    for places in sorted(product(*(range(len(each)) for each in choices)), key=sum):
        yield Encounter._make(each[place] for each, place in zip(choices, places, strict=True))


@dataclass(frozen=True)
class SwapSearch(Work):
    """Try the mildest ``scenes`` encounters in turn, for a ``clip`` of the first swap."""

    geometry: Geometry
    scenes: int

    @property
    def key(self) -> str:
        return f"{self.geometry} {self.scenes}"

    @property
    def most_steps(self) -> int:
        return self.scenes * _FRAMES

    def run(self) -> dict[str, Any]:
        tried = 0
        for encounter in islice(encounters(), self.scenes):
            truth, detections = encounter.render(self.geometry)
            try:
                run = self.entrant.track(detections)
            except InputError:
                continue  # The sweeps and the invariants report a tracker that raises.
            tried += 1
            if swap := find_swap(run):
                clip = cut(truth, run, str(encounter), *swap, span=(1, _FRAMES + 1))
                return {"clip": clip.model_dump(mode="json"), "scenes": tried}
        return {"clip": None, "scenes": tried}


def find_swap(run: Run) -> tuple[int, list[int], list[int]] | None:
    """If objects 1 and 2 each end with the other's first track: the frame, objects and tracks."""
    held = np.flatnonzero(run.reported & (run.rows != NO_ROW))
    objects, tracks = run.detections.ids[run.rows[held]], run.tracks.ids[held]
    one, two = tracks[objects == 1], tracks[objects == 2]
    if not (len(one) and len(two) and one[0] == two[-1] != two[0] == one[-1]):
        return None
    last_right = run.tracks.frames[held][(objects == 1) & (tracks == one[0])][-1]
    return int(last_right) + 1, [1, 2], [int(one[0]), int(two[0])]
