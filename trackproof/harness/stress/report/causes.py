"""ClavIA's errors by name, with what in a tracker tends to cause each."""

from typing import NamedTuple

from trackproof.clavia.cases import CASES
from trackproof.harness.stress.results import OPERATING_POINT, Outcome, TrackerResults

_CORRECT = "1"
# Growth, in errors for each 100 decisions, below which no error is worth naming.
_NOTABLE = 0.5


class Cause(NamedTuple):
    name: str
    meaning: str
    suspect: str


def _case(number: int, name: str, suspect: str) -> Cause:
    description = CASES[number].description.replace("clutter, took", "clutter took")
    return Cause(name, f"a track {description} (case {number})", suspect)


# By their keys in ``Outcome.cases``.
CAUSES = {
    "4": _case(4, "missed match", "a prediction that is off, or a gate that is too tight"),
    "2": _case(2, "swap", "an affinity that cannot tell neighbours apart"),
    "6": _case(6, "drift to a neighbour", "a gate that is too wide for a coasting track"),
    "3": _case(3, "clutter preferred", "matching that gives scores too little weight"),
    "7": _case(7, "drift to clutter", "a coasting track that accepts low scores"),
    "10": _case(10, "takeover by clutter", "clutter tracks that start easily or live long"),
    "reborn": Cause(
        "restart",
        "a new track began on an object that an earlier track had followed",
        "tracks that are deleted too soon, or births beside a live track",
    ),
    "split": Cause(
        "split",
        "an object was followed by a track other than its longest",
        "earlier restarts, each of which counts for as long as it lasts",
    ),
    "untracked": Cause(
        "no track",
        "a detected object had no track",
        "a score threshold for births that is too high",
    ),
}
# Splits are the after-effect of other errors, and would hide them.
_ROOTS = [key for key in CAUSES if key != "split"]


def error_rates(outcome: Outcome) -> dict[str, float]:
    """Each error, for each 100 decisions that F1 counts: the errors and the correct matches."""
    errors = {key: outcome.cases.get(key, 0) for key in CAUSES}
    decisions = max(outcome.cases.get(_CORRECT, 0) + sum(errors.values()), 1)
    return {key: 100 * count / decisions for key, count in errors.items()}


def commonest_cause(outcome: Outcome) -> Cause:
    rates = error_rates(outcome)
    return CAUSES[max(_ROOTS, key=lambda key: rates[key])]


def main_cause(tracker: TrackerResults, condition: str) -> Cause | None:
    """The error that has grown most since the operating point, if any has."""
    start, there = (error_rates(tracker.outcomes[key]) for key in (OPERATING_POINT, condition))
    key = max(_ROOTS, key=lambda key: there[key] - start[key])
    return CAUSES[key] if there[key] - start[key] >= _NOTABLE else None
