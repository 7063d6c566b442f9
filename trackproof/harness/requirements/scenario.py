"""A scenario: a function from parameters to a scene and its faults, with a range for each."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from trackproof.core.errors import InputError
from trackproof.harness.requirements.parameters import ScenarioParameter, parameter_of


@dataclass(frozen=True, eq=False)
class Scenario:
    """Make one with the ``scenario`` decorator. Calling it calls the function."""

    function: Callable[..., Any]
    parameters: Mapping[str, ScenarioParameter]

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind(**self.parameters)
        except TypeError as error:
            raise InputError(
                f"the ranges of the scenario {self.name} do not fit its arguments: {error}"
            ) from None

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "scenario")

    def __call__(self, *arguments: Any, **values: Any) -> Any:
        return self.function(*arguments, **values)

    def but(self, **parameters: object) -> Self:
        """The same scenario with other ranges, or fixed values, for some parameters."""
        return replace(self, parameters=_checked({**self.parameters, **parameters}))


def scenario(*bare: object, **parameters: object) -> Callable[[Callable[..., Any]], Scenario]:
    """Make a scenario of a function that returns a ``Scene``, or a ``Scene`` and ``Faults``.

    An invariant whose ``scenes`` is a scenario is a requirement: ``check`` searches the ranges for
    its worst case. A scene that states no ``geometry`` gets the tracker's.

    Args:
        parameters: For each argument of the function, a range ``(low, high)``, a list of choices
            with the mildest first, any Hypothesis strategy, or one fixed value. A range of two
            ``int`` has only whole numbers.
    """
    if bare:
        raise InputError("give a scenario's ranges by name, as in @scenario(speed=(10.0, 30.0))")
    checked = _checked(parameters)
    return lambda function: Scenario(function, checked)


def _checked(parameters: Mapping[str, object]) -> dict[str, ScenarioParameter]:
    return {name: parameter_of(name, given) for name, given in parameters.items()}
