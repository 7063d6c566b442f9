"""Which track follows which object, and the score once one kind of mistake is mended."""

from collections import defaultdict, deque
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.metrics.hota import HotaCounts
from trackproof.metrics.matching import chains_of, gains_from, match_frames, matched_columns
from trackproof.metrics.pairs import Pairs, find_pairs
from trackproof.metrics.scoring import Matching
from trackproof.metrics.table import Scored

# A box with this share of a match's similarity is loose, rather than false beside a miss.
LOOSE = 0.4
SAME_SWITCH_FRAMES = 10
# Whatever names an object, and a frame.
Switches = list[tuple[Any, int]]


class Stints:
    """The scored rows of one class of one sequence, with each track cut into stints.

    A *stint* is a stretch in which one track holds one object, and no other track has it in
    between. A row that matches nothing belongs to its track's last stint, or else its first.

    Attributes:
        objects: For each result row, the ID of the object that it matches, or ``CLUTTER``.
        switches: The result rows at which an object passes to another track, as CLEAR counts.
        left: For each of those, the row of the object's last match before.
        of_row: Each result row's stint. They are numbered by track, and then in time.
        held: For each stint, its object or ``CLUTTER``.
        earlier: For each stint, that before it in its track, or ``UNASSIGNED``.
    """

    def __init__(self, scored: Scored) -> None:
        matching = scored.matching
        self.threshold = matching.threshold
        self.truth = _bare(matching.truth, scored.truth_rows.kept)
        self.results = _bare(matching.results, scored.result_rows.kept)
        self.counts = matching.hota()
        matches = matching.clear_matches
        self._columns = matches.columns
        matched = np.flatnonzero(matches.columns != UNASSIGNED)
        self.objects = np.full(len(self.results), CLUTTER)
        self.objects[matches.columns[matched]] = self.truth.ids[matched]
        switched = matches.switched_from != UNASSIGNED
        self.switches, self.left = matches.columns[switched], matches.switched_from[switched]

        self.by_track = np.argsort(self.results.ids, kind="stable")
        tracks, objects = self.results.ids[self.by_track], self.objects[self.by_track]
        is_birth = _changes(tracks)
        on = np.flatnonzero(objects != CLUTTER)
        moves = _changes(objects[on]) | np.isin(self.by_track[on], self.switches)
        begins = is_birth.copy()
        begins[on[moves & ~_changes(tracks[on])]] = True
        self.starts = np.append(np.flatnonzero(begins), len(tracks))
        self.of_row = np.empty(len(tracks), np.int64)
        self.of_row[self.by_track] = np.cumsum(begins) - 1
        self.held = np.full(len(self.starts) - 1, CLUTTER)
        self.held[self.of_row[self.by_track[on]]] = objects[on]
        self.earlier = np.where(is_birth[begins], UNASSIGNED, np.arange(len(self.held)) - 1)

    def rows_of(self, stint: int) -> Ints:
        return self.by_track[self.starts[stint] : self.starts[stint + 1]]

    @cached_property
    def takeovers(self) -> Ints:
        """The stints in which a track leaves one object for another that never had an ID."""
        stints = np.flatnonzero(self.held != CLUTTER)
        stints = stints[np.argsort(self.results.frames[self.by_track[self.starts[stints]]])]
        is_new = self.earlier[stints] != UNASSIGNED
        is_new &= ~np.isin(stints, self.of_row[self.switches])
        firsts = np.unique(self.held[stints], return_index=True)[1]
        return np.sort(stints[firsts[is_new[firsts]]])

    def switched(self) -> list[tuple[int, int]]:
        """The object and the frame of each switch."""
        objects, frames = self.objects[self.switches], self.results.frames[self.switches]
        return list(zip(objects.tolist(), frames.tolist(), strict=True))

    def switch_weights(self) -> Floats:
        """Roughly what each switch costs: what joining its two stints would add to AssA's sum."""
        objects, lengths = np.unique(self.truth.ids, return_counts=True)
        whole = lengths[np.searchsorted(objects, self.objects[self.switches])]
        held = np.bincount(self.of_row[self.objects != CLUTTER], minlength=len(self.held))
        return np.asarray(held[self.of_row[self.left]] * held[self.of_row[self.switches]] / whole)

    def count_placed(self) -> int:
        return int(np.count_nonzero(self.loose_columns != UNASSIGNED))

    def count_misses(self) -> int:
        return len(self.truth) - self.count_placed()

    def count_false(self) -> int:
        return len(self.results) - self.count_placed()

    @cached_property
    def unmended(self) -> HotaCounts:
        """What ``without_switches`` and ``without_takeovers`` are to be held against."""
        return _hota(self.truth, self.results, self._close_pairs)

    def without_switches(self, mended: Bools) -> HotaCounts:
        """At each, what the two tracks have of the object gets one ID.

        A track's *share* is all its stints on one object. The smaller share leaves its track
        altogether, or mending a flicker would join two long tracks. The larger is parted only from
        the other object that its track had at the switch.
        """
        if not mended.any():
            return self.unmended
        tracks = np.cumsum(self.earlier == UNASSIGNED)
        _, firsts, shares = np.unique([tracks, self.held], True, True, axis=1)
        sizes = np.bincount(shares, np.diff(self.starts))
        old, new = self.of_row[self.left[mended]], self.of_row[self.switches[mended]]
        smaller = shares[np.where(sizes[shares[old]] < sizes[shares[new]], old, new)]
        # A share hangs on the one in which its track was before it.
        before = self.earlier[firsts]
        hangs = (before != UNASSIGNED) & ~np.isin(before, old) & ~np.isin(firsts, new)
        hangs &= ~np.isin(shares[before], smaller) & ~np.isin(shares[firsts], smaller)
        ends = shares[np.append(firsts[hangs], old)], shares[np.append(before[hangs], new)]
        links = coo_array((np.ones(len(ends[0])), ends), (len(firsts), len(firsts)))
        ids = connected_components(links, directed=False)[1].astype(np.int64)
        return self._with_ids(ids[shares], self._close_pairs)

    def without_takeovers(self) -> HotaCounts:
        earlier = self.earlier.copy()
        earlier[self.takeovers] = UNASSIGNED
        return self._with_ids(chains_of(earlier), self._close_pairs)

    def well_associated(self) -> HotaCounts:
        """Every stint has its object's ID."""
        objects = np.unique(self.held, return_inverse=True)[1]
        own = len(objects) + np.arange(len(objects))
        return self._with_ids(np.where(self.held == CLUTTER, own, objects), self._pairs)

    def without_false(self) -> HotaCounts:
        kept = np.zeros(len(self.results), bool)
        kept[self.loose_columns[self.loose_columns != UNASSIGNED]] = True
        return _hota(self.truth, self.results, self._pairs, kept)

    def well_placed(self) -> HotaCounts:
        found = self.loose_columns != UNASSIGNED
        boxes = self.results.boxes.copy()
        boxes[self.loose_columns[found]] = self.truth.boxes[found]
        return _hota(self.truth, self.results.replace(boxes=boxes, adopt=True))

    def without_misses(self) -> HotaCounts:
        """Each missed box is added as it truly is, to the track that last had its object."""
        return _hota(self.truth, self._filled())

    def _filled(self) -> Sequence:
        truth, results = self.truth, self.results
        tracks = np.unique(results.ids, return_inverse=True)[1]
        missed, heirs = self._heirs()
        own = len(tracks) + np.unique(truth.ids[missed], return_inverse=True)[1]
        added = np.where(heirs == UNASSIGNED, own, np.append(tracks, 0)[heirs])
        frames, ids = np.append(results.frames, truth.frames[missed]), np.append(tracks, added)
        ids = _apart(frames, ids, np.arange(len(ids)) >= len(tracks), np.append(tracks, own))
        boxes = np.concatenate([results.boxes, truth.boxes[missed]])
        return results.replace(frames=frames, ids=ids, boxes=boxes, adopt=True)

    def _heirs(self) -> tuple[Ints, Ints]:
        """The missed truth rows, and the result row that last had each one's object, or will."""
        order = np.argsort(self.truth.ids, kind="stable")
        objects, columns = self.truth.ids[order], self.loose_columns[order]
        found, missed = np.flatnonzero(columns != UNASSIGNED), np.flatnonzero(columns == UNASSIGNED)
        heirs = np.full(len(missed), UNASSIGNED)
        for back in (0, 1) if len(found) else ():
            near = found[(np.searchsorted(found, missed) - back).clip(0, len(found) - 1)]
            heirs = np.where(objects[near] == objects[missed], columns[near], heirs)
        return order[missed], heirs

    @cached_property
    def loose_columns(self) -> Ints:
        """For each truth row, the result row that matches it or lies loosely on it."""
        missed, spare = self._columns == UNASSIGNED, self.objects == CLUTTER
        pairs = self._pairs.among(missed, spare)
        found = matched_columns(
            pairs, match_frames(pairs, gains_from(pairs, LOOSE * self.threshold))
        )
        columns = self._columns.copy()
        columns[missed] = np.append(np.flatnonzero(spare), UNASSIGNED)[found]
        return columns

    @cached_property
    def _pairs(self) -> Pairs:
        return find_pairs(self.truth, self.results)

    @cached_property
    def _close_pairs(self) -> Pairs:
        """In a crowd, most of a score's time goes on boxes that merely touch."""
        pairs = self._pairs
        close = pairs.similarities >= self.threshold
        close |= self.loose_columns[pairs.rows] == pairs.columns
        kept = pairs.rows[close], pairs.columns[close], pairs.similarities[close]
        return Pairs(pairs.truth_starts, pairs.result_starts, *kept)

    def _with_ids(self, of_stints: Ints, pairs: Pairs) -> HotaCounts:
        frames, yields = self.results.frames, self.objects == CLUTTER
        ids = _apart(frames, of_stints[self.of_row], yields, self.of_row)
        return _hota(self.truth, self.results.replace(ids=ids, adopt=True), pairs)


