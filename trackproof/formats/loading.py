"""Reading one sequence, with its ``seqinfo.ini`` and its side file."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS
from trackproof.core.sequence import Sequence
from trackproof.formats import kitti, mot, named
from trackproof.formats.classes import MOT_CLASSES, mot_benchmark_named
from trackproof.formats.delimited import text_table
from trackproof.formats.diagnostics import refuse_repeats
from trackproof.formats.files import File
from trackproof.formats.format import Provenance, Request, Role
from trackproof.formats.frames import span
from trackproof.formats.locating import Entry
from trackproof.formats.sidecar import read_sidecar, sidecar_path
from trackproof.formats.table import memory_table

# The first that knows a table reads it.
FORMATS = (kitti.read, named.read, mot.read)

Loaded = tuple[Sequence, Provenance]


def load(entry: Entry, role: Role, identified: bool = True, allow_slips: bool = False) -> Loaded:
    """Read an entry: with its IDs if ``identified``, which with ``allow_slips`` may repeat."""
    if isinstance(entry.content, Sequence):
        sequence, place = entry.content, f"the {role} of {entry.name}"
        if sequence.name != entry.name:
            sequence = sequence.replace(name=entry.name)
        return sequence, Provenance(place, place, sequence.times is not None, from_file=False)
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
        if seqinfo := mot.seqinfo_for(file, entry.name):
            stated = mot.read_seqinfo(seqinfo)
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

    request = Request(role, identified, trusted=bool(stored))
    contents = next(filter(None, (read(table, request) for read in FORMATS)))
    columns = contents.rows
    if identified:
        refuse_repeats(table, columns, allow_slips)
    frames = columns["frames"]
    provenance = Provenance(
        table.place(int(frames.argmin())),
        table.place(int(frames.argmax())),
        is_bounded,
        is_foreign=not stored,
        has_sizes=contents.has_sizes,
    )
    facts = dict(contents.facts)
    if not stored:
        length = None if role is Role.RESULTS else length
        facts |= span(table, frames, length, facts.get("first_frame"))
    if contents.kept is not None and not contents.kept.all():
        columns = _only(columns, contents.kept)
    return columns | facts | stored | stated, provenance


def _only(columns: dict[str, Any], kept: Bools) -> dict[str, Any]:
    rows = {name: each[kept] for name, each in columns.items() if isinstance(each, np.ndarray)}
    return (
        columns | rows | ({"extras": _only(columns["extras"], kept)} if "extras" in columns else {})
    )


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
