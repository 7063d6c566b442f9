"""``bench speed``: time each job beside the installed peers."""

import os
import tempfile
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from trackproof.benchmarks.speed.machine import hardware, installed_version, on_cores
from trackproof.benchmarks.speed.race import OURS, race, wait_for
from trackproof.benchmarks.speed.results import Row, Speed, Timing
from trackproof.core.errors import InputError

if TYPE_CHECKING:
    from trackproof.benchmarks.speed.inputs import Input
    from trackproof.benchmarks.speed.jobs import Job


def bench_speed(
    data: str | Path | None = None,
    *,
    only: Iterable[str] = (),
    repeats: int = 9,
    progress: bool = False,
) -> Speed:
    """Time trackproof and each installed peer in turn, in CPU time on one core.

    Args:
        data: A folder with public data sets, as docs/studies/speed.md lays out. Without it,
            only the simulated inputs are used.
        only: Names of jobs, of inputs, or of both, which then select the rows that have both.
            ``wait`` stands for the jobs that are timed as a user waits for them, on two cores.
        repeats: The most runs of each contender, of which the best counts.

    Raises:
        InputError: ``data`` holds no data set, or ``only`` selects nothing.
    """
    load_average = os.getloadavg()[0]
    # Numerical libraries size their thread pools when they are imported.
    with on_cores(1):
        from trackproof.benchmarks.speed.inputs import PUBLIC, available_inputs
        from trackproof.benchmarks.speed.jobs import ALONE, BUILT_IN, JOBS

    loaders = available_inputs(None if data is None else Path(data))
    if data is not None and not loaders.keys() & PUBLIC.keys():
        layout = "; ".join(" with ".join(dict.fromkeys(each)) for each in PUBLIC.values())
        raise InputError(f"{data} holds none of: {layout}")
    loaders[BUILT_IN] = loaders["crowd-10"]
    chosen = _select(JOBS, set(loaders), [only] if isinstance(only, str) else list(only))
    packages = [OURS, "numpy", "numba", *(x for job, _ in chosen for x in (*job.needs, *job.peers))]
    versions = {name: installed_version(name) for name in packages if name != ALONE}
    missing = {name for name, version in versions.items() if version is None}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        load = cache(lambda name: loaders[name](Path(scratch, name)))
        for job, name in (bar := tqdm(chosen, unit="row", disable=None if progress else True)):
            bar.set_description(f"{job.name} on {name}")
            with on_cores(2 if job.goal.wait else 1):
                (ours, *peers), rounds = _time(job, load(name), missing, repeats)
            rows.append(
                Row(job=job.name, input=name, goal=job.goal, rounds=rounds, ours=ours, peers=peers)
            )
    return Speed(hardware=hardware(), load_average=load_average, versions=versions, rows=rows)


def _time(job: "Job", data: "Input", missing: set[str], repeats: int) -> tuple[list[Timing], int]:
    if lacking := [name for name in job.needs if name in missing]:
        return [Timing(name=job.name, absence=f"needs {' and '.join(lacking)}")], 0
    builders = {
        name: partial(build, data)
        for name, build in {OURS: job.ours, **job.peers}.items()
        if name not in missing
    }
    timings, rounds = (wait_for(builders), 1) if job.goal.wait else race(builders, repeats)
    absent = [Timing(name=name, absence="not installed") for name in job.peers if name in missing]
    return timings + absent, rounds


def _select(jobs: Iterable["Job"], at_hand: set[str], only: list[str]) -> list[tuple["Job", str]]:
    rows = [(job, name) for job in jobs for name in job.inputs]
    job_names = list(dict.fromkeys(job.name for job, _ in rows))
    inputs = {name.lower(): name for _, name in rows}
    words = [word.strip().lower() for each in only for word in each.split(",")]
    if "wait" in words:
        words = [x for x in words if x != "wait"] + [job.name for job, _ in rows if job.goal.wait]
    for word in words:
        if word not in job_names and word not in inputs:
            raise InputError(
                f"there is no job or input {word!r}. Jobs: {', '.join(job_names)}. "
                f"Inputs: {', '.join(inputs.values())}"
            )
        if word in inputs and inputs[word] not in at_hand:
            raise InputError(f"{inputs[word]} needs a --data folder that holds it")
    wanted_jobs = set(words).intersection(job_names) or job_names
    wanted_inputs = {inputs[word] for word in words if word in inputs} or at_hand
    chosen = [
        (job, name) for job, name in rows if job.name in wanted_jobs and name in wanted_inputs
    ]
    if not chosen:
        raise InputError("none of these jobs runs on any of these inputs; name only the jobs")
    return chosen
