"""GOSPA with alpha = 2, after Rahmathullah, García-Fernández and Svensson, *Generalized optimal
sub-pattern assignment metric* (2017)."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from trackproof.core.addable import Addable
from trackproof.core.arrays import Bools, Floats
from trackproof.core.assignment import assign_sparse
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions
from trackproof.core.sequence import Sequence
from trackproof.metrics.clear import ratio
from trackproof.metrics.pairs import Pairs, find_pairs

Distance: TypeAlias = Literal["position", "iou"]

_CUTOFFS = {Geometry.BOX: 50.0, Geometry.CUBOID: 2.0, Geometry.POINT: 2.0}
# Within these, a length to the power of the order neither overflows nor vanishes.
_MAX_ORDER, _MAX_LENGTH = 10, 1e12


@dataclass(frozen=True)
class GospaCosts(Addable):
    """Costs summed over frames, each to the power of the order, so that they add up.

    Attributes:
        unproved: How far above the least possible cost the sum might be; 0 where it is exact.
    """

    localisation: float = 0.0
    missed: float = 0.0
    false: float = 0.0
    switches: float = 0.0
    unproved: float = 0.0
    frames: int = 0

    @property
    def total(self) -> float:
        return self.localisation + self.missed + self.false + self.switches


@dataclass(frozen=True)
class Gospa:
    """GOSPA or T-GOSPA. Those with the same parameters add up across sequences.

    Attributes:
        switch_cost: None for GOSPA, which does not look at IDs.
    """

    costs: GospaCosts
    cutoff: float
    order: float
    distance: Distance
    switch_cost: float | None = None

    def __add__(self, other: Self) -> Self:
        if replace(other, costs=self.costs) != self:
            raise InputError("GOSPA costs can be added only where their parameters are the same")
        return replace(self, costs=self.costs + other.costs)

    def __radd__(self, zero: int) -> Self:
        return self if zero == 0 else NotImplemented

    @property
    def value(self) -> float:
        """The metric between the two whole sequences."""
        return float(self.costs.total ** (1 / self.order))

    def as_dict(self) -> dict[str, float]:
        """Figures for one frame on average, which sequences of any length can be compared by.

        The parts add up to the metric to the power of the order.
        """
        costs = self.costs
        name = "GOSPA" if self.switch_cost is None else "TGOSPA"

        def root(cost: float) -> float:
            return float(ratio(max(cost, 0.0), costs.frames) ** (1 / self.order))

        figures = {
            name: root(costs.total),
            f"{name}_localisation": ratio(costs.localisation, costs.frames),
            f"{name}_missed": ratio(costs.missed, costs.frames),
            f"{name}_false": ratio(costs.false, costs.frames),
        }
        if self.switch_cost is not None:
            figures[f"{name}_switches"] = ratio(costs.switches, costs.frames)
            figures[f"{name}_lower_bound"] = root(costs.total - costs.unproved)
        return figures


class NearPairs:
    """The pairs of rows that are nearer than the cutoff. Arguments are as for ``gospa``.

    Attributes:
        costs: Each pair's distance to the power of the order, in units of ``unit``.
        unit: The cutoff to the power of the order: the cost of one miss and one false row.
    """

    def __init__(
        self,
        truth: Sequence,
        results: Sequence,
        cutoff: float | None,
        order: float,
        distance: Distance,
    ) -> None:
        if not 1 <= order <= _MAX_ORDER:
            raise InputError(f"the order must lie between 1 and {_MAX_ORDER}, not {order}")
        if cutoff is None:
            cutoff = 1.0 if distance == "iou" else _CUTOFFS[truth.geometry]
        require_length("cutoff", cutoff)
        self.truth = truth.without_ignored()
        self.results, self.cutoff, self.order, self.distance = results, cutoff, order, distance
        self.pairs, shares = self._near_pairs()
        self.costs: Floats = shares**order
        self.unit: float = cutoff**order

    def _near_pairs(self) -> tuple[Pairs, Floats]:
        """The pairs, and their distances as shares of the cutoff."""
        if self.distance == "position":
            pairs = find_pairs(_points(self.truth), _points(self.results), self.cutoff)
            return pairs, 1 - pairs.similarities
        if self.distance != "iou":
            raise InputError(f"the distance must be position or iou, not {self.distance!r}")
        if self.truth.geometry is Geometry.POINT or self.cutoff > 1:
            raise InputError("the distance iou needs boxes or cuboids, and a cutoff of at most 1")
        pairs = find_pairs(self.truth, self.results)
        shares = (1 - pairs.similarities) / self.cutoff
        near = shares < 1
        kept = {name: getattr(pairs, name)[near] for name in ("rows", "columns", "similarities")}
        return replace(pairs, **kept), shares[near]

    def gospa_of(self, chosen: Bools) -> Gospa:
        """The cost of matching the ``chosen`` pairs and no others."""
        matches = int(np.count_nonzero(chosen))
        costs = GospaCosts(
            localisation=float(self.costs[chosen].sum()) * self.unit,
            missed=(len(self.truth) - matches) * self.unit / 2,
            false=(len(self.results) - matches) * self.unit / 2,
            frames=_frames_spanned(self.truth, self.results),
        )
        return Gospa(costs, self.cutoff, self.order, self.distance)


def gospa(
    truth: Sequence,
    results: Sequence,
    *,
    cutoff: float | None = None,
    order: float = 2.0,
    distance: Distance = "position",
) -> Gospa:
    """Match each frame at the least cost, whatever the IDs and classes.

    Truth that is ``ignored`` is left out.

    Args:
        cutoff: The distance at which a pair becomes a miss and a false row. By default 50 for
            boxes, 2 for cuboids and points, and 1 with ``distance="iou"``.
        order: The power to which distances are raised.
        distance: Between ``geometry.positions``, or 1 minus the IoU.
    """
    candidates = NearPairs(truth, results, cutoff, order, distance)
    pairs = candidates.pairs
    rows, columns = pairs.rows.astype(np.int64), pairs.columns.astype(np.int64)
    gains = 1 - candidates.costs
    column_of = assign_sparse(rows, columns, gains, pairs.truth_count, pairs.result_count)
    return candidates.gospa_of(column_of[rows] == columns)


def require_length(name: str, length: float) -> None:
    if not 1 / _MAX_LENGTH <= length <= _MAX_LENGTH:
        raise InputError(
            f"the {name} must lie between {1 / _MAX_LENGTH:g} and {_MAX_LENGTH:g}, not {length}"
        )


def _points(sequence: Sequence) -> Sequence:
    return Sequence(
        adopt=True,
        frames=sequence.frames,
        ids=sequence.ids,
        boxes=positions(sequence.boxes),
        first_frame=sequence.first_frame,
    )


def _frames_spanned(*sequences: Sequence) -> int:
    filled = [each for each in sequences if each.length]
    stop = max((each.span.stop for each in filled), default=0)
    return stop - min((each.first_frame for each in filled), default=0)
