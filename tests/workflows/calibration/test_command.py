import json
from pathlib import Path

import pytest

from trackproof.simulator.detector import load_detector


def test_the_file_and_page_are_written_and_the_file_drives_a_simulation(cli):
    cli("simulate", "crowd", "--detector", "perfect", "--set", "misses.rate=0.3", "-o", "data")
    printed = json.loads(cli("calibrate", "data", "data", "-o", "<b>.toml", "--json").stdout)
    assert printed == load_detector("<b>.toml").model_dump(mode="json")
    page = Path("<b>.html").read_text()
    assert "Calibration of &lt;b&gt;" in page
    assert "Misses by visibility" in page
    summary = json.loads(cli("simulate", "fitted", "--detector", "<b>.toml", "--json").stdout)
    assert summary["detections"] / summary["annotations"] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("name", ["pyproject.toml", "pyproject.html"])
def test_other_files_are_not_replaced(cli, name):
    cli("simulate", "crossing", "-o", "data")
    Path(name).write_text("mine = 1")
    assert name in cli("calibrate", "data", "data", "-o", "pyproject.toml", status=2).stderr
    assert [path.read_text() for path in Path().glob("pyproject.*")] == ["mine = 1"]
