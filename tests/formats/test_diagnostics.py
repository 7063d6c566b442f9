"""Bad input gets a message with the file, the line and the cause."""

import tracemalloc

import numpy as np
import pytest

from tests.formats.samples import HEADER, KITTI_LABELS, changed, save, text_of, walkers
from trackproof.core.errors import InputError
from trackproof.formats.pairing import read_pairs
from trackproof.formats.reading import read_annotations, read_detections, read_results, read_truth

ROWS = walkers()
CLEAN = text_of(ROWS)
CORNERS = [[f, i, x, y, x + w, y + h] for f, i, x, y, w, h, *_ in ROWS]


def with_cell(column, cell):
    return [*ROWS[:4], *changed(ROWS[4:5], column, lambda _: cell), *ROWS[5:]]


def ranked_detections():
    corners = np.random.default_rng(0).uniform(0, 1500, (12, 5, 2))
    return [
        [frame + 1, rank + 1, *corners[frame, rank], 40, 90, 0.9 - rank / 10]
        for frame, rank in np.ndindex(12, 5)
    ]


FAULTS = {
    "ID twice": (with_cell(1, 1), r"line 5: ID 1 is in frame 2 twice, here and on line 4; an ID"),
    "text ID twice": (changed(with_cell(1, 1), 1, "p{}".format), r"line 5: ID 'p1' is in frame 2"),
    "ID in two cases": (
        changed(with_cell(1, "Ann"), 1, {1: "ann", 2: "b", 3: "c", "Ann": "Ann"}.get),
        r"line 5: .* only in case",
    ),
    "appended run": (ROWS + ROWS[3:], r"line 37: .* on line 4; a second run .* from line 37"),
    "lines count blanks": (
        f"run\n{HEADER}\n\n" + text_of(with_cell(4, -3), ending="\r\n"),
        "line 8",
    ),
    "from 0": (walkers(range(12)), r"line 1: .* numbered from 0, .* from 1; pass --offset 1 "),
    "from 0, late start": (walkers(range(12))[6:], r"line 1: .* as if numbered from 0; .* 1 "),
    "other frames": (walkers(range(101, 113)), r"their frame 101; pass --offset -100 "),
    "det.txt": (changed(ROWS, 1, lambda _: -1), r"line 1: .* these are detections; run a tracker"),
    "row numbers": (ranked_detections(), r"line 1: .* numbers each frame's rows .* detections"),
    "unconfirmed track": (with_cell(1, -1), r"line 5: ID -1 means 'no identity'"),
    "NaN": (with_cell(4, "nan"), r"line 5: the width \(column 5\) is 'nan', not a finite"),
    "infinity": (with_cell(2, "1e999"), r"line 5: the left \(column 3\) is '1e999'"),
    "overflow": (changed(with_cell(2, "1e308"), 4, lambda _: "1e308"), r"line 1: .* too large"),
    "empty cell": (with_cell(3, ""), r"line 5: the top \(column 4\) is empty"),
    "negative size": (with_cell(5, -2.5), r"line 5: the height is -2.5, and sizes cannot be neg"),
    "fractional frame": (with_cell(0, 2.5), r"line 5: the frame .* '2.5', not a whole number"),
    "negative frame": (with_cell(0, -2), r"line 5: frame -2 is out of range"),
    "fractional ID": (with_cell(1, 0.5), r"line 5: the ID .* '0.5', not a whole number"),
    "corners": (CORNERS, r"line 1: .* right and bottom edges, for they grow .*x1,y1,x2,y2"),
    "a few corners": (CORNERS[:2], r"line 1: .* right and bottom edges: as sizes they give"),
    "centres": (
        [[f, i, x + w / 2, y + h / 2, w, h] for f, i, x, y, w, h, *_ in ROWS],
        r"line 1: .* seem to be centres.*'frame,id,cx,cy,w,h'",
    ),
    "ID first": (
        [[i, f, *rest] for f, i, *rest in ROWS],
        r"line 1: the ID seems to come before the frame",
    ),
    "shares": (
        [[*row[:2], *np.divide(row[2:6], 1920)] for row in ROWS],
        r"line 1: .* shares of the image",
    ),
    "sizes under x2": ("frame,id,x1,y1,x2,y2\n1,1,90,90,5,5\n", r"line 2: the right edge \(5\)"),
    "cut short": (CLEAN[:-20], r"line 36: the row ends at column 4, but line 1 at column 10"),
    "damaged first row": ("1,1\n" + CLEAN, r"line 1: the row ends at column 2"),
    "broken first row": ('1,"a\nb",1,2\n' + CLEAN, r"line 1: the row ends at column 2"),
    "commas within numbers": (
        CLEAN.replace("509.5", "509,5"),
        r"line 4: the row ends at column 11",
    ),
    "comma in doubt": ("1;1;1,234;5;6;7\n", r"line 1: .* '1,234' may mark decimals or thousands"),
    "too few columns": ([row[:5] for row in ROWS], r"line 1: 5 columns, but .* at least 6"),
    "unknown order": ("id,frame,a,b,c,d\n1,1,5,5,5,5\n", r"the header .* does not name every"),
    "box or point": (
        "frame,id,x,y,dx,dy\n1,1,5,5,5,5\n",
        r"'dx' and 'dy' may be the size of a box",
    ),
    "JSON": ('{"tracks": []}', r"is JSON with the keys tracks, which is no format"),
    "n/a first": (text_of(changed(ROWS[:1], 2, lambda _: "n/a") + ROWS[1:]), r"the left .* 'n/a'"),
    "error for a frame": (with_cell(0, "#REF!"), r"line 5: the frame .* '#REF!'"),
    "one line with the header": ("frame,id,x,y,w,h 1,1,5,5,9,9", r"expected rows of numbers"),
    "no line ends": (CLEAN.replace("\n", ","), r"all is in one long line"),
    "prose": ("frame: 1, id: 2, box: none, score: low\n", r"expected rows of numbers"),
    "DarkLabel": (
        [[f, f"kind{i}", i, x, y, w, h] for f, i, x, y, w, h, *_ in ROWS],
        r"column 2 seems to be a class .*'frame,class,id,left,top,width,height'",
    ),
    "other geometry": ("frame,id,x,y,z\n1,1,0,0,0\n", r"line 2: a point of 3 .* truth's box"),
    "short KITTI": ("0 1 Car 0 0 0 10 10 50 50\n", r"line 1: 10 columns, but KITTI rows have 17"),
    "numbered types": ("0 1 2 0 0 0 1 1 5 5 1 1 1 0 0 9 0\n", r"line 1: .* a type such as Car"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FAULTS)
def test_faulty_results(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(InputError, match=rf"out\.txt.*{message}"):
        read_pairs(save(tmp_path / "gt.txt", ROWS), save(tmp_path / "out.txt", content))


def test_darklabels_rows_as_detections(tmp_path):
    with pytest.raises(InputError, match="as DarkLabel writes them"):
        read_detections(save(tmp_path / "det.txt", FAULTS["DarkLabel"][0]))


def test_a_score_in_per_cent_is_no_height():
    rows = [[f, f"p{i}", int(x), y, w, h, 50 + f] for f, i, x, y, w, h, *_ in ROWS]
    assert read_results(rows)[0].scores[0] == 51


def test_an_array_names_its_row():
    with pytest.raises(InputError, match=r"the results, row 4: the width .* 'nan'"):
        read_results(np.array(with_cell(4, np.nan)))
    with pytest.raises(InputError, match="all of one length"):
        read_results([[1, 1, 0, 0, 5, 5], [2, 1]])


def test_corners_in_the_truth_are_refused_too():
    with pytest.raises(InputError, match=r"the truth, row 0: .* right and bottom edges"):
        read_pairs(CORNERS[:3], ROWS)


def test_large_boxes_near_the_origin_are_not_corners():
    rows = [[frame, 1, 3 * frame, 10, 400, 600] for frame in range(1, 60)]
    assert read_pairs(rows, rows)[0][1].boxes[0].tolist() == [3, 10, 403, 610]


def test_steady_tracks_in_order_of_score_are_not_row_numbers():
    rows = [[*row[:6], 1 - row[1] / 10] for row in ROWS]
    assert len(read_results(rows)[0]) == len(rows)


def test_an_offset_is_applied_only_on_request():
    [(truth, results)] = read_pairs(ROWS, walkers(range(12)), offset=1)
    assert results.frames.tolist() == truth.frames.tolist()
    [(truth, results)] = read_pairs(ROWS, walkers(range(12)), offset=0)
    assert (truth.first_frame, truth.length, truth.frames[0], results.frames[0]) == (0, 13, 1, 0)


def test_results_from_1_against_truth_from_0():
    with pytest.raises(InputError, match="pass --offset -1 "):
        read_pairs(walkers(range(12)), ROWS)


def test_kitti_results_from_1_are_told_from_a_frame_too_many(tmp_path):
    truth = save(tmp_path / "0000.txt", KITTI_LABELS)
    car = "{} 2 Car 0 0 0.5 600 170 700 230 1.5 1.6 3.9 2.5 1.7 20 0.25 1\n".format
    with pytest.raises(InputError, match="pass --offset -1 "):
        read_pairs(truth, save(tmp_path / "out.txt", "".join(map(car, range(1, 6)))))
    results = save(tmp_path / "out.txt", "".join(map(car, range(6))))
    assert read_pairs(truth, results)[0][0].length == 6


def test_results_of_a_late_clip_that_count_from_1():
    with pytest.raises(InputError, match="pass --offset 300 "):
        read_pairs(walkers(range(301, 313)), ROWS[6:])


def test_a_tracker_that_lags_or_outlasts_the_truth_is_scored():
    [(truth, results)] = read_pairs(ROWS, walkers(range(2, 14)))
    assert truth.length == results.length == 13


def test_frames_past_a_stated_length(tmp_path):
    save(tmp_path / "walk/gt/gt.txt", ROWS)
    save(tmp_path / "walk/seqinfo.ini", "[Sequence]\nseqLength=12\n")
    with pytest.raises(
        InputError, match=r"out\.txt, line 37: .* frame 13, but walk has .* 1 to 12"
    ):
        read_pairs(tmp_path / "walk", save(tmp_path / "out.txt", walkers(range(1, 14))))
    save(tmp_path / "walk/seqinfo.ini", "[Sequence]\nseqLength=10\n")
    with pytest.raises(InputError, match=r"gt\.txt, line 31: frame 11 is past the 10 frames"):
        read_truth(tmp_path / "walk")
    save(tmp_path / "walk/seqinfo.ini", "[Sequence]\nframeRate=fast\n")
    with pytest.raises(InputError, match=r"seqinfo\.ini: frameRate is 'fast'"):
        read_truth(tmp_path / "walk")


def test_a_sequence_with_no_results_file(tmp_path):
    for path in ("data/a/gt/gt.txt", "data/b/gt/gt.txt", "out/a.txt"):
        save(tmp_path / path, ROWS)
    with pytest.raises(InputError, match=r"no results for b .* b\.txt, empty .* --sequences"):
        read_pairs(tmp_path / "data", tmp_path / "out")


def test_a_negative_cuboid(tmp_path):
    path = save(tmp_path / "0000.txt", KITTI_LABELS.replace("1.7 0.6", "1.7 -0.6"))
    with pytest.raises(InputError, match=r"0000\.txt, line 4: the width is -0\.6"):
        read_truth(path)


def test_annotations_under_audit_may_repeat_an_id_but_not_a_run():
    assert read_annotations(with_cell(1, 1))[0].ids[3:6].tolist() == [1, 1, 3]
    with pytest.raises(InputError, match="a second run"):
        read_annotations(ROWS + ROWS)


@pytest.mark.parametrize("left", [100, 100.5])
@pytest.mark.parametrize("rest", [[0.9], [0.9, 2]])
def test_detections_with_no_id_column_need_a_header(tmp_path, left, rest):
    rows = text_of([[1, left, 50, 140, 140, *rest]])
    with pytest.raises(InputError, match=r"line 1: the ID column seems to be left out"):
        read_detections(save(tmp_path / "det.txt", rows))
    [found] = read_detections(save(tmp_path / "det.txt", "frame,x1,y1,x2,y2,score\n" + rows))
    assert found.boxes.tolist() == [[left, 50, 140, 140]]


def test_classes_in_the_place_of_the_consider_flag(tmp_path):
    rows = text_of([*row[:6], row[1] - 1] for row in ROWS)
    with pytest.raises(InputError, match=r"line 3: column 7 is 2 here and 0 elsewhere"):
        read_truth(save(tmp_path / "gt.txt", rows))
    [truth] = read_truth(save(tmp_path / "gt.txt", "frame,id,left,top,width,height,class\n" + rows))
    assert (truth.ignored, truth.classes[:3].tolist()) == (None, [0, 1, 2])


@pytest.mark.parametrize(
    ("truth", "results"),
    [
        pytest.param(ROWS, changed(ROWS[:-3], 2, lambda left: left + 17), id="off to one side"),
        pytest.param(walkers(range(12)), walkers(range(13))[6:], id="coasts a frame too long"),
        pytest.param(walkers(range(12))[15:], walkers(range(12)), id="annotated from frame 5"),
        pytest.param(ROWS, [[*row[:2], 0, 0, 0, 0] for row in ROWS], id="boxes of nothing"),
        pytest.param(ROWS, [[*row[:2], 0, 0, 1, 1] for row in ROWS], id="boxes of one pixel"),
        pytest.param(ROWS, changed(ROWS, 3, lambda top: top + 300), id="all wrong"),
    ],
)
def test_poor_results_are_scored_as_they_are(truth, results):
    [(_, read)] = read_pairs(truth, results)
    assert read.frames.tolist() == [row[0] for row in results]


def test_headers_between_appended_tables_change_nothing_but_the_lines(tmp_path):
    parts = [text_of(ROWS[:3]), "", text_of(ROWS[3:])]
    text = "".join(f"{HEADER}\n{part}" for part in parts)
    assert len(read_results(save(tmp_path / "out.txt", text))[0]) == len(ROWS)
    with pytest.raises(InputError, match="line 7: the left"):
        read_results(save(tmp_path / "out.txt", text.replace("509.5", "x")))


def test_a_folder_is_not_scored_against_itself(tmp_path):
    truth = save(tmp_path / "a_gt.txt", ROWS)
    save(tmp_path / "a_pred.txt", ROWS[:6])
    with pytest.raises(InputError, match=r"a_gt\.txt would be scored against itself"):
        read_pairs(tmp_path, tmp_path)
    assert len(read_pairs(truth, truth)) == 1


def test_lone_files_of_two_benchmark_sequences_do_not_pair(tmp_path):
    def pair(*names):
        return read_pairs(*(save(tmp_path / f"{name}.txt", ROWS) for name in names))

    for names in (("MOT17-02-FRCNN", "MOT17-09"), ("MOT17-02", "MOT20-02"), ("0001", "0002")):
        with pytest.raises(InputError, match=f"truth is of {names[0]}, but .* named {names[1]}"):
            pair(*names)
    assert len(pair("MOT17-02-FRCNN", "MOT16-02") + pair("0001", "5000")) == 2


def test_class_0_is_not_taken_for_no_class():
    with pytest.raises(InputError, match="class_name as text: '0'"):
        read_results(ROWS, 0)


def test_kitti_results_with_filler_cuboids_or_a_few_boxes_out_of_view(tmp_path):
    def read(lefts, cuboid):
        rows = [f"{k} 1 Car 0 0 0 {x} 170 1241 230 {cuboid} 1\n" for k, x in enumerate(lefts)]
        return read_results(save(tmp_path / "out.txt", "".join(rows)))[0]

    real, filler, leaving = "1.5 1.6 3.9 2.5 1.7 20 0", "1 1 1 0 0 0 0", [1100] * 19 + [1300]
    assert read(leaving, real).geometry == "cuboid"
    assert read(leaving[:-1], filler).geometry == "box"
    for lefts, cuboid in ((leaving, filler), ([1300] * 20, real)):
        with pytest.raises(InputError, match="comes before the left edge"):
            read(lefts, cuboid)


def test_a_video_is_refused_without_being_read(tmp_path):
    with (tmp_path / "video.mp4").open("wb") as file:
        file.truncate(2**28)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"video\.mp4 is not UTF-8 text"):
            read_results(tmp_path / "video.mp4")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
