import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.harness.stress.support import MISSES, small, write_tracker
from tests.reporting.names import CONTROL, MARKUP
from tests.reporting.pages import hidden_sideways
from trackproof.harness.check.api import check_tracker
from trackproof.harness.compare.api import compare
from trackproof.harness.compare.report import comparison_report, write_comparison_report
from trackproof.harness.stress.exports import stress_junit, stress_rows
from trackproof.harness.stress.figures import beside_references, curves
from trackproof.harness.stress.findings import leader, tracker_findings, verdicts
from trackproof.harness.stress.report import stress_report, write_stress_report
from trackproof.trackers.loading import TrackerSpec

FILES = ["junit.xml", "report.html", "rows.csv", "summary.md"]
FORGETFUL = TrackerSpec("bytetrack", {"max_age": 1})
CLUTTER = {"name": "clutter", "values": [0.01, 8]}
LIMITS = [{"above": 0.99, "axis": "misses"}, {"metric": "HOTA", "above": 0.1}]
CLEAN = {"detector": "perfect", "seeds": 6, "frames": 60}


@pytest.fixture(scope="module")
def two():
    axes = [MISSES, {"name": "speed", "values": [1.1]}]
    pairs = [("misses", "speed")]
    return small("bytetrack", FORGETFUL, axes=axes, pairs=pairs, limits=LIMITS, **CLEAN)


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """A tracker that raises in a crowd: in the sweep of clutter, and in an invariant."""
    spec = TrackerSpec(write_tracker(tmp_path_factory.mktemp("tracker")), {"fate": "raise"})
    results = small(spec, axes=[CLUTTER, MISSES], pairs=[("clutter", "misses")], **CLEAN)
    checked = check_tracker(spec, only=["no_crash", "ids_are_unique"])
    return results.but(trackers=[results.trackers[0].but(invariants=checked.as_dict())])


def sentences(results, index=0):
    found = tracker_findings(results, results.trackers[index])
    return [f"{finding.text} {finding.detail}" for finding in found]


def renamed(results, name):
    """With ``name`` wherever a user's words can be."""
    trackers = [
        each.but(
            name=f"{name}{index}",
            arguments=[name],
            moments=[clip.but(sequence=name) for clip in each.moments],
        )
        for index, each in enumerate(results.trackers)
    ]
    axes = {key: axis.but(label=name, unit=name) for key, axis in results.axes.items()}
    return results.but(trackers=trackers, axes=axes, scenes=name, detector=name)


def test_the_sentences_name_the_weakness_and_its_cause(two):
    limit, weakest = sentences(two, 1)
    assert limit.startswith("It breaks the limit “HOTA stays above 0.99")
    assert weakest.startswith("It is weakest under missed detections. At 20% missed in all")
    assert "deleted too soon" in weakest
    assert [each.text.partition(" and ")[2] for each in verdicts(two)] == [
        "is weakest under missed detections.",
        "",
    ]


def test_holding_by_association_alone_is_not_praised():
    drift = {"name": "drift", "values": [0.2]}
    results = small("bytetrack", axes=[drift], breaking={"metric": "F1_strict"}, **CLEAN)
    assert "only HOTA falls" in stress_report(results).markdown()


def test_a_leader_is_named_only_where_its_lead_is_clear():
    results = small("bytetrack", TrackerSpec("sort", {"min_iou": 0.9}), axes=[])
    assert leader(results)[0].text.startswith("bytetrack has the best HOTA")
    twins = results.but(trackers=[results.trackers[0].but(name=name) for name in "ab"])
    assert leader(twins)[0].text.startswith("No tracker is clearly ahead")


def test_a_tracker_that_never_works_is_not_praised():
    results = small(TrackerSpec("sort", {"min_iou": 0.999}), axes=[{"name": "speed"}])
    assert sentences(results)[0].startswith("It trails the reference before any fault")
    assert "no weakness" not in stress_report(results).terminal()


