"""The least that can be asked of a tracker's accuracy."""

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.geometry import Geometry, X, Z, geometry_of, positions, sizes
from trackproof.core.wording import counted
from trackproof.harness.invariants.base import LISTED, NotApplicable, Source, Violation, invariant
from trackproof.harness.invariants.edits import drifts
from trackproof.harness.invariants.reading import (
    Spell,
    clean_spells,
    follower_ids,
    followers,
    is_still,
    spells_of,
)
from trackproof.harness.invariants.sameness import yaw_errors
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import (
    object_name,
    shape,
    tracks_text,
    vector,
)
from trackproof.harness.strategies import boundaries, scenes
from trackproof.harness.strategies.world import HORIZON, World

NEVER_REPORTED = "the tracker reported no clean object"
_CLEAN: dict[Source, int] = {
    scenes.clean_scenes: 40,
    boundaries.early_misses: LISTED,
    boundaries.gap_twice: LISTED,
    boundaries.long_lives: LISTED,
}
# How far off a settled track may be: in shares of the size, in steps of lag, and in radians.
_MISFIT, _LAG, _YAW_MISFIT = 0.25, 10, 0.35
_DOUBLED_FRAMES = 3


@invariant(scenes=_CLEAN, nudges=drifts)
def clean_object_is_reported(trial: Trial) -> None:
    """A tracker that leaves out the easiest object there is will leave out any other."""
    scene, world = trial.scene, trial.world
    for spell in _due(clean_spells(scene, world), world):
        run, name = trial.run, object_name(spell.identity)
        ids = follower_ids(run, spell.identity, world)
        for step in range(spell.start + _patience(spell, world), spell.stop):
            if ids[step]:
                continue
            frame, earlier = scene.first_frame + step, [i for each in ids[:step] for i in each]
            message = f"{name} has been detected for {counted(step - spell.start + 1, 'frame')}, "
            message += f"but in frame {frame} no reported track follows it."
            if len(strays := run.tracks.boxes[run.reported & (run.tracks.frames == frame)]):
                message += f" There is a track elsewhere, {shape(strays[0])}."
            raise Violation(
                message,
                "An object that is alone, slow and detected with the top score is reported.",
                _why_unreported(earlier, strays),
                frame,
                earlier[-1:],
            )


def _why_unreported(earlier_ids: list[int], strays: Floats) -> str:
    if earlier_ids:
        return "A track is dropped by its age and not by its misses, or fails its own gate."
    if not len(strays):
        return (
            "The birth threshold lies above the top score (declare score_range if scores "
            "go higher), or a new track is never matched again, and so never confirmed."
        )
    if geometry_of(strays) is Geometry.BOX and (sizes(strays) < 0).any():
        return "The output has a width and a height where x2 and y2 belong."
    return "The output is in other coordinates than the input."


@invariant(scenes=_CLEAN, nudges=drifts)
def clean_object_keeps_its_id(trial: Trial) -> None:
    """An ID that changes with nothing to confuse it counts one object as two."""
    scene, world = trial.scene, trial.world
    spells = clean_spells(scene, world)
    if not trial.run.reported.any():
        raise NotApplicable(NEVER_REPORTED)
    for spell in spells:
        ids, held = follower_ids(trial.run, spell.identity, world), None
        for step in range(spell.start, spell.stop):
            if ids[step] and held and not set(held) & set(ids[step]):
                frame = scene.first_frame + step
                raise Violation(
                    f"In frame {frame}, {object_name(spell.identity)} passes from "
                    f"{tracks_text(held)} to {tracks_text(ids[step])}, though it was not missed.",
                    "An object that is alone, slow and detected in every frame keeps one ID.",
                    "A matched track is ended all the same (by its age, or by a counter that a hit "
                    "does not reset), or its prediction has left the gate.",
                    frame,
                    [*held, *ids[step]],
                )
            held = ids[step] or held


@invariant(scenes=_CLEAN)
def track_fits_its_object(trial: Trial) -> None:
    """A track with the right ID and the wrong shape still scores as a miss and a false alarm."""
    scene, world = trial.scene, trial.world
    spells, run = _due(clean_spells(scene, world), world), trial.run
    if not run.reported.any():
        raise NotApplicable(NEVER_REPORTED)
    for spell in spells:
        steps = slice(spell.start + _patience(spell, world), spell.stop)
        rows = [row for each in followers(run, spell.identity, world)[steps] for row in each]
        own = scene.select(scene.ids == spell.identity)
        found, true = (
            run.tracks.boxes[rows],
            own.boxes[own.frames.searchsorted(run.tracks.frames[rows])],
        )
        speed = np.linalg.norm(np.diff(positions(own.boxes), axis=0), axis=1).max(initial=0)
        apart = np.linalg.norm(positions(found) - positions(true), axis=1)
        wrong = apart > _MISFIT * world.lengths(true) + _LAG * speed
        wrong |= (np.abs(sizes(found) - sizes(true)) > _MISFIT * sizes(true)).any(axis=1)
        if world.geometry is Geometry.CUBOID:
            wrong |= yaw_errors(found, true) > _YAW_MISFIT
        for k in np.flatnonzero(wrong):
            frame, track_id = int(run.tracks.frames[rows[k]]), run.tracks.ids[rows[k]]
            raise Violation(
                f"In frame {frame}, track {track_id} is {shape(found[k])}, "
                f"but {object_name(spell.identity)} is {shape(true[k])}.",
                "A settled track has the place and shape of its noise-free detections.",
                "Two columns are exchanged, a corner is taken for the centre, the update is "
                "skipped, or angles are averaged across the seam at pi.",
                frame,
                [track_id],
            )


