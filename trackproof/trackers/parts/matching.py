"""Run one stage of association."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import (
    UNASSIGNED,
    assign_dense,
    assign_greedily,
    assign_greedily_into,
    assign_sparse_into,
)
from trackproof.core.compiled import kernel, lean_kernel
from trackproof.core.overlap import list_overlaps, require_few_pairs
from trackproof.core.protocol import NO_ROW
from trackproof.trackers.parts.affinity import (
    Frame,
    Prediction,
    fill_affinities,
    refine_overlaps,
)
from trackproof.trackers.parts.stage import Affinity, Among, Matcher
from trackproof.trackers.parts.table import Record, Scratch, Table

# Each detection has a standing: free, taken, or else the affinity of a pair that was undone.
# Those not taken are born in descending order of it.
FREE, TAKEN = np.inf, -np.inf
# Gains are measured from the threshold; this keeps a pair that lies exactly on it worth making.
_LEAST_GAIN = 1e-12


@lean_kernel
def associate(
    frame: Frame, prediction: Prediction, motion: Record, stage: Record, scratch: Scratch
) -> int:
    """Give unmatched tracks the ``row`` of a detection, and mark its standing as taken.

    Returns 0, or else the number of candidate pairs for which ``scratch`` was too small.
    """
    tracks, standing = prediction.tracks, scratch.standing
    levels, least, most, among = 1, stage.min_score, stage.max_score, stage.among
    if stage.cascade:
        for track in tracks:
            levels = max(levels, track.misses)
    for level in range(1, levels + 1):
        row_count = column_count = 0
        # Each is written down, and counted if it takes part: a branch would be hard to predict.
        for row in range(len(frame.scores)):
            scratch.rows[row_count], score = row, frame.scores[row]
            row_count += (standing[row] != TAKEN) & (least <= score) & (score < most)
        if row_count == 0:
            break
        for column in range(len(tracks)):
            scratch.columns[column_count], track = column, tracks[column]
            due = (track.misses == level) | (stage.cascade == 0)
            column_count += due & _takes_part(track, among)
        if column_count == 0:
            continue
        rows, columns = scratch.rows[:row_count], scratch.columns[:column_count]
        if stage.gate_after:
            _match_then_gate(rows, columns, frame, standing, prediction, motion, stage)
            continue
        count = _list_pairs(rows, columns, frame, prediction, motion, stage, scratch)
        if count >= len(scratch.pairs.rows):
            return count
        _gate_then_match(count, frame, tracks, stage, scratch)
    return 0


@lean_kernel
def _takes_part(track: Record, among: int) -> bool:
    fits: bool = track.row == NO_ROW
    if among == Among.RECENT or among == Among.RECENT_ESTABLISHED:
        fits &= track.misses <= 1
    if among == Among.ESTABLISHED or among == Among.RECENT_ESTABLISHED:
        fits &= track.established != 0
    if among == Among.TENTATIVE:
        fits &= track.established == 0
    return fits


@lean_kernel
def _list_pairs(
    rows: Ints,
    columns: Ints,
    frame: Frame,
    prediction: Prediction,
    motion: Record,
    stage: Record,
    scratch: Scratch,
) -> int:
    """List the pairs of a track and a detection that may reach the threshold, where they fit."""
    suitors, partners, gains = scratch.pairs
    if stage.affinity == Affinity.IOU or stage.affinity == Affinity.IOU_OR_APPEARANCE:
        count = list_overlaps(
            prediction.boxes, columns, frame.boxes, rows, 0.0, scratch.bins, scratch.pairs
        )
        if count < len(gains):
            refine_overlaps(partners[:count], suitors, gains, frame, prediction, stage)
        return count
    count, affinities = 0, scratch.values
    for column in columns:
        fill_affinities(affinities, rows, column, frame, prediction, motion, stage)
        for k in range(len(rows)):
            if affinities[k] >= stage.threshold:
                if count < len(gains):
                    suitors[count], partners[count], gains[count] = column, rows[k], affinities[k]
                count += 1
        require_few_pairs(count)
    return count


@lean_kernel
def _gate_then_match(
    count: int, frame: Frame, tracks: Table, stage: Record, scratch: Scratch
) -> None:
    suitors, partners, gains = scratch.pairs
    by_class = stage.per_class and len(frame.classes) > 0
    kept = 0
    for pair in range(count):
        column, row, gain = suitors[pair], partners[pair], gains[pair]
        if by_class and frame.classes[row] != tracks[column].category:
            continue
        suitors[kept], partners[kept] = column, row
        gains[kept] = gain - stage.threshold + _LEAST_GAIN
        kept += gain >= stage.threshold
    suitors, partners, gains = suitors[:kept], partners[:kept], gains[:kept]
    row_of, column_of = scratch.row_of[: len(tracks)], scratch.column_of[: len(frame.scores)]
    if stage.matcher == Matcher.GREEDY:
        assign_greedily_into(suitors, partners, gains, row_of, column_of)
    else:
        assign_sparse_into(suitors, partners, gains, scratch.values, row_of, column_of)
    for column in range(len(tracks)):
        if row_of[column] != UNASSIGNED:
            tracks[column].row, scratch.standing[row_of[column]] = row_of[column], TAKEN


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
