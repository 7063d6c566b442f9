"""Truth, detections or tracks over many frames, as flat columns."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trackproof.core.arrays import Bools, Floats, Ints, require_finite, to_array
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, geometry_of
from trackproof.core.protocol import Detections

CLUTTER = -1
MAX_STEPS = 10_000_000

# The type of each column with a value for every row, and the number of its further axes.
_ROW_COLUMNS: dict[str, tuple[type, int]] = {
    "frames": (np.int64, 0),
    "ids": (np.int64, 0),
    "boxes": (np.float64, 1),
    "scores": (np.float64, 0),
    "classes": (np.int64, 0),
    "ignored": (np.bool_, 0),
    "visibility": (np.float64, 0),
    "duplicate_of": (np.int64, 0),
    "velocities": (np.float64, 1),
    "accelerations": (np.float64, 1),
    "covariances": (np.float64, 2),
    "embeddings": (np.float32, 1),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sequence:
    """One row for each box, sorted by frame. Every column is a private, read-only copy.

    Rows may be given in any order; those of one frame keep theirs.

    Attributes:
        frames: The frame number of each row, as its file has it.
        ids: An object's identity in truth and in identified detections (``CLUTTER`` for none),
            or a track's ID in results.
        boxes: Shapes, as in ``trackproof.core.geometry``.
        first_frame: The number of the first frame: 1 in MOTChallenge, 0 in KITTI.
        length: The number of frames, empty ones included. Build with ``length=0`` to have it
            reach to the last row.
        ignored: Truth that is annotated but not to be considered.
        visibility: The share of each object that can be seen.
        duplicate_of: For clutter that repeats a real detection, that object's identity;
            ``CLUTTER`` for every other row.
        extras: Further columns that belong to one format, such as KITTI's truncation.
        times: A time stamp in seconds for each frame, where steps are not all
            ``1 / frame_rate``.
        warps: For each frame, the affine map from the previous frame's pixels to its own.
        image_size: Width and height in pixels.
        class_names: The name of each number in ``classes``, where the source has names.
        id_names: The original of each number in ``ids``, where the source's are text.
        adopt: Only an argument: take the row columns over without a copy where they need no
            conversion, and make them read-only. For arrays that nothing else will write to.
    """

    frames: Ints
    ids: Ints
    boxes: Floats
    name: str = ""
    first_frame: int = 1
    length: int = 0
    scores: Floats | None = None
    classes: Ints | None = None
    ignored: Bools | None = None
    visibility: Floats | None = None
    duplicate_of: Ints | None = None
    velocities: Floats | None = None
    accelerations: Floats | None = None
    covariances: Floats | None = None
    embeddings: NDArray[np.float32] | None = None
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    frame_rate: float | None = None
    times: Floats | None = None
    warps: Floats | None = None
    image_size: tuple[int, int] | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    id_names: Mapping[int, str] = field(default_factory=dict)
    adopt: InitVar[bool] = False

    def __post_init__(self, adopt: bool) -> None:
        frames = to_array("frames", self.frames, np.int64, None, reuse=True)
        order = np.argsort(frames, kind="stable") if (frames[1:] < frames[:-1]).any() else None

        def row_column(name: str, values: ArrayLike, dtype: Any, axes: int) -> NDArray[Any]:
            # Sorting makes a copy anyway.
            reuse = adopt or order is not None
            column = to_array(name, values, dtype, len(frames), *[None] * axes, reuse=reuse)
            return _frozen(column if order is None else column.take(order, axis=0))

        checked: dict[str, Any] = {
            name: row_column(name, values, *kind)
            for name, kind in _ROW_COLUMNS.items()
            if (values := getattr(self, name)) is not None
        }
        checked["extras"] = {
            name: row_column(name, values, values.dtype, values.ndim - 1)
            for name, values in self.extras.items()
        }
        checked["first_frame"] = int(self.first_frame)
        length = checked["length"] = self._length_for(checked["frames"])
        for name, shape in (("times", ()), ("warps", (2, 3))):
            if (values := getattr(self, name)) is not None:
                checked[name] = _frozen(to_array(name, values, np.float64, length, *shape))
        geometry_of(checked["boxes"])
        for name in ("boxes", "scores", "embeddings", "times", "warps"):
            if name in checked:
                require_finite(name, checked[name])
        vars(self).update(checked)

    def _length_for(self, frames: Ints) -> int:
        if len(frames) == 0:
            return int(self.length)
        first, last = int(frames[0]), int(frames[-1])
        length = int(self.length or last - self.first_frame + 1)
        if first < self.first_frame or last >= self.first_frame + length:
            raise InputError(
                f"{self.name or 'the sequence'} has rows in frames {first} to {last}, outside "
                f"its {length} frames from {self.first_frame}; correct first_frame or length"
            )
        return length

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        return f"<Sequence {self.name!r}: {len(self)} {self.geometry} rows, {self.length} frames>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, which would make every kernel compile a second time.
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        return _rebuild, (fields,)

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.boxes)

    @cached_property
    def offsets(self) -> Ints:
        """Frame ``first_frame + k`` has the rows ``offsets[k]:offsets[k + 1]``."""
        if self.length > MAX_STEPS:
            raise InputError(
                f"{self.name or 'the sequence'} spans {self.length:,} frames, and at most "
                f"{MAX_STEPS:,} can be stepped through; is its frame column a time stamp?"
            )
        starts = self.first_frame + np.arange(self.length + 1)
        return _frozen(np.searchsorted(self.frames, starts))

    @property
    def time_stamps(self) -> Floats | None:
        """Each frame's time in seconds, or None where neither times nor a rate are known."""
        if self.times is None and self.frame_rate is not None:
            return np.arange(len(self.offsets) - 1) / self.frame_rate
        return self.times

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def select(self, rows: Bools | Ints | slice, **changes: Any) -> Self:
        """The given rows (a mask or indices, which may repeat), over the same frames.

        ``changes`` are as for ``replace``, and apply to the selected rows.
        """
        columns = {
            name: values[rows]
            for name in _ROW_COLUMNS.keys() - changes.keys()
            if (values := getattr(self, name)) is not None
        }
        extras = {name: values[rows] for name, values in self.extras.items()}
        return self.replace(**{"extras": extras, **columns, **changes})

    def clip(self, start: int, stop: int) -> Self:
        """Frames ``start`` up to but excluding ``stop``, which keep their numbers."""
        start, stop = max(start, self.first_frame), min(stop, self.first_frame + self.length)
        steps = slice(start - self.first_frame, max(start, stop) - self.first_frame)
        return self.select(
            slice(*np.searchsorted(self.frames, [start, stop])),
            first_frame=start,
            length=steps.stop - steps.start,
            times=None if self.times is None else self.times[steps],
            warps=None if self.warps is None else self.warps[steps],
        )

    def steps(self) -> Iterator[Detections]:
        """Every frame as a tracker sees it: without IDs, in arrays that it is free to change."""
        boxes = self.boxes.copy()
        scores = np.ones(len(self)) if self.scores is None else self.scores.copy()
        classes = None if self.classes is None else self.classes.copy()
        embeddings = None if self.embeddings is None else self.embeddings.copy()
        stamps = self.time_stamps
        for (start, stop), time, warp in zip(
            pairwise(self.offsets.tolist()),
            repeat(None) if stamps is None else stamps.tolist(),
            repeat(None) if self.warps is None else self.warps.copy(),
            strict=False,
        ):
            # The columns were checked once; doing so for each frame costs more than tracking it.
            frame = Detections.__new__(Detections)
            frame.boxes = boxes[start:stop]
            frame.scores = scores[start:stop]
            frame.classes = None if classes is None else classes[start:stop]
            frame.embeddings = None if embeddings is None else embeddings[start:stop]
            frame.time = time
            frame.warp = warp
            frame.image = None
            yield frame


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _rebuild(fields: dict[str, Any]) -> Sequence:
    return Sequence(**fields)
