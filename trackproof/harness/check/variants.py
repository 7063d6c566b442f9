"""The tracker with each flag flipped and each number low and high, since bugs live off defaults."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.check.judging import Judge
from trackproof.harness.invariants import clean_objects, crashes
from trackproof.harness.invariants.catalogue import WATCHERS
from trackproof.harness.invariants.settings import far_values
from trackproof.harness.strategies.scripts import Script, ScriptedObject, lone
from trackproof.harness.strategies.world import CLASSES, EMBEDDINGS, WARPS, World
from trackproof.simulator.events import Dip, Gap, Relabel

_REPORTED = clean_objects.clean_object_is_reported.name
# These hold at any setting.
AT_ANY_SETTING = (
    *(each.name for each in WATCHERS if "degenerate" not in each.name),
    _REPORTED,
    clean_objects.clean_object_keeps_its_id.name,
)
_RATE = re.compile(r"frame_?rate|fps")
_LONGEST_GAP = 256
_MISSING_INPUT = re.compile("NoneType|No module named")


class VariantResult(NamedTuple):
    """What a variant did. ``differs`` is whether its tracks were other than the tracker's own."""

    case: Case | None
    differs: bool
    accepted: bool = True


def variants(judge: Judge) -> list[dict[str, Any]]:
    """One change each: all the flags and low numbers, then the high numbers."""
    values = far_values(judge.tracker.spec)
    return [{name: each[k]} for k in (0, 1) for name, each in values.items() if len(each) > k]


def at_low_rates(sound: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A life span that is scaled by the frame rate can round to nothing when both are low."""
    ones = [each for each in sound if repr([*each.values()]) == "[1]"]
    rates = [each for each in ones if _RATE.fullmatch(next(iter(each)).rpartition(".")[2])]
    yield from (rate | other for rate in rates for other in ones if other not in rates)


def attempt(judge: Judge, settings: dict[str, Any], names: list[str]) -> VariantResult:
    """Put a few scenes to a variant, up to the first that breaks one of the named invariants."""
    if (world := _world_for(judge, settings)) is None:
        return VariantResult(None, False, accepted=False)
    differs = False
    for scene, is_clean in _scenes(world, settings):
        trial = judge.trial(scene, settings=settings)
        for name in names:
            if is_clean or name not in AT_ANY_SETTING[-2:]:
                verdict = judge.verdict(name, trial)
                if isinstance(verdict, Case):
                    return VariantResult(verdict, True)
        differs = differs or _digest(trial.trace.outputs) != _own_digest(judge, scene)
    return VariantResult(None, differs)


def _world_for(judge: Judge, settings: dict[str, Any]) -> World | None:
    """With the inputs that a variant needs; None if it refuses its settings, or those inputs."""
    tracker, world = judge.variant(settings), judge.world
    with suppress(InputError):
        tracker.spec()
        for fields in (world.fields, world.fields | {CLASSES, EMBEDDINGS, WARPS}):
            trace = tracker.trace(lone(replace(world, fields=fields), 3).render())
            if trace.malformed:
                # The setting changes the form of the output.
                return None
            error = trace.error
            if not (error and (crashes.is_deliberate(error) or _MISSING_INPUT.search(str(error)))):
                return replace(world, fields=fields)
    return None


def _scenes(world: World, settings: dict[str, Any]) -> Iterator[tuple[Sequence, bool]]:
    counts = [v for v in settings.values() if type(v) is int and 4 < v <= _LONGEST_GAP]
    yield lone(world, 2 * world.settled).render(), True
    yield _bustle(world).render(), False
    for count in counts:
        # Whatever the number counts, a track then outlives its buffers, and comes back.
        lead = world.settled
        gap = Gap(lead, count - 1)
        subject = ScriptedObject(
            world.home, 2 * lead + count, jitter=world.unit / 200, events=(gap,)
        )
        yield Script(world, (subject,)).render(), False


def _bustle(world: World) -> Script:
    """A little of everything: motion, a crossing, gaps, scores of every height and an empty end."""
    low, high = world.score_range
    lead, width = world.settled, min(world.sizes[0], default=world.unit)
    frames, speed = 2 * lead + 10, min(width / 8, world.top_speed / 2)
    dips = [
        Dip(lead + k, 1, low + share * (high - low)) for k, share in enumerate((0.6, 0.3, 0.05))
    ]
    plain = ScriptedObject(world.home, frames, jitter=speed / 4)
    cast = (
        replace(plain, velocity=(speed, 0.0), events=(Gap(lead + 1, 3),)),
        replace(plain, place=world.away(2 * lead * speed, (1, 0.1)), velocity=(-speed, 0.0)),
        replace(plain, place=world.away(3 * world.unit, (0, 1)), events=tuple(dips), growth=0.01),
        replace(
            plain,
            place=world.away(6 * world.unit),
            after=3,
            frames=lead,
            score=(low + 2 * high) / 3,
        ),
        replace(
            plain, place=world.away(9 * world.unit), events=(Relabel(lead, 2, world.classes[-1]),)
        ),
    )
    fields = world.fields | {CLASSES} if world.takes(CLASSES) else world.fields
    return Script(world, cast[: world.max_objects], frames + 3, "rotating", fields=fields)


def _own_digest(judge: Judge, scene: Sequence) -> bytes:
    key = scene.length, len(scene), scene.embeddings is None
    if key not in judge.digests:
        judge.digests[key] = _digest(judge.tracker.trace(scene).outputs)
    return judge.digests[key]


def _digest(outputs: list[Any]) -> bytes:
    """Without the IDs' numbers, which may come from a counter that instances share."""
    digest, numbers = hashlib.sha256(), dict[int, int]()
    for each in outputs:
        ids = [numbers.setdefault(i, len(numbers)) for i in each.ids.tolist()]
        columns = each.boxes, each.reported, each.scores, each.classes, each.covariances
        digest.update(repr([ids, *(None if c is None else c.tobytes() for c in columns)]).encode())
    return digest.digest()
