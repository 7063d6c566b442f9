"""The first clause of the contract: a step returns."""

import dis
import re
import traceback
from pathlib import Path
from types import TracebackType

import numpy as np

from trackproof.core.errors import TrackerError
from trackproof.core.sequence import Sequence
from trackproof.harness.invariants.base import LISTED, Source, Violation, invariant
from trackproof.harness.invariants.reading import is_flat
from trackproof.harness.invariants.traces import TrialTrace
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.strategies import boundaries, scenes
from trackproof.trackers.adapters.program import ProgramTimeout

EVERY_SCENE: dict[Source, int] = {
    scenes.edge_scenes: 120,
    scenes.tangled_scenes: 60,
    scenes.scattered_scenes: 40,
    scenes.relays: 24,
    scenes.drives: 100,
    scenes.simulations: 30,
    boundaries.doubles: LISTED,
    boundaries.crowds: LISTED,
    boundaries.turnover: LISTED,
}

_SOLVERS = frozenset({"numpy", "scipy", "torch", "lap", "filterpy", "shapely", "numba", "cv2"})
_ABOUT_THE_INPUT = re.compile(r"box|cuboid|width|height|area|degenerate|time ?stamp", re.IGNORECASE)
_RETURNS = "A step returns tracks, whatever the detections are."
_MOST_CALLS = 6
_CROWD = 8
_USUAL_WAIT = 1 / 32


@invariant(scenes=EVERY_SCENE, general=True)
def no_crash(trial: Trial) -> None:
    """One exception, exit or segfault in one frame ends every track of a live system."""
    if _crashed(trace := trial.trace) and not _degeneracy_to_blame(trial):
        violation = _crash(trace, _RETURNS, _cause(trace))
        if _gives_up_on_a_crowd(trace):
            violation.by_design = True
            violation.cause = "The tracker gives up on purpose where a frame is too crowded for it."
        raise violation


def expected_of(what: str) -> str:
    """What a tracker owes this kind of degenerate input, whether it raised or died."""
    return f"{what.capitalize()} is tracked, ignored, or refused at once with a ValueError."


@invariant(scenes={scenes.edge_scenes: 120}, general=True)
def no_crash_on_degenerate_input(trial: Trial) -> None:
    """Detectors do give boxes of no height, clipped at the image's edge, and clocks do stall."""
    if (
        _crashed(trace := trial.trace)
        and (what := _degeneracy_to_blame(trial))
        and not _refused(trace)
    ):
        raise _crash(
            trace,
            expected_of(what),
            "A division by zero, whose NaN or infinity then reaches a solver.",
        )


@invariant(scenes=EVERY_SCENE, general=True)
def no_hang(trial: Trial) -> None:
    """A step that never returns stalls the whole pipeline, and raises no alarm.

    A step in this process that does not return is noticed by the supervisor, and not here.
    """
    if isinstance(trial.trace.error, ProgramTimeout):
        raise hang(trial.trace.last_frame, str(trial.trace.error))


@invariant(severity="warning", scenes={scenes.edge_scenes: 120}, general=True)
def accepts_degenerate_input(trial: Trial) -> None:
    """A tracker that refuses flat boxes or repeated time stamps needs a filter in front of it."""
    trace = trial.trace
    if trace.error and (what := _refused(trace)) and _degeneracy_to_blame(trial):
        raise Violation(
            f"In frame {trace.last_frame} the tracker refused {what} with "
            f"{summary_of(trace.error)}",
            "It is tracked or ignored.",
            "The tracker checks its input on purpose. Filter such input out before it gets there.",
            trace.last_frame,
            kind=what,
        )


def hang(frame: int, detail: str) -> Violation:
    return Violation(
        f"In frame {frame} the tracker did not return.",
        "Every step returns. If this one is only slow, raise hang_seconds in [tool.trackproof].",
        "A loop whose condition this input never meets, or a wait that nothing ends.",
        frame,
        kind="hang",
        detail=detail,
    )


def death(frame: int, how: str, detail: str) -> Violation:
    return Violation(
        f"In frame {frame} the tracker's process {how}.",
        _RETURNS,
        "Native code that reads out of bounds, a lack of memory, or a call to exit.",
        frame,
        kind="death",
        detail=detail,
    )


def kind_of(error: BaseException) -> str:
    """What stays the same of an error while its scene shrinks."""
    if isinstance(error, TrackerError):
        return re.sub(r"[-\d.]+", "N", str(error))[:80]
    return f"{type(error).__name__} in {_innermost(error).tb_frame.f_code.co_name}"


def is_deliberate(error: BaseException) -> bool:
    """Whether the tracker's own code, or ours for it, raised it with a statement."""
    place = _innermost(error)
    operation = dis.opname[place.tb_frame.f_code.co_code[place.tb_lasti]]
    package = place.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    return operation == "RAISE_VARARGS" and package not in _SOLVERS


