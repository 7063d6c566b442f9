"""The manual's example, from the command line and under pytest."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs/requirements.md").read_text()
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
SLUGGISH = ["kinematic", "--set", "process_std=1"]


def test_a_broken_requirement_is_listed_found_drawn_and_replayed(cli, visit):
    Path("braking.py").write_text(EXAMPLE)
    own = ["--invariants", "braking.py"]
    assert "The planner brakes on this track." in cli("check", "--list", *own).output
    options = [*own, "--only", "cut_in_is_followed", "--effort", "quick", "--json"]
    (found,) = json.loads(cli("check", *SLUGGISH, *options, status=1).stdout)["invariants"]
    assert found["parameters"].keys() == {"speed", "ahead", "misses"}
    assert found["margin"] < 0 < found["failure_rate"]["low"] < found["failure_rate"]["estimate"]

    page = visit(Path("trackproof-check/check.html").resolve())
    text = page.inner_text("body")
    for words in ("car.velocity_error(after=1)", "Play the scene", "Margin by speed"):
        assert words in text
    command = shlex.split(re.search(r"trackproof (replay .*)", text)[1])
    (again,) = json.loads(cli(*command, "--json", status=1).stdout)["invariants"]
    assert (again["parameters"], again["margin"]) == (found["parameters"], found["margin"])
    passed = cli("replay", found["case"], "kinematic", *own).output
    assert "holds" in passed
    assert "car.velocity_error(after=1) has a margin of 0." in passed


def test_a_requirement_is_a_test(tmp_path):
    (tmp_path / "test_braking.py").write_text(
        f"{EXAMPLE}\n"
        "from trackproof.pytest_plugin import invariant_tests\n"
        "tracker = trackproof.TrackerSpec('kinematic', {'min_score': 2})\n"
        "test_it = invariant_tests(tracker, invariants=[cut_in_is_followed], profile='quick')\n"
    )
    command = [sys.executable, "-m", "pytest", "-k", "cut_in"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FAILED test_braking.py::test_it[cut_in_is_followed]" in output
    assert "No track is ever reported on car" in output
    assert "test_braking.py:cut_in_is_followed" in output
