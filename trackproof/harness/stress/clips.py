"""A few frames of a run, small enough to store with the results, and the mistakes in them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from trackproof.core.geometry import Geometry, positions
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.core.settings import Settings
from trackproof.metrics.events import Event, list_events, runs_of
from trackproof.metrics.pairs import find_pairs
from trackproof.metrics.scoring import DEFAULT_THRESHOLD, match_sequence

_BEFORE, _MOST_BEFORE, _AFTER, _MOST_AFTER = 12, 45, 8, 20
# A switch spoils all that follows it, and the others only their own frames.
_COSTS = {"switch": 20, "miss": 1, "false_track": 1}
# The most rows of a frame that a clip keeps: those nearest the event.
_NEAREST = 6


class ClipRows(Settings):
    """The columns of a ``Sequence`` that a picture needs, rounded."""

    frames: list[int]
    ids: list[int]
    boxes: list[list[float]]
    scores: list[float] | None = None

    @classmethod
    def of(cls, rows: Sequence) -> Self:
        return cls(
            frames=rows.frames.tolist(),
            ids=rows.ids.tolist(),
            boxes=rows.boxes.round(1 if rows.geometry is Geometry.BOX else 2).tolist(),
            scores=None if rows.scores is None else rows.scores.round(2).tolist(),
        )


class Clip(Settings):
    """Truth, identified detections and reported tracks around one event.

    Attributes:
        caption: What happens, as a sentence.
        sequence: The name of the scene or data sequence.
        frame: The frame of the event.
        objects: The true identities that it concerns.
        track_ids: The tracks that it concerns.
        takers: For each row of ``tracks``, the row of ``detections`` that it took, or -1.
        condition: The key of the condition that it was cut from; None for a searched scene.
    """

    caption: str
    sequence: str
    frame: int
    objects: list[int]
    track_ids: list[int]
    condition: str | None = None
    seed: int | None = None
    first_frame: int
    length: int
    columns: int
    frame_rate: float | None
    truth: ClipRows
    detections: ClipRows
    tracks: ClipRows
    takers: list[int]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        self.sequences()
        return self

    @property
    def span(self) -> tuple[int, int]:
        """The first frame, and the one after the last."""
        return self.first_frame, self.first_frame + self.length

    def sequences(self) -> tuple[Sequence, Sequence, Sequence]:
        """Truth, detections and tracks."""
        return (
            self._sequence(self.truth),
            self._sequence(self.detections),
            self._sequence(self.tracks),
        )

    def _sequence(self, rows: ClipRows) -> Sequence:
        return Sequence(
            frames=np.array(rows.frames),
            ids=np.array(rows.ids),
            boxes=np.reshape(rows.boxes, (-1, self.columns)),
            scores=None if rows.scores is None else np.array(rows.scores),
            name=self.sequence,
            first_frame=self.first_frame,
            length=self.length,
            frame_rate=self.frame_rate,
        )


def events_of(truth: Sequence, run: Run) -> list[Event]:
    """A run's mistakes, by the detection that each reported track took.

    That is what a clip's timeline draws, whereas a metric's matching by overlap can see a switch
    in another frame or between other tracks. Without identities there is only that matching.
    """
    if (run.detections.ids == CLUTTER).all():
        return list_events(match_sequence(truth.replace(id_names={}), run.results))
    taken = np.flatnonzero(run.reported & (run.rows != NO_ROW))
    owners, tracks = run.detections.ids[run.rows[taken]], run.tracks.ids[taken]
    frames = run.tracks.frames[taken]
    events, held = [], dict[int, tuple[int, int]]()
    for owner, track, frame in zip(owners.tolist(), tracks.tolist(), frames.tolist(), strict=True):
        previous, since = held.get(owner, (track, frame))
        if owner != CLUTTER and previous != track and 0 < frame - since < _MOST_BEFORE:
            events.append(Event("switch", frame, frame, 1, owner, track, previous))
        held[owner] = track, frame
    left = run.detections.ids != CLUTTER
    left[run.rows[taken]] = False
    events += [
        Event("miss", first, last, last - first + 1, truth_id=owner)
        for owner, first, last in runs_of(run.detections.replace(id_names={}), np.flatnonzero(left))
    ]
    events += [
        Event("false_track", first, last, last - first + 1, track_id=track)
        for track, first, last in runs_of(run.tracks, taken[owners == CLUTTER])
    ]
    return sorted(events, key=lambda event: event.frame)


def worst(events: list[Event], others: Iterable[Event] = ()) -> Event | None:
    """A telling event of the kind that costs most, beyond what another tracker's ``others`` do."""
    others = list(others)
    shared = {(each.kind, each.frame, each.truth_id) for each in others}
    own = [
        each
        for each in events
        if each.kind in _COSTS and (each.kind, each.frame, each.truth_id) not in shared
    ]

    def cost(kind: str) -> int:
        ours, theirs = (sum(e.rows for e in each if e.kind == kind) for each in (events, others))
        return _COSTS[kind] * (ours - theirs)

    if not own:
        return None
    kind = max(sorted({each.kind for each in own}), key=cost)
    chosen = [each for each in own if each.kind == kind]
    counts = Counter(each.truth_id for each in chosen)
    return max(chosen, key=lambda each: (each.frame > _BEFORE, each.rows, counts[each.truth_id]))


