"""Instances share nothing: one camera's tracker does not feel another's."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.protocol import Detections
from trackproof.execution.running import Hook, Stop
from trackproof.harness.invariants.base import LISTED, NotApplicable, Violation, invariant
from trackproof.harness.invariants.edits import mirrored
from trackproof.harness.invariants.sameness import (
    EXACT,
    Shown,
    difference,
    parting,
    require_repeatable,
)
from trackproof.harness.invariants.traces import TrialTrace
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import boundaries, scenes
from trackproof.trackers.adapters.base import unwrapped
from trackproof.trackers.loading import TrackerSpec

# Only settings that tune tracking are varied; never a device, a port or a number of workers.
_TUNING = re.compile(
    r"(^|_)(age|hits?|thr\w*|iou|gate|buffer|dist\w*|score|conf\w*|lost|miss\w*|noise|std|var\w*|"
    r"sigma|init\w*|delay|patience|alpha|beta|gain|frames|disappeared)($|_)"
)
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
    if violation := _parting(trial, trace, change, expected, cause):
        require_repeatable(trial)
        raise violation


@invariant(scenes=boundaries.arrivals, general=True)
def instances_are_isolated(trial: Trial) -> None:
    """With one tracker for each camera, what one does must not reach the others."""
    require_repeatable(trial)
    for change, hook in _disturbances(trial):
        expected = "A tracker's output does not depend on any other instance."
        if violation := _parting(
            trial, trial.tracker.trace(trial.scene, hook), change, expected, _SHARED
        ):
            violation.kind = change
            raise violation


def _parting(
    trial: Trial, trace: TrialTrace, change: str, expected: str, cause: str
) -> Violation | None:
    runs = {"as it is": trial.run, change: trace.evidence}
    if trace.error:
        message = f"The scene runs cleanly, but {change} the tracker raises {trace.error!r}."
        return Violation(message, expected, cause, trace.last_frame, runs=runs)
    found = difference(Shown.of(trial.run), Shown.of(trace.evidence), trial.world, EXACT)
    return parting(found, runs, expected, cause) if found else None


def _disturbances(trial: Trial) -> Iterator[tuple[str, Hook]]:
    """Ways to use a second instance: at the start, and as objects first appear."""
    scene, spec = trial.scene, trial.tracker.spec
    births = np.unique(scene.frames[np.unique(scene.ids, return_index=True)[1]])
    visits = {
        scene.first_frame,
        *births[-_MOST_VISITS:].tolist(),
        scene.first_frame + scene.length - 1,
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
    """The tracker with every tuning number far lower, and far higher, as far as it accepts them."""
    if not (settings := _tuning(spec)) and callable(spec.source):
        # A lambda has no settings, but the class that it calls may have.
        settings = _tuning(spec := TrackerSpec(type(unwrapped(tracker))))
    for higher in (False, True):
        other = spec
        for name, value in settings.items():
            with suppress(Exception):
                changed = replace(other, settings=other.settings | {name: _varied(value, higher)})
                changed()
                other = changed
        if other is not spec:
            yield other


def _tuning(spec: TrackerSpec) -> dict[str, float]:
    with suppress(Exception):
        numbers = {k: v for k, v in spec.defaults().items() if type(v) in (int, float)}
        return {name: value for name, value in numbers.items() if _TUNING.search(name.lower())}
    return {}


def _varied(value: float, higher: bool) -> float:
    if isinstance(value, int):
        return 3 * value + 2 if higher else min(value, 2) // 2
    if 0 <= value <= 1:
        return 0.99 if higher else value / 10
    return value * (10 if higher else 0.01)
