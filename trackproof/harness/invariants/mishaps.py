"""Detections as a list of what went wrong with them, so that each can be put right by itself.

The list comes from comparing them with the truth, so it serves every fault, users' own too.
"""

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Ints
from trackproof.core.columns import ROW_COLUMNS
from trackproof.core.geometry import Geometry, positions
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.harness.invariants.margins import amount
from trackproof.harness.invariants.wording import object_name

_NONE = -1
_MOST_STRETCHES = 6
# What is said of an object whose detection differs from the truth in a column.
_COLUMNS = {
    "boxes": "is detected {}",
    "scores": "has a score {}",
    "classes": "is taken for another class",
    "velocities": "has an error in its detected velocity",
    "embeddings": "looks different",
}


class Mishap(NamedTuple):
    """One thing that is wrong in one frame.

    Attributes:
        kind: A miss, a false detection, a wrong pose, or the column that differs from the truth.
        subject: The object's identity; for a false detection, its number within the frame.
    """

    kind: Literal[
        "missed", "false", "poses", "boxes", "scores", "classes", "velocities", "embeddings"
    ]
    subject: int
    frame: int


def mishaps_of(truth: Sequence, detections: Sequence) -> list[Mishap]:
    """By kind, then by object, then by frame."""
    return sorted(_Differences(truth, detections).rows)


def with_only(kept: Collection[Mishap], truth: Sequence, detections: Sequence) -> Sequence:
    """The detections as they would be if nothing else had gone wrong."""
    differences = _Differences(truth, detections)
    ideal, count = differences.ideal, len(detections)
    columns = {name: np.concatenate([getattr(detections, name), ideal[name]]) for name in ideal}
    present = np.arange(count + len(truth)) < count
    changes: dict[str, Any] = {"extras": {}}
    for mishap in differences.rows.keys() - set(kept):
        row = differences.rows[mishap]
        if mishap.kind == "missed":
            present[count + row] = True
        elif mishap.kind == "false":
            present[row] = False
        elif mishap.kind == "poses":
            assert truth.poses is not None
            assert detections.poses is not None
            changes.setdefault("poses", detections.poses.copy())[row] = truth.poses[row]
        else:
            columns[mishap.kind][row] = ideal[mishap.kind][differences.sources[row]]
    return detections.replace(**changes, **{name: each[present] for name, each in columns.items()})


def told(truth: Sequence, detections: Sequence) -> list[str]:
    """A sentence for each kind of mishap and each object."""
    differences, sentences = _Differences(truth, detections), []

    def topic(mishap: Mishap) -> tuple[str, int]:
        return mishap.kind, 0 if mishap.kind == "false" else mishap.subject

    for (kind, subject), group in groupby(sorted(differences.rows), topic):
        mishaps = list(group)
        name = truth.id_names.get(subject) or object_name(subject)
        rows = [differences.rows[each] for each in mishaps]
        if kind == "false":
            what = (
                f"There are {len(rows)} false detections"
                if rows[1:]
                else "There is a false detection"
            )
        elif kind == "poses":
            what = "The sensor's pose is wrong"
        elif kind == "missed":
            what = f"{name} is missed"
        else:
            what = f"{name} {_COLUMNS[kind].format(differences.extent(kind, rows))}"
        sentences.append(f"{what} in {_frames_text(each.frame for each in mishaps)}.")
    return sentences


class _Differences:
    """Between detections and their truth.

    Attributes:
        sources: For each detection, its row of the truth, or ``_NONE``.
        ideal: For each column of the detections, a perfect value for each row of the truth.
        rows: Each mishap's row of the detections; of the truth for a miss; its step for a pose.
    """

    def __init__(self, truth: Sequence, detections: Sequence) -> None:
        self.truth, self.detections = truth, detections
        true_rows = {key: row for row, key in enumerate(_keys(truth))}
        self.sources = np.array([true_rows.pop(key, _NONE) for key in _keys(detections)], np.int64)
        real = np.flatnonzero(self.sources != _NONE)
        self.ideal = {
            name: self._ideal(name, values, real)
            for name in ROW_COLUMNS
            if (values := getattr(detections, name)) is not None
        }
        self.rows = {Mishap("missed", *key): row for key, row in true_rows.items()}
        false = np.flatnonzero(self.sources == _NONE).tolist()
        for frame, group in groupby(false, lambda row: int(detections.frames[row])):
            self.rows |= {Mishap("false", k, frame): row for k, row in enumerate(group)}
        keys = _keys(detections)
        for name in _COLUMNS.keys() & self.ideal.keys():
            rows = real[
                _differ(getattr(detections, name)[real], self.ideal[name][self.sources[real]])
            ]
            self.rows |= {Mishap(name, *keys[row]): row for row in rows.tolist()}  # type: ignore[arg-type]
        if truth.poses is not None and detections.poses is not None:
            steps = np.flatnonzero(_differ(truth.poses, detections.poses)).tolist()
            self.rows |= {Mishap("poses", 0, truth.first_frame + step): step for step in steps}

    def _ideal(self, name: str, values: NDArray[Any], real: Ints) -> NDArray[Any]:
        if name != "scores" and (true := getattr(self.truth, name)) is not None:
            return np.asarray(true)
        fill = CLUTTER if name == "duplicate_of" else 0
        if name == "scores":
            fill = values[real].max() if len(real) else 1
        return np.full((len(self.truth), *values.shape[1:]), fill, values.dtype)

    def extent(self, column: str, rows: list[int]) -> str:
        """How wrong these rows are, at worst."""
        detections = self.detections
        if column == "scores" and detections.scores is not None:
            lowest = amount(detections.scores[rows].min(), digits=3)
            return f"as low as {lowest}" if rows[1:] else f"of {lowest}"
        errors = positions(detections.boxes[rows]) - positions(self.truth.boxes[self.sources[rows]])
        if (worst := np.linalg.norm(errors, axis=1).max()) < 1e-9:
            return "with a wrong size or heading"
        unit = "px" if detections.geometry is Geometry.BOX else "m"
        return f"{'up to ' * (len(rows) > 1)}{amount(worst, unit, 2)} off"


def _keys(rows: Sequence) -> list[tuple[int, int]]:
    return list(zip(rows.ids.tolist(), rows.frames.tolist(), strict=True))


def _differ(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(~np.isclose(first, second, 1e-9, 1e-6).all(tuple(range(1, first.ndim))))


def _frames_text(frames: Iterable[int]) -> str:
    """Such as ``frames 2-4, 7``."""
    numbers = np.unique(list(frames))
    stretches = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    if len(stretches) > _MOST_STRETCHES:
        return f"{len(numbers)} of frames {numbers[0]}-{numbers[-1]}"
    words = [f"{each[0]}-{each[-1]}" if each[1:].size else f"{each[0]}" for each in stretches]
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(words)}"
