"""Where one output keeps an ID and the other changes it, and which of them the truth bears out."""

from collections.abc import Iterator, Mapping

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example
from trackproof.harness.compare.counterexamples import Following
from trackproof.harness.compare.results import SIDES, Disagreement, Disagreements, Parting
from trackproof.harness.stress.clips import cut
from trackproof.metrics.scoring import Matching

_MOST_LISTED, _MOST_PLAYED = 1000, 3
# The other side may hold an object this many of its rows sooner or later.
_SLACK = 10
_LEAD, _LONGEST_PLAYED = 10, 100
_NOBODY = -1


def find_disagreements(
    examples: list[Example], tracks: tuple[Mapping[str, Sequence], Mapping[str, Sequence]]
) -> Disagreements:
    """``tracks`` has the baseline's and the candidate's, by sequence."""
    found: list[tuple[Disagreement, tuple[int, int], list[int]]] = []
    for example in examples:
        old, new = (example.scope.match(example.truth, side[example.name]) for side in tracks)
        for pair in zip(old, new, strict=True):
            holds = [_Holds(each.matching) for each in pair]
            for right in range(len(SIDES)):
                found += _where_right(holds[right], holds[1 - right], SIDES[right], example)
    found.sort(key=lambda each: -each[0].frames)
    by_name = {each.name: each for each in examples}
    played = [
        _played(each, span, objects, by_name[each.sequence], tracks)
        for side in SIDES
        for each, span, objects in [x for x in found if x[0].right == side][:_MOST_PLAYED]
    ]
    return Disagreements(
        right={side: sum(each[0].right == side for each in found) for side in SIDES},
        gravest=[each for each, *_ in found[:_MOST_LISTED]],
        played=played,
    )


class _Holds:
    """The truth's scored rows, by object and then in time, with the track that holds each."""

    def __init__(self, matching: Matching) -> None:
        truth, self.results = matching.truth, matching.results
        rows = np.flatnonzero(matching.truth_kept)
        rows = rows[np.argsort(truth.ids[rows], kind="stable")]
        self.objects, self.frames = truth.ids[rows], truth.frames[rows]
        matched, columns = matching.matched_rows()
        holders = np.full(len(truth), _NOBODY)
        holders[matched] = self.results.ids[columns]
        self.tracks = holders[rows]
        self.held = np.flatnonzero(self.tracks != _NOBODY)

    def around(self, before: Ints, after: Ints) -> tuple[Ints, Ints]:
        """The tracks that last hold these objects up to ``before``, and first from ``after``."""
        last = np.searchsorted(self.held, before, "right") - 1
        found = []
        for places, asked in ((last, before), (np.searchsorted(self.held, after), after)):
            near = self.held[places.clip(0, len(self.held) - 1)]
            fits = (self.objects[near] == self.objects[asked]) & (np.abs(near - asked) <= _SLACK)
            fits &= (places >= 0) & (places < len(self.held))
            found.append(np.where(fits, self.tracks[near], _NOBODY))
        return found[0], found[1]

    def slips(self) -> Iterator[tuple[Ints, Ints]]:
        """The rows on either side of each switch, and then of each ID's move to a new object."""
        before, after = self.held[:-1], self.held[1:]
        goes_on = self.objects[before] == self.objects[after]
        switched = goes_on & (self.tracks[before] != self.tracks[after])
        yield before[switched], after[switched]
        is_first = np.ones(len(self.tracks), bool)
        is_first[after[goes_on]] = False
        by_track = self.held[np.lexsort((self.frames[self.held], self.tracks[self.held]))]
        before, after = by_track[:-1], by_track[1:]
        moved = (self.tracks[before] == self.tracks[after]) & is_first[after]
        yield before[moved], after[moved]

    def stretches(self) -> Ints:
        """For each row, how many frames of its object its track holds."""
        pairs = np.unique([self.objects, self.tracks], axis=1, return_inverse=True)[1].ravel()
        return np.bincount(pairs)[pairs]

    def names(self, *tracks: int) -> list[int | str]:
        return [self.results.id_names.get(each, each) for each in map(int, tracks)]


def _where_right(
    right: _Holds, wrong: _Holds, side: str, example: Example
) -> Iterator[tuple[Disagreement, tuple[int, int], list[int]]]:
    """Each with its two frames and its objects, as the example has them."""
    if not (len(right.held) and len(wrong.held)):
        return
    lengths, numbers = wrong.stretches(), example.frame_numbers
    for is_one_object, (before, after) in zip((True, False), wrong.slips(), strict=True):
        first, second = right.around(before, after)
        differ = (first != _NOBODY) & (second != _NOBODY) & ((first == second) == is_one_object)
        for a, b, *kept in zip(
            before[differ], after[differ], first[differ], second[differ], strict=True
        ):
            span = int(wrong.frames[a]), int(wrong.frames[b])
            since, frame = (
                span
                if numbers is None
                else numbers[np.subtract(span, example.truth.first_frame)].tolist()
            )
            ids = {side: right.names(*kept)}
            ids[SIDES[side == SIDES[0]]] = wrong.names(wrong.tracks[a], wrong.tracks[b])
            each = Disagreement(
                sequence=example.name,
                since=since,
                frame=frame,
                right=side,
                frames=int(min(lengths[a], lengths[b])),
                **ids,
            )
            yield each, span, sorted({int(wrong.objects[a]), int(wrong.objects[b])})


def _played(
    disagreement: Disagreement,
    frames: tuple[int, int],
    objects: list[int],
    example: Example,
    tracks: tuple[Mapping[str, Sequence], Mapping[str, Sequence]],
) -> Parting:
    span = max(frames[0], frames[1] - _LONGEST_PLAYED) - _LEAD, frames[1] + _LEAD + 1
    part, clips = example.clip(*span), []
    for side in tracks:
        followed = Following.of(side[example.name].clip(*span), part)
        held = sorted({track for (x, _), track in followed.holders.items() if x in objects})
        clips.append(cut(part.identified.truth, followed.run, "", frames[1], objects, held, span))
    return Parting(caption=disagreement.sentence, baseline=clips[0], candidate=clips[1])
