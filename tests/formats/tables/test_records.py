"""JSON as people's own scripts write it."""

import json
from contextlib import suppress
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.samples import assert_walkers, save, walkers
from trackproof import InputError, read_results


def shaped(key, shape):
    return [
        {"frame": f, "track_id": i, key: shape(x, y, w, h)} for f, i, x, y, w, h, *_ in walkers()
    ]


def corners(x, y, w, h):
    return [x, y, x + w, y + h]


def grouped(rows, key):
    groups = groupby(sorted(rows, key=lambda row: row[key]), lambda row: row[key])
    return {n: [{k: v for k, v in row.items() if k != key} for row in each] for n, each in groups}


ROWS = shaped("xyxy", corners)
BY_FRAME = grouped(ROWS, "frame")
DOCUMENTS = {
    "xyxy": ROWS,
    "tlwh": shaped("tlwh", lambda *box: box),
    "bbox of sizes": shaped("bbox", lambda *box: box),
    "bbox of corners": shaped("bbox", corners),
    "a box by name": shaped("box", lambda x, y, w, h: {"x": x, "y": y, "w": w, "h": h}),
    "an ID for each row": [{"id": at} | row for at, row in enumerate(ROWS)],
    "other lists": [row | {"keypoints": [{"x": 1}], "embedding": [0.5] * 8} for row in ROWS],
    "under a key": {"fps": 30, "tracks": ROWS},
    "a list for each frame": list(BY_FRAME.values()),
    "keyed by frame": BY_FRAME,
    "a record for each frame": [{"frame": n, "objects": rows} for n, rows in BY_FRAME.items()],
    "a record for each track": [
        {"id": n, "boxes": rows} for n, rows in grouped(ROWS, "track_id").items()
    ],
    "keyed by track": grouped(ROWS, "track_id"),
    "frames beside other facts": {
        "fps": 25,
        "frames": [{"frame": n, "tracks": rows} for n, rows in BY_FRAME.items()],
    },
    "rows of cells": walkers(),
    "numbers as text": [row | {"frame": str(row["frame"])} for row in ROWS],
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_reads_as_the_clean_file(tmp_path, name):
    text = json.dumps(DOCUMENTS[name], indent=1).replace("\n", "\r\n")
    assert_walkers(*read_results(save(tmp_path / "out.json", "\ufeff" + text)))


def test_frames_with_nothing_in_them_keep_their_place(tmp_path):
    [found] = read_results(
        save(tmp_path / "out.json", json.dumps([[], BY_FRAME[1], [], BY_FRAME[2]]))
    )
    assert found.frames.tolist() == [2, 2, 2, 4, 4, 4]
    for text in ("[]", "[[], []]", '[{"frame": 1, "objects": []}]'):
        assert len(read_results(save(tmp_path / "out.json", text))[0]) == 0


def test_a_stated_rate_is_used(tmp_path):
    path = save(tmp_path / "out.json", json.dumps(DOCUMENTS["under a key"]))
    assert read_results(path)[0].frame_rate == 30


KEYS = ["frame", "id", "bbox", "xyxy", "box", "x", "y", "time", "video", "class", "name", "1"]
KEYS += ["images", "annotations", "videos", "categories", "image_id", "frame_id", "rows", "data"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 3)
    | st.floats()
    | st.sampled_from(["a", "1", 10**400]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@pytest.mark.filterwarnings("error")
@given(VALUES, st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_any_document_is_read_or_refused(tmp_path_factory, document, changes):
    for each in (document, [ROWS[0] | changes, *ROWS[1:3]], [ROWS[0], ROWS[1] | changes]):
        with suppress(InputError):
            assert read_results(save(tmp_path_factory.getbasetemp() / "a.json", json.dumps(each)))
