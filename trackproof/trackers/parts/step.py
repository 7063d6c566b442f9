"""The one compiled step of every assembled tracker. It selects its parts by value."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.arrays import Bools, Floats, Ints
from trackproof.core.assignment import descending_into
from trackproof.core.compiled import lean_kernel
from trackproof.core.geometry import LENGTH, X1, X2, Y1, Y2
from trackproof.core.protocol import NO_ROW
from trackproof.trackers.parts.affinity import Frame, Prediction
from trackproof.trackers.parts.appearance import Embeddings, remember
from trackproof.trackers.parts.life_cycle import LIFE_CYCLE, age, begin, review
from trackproof.trackers.parts.matching import FREE, TAKEN, associate
from trackproof.trackers.parts.motion import (
    MOTION,
    Shape,
    correct,
    follow_camera,
    follow_platform,
    locate,
    measure,
    predict,
    start,
)
from trackproof.trackers.parts.stage import STAGE
from trackproof.trackers.parts.table import TRACK, Record, Scratch, Table, lay_out, record_type

Bytes: TypeAlias = NDArray[np.uint8]

MAX_STAGES = 6
MAX_COORDINATE = 1e12

DESIGN = record_type(
    ("motion", MOTION),
    ("stages", STAGE, (MAX_STAGES,)),
    ("life_cycle", LIFE_CYCLE),
    floats="appearance_momentum",
    integers="stage_count",
)
# `predicted` marks a step that was begun, and is to be taken up again with more space. `pose` is
# the latest that came, if `has_pose`.
STATE = record_type(
    ("design", DESIGN),
    ("pose", np.float64, (4, 4)),
    integers="steps live last_id predicted has_pose",
)
# The lines of the outputs that are integers.
IDS, ROWS, CLASSES = range(3)
STATE_BYTES = STATE.itemsize


class UnusableFrameError(ValueError):
    """Raised before a step has changed anything."""


class WrongGeometryError(UnusableFrameError):
    pass


@lean_kernel
def advance(
    store: Bytes,
    memory: Embeddings,
    space: Floats,
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    embeddings: Embeddings,
    ego_motion: Floats,
    dt: float,
    out_integers: Ints,
    out_boxes: Floats,
    out_scores: Floats,
    out_reported: Bools,
    out_start: int,
) -> int:
    """Track one frame, write the live tracks from row ``out_start`` on, and return their number.

    ``store`` is a ``STATE`` and then the table. ``ego_motion`` is the warp for boxes, and else the
    pose; like ``classes`` and ``embeddings`` it may be empty. To pass arrays of records, or to
    return arrays, would take numba longer than the step does: hence the bytes and the outputs.

    A negative result asks for the same frame again, with room in every array for the live tracks
    and a new one for each detection, and in ``space`` for minus that many candidate pairs.
    """
    state, table = store[:STATE_BYTES].view(STATE)[0], store[STATE_BYTES:].view(TRACK)
    design, tracks, most = state.design, table[: state.live], state.live + len(boxes)
    _require_usable(boxes, scores, classes, embeddings, memory, ego_motion, design.motion)
    if most > len(table) or out_start + most > len(out_scores):
        return -1
    if not state.predicted:
        state.steps += 1
        predict(tracks, design.motion, dt)
        if len(ego_motion) > 0:
            _follow_sensor(state, tracks, ego_motion)
        age(tracks)
    # Should this frame be refused for its pairs, the next one must not take its step over.
    state.predicted = 0

    # Until the step's end, the output holds the predictions and then the measurements.
    prediction = Prediction(tracks, out_boxes[out_start:], memory)
    frame = Frame(boxes, prediction.boxes[len(tracks) :], scores, classes, embeddings)
    locate(tracks, design.motion, prediction.boxes)
    measure(boxes, design.motion, frame.measured)
    scratch = lay_out(space)
    pairs = _run_stages(frame, prediction, design, scratch)
    if pairs > 0:
        state.predicted = 1
        return -pairs

    for i in range(len(tracks)):
        if tracks[i].row != NO_ROW:
            correct(tracks[i], frame.measured, tracks[i].row, design.motion)
            if embeddings.shape[1] > 0:
                remember(memory, i, embeddings, tracks[i].row, design.appearance_momentum)
    _add_births(state, table, memory, frame, scratch)
    _remove_ended(state, table, memory)

    tracks = table[: state.live]
    locate(tracks, design.motion, prediction.boxes)
    for i in range(len(tracks)):
        track, line = tracks[i], out_start + i
        if track.row != NO_ROW:
            track.score = scores[track.row]
            if len(classes) > 0:
                track.category = classes[track.row]
        out_integers[IDS, line], out_integers[ROWS, line] = track.id, track.row
        out_integers[CLASSES, line], out_scores[line] = track.category, track.score
        out_reported[line] = track.reported != 0
    return len(tracks)


@lean_kernel
def _follow_sensor(state: Record, tracks: Table, ego_motion: Floats) -> None:
    if len(ego_motion) == 2:
        follow_camera(tracks, state.design.motion, ego_motion)
        return
    if state.has_pose:
        follow_platform(tracks, state.design.motion, state.pose, ego_motion)
    state.has_pose = 1
    for i in range(4):
        for j in range(4):
            state.pose[i, j] = ego_motion[i, j]


@lean_kernel
def _require_usable(
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    embeddings: Embeddings,
    memory: Embeddings,
    ego_motion: Floats,
    motion: Record,
) -> None:
    count = len(boxes)
    if count > 0 and boxes.shape[1] != motion.axis_count:
        raise WrongGeometryError
    if len(scores) != count or (len(classes) != 0 and len(classes) != count):
        raise UnusableFrameError("scores and classes must have one entry for each box")
    if embeddings.shape[1] > 0 and embeddings.shape != (count, memory.shape[1]):
        raise UnusableFrameError("each box needs an embedding as long as those of earlier frames")
    in_space = motion.shape == Shape.POINT or motion.shape == Shape.CUBOID
    if len(ego_motion) > 0 and ego_motion.shape != ((4, 4) if in_space else (2, 3)):
        raise UnusableFrameError("a warp must have shape 2 x 3, and a pose 4 x 4")
    for i in range(count):
        for k in range(boxes.shape[1]):
            if not abs(boxes[i, k]) <= MAX_COORDINATE:
                raise UnusableFrameError("coordinates must be finite, and at most 1e12")
            if k >= LENGTH and boxes[i, k] < 0.0:
                raise UnusableFrameError("a cuboid has a negative length, width or height")
        if in_space:
            continue
        if boxes[i, X2] < boxes[i, X1] or boxes[i, Y2] < boxes[i, Y1]:
            raise UnusableFrameError("a box has a negative size; give corners, x1, y1, x2, y2")


@lean_kernel
def _run_stages(frame: Frame, prediction: Prediction, design: Record, scratch: Scratch) -> int:
    """Returns as ``associate`` does. If ``scratch`` was too small, no match is kept."""
    for row in range(len(frame.scores)):
        scratch.standing[row] = FREE
    for stage in range(design.stage_count):
        pairs = associate(frame, prediction, design.motion, design.stages[stage], scratch)
        if pairs > 0:
            for track in prediction.tracks:
                track.row = NO_ROW
            return pairs
    return 0


@lean_kernel
def _add_births(
    state: Record, table: Table, memory: Embeddings, frame: Frame, scratch: Scratch
) -> None:
    count, standing = 0, scratch.standing
    for row in range(len(frame.scores)):
        if standing[row] != TAKEN and frame.scores[row] >= state.design.life_cycle.birth_score:
            scratch.rows[count], standing[count] = row, standing[row]
            count += 1
    descending_into(standing[:count], scratch.row_of, scratch.column_of)
    for k in scratch.row_of[:count]:
        row, track = scratch.rows[k], table[state.live]
        state.last_id += 1
        begin(track, state.last_id, row, frame.classes[row] if len(frame.classes) > 0 else 0)
        start(track, frame.measured, row, state.design.motion)
        for column in range(memory.shape[1]):
            memory[state.live, column] = 0.0
        if frame.embeddings.shape[1] > 0:
            remember(memory, state.live, frame.embeddings, row, 0.0)
        state.live += 1


@lean_kernel
def _remove_ended(state: Record, table: Table, memory: Embeddings) -> None:
    kept = 0
    for i in range(state.live):
        if not review(table[i], state.design.life_cycle, state.steps):
            continue
        if kept != i:
            table[kept] = table[i]
            for column in range(memory.shape[1]):
                memory[kept, column] = memory[i, column]
        kept += 1
    state.live = kept
