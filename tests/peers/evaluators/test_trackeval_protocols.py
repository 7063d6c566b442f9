"""Whole evaluations beside TrackEval's, from the same files."""

import numpy as np
import pytest
from trackeval.datasets import Kitti2DBox, MotChallenge2DBox
from trackeval.metrics import CLEAR, HOTA, Identity

from trackproof.workflows.evaluation.api import evaluate

QUIET = {"PRINT_CONFIG": False}


def assert_agree(dataset, class_name, found):
    data = {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("out", name), class_name)
        for name in dataset.seq_list
    }
    for metric in (HOTA(), CLEAR(dict(QUIET)), Identity(dict(QUIET))):
        expected = {name: metric.eval_sequence(each) for name, each in data.items()}
        combined = metric.combine_sequences(expected)
        keys = [key for key in metric.fields if key in found.combined]
        assert set(keys) >= set(metric.summary_fields)
        for name, figures in [*expected.items(), (None, combined)]:
            ours = found.sequences.get(name, found.combined)
            assert [ours[key] for key in keys] == pytest.approx(
                [np.mean(figures[key]) for key in keys], abs=1e-10, rel=0
            ), name


def spoilt(frames, ids, boxes, rng):
    """The rows that a poor tracker keeps, with its IDs and its four box columns."""
    kept = np.flatnonzero(rng.random(len(ids)) < 0.9)
    tracks = ids + 1000 * ((frames + 13 * ids) // 150)
    scale = np.abs(boxes[:, [2]] - boxes[:, [0]]).clip(max=60) / 12
    return kept, tracks, (boxes + rng.normal(size=boxes.shape) * scale).round(2)


def write_mot_results(truth, names, folder):
    folder.mkdir()
    for name in names:
        table = np.loadtxt(truth / name / "gt/gt.txt", delimiter=",")
        kept, table[:, 1], table[:, 2:6] = spoilt(
            *table[:, :2].T, table[:, 2:6], np.random.default_rng(0)
        )
        table[:, 4:6] = table[:, 4:6].clip(min=1)
        np.savetxt(folder / f"{name}.txt", table[kept, :7], "%.10g", ",")


@pytest.mark.parametrize(
    ("folder", "pattern", "benchmark", "protocol"),
    [
        ("DanceTrack/val", "*", "MOT17", "plain"),
        ("MOT17/train", "MOT17-0[25]*", "MOT17", "mot17"),
        ("MOT20/train", "*", "MOT20", "mot20"),
    ],
)
def test_motchallenge_folders(fixtures, tmp_path, folder, pattern, benchmark, protocol):
    truth = fixtures / "data" / folder
    names = sorted(each.name for each in truth.glob(pattern))
    write_mot_results(truth, names, tmp_path / "out")
    dataset = MotChallenge2DBox(
        {
            "GT_FOLDER": str(truth),
            "TRACKERS_FOLDER": str(tmp_path),
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": dict.fromkeys(names),
            "BENCHMARK": benchmark,
            **QUIET,
        }
    )
    found = evaluate(truth, tmp_path / "out", sequences=names)
    assert found.protocol == protocol
    assert_agree(dataset, "pedestrian", found)


@pytest.mark.parametrize("class_name", ["car", "pedestrian"])
def test_kitti_2d(fixtures, tmp_path, class_name):
    labels = fixtures / "data/kitti/training/label_02"
    (tmp_path / "label_02").symlink_to(labels)
    (tmp_path / "out").mkdir()
    rng, seqmap = np.random.default_rng(0), []
    for path in sorted(labels.glob("*.txt")):
        table = np.loadtxt(path, str)
        frames, ids = table[:, :2].astype(int).T
        # Every label becomes a track, DontCare regions too, and many of the class in question.
        ids = np.where(ids < 0, 10**6 + np.arange(len(ids)) % 50, ids)
        kept, tracks, boxes = spoilt(frames, ids, table[:, 6:10].astype(float), rng)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
        types = np.where(ids % 3 == 0, table[:, 2], class_name.title())
        types[types == "DontCare"] = "Car"
        lines = (
            f"{frames[row]} {tracks[row]} {types[row]} -1 -1 -10 {' '.join(map(str, boxes[row]))} "
            "-1 -1 -1 -1000 -1000 -1000 -10 1\n"
            for row in kept
        )
        (tmp_path / "out" / path.name).write_text("".join(lines))
        seqmap.append(f"{path.stem} empty 000000 {frames.max() + 1:06}\n")
    (tmp_path / "evaluate_tracking.seqmap.training").write_text("".join(seqmap))
    dataset = Kitti2DBox(
        {
            "GT_FOLDER": str(tmp_path),
            "TRACKERS_FOLDER": str(tmp_path),
            "TRACKERS_TO_EVAL": ["out"],
            "TRACKER_SUB_FOLDER": "",
            **QUIET,
        }
    )
    found = evaluate(labels, tmp_path / "out", class_name=class_name)
    assert found.protocol == "kitti-2d"
    assert len(found.combined["removed"]["results"]) >= 3
    assert_agree(dataset, class_name, found)
