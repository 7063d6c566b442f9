"""The contract, whatever the scene: the output is sound, and the input is left alone."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from trackproof.core.arrays import Floats
from trackproof.core.columns import COLUMNS
from trackproof.core.errors import TrackerError
from trackproof.core.geometry import positions
from trackproof.core.protocol import NO_ROW, Detections, Tracks
from trackproof.core.run import View
from trackproof.core.sequence import Sequence
from trackproof.core.wording import counted
from trackproof.execution.running import Stop
from trackproof.harness.invariants.base import LISTED, NotApplicable, Source, Violation, invariant
from trackproof.harness.invariants.crashes import EVERY_SCENE, kind_of
from trackproof.harness.invariants.reading import is_flat, require_probed_clock
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import number, object_name, shape, tracks_text, vector
from trackproof.harness.strategies import boundaries, scenes
from trackproof.harness.strategies.world import World

_NUMBERS = [each.name for each in COLUMNS if each.in_tracks and each.dtype is np.float64]
_NO_ROWS = "the tracker does not say which rows its tracks took"
_SPREAD_OUT: dict[Source, int] = {
    scenes.relays: 24,
    scenes.scattered_scenes: 40,
    scenes.tangled_scenes: 60,
    boundaries.crowds: LISTED,
    boundaries.turnover: LISTED,
}


@invariant(scenes=EVERY_SCENE, general=True)
def output_is_well_formed(trial: Trial) -> None:
    """A consumer pairs each shape with an ID by position, so a missing one shifts all the rest."""
    trace, columns = trial.trace, trial.scene.boxes.shape[1]
    expected = f"Each track has one integer ID and one shape of {columns} numbers."
    cause = "An early return, or a filter that is applied to one column and not to the others."
    if trace.malformed:
        frame, error = trace.malformed
        blamed = isinstance(error, TrackerError)
        message = f"In frame {frame}, {'' if blamed else 'Tracks refused the output: '}{error}."
        raise Violation(message, expected, cause, frame, kind=kind_of(error))
    widths: dict[str, tuple[int, ...]] = {"boxes": (columns,)}
    for frame, output in _suspect_outputs(trial):
        for name in _NUMBERS:
            values = getattr(output, name)
            if values is not None and widths.setdefault(name, values.shape[1:]) != values.shape[1:]:
                found, wanted = (" x ".join(map(str, w)) for w in (values.shape[1:], widths[name]))
                message = f"In frame {frame} each of the {name} has {found} numbers, not {wanted}."
                raise Violation(message, expected, cause, frame, output.ids)


@invariant(scenes=EVERY_SCENE, general=True)
def output_is_finite(trial: Trial) -> None:
    """One NaN spreads through every cost matrix and filter that it touches."""
    for frame, output in _suspect_outputs(trial):
        for name in _NUMBERS:
            if (values := getattr(output, name)) is not None and not np.isfinite(values).all():
                row = np.argwhere(~np.isfinite(values))[0, 0]
                raise Violation(
                    f"In frame {frame}, track {output.ids[row]} has "
                    f"{vector(values[row].ravel()[:8])} in its {name}.",
                    "Every number is finite.",
                    "A division by a side, an area or a time step of zero, or the root of an "
                    "area that the motion model has driven below zero.",
                    frame,
                    [output.ids[row]],
                )


@invariant(scenes=EVERY_SCENE, general=True)
def ids_are_unique(trial: Trial) -> None:
    """Two tracks with one ID are one object to everything downstream."""
    for frame, output in _suspect_outputs(trial):
        track_id, count = Counter(output.ids.tolist()).most_common(1)[0]
        if count > 1:
            raise Violation(
                f"In frame {frame}, {count} tracks have ID {track_id}.",
                "An ID appears once in a frame.",
                "IDs come from the number of live tracks, from a counter for each class or from "
                "one that wraps round; or one track is listed twice.",
                frame,
                [track_id],
            )


@invariant(scenes=EVERY_SCENE, general=True)
def rows_are_valid(trial: Trial) -> None:
    """Callers use a track's row to look up its mask, class or keypoints."""
    scene = trial.scene
    if all(output.rows is None for output in trial.trace.outputs if len(output)):
        raise NotApplicable(_NO_ROWS)
    counts = np.diff(scene.offsets)
    for frame, output in _suspect_outputs(trial):
        count = int(counts[frame - scene.first_frame])
        if (
            output.rows is not None
            and (bad := (output.rows < NO_ROW) | (output.rows >= count)).any()
        ):
            raise Violation(
                f"In frame {frame}, track {output.ids[bad][0]} names row {output.rows[bad][0]}, "
                f"but the frame has {counted(count, 'detection')}.",
                "A row is one of this frame's detections, or -1 for none.",
                "A track that is missed keeps the row that it took in an earlier frame.",
                frame,
                output.ids[bad][:1],
            )
    run = trial.run
    taken = np.flatnonzero(np.bincount(run.rows[run.rows != NO_ROW]) > 1)
    if len(taken):
        frame, ids = int(scene.frames[taken[0]]), run.tracks.ids[run.rows == taken[0]]
        raise Violation(
            f"In frame {frame}, {tracks_text(ids)} took the same detection, "
            f"of {object_name(scene.ids[taken[0]])}.",
            "A detection goes to one track at most.",
            "A matched detection stays among the candidates for other tracks, for a later stage "
            "or for birth; or a track that is missed keeps its old row.",
            frame,
            ids,
            kind="twice",
        )


