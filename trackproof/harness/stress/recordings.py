"""The user's own sequences, and the excerpts of them to which faults are added."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, X, Z
from trackproof.core.sequence import Sequence
from trackproof.core.settings import Settings
from trackproof.execution.examples import Example, read_examples
from trackproof.execution.identification import read_identified
from trackproof.formats.classes import followed_class
from trackproof.formats.reading import read_objects


class Excerpt(Settings):
    """Frames ``start`` up to but excluding ``stop`` of a recorded sequence."""

    sequence: str
    start: int
    stop: int


class Recording(NamedTuple):
    """Truth, with a real detector's identified detections if there are any."""

    truth: Sequence
    detections: Sequence | None


def read_recordings(
    data: Path | None,
    detections: Path | None,
    class_name: str | None,
    geometry: Geometry | None,
    camera_motion: Path | None = None,
) -> tuple[list[Recording], str | None]:
    """The sequences, in ``geometry`` if the data offers that, and the class that they follow."""
    shape = Geometry.BOX if geometry is Geometry.BOX else None
    if data is None:
        examples = inferred(detections, class_name, geometry, camera_motion)
        recordings = [
            Recording(each.identified.truth, each.identified.detections) for each in examples
        ]
    elif detections is None:
        truths = read_objects(data, class_name, geometry=shape)
        recordings = [Recording(truth, None) for truth in truths]
    else:
        pairs = read_identified(
            data, detections, class_name, geometry=shape, camera_motion=camera_motion
        )
        recordings = [Recording(*pair) for pair in pairs]
    class_name = class_name or followed_class([recording.truth for recording in recordings])
    return [
        Recording(_bare(truth, geometry), None if found is None else _bare(found, geometry))
        for truth, found in recordings
    ], class_name


def inferred(
    detections: Path | None, class_name: str | None, geometry: Geometry | None, warps: Path | None
) -> list[Example]:
    shape = Geometry.BOX if geometry is Geometry.BOX else None
    return read_examples(None, detections, class_name, geometry=shape, camera_motion=warps)


def choose_excerpts(truths: list[Sequence], frames: int, most: int) -> list[Excerpt]:
    """Cut sequences into even parts of about ``frames``; keep ``most`` of those with objects."""
    excerpts = []
    for truth in truths:
        # First, as it refuses a sequence that is too long to cut.
        offsets = truth.offsets
        parts = min(max(round(truth.length / frames), 1), truth.length)
        cuts = np.linspace(0, truth.length, parts + 1).astype(int)
        excerpts += [
            Excerpt(sequence=truth.name, start=truth.first_frame + a, stop=truth.first_frame + b)
            for a, b in pairwise(cuts.tolist())
            # A glimpse of one object would give a score that is all chance.
            if offsets[b] - offsets[a] >= min((b - a) / 4, len(truth)) > 0
        ]
    if not excerpts:
        raise InputError("the annotations hold too few objects to track; check --class")
    kept = np.linspace(0, len(excerpts) - 1, min(most, len(excerpts))).round()
    # In order of reversed bits, the first few seeds are spread over the whole data set.
    order = sorted(range(len(kept)), key=lambda place: f"{place:016b}"[::-1])
    return [excerpts[int(kept[place])] for place in order]


def _bare(rows: Sequence, geometry: Geometry | None) -> Sequence:
    """Without the columns that only files need; cuboids become ground points if asked."""
    if geometry is not Geometry.POINT or rows.geometry is not Geometry.CUBOID:
        return rows.replace(extras={})
    columns = rows.columns(("boxes", "velocities", "accelerations"))
    flat = {name: each[:, [X, Z]] for name, each in columns.items() if each.shape[1] > 2}
    return rows.replace(extras={}, **flat)
