import json
import shlex
import sys
from bdb import BdbQuit
from pathlib import Path

import numpy as np
import pytest

from trackproof import Declarations, InputError, check_tracker
from trackproof.harness.check.results import CheckResult

BROKEN, SOUND = "tests.harness.check.zoo:RemovedButMatchable", "tests.harness.check.sound:Nearest"
ONLY = ("--only", "survives_later_miss")

OWN = '''
from trackproof import invariant

@invariant(severity="warning")
def at_most_one_track(trial):
    """The gimbal follows one thing."""
    assert len(set(trial.run.results.ids)) <= 1
'''


def outcomes(result):
    return {each["name"]: each for each in json.loads(result.stdout)["invariants"]}


def test_a_failure_is_shown_saved_replayed_and_tried_first(cli):
    text = cli("check", BROKEN, *ONLY, "-o", "my cases", status=1).stdout
    assert "Track 1 survives a gap of 5 frames" in text
    assert "Likely cause:" in text
    assert "<svg" in Path("my cases/check.html").read_text()
    (command,) = (line for line in text.splitlines() if "trackproof replay" in line)
    _, *words = shlex.split(command)
    assert "<-- here" in cli(*words, status=1).stdout
    assert "holds" in cli(*words[:2], SOUND).stdout
    assert "cuboid" in cli(*words[:2], "tests.harness.check.sound:NearestCuboids", status=2).output

    again = outcomes(cli("check", BROKEN, *ONLY, "-o", "my cases", "--json", status=1))
    found = again["survives_later_miss"]
    assert (found["status"], found["severity"]) == ("failed", "error")
    assert (found["case"], found["scenes"]) == (words[1], 1)


def test_warnings_expected_failures_and_own_invariants_do_not_fail_the_check(cli):
    Path("own.py").write_text(OWN)
    Path("pyproject.toml").write_text(
        '[tool.trackproof]\ninvariants = ["own.py:at_most_one_track"]\n'
        'expected-failures = { survives_later_miss = "as upstream" }\n'
    )
    found = outcomes(cli("check", BROKEN, *ONLY, "--only", "at_most_one_track", "--json"))
    assert found["survives_later_miss"]["status"] == "expected"
    assert found["survives_later_miss"]["reason"] == "as upstream"
    own = found["at_most_one_track"]
    assert (own["status"], own["severity"]) == ("failed", "warning")
    assert "results.ids" in cli("replay", own["case"], BROKEN, status=1).stdout
    assert "The gimbal follows one thing." in cli("check", "--list").stdout


def test_a_recording_is_shrunk(cli):
    rows = [
        (frame, -1, 150 * k + frame, 100 + 7 * k, 40, 0 if (frame, k) == (140, 5) else 90, 0.9)
        for frame in range(1, 201)
        for k in range(12)
    ]
    np.savetxt("det.txt", rows, fmt="%g", delimiter=",")
    tracker = "tests.harness.check.zoo:ExitsOnFlatBox"
    found = outcomes(cli("check", tracker, "--from", "det.txt", "--json", status=1))
    crash = found["no_crash_on_degenerate_input"]
    assert (crash["objects"], crash["frame"]) == (1, 1)
    assert found["survives_later_miss"]["status"] == "skipped"
    cli("replay", crash["case"], tracker, status=1)


def test_the_result_depends_on_the_seed_alone_and_survives_json():
    def check():
        only = ["row_order_is_irrelevant"]
        return check_tracker(
            "tests.harness.check.zoo:FirstComeFirstServed", seed=3, only=only
        ).as_dict()

    stored = json.loads(json.dumps(first := check(), allow_nan=False))
    assert first == check()
    assert CheckResult.from_dict(stored).as_dict() == first
    assert not CheckResult.from_dict(stored).ok


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("framerate = 30", "no setting framerate"),
        ("score_range = [1, 0]", "lowest score"),
        ("expected_failures = { no_crash = ' ' }", "expected_failures.no_crash"),
        ("expected_failures = { no_crush = 'typo' }", "did you mean no_crash"),
        ("invariants = ['os:getcwd']", "not an invariant"),
    ],
)
def test_bad_declarations_are_explained(cli, table, words):
    Path("pyproject.toml").write_text(f"[tool.trackproof]\n{table}\n")
    assert words in cli("check", SOUND, status=2).output


def test_declarations_come_from_the_nearest_project(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "pyproject.toml").write_text('[tool.trackproof]\ngeometry = "Point"\n')
    assert Declarations.find(tmp_path / "src").geometry == "point"
    with pytest.raises(InputError, match="quick, default, thorough"):
        check_tracker(SOUND, effort="hard")


@pytest.mark.parametrize("content", ["{", "[]", '{"format": "trackproof-case", "version": 1}'])
def test_a_damaged_case_is_bad_input(cli, content):
    Path("case.json").write_text(content)
    assert "case.json" in cli("replay", "case.json", SOUND, status=2).output


def test_the_page_never_replaces_another_file(cli):
    Path("check.html").write_text("mine")
    cli("check", SOUND, "-o", ".", status=2)
    assert Path("check.html").read_text() == "mine"


def test_only_takes_a_file_and_replay_asks_for_it(cli):
    Path("own.py").write_text(OWN)
    (found,) = outcomes(cli("check", SOUND, "--only", "own.py", "--json")).values()
    assert (found["name"], found["status"]) == ("at_most_one_track", "failed")
    assert "add --invariants FILE" in cli("replay", found["case"], SOUND, status=2).output


def test_quitting_the_debugger_is_no_failure_of_ours(cli, monkeypatch):
    def quit_at_once():
        raise BdbQuit

    (found,) = outcomes(cli("check", BROKEN, *ONLY, "--json", status=1)).values()
    monkeypatch.setattr(sys, "breakpointhook", quit_at_once)
    assert "Traceback" not in cli("replay", found["case"], BROKEN, "--pdb", status=130).output


@pytest.mark.parametrize("words", [["ab.js"], ["node ab.js"], ["exec:node", "ab.js"]], ids=str)
def test_a_program_that_is_named_wrongly_is_told_how(cli, words):
    Path("ab.js").touch()
    assert '"exec:node tracker.js"' in cli("check", *words, status=2).output
