"""An Optuna study that is stored after every trial, and resumes as if it had never stopped."""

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


class Attempt(Settings):
    """One trial: its settings, and either their score or why there is none."""

    settings: dict[str, Any]
    score: float | None = None
    failure: str | None = None


class _Stored(Settings):
    attempts: list[Attempt]


class Study:
    """The k-th suggestion depends only on the seed, the space and the attempts before it."""

    def __init__(self, space: dict[str, BaseDistribution], seed: int, path: Path | None) -> None:
        self._space, self._seed, self._path = space, seed, path
        self.attempts: list[Attempt] = []
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(direction="maximize")
        optuna.logging.set_verbosity(verbosity)
        if path is not None and path.exists():
            for attempt in _Stored.parse(read_json(path, _KIND, _VERSION), path).attempts:
                self._add(attempt)

    def suggest(self) -> dict[str, Any]:
        seed = np.random.SeedSequence([self._seed, len(self.attempts)]).generate_state(1)[0]
        self._study.sampler = optuna.samplers.TPESampler(seed=int(seed))
        asked = self._study.ask(self._space)
        # The sampler disregards failed trials; the rounded settings are added in this one's place.
        self._study.tell(asked, state=TrialState.FAIL)
        return {name: _rounded(value, self._space[name]) for name, value in asked.params.items()}

    def record(self, attempt: Attempt) -> None:
        self._add(attempt)
        if self._path is not None:
            write_json(self._path, _KIND, _VERSION, _Stored(attempts=self.attempts).model_dump())

    def _add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        # A failure ranks last, which steers the search away from settings like it.
        value = -np.inf if attempt.score is None else attempt.score
        trial = create_trial(params=attempt.settings, distributions=self._space, value=value)
        self._study.add_trial(trial)


def _rounded(value: Any, distribution: BaseDistribution) -> Any:
    """To a few digits, so that the settings that were scored are ones that people can read."""
    if not isinstance(distribution, FloatDistribution):
        return value
    return min(max(float(f"{value:.{_DIGITS}g}"), distribution.low), distribution.high)
