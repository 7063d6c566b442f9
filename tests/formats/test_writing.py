"""What is written reads back, in the same bytes each time, and replaces nothing but its own."""

import errno

import numpy as np
import pytest

from tests.formats.samples import KITTI_LABELS, assert_same, save, walkers
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.core.storage import stamped
from trackproof.formats import sidecar
from trackproof.formats.camera_motion import read_camera_motion
from trackproof.formats.classes import benchmark_of
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_detections, read_objects, read_results, read_truth
from trackproof.formats.writing import (
    write_camera_motion,
    write_dataset,
    write_results,
    write_truth,
)


def scene(columns=4, name="scene"):
    """Truth, detections and results with every optional column, and empty frames at both ends."""
    rng = np.random.default_rng(columns)
    boxes = rng.uniform(1, 50, (6, columns))
    if columns == 4:
        boxes[:, 2:] += boxes[:, :2]
    common = Sequence(
        name=name,
        frames=[2, 2, 3, 3, 4, 4],
        ids=[0, 1] * 3,
        boxes=boxes,
        length=6,
        frame_rate=30000 / 1001,
        times=np.cumsum(rng.uniform(0.01, 0.1, 6)),
        image_size=(640, 480),
    )
    truth = common.replace(
        velocities=rng.normal(size=(6, 2)),
        accelerations=rng.normal(size=(6, 2)),
        visibility=rng.uniform(size=6),
        ignored=[False] * 5 + [True],
        classes=[3, 5] * 3,
        class_names={3: "boat", 5: "small ship"},
    )
    detections = common.replace(
        ids=[0, 1, -1, -1, 0, -1],
        duplicate_of=[-1] * 5 + [0],
        scores=rng.uniform(size=6),
        embeddings=rng.normal(size=(6, 8)),
        warps=rng.normal(size=(6, 2, 3)),
        extras={"depth": rng.uniform(size=6)},
    )
    return truth, detections, common.replace(covariances=rng.uniform(size=(6, 4, 4)))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("rows", [6, 0])
@pytest.mark.parametrize("columns", [4, 7, 2, 3])
def test_round_trip(tmp_path, columns, rows):
    truth, detections, results = (each.select(slice(rows)) for each in scene(columns))
    write_dataset(tmp_path / "data", truth, detections)
    write_results(tmp_path / "data/tracked", results)
    tolerance = 0 if columns < 4 else 1e-6
    assert_same(read_truth(tmp_path / "data")[0], truth, tolerance)
    assert_same(read_detections(tmp_path / "data", identified=True)[0], detections, tolerance)
    [(found_truth, found)] = read_pairs(tmp_path / "data", tmp_path / "data/tracked")
    assert benchmark_of(found_truth) is None
    if rows:
        assert_same(found, results, tolerance)
        [anonymous] = read_detections(tmp_path / "data")
        assert (set(anonymous.ids), anonymous.duplicate_of) == ({-1}, None)


@pytest.mark.parametrize("columns", [4, 7, 2, 3])
def test_the_text_stands_alone(tmp_path, columns):
    truth, detections, _ = scene(columns)
    for path in write_dataset(tmp_path, truth, detections):
        sidecar.sidecar_path(path).unlink()
    [found] = read_truth(tmp_path)
    np.testing.assert_allclose(found.boxes, truth.boxes, atol=1e-6)
    assert benchmark_of(found) is None
    assert read_detections(tmp_path, identified=True)[0].ids.tolist() == detections.ids.tolist()


def test_the_chain_of_commands_keeps_the_time_stamps(cli, tmp_path):
    truth, detections, _ = scene()
    write_dataset("data", truth, detections)
    cli("track", "sort", "data", "-o", "out")
    assert '"HOTA"' in cli("eval", "data", "out", "--json").stdout
    np.testing.assert_equal(read_results(tmp_path / "out")[0].times, truth.times)


def test_the_same_input_gives_the_same_bytes(tmp_path):
    for folder in ("a", "b", "a"):
        write_dataset(tmp_path / folder, *scene()[:2])
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert b"seqLength=6\nimWidth=640" in (tmp_path / "a/scene/seqinfo.ini").read_bytes()


def test_mot_rows(tmp_path):
    results = Sequence(
        frames=[1, 2], ids=[7, 7], boxes=[[1, 2, 4.5, 8], [5, 5, 4, 6]], scores=[0.5, 1]
    )
    [path] = write_results(tmp_path / "out.txt", results)
    assert path.read_text().splitlines() == [
        "1,7,1.000000,2.000000,3.500000,6.000000,0.500000,-1,-1,-1",
        "2,7,5.000000,5.000000,0.000000,1.000000,1.000000,-1,-1,-1",
    ]


def test_kitti_rows(tmp_path):
    labels = save(tmp_path / "0000.txt", KITTI_LABELS)
    [path] = write_results(tmp_path / "out", read_objects(labels))
    assert path.read_text().splitlines()[0] == (
        "0 4 Car 0 0 -1.500000 300.000000 160.000000 450.000000 290.000000 "
        "2.000000 1.800000 4.400000 -4.500000 1.900000 13.400000 -2.100000 1.000000"
    )
    write_truth(tmp_path / "copy", read_truth(labels))
    assert_same(read_truth(tmp_path / "copy")[0], read_truth(labels)[0])
    write_results(tmp_path / "flat", read_objects(labels, geometry="box"))
    assert read_results(tmp_path / "flat")[0].boxes[0].tolist() == [300, 160, 450, 290]


