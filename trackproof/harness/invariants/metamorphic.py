"""Changes to a scene that should change nothing but the IDs' numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import YAW, Geometry, positions
from trackproof.core.run import Run, View
from trackproof.harness.invariants.base import NotApplicable, Source, Violation, invariant
from trackproof.harness.invariants.edits import drifts, jitters, mirrored, with_bystanders
from trackproof.harness.invariants.reading import distances, require_probed_clock, spells_of
from trackproof.harness.invariants.sameness import (
    CLOSE,
    EXACT,
    Shown,
    as_violation,
    difference,
    require_same,
)
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import vector
from trackproof.harness.strategies import scenes
from trackproof.harness.strategies.scripts import EPOCH
from trackproof.simulator.shapes import wrapped

_FEW: dict[Source, int] = {scenes.tangled_scenes: 24, scenes.clean_scenes: 6}
_TIE = 1e-3
_REPLAYED_FRAMES, _MOST_REPLAYS = 24, 12


@invariant(
    scenes={scenes.tangled_scenes: 24, scenes.scattered_scenes: 10, scenes.simulations: 5},
    general=True,
)
def replay_is_identical(trial: Trial) -> None:
    """A result that cannot be repeated can be neither debugged nor compared with another."""
    first = trial.run
    # A short scene gives chance few openings, so it is replayed more often.
    for _ in range(min(max(1, _REPLAYED_FRAMES // max(trial.scene.length, 1)), _MOST_REPLAYS)):
        again = trial.run_on(trial.scene)
        if found := difference(Shown.of(first), Shown.of(again), trial.world, EXACT):
            raise as_violation(
                found,
                {"as it is": first, "when it is run again": again},
                "A fresh tracker gives the same tracks for the same detections.",
                "Unseeded random numbers, the wall clock, the order of a set, or state that "
                "outlives an instance, such as a mutable default argument.",
            )


@invariant(
    scenes={scenes.tangled_scenes: 60, scenes.scattered_scenes: 16, scenes.simulations: 15},
    nudges=jitters,
    general=True,
)
def row_order_is_irrelevant(trial: Trial) -> None:
    """A detector's order of output is arbitrary, and changes with its version and its hardware."""
    scene = trial.scene
    fullest = np.diff(scene.offsets).max(initial=0)
    if fullest < 2:
        raise NotApplicable("no scene had two detections in a frame")
    orders = {"with each frame's rows reversed": np.arange(len(scene))[::-1]}
    if fullest > 2:
        orders["with each frame's rows shuffled"] = np.random.default_rng(0).permutation(len(scene))
    for change, order in orders.items():
        other = trial.run_on(scene.select(order))
        try:
            require_same(
                trial,
                other,
                change,
                expected="The order of a frame's detections changes nothing.",
                cause="Matching is first come, first served and not best first; or one column is "
                "sorted or filtered, and another is not.",
            )
        except Violation as violation:
            if design := _design_behind(trial, other, order, violation.frame or 0):
                violation.by_design, violation.cause = True, design
            raise


def _design_behind(trial: Trial, other: Run, order: Ints, frame: int) -> str:
    """The sound design, if any, that explains why another order of rows gave the ``other`` run."""
    scene, run, world = trial.scene, trial.run, trial.world
    (count, total), (other_count, other_total) = (_movement(each, frame) for each in (run, other))
    if count == other_count > 1 and np.isclose(total, other_total, rtol=_TIE):
        return "Two assignments cost the same, as sums of Manhattan distances often do."
    starts = [s.start for i in np.unique(scene.ids).tolist() for s in spells_of(scene, i)]
    for each in (run, other):
        listed = each.tracks.frames[np.unique(each.tracks.ids, return_index=True)[1]]
        delays = range(1 if each.view is View.ALL else world.delay)
        twice = np.flatnonzero(np.bincount(listed - scene.first_frame) > 1).tolist()
        starts += 2 * [step - delay for step in twice for delay in delays if step >= delay]
    births = np.flatnonzero(np.bincount(starts) > 1) + scene.first_frame
    kept = np.isin(scene.frames, births)
    ranks = np.where(kept, np.arange(len(scene)), np.argsort(order))
    control = trial.run_on(scene.select(np.argsort(ranks, kind="stable")))
    settled = frame > births.min(initial=frame)
    if settled and not difference(Shown.of(run), Shown.of(control), world, CLOSE):
        return (
            "Tracks choose their detections in turn, oldest first, and the rows decide which of "
            "two that begin in one frame is the older."
        )
    return ""


def _movement(run: Run, frame: int) -> tuple[int, float]:
    """How many tracks have a match in a frame and were there before, and their Manhattan steps."""
    tracks, steps = run.tracks, []
    for row in np.flatnonzero((tracks.frames == frame) & run.reported):
        earlier = np.flatnonzero((tracks.ids == tracks.ids[row]) & (tracks.frames < frame))
        if len(earlier):
            steps.append(np.abs(np.diff(positions(tracks.boxes[[earlier[-1], row]]), axis=0)).sum())
    return len(steps), float(sum(steps))


