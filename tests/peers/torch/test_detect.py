import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.peers.torch.footage import write_mean_colour_model, write_walkers
from trackproof import InputError, Tracks, detect, find_footage, read_detections, track_footage
from trackproof.workflows.vision import camera
from trackproof.workflows.vision.cache import CHUNK_FRAMES
from trackproof.workflows.vision.libraries import library
from trackproof.workflows.vision.weights import find_weights


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def yolo(fixtures):
    return fixtures / "models/yolov8n_dequantized.pt"


@pytest.fixture
def street(fixtures):
    return fixtures / "data/MOT17-mini/train/MOT17-09-FRCNN"


@pytest.mark.parametrize("video", [False, True])
@pytest.mark.parametrize("length", [2 * CHUNK_FRAMES, 2 * CHUNK_FRAMES + 5])
def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch, length, video):
    source, boxes = write_walkers(tmp_path, length, video)
    (whole,) = detect(source, detections=boxes, cache="other")
    assert (whole.length, whole.image_size) == (length, (240, 160))
    assert np.abs(whole.warps[1:, :, 2] - [-2, 0]).max() < 0.5

    estimate, calls = camera.estimate_warp, []

    def interrupted(*images):
        calls.append(None)
        if len(calls) == CHUNK_FRAMES + 10:
            raise KeyboardInterrupt
        return estimate(*images)

    monkeypatch.setattr(camera, "estimate_warp", interrupted)
    with pytest.raises(KeyboardInterrupt):
        detect(source, detections=boxes)
    for _ in range(2):
        assert np.array_equal(detect(source, detections=boxes)[0].warps, whole.warps)
        assert len(calls) == length + 10


