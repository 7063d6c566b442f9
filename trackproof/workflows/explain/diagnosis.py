"""From tracked clips to their losses, their switches and the causes of those."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.execution.examples import Origin
from trackproof.metrics.hota import HotaCounts
from trackproof.trackers.loading import TrackerSpec
from trackproof.workflows.explain.causes import (
    Break,
    Habits,
    Sightings,
    SwitchCause,
    cause_of,
    habits_of,
    memory_of,
)
from trackproof.workflows.explain.results import Explanation, IdentityError, Loss, Whereabouts
from trackproof.workflows.explain.stints import Stints
from trackproof.workflows.explain.stories import story_of
from trackproof.workflows.explain.subject import Tracked


def hota_of(counts: Iterable[HotaCounts]) -> float:
    return sum(counts, HotaCounts()).as_dict()["HOTA"]


def diagnose(
    name: str, tracker: TrackerSpec | None, tracked: list[Tracked], has_detections: bool
) -> Explanation:
    if not any(len(each.run.detections) or len(each.results) for each in tracked):
        missing = "detections" if tracker else "tracks"
        raise InputError(f"there are no {missing}, and so nothing to explain")
    matched = [(each, *found) for each in tracked for found in _matched(each)]
    all_stints = [stints for _, stints, _ in matched]
    hota = hota_of(each.counts for each in all_stints)

    def loss(name: str, count: int, mended: Iterable[HotaCounts], before: float = hota) -> Loss:
        return Loss(name, count, max(hota_of(mended) - before, 0.0) if count else 0.0)

    def summed(count: Callable[[Stints], int]) -> int:
        return sum(map(count, all_stints))

    # First, since it takes the most memory.
    misses = loss("misses", summed(Stints.count_misses), map(Stints.without_misses, all_stints))
    example = tracked[0].clip.example
    parts = [
        (each, Sightings(stints, each.run.detections, takes)) for each, stints, takes in matched
    ]
    habits = habits_of([each.run for each in tracked])
    breaks = [sightings.breaks(habits) for _, sightings in parts]
    memory = memory_of(habits, [each for part in breaks for each in part], example.truth.geometry)
    causes = [np.array([cause_of(each, habits, memory) for each in part], str) for part in breaks]
    unmended = hota_of(each.unmended for each in all_stints)
    ranked = [
        loss(
            cause,
            sum(int(np.count_nonzero(part == cause)) for part in causes),
            (f.without_switches(part == cause) for f, part in zip(all_stints, causes, strict=True)),
            unmended,
        )
        for cause in SwitchCause
    ]
    errors = _errors(parts, breaks, causes, habits, has_detections)
    takeovers = summed(lambda each: len(each.takeovers))
    taken_over = [] if example.origin is Origin.INFERRED else _taken_over(parts, len(errors) + 1)
    losses = [
        misses,
        loss(
            "false_detections",
            summed(Stints.count_false),
            map(Stints.without_false, all_stints),
        ),
        loss("loose_boxes", summed(Stints.count_placed), map(Stints.well_placed, all_stints)),
        loss("association", len(errors) + takeovers, map(Stints.well_associated, all_stints)),
    ]
    return Explanation(
        name=name,
        tracker=tracker,
        origin=example.origin,
        doubt=example.doubt,
        protocol=example.scope.protocol,
        sequences=[each.clip.example.name for each in tracked],
        hota=hota,
        losses=_worst_first(losses),
        undetected=sum(each.count_undetected() for _, each in parts) if has_detections else None,
        errors=errors,
        causes=_worst_first(each for each in ranked if each.count),
        takeovers=loss("takeovers", takeovers, map(Stints.without_takeovers, all_stints), unmended),
        taken_over=taken_over,
        sightings=parts,
    )


def _worst_first(losses: Iterable[Loss]) -> list[Loss]:
    return sorted(losses, key=lambda each: (-each.cost, -each.count))


def _matched(tracked: Tracked) -> Iterator[tuple[Stints, Ints]]:
    """Each class that is scored, with the detection that each of its result rows took."""
    example, run = tracked.clip.example, tracked.run
    for scored in example.scope.match(example.truth, tracked.results):
        yield Stints(scored), run.rows[run.reported][scored.result_rows.kept]


def _errors(
    parts: list[tuple[Tracked, Sightings]],
    breaks: list[list[Break]],
    causes: list[np.ndarray],
    habits: Habits,
    has_detections: bool,
) -> list[IdentityError]:
    weights = [weight for _, each in parts for weight in each.stints.switch_weights().tolist()]
    numbers = iter((np.argsort(np.argsort(-np.array(weights), kind="stable")) + 1).tolist())
    errors = []
    for (tracked, sightings), events, named in zip(parts, breaks, causes, strict=True):
        stints, clip = sightings.stints, tracked.clip
        results, rows = stints.results, zip(stints.left, stints.switches, strict=True)
        for (old_row, new_row), event, cause in zip(
            rows, events, map(SwitchCause, named), strict=True
        ):
            subject, frame = int(stints.objects[new_row]), int(results.frames[new_row])
            tracks = int(results.ids[old_row]), int(results.ids[new_row])
            old, new = (_name(results, each) for each in tracks)
            others = sorted({event.stolen_by, event.came_from} - {CLUTTER})
            error = IdentityError(
                number=next(numbers),
                sequence=clip.example.name,
                frame=clip.number(frame),
                kind="switch",
                truth_id=_name(stints.truth, subject),
                track_id=new,
                previous_track_id=old,
                cause=cause,
                since=clip.number(event.left),
                story=story_of(cause, event, habits, old, new, has_detections),
                whereabouts=Whereabouts(
                    tracked, sightings, event.left, frame, (subject, *others), tracks
                ),
            )
            errors.append(error)
    return sorted(errors, key=lambda error: error.number)


def _taken_over(parts: list[tuple[Tracked, Sightings]], first: int) -> list[IdentityError]:
    """The longest first. Each is of the newcomer, and has the object that lost the ID second."""
    found = [(*part, stint) for part in parts for stint in part[1].stints.takeovers.tolist()]
    found.sort(key=lambda each: -min(len(each[1].stints.rows_of(each[2] - k)) for k in (0, 1)))
    errors = []
    for number, (tracked, sightings, stint) in enumerate(found, first):
        stints, clip, results = sightings.stints, tracked.clip, sightings.stints.results
        before, row = stints.rows_of(stint - 1), stints.rows_of(stint)[0]
        left, frame = results.frames[[before[stints.objects[before] != CLUTTER][-1], row]].tolist()
        track, objects = int(results.ids[row]), stints.held[[stint, stint - 1]].tolist()
        newcomer, owner = (_name(stints.truth, each) for each in objects)
        error = IdentityError(
            number=number,
            sequence=clip.example.name,
            frame=clip.number(frame),
            kind="takeover",
            truth_id=newcomer,
            track_id=_name(results, track),
            previous_track_id=_name(results, track),
            cause=SwitchCause.CROSSING,
            since=clip.number(left),
            story=f"It had been on object {owner}, and object {newcomer} had no ID yet.",
            whereabouts=Whereabouts(tracked, sightings, left, frame, tuple(objects), (track,)),
        )
        errors.append(error)
    return errors


def _name(sequence: Sequence, identity: int) -> int | str:
    return sequence.id_names.get(identity, identity)
