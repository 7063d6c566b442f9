"""A tracker put together from a motion model, stages of association and a life cycle."""

from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from trackproof.core.arrays import Floats
from trackproof.core.errors import InputError, refusing
from trackproof.core.geometry import Geometry, geometry_of
from trackproof.core.protocol import Detections, Tracks
from trackproof.core.settings import Settings
from trackproof.trackers.parts.appearance import Embeddings
from trackproof.trackers.parts.life_cycle import LifeCycle
from trackproof.trackers.parts.motion import Motion
from trackproof.trackers.parts.stage import Affinity, Stage
from trackproof.trackers.parts.step import (
    CLASSES,
    DESIGN,
    IDS,
    MAX_STAGES,
    ROWS,
    STATE,
    STATE_BYTES,
    UnusableFrameError,
    WrongGeometryError,
    advance,
)
from trackproof.trackers.parts.table import TRACK, Table, new_space, pack

MAX_BOXES = 100_000
MAX_COMPARED_PAIRWISE = 5_000

Use = bool | Literal["auto"]

_STEPS_IN_OUTPUTS = 16
_LEAST_OUTPUTS = 1024
_new = object.__new__
_NO_CLASSES = np.empty(0, np.int64)
_NO_EMBEDDINGS = np.empty((0, 0), np.float32)
_STILL = np.empty((0, 0))


class Design(Settings):
    """The parts of a tracker.

    Attributes:
        camera_motion: Whether to carry tracks through the sensor's motion, which is each frame's
            warp for boxes and else its pose. True insists on them, and "auto" uses those that come.
        appearance: Likewise for embeddings.
        appearance_momentum: The share of a track's remembered embedding that outlasts a match.
    """

    motion: Motion
    stages: tuple[Stage, ...] = Field(max_length=MAX_STAGES)
    life_cycle: LifeCycle
    camera_motion: Use = False
    appearance: Use = False
    appearance_momentum: float = Field(default=0.9, ge=0, le=1)

    @property
    def stage_count(self) -> int:
        return len(self.stages)

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        geometry = self.motion.geometry
        for stage in self.stages:
            if not stage.affinity.suits(geometry):
                raise ValueError(f"affinity {stage.affinity.name} does not apply to a {geometry}")
            if stage.affinity is Affinity.APPEARANCE and self.appearance is not True:
                raise ValueError("affinity APPEARANCE needs appearance=True")
            if stage.gate_after and (stage.per_class or stage.affinity.suits(Geometry.BOX)):
                raise ValueError("gate_after needs one of the cuboid affinities, without per_class")
            if stage.gated_axes > self.motion.axis_count:
                raise ValueError(f"gated_axes must be at most {self.motion.axis_count}")
        return self


