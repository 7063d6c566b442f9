import json
import shutil
from pathlib import Path

import pytest

import trackproof


@pytest.fixture
def compared(cli):
    cli("simulate", "crowd", "--detector", "mot17-frcnn", "--count", 2, "-o", "data")
    cli("track", "bytetrack", "data", "-o", "old")
    cli("track", "bytetrack", "data", "--set", "max_age=0", "-o", "new")

    def run(*arguments, status):
        result = cli("compare", *arguments, "--workers", 0, "--json", status=status)
        return json.loads(result.stdout) if result.stdout else result.output

    return run


def test_two_outputs_get_the_figures_of_eval_and_a_scene_with_both(compared):
    found = compared("old", "new", "--data", "data", status=1)
    hota = found["changes"][0]
    for folder, key in (("old", "baseline"), ("new", "candidate")):
        expected = trackproof.evaluate("data", folder).combined["HOTA"]
        assert hota[key] == pytest.approx(expected, abs=1e-6)
    assert (found["verdict"], found["origin"]) == ("worse", "annotated")
    assert found["partings"][0]["baseline"]["tracks"] != found["partings"][0]["candidate"]["tracks"]
    assert compared("new", "old", "--data", "data", status=0)["verdict"] == "better"


def test_a_tracker_is_the_same_as_its_own_output(compared):
    found = compared("old", "bytetrack", "--data", "data", "--detections", "data", status=0)
    assert found["verdict"] == "same"
    assert [side["seconds_a_frame"] is None for side in found["sides"]] == [True, False]


def test_without_annotations_the_truth_is_inferred_and_the_result_says_so(compared):
    found = compared("old", "new", "--detections", "data", status=1)
    assert found["origin"] == "inferred"
    assert "not annotated" in Path("trackproof-compare/summary.md").read_text()


def test_an_output_of_other_footage_is_refused(cli, compared):
    cli("simulate", "crowd", "--seed", 9, "-o", "other")
    theirs = next(Path("old").glob("*.txt"))
    assert "same footage" in compared(theirs, "bytetrack", "--detections", "other", status=2)
    assert "same footage" in cli("explain", theirs, "--detections", "other", status=2).output


def test_what_outputs_cannot_do_is_refused(compared):
    assert "--data" in compared("old", "new", status=2)
    assert "--detections" in compared("old", "sort", "--data", "data", status=2)
    assert "does not exist" in compared("old", "mine/out.txt", "--data", "data", status=2)
    first, second = sorted(Path("new").glob("*.txt"))
    shutil.copy(first, first.name)
    assert "has no tracks for" in compared("old", first.name, "--data", "data", status=2)
    assert "has no tracks for" in compared(first.name, "old", "--data", "data", status=2)
    second.unlink()
    assert second.stem in compared("old", "new", "--data", "data", status=2)
