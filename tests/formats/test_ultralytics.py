"""Ultralytics' folders and JSON, and supervision's sinks. The peers' tests have them written."""

import json

import pytest

from tests.formats.samples import assert_walkers, class_labels, save, walkers
from trackproof import InputError, evaluate, read_detections, read_results, reading

SIZE = 1920, 1080


def labels(folder, ending="0.5 {}", name="clip_{}.txt"):
    for frame in range(1, 13):
        lines = [
            f"0 {(x + w / 2) / 1920:g} {(y + h / 2) / 1080:g} {w / 1920:g} {h / 1080:g} "
            + ending.format(track)
            for f, track, x, y, w, h, *_ in walkers()
            if f == frame
        ]
        save(folder / "labels" / name.format(frame), "\n".join(lines) + "\n")
    return folder


@pytest.mark.parametrize(("ending", "score"), [("0.5 {}", 0.5), ("{}", None)])
def test_with_and_without_scores(tmp_path, ending, score):
    with reading(image_size=SIZE):
        [found] = read_results(labels(tmp_path, ending))
    assert_walkers(found)
    assert (found.name, found.scores if score is None else found.scores[0]) == ("clip", score)


def test_several_videos_and_a_folder_of_images(tmp_path):
    labels(labels(tmp_path / "track", name="cam_2_{}.txt"), name="cam_1_{}.txt")
    labels(tmp_path / "yard", name="{:06}.txt")
    save(tmp_path / "yard/labels/classes.txt", "person\ncar\n")
    with reading(image_size="1920x1080"):
        found = read_results(tmp_path)
    assert [(each.name, len(each)) for each in found] == [
        ("cam_1", 36),
        ("cam_2", 36),
        ("yard", 36),
    ]
    assert set(class_labels(found[2])) == {"person"}


def test_the_size_comes_from_the_truth_or_is_asked_for(tmp_path):
    truth, run = save(tmp_path / "clip/gt/gt.txt", walkers()), labels(tmp_path / "run")
    for call in (lambda: evaluate(truth, run), lambda: read_detections(run)):
        with pytest.raises(InputError, match=r"clip_1\.txt, line 1: .* pass --image-size"):
            call()
    save(tmp_path / "clip/seqinfo.ini", "[Sequence]\nimWidth=1920\nimHeight=1080\n")
    assert evaluate(truth, run).combined["HOTA"] == 1


@pytest.mark.parametrize("ending", ["0.5 {}", "{}"])
def test_a_frame_before_the_first_track_has_no_ids(tmp_path, ending):
    untracked = "0 0.5 0.5 0.1 0.1" + " 0.3" * (ending != "{}")
    save(labels(tmp_path, ending) / "labels/clip_0.txt", untracked)
    with reading(image_size=SIZE):
        assert_walkers(*read_results(tmp_path))
        assert len(read_detections(tmp_path)[0]) == 37


@pytest.mark.parametrize(
    ("ending", "inside", "message"),
    [
        ("0.5", "", "use model.track"),
        ("", "", "use model.track"),
        ("0.1 0.2 0.3 0.4 {}", "", r"clip_1\.txt, line 1: .* masks, keypoints or turned boxes"),
        ("0.5 {}", "labels/clip_3.txt", "give the folder of all the frames"),
    ],
)
def test_faults(tmp_path, ending, inside, message):
    with reading(image_size=SIZE), pytest.raises(InputError, match=message):
        read_results(labels(tmp_path, ending) / inside)


def summaries(**more):
    frames = [[] for _ in range(12)]
    for frame, track, x, y, w, h, *_ in walkers():
        corners = {"x1": x, "y1": y, "x2": x + w, "y2": y + h} | more
        record = {"name": "person", "class": 0, "confidence": 0.5, "box": corners}
        frames[frame - 1].append(record | {"track_id": track})
    frames[0].append(record)
    return frames


def test_json_in_one_list_by_lines_or_by_files(tmp_path):
    texts = list(map(json.dumps, summaries()))
    for frame, text in enumerate(texts, start=1):
        save(tmp_path / f"run/clip_{frame}.json", text)
    listed = save(tmp_path / "a.json", json.dumps(summaries()))
    for source in (listed, save(tmp_path / "b.jsonl", "\n".join(texts)), tmp_path / "run"):
        [found] = read_results(source)
        assert_walkers(found)
        assert found.class_names == {0: "person"}
    with pytest.raises(InputError, match="turned boxes"):
        read_results(save(listed, json.dumps(summaries(x3=1, y3=1, x4=1, y4=1))))


def test_supervisions_sink(tmp_path):
    header = "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id"
    rows = [f"{x},{y},{x + w},{y + h},,,{i},{f}\n" for f, i, x, y, w, h, *_ in walkers()]
    text = "".join([f"{header},frame_index\n", "1,1,5,5,,,-1,1\n", "1,1,5,5,,,,2\n", *rows])
    assert_walkers(*read_results(save(tmp_path / "a.csv", text)))
    with pytest.raises(InputError, match=r"has no frame numbers; write it with sink\.append"):
        read_results(save(tmp_path / "a.csv", f"{header}\n1,1,5,5,0,0.5,1\n"))
