import pytest

from trackproof.core.errors import InputError
from trackproof.reporting.document import Document
from trackproof.reporting.files import JUNIT_START, write_reports

HEADER = "tracker,condition,axis,seed,status\n"


def write(folder, row):
    write_reports(folder, Document(row), f"{JUNIT_START}<testsuites/>", f"{HEADER}{row}\n")


def test_rows_are_replaced_until_someone_edits_them(tmp_path):
    rows = tmp_path / "rows.csv"
    write(tmp_path, "first")
    rows.write_bytes(rows.read_bytes().replace(b"\n", b"\r\n"))
    write(tmp_path, "second")
    rows.write_text(f"{rows.read_text()}my note\n")
    with pytest.raises(InputError, match=r"rows\.csv is there already"):
        write(tmp_path, "third")
    assert rows.read_text() == f"{HEADER}second\nmy note\n"
