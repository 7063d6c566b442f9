"""T-GOSPA, after García-Fernández, Rahmathullah and Svensson, *A metric on the space of finite
sets of trajectories for evaluation of multi-target tracking algorithms* (2020).

This is their multi-dimensional assignment metric, in whole assignments, and not its relaxation to
a linear program.

The assignment chooses *pairs* of rows, each with a gain. A *link* is an object and a track, which
are both *members*; it pays a ``toll`` whenever it begins or ends, unless it could have been held
from the first frame or to the last. A member can serve one link in each frame in which it has a
pair: that is a *slot*.

Put a price on every slot, and the links become independent two-state chains, whose best profits
and the prices add up to an upper bound on the gain (a Lagrangian dual). A sweep runs through the
frames and resets each price from what the links would offer for the slot, given what they have
earned before it and, by the previous sweep in the opposite direction, can earn after it.

Both are kept as *credits*: what being on is worth over being off, plus all that the link's two
members had paid by then. Subtracting what they have paid by now ages a credit over any gap, so a
link costs nothing in the frames in which it makes no offer.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED, assign_sparse, descending, unassigned
from trackproof.core.compiled import kernel
from trackproof.core.sequence import Sequence
from trackproof.metrics.gospa import Distance, Gospa, NearPairs, require_length
from trackproof.metrics.links import find_links, number_ids
from trackproof.metrics.pairs import Indices

CREDIT, WORTH = range(2)
_ROUNDS = 2
# Any price between the two best offers gives the same bound now. A low one converges faster.
_MARKUP = 0.3
# Between pairs, a member minds only so many links. That can weaken the bound, but never break it.
_MAX_HOLDS = 100
# An offer this many softnesses below the price adds nothing to the demand.
_NEGLIGIBLE = 6.0


class Problem(NamedTuple):
    """Pairs and slots, both in order of time.

    Attributes:
        members: Link ``k`` has the object ``members[2 * k]`` and the track ``members[2 * k + 1]``.
            Objects are numbered below ``object_count``, and tracks from there.
        pair_starts: The first pair of each frame, and then their number.
        slot_starts: Likewise for slots.
    """

    gains: Floats
    links: Indices
    members: Ints
    pair_starts: Ints
    slot_members: Ints
    slot_starts: Ints
    object_count: int
    toll: float


class Ledger(NamedTuple):
    """What a sweep leaves for the next, which runs the other way.

    Attributes:
        prices: Of each slot.
        arrivals: For each pair, its link's credit on arriving there, and what that was worth
            before it aged.
        credits: The same two for each link, as they last stood.
        paid: The sum of each member's prices so far.
    """

    prices: Floats
    arrivals: Floats
    credits: Floats
    paid: Floats


@kernel
def sweep(
    problem: Problem, ledger: Ledger, backwards: bool, softness: float, chosen: Bools
) -> tuple[float, int]:
    """Improve the ledger's prices. Returns the upper bound that they prove, and the work done.

    Given a mask ``chosen`` of the pairs, fill it with an assignment instead: in each frame, the
    best offers are accepted. That spoils the ledger's ``credits`` and ``paid``.
    """
    gains, links, members, pair_starts, slot_members, slot_starts, _, toll = problem
    prices, arrivals, credits, paid = ledger
    # What lies ahead is what the previous sweep had behind it.
    outlooks, unpaid = np.empty((len(credits), 2)), np.empty(len(paid))
    for link in range(len(credits)):
        for part in range(2):
            outlooks[link, part], credits[link, part] = credits[link, part], 0.0
    for member in range(len(paid)):
        unpaid[member], paid[member] = paid[member], 0.0
    # For each member, a linked list of the ends of its links that might be on between pairs.
    first, following = unassigned(len(paid)), unassigned(len(members))
    for k in range(len(members)):
        end = k if backwards else len(members) - 1 - k
        following[end], first[members[end]] = first[members[end]], end
    unlisted, offered_in = np.zeros(len(members), np.bool_), unassigned(len(credits))
    bidders, offers = np.empty(len(credits), np.int64), np.empty(len(credits))
    price, scratch = np.zeros(len(paid)), np.zeros((3, len(paid)))
    places, accepted = unassigned(len(paid)), np.zeros(len(credits), np.bool_)

    bound, work, frame_count = 0.0, len(gains) + len(prices) + len(members), len(pair_starts) - 1
    for step in range(frame_count):
        frame = frame_count - 1 - step if backwards else step
        present = slot_members[slot_starts[frame] : slot_starts[frame + 1]]
        for k in range(len(present)):
            price[present[k]] = prices[slot_starts[frame] + k]
            unpaid[present[k]] -= price[present[k]]

        count = 0
        for pair in range(pair_starts[frame], pair_starts[frame + 1]):
            link = links[pair]
            a, b = members[2 * link], members[2 * link + 1]
            outlooks[link, CREDIT] = arrivals[pair, CREDIT]
            outlooks[link, WORTH], offered_in[link] = arrivals[pair, WORTH], step
            behind = max(credits[link, CREDIT] - paid[a] - paid[b], -toll)
            ahead = max(outlooks[link, CREDIT] - unpaid[a] - unpaid[b], -toll)
            bidders[count], offers[count] = link, behind + gains[pair] + ahead
            count += offers[count] > 0.0
        for a in present:
            previous, end, holds = UNASSIGNED, first[a], 0
            while end != UNASSIGNED:
                link, b = end >> 1, members[end ^ 1]
                behind = credits[link, CREDIT] - paid[a] - paid[b]
                if behind + outlooks[link, WORTH] > 0.0 and holds < _MAX_HOLDS:
                    offer = behind + outlooks[link, CREDIT] - unpaid[a] - unpaid[b]
                    if offered_in[link] != step and offer > 0.0:
                        bidders[count], offers[count], offered_in[link] = link, offer, step
                        count += 1
                    previous, holds = end, holds + 1
                elif previous == UNASSIGNED:
                    first[a], unlisted[end] = following[end], True
                else:
                    following[previous], unlisted[end] = following[end], True
                end, work = following[end], work + 1

        work += count * (2 if softness > 0.0 else 1)
        if len(chosen):
            _accept(members, bidders[:count], offers[:count], places, accepted)
            for member in present:
                price[member] = 0.0
        else:
            _reprice(problem, present, bidders[:count], offers[:count], softness, price, scratch)

        for pair in range(pair_starts[frame], pair_starts[frame + 1]):
            link = links[pair]
            a, b = members[2 * link], members[2 * link + 1]
            if len(chosen):
                chosen[pair] = accepted[link]
                if not accepted[link]:
                    continue
                # Enough to end every other link of these two.
                worth, price[a], price[b] = toll, 3 * toll, 3 * toll
            else:
                behind = max(credits[link, CREDIT] - paid[a] - paid[b], -toll)
                worth = behind + gains[pair] - price[a] - price[b]
                bound += max(worth - toll, 0.0)
                arrivals[pair, CREDIT] = credits[link, CREDIT]
                arrivals[pair, WORTH] = credits[link, WORTH]
            worth = credits[link, WORTH] = min(worth, toll)
            credits[link, CREDIT] = worth + paid[a] + paid[b] + price[a] + price[b]
            if worth + outlooks[link, WORTH] > 0.0:
                for end in range(2 * link, 2 * link + 2):
                    if unlisted[end]:
                        following[end], unlisted[end] = first[members[end]], False
                        first[members[end]] = end
        for k in range(count):
            accepted[bidders[k]] = False
        for k in range(len(present)):
            member = present[k]
            if not len(chosen):
                prices[slot_starts[frame] + k] = price[member]
            paid[member] += price[member]
            bound += price[member]
            price[member] = 0.0

    for link in range(len(credits)):
        a, b = members[2 * link], members[2 * link + 1]
        bound += max(credits[link, CREDIT] - paid[a] - paid[b], 0.0)
    return bound, work


@kernel
def _reprice(
    problem: Problem,
    present: Ints,
    bidders: Ints,
    offers: Floats,
    softness: float,
    price: Floats,
    scratch: Floats,
) -> None:
    """Set each present member's price between its two best offers, objects first.

    Three offers that tie would stall this short of the best bound, so with some ``softness`` a
    price rises further while offers near it add up to more than one slot.
    """
    members, best, second, demand = problem.members, scratch[0], scratch[1], scratch[2]
    for turn in range(2 * _ROUNDS):
        side = turn % 2
        for member in present:
            best[member] = second[member] = demand[member] = 0.0
        for k in range(len(bidders)):
            end = 2 * bidders[k] + side
            member, net = members[end], offers[k] - price[members[end ^ 1]]
            if net > second[member]:
                second[member], best[member] = min(net, best[member]), max(net, best[member])
        for k in range(len(bidders) if softness > 0.0 else 0):
            end = 2 * bidders[k] + side
            member, net = members[end], offers[k] - price[members[end ^ 1]]
            shortfall = second[member] + _MARKUP * (best[member] - second[member]) - net
            if shortfall < _NEGLIGIBLE * softness:
                demand[member] += 1 / (1 + math.exp(shortfall / softness))
        for member in present:
            if (member >= problem.object_count) == side:
                price[member] = second[member] + _MARKUP * (best[member] - second[member])
                if demand[member] > 1.0:
                    price[member] += softness * math.log(demand[member])


@kernel
def _accept(members: Ints, bidders: Ints, offers: Floats, places: Ints, accepted: Bools) -> None:
    """Mark the links in the best assignment of one frame's offers."""
    keys = np.empty(len(bidders))
    for k in range(len(bidders)):
        keys[k] = members[2 * bidders[k]]
    order = descending(keys)
    rows, columns = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    gains, size = np.empty(len(order)), np.int64(0)
    for k in range(len(order)):
        link = bidders[order[k]]
        for end in range(2 * link, 2 * link + 2):
            if places[members[end]] == UNASSIGNED:
                places[members[end]] = size
                size += 1
        rows[k], columns[k] = places[members[2 * link]], places[members[2 * link + 1]]
        gains[k] = offers[order[k]]
    column_of = assign_sparse(rows, columns, gains, int(size), int(size))
    for k in range(len(order)):
        link = bidders[order[k]]
        accepted[link] = column_of[rows[k]] == columns[k]
        places[members[2 * link]] = places[members[2 * link + 1]] = UNASSIGNED


