import pytest

from trackproof import InputError
from trackproof.core.storage import atomic_path, read_json, write_json


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")

    def fail_halfway():
        with atomic_path(path) as scratch:
            scratch.write_text("ne")
            raise OSError("no space left")

    with pytest.raises(OSError, match="no space"):
        fail_halfway()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_document_is_read_only_as_its_own_kind_and_by_a_version_that_knows_it(tmp_path):
    path = tmp_path / "case.json"
    write_json(path, "case", 2, {"frames": 3})
    assert read_json(path, "case", 2) == {"frames": 3}
    with pytest.raises(InputError, match="upgrade"):
        read_json(path, "case", 1)
    with pytest.raises(InputError, match="not a trackproof results file"):
        read_json(path, "results", 2)
