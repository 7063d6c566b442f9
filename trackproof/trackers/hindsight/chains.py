"""Rows that are linked into tracks, and those tracks laid out frame by frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.compiled import kernel
from trackproof.core.protocol import NO_ROW

_STRETCH = 1000


@dataclass(frozen=True)
class Chains:
    """Tracks, in the order in which they begin.

    Attributes:
        rows: The rows of the first track in order, then those of the second, and so on.
        tracks: The track of each of ``rows``.
    """

    rows: Ints
    tracks: Ints

    @classmethod
    def of(cls, successors: Ints, kept: Bools) -> "Chains":
        """From each row's next one, or ``NO_ROW``."""
        heads = kept.copy()
        heads[successors[successors != NO_ROW]] = False
        return cls(*_follow(successors, np.flatnonzero(heads)))

    def thinned(self, count: int) -> "Chains":
        """About ``count`` rows at most, in stretches from all over."""
        stretches = np.arange(len(self.rows)) // _STRETCH
        kept = stretches % (len(self.rows) // count + 1) == 0
        if kept.all():
            return self
        return Chains(self.rows[kept], runs(self.tracks[kept], stretches[kept]))

    @cached_property
    def lengths(self) -> Ints:
        return np.bincount(self.tracks)

    @cached_property
    def firsts(self) -> Ints:
        """Where each track begins in ``rows``."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def heads(self) -> Ints:
        return self.rows[self.firsts]

    @cached_property
    def tails(self) -> Ints:
        return self.rows[self.firsts + self.lengths - 1]

    def sums(self, values: Floats) -> Floats:
        """For each track, the sum of a value that every row of the sequence has."""
        return np.bincount(self.tracks, values[self.rows]).astype(float)

    def commonest(self, labels: Ints) -> Ints:
        """For each track, the label that most of its rows have."""
        names, numbers = np.unique(labels[self.rows], return_inverse=True)
        pairs, counts = np.unique(self.tracks * len(names) + numbers, return_counts=True)
        tracks = pairs // len(names)
        order = np.lexsort((-counts, tracks))
        firsts = np.searchsorted(tracks, np.arange(len(self.lengths)))
        commonest: Ints = names[pairs[order[firsts]] % len(names)]
        return commonest


def runs(*labels: Ints) -> Ints:
    """Number the stretches in which no label changes."""
    return np.cumsum(np.r_[False, np.any([np.diff(each) != 0 for each in labels], axis=0)])


@kernel
def _follow(successors: Ints, heads: Ints) -> tuple[Ints, Ints]:
    rows, tracks = np.empty(len(successors), np.int64), np.empty(len(successors), np.int64)
    count = 0
    for track in range(len(heads)):
        row = heads[track]
        while row != NO_ROW:
            rows[count], tracks[count] = row, track
            row, count = successors[row], count + 1
    return rows[:count], tracks[:count]


class FilledChains:
    """Every frame of every track, gaps included, track after track.

    Attributes:
        steps: The frame of each place, counted from 0.
        tracks: Its track.
        latest: The row that the track took there, or last took.
        seen: Whether it took that row there.
    """

    def __init__(self, chains: Chains, steps: Ints) -> None:
        own = steps[chains.rows]
        spans = np.ones(len(own), np.int64)
        spans[:-1] = np.where(np.diff(chains.tracks) == 0, np.diff(own), 1)
        self._places = np.cumsum(spans) - spans
        self.tracks, self.latest = np.repeat(chains.tracks, spans), np.repeat(chains.rows, spans)
        self.steps = np.arange(len(self.tracks)) + np.repeat(own - self._places, spans)
        self.seen = np.zeros(len(self.tracks), bool)
        self.seen[self._places] = True

    def filled(self, column: Floats) -> Floats:
        """A column of the sequence along the paths, and straight across their gaps."""
        seen = column[self.latest[self._places]]
        filled: Floats = np.interp(np.arange(len(self.tracks)), self._places, seen)
        return filled

    def within(self, lag: int) -> Bools:
        """Whether each place and the one ``lag`` further on are of one track."""
        same: Bools = self.tracks[lag:] == self.tracks[:-lag]
        return same
