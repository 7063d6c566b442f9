"""One cause for each switch, from what the two tracks took and what the detections did.

A tracker's memory and its bar for scores are read from its tracks. Where lost tracks are not shown,
the memory is taken to be shorter than any gap after which an object was back on its course and
still got a new ID, and at most 30 frames (3 for cuboids and points) unless a longer gap was
bridged.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run, View
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.identification import identify
from trackproof.formats.classes import in_geometry
from trackproof.workflows.explain.shapes import extents_of, places_of, weak_below
from trackproof.workflows.explain.stints import Stints


class SwitchCause(StrEnum):
    LONG_GAP = "long_gap"
    PREDICTION = "prediction"
    CROSSING = "crossing"
    SCORE_DIP = "score_dip"
    DUPLICATE = "duplicate"
    CAMERA = "camera"
    CLASS_CHANGE = "class_change"
    JUMP = "jump"


# A detection with this share of a match's similarity is still of that object.
_NEAR = 0.6
# In sizes of the object: an error that most gates let through, and one that few do.
_ON_COURSE, _OFF_COURSE = 0.25, 0.4
_PACE_FRAMES, _LAG_FRAMES = 5, 2
# The share of other objects that must shift alike for a sudden shift to be the camera's, and for a
# slow one: given time, walkers stray too, and a group strays together.
_MOST, _NEARLY_ALL = 1 / 2, 2 / 3
_USUAL_MEMORY = {Geometry.BOX: 30, Geometry.CUBOID: 3, Geometry.POINT: 3}
# The share of births that may have a lower score than the tracker's bar seems to be.
_ODD_BIRTHS = 0.05


@dataclass(frozen=True)
class Break:
    """What happened between the old track's last detection and the new one's first.

    Attributes:
        left: The frame of the first; ``back`` is that of the second.
        hole: The most frames in a row in which the object had no confident detection.
        faint: The frames of that hole in which it had a weak one, and their best ``score``.
        miss: How far from a straight course the object turned up, in its own sizes.
        camera: How much of that all other objects shared.
        leap: How far the object's next detection lay from the old track's last, in its own sizes.
        growth: How many times as large it was.
        stolen_by: The object that the old track had moved on to, or ``CLUTTER``.
        came_from: The object that the new track had been on, or ``CLUTTER``.
        is_doubled: Both tracks had detections at once, and neither of another object.
        is_at_edge: On both sides of the gap, the object touches the edge of the image.
        classes: Those of the object's detections on either side, if they differ.
    """

    left: int
    back: int
    hole: int
    faint: int
    score: float
    miss: float
    camera: float
    leap: float
    growth: float
    stolen_by: int
    came_from: int
    is_doubled: bool
    is_at_edge: bool
    classes: tuple[str, str] | None


class Habits(NamedTuple):
    """What a tracker's runs show of it.

    Attributes:
        bridged: The most frames without a detection that any track outlasted.
        is_exact: The runs list lost tracks too, so ``bridged`` is the tracker's whole memory.
        confident: A score below this is weak: about that from which it begins tracks.
        keeps_class: No track passes from one class to another.
    """

    bridged: int
    is_exact: bool
    confident: float
    keeps_class: bool


def habits_of(runs: list[Run]) -> Habits:
    bridged, births, changes = 0, [np.empty(0)], 0
    for run in runs:
        order = np.argsort(run.tracks.ids, kind="stable")
        ids, frames, rows = run.tracks.ids[order], run.tracks.frames[order], run.rows[order]
        took = np.flatnonzero(rows != NO_ROW)
        if len(took) == 0:
            continue
        latest = took[np.maximum(np.searchsorted(took, np.arange(len(ids)), "right") - 1, 0)]
        goes_on = ids[took[1:]] == ids[took[:-1]]
        waits = (frames - frames[latest])[ids == ids[latest]], np.diff(frames[took])[goes_on] - 1
        bridged = max(bridged, *(int(each.max(initial=0)) for each in waits))
        if (scores := run.detections.scores) is not None:
            births.append(scores[rows[took[np.append(True, ~goes_on)]]])
        if (classes := run.detections.classes) is not None:
            changes += int(np.count_nonzero(np.diff(classes[rows[took]])[goes_on]))
    scores = np.concatenate(births)
    confident = -np.inf
    if len(scores):
        lowest, usual = np.quantile(scores, [_ODD_BIRTHS, 0.5], method="lower")
        confident = min(lowest, weak_below(usual))
    return Habits(bridged, all(run.view is View.ALL for run in runs), confident, changes == 0)


def memory_of(habits: Habits, breaks: list[Break], geometry: Geometry) -> float:
    """The longest hole that the tracker may still bridge.

    Where lost tracks are hidden, it is below any hole after which an object was back on its course
    and yet got a new ID. Failing that, it is taken to be what most trackers have.
    """
    if habits.is_exact:
        return habits.bridged
    on_course = (
        each.hole
        for each in breaks
        if each.hole > habits.bridged and each.miss < _ON_COURSE and each.stolen_by == CLUTTER
    )
    return min(min(on_course, default=np.inf) - 1, max(habits.bridged, _USUAL_MEMORY[geometry]))


def cause_of(event: Break, habits: Habits, memory: float) -> SwitchCause:
    """The first thing that went wrong, and would have been enough by itself."""
    is_dip = 0 < event.hole <= 2 * event.faint
    is_shared = event.stolen_by != CLUTTER or event.came_from != CLUTTER
    if event.hole > memory:
        return SwitchCause.SCORE_DIP if is_dip else SwitchCause.LONG_GAP
    if event.classes and habits.keeps_class:
        return SwitchCause.CLASS_CHANGE
    # Where the object kept its course and its ID went to a neighbour, warps mend no more than they
    # do of other crossings.
    if event.camera >= _OFF_COURSE and (event.miss >= _OFF_COURSE or not is_shared):
        return SwitchCause.CAMERA
    if event.is_doubled:
        return SwitchCause.DUPLICATE
    if is_dip:
        return SwitchCause.SCORE_DIP
    out_of_reach = _OFF_COURSE if event.stolen_by == CLUTTER else 2 * _OFF_COURSE
    if is_shared and not (event.hole > 1 and event.miss >= out_of_reach):
        return SwitchCause.CROSSING
    return SwitchCause.PREDICTION if event.hole else SwitchCause.JUMP


class Sightings:
    """The detections of a ``Stints``, by object and by the track that took them.

    Args:
        takes: For each of its result rows, the row of ``detections`` that it took, or ``NO_ROW``.
    """

    def __init__(self, stints: Stints, detections: Sequence, takes: Ints) -> None:
        self.stints, self.takes = stints, takes
        truth = stints.truth
        shaped = in_geometry(detections, truth.geometry)
        identities = identify(truth, shaped, threshold=_NEAR * stints.threshold).ids
        self.detections = shaped.replace(ids=identities, id_names={}, adopt=True)
        self._by_object, self._paths = _ById(self.detections), _ById(truth)

    def breaks(self, habits: Habits) -> list[Break]:
        rows = zip(self.stints.left.tolist(), self.stints.switches.tolist(), strict=True)
        return [self._break(old, new, habits.confident) for old, new in rows]

    def count_undetected(self) -> int:
        """How many of the true boxes that no track lies on had no detection either."""
        truth = self.stints.truth
        detected = np.zeros(len(truth), bool)
        for identity in np.unique(truth.ids).tolist():
            path, frames = self._paths[identity]
            detected[path[np.searchsorted(frames, self._by_object[identity][1])]] = True
        return int(np.count_nonzero(~detected & (self.stints.loose_columns == UNASSIGNED)))

    def _break(self, old_row: int, new_row: int, confident: float) -> Break:
        stints, found = self.stints, self.detections
        frames, held = stints.results.frames, stints.held
        subject, now = int(stints.objects[new_row]), int(frames[new_row])
        old, new = int(stints.of_row[old_row]), int(stints.of_row[new_row])
        old_rows, new_rows = self._taking(old, old_row), self._taking(new, new_row)
        # A loose box matches nothing, so the old track may have held on for longer than it seems.
        last = old_rows[max(int(np.searchsorted(frames[old_rows], now)) - 1, 0)]
        left = min(int(frames[last]), now - 1)
        first = new_rows[min(int(np.searchsorted(frames[new_rows], left + 1)), len(new_rows) - 1)]
        back = min(max(int(frames[first]), left + 1), now)

        own, at = self._by_object[subject]
        between = slice(*np.searchsorted(at, [left + 1, back]))
        following = own[between.start] if between.start < len(own) else NO_ROW
        leap, growth = self._change(self.takes[last], following)
        own, at = own[between], at[between]
        scores = np.full(len(own), np.inf) if found.scores is None else found.scores[own]
        seen = np.concatenate([[left], at[scores >= confident], [back]])
        widest = int(np.diff(seen).argmax())
        start, stop = int(seen[widest]), int(seen[widest + 1])
        faint = scores[(at > start) & (at < stop)]
        miss, camera = self._departure(subject, left - _PACE_FRAMES, left, stop)
        if camera < _OFF_COURSE:
            # A filter lags behind a swing of the camera, and slips off some frames into it.
            lagging = left - _LAG_FRAMES
            camera = self._departure(subject, lagging - 3 * _PACE_FRAMES, lagging, stop)[1]

        goes_on = old + 1 < len(held) and stints.earlier[old + 1] == old
        moved = goes_on and frames[stints.rows_of(old + 1)[0]] <= now
        came_from = held[new - 1] if stints.earlier[new] != UNASSIGNED else subject
        was_busy = frames[new_rows[0]] <= left or (
            stints.earlier[new] != UNASSIGNED and self._last_take(new - 1) >= left
        )
        others = int(held[old + 1]) if moved else subject, int(came_from)
        both_took = frames[old_rows[-1]] >= back or was_busy
        stolen_by, came_from = (CLUTTER if each == subject else each for each in others)
        return Break(
            left=left,
            back=back,
            hole=stop - start - 1,
            faint=len(faint),
            score=float(faint.max()) if len(faint) else 0.0,
            miss=miss,
            camera=camera,
            leap=leap,
            growth=growth,
            stolen_by=stolen_by,
            came_from=came_from,
            is_doubled=bool(both_took) and stolen_by == came_from == CLUTTER,
            is_at_edge=self._is_at_edge([last, first]),
            classes=self._classes(self.takes[last], self.takes[first]),
        )

    def _is_at_edge(self, rows: list[int]) -> bool:
        size, boxes = self.detections.image_size, self.stints.results.boxes[rows]
        if size is None or self.stints.truth.geometry is not Geometry.BOX:
            return False
        margins = np.minimum(boxes[:, :2], size - boxes[:, 2:]) / extents_of(boxes)
        return bool((margins.min(axis=1) < _ON_COURSE).all())

    def _change(self, before: int, after: int) -> tuple[float, float]:
        if NO_ROW in (before, after):
            return 0.0, 1.0
        shapes = self.detections.boxes[[before, after]]
        extents, places = extents_of(shapes), places_of(shapes)
        leap = np.linalg.norm((places[1] - places[0]) / extents[0])
        return float(leap), float(np.prod(extents[1] / extents[0]))

    def _taking(self, stint: int, otherwise: int) -> Ints:
        """The rows of a stint that took a detection."""
        rows = self.stints.rows_of(stint)
        rows = rows[self.takes[rows] != NO_ROW]
        return rows if len(rows) else np.array([otherwise])

    def _last_take(self, stint: int) -> int:
        rows = self._taking(stint, self.stints.rows_of(stint)[0])
        return int(self.stints.results.frames[rows[-1]])

    def _classes(self, before: int, after: int) -> tuple[str, str] | None:
        if (classes := self.detections.classes) is None or NO_ROW in (before, after):
            return None
        old, new = (self.detections.class_names.get(n, str(n)) for n in classes[[before, after]])
        return None if old == new else (old, new)

    def _departure(self, subject: int, earlier: int, left: int, back: int) -> tuple[float, float]:
        """How far an object strays from a straight course, and how much of that is the camera's."""
        truth, (path, frames) = self.stints.truth, self._paths[subject]
        at = np.searchsorted(frames, [earlier, left, back])
        rows = path[np.minimum(at, len(path) - 1)]
        earlier, left, back = moments = truth.frames[rows].tolist()
        ahead = (back - left) / (left - earlier) if left > earlier else 0.0

        def strayed(rows: Ints) -> Floats:
            start, middle, end = self._places[rows]
            return np.asarray((end - middle - ahead * (middle - start)) / extent)

        extent = extents_of(truth.boxes[rows[1:2]])[0]
        own = strayed(rows)
        if (miss := float(np.linalg.norm(own))) < _OFF_COURSE:
            return miss, 0.0
        spans = np.searchsorted(truth.frames, np.add.outer(moments, [0, 1])).tolist()
        everyone = [dict(zip(truth.ids[a:b].tolist(), range(a, b), strict=True)) for a, b in spans]
        witnesses = (everyone[0].keys() & everyone[1].keys() & everyone[2].keys()) - {subject}
        if (warps := self.detections.warps) is not None and truth.geometry is Geometry.BOX:
            place = self._places[rows[1]]
            steps = warps[slice(*np.add([earlier, back], 1 - self.detections.first_frame))]
            shifts = steps @ np.append(place, 1) - place
            before, after = np.split(shifts, [left - earlier])
            common = (after.sum(axis=0) - ahead * before.sum(axis=0)) / extent
        elif len(witnesses) > 1 or (witnesses and back - left == 1):
            others = np.array([[each[name] for name in witnesses] for each in everyone])
            common = np.median(shifts := strayed(others), axis=0)
            alike = np.linalg.norm(shifts - common, axis=1) < np.linalg.norm(common) / 2
            common *= alike.mean() > (_MOST if back - left <= _PACE_FRAMES else _NEARLY_ALL)
        else:
            common = 0 * own
        rest = float(np.linalg.norm(own - common))
        return miss, miss - rest if rest < miss / 2 else 0.0

    @cached_property
    def _places(self) -> Floats:
        return places_of(self.stints.truth.boxes)


class _ById:
    """The rows of each ID and their frames, as views: a path may be an hour long."""

    def __init__(self, sequence: Sequence) -> None:
        self._rows = np.argsort(sequence.ids, kind="stable")
        self._ids, self._frames = sequence.ids[self._rows], sequence.frames[self._rows]

    def __getitem__(self, identity: int) -> tuple[Ints, Ints]:
        own = slice(*np.searchsorted(self._ids, [identity, identity + 1]))
        return self._rows[own], self._frames[own]
