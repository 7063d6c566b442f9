"""The manual's examples run as written, and its links lead somewhere."""

import ast
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest

from tests.users.pages import PAGES, ROOT, anchors, blocks, links, name
from trackproof.cli.main import main

PARSERS = {"python": ast.parse, "json": json.loads, "toml": tomllib.loads}
LANGUAGES = {*PARSERS, "sh", "diff", "ini", "js", "text", "yaml"}
COMMAND = re.compile(r"(?:^|= |bin/)trackproof ([^&>\n]*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=name)


def parse_command(arguments):
    """Raise on an unknown command or option. The files that it names need not exist."""
    command = main
    while isinstance(command, click.Group):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    _, surplus, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    assert not surplus


def save(block):
    path, text = Path(block.value), block.text
    if block.language == "diff":
        lines = text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert path.read_text().count(old) == 1, block.place
        text = path.read_text().replace(old, new)
    path.write_text(text)


def run_shell(script, block):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    status = int(block.value) if block.mark == "status" else 0
    assert done.returncode == status, f"{block.place}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, f"{block.place}\n{done.stderr}"
    return done.stdout


def run_python(block):
    path = Path("example.py")
    path.write_text(block.text)
    if re.search(r"^(def )?test_", block.text, re.MULTILINE):
        run_shell(f"pytest {path}", block)
    else:
        # In this process, which saves loading the kernels for each block.
        runpy.run_path(path, run_name="__main__")


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step-summary.md"))
    # Each worker process costs a second to start.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    printed = ""
    for block in blocks(page):
        if block.mark == "needs":
            continue
        if block.mark == "file":
            save(block)
        elif block.mark == "output":
            for line in block.text.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split()), block.place
        elif block.language == "sh":
            printed = run_shell(block.text, block)
        elif block.language == "python":
            run_python(block)


@each_page
def test_every_block_parses(page):
    for block in blocks(page):
        assert block.language in LANGUAGES, block.place
        assert block.mark in {None, "needs", "file", "status", "output"}, block.place
        if block.language in PARSERS:
            PARSERS[block.language](block.text)
        elif block.language in {"sh", "ini"}:
            for line in COMMAND.findall(block.text.replace("\\\n", "").replace("{posargs}", "")):
                parse_command(shlex.split(line, comments=True))


@pytest.mark.parametrize("line", ["stres sort", "stress sort --efort quick", "bench kiti DATA"])
def test_a_mistyped_command_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse_command(line.split())


@each_page
def test_links_lead_somewhere(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = page.parent / link.path if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / link for link in links(PAGES[0])}
