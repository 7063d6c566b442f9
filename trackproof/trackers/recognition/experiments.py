"""Small scenes that show whether a tracker understands a call, and how to read its answer.

Many trackers return the numbers that they were given, so the layout of a box is found from how they
match: only in its own layout does a tracker treat left and right alike.
"""

import itertools
import random
import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import Geometry
from trackproof.core.heartbeat import watched
from trackproof.core.protocol import Detections, Tracks
from trackproof.core.user_code import own_modules
from trackproof.trackers.drawing import USUAL_SIZE, Drawing
from trackproof.trackers.parameters import MissingSetting
from trackproof.trackers.recognition.adapter import Caller
from trackproof.trackers.recognition.calls import Call
from trackproof.trackers.recognition.layouts import Layout
from trackproof.trackers.recognition.readings import (
    Field,
    Listing,
    Reading,
    fields_in,
    listings_of,
)

# Four objects that any tracker follows, of which the last comes late, and one with a low score.
SURE, LATE, FAINT = (0, 1, 2, 3), 3, 4
CLASSES = np.array([0, 0, 2, 1, 3])
_SCORES = np.array([0.99, 0.95, 0.91, 0.87, 0.03])
_BOXES = np.array(
    [
        [310, 220, 390, 400],
        [720, 610, 860, 730],
        [1490, 260, 1590, 470],
        [1130, 760, 1250, 920],
        [1020, 190, 1090, 330],
    ]
)
_ARRIVAL, _SETTLING, _MOST_FRAMES, JUDGED_FRAMES = 2, 11, 64, 4
_FRAME_RATE, _PATIENCE = 30, 3


class Glimpse(NamedTuple):
    """One frame, the object in each of its rows, and the fields of each record that came back."""

    frame: Detections
    objects: Ints
    records: dict[Listing, list[dict[Field, Any]]]


@dataclass
class TriedCall:
    """What came of one call. If it is ``complete``, its last frame lacks object 0.

    Attributes:
        first: The first output that held anything.
    """

    call: Call
    glimpses: list[Glimpse] = field(default_factory=list)
    error: BaseException | None = None
    complete: bool = False
    first: Any = None


