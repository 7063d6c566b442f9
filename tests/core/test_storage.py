import json

import pytest

from trackproof import InputError
from trackproof.core.storage import (
    atomic_path,
    read_json,
    sealed,
    sealed_toml,
    write_files,
    write_json,
)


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


KIND = sealed_toml("a detector file", "detector")
OURS = sealed('format = "trackproof-detector"\nrate = 1\n')


@pytest.mark.parametrize("there", ["", OURS, OURS.replace("\n", "\r\n"), "new"])
def test_our_own_unedited_file_is_replaced(tmp_path, there):
    (path := tmp_path / "a.toml").write_bytes(there.encode())
    write_files({path: (KIND, b"new")})
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    "there",
    [
        OURS.replace("rate = 1", "rate = 2"),
        OURS + "# my note\n",
        OURS.rpartition("#")[0],
        sealed('format = "trackproof-tracker"\n'),
        "mine",
    ],
    ids=["edited", "added to", "unsealed", "another kind", "foreign"],
)
def test_anything_else_stops_the_whole_write(tmp_path, there):
    (path := tmp_path / "a.toml").write_text(there)
    with pytest.raises(InputError, match=r"a\.toml is there already"):
        write_files({tmp_path / "first.toml": (KIND, b"new"), path: (KIND, b"new")})
    assert [each.read_text() for each in tmp_path.iterdir()] == [there]


def test_an_edited_document_is_read_but_not_replaced_and_a_reformatted_one_is_no_edit(tmp_path):
    write_json(path := tmp_path / "case.json", "case", 2, {"names": {10: "b", 9: "a"}})
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))
    write_json(path, "case", 2, {"frames": 3})
    path.write_text(path.read_text().replace('"frames": 3', '"frames": 4'))
    with pytest.raises(InputError, match="as trackproof wrote it"):
        write_json(path, "case", 2, {"frames": 5})
    assert read_json(path, "case", 2) == {"frames": 4}
