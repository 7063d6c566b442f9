"""A document as one HTML file that needs no network. Each kind of block has a macro."""

import base64
from dataclasses import replace
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from trackproof import __version__
from trackproof.reporting.charts import Chart
from trackproof.reporting.document import Block, Document
from trackproof.reporting.files import PAGE_START
from trackproof.reporting.labels import HEIGHT, WIDTH
from trackproof.reporting.palette import COLOURS, DARK, INK, MUTED, PAPER
from trackproof.reporting.pictures import Canvas
from trackproof.reporting.text import printable_lines

_PICTURES = ("picture", "player", "players")


def render(document: Document) -> str:
    contents: list[tuple[str, str]] = []
    body = _blocks(document.blocks, contents)
    fields = {"title": document.title, "subtitle": document.subtitle, "contents": contents}
    page = _templates().get_template("page.html")
    return printable_lines(page.render(fields, body=body, start=Markup(PAGE_START)))


def _blocks(blocks: list[Block], contents: list[tuple[str, str]]) -> Markup:
    return Markup("\n").join(_block(block, contents) for block in blocks if "html" in block.media)


def _block(block: Block, contents: list[tuple[str, str]]) -> Any:
    """Each heading of level 2 is added to ``contents``, with its anchor."""
    arguments = block.arguments
    if block.inside is not None:
        arguments = _blocks(block.inside, contents), *arguments
    if block.kind == "only":
        return arguments[0]
    if block.kind == "heading" and arguments[1] == 2:
        text, level, anchor = arguments
        contents.append((anchor or f"part-{len(contents) + 1}", text))
        arguments = text, level, contents[-1][0]
    template = "picture.html" if block.kind in _PICTURES else "blocks.html"
    return getattr(_templates().get_template(template).module, block.kind)(*arguments)


def _drawn(chart: Chart, narrow: bool = False) -> str:
    from trackproof.reporting.plotting import to_svg

    return base64.b64encode(to_svg(replace(chart, wide=False) if narrow else chart)).decode()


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
    environment.globals.update(version=__version__, colours=COLOURS, width=WIDTH, height=HEIGHT)
    environment.globals.update(Canvas=Canvas, drawn=_drawn, dark=DARK)
    environment.globals.update(inks={"ink": INK, "muted": MUTED, "paper": PAPER})
    return environment
