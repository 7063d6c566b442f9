"""Run one stage of association."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import (
    UNASSIGNED,
    assign_dense,
    assign_greedily,
    assign_sparse,
)
from trackproof.core.compiled import kernel
from trackproof.core.overlap import overlapping_boxes
from trackproof.core.protocol import NO_ROW
from trackproof.trackers.parts.affinity import (
    Frame,
    Prediction,
    fill_affinities,
    refine_overlaps,
)
from trackproof.trackers.parts.stage import Affinity, Among, Matcher
from trackproof.trackers.parts.table import Record

# Each detection has a standing: free, taken, or else the affinity of a pair that was undone.
# Those not taken are born in descending order of it.
FREE, TAKEN = np.inf, -np.inf
# Gains are measured from the threshold; this keeps a pair that lies exactly on it worth making.
_LEAST_GAIN = 1e-12


@kernel
def associate(
    frame: Frame, standing: Floats, prediction: Prediction, motion: Record, stage: Record
) -> None:
    """Give unmatched tracks the ``row`` of a detection, and mark its ``standing`` as taken."""
    tracks = prediction.tracks
    levels = 1
    if stage.cascade:
        for track in tracks:
            levels = max(levels, track.misses)
    rows, columns = np.empty(len(standing), np.int64), np.empty(len(tracks), np.int64)
    for level in range(1, levels + 1):
        row_count = column_count = 0
        for row in range(len(standing)):
            if standing[row] != TAKEN and stage.min_score <= frame.scores[row] < stage.max_score:
                rows[row_count] = row
                row_count += 1
        if row_count == 0:
            return
        for column in range(len(tracks)):
            track = tracks[column]
            if _takes_part(track, stage.among) and (track.misses == level or not stage.cascade):
                columns[column_count] = column
                column_count += 1
        if column_count == 0:
            continue
        if stage.gate_after:
            _match_then_gate(
                rows[:row_count], columns[:column_count], frame, standing, prediction, motion, stage
            )
        else:
            _gate_then_match(
                rows[:row_count], columns[:column_count], frame, standing, prediction, motion, stage
            )


@kernel
def _takes_part(track: Record, among: int) -> bool:
    if track.row != NO_ROW:
        return False
    if (among == Among.RECENT or among == Among.RECENT_ESTABLISHED) and track.misses > 1:
        return False
    if among == Among.ESTABLISHED or among == Among.RECENT_ESTABLISHED:
        return bool(track.established)
    return among != Among.TENTATIVE or not track.established


@kernel
def _gate_then_match(
    rows: Ints,
    columns: Ints,
    frame: Frame,
    standing: Floats,
    prediction: Prediction,
    motion: Record,
    stage: Record,
) -> None:
    if stage.affinity == Affinity.IOU or stage.affinity == Affinity.IOU_OR_APPEARANCE:
        suitors, partners, gains = overlapping_boxes(
            _gather(prediction.boxes, columns), _gather(frame.boxes, rows), 0.0
        )
        for pair in range(len(gains)):
            suitors[pair], partners[pair] = columns[suitors[pair]], rows[partners[pair]]
        refine_overlaps(partners, suitors, gains, frame, prediction, stage)
    else:
        suitors, partners, gains = _scan(rows, columns, frame, prediction, motion, stage)

    tracks, classes = prediction.tracks, frame.classes
    by_class = stage.per_class and len(classes) > 0
    kept = 0
    for pair in range(len(gains)):
        column, row = suitors[pair], partners[pair]
        if gains[pair] < stage.threshold or (by_class and classes[row] != tracks[column].category):
            continue
        suitors[kept], partners[kept] = column, row
        gains[kept] = gains[pair] - stage.threshold + _LEAST_GAIN
        kept += 1
    suitors, partners, gains = suitors[:kept], partners[:kept], gains[:kept]
    if stage.matcher == Matcher.GREEDY:
        row_of = assign_greedily(suitors, partners, gains, len(tracks), len(standing))
    else:
        row_of = assign_sparse(suitors, partners, gains, len(tracks), len(standing))
    for column in columns:
        if row_of[column] != UNASSIGNED:
            tracks[column].row, standing[row_of[column]] = row_of[column], TAKEN


@kernel
def _gather(boxes: Floats, chosen: Ints) -> Floats:
    gathered = np.empty((len(chosen), boxes.shape[1]))
    for i in range(len(chosen)):
        for k in range(boxes.shape[1]):
            gathered[i, k] = boxes[chosen[i], k]
    return gathered


@kernel
def _scan(
    rows: Ints, columns: Ints, frame: Frame, prediction: Prediction, motion: Record, stage: Record
) -> tuple[Ints, Ints, Floats]:
    """The tracks, detections and affinities of all pairs that reach the threshold."""
    affinities = np.empty(len(rows))
    capacity = 4 * (len(rows) + len(columns))
    while True:
        suitors, partners = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
        values = np.empty(capacity)
        count = 0
        for column in columns:
            fill_affinities(affinities, rows, column, frame, prediction, motion, stage)
            for k in range(len(rows)):
                if affinities[k] >= stage.threshold:
                    if count < capacity:
                        suitors[count], partners[count] = column, rows[k]
                        values[count] = affinities[k]
                    count += 1
        if count <= capacity:
            return suitors[:count], partners[:count], values[:count]
        capacity = count


@kernel
def _match_then_gate(
    rows: Ints,
    columns: Ints,
    frame: Frame,
    standing: Floats,
    prediction: Prediction,
    motion: Record,
    stage: Record,
) -> None:
    cost, affinities = np.empty((len(rows), len(columns))), np.empty(len(rows))
    for j in range(len(columns)):
        fill_affinities(affinities, rows, columns[j], frame, prediction, motion, stage)
        for i in range(len(rows)):
            # Single precision, as in AB3DMOT, so that the same pairs tie.
            cost[i, j] = -np.float32(affinities[i])
    greedy = stage.matcher == Matcher.GREEDY
    column_of = _assign_all_greedily(cost) if greedy else assign_dense(cost)
    for i in range(len(rows)):
        if column_of[i] == UNASSIGNED:
            continue
        affinity = -cost[i, column_of[i]]
        if affinity >= np.float32(stage.threshold):
            prediction.tracks[columns[column_of[i]]].row, standing[rows[i]] = rows[i], TAKEN
        else:
            standing[rows[i]] = affinity if greedy else 0.0


@kernel
def _assign_all_greedily(cost: Floats) -> Ints:
    row_count, column_count = cost.shape
    rows, columns = np.empty(cost.size, np.int64), np.empty(cost.size, np.int64)
    gains = np.empty(cost.size)
    for i in range(row_count):
        for j in range(column_count):
            cell = i * column_count + j
            rows[cell], columns[cell], gains[cell] = i, j, -cost[i, j]
    return assign_greedily(rows, columns, gains, row_count, column_count)
