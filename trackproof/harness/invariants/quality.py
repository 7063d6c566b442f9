"""The least that can be asked of a tracker's accuracy."""

import numpy as np

from trackproof.core.geometry import Geometry, X, Z, positions
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import clean_spells, followers
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import frames_text, vector
from trackproof.harness.strategies import boundaries, scenes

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
            f"A has moved at {vector(true)} a {unit} for {frames_text(scene.length)}, "
            f"but its track's velocity is {vector(found)}.",
            "The velocity converges to the derivative: per second where the detections have "
            "time stamps, and per frame where they have none.",
            "The velocity is in the other unit, has the wrong sign or order, or is damped.",
            int(scene.frames[-1]),
            run.tracks.ids[rows[:1]],
        )
