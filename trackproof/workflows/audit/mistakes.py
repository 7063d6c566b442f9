"""The kinds of labelling mistake: jumps, gaps, duplicates, splits and swaps.

Each path is followed forwards from its past and backwards from its future, and the two predictions
should meet. For a split, the acceleration that all objects share is taken out as camera motion.
A flag's evidence is how many times over it passes the bar for its kind.
"""

import numpy as np
from scipy.spatial import KDTree

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.metrics.pairs import find_pairs
from trackproof.workflows.audit.paths import PLACE, Bridges, Paths, lengths
from trackproof.workflows.audit.results import Flag, Kind
from trackproof.workflows.audit.view import FieldOfView

# A jump exceeds this many sizes of the object, plus multiples of the sequence's roughness (its
# 90th percentile) and of the object's change of velocity.
_MIN_JUMP, _BY_ROUGHNESS, _BY_TURN = 0.7, 3.0, 1.0
_MIN_WITNESSES = 3
_REUSE_BAR = 16.0
_HIDING_IOU = 0.2
_CLASS_CHANGE_EVIDENCE = 10.0


def find_jumps(paths: Paths) -> list[Flag]:
    links = paths.links[paths.missing[paths.links] == 0]
    # A path of two boxes has no motion to depart from.
    links = links[np.isin(links - 1, paths.links) | np.isin(links + 1, paths.links)]
    if len(links) == 0:
        return []
    misfits, turns = paths.misfits(links, links + 1)
    scales = paths.scale(links, links + 1)
    # A jolt of the camera moves every object at once.
    beyond_camera = misfits - _frame_medians(misfits, paths.frames[links])
    jumps = np.minimum(lengths(misfits), lengths(beyond_camera)) / scales
    bar = _MIN_JUMP + _BY_ROUGHNESS * np.quantile(jumps, 0.9) + _BY_TURN * lengths(turns) / scales
    # Between key frames an object has time to go anywhere.
    bar *= np.sqrt(paths.frames[links + 1] - paths.frames[links])
    evidence = dict(zip(links[jumps >= bar].tolist(), (jumps / bar)[jumps >= bar], strict=True))
    flags = []
    for tail in evidence:
        if tail - 1 not in evidence:
            message = (
                f"ID {paths.name(tail)} jumps by {jumps[np.searchsorted(links, tail)]:.1f} times "
                f"its size in frame {paths.frames[tail + 1]}"
                f"{', and again in the next' if tail + 1 in evidence else ''}."
            )
            flags.append(paths.flag(Kind.JUMP, tail, tail + 1, [tail], evidence[tail], message))
    return flags


def find_class_changes(paths: Paths) -> list[Flag]:
    flags = []
    sequence = paths.sequence
    for tail in paths.links[paths.classes_differ(paths.links, paths.links + 1)].tolist():
        assert sequence.classes is not None
        numbers = sequence.classes[paths.rows[[tail, tail + 1]]].tolist()
        old, new = (sequence.class_names.get(number, number) for number in numbers)
        message = (
            f"ID {paths.name(tail)} changes class from {old} to {new} in frame "
            f"{paths.frames[tail + 1]}."
        )
        flags.append(
            paths.flag(Kind.REUSE, tail, tail + 1, [tail], _CLASS_CHANGE_EVIDENCE, message)
        )
    return flags


def find_absences(bridges: Bridges, view: FieldOfView) -> list[Flag]:
    """An ID that is missing for a while: a gap if it returns on its path, and else a reuse."""
    paths = bridges.paths
    tails = paths.links[paths.missing[paths.links] > 0]
    tails = tails[~view.is_left(tails, tails + 1) & ~_nobody_labelled(paths, tails)]
    if len(tails) == 0:
        return []
    flags = []
    surprises = bridges.surprise(tails, tails + 1) / _REUSE_BAR
    for tail, surprise, hidden in zip(
        tails.tolist(), surprises, _covered_in_gap(paths, tails), strict=True
    ):
        name, last, back = paths.name(tail), paths.frames[tail], paths.frames[tail + 1]
        if surprise >= 1:
            message = (
                f"ID {name} ends in frame {last}, and is back in frame {back} on something that "
                "its motion does not lead to."
            )
            flags.append(paths.flag(Kind.REUSE, tail, tail + 1, [tail], surprise**2, message))
        elif not hidden:
            message = f"ID {name} has no box between frames {last} and {back}."
            evidence = 1 + 2 / paths.missing[tail]
            flags.append(paths.flag(Kind.GAP, tail, tail + 1, [tail], evidence, message))
    return flags


