"""Reading one sequence, with its ``seqinfo.ini`` and its side file."""

import dataclasses
from typing import Any

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.errors import InputError
from trackproof.core.geometry import BOX_COLUMNS
from trackproof.core.sequence import Sequence
from trackproof.formats import (
    argoverse,
    kitti,
    mot,
    named,
    supervision,
    uavdt,
    ultralytics,
    visdrone,
)
from trackproof.formats.classes import MOT_CLASSES, mot_benchmark_named
from trackproof.formats.diagnostics import are_shares, refuse_repeats, size_needed
from trackproof.formats.files import File
from trackproof.formats.format import Contents, Provenance, Request, Role
from trackproof.formats.frames import span
from trackproof.formats.locating import Entry
from trackproof.formats.options import read_options
from trackproof.formats.poses import with_poses
from trackproof.formats.renaming import renamed
from trackproof.formats.sidecar import sidecar_of, sidecar_path
from trackproof.formats.stamps import frame_times
from trackproof.formats.tables.memory import memory_table
from trackproof.formats.tables.opening import by_sequence, only_table, the_only
from trackproof.formats.tables.table import Table

# The first that knows a table reads it.
FORMATS = (argoverse, supervision, ultralytics, uavdt, kitti, visdrone, named, mot)

Loaded = tuple[Sequence, Provenance]


def load(entry: Entry, role: Role, identified: bool = True, allow_slips: bool = False) -> Loaded:
    """Read an entry: with its IDs if ``identified``, which with ``allow_slips`` may repeat."""
    if isinstance(entry.content, Sequence):
        sequence, place = entry.content, f"the {role} of {entry.name}"
        if sequence.name != entry.name:
            sequence = sequence.replace(name=entry.name)
        sequence = _posed(sequence, entry, role, is_turned=False)
        return sequence, Provenance(place, place, sequence.times is not None, from_file=False)
    # The table is gone by the time that Sequence copies the columns, which halves the peak.
    columns, provenance = _read(entry, role, identified, allow_slips)
    if not identified:
        columns |= {"id_names": {}, "duplicate_of": None}
    if role is not Role.TRUTH:
        columns["ignored"] = None
    elif not columns.get("class_names") and mot_benchmark_named(entry.name) in ("mot17", "mot20"):
        columns["class_names"] = dict(MOT_CLASSES)
    options = read_options()
    columns["image_size"] = options.image_size or columns.get("image_size")
    try:
        sequence = Sequence(name=entry.name, **columns)
    except InputError as error:
        raise InputError(f"{provenance.first_place}: {error}") from error
    sequence = renamed(sequence, dict(options.map_class), by_number=role is not Role.TRUTH)
    sequence = _posed(sequence, entry, role, provenance.is_turned)
    return in_pixels((sequence, provenance), sequence.image_size)


def _posed(sequence: Sequence, entry: Entry, role: Role, is_turned: bool) -> Sequence:
    path = read_options().poses
    return (
        sequence
        if path is None or role is Role.RESULTS
        else with_poses(sequence, entry, path, is_turned)
    )


def load_alone(
    entry: Entry, role: Role, identified: bool = True, allow_slips: bool = False
) -> Loaded:
    """As ``load``, where no second file can tell the size of the image."""
    sequence, provenance = load(entry, role, identified, allow_slips)
    if provenance.in_shares:
        raise size_needed(provenance)
    return sequence, provenance


def in_pixels(loaded: Loaded, size: tuple[int, int] | None) -> Loaded:
    """Scale boxes that are in shares of the image, if its size is known."""
    sequence, source = loaded
    if size is None or not (source.in_shares or (source.is_foreign and are_shares(sequence))):
        return loaded
    scaled = sequence.replace(boxes=sequence.boxes * np.tile(size, 2), image_size=size)
    return scaled, dataclasses.replace(source, in_shares=False)