class AssembledTracker:
    """Tracks as a ``Design`` says, with one compiled call for each frame.

    Attributes:
        inputs: Which of ``"warp"``, ``"pose"`` and ``"embeddings"`` it makes use of.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.reset()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In a copy, views of the outputs would be arrays of their own.
        vars(self).update(state)
        self._renew_outputs()

    def reset(self) -> None:
        """Forget every track."""
        self._store = np.zeros(STATE_BYTES, np.uint8)
        self._memory: Embeddings = _NO_EMBEDDINGS
        self._space = new_space(0)
        self._live = self._room = self._used = 0
        self._time_step = 1.0
        self._has_classes = False
        self._adopt(self.design)

    @property
    def table(self) -> Table:
        """A view of the live tracks' records, as the parts' kernels take them."""
        return self._store[STATE_BYTES:].view(TRACK)[: self._live]

    def _adopt(self, design: Design) -> None:
        self.design = design
        self.geometry = design.motion.geometry
        self._ego_motion = "warp" if self.geometry is Geometry.BOX else "pose"
        uses = {self._ego_motion: design.camera_motion, "embeddings": design.appearance}
        self.inputs = frozenset(name for name, use in uses.items() if use)
        self._columns = design.motion.axis_count
        self._store[:STATE_BYTES].view(STATE)["design"] = _packed(design)
        self._renew_outputs()

    def step(self, detections: Detections, /) -> Tracks:
        classes, embeddings, ego_motion = detections.classes, _NO_EMBEDDINGS, _STILL
        if self.inputs:
            embeddings, ego_motion = self._embeddings_of(detections), self._motion_of(detections)
        if classes is not None:
            self._has_classes = True
        while True:
            start = self._used
            try:
                live = advance(
                    self._store,
                    self._memory,
                    self._space,
                    detections.boxes,
                    detections.scores,
                    _NO_CLASSES if classes is None else classes,
                    embeddings,
                    ego_motion,
                    self._time_step,
                    self._integers,
                    self._boxes,
                    self._scores,
                    self._reported,
                    start,
                )
            except WrongGeometryError:
                raise self._wrong_geometry(detections.boxes) from None
            except UnusableFrameError as error:
                raise InputError(str(error)) from None
            if live >= 0:
                break
            self._make_room(len(detections), -live)
        self._live = live
        stop = self._used = start + live
        # These rows of the outputs are never written again, so Tracks need not copy them.
        tracks = _new(Tracks)
        tracks.ids = self._ids[start:stop]
        tracks.boxes = self._boxes[start:stop]
        tracks.rows = self._rows[start:stop]
        tracks.reported = self._reported[start:stop]
        tracks.scores = self._scores[start:stop]
        tracks.classes = self._classes[start:stop] if self._has_classes else None
        tracks.velocities = tracks.accelerations = tracks.covariances = None
        return tracks

    def _wrong_geometry(self, boxes: Floats) -> InputError:
        return InputError(
            f"this tracker follows {self.geometry} shapes ({self._columns} columns), but was "
            f"given {geometry_of(boxes)} shapes ({boxes.shape[1]} columns)"
        )

    def _make_room(self, count: int, pairs: int) -> None:
        """Let every array take the live tracks, ``count`` new ones, and so many candidate pairs."""
        limit = MAX_BOXES if self.geometry is Geometry.BOX else MAX_COMPARED_PAIRWISE
        if count > limit:
            raise InputError(f"a frame has {count:,} detections; the limit is {limit:,}")
        # The kernel's own count, since Ctrl-C can come before ours is brought up to date.
        most = int(self._store[:STATE_BYTES].view(STATE)["live"][0]) + count
        if most > self._room:
            room, store, memory = 2 * most, self._store, self._memory
            self._space = new_space(room)
            self._memory = np.zeros((room, memory.shape[1]), np.float32)
            self._memory[: len(memory)] = memory
            self._store = np.zeros(STATE_BYTES + room * TRACK.itemsize, np.uint8)
            self._store[: len(store)] = store
            self._room = room
        if pairs >= self._space.shape[1]:
            self._space = new_space(self._room, pairs + pairs // 4)
        self._renew_outputs()

    def _renew_outputs(self) -> None:
        rows = max(_STEPS_IN_OUTPUTS * self._room, _LEAST_OUTPUTS)
        self._integers, self._scores = np.empty((CLASSES + 1, rows), np.int64), np.empty(rows)
        self._ids, self._rows, self._classes = (self._integers[k] for k in (IDS, ROWS, CLASSES))
        self._boxes, self._reported = np.empty((rows, self._columns)), np.empty(rows, np.bool_)
        self._used = 0

    def _embeddings_of(self, detections: Detections) -> Embeddings:
        embeddings = detections.embeddings
        if not self.design.appearance or len(detections) == 0:
            return _NO_EMBEDDINGS
        if embeddings is None or embeddings.shape[1] == 0:
            if self.design.appearance is True:
                raise InputError(
                    "this tracker matches by appearance, but the detections have no embeddings"
                )
            return _NO_EMBEDDINGS
        if self._memory.shape[1] == 0:
            self._memory = np.zeros((self._room, embeddings.shape[1]), np.float32)
        return embeddings

    def _motion_of(self, detections: Detections) -> Floats:
        given: Floats | None = getattr(detections, self._ego_motion)
        if given is not None and self.design.camera_motion:
            return given
        if self.design.camera_motion is True and self._live:
            raise InputError(
                f"camera_motion is on, but the detections have no camera {self._ego_motion}"
            )
        return _STILL


@lru_cache(maxsize=64)
def _packed(design: Design) -> Table:
    packed = np.zeros(1, DESIGN)
    with refusing("a setting is too large", OverflowError):
        pack(packed[0], design)
    return packed
