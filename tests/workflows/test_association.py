import json

import pytest

from trackproof import TrackerSpec, score_association

TWO_WALKERS = "".join(
    f"{frame},{walker},{walker * 300 + 2 * frame},50,40,100,1,1,1\n"
    for frame in range(1, 6)
    for walker in (1, 2)
)


def test_the_command_prints_tables_json_and_frames(cli, tmp_path):
    (tmp_path / "street.txt").write_text(TWO_WALKERS)
    assert "took its own object" in cli("clavia", "sort", "street.txt").stdout
    scores = json.loads(cli("clavia", "sort", "street.txt", "--json").stdout)
    assert scores["combined"] == scores["sequences"]["street"]
    assert (scores["view"], scores["combined"]["TP"], scores["combined"]["F1"]) == ("all", 10, 1)
    lines = cli("clavia", "sort", "street.txt", "--by-frame").stdout.splitlines()
    assert lines[:2] == ["sequence,frame,TP,TN,FP,FN", "street,1,2,0,0,0"]


def test_a_tracker_of_another_geometry_is_refused(cli, tmp_path):
    (tmp_path / "street.txt").write_text(TWO_WALKERS)
    assert "same geometry" in cli("clavia", "ab3dmot", "street.txt", status=2).stderr


@pytest.mark.parametrize("category", ["car", "pedestrian", "cyclist"])
def test_ab3dmot_on_kitti_gives_the_reference_counts(cli, fixtures, category):
    expected = json.loads((fixtures / "expected/kitti-clavia.json").read_text())["defaults"][
        category
    ]
    printed = cli("clavia", "ab3dmot", fixtures / "data/kitti", "--class", category, "--json")
    scores = json.loads(printed.stdout)
    assert {
        name: {key: counts[key.upper()] for key in ("tp", "tn", "fp", "fn")}
        for name, counts in scores["sequences"].items()
    } == expected["per_sequence"]
    assert scores["combined"]["cases"] == expected["cases"]
    assert scores["combined"]["F1"] == pytest.approx(expected["f1"], abs=1e-15)


def test_never_matching_fools_f1_but_not_strict_f1(fixtures):
    lazy = TrackerSpec("ab3dmot", {"threshold": 2, "max_age": 1})
    scores = score_association(lazy, fixtures / "data/kitti", class_name="pedestrian").combined
    assert (scores.as_dict()["F1"], scores.cases) == (1, {1: 11470})
    assert scores.f1_strict < 0.05


def test_strict_f1_prefers_a_tracker_with_memory_on_real_detections(fixtures):
    data = fixtures / "data/MOT17/train"
    sound, forgetful = (
        score_association(TrackerSpec("bytetrack", {"max_age": age}), data, detections=data)
        for age in (30, 0)
    )
    assert sound.combined.as_dict()["F1"] < forgetful.combined.as_dict()["F1"]
    assert sound.combined.f1_strict > forgetful.combined.f1_strict
