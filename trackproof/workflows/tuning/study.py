"""An Optuna study that is stored as it goes, and resumes where it stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json

_KIND, _VERSION = "study", 1
_DIGITS = 4


class TuningTrial(Settings):
    """One trial.

    Attributes:
        score: None if it failed, was dropped after a heat, or gave up HOTA.
        heats: Its score on each growing part of the data, short of the whole.
    """

    settings: dict[str, Any]
    score: float | None = None
    failure: str | None = None
    heats: tuple[float | None, ...] = ()

    @property
    def was_dropped(self) -> bool:
        return self.score is None and bool(self.heats)


class _Stored(Settings):
    attempts: list[TuningTrial]


class ResumableStudy:
    """Trials come in rounds. Each depends only on the seed, the space and the earlier rounds."""

    def __init__(
        self,
        space: dict[str, BaseDistribution],
        seed: int,
        path: Path | None,
        merit: Callable[[float], float],
        at_once: int,
    ) -> None:
        self._space, self._seed, self._path, self._merit = space, seed, path, merit
        self._at_once, self._told = at_once, 0
        self.attempts: list[TuningTrial] = []
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(direction="maximize")
        optuna.logging.set_verbosity(verbosity)
        if path is not None and path.exists():
            self.attempts += _Stored.parse(read_json(path, _KIND, _VERSION), path).attempts

    def suggest(self, trials: int) -> list[dict[str, Any]]:
        """The settings of what is left of this round, in a study of so many ``trials``."""
        done = len(self.attempts)
        begun = done - done % self._at_once
        for attempt in self.attempts[self._told : begun]:
            self._tell(attempt)
        self._told = begun
        return list(map(self._ask, range(done, min(begun + self._at_once, trials))))

    def record(self, attempts: list[TuningTrial]) -> None:
        self.attempts += attempts
        if self._path is not None:
            write_json(self._path, _KIND, _VERSION, _Stored(attempts=self.attempts).model_dump())

    def _ask(self, number: int) -> dict[str, Any]:
        seed = np.random.SeedSequence([self._seed, number]).generate_state(1)[0]
        self._study.sampler = optuna.samplers.TPESampler(seed=int(seed))
        asked = self._study.ask(self._space)
        # The sampler disregards failed trials; the rounded settings are added in this one's place.
        self._study.tell(asked, state=TrialState.FAIL)
        return {name: _rounded(value, self._space[name]) for name, value in asked.params.items()}

    def _tell(self, attempt: TuningTrial) -> None:
        """Pruned trials rank by how far they came, so a failure ranks last."""
        outcome: dict[str, Any] = {"state": TrialState.PRUNED}
        if attempt.score is not None:
            outcome = {"value": self._merit(attempt.score)}
        elif attempt.heats and (last := attempt.heats[-1]) is not None:
            outcome["intermediate_values"] = {len(attempt.heats): self._merit(last)}
        trial = create_trial(params=attempt.settings, distributions=self._space, **outcome)
        self._study.add_trial(trial)


def _rounded(value: Any, distribution: BaseDistribution) -> Any:
    """To a few digits, so that the settings that were scored are ones that people can read."""
    if not isinstance(distribution, FloatDistribution):
        return value
    return min(max(float(f"{value:.{_DIGITS}g}"), distribution.low), distribution.high)