def test_a_tracker_that_reports_nothing_is_not_praised_for_swapping_nothing():
    results = small(TrackerSpec("sort", {"min_score": 9}), swap=True, effort="quick")
    assert results.trackers[0].swap_scenes
    assert not any("swapped" in x.text for x in tracker_findings(results, results.trackers[0]))


def test_failed_runs_are_told_in_every_format(failing):
    count = len(failing.trackers[0].failed_cells)
    runs, invariant = sentences(failing)[:2]
    assert re.match(rf"{count} of its \d+ runs gave no result. It raised .*too many", runs)
    assert invariant.startswith("It fails 1 check: no_crash.")
    on_axis = len(failing.curve(failing.trackers[0], "clutter")[-1].failures)
    assert f"failed {on_axis} runs" in curves(failing, "clutter", ("HOTA",)).caption
    rows = pd.DataFrame(stress_rows(failing))
    assert (rows.status == "error").sum() == rows.HOTA.isna().sum() == count
    tests = ElementTree.fromstring(stress_junit(failing))
    verdicts = {case.get("name"): [each.tag for each in case] for case in tests.iter("testcase")}
    assert verdicts["no_crash"] == ["failure"]
    assert verdicts["clutter"] == ["error"]
    assert verdicts["ids_are_unique"] == verdicts["misses"] == []
    assert (tests.get("failures"), tests.get("errors")) == ("1", "2")


def test_the_rows_give_back_the_means(two, tmp_path):
    write_stress_report(two, tmp_path)
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert len(rows) == 2 * len(two.conditions) * len(two.seeds)
    means = rows.groupby(["tracker", "level_misses", "level_speed"]).HOTA.mean()
    for tracker in two.trackers:
        expected = tracker.outcomes["misses=0.6"].estimates["HOTA"].mean
        assert means[tracker.name, 0.6, 1] == pytest.approx(expected, abs=1e-4)


def test_motion_is_shown_only_for_a_tracker_that_estimates_it(two, visit, tmp_path):
    assert "NEES" not in stress_report(two).terminal()
    results = small(
        "kinematic", axes=[{"name": "manoeuvre", "values": [4]}], detector="mot17-frcnn"
    )
    tab = visit(write_stress_report(results, tmp_path))
    tabs = tab.locator(".tabs button").all_text_contents()
    assert {"Velocity error", "Lag in a manoeuvre", "NEES"} <= set(tabs)


def test_a_chosen_detector_is_marked_on_its_curves():
    results = small("sort", axes=["detector_noise"], detector="mot17-frcnn")
    marks = curves(results, "detector_noise", ("HOTA",)).marks
    assert ("your detector", 1) in [(mark.label, mark.x) for mark in marks]


def test_the_command_rebuilds_the_same_bytes_from_the_results_alone(cli, tmp_path, failing):
    write_stress_report(failing, tmp_path / "first")
    failing.save(tmp_path / "second/results.json")
    assert "runs gave no result" in cli("report", "second/results.json").output
    for name in FILES:
        assert Path("second", name).read_bytes() == Path("first", name).read_bytes()


def test_the_command_writes_nothing_if_a_file_is_in_the_way(cli, tmp_path, two):
    two.save(tmp_path / "results.json")
    Path("junit.xml").write_text("<testsuites/>")
    assert "junit.xml is there already" in cli("report", ".", status=2).output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["junit.xml", "results.json"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda results: results["trackers"].clear(),
        lambda results: results["trackers"][0]["outcomes"].pop("misses=0.6"),
        lambda results: results["trackers"][0].update(invariants={"tracker": 1}),
        lambda results: results.pop("format"),
    ],
)
def test_damaged_results_are_refused_by_name(cli, tmp_path, two, damage):
    two.save(tmp_path / "results.json")
    content = json.loads(Path("results.json").read_text())
    damage(content)
    Path("results.json").write_text(json.dumps(content))
    assert "results.json" in cli("report", "results.json", status=2).output