def common_switches(ours: Switches, theirs: Switches) -> tuple[set[int], set[int]]:
    """The places in each list of the switches that both have: of one object, at about one time."""
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for place in sorted(range(len(theirs)), key=lambda k: theirs[k][1]):
        waiting[theirs[place][0]].append(place)
    common: tuple[set[int], set[int]] = set(), set()
    for place in sorted(range(len(ours)), key=lambda k: ours[k][1]):
        subject, frame = ours[place]
        queue = waiting[subject]
        while queue and theirs[queue[0]][1] < frame - SAME_SWITCH_FRAMES:
            queue.popleft()
        if queue and theirs[queue[0]][1] <= frame + SAME_SWITCH_FRAMES:
            common[0].add(place)
            common[1].add(queue.popleft())
    return common


def _bare(sequence: Sequence, kept: Bools) -> Sequence:
    rows = slice(None) if kept.all() else kept
    columns = {name: getattr(sequence, name)[rows] for name in ("frames", "ids", "boxes")}
    framing = {name: getattr(sequence, name) for name in ("name", "first_frame", "length")}
    return Sequence(**columns, **framing, id_names=sequence.id_names, adopt=True)


def _changes(values: Ints) -> Bools:
    return np.append(np.ones(min(len(values), 1), bool), values[1:] != values[:-1])


def _apart(frames: Ints, ids: Ints, yields: Bools, spares: Ints) -> Ints:
    """Where an ID is twice in a frame, a row that ``yields`` gets one made from its ``spares``."""
    count = int(ids.max(initial=0)) + 1
    places = np.unique(frames, return_inverse=True)[1] * count + ids
    order = np.argsort(2 * places + yields, kind="stable")
    repeats = order[~_changes(places[order])]
    ids = ids.copy()
    ids[repeats] = count + spares[repeats]
    return ids


def _hota(
    truth: Sequence, results: Sequence, pairs: Pairs | None = None, kept: Bools | None = None
) -> HotaCounts:
    pairs = find_pairs(truth, results) if pairs is None else pairs
    kept = np.ones(len(results), bool) if kept is None else kept
    return Matching(truth, results, pairs, np.ones(len(truth), bool), kept).hota()
