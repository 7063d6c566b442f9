"""Instances share nothing: one camera's tracker does not feel another's."""

import copy
import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections, Tracks
from trackproof.execution.running import Hook, Stop, with_images
from trackproof.harness.invariants.base import LISTED, NotApplicable, Violation, invariant
from trackproof.harness.invariants.crashes import summary_of
from trackproof.harness.invariants.edits import mirrored
from trackproof.harness.invariants.sameness import (
    EXACT,
    Shown,
    as_violation,
    difference,
    require_repeatable,
)
from trackproof.harness.invariants.settings import far_values
from trackproof.harness.invariants.traces import TrialTrace
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import boundaries, scenes
from trackproof.trackers.adapters.base import unwrapped
from trackproof.trackers.loading import TrackerSpec

_MOST_VISITS = 3
_SHARED = (
    "Something lives on the class or the module and not on the instance: the ID counter, the "
    "list of tracks, a filter or a setting."
)


@invariant(scenes={scenes.scattered_scenes: 8, boundaries.arrivals: LISTED}, general=True)
def reset_starts_afresh(trial: Trial) -> None:
    """Whatever a reset leaves behind leaks from one video into the next."""
    scene, able = trial.scene, True

    def use_and_reset(tracker: Any, frame: int, detections: Detections) -> None:
        nonlocal able
        if not (able := callable(getattr(tracker, "reset", None))):
            raise Stop
        if frame == scene.first_frame:
            for earlier in scene.steps():
                # Output that cannot be read is another invariant's business.
                with suppress(InputError):
                    tracker.step(earlier)
            tracker.reset()

    trace = trial.tracker.trace(scene, use_and_reset)
    if not able:
        raise NotApplicable("the tracker has no reset()")
    change = "after a first pass and a reset"
    expected = "A tracker that has been reset acts like a new one."
    cause = "The reset misses some state: the lost tracks, the frame count or the last time stamp."
    if violation := _violation_in(trial, trace, change, expected, cause):
        require_repeatable(trial)
        raise violation


@invariant(scenes=boundaries.arrivals, general=True)
def instances_are_isolated(trial: Trial) -> None:
    """With one tracker for each camera, what one does must not reach the others."""
    require_repeatable(trial)
    for change, hook in _disturbances(trial):
        expected = "A tracker's output does not depend on any other instance."
        if violation := _violation_in(
            trial, trial.tracker.trace(trial.scene, hook), change, expected, _SHARED
        ):
            violation.kind = change
            raise violation


@invariant(scenes=boundaries.arrivals)
def copy_goes_on_alike(trial: Trial) -> None:
    """Pipelines copy a tracker to save its state, to look ahead, or to hand it to a worker."""
    scene = trial.scene
    if trial.trace.fault or trial.trace.malformed:
        raise NotApplicable("no scene ran cleanly")
    middle = scene.first_frame + min(trial.world.settled, scene.length) // 2
    refusal = None
    for how, copier in (("copy.deepcopy", copy.deepcopy), ("pickle", _pickled)):
        trace, outputs, refusals = _forked(trial, middle, copier)
        if refusals:
            refusal = refusal or Violation(
                f"The tracker cannot be copied with {how}: {summary_of(refusals[0])}",
                "A tracker can be copied, and so saved or sent to another process.",
                "It holds a lambda, a lock, an open file or an object of compiled code.",
                middle,
                by_design=True,
            )
            continue
        copied = replace(trace, outputs=trace.outputs[: middle - scene.first_frame] + outputs)
        expected = "A copy goes on as the original does, and neither feels the other."
        cause = "The copy shares a list or a closure with the original, or lacks some of its state."
        for change, each in (
            (f"as a copy made by {how} in frame {middle}", copied),
            ("once it has been copied", trace),
        ):
            if violation := _violation_in(trial, each, change, expected, cause):
                require_repeatable(trial)
                raise violation
    if refusal:
        raise refusal


def _forked(
    trial: Trial, middle: int, copier: Callable[[Any], Any]
) -> tuple[TrialTrace, list[Tracks], list[Exception]]:
    """The original's trace, and the output of a copy that runs ahead or why there is none."""
    scene, outputs, refusals = trial.scene, list[Tracks](), list[Exception]()

    def fork(tracker: Any, frame: int, detections: Detections) -> None:
        if unwrapped(tracker) is None:
            raise NotApplicable("a program cannot be copied")
        if frame == middle:
            try:
                twin = copier(tracker)
            except Exception as error:
                refusals.append(error)
                raise Stop from None
            steps = with_images(tracker, scene, scene.steps())
            outputs.extend(map(twin.step, islice(steps, middle - scene.first_frame, None)))

    if isinstance((trace := trial.tracker.trace(scene, fork)).error, NotApplicable):
        raise trace.error
    trial.tracker.steps += len(outputs)
    return trace, outputs, refusals


def _pickled(tracker: Any) -> Any:
    """Classes are passed along as they are: where one was defined is not the tracker's fault."""
    classes: dict[int, type] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return id(classes.setdefault(id(value), value)) if isinstance(value, type) else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: Any) -> type:
            return classes[key]

    Pickler(file := io.BytesIO()).dump(tracker)
    return Unpickler(io.BytesIO(file.getvalue())).load()


def _violation_in(
    trial: Trial, trace: TrialTrace, change: str, expected: str, cause: str
) -> Violation | None:
    runs = {"as it is": trial.run, change: trace.evidence}
    if trace.error:
        message = f"The scene runs cleanly, but {change} the tracker raises {trace.error!r}."
        return Violation(message, expected, cause, trace.last_frame, runs=runs)
    found = difference(Shown.of(trial.run), Shown.of(trace.evidence), trial.world, EXACT)
    return as_violation(found, runs, expected, cause) if found else None


def _disturbances(trial: Trial) -> Iterator[tuple[str, Hook]]:
    """Ways to use a second instance: at the start, and as objects first appear."""
    scene, spec = trial.scene, trial.tracker.spec
    births = np.unique(scene.frames[np.unique(scene.ids, return_index=True)[1]])
    visits = {
        scene.first_frame,
        *births[-_MOST_VISITS:].tolist(),
        scene.span.stop - 1,
    }

    def visiting(action: Callable[[], object]) -> Hook:
        def hook(tracker: Any, frame: int, detections: Detections) -> None:
            if frame in visits:
                action()

        return hook

    def alongside(second: Any) -> Hook:
        steps = cycle(scene.replace(boxes=mirrored(scene.boxes, trial.world)).steps())

        def hook(*step: object) -> None:
            # What befalls the second instance is not the question here.
            with suppress(Exception):
                second.step(next(steps))

        return hook

    yield "when a second tracker is built meanwhile", visiting(spec)
    yield "when a second tracker runs alongside", alongside(second := spec())
    if callable(reset := getattr(second, "reset", None)):
        yield "when a second tracker is reset meanwhile", visiting(reset)
    for other in _retuned(spec, second):
        yield "when a tracker with other settings is built meanwhile", visiting(other)


def _retuned(spec: TrackerSpec, tracker: Any) -> Iterator[TrackerSpec]:
    """The tracker with every number far lower, and far higher, as far as it accepts them."""
    if not (values := far_values(spec)) and callable(spec.source):
        # A lambda has no settings, but the class that it calls may have.
        values = far_values(spec := TrackerSpec(type(unwrapped(tracker))))
    for end in (0, -1):
        other = spec
        for name, each in values.items():
            if each and not isinstance(each[end], bool):
                with suppress(Exception):
                    changed = replace(other, settings=other.settings | {name: each[end]})
                    changed()
                    other = changed
        if other is not spec:
            yield other
