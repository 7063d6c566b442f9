"""Finding the box, the ID and the other fields in what a tracker returned."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import BOX_COLUMNS
from trackproof.trackers.recognition.calls import Call
from trackproof.trackers.recognition.experiments import (
    CLASSES,
    FAINT,
    JUDGED_FRAMES,
    SURE,
    Glimpse,
    TriedCall,
    is_number,
)
from trackproof.trackers.recognition.layouts import Layout
from trackproof.trackers.recognition.readings import Field, Listing, Reading, name_of, spelt

# How far off a track may be: in shares of a box's side, and in the units of other shapes.
_BOX_TOLERANCE, _TOLERANCE, _SAME = 0.12, 0.25, 0.01
_SIDES = (
    *("x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "x_min y_min x_max y_max"),
    *("left top right bottom", "left top width height", "x y w h", "x y width height"),
    *("cx cy w h", "cx cy width height", "x y z yaw length width height", "x y z", "x y"),
)
_A_BOX = re.compile(r"(to_|as_|get_)?(b?box(es)?|rect|tlbr|ltrb|xyxy|tlwh|ltwh|xywh|state|)")
_IDS = (r"(track|tracker|obj|object)_?ids?|tid", r"ids?|track|", r".*id")


@dataclass(frozen=True)
class Fit:
    """A call that the tracker understood.

    Attributes:
        followed: How many of the four sure objects it tracked.
        heeds_scores: It left out the object with a low score.
        doubt: Why another reading would do as well, if one would.
    """

    call: Call
    reading: Reading
    complete: bool
    followed: int
    heeds_scores: bool
    doubt: str = ""

    @property
    def merit(self) -> tuple[int, ...]:
        """Greater where more shows that each column and argument was understood."""
        echoed = {name for name, _ in self.reading.others} & {"scores", "classes"}
        return self.followed, self.complete, self.heeds_scores, len(echoed)


class _Sighting(NamedTuple):
    """A record that lies on a detection."""

    object: int
    row: int
    score: float
    record: dict[Field, Any]
    box: Floats
    before_the_faint: bool


class _Candidate(NamedTuple):
    rank: tuple[object, ...]
    fit: Fit
    boxes: Floats


def fit_of(attempt: TriedCall) -> Fit | None:
    """The best reading of an attempt's output; None if no reading shows the objects tracked."""
    judged = attempt.glimpses[: -1 if attempt.complete else None][-JUDGED_FRAMES:]
    if len(judged) < JUDGED_FRAMES:
        return None
    found = sorted(_candidates(attempt, judged), key=lambda each: each.rank)
    if not found:
        return None
    best, *others = found
    for rank, fit, boxes in others:
        if rank == best.rank and not np.allclose(boxes, best.boxes, rtol=0, atol=_SAME):
            doubt = (
                f"the box may be {spelt(best.fit.reading.box[0])} or {spelt(fit.reading.box[0])}"
            )
            return replace(best.fit, doubt=doubt)
    return best.fit


def _candidates(attempt: TriedCall, judged: list[Glimpse]) -> Iterator[_Candidate]:
    width = judged[0].frame.boxes.shape[1]
    for listing, records in judged[-1].records.items():
        for box in _box_fields(records[0] if records else {}, width):
            for layout in Layout if width == BOX_COLUMNS else [Layout.CORNERS]:
                if len(list(_sightings(judged[-1], listing, box, layout))) < 2:
                    continue
                seen = [s for each in judged for s in _sightings(each, listing, box, layout)]
                counts = np.bincount([each.object for each in seen], minlength=FAINT + 1)
                seen = [s for s in seen if s.object in SURE and counts[s.object] == len(judged)]
                followed = len(seen) // len(judged)
                if followed < 2 or not (ids := _id_fields(seen, box)):
                    continue
                if listing.kind == "aligned" and not isinstance(ids[0][-1][1], str):
                    # That is a row of a table, whose own shape was not understood.
                    continue
                others = _other_fields(attempt, listing, seen, {*box, *ids}, ids[0])
                reading = Reading(listing, box, layout, ids[0], others)
                doubt = f"the ID may be {' or '.join(map(spelt, ids))}" if len(ids) > 1 else ""
                fit = Fit(
                    attempt.call, reading, attempt.complete, followed, not counts[FAINT], doubt
                )
                named = _A_BOX.fullmatch(name_of(box[0])) or isinstance(box[0][-1][1], str)
                depth = sum(key != "ravel" for _, key in box[0])
                rank = -followed, listing.kind == "aligned", not named, depth
                yield _Candidate(rank, fit, np.array([each.box for each in seen]))


