"""Give a real detector's output identities, with no tracker involved."""

from typing import Any

import numpy as np

from trackproof.core.arrays import Bools, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.columns import FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.formats.alignment.mismatches import refuse_other_unit
from trackproof.formats.classes import (
    class_rows,
    default_class,
    in_geometry,
    select_class,
)
from trackproof.formats.coverage import closed_up_pair
from trackproof.formats.pairing import Pair, read_detection_pairs
from trackproof.metrics.kitti_rules import in_dont_care
from trackproof.metrics.matching import gains_from, match_frames, matched_columns
from trackproof.metrics.pairs import DEFAULT_DISTANCE, Pairs, find_pairs
from trackproof.metrics.regions import in_regions
from trackproof.simulator.targets import Targets, considered

# The least similarity of a match, as MOTChallenge and KITTI's 3D benchmark have it.
THRESHOLDS = {Geometry.BOX: 0.5, Geometry.CUBOID: 0.25, Geometry.POINT: 0.5}


def read_identified(
    truth: Any, detections: Any, class_name: str | None = None, **options: Any
) -> list[Pair]:
    """Each sequence's objects to follow, with its identified detections.

    The arguments are those of ``read_marked``.
    """
    pairs = read_marked(truth, detections, class_name, **options)
    refuse_other_unit(pairs, DEFAULT_DISTANCE)
    return identify_all(pairs)


def identify_all(pairs: list[Pair]) -> list[Pair]:
    """Identify each pair's detections, and drop its ignored truth."""
    return [(Targets(truth).truth, identify(truth, found)) for truth, found in pairs]


def read_marked(
    truth: Any,
    detections: Any,
    class_name: str | None = None,
    *,
    geometry: Geometry | str | None = None,
    **options: Any,
) -> list[Pair]:
    """Each sequence's truth, of one class or else ignored, with its detections of that class.

    ``geometry`` converts both, as ``in_geometry`` does. Other ``options`` (``camera_motion``,
    ``sequences``, ``offset``) are those of ``read_detection_pairs``.
    """
    pairs = read_detection_pairs(truth, detections, class_name, **options)
    if class_name := class_name or default_class([each for each, _ in pairs]):
        select_class((each for each, _ in pairs), class_name)
    marked = []
    for pair in pairs:
        (whole, found), _ = closed_up_pair(*pair)
        whole = of_one_class(whole, class_name)
        if lacking := found.columns(FRAME_COLUMNS).keys() - whole.columns().keys() - {"times"}:
            whole = whole.replace(**found.columns(lacking))
        wanted = geometry or (found if len(found) else whole).geometry
        marked.append((in_geometry(whole, wanted), in_geometry(found, wanted)))
    return marked


def of_one_class(truth: Sequence, class_name: str | None) -> Sequence:
    """The rows of a class, if one is named, and all that are ignored."""
    return truth.select(class_rows(truth, class_name) | ~considered(truth)) if class_name else truth


def identify(
    truth: Sequence,
    detections: Sequence,
    *,
    threshold: float | None = None,
    distance: float = DEFAULT_DISTANCE,
) -> Sequence:
    """Match detections to the truth, one to one in each frame, for the greatest similarity.

    A matched detection takes its object's identity. Of the others, those on ignored truth are
    left out, and the rest are ``CLUTTER``; one that would have matched an object but for a better
    rival names it in ``duplicate_of``.

    Args:
        truth: With the rows that are not to be tracked marked ``ignored``.
        detections: Their IDs are disregarded.
        threshold: The least IoU of a match: by default 0.5, and 0.25 for cuboids.
        distance: How far apart two points are when their similarity reaches 0.
    """
    threshold = THRESHOLDS[truth.geometry] if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise InputError(f"the threshold must be above 0 and at most 1, not {threshold}")
    pairs = find_pairs(truth, detections, distance)
    gains = gains_from(pairs, threshold)
    wanted = considered(truth)[pairs.rows]

    columns = matched_columns(pairs, match_frames(pairs, gains * wanted))
    matched = columns != UNASSIGNED
    ids = np.full(len(detections), CLUTTER)
    ids[columns[matched]] = truth.ids[matched]
    duplicate_of = _most_similar(pairs, truth.ids, (gains > 0) & wanted & matched[pairs.rows])
    duplicate_of[ids != CLUTTER] = CLUTTER

    set_aside = in_dont_care(truth, detections) | in_regions(truth, detections)
    set_aside[pairs.columns[(gains > 0) & ~wanted]] = True
    kept = (ids != CLUTTER) | ~set_aside
    return detections.select(
        kept,
        ids=ids[kept],
        duplicate_of=duplicate_of[kept],
        id_names=truth.id_names,
        **_framing(truth, detections),
    )


def _most_similar(pairs: Pairs, ids: Ints, eligible: Bools) -> Ints:
    """For each detection, the identity in its most similar eligible pair, or ``CLUTTER``."""
    ranked = np.flatnonzero(eligible)
    ranked = ranked[np.argsort(-pairs.similarities[ranked], kind="stable")]
    columns, firsts = np.unique(pairs.columns[ranked], return_index=True)
    best = np.full(pairs.result_count, CLUTTER)
    best[columns] = ids[pairs.rows[ranked[firsts]]]
    return best


def _framing(truth: Sequence, detections: Sequence) -> dict[str, object]:
    """What a file of detections does not know of its sequence, and the truth does."""
    framing: dict[str, object] = {
        "name": truth.name or detections.name,
        "frame_rate": detections.frame_rate or truth.frame_rate,
        "image_size": detections.image_size or truth.image_size,
    }
    if not detections.columns(FRAME_COLUMNS):
        first = min(truth.first_frame, detections.first_frame)
        stop = max(each.first_frame + each.length for each in (truth, detections))
        framing |= {"first_frame": first, "length": stop - first}
        if stop - first == truth.length:
            framing |= truth.frame_columns()
    return framing
