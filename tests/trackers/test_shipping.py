"""A spec reaches other processes whole, and its fingerprint follows what it would run."""

import dataclasses
import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.trackers.projects import imports_undone, tracker_file, write
from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections
from trackproof.trackers.loading import TrackerSpec

PROJECT = {
    "src/t.py": tracker_file(
        "from parts import first", "from parts.late import N; ID = first.N + N"
    ),
    "src/parts/__init__.py": "",
    "src/parts/first.py": "from .deep import N",
    "src/parts/deep.py": "N = 1",
    "src/parts/late.py": "N = 10",
    "src/unused.py": "",
}
SCRIPT = """
from helper import SCALE
from trackproof.trackers.loading import TrackerSpec

class Tracker:
    def update(self, detections):
        import late
        return detections * SCALE * 2

print(TrackerSpec(lambda: Tracker()).fingerprint())
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with imports_undone(tmp_path):
        write(PROJECT)
        yield


def python(*arguments, **environment):
    command = [sys.executable, "-B", *arguments]
    return subprocess.check_output(command, text=True, env=os.environ | environment)


def test_dask_workers_need_none_of_the_users_files(monkeypatch):
    distributed = pytest.importorskip("distributed")
    write({"tuned.toml": 'tracker = "src/t.py:Tracker"\n[settings]\noffset = 100'})
    write({"src/odd-name.py": "from t import Tracker"})
    kind = type(TrackerSpec("src/t.py:Tracker")().inner)
    sources = ["src/t.py:Tracker", "tuned.toml", "src/odd-name.py:Tracker", lambda **k: kind(**k)]
    specs = [TrackerSpec(source) for source in sources]
    payloads = list(map(pickle.dumps, specs))
    fingerprint = specs[0].fingerprint()
    shutil.rmtree("src")
    Path("tuned.toml").unlink()

    def run(payload):
        spec = pickle.loads(payload)
        variants = spec, dataclasses.replace(spec, settings={"offset": 1})
        ids = [each().step(Detections([[0, 0, 1, 1]])).ids[0] for each in variants]
        return ids, spec.fingerprint()

    local = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1}
    with (
        distributed.LocalCluster(**local, threads_per_worker=1) as cluster,
        distributed.Client(cluster) as client,
    ):
        results = [client.submit(run, payload).result() for payload in payloads]
    assert [ids for ids, _ in results] == [[11, 12], [111, 12], [11, 12], [11, 12]]
    assert results[0][1] == fingerprint


def test_pickling_and_fingerprints_run_none_of_the_code():
    write({"bomb.py": "raise SystemExit"})
    spec = TrackerSpec("bomb.py:Tracker", class_name="car")
    assert pickle.loads(pickle.dumps(spec)).fingerprint() == spec.fingerprint()
    assert spec.arguments() == ["bomb.py:Tracker"]


@pytest.mark.parametrize("edited", PROJECT)
def test_the_fingerprint_follows_every_imported_file(edited):
    before = TrackerSpec("src/t.py:Tracker").fingerprint()
    write({edited: PROJECT[edited] + "\nMORE = 1"})
    changed = TrackerSpec("src/t.py:Tracker").fingerprint() != before
    assert changed == (edited != "src/unused.py")


def test_the_fingerprint_follows_settings_but_not_their_order_or_the_folder():
    def of(source, class_name=None, **settings):
        return TrackerSpec(source, settings, class_name).fingerprint()

    shutil.copytree("src", "copy")
    assert of("src/t.py:Tracker") == of("copy/t.py:Tracker") != of("src/t.py:Tracker", offset=1)
    assert of("sort", max_age=2, min_hits=1) == of("sort", min_hits=1, max_age=2)
    assert len({of("sort"), of("bytetrack"), of("ab3dmot"), of("ab3dmot", "cyclist")}) == 4
    assert of("sort", cost=lambda: 1) != of("sort", cost=lambda: 2)


@pytest.mark.parametrize("edited", ["src/config.yaml", "weights.bin"])
def test_the_fingerprint_follows_named_data_files(edited):
    write({"src/t.py": "CONFIG = 'config.yaml'", "src/config.yaml": "", "weights.bin": ""})
    before = TrackerSpec("src/t.py:Tracker", {"model": "weights.bin"}).fingerprint()
    write({edited: "1"})
    assert TrackerSpec("src/t.py:Tracker", {"model": "weights.bin"}).fingerprint() != before


def test_the_fingerprint_follows_installed_libraries():
    write({"t.py": "import dependency", "site/dependency.py": "", "site/norfair/__init__.py": ""})
    script = (
        "from trackproof.trackers.loading import TrackerSpec\n"
        "for each in 't.py:T', 'norfair:tracker': print(TrackerSpec(each).fingerprint())"
    )

    def fingerprints(version, patch):
        metadata = f"Name: dependency\nVersion: {version}\n"
        write({"site/dependency-1.dist-info/METADATA": metadata, "site/norfair/tracker.py": patch})
        return python("-c", script, PYTHONPATH="site").split()

    first, upgraded, patched = fingerprints(1, ""), fingerprints(2, ""), fingerprints(2, "N = 1")
    assert first[0] != upgraded[0] == patched[0]
    assert first[1] == upgraded[1] != patched[1]


def test_a_scripts_lambda_has_a_steady_fingerprint_that_follows_its_code():
    write({"main.py": SCRIPT, "helper.py": "SCALE = 1", "late.py": ""})
    seen = [python("main.py")]
    assert python("main.py") == seen[0]
    for edit in (
        {"main.py": SCRIPT.replace("2", "3")},
        {"helper.py": "SCALE = 2"},
        {"late.py": "#"},
    ):
        write(edit)
        seen.append(python("main.py"))
    assert len(set(seen)) == 4


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to another process"):
        pickle.dumps(TrackerSpec(lambda: lock))
