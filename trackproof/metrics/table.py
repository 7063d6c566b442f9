"""The one table of metrics, which ``eval``, ``stress``, ``compare`` and ``tune`` all read.

A *measure* turns one sequence into counts that add up. A *metric* is one number that is read from
such counts, and that a limit, a comparison or a search can name. A new measure is one entry of
``MEASURES``; a new metric of an existing measure is one entry of its ``metrics``.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, cast

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.metrics.groups import Groups
from trackproof.metrics.hota import THRESHOLDS
from trackproof.metrics.own import SHIPPED, OwnScore, ScoreFunction, is_own, name_of
from trackproof.metrics.protocols import Rows
from trackproof.metrics.scoring import Matching

Figures = Mapping[str, Any]
MetricLike = str | ScoreFunction


class Scored(NamedTuple):
    """One class of one sequence: the rows that a protocol kept, and how they match."""

    class_name: str
    matching: Matching
    truth_rows: Rows
    result_rows: Rows

    @property
    def kept(self) -> tuple[Sequence, Sequence]:
        """The truth and the results that are scored."""
        truth, results = self.matching.truth, self.matching.results
        return truth.select(self.truth_rows.kept), results.select(self.result_rows.kept)


class Metric(NamedTuple):
    """One number, and how to read it.

    Attributes:
        source: Its key among its measure's figures, or a function of those.
        fraction: It is at most 1, and higher is better.
        unit: ``{length}`` stands for the scene's unit of length.
        signed: It can be negative.
        best: Where it should be.
    """

    label: str
    source: str | Callable[[Figures], float | None]
    fraction: bool = True
    unit: str = ""
    signed: bool = False
    best: Literal["high", "low", "zero", "one"] = "high"

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.signed else 0.0, 1.0 if self.fraction else math.inf

    def merit(self, value: float) -> float:
        """A number that is higher wherever ``value`` is better."""
        if self.best == "one":
            return -abs(math.log(max(value, 1e-9)))
        return {"high": value, "low": -value, "zero": -abs(value)}[self.best]

    def show(self, value: float, sign: str = "") -> str:
        """A fraction in per cent, as ``eval`` shows it."""
        return f"{100 * value:{sign}.2f}" if self.fraction else f"{value:{sign}.4g}"

    def read(self, figures: Figures) -> float | None:
        """None where the truth or the tracker gives no means to take it."""
        value = figures.get(self.source) if isinstance(self.source, str) else self.source(figures)
        return float(value) if value is not None and math.isfinite(value) else None


class Measure(NamedTuple):
    """How to count, and what can be read from the counts.

    Attributes:
        take: Gives counts that have ``+`` and ``as_dict()``. None for ClavIA, which needs the
            tracker's input too, and is counted by ``execution.scoring``.
        needs_ids: It cannot score a detector's output.
        split: Gives the counts of each group of objects. Without it, intervals come from
            stretches of time.
    """

    take: Callable[[Scored, "Measures"], Any] | None
    metrics: Mapping[str, Metric] = {}
    needs_ids: bool = True
    split: Callable[[Matching, Groups], list[Any]] | None = None


def _error(label: str, source: Any, unit: str, **more: Any) -> Metric:
    return Metric(label, source, fraction=False, unit=unit, **{"best": "low", **more})


# These are imported only when they are asked for, so that the usual evaluation starts sooner.
def _gospa(scored: Scored, options: "Measures") -> Any:
    from trackproof.metrics.gospa import gospa

    return gospa(*scored.kept, cutoff=options.cutoff, order=options.order)


def _trajectory_gospa(scored: Scored, options: "Measures") -> Any:
    from trackproof.metrics.trajectory_gospa import trajectory_gospa

    return trajectory_gospa(
        *scored.kept, cutoff=options.cutoff, order=options.order, switch_cost=options.switch_cost
    )


def _average_precision(scored: Scored, _: "Measures") -> Any:
    from trackproof.metrics.average_precision import average_precision

    rows = scored.truth_rows
    annotated = scored.matching.truth.select(rows.candidates, ignored=~rows.kept[rows.candidates])
    return average_precision(annotated, scored.matching.results.select(scored.result_rows.kept))


def _kinematic(scored: Scored, _: "Measures") -> Any:
    from trackproof.metrics.kinematics import kinematic_errors

    return kinematic_errors(*scored.kept)


def _switch_rate(figures: Figures) -> float:
    return float(1000 * figures["IDSW"] / max(figures["CLR_TP"] + figures["CLR_FN"], 1))


def _nees_by_freedom(figures: Figures) -> float | None:
    nees: float | None = figures["NEES"]
    return nees and nees / (figures["NEES_expected"] or 1)


MEASURES = {
    "hota": Measure(
        lambda scored, _: scored.matching.hota(),
        {name: Metric(name, name) for name in ("HOTA", "DetA", "AssA")},
        split=Matching.hota_by,
    ),
    "clear": Measure(
        lambda scored, _: scored.matching.clear(),
        {
            "MOTA": Metric("MOTA", "MOTA", signed=True),
            "switches": _error("Identity switches", _switch_rate, "per 1,000 true boxes"),
        },
        split=Matching.clear_by,
    ),
    "identity": Measure(
        lambda scored, _: scored.matching.identity(),
        {"IDF1": Metric("IDF1", "IDF1")},
        split=Matching.identity_by,
    ),
    "clavia": Measure(
        None,
        {"F1_strict": Metric("ClavIA F1_strict", "F1_strict"), "F1": Metric("ClavIA F1", "F1")},
    ),
    "gospa": Measure(_gospa, needs_ids=False),
    "tgospa": Measure(_trajectory_gospa),
    "ap": Measure(_average_precision, needs_ids=False),
    "kinematic": Measure(
        _kinematic,
        {
            "position_error": _error("Position error", "position_rmse", "{length}"),
            "velocity_error": _error("Velocity error", "velocity_rmse", "{length}/s"),
            "velocity_error_other_frame": _error(
                "Velocity error in the other frame", "velocity_rmse_other_frame", "{length}/s"
            ),
            "acceleration_error": _error("Acceleration error", "acceleration_rmse", "{length}/s²"),
            "lag": _error("Lag in a manoeuvre", "velocity_lag", "s", signed=True, best="zero"),
            "NEES": _error(
                "NEES", _nees_by_freedom, "per degree of freedom; 1 is consistent", best="one"
            ),
        },
        needs_ids=False,
    ),
    "classes": Measure(
        lambda scored, _: scored.matching.classes(),
        {"class_accuracy": Metric("Class accuracy", "class_accuracy")},
        needs_ids=False,
    ),
}
METRICS = {name: each for measure in MEASURES.values() for name, each in measure.metrics.items()}
USUAL_MEASURES = ("hota", "clear", "identity")
FURTHER_METRICS = (
    *(name for name, each in MEASURES.items() if each.take and name not in USUAL_MEASURES),
    "curves",
)


def metric_named(given: object) -> str:
    """The table's spelling of a name that was typed in any case, or the name of one's own score."""
    if is_own(given):
        return name_of(cast(MetricLike, given))
    for known in METRICS:
        if known.lower() == str(given).lower():
            return known
    raise InputError(
        f"there is no metric {given} (there are {', '.join([*METRICS, *SHIPPED])}, or give a "
        "function of your own as file.py:name)"
    )


def metric(name: str) -> Metric:
    """How to show a score. No code is loaded, so for one's own, ``best`` is only a guess."""
    return METRICS.get(name) or Metric(name, name, fraction=False, signed=True)