def _nobody_labelled(paths: Paths, tails: Ints) -> Bools:
    """Whether each gap has no box at all, and is that of several objects at once."""
    frames, last = paths.sequence.frames, paths.frames[tails]
    is_empty = frames[np.searchsorted(frames, last, "right")] == paths.frames[tails + 1]
    ends, counts = np.unique(last[is_empty], return_counts=True)
    return np.asarray(is_empty & np.isin(last, ends[counts > 1]))


def _covered_in_gap(paths: Paths, tails: Ints) -> Bools:
    """Whether another box covers the middle of each gap. Many data sets label nothing there."""
    sequence = paths.sequence
    if sequence.geometry is not Geometry.BOX:
        return np.zeros(len(tails), bool)
    labelled, halfway = (
        np.unique(paths.frames),
        (paths.frames[tails] + paths.frames[tails + 1]) // 2,
    )
    middles = Sequence(
        frames=halfway if paths.stride == 1 else labelled[labelled.searchsorted(halfway)],
        ids=np.arange(len(tails)),
        boxes=(sequence.boxes[paths.rows[tails]] + sequence.boxes[paths.rows[tails + 1]]) / 2,
        first_frame=sequence.first_frame,
    )
    pairs = find_pairs(middles, sequence)
    covered = middles.ids[pairs.rows[pairs.similarities >= _HIDING_IOU]]
    return np.isin(np.arange(len(tails)), covered)


