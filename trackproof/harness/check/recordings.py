"""Preparing a user's own detections to be checked and shrunk."""

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.columns import INPUT_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, X, Y, Z, boxes_around, positions, sizes
from trackproof.core.sequence import Sequence
from trackproof.harness.check.cases import MAX_FRAMES
from trackproof.harness.check.declarations import Declarations
from trackproof.harness.strategies.world import fields_of
from trackproof.metrics.matching import chains_of, match_frames, matched_columns
from trackproof.metrics.pairs import find_pairs


def as_scene(recording: Sequence) -> Sequence:
    """Only what a tracker is handed, with detections chained into objects for shrinking."""
    if recording.length > MAX_FRAMES:
        raise InputError(
            f"{recording.name or 'the recording'} spans {recording.length:,} frames, and check "
            f"takes at most {MAX_FRAMES:,}; cut it, unless its frame column is a time stamp"
        )
    inputs = recording.columns(INPUT_COLUMNS)
    inputs["times"] = recording.time_stamps
    return Sequence(
        frames=recording.frames,
        ids=_chained(recording),
        geometry=recording.geometry,
        first_frame=recording.first_frame,
        length=recording.length,
        **inputs,
    )


def declared_for(scenes: list[Sequence], declared: Declarations) -> Declarations:
    """Declarations that the recordings keep to, whatever the user's say of generated scenes."""
    first = scenes[0]
    scores = np.concatenate(
        [declared.score_range, *(s.scores for s in scenes if s.scores is not None)]
    )
    waits = np.diff([] if first.times is None else first.times)
    wait = np.median(waits) if len(waits) else 0
    return declared.model_copy(
        update={
            "geometry": first.geometry,
            "dimensions": first.boxes.shape[1] if first.geometry is Geometry.POINT else None,
            "image_size": None,
            "top_speed": None,
            "frame_rate": float(1 / wait) if wait > 0 else None,
            "score_range": (float(np.floor(scores.min())), float(np.ceil(scores.max()))),
            "inputs": tuple(sorted(fields_of(first))),
        }
    )


def _chained(recording: Sequence) -> Ints:
    """An identity for each row: that of a near row of the frame before, or else a new one."""
    places, reach = positions(recording.boxes), sizes(recording.boxes).max(axis=1, initial=0) / 2
    if recording.geometry is Geometry.POINT:
        reach += np.ptp(places, axis=0).max() / 20
    plane = places[:, [X, Z] if recording.geometry is Geometry.CUBOID else [X, Y]]

    def squares(frames: Ints, sides: Floats) -> Sequence:
        return Sequence(
            name=recording.name,
            first_frame=recording.first_frame,
            frames=frames,
            ids=recording.ids,
            boxes=boxes_around(plane, sides[:, None]),
        )

    # A row of the frame before is within reach only if a small square round it overlaps.
    pairs = find_pairs(
        squares(recording.frames, 2 * reach),
        squares(recording.frames + 1, np.full(len(reach), reach.mean() / 100)),
    )
    apart = np.linalg.norm(places[pairs.rows] - places[pairs.columns], axis=1)
    gains = np.maximum(reach[pairs.rows] - apart, 0)
    return chains_of(matched_columns(pairs, match_frames(pairs, gains)))
