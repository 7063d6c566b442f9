"""The similarities between truth and results. Metrics see these, and IDs, and no shapes."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.core.geometry import LENGTH, WIDTH, Geometry, X, Z, boxes_around
from trackproof.core.overlap import PiledUpError, cuboid_iou, overlapping_boxes
from trackproof.core.sequence import Sequence

# A crowd has several pairs for each box, so their row numbers are kept narrow.
Indices: TypeAlias = NDArray[np.int32]

DEFAULT_DISTANCE = 2.0
MAX_PAIRS = 500_000_000
EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every truth row and result row that share a frame and have a similarity above zero.

    Attributes:
        truth_starts: The first truth row of each frame that has a row of either kind, and then
            the number of rows. Empty frames take no room, however many there are.
        result_starts: Likewise for results.
        rows: Each pair's truth row, ascending.
        columns: Each pair's result row.
        similarities: From 0 (excluded) to 1.
    """

    truth_starts: Ints
    result_starts: Ints
    rows: Indices
    columns: Indices
    similarities: Floats

    @property
    def truth_count(self) -> int:
        return int(self.truth_starts[-1])

    @property
    def result_count(self) -> int:
        return int(self.result_starts[-1])

    def among(self, truth_kept: Bools, results_kept: Bools) -> Self:
        """The pairs between the rows that two masks keep, which are numbered anew."""
        if (len(truth_kept), len(results_kept)) != (self.truth_count, self.result_count):
            raise ValueError("the masks must have one entry for each row")
        if truth_kept.all() and results_kept.all():
            return self
        truth_before, results_before = _count_before(truth_kept), _count_before(results_kept)
        return type(self)(
            truth_before[self.truth_starts],
            results_before[self.result_starts],
            *_kept_pairs(self.rows, self.columns, self.similarities, truth_before, results_before),
        )


