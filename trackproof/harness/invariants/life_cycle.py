"""A track's life is its own: it depends neither on empty frames nor on distant objects."""

from weakref import WeakKeyDictionary

import numpy as np

from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.core.wording import counted
from trackproof.harness.invariants.base import LISTED, NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.edits import drifts, restaged, with_company
from trackproof.harness.invariants.reading import (
    distance_to_others,
    follower_ids,
    is_still,
    lone_pattern,
    require_probed_clock,
    spells_of,
)
from trackproof.harness.invariants.sameness import require_same
from trackproof.harness.invariants.traces import TrackerOnTrial
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import boundaries, scenes
from trackproof.harness.strategies.scripts import lone
from trackproof.harness.strategies.world import HORIZON, World

_NO_GAP = "no track was seen to survive a gap"
_WINDOW = "Misses count within a window (M of the last N frames), or trust is regained slowly."
_LONG_RECOVERY = 256
_RECOVERIES: WeakKeyDictionary[TrackerOnTrial, dict[tuple[int, int], bool]] = WeakKeyDictionary()


class Return:
    """What became of a lone object's track across one of its gaps.

    Attributes:
        before: The ID that it was reported with just before the gap, if any.
        after: The ID that it has since: the old one if that returns at all.
        frame: The frame that shows it.
    """

    def __init__(self, run: Run, world: World, gap: int = 0) -> None:
        scene = run.detections
        identity = int(scene.ids[0])
        left, back = list(spells_of(scene, identity))[gap : gap + 2]
        ids = follower_ids(run, identity, world)
        self.before = next(iter(ids[left.stop - 1]), None)
        since = [(step, i) for step in range(back.start, back.stop) for i in ids[step]]
        since.sort(key=lambda each: each[1] != self.before)
        self.after = since[0][1] if since else None
        self.frame = scene.first_frame + (since[0][0] if since else back.stop - 1)
        self.survived = self.before is not None and self.after == self.before
        self.lost = self.before is not None and self.after not in (None, self.before)

    def violation(self, context: str, expected: str, cause: str, **runs: Run) -> Violation:
        return Violation(
            f"{context}: in frame {self.frame}, A is track {self.after}.",
            expected,
            cause,
            self.frame,
            [self.before or 0, self.after or 0],
            {label.replace("_", " "): run for label, run in runs.items()},
        )


@invariant(scenes=boundaries.single_gaps, nudges=drifts)
def survives_shorter_gap(trial: Trial) -> None:
    """A life span with a hole in it loses objects that were missed only briefly."""
    world = trial.world
    lead, gap, tail = _pattern(trial, 3)
    longer = min(world.longest_gap or 0, 2 * gap + 64)
    if longer <= gap:
        raise NotApplicable("no track was seen to survive a gap of two frames")
    if (short := Return(trial.run, world)).lost:
        control = trial.run_on(restaged(trial.scene, world, lead, longer, max(tail, world.settled)))
        if Return(control, world).survived:
            raise short.violation(
                f"A track survives a gap of {counted(longer, 'frame')}, "
                f"but one of {gap} ends track {short.before}",
                "A track that survives a gap survives any shorter one.",
                "Tracks of some age take part in no stage of matching, or misses are compared "
                "with == or a remainder.",
                as_it_is=trial.run,
                with_the_longer_gap=control,
            )


@invariant(scenes=boundaries.gap_then_miss, nudges=drifts)
def survives_later_miss(trial: Trial) -> None:
    """A track that comes back from a gap half dead loses its object at the next flicker."""
    if _pattern(trial, 5)[3] != 1:
        raise NotApplicable(_NO_GAP)
    _survives_second_gap(
        trial,
        "a single miss",
        "The count of misses is not reset by a hit; or the track was marked as removed, stayed "
        "matchable for a frame longer, and is dropped when it is next lost.",
    )


@invariant(scenes=boundaries.gap_twice, nudges=drifts)
def survives_gap_again(trial: Trial) -> None:
    """A track that never recovers from its gaps is lost by the longest-lived objects first."""
    _, first, _, second, _ = _pattern(trial, 5)
    if second != first and second > 1:
        raise NotApplicable(_NO_GAP)
    _survives_second_gap(
        trial,
        "the same gap again" if second == first else "a single miss",
        "Misses are counted over the track's whole life, or its return leaves some state behind.",
    )


@invariant(scenes=boundaries.early_misses, nudges=drifts)
def first_frame_track_survives_miss(trial: Trial) -> None:
    """Whatever is in view when a camera starts gets an ID that one flicker replaces."""
    world = trial.world
    _, gap, tail = _pattern(trial, 3)
    if gap != 1 or not world.longest_gap:
        raise NotApplicable(_NO_GAP)
    if (early := Return(trial.run, world)).lost:
        late = (0, world.settled, world.delay, 1, max(tail, world.settled))
        if Return(control := trial.run_on(restaged(trial.scene, world, *late)), world).survived:
            raise early.violation(
                f"An object that appears later keeps its first reported ID through a miss, but "
                f"A is there from frame 1, and one miss ends its track {early.before}",
                "A track is as safe once it is reported in the first frames as in later ones.",
                "Tracks of the first frames are reported at once, but still count as unconfirmed.",
                as_it_is=trial.run,
                appearing_later=control,
            )


@invariant(severity="warning", scenes=boundaries.early_misses, nudges=drifts)
def reported_track_survives_miss(trial: Trial) -> None:
    """An ID that is shown before it is safe is replaced in front of the user."""
    if _pattern(trial, 5, late=True)[3] != 1 or not trial.world.longest_gap:
        raise NotApplicable(_NO_GAP)
    if (young := Return(trial.run, trial.world)).lost:
        raise young.violation(
            f"A settled track survives a miss, but one miss ends the young track {young.before}, "
            "which was already reported",
            "A track that has been reported survives a single miss.",
            "Tracks are reported sooner than they are confirmed, by design or by one frame.",
        )


