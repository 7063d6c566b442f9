"""A measured quantity, and its margin against a bound."""

import ast
import linecache
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError


class History(NamedTuple):
    """How a quantity went from frame to frame. Values are NaN where there was none.

    Attributes:
        counts_from: The first frame that the quantity takes into account.
    """

    frames: Ints
    values: Floats
    counts_from: int


class Quantity(float):
    """A number that knows what it is of, so that a failure can be told and drawn.

    Attributes:
        frame: Where it reached its value.
        identity: The true object that it concerns.
        absent: Why nothing could be measured, in which case it is infinite.
        leeway: For a quantity that moves in steps, a guess at how much of the next one is left.
            It shows a search the way where the quantity itself is flat.
    """

    name: str = ""
    unit: str = ""
    frame: int | None = None
    identity: int | None = None
    history: History | None = None
    absent: str = ""
    leeway: float = 0.0

    @classmethod
    def of(cls, value: float, **about: Any) -> Self:
        quantity = cls(value)
        vars(quantity).update(about)
        return quantity


@dataclass(frozen=True)
class Clause:
    """One bound on one quantity, in one scene."""

    quantity: Quantity
    bound: float
    at_most: bool

    @property
    def name(self) -> str:
        return f"{self.quantity.name} {'<=' if self.at_most else '>='}"

    @property
    def margin(self) -> float:
        """How far the quantity is within its bound, in its own unit; negative if it is beyond."""
        if not math.isfinite(self.quantity):
            return -math.inf
        return self.bound - self.quantity if self.at_most else self.quantity - self.bound

    @property
    def guide(self) -> float:
        """The margin, with ties broken."""
        return self.margin + self.at_most * self.quantity.leeway

    @property
    def demand(self) -> str:
        return f"at {'most' if self.at_most else 'least'} {amount(self.bound, self.quantity.unit)}"

    def __str__(self) -> str:
        quantity = self.quantity
        if quantity.absent:
            return f"{quantity.absent}, and {quantity.name} must be {self.demand}."
        # A failure that has been shrunk lies just beyond its bound.
        digits = next((k for k in range(3, 17) if f"{quantity:.{k}g}" != f"{self.bound:.{k}g}"), 3)
        value = amount(quantity, quantity.unit, digits)
        return f"{quantity.name} is {value}, and must be {self.demand}."


def amount(value: float, unit: str = "", digits: int = 6) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 12)}g} {unit}".strip()


def clauses_of(
    quantity: Any, at_most: float | None, at_least: float | None, name: str
) -> list[Clause]:
    """Of several numbers, the one that is worst for each bound counts."""
    bounds = [(bound, upper) for bound, upper in ((at_most, True), (at_least, False))]
    if not (bounds := [(bound, upper) for bound, upper in bounds if bound is not None]):
        raise InputError(f"require({name}) needs at_most= or at_least=")
    if callable(quantity):
        raise InputError(f"require({name}) was given a method; call it, as in {name}(after=1.0)")
    try:
        values = np.ravel(np.asarray(quantity, np.float64))
        limits = [(float(bound), upper) for bound, upper in bounds if bound is not None]
    except (TypeError, ValueError):
        raise InputError(f"require({name}) takes numbers, as the quantity and as bounds") from None
    if quantity is None or not len(values) or any(math.isnan(bound) for bound, _ in limits):
        raise InputError(f"require({name}) was given no number, as the quantity or as a bound")
    about = (vars(quantity) if isinstance(quantity, Quantity) else {}) | {"name": name}
    return [
        Clause(Quantity.of(values.max() if upper else values.min(), **about), bound, upper)
        for bound, upper in limits
    ]


@lru_cache(maxsize=256)
def argument_text(file: str, line: int) -> str:
    """The first argument of the call of ``require`` that starts on this line of source."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        tree = ast.Module([], [])
    for call in ast.walk(tree):
        named = isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "require"
        if named and isinstance(call, ast.Call) and call.args and call.lineno == line:
            return ast.unparse(call.args[0])
    return f"the quantity in line {line}"
