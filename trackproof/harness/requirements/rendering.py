"""From a draw to the truth and the detections that it stands for."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.columns import ROW_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.execution.examples import Example, Origin
from trackproof.harness.invariants.base import NotApplicable
from trackproof.harness.invariants.mishaps import with_only
from trackproof.harness.requirements.draws import Draw, Patch
from trackproof.harness.requirements.parameters import Token
from trackproof.harness.requirements.scenario import Scenario
from trackproof.harness.strategies.staging import scene_and_faults, staged_truth
from trackproof.harness.strategies.world import World
from trackproof.simulator.detections import apply_faults
from trackproof.simulator.faults import Faults


class Staged(NamedTuple):
    """What a draw's parameters and seed decide."""

    values: dict[str, Any]
    faults: Faults
    truth: Sequence


class Renderer:
    """Turns draws into examples. Successive draws share much, so it keeps its latest work."""

    def __init__(self, scenario: Scenario, world: World) -> None:
        self.scenario, self.world = scenario, world
        self._staged = lru_cache(8)(self._stage)
        self._detections = lru_cache(32)(self._detect)

    def staged(self, draw: Draw) -> Staged:
        return self._staged(tuple(draw.tokens.items()), draw.seed)

    def example(self, draw: Draw) -> Example:
        truth, detections = self.staged(draw).truth, self.detections(draw, draw.seed)
        for patch in draw.patches:
            detections = _spliced(detections, self.detections(draw, patch.seed), patch)
        if draw.kept is not None:
            detections = with_only(draw.kept, truth, detections)
        return Example(truth, detections, Origin.SIMULATED, has_identities=True, seed=draw.seed)

    def detections(self, draw: Draw, luck: int) -> Sequence:
        """Of the draw's truth, with faults from the seed ``luck`` in every frame."""
        return self._detections(tuple(draw.tokens.items()), draw.seed, luck)

    def _stage(self, tokens: tuple[tuple[str, Token], ...], seed: int) -> Staged:
        scenario = self.scenario
        values = {name: scenario.parameters[name].value(token) for name, token in tokens}
        try:
            scene, faults = scene_and_faults(scenario(**values), self.world)
            if self.world.top_score != 1 and "scores" not in faults.model_fields_set:
                faults = faults.but(scores={"levels": (self.world.top_score,)})
            return Staged(values, faults, staged_truth(scene, seed, self.world))
        except NotApplicable:
            raise
        except Exception as error:
            call = ", ".join(f"{name}={value!r}" for name, value in values.items())
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"the scenario {scenario.name}({call}) failed: {cause}") from error

    def _detect(self, tokens: tuple[tuple[str, Token], ...], seed: int, luck: int) -> Sequence:
        staged = self._staged(tokens, seed)
        return apply_faults(staged.truth, staged.faults, luck)


def _spliced(own: Sequence, other: Sequence, patch: Patch) -> Sequence:
    start, stop = own.frames.searchsorted([patch.start, patch.stop])
    inside = slice(*other.frames.searchsorted([patch.start, patch.stop]))
    return own.replace(
        **{
            name: np.concatenate([values[:start], getattr(other, name)[inside], values[stop:]])
            for name in ROW_COLUMNS
            if (values := getattr(own, name)) is not None
        }
    )
