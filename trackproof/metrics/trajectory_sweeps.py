"""Compiled sweeps that bound the best assignment of whole trajectories from both sides.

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
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import UNASSIGNED, assign_sparse, descending, unassigned
from trackproof.core.compiled import kernel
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