@invariant(scenes=_SPREAD_OUT, general=True)
def row_is_near_its_track(trial: Trial) -> None:
    """A wrong row gives a track the mask, class or keypoints of another object."""
    scene, run = trial.scene, trial.run
    if run.view is View.INFERRED or not len(run.tracks):
        raise NotApplicable(_NO_ROWS)
    world = _measured(scene, trial.world)
    matched = np.flatnonzero(run.rows != NO_ROW)
    own, taken = run.tracks.boxes[matched], scene.boxes[run.rows[matched]]
    apart = np.linalg.norm(positions(own) - positions(taken), axis=1)
    for row in matched[apart > world.far * np.maximum(world.lengths(taken) / world.unit, 1)]:
        frame, named = int(run.tracks.frames[row]), run.rows[row]
        raise Violation(
            f"In frame {frame}, track {run.tracks.ids[row]} is {shape(run.tracks.boxes[row])}, "
            f"but it names row {named - scene.offsets[frame - scene.first_frame]}, which is "
            f"{object_name(scene.ids[named])}: {shape(scene.boxes[named])}.",
            "A track's row is the detection that it took.",
            "The row counts within a filtered or sorted list (of high scores, say) and not "
            "within the input, or it is left over from an earlier frame.",
            frame,
            [run.tracks.ids[row]],
        )


@invariant(scenes=_SPREAD_OUT, general=True)
def id_stays_near_its_track(trial: Trial) -> None:
    """An ID that passes to a distant object joins two histories that have nothing in common."""
    scene, run = trial.scene, trial.run
    world, tracks = _measured(scene, trial.world), run.tracks
    order = np.argsort(tracks.ids, kind="stable")
    before, after = order[:-1], order[1:]
    places = positions(tracks.boxes)
    jumps = np.linalg.norm(places[after] - places[before], axis=1)
    landed = (run.rows[after] != NO_ROW) | (run.view is View.INFERRED)
    reach = world.far * max(1.0, world.lengths(scene.boxes).max() / world.unit)
    suspects = (tracks.ids[before] == tracks.ids[after]) & landed & (jumps > reach)
    for k in sorted(np.flatnonzero(suspects), key=lambda k: after[k]):
        old, new = before[k], after[k]
        then, now = int(tracks.frames[old]), int(tracks.frames[new])
        left, joined = _nearest(scene, places[old], then), _nearest(scene, places[new], now)
        if jumps[k] > _range(scene, reach, left, then, now) and not _alike(scene, left, joined):
            raise Violation(
                f"Track {tracks.ids[new]} followed {object_name(scene.ids[left])} in frame {then}. "
                f"In frame {now} it has passed to {object_name(scene.ids[joined])}, "
                f"{number(round(jumps[k], 1))} away.",
                "An object that appears far from every track gets an ID of its own.",
                "A match is accepted without a gate (or with a gate on one axis, or on some "
                "tracks only), or an ID is given out again: that of an ended track, or by a "
                "counter that wraps round.",
                now,
                [tracks.ids[new]],
            )


def _suspect_outputs(trial: Trial) -> Iterator[tuple[int, Tracks]]:
    """The frames with tracks, if the run is broken. Collecting a sound one has checked them all."""
    if trial.trace.fault:
        for step, output in enumerate(trial.trace.outputs):
            if len(output):
                yield trial.scene.first_frame + step, output


