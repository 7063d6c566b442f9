"""Status 1 is kept for a fault that was found, and output never fails for its encoding."""

import os
import subprocess
import sys

import pytest

ROWS = "".join(f"{frame},1,{frame},0,40,90,1,1,1\n" for frame in range(1, 9))


@pytest.mark.parametrize("failure", [KeyError("rows"), EOFError(), SystemExit(1), AssertionError()])
def test_a_failure_of_our_own_has_status_two(cli, tmp_path, monkeypatch, failure):
    def fail(*arguments):
        raise failure

    monkeypatch.setattr("trackproof.workflows.audit.api.find_flags", fail)
    (tmp_path / "gt.txt").write_text(ROWS)
    said = cli("audit", "gt.txt", status=2).stderr
    assert type(failure).__name__ in said
    assert "trackproof itself failed" in said


@pytest.mark.parametrize("encoding", ["cp1251", "ascii"])
def test_a_narrow_encoding_loses_only_the_signs_that_it_lacks(tmp_path, encoding):
    (path := tmp_path / "café.txt").write_text(ROWS)
    done = subprocess.run(
        [sys.executable, "-m", "trackproof", "eval", path, path],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
    )
    assert (done.returncode, b"caf" in done.stdout) == (0, True), done.stderr


def test_a_closed_pipe_is_no_finding():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "trackproof", "--help"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")
