"""A document as text: for a terminal, or as Markdown."""

import re
import textwrap
from typing import ClassVar

from trackproof.reporting.document import Block, Document, Finding, Medium
from trackproof.reporting.tables import Grid, markdown_text, printable
from trackproof.reporting.text import printable_lines

_WIDTH = 100
_INDENT = "  "


class _Text:
    """A method for each kind of block. One that holds others shows them in turn by default."""

    medium: ClassVar[Medium]

    def render(self, document: Document) -> str:
        top = [
            self.heading(document.title, 1, "") if document.title else "",
            self.paragraph(document.subtitle, False),
        ]
        return "\n\n".join(filter(None, [*top, self.blocks(document.blocks)]))

    def blocks(self, blocks: list[Block]) -> str:
        shown = (self._block(block) for block in blocks if self.medium in block.media)
        return "\n\n".join(filter(None, shown))

    def _block(self, block: Block) -> str:
        if block.inside is None:
            return str(getattr(self, block.kind)(*block.arguments))
        if block.kind in ("card", "tab"):
            return self.section(block.arguments[0], block.inside)
        return self.blocks(block.inside)

    def heading(self, text: str, level: int, anchor: str) -> str:
        raise NotImplementedError

    def paragraph(self, text: str, muted: bool) -> str:
        raise NotImplementedError

    def section(self, title: str, inside: list[Block]) -> str:
        raise NotImplementedError


class Terminal(_Text):
    medium = "terminal"
    signs: ClassVar = {"good": "ok", "bad": "FAIL", "warning": "!", "plain": "-"}

    def __init__(self, width: int = _WIDTH) -> None:
        self._width = width

    def heading(self, text: str, level: int, anchor: str) -> str:
        return printable(text)

    def paragraph(self, text: str, muted: bool) -> str:
        return self._wrapped(text)

    def lines(self, lines: list[str]) -> str:
        return "\n".join(map(printable, lines))

    def findings(self, findings: list[Finding]) -> str:
        return "\n".join(
            self._wrapped(f"{each.text} {each.detail}", f"{self.signs[each.tone]:>4}  ")
            for each in findings
        )

    def table(self, grid: Grid) -> str:
        return grid.text()

    def command(self, line: str) -> str:
        return printable_lines(line)

    def code(self, text: str) -> str:
        return textwrap.indent(printable_lines(text), _INDENT).rstrip()

    def section(self, title: str, inside: list[Block]) -> str:
        body = Terminal(self._width - len(_INDENT)).blocks(inside)
        return body and f"{printable(title)}\n{textwrap.indent(body, _INDENT)}"

    def _wrapped(self, text: str, sign: str = "") -> str:
        return textwrap.fill(
            printable_lines(text),
            self._width,
            initial_indent=sign,
            subsequent_indent=" " * len(sign),
            break_long_words=False,
            break_on_hyphens=False,
        )


class Markdown(_Text):
    medium = "markdown"
    signs: ClassVar = {"good": "✅", "bad": "❌", "warning": "⚠️", "plain": "🔹"}

    def heading(self, text: str, level: int, anchor: str) -> str:
        return f"{'#' * (level + 1)} {markdown_text(text)}"

    def paragraph(self, text: str, muted: bool) -> str:
        return markdown_text(text)

    def lines(self, lines: list[str]) -> str:
        return "\n".join(map(markdown_text, lines))

    def findings(self, findings: list[Finding]) -> str:
        return "\n".join(
            f"- {self.signs[each.tone]} **{markdown_text(each.text.strip())}** "
            f"{markdown_text(each.detail)}".rstrip()
            for each in findings
        )

    def table(self, grid: Grid) -> str:
        return grid.markdown()

    def command(self, line: str) -> str:
        return self.code(line, "sh")

    def code(self, text: str, language: str = "") -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{language}\n{printable_lines(text)}\n{fence}"

    def section(self, title: str, inside: list[Block]) -> str:
        body = self.blocks(inside)
        return body and f"{self.heading(title, 3, '')}\n\n{body}"