class Laboratory:
    """Runs fresh trackers on made-up frames, and leaves no trace in their shared counters."""

    def __init__(self, make: Callable[[], Any], sample: Any) -> None:
        self._make, self._kind = make, type(sample)
        self.geometry = Geometry(getattr(sample, "geometry", Geometry.BOX))
        self.dimensions, self.complaint = 2, ""
        self._lead = _SETTLING

    def attempt(self, call: Call, image: object = None) -> TriedCall:
        """Show the five objects until they have been tracked for a while."""
        found, last = TriedCall(call), _MOST_FRAMES
        try:
            with self._stepping(call, image) as step:
                for index in range(_MOST_FRAMES + 1):
                    objects = np.roll([*SURE[:LATE], FAINT], index)
                    if index >= _ARRIVAL:
                        objects = np.roll([LATE, *SURE[:LATE], FAINT], index - _ARRIVAL)
                    objects = objects[(objects != 0) | (index < last)]
                    scores = _SCORES[objects] - 0.002 * (index % 3)
                    shapes = self._shapes(objects, index)
                    frame, output = step(shapes, objects, scores, CLASSES[objects])
                    if found.first is None and any(_records(output, frame).values()):
                        found.first, last = output, min(last, index + _SETTLING)
                    # They are taken down at once, since a tracker goes on to change its objects.
                    listed = _records(output, frame) if index >= last - JUDGED_FRAMES else {}
                    records = {k: [dict(fields_in(r)) for r in each] for k, each in listed.items()}
                    found.glimpses.append(Glimpse(frame, objects, records))
                    if index == last:
                        break
            found.complete = True
            self._lead = max(self._lead, last if found.first is not None else 0)
        except (KeyboardInterrupt, MissingSetting):
            raise
        except BaseException as error:
            found.error = error
        return found

    def speaks_our_protocol(self) -> bool:
        """Whether ``step`` answers with ``Tracks``. What it raises is kept as ``complaint``."""
        frame = Detections(self._shapes(np.array([0]), 0), classes=[0], time=0.0, warp=np.eye(2, 3))
        try:
            with _undisturbed(self._kind):
                tracker = self._make()
                with watched(scale=_PATIENCE):
                    return isinstance(tracker.step(frame), Tracks)
        except (Exception, SystemExit) as error:
            self.complaint = str(error)
        return False

    def _shapes(self, objects: Ints, index: int) -> Floats:
        boxes: Floats = _BOXES[objects] + float(min(index, 2 * _SETTLING)) * np.array(
            [1.5, 0, 1.5, 0]
        )
        if self.geometry is Geometry.BOX:
            return boxes
        x, z, ones = _BOXES[objects, 0] / 10, _BOXES[objects, 1] / 10, np.ones(len(objects))
        if self.geometry is Geometry.POINT:
            return np.column_stack([x, z, 1.5 * ones])[:, : self.dimensions]
        return np.column_stack([x, 1.5 * ones, z, 0.6 * ones, 4.2 * ones, 2.4 * ones, 0.9 * ones])

    @contextmanager
    def _stepping(
        self, call: Call, image: object = None
    ) -> Iterator[Callable[..., tuple[Detections, Any]]]:
        """A fresh tracker's step, which gives the frame that it made and the raw output."""
        drawing, indices = Drawing(USUAL_SIZE), itertools.count()

        def step(
            boxes: Floats, objects: Ints, scores: Floats, classes: Ints | None = None
        ) -> tuple[Detections, Any]:
            begin(index := next(indices))
            embeddings = np.eye(32)[objects] + 0.01
            frame = Detections(boxes, scores, classes, embeddings=embeddings, pose=np.eye(4))
            frame.time = index / _FRAME_RATE
            if "image" in caller.inputs:
                frame.image = image or drawing.of(frame, objects)  # type: ignore[assignment]
            output, frame.image = caller.output_for(frame), None
            return frame, output

        with _undisturbed(self._kind):
            caller = Caller(self._make(), call)
            with watched(scale=_PATIENCE) as begin:
                yield step

    def is_fair_in_contests(self, call: Call, reading: Reading) -> bool:
        """Whether, of two detections, a track takes the one whose edge moved less, on either side.

        A tracker that is given another layout than its own favours one side.
        """
        contests = [(_LEFT * 12, _RIGHT * 15), (_RIGHT * 12, _LEFT * 15)]
        if call.layout is Layout.CENTRES:
            # To follow the top left corner alone would look the same, but for the width.
            contests.append((_BOTH * -4, _BOTH * 14))
        sites = np.array(
            [_SITE + np.tile([600 * (k // 2 - 1), 500 * (k % 2)], 2) for k in range(6)]
        )
        sites, winners = sites[: 2 * len(contests)], np.repeat([w for w, _ in contests], 2, axis=0)
        # Each contest is held in both orders of rows.
        rivals = [pair[::order] for pair in contests for order in (1, -1)]
        last = np.repeat(sites, 2, axis=0) + np.concatenate(rivals)
        moves = self._moves(call, reading, sites, last, np.repeat(np.arange(len(sites)), 2))
        losers = np.repeat([loser for _, loser in contests], 2, axis=0)
        lean = np.einsum("ij,ij->i", moves, np.sign(winners) - np.sign(losers))
        return bool((lean > _NOTICED).all())

    def has_an_even_gate(self, call: Call, reading: Reading) -> bool:
        """Whether a track lets either edge move equally far. This serves where rows win ties."""

        def reach(edge: Floats) -> int:
            def is_refused(distance: float) -> bool:
                site, objects = _SITE[None], np.array([0])
                moves = self._moves(call, reading, site, site + distance * edge, objects)
                return not np.abs(moves).max() > _NOTICED

            return bisect_left(_DISTANCES, True, key=is_refused)

        left = reach(_LEFT)
        if not 0 < left < len(_DISTANCES) or abs(left - reach(_RIGHT)) > 1:
            return False
        return call.layout is not Layout.CENTRES or reach(_BOTH) < len(_DISTANCES)

    def _moves(
        self, call: Call, reading: Reading, sites: Floats, last: Floats, owners: Ints
    ) -> Floats:
        """How the track that settled on each site changes in a frame of the ``last`` boxes."""
        moves, numbers = np.zeros(sites.shape), dict[object, int]()
        with suppress(Exception), self._stepping(call) as step:

            def boxes_by_id(boxes: Floats, objects: Ints) -> dict[int, Floats]:
                frame, output = step(boxes, objects, np.full(len(boxes), _SCORES[0]))
                tracks = reading.tracks(output, frame.boxes, numbers)
                return dict(zip(tracks.ids.tolist(), tracks.boxes, strict=True))

            *_, before = (boxes_by_id(sites, np.arange(len(sites))) for _ in range(self._lead))
            after = boxes_by_id(last, owners)
            for track_id in before.keys() & after.keys():
                site = np.abs(sites - before[track_id]).sum(axis=1).argmin()
                moves[site] = after[track_id] - before[track_id]
        return moves


_SITE = np.array([900.0, 200.0, 1000.0, 360.0])
_LEFT, _RIGHT = np.array([-1.0, 0, 0, 0]), np.array([0, 0, 1.0, 0])
_BOTH = _LEFT + _RIGHT
_DISTANCES = (4 * 1.25 ** np.arange(25)).tolist()
_NOTICED = 0.05


def _records(output: Any, frame: Detections) -> dict[Listing, list[Any]]:
    records = {}
    for listing in listings_of(output):
        with suppress(Exception):
            records[listing] = listing.records(output, frame.boxes)
    return records


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@contextmanager
def _undisturbed(kind: type) -> Iterator[None]:
    """Put back the counters and empty lists that instances share, and the global generators."""
    package = kind.__module__.partition(".")[0]
    names = [name for name in sys.modules if name.partition(".")[0] == package]
    names = [] if package == "builtins" else [*names, *own_modules()]
    homes: list[Any] = [sys.modules[name] for name in names if name in sys.modules]
    classes = [each for home in homes for each in vars(home).values() if isinstance(each, type)]
    homes += [each for each in (*classes, *kind.__mro__) if each.__module__ in names]
    shared = [
        (home, name, value, repr(value))
        for home in homes
        for name, value in list(vars(home).items())
        if not name.startswith("__")
        and (
            type(value) in (int, itertools.count)
            or (type(value) in (list, set, deque, *[dict] * (home is kind)) and not value)
        )
    ]
    generators = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(generators[0])
        np.random.set_state(generators[1])  # noqa: NPY002
        counters: dict[int, object] = {}
        for home, name, value, text in shared:
            if isinstance(value, itertools.count):
                if repr(value) != text:
                    start = itertools.count(*map(int, text[len("count(") : -1].split(",")))
                    setattr(home, name, counters.setdefault(id(value), start))
                continue
            if not isinstance(value, int):
                value.clear()
            if type(now := vars(home).get(name)) is type(value) and now is not value:
                setattr(home, name, value)
