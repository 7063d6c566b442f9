"""Whole processes, from the start of Python to its exit."""

import os
import subprocess
import sys
import tempfile

from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.core.errors import InputError

LIBRARY_TRACKER = "ultralytics:bytetrack"
# A child starts with its parent's peak, so the command's parent must be a small process.
_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def run_python(*arguments: object, **environment: str) -> str:
    """The output of a fresh Python, in an empty folder so that it finds no earlier work."""
    command = [sys.executable, "-P", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
    # Status 1 is also how a command says that it found a fault, but then it has printed a report.
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        cause = done.stderr.strip().rpartition("\n")[-1]
        raise InputError(f"{' '.join(command[2:5])} ended with status {done.returncode}: {cause}")
    return done.stdout


def our_command(line: str, data: Input) -> Prepared:
    """``trackproof LINE``, in which ``DATA`` stands for the input's folder."""
    words = [data.truth_folder if word == "DATA" else word for word in line.split()]
    return Prepared(lambda: [run_python("-m", "trackproof", *words)])


def with_peak_memory(*words: object) -> Prepared:
    """``trackproof WORDS``, whose quality is the peak of its largest process, in MB."""
    return Prepared(
        lambda: [run_python("-c", _PEAK, sys.executable, "-P", "-m", "trackproof", *words)],
        lambda outputs: int(outputs[0].split()[-1]) * 1024 // 10**6,
    )


def first_stress(data: Input) -> Prepared:
    """As after an install: no kernel is compiled yet."""
    words, kernels = ("-m", "trackproof", "stress", "bytetrack"), str(data.scratch / "kernels")
    return Prepared(lambda: [run_python(*words, NUMBA_CACHE_DIR=kernels)])


def library_check(data: Input) -> Prepared:
    return _compiled("check", LIBRARY_TRACKER)


def library_stress(data: Input) -> Prepared:
    return _compiled("stress", LIBRARY_TRACKER, "-o", data.scratch / "baseline")


def library_compare(data: Input) -> Prepared:
    """The tracker, unchanged, against its own stored results."""
    if not (baseline := data.scratch / "baseline").exists():
        library_stress(data).run()
    return _compiled("compare", baseline, LIBRARY_TRACKER)


def _compiled(*words: object) -> Prepared:
    """``trackproof WORDS``, after a short run has compiled the kernels."""
    run_python("-m", "trackproof", "stress", "bytetrack", "--effort", "quick")
    return Prepared(lambda: [run_python("-m", "trackproof", *words)])
