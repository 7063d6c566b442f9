"""Boxes and classes that seem to mean something else, once they are laid beside the truth."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry, sizes
from trackproof.core.sequence import Sequence
from trackproof.formats.alignment.sample import SAMPLED_ROWS, Sample
from trackproof.formats.diagnostics import CORNERS_REMEDY, are_shares, may_be_corners, size_needed
from trackproof.formats.format import Provenance
from trackproof.formats.options import read_options

_SMALLEST_PIXELS = 4
_ENOUGH_TO_COMPARE = 10
# With a larger share of boxes on objects, no other reading of them is tried.
_FEW = 0.25
# Of the extent of a scene: points that are nearer to the truth than this follow it.
_CLOSE_SHARE = 0.05


def refuse_other_boxes(sample: Sample, sources: tuple[Provenance, Provenance]) -> None:
    """Refuse boxes that miss the truth as they stand, but fit it if they are read anew."""
    truth, other = sample.truth, sample.other
    if truth.geometry is not Geometry.BOX:
        return
    for suspect, source, witness in ((truth, sources[0], other), (other, sources[1], truth)):
        _refuse_oversized(suspect, source, witness)
        if are_shares(suspect) and np.median(sizes(witness.boxes)) > _SMALLEST_PIXELS:
            raise size_needed(source, Sample(witness, suspect).other_scale())
    source = sources[1]
    if len(other) < _ENOUGH_TO_COMPARE or not source.has_sizes:
        return
    if (as_given := sample.share_on_objects(sample.frames)) > _FEW:
        return
    for frames, points, cause, header in (
        (sample.frames, sample.boxes[:, :2], "x and y seem to be centres", "frame,id,cx,cy,w,h"),
        (other.ids[sample.rows], None, "the ID seems to come before the frame", "id,frame,x,y,w,h"),
    ):
        if sample.share_on_objects(frames, points) > as_given + 0.4:
            raise InputError(
                f"{source.first_place}: {cause}, for only then do the boxes fit the truth; use "
                f"the header row '{header}' (if they are as MOTChallenge has them, "
                "'frame,id,left,top,width,height'), or in JSON name the list cxcywh (or ltwh)"
            )


def refuse_resized(sample: Sample, source: Provenance) -> None:
    """Refuse boxes of a resized video. Their frames must be numbered as the truth's by now."""
    if not (source.is_foreign and sample.truth.geometry is Geometry.BOX):
        return
    if len(sample.other) < _ENOUGH_TO_COMPARE or sample.share_on_objects(sample.frames) > _FEW:
        return
    # Boxes that are all a little to one side fit a scale near 1.
    if (scale := sample.other_scale()) is not None and np.abs(np.log(scale)).max() > 0.15:
        raise InputError(
            f"{source.first_place}: these boxes seem to be of a resized image, for they fit the "
            f"truth with x times {scale[0]:.3g} and y times {scale[1]:.3g}; write them in the "
            "truth's pixels"
        )


def _refuse_oversized(suspect: Sequence, source: Provenance, witness: Sequence) -> None:
    """Refuse boxes that are far larger than the other file's, but fit them if read as corners."""
    if not source.has_sizes:
        return
    boxes, others = (each.boxes[:: len(each) // SAMPLED_ROWS + 1] for each in (suspect, witness))
    extents = sizes(boxes)
    if not may_be_corners(np.hstack([boxes[:, :2], extents])):
        return
    with np.errstate(all="ignore"):
        usual = np.median(sizes(others).prod(axis=1))
        as_sizes = np.median(extents.prod(axis=1)) / usual
        as_corners = np.median((extents - boxes[:, :2]).prod(axis=1)) / usual
    if as_sizes > 4 and 0.5 < as_corners < 2:
        raise InputError(
            f"{source.first_place}: the widths and heights seem to be right and bottom edges: as "
            f"sizes they give {as_sizes:.0f} times the area of the other file's boxes; "
            f"{CORNERS_REMEDY}"
        )


def refuse_other_classes(
    pairs: list[tuple[Sequence, Sequence]], only: tuple[str, ...] | None
) -> None:
    """Refuse a class whose rows all lie on objects of another, which is never called by its name.

    That is how two names or numbers for one class show. With ``only``, just those classes count.
    """
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    paired, settled = set(), {name.casefold() for pair in read_options().map_class for name in pair}
    for truth, other in pairs:
        # A name of the truth's means the same in the results, however wrongly they use it.
        settled |= {name.casefold() for name in truth.class_names.values()}
        objects = truth.without_ignored()
        if objects.classes is None or other.classes is None or not (len(objects) and len(other)):
            continue
        sample = Sample(objects, other)
        for theirs, ours in sample.classes_on_objects(other.classes, objects.classes):
            name = other.class_names.get(theirs, str(theirs)).casefold()
            own = truth.class_names.get(ours, str(ours)).casefold()
            votes[name][own] += 1
            if name == own or (theirs == ours and not other.class_names):
                paired.add(own)
    renamings = {}
    for name, counts in votes.items():
        [(usual, count)] = counts.most_common(1)
        is_clear = count >= max(_ENOUGH_TO_COMPARE, 0.9 * counts.total())
        if is_clear and usual not in paired and name not in settled:
            renamings[name] = usual
    if renamings and (only is None or {*renamings, *renamings.values()} & set(only)):
        name, usual = next(iter(renamings.items()))
        raise InputError(
            f"what the results call {name!r}, the truth calls {usual!r}; pass --map-class "
            f"{shlex.quote(','.join(map('='.join, renamings.items())))} if they are the same, or "
            f"--map-class {shlex.quote(f'{name}={name}')} if they are not"
        )


def refuse_other_unit(
    pairs: Iterable[tuple[Sequence, Sequence]], distance: float, has_option: bool = False
) -> None:
    """Refuse points that follow the truth, but mostly by more than ``distance``, as pixels do."""
    errors, extent = [np.empty(0)], 0.0
    for truth, other in pairs:
        if truth.geometry is Geometry.POINT and len(truth) and len(other):
            sample = Sample(truth, other)
            errors.append(sample.nearest(sample.frames)[0])
            extent = max(extent, np.ptp(truth.boxes, axis=0).max())
    found = np.concatenate(errors)
    if len(found := found[np.isfinite(found)]) < _ENOUGH_TO_COMPARE:
        return
    if distance < (usual := np.median(found)) < _CLOSE_SHARE * extent:
        fitting = float(f"{8 * usual:.1g}")
        remedy = f"divide the coordinates in all the files by {fitting / distance:g}"
        if has_option:
            remedy = (
                f"pass --distance {fitting:g} or another in their unit, for every tracker alike"
            )
        raise InputError(
            f"these points lie about {usual:.3g} from the truth's, and would hardly match at a "
            f"distance of {distance:g}, which suits metres; {remedy}"
        )
