"""What the docs of psutil, Python and cmd say of macOS and Windows, patched in here."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from trackproof.core import system
from trackproof.core.heartbeat import watched
from trackproof.execution.supervisor import Supervisor


def wait_for_ever():
    with watched(0.5):
        time.sleep(600)


def test_a_deadlock_is_seen_at_once_where_no_process_is_called_sleeping(monkeypatch):
    monkeypatch.setattr(system, "PLATFORM", "darwin")
    monkeypatch.setattr(system, "STACK_SIGNAL", None)
    polls = []
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    monkeypatch.setattr(system, "is_asleep", lambda p, real=system.is_asleep: polls.append(real(p)))
    with Supervisor() as supervisor:
        lost = supervisor.call(wait_for_ever)
    assert (lost.kind, lost.calls[-1][2]) == ("hang", "wait_for_ever")
    # Taken for starved, it would have had 250.
    assert set(polls) == {None}
    assert len(polls) < 60


def test_a_child_ends_with_its_parent_where_getppid_never_changes(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\nfrom trackproof.core import system\n"
        "os.getppid = lambda first=os.getppid(): first\nsystem.hold_lifeline = lambda pipe: None\n"
    )
    script = (
        "import os, time\nfrom trackproof.execution.supervisor import Supervisor\n"
        "print((supervisor := Supervisor()).call(os.getpid), flush=True)\n"
        "supervisor.call(time.sleep, 600)"
    )
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        time.sleep(0.2)
        parent.kill()
    psutil.wait_procs([child], timeout=20)
    assert not system.is_alive(child)


def test_a_later_run_removes_the_folder_of_a_killed_one_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    script = "import os; from trackproof.core.system import *; f = scratch_folder(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})
    (left,) = tmp_path.iterdir()
    (tmp_path / "trackproof-check").mkdir()
    with system.scratch_folder() as first, system.scratch_folder():
        assert not left.exists()
        assert Path(first).exists()
    assert [each.name for each in tmp_path.iterdir()] == ["trackproof-check"]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\runs\t.py:Tracker", r"C:\runs\t.py:Tracker"),
        ("exec:node t.js", '"exec:node t.js"'),
        ("a&b", '"a&b"'),
        ('name="x" & y', '"name=""x"" & y"'),
        ("my runs\\", '"my runs\\\\"'),
        ("%PATH%", '""^%"PATH"^%""'),
    ],
)
def test_commands_are_quoted_for_cmd_on_windows(word, quoted, monkeypatch):
    monkeypatch.setattr(system, "PLATFORM", "win32")
    assert system.command_line(["trackproof", word]) == f"trackproof {quoted}"
