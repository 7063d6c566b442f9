"""Charts as plain values. ``Document.charts`` shows them, and ``Chart.save`` writes one to a file.

Nothing here imports matplotlib: ``trackproof.reporting.plotting`` draws them when they are needed.
A missing value is NaN or None.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from trackproof.core.arrays import Floats

Numbers: TypeAlias = Sequence[float | None] | Floats


@dataclass(frozen=True)
class Series:
    """One curve or one colour of bars, with its confidence band from ``low`` to ``high``.

    Attributes:
        x: This curve's own x values, where they are not those of its chart.
        yardstick: Draw it in grey, as something to judge the other curves by.
    """

    name: str
    values: Numbers
    low: Numbers | None = None
    high: Numbers | None = None
    x: Numbers | None = None
    yardstick: Literal["dashed", "dotted"] | None = None

    @property
    def label(self) -> str:
        """So that nobody looks for a curve that is not there."""
        is_drawn = any(each is not None and math.isfinite(each) for each in self.values)
        return f"{self.name} (no values)" if self.name and not is_drawn else self.name


@dataclass(frozen=True)
class Mark:
    """A labelled vertical line at ``x``, a horizontal one at ``y``, or a ringed point at both.

    Attributes:
        series: The index of the series whose colour it takes.
        dashed: For a threshold, as against a point of reference.
    """

    label: str = ""
    x: float | None = None
    y: float | None = None
    series: int | None = None
    dashed: bool = False


@dataclass(frozen=True, kw_only=True)
class Chart:
    """What every chart has.

    Attributes:
        caption: A sentence under the chart.
        command: The command line that reproduces it.
        anchor: A name that findings and cells can link to.
        wide: Twice as wide, in a row of its own.
    """

    title: str
    x_label: str = ""
    y_label: str = ""
    caption: str = ""
    command: str = ""
    marks: Sequence[Mark] = ()
    anchor: str = ""
    wide: bool = False

    @property
    def legend(self) -> list[str]:
        """The name of each colour."""
        return []

    @property
    def yardsticks(self) -> list[str | None]:
        """For each entry of the legend, the style of its line if it has no colour."""
        return [None] * len(self.legend)

    def save(self, path: Path) -> None:
        """Write the chart with its title and legend, as SVG or PNG according to the suffix."""
        from trackproof.reporting.plotting import save

        save(self, path)


@dataclass(frozen=True, kw_only=True)
class Curves(Chart):
    """Lines with bands.

    Attributes:
        x_format: A format for the ticks, such as ``"{:.0%}"``.
        joined: False for a scatter plot.
    """

    series: Sequence[Series]
    x: Numbers = ()
    y_range: tuple[float | None, float | None] = (None, None)
    x_format: str = "{:g}"
    x_reversed: bool = False
    log_x: bool = False
    log_y: bool = False
    joined: bool = True

    @property
    def yardsticks(self) -> list[str | None]:
        return [series.yardstick for series in self.series]

    @property
    def legend(self) -> list[str]:
        return [series.label for series in self.series]


@dataclass(frozen=True, kw_only=True)
class HeatMap(Chart):
    """A grid of numbers, ``values[row][column]``, with the first row at the top.

    Attributes:
        value_range: The values of the palest and the darkest cell, in that order. Give
            ``(1, 0)`` for a score, so that the trouble is dark.
    """

    values: Sequence[Numbers] | Floats
    rows: Sequence[str]
    columns: Sequence[str]
    value_range: tuple[float, float] | None = None
    value_format: str = "{:.2f}"


@dataclass(frozen=True, kw_only=True)
class Bars(Chart):
    """Horizontal bars: one for each category and series, side by side or stacked."""

    categories: Sequence[str]
    series: Sequence[Series]
    stacked: bool = False
    x_range: tuple[float, float] | None = None
    value_format: str = "{:.3g}"

    @property
    def legend(self) -> list[str]:
        return [series.label for series in self.series]
