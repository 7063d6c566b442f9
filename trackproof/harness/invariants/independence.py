"""A track's life is its own: it depends neither on empty frames nor on distant objects."""

import numpy as np

from trackproof.harness.invariants.base import LISTED, NotApplicable, invariant
from trackproof.harness.invariants.edits import drifts, with_company
from trackproof.harness.invariants.reading import (
    distance_to_others,
    is_still,
    lone_pattern,
    require_probed_clock,
)
from trackproof.harness.invariants.sameness import require_same
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import boundaries, scenes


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