# Limits are counts of work, not seconds, so that a result is the same on every machine.
_USUAL_WORK, _MIN_WORK_PER_ROW, _MAX_WORK_PER_ROW = 60_000_000, 600, 4000
# Sweeps are far cheaper than branching, so an exact search first tries this many times as long.
_EXACT_EFFORT = 10
_FIRST_TRY, _PLAIN_SWEEPS = 4, 10
_SOFTNESS, _COOLED_AT = 0.15, 0.8
_MAX_EXACT_PAIRS, _MAX_BRANCHES, _ALL_BRANCHES = 1000, 200, 2**31 - 1
_ROUNDING = 1e-11
# HiGHS stops within an absolute gap of 1e-6, which this makes negligible.
_OBJECTIVE_SCALE = 1e4


def trajectory_gospa(
    truth: Sequence,
    results: Sequence,
    *,
    cutoff: float | None = None,
    order: float = 2.0,
    switch_cost: float | None = None,
    distance: Distance = "position",
    exact: bool = False,
) -> Gospa:
    """GOSPA summed over frames, plus a cost for each change in the assignment of IDs.

    The value is always that of a real assignment. Finding the best is NP-hard, so the search has
    a budget, and ``costs.unproved`` says by how much, if at all, it may have fallen short.

    Args:
        cutoff: As for ``gospa``, like ``order`` and ``distance``.
        switch_cost: A change from one track to another costs this to the power of the order,
            and one to or from no track half as much. By default, the cutoff.
        exact: Search until the best assignment is proved, however long that takes.
    """
    candidates = NearPairs(truth, results, cutoff, order, distance)
    switch_cost = candidates.cutoff if switch_cost is None else switch_cost
    require_length("switch cost", switch_cost)
    half_switch = switch_cost**order / 2
    # A toll above all that can be gained is never paid, and would only cost precision.
    toll = min(half_switch / candidates.unit, len(candidates.truth) + 1.0)
    search = TrajectorySearch(candidates, toll)
    rows = len(search.row_members)
    budget = min(max(_USUAL_WORK, _MIN_WORK_PER_ROW * rows), _MAX_WORK_PER_ROW * rows)
    search.sweep_until_proved(budget)
    if exact:
        search.sweep_until_proved(_EXACT_EFFORT * budget)
    if not search.proved and (exact or len(search.chosen) <= _MAX_EXACT_PAIRS):
        search.branch_and_bound(_ALL_BRANCHES if exact else _MAX_BRANCHES)
    found = candidates.gospa_of(search.chosen)
    switches = search.tolls(search.chosen) * half_switch
    unproved = 0.0 if search.proved else (search.bound - search.gain) * candidates.unit
    costs = replace(found.costs, switches=switches, unproved=unproved)
    return replace(found, costs=costs, switch_cost=switch_cost)


