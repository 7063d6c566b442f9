"""Finding each truth's results or detections, and reading the two together."""

import dataclasses
import re
from collections.abc import Iterator
from functools import partial

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.wording import first_few
from trackproof.formats import coco
from trackproof.formats.alignment.api import aligned
from trackproof.formats.camera_motion import with_camera_motion
from trackproof.formats.classes import mot_benchmark_named, named_as_in
from trackproof.formats.files import File
from trackproof.formats.format import Role
from trackproof.formats.frames import Pair as Pair
from trackproof.formats.loading import load
from trackproof.formats.locating import Entry, Selection, Source, base_name, located, one_copy
from trackproof.formats.options import read_options, reading
from trackproof.formats.reading import detections_to_follow

# MOT16 and MOT17 share their videos; MOT20 and KITTI have their own.
_BENCHMARK_NAME = re.compile(r"mot1[67]-(\d\d)|(mot20-\d\d|00[0-2]\d)")


def read_pairs(
    truth: Source,
    results: Source,
    class_name: str | None = None,
    *,
    sequences: Selection = None,
    offset: int | None = None,
) -> list[Pair]:
    """Read each sequence's truth and results, unfiltered, over the same frames and by one name.

    Args:
        class_name: Picks the folder where results have one for each class. It removes no row.
        sequences: Only these (names, or a seqmap file). Otherwise all the truth needs results,
            unless the results are a single file.
        offset: Added to the results' frame numbers. Without it, numbering that seems to differ
            from the truth's is refused; 0 says that it does not.
    """
    return list(_pairs(truth, results, Role.RESULTS, class_name, sequences, offset, True))


def read_detection_pairs(
    truth: Source,
    detections: Source,
    class_name: str | None = None,
    *,
    identified: bool = False,
    camera_motion: Source = None,
    sequences: Selection = None,
    offset: int | None = None,
) -> list[Pair]:
    """As ``read_pairs``, with the detections that ``read_detections`` gives; all truth is kept."""
    pairs = _pairs(truth, detections, Role.DETECTIONS, class_name, sequences, offset, identified)
    truths, found = map(list, zip(*pairs, strict=True))
    if class_name:
        # On MOT17 and its like, a detector's numbers are more likely COCO's than the benchmark's.
        found = [
            each if mot_benchmark_named(each.name) else named_as_in(ours, each)
            for ours, each in zip(truths, found, strict=True)
        ]
    found = detections_to_follow(found, class_name)
    if camera_motion is not None:
        found = [
            moved.clip(each.first_frame, each.span.stop)
            for each, moved in zip(found, with_camera_motion(found, camera_motion), strict=True)
        ]
    return list(zip(truths, found, strict=True))


def _pairs(
    truth: Source,
    other: Source,
    role: Role,
    class_name: str | None,
    sequences: Selection,
    offset: int | None,
    identified: bool,
) -> Iterator[Pair]:
    offset = read_options().offset if offset is None else offset
    with (
        located(truth, Role.TRUTH, class_name, sequences) as truths,
        located(other, role, class_name) as others,
    ):
        for ours, theirs in _match_names(truths, _by_image(truths, others), role):
            _refuse_mispaired(ours, theirs, role)
            annotated = load(ours, Role.TRUTH)
            renamed = dataclasses.replace(theirs, name=ours.name)
            is_flat = len(annotated[0]) > 0 and annotated[0].geometry is Geometry.BOX
            with reading(image_boxes=is_flat or None):
                given = load(renamed, role, identified)
            yield aligned(annotated, given, role, offset)


def _by_image(truths: list[Entry], others: list[Entry]) -> list[Entry]:
    """Give a COCO results list the frames and videos of the truth's images."""
    listed = others[0].table() if len(others) == 1 and others[0].table else None
    if listed is None or "image" not in listed.meanings or "frame" in listed.meanings:
        return others
    tables = {entry.name: entry.table() for entry in truths if entry.table}
    if not any(table.images for table in tables.values()):
        return others
    parts = coco.by_image(listed, tables)
    return [
        Entry(name, others[0].content, table=partial(parts.__getitem__, name)) for name in parts
    ]


def _match_names(truths: list[Entry], others: list[Entry], role: Role) -> list[tuple[Entry, Entry]]:
    if len(truths) == len(others) == 1 and (truths[0].is_alone or others[0].is_alone):
        return [(truths[0], others[0])]
    by_name = {entry.name.casefold(): entry for entry in others}
    by_base = {base_name(entry.name): entry for entry in one_copy(others)}
    detectors = {name.removeprefix(base_name(name)) for name in by_name} - {""}
    exact = {base_name(each.name) for each in truths if each.name.casefold() in by_name}
    copies = {each.name for each in one_copy(truths)}
    pairs, missing = [], []
    for entry in truths:
        name, base = entry.name.casefold(), base_name(entry.name)
        if name in by_name:
            pairs.append((entry, by_name[name]))
        elif entry.name in copies and base not in exact and base in by_base:
            pairs.append((entry, by_base[base]))
        elif name.removeprefix(base) in detectors or (entry.name in copies and base not in exact):
            missing.append(entry.name)
    if missing and not (pairs and others[0].is_alone):
        found = first_few((entry.name for entry in others), 5)
        remedy = f"add a file named {missing[0]}.txt, empty if nothing was found, or give "
        remedy += "the truth of the others alone, as eval's --sequences does"
        if truths[0].is_alone:
            remedy = f"give only the {role} of that sequence, or name the truth's file after it"
        raise InputError(
            f"no {role} for {first_few(missing)} (there are {role} for {found}); {remedy}"
        )
    return pairs


def _refuse_mispaired(ours: Entry, theirs: Entry, role: Role) -> None:
    """Lone files pair whatever their names, and a search of one folder may find a file twice."""
    numbers = [_BENCHMARK_NAME.fullmatch(base_name(each.name)) for each in (ours, theirs)]
    if numbers[0] and numbers[1] and numbers[0].groups() != numbers[1].groups():
        raise InputError(
            f"the truth is of {ours.name}, but the {role} are named {theirs.name}; give those of "
            "one sequence, or correct the name"
        )
    found = [each.content for each in (ours, theirs) if not (each.is_alone or each.table)]
    paths = [file.absolute_path for file in found if isinstance(file, File)]
    if role is Role.RESULTS and len(set(paths)) < len(paths):
        raise InputError(
            f"{found[0].path} would be scored against itself; keep the truth and the results in "
            "folders of their own, or name the two files"
        )
