"""What a tracker is: a ``step`` from one frame's ``Detections`` to its ``Tracks``."""

from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trackproof.core.arrays import Bools, Floats, Ints, require_finite, to_array
from trackproof.core.columns import INPUT_COLUMNS, TRACK_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS, Geometry, geometry_of, stated_geometry

NO_ROW = -1

VelocityFrame: TypeAlias = Literal["sensor", "ground"]


class Detections:
    """One frame of a detector's output. The arrays are copied.

    Args:
        boxes: ``(N, 4)`` boxes, ``(N, 7)`` cuboids, or ``(N, 2)`` or ``(N, 3)`` points, as in
            ``trackproof.core.geometry``.
        scores: ``(N,)``; 1 where not given.
        classes: ``(N,)`` integers.
        time: The time stamp in seconds.
        embeddings: ``(N, D)`` appearance vectors.
        warp: The ``(2, 3)`` affine map from the previous frame's pixels to this frame's.
        image: The frame itself, passed through as it is.
        pose: The ``(4, 4)`` rigid map from the sensor's frame, which the shapes are in, to the
            world's.
        velocities: ``(N, 2 or 3)``, of ``geometry.positions`` in the sensor's frame, per second.
            NaN where the detector measured none.
        geometry: What ``boxes`` must be. It also gives an empty list its columns.
    """

    __slots__ = (*INPUT_COLUMNS.values(), "image")

    def __init__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        time: float | None = None,
        embeddings: ArrayLike | None = None,
        warp: ArrayLike | None = None,
        image: NDArray[Any] | None = None,
        pose: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        geometry: Geometry | str | None = None,
    ) -> None:
        self.boxes: Floats = stated_geometry(_to_boxes(boxes), geometry)[0]
        count = len(self.boxes)
        self.scores: Floats = (
            np.ones(count) if scores is None else to_array("scores", scores, np.float64, count)
        )
        self.classes: Ints | None = _optional("classes", classes, np.int64, count)
        self.time = None if time is None else float(time)
        self.embeddings: NDArray[np.float32] | None = _optional(
            "embeddings", embeddings, np.float32, count, None
        )
        self.warp: Floats | None = _optional("warp", warp, np.float64, 2, 3)
        self.image = image
        self.pose: Floats | None = _optional("pose", pose, np.float64, 4, 4)
        self.velocities: Floats | None = _optional(
            "velocities", velocities, np.float64, count, None
        )
        for name in ("boxes", "scores", "embeddings", "warp", "pose"):
            if (values := getattr(self, name)) is not None:
                require_finite(name, values)

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.boxes)

    def __len__(self) -> int:
        return len(self.boxes)

    def __repr__(self) -> str:
        return _describe(self, ("boxes", "scores", "classes", "time"))


def unchecked_detections(
    boxes: Floats,
    scores: Floats,
    classes: Ints | None,
    time: float | None,
    warp: Floats | None,
    pose: Floats | None,
    velocities: Floats | None,
    embeddings: NDArray[np.float32] | None,
) -> Detections:
    """``Detections`` from columns that were checked before, in the order of ``INPUT_COLUMNS``.

    To check them again for each frame would cost more than tracking it.
    """
    frame = object.__new__(Detections)
    frame.boxes, frame.scores, frame.classes = boxes, scores, classes
    frame.time, frame.warp, frame.pose = time, warp, pose
    frame.velocities, frame.embeddings, frame.image = velocities, embeddings, None
    return frame


class Tracks:
    """Every live track after a step. The arrays are copied.

    Args:
        ids: ``(M,)`` integers.
        boxes: ``(M, columns)``, in the geometry of the detections.
        rows: The row of this frame's detections that each track took, or -1 for none. Leave it
            out if the tracker cannot tell; rows are then inferred from geometry.
        reported: Which tracks the tracker would show to its user. Leave it out if only those
            are listed.
        velocities: ``(M, 2 or 3)``, of ``geometry.positions``: per second where the detections
            have time stamps, else per frame. A cuboid's may be ``x, z`` alone.
        accelerations: Like ``velocities``.
        covariances: ``(M, K, K)`` over position, then velocity, then acceleration, as far as
            the tracker estimates them.
        classes: ``(M,)`` integers. If left out, results get each track's latest detection's.
        scores: ``(M,)``; likewise.
    """

    __slots__ = (*TRACK_COLUMNS, "rows", "reported")

    def __init__(
        self,
        ids: ArrayLike,
        boxes: ArrayLike,
        rows: ArrayLike | None = None,
        reported: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        covariances: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        scores: ArrayLike | None = None,
    ) -> None:
        self.boxes: Floats = _to_boxes(boxes)
        count = len(self.boxes)
        self.ids: Ints = to_array("ids", ids, np.int64, count)
        self.rows: Ints | None = _optional("rows", rows, np.int64, count)
        self.reported: Bools | None = _optional("reported", reported, np.bool_, count)
        self.velocities: Floats | None = _optional(
            "velocities", velocities, np.float64, count, None
        )
        self.accelerations: Floats | None = _optional(
            "accelerations", accelerations, np.float64, count, None
        )
        self.covariances: Floats | None = _optional(
            "covariances", covariances, np.float64, count, None, None
        )
        self.classes: Ints | None = _optional("classes", classes, np.int64, count)
        self.scores: Floats | None = _optional("scores", scores, np.float64, count)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return _describe(
            self, ("ids", "boxes", "rows", "reported", "velocities", "classes", "scores")
        )


class Tracker(Protocol):
    """Anything with this ``step``; it need inherit from nothing.

    It may also have a ``geometry`` attribute (``"box"``, the default, ``"cuboid"`` or
    ``"point"``), a ``velocity_frame`` (see ``velocity_frame_of``) and ``reset()``.
    """

    def step(self, detections: Detections, /) -> Tracks:
        """Advance by one frame. A frame with no detections is a step too."""
        ...


def velocity_frame_of(tracker: object) -> VelocityFrame | None:
    """What a tracker declares its velocities and accelerations to be relative to, if it does.

    In either frame, they are given along the sensor's axes.
    """
    frame: VelocityFrame | None = getattr(tracker, "velocity_frame", None)
    if frame not in (None, "sensor", "ground"):
        raise InputError(f'velocity_frame must be "sensor" or "ground", not {frame!r}')
    return frame


def _to_boxes(values: ArrayLike) -> Floats:
    boxes = to_array("boxes", values, np.float64, None, None)
    return np.empty((0, BOX_COLUMNS)) if boxes.shape == (0, 0) else boxes


def _optional(
    name: str, values: ArrayLike | None, dtype: type, *shape: int | None
) -> NDArray[Any] | None:
    return None if values is None else to_array(name, values, dtype, *shape)


def _describe(frame: Detections | Tracks, names: tuple[str, ...]) -> str:
    fields = (
        f"{name}={np.array2string(np.asarray(value), precision=3, separator=', ')}"
        for name in names
        if (value := getattr(frame, name)) is not None
    )
    return f"{type(frame).__name__}({', '.join(fields)})"
