"""Finding footage and caching what comes of it, which needs no vision library."""

import numpy as np
import pytest

from trackproof import InputError, Sequence, find_footage
from trackproof.workflows.vision.api import class_numbers
from trackproof.workflows.vision.cache import Chunk, Shelf
from trackproof.workflows.vision.camera import camera_kind, camera_speed
from trackproof.workflows.vision.footage import timing
from trackproof.workflows.vision.weights import find_weights


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("[Sequence]\nframeRate=7\n" if name.endswith(".ini") else name)


def test_images_come_in_the_order_of_their_numbers(tmp_path):
    touch(tmp_path / "walk", "frame10.PNG", "Frame2.png", "frame1.png", "._frame1.png", "notes.txt")
    (footage,) = find_footage(tmp_path / "walk")
    assert [file.stem for file in footage.files] == ["frame1", "Frame2", "frame10"]
    assert (footage.name, footage.first_frame) == ("walk", 1)


@pytest.mark.parametrize(("numbers", "first"), [((0, 1), 0), ((301, 302), 301), ((10, 20), 1)])
def test_consecutive_numbers_are_frame_numbers(tmp_path, numbers, first):
    touch(tmp_path, *(f"{number:06}.jpg" for number in numbers))
    assert find_footage(tmp_path)[0].first_frame == first


def test_a_data_set_has_one_footage_for_each_sequence(tmp_path):
    copies = [f"train/MOT17-02-{name}/img1/000001.jpg" for name in ("DPM", "FRCNN", "SDP")]
    others = ["pets/seqinfo.ini", "pets/vtest.avi", "clips/a.MP4", "clips/b.mov", "clips/cover.jpg"]
    touch(tmp_path, *copies, *others, "pets/pets-tracks.mp4", "trackproof-kitti/chart.png")
    (tmp_path / "train/loop").symlink_to(tmp_path)
    found = {each.name: each.stated_rate for each in find_footage(tmp_path)}
    assert found == {"MOT17-02-FRCNN": None, "a": None, "b": None, "pets": 7}
    assert [each.name for each in find_footage(tmp_path, "mot17-02,b")] == ["MOT17-02-FRCNN", "b"]
    assert find_footage(tmp_path / "pets/vtest.avi")[0].name == "pets"


def test_two_sequences_of_one_name_are_refused(tmp_path):
    touch(tmp_path, "monday/gate.mp4", "tuesday/gate.mp4")
    with pytest.raises(InputError, match="both be named gate"):
        find_footage(tmp_path)


def test_keys_follow_content_and_not_names(tmp_path):
    for name, content in (("a", b"1"), ("b", b"1"), ("c", b"2")):
        (tmp_path / f"{name}.mp4").write_bytes(content)
        (tmp_path / f"{name}.xml").write_bytes(b"graph")
        (tmp_path / f"{name}.bin").write_bytes(content)
    a, b, c = (each.digest for each in find_footage(tmp_path))
    assert a == b != c
    a, b, c = (find_weights(tmp_path / f"{name}.xml", tmp_path).digest for name in "abc")
    assert a == b != c


def test_a_damaged_or_pickled_chunk_counts_as_missing(tmp_path):
    shelf = Shelf(tmp_path, "warps", {"method": 1})
    shelf.write(0, Chunk({"frames": 3}, {"warps": np.arange(3)}))
    assert shelf.read(0).columns["warps"].tolist() == [0, 1, 2]
    assert Shelf(tmp_path, "warps", {"method": 2}).read(0) is None
    (path,) = tmp_path.rglob("*.npz")
    whole = dict(np.load(path))
    for length in (40, 0):
        path.write_bytes(path.read_bytes()[:length])
        assert shelf.read(0) is None
    np.savez(path, **whole, code=np.array([print], object))
    assert shelf.read(0) is None


@pytest.mark.parametrize("name", ["https://example.com/a.pt", "hf:a/b/../../c.pt", "best.pt"])
def test_only_the_known_forms_of_name_are_downloaded(tmp_path, name):
    with pytest.raises(InputError, match="there is no model"):
        find_weights(name, tmp_path)


def test_classes_are_people_unless_named():
    names = ["car", "person", "traffic light"]
    assert class_numbers(names, None) == class_numbers(names, "Pedestrian") == [1]
    assert class_numbers(names, "Traffic Light, 0") == [0, 2]
    assert class_numbers(names, "all") == [0, 1, 2]
    assert class_numbers(["fish", "crab"], None) == [0, 1]
    with pytest.raises(InputError, match="no class 'dog'; it has car"):
        class_numbers(names, "dog")


def test_a_zoom_about_the_centre_is_motion_too():
    def speed(warp):
        rows = {"frames": [], "ids": [], "boxes": np.empty((0, 4))}
        return camera_speed(Sequence(**rows, length=3, warps=[warp] * 3, image_size=(1000, 1000)))

    assert speed([[1, 0, 3], [0, 1, 4]]) == pytest.approx(5)
    assert camera_kind(speed([[1, 0, 0.3], [0, 1, 0]])) == "static"
    assert camera_kind(speed([[1.01, 0, -5], [0, 1.01, -5]])) == "moving"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["track", "sort", "clip.mp4"], "give either --model"),
        (["track", "deepsort", "clip.mp4", "--model", "m.pt"], "give --embedder"),
        (["track", "ab3dmot", "clip.mp4", "--model", "m.pt"], "footage gives 2D boxes"),
        (["track", "sort", "m.pt", "--draw"], "--draw needs footage"),
        (["detect", "m.pt", "--model", "m.pt"], "found no footage"),
        (["detect", "clip.mp4", "--model", "m.pt", "--size", "500"], "multiple of 32"),
        (["detect", "clip.mp4", "--model", "m.pt", "--embedder", "m.pt"], "is no embedder"),
    ],
)
def test_mistakes_are_named_before_any_work(cli, tmp_path, arguments, message):
    touch(tmp_path, "clip.mp4", "m.pt")
    assert message in cli(*arguments, status=2).output


def test_a_video_has_times_only_where_its_frames_are_uneven():
    rounded = (np.arange(90) / 29.97).round(3)
    assert timing((rounded + 4).tolist(), 29.97) == {"frame_rate": 29.97}
    assert timing([0.0] * 9, 25.0) == {"frame_rate": 25.0}
    stalled = [*np.arange(30) / 30, 1.2, 1.4]
    found = timing(stalled, 22.9)
    assert (found["frame_rate"], found["times"].tolist()) == (30, stalled)
