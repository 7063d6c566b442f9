"""Making a ``Run`` of what a tracker returned, and saying where that breaks the protocol."""

from itertools import pairwise
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints, to_array
from trackproof.core.columns import FRAME_COLUMNS, TRACK_COLUMNS
from trackproof.core.derivatives import differentiate, sensor_moves
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.geometry import X1, X2, Y1, Y2, Geometry, X, Z
from trackproof.core.protocol import NO_ROW, Tracks, VelocityFrame
from trackproof.core.run import Run, View
from trackproof.core.sequence import Sequence

# Sparse frame numbers give millions of empty frames, which need no object each.
NO_TRACKS = Tracks([], [])
# The share of the sensor's motion that velocities over the ground lack, at least.
_LEFT_OUT, _STILL = 0.6, 1e-6


def collect(
    detections: Sequence, outputs: list[Tracks], velocity_frame: VelocityFrame | None = None
) -> Run:
    """Join a tracker's output for each frame of ``detections`` into a run.

    Where the tracker declares no ``velocity_frame``, its own tracks show which it uses.
    """
    counts = [len(output.ids) for output in outputs]
    steps = np.repeat(np.arange(len(outputs)), counts)
    filled = [output for output, count in zip(outputs, counts, strict=True) if count]
    if not filled:
        filled = [Tracks([], detections.boxes[:0], rows=[], reported=[])]

    def joined(name: str) -> NDArray[Any] | None:
        if getattr(filled[0], name) is None:
            return None
        parts = list(map(attrgetter(name), filled))
        if NoneType in map(type, parts):
            return None
        try:
            column: NDArray[Any] = np.concatenate(parts)
        except ValueError as error:
            raise TrackerError(f"the tracker's {name} change shape between frames") from error
        if column.dtype.kind == "f" and not (finite := np.isfinite(column)).all():
            raise failure(detections, steps[np.argwhere(~finite)[0, 0]], f"{name} are not finite")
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
        **columns,
        **detections.columns(["times"]),
    )
    if velocity_frame == "ground" or (velocity_frame is None and tracks.velocities is not None):
        # Velocities over the ground mean nothing without the sensor's motion.
        grounded = tracks.replace(velocity_frame="ground", **detections.columns(FRAME_COLUMNS))
        tracks = grounded if velocity_frame or _leaves_out_the_sensor(grounded) else tracks
    if rows is None:
        # It brings in numba, which a supervising process has no use for.
        from trackproof.trackers.inference import infer_rows

        view, rows = View.INFERRED, infer_rows(tracks, detections)
    else:
        view = View.REPORTED if reported is None else View.ALL
        rows = _rows_of_sequence(detections, steps, rows)
    return Run(
        detections, tracks, rows, np.ones(len(ids), bool) if reported is None else reported, view
    )


def _leaves_out_the_sensor(tracks: Sequence) -> bool:
    """Whether the velocities lack most of the motion that the sensor adds to the tracks' paths."""
    if not sensor_moves(tracks) or tracks.velocities is None:
        return False
    seen, over_ground = (differentiate(tracks, frame)[0] for frame in ("sensor", "ground"))
    if tracks.geometry is Geometry.CUBOID and tracks.velocities.shape[1] == 2:
        seen, over_ground = seen[:, [X, Z]], over_ground[:, [X, Z]]
    if seen.shape != tracks.velocities.shape:
        return False
    added, lacking = seen - over_ground, seen - tracks.velocities
    # Rounding alone must not decide, where a sensor with poses stands still.
    moving = np.abs(added) > _STILL
    return bool((added * lacking)[moving].sum() > _LEFT_OUT * (added**2)[moving].sum())


def frame_by_frame(output: Any, detections: Sequence) -> list[Tracks]:
    """What ``track_sequence`` returned, as ``step`` would have.

    That is a ``Run``, a ``Sequence`` of tracks, ``Tracks`` for each frame, or an ID for each row.
    """
    if isinstance(output, list | tuple) and output and isinstance(output[0], Tracks):
        if len(output) != detections.length or not all(isinstance(t, Tracks) for t in output):
            raise TrackerError(f"track_sequence must return Tracks for {detections.length} frames")
        return list(output)
    rows = reported = None
    if isinstance(output, Run):
        rows = None if output.view is View.INFERRED else output.rows
        output, reported = output.tracks, output.reported if output.view is View.ALL else None
    elif not isinstance(output, Sequence):
        try:
            ids = to_array("its output", output, np.int64, len(detections))
        except InputError as error:
            raise TrackerError(
                "track_sequence must return a Sequence of tracks, a list of Tracks, or an ID for "
                f"each detection (-1 for none): {error}"
            ) from error
        rows = np.flatnonzero(ids >= 0)
        output = Sequence(
            frames=detections.frames[rows],
            ids=ids[rows],
            boxes=detections.boxes[rows],
            first_frame=detections.first_frame,
        )
    steps = output.frames - detections.first_frame
    if ((steps < 0) | (steps >= detections.length)).any():
        raise TrackerError("track_sequence returned tracks in frames that it was not given")
    if rows is not None:
        rows = np.where(rows == NO_ROW, NO_ROW, rows - detections.offsets[steps])
    columns = {name: getattr(output, name) for name in TRACK_COLUMNS}
    columns |= {"rows": rows, "reported": reported}
    bounds = np.searchsorted(steps, np.arange(detections.length + 1)).tolist()
    return [
        Tracks(**{name: each[start:stop] for name, each in columns.items() if each is not None})
        if stop > start
        else NO_TRACKS
        for start, stop in pairwise(bounds)
    ]


def require_corners(tracks: Sequence) -> None:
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
        raise failure(tracks, tracks.frames[first] - tracks.first_frame, cause)


def _require_unique(detections: Sequence, steps: Ints, ids: Ints) -> None:
    same_frame = steps[1:] == steps[:-1]
    # Most trackers list their tracks oldest first, which spares the sort.
    if not (same_frame & (ids[1:] <= ids[:-1])).any():
        return
    ids = ids[np.lexsort((ids, steps))]
    repeats = np.flatnonzero(same_frame & (ids[1:] == ids[:-1]))
    if len(repeats):
        raise failure(detections, steps[repeats[0]], f"two tracks have ID {ids[repeats[0]]}")


def _rows_of_sequence(detections: Sequence, steps: Ints, rows: Ints) -> Ints:
    """Turn rows of each frame into rows of the whole sequence."""
    starts, counts = detections.offsets[steps], np.diff(detections.offsets)[steps]
    invalid = np.flatnonzero((rows < NO_ROW) | (rows >= counts))
    if len(invalid):
        first = invalid[0]
        cause = f"a track names row {rows[first]} of {counts[first]} detections"
        raise failure(detections, steps[first], cause)
    return np.where(rows == NO_ROW, NO_ROW, starts + rows)


def failure(detections: Sequence, step: int | None, cause: str) -> TrackerError:
    frame = "" if step is None else f"frame {detections.first_frame + step}"
    place = ", ".join(filter(None, (detections.name, frame)))
    return TrackerError(f"{place}: {cause}" if place else cause)
