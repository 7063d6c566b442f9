"""Results are the same however the work is shared out or interrupted."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.harness.stress.support import MISSES, runs_in, small, write_tracker
from trackproof.harness.stress.results import StressResults
from trackproof.trackers.loading import TrackerSpec

CLUTTER = {"name": "clutter", "values": [40]}
SUITE = """
seeds = 12
frames = 40
invariants = false
swap = false
axes = [{ name = "misses", values = [0.2, 0.6] }]
"""


def wait_for(log, runs, still_running):
    while len(runs_in(log)) < runs:
        assert still_running()
        time.sleep(0.01)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def slow(tmp_path, log):
    return TrackerSpec(write_tracker(tmp_path), {"log": str(log), "pause": 0.05})


@pytest.mark.parametrize(("fate", "place"), [("crash", "its process died"), ("hang", "mine.py")])
def test_a_crash_or_hang_fails_its_condition_alone(tmp_path, fate, place):
    source = write_tracker(tmp_path)
    settings = {"axes": [MISSES, CLUTTER], "pairs": [], "detector": "perfect"}
    # This also leaves nothing to compile under the short timeout.
    (sound,) = small(source, **settings).trackers
    doomed = TrackerSpec(source, {"fate": fate})
    # A first run and a crowd each multiply the timeout.
    (found,) = small(doomed, **settings, workers=1, timeout=0.3).trackers
    failures = found.outcomes.pop("clutter=40").failures
    assert [cell.kind for cell in failures] == [fate, "skipped", "skipped", "skipped"]
    assert place in failures[0].message
    assert found.outcomes == {key: sound.outcomes[key] for key in found.outcomes}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_results(cli, tmp_path, slow, log, how):
    (tmp_path / "suite.toml").write_text(SUITE)
    command = ["stress", *slow.arguments(), "--suite", "suite.toml"]
    with subprocess.Popen(
        [sys.executable, "-m", "trackproof", *command, "--workers", "2"],
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(log, 10, lambda: process.poll() is None)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
        errors = process.stderr.read()
    if how == signal.SIGINT:
        assert (process.returncode, errors.split()[-1]) == (130, "Interrupted.")
        assert "Traceback" not in errors
    alive = psutil.wait_procs(children, timeout=2)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert not (tmp_path / "trackproof-stress/results.json").exists()

    def finish(*output):
        log.unlink()
        cli(*command, "--workers", 0, *output)
        return len(runs_in(log))

    assert finish() < finish("-o", "whole")
    resumed, whole = (tmp_path / name / "results.json" for name in ("trackproof-stress", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()
    assert not StressResults.load(resumed).trackers[0].failed_cells


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, slow, log):
    distributed = pytest.importorskip("distributed")
    local = small(slow, seeds=12)
    log.unlink()
    # The tracker travels with the work: the cluster cannot read its file.
    (tmp_path / "mine.py").unlink()
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):
        address = cluster.scheduler_address
        remote = thread.submit(small, slow, seeds=12, workers=None, scheduler=address)
        wait_for(log, 8, lambda: not remote.done())
        victim = runs_in(log)[-1]
        assert victim in [nanny.pid for nanny in cluster.workers.values()]
        psutil.Process(victim).kill()
        assert remote.result() == local
    assert len(set(runs_in(log))) >= 2