@invariant(severity="warning", scenes=_FEW, nudges=jitters, general=True)
def translation_is_irrelevant(trial: Trial) -> None:
    """A tracker that works in one part of the image or the map should work in every other."""
    world, scene = trial.world, trial.scene
    shifts = ((1, 2), (-2, -1)) if world.bounds else ((1024, 512), (-32, -16))
    offsets = [world.offset(right * world.unit, ahead * world.unit) for right, ahead in shifts]
    if not (offsets := [each for each in offsets if world.in_view(scene.boxes + each).all()]):
        raise NotApplicable("the declared image has no room to move a scene")
    for offset in offsets:
        _require_same_moved(
            trial,
            scene.boxes + offset,
            f"with the scene moved by {vector(positions(offset[None])[0])}",
            "Coordinates are clipped or truncated, or noise is scaled by the position and not by "
            "the size. If that is by design, declare image_size.",
            undo=partial(np.add, -offset),
        )


@invariant(severity="warning", scenes=_FEW, nudges=jitters, general=True)
def mirroring_is_irrelevant(trial: Trial) -> None:
    """Objects that move left deserve the same tracks as those that move right."""
    world = trial.world
    _require_same_moved(
        trial,
        mirrored(trial.scene.boxes, world),
        "with left and right exchanged",
        "A corner stands in for the centre, or a difference lacks its abs().",
        undo=lambda boxes: mirrored(boxes, world),
    )


@invariant(severity="warning", scenes=_FEW, nudges=jitters, general=True)
def yaw_flip_is_irrelevant(trial: Trial) -> None:
    """Detectors confuse front and back, and differ in the range in which they give angles."""
    scene = trial.scene
    if scene.geometry is not Geometry.CUBOID:
        raise NotApplicable("only cuboids have a yaw")
    yaws, odd = scene.boxes[:, YAW], np.arange(len(scene)) // 2 % 2
    for change, turned in (
        ("with 2 pi added to some yaws", yaws + 2 * np.pi * odd),
        ("with some cuboids turned by pi", wrapped(yaws + np.pi * odd)),
    ):
        boxes = scene.boxes.copy()
        boxes[:, YAW] = turned
        cause = "The filter takes a difference of angles without wrapping it to within pi / 2."
        _require_same_moved(trial, boxes, change, cause)


@invariant(severity="warning", scenes=_FEW, nudges=drifts, general=True)
def time_origin_is_irrelevant(trial: Trial) -> None:
    """Tests count seconds from zero, and sensors count them from 1970."""
    stamps = trial.scene.time_stamps
    if stamps is None or stamps[0] >= EPOCH:
        raise NotApplicable("the tracker takes no time stamps")
    require_same(
        trial,
        trial.run_on(trial.scene.replace(times=stamps + EPOCH)),
        "with time stamps that count from 1970",
        expected="Only the differences between time stamps matter.",
        cause="Time is kept in float32, or the time before the first frame is taken to be zero.",
    )


@invariant(severity="warning", scenes={scenes.tangled_scenes: 40}, nudges=jitters)
def distant_detection_is_irrelevant(trial: Trial) -> None:
    """A false alarm at the far side of the view should not decide a match at this side."""
    scene, world = trial.scene, trial.world
    require_probed_clock(scene, world)
    disturbed = with_bystanders(scene, world, np.arange(1, scene.length, 2), world.remote_places(9))
    added = ~np.isin(disturbed.ids, scene.ids)
    apart = distances(disturbed.boxes[added], scene.boxes)
    if world.reach is None or apart.min(initial=np.inf) <= world.far:
        raise NotApplicable("no place was known to be out of every track's reach")
    require_same(
        trial,
        trial.run_on(disturbed),
        "with clutter far away",
        expected="A detection outside every gate changes no match.",
        cause="The gate is applied after the assignment, so pairs that it will reject still "
        "compete. Many trackers do so by design; gating the costs first avoids it.",
        objects=scene.ids,
    )


def _require_same_moved(
    trial: Trial,
    boxes: Floats,
    change: str,
    cause: str,
    undo: Callable[[Floats], Floats] | None = None,
) -> None:
    scene = trial.scene
    if scene.warps is not None and (scene.warps != np.eye(2, 3)).any():
        raise NotApplicable("the camera's motion is tied to the coordinates")
    if undo and (scene.poses is not None or scene.velocities is not None):
        raise NotApplicable("poses and measured velocities are tied to the coordinates")
    run = trial.run_on(scene.replace(boxes=boxes))
    expected = "The same tracks, once the change is undone."
    require_same(trial, run, change, expected=expected, cause=cause, undo=undo)
