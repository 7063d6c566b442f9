"""The page, in real Chromium."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.workflows.explain.scenes import during, moved, renamed, seen, walkers, with_gap
from tests.workflows.explain.test_diagnosis import FAULTS, TRACKER
from trackproof import explain, track, write_dataset, write_results
from trackproof.reporting.pictures import Canvas
from trackproof.workflows.explain.replays import pictures_of

PAGE = Path("trackproof-explain/report.html")
# For each player, its caption and the marked tracks of each frame.
CLIPS = """[...document.querySelectorAll("details[id^=switch-]")].map((fold) => [
  fold.querySelector("summary").textContent,
  Number(fold.querySelector(".player").dataset.marked),
  [...fold.querySelectorAll("g[data-frame]")].map((frame) => [
    Number(frame.dataset.frame),
    [...frame.querySelectorAll("text.tracks.marked")].map((label) => label.textContent),
  ]),
  [...fold.querySelectorAll(".lane b")].map((stretch) => stretch.title),
])"""


def words_of(line):
    return shlex.split(line)[1:]


@pytest.fixture
def all_causes(cli):
    pairs = [[each.replace(name=name) for each in make()] for name, make in FAULTS.items()]
    truths, found = zip(*pairs, strict=True)
    write_dataset("data", list(truths), list(found))
    write_results("out", [track(TRACKER(), each).results for each in found])
    return ["explain", "out", "--data", "data", "--detections", "data"]


def test_every_clip_shows_its_caption_and_every_switch_plays_on_some_page(
    cli, all_causes, visit, monkeypatch
):
    monkeypatch.setattr("trackproof.workflows.explain.replays.MOST_PLAYED", 9)
    monkeypatch.setattr("trackproof.workflows.explain.replays._OF_EACH_CAUSE", 1)
    monkeypatch.setattr("trackproof.workflows.explain.replays._IN_FULL", 2)
    count = int(re.search(r"IDs switch (\d+) times", cli(*all_causes).stdout)[1])
    before, page, played = PAGE.read_bytes(), PAGE, set()
    for _ in range(count):
        tab = visit(page)
        for caption, marked, frames, lanes in tab.evaluate(CLIPS):
            number, frame, old, new = re.search(
                r"(\d+)\. .*frame (\d+): ID (\d+) becomes (\d+)", caption
            ).groups()
            assert marked == int(frame)
            assert f"#{new}" in dict(frames)[marked]
            assert any(f"#{old}" in shown for at, shown in frames if at < marked)
            assert {f"#{old}", f"#{new}"} <= set(lanes)
            played.add(int(number))
        if len(played) == count:
            break
        (more,) = tab.locator("p:has-text('has room') + .command code").all_inner_texts()
        cli(*words_of(more))
        page = Path(words_of(more)[-1], "report.html")
    assert (played, page != PAGE) == (set(range(1, count + 1)), True)
    assert PAGE.read_bytes() == before


def test_each_command_does_what_the_page_says_and_replaces_nothing(cli, visit):
    truth, found = with_gap()
    write_dataset("data", [truth], [found])
    said = cli("explain", "bytetrack", "--data", "data", "--set", "max_age=25", "--workers", 0)
    before, tab = PAGE.read_bytes(), visit(PAGE)
    again, advised, tune, _ = map(words_of, tab.locator(".command code").all_text_contents())
    assert cli(*again).stdout.split("Report:")[0] == said.stdout.split("Report:")[0]
    assert "No ID switches" in cli(*advised).stdout
    cli(*tune, "--trials", 1)
    assert Path(tune[-1]).is_file()
    assert PAGE.read_bytes() == before


@pytest.mark.parametrize(("width", "media"), [(1280, {}), (390, {"color_scheme": "dark"})])
def test_the_answers_are_on_the_first_screen(cli, all_causes, visit, width, media):
    cli(*all_causes)
    tab = visit(PAGE, width, **media)
    findings = tab.locator(".findings li")
    assert findings.count() == 4
    box = findings.last.bounding_box()
    assert box["y"] + box["height"] < 800
    for link in tab.locator("main a[href^='#']").all():
        assert tab.locator(link.get_attribute("href")).count() == 1


def test_a_takeover_plays_where_labels_show_it(cli, visit):
    write_dataset("data", [renamed(walkers(), during(walkers(), 3, 50), 9)])
    write_results("walk.txt", [walkers()])
    cli("explain", "walk.txt", "--data", "data")
    ((caption, marked, frames, _),) = visit(PAGE).evaluate(CLIPS)
    assert (caption, marked) == ("1. Frame 50: ID 3 moves to another object.", 50)
    assert all(shown == ["#3"] for _, shown in frames)
    assert "no switch 2" in cli("explain", "walk.txt", "--play", 2, status=2).stderr


def test_the_timeline_shows_a_new_track_that_took_a_second_detection():
    truth = walkers()
    later = during(truth, 2, 60)
    output = moved(renamed(truth, later, 9), later, 0.2)
    rows = np.r_[: len(truth), np.flatnonzero(later)]
    found = seen(truth).select(rows, boxes=np.r_[truth.boxes, output.boxes[later]])
    (picture,) = pictures_of(explain(output, data=truth, detections=found).errors).values()
    ((_, stretches),) = (canvas := Canvas(picture)).lanes
    labels = [each.label for each in stretches for _ in range(each.frames)]
    assert labels[canvas.frames.index(59) :][:2] == ["#2", "#9"]
