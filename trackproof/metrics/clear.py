"""CLEAR, after Bernardin and Stiefelhagen, *Evaluating multiple object tracking performance*
(2008), with the conventions of TrackEval."""

import math
from dataclasses import dataclass

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED, unassigned
from trackproof.core.compiled import kernel
from trackproof.core.errors import InputError
from trackproof.metrics.links import Numbering
from trackproof.metrics.matching import gains_from, match_frames
from trackproof.metrics.pairs import Indices, Pairs

MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2


@dataclass(frozen=True, eq=False)
class ClearMatches:
    """What became of each truth row.

    Attributes:
        columns: The result row that it matches, or ``UNASSIGNED``.
        similarities: The similarity of that match, or 0.
        switched_from: Where its object changes track, the result row of the object's last
            match; otherwise ``UNASSIGNED``.
        resumed: Whether its object is matched again after an interruption, which is a fragment.
    """

    columns: Ints
    similarities: Floats
    switched_from: Ints
    resumed: Bools


@dataclass(frozen=True)
class ClearCounts(Addable):
    """The counts behind MOTA and MOTP. ``similarity`` is summed over the matches."""

    matches: int = 0
    misses: int = 0
    false_positives: int = 0
    switches: int = 0
    fragments: int = 0
    mostly_tracked: int = 0
    partly_tracked: int = 0
    mostly_lost: int = 0
    frames: int = 0
    similarity: float = 0.0

    def as_dict(self) -> dict[str, float]:
        """TrackEval's figures. As there, a ratio with nothing to divide by is 0, but MLR is 1."""
        truth, results = self.matches + self.misses, self.matches + self.false_positives
        objects = self.mostly_tracked + self.partly_tracked + self.mostly_lost
        net = self.matches - self.false_positives
        return {
            "MOTA": ratio(net - self.switches, truth),
            "MOTP": ratio(self.similarity, self.matches),
            "MODA": ratio(net, truth),
            "sMOTA": ratio(self.similarity - self.false_positives - self.switches, truth),
            "MOTAL": ratio(net - math.log10(max(self.switches, 1)), truth),
            "CLR_Re": ratio(self.matches, truth),
            "CLR_Pr": ratio(self.matches, results),
            "CLR_F1": ratio(2 * self.matches, truth + results),
            "MTR": ratio(self.mostly_tracked, objects),
            "PTR": ratio(self.partly_tracked, objects),
            "MLR": self.mostly_lost / objects if objects else 1.0,
            "FP_per_frame": ratio(self.false_positives, self.frames),
            "CLR_TP": self.matches,
            "CLR_FP": self.false_positives,
            "CLR_FN": self.misses,
            "IDSW": self.switches,
            "Frag": self.fragments,
            "MT": self.mostly_tracked,
            "PT": self.partly_tracked,
            "ML": self.mostly_lost,
            "CLR_Frames": self.frames,
        }


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def require_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"the threshold must be above 0 and at most 1, not {threshold}")


def match_clear(
    pairs: Pairs, objects: Numbering, tracks: Numbering, threshold: float
) -> ClearMatches:
    """Keep last frame's matches where they still reach ``threshold``, and assign the rest."""
    matches = match_frames(pairs, gains_from(pairs, threshold), objects.numbers, tracks.numbers)
    return ClearMatches(
        *_follow_objects(
            pairs.truth_starts,
            pairs.result_starts,
            matches,
            pairs.columns,
            pairs.similarities,
            objects.numbers,
            tracks.numbers,
            len(objects.sizes),
        )
    )


def count_clear(
    matches: ClearMatches, objects: Numbering, result_count: int, frames: int
) -> ClearCounts:
    matched = matches.columns != UNASSIGNED
    count = int(np.count_nonzero(matched))
    present = objects.sizes > 0
    coverage = np.bincount(objects.numbers, matched)[present] / objects.sizes[present]
    tracked = int(np.count_nonzero(coverage > MOSTLY_TRACKED))
    lost = int(np.count_nonzero(coverage < MOSTLY_LOST))
    return ClearCounts(
        matches=count,
        misses=len(matched) - count,
        false_positives=result_count - count,
        switches=int(np.count_nonzero(matches.switched_from != UNASSIGNED)),
        fragments=int(np.count_nonzero(matches.resumed)),
        mostly_tracked=tracked,
        partly_tracked=len(coverage) - tracked - lost,
        mostly_lost=lost,
        # TrackEval counts no frames in a sequence with no truth or no results.
        frames=frames if len(matched) and result_count else 0,
        similarity=float(matches.similarities.sum()),
    )


@kernel
def _follow_objects(
    truth_starts: Ints,
    result_starts: Ints,
    matches: Ints,
    pair_columns: Indices,
    pair_similarities: Floats,
    objects: Ints,
    tracks: Ints,
    object_count: int,
) -> tuple[Ints, Floats, Ints, Bools]:
    columns, switched_from = unassigned(len(matches)), unassigned(len(matches))
    similarities, resumed = np.zeros(len(matches)), np.empty(len(matches), np.bool_)
    last_column, last_step = unassigned(object_count), unassigned(object_count)
    step = 0
    for frame in range(len(truth_starts) - 1):
        # A frame without truth or without results interrupts no match.
        first, stop = truth_starts[frame], truth_starts[frame + 1]
        step += stop > first and result_starts[frame + 1] > result_starts[frame]
        for row in range(first, stop):
            pair, number = matches[row], objects[row]
            resumed[row] = False
            if pair == UNASSIGNED:
                continue
            columns[row], similarities[row] = pair_columns[pair], pair_similarities[pair]
            if last_column[number] != UNASSIGNED:
                resumed[row] = last_step[number] != step - 1
                if tracks[last_column[number]] != tracks[columns[row]]:
                    switched_from[row] = last_column[number]
            last_column[number], last_step[number] = columns[row], step
    return columns, similarities, switched_from, resumed