@invariant(scenes=boundaries.departures, shrinks=False)
def gone_object_ends(trial: Trial) -> None:
    """A track that never ends takes whatever object next comes by, and slows every frame."""
    world = trial.world
    lead, short, tail = _pattern(trial, 3)
    if world.longest_gap is None:
        raise NotApplicable("probing did not find how long a gap a track survives")
    for accompanied in (False, True) if world.remote_places(1) else (False,):
        # The long wait is spent only on a track that is still there after the short one.
        for gap in (short, HORIZON):
            scene = restaged(trial.scene, world, lead, gap, tail)
            run = trial.run_on(with_company(scene, world) if accompanied else scene)
            if not (survivors := _survivors(run, scene, world)):
                break
        else:
            raise Violation(
                f"A was last detected in frame {lead}, and {counted(HORIZON, 'frame')} later "
                f"its track {survivors[0]} is still there.",
                "A track ends some time after its object has gone.",
                "Misses are not counted on empty frames, or not for tracks in some state, or the "
                "removal never takes effect; or a new track is given the old one's ID.",
                lead + HORIZON + tail,
                survivors,
                {"with a long gap": run},
            )


def _survivors(run: Run, scene: Sequence, world: World) -> list[int]:
    """The IDs of tracks from before the object's gap that are still listed at the gap's end."""
    left, back = spells_of(scene, int(scene.ids[0]))
    steps, ids = run.tracks.frames - scene.first_frame, run.tracks.ids
    on_it = np.abs(run.tracks.boxes - scene.boxes[0]).max(axis=1) < world.far / 2
    alive = np.intersect1d(ids[on_it & (steps < left.stop)], ids[steps >= back.start - 1])
    return list(map(int, alive))


def _survives_second_gap(trial: Trial, what: str, cause: str) -> None:
    lead, gap, recovery, again, _ = _pattern(trial, 5)
    if recovery < lead or not (first := Return(trial.run, trial.world)).survived:
        raise NotApplicable(_NO_GAP)
    if (second := Return(trial.run, trial.world, gap=1)).lost:
        violation = second.violation(
            f"Track {first.before} survives a gap of {counted(gap, 'frame')}, but after it has "
            f"recovered, {what} ends it",
            f"A track that has survived a gap and recovered from it survives {what}.",
            cause,
        )
        if _recovers_at_length(trial, gap, again):
            violation.by_design, violation.cause = True, _WINDOW
        raise violation


def _recovers_at_length(trial: Trial, gap: int, again: int) -> bool:
    """Asked once of a tracker: so long a run for each smaller scene would use up the shrinking."""
    world, known = trial.world, _RECOVERIES.setdefault(trial.tracker, {})
    if (gap, again) not in known:
        pattern = world.settled, gap, _LONG_RECOVERY + 4 * gap, again, world.tail
        known[gap, again] = Return(trial.run_on(lone(world, *pattern)), world, gap=1).survived
    return known[gap, again]


def _pattern(trial: Trial, length: int, *, late: bool = False) -> list[int]:
    """The scene's numbers of frames seen and missed, if there are as many as are needed."""
    if trial.world.confirm is None:
        raise NotApplicable(NEVER_REPORTED)
    pattern = lone_pattern(trial.scene, trial.world)
    if len(pattern) != length or (pattern[0] == 0) != late:
        raise NotApplicable(_NO_GAP)
    return pattern


@invariant(scenes=boundaries.boundary_gaps, nudges=drifts)
def empty_frames_age_tracks(trial: Trial) -> None:
    """Tracks that do not age while nothing is in view come back on whatever appears next."""
    scene = trial.scene
    if len(lone_pattern(scene, trial.world)) < 3 or scene.frames[0] != scene.first_frame:
        raise NotApplicable("no scene had an empty frame")
    require_same(
        trial,
        trial.run_on(with_company(scene, trial.world)),
        "with a distant object in every frame",
        expected="A frame with no detections ages a track as any other frame that misses it does.",
        cause="An early return on an empty frame skips the prediction, the ageing or the "
        "removal, or does one of them twice.",
        objects=scene.ids[:1],
    )


@invariant(
    scenes={
        boundaries.gaps_in_company: LISTED,
        scenes.lives_in_company: 40,
        boundaries.crowds: LISTED,
        boundaries.turnover: LISTED,
    },
    nudges=drifts,
)
def life_ignores_distant_objects(trial: Trial) -> None:
    """A track that lives or dies by what happens elsewhere fails in ways that no test repeats."""
    scene, world = trial.scene, trial.world
    own = scene.ids == 0
    if own.all() or not own.any():
        raise NotApplicable("the declarations leave no room for a distant object")
    if world.reach is None:
        raise NotApplicable("probing did not find how far a track reaches")
    if not is_still(scene.boxes[own]) or distance_to_others(scene, 0) <= world.far:
        raise NotApplicable("no scene had a still object far from all others")
    require_probed_clock(scene, world)
    require_same(
        trial,
        trial.run_on(scene.select(own)),
        "with A alone",
        expected="A is tracked in the same way whatever happens far away from it.",
        cause="The list of tracks is changed while it is walked, indices are mixed up after a "
        "filter, a frame counter stops when nothing is in view, or tracks are limited in number "
        "(declare max_objects).",
        objects=np.array([0]),
    )
