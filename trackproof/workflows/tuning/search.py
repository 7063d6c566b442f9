"""The search for a tracker's best settings, and its outcome."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from trackproof import __version__
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.heartbeat import HANG_SECONDS
from trackproof.core.parcels import describe
from trackproof.execution.examples import Example, Origin
from trackproof.execution.workers import Workers
from trackproof.metrics.table import Measures, MetricLike, Tally, metric_named
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.tuning.race import Race, in_heats, in_pieces
from trackproof.workflows.tuning.scorer import Scorer, unless_failed
from trackproof.workflows.tuning.space import distributions, own_space
from trackproof.workflows.tuning.split import Split
from trackproof.workflows.tuning.study import ResumableStudy, TuningTrial

MAX_TRIALS = 10_000
# These are shown whatever the objective.
_SHOWN = ("HOTA", "IDF1", "MOTA", "F1_strict")
# Enough to keep a few workers busy. It is fixed, so that their number changes nothing.
_TRIALS_AT_ONCE = 4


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
        overfitted: The best trial lost more on the held-out data than it gained, and was not taken.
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
    overfitted: bool = False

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
        self.tracker.save(path, _rounded(self.notes()))


def _rounded(notes: Any) -> Any:
    if isinstance(notes, dict):
        return {name: _rounded(each) for name, each in notes.items()}
    return round(notes, 4) if isinstance(notes, float) else notes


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
    racing: bool = True,
) -> Tuned:
    """Tune on ``split`` with TPE; the arguments are those of ``tune``.

    Without ``racing``, trials run one after another, each on all the data, as in a plain study.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"the number of trials must be 1 to {MAX_TRIALS:,}, not {trials}")
    spec, goal = TrackerSpec(spec, class_name=split.class_name), metric_named(objective)
    real = [each for each in split.tuning if isinstance(each, Example)]
    if space is None:
        made = (each.example() for each in split.tuning[:4] if not isinstance(each, Example))
        space = own_space(spec, [each.detections for each in real or made])
    searched = distributions(space, spec)
    # On a real detector's output, ClavIA would double the work.
    shown = [*(name for name in _SHOWN if not real or name != "F1_strict"), objective]
    measures = Measures.behind(shown)
    merit = measures.metric(goal).merit

    def scores(counts: Tally) -> dict[str, float]:
        found = counts.scores()
        return {name: found[name] for name in map(metric_named, shown) if name in found}

    heats = in_heats(list(in_pieces(split.tuning))) if racing else [split.tuning]
    race = Race(spec, heats, goal, measures, workers, timeout)
    if goal not in (before := scores(race.start)):
        raise InputError(f"{goal} cannot be measured for this tracker on these detections")
    keys = [example.key for example in split.tuning]
    goals = [goal, *(describe(each.function)[0] for each in measures.own)]
    identity = __version__, spec.fingerprint(), split.protocol, keys, goals, searched, seed, racing
    path = studies and studies / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"
    study = ResumableStudy(searched, seed, path, merit, _TRIALS_AT_ONCE if racing else 1)
    attempts = _run_trials(study, race, trials, progress)

    scored = [(each.score, each.settings) for each in attempts if each.score is not None]
    _, settings = max([(before[goal], {}), *scored], key=lambda each: merit(each[0]))
    best = TrackerSpec(spec, settings)
    counts = {"tuning": [race.start, race.tally(settings)]}
    overfitted = False
    if split.held_out:
        unseen = Scorer(split.held_out, workers, timeout)
        found = unseen.tallies([spec, best] if settings else [spec], measures)
        counts["held_out"] = [unless_failed(found[0]), unless_failed(found[-1])]
        old, new = (scores(one + other)[goal] for one, other in zip(*counts.values(), strict=True))
        if overfitted := racing and merit(new) < merit(old):
            best, settings = TrackerSpec(spec, {}), {}
            counts = {part: [start, start] for part, (start, _) in counts.items()}
    figures = {part: {"before": scores(a), "after": scores(b)} for part, (a, b) in counts.items()}
    sources = {"tuning": split.tuning_phrase, "held_out": split.held_out_phrase}
    if sum(map(len, heats)) > len(split.tuning):
        sources["tuning"] += ", cut into minutes"
    method = goal, split.origin, split.protocol, seed
    return Tuned(best, settings, *method, figures, sources, attempts, merit, overfitted)


def _run_trials(study: ResumableStudy, race: Race, count: int, progress: bool) -> list[TuningTrial]:
    done, hidden = min(len(study.attempts), count), None if progress else True
    with tqdm(desc="Tuning", total=count, leave=False, disable=hidden, initial=done) as bar:
        while settings := study.suggest(count):
            study.record(race.run(settings, study.attempts))
            bar.update(len(settings))
    attempts = study.attempts[:count]
    if all(attempt.failure for attempt in attempts):
        first = attempts[0]
        raise TrackerError(f"every trial failed; with {first.settings}: {first.failure}")
    return attempts
