import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.trackers.walkers import dancing, detections_of, straight, written
from trackproof import calibrate
from trackproof.simulator.detector import load_detector
from trackproof.workflows.calibration.report import calibration_report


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


def test_the_page_names_the_data_and_says_what_fits_and_what_does_not(cli):
    paths = straight(8, 300)
    truth = detections_of(paths, noise=0, name="yard")
    # Errors that change sides in every frame, as no fault of the simulator does.
    shaken = paths + 4 * (-1.0) ** np.arange(300)[:, None]
    report = calibration_report(calibrate(truth, detections_of(shaken, noise=2)))
    text = " ".join(report.terminal().split())
    assert "Fitted to yard" in text
    assert re.search(r"follows the real data in \d+ of \d+ statistics", text)
    assert re.search("Noise: it fits poorly in [^.]*position errors in time", text)
    assert "Misses: it fits poorly" not in text
    assert "Position errors in time (poor fit)" in report.html()


def test_detections_alone_are_fitted_and_the_file_says_so(cli, tmp_path):
    seen = np.random.default_rng(0).random((8, 300)) > 0.2
    path = written(tmp_path / "det.txt", detections_of(straight(8, 300), seen, noise=3))
    output = cli("calibrate", path).output
    assert "no labels" in output
    assert "undecided" not in output
    detector = load_detector("detector.toml")
    assert "without labels" in detector.credit
    assert detector.observed.misses == pytest.approx(0.2, abs=0.03)
    labelled = calibrate(detections_of(straight(8, 300), noise=0), path).detector
    assert detector.observed.noise == pytest.approx(labelled.observed.noise, rel=0.2)


def test_a_fit_to_tracks_that_are_in_doubt_is_undecided(cli, tmp_path):
    path = written(tmp_path / "det.txt", detections_of(dancing()))
    assert "undecided" in cli("calibrate", path).output
    assert "cannot be trusted" in load_detector("detector.toml").credit
