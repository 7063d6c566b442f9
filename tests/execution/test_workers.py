import ctypes
import os
import re
import subprocess
import sys
from subprocess import PIPE

import psutil
import pytest

from trackproof.core.errors import InputError
from trackproof.core.heartbeat import watched
from trackproof.execution.workers import Workers


def test_a_crash_or_hang_costs_only_its_own_task():
    def work(task):
        with watched(1):
            if task == "segfault":
                ctypes.string_at(0)
            if task == "exit":
                os._exit(3)
            if task == "hang":
                re.match(r"(a+)+b", "a" * 99)  # Holds the GIL.
        return task * 2

    with Workers(2) as workers:
        results = dict(workers.map(work, [1, "segfault", 2, "hang", 3, "exit", 4]))
    assert [results[task] for task in (1, 2, 3, 4)] == [2, 4, 6, 8]
    assert (results["exit"].how, results["exit"].place) == ("exited with status 3", "")
    assert (results["segfault"].kind, results["hang"].kind) == ("crash", "hang")
    assert results["segfault"].place.endswith("in string_at")
    assert results["hang"].place.endswith("in match")


def test_slow_work_that_shows_signs_of_life_is_no_hang(capfd):
    def work(steps):
        import time

        with watched(1) as alive:
            for step in range(steps):
                time.sleep(0.05)
                alive(step)
        print("chatter", flush=True)
        return steps

    with Workers(1) as workers:
        assert list(workers.map(work, [30])) == [(30, 30)]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("count", [0, 1])
def test_what_a_task_raises_is_raised(count):
    with pytest.raises(ZeroDivisionError), Workers(count) as workers:
        list(workers.map(lambda task: 1 / task, [1, 0]))


def test_children_do_not_outlive_a_killed_parent(tmp_path):
    # The script has no __main__ guard, and needs none.
    script = tmp_path / "script.py"
    script.write_text(
        "import os, re\n"
        "from trackproof.execution.workers import Workers\n"
        "with Workers(1) as workers:\n"
        "    print(dict(workers.map(lambda _: os.getpid(), [0]))[0], flush=True)\n"
        "    list(workers.map(lambda _: print(flush=True) or re.match('(a+)+b', 'a' * 99), [0]))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=PIPE, stderr=PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.stderr.readline()  # From now on the child holds the GIL.
        parent.kill()
    psutil.wait_procs([child], timeout=20)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_workers_and_a_scheduler_exclude_each_other():
    with pytest.raises(InputError, match="--workers or --scheduler"):
        Workers(2, "tcp://127.0.0.1:8786")
