"""One optimal assignment in every frame, with ties falling as they do in TrackEval."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import UNASSIGNED, assign_dense, assign_sparse_into, unassigned
from trackproof.core.compiled import kernel
from trackproof.metrics.pairs import EPSILON, Indices, Pairs

# TrackEval's reward for keeping the previous frame's match.
_LOYALTY = 1000.0
# A lead smaller than this might be lost in the solver's rounding.
_HANDICAP = 1e-10
# In larger frames the assignment is as good, but a tie may fall the other way.
_MAX_DENSE_CELLS = 1_000_000
_NO_IDS = np.empty(0, np.int64)


def gains_from(pairs: Pairs, threshold: float) -> Floats:
    """Each pair's similarity, or 0 where that falls short of ``threshold``."""
    return pairs.similarities * (pairs.similarities >= threshold - EPSILON)


def match_frames(
    pairs: Pairs, gains: Floats, objects: Ints = _NO_IDS, tracks: Ints = _NO_IDS
) -> Ints:
    """For each truth row, its pair in the assignment of greatest gain, or ``UNASSIGNED``.

    Args:
        pairs: The candidates.
        gains: One for each pair; 0 rules the pair out.
        objects: Each truth row's ID, numbered from 0. Given these and ``tracks``, a match of the
            previous frame is kept wherever its pair has any gain.
        tracks: Each result row's ID, numbered from 0.
    """
    object_count = int(objects.max(initial=-1)) + 1
    return _match_frames(
        pairs.truth_starts,
        pairs.result_starts,
        pairs.rows,
        pairs.columns,
        gains,
        objects,
        tracks,
        object_count,
    )


def matched_columns(pairs: Pairs, matches: Ints) -> Ints:
    """Turn each truth row's pair into its result row, or ``UNASSIGNED``."""
    if len(pairs.columns) == 0:
        return matches
    return np.where(matches == UNASSIGNED, matches, pairs.columns[matches])


def chains_of(previous: Ints) -> Ints:
    """Number the chains of rows in order, given each row's predecessor or ``UNASSIGNED``."""
    roots = np.where(previous == UNASSIGNED, np.arange(len(previous)), previous)
    while not np.array_equal(roots, further := roots[roots]):
        roots = further
    return np.unique(roots, return_inverse=True)[1]


@kernel
def _match_frames(
    truth_starts: Ints,
    result_starts: Ints,
    rows: Indices,
    columns: Indices,
    gains: Floats,
    objects: Ints,
    tracks: Ints,
    object_count: int,
) -> Ints:
    matches = unassigned(truth_starts[-1])
    last_track, last_step = unassigned(object_count), unassigned(object_count)
    # One frame's candidates, with rows and columns counted from the frame's first.
    sources, own_gains = np.empty(len(rows), np.int64), np.empty(len(rows))
    own_rows, own_columns = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    lowered = np.empty(len(rows))
    most = max(truth_starts[-1], result_starts[-1])
    partners, profit = np.empty((3, most), np.int64), np.empty(most)
    pair, step = 0, 0
    for frame in range(len(truth_starts) - 1):
        first_row, first_column = truth_starts[frame], result_starts[frame]
        height, width = truth_starts[frame + 1] - first_row, result_starts[frame + 1] - first_column
        if height == 0 or width == 0:
            continue
        step += 1
        count = 0
        while pair < len(rows) and rows[pair] < first_row + height:
            row, column = rows[pair], columns[pair]
            sources[count], own_gains[count] = pair, gains[pair]
            own_rows[count], own_columns[count] = row - first_row, column - first_column
            if object_count and last_step[objects[row]] == step - 1:
                own_gains[count] += _LOYALTY * (last_track[objects[row]] == tracks[column])
            # The next pair overwrites one that is ruled out.
            count += gains[pair] > 0.0
            pair += 1

        frame_rows, frame_columns = own_rows[:count], own_columns[:count]
        column_of, rival, row_of = partners[0, :height], partners[1, :height], partners[2, :width]
        assign_sparse_into(frame_rows, frame_columns, own_gains, profit, column_of, row_of)
        # An optimum is the only one if it still wins with a handicap on each of its pairs.
        unused, tied = count, False
        for k in range(count):
            chosen = column_of[own_rows[k]] == own_columns[k]
            lowered[k] = own_gains[k] - chosen * min(_HANDICAP, own_gains[k] / 2)
            unused -= chosen
        if unused and height * width <= _MAX_DENSE_CELLS:
            assign_sparse_into(frame_rows, frame_columns, lowered, profit, rival, row_of)
            for row in range(height):
                tied |= rival[row] != column_of[row]
        if tied:
            # Which of two equal assignments SciPy picks depends on the whole matrix, zeros too.
            cost = np.zeros((height, width))
            for k in range(count):
                cost[own_rows[k], own_columns[k]] = -own_gains[k]
            column_of = assign_dense(cost)

        for k in range(count):
            if column_of[own_rows[k]] == own_columns[k]:
                row = first_row + own_rows[k]
                matches[row] = sources[k]
                if object_count:
                    last_track[objects[row]] = tracks[first_column + own_columns[k]]
                    last_step[objects[row]] = step
    return matches
