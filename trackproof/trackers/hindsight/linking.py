"""From single detections to tracks: the surest links first, over ever longer gaps."""

import copy

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import Candidates, assign_greedily
from trackproof.core.errors import InputError
from trackproof.core.overlap import MAX_PAIRS_IN_FRAME
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import Sequence
from trackproof.trackers.hindsight.camera import estimate_camera, given_camera, still_camera
from trackproof.trackers.hindsight.chains import Chains
from trackproof.trackers.hindsight.dynamics import fit_dynamics, guess_dynamics
from trackproof.trackers.hindsight.handovers import doubled_rows
from trackproof.trackers.hindsight.jolts import find_jolts, with_jolts
from trackproof.trackers.hindsight.likeness import Likeness
from trackproof.trackers.hindsight.motion import Ends, list_links
from trackproof.trackers.hindsight.observations import Observations

# The chances from which links are made.
_SURE, _LIKELY, _EVEN = 0.95, 0.8, 0.5
_LEAST_ODDS = -3.0
_BELIEF_ROUNDS = 12
# A gap of n frames is as likely as n to this power.
_GAP_POWER = -1.3
# At most this share of the detections is taken to begin a track.
_MOST_BIRTHS = 0.03
# Fitted: ends are more often joined than the model alone would have it.
_CAUTION = -1.0
_PERSISTENCE_POWER = 4.0
# Scores whose detections persist less than this, beside the best, are no evidence of an object.
_CLUTTER_PERSISTENCE = 0.85
_SCORE_BANDS, _BAND_ROWS = 20, 40
_LEAST_SECONDS, _LEAST_ROWS = 0.15, 2
# From so many detections on, no step is repeated: that would gain little, and take long.
_AMPLE_ROWS = 1_000_000
_SELDOM_CLUTTER = 0.45
# A redraw hides this share of the frames, and shakes log odds and log variances by these spreads.
_HIDDEN_SHARE, _ODDS_SPREAD, _DYNAMICS_SPREAD = 0.2, 1.5, 0.7


