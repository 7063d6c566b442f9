"""A few frames of a run, small enough to store with the results."""

from collections import Counter
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from trackproof.core.geometry import Geometry, positions
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.settings import Settings
from trackproof.metrics.events import Event, list_events
from trackproof.metrics.scoring import match_sequence

_BEFORE, _MOST_BEFORE, _AFTER = 12, 45, 8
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
    return list_events(match_sequence(truth.replace(id_names={}), run.results))


def worst(events: list[Event]) -> Event | None:
    """A switch of the object that switches most, or else the longest miss or false track."""
    switches = [event for event in events if event.kind == "switch"]
    counts = Counter(event.truth_id for event in switches)
    if switches:
        return max(switches, key=lambda event: (counts[event.truth_id], event.frame > _BEFORE))
    spells = [event for event in events if event.kind != "fragment"]
    return max(spells, key=lambda event: event.rows, default=None)


def cut_event(truth: Sequence, run: Run, event: Event) -> Clip:
    """The frames around ``event``, and what is near it."""
    span = f"{event.rows} frame{'s' * (event.rows > 1)}"
    caption = {
        "switch": f"Object {event.truth_id} passes from track {event.previous_track_id} to track "
        f"{event.track_id}.",
        "miss": f"Object {event.truth_id} has no track for {span}.",
        "false_track": f"Track {event.track_id} follows no object for {span}.",
    }[event.kind]
    objects = [int(each) for each in [event.truth_id] if each is not None]
    tracks = [int(each) for each in (event.previous_track_id, event.track_id) if each is not None]
    start = event.frame - _BEFORE
    if event.kind == "switch":
        # After a gap, reach back to where the old track still had the object.
        held = (run.tracks.ids == event.previous_track_id) & (run.tracks.frames < event.frame)
        last = run.tracks.frames[held & run.reported].max()
        start = max(min(start, int(last) - _BEFORE // 3), event.frame - _MOST_BEFORE)
    return cut(truth, run, caption, event.frame, objects, tracks, (start, event.frame + _AFTER + 1))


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

    neighbours = truth.ids[near(truth, truth.frames == frame, objects)].tolist() + objects
    truth_rows = near(truth, np.isin(truth.ids, neighbours), objects)
    track_rows = near(run.tracks, run.reported, track_ids)
    taken = run.rows[track_rows]
    detection_rows = np.union1d(near(run.detections, True, objects), taken[taken != NO_ROW])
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
        tracks=ClipRows.of(run.tracks.select(track_rows)),
        takers=np.where(taken == NO_ROW, NO_ROW, np.searchsorted(detection_rows, taken)).tolist(),
    )
