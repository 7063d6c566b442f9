import base64

import cv2
import numpy as np
import pytest

from tests.peers.torch.footage import RED, write_walkers
from tests.workflows.explain.scenes import with_gap
from trackproof import explain, reading, write_dataset
from trackproof.workflows.explain.replays import pictures_of


def test_a_switch_plays_over_its_own_frames(cli, tmp_path):
    source, boxes = write_walkers(tmp_path, 100, video=True)
    rows = boxes.read_text().splitlines(keepends=True)
    del rows[80:100:2]
    boxes.write_text("".join(rows))
    (picture,) = pictures_of(
        explain("sort", footage=source, detections=boxes, advise=False).errors
    ).values()
    assert set(picture.stills) == set(picture.frames)
    for frame, still in picture.stills.items():
        image = cv2.imdecode(np.frombuffer(still.jpeg, np.uint8), cv2.IMREAD_COLOR)
        left = frame + 9 - still.box[0]
        is_red = np.abs(image[40 - still.box[1]] - np.array(RED)).sum(axis=1) < 150
        assert is_red[[left + 2, left + 21]].all()

    cli("track", "sort", boxes, "-o", "out.txt")
    cli("explain", "out.txt", "--footage", source)
    page = (tmp_path / "trackproof-explain/report.html").read_text()
    assert page.count(base64.b64encode(b"\xff\xd8\xff").decode()) >= 20


def test_advice_for_ultralytics_comes_as_its_own_yaml(cli, tmp_path):
    truth, found = with_gap()
    write_dataset("data", [truth], [found])
    said = cli("explain", "ultralytics:bytetrack", "--data", "data", "--workers", 0).stdout
    assert "Set track_buffer to" in said
    assert not explain("trackproof-explain/advised.yaml", data="data", advise=False).errors


def test_repeated_classes_join_and_are_named(cli, fixtures):
    street = fixtures / "data/MOT17-mini/train/MOT17-09-FRCNN"
    words = ["--model", fixtures / "models/yolov8n_dequantized.pt", "--size", 320]
    words += ["--class", "person", "--class", "car"]
    assert "Classes: person, car" in cli("detect", street, *words).stdout
    said = cli("explain", "sort", "--footage", street, "--no-advice", *words)
    assert "Classes: person, car" in said.stderr


def write_labels(folder, name, length):
    """The two walkers, as ``model.track(save_txt=True)`` has them."""
    folder.mkdir(exist_ok=True)
    for step in range(length):
        places = ((22 + step) / 240, 0.25), ((212 - step) / 240, 0.75)
        rows = [f"0 {x:.5f} {y} 0.1 0.375 {k}\n" for k, (x, y) in enumerate(places, 1)]
        (folder / f"{name}_{step + 1}.txt").write_text("".join(rows))
    return folder


def test_an_output_takes_the_size_and_rate_of_its_own_footage(tmp_path):
    def stated(footage):
        found = explain(labels, footage=footage)
        seen = [tracked.clip.example.detections for tracked, _ in found.sightings]
        return [(each.image_size, each.frame_rate) for each in seen]

    source, _ = write_walkers(tmp_path, 20, video=True)
    labels = write_labels(tmp_path / "labels", "walk", 20)
    assert stated(source) == [((240, 160), 12)]
    with reading(image_size="480x320", frame_rate=5):
        assert stated(source) == [((480, 320), 5)]

    write_labels(labels, "wide", 20)
    writer = cv2.VideoWriter(
        str(tmp_path / "wide.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (320, 160)
    )
    for _ in range(20):
        writer.write(np.zeros((160, 320, 3), np.uint8))
    writer.release()
    assert stated(tmp_path) == [((240, 160), 12), ((320, 160), 25)]


@pytest.mark.parametrize("detects", [False, True])
def test_an_output_that_outlasts_the_footage_is_refused(cli, tmp_path, fixtures, detects):
    source, _ = write_walkers(tmp_path, 8, video=True)
    words = ["explain", write_labels(tmp_path / "labels", "other", 12), "--footage", source]
    words += ["--model", fixtures / "models/yolov8n_dequantized.pt", "--size", 64] * detects
    assert "frames 1 to 8, but its tracks are in frames 1 to 12" in cli(*words, status=2).stderr
    cli(*words, "--frames", "1-8")


def test_earlier_advice_is_removed_unless_it_is_edited_or_explained(cli, tmp_path):
    truth, found = with_gap()
    write_dataset("data", [truth], [found])
    advised = tmp_path / "trackproof-explain/advised.yaml"
    cli("explain", "ultralytics:bytetrack", "--data", "data", "--workers", 0)
    text = advised.read_text()
    for subject, content, stays in (
        (advised, text, True),
        ("sort", text.replace("track_buffer: ", "track_buffer: 1"), True),
        ("sort", text, False),
    ):
        advised.write_text(content)
        cli("explain", subject, "--data", "data", "--no-advice")
        assert advised.exists() == stays
