"""Following a requirement's margins to its worst case.

Two things decide a scene: the parameters, and the luck of its faults. The search takes turns with
them. It moves the parameters under the same luck, to where a Gaussian process of the margins
expects the worst. And it keeps the parameters, and draws the luck again in the frames that lead up
to the closest call. Each clause is followed by itself, so that a flat margin hides no other.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from trackproof.core.arrays import Floats
from trackproof.harness.requirements.draws import Draw, new_seed
from trackproof.harness.requirements.examining import Examined, Examiner
from trackproof.harness.requirements.luck import unluckier
from trackproof.harness.requirements.surrogate import Surrogate


class _Move(NamedTuple):
    """A move is chosen by what it has lately gained, and never with less than its least weight."""

    first_gain: float
    least_weight: float


_MOVES = {
    "tune": _Move(3.0, 0.03),
    "patch": _Move(0.5, 0.04),
    "reseed": _Move(0.2, 0.01),
    "explore": _Move(0.2, 0.01),
}
_FORGETTING = 0.9
_NEXT_TO_NOTHING = 0.03
_PATIENCE = 40
_REMEMBERED = 50
_CANDIDATES = 100


def guided(examiner: Examiner, random: Random) -> Iterator[Examined]:
    """What comes of ever more promising draws, without end."""
    space = _Space(examiner, random)
    hunts: dict[str, _Hunt] = {}
    openings = space.openings()
    while True:
        draw = next(openings, None)
        hunt = _most_promising(hunts, random) if hunts and not draw else None
        examined = examiner.examine(draw or (hunt.propose() if hunt else space.anywhere()))
        if hunt:
            hunt.credit(examined)
        for name, clause in examined.clauses.items():
            if examined.fresh and math.isfinite(clause.guide):
                if name not in hunts:
                    hunts[name] = _Hunt(name, space, examined)
                hunts[name].note(examined)
        yield examined


def _most_promising(hunts: dict[str, "_Hunt"], random: Random) -> "_Hunt":
    weights = [hunt.promise for hunt in hunts.values()]
    return random.choices(list(hunts.values()), weights)[0]


class _Space:
    """The parameters that can vary, as a unit cube."""

    def __init__(self, examiner: Examiner, random: Random) -> None:
        self.renderer, self.random = examiner.renderer, random
        self.rng = np.random.default_rng(new_seed(random))
        self.every = examiner.renderer.scenario.parameters
        self.free = {name: each for name, each in self.every.items() if len(each.ladder) > 1}
        self.ordered = np.array([each.ordered for each in self.free.values()], bool)

    def draw(self, place: Floats, like: Draw | None = None) -> Draw:
        places = dict(zip(self.free, place.tolist(), strict=True))
        tokens = {name: each.at(places.get(name, 0.0)) for name, each in self.every.items()}
        return replace(like, tokens=tokens) if like else Draw(tokens, new_seed(self.random))

    def place(self, draw: Draw) -> Floats:
        return np.array([each.place(draw.tokens[name]) for name, each in self.free.items()])

    def openings(self) -> Iterator[Draw]:
        """Two places with one luck. More would only delay the surrogate's own exploring."""
        yield (first := self.draw(self.rng.random(len(self.free))))
        yield self.draw(self.rng.random(len(self.free)), first)

    def anywhere(self) -> Draw:
        return self.draw(self.scattered(1)[0])

    def scattered(self, count: int) -> Floats:
        """Worst cases lie at the ends of ranges more often than not."""
        places = self.rng.random((count, len(self.free)))
        ends = self.rng.random(places.shape) < self.rng.random((count, 1))
        return np.where(ends & self.ordered, places.round(), places)

    def around(self, place: Floats, count: int) -> Floats:
        shape = (count, len(place))
        steps = self.rng.standard_normal(shape) * 10 ** self.rng.uniform(-2.3, 0, (count, 1))
        moved = np.where(self.ordered, place + steps, self.rng.random(shape))
        chances = self.rng.uniform(0.2, 1.3, (count, 1)) * np.where(self.ordered, 1, 0.3)
        return np.where(self.rng.random(shape) < chances, moved, place).clip(0, 1)

    def snapped(self, places: Floats) -> Floats:
        """The places of the values that these places stand for."""
        places = places.copy()
        for column, each in zip(places.T, self.free.values(), strict=True):
            if steps := each.steps:
                column[:] = (np.minimum(np.floor(column * steps), steps - 1) + 0.5) / steps
        return places


