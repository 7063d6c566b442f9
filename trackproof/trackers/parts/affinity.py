"""Affinities between detections and tracks."""

import math
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.compiled import kernel, lean_kernel
from trackproof.core.geometry import HEIGHT, YAW, X, Y, Z
from trackproof.core.overlap import cuboid_giou, cuboid_iou
from trackproof.trackers.parts.appearance import Embeddings, cosine
from trackproof.trackers.parts.motion import measurement_variance
from trackproof.trackers.parts.stage import Affinity
from trackproof.trackers.parts.table import Record, Table

BARRED = -np.inf


class Frame(NamedTuple):
    """One frame's detections. ``classes`` and ``embeddings`` are empty where there are none."""

    boxes: Floats
    measured: Floats
    scores: Floats
    classes: Ints
    embeddings: Embeddings


class Prediction(NamedTuple):
    """The live tracks, where each is expected, and what each looks like."""

    tracks: Table
    boxes: Floats
    memory: Embeddings


@lean_kernel
def refine_overlaps(
    rows: Ints, columns: Ints, ious: Floats, frame: Frame, prediction: Prediction, stage: Record
) -> None:
    """Turn the IoUs of overlapping boxes into the stage's affinities, in place."""
    by_looks = stage.affinity == Affinity.IOU_OR_APPEARANCE and frame.embeddings.shape[1] > 0
    for pair in range(len(rows)):
        close = ious[pair] >= stage.appearance_iou
        if stage.fuse_score:
            ious[pair] *= frame.scores[rows[pair]]
        if by_looks and close:
            likeness = cosine(frame.embeddings, rows[pair], prediction.memory, columns[pair])
            if likeness >= stage.appearance_cosine:
                ious[pair] = max(ious[pair], (1.0 + likeness) / 2)


@kernel
def fill_affinities(
    out: Floats,
    rows: Ints,
    column: int,
    frame: Frame,
    prediction: Prediction,
    motion: Record,
    stage: Record,
) -> None:
    """Write to ``out`` the affinity of one track with each of the detections ``rows``."""
    track, kind, measured = prediction.tracks[column], stage.affinity, frame.measured
    if kind != Affinity.APPEARANCE and kind != Affinity.LIKELIHOOD:
        expected = prediction.boxes
        for k in range(len(rows)):
            out[k] = _cuboid_affinity(measured, rows[k], expected, column, track, motion, kind)
        return
    # A literal axis would compile _spread a second time.
    reach = math.sqrt(stage.gate * _spread(track, motion, np.int64(X)))
    for k in range(len(rows)):
        out[k] = BARRED
        # Most pairs in a crowd fail on the first axis alone.
        if abs(measured[rows[k], X] - track.axes[X].position) > reach:
            continue
        squared, sharpness = 0.0, 1.0
        for axis in range(stage.gated_axes):
            spread = _spread(track, motion, axis)
            squared += (measured[rows[k], axis] - track.axes[axis].position) ** 2 / spread
            sharpness *= 1.0 - track.axes[axis].pp / spread
        if squared > stage.gate:
            continue
        if kind == Affinity.APPEARANCE:
            out[k] = cosine(frame.embeddings, rows[k], prediction.memory, column)
        else:
            # The log-likelihood, bent to stay positive so that any pair in the gate beats none.
            out[k] = math.log1p(math.exp(min(stage.gate - squared, 1e3) / 2) * math.sqrt(sharpness))


@kernel
def _spread(track: Record, motion: Record, axis: int | np.int64) -> float:
    """The variance of the innovation on one axis."""
    variance: float = track.axes[axis].pp + measurement_variance(track, motion.axes[axis])
    return variance


@kernel
def _cuboid_affinity(
    a: Floats, i: int, b: Floats, j: int, track: Record, motion: Record, kind: int
) -> float:
    if kind == Affinity.GIOU_3D or kind == Affinity.GIOU_2D:
        return cuboid_giou(a, i, b, j, kind == Affinity.GIOU_2D)
    if kind == Affinity.IOU_3D or kind == Affinity.IOU_2D:
        return cuboid_iou(a, i, b, j, kind == Affinity.IOU_2D)
    if kind == Affinity.DIST_3D or kind == Affinity.DIST_2D:
        squared = (a[i, X] - b[j, X]) ** 2 + (a[i, Z] - b[j, Z]) ** 2
        if kind == Affinity.DIST_3D:
            squared += (a[i, Y] - a[i, HEIGHT] / 2 - b[j, Y] + b[j, HEIGHT] / 2) ** 2
        return -math.sqrt(squared)
    squared = 0.0
    for axis in range(motion.axis_count):
        difference = a[i, axis] - b[j, axis]
        if axis == YAW and abs(difference) > math.pi / 2:
            difference -= math.copysign(math.pi, difference)
        squared += difference**2 / (_spread(track, motion, axis) if kind == Affinity.M_DIS else 1.0)
    return -math.sqrt(squared)
