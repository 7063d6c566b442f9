import base64

import cv2
import numpy as np

from tests.peers.torch.footage import RED, write_walkers
from tests.workflows.explain.scenes import with_gap
from trackproof import explain, write_dataset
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
