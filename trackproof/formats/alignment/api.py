"""Bringing a pair to one geometry, one numbering and the same frames."""

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, positions
from trackproof.core.sequence import Sequence
from trackproof.formats.alignment.mismatches import refuse_other_boxes, refuse_resized
from trackproof.formats.alignment.numbering import renumbered, shifted
from trackproof.formats.alignment.partial import (
    in_listed_frames,
    over_same_frames,
    refuse_stray_frames,
)
from trackproof.formats.alignment.sample import Sample
from trackproof.formats.classes import benchmark_of, in_geometry
from trackproof.formats.columns import LAST_FRAME
from trackproof.formats.diagnostics import size_needed
from trackproof.formats.format import Role
from trackproof.formats.frames import Pair, reaching, spanning
from trackproof.formats.loading import Loaded, in_pixels
from trackproof.formats.renaming import with_class_numbers_of
from trackproof.formats.stamps import by_time


def aligned(annotated: Loaded, given: Loaded, role: Role, offset: int | None) -> Pair:
    truth, truth_source = in_pixels(annotated, given[0].image_size)
    other, source = in_pixels(given, truth.image_size)
    if role is Role.DETECTIONS and source.in_shares and truth_source.in_shares:
        raise size_needed(source)
    if truth_source.is_turned and other.geometry is Geometry.POINT and source.is_foreign:
        raise InputError(
            f"{source.first_place}: nothing says which point of the truth's cuboids these points "
            "are; give both as cuboids, or both as points"
        )
    if len(truth) and len(other) and (truth_source.by_time or source.by_time):
        truth, other = by_time(truth, other, source)
        offset = offset if other.times is None else offset or 0
    truth, other = _in_one_geometry(truth, other, source.first_place)
    if offset:
        if abs(offset) >= LAST_FRAME:
            raise InputError(f"the offset {offset} is out of range")
        other = shifted(other, offset)
    if len(truth) and len(other):
        refuse_other_boxes(sample := Sample(truth, other), (truth_source, source))
        if offset is None:
            other = renumbered(sample, source, role)
        refuse_resized(sample if other is sample.other else Sample(truth, other), source)
    if truth_source.listed:
        other = in_listed_frames(other, truth_source.listed, truth.name)
    if len(other):
        if truth_source.is_bounded:
            refuse_stray_frames(truth, other, source, role)
        truth = reaching(truth, int(other.frames[0]), int(other.frames[-1]))
    own = other.span
    other = other.replace(
        frame_rate=truth.frame_rate or other.frame_rate,
        image_size=truth.image_size or other.image_size,
        adopt=True,
        **spanning(other, truth),
        **with_class_numbers_of(truth, other, source.has_class_numbers),
    )
    return over_same_frames(truth, other, (truth_source, source), role, own)


def _in_one_geometry(truth: Sequence, other: Sequence, place: str) -> Pair:
    if len(other) == 0:
        labels = {"classes": None if truth.classes is None else other.ids}
        extras = {name: values[:0] for name, values in truth.extras.items()}
        return truth, other.replace(
            boxes=truth.boxes[:0], extras=extras, class_names=truth.class_names, **labels
        )
    if len(truth) == 0:
        return truth.replace(boxes=other.boxes[:0]), other
    if truth.boxes.shape[1] == other.boxes.shape[1]:
        return truth, other
    flat = Geometry.BOX
    if all(each.geometry is flat or benchmark_of(each) == "kitti" for each in (truth, other)):
        return in_geometry(truth, flat), in_geometry(other, flat)
    if other.geometry is Geometry.POINT and positions(truth.boxes).shape[1] == other.boxes.shape[1]:
        return in_geometry(truth, Geometry.POINT), other
    raise InputError(
        f"{place}: a {other.geometry} of {other.boxes.shape[1]} numbers cannot be compared with "
        f"the truth's {truth.geometry} of {truth.boxes.shape[1]}; give both in one format"
    )
