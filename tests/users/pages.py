"""The manual's pages, as code blocks, links and anchors.

A comment on the line above a block, which readers do not see, says how to treat it:

- ``<!-- needs: KITTI -->``: it cannot run here, so it is only parsed.
- ``<!-- file: tracker.py -->``: the reader saves it by this name, or applies it if it is a diff.
- ``<!-- status: 1 -->``: its command ends with this exit status.
- ``<!-- output: excerpt -->``: the block before it prints these lines, among others.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@dataclass
class Block:
    place: str
    language: str
    text: str
    mark: str | None
    value: str | None


def name(page):
    return f"study-{page.stem}" if page.parent.name == "studies" else page.stem


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    for before, token in pairwise(tokens(page)):
        if token.type == "fence":
            marked = re.fullmatch(r"<!-- (\w+): (.+) -->\s*", before.content)
            mark, value = marked.groups() if marked else (None, None)
            place = f"{page.relative_to(ROOT)}:{token.map[0] + 1}"
            yield Block(place, token.info, token.content, mark, value)


def links(page):
    for token in tokens(page):
        for child in token.children or []:
            if target := child.attrGet("href") or child.attrGet("src"):
                yield target


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    for before, token in pairwise(tokens(page)):
        if before.type == "heading_open":
            title = "".join(child.content for child in token.children)
            yield re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