def test_a_finding_leads_to_a_chart_with_the_same_numbers(two, visit, tmp_path):
    tab = visit(write_stress_report(two, tmp_path))
    finding = tab.locator(".card li", has_text="It is weakest under")
    finding.locator("a").click()
    chart = tab.locator(finding.locator("a").get_attribute("href"))
    chart.wait_for()
    numbers = re.search(r"At .* perfect association\.", finding.text_content())[0]
    assert numbers in chart.locator("figcaption").text_content()
    legend = chart.locator(".legend li").all_text_contents()
    assert legend == [two.trackers[1].name, "reference", "perfect association"]
    (weakness,) = two.trackers[1].weaknesses
    drawn = beside_references(two, two.trackers[1], weakness.axis)
    at = two.axes[weakness.axis].values.index(weakness.level)
    scores = weakness.score, weakness.reference, weakness.perfect
    assert tuple(series.values[at] for series in drawn.series) == scores
    assert drawn.x[at] == two.conditions[weakness.condition].measured["missed"]


@pytest.mark.parametrize("width", [1366, 390])
def test_the_first_screen_has_a_line_for_each_tracker(two, failing, visit, tmp_path, width):
    raises = two.trackers[0].but(name="raises", invariants=failing.trackers[0].invariants)
    three = two.but(trackers=[each.but(limits=[]) for each in (*two.trackers, raises)])
    tab = visit(write_stress_report(three, tmp_path), width)
    lines = tab.locator(".findings").first.locator("li").all()[:3]
    assert [" ".join(line.text_content().split()) for line in lines] == [
        "raises fails 1 check.",
        "bytetrack max_age=1 is weakest under missed detections.",
        "bytetrack shows no weakness of its own.",
    ]
    assert lines[-1].bounding_box()["y"] < 600
    assert hidden_sideways(tab) == []


@pytest.mark.parametrize("width", [1280, 390])
def test_the_first_screen_leads_to_the_evidence(visit, tmp_path, failing, width):
    tab = visit(write_stress_report(failing, tmp_path), width)
    for words in ("runs gave no result", "It fails 1 check"):
        assert tab.locator(".findings").get_by_text(words).bounding_box()["y"] < 700
    links = tab.eval_on_selector_all("a", "links => links.map((link) => link.hash)")
    assert [link for link in set(links) if tab.locator(link).count() != 1] == []


@pytest.mark.parametrize(("name", "width"), [(MARKUP, 1280), (CONTROL, 390)], ids=["tags", "long"])
def test_hostile_names_stay_text(visit, tmp_path, two, name, width):
    results = renamed(two, name)
    tab = visit(write_stress_report(results, tmp_path), width)
    assert name[:6] in tab.locator("h1").text_content()
    assert tab.locator("img:not([src^='data:'])").count() == 0
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert suite.get("name").startswith(name[:6])
    assert not pd.read_csv(tmp_path / "rows.csv").tracker.str.startswith("=").any()
    assert stress_report(results).terminal().replace("\n", "").isprintable()
    prose = stress_report(results).markdown().partition("```")[0]
    assert not re.search(r"(?<!\\)[<\[`$]|^# ", prose, re.MULTILINE)


def test_a_newly_failing_invariant_is_shown_with_its_case(failing, visit, tmp_path):
    mine = failing.trackers[0]
    passed = [each | {"status": "passed", "case": None} for each in mine.invariants["invariants"]]
    before = failing.but(trackers=[mine.but(invariants=mine.invariants | {"invariants": passed})])
    comparison = compare(before, failing, workers=0)
    assert "It newly fails the invariant no_crash" in comparison_report(comparison).terminal()
    tab = visit(write_comparison_report(comparison, tmp_path))
    assert tab.locator(".card", has_text="no_crash").locator(".picture").count() == 1
