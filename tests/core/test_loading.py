import json
import subprocess
import sys
from pathlib import Path

import pytest

import trackproof
from tests.trackers.projects import first_id, imports_undone, tracker_file, write
from trackproof.core.loading import load
from trackproof.execution.workers import Workers

DETECTIONS = "1,-1,0,0,50,100,1\n2,-1,1,0,50,100,1\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with imports_undone(tmp_path):
        yield


def in_a_worker(function, task):
    with Workers(1) as workers:
        ((_, result),) = workers.map(function, [task])
    return result


@pytest.mark.parametrize("name", ["faults.py", "my-faults.py"])
def test_a_fault_imports_its_sibling_here_and_in_a_worker(name):
    fault = "def thin(rows, rng):\n    from amounts import KEPT\n    return rows.select(KEPT)"
    write({f"lib/{name}": fault, "lib/amounts.py": "KEPT = slice(3)"})
    truth = trackproof.simulate(trackproof.load_scene("crowd", duration=1))
    function = load(f"lib/{name}:thin")
    # Another project's code in between does not put the sibling out of reach.
    write({"other/t.py": tracker_file()})
    trackproof.make_tracker("other/t.py:Tracker")
    assert in_a_worker(lambda rows: len(function(rows, None)), truth) == 3
    faults = trackproof.Faults(custom=[{"function": f"lib/{name}:thin"}])
    assert len(trackproof.apply_faults(truth, faults, 0)) == 3


def test_an_invariant_imports_its_sibling():
    own = "import trackproof\nfrom bound import MOST\n@trackproof.invariant()\n"
    own += "def few(trial):\n    assert len(trial.run.tracks) <= MOST"
    write({"checks/own.py": own, "checks/bound.py": "MOST = 0", "t.py": tracker_file()})
    declared = trackproof.Declarations(invariants=["checks/own.py:few"])
    result = trackproof.check_tracker("sort", declared=declared, only=["few"], effort="quick")
    assert result["few"].status == "failed"


@pytest.mark.parametrize("by_name", [True, False])
def test_globals_set_in_python_reach_the_workers_and_the_fingerprint(by_name, monkeypatch):
    imports = "import types\nBASE, TABLE, OPTIONS = 1, {'a': 0}, types.SimpleNamespace(more=0)"
    write({"tuned_by_hand.py": tracker_file(imports, "ID = BASE + TABLE['a'] + OPTIONS.more")})
    monkeypatch.syspath_prepend(".")
    import tuned_by_hand as module

    source = "tuned_by_hand.py:Tracker" if by_name else module.Tracker
    before = trackproof.TrackerSpec(source).fingerprint()
    module.BASE, module.TABLE["a"], module.OPTIONS.more = 2, 30, 400
    spec = trackproof.TrackerSpec(source)
    assert in_a_worker(lambda spec: first_id(spec()), spec) == first_id(spec()) == 432
    assert spec.fingerprint() != before


def test_a_tracker_may_move_start_a_thread_and_parse_arguments():
    imports = (
        "import argparse, os, threading, time\n"
        "argparse.ArgumentParser().parse_args()\n"
        "os.chdir(os.path.dirname(__file__))\n"
        "threading.Thread(target=time.sleep, args=[600]).start()"
    )
    tracker = tracker_file(imports, "ID = int(open('id.txt').read())")
    write({"src/t.py": tracker, "src/id.txt": "7", "det.txt": DETECTIONS})
    words = ["track", "src/t.py:Tracker", "det.txt", "-o", "out.txt", "--json"]
    command = [sys.executable, "-m", "trackproof", *words]
    assert json.loads(subprocess.check_output(command, timeout=300))
    assert Path("out.txt").read_text().startswith("1,7,")
