"""``bench speed``: time each job beside the installed peers."""

import os
import tempfile
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from trackproof.benchmarks.speed.machine import hardware, installed_version, one_core
from trackproof.benchmarks.speed.race import OURS, race
from trackproof.benchmarks.speed.results import Row, Speed, Timing
from trackproof.core.errors import InputError

if TYPE_CHECKING:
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
        repeats: The most runs of each contender, of which the best counts.

    Raises:
        InputError: ``data`` holds no data set, or ``only`` selects nothing.
    """
    load_average = os.getloadavg()[0]
    # Numerical libraries size their thread pools when they are imported.
    with one_core(), tempfile.TemporaryDirectory() as scratch:
        from trackproof.benchmarks.speed.inputs import PUBLIC, available_inputs
        from trackproof.benchmarks.speed.jobs import ALONE, BUILT_IN, JOBS

        loaders = available_inputs(None if data is None else Path(data))
        if data is not None and not loaders.keys() & PUBLIC.keys():
            layout = "; ".join(" with ".join(dict.fromkeys(each)) for each in PUBLIC.values())
            raise InputError(f"{data} holds none of: {layout}")
        loaders[BUILT_IN] = loaders["crowd-10"]
        chosen = _select(JOBS, set(loaders), [only] if isinstance(only, str) else list(only))
        packages = [OURS, "numpy", "numba", *(peer for job, _ in chosen for peer in job.peers)]
        versions = {name: installed_version(name) for name in packages if name != ALONE}
        missing = {name for name, version in versions.items() if version is None}
        load = cache(lambda name: loaders[name](Path(scratch, name)))
        rows = []
        for job, name in (bar := tqdm(chosen, unit="row", disable=None if progress else True)):
            bar.set_description(f"{job.name} on {name}")
            present = {peer: build for peer, build in job.peers.items() if peer not in missing}
            contenders = {OURS: job.ours} | present
            (ours, *peers), rounds = race(
                {each: partial(build, load(name)) for each, build in contenders.items()}, repeats
            )
            peers += [Timing(name=p, absence="not installed") for p in job.peers if p in missing]
            rows.append(
                Row(job=job.name, input=name, goal=job.goal, rounds=rounds, ours=ours, peers=peers)
            )
    return Speed(hardware=hardware(), load_average=load_average, versions=versions, rows=rows)


def _select(jobs: Iterable["Job"], at_hand: set[str], only: list[str]) -> list[tuple["Job", str]]:
    rows = [(job, name) for job in jobs for name in job.inputs]
    job_names = list(dict.fromkeys(job.name for job, _ in rows))
    inputs = {name.lower(): name for _, name in rows}
    words = [word.strip().lower() for each in only for word in each.split(",")]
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
