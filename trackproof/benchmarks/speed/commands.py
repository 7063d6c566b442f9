"""Whole processes, from the start of Python to its exit."""

import subprocess
import sys
import tempfile

from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.core.errors import InputError


def run_python(*arguments: object) -> str:
    """The output of a fresh Python, in an empty folder so that it finds no earlier work."""
    command = [sys.executable, "-P", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    # Status 1 is also how a command says that it found a fault, but then it has printed a report.
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        cause = done.stderr.strip().rpartition("\n")[-1]
        raise InputError(f"{' '.join(command[2:5])} ended with status {done.returncode}: {cause}")
    return done.stdout


def our_command(line: str, data: Input) -> Prepared:
    """``trackproof LINE``, in which ``DATA`` stands for the input's folder."""
    words = [data.truth_folder if word == "DATA" else word for word in line.split()]
    return Prepared(lambda: [run_python("-m", "trackproof", *words)])
