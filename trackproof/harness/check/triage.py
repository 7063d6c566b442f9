"""One finding for each cause, with the one that ordinary input is likeliest to meet first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.geometry import sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.core.wording import counted
from trackproof.harness.check.cases import Case
from trackproof.harness.check.results import Outcome, Trigger
from trackproof.harness.invariants import crashes
from trackproof.harness.invariants.reading import distances, is_flat
from trackproof.harness.invariants.wording import number
from trackproof.harness.strategies.world import TIMES, World

_BY_DISTANCE = "life_ignores_distant_objects distant_detection_is_irrelevant"
_BY_PLACE = "translation_is_irrelevant mirroring_is_irrelevant"
_CLEAN = "clean_scene_scores_perfectly velocity_converges"
_GAPS = "survives_shorter_gap survives_later_miss survives_gap_again"
# Whatever breaks a key breaks these too, sooner or later. A cause comes before its effects.
_EFFECTS = {
    "boxes_are_read_as_corners": f"{_BY_PLACE} {_BY_DISTANCE} id_stays_near_its_track "
    "row_is_near_its_track gate_comes_before_assignment",
    "replay_is_identical": "reset_starts_afresh instances_are_isolated copy_goes_on_alike",
    "ids_are_unique": "id_stays_near_its_track",
    "rows_are_valid": f"row_is_near_its_track one_track_per_object {_CLEAN}",
    "row_is_near_its_track": "class_and_score_are_its_own",
    "clean_object_keeps_its_id": f"clean_object_is_reported one_track_per_object {_CLEAN}",
    "clean_object_is_reported": f"track_fits_its_object {_CLEAN} {_BY_PLACE}",
    "track_fits_its_object": f"{_CLEAN} {_BY_PLACE} yaw_flip_is_irrelevant",
    "empty_frames_age_tracks": f"gone_object_ends {_BY_DISTANCE} {_GAPS}",
    "gone_object_ends": "state_stays_bounded",
    "survives_later_miss": "survives_gap_again",
    "threshold_has_no_hole": "higher_score_is_no_worse",
    "life_ignores_distant_objects": "distant_detection_is_irrelevant",
    "gate_comes_before_assignment": "distant_detection_is_irrelevant",
    "translation_is_irrelevant": "mirroring_is_irrelevant",
}
# With no gate at all, nothing is distant.
NEED_A_GATE = frozenset(
    {
        *_BY_DISTANCE.split(),
        *("id_stays_near_its_track", "row_is_near_its_track", "class_and_score_are_its_own"),
        *("empty_frames_age_tracks", "gone_object_ends"),
    }
)
_FLAT, _STALLED = "a shape of no size", "a repeated time stamp"


class _Condition(NamedTuple):
    """Something that a case needs, and a rough guess at how often 1,000 frames have it."""

    text: str
    usual: float
    counter: Callable[[Sequence], int] | None = None


_USES = {
    "instances_are_isolated": _Condition("a second tracker in the process", 3),
    "reset_starts_afresh": _Condition("a reset", 2),
    "copy_goes_on_alike": _Condition("a copy of the tracker", 0.05),
    "first_frame_track_survives_miss": _Condition("a miss in the first frames", 1),
    "state_stays_bounded": _Condition("a long run", 10),
    "parked_object_costs_no_more": _Condition("an object that stays in view", 5),
    "time_origin_is_irrelevant": _Condition("time stamps that count from 1970", 20),
    "camera_motion_keeps_ids": _Condition("a camera that moves", 200),
}
_ANY = _Condition("", 1000)
_EMPTY = _Condition("an empty frame", 20, lambda each: int((np.diff(each.offsets) == 0).sum()))
_LONG_GAP, _CROWD, _LONG_RUN = 4, 20, 200


def triaged(
    outcomes: list[Outcome], world: World, detections: list[Sequence]
) -> tuple[Outcome, ...]:
    """The outcomes with their triggers, and with each effect pointing to its cause.

    ``detections`` are the user's own, with an identity for each object.
    """

    def with_trigger(outcome: Outcome) -> Outcome:
        if outcome.case is None:
            return outcome
        others = tuple(map(with_trigger, outcome.others))
        return replace(outcome, trigger=_trigger(outcome.case, world, detections), others=others)

    found = {each.name: with_trigger(each) for each in outcomes}
    failed = {name: each for name, each in found.items() if each.status == "failed"}
    accepts = found.get(crashes.accepts_degenerate_input.name)
    crash = found.get(crashes.no_crash_on_degenerate_input.name)
    if accepts and accepts.status == "passed" and crash and crash.case:
        found[accepts.name] = replace(accepts, status="skipped", reason="it crashes on such input")
    for cause, effect in _pairs(failed, world):
        cause = found[cause].same_as or cause
        graver = found[effect].is_error and not found[cause].is_error
        if cause != effect and not found[effect].same_as and not graver:
            for name, each in found.items():
                if effect in (name, each.same_as):
                    found[name] = replace(each, same_as=cause)
    return tuple(found.values())


def _pairs(failed: dict[str, Outcome], world: World) -> Iterator[tuple[str, str]]:
    """Each cause with each failure that follows from it."""
    cases = {name: each.case for name, each in failed.items() if each.case}
    triggers = {name: each.trigger for name, each in failed.items() if each.trigger}
    for cause, effects in _EFFECTS.items():
        for effect in filter(cases.__contains__, effects.split() if cause in cases else ()):
            # A fault of rare input does not explain one of ordinary input.
            as_usual = triggers[cause].usual >= min(triggers[effect].usual, _ANY.usual / 100)
            if as_usual and cases[cause].settings == cases[effect].settings:
                yield cause, effect
    alike = [[n for n, trigger in triggers.items() if trigger.text == t] for t in (_FLAT, _STALLED)]
    if world.has_no_gate:
        names = sorted(NEED_A_GATE & cases.keys(), key=lambda n: (not n.startswith("id_"), n))
        alike.append(names)
    for first, *others in filter(None, alike):
        yield from ((first, other) for other in others)


def _trigger(case: Case, world: World, detections: list[Sequence]) -> Trigger:
    """The rarest thing that the case needs. Shrinking has removed what it does not need."""
    conditions = [_ANY, *_conditions(case, world)] if case.instance is None else [_ANY]
    frames = sum(each.length for each in detections)
    triggers = (
        Trigger(text, usual, sum(map(count, detections)) if count and frames else None, frames)
        for text, usual, count in conditions
    )
    return min(triggers, key=lambda trigger: trigger.rate)


def _conditions(case: Case, world: World) -> Iterator[_Condition]:
    scene = case.scene
    if case.settings:
        yield _Condition("other settings than these", 0.001)
    if case.invariant in _USES:
        yield _USES[case.invariant]
    # This one tries time stamps first, if the tracker takes them.
    if case.invariant == "velocity_converges" and scene.times is None and TIMES in world.fields:
        yield _Condition(
            "a frame with no time stamp", 100, lambda each: each.length * (each.time_stamps is None)
        )
    if is_flat(scene.boxes).any():
        yield _Condition(_FLAT, 0.01, lambda each: int(is_flat(each.boxes).sum()))
    elif sizes(scene.boxes).min(initial=np.inf) < world.unit / 30:
        small = world.unit / 30
        yield _Condition(
            "a tiny shape", 0.1, lambda each: int((sizes(each.boxes) < small).any(axis=1).sum())
        )
    if _stalls(scene):
        yield _Condition(_STALLED, 0.01, _stalls)
    if _repeats(scene):
        yield _Condition("two identical shapes in a frame", 0.1, _repeats)
    if (fullest := int(np.diff(scene.offsets).max(initial=0))) >= _CROWD:
        yield _Condition(
            f"a frame of {fullest} detections",
            100 * (_CROWD / fullest) ** 4,
            lambda each: int((np.diff(each.offsets) >= fullest).sum()),
        )
    elif scene.length > _LONG_RUN and len(scene) > _LONG_RUN:
        yield _Condition("a long run", 10)
    if len(scene) <= _LONG_RUN:
        together = (scene.frames[:, None] == scene.frames) & (scene.ids[:, None] != scene.ids)
        if (distances(scene.boxes, scene.boxes)[together] < world.unit).any():
            yield _Condition("objects close together", 300)
    if len(scene) and (gap := int(_gaps(scene).max(initial=0))):
        yield _gap(case, gap, world)
    elif case.invariant == "no_crash" and case.frame not in scene.frames:
        yield _EMPTY
    if scene.scores is not None and len(scene) and (score := scene.scores.min()) < world.top_score:
        yield _score(case, float(score), world)


def _gap(case: Case, gap: int, world: World) -> _Condition:
    if case.invariant == "empty_frames_age_tracks":
        return _EMPTY
    if gap >= _LONG_GAP and gap == world.longest_gap:
        text = f"a gap of exactly {counted(gap, 'frame')}"
        return _Condition(text, 300 / gap**2, lambda each: int((_gaps(each) == gap).sum()))
    text = "a missed detection" if gap == 1 else f"a gap of {counted(gap, 'frame')} or more"
    return _Condition(text, 300 / gap, lambda each: int((_gaps(each) >= gap).sum()))


def _score(case: Case, score: float, world: World) -> _Condition:
    def scores(each: Sequence) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        return np.empty(0) if each.scores is None else each.scores

    if case.invariant == "threshold_has_no_hole":
        text = f"a score of exactly {number(score)}"
        return _Condition(text, 0.5, lambda each: int((np.abs(scores(each) - score) < 1e-7).sum()))
    middle = max(score, sum(world.score_range) / 2)
    return _Condition("a low score", 200, lambda each: int((scores(each) <= middle).sum()))


def _gaps(scene: Sequence) -> Ints:
    """The length of every gap of every object."""
    order = np.argsort(scene.ids, kind="stable")
    ids, gaps = scene.ids[order], np.diff(scene.frames[order]) - 1
    lengths: Ints = gaps[(ids[1:] == ids[:-1]) & (ids[1:] != CLUTTER) & (gaps > 0)]
    return lengths


def _stalls(scene: Sequence) -> int:
    return 0 if scene.times is None else int((np.diff(scene.times) <= 0).sum())


def _repeats(scene: Sequence) -> int:
    return len(scene) - len(np.unique(np.column_stack([scene.frames, scene.boxes]), axis=0))
