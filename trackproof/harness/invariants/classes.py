"""Every class is tracked, and a track's class and score are those of its own object."""

import numpy as np

from trackproof.core.wording import counted
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import distance_to_others, follower_ids, followers
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import number, object_name
from trackproof.harness.strategies import aimed

_NO_CLASSES = "the tracker reports no classes"
_CONVINCING_FRAMES = 40


@invariant(scenes=aimed.each_class, shrinks=False)
def every_class_is_tracked(trial: Trial) -> None:
    """A class that is filtered out by mistake vanishes without a trace."""
    scene, world = trial.scene, trial.world
    if world.confirm is None or scene.classes is None:
        raise NotApplicable(NEVER_REPORTED)
    if not any(follower_ids(trial.run, int(scene.ids[0]), world)):
        raise Violation(
            f"An object of class {scene.classes[0]} is not reported in "
            f"{counted(scene.length, 'frame')}, though one of class {world.classes[0]} is.",
            "Every class is tracked. List those that are meant to be under classes in "
            "[tool.trackproof].",
            "A filter keeps some classes only, or a table by class lacks this one.",
            int(scene.frames[-1]),
            by_design=not world.declares_classes,
        )


@invariant(scenes=aimed.mixed_company, shrinks=False)
def class_and_score_are_its_own(trial: Trial) -> None:
    """Whoever counts cars, or drops doubtful tracks, goes by these two numbers."""
    scene, world, tracks = trial.scene, trial.world, trial.run.tracks
    if tracks.classes is None and tracks.scores is None:
        raise NotApplicable("the tracker reports neither classes nor scores")
    for identity in np.unique(scene.ids).tolist():
        if distance_to_others(scene, identity) <= world.far:
            continue
        rows = [row for each in followers(trial.run, identity, world) for row in each]
        for what, given, found in (
            ("class", scene.classes, tracks.classes),
            ("score", scene.scores, tracks.scores),
        ):
            if given is None or found is None:
                continue
            own = scene.ids == identity
            # A score may be smoothed or decay, so only another object's very own is wrong.
            foreign = ~np.isclose(found[rows, None], given[own]).any(axis=1)
            foreign &= np.isclose(found[rows, None], given[~own]).any(axis=1)
            if what == "score" and (found[rows] == world.top_score).all():
                continue
            for row in np.array(rows, int)[foreign]:
                raise Violation(
                    f"In frame {tracks.frames[row]}, track {tracks.ids[row]} on "
                    f"{object_name(identity)} has the {what} {number(found[row])}, which is "
                    f"another object's. Its own is {number(given[own][0])}.",
                    "A track's class and score come from the detections that it took.",
                    "The shapes are filtered or sorted, and this column is not.",
                    int(tracks.frames[row]),
                    [tracks.ids[row]],
                    kind=what,
                )


@invariant(severity="warning", scenes=aimed.first_impressions, shrinks=False)
def class_follows_its_detections(trial: Trial) -> None:
    """An object's first detection is its worst, since it is then half hidden or far away."""
    scene, tracks = trial.scene, trial.run.tracks
    if tracks.classes is None or scene.classes is None:
        raise NotApplicable(_NO_CLASSES)
    rows, recent = followers(trial.run, 0, trial.world)[-1], scene.classes[-_CONVINCING_FRAMES:]
    if not rows or len(set(recent)) != 1:
        raise NotApplicable(NEVER_REPORTED)
    if (found := tracks.classes[rows[0]]) != recent[0]:
        raise Violation(
            f"A was of class {scene.classes[0]} in its first frame, and of class {recent[0]} in "
            f"the {counted(len(scene) - 1, 'frame')} since, but track {tracks.ids[rows[0]]} is "
            f"still of class {found}.",
            "A track's class follows that of its detections, at once or by a vote.",
            "The class is set at birth, and a match does not update it.",
            int(scene.frames[-1]),
            tracks.ids[rows[:1]],
        )
