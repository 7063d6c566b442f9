import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from tests.formats.samples import FRAME, assert_walkers, save, text_of, walkers
from trackproof import InputError, read_results, read_truth
from trackproof.formats.tables import excel


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def with_sheet(change):
    """A workbook whose sheet's XML is changed."""
    with (
        zipfile.ZipFile(io.BytesIO(workbook(One=walkers()))) as source,
        zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as changed,
    ):
        for name in source.namelist():
            content = source.read(name)
            changed.writestr(name, change(content) if name.endswith("sheet2.xml") else content)
    return stream.getvalue()


def test_workbooks_as_people_keep_them(tmp_path):
    rows = [["Run 7"], [], list(FRAME.columns[:6]), *(row[:6] for row in walkers())]
    content = workbook(Notes=[["checked on Monday"]], Summary=[[1, 2, 3]], Tracks=rows)
    assert_walkers(*read_results(save(tmp_path / "a.xlsx", content)))
    unsplit = [[line] for line in text_of(walkers()).splitlines()]
    assert_walkers(*read_results(save(tmp_path / "a.xlsx", workbook(One=unsplit))))
    found = read_truth(save(tmp_path / "a.xlsx", workbook(east=rows, west=rows[:6])))
    assert [(each.name, len(each)) for each in found] == [("east", 36), ("west", 3)]


def test_a_summary_sheet_is_no_sequence(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.describe().to_excel(book, sheet_name="Summary")
        FRAME.to_excel(book, sheet_name="Tracks")
    assert_walkers(*read_results(tmp_path / "a.xlsx"))
    FRAME.describe().to_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="only a summary"):
        read_results(tmp_path / "a.xlsx")


def test_a_workbooks_time_stamps_may_start_at_midnight(tmp_path):
    stamps = pd.date_range("2024-05-01", periods=8, freq="100ms")
    pd.DataFrame({"frame": range(8), "id": 1, "x": 1.5, "y": 2, "time": stamps}).to_excel(
        tmp_path / "a.xlsx"
    )
    assert read_results(tmp_path / "a.xlsx")[0].frame_rate == 10


def test_a_bad_cell_of_a_workbook_is_named_by_the_row_that_excel_shows(tmp_path):
    rows = [[], [], *([None, *row] for row in walkers())]
    rows[11][3] = "#DIV/0!"
    with pytest.raises(InputError, match=r"sheet One, line 12: the left .* is '#DIV/0!'"):
        read_results(save(tmp_path / "a.xlsx", workbook(One=rows)))


def test_a_workbook_expands_no_entity(tmp_path):
    def with_entity(xml):
        return b'<!DOCTYPE worksheet [<!ENTITY e "90">]>' + xml.replace(b">90<", b">&e;<")

    with pytest.raises(InputError, match=r"the height .* is empty"):
        read_results(save(tmp_path / "a.xlsx", with_sheet(with_entity)))


def test_a_workbook_of_too_many_rows_is_refused_before_they_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_SHEET_ROWS", 30)
    unparsable = with_sheet(lambda xml: xml.replace(b"<v>", b"<v>x", 9))
    with pytest.raises(InputError, match="over 30 rows"):
        read_results(save(tmp_path / "a.xlsx", unparsable))


def test_a_note_in_the_last_cell_of_a_sheet_fills_no_memory(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(One=walkers())))
    book["One"]["XFD1048576"] = "end"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="delete what lies far to the right"):
        read_results(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 2**25, "would unpack to 32 MiB"),
        (lambda xml: xml.replace(b'r="36"', b'r="999999999"'), "over 2,097,152 rows"),
        (lambda xml: xml.replace(b'r="A36"', b'r="A999999999"'), "over 2,097,152 rows"),
    ],
    ids=["padding", "far row", "far cell"],
)
def test_bombs_are_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_results(save(tmp_path / "bomb", with_sheet(change)))
