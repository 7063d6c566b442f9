"""A short account of a result, written once and shown in a terminal or as Markdown."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from trackproof.reporting.page import Finding, as_cell
from trackproof.reporting.tables import Row, markdown_table, markdown_text, printable, text_table

MARKDOWN_START = "<!-- Written by trackproof -->\n"
_WIDTH = 100
_TERMINAL_SIGNS = {"good": "ok", "bad": "FAIL", "warning": "!", "plain": "-"}
_MARKDOWN_SIGNS = {"good": "✅", "bad": "❌", "warning": "⚠️", "plain": "🔹"}


class Table(NamedTuple):
    """The arguments of ``Page.table``."""

    headers: list[str]
    rows: list[list[object]]

    def records(self) -> list[dict[str, str]]:
        return [
            dict(zip(self.headers, map(str, map(as_cell, row)), strict=True)) for row in self.rows
        ]


class Digest:
    """Has the plainer methods of ``Page``."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._terminal: list[str] = []
        self._markdown: list[str] = []
        self.heading(title, level=1)
        if subtitle:
            self.text(subtitle)

    def heading(self, text: str, level: int = 2) -> None:
        self._terminal.append(printable(text))
        self._markdown.append(f"{'#' * (level + 1)} {markdown_text(text)}")

    def text(self, text: str) -> None:
        self._terminal.append(_wrapped(text))
        self._markdown.append(markdown_text(text))

    def findings(self, findings: list[Finding]) -> None:
        if not findings:
            return
        self._terminal.append(
            "\n".join(
                _wrapped(f"{each.text} {each.detail}", f"{_TERMINAL_SIGNS[each.tone]:>4}  ")
                for each in findings
            )
        )
        self._markdown.append(
            "\n".join(
                f"- {_MARKDOWN_SIGNS[each.tone]} **{markdown_text(each.text.strip())}** "
                f"{markdown_text(each.detail)}".rstrip()
                for each in findings
            )
        )

    def table(self, headers: list[str], rows: list[list[object]]) -> None:
        self.records(Table(headers, rows).records())

    def records(self, records: Sequence[Row], float_format: str = ".4f") -> None:
        """A table with a mapping for each row."""
        if records:
            self._terminal.append(text_table(records, float_format))
            self._markdown.append(markdown_table(records, float_format))

    def command(self, line: str) -> None:
        """In Markdown only: whoever reads the terminal has just typed it."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", line))])
        lines = map(printable, line.split("\n"))
        self._markdown.append("\n".join([f"{fence}sh", *lines, fence]))

    def terminal(self) -> str:
        return "\n\n".join(self._terminal)

    def markdown(self) -> str:
        return MARKDOWN_START + "\n\n".join(self._markdown) + "\n"


def _wrapped(text: str, sign: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=sign,
        subsequent_indent=" " * len(sign),
        break_long_words=False,
        break_on_hyphens=False,
    )