class _Hunt:
    """The search for one clause's least margin.

    Attributes:
        best: The scene that the next move starts from, and ``level`` its margin.
        stale: How many moves in a row have gained next to nothing.
        forgotten: How many scenes came before it last started elsewhere.
    """

    def __init__(self, name: str, space: _Space, first: Examined) -> None:
        self.name, self.space, self.random = name, space, space.random
        self.surrogate = Surrogate(np.append(space.ordered, [False, False]), space.rng)
        self.places: list[Floats] = []
        self.margins: list[float] = []
        self.best, self.level, self.stale = first, math.inf, 0
        moves = [move for move in _MOVES if space.free or move in ("patch", "reseed")]
        self.gains = {move: _MOVES[move].first_gain for move in moves}
        self.tries = dict.fromkeys(moves, 1.0)
        self.move, self.forgotten = "", 0

    @property
    def promise(self) -> float:
        """Greater as the least margin is nearer to zero, for how much the margins vary."""
        left, spread = max(min(self.margins), 0), float(np.ptp(self.margins))
        return (0.02 + spread / (spread + left or 1)) ** 2 / (1 + self.stale / 20)

    def note(self, examined: Examined) -> None:
        """Take in a scene, whichever clause it was drawn for."""
        margin = examined.clauses[self.name].guide
        if margin <= self.level:
            self.best, self.level = examined, margin
        self.places.append(self._place(examined.draw))
        self.margins.append(margin)

    def credit(self, examined: Examined) -> None:
        """Credit the latest move with the share of the margin that it took."""
        gain = 0.0
        if (clause := examined.clauses.get(self.name)) and clause.guide < self.level < math.inf:
            gain = min(3 * (self.level - clause.guide) / (abs(self.level) or 1), 1.0)
        self.stale = 0 if gain > _NEXT_TO_NOTHING else self.stale + 1
        self.gains[self.move] = _FORGETTING * self.gains[self.move] + gain
        self.tries[self.move] = _FORGETTING * self.tries[self.move] + (1 if examined.fresh else 3)

    def propose(self) -> Draw:
        weights = [_MOVES[m].least_weight + self.gains[m] / self.tries[m] for m in self.gains]
        (self.move,) = self.random.choices(list(self.gains), weights)
        if self.stale >= _PATIENCE:
            self._start_afresh()
        best, space = self.best.draw, self.space
        if self.move == "tune":
            return self._tuned(best)
        if self.move == "patch":
            quantity = self.best.clauses[self.name].quantity
            return unluckier(best, quantity, space.renderer, self.random)
        return (
            Draw(best.tokens, new_seed(self.random)) if self.move == "reseed" else space.anywhere()
        )

    def _start_afresh(self) -> None:
        """With other luck at the same parameters or, if luck has gained nothing, elsewhere."""
        self.move, self.level, self.stale = "reseed", math.inf, 0
        if self.space.free and not self.best.draw.patches:
            self.move, self.forgotten = "explore", len(self.margins)

    def _place(self, draw: Draw) -> Floats:
        """Its parameters, and two axes without order: its seed, and all its luck."""
        luck = draw.seed + sum(patch.seed for patch in draw.patches)
        return np.append(self.space.place(draw), [draw.seed, luck])

    def _tuned(self, best: Draw) -> Draw:
        """The parameters with the greatest expected improvement (Jones and others, 1998)."""
        space, here = self.space, self._place(best)
        first = min(self.forgotten, len(self.margins) - 1)
        places, margins = np.array(self.places[first:]), np.array(self.margins[first:])
        if len(places) > _REMEMBERED:
            recent = np.arange(len(places))[-_REMEMBERED // 3 :]
            rows = np.union1d(margins.argsort(kind="stable")[: _REMEMBERED - len(recent)], recent)
            places, margins = places[rows], margins[rows]
        self.surrogate.fit(places, margins)

        def likeliest(candidates: Floats) -> Floats:
            candidates = space.snapped(candidates)
            luck = np.tile(here[-2:], (len(candidates), 1))
            mean, deviation = self.surrogate.predict(np.hstack([candidates, luck]))
            z = (self.surrogate.least - mean) / deviation
            worth = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
            return np.asarray(candidates[worth.argmax()])

        top = likeliest(
            np.vstack([space.scattered(_CANDIDATES), space.around(here[:-2], _CANDIDATES)])
        )
        for _ in range(2):
            top = likeliest(np.vstack([top, space.around(top, _CANDIDATES)]))
        return space.draw(top, best)
