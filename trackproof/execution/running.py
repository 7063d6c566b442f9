"""Drive any tracker through a sequence."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints
from trackproof.core.columns import TRACK_COLUMNS
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import X1, X2, Y1, Y2, Geometry
from trackproof.core.loading import described
from trackproof.core.protocol import (
    NO_ROW,
    Detections,
    Tracker,
    Tracks,
    VelocityFrame,
    velocity_frame_of,
)
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence
from trackproof.trackers.inference import infer_rows

_NO_TRACKS = Tracks([], [])


def track(tracker: Tracker, detections: Sequence, steps: Iterable[Detections] | None = None) -> Run:
    """Step a fresh ``tracker`` through every frame of ``detections``, whose IDs it never sees.

    Args:
        steps: ``detections.steps()``, where the caller wraps it to add images or show progress.

    Raises:
        TrackerError: The tracker raised, or its output breaks the protocol.
    """
    outputs: list[Tracks] = []
    step = tracker.step
    for frame in detections.steps() if steps is None else steps:
        try:
            output = step(frame)
        except InputError as error:
            raise _failure(detections, len(outputs), str(error)) from error
        except SystemExit as error:
            cause = f"the tracker called exit({error.code!r})"
            raise _failure(detections, len(outputs), cause) from error
        except Exception as error:
            cause = f"the tracker raised {described(error)}"
            raise _failure(detections, len(outputs), cause) from error
        if not isinstance(output, Tracks):
            cause = f"step returned {type(output).__name__}, not trackproof.Tracks"
            raise _failure(detections, len(outputs), cause)
        # Sparse frame numbers give millions of empty frames, which need no object each.
        outputs.append(output if len(output.ids) else _NO_TRACKS)
    run = collect(detections, outputs, velocity_frame_of(tracker))
    _require_corners(run.tracks)
    return run


def wanted_geometry(tracker: Tracker) -> Geometry | None:
    """The shapes to give a tracker from data that offers a choice; None if it takes any."""
    if getattr(tracker, "takes_any_geometry", False):
        return None
    return Geometry(getattr(tracker, "geometry", Geometry.BOX))


def collect(
    detections: Sequence, outputs: list[Tracks], velocity_frame: VelocityFrame = "sensor"
) -> Run:
    """Join a tracker's output for each frame of ``detections`` into a run."""
    counts = [len(output.ids) for output in outputs]
    steps = np.repeat(np.arange(len(outputs)), counts)
    filled = [output for output, count in zip(outputs, counts, strict=True) if count]
    if not filled:
        filled = [Tracks([], detections.boxes[:0], rows=[], reported=[])]

    def joined(name: str) -> NDArray[Any] | None:
        parts = [getattr(output, name) for output in filled]
        if any(part is None for part in parts):
            return None
        try:
            column: NDArray[Any] = np.concatenate(parts)
        except ValueError as error:
            raise TrackerError(f"the tracker's {name} change shape between frames") from error
        if column.dtype.kind == "f" and not (finite := np.isfinite(column)).all():
            raise _failure(detections, steps[np.argwhere(~finite)[0, 0]], f"{name} are not finite")
        return column

    columns: dict[str, Any] = {name: joined(name) for name in TRACK_COLUMNS}
    ids, boxes = columns["ids"], columns["boxes"]
    rows, reported = joined("rows"), joined("reported")
    if ids is None or boxes is None or boxes.shape[1] != detections.boxes.shape[1]:
        raise TrackerError(f"the tracker must return {detections.geometry} shapes, as it is given")
    _require_unique(detections, steps, ids)
    tracks = Sequence(
        frames=steps + detections.first_frame,
        geometry=detections.geometry,
        name=detections.name,
        first_frame=detections.first_frame,
        length=detections.length,
        frame_rate=detections.frame_rate,
        image_size=detections.image_size,
        velocity_frame=velocity_frame,
        **columns,
        **detections.frame_columns(),
    )
    if rows is None:
        view, rows = View.INFERRED, infer_rows(tracks, detections)
    else:
        view = View.REPORTED if reported is None else View.ALL
        rows = _rows_of_sequence(detections, steps, rows)
    return Run(
        detections, tracks, rows, np.ones(len(ids), bool) if reported is None else reported, view
    )


def _require_corners(tracks: Sequence) -> None:
    """A coasting box may shrink past nothing, but if most begin so, the columns are wrong."""
    if tracks.geometry is not Geometry.BOX:
        return
    boxes = tracks.boxes
    inverted = (boxes[:, X2] < boxes[:, X1]) | (boxes[:, Y2] < boxes[:, Y1])
    if not inverted.any():
        return
    births = np.unique(tracks.ids, return_index=True)[1]
    if inverted[births].mean() >= 0.5:
        first = births[inverted[births]].min()
        cause = (
            f"track {tracks.ids[first]} begins as {boxes[first].round(2).tolist()}, which has a "
            "negative size; return x1, y1, x2, y2, not a width and height"
        )
        raise _failure(tracks, tracks.frames[first] - tracks.first_frame, cause)


def _require_unique(detections: Sequence, steps: Ints, ids: Ints) -> None:
    same_frame = steps[1:] == steps[:-1]
    # Most trackers list their tracks oldest first, which spares the sort.
    if not (same_frame & (ids[1:] <= ids[:-1])).any():
        return
    ids = ids[np.lexsort((ids, steps))]
    repeats = np.flatnonzero(same_frame & (ids[1:] == ids[:-1]))
    if len(repeats):
        raise _failure(detections, steps[repeats[0]], f"two tracks have ID {ids[repeats[0]]}")


def _rows_of_sequence(detections: Sequence, steps: Ints, rows: Ints) -> Ints:
    """Turn rows of each frame into rows of the whole sequence."""
    starts, counts = detections.offsets[steps], np.diff(detections.offsets)[steps]
    invalid = np.flatnonzero((rows < NO_ROW) | (rows >= counts))
    if len(invalid):
        first = invalid[0]
        cause = f"a track names row {rows[first]} of {counts[first]} detections"
        raise _failure(detections, steps[first], cause)
    return np.where(rows == NO_ROW, NO_ROW, starts + rows)


def _failure(detections: Sequence, step: int, cause: str) -> TrackerError:
    place = f"{detections.name}, " if detections.name else ""
    return TrackerError(f"{place}frame {detections.first_frame + step}: {cause}")
