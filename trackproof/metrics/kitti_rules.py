"""Which rows KITTI's 3D evaluation loads, and which of them it does not hold against a tracker."""

import numpy as np

from trackproof.core.arrays import Bools, Floats
from trackproof.core.columns import IMAGE_BOXES
from trackproof.core.errors import InputError
from trackproof.core.geometry import Y1, Y2
from trackproof.core.sequence import Sequence
from trackproof.metrics.regions import covered_shares

DONT_CARE = "dontcare"
# Classes so alike that a tracker is not blamed for following them.
NEIGHBOURS = {"car": "van", "pedestrian": "person_sitting"}
MAX_TRUNCATION, MAX_OCCLUSION = 0, 2
MIN_HEIGHT = 25
MAX_DONT_CARE_SHARE = 0.5
# Boxes of zeros or of -1, and boxes given as shares of the image, are no higher than this.
_PLACEHOLDER_HEIGHT = 1


def of_type(sequence: Sequence, word: str | None) -> Bools:
    """The rows whose class has ``word`` in its lower-cased name."""
    if word is None or sequence.classes is None:
        return np.zeros(len(sequence), bool)
    numbers = [number for number, name in sequence.class_names.items() if word in name.lower()]
    return np.isin(sequence.classes, numbers, kind="sort")


def of_class(sequence: Sequence, class_name: str | None) -> Bools:
    """The rows of a class and its neighbour; all, where no class is asked for or named."""
    objects = ~of_type(sequence, DONT_CARE)
    if class_name is None or sequence.classes is None or not sequence.class_names:
        return objects
    return objects & (of_type(sequence, class_name) | _neighbours(sequence, class_name))


def ignorable_truth(truth: Sequence, class_name: str | None) -> Bools:
    """Objects that are truncated, hidden, of the neighbouring class, or marked ``ignored``."""
    ignorable = _neighbours(truth, class_name)
    for column, limit in (("truncation", MAX_TRUNCATION), ("occlusion", MAX_OCCLUSION)):
        if column in truth.extras:
            # KITTI's evaluators read these as whole numbers, so a truncation of 0.4 is none.
            ignorable |= np.trunc(truth.extras[column]) > limit
    return ignorable | ~truth.considered


def excusable_results(truth: Sequence, results: Sequence, class_name: str | None) -> Bools:
    """Results that are no false positives even if they match nothing.

    They are of the neighbouring class or, in the image, low or mostly in a DontCare region of
    ``truth``. The last two rules are for truth that was annotated in an image.
    """
    excusable = _neighbours(results, class_name)
    if len(results) == 0 or not (_heights(truth) > _PLACEHOLDER_HEIGHT).any():
        return excusable
    _require_image_boxes(results)
    return excusable | in_dont_care(truth, results) | (_heights(results) <= MIN_HEIGHT)


def in_dont_care(truth: Sequence, results: Sequence) -> Bools:
    """The results with over half of their image box in one ``DontCare`` region of ``truth``."""
    if any(IMAGE_BOXES not in each.extras for each in (truth, results)):
        return np.zeros(len(results), bool)
    regions = _in_image(truth).select(of_type(truth, DONT_CARE))
    return covered_shares(regions, _in_image(results)) > MAX_DONT_CARE_SHARE


def _require_image_boxes(results: Sequence) -> None:
    heights = _heights(results)
    if heights.max() > MIN_HEIGHT:
        return
    if heights.max() > _PLACEHOLDER_HEIGHT:
        # A single track may well keep one small box while it coasts.
        boxes = results.extras[IMAGE_BOXES]
        # Tracks that took no detection share a real box, and no placeholder has fractions.
        is_real = (boxes != boxes[0]).any() or (boxes[0] % 1).any()
        if is_real or (results.ids == results.ids[0]).all():
            return
    raise InputError(
        f"the 2D boxes in the results for {results.name or 'the sequence'} are missing or "
        f"placeholders. KITTI excuses each unmatched row whose 2D box is at most {MIN_HEIGHT} "
        "pixels high, so these would excuse every false positive. Write each row's real left, "
        "top, right and bottom in pixels (its detection's, or its cuboid projected with the "
        "calibration), or use --protocol plain, which needs no 2D boxes"
    )


def _neighbours(sequence: Sequence, class_name: str | None) -> Bools:
    return of_type(sequence, NEIGHBOURS.get(class_name or ""))


def _heights(sequence: Sequence) -> Floats:
    boxes = sequence.extras.get(IMAGE_BOXES)
    return np.zeros(len(sequence)) if boxes is None else np.abs(boxes[:, Y2] - boxes[:, Y1])


def _in_image(sequence: Sequence) -> Sequence:
    return sequence.replace(boxes=sequence.extras[IMAGE_BOXES], extras={})
