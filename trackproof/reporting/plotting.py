"""Drawing charts with matplotlib.

A report has dozens of charts, so those for a page have fixed margins, which saves measuring every
label twice. Their titles and legends are left to HTML, where long names wrap.
"""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, singledispatch
from pathlib import Path
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from trackproof.core.arrays import Floats
from trackproof.core.storage import atomic_path
from trackproof.reporting.charts import Bars, Chart, Curves, HeatMap, Mark
from trackproof.reporting.palette import DARK, GRID, INK, MUTED, PAPER, colour
from trackproof.reporting.text import shortened

WIDTH, HEIGHT = 3.7, 2.35
_MARKERS = "osD^v"
_DRAWING = threading.Lock()
_MOST_MARKERS = 25
_INCHES_PER_LETTER = 0.068
_SHADES = LinearSegmentedColormap.from_list("shades", ["#fbfaf4", "#f6c56b", "#d55e00", "#4d1330"])
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "grid.color": GRID,
    "svg.fonttype": "none",
    "svg.hashsalt": "trackproof",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.left": False,
}


def to_svg(chart: Chart) -> bytes:
    """The chart without its title and legend. The same chart always gives the same bytes."""
    with _style():
        width, (left, height) = _width(chart), _room_for(chart)
        axes = _cleared(_curve_axes()) if isinstance(chart, Curves) else Figure().add_subplot()
        figure = cast(Figure, axes.figure)
        figure.set_size_inches(width, height)
        bottom = 0.46 if chart.x_label else 0.26
        across, up = width - left - 0.16, height - bottom - 0.1
        axes.set_position((left / width, bottom / height, across / width, up / height))
        _fill(axes, chart)
        axes.xaxis.set_label_coords(0.5, -0.27 / up)
        axes.yaxis.set_label_coords((0.15 - left) / across, 0.5)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata=_no_metadata("svg"), transparent=True)
    return _themed(drawing.getvalue().decode().replace("'DejaVu Sans', ", "system-ui, ")).encode()


def _themed(svg: str) -> str:
    """Follow the reader's dark mode, on paper of its own that no forced colours can change."""
    names = {shade: f"--c{index}" for index, shade in enumerate(DARK)}
    light = "".join(f"{name}:{shade};" for shade, name in names.items())
    dark = "".join(f"{name}:{DARK[shade]};" for shade, name in names.items())
    style = (
        f"<style>svg{{{light}background:var({names[PAPER]})}}"
        f"@media screen and (prefers-color-scheme:dark){{svg{{{dark}}}}}</style>"
    )

    def variables(attribute: re.Match[str]) -> str:
        return re.sub("|".join(names), lambda shade: f"var({names[shade[0]]})", attribute[0])

    return re.sub(r'<\w+ [^<>]*style="[^<>]*>', variables, svg).replace(
        "<defs>", f"<defs>{style}", 1
    )


