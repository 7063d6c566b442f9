"""CVAT's XML and MOT exports."""

import json
import zipfile

import numpy as np
import pytest

from tests.formats.samples import assert_walkers, class_labels, save, text_of, walkers
from trackproof import InputError, evaluate, read_truth
from trackproof.formats import cvat

META = """<meta><job><size>14</size><start_frame>0</start_frame><frame_filter/>
<labels><label><name>dog</name></label><label><name>cat</name></label></labels></job>
<original_size><width>1920</width><height>1080</height></original_size></meta>"""


def box(frame, x, y, w, h, more='outside="0"'):
    return f'<box frame="{frame}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}" {more}/>'


def document(tracks, meta=""):
    body = "".join(
        f'<track id="{n}" label="{"dog" if n == 2 else "cat"}">{"".join(shapes)}</track>\n'
        for n, shapes in enumerate(tracks, start=1)
    )
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{meta}{body}</annotations>'


def walking(frames=range(1, 13), more='outside="0"'):
    rows = [row for row in walkers() if row[0] in frames]
    return [[box(r[0] - 1, *r[2:6], more) for r in rows if r[1] == n] for n in (1, 2, 3)]


def test_an_export_for_video(tmp_path):
    tracks = [[*shapes, box(12, 0, 0, 9, 9, 'outside="1"')] for shapes in walking()]
    with zipfile.ZipFile(tmp_path / "yard.zip", "w") as archive:
        archive.writestr("annotations.xml", document(tracks, META))
    [truth] = read_truth(tmp_path / "yard.zip")
    assert_walkers(truth)
    assert (truth.name, truth.length, truth.image_size) == ("yard", 14, (1920, 1080))
    assert (truth.classes[:2].tolist(), class_labels(truth)[:2]) == ([2, 1], ["cat", "dog"])


def test_a_job_is_a_part_of_its_video(tmp_path, cli):
    meta = "<meta><job><size>6</size><start_frame>3</start_frame></job></meta>"
    truth = save(tmp_path / "job.xml", document(walking(range(4, 10)), meta))
    command = "eval", truth, save(tmp_path / "out.txt", walkers()), "--json"
    assert "pass --frames 4-9" in " ".join(cli(*command, status=2).output.split())
    assert json.loads(cli(*command, "--frames", "4-9").stdout)["combined"]["HOTA"] == 1


def test_key_frames_are_filled_in_but_gaps_and_steps_are_not(tmp_path, monkeypatch):
    def read(frames, meta=""):
        text = document(walking(frames, 'keyframe="1"'), meta)
        return read_truth(save(tmp_path / "a.xml", text))[0]

    assert_walkers(read([1, 5, 12]))
    assert set(read([1, 2, 3, 9, 10]).frames) == {1, 2, 3, 9, 10}
    stepped = "<meta><task><size>3</size><frame_filter>step=5</frame_filter></task></meta>"
    assert set(read([1, 6, 11], stepped).frames) == {1, 6, 11}
    monkeypatch.setattr(cvat, "MAX_FILLED", 10)
    with pytest.raises(InputError, match="key frames for over 10 boxes"):
        read([1, 12])


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (box(0, 10, 20, 40, 20, 'rotation="90"'), [20, 10, 40, 50]),
        ('<polygon frame="0" points="5,9;1,4;3,2"/>', [1, 2, 5, 9]),
        ('<ellipse frame="0" cx="10" cy="10" rx="3" ry="3" rotation="45"/>', [7, 7, 13, 13]),
        ('<mask frame="0" rle="1" left="1" top="2" width="3" height="4"/>', [1, 2, 4, 6]),
        ('<points frame="0" points="5,9"/>', [5, 9]),
    ],
)
def test_other_shapes(tmp_path, shape, expected):
    [truth] = read_truth(save(tmp_path / "a.xml", document([[shape]])))
    np.testing.assert_allclose(truth.boxes, [expected])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (document([[box(0, 9, 9, -5, 5)]]), "track 1, frame 0: the right edge"),
        (document([['<box frame="0" xtl="1"/>']]), "track 1, frame 0: the box lacks 'ytl'"),
        (document([['<polyline frame="0" points="1,2;3,4"/>']]), "only polyline elements"),
        ("<annotations><object/></annotations>", "only object elements"),
        (document(walking())[:-30], "not valid XML"),
        (document([], "<meta><project><tasks><task/><task/></tasks></project></meta>"), "project"),
        (
            '<annotations><image id="0"><box label="a" xtl="1" ytl="1" xbr="5" ybr="5"/></image>'
            "</annotations>",
            "CVAT for video",
        ),
        ('<!DOCTYPE a [<!ENTITY e "1">]><annotations>&e;</annotations>', "has a DOCTYPE"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_truth(save(tmp_path / "a.xml", text))


def test_a_mot_export_names_its_classes(tmp_path):
    rows = [[*row[:7], 1 + row[1] % 2, 1.0] for row in walkers()]
    save(tmp_path / "yard/gt/gt.txt", text_of(rows))
    save(tmp_path / "yard/gt/labels.txt", "\ufeffdog\r\ntabby cat 2\r\n\r\n")
    assert class_labels(*read_truth(tmp_path))[:2] == ["tabby cat 2", "dog"]
    dogs = [row[:8] for row in rows if row[7] == 1]
    assert evaluate(tmp_path, dogs, class_name="Dog").combined["HOTA"] == 1


@pytest.mark.parametrize("name", ["ID", "track_id", "Object ID"])
def test_in_images_the_id_is_an_attribute(tmp_path, name):
    images = "".join(
        f'<image id="{frame - 1}"><box label="cat" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}">'
        f'<attribute name="{name}">{number}</attribute></box></image>'
        for frame, number, x, y, w, h, *_ in walkers()
    )
    assert_walkers(*read_truth(save(tmp_path / "a.xml", f"<annotations>{images}</annotations>")))
