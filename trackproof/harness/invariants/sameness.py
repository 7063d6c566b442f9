"""Whether two runs report the same tracks, whatever IDs they give them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.geometry import YAW, Geometry
from trackproof.core.run import Run
from trackproof.harness.invariants.base import NotApplicable, Violation
from trackproof.harness.invariants.reading import distances
from trackproof.harness.invariants.trial import Trial
from trackproof.harness.invariants.wording import reported_in, shape
from trackproof.harness.strategies.world import World

# Shares of an object's size. A changed scene may be rounded differently; the same one may not.
EXACT, CLOSE = 1e-4, 0.05
_SLANT = np.array([1.0, 0.37, 0.61, 0.0, 0.0, 0.0, 0.0])


class Divergence(NamedTuple):
    """The first frame in which two runs part, and what each reports there."""

    frame: int
    ids: list[int]
    first: str
    second: str
    note: str = ""


@dataclass(frozen=True, eq=False)
class Shown:
    """The rows of a run's tracks that are to be compared, with their shapes."""

    run: Run
    rows: Ints
    boxes: Floats

    @classmethod
    def of(
        cls, run: Run, undo: Callable[[Floats], Floats] | None = None, objects: Ints | None = None
    ) -> "Shown":
        """The reported tracks, with ``undo`` applied; of ``objects`` alone, if they are given."""
        rows = np.flatnonzero(run.reported)
        if objects is not None and len(rows) and len(run.detections):
            ids, firsts = np.unique(run.tracks.ids[rows], return_index=True)
            nearest = distances(run.tracks.boxes[rows[firsts]], run.detections.boxes).argmin(axis=1)
            theirs = ids[np.isin(run.detections.ids[nearest], objects)]
            rows = rows[np.isin(run.tracks.ids[rows], theirs)]
        boxes = run.tracks.boxes[rows]
        return cls(run, rows, undo(boxes) if undo else boxes)

    @property
    def frames(self) -> Ints:
        return self.run.tracks.frames[self.rows]

    @property
    def ids(self) -> Ints:
        return self.run.tracks.ids[self.rows]

    def text(self, frame: int) -> str:
        run, own = self.run, self.rows[self.frames == frame]
        others = np.setdiff1d(np.flatnonzero(run.reported & (run.tracks.frames == frame)), own)
        if len(own) or not len(others):
            return reported_in(run, frame, own)
        return f"only what began on another object ({reported_in(run, frame, others)})"

    def place(self, k: int) -> str:
        return f"{reported_in(self.run, self.frames[k], [self.rows[k]])} as {shape(self.boxes[k])}"


def difference(first: Shown, second: Shown, world: World, tolerance: float) -> Divergence | None:
    if _plainly_same(first, second, world, tolerance):
        return None
    frames, ids = (first.frames, second.frames), (first.ids, second.ids)
    partners: dict[int, int] = {}
    their_ids, numbers = np.unique(ids[1], return_inverse=True)
    free = np.ones(len(their_ids), bool)
    for frame in np.union1d(*frames).tolist():
        ours, theirs = (np.arange(*each.searchsorted([frame, frame + 1])) for each in frames)
        if len(ours) != len(theirs):
            return Divergence(frame, ids[0][ours].tolist(), first.text(frame), second.text(frame))
        for row in ours.tolist():
            partner = partners.get(ids[0][row])
            fitting = free[numbers[theirs]] if partner is None else ids[1][theirs] == partner
            candidates = theirs[fitting]
            if not len(candidates):
                texts, note = (first.text(frame), second.text(frame)), ""
                if partner not in (None, ids[0][row]):
                    note = (
                        f" Until then, track {ids[0][row]} of the first run was track {partner} "
                        "of the second."
                    )
                return Divergence(frame, [ids[0][row]], *texts, note)
            errors = _errors(first.boxes[[row]], second.boxes[candidates], world)
            other = candidates[errors.argmin()]
            if errors.min() > tolerance:
                return Divergence(frame, [ids[0][row]], first.place(row), second.place(other))
            partners[ids[0][row]], free[numbers[other]] = ids[1][other], False
    return None


def require_same(
    trial: Trial,
    other: Run,
    change: str,
    *,
    expected: str,
    cause: str,
    undo: Callable[[Floats], Floats] | None = None,
    objects: Ints | None = None,
) -> None:
    """Raise a ``Violation`` unless ``other``, which differs by ``change``, is the trial's run."""
    own, changed = Shown.of(trial.run, objects=objects), Shown.of(other, undo, objects)
    if found := difference(own, changed, trial.world, CLOSE):
        require_repeatable(trial)
        if undo and found.second != changed.text(found.frame):
            found = found._replace(second=f"{found.second}, once that is undone")
        raise as_violation(found, {"as it is": trial.run, change: other}, expected, cause)


def require_repeatable(trial: Trial) -> None:
    """Where a tracker differs from itself, no other difference can be blamed on a change."""
    again = Shown.of(trial.run_on(trial.scene))
    if difference(Shown.of(trial.run), again, trial.world, EXACT):
        raise NotApplicable("the tracker does not repeat itself")


def as_violation(found: Divergence, runs: dict[str, Run], expected: str, cause: str) -> Violation:
    """``runs`` has the two runs, the second under a phrase that says what sets it apart."""
    change = list(runs)[1]
    return Violation(
        f"In frame {found.frame} the tracker reports {found.first}, "
        f"but {change} it reports {found.second}.{found.note}",
        expected,
        cause,
        found.frame,
        found.ids,
        runs,
    )


def yaw_errors(first: Floats, second: Floats) -> Floats:
    """Angles between cuboids, which look the same when turned by pi."""
    errors: Floats = np.abs((first[:, YAW] - second[:, YAW] + np.pi / 2) % np.pi - np.pi / 2)
    return errors


def _errors(first: Floats, second: Floats, world: World) -> Floats:
    """The greatest difference between each two shapes, in object sizes or radians."""
    errors = np.abs(first - second) / np.maximum(world.lengths(first), world.unit)[:, None]
    if world.geometry is Geometry.CUBOID:
        errors[:, YAW] = yaw_errors(first, second)
    greatest: Floats = errors.max(axis=1)
    return greatest


def _plainly_same(first: Shown, second: Shown, world: World, tolerance: float) -> bool:
    """The usual case, without a loop: sorted by place, the tracks pair off one to one."""
    if not np.array_equal(first.frames, second.frames):
        return False
    # A slanted direction, along which objects in a row or a column do not tie.
    slant = _SLANT[: first.boxes.shape[1]]
    ours, theirs = (np.lexsort((each.boxes @ slant, each.frames)) for each in (first, second))
    pairs = set(zip(first.ids[ours].tolist(), second.ids[theirs].tolist(), strict=True))
    if not len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}):
        return False
    return bool((_errors(first.boxes[ours], second.boxes[theirs], world) <= tolerance).all())