class Linker:
    """The tracks in a sequence that has detections, and all that was learnt in finding them.

    Attributes:
        successors: Each row's next one in its track, or ``NO_ROW``.
        kept: The rows that are not clutter.
        persistence: For each row, how often detections of its score are followed from frame to
            frame, beside those of the best scores.
    """

    def __init__(self, detections: Sequence, longest_gap: float) -> None:
        self.seen = seen = Observations.of(detections)
        count = len(detections)
        self._ranks = _ranks(np.ones(count) if detections.scores is None else detections.scores)
        self.dynamics = guess_dynamics(seen, self._ranks)
        self._likeness: Likeness | None = None
        self._luck: np.random.Generator | None = None
        self.kept, self.persistence = np.ones(count, bool), np.ones(count)
        self._horizon = seen.frames_in(longest_gap)
        gaps = np.arange(1.0, self._horizon + 1) ** _GAP_POWER
        self._gap_odds = np.log(gaps / gaps.sum())
        # The room in which a new object may turn up, as a logarithm.
        margins = 100 * self.dynamics.jitter * seen.scales(np.arange(count)).mean(axis=0) ** 2
        spread = np.cov(seen.values.T, ddof=0) + np.diag(margins)
        self._room = np.linalg.slogdet(2 * np.pi * np.e * spread)[1] / 2
        known = given_camera(detections, seen)
        self.camera = still_camera(seen) if known is None else known

        # Links from frame to frame give a better model, with which they are made afresh.
        jolts = None
        for _ in range(1 if count > _AMPLE_ROWS else 2):
            self._begin((1, _SURE), (1, _LIKELY))
            self.persistence = self._persistence()
            if known is None:
                jolts = find_jolts(seen, self.chains) if jolts is None else jolts
                steady = estimate_camera(seen, self.chains, self.dynamics.looseness, list(jolts))
                self.camera = with_jolts(steady, jolts, seen)
            self._fit(detections)
        self._begin_in_earnest()
        self._fit(detections)
        self._bridge()

    def redrawn(self, luck: np.random.Generator) -> "Linker":
        """Other links among the same objects' detections, about as likely as these.

        Where objects cross or hide, the likeliest links are often wrong, and wrong in the same way
        as a tracker's. Those come out otherwise from draw to draw, while sure ones stay.
        """
        other, usual = copy.copy(self), self.dynamics
        shown = (luck.random(len(self.seen.times)) > _HIDDEN_SHARE)[self.seen.steps]
        shown[self.chains.heads] = shown[self.chains.tails] = True
        other.kept, other._luck = self.kept & shown, luck
        jitter, wander, agility = luck.lognormal(0, _DYNAMICS_SPREAD, (3, len(usual.jitter)))
        other.dynamics = usual._replace(
            jitter=jitter * usual.jitter,
            wander=wander * usual.wander,
            agility=agility * usual.agility,
        )
        other._begin_in_earnest()
        other._bridge()
        other.dynamics = usual
        return other

    def _begin_in_earnest(self) -> None:
        self._begin((1, _SURE), (1, _SURE), (2, _SURE), (self.seen.frames_in(0.15, 2), _LIKELY))

    def _bridge(self) -> None:
        """Join the short tracks across gaps, and drop the clutter."""
        seen = self.seen
        rounds = (_EVEN,) if len(self.kept) > _AMPLE_ROWS else (_LIKELY, _EVEN)
        self._drop_rows(doubled_rows(seen, self.chains))
        for least in rounds:
            self._link(seen.frames_in(0.3, 3), least)
        # Stray detections would be stepping stones between tracks that do not belong together.
        self._drop(self.chains.sums(self.persistence) < min(_LEAST_ROWS, len(seen.times)))
        self._link(seen.frames_in(1.0), _LIKELY)
        for least in rounds:
            self._link(self._horizon, least)
        evidence = np.maximum(self.persistence - _CLUTTER_PERSISTENCE, 0)
        needed = min(seen.frames_in(_LEAST_SECONDS, _LEAST_ROWS), len(seen.times) / 2)
        self._drop(self.chains.sums(evidence) < needed * (1 - _CLUTTER_PERSISTENCE - 1e-9))

    def take_in_fragments(self) -> None:
        """Keep and link more than is safe for a score, since that is where identities break."""
        seen = self.seen
        # In an image, real objects hide each other and so come in pieces. In 3D they do not.
        if seen.is_of_boxes:
            bands = (self._ranks * _SCORE_BANDS).astype(np.int64)
            is_real = (np.bincount(bands, self.kept) >= _SELDOM_CLUTTER * np.bincount(bands))[bands]
            self.kept |= is_real
            self.persistence = np.where(is_real, 1.0, self.persistence)
            self.chains = Chains.of(self.successors, self.kept)
            for gap in (seen.frames_in(0.15, 2), seen.frames_in(1.0)):
                self._link(gap, _EVEN)
            self._drop(self.chains.lengths < min(_LEAST_ROWS, len(seen.times)))

    def _begin(self, *rounds: tuple[int, float]) -> None:
        self.successors = np.full(len(self.kept), NO_ROW)
        self.chains = Chains.of(self.successors, self.kept)
        for gap, least in rounds:
            self._link(gap, least)

    def _fit(self, detections: Sequence) -> None:
        self._likeness = Likeness(detections, self.chains)
        fitted = fit_dynamics(self.seen, self.chains, self.camera, self._ranks)
        self.dynamics = fitted or self.dynamics

    def _drop(self, tracks: Bools) -> None:
        self._drop_rows(self.chains.rows[tracks[self.chains.tracks]])

    def _drop_rows(self, rows: Ints) -> None:
        """``rows`` are whole tracks, or their beginnings."""
        self.kept[rows], self.successors[rows] = False, NO_ROW
        self.chains = Chains.of(self.successors, self.kept)

    def _link(self, gap: int, least: float) -> None:
        """Make the links over at most ``gap`` frames that have more than the ``least`` chance."""
        chains, count = self.chains, len(self.chains.lengths)
        if count < 2:
            return
        links = self._candidates(gap)
        if self._likeness is not None:
            links.gains[:] += self._likeness.odds(chains, links)
        if self._luck is not None:
            links.gains[:] += self._luck.normal(0, _ODDS_SPREAD, len(links.gains))
        chances = _chances(links)
        passed = chances > least
        ends, starts, chances = links.rows[passed], links.columns[passed], chances[passed]
        # Chances are approximate, so two links at one end may both pass.
        if max(np.bincount(each).max(initial=0) for each in (ends, starts)) > 1:
            made = assign_greedily(ends, starts, chances, count, count)[ends] == starts
            ends, starts = ends[made], starts[made]
        self.successors[chains.tails[ends]] = chains.heads[starts]
        self.chains = Chains.of(self.successors, self.kept)

    def _candidates(self, gap: int) -> Candidates:
        chains, seen, count = self.chains, self.seen, len(self.chains.lengths)
        predecessors = np.full(len(self.kept), NO_ROW)
        linked = np.flatnonzero(self.successors != NO_ROW)
        predecessors[self.successors[linked]] = linked
        real = _PERSISTENCE_POWER * np.log(chains.sums(self.persistence) / chains.lengths)
        births = max(min(count, _MOST_BIRTHS * len(chains.rows)), 1) / len(seen.times)
        unborn = real + self._room - np.log(births) - _CAUTION
        tails = Ends(chains.tails, np.argsort(chains.tails, kind="stable"), self.successors, real)
        heads = Ends(chains.heads, np.arange(count), predecessors, unborn)
        ended = np.cumsum(np.bincount(seen.steps[tails.rows]))
        waiting = ended - np.r_[np.zeros(gap, np.int64), ended][: len(ended)]
        crowd = int(max(waiting.max(), np.bincount(seen.steps[heads.rows]).max())) + 1
        least = _LEAST_ODDS - (self._likeness.most if self._likeness else 0.0)
        model = self._gap_odds[:gap], least, crowd, seen, self.dynamics, self.camera
        capacity = 8 * count
        while capacity <= max(MAX_PAIRS_IN_FRAME, 8 * count):
            ends, starts = np.empty((2, capacity), np.int64)
            found = Candidates(ends, starts, np.empty(capacity))
            if (listed := list_links(tails, heads, *model, found)) < capacity:
                return Candidates(ends[:listed], starts[:listed], found.gains[:listed])
            capacity = listed + 1
        raise InputError(
            f"hindsight finds {listed:,} ways to link the detections, too many to weigh; remove "
            "duplicates and the lowest scores, or track a shorter stretch"
        )

    def _persistence(self) -> Floats:
        linked = self.successors != NO_ROW
        inside = np.zeros(len(linked))
        inside[self.successors[linked]] = 1.0
        inside *= linked
        count = int(np.clip(len(linked) // _BAND_ROWS, 1, _SCORE_BANDS))
        bands = (self._ranks * count).astype(np.int64)
        sizes = np.bincount(bands)
        used = sizes > 0
        shares = (np.bincount(bands, inside)[used] + 0.5) / (sizes[used] + 1)
        # A better score never means less.
        rising = np.maximum.accumulate(shares) + np.minimum.accumulate(shares[::-1])[::-1]
        middles = np.bincount(bands, self._ranks)[used] / sizes[used]
        persistence: Floats = np.interp(self._ranks, middles, rising / rising[-1])
        return persistence


def _ranks(scores: Floats) -> Floats:
    """The share of the scores below each, ties counting half: the same on any scale of scores."""
    _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[places] / len(scores)
    return ranks


def _chances(links: Candidates) -> Floats:
    """The chance of each link, given that an end has at most one and so has a start.

    Belief propagation, after Williams and Lau, *Approximate evaluation of marginal association
    probabilities with belief propagation* (2014).
    """
    odds = np.exp(np.minimum(links.gains, 30.0))
    chances: Floats = odds / (1 + odds)
    rivalled = np.any([np.bincount(each)[each] > 1 for each in (links.rows, links.columns)], axis=0)
    offers = odds = odds[rivalled]
    ends, starts = (
        np.unique(each[rivalled], return_inverse=True)[1] for each in (links.rows, links.columns)
    )
    for _ in range(_BELIEF_ROUNDS):
        claims = odds / (1 + (np.bincount(ends, offers)[ends] - offers))
        offers = odds / (1 + (np.bincount(starts, claims)[starts] - claims))
    chances[rivalled] = offers / (1 + np.bincount(ends, offers)[ends])
    return chances
