"""Reading one sequence, with its ``seqinfo.ini`` and its side file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS
from trackproof.core.sequence import Sequence
from trackproof.formats.classes import MOT_CLASSES, mot_benchmark_named
from trackproof.formats.files import File
from trackproof.formats.layouts import CORNER_AND_SIZE, layout_of
from trackproof.formats.locating import Entry
from trackproof.formats.memory import memory_table
from trackproof.formats.mistakes import refuse_repeats
from trackproof.formats.parsing import parse_columns, without_unidentified
from trackproof.formats.roles import Role
from trackproof.formats.seqinfo import read_seqinfo, seqinfo_for
from trackproof.formats.sidecar import read_sidecar, sidecar_path
from trackproof.formats.table import Table
from trackproof.formats.tabulating import text_table


@dataclass(frozen=True)
class Provenance:
    """What the comparison with another file needs to know of a sequence's source.

    Attributes:
        first_place: The file and line of the row with the lowest frame; likewise ``last_place``.
        is_bounded: Whether its frames were stated, rather than taken from its rows.
        is_foreign: Whether another program made it, whose conventions may not be ours.
        has_sizes: Whether its boxes were read as a corner and a size for want of a header.
    """

    first_place: str
    last_place: str
    is_bounded: bool = False
    is_foreign: bool = False
    has_sizes: bool = False


Loaded = tuple[Sequence, Provenance]


def load(entry: Entry, role: Role, identified: bool = True, allow_slips: bool = False) -> Loaded:
    """Read an entry: with its IDs if ``identified``, which with ``allow_slips`` may repeat."""
    if isinstance(entry.content, Sequence):
        sequence, place = entry.content, f"the {role} of {entry.name}"
        if sequence.name != entry.name:
            sequence = sequence.replace(name=entry.name)
        return sequence, Provenance(place, place, is_bounded=sequence.times is not None)
    # The table is gone by the time that Sequence copies the columns, which halves the peak.
    columns, provenance = _read(entry, role, identified, allow_slips)
    if not identified:
        columns |= {"id_names": {}, "duplicate_of": None}
    if role is not Role.TRUTH:
        columns["ignored"] = None
    elif not columns.get("class_names") and mot_benchmark_named(entry.name) in ("mot17", "mot20"):
        columns["class_names"] = dict(MOT_CLASSES)
    try:
        return Sequence(name=entry.name, **columns), provenance
    except InputError as error:
        raise InputError(f"{provenance.first_place}: {error}") from error


def _read(
    entry: Entry, role: Role, identified: bool, allow_slips: bool
) -> tuple[dict[str, Any], Provenance]:
    file, stated, stored = entry.content, dict[str, Any](), dict[str, Any]()
    if isinstance(file, File):
        text = file.read_lines()
        table = text_table(str(file.path), text)
        stored = _stored_fields(file, text, role)
        if seqinfo := seqinfo_for(file, entry.name):
            stated = read_seqinfo(seqinfo)
    else:
        table = memory_table(f"the {role}" + f" of {entry.name}" * (not entry.is_alone), file)
    width = stored.pop("columns", BOX_COLUMNS)
    length = stated.pop("length", None)
    is_bounded = bool(length or stored)
    if len(table) == 0:
        none = np.empty(0, np.int64)
        empty = {"frames": none, "ids": none, "boxes": np.empty((0, width)), "length": length or 0}
        empty["scores"] = None if role is Role.TRUTH else none
        return empty | stored | stated, Provenance(table.origin, table.origin, is_bounded)

    layout = layout_of(table, role)
    columns = parse_columns(table, layout, role, identified, trusted=bool(stored))
    if identified:
        refuse_repeats(table, columns, allow_slips)
    frames = columns["frames"]
    provenance = Provenance(
        table.place(int(frames.argmin())),
        table.place(int(frames.argmax())),
        is_bounded,
        is_foreign=not stored,
        has_sizes=layout.shape == CORNER_AND_SIZE and not (layout.by_name or stored),
    )
    if not stored:
        columns |= _span(table, frames, None if role is Role.RESULTS else length, layout.is_kitti)
        if layout.is_kitti:
            columns = without_unidentified(columns, role)
    return columns | stored | stated, provenance


def _span(table: Table, frames: Ints, length: int | None, is_kitti: bool) -> dict[str, int]:
    """KITTI starts at frame 0. Other rows span themselves, unless a length is stated."""
    lowest, highest = int(frames.min()), int(frames.max())
    if length is None:
        first = 0 if is_kitti else lowest
        return {"first_frame": first, "length": highest - first + 1}
    first = 0 if is_kitti else min(lowest, 1)
    if highest - lowest < length <= highest - first:
        # A clip that keeps the frame numbers of the video that it was cut from.
        first = lowest
    cause = f"frame {{}} is past the {length} frames in seqinfo.ini; correct its seqLength"
    table.refuse(frames >= first + length, cause, frames)
    return {"first_frame": first, "length": length}


def _stored_fields(file: File, text: bytes, role: Role) -> dict[str, Any]:
    if (side := file.beside(sidecar_path(file.path))) is None:
        return {}
    sidecar = read_sidecar(str(side.path), side.read())
    if not sidecar.describes(text):
        if sidecar.is_essential:
            raise InputError(
                f"{file.path} has changed since {side.path.name} was written beside it; write "
                "both again, or delete the latter to use the text alone"
            )
        return {}
    if sidecar.role is Role.DETECTIONS and role is not Role.DETECTIONS:
        raise InputError(
            f"{file.path} holds detections, not {role}; 'trackproof track' makes tracks of them"
        )
    return sidecar.fields
