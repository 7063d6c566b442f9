"""One draw from a scenario: all that it takes to make its scene again."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Self

from trackproof.harness.invariants.mishaps import Mishap
from trackproof.harness.requirements.parameters import Token
from trackproof.harness.requirements.scenario import Scenario


class Patch(NamedTuple):
    """The faults of frames ``start`` up to but excluding ``stop`` come from another seed."""

    start: int
    stop: int
    seed: int


@dataclass(frozen=True)
class Draw:
    """The parameters, and the luck.

    Attributes:
        seed: Of the scene and of its faults.
        kept: The mishaps that are left in, if not all.
    """

    tokens: Mapping[str, Token]
    seed: int
    patches: tuple[Patch, ...] = ()
    kept: tuple[Mishap, ...] | None = None

    @classmethod
    def unguided(cls, scenario: Scenario, random: Random) -> Self:
        tokens = {name: each.draw(random) for name, each in scenario.parameters.items()}
        return cls(tokens, new_seed(random))

    def fits(self, scenario: Scenario) -> bool:
        """Whether a stored draw lies within the scenario's ranges as they are now."""
        parameters = scenario.parameters
        named = self.tokens.keys() == parameters.keys()
        return named and all(parameters[name].has(token) for name, token in self.tokens.items())


def new_seed(random: Random) -> int:
    return random.getrandbits(31)
