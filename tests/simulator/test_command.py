import json
from pathlib import Path

import numpy as np
import pytest

from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER
from trackproof.formats.reading import read_detections, read_truth
from trackproof.simulator.datasets import simulate_dataset


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("geometry", list(Geometry))
def test_the_files_hold_the_truth_and_identified_detections(cli, geometry):
    arguments = ["simulate", "highway", "--geometry", geometry, "--seed", 4, "--set", "duration=3"]
    summary = json.loads(cli(*arguments, "-o", "first", "--json").stdout)
    [(truth, detections)] = simulate_dataset(
        "highway", None, {"geometry": geometry, "duration": 3}, [4]
    )
    [read], [found] = read_truth("first"), read_detections("first", identified=True)
    assert (summary["annotations"], summary["detections"]) == (len(read), len(found))
    assert read.boxes == pytest.approx(truth.boxes, abs=0.02)
    assert np.array_equal(found.ids, detections.ids)
    assert CLUTTER in found.ids
    cli(*arguments, "-o", "second")
    assert contents("first") == contents("second")


def test_set_reaches_the_scene_and_the_faults(cli):
    changes = ["--set", "frame_rate=10", "--set", "misses.rate=0.5", "--count", 2]
    result = cli("simulate", "crowd", "--detector", "perfect", *changes, "--json")
    summary = json.loads(result.stdout)
    assert summary["frames"] == 200
    assert summary["detections"] / summary["annotations"] == pytest.approx(0.5, abs=0.03)


def test_a_detector_brings_its_geometry_and_scene(cli):
    cli("simulate", "fitted", "--detector", "kitti-pointrcnn", "-o", "out")
    [truth] = read_truth("out")
    assert (truth.geometry, truth.frame_rate) == (Geometry.CUBOID, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "give one of"),
        (["missing.toml"], "missing.toml"),
        (["crowd", "--set", "misses.rat=1"], "no setting misses.rat"),
        (["crowd", "--set", "misses=0.1"], "misses.rate"),
        (["crowd", "--detector", "yolo"], "mot17-yolox"),
        (["crowd", "--detector", "mot17-yolox", "--geometry", "cuboid"], "gives box shapes"),
    ],
)
def test_bad_input_is_explained(cli, arguments, message):
    assert message in cli("simulate", *arguments, status=2).stderr
