"""HOTA, after Luiten et al., *HOTA: a higher order metric for evaluating multi-object tracking*
(2021)."""

from dataclasses import dataclass, field

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Floats, Ints
from trackproof.core.assignment import UNASSIGNED, unassigned
from trackproof.core.compiled import kernel
from trackproof.metrics.links import Links, Numbering
from trackproof.metrics.matching import match_frames
from trackproof.metrics.pairs import EPSILON, Indices, Pairs

# Built as TrackEval builds them, since the last bit decides a similarity that equals one.
THRESHOLDS = np.arange(0.05, 0.99, 0.05)
_LIMITS = THRESHOLDS - EPSILON
_SUMS = MATCHES, SIMILARITY, ASSOCIATION, RECALL, PRECISION = range(5)
_SHAPE = (len(_SUMS), len(THRESHOLDS))
# NumPy sums up to a block of numbers in this many interleaved lanes.
_LANES, _BLOCK = 8, 128


@dataclass(frozen=True, eq=False)
class HotaCounts(Addable):
    """The sums behind HOTA.

    Attributes:
        sums: At each of the 19 ``THRESHOLDS``, the number of matches and the sums over them of
            similarity and of association accuracy, recall and precision.
    """

    truth_rows: int = 0
    result_rows: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros(_SHAPE))

    def curves(self) -> dict[str, Floats]:
        """HOTA and its parts at each of the 19 ``THRESHOLDS``."""
        matches = self.sums[MATCHES]
        means = self.sums / np.maximum(matches, 1)
        detection = matches / np.maximum(self.truth_rows + self.result_rows - matches, 1)
        recall = matches / max(self.truth_rows, 1)
        return {
            "HOTA": np.sqrt(detection * means[ASSOCIATION]),
            "DetA": detection,
            "AssA": means[ASSOCIATION],
            "LocA": np.where(matches > 0, means[SIMILARITY], 1.0),
            "DetRe": recall,
            "DetPr": matches / max(self.result_rows, 1),
            "AssRe": means[RECALL],
            "AssPr": means[PRECISION],
            "OWTA": np.sqrt(recall * means[ASSOCIATION]),
            "HOTA_TP": matches,
            "HOTA_FN": self.truth_rows - matches,
            "HOTA_FP": self.result_rows - matches,
        }

    def as_dict(self) -> dict[str, float]:
        """Each ratio's mean over the thresholds, and HOTA and LocA at the lowest."""
        ratios = {key: curve for key, curve in self.curves().items() if "_" not in key}
        means = np.mean(list(ratios.values()), axis=1).tolist()
        hota, location = float(ratios["HOTA"][0]), float(ratios["LocA"][0])
        lowest = {"HOTA(0)": hota, "LocA(0)": location, "HOTALocA(0)": hota * location}
        return dict(zip(ratios, means, strict=True)) | lowest


def match_hota(pairs: Pairs, objects: Numbering, tracks: Numbering, links: Links) -> Ints:
    """For each truth row, the pair that HOTA matches, or ``UNASSIGNED``."""
    gains = _aligned_gains(
        pairs.rows,
        pairs.columns,
        pairs.similarities,
        _row_sums(
            pairs.truth_starts, pairs.result_starts, pairs.rows, pairs.columns, pairs.similarities
        ),
        pairs.result_count,
        links.of_pair,
        objects.sizes[links.objects] + tracks.sizes[links.tracks],
    )
    return match_frames(pairs, gains)


def sum_matches(
    matches: Ints, pairs: Pairs, objects: Numbering, tracks: Numbering, links: Links
) -> Floats:
    """The ``sums`` of ``HotaCounts``, for the ``matches`` of all objects or of some."""
    sums, sizes = np.zeros(_SHAPE), (objects.sizes[links.objects], tracks.sizes[links.tracks])
    _sum_links(matches, pairs.similarities, links.of_pair, *sizes, sums)
    return sums