def _box_fields(record: dict[Field, Any], width: int) -> Iterator[tuple[Field, ...]]:
    """Numbers that stand side by side, or whose names belong together."""
    for field in filter(None, record):
        parent, (access, key) = field[:-1], field[-1]
        groups: list[Any] = [range(key, key + width)] if isinstance(key, int) else []
        groups += [names for names in map(str.split, _SIDES) if names[0] == key]
        for keys in groups:
            fields = tuple((*parent, (access, each)) for each in keys)
            if len(fields) == width and all(is_number(record.get(each)) for each in fields):
                yield fields


def _sightings(
    glimpse: Glimpse, listing: Listing, box: tuple[Field, ...], layout: Layout
) -> Iterator[_Sighting]:
    frame = glimpse.frame
    records = [r for r in glimpse.records.get(listing, ()) if all(is_number(r.get(f)) for f in box)]
    shapes = layout.corners(np.array([[r[f] for f in box] for r in records]).reshape(-1, len(box)))
    true = frame.boxes[:, None]
    slack = (
        np.tile(true[..., 2:] - true[..., :2], 2) * _BOX_TOLERANCE if len(box) == 4 else _TOLERANCE
    )
    near = np.asarray((np.abs(shapes - true) <= slack).all(axis=2))
    for row in np.flatnonzero(near.sum(axis=1) == 1).tolist():
        k, early = near[row].argmax(), FAINT in glimpse.objects[row:]
        yield _Sighting(
            int(glimpse.objects[row]), row, frame.scores[row], records[k], shapes[k], early
        )


def _id_fields(seen: list[_Sighting], box: tuple[Field, ...]) -> list[Field]:
    """Fields that stay the same for an object and differ between objects: the best named ones."""
    objects, found = len({each.object for each in seen}), {}
    measures = [_measures(each.box) for each in seen]
    for field in seen[0].record.keys() - set(box):
        values: list[Any] = [each.record.get(field) for each in seen]
        pairs = {(each.object, value) for each, value in zip(seen, values, strict=True)}
        whole = all(v is not None and (not is_number(v) or v % 1 == 0) for v in values)
        if not (whole and len(pairs) == len(set(values)) == objects):
            continue
        sides = all(
            is_number(value) and any(math.isclose(value, each, rel_tol=0.05) for each in own)
            for own, value in zip(measures, values, strict=True)
        )
        if not sides:
            ranks = (k for k, words in enumerate(_IDS) if re.fullmatch(words, name_of(field)))
            found[field] = next(ranks, len(_IDS)), len(field), tuple(values)
    best = min((rank[:2] for rank in found.values()), default=None)
    # Fields with the same values are one ID.
    alike = {found[f][2]: f for f in sorted(found, key=spelt, reverse=True) if found[f][:2] == best}
    return sorted(alike.values(), key=spelt)


def _measures(box: Floats) -> list[float]:
    """What a field may hold of a box that happens to stay the same."""
    if len(box) != BOX_COLUMNS:
        return []
    x1, y1, x2, y2 = box.tolist()
    return [x1, y1, x2, y2, x2 - x1, y2 - y1, (x2 - x1) * (y2 - y1), (y1 + y2) / 2]


def _other_fields(
    attempt: TriedCall, listing: Listing, seen: list[_Sighting], taken: set[Field], track_id: Field
) -> tuple[tuple[str, Field], ...]:
    missed = attempt.glimpses[-1].records.get(listing, []) if attempt.complete else None
    gone = next((s.record[track_id] for s in seen if s.object == 0), None)

    def is_row(field: Field) -> bool:
        """A missed track must not keep its row, since it could not then be told from a match."""
        stale = (r.get(field) for r in missed or () if r.get(track_id) == gone)
        return missed is not None and all(value in (None, -1) for value in stale)

    found: dict[str, Field] = {}
    for field in sorted(seen[0].record.keys() - taken, key=lambda each: (len(each), spelt(each))):
        values = [each.record.get(field) for each in seen]
        if re.fullmatch("(is_)?(confirmed|activated)", name_of(field)) and all(values):
            found.setdefault("reported", field)
        if not all(map(is_number, values)) or len(field) > len(track_id) + 1:
            continue
        if np.allclose(np.array(values), [each.score for each in seen], rtol=0, atol=0.015):
            found.setdefault("scores", field)
        elif len(set(values)) > 1 and values == [CLASSES[each.object] for each in seen]:
            found.setdefault("classes", field)
        elif values == [each.row for each in seen] and is_row(field):
            found.setdefault("rows", field)
    # A column that was not filtered with the boxes is right up to the row that was dropped.
    early = [each for each in seen if each.before_the_faint]
    if len({CLASSES[each.object] for each in early}) > 2:
        for field in sorted(seen[0].record.keys() - taken - {*found.values()}, key=spelt):
            if all(each.record.get(field) == CLASSES[each.object] for each in early):
                found.setdefault("classes", field)
    return tuple(found.items())
