"""The public data sets, against their published sizes and a plain reading of their text."""

import numpy as np
import pytest

from trackproof.core.errors import InputError
from trackproof.formats.classes import benchmark_of
from trackproof.formats.pairing import read_detection_pairs, read_pairs
from trackproof.formats.reading import read_objects, read_results


@pytest.mark.parametrize(
    ("source", "class_name", "benchmark", "frames", "rows"),
    [
        ("MOT17", None, "mot17", 5316, 112_297),
        ("MOT20/train", None, "mot20", 429, 19_870),
        ("DanceTrack/val", None, None, 25_508, 225_148),
        ("kitti", None, "kitti", 8008, 30_601),
        ("kitti/training", "pedestrian", "kitti", 8008, 11_470),
        ("kitti/training/label_02", "cyclist", "kitti", 8008, 1938),
    ],
)
def test_objects(fixtures, source, class_name, benchmark, frames, rows):
    objects = read_objects(fixtures / "data" / source, class_name)
    assert (sum(each.length for each in objects), sum(map(len, objects))) == (frames, rows)
    assert benchmark_of(objects[0]) == benchmark


def test_results_equal_pythons_floats(fixtures):
    path = fixtures / "data/MOT17/results/mpntrack/MOT17-02-FRCNN.txt"
    rows = np.array([list(map(float, line.split(","))) for line in path.read_text().split()])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    rows[:, 4:6] += rows[:, 2:4]
    np.testing.assert_array_equal(read_results(path)[0].boxes, rows[:, 2:6])


@pytest.mark.parametrize(
    ("results", "count"),
    [("MOT17/results/botsort", 7), ("MOT15/results", 3), ("MOT20/results/mpntrack", 1)],
)
def test_real_results_raise_no_false_alarm(fixtures, results, count):
    data = fixtures / "data"
    assert len(read_pairs(data / results.split("/")[0], data / results)) == count


def test_a_real_tracker_counted_from_0_is_caught_without_a_frame_0(fixtures):
    truth = fixtures / "data/MOT17/train/MOT17-09-FRCNN"
    rows = np.loadtxt(fixtures / "data/MOT17/results/botsort/MOT17-09-FRCNN.txt", delimiter=",")
    rows = rows[(rows[:, 0] > 2) & (rows[:, 0] < 500)]
    assert len(read_pairs(truth, rows)[0][1]) == len(rows)
    rows[:, 0] -= 1
    with pytest.raises(InputError, match="as if numbered from 0; pass --offset 1 "):
        read_pairs(truth, rows)


def test_yolox_files_are_detections(fixtures):
    mot17 = fixtures / "data/MOT17"
    pairs = read_detection_pairs(mot17, mot17 / "detections/yolox", camera_motion=mot17)
    assert sum(len(found.warps) for _, found in pairs) == 5316
    with pytest.raises(InputError, match="these are detections"):
        read_pairs(mot17, mot17 / "detections/yolox")
