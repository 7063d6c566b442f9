import subprocess
import sys
from pathlib import Path

SUITE = """
from tests.harness.check.zoo import RemovedButMatchable
from trackproof import Declarations
from trackproof.pytest_plugin import invariant_tests

class Mine(RemovedButMatchable):
    pass

known = Declarations(expected_failures={"survives_gap_again": "to be mended"})
test_mine = invariant_tests(lambda: Mine(max_age=3), declared=known)
"""


def test_each_invariant_is_a_test(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    options = [
        "-rA",
        "--trackproof-profile=quick",
        "-k",
        "survives or yaw",
        "--import-mode=importlib",
    ]
    root = f"pythonpath={Path(__file__).parents[3]}"
    command = [sys.executable, "-m", "pytest", *options, "-o", root]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FAILED test_suite.py::test_mine[survives_later_miss]" in output
    assert "XFAIL test_suite.py::test_mine[survives_gap_again] - to be mended" in output
    assert "PASSED test_suite.py::test_mine[survives_shorter_gap]" in output
    assert "only cuboids have a yaw" in output
    assert "Track 1 survives a gap of 3 frames" in output
    assert len(list(tmp_path.glob("trackproof-check/*/survives_later_miss-*"))) == 2


def test_the_plugin_loads_nothing_heavy():
    code = "import sys, trackproof.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "pandas", "pydantic", "hypothesis"} & {*loaded}
