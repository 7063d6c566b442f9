"""One object under two IDs: a path that ends, and another that begins where it was heading."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.workflows.audit.bridging import Bridges
from trackproof.workflows.audit.paths import Paths
from trackproof.workflows.audit.results import Flag, Kind

MAX_GAP = 30
# All in the units of ``Bridges.surprise``. Chance matches are rarer in 3D than in an image, and
# grow likelier as the gap lengthens.
_BARS = {Geometry.BOX: 13.0, Geometry.CUBOID: 17.5}
_BY_LOG_GAP, _NO_GAP = 2.0, 3.0
_BY_VISIBILITY = 4.0
_PER_DOUBLING = 4.0
_BATCH = 200_000
MAX_CANDIDATES = 5_000_000


def find_splits(bridges: Bridges) -> list[Flag]:
    paths = bridges.paths
    bar = _BARS[paths.sequence.geometry]
    starts = paths.starts[np.argsort(paths.times[paths.starts], kind="stable")]
    limits = paths.times[paths.ends] + [[0], [MAX_GAP + 1]]
    first, stop = np.searchsorted(paths.times[starts], limits, side="right")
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
