"""Which invariants a check runs: the built-in ones, the user's, and any that are asked for."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from trackproof.core.errors import InputError
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.invariants.base import Invariant
from trackproof.harness.invariants.catalogue import INVARIANTS


def own_invariants(declared: Declarations, given: Iterable[Invariant]) -> list[Invariant]:
    """The user's: those that are declared, then those that are passed in."""
    found = list(given)
    if declared.invariants:
        from trackproof.simulator.library import resolve

        found[:0] = map(resolve, declared.invariants)
    names = {each.name for each in INVARIANTS}
    for each in found:
        if not isinstance(each, Invariant):
            name = getattr(each, "__name__", repr(each))
            raise InputError(f"{name} is not an invariant; decorate it with @invariant()")
        if each.name in names:
            raise InputError(f"two invariants are called {each.name}; rename one")
        names.add(each.name)
    require_known(declared.expected_failures, names, "expected_failures")
    return found


def selected(own: list[Invariant], only: Collection[str] | None) -> list[Invariant]:
    every = [*INVARIANTS, *own]
    require_known(only or (), [each.name for each in every], "the selection")
    return [each for each in every if not only or each.name in only]


def require_known(names: Iterable[str], known: Collection[str], source: object) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            remedy = f"did you mean {close[0]}?" if close else "`trackproof check --list` has all"
            raise InputError(f"{source}: there is no invariant {name}; {remedy}")