@kernel
def _row_sums(
    truth_starts: Ints, result_starts: Ints, rows: Indices, columns: Indices, similarities: Floats
) -> Floats:
    """Each truth row's total similarity, rounded as NumPy rounds the sum of a matrix row.

    Between tracks that coincide, that last bit decides which one TrackEval matches.
    """
    sums, lanes = np.zeros(truth_starts[-1]), np.zeros(_LANES)
    order = np.empty(_BLOCK, np.int64)
    frame, stop = 0, 0
    while stop < len(rows):
        start, row = stop, rows[stop]
        while stop < len(rows) and rows[stop] == row:
            sums[row] += similarities[stop]
            stop += 1
        while truth_starts[frame + 1] <= row:
            frame += 1
        width = result_starts[frame + 1] - result_starts[frame]
        if stop - start < 3 or width > _BLOCK:
            continue
        for k in range(stop - start):
            slot = k
            while slot > 0 and columns[order[slot - 1]] > columns[start + k]:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = start + k
        # Whole groups of columns go into lanes, which are folded; the rest follow one by one.
        done, grouped = 0, result_starts[frame] + width - width % _LANES
        while done < stop - start and columns[order[done]] < grouped:
            lane = (columns[order[done]] - result_starts[frame]) % _LANES
            lanes[lane] += similarities[order[done]]
            done += 1
        low = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
        sums[row] = low + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
        for k in range(done, stop - start):
            sums[row] += similarities[order[k]]
        for lane in range(_LANES):
            lanes[lane] = 0.0
    return sums


@kernel
def _aligned_gains(
    rows: Indices,
    columns: Indices,
    similarities: Floats,
    row_sums: Floats,
    result_count: int,
    links: Indices,
    link_sizes: Ints,
) -> Floats:
    """Each pair's similarity, times how well its object and track align over the whole sequence."""
    column_sums = np.zeros(result_count)
    for pair in range(len(rows)):
        column_sums[columns[pair]] += similarities[pair]
    alignment = np.zeros(len(link_sizes))
    for pair in range(len(rows)):
        union = column_sums[columns[pair]] + row_sums[rows[pair]] - similarities[pair]
        if union > EPSILON:
            alignment[links[pair]] += similarities[pair] / union
    for link in range(len(link_sizes)):
        alignment[link] /= link_sizes[link] - alignment[link]
    gains = np.empty(len(rows))
    for pair in range(len(rows)):
        gains[pair] = alignment[links[pair]] * similarities[pair]
    return gains


@kernel
def _sum_links(
    matches: Ints,
    similarities: Floats,
    links: Indices,
    object_sizes: Ints,
    track_sizes: Ints,
    sums: Floats,
) -> None:
    """Add each link's matches to ``sums``, at every threshold that they reach."""
    # Chain the matched rows of each link.
    first_row, next_row = unassigned(len(object_sizes)), unassigned(len(matches))
    for row in range(len(matches)):
        if matches[row] != UNASSIGNED:
            link = links[matches[row]]
            next_row[row], first_row[link] = first_row[link], row

    levels = len(_LIMITS)
    for link in range(len(first_row)):
        row = first_row[link]
        if row == UNASSIGNED:
            continue
        # By the number of thresholds reached.
        counts, totals = np.zeros(levels + 1), np.zeros(levels + 1)
        while row != UNASSIGNED:
            similarity, reached = similarities[matches[row]], 0
            for level in range(levels):
                reached += similarity >= _LIMITS[level]
            counts[reached] += 1
            totals[reached] += similarity
            row = next_row[row]
        count, total = 0.0, 0.0
        for level in range(levels - 1, -1, -1):
            count, total = count + counts[level + 1], total + totals[level + 1]
            union = object_sizes[link] + track_sizes[link] - count
            sums[MATCHES, level] += count
            sums[SIMILARITY, level] += total
            sums[ASSOCIATION, level] += count * count / union
            sums[RECALL, level] += count * count / object_sizes[link]
            sums[PRECISION, level] += count * count / track_sizes[link]