def find_pairs(truth: Sequence, results: Sequence, distance: float = DEFAULT_DISTANCE) -> Pairs:
    """Compare truth with results, frame by frame.

    The similarity of boxes is their IoU, and that of cuboids the IoU of their volumes. Points
    ``d`` apart have ``1 - d / distance``, as in Luiten et al., *HOTA* (2021).
    """
    if not 0 < distance < math.inf:
        raise InputError(f"the distance must be a number above 0, not {distance}")
    starts = _frame_starts(truth.frames, results.frames)
    if len(truth) == 0 or len(results) == 0:
        return Pairs(*starts, np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    require_alike(truth, results)
    rows, columns, similarities = _overlaps(
        *starts, _bounds(truth, distance), _bounds(results, distance), truth.name
    )
    if truth.geometry is Geometry.BOX:
        return Pairs(*starts, rows, columns, similarities)
    if truth.geometry is Geometry.CUBOID:
        similarities = _cuboid_ious(truth.boxes.copy(), rows, results.boxes.copy(), columns, False)
    else:
        apart = truth.boxes.take(rows, axis=0) - results.boxes.take(columns, axis=0)
        # Column by column: NumPy is several times slower along a short last axis.
        similarities = 1 - np.sqrt(sum(np.square(apart, out=apart).T)) / distance
    alike = np.flatnonzero(similarities > 0)
    return Pairs(*starts, rows[alike], columns[alike], similarities[alike])


def require_alike(truth: Sequence, results: Sequence) -> None:
    if truth.boxes.shape[1] != results.boxes.shape[1]:
        raise InputError(
            f"the truth has {truth.geometry} shapes of {truth.boxes.shape[1]} columns and the "
            f"results {results.geometry} shapes of {results.boxes.shape[1]}; give both alike"
        )


def _bounds(sequence: Sequence, distance: float) -> Floats:
    """Boxes that overlap wherever the shapes might be similar."""
    shapes = sequence.boxes
    if sequence.geometry is Geometry.BOX:
        # Writable, so as to share one compiled overlap kernel with the trackers.
        return shapes.copy()
    if sequence.geometry is Geometry.CUBOID:
        return boxes_around(shapes[:, [X, Z]], np.hypot(shapes[:, [LENGTH]], shapes[:, [WIDTH]]))
    return boxes_around(shapes[:, :Z], np.full(1, distance))


def _overlaps(
    truth_starts: Ints, result_starts: Ints, truth: Floats, results: Floats, name: str
) -> tuple[Indices, Indices, Floats]:
    # Pages that are never written cost nothing, so the first guess can be generous.
    capacity = 8 * (len(truth) + len(results))
    while True:
        rows, columns = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
        ious = np.empty(capacity)
        try:
            count = _list_overlaps(truth_starts, result_starts, truth, results, rows, columns, ious)
        except PiledUpError as error:
            raise InputError(f"{name or 'the sequence'}: {error}") from None
        if count <= capacity:
            return rows[:count], columns[:count], ious[:count]
        if count > MAX_PAIRS:
            raise InputError(
                f"more than {MAX_PAIRS:,} pairs of truth and results overlap; score a shorter "
                "clip or, for points, lower the distance"
            )
        capacity = count


def _count_before(kept: Bools) -> Ints:
    counts = np.zeros(len(kept) + 1, np.int64)
    np.cumsum(kept, out=counts[1:])
    return counts


@kernel
def _frame_starts(truth_frames: Ints, result_frames: Ints) -> tuple[Ints, Ints]:
    rows, columns = len(truth_frames), len(result_frames)
    truth_starts = np.empty(rows + columns + 1, np.int64)
    result_starts = np.empty(rows + columns + 1, np.int64)
    row, column, count = 0, 0, 0
    while True:
        truth_starts[count], result_starts[count] = row, column
        count += 1
        if row < rows and (column == columns or truth_frames[row] <= result_frames[column]):
            frame = truth_frames[row]
        elif column < columns:
            frame = result_frames[column]
        else:
            return truth_starts[:count], result_starts[:count]
        while row < rows and truth_frames[row] == frame:
            row += 1
        while column < columns and result_frames[column] == frame:
            column += 1


@kernel
def _list_overlaps(
    truth_starts: Ints,
    result_starts: Ints,
    truth: Floats,
    results: Floats,
    rows: Indices,
    columns: Indices,
    ious: Floats,
) -> int:
    """Fill the last three arrays as far as they reach, and return the length that they need."""
    count = 0
    for frame in range(len(truth_starts) - 1):
        row, column = truth_starts[frame], result_starts[frame]
        found_rows, found_columns, found_ious = overlapping_boxes(
            truth[row : truth_starts[frame + 1]], results[column : result_starts[frame + 1]], 0.0
        )
        for k in range(min(len(found_rows), len(rows) - count)):
            rows[count + k] = row + found_rows[k]
            columns[count + k] = column + found_columns[k]
            ious[count + k] = found_ious[k]
        count += len(found_rows)
        if count > MAX_PAIRS:
            break
    return count


@kernel
def _cuboid_ious(
    truth: Floats, rows: Indices, results: Floats, columns: Indices, from_above: bool
) -> Floats:
    ious = np.empty(len(rows))
    for pair in range(len(rows)):
        row, column = np.int64(rows[pair]), np.int64(columns[pair])
        ious[pair] = cuboid_iou(truth, row, results, column, from_above)  # type: ignore[arg-type]
    return ious


@kernel
def _kept_pairs(
    rows: Indices, columns: Indices, similarities: Floats, truth_before: Ints, results_before: Ints
) -> tuple[Indices, Indices, Floats]:
    kept_rows, kept_columns = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    kept_similarities = np.empty(len(rows))
    count = 0
    for pair in range(len(rows)):
        row, column = truth_before[rows[pair]], results_before[columns[pair]]
        kept_rows[count], kept_columns[count] = row, column
        kept_similarities[count] = similarities[pair]
        # Each difference is 1 for a row that is kept. The next pair overwrites any other.
        count += (truth_before[rows[pair] + 1] - row) * (results_before[columns[pair] + 1] - column)
    return kept_rows[:count], kept_columns[:count], kept_similarities[:count]
