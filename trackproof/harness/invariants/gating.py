"""What a track's gate lets in."""

import numpy as np

from trackproof.core.run import Run
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import aimed
from trackproof.harness.strategies.world import World


@invariant(severity="warning", scenes=aimed.near_misses, shrinks=False)
def gate_comes_before_assignment(trial: Trial) -> None:
    """In a crowd, pairs that the gate will refuse can push out a good match."""
    scene, world = trial.scene, trial.world
    if np.unique(scene.ids).tolist() != [0, 1, 2, 3]:
        raise NotApplicable("no scene had a track with detections on either side of its gate")
    control = trial.run_on(scene.select(scene.ids != 3))
    only_stray = trial.run_on(scene.select(scene.ids != 2))
    if _successor(control, 0, world) != 2 or _successor(only_stray, 0, world) is not None:
        raise NotApplicable("the gate was not where probing had found it")
    if _successor(trial.run, 0, world) is None and _successor(trial.run, 1, world) is None:
        frame = int(scene.frames[scene.ids == 3][0])
        raise Violation(
            f"In frame {frame}, A's track takes C, which is inside its gate, only if D is not "
            "there. D is outside every gate, and no track takes it.",
            "A detection that no track may take changes no match.",
            "The gate is applied after the assignment, so pairs that it will reject still "
            "compete. Many trackers do so by design; gating the costs first avoids it.",
            frame,
            runs={"as it is": trial.run, "without D": control},
        )


@invariant(scenes=aimed.far_jumps, shrinks=False)
def boxes_are_read_as_corners(trial: Trial) -> None:
    """A tracker that takes corners for a width and a height sees huge boxes, which all overlap."""
    scene, world = trial.scene, trial.world
    if len(np.unique(scene.ids)) != 2 or world.confirm is None:
        raise NotApplicable("only boxes have corners")
    if _successor(trial.run, 0, world) != 1:
        return
    near = scene.replace(boxes=scene.boxes - np.tile(scene.boxes[0, :2], 2))
    sized = scene.replace(boxes=scene.boxes - np.pad(scene.boxes[:, :2], ((0, 0), (2, 0))))
    traces = [trial.tracker.trace(each) for each in (near, sized)]
    # The second has widths where corners belong, and what it breaks is no fault of the tracker's.
    trial.tracker.broken[:] = [each for each in trial.tracker.broken if each is not traces[1]]
    if any(each.fault for each in traces):
        return
    if all(len(np.unique(each.run.tracks.ids)) == 2 for each in traces):
        frame = int(scene.frames[scene.ids == 1][0])
        raise Violation(
            f"The tracker is handed x1, y1, x2, y2, and reads them as x, y, w, h. In frame {frame} "
            "it takes B for A, which it does neither near the origin, where the two forms nearly "
            "agree, nor when it is handed widths and heights.",
            "Detections.boxes and Tracks.boxes hold corners.",
            "A mix-up in the wrapper, and no fault of the tracker inside it. Convert to "
            "x, y, w, h on the way in, and back on the way out.",
            frame,
            runs={"as it is": trial.run, "near the origin": traces[0].run},
        )


def _successor(run: Run, identity: int, world: World) -> int | None:
    """The object whose detection an object's track takes when that object has gone."""
    scene, tracks = run.detections, run.tracks
    own = np.flatnonzero(scene.ids == identity)
    before = tracks.ids[run.rows == own[-1]]
    after = np.isin(tracks.ids, before) & (tracks.frames == scene.frames[own[-1]] + 1)
    # A track that only coasts stays where it was, whatever row is inferred for it.
    after &= np.abs(tracks.boxes - scene.boxes[own[-1]]).max(axis=1, initial=0) > world.unit / 100
    rows = run.rows[after & (run.rows >= 0)]
    return int(scene.ids[rows[0]]) if len(rows) else None
