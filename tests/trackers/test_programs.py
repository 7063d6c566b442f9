import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from tests.trackers.adapted import A, assert_follows_walkers, frame
from tests.trackers.projects import example, first_id, write
from trackproof import check_tracker
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.protocol import Detections
from trackproof.trackers.adapters.program import ProgramCrash, ProgramTimeout, stop_idle_programs
from trackproof.trackers.loading import TrackerSpec, make_tracker

SHELL = "exec:sh t.sh"
GREETING = "read line; echo '{}'; read line\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    stop_idle_programs()


def naming(process_id, reusable=False):
    """A program that gives a process ID as the ID of its one track."""
    reply = f'"reusable": {str(reusable).lower()}, "boxes": [[0, 0, 1, 1]], "ids": '
    return f"while read line; do echo '{{{reply}['{process_id}']}}'; done\n"


def assert_ends(process_id):
    for _ in range(1000):
        try:
            if psutil.Process(int(process_id)).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
    pytest.fail(f"process {process_id} is still running")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_manuals_program_runs():
    write({"nearest.js": example("js")})
    for _ in range(2):
        run = assert_follows_walkers(
            make_tracker("exec:node nearest.js"), "reported", survives_gap=False
        )
        assert run.tracks.ids.min() == 1
    strict = make_tracker("exec:node nearest.js", gate=1)
    assert strict.step(frame(A)).ids != strict.step(frame(np.add(A, 5))).ids


def test_every_field_crosses_both_ways(tmp_path):
    reply = (
        '{"ids": [4], "boxes": [[1, 2]], "rows": [-1], "reported": [false], "velocities": [[3, 4]]}'
    )
    write(
        {
            "t.sh": """read -r line; echo "$line" > seen; echo '{"geometry": "point"}'\n"""
            f"""read -r line; echo "$line" >> seen; echo '{reply}'"""
        }
    )
    tracker = make_tracker(SHELL, gate=2, reply_timeout=30)
    tracks = tracker.step(Detections([[1, 2]], [0.5], [3], 1.5, [[1]], np.eye(2, 3)))
    assert (tracker.geometry, tracks.rows[0], tracks.reported[0]) == ("point", -1, False)
    assert tracks.velocities.tolist() == [[3, 4]]
    assert (tmp_path / "seen").read_text().split() == [
        '{"type":"start","protocol":1,"settings":{"gate":2}}',
        '{"type":"step","boxes":[[1.0,2.0]],"scores":[0.5],"classes":[3],"embeddings":[[1.0]],'
        '"warp":[[1.0,0.0,0.0],[0.0,1.0,0.0]],"time":1.5}',
    ]


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("exit 3", ProgramCrash, "exited with status 3"),
        (GREETING + "kill -s TERM $$", ProgramCrash, "killed by signal 15"),
        (GREETING + """echo '{"error": "no memory"}'""", ProgramCrash, "an error: no memory"),
        (
            "read line; echo Loading...",
            TrackerError,
            r"wrote 'Loading...\\n', which is not one JSON",
        ),
        (GREETING + "printf '{}\\n{}\\n'", TrackerError, "not one JSON object"),
        (
            GREETING + """echo '{"tracks": []}'""",
            TrackerError,
            '"ids" and "boxes", but gave tracks',
        ),
        (GREETING + """echo '{"ids": [1], "boxes": []}'""", TrackerError, "malformed: ids"),
        ("""read line; echo '{"geometry": "3d"}'""", TrackerError, "not box, cuboid or point"),
    ],
)
def test_a_programs_faults_are_named(script, error, message):
    write({"t.sh": script})
    with pytest.raises(error, match=message):
        make_tracker(SHELL).step(frame(A))


@pytest.mark.parametrize(("count", "message"), [(1, "flush it"), (50_000, "read no input")])
def test_silence_ends_the_program(tmp_path, count, message):
    write({"t.sh": "read line; echo $$ > pid; echo '{}'; sleep 600"})
    tracker = make_tracker(SHELL, reply_timeout=1)
    with pytest.raises(ProgramTimeout, match=message):
        tracker.step(Detections(np.zeros((count, 4))))
    assert_ends((tmp_path / "pid").read_text())


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("exec:", {}, "needs a command"),
        ("exec:sh 'open", {}, "No closing quotation"),
        ("exec:./absent", {}, "cannot run ./absent: No such file"),
        ("exec:./t.sh", {}, "cannot run ./t.sh: Permission denied"),
        (SHELL, {"reply_timeout": 0}, "reply_timeout must be above 0"),
    ],
)
def test_a_users_mistakes_are_named(source, settings, message):
    write({"t.sh": ""})
    with pytest.raises(InputError, match=message):
        make_tracker(source, **settings)


@pytest.mark.parametrize("reusable", [False, True])
def test_a_process_is_reused_only_if_it_offers(reusable):
    write({"t.sh": naming("$$", reusable)})
    spec = TrackerSpec(SHELL)
    assert len({first_id(spec()) for _ in range(5)}) == (1 if reusable else 5)
    one, other = spec(), spec()
    assert first_id(one) != first_id(other)
    one.close()
    with pytest.raises(InputError, match="closed"):
        first_id(one)


def test_an_edited_program_starts_anew_and_has_another_fingerprint():
    write({"t.sh": naming(1, reusable=True)})
    before = TrackerSpec(SHELL).fingerprint()
    assert first_id(make_tracker(SHELL)) == 1
    write({"t.sh": naming(2, reusable=True)})
    assert first_id(make_tracker(SHELL)) == 2
    assert TrackerSpec(SHELL).fingerprint() != before


def test_a_dropped_tracker_leaves_no_grandchild():
    write({"t.sh": "sleep 600 > /dev/null &\n" + naming("$!")})
    assert_ends(first_id(make_tracker(SHELL)))


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_a_program_never_outlives_the_harness(ending):
    write({"t.sh": naming("$$", reusable=True) + "sleep 600"})
    script = (
        "import os, signal\n"
        "from trackproof.core.protocol import Detections\n"
        "from trackproof.trackers.loading import make_tracker\n"
        f"tracker = make_tracker({SHELL!r})\n"
        f"print(tracker.step(Detections([])).ids[0], flush=True)\n{ending}"
    )
    assert_ends(subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(("kept", "status"), [(0, "passed"), (500, "failed")])
def test_a_programs_memory_counts(kept, status, tmp_path):
    (program := tmp_path / "leak.py").write_text(
        "import json, sys\n"
        "history = []\n"
        "for line in sys.stdin:\n"
        "    boxes = json.loads(line).get('boxes', [])\n"
        f"    history += [bytes([len(boxes)]) * {kept}] if {kept} else []\n"
        "    reply = {'reusable': True, 'ids': list(range(len(boxes))), 'boxes': boxes}\n"
        "    print(json.dumps(reply), flush=True)\n"
    )
    name = "parked_object_costs_no_more"
    assert check_tracker(f"exec:{sys.executable} {program}", only=[name])[name].status == status
