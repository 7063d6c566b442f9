"""Checking a requirement that holds, so that its whole search runs, in scenes of several sizes."""

from pathlib import Path

from trackproof.benchmarks.speed.commands import with_peak_memory
from trackproof.benchmarks.speed.inputs import Input
from trackproof.benchmarks.speed.race import Prepared, single
from trackproof.harness.check.api import check_tracker
from trackproof.harness.check.declarations import invariants_in

# The people in a scene, and its seconds.
SIZES = {"usual": (3, 3), "long": (3, 30), "crowded": (30, 3)}
_NAME = "people_are_followed"
_SOURCE = """\
import trackproof
from trackproof import Actor, Faults, Scene


@trackproof.scenario(speed=(0.0, 0.1), misses=(0.0, 0.2), noise=(0.0, 0.03))
def people(speed, misses, noise):
    places = [(1.5 * (k % 10) - 7, 25 + 6 * (k // 10)) for k in range({people})]
    actors = [Actor(position=place, heading=90, speed=speed) for place in places]
    faults = Faults(misses={{"rate": misses}}, position={{"std": noise}})
    return Scene(duration={seconds}, actors=actors), faults


@trackproof.invariant(scenes=people)
def {name}(trial):
    objects = list(trial.objects.values())
    trial.require([each.time_to_confirm for each in objects], at_most=2.5)
    trial.require([each.position_error(after=1.0) for each in objects], at_most=200)
"""


def _written(size: str, data: Input) -> Path:
    data.scratch.mkdir(parents=True, exist_ok=True)
    people, seconds = SIZES[size]
    path = data.scratch / f"{size}_requirement.py"
    path.write_text(_SOURCE.format(people=people, seconds=seconds, name=_NAME))
    return path


def in_python(size: str, data: Input) -> Prepared:
    own = invariants_in(str(_written(size, data)))
    return single(
        lambda: check_tracker("bytetrack", invariants=own, only=[_NAME], workers=1)[_NAME].scenes
    )


def by_command(size: str, data: Input) -> Prepared:
    words = "--invariants", _written(size, data), "--only", _NAME, "--workers", 1
    return with_peak_memory("check", "bytetrack", *words)