class TrajectorySearch:
    """The best assignment found so far, and an upper bound on the gain of any."""

    def __init__(self, candidates: NearPairs, toll: float) -> None:
        self.pairs = pairs = candidates.pairs
        objects = number_ids("truth", candidates.truth, pairs.truth_starts)
        tracks = number_ids("results", candidates.results, pairs.result_starts)
        links, object_count = find_links(pairs, objects, tracks), len(objects.sizes)
        # Truth rows, then result rows.
        self.row_members = np.concatenate([objects.numbers, tracks.numbers + object_count])
        self.member_count = object_count + len(tracks.sizes)
        paired = np.zeros(len(self.row_members), bool)
        paired[pairs.rows] = paired[pairs.truth_count :][pairs.columns] = True
        frames = np.arange(len(pairs.truth_starts))
        starts = (pairs.truth_starts, pairs.result_starts)
        row_frames = np.concatenate([np.repeat(frames[:-1], np.diff(each)) for each in starts])
        slot_rows = np.flatnonzero(paired)[np.argsort(row_frames[paired], kind="stable")]
        self.problem = Problem(
            gains=1 - candidates.costs,
            links=links.of_pair,
            members=np.column_stack([links.objects, links.tracks + object_count]).ravel(),
            pair_starts=np.searchsorted(pairs.rows, pairs.truth_starts.astype(np.int32)),
            slot_members=self.row_members[slot_rows],
            slot_starts=np.searchsorted(row_frames[slot_rows], frames),
            object_count=object_count,
            toll=toll,
        )
        self.chosen: Bools = np.zeros(len(pairs.rows), bool)
        self.gain, self.bound = 0.0, float(len(pairs.rows))

    @property
    def proved(self) -> bool:
        return self.bound - self.gain <= _ROUNDING * len(self.row_members)

    def tolls(self, chosen: Bools) -> int:
        """How often a link begins or ends, where each is held for as long as it can be."""
        ends = self.problem.members.reshape(-1, 2)[self.problem.links[chosen]]
        of_objects, of_tracks = _neighbours(ends[:, 0]), _neighbours(ends[:, 1])
        return int(np.count_nonzero(of_objects != of_tracks))

    def sweep_until_proved(self, budget: int) -> None:
        problem = self.problem
        ledger = Ledger(
            prices=np.zeros(len(problem.slot_members)),
            arrivals=np.zeros((len(problem.gains), 2)),
            credits=np.zeros((len(problem.members) // 2, 2)),
            paid=np.zeros(self.member_count),
        )
        spent = done = 0
        while not self.proved and (spent < budget or done < _FIRST_TRY):
            backwards, done = done % 2 == 1, done + 1
            # Plain sweeps settle most scenes. The rest get softer ones, which cool to plain.
            heat = max(1 - spent / (_COOLED_AT * budget), 0.0) ** 2 * (done > _PLAIN_SWEEPS)
            bound, work = sweep(problem, ledger, backwards, _SOFTNESS * heat, np.empty(0, bool))
            self.bound, spent = min(self.bound, bound), spent + work
            if done == _FIRST_TRY or done % _PLAIN_SWEEPS == 0 or spent >= budget:
                chosen = np.empty_like(self.chosen)
                spare = ledger._replace(credits=ledger.credits.copy(), paid=ledger.paid.copy())
                spent += sweep(problem, spare, not backwards, 0.0, chosen)[1]
                self._consider(chosen)

    def branch_and_bound(self, max_branches: int) -> None:
        """Solve the integer program.

        It has a variable for each pair, and one for each *hold* of a link: from the start to its
        first pair, from one pair to the next, and from its last pair to the end.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import coo_array

        problem, count = self.problem, len(self.chosen)
        earlier, later = _neighbours(problem.links.astype(np.int64))
        pair, last = np.arange(count), np.flatnonzero(later == UNASSIGNED)
        hold_from = np.concatenate([earlier, last])
        hold_to = np.concatenate([pair, np.full(len(last), UNASSIGNED)])
        size = count + len(hold_from)
        tolls_saved = (hold_from != UNASSIGNED).astype(int) + (hold_to != UNASSIGNED)
        gains = np.concatenate([problem.gains - 2 * problem.toll, tolls_saved * problem.toll])

        # With rows ordered by member, every variable fills a run of rows on either side. Listing
        # only where runs start and stop keeps the matrix sparse; one more variable for each row
        # accumulates its load, and is at most 1.
        by_member = np.argsort(self.row_members, kind="stable")
        place, sorted_members = np.argsort(by_member), self.row_members[by_member]
        loads = np.arange(len(place))
        entries = [(loads, size + loads, -1), (loads + 1, size + loads, 1)]
        for rows in (self.pairs.rows, self.pairs.columns + self.pairs.truth_count):
            at, member = place[rows], self.row_members[rows]
            birth, death = np.searchsorted(sorted_members, [member, member + 1])
            starts = np.where(hold_from == UNASSIGNED, birth[hold_to], at[hold_from] + 1)
            stops = np.where(hold_to == UNASSIGNED, death[hold_from], at[hold_to])
            entries.append((np.concatenate([at, starts]), np.arange(size), 1))
            entries.append((np.concatenate([at + 1, stops]), np.arange(size), -1))
        # A hold needs the pairs at its ends.
        balances = height = len(place) + 1
        for ends in (hold_from, hold_to):
            holds = np.flatnonzero(ends != UNASSIGNED)
            lines = height + np.arange(len(holds))
            entries += [(lines, count + holds, 1), (lines, ends[holds], -1)]
            height += len(holds)

        lines, variables, signs = np.hstack([np.broadcast_arrays(*each) for each in entries])
        matrix = coo_array((signs, (lines.astype(np.int32), variables.astype(np.int32))))
        solution = milp(
            np.concatenate([-gains * _OBJECTIVE_SCALE, np.zeros(len(place))]),
            integrality=(np.arange(matrix.shape[1]) < count).astype(int),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(
                matrix, np.where(np.arange(height) < balances, 0, -np.inf), 0
            ),
            options={"mip_rel_gap": 0, "node_limit": max_branches},
        )
        if solution.x is not None:
            self._consider(solution.x[:count] > 0.5)
            bound = self.gain if solution.success else -solution.mip_dual_bound / _OBJECTIVE_SCALE
            self.bound = min(self.bound, bound)

    def _consider(self, chosen: Bools) -> None:
        gain = float(self.problem.gains[chosen].sum()) - self.tolls(chosen) * self.problem.toll
        if gain > self.gain:
            self.chosen, self.gain = chosen, gain


def _neighbours(keys: Ints) -> Ints:
    """Two rows: for each entry, the previous and the next with its key, or ``UNASSIGNED``."""
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    earlier, later = order[:-1][same], order[1:][same]
    neighbours = np.full((2, len(keys)), UNASSIGNED)
    neighbours[0, later], neighbours[1, earlier] = earlier, later
    return neighbours