def _read(
    entry: Entry, role: Role, identified: bool, allow_slips: bool
) -> tuple[dict[str, Any], Provenance]:
    file = entry.content if isinstance(entry.content, File) else None
    if entry.table or file:
        table = entry.table() if entry.table else only_table(entry.content)
    else:
        origin = f"the {role}" + f" of {entry.name}" * (not entry.is_alone)
        table = the_only(by_sequence(memory_table(origin, entry.content)))
    stored = _stored_fields(file, table.text, role) if file and table.text else {}
    seqinfo = file and mot.seqinfo_for(file, entry.name)
    stated = mot.read_seqinfo(seqinfo) if seqinfo else {}
    width = stored.pop("columns", BOX_COLUMNS)
    length = stated.pop("length", None)
    is_bounded = bool(length or stored or "length" in table.facts)
    if len(table) == 0:
        none = np.empty(0, np.int64)
        empty = {"frames": none, "ids": none, "boxes": np.empty((0, width)), "length": length or 0}
        empty["scores"] = None if role is Role.TRUTH else none
        provenance = Provenance(table.origin, table.origin, is_bounded)
        return {**empty, **table.facts, **stored, **stated}, provenance

    # A list of classes in a folder of results may be the detector's, in another numbering.
    has_labels = file and not stored and (role is Role.TRUTH or table.in_shares)
    labels = mot.labels_for(file) if file and has_labels else ()
    request = Request(role, identified, bool(stored), entry.name, file, labels)
    contents: Contents = next(filter(None, (each.read(table, request) for each in FORMATS)))
    table, columns = contents.table or table, contents.rows
    if identified:
        refuse_repeats(table, columns, allow_slips)
    frames = columns["frames"]
    facts = {**table.facts, **contents.facts}
    if not (stored or "length" in facts):
        length = None if role is Role.RESULTS or contents.by_time else length
        facts |= span(table, frames, length, facts.get("first_frame"))
    if not stored:
        facts |= _times(table, contents, facts, role)
    names = facts.pop("class_names", None)
    if "classes" in columns and not columns.get("class_names"):
        from_zero = table.in_shares or (bool(labels) and (columns["classes"] == 0).any())
        columns["class_names"] = names or dict(enumerate(labels, start=0 if from_zero else 1))
    provenance = Provenance(
        table.place(int(frames.argmin())),
        table.place(int(frames.argmax())),
        is_bounded,
        is_foreign=not stored,
        has_sizes=contents.has_sizes,
        by_time=contents.by_time,
        is_turned=contents.is_turned,
        has_class_numbers=contents.has_class_numbers or bool(names or labels),
        in_shares=table.in_shares,
        listed=tuple(table.images.values()) if len(table.images) < facts.get("length", 0) else (),
    )
    if contents.kept is not None and not contents.kept.all():
        columns = _only(columns, contents.kept)
    return columns | facts | stored | stated, provenance


def _times(table: Table, contents: Contents, facts: dict[str, Any], role: Role) -> dict[str, Any]:
    """Trackers go by time, but scores do not, so only detections are refused for theirs."""
    column, frames = contents.time_column, contents.rows["frames"]
    if column is None or table.is_blank(column):
        return {}
    try:
        return frame_times(table, column, frames, facts["first_frame"], facts["length"])
    except InputError:
        if contents.by_time or (role is Role.DETECTIONS and read_options().frame_rate is None):
            raise
        return {}


def _only(columns: dict[str, Any], kept: Bools) -> dict[str, Any]:
    rows = {name: each[kept] for name, each in columns.items() if isinstance(each, np.ndarray)}
    return (
        columns | rows | ({"extras": _only(columns["extras"], kept)} if "extras" in columns else {})
    )


def _stored_fields(file: File, text: bytes, role: Role) -> dict[str, Any]:
    if (sidecar := sidecar_of(file)) is None:
        return {}
    if not sidecar.describes(text):
        if sidecar.is_essential:
            raise InputError(
                f"{file.path} has changed since {sidecar_path(file.path).name} was written beside "
                "it; write both again, or delete the latter to use the text alone"
            )
        return {}
    if sidecar.role is Role.DETECTIONS and role is not Role.DETECTIONS:
        raise InputError(
            f"{file.path} holds detections, not {role}; 'trackproof track' makes tracks of them"
        )
    return sidecar.fields
