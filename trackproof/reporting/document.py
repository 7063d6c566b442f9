"""A report, written once and shown in a terminal, as Markdown or as one offline HTML file.

    document = Document("Calibration", "yolox on MOT17")
    document.findings([Finding("The detector misses 12% of objects.", "warning")])
    document.heading("Misses")
    document.charts(Curves(title="By height", x=heights, series=[Series("yolox", rates)]))
    print(document.terminal())
    document.write(Path("report.html"))

Charts, pictures and closed folds are for the page alone. Every string is escaped, so names from
users stay text. Nothing is drawn until a page is asked for.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from trackproof.reporting.files import PAGE, write_report_file
from trackproof.reporting.tables import DEFAULT_FORMAT, FloatFormat, Grid, Row, Tone

if TYPE_CHECKING:
    from trackproof.reporting.charts import Chart
    from trackproof.reporting.pictures import Picture

Medium: TypeAlias = Literal["terminal", "markdown", "html"]
TEXT: tuple[Medium, ...] = ("terminal", "markdown")
_EVERYWHERE: tuple[Medium, ...] = (*TEXT, "html")


@dataclass(frozen=True)
class Finding:
    """A sentence for the top of a report.

    Attributes:
        detail: Further sentences, in lighter type.
        link: The ``anchor`` of the place that has the evidence.
    """

    text: str
    tone: Tone = "plain"
    detail: str = ""
    link: str = ""


class Block(NamedTuple):
    """One call of a ``Document``'s method. Each renderer has a function or macro for each kind."""

    kind: str
    arguments: tuple[Any, ...]
    media: tuple[Medium, ...]
    inside: list["Block"] | None = None


class Document:
    """Blocks appear in the order of the calls."""

    def __init__(self, title: str = "", subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self.blocks: list[Block] = []

    def heading(self, text: str, level: int = 2, anchor: str = "") -> None:
        """A page lists its headings of level 2 in the bar at the top."""
        self._add("heading", text, level, anchor)

    def text(self, text: str, muted: bool = False) -> None:
        """A paragraph, which a terminal wraps."""
        self._add("paragraph", text, muted)

    def lines(self, lines: Iterable[str]) -> None:
        """Sentences that each keep a line of their own, unwrapped."""
        self._add("lines", list(lines))

    def findings(self, findings: Iterable[Finding]) -> None:
        self._add("findings", list(findings))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A cell is a ``Cell``, text, an integer, a float (shown to three places) or None."""
        if rows := list(rows):
            self._add("table", Grid(headers, rows))

    def records(self, rows: Iterable[Row], float_format: FloatFormat = DEFAULT_FORMAT) -> None:
        """A table with a mapping for each row."""
        self.table(*Grid.of(rows, float_format))

    def command(self, line: str, typed: bool = False) -> None:
        """A command line to copy. Quote its words with ``command_line``.

        A terminal leaves out the one that its reader has just ``typed``.
        """
        if line:
            self._add("command", line, media=("markdown", "html") if typed else _EVERYWHERE)

    def code(self, text: str) -> None:
        self._add("code", text)

    def anchor(self, name: str) -> None:
        """A place that findings and cells can link to."""
        self._add("anchor", name, media=("html",))

    def charts(self, *charts: "Chart") -> None:
        """Charts in a grid: three across on a laptop, one on a phone."""
        if charts:
            self._add("charts", charts, media=("html",))

    def picture(self, picture: "Picture", caption: str = "") -> None:
        """A few frames side by side, over their timeline."""
        self._add("picture", picture, caption, media=("html",))

    def player(self, picture: "Picture", caption: str = "") -> None:
        """Frames to step through, with the slider or the arrow keys."""
        self._add("player", picture, caption, media=("html",))

    def players(self, pictures: Mapping[str, "Picture"]) -> None:
        """Named pictures of the same frames, which step together and share one view."""
        self._add("players", pictures, media=("html",))

    # Each of these holds the blocks that are added inside its ``with``.

    def only(self, *media: Medium) -> AbstractContextManager[None]:
        """Keep blocks to some renderers, as in ``only("html")`` or ``only(*TEXT)``."""
        return self._holding("only", media=media)

    def details(
        self, summary: str, expanded: bool = False, anchor: str = "", in_text: bool = False
    ) -> AbstractContextManager[None]:
        """A fold. Text has its content, without the summary, only if it is ``in_text``."""
        media = _EVERYWHERE if in_text else ("html",)
        return self._holding("details", summary, expanded, anchor, media=media)

    def card(
        self, title: str, tone: Tone = "plain", anchor: str = ""
    ) -> AbstractContextManager[None]:
        """A frame with a title. A terminal indents the content."""
        return self._holding("card", title, tone, anchor)

    def columns(self, aside: bool = False) -> AbstractContextManager[None]:
        """Side by side, where there is room. With ``aside``, the second is the narrower."""
        return self._holding("columns", aside)

    def stack(self) -> AbstractContextManager[None]:
        """One column of ``columns``."""
        return self._holding("stack")

    def tab(self, label: str) -> AbstractContextManager[None]:
        """Tabs that follow one another form a set, of which a page shows one at a time."""
        return self._holding("tab", label)

    def terminal(self) -> str:
        from trackproof.reporting.plain import Terminal

        return Terminal().render(self)

    def markdown(self) -> str:
        from trackproof.reporting.plain import Markdown

        return Markdown().render(self)

    def html(self) -> str:
        from trackproof.reporting.html import render

        return render(self)

    def write(self, path: Path) -> None:
        """Write the page."""
        write_report_file(path, PAGE, self.html())

    def _add(self, kind: str, *arguments: Any, media: tuple[Medium, ...] = _EVERYWHERE) -> None:
        self.blocks.append(Block(kind, arguments, media))

    @contextmanager
    def _holding(
        self, kind: str, *arguments: Any, media: tuple[Medium, ...] = _EVERYWHERE
    ) -> Iterator[None]:
        outer, self.blocks = self.blocks, []
        outer.append(Block(kind, arguments, media, self.blocks))
        try:
            yield
        finally:
            self.blocks = outer