def _measured(scene: Sequence, world: World) -> World:
    """The world, if its ``far`` can be trusted for this scene."""
    require_probed_clock(scene, world)
    if world.reach is None or np.isinf(world.reach):
        raise NotApplicable("probing did not find how far a track reaches")
    if not len(scene) or is_flat(scene.boxes).any():
        raise NotApplicable("no scene had shapes with a size")
    return world


def _nearest(scene: Sequence, place: Floats, frame: int) -> int:
    """The row, in this frame or before, that lies nearest to a place."""
    earlier = scene.boxes[: max(1, np.searchsorted(scene.frames, frame, side="right"))]
    return int(np.linalg.norm(positions(earlier) - place, axis=1).argmin())


def _range(scene: Sequence, reach: float, row: int, then: int, now: int) -> float:
    """How far a track that was at a row's place could have got to since."""
    places = positions(scene.boxes[scene.frames <= then])
    apart = np.linalg.norm(places - positions(scene.boxes[[row]]), axis=1)
    if not apart[apart < reach].any():
        return float(reach)
    # It has seen things move, and may since have coasted at any speed that its gate lets in.
    return float(reach * (1 + (now - then) * (1 + (now - then) / 8)))


def _alike(scene: Sequence, first: int, second: int) -> bool:
    """Whether two rows are of one object, or could be taken for one by their appearance."""
    if scene.ids[first] == scene.ids[second]:
        return True
    if scene.embeddings is None:
        return False
    a, b = scene.embeddings[[first, second]]
    return bool(a @ b > 0.4 * np.linalg.norm(a) * np.linalg.norm(b))


_DEEPEST = 5


class _Handed(NamedTuple):
    """An object that the tracker was given, with a copy of its parts as they were then."""

    frame: int
    value: object
    parts: dict[str, object]

    def changed_part(self) -> str | None:
        """Attributes that were not there before, such as a cache, are no change."""
        now = dict(_parts(self.value, type(self.value).__name__))
        return next((path for path, part in self.parts.items() if now.get(path) != part), None)


class _Watch:
    """Hooks that note what a tracker is handed, and stop when the ``suspect``-th thing changes."""

    def __init__(self, suspect: int | None = None) -> None:
        self.handed: list[_Handed] = []
        self.suspect = suspect
        self.frame = 0

    def before(self, tracker: Any, frame: int, detections: Detections) -> None:
        self.frame = frame
        if hasattr(tracker, "on_input"):
            tracker.on_input = self._note
        else:
            self._note(detections)

    def after(self, *step: object) -> None:
        suspects = [] if self.suspect is None else self.handed[self.suspect : self.suspect + 1]
        if any(each.changed_part() for each in suspects):
            raise Stop

    def _note(self, value: object) -> None:
        self.handed.append(_Handed(self.frame, value, dict(_parts(value, type(value).__name__))))


@invariant(
    scenes={scenes.scattered_scenes: 16, scenes.tangled_scenes: 24, scenes.edge_scenes: 40},
    general=True,
)
def inputs_stay_untouched(trial: Trial) -> None:
    """Callers go on to draw, log or share their detections, and rely on what they put there."""
    trial.tracker.trace(trial.scene, (watch := _Watch()).before)
    for index, handed in enumerate(watch.handed):
        if part := handed.changed_part():
            again = _Watch(suspect=index)
            trial.tracker.trace(trial.scene, again.before, again.after)
            late = again.frame != handed.frame
            whose = f"frame {handed.frame}'s input" if late else "its input"
            raise Violation(
                f"In frame {again.frame} the tracker changed {whose} ({part}).",
                "The caller's objects are as they were, in this frame and in all later ones.",
                "A track keeps the caller's array, and later updates it in place. Copy it at birth."
                if late
                else "The input is converted, sorted or labelled in place. Work on a copy.",
                again.frame,
            )


def _parts(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, object]]:
    """Every array and plain value within an object, each by its path."""
    if isinstance(value, np.ndarray | np.generic) or hasattr(type(value), "__dlpack__"):
        array = np.asarray(value)
        yield path, (array.shape, array.dtype, array.tobytes())
    elif value is None or isinstance(value, str | bytes | int | float):
        yield path, repr(value)
    elif depth == _DEEPEST:
        return
    elif isinstance(value, Mapping | list | tuple):
        items = dict(value if isinstance(value, Mapping) else enumerate(value))
        yield path, list(items)
        for key, item in items.items():
            yield from _parts(item, f"{path}[{key!r}]", depth + 1)
    else:
        yield path, type(value)
        for name in (*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())):
            if not name.startswith("_"):
                yield from _parts(getattr(value, name, None), f"{path}.{name}", depth + 1)
