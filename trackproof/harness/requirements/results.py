"""What is known of a requirement after a check, as it is stored."""

import math
import sys
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from trackproof.core.settings import Settings
from trackproof.harness.invariants.margins import Clause
from trackproof.harness.requirements.draws import Draw
from trackproof.harness.requirements.parameters import is_number, label
from trackproof.harness.requirements.scenario import Scenario


class ClauseReading(Settings):
    """A clause in one scene. ``Clause``, ``Quantity`` and ``History`` explain the fields.

    Attributes:
        value: None where nothing could be measured.
        margin: Where nothing could be measured, the lowest number that JSON has room for.
    """

    quantity: str
    unit: str
    bound: float | None
    at_most: bool
    value: float | None
    margin: float
    identity: int | None = None
    frames: tuple[int, ...] = ()
    values: tuple[float | None, ...] = ()
    counts_from: int | None = None

    @classmethod
    def of(cls, clause: Clause) -> Self:
        quantity = clause.quantity
        history: dict[str, Any] = {}
        if quantity.history:
            frames, exact, first = quantity.history
            values = [_finite(each) for each in np.round(exact, 6).tolist()]
            history = {"frames": frames.tolist(), "values": values, "counts_from": first}
        return cls(
            quantity=quantity.name,
            unit=quantity.unit,
            bound=_finite(clause.bound),
            at_most=clause.at_most,
            value=_finite(quantity),
            margin=min(max(clause.margin, -sys.float_info.max), sys.float_info.max),
            identity=quantity.identity,
            **history,
        )


class Instance(Settings):
    """One scene of a scenario, and how the requirement fared in it.

    Attributes:
        parameters: Their values, in the plain form of JSON.
        draw: What makes the scene again.
        mishaps: What its detector got wrong, as sentences.
        readings: Of every clause, the one that matters first.
    """

    scenario: str
    parameters: dict[str, Any]
    draw: Draw
    mishaps: tuple[str, ...] = ()
    readings: tuple[ClauseReading, ...] = ()

    @property
    def margin(self) -> float | None:
        """The least of any clause; None if the requirement states none."""
        return min((each.margin for each in self.readings), default=None)


class FailureRate(Settings):
    """Of unguided draws. The interval is Clopper and Pearson's, for 95%.

    Attributes:
        allowed: The greatest rate with which the requirement passes, if it states one.
    """

    failures: int
    scenes: int
    low: float
    high: float
    allowed: float | None = None

    @property
    def estimate(self) -> float:
        return self.failures / self.scenes

    @property
    def within_allowance(self) -> bool:
        return self.allowed is not None and self.high <= self.allowed


class Spot(Settings):
    """One scene on the map of the ranges. A value that is no number is given as text."""

    values: tuple[float | str, ...]
    margin: float | None
    failed: bool
    guided: bool


class Survey(Settings):
    """The search of a scenario for one requirement.

    Attributes:
        ranges: Each parameter's, in words.
        influential: The parameters that vary, with the one that moves the margin most first.
        searched: How many scenes the guided search ran.
        found_after: How many of them it needed for a failure, if it found one.
        worst: For each clause, the scene with its least margin; the closest call comes first.
        spots: The margin of each is that of the closest call's clause.
    """

    scenario: str
    ranges: dict[str, str]
    influential: tuple[str, ...]
    searched: int
    found_after: int | None
    rate: FailureRate | None
    worst: tuple[Instance, ...]
    spots: tuple[Spot, ...]


def readings_of(clauses: Mapping[str, Clause], first: str) -> tuple[ClauseReading, ...]:
    return tuple(
        ClauseReading.of(clauses[name]) for name in sorted(clauses, key=lambda name: name != first)
    )


def restored(instance: Instance, scenario: Scenario | None) -> dict[str, Any]:
    """The parameters as the scenario gave them or, where it has changed since, as stored."""
    values = dict(instance.parameters)
    for name, parameter in scenario.parameters.items() if scenario else ():
        if name in values and parameter.has(token := instance.draw.tokens[name]):
            again = {name: parameter.value(token)}
            values |= again if plain(again)[name] == values[name] else {}
    return values


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return (
        value if value is None or type(value) in (bool, str) or is_number(value) else label(value)
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