def _frame_medians(values: Floats, frames: Ints) -> Floats:
    """For each row, the medians of its frame; zero in frames with too few rows to tell."""
    _, frame_of, counts = np.unique(frames, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - (counts + 1) // 2
    medians = np.column_stack([each[np.lexsort((each, frame_of))[middles]] for each in values.T])
    return np.where((counts >= _MIN_WITNESSES)[:, None], medians, 0)[frame_of]


# People pass behind one another, so an overlap must last for nearly all of the shorter path.
_MIN_IOU, _MIN_SHARE = 0.7, 0.9
# A repeated ID is certain, and ranks above all that is inferred.
_CERTAIN = 1000.0


def find_repeated_ids(sequence: Sequence) -> tuple[list[Flag], Bools]:
    """One flag for each ID that is twice in some frame, and a mask of the rows that repeat one."""
    order = np.argsort(sequence.ids, kind="stable")
    again = (np.diff(sequence.ids[order]) == 0) & (np.diff(sequence.frames[order]) == 0)
    rows = order[1:][again]
    flags = []
    identities, firsts, counts = np.unique(
        sequence.ids[rows], return_index=True, return_counts=True
    )
    for identity, first, count in zip(identities.tolist(), firsts, counts, strict=True):
        frame = int(sequence.frames[rows[first]])
        message = (
            f"ID {sequence.id_names.get(identity, identity)} is on two boxes in frame {frame}"
            f"{f', and {count - 1:,} more times' if count > 1 else ''}."
        )
        flags.append(
            Flag(Kind.DUPLICATE, sequence.name, frame, frame, (identity,), _CERTAIN, message)
        )
    return flags, np.isin(np.arange(len(sequence)), rows)


def find_duplicates(paths: Paths) -> tuple[list[Flag], Bools]:
    """A flag for each path that lies on a longer one, and a mask of those paths' rows."""
    sequence = paths.sequence
    pairs = paths.overlaps
    _, path_of, counts = np.unique(sequence.ids, return_inverse=True, return_counts=True)
    # Paths are ranked by length, so that each pair is seen once, from its shorter one.
    rank = np.argsort(np.argsort(-counts, kind="stable"))[path_of]
    close = (pairs.similarities >= _MIN_IOU) & (rank[pairs.rows] > rank[pairs.columns])
    rows, others = pairs.rows[close], pairs.columns[close]
    _, firsts, couple_of, shared = np.unique(
        path_of[rows] * len(counts) + path_of[others],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    overlaps = np.bincount(couple_of, pairs.similarities[close]) / shared
    place = np.argsort(paths.rows)
    # One key frame may catch someone just as they pass behind another.
    lasting = (shared >= _MIN_SHARE * counts[path_of[rows[firsts]]]) & (shared > (paths.stride > 1))
    flags: dict[int, Flag] = {}
    for couple in np.flatnonzero(lasting):
        copy, original = place[rows[firsts[couple]]], place[others[firsts[couple]]]
        message = (
            f"ID {paths.name(copy)} lies on ID {paths.name(original)} from frame "
            f"{paths.frames[copy]}, at an IoU of {overlaps[couple]:.2f} in {shared[couple]:,} of "
            f"its {counts[path_of[paths.rows[copy]]]:,} frames."
        )
        evidence = _overlap_evidence(overlaps[couple])
        flag = paths.flag(Kind.DUPLICATE, copy, copy, [original, copy], evidence, message)
        flags.setdefault(int(paths.ids[copy]), flag)
    return list(flags.values()), np.isin(sequence.ids, list(flags))


def find_handovers(paths: Paths) -> tuple[list[Flag], Bools]:
    """Paths that begin on another's last frames, as where two labelling jobs overlap.

    Returns a flag for each, and a mask of the later paths' rows in the frames that they share.
    """
    sequence = paths.sequence
    path_of = np.unique(sequence.ids, return_inverse=True)[1]
    firsts, lasts = paths.frames[paths.starts], paths.frames[paths.ends]
    pairs = paths.overlaps
    old, new = path_of[pairs.rows], path_of[pairs.columns]
    staggered = (firsts[old] < firsts[new]) & (lasts[old] < lasts[new])
    couples, couple_of = np.unique((old * len(firsts) + new)[staggered], return_inverse=True)
    old, new = np.divmod(couples, len(firsts))
    shared = (lasts[old] - firsts[new]) // paths.stride + 1
    overlaps = np.bincount(couple_of, pairs.similarities[staggered]) / shared
    close = np.bincount(couple_of, pairs.similarities[staggered] >= _MIN_IOU) / shared
    alike = ~paths.classes_differ(paths.ends[old], paths.starts[new])
    flags, doubled = [], np.zeros(len(sequence), bool)
    for couple in np.flatnonzero(alike & (close >= _MIN_SHARE)):
        tail, head = paths.ends[old[couple]], paths.starts[new[couple]]
        message = (
            f"IDs {paths.name(tail)} and {paths.name(head)} are one object: the second begins in "
            f"frame {paths.frames[head]}, and lies on the first until that ends in frame "
            f"{paths.frames[tail]}, at an IoU of {overlaps[couple]:.2f}."
        )
        evidence = _overlap_evidence(overlaps[couple])
        flags.append(paths.flag(Kind.DUPLICATE, head, head, [tail, head], evidence, message))
        own = paths.rows[head : paths.ends[new[couple]]]
        doubled[own[sequence.frames[own] <= paths.frames[tail]]] = True
    return flags, doubled


def _overlap_evidence(iou: float) -> float:
    return max((1.02 - _MIN_IOU) / (1.02 - iou), 1)


MAX_GAP = 30
# All in the units of ``Bridges.surprise``. Chance matches are rarer in 3D than in an image, and
# grow likelier as the gap lengthens and as key frames grow sparser.
_BARS = {Geometry.BOX: 13.0, Geometry.CUBOID: 17.5}
_BY_LOG_GAP, _NO_GAP, _BY_LOG_STRIDE = 2.0, 3.0, 0.35
_BY_VISIBILITY = 4.0
_PER_DOUBLING = 4.0
_BATCH = 200_000
MAX_CANDIDATES = 5_000_000


def find_splits(bridges: Bridges, view: FieldOfView) -> list[Flag]:
    paths = bridges.paths
    bar = _BARS[paths.sequence.geometry] * (1 - _BY_LOG_STRIDE * np.log(paths.stride))
    starts = paths.starts[np.argsort(paths.frames[paths.starts], kind="stable")]
    limits = paths.frames[paths.ends] + [[0], [MAX_GAP + 1]]
    first, stop = np.searchsorted(paths.frames[starts], limits, side="right")
    if (stop - first).sum() > MAX_CANDIDATES:
        raise InputError(
            f"{paths.sequence.name}: more than {MAX_CANDIDATES:,} pairs of IDs end and begin "
            f"within {MAX_GAP} frames of each other; is the ID column a row number?"
        )
    matches: list[tuple[float, int, int]] = []
    # In batches, so that a file of very short paths needs time and not memory.
    batches = np.flatnonzero(np.diff(np.cumsum(stop - first) // _BATCH)) + 1
    for batch in np.split(np.arange(len(first)), batches):
        counts = stop[batch] - first[batch]
        tails = np.repeat(paths.ends[batch], counts)
        heads = starts[np.arange(len(tails)) + np.repeat(stop[batch] - np.cumsum(counts), counts)]
        doubts = _doubts(bridges, tails, heads)
        likely = (doubts <= bar) & ~paths.classes_differ(tails, heads)
        # Many data sets give a new ID to whatever comes back into view.
        likely[likely] = ~view.is_left(tails[likely], heads[likely])
        matches += zip(*(each[likely].tolist() for each in (doubts, tails, heads)), strict=True)
    flags, ended, begun = [], set(), set()
    for doubt, tail, head in sorted(matches):
        if tail not in ended and head not in begun:
            ended.add(tail)
            begun.add(head)
            message = (
                f"ID {paths.name(tail)} ends in frame {paths.frames[tail]}, and ID "
                f"{paths.name(head)} begins in frame {paths.frames[head]} where it was heading."
            )
            evidence = 2 ** ((bar - doubt) / _PER_DOUBLING)
            flags.append(paths.flag(Kind.SPLIT, tail, head, [tail, head], evidence, message))
    return flags


def _doubts(bridges: Bridges, tails: Ints, heads: Ints) -> Floats:
    paths = bridges.paths
    elapsed = paths.times[heads] - paths.times[tails]
    by_gap = np.where(elapsed > 1, _BY_LOG_GAP * np.log(elapsed), -_NO_GAP)
    by_view = _BY_VISIBILITY * (_hidden(paths, tails) + _hidden(paths, heads))
    return bridges.surprise(tails, heads) + by_gap + by_view


def _hidden(paths: Paths, rows: Ints) -> Floats:
    """From -0.5 in plain view to 0.5 out of sight, where paths end and begin for good reason."""
    visibility = paths.sequence.visibility
    if visibility is None or np.ptp(visibility) == 0:
        return np.zeros(len(rows))
    return 0.5 - np.clip(np.nan_to_num(visibility[paths.rows[rows]], nan=0.5), 0, 1)


_NEIGHBOURS = 4
# In sizes of the object: a misfit that is not worth a look, and the noise of a label.
_SMOOTH, _NOISE = 0.03, 0.03
_COMMON_WEIGHT = 0.5
_MIN_RATIO = 1.4
_WELL_FITTED = 0.3


def find_swaps(paths: Paths) -> list[Flag]:
    """Where two IDs trade objects, all that tells them apart changes sign in one step.

    Whatever moves both alike, such as the camera, counts for little.
    """
    first, second = _rivals(paths)
    scale = paths.scale(first, second)
    kept = _joint_misfit(paths, first, second, first + 1, second + 1)
    traded = _joint_misfit(paths, first, second, second + 1, first + 1)
    evidence = kept / (traded + _NOISE * scale) / _MIN_RATIO
    # Over many frames any two paths may fit better traded, so there they must fit well.
    apart = paths.frames[first + 1] - np.minimum(paths.frames[first], paths.frames[second]) > 1
    evidence[apart & (traded > _WELL_FITTED * scale)] = 0
    flags = []
    explained: set[int] = set()
    for pair in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence >= 1)]:
        one, other = int(first[pair]), int(second[pair])
        if explained.isdisjoint((one, other)):
            explained.update((one, other))
            message = (
                f"IDs {paths.name(one)} and {paths.name(other)} trade places in frame "
                f"{paths.frames[one + 1]}: each carries on where the other was heading."
            )
            flags.append(paths.flag(Kind.SWAP, one, one + 1, [one, other], evidence[pair], message))
    return flags


def _rivals(paths: Paths) -> tuple[Ints, Ints]:
    """Pairs of links into one frame, where one is rough and the other ends near its start."""
    links = paths.links
    rough = lengths(paths.misfits(links, links + 1)[0]) > _SMOOTH * paths.scales[links]
    if not rough.any():
        return links[:0], links[:0]
    # Frames are set so far apart along a third axis that a search stays within its own.
    reach = 2 * np.ptp(paths.states[:, PLACE]) + 1
    levels = 2 * reach * np.unique(paths.frames[links + 1], return_inverse=True)[1]
    tree = KDTree(np.column_stack([paths.states[links + 1, PLACE], levels]), balanced_tree=False)
    starts = np.column_stack([paths.states[links, PLACE], levels])[rough]
    found = np.asarray(tree.query(starts, _NEIGHBOURS, distance_upper_bound=reach)[1])
    asked, rank = np.nonzero(found < len(links))
    pairs = np.sort([links[rough][asked], links[found[asked, rank]]], axis=0)
    first, second = np.divmod(np.unique(pairs[0] * len(paths) + pairs[1]), len(paths))
    return first[first != second], second[first != second]


def _joint_misfit(
    paths: Paths, tails: Ints, other_tails: Ints, heads: Ints, other_heads: Ints
) -> Floats:
    state, turn = paths.misfits(tails, heads)
    other_state, other_turn = paths.misfits(other_tails, other_heads)
    common = _COMMON_WEIGHT * (state + other_state)
    return lengths(np.hstack([state - other_state, turn - other_turn, common]))
