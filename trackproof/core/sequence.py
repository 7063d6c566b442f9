"""Truth, detections or tracks over many frames, as flat columns."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trackproof.core.arrays import Bools, Floats, Ints, require_finite, to_array
from trackproof.core.columns import COLUMNS, FRAME_COLUMNS, INPUT_COLUMNS, ROW_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, stated_geometry
from trackproof.core.protocol import Detections, VelocityFrame, unchecked_detections

CLUTTER = -1
MAX_STEPS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sequence:
    """One row for each box, sorted by frame. Every column is a private, read-only copy.

    Rows may be given in any order; those of one frame keep theirs.

    Attributes:
        frames: The frame number of each row, as its file has it.
        ids: An object's identity in truth and in identified detections (``CLUTTER`` for none),
            or a track's ID in results.
        boxes: Shapes, as in ``trackproof.core.geometry``.
        geometry: The kind of shape. If it is stated, ``boxes`` must fit it; if not, it is the one
            that they fit.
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
        poses: For each frame, the rigid ``(4, 4)`` map from the sensor's frame to the world's.
        velocity_frame: What velocities and accelerations are relative to.
        image_size: Width and height in pixels.
        class_names: The name of each number in ``classes``, where the source has names.
        id_names: The original of each number in ``ids``, where the source's are text.
        adopt: Only an argument: take the row columns over without a copy where they need no
            conversion, and make them read-only. For arrays that nothing else will write to.
    """

    frames: Ints
    ids: Ints
    boxes: Floats
    geometry: Geometry = field(default=cast(Geometry, None))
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
    poses: Floats | None = None
    velocity_frame: VelocityFrame = "sensor"
    image_size: tuple[int, int] | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    id_names: Mapping[int, str] = field(default_factory=dict)
    adopt: InitVar[bool] = False

    def __post_init__(self, adopt: bool) -> None:
        frames = to_array("frames", self.frames, np.int64, None, reuse=True)
        order = np.argsort(frames, kind="stable") if (frames[1:] < frames[:-1]).any() else None

        def row_column(name: str, values: ArrayLike, dtype: Any, *shape: int | None) -> Any:
            # Sorting makes a copy anyway.
            reuse = adopt or order is not None
            column = to_array(name, values, dtype, len(frames), *shape, reuse=reuse)
            return column if order is None else column.take(order, axis=0)

        length = self._length_for(frames if order is None else frames[order[[0, -1]]])
        checked: dict[str, Any] = {"first_frame": int(self.first_frame), "length": length}
        for column in COLUMNS:
            if (values := getattr(self, name := column.name)) is None:
                continue
            if column.per_frame:
                values = to_array(name, values, column.dtype, length, *column.shape)
            else:
                values = row_column(name, values, column.dtype, *column.shape)
            if name == "boxes":
                values, checked["geometry"] = stated_geometry(values, self.geometry)
            if column.finite:
                require_finite(name, values)
            checked[name] = _frozen(values)
        checked["extras"] = {
            name: _frozen(row_column(name, values, values.dtype, *values.shape[1:]))
            for name, values in self.extras.items()
        }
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
    def span(self) -> range:
        """The number of every frame, empty ones included."""
        return range(self.first_frame, self.first_frame + self.length)

    @property
    def considered(self) -> Bools:
        """The rows that are not ``ignored``."""
        return np.ones(len(self), bool) if self.ignored is None else ~self.ignored

    def without_ignored(self) -> Self:
        return self if self.ignored is None else self.select(~self.ignored)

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

    def columns(self, names: Iterable[str] = ROW_COLUMNS + FRAME_COLUMNS) -> dict[str, Any]:
        """Those of the named columns that it has."""
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    def frame_columns(self, steps: Bools | Ints | slice = slice(None)) -> dict[str, Any]:
        """Every column with a value for each frame, at these steps; None where it has none."""
        present = {name: values[steps] for name, values in self.columns(FRAME_COLUMNS).items()}
        return dict.fromkeys(FRAME_COLUMNS) | present

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. New ``boxes`` may be of another geometry."""
        if "boxes" in changes and np.shape(changes["boxes"]) != (0,):
            changes.setdefault("geometry", None)
        return dataclasses.replace(self, **changes)

    def select(self, rows: Bools | Ints | slice, **changes: Any) -> Self:
        """The given rows (a mask or indices, which may repeat), over the same frames.

        ``changes`` are as for ``replace``, and apply to the selected rows.
        """
        kept = self.columns(name for name in ROW_COLUMNS if name not in changes)
        columns = {name: values[rows] for name, values in kept.items()}
        extras = {name: values[rows] for name, values in self.extras.items()}
        return self.replace(**{"extras": extras, **columns, **changes})

    def clip(self, start: int, stop: int) -> Self:
        """Frames ``start`` up to but excluding ``stop``, which keep their numbers."""
        start, stop = max(start, self.first_frame), min(stop, self.span.stop)
        steps = slice(start - self.first_frame, max(start, stop) - self.first_frame)
        return self.select(
            slice(*np.searchsorted(self.frames, [start, stop])),
            first_frame=start,
            length=steps.stop - steps.start,
            **self.frame_columns(steps),
        )

    def steps(self) -> Iterator[Detections]:
        """Every frame as a tracker sees it: without IDs, in arrays that it is free to change."""
        offsets, stamps = self.offsets.tolist(), self.time_stamps
        given = {name: values.copy() for name, values in self.columns(INPUT_COLUMNS).items()}
        if self.scores is None:
            given["scores"] = np.ones(len(self))
        if stamps is not None:
            given["times"] = stamps.tolist()

        def by_frame(name: str) -> Iterable[Any]:
            if name not in given:
                return repeat(None)
            values: NDArray[Any] = given[name]
            if name in FRAME_COLUMNS:
                return values
            return (values[start:stop] for start, stop in pairwise(offsets))

        yield from map(unchecked_detections, *map(by_frame, INPUT_COLUMNS))


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _rebuild(fields: dict[str, Any]) -> Sequence:
    return Sequence(**fields)
