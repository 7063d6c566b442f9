"""Small slips, and harmless edits, in the code around a tracker."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.geometry import X1, X2, Y1, Y2, YAW, X, Z, sizes
from trackproof.core.overlap import overlapping_boxes
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.loading import TrackerSpec

Step = Callable[[Detections], Tracks]
Slip = Callable[[Callable[[], Step]], Step]


def _changed(frame: Detections, **columns: Any) -> Detections:
    frame = copy.copy(frame)
    for name, values in columns.items():
        setattr(frame, name, values)
    return frame


def _before(column: str, change: Callable[[Any], Any]) -> Slip:
    """Change one column of what the tracker is given."""

    def slip(make: Callable[[], Step]) -> Step:
        step = make()

        def changed(frame: Detections) -> Tracks:
            values = getattr(frame, column)
            return step(frame if values is None else _changed(frame, **{column: change(values)}))

        return changed

    return slip


def _keeping(choose: Callable[[Detections], Bools | Ints]) -> Slip:
    """Give the tracker only some rows."""

    def slip(make: Callable[[], Step]) -> Step:
        step = make()

        def filtered(frame: Detections) -> Tracks:
            rows = choose(frame)
            columns = {name: getattr(frame, name) for name in ("boxes", "scores", "classes")}
            columns["embeddings"] = frame.embeddings
            kept = {name: each[rows] for name, each in columns.items() if each is not None}
            return _shown(step(_changed(frame, **kept)))

        return filtered

    return slip


def _shown(tracks: Tracks) -> Tracks:
    shown = slice(None) if tracks.reported is None else tracks.reported
    velocities = None if tracks.velocities is None else tracks.velocities[shown]
    return Tracks(tracks.ids[shown], tracks.boxes[shown], velocities=velocities)


def _late(make: Callable[[], Step], frames: int = 2) -> Step:
    step, waiting = make(), list[Tracks]()

    def delayed(frame: Detections) -> Tracks:
        waiting.append(_shown(step(frame)))
        return waiting.pop(0) if len(waiting) > frames else waiting[0]

    return delayed


def _every_second_frame(make: Callable[[], Step]) -> Step:
    step, held = make(), list[Tracks]()

    def skipping(frame: Detections) -> Tracks:
        if held:
            return held.pop()
        held.append(_shown(step(frame)))
        return held[0]

    return skipping


def _restarting(is_due: Callable[[int, Detections], bool]) -> Slip:
    """Make a new tracker, with new IDs, before a frame that is due by its index or content."""

    def slip(make: Callable[[], Step]) -> Step:
        step, index, restarts = make(), 0, 0

        def restarted(frame: Detections) -> Tracks:
            nonlocal step, index, restarts
            if index and is_due(index, frame):
                step, restarts = make(), restarts + 1
            tracks = _shown(step(frame))
            tracks.ids, index = tracks.ids + 1_000_000 * restarts, index + 1
            return tracks

        return restarted

    return slip


def _warp_late(make: Callable[[], Step], frames: int = 3) -> Step:
    step, waiting = make(), list[Floats | None]([None] * frames)

    def delayed(frame: Detections) -> Tracks:
        waiting.append(frame.warp)
        return step(_changed(frame, warp=waiting.pop(0)))

    return delayed


def _best(count: int) -> Slip:
    return _keeping(lambda frame: np.argsort(-frame.scores, kind="stable")[:count])


def _unsuppressed(frame: Detections) -> Bools:
    rows, rivals, _ = overlapping_boxes(frame.boxes, frame.boxes, 0.25)
    return ~np.isin(np.arange(len(frame)), rows[frame.scores[rows] < frame.scores[rivals]])


def _padded(boxes: Floats) -> Floats:
    margins = 0.05 * sizes(boxes)
    return np.asarray(boxes + np.hstack([-margins, margins]))


def _inverted(warp: Floats) -> Floats:
    return np.linalg.inv(np.vstack([warp, [0, 0, 1]]))[:2]


def _mirrored_yaw(boxes: Floats) -> Floats:
    return np.where(np.arange(boxes.shape[1]) == YAW, -boxes, boxes)


def _upright(frame: Detections) -> Bools:
    boxes = frame.boxes
    return np.asarray(boxes[:, X2] - boxes[:, X1] <= 1.6 * (boxes[:, Y2] - boxes[:, Y1]))


def _like_a_person(frame: Detections) -> Bools:
    """Of upright boxes, those that are neither too wide nor too thin."""
    width, height = sizes(frame.boxes).T
    return np.asarray((width > height) | ((width > 0.25 * height) & (width < 0.6 * height)))


def _holding_no_better(frame: Detections) -> Bools:
    """The boxes that do not hold the centre of a better one."""
    boxes, scores = frame.boxes, frame.scores
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    holds = ((centres > boxes[:, :2]) & (centres < boxes[:, 2:])).all(axis=2)
    return np.asarray(~(holds & (scores[:, None] > scores)).any(axis=0))


SLIPS: dict[str, Slip] = {
    "scores left out": _before("scores", np.ones_like),
    "scores squared": _before("scores", lambda scores: scores * np.abs(scores)),
    "scores in reverse order": _before("scores", lambda scores: scores[::-1].copy()),
    "whole pixels": _before("boxes", np.round),
    "single precision": _before("boxes", lambda boxes: boxes.astype(np.float32).astype(float)),
    "boxes padded": _before("boxes", _padded),
    "warp inverted": _before("warp", _inverted),
    "warp at half scale": _before("warp", lambda warp: warp * [1, 1, 0.5]),
    "yaw mirrored": _before("boxes", _mirrored_yaw),
    "length and width swapped": _before("boxes", lambda boxes: boxes[:, [0, 1, 2, 3, 5, 4, 6]]),
    "rows reversed": _keeping(lambda frame: np.arange(len(frame))[::-1]),
    "best 8 kept": _best(8),
    "best 20 kept": _best(20),
    "small boxes dropped": _keeping(lambda frame: sizes(frame.boxes)[:, 1] >= 80),
    "wide boxes dropped": _keeping(_upright),
    "suppressed again": _keeping(_unsuppressed),
    "cut at 40 m": _keeping(lambda frame: np.hypot(frame.boxes[:, X], frame.boxes[:, Z]) <= 40),
    "two frames late": _late,
    "every second frame": _every_second_frame,
    "restarted every 150 frames": _restarting(lambda index, _: index % 150 == 0),
    "restarted every 200 frames": _restarting(lambda index, _: index % 200 == 0),
    "restarted on an empty frame": _restarting(lambda _, frame: not len(frame)),
    "best 14 kept": _best(14),
    "doubtful boxes dropped": _keeping(lambda frame: frame.scores >= 0.45),
    "full frames dropped": _keeping(lambda x: np.full(len(x), (x.scores > 0.5).sum() <= 24)),
    "odd shapes dropped": _keeping(_like_a_person),
    "neighbours suppressed": _keeping(_holding_no_better),
    "warp applied twice": _before("warp", lambda warp: warp @ np.vstack([warp, [0, 0, 1]])),
    "warp three frames late": _warp_late,
    "pose inverted": _before("pose", np.linalg.inv),
}


class Slipped:
    """A tracker with one of ``SLIPS`` in the code that calls it."""

    def __init__(
        self, tracker: str, slip: str, class_name: str | None = None, **settings: Any
    ) -> None:
        spec = TrackerSpec(tracker, settings, class_name)
        self.geometry = spec.geometry
        self.step = SLIPS[slip](lambda: spec().step)
