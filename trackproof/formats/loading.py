"""Reading one sequence, with its ``seqinfo.ini`` and its side file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.classes import MOT_CLASSES, benchmark_of
from trackproof.formats.files import File, plain_lines
from trackproof.formats.layouts import CORNER_AND_SIZE, layout_of
from trackproof.formats.locating import Entry
from trackproof.formats.parsing import parse_columns
from trackproof.formats.roles import Role
from trackproof.formats.seqinfo import read_seqinfo, seqinfo_for
from trackproof.formats.sidecar import read_sidecar, sidecar_path
from trackproof.formats.table import Table
from trackproof.formats.tabulating import memory_table, text_table


@dataclass(frozen=True)
class Loaded:
    """A sequence, and what the comparison with another file needs to know of its source.

    Attributes:
        first_place: The file and line of the row with the lowest frame; likewise ``last_place``.
        is_bounded: Whether its frames were stated, rather than taken from its rows.
        has_sizes: Whether its boxes were read as a corner and a size for want of a header.
    """

    sequence: Sequence
    first_place: str
    last_place: str
    is_bounded: bool = False
    has_sizes: bool = False


def load(entry: Entry, role: Role, identified: bool = True) -> Loaded:
    if isinstance(entry.content, Sequence):
        sequence, place = entry.content, f"the {role} of {entry.name}"
        if sequence.name != entry.name:
            sequence = sequence.replace(name=entry.name)
        return Loaded(sequence, place, place, is_bounded=sequence.times is not None)
    # The table is gone by the time that Sequence copies the columns, which halves the peak.
    columns, facts = _read(entry, role, identified)
    if not identified:
        columns |= {"id_names": {}, "duplicate_of": None}
    kept = None
    if columns.pop("is_kitti"):
        named = (columns["ids"] != CLUTTER) | (role is Role.DETECTIONS)
        regions = columns.pop("regions")
        kept = named | regions if role is Role.TRUTH else named & ~regions
        kept = kept[np.argsort(columns["frames"], kind="stable")]
        if role is not Role.TRUTH:
            columns["ignored"] = None
    try:
        sequence = Sequence(name=entry.name, **columns)
    except InputError as error:
        raise InputError(f"{facts['first_place']}: {error}") from error
    if kept is not None and not kept.all():
        sequence = sequence.select(kept)
    if not sequence.class_names and role is Role.TRUTH:
        sequence = _with_benchmark_names(sequence)
    return Loaded(sequence, **facts)


def _with_benchmark_names(truth: Sequence) -> Sequence:
    if benchmark_of(truth) in ("mot17", "mot20"):
        # The mapping is this new sequence's own; replace() would copy every column again.
        vars(truth)["class_names"] = dict(MOT_CLASSES)
    return truth


def _read(entry: Entry, role: Role, identified: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    file, stated, stored = entry.content, dict[str, Any](), dict[str, Any]()
    if isinstance(file, File):
        text = plain_lines(file.read())
        table = text_table(str(file.path), text)
        stored = _stored_fields(file, text, role)
        if not stored and (seqinfo := seqinfo_for(file, entry.name)):
            stated = read_seqinfo(seqinfo)
    else:
        table = memory_table(f"the {role}" + f" of {entry.name}" * (not entry.is_alone), file)
    facts: dict[str, Any] = {"first_place": table.origin, "last_place": table.origin}
    facts["is_bounded"] = "length" in stated or (bool(stored) and role is Role.TRUTH)
    width = stored.pop("columns", BOX_COLUMNS)
    if len(table) == 0:
        none = np.empty(0, np.int64)
        columns = {"frames": none, "ids": none, "boxes": np.empty((0, width)), "is_kitti": False}
        return columns | stated | stored, facts
    layout = layout_of(table, role)
    columns = parse_columns(table, layout, role, identified, trusted=bool(stored))
    columns |= {"is_kitti": layout.is_kitti}
    if layout.is_kitti:
        columns["regions"] = columns["ignored"]
    frames = columns["frames"]
    facts["first_place"] = table.place(int(frames.argmin()))
    facts["last_place"] = table.place(int(frames.argmax()))
    facts["has_sizes"] = layout.shape == CORNER_AND_SIZE and not (layout.by_name or stored)
    if not stored:
        columns |= stated | _span(table, columns, stated.get("length"), role)
    return columns | stored, facts


def _span(table: Table, columns: dict[str, Any], length: int | None, role: Role) -> dict[str, int]:
    """The first frame: KITTI's 0, that of a sequence of stated length, or else the first row's."""
    frames = columns["frames"]
    lowest = int(frames.min())
    if length is None or role is Role.RESULTS:
        return {"first_frame": columns.get("first_frame", lowest), "length": 0}
    first = columns.get("first_frame", min(lowest, 1))
    if frames.max() >= first + length and lowest > length:
        first = lowest
    cause = f"frame {{}} is past the {length} frames in seqinfo.ini; correct its seqLength"
    table.refuse(frames >= first + length, cause, frames)
    return {"first_frame": first}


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
    return sidecar.fields if role is Role.TRUTH else sidecar.fields | {"ignored": None}