def test_a_side_file_must_match_its_text(tmp_path):
    [path] = write_truth(tmp_path / "scene.txt", scene()[0])
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_truth(path)[0].velocities is not None
    save(path, walkers())
    with pytest.raises(InputError, match=r"has changed since scene\.txt\.npz .* delete the latter"):
        read_truth(path)


def test_a_stale_side_file_with_nothing_to_lose_is_passed_over(tmp_path):
    [path] = write_results(tmp_path / "out.txt", read_results(walkers([1, 2])))
    assert read_results(save(path, walkers()))[0].length == 12


def test_a_side_file_that_is_damaged_or_too_new(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sidecar, "stamped", lambda kind, _, content: stamped(kind, 99, content))
        [path] = write_truth(tmp_path / "scene.txt", scene()[0])
    with pytest.raises(InputError, match=r"format version 99.* upgrade"):
        read_truth(path)
    side = sidecar.sidecar_path(path)
    side.write_bytes(side.read_bytes()[:300])
    with pytest.raises(InputError, match=r"npz is damaged"):
        read_truth(path)
    np.savez(side, header=np.array([{"pickled": True}]))
    with pytest.raises(InputError, match=r"npz is damaged .*pickle"):
        read_truth(path)


def test_simulated_detections_are_not_results(tmp_path):
    truth, detections = write_dataset(tmp_path, *scene()[:2])
    with pytest.raises(InputError, match="holds detections, not results"):
        read_pairs(truth, detections)


def test_only_our_own_unchanged_output_is_replaced(tmp_path):
    truth, detections, results = scene()
    _, ours = write_dataset(tmp_path / "data", truth, detections)
    theirs = save(tmp_path / "out/b.txt", walkers())
    save(tmp_path / "other/scene/seqinfo.ini", "[Sequence]\n")
    [edited] = write_results(tmp_path / "edited.txt", results)
    save(edited, walkers())
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds detections, not results"):
        write_results(ours, results)
    with pytest.raises(InputError, match=r"b\.txt is there already"):
        write_results(theirs.parent, [results.replace(name=name) for name in "ab"])
    with pytest.raises(InputError, match=r"edited\.txt is there already"):
        write_results(edited, results)
    with pytest.raises(InputError, match=r"seqinfo\.ini is there already"):
        write_dataset(tmp_path / "other", truth)
    with pytest.raises(InputError, match="one file, but there are 2 sequences"):
        write_results(tmp_path / "both.txt", [results.replace(name=name) for name in "ab"])
    assert contents(tmp_path) == before
    write_dataset(tmp_path / "data", truth, detections.select(slice(2)))
    assert len(read_detections(ours)[0]) == 2


def test_a_name_cannot_leave_the_folder(tmp_path):
    [path] = write_results(tmp_path / "out", scene(name="../up")[2])
    assert path.parent == tmp_path / "out"


@pytest.mark.parametrize("name", ["labels", "out", "tracks", "my scene.v2"])
def test_any_name_survives_the_chain(tmp_path, name):
    truth, detections, results = scene(name=name)
    write_dataset(tmp_path / "data", truth, detections)
    [found] = read_detections(tmp_path / "data")
    write_results(tmp_path / "run", results.replace(name=found.name))
    assert read_pairs(tmp_path / "data", tmp_path / "run")[0][0].name == name


def test_camera_motion(tmp_path):
    warps = np.random.default_rng(0).normal(size=(14, 2, 3))
    write_camera_motion(path := tmp_path / "motion/GMC-MOT17-02.txt", warps)
    np.testing.assert_equal(read_camera_motion(path.parent), {"MOT17-02": warps})
    [found] = read_detections({"MOT17-02-SDP": walkers(range(3, 13))}, camera_motion=path.parent)
    assert (found.first_frame, found.length) == (1, 14)
    np.testing.assert_equal(found.warps, warps)
    with pytest.raises(InputError, match="covers 14 frames, not 20"):
        read_detections(walkers(range(1, 21)), camera_motion=path)
    with pytest.raises(InputError, match="there already"):
        write_camera_motion(path, warps[1:])
    with pytest.raises(InputError, match="line 2: frame index 2 repeats or follows a gap"):
        read_camera_motion(save(path, "0 1 0 0 0 1 0\n2 1 0 0 0 1 0\n"))


@pytest.mark.parametrize("failing", ["pathlib.Path.write_bytes", "numpy.save"])
def test_a_full_disk_leaves_the_earlier_pair_of_files(tmp_path, monkeypatch, failing):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_results(tmp_path / "out.txt", read_results(walkers()))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(failing, full)
    with pytest.raises(OSError, match="No space"):
        write_results(tmp_path / "out.txt", read_results(walkers()[:6]))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_disk_that_fills_midway_leaves_the_earlier_data_set(tmp_path, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def full_at_detections(path, text, sequence, role):
        if role == "detections":
            raise OSError(errno.ENOSPC, "No space left on device")
        sidecar.write_sidecar(path, text, sequence, role)

    truth, detections, _ = scene()
    write_dataset(tmp_path, truth, detections)
    before = files()
    monkeypatch.setattr("trackproof.formats.writing.write_sidecar", full_at_detections)
    with pytest.raises(OSError, match="No space"):
        write_dataset(tmp_path, truth.replace(boxes=truth.boxes + 1), detections)
    assert files() == before
