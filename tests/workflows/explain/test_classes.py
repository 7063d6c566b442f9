"""An output may have classes that the detections were never asked for."""

import json

import pytest

from tests.workflows.explain.scenes import seen, walkers
from trackproof import write_dataset
from trackproof.formats.writing import write_detections

PEOPLE = walkers().select(walkers().ids < 4)


def write_output(path, labels, column="class"):
    """Three walkers are people, and the other two are what ``labels`` go on to say."""
    truth = walkers()
    rows = zip(truth.frames, truth.ids, truth.boxes, strict=True)
    lines = [
        f"{frame},{identity},{','.join(map(str, box))},{labels[max(identity - 3, 0)]}"
        for frame, identity, box in rows
    ]
    path.write_text("\n".join([f"frame,id,x1,y1,x2,y2,{column}", *lines]))


@pytest.fixture
def people(cli):
    write_detections("found", [seen(PEOPLE).replace(class_names={0: "person"})])
    write_dataset("data", [PEOPLE])


@pytest.mark.parametrize("words", [[], ["--class", "person"], ["--data", "data"]])
@pytest.mark.parametrize(
    ("column", "labels"), [("class", [0, 2, 7]), ("class_name", ["person", "car", "truck"])]
)
def test_classes_that_were_not_detected_are_left_out(cli, people, tmp_path, words, column, labels):
    write_output(tmp_path / "out.csv", labels, column)
    notice = f"Left out 240 rows of the output with the class {labels[1]}, {labels[2]}"
    said = cli("explain", "out.csv", "--detections", "found", "--json", *words)
    assert notice in said.stderr
    assert json.loads(said.stdout)["HOTA"] > 0.95
    said = cli("compare", "out.csv", "sort", "--detections", "found", "--workers", 0, *words)
    assert notice in said.stderr
    assert "better" not in said.stdout.splitlines()[0]


@pytest.mark.parametrize("labels", [[1, 3, 8], [1, 0, 0]])
def test_numbers_that_are_not_the_detectors_are_refused(cli, people, tmp_path, labels):
    write_output(tmp_path / "out.csv", labels)
    words = ["explain", "out.csv", "--detections", "found", "--json"]
    assert "cannot be matched" in cli(*words, status=2).stderr
    assert json.loads(cli(*words, "--map-class", "1=person,0=car").stdout)["HOTA"] > 0.95


@pytest.mark.parametrize("classes", [["person", "--class", "car"], ["person,car"]])
@pytest.mark.parametrize(
    "words",
    [
        ["explain", "sort", "--detections", "found"],
        ["track", "sort", "found"],
        ["eval", "data", "data"],
        ["compare", "sort", "sort", "--detections", "found"],
    ],
)
def test_several_classes_are_refused_where_one_is_taken(cli, people, words, classes):
    assert "takes one class" in cli(*words, "--class", *classes, status=2).stderr


def test_a_lone_class_is_kept_whatever_its_number(cli, people, tmp_path):
    write_output(tmp_path / "out.csv", [1, 1, 1])
    assert "Left out" not in cli("explain", "out.csv", "--detections", "found").stderr


def test_a_class_that_was_asked_for_and_never_found_still_counts(cli, tmp_path):
    names, classes = {0: "person", 1: "bicycle", 2: "car"}, (PEOPLE.ids == 3).astype(int)
    write_detections("found", [seen(PEOPLE).replace(classes=classes, class_names=names)])
    write_output(tmp_path / "out.csv", [0, 2, 7])
    assert "class 7, since" in cli("explain", "out.csv", "--detections", "found").stderr
