"""Files that have only one frame in so many, and stepping through those frames alone."""

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.columns import FRAME_COLUMNS, WITHOUT_FRAME_COLUMNS
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.formats.frames import Pair, rows_by_frame
from trackproof.formats.options import ALL, read_options

# Fewer steps than this may be alike by chance.
_MIN_STEPS = 6


def sampled_frames(sequence: Sequence, irregular: bool = False) -> Ints | None:
    """The frames that were looked at, if only one in so many was; otherwise None.

    Args:
        irregular: The steps may be of any length, as between key frames. Only truth can tell
            that, since a poor detector leaves the same pattern.
    """
    choice, present = read_options().frames, rows_by_frame(sequence.frames)[0]
    steps = np.diff(present)
    if len(steps) == 0 or (choice and choice.word == ALL):
        return None
    step = int(np.gcd.reduce(steps))
    if choice and choice.step > 1 and step % choice.step == 0:
        step = step if len(steps) >= _MIN_STEPS and np.median(steps) == step else choice.step
    elif len(steps) < _MIN_STEPS or (usual := np.median(steps)) < 2:
        return None
    elif step != usual:
        # One frame a second of 29.97 is 30 frames on, and now and then 29.
        is_even = usual > 3 and np.ptp(steps) <= 1
        return present if is_even or (irregular and np.mean(steps > 1) > 0.9) else None
    first, stop = sequence.first_frame, sequence.span.stop
    if (stop - first) // step > MAX_STEPS:
        return present
    return np.arange(first + (present[0] - first) % step, stop, step)


def closed_up(sequence: Sequence, frames: Ints) -> Sequence:
    """Only ``frames``, numbered one after another, with the time and camera motion between them."""
    steps = frames - sequence.first_frame
    changes = sequence.frame_columns(steps)
    changes["frame_rate"] = sequence.frame_rate and sequence.frame_rate / usual_step(frames)
    if np.ptp(np.diff(frames)) and (stamps := sequence.time_stamps) is not None:
        changes["times"] = stamps[steps]
    if sequence.warps is not None:
        warps = np.concatenate([sequence.warps, np.tile([0, 0, 1], (sequence.length, 1, 1))], 1)
        joined, spans = np.tile(np.eye(3), (len(steps), 1, 1)), np.diff(steps, prepend=steps[0])
        for back in range(spans.max()):
            joined[spans > back] = joined[spans > back] @ warps[steps[spans > back] - back]
        changes["warps"] = joined[:, :2]
    kept = np.isin(sequence.frames, frames)
    numbers = np.searchsorted(frames, sequence.frames[kept]) + sequence.first_frame
    return sequence.select(kept, frames=numbers, length=len(frames), **changes)


def closed_up_pair(truth: Sequence, detections: Sequence) -> tuple[Pair, Ints | None]:
    """A pair without the frames that nobody looked at, and the numbers of those that are left."""
    frames = sampled_frames(detections)
    if frames is None or not np.isin(truth.frames, frames).all():
        frames = sampled_frames(truth, irregular=True)
    if frames is None or not np.isin(detections.frames, frames).all():
        return (truth, detections), None
    return (closed_up(truth, frames), closed_up(detections, frames)), frames


def spread_out(closed: Sequence, frames: Ints, like: Sequence) -> Sequence:
    """Undo ``closed_up`` for rows that were made from its result."""
    framing = dict(WITHOUT_FRAME_COLUMNS) | like.columns(closed.columns(FRAME_COLUMNS))
    numbers = frames[closed.frames - closed.first_frame]
    return closed.replace(frames=numbers, length=like.length, frame_rate=like.frame_rate, **framing)


def usual_step(frames: Ints) -> int:
    return round(float(np.median(np.diff(frames))))
