import json

import pytest

from trackproof.benchmarks.mot17.ladder import RUNGS


@pytest.fixture
def mini(fixtures):
    return fixtures / "data/MOT17-mini"


def test_the_ladder_runs_from_pixels(cli, fixtures, mini, tmp_path):
    models = fixtures / "models"
    options = ["--model", models / "yolov8n_dequantized.pt", "--size", 320, "--size", 480]
    options += ["--osnet", models / "osnet_x0_25_market1501.onnx", "--resnet", "resnet18"]
    options += ["--detections", mini, "--sequences", "MOT17-05,MOT17-09", "--trials", 2]
    study = json.loads(cli("bench", "mot17", mini, *options, "--json").stdout)
    assert (list(study["settings"]), study["not_run"]) == (list(RUNGS), {})
    assert study["inputs"]["warps"] == "estimated"
    assert [each["backbone"]["size"] for each in study["precisions"]] == [320, 480, None]
    assert min(each["ap50"] for each in study["precisions"]) > 0.5
    assert len(study["cells"]) == 2 * 2 * 3 * len(RUNGS)
    defaults = [each for each in study["pooled"] if each["on"] == "all" and not each["tuned"]]
    assert min(each["figures"]["plain"]["HOTA"] for each in defaults) > 0.1
    assert (tmp_path / "trackproof-mot17/figures/ap-by-size.svg").is_file()


def test_every_runtime_keeps_the_detectors_precision(cli, fixtures, mini, tmp_path):
    options = ["--model", fixtures / "models/yolov8n_dequantized.pt", "--size", 320]
    options += ["--frames", 8, "--threads", 1, "--sequences", "MOT17-05,MOT17-09,MOT17-11"]
    study = json.loads(cli("bench", "edge", mini, *options, "--json").stdout)
    assert list(study["timed"]) == ["MOT17-09-FRCNN", "MOT17-11-FRCNN"]
    for name, frames in study["calibration"].items():
        assert set(frames).isdisjoint(study["timed"][name])
    pytorch, plain, square, *quantised = study["measurements"]
    assert pytorch["input_shape"] == plain["input_shape"] == [192, 320]
    assert square["input_shape"] == [320, 320]
    assert plain["detections"] == pytorch["detections"]
    assert plain["ap"] == pytest.approx(pytorch["ap"], abs=0.002)
    assert plain["peak_memory"] < pytorch["peak_memory"]
    for each in quantised:
        assert each["ap50"] > 0.9 * pytorch["ap50"] > 0.2
        assert each["file_size"] < plain["file_size"] / 3

    cli("report", "trackproof-edge", "-o", "again")
    first, second = (tmp_path / name / "tables.md" for name in ("trackproof-edge", "again"))
    assert first.read_text() == second.read_text()