def save(chart: Chart, path: Path) -> None:
    with _style(), atomic_path(path) as scratch:
        figure = Figure(figsize=(1.6 * WIDTH, _room_for(chart)[1] + 1.3), layout="constrained")
        _fill(figure.add_subplot(), chart)
        figure.suptitle(shortened(chart.title, 70))
        if any(chart.legend):
            keys = [
                Line2D([], [], color=MUTED, ls=style)
                if style
                else Line2D([], [], color=colour(k), lw=4)
                for k, style in enumerate(chart.yardsticks)
            ]
            names = [shortened(name, 36) for name in chart.legend]
            figure.legend(keys, names, loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(scratch, dpi=160, metadata=_no_metadata(path.suffix[1:]))


@cache
def _curve_axes() -> Axes:
    """One for all curves, because making the axes and their ticks is half the cost of a chart."""
    return Figure().add_subplot()


def _cleared(axes: Axes) -> Axes:
    for artist in [*axes.lines, *axes.collections, *axes.texts]:
        artist.remove()
    axes.relim()
    axes.set(xscale="linear", yscale="linear", xlim=(0, 1), ylim=(0, 1), autoscale_on=True)
    return axes


@contextmanager
def _style() -> Iterator[None]:
    # The user's own matplotlibrc must not change a report.
    current = dict(dict.items(matplotlib.rcParams))
    usual = dict.items(matplotlib.rcParamsDefault)
    restored = {key: value for key, value in usual if key != "backend" and current[key] != value}
    with _DRAWING, matplotlib.rc_context(restored | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _no_metadata(kind: str) -> dict[str, None]:
    return dict.fromkeys(["Creator", "Date", "Format", "Type"] if kind == "svg" else [])


def _width(chart: Chart) -> float:
    return 2 * WIDTH if chart.wide else WIDTH


def _room_for(chart: Chart) -> tuple[float, float]:
    """The left margin and the whole height, in inches."""
    margin = 0.32 if chart.y_label else 0.12
    if not isinstance(chart, Bars | HeatMap):
        return margin + 0.34, HEIGHT
    labels = _labels(chart, chart.categories if isinstance(chart, Bars) else chart.rows)
    lines = [line for label in labels for line in label.split("\n")]
    # Capitals are about a third wider.
    letters = max((len(each) + sum(map(str.isupper, each)) / 3 for each in lines), default=0)
    margin += _INCHES_PER_LETTER * letters
    row = 0.29 if len(lines) > len(labels) else 0.0
    if isinstance(chart, HeatMap):
        return margin, max(HEIGHT, 0.6 + max(row, 0.22) * len(labels))
    bars = 1 if chart.stacked else len(chart.series)
    return margin, 0.55 + len(labels) * max(row, 0.06 + bars / 7)


def _labels(chart: Chart, names: Any) -> list[str]:
    """On two lines, where one is too short."""
    width = 44 if chart.wide else 26
    return [textwrap.fill(shortened(str(name), 44), width, max_lines=2) for name in names]


def _numbers(values: Any) -> Floats:
    numbers = np.array(values, dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _fill(axes: Axes, chart: Chart) -> None:
    _draw(chart, axes)
    axes.set_xlabel(shortened(chart.x_label, 54))
    axes.set_ylabel(shortened(chart.y_label, 34))
    labelled = 0
    for mark in chart.marks:
        _mark(axes, mark, labelled)
        labelled += bool(mark.label)


def _mark(axes: Axes, mark: Mark, index: int) -> None:
    shade = MUTED if mark.series is None else colour(mark.series)
    line: dict[str, Any] = {"color": shade, "lw": 0.9, "ls": (0, (4, 2)) if mark.dashed else ":"}
    place: tuple[float, float]
    if mark.x is not None and mark.y is not None:
        axes.plot(mark.x, mark.y, "o", ms=9, mfc="none", mec=shade, mew=1.4)
        place, transform = (mark.x, mark.y), axes.transData
    elif mark.x is not None:
        height = 0.11 * (index % 4)
        place = mark.x, 0.98 - max(height, 0.11) if _curves_run_low(axes) else height
        transform = axes.get_xaxis_transform()
        axes.axvline(mark.x, **line)
    elif mark.y is not None:
        axes.axhline(mark.y, **line)
        place, transform = (1.0, mark.y), axes.get_yaxis_transform()
    else:
        return
    if mark.label:
        axes.autoscale_view()
        on_the_right = (transform - axes.transAxes).transform(place)[0] > 0.5
        axes.annotate(
            shortened(mark.label, 28),
            place,
            xytext=(-6 if on_the_right else 6, 5),
            xycoords=transform,
            textcoords="offset points",
            ha="right" if on_the_right else "left",
            color=shade,
            size=7.5,
            bbox={"fc": PAPER, "ec": "none", "pad": 1, "alpha": 0.85},
        )


def _curves_run_low(axes: Axes) -> bool:
    curves = [each.get_xydata() for each in axes.lines if each.get_transform() is axes.transData]
    points = np.concatenate([np.empty((0, 2)), *curves])
    heights = (axes.transData - axes.transAxes).transform(points)[:, 1]
    return bool((heights < 0.4).sum() > (heights >= 0.4).sum())


def _scale(axes: Axes, name: str, log: bool, pattern: str = "{:g}") -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    if log:
        axes.set(**{f"{name}scale": "log"})
        axis.set_minor_locator(NullLocator())
        low, high = axis.get_data_interval()
        # Powers of ten alone may leave a short axis without a tick.
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(round(value, 12) + 0, pattern)))


def _tick(value: float, pattern: str) -> str:
    """A tick at 7.5% must not read 8%."""
    return f"{100 * value:.4g}%" if pattern.endswith("%}") else pattern.format(value)


@singledispatch
def _draw(chart: Chart, axes: Axes) -> None:
    raise TypeError(f"{type(chart).__name__} is not a kind of chart")


@_draw.register
def _curves(chart: Curves, axes: Axes) -> None:
    for index, series in enumerate(chart.series):
        x = _numbers(chart.x if series.x is None else series.x)
        if series.yardstick:
            axes.plot(x, _numbers(series.values), color=MUTED, lw=1.3, ls=series.yardstick)
            continue
        if series.low is not None and series.high is not None:
            low, high = _numbers(series.low), _numbers(series.high)
            axes.fill_between(x, low, high, color=colour(index), alpha=0.18, lw=0)
        few = len(x) <= _MOST_MARKERS or not chart.joined
        axes.plot(
            x,
            _numbers(series.values),
            color=colour(index),
            lw=1.5 if chart.joined else 0,
            marker=_MARKERS[index % len(_MARKERS)] if few else "",
            ms=3,
        )
    for level in (mark.y for mark in chart.marks if mark.x is None and mark.y is not None):
        # A line across the chart must lie within it, with room for its label.
        axes.update_datalim([(0, level / 1.2), (0, level * 1.2)], updatex=False)
    _scale(axes, "x", chart.log_x, chart.x_format)
    _scale(axes, "y", chart.log_y)
    if chart.log_x and 0 < len(chart.x) <= 8:
        axes.set_xticks(_numbers(chart.x))
    axes.autoscale_view()
    axes.set_ylim(*chart.y_range)
    axes.xaxis.set_inverted(chart.x_reversed)
    axes.grid(True, axis="y")


@_draw.register
def _heat_map(chart: HeatMap, axes: Axes) -> None:
    values = _numbers(chart.values)
    known = values[~np.isnan(values)]
    pale, dark = chart.value_range or ((known.min(), known.max()) if known.size else (0, 1))
    depth = np.clip((values - pale) / ((dark - pale) or 1), 0, 1)
    axes.pcolormesh(depth, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", lw=1)
    size = min(8.5, 60 / values.shape[1])
    for (row, column), value in np.ndenumerate(values):
        label = "n/a" if np.isnan(value) else chart.value_format.format(value)
        # A cell keeps its shade in dark mode, so its number is in no colour of the palette.
        ink = "#fefefe" if depth[row, column] > 0.6 else "#101010"
        ink = MUTED if np.isnan(value) else ink
        axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", color=ink, size=size)
    axes.set_xticks(np.arange(len(chart.columns)) + 0.5, _labels(chart, chart.columns), size=size)
    axes.set_yticks(np.arange(len(chart.rows)) + 0.5, _labels(chart, chart.rows))
    axes.invert_yaxis()
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)


@_draw.register
def _bars(chart: Bars, axes: Axes) -> None:
    places, ends = np.arange(len(chart.categories)), np.zeros(len(chart.categories))
    thickness = 0.76 / (1 if chart.stacked else max(len(chart.series), 1))
    for index, series in enumerate(chart.series):
        values = _numbers(series.values)
        lengths = np.nan_to_num(values)
        if chart.stacked:
            axes.barh(places, lengths, thickness, ends, color=colour(index), ec="white", lw=0.5)
            ends = ends + lengths
            continue
        y, tips = places + (index + 0.5) * thickness - 0.38, lengths
        axes.barh(y, lengths, thickness * 0.9, color=colour(index))
        if series.low is not None and series.high is not None:
            axes.hlines(y, _numbers(series.low), _numbers(series.high), color=INK, lw=0.9)
            tips = np.fmax(tips, _numbers(series.high))
        for place, tip, value in zip(y, tips, values, strict=True):
            label = "n/a" if np.isnan(value) else chart.value_format.format(value)
            axes.text(max(tip, 0), place, f"\u00a0{label}", va="center", size=7.5)
    axes.set_yticks(places, _labels(chart, chart.categories), color=INK)
    axes.set_ylim(max(len(places), 1) - 0.5, -0.5)
    # Where every bar points left, their numbers need the margin beyond 0.
    axes.use_sticky_edges = axes.dataLim.x1 > 0
    axes.set_xmargin(0 if chart.stacked else 0.2)
    axes.set_xlim(chart.x_range)
    _scale(axes, "x", False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(True, axis="x")
