import json

import pytest

from trackproof import evaluate, track_dataset


@pytest.mark.parametrize(
    ("tracker", "geometry"),
    [("bytetrack", "box"), ("deepsort", "box"), ("ab3dmot", "cuboid"), ("kinematic", "point")],
)
def test_simulate_track_and_eval_chain_up(cli, tracker, geometry):
    scene = ["highway", "--set", f"geometry={geometry}", "--set", "duration=2"]
    cli("simulate", *scene, "--set", "distinctness=1", "--detector", "perfect", "-o", "data")
    (summary,) = json.loads(cli("track", tracker, "data", "-o", "out", "--json").stdout)[
        "sequences"
    ].values()
    assert summary["tracks"] > 3
    assert json.loads(cli("eval", "data", "out", "--json").stdout)["combined"]["IDF1"] > 0.9


def test_results_never_replace_the_detections(cli, tmp_path):
    (tmp_path / "det.txt").write_text(rows := "1,-1,10,10,40,100,0.9\n2,-1,12,10,40,100,0.9\n")
    cli("track", "sort", "det.txt", "-o", "det.txt", status=2)
    assert (tmp_path / "det.txt").read_text() == rows


def hota(fixtures, tracker, **options):
    data = fixtures / "data/MOT17/train"
    results = [run.results for run in track_dataset(tracker, data, **options)]
    return evaluate(data, results, sequences=options.get("sequences")).combined["HOTA"]


@pytest.mark.parametrize(("tracker", "least"), [("bytetrack", 0.472), ("sort", 0.445)])
def test_hota_on_mot17_is_that_of_other_implementations(fixtures, tracker, least):
    assert hota(fixtures, tracker) >= least


def test_camera_warps_help_on_the_moving_sequences(fixtures):
    moving = "MOT17-05,MOT17-10,MOT17-11,MOT17-13"
    warps = fixtures / "data/MOT17/camera-motion"
    compensated = hota(fixtures, "botsort", sequences=moving, camera_motion=warps)
    assert compensated > hota(fixtures, "botsort", sequences=moving) + 0.01
