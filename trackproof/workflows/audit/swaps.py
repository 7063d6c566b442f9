"""Two IDs that trade objects.

Where they do, everything that tells the two apart (place, shape and velocity) changes sign from
one frame to the next. Whatever moves both alike, such as the camera, counts for little.
"""

import numpy as np
from scipy.spatial import KDTree

from trackproof.core.arrays import Floats, Ints
from trackproof.workflows.audit.paths import PLACE, Paths, lengths
from trackproof.workflows.audit.results import Flag, Kind

_NEIGHBOURS = 4
# In sizes of the object: a misfit that is not worth a look, and the noise of a label.
_SMOOTH, _NOISE = 0.03, 0.03
_COMMON_WEIGHT = 0.5
_MIN_RATIO = 1.4


def find_swaps(paths: Paths) -> list[Flag]:
    first, second = _rivals(paths)
    scale = paths.scale(first, second)
    kept = _joint_misfit(paths, first, second, first + 1, second + 1)
    traded = _joint_misfit(paths, first, second, second + 1, first + 1)
    evidence = kept / (traded + _NOISE * scale) / _MIN_RATIO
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
