"""Folders, zips, pairing by name, and the limits of size."""

import subprocess
import sys
import zipfile

import pytest

from tests.formats.samples import KITTI_LABELS, changed, save, text_of, walkers
from trackproof.core.errors import InputError
from trackproof.formats import files
from trackproof.formats.pairing import read_detection_pairs, read_pairs
from trackproof.formats.reading import read_detections, read_objects, read_results, read_truth
from trackproof.formats.tables import delimited, opening

ROWS = walkers()
SEQINFO = "[Sequence]\nframeRate=25\nseqLength=20\nimWidth=1920\nimHeight=1080\n"
COPIES = [f"MOT17-{n}-{detector}" for n in ("02", "04") for detector in ("DPM", "FRCNN", "SDP")]


def names(sequences):
    return [(each[0] if isinstance(each, tuple) else each).name for each in sequences]


@pytest.fixture
def mot17(tmp_path):
    root = tmp_path / "MOT17"
    for name in COPIES:
        save(root / "train" / name / "gt/gt.txt", [[*row[:7], 1, 1] for row in ROWS])
        save(root / "train" / name / "gt/gt_val_half.txt", ROWS[:3])
        save(root / "train" / name / "gt/labels.txt", "pedestrian\n")
        save(root / "train" / name / "det/det.txt", changed(ROWS[3:], 1, lambda _: -1))
        save(root / "train" / name / "seqinfo.ini", SEQINFO)
    save(root / "README.txt", "Read me")
    return root


def zipped(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in folder.rglob("*"):
            archive.write(each, each.relative_to(folder.parent))
        archive.writestr("__MACOSX/MOT17/train/x/gt/._gt.txt", b"\0")
    return path


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("", COPIES),
        ("train", COPIES),
        ("train/MOT17-04-SDP", ["MOT17-04-SDP"]),
        ("train/MOT17-04-SDP/gt", ["MOT17-04-SDP"]),
        ("train/MOT17-04-SDP/gt/gt.txt", ["MOT17-04-SDP"]),
    ],
)
def test_any_level_of_a_data_set(mot17, archived, inside, expected):
    root = zipped(mot17, mot17.with_suffix(".zip")) / "MOT17" if archived else mot17
    truth = read_truth(root / inside)
    assert names(truth) == expected
    found = {(len(each), each.length, each.frame_rate, each.image_size) for each in truth}
    assert found == {(36, 20, 25, (1920, 1080))}


def test_an_official_zip(mot17):
    archive = zipped(mot17, mot17.with_suffix(".zip"))
    assert names(read_objects(archive)) == ["MOT17-02-FRCNN", "MOT17-04-FRCNN"]
    assert {(each.first_frame, len(each)) for each in read_detections(archive)} == {(1, 33)}


def test_a_relative_path_is_named_after_its_folder(mot17, monkeypatch):
    monkeypatch.chdir(mot17 / "train/MOT17-02-DPM/gt")
    for source in (".", "gt.txt", "..", "../gt/gt.txt"):
        assert [(each.name, each.length) for each in read_truth(source)] == [("MOT17-02-DPM", 20)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (COPIES, COPIES),
        (["MOT17-02-SDP", "MOT17-04-SDP"], ["MOT17-02-SDP", "MOT17-04-SDP"]),
        (["MOT17-02", "mot17-04", "MOT17-01", "results"], ["MOT17-02-FRCNN", "MOT17-04-FRCNN"]),
    ],
)
def test_results_pair_with_mot17s_copies(mot17, tmp_path, given, expected):
    for name in given:
        save(tmp_path / "run" / f"{name}.txt", ROWS)
    assert names(read_pairs(mot17, tmp_path / "run")) == expected


def test_one_of_three_copies_is_missed(mot17):
    with pytest.raises(InputError, match="no results for MOT17-04-SDP"):
        read_pairs(mot17, dict.fromkeys(COPIES[:-1], ROWS))


