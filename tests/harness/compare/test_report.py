import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.harness.compare.test_verdict import judged, lap
from tests.harness.stress.support import MISSES, SMALL
from trackproof.harness.compare.api import compare
from trackproof.harness.compare.report import comparison_report, write_comparison_report
from trackproof.trackers.loading import TrackerSpec


@pytest.fixture(scope="module")
def regression():
    forgetful = TrackerSpec("bytetrack", {"max_age": 1})
    return compare("bytetrack", forgetful, **SMALL | {"detector": "perfect", "axes": [MISSES]})


def words(comparison):
    return " ".join(comparison_report(comparison).terminal().split())


def test_a_regression_is_told_with_its_fault_scene_and_time(regression, visit, tmp_path):
    text = words(regression)
    assert text.startswith("The candidate is worse")
    assert "It loses under missed detections" in text
    assert "Time for a frame: baseline 0." in text
    tab = visit(write_comparison_report(regression, tmp_path), 390)
    old, new = tab.locator(".together").first.locator(".player").all()
    assert len(set(old.locator(".lane .taken").evaluate_all("s => s.map((b) => b.title)"))) == 1
    assert len(set(new.locator(".lane .taken").evaluate_all("s => s.map((b) => b.title)"))) > 1
    failures = ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures")
    assert int(failures) == 1 + len(regression.regressions) > 1


@pytest.mark.parametrize(
    ("operating", "label"),
    [
        (lap(-0.3, 0.05), "a loss that does not count"),
        (lap(-0.1, 0.2), "no clear change"),
        (lap(-1.2, 0.9), "worse here"),
        (lap(-0.3, 0.9), "too unsure"),
    ],
)
def test_a_label_agrees_with_its_interval(operating, label):
    assert f"HOTA {label} " in words(judged(operating))


def test_an_undecided_comparison_is_no_pass_in_junit_and_can_be_rebuilt(cli):
    judged(lap(-0.3, 0.9)).save(Path("comparison.json"))
    stored = json.loads(Path("comparison.json").read_text())
    Path("comparison.json").write_text(json.dumps(stored, sort_keys=True))
    assert cli("report", "comparison.json").output.startswith("Undecided")
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"