def _gives_up_on_a_crowd(trace: TrialTrace) -> bool:
    """With an exception of a class that was made for the purpose."""
    error, scene = trace.error, trace.scene
    assert error
    own_class = type(error).__module__.partition(".")[0] not in ("builtins", "trackproof")
    fullest = np.diff(scene.offsets)[: trace.last_frame - scene.first_frame + 1].max(initial=0)
    return bool(own_class and fullest > _CROWD and is_deliberate(error))


def _refused(trace: TrialTrace) -> str | None:
    """What is odd about the frame, if the tracker turned it down with an error of its own."""
    error = trace.error
    if not isinstance(error, ValueError):
        return None
    if _innermost(error).tb_frame.f_globals.get("__name__", "").partition(".")[0] in _SOLVERS:
        return None
    # Compiled code and other programs raise from a call, and are known by their message.
    by_statement = is_deliberate(error) and not isinstance(error, TrackerError)
    if by_statement or _ABOUT_THE_INPUT.search(str(error)):
        return oddity(trace.scene, trace.first_suspect, trace.last_frame)
    return None


def oddity(scene: Sequence, since: int, until: int) -> str | None:
    """What is degenerate in these frames, both included."""
    if is_flat(scene.boxes)[(scene.frames >= since) & (scene.frames <= until)].any():
        return "a shape of no size"
    stamps = scene.time_stamps
    steps = slice(max(since - scene.first_frame - 1, 0), until - scene.first_frame + 1)
    if stamps is not None and (np.diff(stamps[steps]) <= 0).any():
        return "a repeated time stamp"
    return None


def _crashed(trace: TrialTrace) -> bool:
    return trace.error is not None and not isinstance(trace.error, ProgramTimeout)


def _degeneracy_to_blame(trial: Trial) -> str | None:
    """What is degenerate in the scene, unless the tracker crashes as it did without that too."""
    scene, trace = trial.scene, trial.trace
    if not (what := oddity(scene, scene.first_frame, trace.last_frame)):
        return None
    again = trial.tracker.trace(without_degeneracy(scene)).error
    assert trace.error
    return None if again and kind_of(again) == kind_of(trace.error) else what


def without_degeneracy(scene: Sequence) -> Sequence:
    times = scene.time_stamps
    if times is not None and (waits := np.diff(times)).min(initial=1) <= 0:
        times = times[0] + np.arange(scene.length) * (waits.max() or _USUAL_WAIT)
    return scene.select(~is_flat(scene.boxes), times=times)


def _crash(trace: TrialTrace, expected: str, cause: str) -> Violation:
    assert trace.error
    return Violation(
        f"In frame {trace.last_frame} the tracker raised {summary_of(trace.error)}",
        expected,
        cause,
        trace.last_frame,
        kind=kind_of(trace.error),
        detail=_calls(trace.error),
    )


def _cause(trace: TrialTrace) -> str:
    boxes = trace.scene.boxes[trace.scene.frames == trace.last_frame]
    if not len(boxes):
        return "Code that takes for granted at least one detection, as max() and indexing do."
    if len(np.unique(boxes, axis=0)) < len(boxes):
        return "Identical shapes, which give a tie or a distance of zero."
    if boxes.shape[1] > 4 and re.search("qhull|polygon|hull|clip", _calls(trace.error), re.I):
        return "Polygon code that fails where the edges of two cuboids touch or lie in line."
    return "The traceback shows where; the scene is the least that gets there."


def _innermost(error: BaseException) -> TracebackType:
    place = error.__traceback__
    assert place is not None
    while place.tb_next:
        place = place.tb_next
    return place


def summary_of(error: BaseException) -> str:
    line = next(iter(str(error).strip().splitlines()), "")
    line = re.sub(r"\b0x[0-9a-f]{6,}", "0x...", line)[:300].rstrip(".")
    return f"{type(error).__name__}{': ' if line else ''}{line}."


def _calls(error: BaseException | None) -> str:
    return calls_text(traceback.extract_tb(error and error.__traceback__))  # type: ignore[arg-type]


def calls_text(calls: list[traceback.FrameSummary]) -> str:
    """The innermost calls that are not ours, by file names that are the same on every machine."""
    package = Path(__file__).parents[2]
    callers = {package / "harness", package / "execution", package / "trackers" / "adapters"}
    ours = [k for k, call in enumerate(calls) if callers & set(Path(call.filename).parents)]
    return "\n".join(
        f"{Path(call.filename).name}, line {call.lineno}, in {call.name}\n    {call.line}".strip()
        for call in calls[max(ours, default=-1) + 1 :][-_MOST_CALLS:]
    )
