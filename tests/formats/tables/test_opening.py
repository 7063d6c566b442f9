"""A table reads alike in every container, and what cannot be read is named for what it is."""

import gzip
import json
import pickle
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.samples import (
    FRAME,
    assert_same,
    assert_walkers,
    records,
    save,
    text_of,
    walkers,
)
from trackproof import InputError, evaluate, read_results
from trackproof.formats.tables import arrow, excel, opening

WRITERS = {
    "a.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": pd.DataFrame.to_parquet,
    "indexed.parquet": lambda frame, path: frame.set_index(["frame", "id"]).to_parquet(path),
    "in parts.parquet": lambda frame, path: frame.convert_dtypes().to_parquet(
        path, row_group_size=5
    ),
    "a.feather": pd.DataFrame.to_feather,
    "categories.feather": lambda frame, path: frame.astype({"label": "category"}).to_feather(
        path, chunksize=7
    ),
    "a.xlsx": pd.DataFrame.to_excel,
    "margins.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=2),
    "merged cells.xlsx": lambda frame, path: frame.set_index(["frame", "id"]).to_excel(path),
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns.json": pd.DataFrame.to_json,
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "table.json": lambda frame, path: frame.to_json(path, orient="table"),
    "index.json": lambda frame, path: frame.to_json(path, orient="index"),
    "a.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_container_reads_as_csv_does(tmp_path, name):
    [clean] = read_results(save(tmp_path / "clean.csv", FRAME.to_csv(index=False)))
    assert_walkers(clean)
    assert (clean.times[:2].tolist(), clean.velocities[0].tolist()) == ([0.04, 0.08], [225, -1])
    (tmp_path / "run").mkdir()
    WRITERS[name](FRAME, tmp_path / "run" / name)
    for source in (tmp_path / "run", tmp_path / "run" / name):
        [found] = read_results(source)
        assert_same(found, clean.replace(name=name.partition(".")[0]))


@pytest.mark.parametrize("name", WRITERS)
def test_an_empty_cell_is_named_in_each_container(tmp_path, name):
    WRITERS[name](FRAME.assign(top=FRAME["top"].where(FRAME.index != 7)), tmp_path / name)
    with pytest.raises(InputError, match=r"(row 7|record 8|line (9|12)): the top"):
        read_results(tmp_path / name)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.feather", "a.xlsx", "records.json"])
def test_a_table_with_no_rows_and_one_cut_short(tmp_path, name):
    WRITERS[name](FRAME[:0], tmp_path / name)
    assert len(read_results(tmp_path / name)[0]) == 0
    WRITERS[name](FRAME, tmp_path / name)
    save(tmp_path / name, (tmp_path / name).read_bytes()[:-30])
    with pytest.raises(InputError, match=r"damaged|cannot be unpacked|not valid"):
        read_results(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.feather", "a.xlsx", "records.json"])
@settings(max_examples=30)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_a_damaged_container_is_read_or_refused(tmp_path_factory, name, where, piece):
    clean = tmp_path_factory.getbasetemp() / name
    if not clean.exists():
        WRITERS[name](FRAME, clean)
    content = bytearray(clean.read_bytes())
    at = int(where * len(content))
    content[at : at + len(piece)] = piece
    with suppress(InputError):
        assert len(read_results(save(clean.with_stem("damaged"), bytes(content)))[0]) > 0


def test_an_export_of_no_bytes_is_not_a_run_that_found_nothing(tmp_path):
    for suffix in ("json", "xml", "xlsx", "parquet"):
        with pytest.raises(InputError, match="no bytes at all"):
            read_results(save(tmp_path / f"a.{suffix}", b""))


def test_boxes_and_embeddings_in_lists(tmp_path):
    boxes = FRAME[["left", "top", "width", "height"]].to_numpy().tolist()
    table = FRAME[["frame", "id"]].assign(tlwh=boxes, embedding=[[0.5] * 16] * len(FRAME))
    for name in ("a.parquet", "a.feather"):
        WRITERS[name](table, tmp_path / name)
        assert_walkers(*read_results(tmp_path / name))


def test_the_content_tells_the_format_and_not_the_name(tmp_path):
    for content in (FRAME.to_parquet(), json.dumps(records()), gzip.compress(FRAME.to_parquet())):
        assert_walkers(*read_results(save(tmp_path / "out.txt", content)))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"\x93NUMPY\1\0", "a NumPy array"),
        (pickle.dumps(walkers()), "a pickle"),
        (b"\xd0\xcf\x11\xe0\0", "an old Excel workbook"),
        (b"\0\0\0\x20ftypisom", "a video"),
        (b"<annotation><object/></annotation>", "Pascal VOC"),
        (b'<?xml version="1.0"?><sequence name="MVI_1"/>', "UA-DETRAC"),
        (b'{"meta": {}, "results": {"a": []}}', "JSON with the keys meta, results"),
        (b'{"videos": [], "annotations": []}', "YouTube-VIS"),
        (b'[{"a": 1}]', "header|columns"),
        (b"[{}]", "records"),
        (b"{}", "no format"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, content, kind):
    with pytest.raises(InputError, match=kind):
        read_results(save(tmp_path / "out", content))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "records.json", "plain.csv", None])
