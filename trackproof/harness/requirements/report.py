"""A requirement's counter-example, its failure rate, and the map of its scenario's ranges."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from trackproof.core.wording import counted, listed
from trackproof.harness.check.cases import Case
from trackproof.harness.invariants.margins import amount
from trackproof.harness.requirements.parameters import is_number, label
from trackproof.harness.requirements.results import (
    ClauseReading,
    FailureRate,
    Instance,
    Spot,
    Survey,
)
from trackproof.reporting.charts import Bars, Chart, Curves, HeatMap, Mark, Series
from trackproof.reporting.document import Document
from trackproof.reporting.pictures import Picture
from trackproof.reporting.text import shortened

_MOST_CLAUSES, _MOST_CHARTS, _MOST_CHOICES = 8, 6, 12
_CELLS = 4
# With fewer, shares in cells would say less than the scenes themselves.
_FAILURES_FOR_SHARES = 20


def add_counterexample(
    document: Document, case: Case, survey: Survey | None, picture: Picture | None
) -> None:
    """What follows its message: the parameters, the faults, the plots and the scene."""
    instance = case.instance
    assert instance
    when = "" if case.frame is None else f" frame {case.frame} of"
    document.text(
        f"That is in{when} the simplest failing scene of {instance.scenario} that was found:"
    )
    # On a wide page, the charts stand beside the parameters.
    with document.columns():
        with document.stack():
            document.records(
                {"parameter": name, "value": shortened(label(value), 200)}
                | ({"range": shortened(survey.ranges.get(name, ""), 60)} if survey else {})
                for name, value in instance.parameters.items()
            )
            document.lines(instance.mishaps or ["The detector makes no mistake in it."])
        telling = [x for x in instance.readings if x.margin < 0 or len(set(x.values)) > 1]
        document.charts(*(_history(each) for each in telling[:_MOST_CHARTS] if each.frames))
    if picture:
        concerned = [each.identity for each in instance.readings[:1] if each.identity is not None]
        document.picture(replace(picture, objects=concerned))
        with document.details("Play the scene"):
            document.player(picture)


def add_survey(document: Document, survey: Survey, case: Case | None) -> None:
    """The failure rate, the worst that each clause met, and where in the ranges that lies."""
    if survey.rate:
        document.text(_rate_text(survey.rate, bool(case)))
    if survey.searched and not case:
        document.text(
            f"A search for the worst case tried {counted(survey.searched, 'more scene')}, and "
            "found no failure."
        )
    for each in survey.worst[:_MOST_CLAUSES]:
        document.text(_worst_text(each, survey))
    marked = case.instance if case else next(iter(survey.worst), None)
    charts = list(_map(survey, marked, "the scene above" if case else "closest call"))
    if charts:
        with document.details(f"Where in the ranges of {survey.scenario}", expanded=bool(case)):
            if survey.worst:
                quantity = survey.worst[0].readings[0].quantity
                document.text(
                    f"Each dot is a scene that was tried. Its margin is the room that {quantity} "
                    "has left: below 0, the bound is broken.",
                    muted=True,
                )
            document.charts(*charts)


def worst_case_text(survey: Survey, case: Case) -> str:
    """A case is shrunk until it barely fails, which makes the failure look smaller than it is."""
    for shown in case.instance.readings[:1] if case.instance else ():
        for worst in (each.readings[0] for each in survey.worst):
            same = (worst.quantity, worst.at_most) == (shown.quantity, shown.at_most)
            if same and worst.margin < shown.margin and _value(worst) != _value(shown):
                return f"In the worst scene it is {_value(worst)}."
    return ""


def _rate_text(rate: FailureRate, failed: bool) -> str:
    text = (
        f"It fails in {rate.failures:,} of {counted(rate.scenes, 'random scene')}, so with 95% "
        f"confidence its failure rate is {_interval(rate)}."
    )
    if failed and not rate.failures:
        text = f"The failure is rare. {text}"
    if rate.allowed is None:
        return text
    allowed = f"the allowed {_per_cent(rate.allowed)}"
    if rate.within_allowance or rate.low > rate.allowed:
        return f"{text} That is {'within' if rate.within_allowance else 'above'} {allowed}."
    return f"{text} That does not show it to be within {allowed}; a greater effort may."


def summary_text(survey: Survey) -> str:
    """A few words, for a table of all invariants."""
    parts = [f"failure rate {_interval(survey.rate)}"] if survey.rate else []
    reading = min(
        (each.readings[0] for each in survey.worst), key=lambda each: each.margin, default=None
    )
    if reading and reading.value is not None:
        room = amount(abs(reading.margin), reading.unit, 3)
        parts.insert(0, f"off by up to {room}" if reading.margin < 0 else f"{room} to spare")
    return ", ".join(parts)


def _interval(rate: FailureRate) -> str:
    if not rate.failures:
        return f"below {_per_cent(rate.high)}"
    return f"{_per_cent(rate.low)} to {_per_cent(rate.high)}"


def _per_cent(share: float) -> str:
    return f"{amount(100 * share, digits=2 if share < 0.1 else 3)}%"


def _worst_text(instance: Instance, survey: Survey) -> str:
    reading = instance.readings[0]
    values = [
        f"{name}={amount(value, digits=3) if is_number(value) else shortened(label(value), 20)}"
        for name, value in instance.parameters.items()
        if name in survey.influential
    ]
    place = f", with {listed(values)}" if values else ""
    demand = f"{reading.quantity} must be {_demand(reading)}."
    return f"{demand} At its worst it is {_value(reading)}{place}."


def _value(reading: ClauseReading) -> str:
    return "not measurable" if reading.value is None else amount(reading.value, reading.unit, 3)


def _demand(reading: ClauseReading) -> str:
    bound = "any" if reading.bound is None else amount(reading.bound, reading.unit)
    return f"at {'most' if reading.at_most else 'least'} {bound}"


def _history(reading: ClauseReading) -> Chart:
    marks = [Mark(_demand(reading), y=reading.bound, series=1, dashed=True)]
    if reading.counts_from not in (None, reading.frames[0]):
        marks.append(Mark("counts from here", x=reading.counts_from))
    # What comes before the quantity counts may be far greater, and would flatten the rest.
    top = 1.5 * max(reading.value or 0, reading.bound or 0)
    return Curves(
        title=reading.quantity,
        x_label="frame",
        y_label=reading.unit,
        x=reading.frames,
        series=[Series("", reading.values)],
        y_range=(0, top or None),
        marks=marks,
    )


def _map(survey: Survey, marked: Instance | None, mark: str) -> Iterator[Chart]:
    """The two parameters that matter most together, then each by itself."""
    columns = {
        name: [spot.values[k] for spot in survey.spots] for k, name in enumerate(survey.influential)
    }
    numbers = [name for name, values in columns.items() if values and all(map(is_number, values))]
    failed = np.array([spot.failed for spot in survey.spots], bool)
    unguided = np.array([not spot.guided for spot in survey.spots], bool)

    def dots(x: Any, y: Any) -> list[Series]:
        x, y = np.array(x, float), np.array(y, float)
        groups = {"holds": ~failed, "fails": failed} if failed.any() else {"": ~failed}
        return [Series(name, y[rows], x=x[rows]) for name, rows in groups.items()]

    if len(numbers) > 1 and failed.any():
        across, up = numbers[:2]
        ring = [Mark(mark, marked.parameters[across], marked.parameters[up])] if marked else []
        yield Curves(
            title="Every scene that was tried",
            x_label=across,
            y_label=up,
            series=dots(columns[across], columns[up]),
            marks=ring,
            joined=False,
        )
        if failed[unguided].sum() >= _FAILURES_FOR_SHARES:
            x, y = (np.array(columns[name])[unguided] for name in (across, up))
            yield _shares(x, y, failed[unguided], across, up)
    reading = survey.worst[0].readings[0] if survey.worst else None
    margins = [spot.margin for spot in survey.spots]
    measured = any(each is not None for each in margins)
    for name in survey.influential[:_MOST_CHARTS]:
        if name not in numbers:
            yield from _by_choice(name, columns[name], survey.spots)
        elif failed.any() or measured:
            yield Curves(
                title=f"{'Margin' if measured else 'Failures'} by {name}",
                x_label=name,
                y_label=reading.unit if reading and measured else "",
                series=dots(columns[name], margins if measured else failed),
                marks=[Mark(y=0, dashed=True)] if measured else [],
                joined=False,
            )


def _shares(x: Any, y: Any, failed: Any, across: str, up: str) -> Chart:
    edges = [np.linspace(each.min(), each.max(), _CELLS + 1) for each in (x, y)]
    counts, failures = (np.histogram2d(x, y, edges, weights=w)[0] for w in (None, failed))
    columns, rows = ([amount(middle, digits=2) for middle in (e[1:] + e[:-1]) / 2] for e in edges)
    return HeatMap(
        title="Share of random scenes that fail",
        x_label=across,
        y_label=up,
        values=(failures / np.where(counts, counts, np.nan)).T[::-1],
        rows=rows[::-1],
        columns=columns,
        value_range=(0, 1),
        value_format="{:.0%}",
    )


def _by_choice(name: str, values: list[Any], spots: tuple[Spot, ...]) -> Iterator[Chart]:
    outcomes: dict[str, list[bool]] = {}
    for value, spot in zip(values, spots, strict=True):
        if not spot.guided:
            outcomes.setdefault(str(value), []).append(spot.failed)
    shares = {value: float(np.mean(each)) for value, each in outcomes.items()}
    if any(shares.values()):
        choices = sorted(shares, key=lambda value: -shares[value])[:_MOST_CHOICES]
        yield Bars(
            title=f"Share of random scenes that fail, by {name}",
            categories=choices,
            series=[Series("", [shares[each] for each in choices])],
            value_format="{:.0%}",
        )
