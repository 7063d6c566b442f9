"""Files as people save them give the same result as a clean one."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.formats.samples import HEADER, KITTI_LABELS, assert_same, changed, save, text_of, walkers
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_results, read_truth

ROWS = walkers()
CLEAN = text_of(ROWS)
NAMES = ["frame", "id", "left", "top", "width", "height"]
FRAME = pd.DataFrame([row[:6] for row in ROWS], columns=NAMES)
CORNERS = [[f, i, x, y, x + w, y + h] for f, i, x, y, w, h, *_ in ROWS]


def from_numpy(**options):
    np.savetxt(stream := io.StringIO(), ROWS, **options)
    return stream.getvalue()


VARIANTS = {
    "spaces": text_of(ROWS, " "),
    "aligned": "".join("".join(f"{cell:>9}" for cell in row) + "\n" for row in ROWS),
    "tabs": text_of(ROWS, "\t"),
    "tabs and spaces": text_of(ROWS, "\t").replace("\t90\t", " 90  "),
    "semicolons": text_of(ROWS, ";"),
    "decimal commas": text_of(ROWS, ";").replace(".", ","),
    "comma and space": text_of(ROWS, ", "),
    "quoted": text_of([[f'"{cell}"' for cell in row] for row in ROWS]),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": text_of(ROWS, ending="\r\n"),
    "CR CR LF": text_of(ROWS, ending="\r\r\n"),
    "CR": text_of(ROWS, ending="\r"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n \n" + text_of(ROWS, ending="\n\n"),
    "empty spreadsheet rows": ",,,\n" + text_of(ROWS, ending="\n,,,,,,,,,\n"),
    "trailing separator": text_of(ROWS, ending=",\n"),
    "comments": "# 1, 2, 3, 4, 5, 6\n" + text_of(ROWS, ending="\n# checked\n"),
    "header": f"{HEADER}\n{CLEAN}",
    "title and header": f"Run 7 of 2024-05-01,,,\n\n{HEADER.upper()}\n{CLEAN}",
    "title alone": "2024 tracker output\n" + text_of(ROWS, " "),
    "header in another language": f"Bild,Spur,links,oben,Breite,Höhe,a,b,c,d\n{CLEAN}",
    "header with an unknown box": f"frame,id,p,q,r,s,conf,x,y,z\n{CLEAN}",
    "header with x twice": f"frame,id,x,y,w,h,score,x,y,z\n{CLEAN}",
    "header in another order": FRAME[NAMES[::-1]].to_csv(index=False),
    "header with corners": "Frame,Track ID,x1,y1,x2,y2\n" + text_of(CORNERS),
    "header with centres": "frame,id,cx,cy,w,h\n"
    + text_of([[f, i, x + w / 2, y + h / 2, w, h] for f, i, x, y, w, h, *_ in ROWS]),
    "tabs around empty cells": FRAME.assign(a=None, b=None)[["frame", "a", "b", *NAMES[1:]]].to_csv(
        sep="\t", index=False
    ),
    "a note on one row": FRAME.assign(note=["late"] + [None] * 35).to_csv(index=False),
    "needed columns after 40 others": pd.concat(
        [FRAME[NAMES[:4]], pd.DataFrame(np.ones((36, 40))).add_prefix("e"), FRAME[NAMES[4:]]],
        axis=1,
    ).to_csv(index=False),
    "header with units": "Frame,ID,Left (px),Top (px),Width [px],height_px\n"
    + text_of(row[:6] for row in ROWS),
    "rows marked as outside": pd.concat(
        [FRAME.assign(outside=False), FRAME.assign(id=FRAME["id"] + 5, outside=True)]
    ).to_csv(index=False),
    "pandas index": FRAME.to_csv(),
    "pandas numbered columns": pd.DataFrame(ROWS).to_csv(index=False),
    "pandas numbered columns and index": pd.DataFrame(ROWS).to_csv(),
    "savetxt": from_numpy(),
    "savetxt with a header": from_numpy(header=HEADER, delimiter=","),
    **{f"{n} columns": text_of([row[:n] for row in ROWS]) for n in range(6, 10)},
    "some rows without placeholders": text_of(ROWS[:5] + [row[:7] for row in ROWS[5:]]),
    "world positions": text_of([[*row[:7], 4.5, -2.25, 0] for row in ROWS]),
    "class -1": text_of([[*row[:7], -1, 1] for row in ROWS]),
    "unsorted": text_of(sorted(ROWS, key=lambda row: (row[1], -row[0]))),
    "IDs as floats": text_of(changed(ROWS, 1, float)),
    "IDs as text": text_of(changed(ROWS, 1, "person {}".format)),
    "IDs beyond 64 bits": text_of(changed(ROWS, 1, lambda number: 2**70 + number)),
}


def assert_walkers(sequence):
    assert sequence.frames.tolist() == [row[0] for row in ROWS]
    assert sequence.ids.tolist() == [row[1] for row in ROWS]
    assert sequence.boxes.tolist() == [row[2:] for row in CORNERS]
    assert sequence.classes is None
    assert sequence.ignored is None or not sequence.ignored.any()


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(tmp_path, name):
    path = save(tmp_path / "walk.txt", VARIANTS[name])
    [(truth, results)] = read_pairs(path, path)
    assert_walkers(truth)
    assert_walkers(results)


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        np.array(ROWS),
        np.array(ROWS, np.float32),
        {"walk": ROWS},
        FRAME,
        FRAME.to_records(index=False),
        FRAME.convert_dtypes(),
        FRAME.set_axis(["FrameId", "Id", "X", "Y", "Width", "Height"], axis=1).set_index(
            ["FrameId", "Id"]
        ),
        FRAME.assign(id=FRAME["id"].map("person {}".format)),
        pd.DataFrame(ROWS),
    ],
    ids=lambda source: type(source).__name__,
)
def test_arrays_and_data_frames(source):
    [(truth, results)] = read_pairs(source, source)
    assert_walkers(truth)
    assert_walkers(results)


@pytest.mark.parametrize("spelling", ["{}", "{}.0"])
def test_ids_beyond_floats_stay_apart(tmp_path, spelling):
    rows = changed(ROWS, 1, lambda number: 2**53 + number)
    path = save(tmp_path / "big.txt", changed(rows, 1, spelling.format))
    for source in (path, rows, pd.DataFrame(rows)):
        assert read_results(source)[0].ids.tolist() == [row[1] for row in rows]


def test_names_and_numbers_as_ids_never_collide(tmp_path):
    ids = ["1", "b", "-7", "2.0", "1_0", "10", "e\u0301", "\u00e9"]
    rows = [[frame, each, 0, 0, 5, 5] for frame, each in enumerate(ids, start=1)]
    [results] = read_results(save(tmp_path / "mixed.txt", rows))
    found = [results.id_names.get(number, number) for number in results.ids.tolist()]
    assert found == [1, "b", "-7", 2, "1_0", 10, "\u00e9", "\u00e9"]
    assert results.ids[-1] == results.ids[-2]


@pytest.mark.parametrize("start", [301, 10**18])
def test_a_clip_that_starts_late(tmp_path, start):
    path = save(tmp_path / "clip.txt", walkers(range(start, start + 12)))
    for sequence in read_pairs(path, path)[0]:
        assert (sequence.first_frame, sequence.length) == (start, 12)
        assert [len(step) for step in sequence.steps()] == [3] * 12


def test_a_huge_gap_between_frames_allocates_nothing(tmp_path):
    path = save(tmp_path / "gap.txt", walkers([1, 10**15]))
    assert read_pairs(path, path)[0][1].length == 10**15


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff", HEADER, "# nothing found\n"])
@pytest.mark.parametrize("labels", [CLEAN, KITTI_LABELS], ids=["MOT", "KITTI"])
def test_empty_results_are_all_misses(tmp_path, content, labels):
    paths = save(tmp_path / "gt.txt", labels), save(tmp_path / "out.txt", content)
    [(truth, results)] = read_pairs(*paths)
    assert len(results) == 0 < len(truth)
    assert (results.geometry, results.length) == (truth.geometry, truth.length)


@pytest.mark.parametrize(
    "variant",
    [
        KITTI_LABELS.replace(" ", ","),
        KITTI_LABELS.replace(" ", "\t").replace("\n", "\t\r\n"),
        KITTI_LABELS.lower(),
        "frame track_id type truncated occluded alpha x1 y1 x2 y2 h w l x y z ry\n" + KITTI_LABELS,
    ],
    ids=["commas", "tabs", "lower case", "header"],
)
def test_kitti_variants(tmp_path, variant):
    [clean] = read_truth(save(tmp_path / "a/0000.txt", KITTI_LABELS))
    assert_same(read_truth(save(tmp_path / "b/0000.txt", variant))[0], clean)


def test_points_with_velocities(tmp_path):
    [truth] = read_truth(save(tmp_path / "gt.csv", "frame,id,x,y,vx,vy\n0,1,2.5,3,-1,1\n"))
    assert truth.boxes.tolist() == [[2.5, 3]]


def test_named_classes_have_one_number_in_both_files(tmp_path):
    header = "frame,id,x,y,class,note,source,checked\n"
    truth = save(tmp_path / "gt.csv", header + "1,a,0,0,boat,x,y,z\n1,b,9,9,Ship,x,y,z\n")
    out = save(
        tmp_path / "out.csv",
        "frame,id,x,y,label\n1,1,9,9,ship\n1,2,5,5,buoy\n1,3,0,0,BOAT\n1,4,1,1,boat\n",
    )
    [(truth, results)] = read_pairs(truth, out)
    boat, ship = truth.classes
    assert results.classes[[0, 2, 3]].tolist() == [ship, boat, boat]
    assert results.class_names[results.classes[1]] == "buoy"
