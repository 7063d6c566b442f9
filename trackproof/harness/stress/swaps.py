"""Search for the mildest scene in which a tracker swaps two identities."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, boxes_around
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.stress.cells import Work
from trackproof.harness.stress.moments import cut
from trackproof.harness.stress.planning import DISTINCTNESS
from trackproof.simulator.appearance import with_embeddings

_HALF = 20
_FRAMES = 2 * _HALF + 1

# Each list runs from mild to harsh, and a scene's harshness is the sum of its places in them.
_MOVES = ("overtake", "cross", "pass", "stop", "veer", "turn back")
_HIDDEN = (0, 2, 5, 10)
_NOISES = (0.0, 0.04, 0.1)
_CLEARANCES = (0.5, 0.15, 0.0)
_SPEEDS = (0.06, 0.15)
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
        return (
            f"{_PHRASES[self.move]}, at {self.speed:g} widths a frame and {self.clearance:g} "
            f"widths between centres; {' and '.join(faults) or 'detections are perfect'}."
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
        """The truth and the identified detections."""
        places = self.paths().reshape(-1, 2)
        frames, ids = np.repeat(np.arange(1, _FRAMES + 1), 2), np.tile([1, 2], _FRAMES)
        truth = Sequence(
            name="encounter",
            frames=frames,
            ids=ids,
            boxes=_shapes(places, geometry),
            frame_rate=30.0 if geometry is Geometry.BOX else 10.0,
        )
        places = places + self.noise * np.random.default_rng(0).standard_normal(places.shape)
        missed_from = _HALF + 1 - self.hidden // 2
        missed = (ids == 2) & (frames >= missed_from) & (frames < missed_from + self.hidden)
        seen = truth.replace(boxes=_shapes(places, geometry), scores=np.full(len(ids), 0.9))
        return truth, with_embeddings(seen, DISTINCTNESS).select(~missed)


def _shapes(places: Any, geometry: Geometry) -> Any:
    """A person 50 pixels wide, or one in metres."""
    if geometry is Geometry.BOX:
        return boxes_around(50 * places + [960, 540], np.array([50.0, 120.0]))
    x, z = (0.8 * places + [0, 15]).T
    if geometry is Geometry.POINT:
        return np.column_stack([x, z])
    return np.column_stack(np.broadcast_arrays(x, 1.65, z, 0.0, 0.8, 0.8, 1.75))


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
