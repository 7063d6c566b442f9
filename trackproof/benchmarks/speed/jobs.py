"""The table of jobs: contenders, inputs and targets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import ModuleType
from typing import NamedTuple

from trackproof.benchmarks.speed import (
    commands,
    overhead,
    reading,
    requirements,
    scoring,
    simulation,
    tracking,
    unlabelled,
)
from trackproof.benchmarks.speed.commands import our_command
from trackproof.benchmarks.speed.evaluators import EVALUATORS
from trackproof.benchmarks.speed.inputs import FILES, Input
from trackproof.benchmarks.speed.race import Prepared
from trackproof.benchmarks.speed.results import Goal
from trackproof.metrics.gospa import gospa
from trackproof.metrics.trajectory_gospa import trajectory_gospa

Contender = Callable[[Input], Prepared]

# A contender that needs no package.
ALONE = "tracker alone"
# The input of a job that brings its own.
BUILT_IN = "built-in"


class Job(NamedTuple):
    """``peers``, and the packages that it ``needs``, are named as the package index names them."""

    name: str
    inputs: tuple[str, ...]
    goal: Goal
    ours: Contender
    peers: Mapping[str, Contender] = {}
    needs: tuple[str, ...] = ()


_CROWDS = ("crowd-3", "crowd-10", "crowd-100", "crowd-1000")
_FOOTAGE = ("MOT17", "MOT20-01", "DanceTrack")
_SCORED = ("crowd-10", "crowd-1000", "MOT17", "MOT20-01")
_TRACKERS = {
    "trackforge": tracking.trackforge,
    "pyxtrackers": tracking.pyxtrackers,
    "pure-ab-3d-mot": tracking.pure_ab_3d_mot,
}
_SIMULATED = Goal(unit="detection", quality="detections a box", ratio=100, worse=0.1, better=0.1)


def _tracker(name: str, inputs: tuple[str, ...], ratio: float | None, *peers: str) -> Job:
    goal = Goal(unit="frame", quality="HOTA", ratio=ratio, worse=0.02, better=None)
    contenders = {peer: partial(_TRACKERS[peer], name) for peer in peers}
    return Job(name, inputs, goal, partial(tracking.ours, name), contenders)


def _agreeing(quality: str, ratio: float) -> Goal:
    return Goal(quality=quality, ratio=ratio, worse=1e-4, better=1e-4)


def _evaluators(contender: Callable[[str, Input], Prepared]) -> dict[str, Contender]:
    return {peer: partial(contender, peer) for peer in EVALUATORS}


def _command(line: str, *inputs: str) -> Job:
    return Job(
        f"{line.split()[0]}-command", inputs or (BUILT_IN,), Goal(), partial(our_command, line)
    )


def _both_ways(
    job: str, module: ModuleType, forms: Iterable[str], inputs: tuple[str, ...], quality: str
) -> Iterator[Job]:
    """Each form of a job through Python, and as a command with its peak memory."""
    for form in forms:
        name, needs = f"{job}-{form}", ("openpyxl",) if form == "excel" else ()
        call, command = partial(module.in_python, form), partial(module.by_command, form)
        yield Job(name, inputs, Goal(quality=quality), call, needs=needs)
        yield Job(f"{name}-command", inputs, Goal(quality="peak MB"), command, needs=needs)


def _wait(name: str, seconds: float, ours: Contender, *needs: str) -> Job:
    return Job(f"{name}-wait", (BUILT_IN,), Goal(seconds=seconds, wait=True), ours, needs=needs)


JOBS = (
    _tracker("bytetrack", _CROWDS, 2, "trackforge", "pyxtrackers"),
    _tracker("bytetrack", _FOOTAGE, 3, "trackforge", "pyxtrackers"),
    _tracker("sort", _CROWDS + _FOOTAGE, 2, "trackforge", "pyxtrackers"),
    _tracker("botsort", (*_CROWDS, "MOT17", "MOT20-01"), 2, "trackforge"),
    _tracker("deepsort", (*_CROWDS, "MOT17", "MOT20-01"), 2, "trackforge"),
    _tracker("ab3dmot", ("highway", "KITTI"), 200, "pure-ab-3d-mot"),
    _tracker("kinematic", ("crowd-10", "crowd-1000"), None),
    Job(
        "eval-compute",
        _SCORED,
        _agreeing("HOTA", 2),
        scoring.our_compute,
        _evaluators(scoring.peer_compute),
    ),
    Job(
        "eval-files",
        _SCORED,
        _agreeing("HOTA", 5),
        scoring.our_files,
        _evaluators(scoring.peer_files),
    ),
    Job(
        "eval-command",
        ("crowd-10", "MOT17"),
        _agreeing("HOTA", 2),
        scoring.our_process,
        _evaluators(scoring.peer_process),
    ),
    Job(
        "kitti-sweep",
        ("highway", "KITTI"),
        _agreeing("sAMOTA", 2),
        scoring.our_sweep,
        {"eval-ab-3d-mot": scoring.eval_ab_3d_mot},
    ),
    Job(
        "gospa",
        ("crowd-50",),
        _agreeing("GOSPA", 2),
        partial(scoring.our_gospa, gospa),
        {"stonesoup": scoring.stonesoup_gospa, "scipy": scoring.scipy_gospa},
    ),
    Job(
        "tgospa",
        ("crowd-10", "crowd-100"),
        Goal(quality="T-GOSPA"),
        partial(scoring.our_gospa, trajectory_gospa),
    ),
    Job("ap", ("crowd-10", "crowd-1000"), Goal(quality="AP"), scoring.our_precision),
    Job(
        "simulate",
        ("crowd-10", "crowd-100"),
        _SIMULATED,
        simulation.our_scene,
        {"visiontrack-mot": simulation.visiontrack_scene, "stonesoup": simulation.stonesoup_scene},
    ),
    Job(
        "faults",
        ("crowd-10", "crowd-1000"),
        _SIMULATED,
        simulation.our_faults,
        {"visiontrack-mot": simulation.visiontrack_faults},
    ),
    Job(
        "harness",
        (BUILT_IN,),
        Goal(unit="frame", ratio=1 / 1.1),
        overhead.in_harness,
        {ALONE: overhead.alone},
    ),
    Job("help", (BUILT_IN,), Goal(seconds=0.3), partial(our_command, "--help")),
    _command("simulate crowd"),
    _command("track bytetrack DATA -o out", "crowd-10", "MOT17"),
    _command("clavia bytetrack DATA", "crowd-10", "MOT17"),
    _command("audit DATA", "crowd-10", "MOT17"),
    _command("calibrate DATA DATA -o detector.toml", "crowd-10"),
    _command("check bytetrack --effort quick"),
    _command("stress bytetrack --effort quick"),
    _command("compare bytetrack bytetrack --set max_age=10 --effort quick --only misses"),
    _command("tune bytetrack --trials 10"),
    *_both_ways("read", reading, reading.FORMATS, tuple(FILES), "share of the rows"),
    *_both_ways("requirement", requirements, requirements.SIZES, (BUILT_IN,), "scenes"),
    Job("hindsight", tuple(FILES), Goal(), unlabelled.in_python),
    Job("hindsight-command", tuple(FILES), Goal(quality="peak MB"), unlabelled.by_command),
    _wait("first-stress", 60, commands.first_stress),
    _wait("check", 25, commands.library_check, "ultralytics"),
    _wait("stress", 60, commands.library_stress, "ultralytics"),
    _wait("compare", 35, commands.library_compare, "ultralytics"),
    Job(
        "tune-wait",
        ("MOT17",),
        Goal(quality="HOTA gained", ratio=2, worse=0.5, better=None, wait=True),
        unlabelled.our_tuning,
        {"trackeval": unlabelled.plain_tuning},
        needs=("ultralytics",),
    ),
)