@pytest.mark.parametrize("batch", [1, 16, "N"])
def test_each_box_gets_its_own_crop_in_rgb(tmp_path, batch):
    source, boxes = write_walkers(tmp_path, CHUNK_FRAMES + 3)
    rows = boxes.read_text().splitlines(keepends=True)
    # The first chunk has no box, and the last box is outside the image.
    boxes.write_text("".join(rows[2 * CHUNK_FRAMES :]) + f"{CHUNK_FRAMES + 3},-1,300,-90,9,9,1\n")
    model = write_mean_colour_model(tmp_path / "means.onnx", batch)
    (found,) = detect(source, detections=boxes, embedder=model, warps=False)
    red = (np.array([1, 0, 0]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert np.allclose(found.embeddings[:6:2], red / np.linalg.norm(red), atol=1e-3)
    assert found.embeddings[1:6:2].argmax(axis=1).tolist() == [2, 2, 2]
    assert (found.first_frame, len(found.embeddings)) == (1, 7)


@pytest.mark.parametrize("embedder", ["resnet18", "models/osnet_x0_25_msmt17.onnx"])
def test_real_embedders_know_people_again(fixtures, street, embedder):
    model = embedder if embedder == "resnet18" else fixtures / embedder
    (found,) = detect(street, detections=street, embedder=model, warps=False)
    first, second = found.clip(1, 2), found.clip(2, 3)
    nearest = np.linalg.norm(first.boxes[:, None] - second.boxes, axis=2).argmin(axis=1)
    assert ((first.embeddings @ second.embeddings.T).argmax(axis=1) == nearest).mean() >= 0.8


def test_detections_are_ultralytics_own(yolo, street):
    (found,) = detect(street, yolo, size=320, warps=False)
    model = library("ultralytics").YOLO(yolo)
    (expected,) = model.predict(street / "img1/000002.jpg", imgsz=320, conf=0.1, classes=[0])
    assert len(expected.boxes) > 3
    assert np.allclose(found.clip(2, 3).boxes, expected.boxes.xyxy.cpu().numpy(), atol=0.01)
    assert (found.name, found.frame_rate, found.classes) == ("MOT17-09-FRCNN", 30, None)


def test_the_key_covers_frames_weights_and_settings(yolo, street, tmp_path):
    (source := tmp_path / "one").mkdir()
    shutil.copyfile(street / "img1/000001.jpg", source / "a.jpg")
    shutil.copyfile(yolo, "copy.pt")

    def entries(model="copy.pt", **options):
        detect(source, model, **{"size": 128, "warps": False} | options)
        return len(list(tmp_path.glob("trackproof-cache/detections/*")))

    assert entries(yolo) == entries() == entries(class_name="all") == 1
    assert entries(size=160) == 2
    assert entries(min_score=0.3) == 3
    shutil.copyfile(street / "img1/000002.jpg", source / "a.jpg")
    assert entries() == 4
    library("ultralytics").YOLO("yolov8n.yaml").save("copy.pt")
    assert entries() == 5


def test_what_is_cached_needs_no_vision_library(cli, fixtures, yolo, street, tmp_path):
    osnet = fixtures / "models/osnet_x0_25_market1501.onnx"
    options = street, "--model", yolo, "--size", 320, "--embedder", osnet
    cli("detect", *options, "-o", "found")
    (found,) = read_detections("found")
    assert (found.embeddings.shape[1], len(found.warps)) == (512, 4)

    def without_libraries(*arguments):
        blocked = ["torch", "ultralytics", "cv2", "onnxruntime", "timm"]
        code = f"import sys; sys.modules.update(dict.fromkeys({blocked}))\n"
        code += "from trackproof.cli.main import main; main()"
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    track = "track", "botsort", "--set", "high_score=0.1", "--set", "birth_score=0.1"
    assert without_libraries(*track, *options, "-o", "a.txt").returncode == 0
    cli(*track, "found", "-o", "b.txt")
    cached, imported = (np.loadtxt(name, delimiter=",") for name in ("a.txt", "b.txt"))
    assert len(cached) > 10
    assert np.allclose(cached, imported, atol=1e-4)
    assert "'.[vision]'" in without_libraries("detect", *options, "--size", 64).stderr


def test_track_draws_a_video_and_replaces_only_its_own(cli, tmp_path):
    source, boxes = write_walkers(tmp_path, 12, video=True)
    arguments = "track", "botsort", source, "--detections", boxes, "--draw", "-o", "out"
    cli(*arguments)
    summary = json.loads(cli(*arguments, "--json").stdout)["sequences"]["walk"]
    assert summary["tracks"] == 2
    (drawn,), (plain,) = find_footage(summary["video"]), find_footage(source)
    assert (drawn.count(), drawn.header()[1]) == (12, 12)
    change = cv2.absdiff(*(next(each.images_at([8])) for each in (drawn, plain))).max(axis=2)
    assert change[100:140, 192].mean() > 3 * change[100:140, 120].mean()

    Path(summary["video"]).write_bytes(b"a holiday")
    assert "there already" in cli(*arguments, status=2).output
    assert Path(summary["video"]).read_bytes() == b"a holiday"


def test_other_trackers_see_the_image_and_the_warp(tmp_path):
    source, boxes = write_walkers(tmp_path, 3)
    seen = []

    class Watcher:
        def step(self, frame):
            left, top = frame.boxes[0, :2].astype(int)
            seen.append((frame.image[top, left].tolist(), round(frame.warp[0, 2])))
            return Tracks([], [])

    track_footage(Watcher, source, detections=boxes)
    assert seen == [([0, 0, 255], shift) for shift in (0, -2, -2)]


def test_a_name_is_fetched_once_from_the_makers(tmp_path, monkeypatch):
    urls = []

    def download(url, file, **_):
        urls.append(url)
        Path(file).write_bytes(b"weights")

    monkeypatch.setattr(library("ultralytics.utils.downloads"), "safe_download", download)
    for name in ("yolo11n", "YOLO11n.pt"):
        assert find_weights(name, tmp_path).path.read_bytes() == b"weights"
    (url,) = urls
    assert url.startswith("https://github.com/ultralytics/assets/")
    with pytest.raises(InputError, match="neither a file nor a model"):
        find_weights("yolo99z", tmp_path)


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


GUARDED = """
import sys
import trackproof

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print("connection", arguments)
        raise OSError("refused")

sys.addaudithook(refuse)
trackproof.track_footage("ultralytics:botsort", "walk", sys.argv[1], size=64, embedder="resnet18")
trackproof.detect("walk", detections="boxes.txt", embedder="resnet18")
trackproof.detect("walk", "odd.pt")
"""


def test_by_default_nothing_connects_and_weights_run_no_code(yolo, tmp_path):
    write_walkers(tmp_path, 2)
    find_weights("resnet18", Path("trackproof-cache"))
    Path("odd.pt").write_bytes(pickle.dumps(Touches(), protocol=2))
    switches = ("YOLO_", "ULTRALYTICS_", "HF_HUB_DISABLE_TELEMETRY", "PYTEST_")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(switches)}
    command = [sys.executable, "-c", GUARDED, yolo]
    finished = subprocess.run(command, env=plain, capture_output=True, text=True)
    assert "connection" not in finished.stdout
    assert "InputError: Ultralytics cannot run" in finished.stderr
    assert "odd.pt" in finished.stderr.splitlines()[-1]
    assert not Path("ran").exists()


def test_an_export_is_not_run_at_another_size(fixtures, tmp_path):
    source, _ = write_walkers(tmp_path, 1)
    with pytest.raises(InputError, match="runs at 640 px, not 320"):
        detect(source, fixtures / "models/yolov8n_int8.onnx", size=320)
    with pytest.raises(InputError, match="an embedder maps"):
        detect(source, detections="boxes.txt", embedder=fixtures / "models/yolov8n_int8.onnx")


def test_damaged_footage_is_named(tmp_path):
    source, boxes = write_walkers(tmp_path, 4)
    cv2.imwrite(str(source / "frame3.png"), np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(InputError, match=r"frame3\.png is not the size"):
        detect(source, detections=boxes)
    (source / "frame3.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"frame3\.png cannot be decoded"):
        detect(source, detections=boxes)
    (source / "frame3.png").unlink()
    with pytest.raises(InputError, match="has frames 1 to 3, but its detections"):
        detect(source, detections=boxes)
    Path("empty.mp4").write_bytes(b"no video")
    with pytest.raises(InputError, match="cannot be opened"):
        detect("empty.mp4", detections=boxes)


@pytest.mark.parametrize("name", ["uneven.mp4", "uneven.mkv"])
@pytest.mark.parametrize("warps", ["--warps", "--no-warps"])
def test_a_video_keeps_its_own_time_stamps(cli, fixtures, name, warps):
    folder = fixtures / "cases/files/video"
    for _ in ("computed", "cached"):
        assert not cli("detect", folder / name, "--detections", folder / "det.txt", warps).stderr
        (found,) = read_detections("trackproof-detections")
        assert found.time_stamps[[29, -1]] == pytest.approx([0.967, 1.8], abs=1e-3)
        assert (found.length, found.frame_rate) == (35, 30)


def test_a_video_that_is_cut_short_is_called_damaged(cli, tmp_path):
    source, boxes = write_walkers(tmp_path, 40, video=True)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    boxes.write_text("1,-1,10,10,24,60,0.9\n")
    assert "may be damaged" in cli("detect", source, "--detections", boxes).stderr


def test_a_turned_video_is_upright_whatever_opencvs_default(fixtures, monkeypatch):
    opened = cv2.VideoCapture

    def as_in_4_11(path):
        capture = opened(path)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        return capture

    monkeypatch.setattr(cv2, "VideoCapture", as_in_4_11)
    (footage,) = find_footage(fixtures / "cases/files/video/rotated.mp4")
    assert next(footage.images()).shape == (160, 96, 3)


@pytest.mark.parametrize("frames", [(1, 20), (40, 66), (66, None)])
def test_only_the_chosen_frames_are_computed(cli, tmp_path, monkeypatch, frames):
    source, boxes = write_walkers(tmp_path, 3 * CHUNK_FRAMES + 5, video=True)
    model = write_mean_colour_model(tmp_path / "means.onnx", "N")
    (whole,) = detect(source, detections=boxes, embedder=model, cache="other")
    chosen = "--frames", f"{frames[0]}-{frames[1] or ''}", "--detections", boxes
    cli("detect", source, *chosen, "--embedder", model)
    (part,), expected = (
        read_detections("trackproof-detections"),
        whole.clip(frames[0], (frames[1] or 999) + 1),
    )
    for name in ("frames", "warps", "embeddings"):
        assert np.array_equal(getattr(part, name), getattr(expected, name))
    assert len(list(tmp_path.glob("trackproof-cache/warps/*/*"))) <= 2
    cli("track", "botsort", source, *chosen, "--draw")
    assert find_footage("trackproof-tracks/walk-tracks.mp4")[0].count() == part.length
    assert "ends before" in cli("detect", source, "--frames", "900-", *chosen[2:], status=2).stderr
