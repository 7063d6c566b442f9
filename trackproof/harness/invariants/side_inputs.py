"""A tracker that reads the camera's motion, or embeddings, is the better for it."""

from typing import Any

import numpy as np

from trackproof.core.columns import INPUT_COLUMNS
from trackproof.core.protocol import Detections
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.execution.running import is_offline
from trackproof.harness.invariants.base import NotApplicable, Violation, invariant
from trackproof.harness.invariants.clean_objects import NEVER_REPORTED
from trackproof.harness.invariants.reading import follower_ids
from trackproof.harness.invariants.sameness import EXACT, Shown, difference
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import tracks_text
from trackproof.harness.strategies import aimed

_ARITHMETIC = {"matmul", "multiply", "add", "subtract", "divide", "dot", "einsum", "inv", "solve"}


@invariant(scenes=aimed.camera_jerks, shrinks=False)
def camera_motion_keeps_ids(trial: Trial) -> None:
    """A tracker that is told how the camera moved should lose no object when it shakes."""
    scene, world = trial.scene, trial.world
    column = "warps" if scene.poses is None else "poses"
    if (motion := getattr(scene, column)) is None or len(np.unique(scene.ids)) != 1:
        raise NotApplicable("no scene had a moving camera")
    untold = scene.replace(**{column: np.broadcast_to(motion[0], motion.shape)})
    at_rest = trial.run_on(untold.replace(boxes=scene.boxes[np.zeros(len(scene), int)]))
    if len({i for ids in follower_ids(at_rest, 0, world) for i in ids}) != 1:
        raise NotApplicable(NEVER_REPORTED)
    ids = follower_ids(trial.run, 0, world)
    first = next((each[0] for each in ids if each), None)
    lost = next((step for step, each in enumerate(ids) if each and first not in each), None)
    if lost is None and ids[-1]:
        return
    if not _reads(trial, column, trial.run_on(untold)):
        raise NotApplicable(f"the tracker does not use the camera's {column}")
    lost = scene.length - 1 if lost is None else lost
    missed = " while A is missed" * (len(scene) < scene.length)
    raise Violation(
        f"A stands still, the camera moves{missed}, and the tracker is given its true {column}. "
        f"In frame {scene.first_frame + lost}, A passes from track {first} to "
        f"{tracks_text(ids[lost])}.",
        "With the camera's motion undone, the object stands still and keeps its ID.",
        "The motion is applied to a copy and not to the state, the wrong way round, after the "
        "matching, or not to tracks that are missed or in frames that are empty.",
        scene.first_frame + lost,
        [*filter(None, [first]), *ids[lost]],
        {"as it is": trial.run, "with a still camera": at_rest},
    )


@invariant(severity="warning", scenes=aimed.meetings, shrinks=False)
def embeddings_keep_objects_apart(trial: Trial) -> None:
    """Embeddings cost a network's time in every frame, and this is the case that they are for."""
    scene, world = trial.scene, trial.world
    if scene.embeddings is None or len(scene) != 2 * scene.length:
        raise NotApplicable("no scene had embeddings")
    met = int(np.flatnonzero((scene.boxes[::2] != scene.boxes[0]).any(axis=1))[0])
    ids = follower_ids(trial.run, 0, world)
    before, after = ids[met - 1], ids[-1]
    if len(before) != 1 or len(follower_ids(trial.run, 1, world)[met - 1]) != 1:
        raise NotApplicable("it needs a tracker that keeps two overlapping objects apart")
    if after == before:
        return
    rows = np.arange(len(scene))
    exchanged = scene.replace(embeddings=scene.embeddings[np.where(rows < 2 * met, rows, rows ^ 1)])
    if not _reads(trial, "embeddings", trial.run_on(exchanged)):
        raise NotApplicable("the tracker does not use embeddings")
    raise Violation(
        f"A and B have unlike embeddings, and change sides in frame {scene.first_frame + met}. "
        f"A then passes from {tracks_text(before)} to {tracks_text(after)}.",
        "Where their places hardly tell two objects apart, their embeddings do.",
        "A similarity stands where a distance belongs, the embeddings are not filtered or sorted "
        "with their rows, or by design they only serve to find lost tracks again.",
        scene.first_frame + met,
        [*before, *after],
    )


def _reads(trial: Trial, column: str, changed: Run) -> bool:
    """Whether a change to an input changed the tracks, or the tracker computes with that input."""
    if difference(Shown.of(trial.run), Shown.of(changed), trial.world, EXACT):
        return True
    return not is_offline(trial.tracker.spec()) and _computes_with(trial, trial.scene, column)


def _computes_with(trial: Trial, scene: Sequence, column: str) -> bool:
    """Merely to pass an array on, as a wrapper does, is not to use it."""
    used: set[str] = set()

    def plain(values: Any) -> Any:
        return [np.asarray(each) if isinstance(each, Watched) else each for each in values]

    class Watched(np.ndarray[Any, Any]):
        def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
            used.add(ufunc.__name__)
            options |= {"out": tuple(plain(options["out"]))} if "out" in options else {}
            return getattr(ufunc, method)(*plain(inputs), **options)

        def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
            used.add(function.__name__)
            return super().__array_function__(function, types, inputs, options)

    def watch(tracker: object, frame: int, detections: Detections) -> None:
        name = INPUT_COLUMNS[column]
        setattr(detections, name, getattr(detections, name).view(Watched))

    trial.tracker.trace(scene, watch)
    return bool(used & _ARITHMETIC)
