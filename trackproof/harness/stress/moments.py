"""Cut the moment at which a run goes most wrong."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import positions
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.stress.cells import Work
from trackproof.harness.stress.clips import Clip, Rows
from trackproof.harness.stress.trials import Trial
from trackproof.metrics.events import Event, list_events
from trackproof.metrics.scoring import match_sequence

_BEFORE, _MOST_BEFORE, _AFTER = 12, 45, 8
# The most rows of a frame that a clip keeps: those nearest the event.
_NEAREST = 6


@dataclass(frozen=True)
class Moment(Work):
    """Run a trial again for a ``clip`` of its worst moment; None if nothing goes wrong."""

    trial: Trial
    condition: str

    @property
    def key(self) -> str:
        return f"{self.trial.key} {self.condition}"

    def run(self) -> dict[str, Any]:
        truth, detections = self.trial.generate(self.entrant.embeddings)
        try:
            run = self.entrant.track(detections, self.trial.seed)
        except InputError as error:
            return {"error": str(error)}
        if (event := worst(events_of(truth, run))) is None:
            return {"clip": None}
        clip = cut_event(truth, run, event).but(condition=self.condition, seed=self.trial.seed)
        return {"clip": clip.model_dump(mode="json")}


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
        truth=Rows.of(truth.select(truth_rows, scores=None)),
        detections=Rows.of(run.detections.select(detection_rows)),
        tracks=Rows.of(run.tracks.select(track_rows)),
        takers=np.where(taken == NO_ROW, NO_ROW, np.searchsorted(detection_rows, taken)).tolist(),
    )