@invariant(scenes={**_CLEAN, boundaries.twins: LISTED}, nudges=drifts)
def one_track_per_object(trial: Trial) -> None:
    """A second track on one object is a false alarm for as long as the object stays."""
    scene, world = trial.scene, trial.world
    for spell, limit in _undisputed_spells(trial):
        if not trial.run.reported.any():
            raise NotApplicable(NEVER_REPORTED)
        rows, doubled = followers(trial.run, spell.identity, world, nearby=True), 0
        for step in range(spell.start, spell.stop):
            doubled = doubled + 1 if len(rows[step]) > 1 else 0
            if doubled > limit:
                frame, ids = scene.first_frame + step, trial.run.tracks.ids[rows[step][:2]]
                raise Violation(
                    f"In frame {frame}, {tracks_text(ids)} are both reported on "
                    f"{object_name(spell.identity)}, which has had two tracks to its one "
                    f"detection for {counted(doubled, 'frame')}.",
                    "One track takes the detection, and any other ends.",
                    "Each track takes its best detection even if another has it, or a matched "
                    "detection also starts a track.",
                    frame,
                    ids,
                )


def _undisputed_spells(trial: Trial) -> list[tuple[Spell, int]]:
    """Spells in which an object has no neighbour, and for how long it may have two tracks."""
    scene, world = trial.scene, trial.world
    try:
        return [(spell, _DOUBLED_FRAMES + spell.gap) for spell in clean_spells(scene, world)]
    except NotApplicable:
        if not len(scene) or world.longest_gap in (None, HORIZON):
            raise
    # A still object whose neighbours have gone: their tracks may linger, but not for ever.
    last = int(scene.ids[-1])
    spell, *others = spells_of(scene, last)
    alone_from = int(scene.frames[scene.ids != last].max(initial=0)) + 1 - scene.first_frame
    if others or alone_from > world.settled or not is_still(scene.boxes[scene.ids == last]):
        raise NotApplicable("no scene had only clean objects")
    return [(spell._replace(start=max(alone_from, spell.start)), boundaries.lingering(world))]


def _patience(spell: Spell, world: World) -> int:
    """The steps that a tracker may take to report an object, or to trust it again after a gap."""
    return 2 * world.delay + 1 + spell.gap


def _due(spells: list[Spell], world: World) -> list[Spell]:
    due = [spell for spell in spells if spell.stop - spell.start > _patience(spell, world)]
    if not due:
        raise NotApplicable("no scene was long enough for an object to be reported")
    return due


_VELOCITY_ERROR = 0.1


@invariant(severity="warning", scenes=scenes.clean_scenes)
def clean_scene_scores_perfectly(trial: Trial) -> None:
    """Where nothing can be confused, any ClavIA F1 below 1 is the tracker's own doing."""
    if any(spell.gap for spell in clean_spells(trial.scene, trial.world)):
        raise NotApplicable("no scene had only clean objects")
    if not len(trial.run.tracks):
        raise NotApplicable(NEVER_REPORTED)
    # It brings in numba, which the supervisor's process has no use for.
    from trackproof.clavia.classification import classify

    classified = classify(trial.run)
    errors = classified.by_frame[:, 2:].sum(axis=1)
    if errors.any():
        frame = trial.scene.first_frame + int(np.flatnonzero(errors)[0])
        raise Violation(
            f"ClavIA's F1 is {classified.counts.as_dict()['F1']:.3f}; "
            f"the first wrong association is in frame {frame}.",
            "Each clean object's track takes its detection in every frame, for an F1 of 1.",
            "The gate is too tight for an object that moves a tenth of its size in a frame.",
            frame,
            trial.run.tracks.ids[trial.run.tracks.frames == frame],
        )


@invariant(severity="warning", scenes=boundaries.cruises, shrinks=False)
def velocity_converges(trial: Trial) -> None:
    """Planners and speed alarms take a track's velocity at its word."""
    scene, run = trial.scene, trial.run
    spell, *_ = clean_spells(scene, trial.world)
    if run.tracks.velocities is None:
        raise NotApplicable("the tracker reports no velocities")
    if not (rows := followers(run, spell.identity, trial.world)[-1]):
        raise NotApplicable(NEVER_REPORTED)
    stamps, found = scene.time_stamps, run.tracks.velocities[rows[0]]
    step_time, unit = (1.0, "frame") if stamps is None else (stamps[-1] - stamps[-2], "second")
    true = np.diff(positions(scene.boxes[-2:]), axis=0)[0] / step_time
    if len(found) != len(true):
        ground = [X, Z] if scene.geometry is Geometry.CUBOID else [0, 1]
        found, true = found[:2], true[ground]
    if np.linalg.norm(found - true) > _VELOCITY_ERROR * np.linalg.norm(true):
        raise Violation(
            f"A has moved at {vector(true)} a {unit} for {counted(scene.length, 'frame')}, "
            f"but its track's velocity is {vector(found)}.",
            "The velocity converges to the derivative: per second where the detections have "
            "time stamps, and per frame where they have none.",
            "The velocity is in the other unit, has the wrong sign or order, or is damped.",
            int(scene.frames[-1]),
            run.tracks.ids[rows[:1]],
        )
