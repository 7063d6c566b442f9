import re
import subprocess
import sys
from pathlib import Path

import pytest

import trackproof


def test_the_api_page_lists_each_public_name_once():
    page = (Path(__file__).parents[1] / "docs/api.md").read_text()
    table = "".join(re.findall(r"^\|.*", page, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(trackproof.__all__)


def test_each_public_name_loads_and_has_a_docstring():
    for name in trackproof.__all__:
        found = getattr(trackproof, name)
        assert found.__name__ == name
        assert found.__doc__, name


@pytest.mark.parametrize("module", ["trackproof", "trackproof.pytest_plugin"])
def test_importing_loads_no_heavy_library(module):
    """pytest imports the plugin in every project that has trackproof installed."""
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert module in loaded
    assert not {"hypothesis", "numba", "pandas"} & set(loaded)


@pytest.mark.parametrize("group", [[], ["bench"]])
def test_listing_the_commands_loads_no_heavy_library(group):
    command = [sys.executable, "-X", "importtime", "-m", "trackproof", *group, "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(report.split())
    assert "click" in loaded
    assert not {"numpy", "pydantic"} & loaded