def test_a_lone_file_is_scored_alone(mot17, tmp_path):
    assert names(read_pairs(mot17, save(tmp_path / "MOT17-04.txt", ROWS))) == ["MOT17-04-FRCNN"]
    lone = save(tmp_path / "anything.txt", ROWS)
    assert names(read_pairs(mot17 / "train/MOT17-02-DPM/gt/gt.txt", lone)) == ["MOT17-02-DPM"]
    with pytest.raises(InputError, match=r"no results for MOT17-02-FRCNN.* results for anything"):
        read_pairs(mot17, lone)


def test_choosing_sequences(mot17, tmp_path):
    seqmap = save(tmp_path / "val.txt", "name\r\nMOT17-04-DPM\r\n")
    assert names(read_truth(mot17, sequences=seqmap)) == ["MOT17-04-DPM"]
    assert names(read_truth(mot17, sequences="MOT17-02, MOT17-04-SDP")) == [COPIES[1], COPIES[5]]
    with pytest.raises(InputError, match="no sequence 'MOT17-99'; choose among MOT17-02-DPM"):
        read_truth(mot17, sequences=["MOT17-99"])


def test_detections_take_the_frames_of_their_truth(mot17, tmp_path):
    path = save(tmp_path / "yolox/MOT17-02.txt", ROWS[6:])
    [(_, found)] = read_detection_pairs(mot17, path)
    assert (found.first_frame, found.length, found.frame_rate) == (1, 20, 25)
    assert set(found.ids) == {-1}


def test_a_folder_for_each_class(tmp_path):
    save(tmp_path / "training/label_02/0000.txt", KITTI_LABELS)
    save(tmp_path / "training/calib/0000.txt", "P0: 1 2 3\n")
    for number, name in enumerate(("Pedestrian", "Car"), start=1):
        row = f"0,{number},10,20,60,90,-0.5,1.5,1.6,3.9,1,2,30,0.3,0.1\n"
        save(tmp_path / f"detections/pointrcnn_{name}_val/0000.txt", row)
    assert read_detections(tmp_path)[0].classes.tolist() == [2]
    [(truth, found)] = read_detection_pairs(tmp_path, tmp_path, "pedestrian")
    assert (found.classes.tolist(), found.scores.tolist(), found.length) == ([1], [-0.5], 5)
    assert found.boxes.tolist() == [[1, 2, 30, 0.3, 3.9, 1.6, 1.5]]
    assert len(truth) == 6
    with pytest.raises(InputError, match="--class one of: car, pedestrian"):
        read_detections(tmp_path, "cyclist")


def test_a_folder_for_each_sequences_results(tmp_path):
    for name in "ab":
        save(tmp_path / name / "results.txt", ROWS)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert names(read_results(tmp_path)) == ["a", "b"]


def test_sources_that_are_missing_or_in_doubt(mot17, tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        read_truth(tmp_path / "nowhere")
    with pytest.raises(InputError, match=r"no results in .* only detections and truth"):
        read_results(mot17)
    for tracker in ("sort", "bytetrack"):
        save(tmp_path / "runs" / tracker / "a.txt", ROWS)
    with pytest.raises(InputError, match="results for a more than once"):
        read_results(tmp_path / "runs")
    with pytest.raises(InputError, match=r"cut\.zip is damaged or incomplete"):
        read_truth(save(tmp_path / "cut.zip", b"PK\3\4"))


def test_a_zip_bomb_is_refused_unopened(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gt.txt", b"\n" * 2**22)
    with pytest.raises(InputError, match="would unpack to over 200 times"):
        read_truth(tmp_path / "bomb.zip")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (opening, "MAX_BYTES", "larger than"),
        (files, "MAX_FILES", "over 10 files"),
        (delimited, "MAX_ROWS", "over 10 lines"),
    ],
)
def test_limits(mot17, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(InputError, match=message):
        read_truth(mot17)


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_pipe_is_read_without_pandas():
    script = (
        "import sys; from trackproof.formats.pairing import read_pairs;"
        "[(_, results)] = read_pairs([[1, 1, 0, 0, 5, 5]], '/dev/stdin');"
        "print(len(results), 'pandas' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=text_of(ROWS), capture_output=True, text=True
    )
    assert done.stdout == "36 False\n", done.stderr