def cut_event(truth: Sequence, run: Run, event: Event) -> Clip:
    """The frames around ``event``, and what is near it."""
    last = min(event.last_frame, event.frame + _MOST_AFTER)
    span = f"in frame {last}" if last == event.frame else f"in frames {event.frame} to {last}"
    # The event may come from matching by overlap, so say of detections only what they show.
    frames, owners = range(event.frame, last + 1), _owners(run)
    detected = set(frames) <= set(run.detections.frames[run.detections.ids == event.truth_id])
    astray = (run.tracks.ids == event.track_id) & (run.rows != NO_ROW) & (owners == CLUTTER)
    on_clutter = set(frames) <= set(run.tracks.frames[astray])
    caption = {
        "switch": f"Object {event.truth_id} passes from track {event.previous_track_id} to track "
        f"{event.track_id}.",
        "miss": f"Object {event.truth_id} {'is detected, but ' * detected}has no track {span}.",
        "false_track": f"Track {event.track_id} follows "
        f"{'false detections' if on_clutter else 'no object'} {span}.",
    }[event.kind]
    objects = [int(each) for each in [event.truth_id] if each is not None]
    tracks = [int(each) for each in (event.previous_track_id, event.track_id) if each is not None]
    start = event.frame - _BEFORE
    if event.kind == "switch":
        # After a gap, reach back to where the old track still had the object.
        held = (run.tracks.ids == event.previous_track_id) & (run.tracks.frames < event.frame)
        held &= run.reported
        if (taking := held & (owners == event.truth_id)).any():
            held = taking
        before = int(run.tracks.frames[held].max())
        start = max(min(start, before - _BEFORE // 3), event.frame - _MOST_BEFORE)
    return cut(truth, run, caption, event.frame, objects, tracks, (start, last + _AFTER + 1))


def cut(
    truth: Sequence,
    run: Run,
    caption: str,
    frame: int,
    objects: list[int],
    track_ids: list[int],
    span: tuple[int, int],
) -> Clip:
    """A clip of the frames from ``span[0]`` up to but excluding ``span[1]``."""
    start, stop = max(span[0], truth.first_frame), min(span[1], truth.first_frame + truth.length)
    subject, ids = (truth, objects) if objects else (run.tracks, track_ids)
    path = subject.select(np.isin(subject.ids, ids))

    def near(rows: Sequence, wanted: Any, concerned: list[int]) -> Any:
        """The rows within the span that are nearest the subject in their frames."""
        chosen = np.flatnonzero((rows.frames >= start) & (rows.frames < stop) & wanted)
        frames = rows.frames[chosen]
        beside = np.minimum(np.searchsorted(path.frames, frames), len(path) - 1)
        offsets = positions(rows.boxes[chosen]) - positions(path.boxes[beside])
        distances = np.linalg.norm(offsets, axis=1) * ~np.isin(rows.ids[chosen], concerned)
        order = np.lexsort((distances, frames))
        ranks = np.arange(len(order)) - np.searchsorted(frames, frames)
        return np.sort(chosen[order[ranks < _NEAREST]])

    track_rows = near(run.tracks, run.reported, track_ids)
    # Whichever track took a marked object's detection belongs in its timeline.
    holding = run.reported & (run.rows != NO_ROW) & np.isin(_owners(run), objects)
    track_rows = np.union1d(track_rows, near(run.tracks, holding, []))
    taken = run.rows[track_rows]
    detection_rows = np.union1d(near(run.detections, True, objects), taken[taken != NO_ROW])
    # A right track must never seem to lie on nothing.
    shown = run.tracks.select(track_rows)
    pairs = find_pairs(truth.clip(start, stop), shown.clip(start, stop))
    under = pairs.rows[pairs.similarities >= DEFAULT_THRESHOLD]
    neighbours = [
        *objects,
        *truth.ids[near(truth, truth.frames == frame, objects)],
        *truth.clip(start, stop).ids[under],
        *_owners(run)[track_rows],
    ]
    within = (truth.frames >= start) & (truth.frames < stop)
    truth_rows = np.flatnonzero(within & np.isin(truth.ids, neighbours))
    return Clip(
        caption=caption,
        sequence=truth.name,
        frame=frame,
        objects=objects,
        track_ids=track_ids,
        first_frame=start,
        length=stop - start,
        columns=truth.boxes.shape[1],
        frame_rate=truth.frame_rate,
        truth=ClipRows.of(truth.select(truth_rows, scores=None)),
        detections=ClipRows.of(run.detections.select(detection_rows)),
        tracks=ClipRows.of(shown),
        takers=np.where(taken == NO_ROW, NO_ROW, np.searchsorted(detection_rows, taken)).tolist(),
    )


def _owners(run: Run) -> Any:
    """For each row of the tracks, the identity of the detection that it took."""
    return np.append(run.detections.ids, CLUTTER)[run.rows]
