"""The search: an Optuna study that is stored after every trial, and resumes where it stopped."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial
from tqdm import tqdm

from trackproof import __version__
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.parcels import describe
from trackproof.core.settings import Settings
from trackproof.core.storage import read_json, write_json
from trackproof.execution.examples import Example, Origin
from trackproof.execution.workers import Workers
from trackproof.metrics.table import METRICS, MetricLike, metric_named
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tuning.scorer import Scorer
from trackproof.workflows.tuning.space import distributions, own_space
from trackproof.workflows.tuning.split import Split

_KIND, _VERSION = "study", 1
_DIGITS = 4
_MOST_HOTA_LOST = 0.01


class TuningTrial(Settings):
    """One trial: its settings and their score. One that failed, or gave up HOTA, has none."""

    settings: dict[str, Any]
    score: float | None = None
    failure: str | None = None


class _Stored(Settings):
    attempts: list[TuningTrial]


class ResumableStudy:
    """The k-th suggestion depends only on the seed, the space and the attempts before it."""

    def __init__(
        self,
        space: dict[str, BaseDistribution],
        seed: int,
        path: Path | None,
        merit: Callable[[float], float] = float,
    ) -> None:
        self._space, self._seed, self._path, self._merit = space, seed, path, merit
        self.attempts: list[TuningTrial] = []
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

    def record(self, attempt: TuningTrial) -> None:
        self._add(attempt)
        if self._path is not None:
            write_json(self._path, _KIND, _VERSION, _Stored(attempts=self.attempts).model_dump())

    def _add(self, attempt: TuningTrial) -> None:
        self.attempts.append(attempt)
        # A failure ranks last, which steers the search away from settings like it.
        value = -np.inf if attempt.score is None else self._merit(attempt.score)
        trial = create_trial(params=attempt.settings, distributions=self._space, value=value)
        self._study.add_trial(trial)


def _rounded(value: Any, distribution: BaseDistribution) -> Any:
    """To a few digits, so that the settings that were scored are ones that people can read."""
    if not isinstance(distribution, FloatDistribution):
        return value
    return min(max(float(f"{value:.{_DIGITS}g}"), distribution.low), distribution.high)


MAX_TRIALS = 10_000


@dataclass(frozen=True)
class Tuned:
    """The outcome of a search.

    Attributes:
        tracker: The tracker with the best settings; any job takes it, and ``save`` writes it.
        settings: What the search chose; empty if no trial beat the starting settings.
        origin: Where the truth came from: inferred, if ``hindsight``'s tracks stood in for labels.
        scores: For ``"tuning"`` and ``"held_out"``, the scores ``"before"`` and ``"after"``.
        sources: For each of those two, what it consists of.
        attempts: Every trial, in order.
        merit: Higher wherever the objective is better.
    """

    tracker: TrackerSpec
    settings: dict[str, Any]
    objective: str
    origin: Origin
    protocol: str
    seed: int
    scores: dict[str, dict[str, dict[str, float]]]
    sources: dict[str, str]
    attempts: list[TuningTrial]
    merit: Callable[[float], float] = float

    def notes(self) -> dict[str, Any]:
        """How the settings were found."""
        parts = {part: {"on": self.sources[part], **scores} for part, scores in self.scores.items()}
        method = {name: getattr(self, name) for name in ("objective", "protocol", "seed")}
        return method | {"truth": self.origin.value, "trials": len(self.attempts)} | parts

    def as_dict(self) -> dict[str, Any]:
        attempts = [attempt.model_dump() for attempt in self.attempts]
        return {
            "tracker": self.tracker.name,
            "settings": self.settings,
            **self.notes(),
            "attempts": attempts,
        }

    def save(self, path: Path | str) -> None:
        """Write a TOML file, or the library's own YAML, which any command takes as TRACKER."""
        self.tracker.save(path, self.notes())


def search(
    spec: TrackerSpec,
    split: Split,
    workers: Workers,
    *,
    objective: MetricLike = "HOTA",
    space: Mapping[str, Any] | None = None,
    trials: int = 60,
    seed: int = 0,
    studies: Path | None = None,
    timeout: float = HANG_SECONDS,
    progress: bool = False,
) -> Tuned:
    """Tune on ``split`` with TPE; the arguments are those of ``tune``.

    Trials run one after another, each spread over the workers, so their number changes nothing.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"the number of trials must be 1 to {MAX_TRIALS:,}, not {trials}")
    spec = TrackerSpec(spec, class_name=split.class_name)
    scorer = Scorer(split.tuning, objective, workers, timeout)
    before = scorer.scores(spec)
    goal = metric_named(objective)
    if goal not in before:
        raise InputError(f"{goal} cannot be measured for this tracker on these detections")
    metric = scorer.measures.metric(goal)
    # Tracking nothing makes no errors.
    least = before["HOTA"] - _MOST_HOTA_LOST if goal in METRICS and not metric.fraction else 0.0
    if space is None:
        real = [each for each in split.tuning if isinstance(each, Example)]
        made = (each.example() for each in split.tuning[:4] if not isinstance(each, Example))
        space = own_space(spec, [each.detections for each in real or made])
    searched = distributions(space, spec)
    keys = [example.key for example in split.tuning]
    goals = [goal, *(describe(each.function)[0] for each in scorer.measures.own)]
    identity = __version__, spec.fingerprint(), split.protocol, keys, goals, searched, seed
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    study = ResumableStudy(searched, seed, studies and studies / f"{name}.json", metric.merit)

    done, hidden = min(len(study.attempts), trials), None if progress else True
    for _ in tqdm(range(done, trials), "Tuning", trials, False, disable=hidden, initial=done):
        settings = study.suggest()
        try:
            found = scorer.scores(TrackerSpec(spec, settings))
            score = found.get(goal) if found["HOTA"] >= least else None
            study.record(TuningTrial(settings=settings, score=score))
        except TrackerError as error:
            study.record(TuningTrial(settings=settings, failure=str(error)))

    attempts = study.attempts[:trials]
    if all(attempt.failure for attempt in attempts):
        raise TrackerError(
            f"every trial failed; with {attempts[0].settings}: {attempts[0].failure}"
        )
    scored = [(each.score, each.settings) for each in attempts if each.score is not None]
    _, settings = max([(before[goal], {}), *scored], key=lambda each: metric.merit(each[0]))
    best = TrackerSpec(spec, settings)
    scores = {"tuning": {"before": before, "after": scorer.scores(best)}}
    if split.held_out:
        unseen = Scorer(split.held_out, objective, workers, timeout)
        scores["held_out"] = {"before": unseen.scores(spec), "after": unseen.scores(best)}
    sources = {"tuning": split.tuning_phrase, "held_out": split.held_out_phrase}
    method = goal, split.origin, split.protocol, seed
    return Tuned(best, settings, *method, scores, sources, attempts, metric.merit)