def test_a_column_of_sequences(tmp_path, name):
    both = pd.concat([FRAME.assign(video="b.mp4")[:18], FRAME.assign(video="a.mp4")])
    if name:
        WRITERS.get(name, pd.DataFrame.to_csv)(both, tmp_path / name)
    source = tmp_path / name if name else both
    assert [(each.name, len(each)) for each in read_results(source)] == [("a", 36), ("b", 18)]
    assert evaluate({"a": walkers(), "b": walkers()[:18]}, source).combined["HOTA"] == 1
    with pytest.raises(InputError, match="holds several sequences"):
        read_results({"one": source, "two": source})


def test_a_counter_named_seq_is_no_sequence():
    assert_walkers(*read_results(records(seq=lambda row: row["frame"] + 500)))


def test_a_search_passes_over_settings_and_reports(tmp_path):
    save(tmp_path / "a.txt", walkers())
    save(tmp_path / "a.parquet", FRAME[:3].to_parquet())
    save(tmp_path / "b.json", json.dumps(records()))
    save(tmp_path / "results/metrics.json", '{"HOTA": 0.5}')
    assert [(each.name, len(each)) for each in read_results(tmp_path)] == [("a", 36), ("b", 36)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(b"\n" * 2**25, 9), "too much for its kind or its packed size"),
        (lambda: b"[" * 1_000_000, "nested too deeply"),
        (lambda: b"<annotations>" + b"<a>" * 1_000_000, "nested over 32 levels"),
    ],
    ids=["gzip", "JSON", "XML"],
)
def test_bombs_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_results(save(tmp_path / "bomb", content()))


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (arrow, "MAX_ROWS", "a.parquet"),
        (arrow, "MAX_ROWS", "a.feather"),
        (arrow, "MAX_UNPACKED", "a.parquet"),
        (arrow, "MAX_UNPACKED", "a.feather"),
        (excel, "MAX_SHEET_ROWS", "a.xlsx"),
        (opening, "MAX_SEQUENCES", "a.parquet"),
    ],
)
def test_limits(tmp_path, monkeypatch, module, limit, name):
    WRITERS[name](FRAME.assign(video=np.arange(len(FRAME)) % 3), tmp_path / name)
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=r"over \d"):
        read_results(tmp_path / name)


def test_a_library_is_imported_only_for_its_format(tmp_path):
    paths = [save(tmp_path / "a.json", json.dumps(records())), save(tmp_path / "a.txt", walkers())]
    paths.append(save(tmp_path / "a.parquet", FRAME.to_parquet()))
    script = (
        "import sys, trackproof\n"
        "heavy = {'pandas', 'pyarrow', 'pyarrow.parquet', 'python_calamine'}\n"
        "for path in sys.argv[1:]:\n"
        "    trackproof.read_results(path)\n"
        "    print(*sorted(heavy & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["", "pyarrow", "pyarrow pyarrow.parquet"], done.stderr


@pytest.mark.parametrize(("start", "size"), [(b"[{", 2**30), (b"<?xml ", 2**30), (b"1,", 2**32)])
def test_a_file_past_its_limit_is_refused_unread(tmp_path, start, size):
    with save(tmp_path / "large", start * 4096).open("r+b") as sparse:
        sparse.truncate(size + 1)
    tracemalloc.start()
    with pytest.raises(InputError, match=f"larger than {size >> 20:,} MiB"):
        read_results(tmp_path / "large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_a_box_in_one_cell_of_a_csv_file(tmp_path, kind):
    table = FRAME[["frame", "id"]].assign(tlwh=[kind(row[2:6]) for row in walkers()])
    assert_walkers(*read_results(save(tmp_path / "a.csv", text := table.to_csv())))
    with pytest.raises(InputError, match="line 38: the row and the header differ"):
        read_results(save(tmp_path / "a.csv", text + "36,13\n"))
    with pytest.raises(InputError, match="line 38: the left"):
        read_results(save(tmp_path / "a.csv", text + "36,13,1,[1 2 3]\n"))


def test_an_index_with_no_cell_in_the_header(tmp_path):
    table = pd.DataFrame(records())
    assert_walkers(*read_results(save(tmp_path / "pandas.txt", table.to_string())))
    as_r_writes = table.rename(index=lambda row: row + 1).to_csv(index_label=False)
    assert_walkers(*read_results(save(tmp_path / "r.csv", as_r_writes)))
    # Here it is the last column that has no name.
    lone = [[frame, frame // 4, 100 + frame, 50, 40, 90, 1] for frame in range(1, 31)]
    text = "frame,id,left,top,width,height\n" + text_of(lone)
    assert read_results(save(tmp_path / "lone.csv", text))[0].boxes[0, 0] == 101


@pytest.mark.parametrize("order", ["utf-16-le", "utf-16-be"])
def test_what_powershell_and_excel_save_as_unicode(tmp_path, order):
    texts = {
        "a.txt": FRAME.to_csv(sep="\t", lineterminator="\r\n"),
        "b.json": json.dumps(records()),
    }
    for name, text in texts.items():
        save(tmp_path / name, f"\ufeff{text}".encode(order))
    names = save(tmp_path / "seqmap", "\ufeffa\r\nb\r\n".encode(order))
    for each in read_results(tmp_path, sequences=names):
        assert_walkers(each)