@dataclass(frozen=True)
class Tally:
    """Counts that add up, by measure, and the rows that were removed, by side and reason."""

    counts: dict[str, Any] = field(default_factory=dict)
    removed: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __add__(self, other: Self) -> Self:
        shared = self.counts.keys() & other.counts.keys()
        sums = {name: self.counts[name] + other.counts[name] for name in shared}
        return type(self)(self.counts | other.counts | sums, self.removed + other.removed)

    def figures(self) -> dict[str, Any]:
        """Every figure of every measure, under the names that ``eval`` gives."""
        figures: dict[str, Any] = {}
        for name, counts in self.counts.items():
            figures |= counts.as_dict() if name in MEASURES else {name: counts.value}
        return figures

    def scores(self) -> dict[str, float]:
        """Each of ``METRICS``, and of the user's own scores, that these counts define."""
        scores: dict[str, float | None] = {}
        for name, counts in self.counts.items():
            if name not in MEASURES:
                scores[name] = counts.value
                continue
            figures = counts.as_dict()
            scores |= {key: each.read(figures) for key, each in MEASURES[name].metrics.items()}
        return {name: value for name, value in scores.items() if value is not None}


@dataclass(frozen=True)
class Measures:
    """The measures to take, GOSPA's parameters, and the user's own scores."""

    names: frozenset[str] = frozenset(USUAL_MEASURES)
    cutoff: float | None = None
    order: float = 2.0
    switch_cost: float | None = None
    own: tuple[OwnScore, ...] = ()

    @classmethod
    def behind(cls, metrics: Iterable[MetricLike]) -> Self:
        """The measures from which these ``METRICS`` are read, and the user's own, loaded."""
        given = {metric_named(each): each for each in metrics}
        names = (name for name, each in MEASURES.items() if given.keys() & each.metrics.keys())
        own = (OwnScore.of(each) for name, each in given.items() if name not in METRICS)
        return cls(frozenset(names), own=tuple(own))

    def metric(self, name: str) -> Metric:
        """As ``metric``, but one's own scores say which way is better."""
        lower = any(each.name == name and each.lower_is_better for each in self.own)
        return metric(name)._replace(best="low") if lower else metric(name)

    @classmethod
    def named(
        cls,
        names: str | Iterable[str],
        tracking: bool,
        cutoff: float | None,
        order: float,
        switch_cost: float | None,
    ) -> Self:
        """Those of ``eval``, whose names may be joined by commas.

        Tracks always get the usual ones. Without ``tracking``, the default is AP.
        """
        text = names if isinstance(names, str) else ",".join(names)
        wanted = frozenset(text.lower().replace("-", "").replace(",", " ").split())
        if unknown := wanted - {*USUAL_MEASURES, *FURTHER_METRICS}:
            raise InputError(
                f"there is no metric {min(unknown)!r}; beside HOTA, CLEAR and Identity, which are "
                f"always given, there are {', '.join(FURTHER_METRICS)}"
            )
        if tracking:
            return cls(wanted | set(USUAL_MEASURES), cutoff, order, switch_cost)
        if refused := wanted - {name for name, each in MEASURES.items() if not each.needs_ids}:
            raise InputError(f"{min(refused)} needs tracks; leave it out, or --detections")
        return cls(wanted or frozenset({"ap"}), cutoff, order, switch_cost)

    @property
    def tracking(self) -> bool:
        """Whether the results are scored as tracks."""
        return "hota" in self.names

    def tally(self, scored: Scored) -> Tally:
        """Take each measure on the rows that a protocol kept."""
        counts = {
            name: measure.take(scored, self)
            for name, measure in MEASURES.items()
            if name in self.names and measure.take is not None
        }
        counts |= {each.name: each.count(*scored.kept) for each in self.own}
        removed = {
            (side, reason): count
            for side, rows in (("truth", scored.truth_rows), ("results", scored.result_rows))
            for reason, count in rows.removed.items()
        }
        return Tally(counts, Counter(removed))

    def figures(self, tally: Tally) -> dict[str, Any]:
        """A tally as plain numbers, lists and dictionaries."""
        figures = tally.figures()
        if "curves" in self.names:
            columns = {"threshold": THRESHOLDS.round(2), **tally.counts["hota"].curves()}
            figures["curves"] = {name: values.tolist() for name, values in columns.items()}
        figures["removed"] = {"truth": {}, "results": {}}
        for (side, reason), count in tally.removed.items():
            figures["removed"][side][reason] = count
        return figures
