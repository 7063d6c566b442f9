"""One offline HTML file, made from headings, sentences, tables, charts, scenes and commands.

    page = Page("Calibration", "yolox on MOT17")
    page.findings([Finding("The detector misses 12% of objects.", "warning")])
    page.heading("Misses")
    page.charts(Curves(title="By height", x=heights, series=[Series("yolox", rates)]))
    page.command("trackproof calibrate truth detections -o yolox.toml")
    page.write(Path("report.html"))

Every string is escaped, so names from users stay text.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import jinja2
from markupsafe import Markup

from trackproof import __version__
from trackproof.core.errors import InputError
from trackproof.core.storage import write_text
from trackproof.reporting.charts import Chart
from trackproof.reporting.palette import COLOURS
from trackproof.reporting.scenes import CANVAS, HEIGHT, Layout, Scene
from trackproof.reporting.text import printable_lines

Tone: TypeAlias = Literal["good", "bad", "warning", "plain"]

PAGE_START = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="trackproof'
_NUMERIC = re.compile(r"[-+<>≤≥± ]*[\d.]\S*( ± \S+| \S+)?( \(.*\))?|n/a|-|")


@dataclass(frozen=True)
class Finding:
    """A sentence for the top of a page.

    Attributes:
        detail: Further sentences, in lighter type.
        link: The ``anchor`` of the heading that has the evidence.
    """

    text: str
    tone: Tone = "plain"
    detail: str = ""
    link: str = ""


@dataclass(frozen=True)
class Cell:
    """A table cell with a colour, a ``note`` in small type, or a ``link`` to an anchor."""

    text: str
    tone: Tone = "plain"
    note: str = ""
    link: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.note}".strip()


class Page:
    """Blocks appear in the order of the calls."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[Markup] = []
        self._contents: list[tuple[str, str]] = []

    def heading(self, text: str, level: int = 2, anchor: str = "") -> None:
        """Headings of level 2 are listed in the bar at the top."""
        if level == 2:
            anchor = anchor or f"part-{len(self._contents) + 1}"
            self._contents.append((anchor, text))
        self._add("heading", text, level, anchor)

    def anchor(self, name: str) -> None:
        """A place that findings and cells can link to."""
        self._add("anchor", name)

    def text(self, text: str, muted: bool = False) -> None:
        self._add("paragraph", text, muted)

    def findings(self, findings: Iterable[Finding]) -> None:
        self._add("findings", list(findings))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A cell is a ``Cell``, text, an integer, a float (shown to three places) or None."""
        cells = [[as_cell(value) for value in row] for row in rows]
        numeric = [
            column > 0 and all(_NUMERIC.fullmatch(row[column].text) for row in cells)
            for column in range(len(headers))
        ]
        self._add("table", headers, cells, numeric)

    def command(self, line: str) -> None:
        """A command line with a button that copies it. Quote its words with ``command_line``."""
        self._add("command", line)

    def code(self, text: str) -> None:
        self._add("code", text)

    def charts(self, *charts: Chart) -> None:
        """Charts in a grid: three across on a laptop, one on a phone."""
        from trackproof.reporting.plotting import to_svg

        self._add("charts", [(each, base64.b64encode(to_svg(each)).decode()) for each in charts])

    def picture(self, scene: Scene, caption: str = "") -> None:
        """A few frames of a scene side by side, over its timeline."""
        self._add("picture", Layout(scene), caption)

    def player(self, scene: Scene, caption: str = "") -> None:
        """A scene to step through, with the slider or the arrow keys."""
        self._add("player", Layout(scene), caption)

    def players(self, scenes: Mapping[str, Scene]) -> None:
        """Named scenes of the same frames side by side, which step together and share one view."""
        self._add("players", {name: Layout(each, scenes.values()) for name, each in scenes.items()})

    @contextmanager
    def details(self, summary: str, expanded: bool = False, anchor: str = "") -> Iterator[None]:
        """Fold away the blocks that are added inside the ``with``."""
        with self._wrapped("details", summary, expanded, anchor):
            yield

    @contextmanager
    def card(self, title: str, tone: Tone = "plain", anchor: str = "") -> Iterator[None]:
        """Frame the blocks that are added inside the ``with``."""
        with self._wrapped("card", title, tone, anchor):
            yield

    @contextmanager
    def columns(self, aside: bool = False) -> Iterator[None]:
        """Set the blocks that are added inside the ``with`` side by side, where there is room.

        With ``aside``, the second is the narrower.
        """
        with self._wrapped("columns", aside):
            yield

    @contextmanager
    def stack(self) -> Iterator[None]:
        """Make one column of the blocks that are added inside the ``with``."""
        with self._wrapped("stack"):
            yield

    @contextmanager
    def tab(self, label: str) -> Iterator[None]:
        """Tabs that follow one another form a set, of which the reader sees one at a time."""
        with self._wrapped("tab", label):
            yield

    def html(self) -> str:
        page = _templates().get_template("page.html")
        fields = {"title": self.title, "subtitle": self.subtitle, "contents": self._contents}
        return printable_lines(page.render(fields, blocks=self._blocks, start=Markup(PAGE_START)))

    def write(self, path: Path) -> None:
        """Write the page. The only file that it replaces is another page of trackproof's."""
        require_own(path, PAGE_START)
        write_text(path, self.html())

    def _add(self, macro: str, *arguments: object) -> None:
        template = "scene.html" if macro in ("picture", "player", "players") else "blocks.html"
        self._blocks.append(getattr(_templates().get_template(template).module, macro)(*arguments))

    @contextmanager
    def _wrapped(self, macro: str, *arguments: object) -> Iterator[None]:
        outer, self._blocks = self._blocks, []
        yield
        inner, self._blocks = self._blocks, outer
        self._add(macro, Markup("\n").join(inner), *arguments)


def as_cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if value is None or value != value:
        return Cell("n/a")
    if isinstance(value, float):
        return Cell(f"{value:,.3f}")
    return Cell(f"{value:,}" if type(value) is int else str(value))


def require_own(path: Path, start: str) -> None:
    """Refuse to go on if ``path`` holds something that does not begin as our own files do."""
    if path.is_file():
        with path.open("rb") as file:
            found = file.read(len(start.encode()))
        if found not in (b"", start.encode()):
            raise InputError(f"{path} was not written by trackproof; move it, or write elsewhere")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trackproof.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(version=__version__, colours=COLOURS, canvas=CANVAS, height=HEIGHT)
    return environment
