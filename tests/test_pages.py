"""Every kind of page, in Chromium, held to the same rules."""

import contextlib
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from tests.reporting import pages
from tests.workflows.audit.test_audit import relabelled, save, walkers, without
from trackproof.cli.main import main

SUITE = 'frames = 40\nseeds = 4\naxes = ["misses"]\ninvariants = false\n'
FILES = {
    "boxes.toml": f'{SUITE}detector = "perfect"',
    "cuboids.toml": f"{SUITE}swap = false",
    "leaky.py": """
class Leaky:
    '''A hit should make it forget its misses, and a flat box should not crash it.'''

    def __init__(self):
        self.id, self.misses = 1, 0

    def update(self, rows):
        self.misses += not len(rows)
        if self.misses > 5:
            self.id, self.misses = self.id + 1, 0
        if len(rows) and rows[0, 1] == rows[0, 3]:
            raise ZeroDivisionError
        return [[*row[:4], self.id] for row in rows[:1]]
""",
    "braking.py": """
import trackproof
from trackproof.scenarios import lead_car_braking

@trackproof.invariant(scenes=lead_car_braking)
def braking_is_seen(trial):
    trial.require(trial.objects["car"].velocity_error(after=1), at_most=1.5)
""",
}


class Kind(NamedTuple):
    """A command, its page, what its first screen must say, and whether it has captioned clips."""

    command: str
    page: str
    verdicts: tuple[str, ...]
    captioned: bool = True


KINDS = {
    "stress": Kind(
        "stress bytetrack --set max_age=1 --suite boxes.toml --effort quick",
        "trackproof-stress/report.html",
        ("weak.* missed detections",),
    ),
    "stress-3d": Kind(
        "stress ab3dmot kinematic --suite cuboids.toml --effort quick -o 3d",
        "3d/report.html",
        ("^ab3dmot ", "^kinematic "),
    ),
    "compare": Kind(
        "compare bytetrack bytetrack --set max_age=1 --suite boxes.toml",
        "trackproof-compare/report.html",
        ("worse",),
    ),
    "check": Kind(
        "check leaky.py:Leaky --effort quick --only survives_later_miss "
        "--only no_crash_on_degenerate_input",
        "trackproof-check/check.html",
        ("has 2 bugs",),
    ),
    "requirement": Kind(
        "check kinematic --invariants braking.py --only braking_is_seen --effort quick -o braking",
        "braking/check.html",
        ("kinematic fails 1 requirement",),
        captioned=False,
    ),
    "audit": Kind("audit labels.txt", "trackproof-audit/report.html", ("3 likely mistakes",)),
    "calibrate": Kind("calibrate data data", "detector.html", ("simulation",), captioned=False),
    "explain": Kind(
        "explain sort --data data --no-advice",
        "trackproof-explain/report.html",
        ("switch",),
        captioned=False,
    ),
}
JARGON = r"invariant|operating point|NEES|ClavIA|F1_strict|\(case \d|unguided|\baxis|\bseeds?\b"


def run(words):
    options = {option.name for option in main.get_command(None, words[0]).params}
    result = CliRunner().invoke(main, [*words, *["--workers", "0"] * ("workers" in options)])
    assert result.exit_code in (0, 1), result.output


@pytest.fixture(scope="module", params=KINDS)
def made(request, tmp_path_factory):
    """The kind, and the folder in which its command was run."""
    folder, kind = tmp_path_factory.mktemp("pages"), KINDS[request.param]
    with contextlib.chdir(folder):
        for name, text in FILES.items():
            Path(name).write_text(text)
        labels = relabelled(relabelled(walkers(), 30, {2: 3, 3: 2}), 50, {1: 9})
        save(without(labels, 4, 20, 26), "labels.txt")
        if " data" in kind.command:
            run(["simulate", "crossing", "--set", "duration=4", "-o", "data"])
        run(shlex.split(kind.command))
    return kind, folder


@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_the_verdict_comes_first_and_all_can_be_read(made, visit, width, scheme):
    kind, folder = made
    tab = visit(folder / kind.page, width, color_scheme=scheme)
    lines = pages.first_screen(tab)
    for verdict in kind.verdicts:
        line = next((each for each in lines if re.search(verdict, each)), None)
        assert line, lines
        assert not re.search(JARGON, line)
    assert pages.hidden_sideways(tab) == []
    assert pages.unreadable_labels(tab) == []
    assert pages.faint_text(tab) == []


def test_it_prints_whole_and_its_words_agree_with_its_figures(made, visit):
    kind, folder = made
    tab = visit(folder / kind.page)
    assert pages.lost_in_print(tab) == []
    assert pages.dead_links(tab) == []
    assert pages.unsupported_findings(tab) == []
    assert pages.unreadable_axes(tab) == []
    assert pages.indistinct_shapes(tab) == []
    claims = pages.claims(tab)
    assert [claim for claim, holds in claims if not holds] == []
    assert claims or not kind.captioned


def test_each_command_draws_its_figure_again_and_overwrites_nothing(made, visit, monkeypatch):
    kind, folder = made
    monkeypatch.chdir(folder)
    shown, again = pages.figures(visit(Path(kind.page))), {}
    assert shown
    if kind.command.startswith("calibrate"):
        # Its one command is the next step, a whole stress run, and stands under no figure.
        assert all(" -o trackproof-again/" in line for line, _ in shown)
        return
    for line, figure in shown:
        if line not in again:
            before = {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()}
            _, *words = shlex.split(line)
            run(words + ["-o", f"replay-{len(again)}.html"] * (words[0] == "replay"))
            assert [path for path, content in before.items() if path.read_bytes() != content] == []
            (page,) = set(Path().rglob("*.html")) - set(before)
            again[line] = [each for _, each in pages.figures(visit(page))]
        assert figure in again[line], line
