"""Keeping a tracker's output to the classes that the detections beside it were to cover.

``model.track()`` follows every class that it knows, where ``detect`` keeps people.
"""

import logging

import numpy as np

from trackproof.core.arrays import Bools
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.core.wording import counted, first_few
from trackproof.formats.alignment.sample import Sample
from trackproof.formats.classes import benchmark_of, class_rows, named_as_in, present_classes

_notices = logging.getLogger("trackproof")
# Shares of a class's rows that lie on a detection.
_HARDLY_ANY, _FEW, _MOST = 0.1, 0.25, 0.5
_ENOUGH_ROWS = 50


def of_detected_classes(
    outputs: list[Sequence],
    detections: list[Sequence],
    class_name: str | None,
    labels: list[Sequence] | None = None,
) -> list[Sequence]:
    """Each output without the rows of other classes, which would all count as false.

    A class that an output only numbers has the name that the ``labels``, or else the detections,
    give that number. A benchmark's protocol chooses its classes itself.

    Raises:
        InputError: The classes cannot be matched, or what is left is of other footage.
    """
    kept = _without_others(outputs, detections, class_name, labels)
    is_of_boxes = all(each.geometry is Geometry.BOX for each in (*kept, *detections))
    has_enough = min(sum(map(len, each)) for each in (kept, detections)) >= _ENOUGH_ROWS
    if not labels and is_of_boxes and has_enough and _share_on(detections, kept) < _HARDLY_ANY:
        raise InputError(
            "hardly any of the output's boxes lie on a detection; is it of the same footage, and "
            "are its boxes in the same form?"
        )
    return kept


def _without_others(
    outputs: list[Sequence],
    detections: list[Sequence],
    class_name: str | None,
    labels: list[Sequence] | None,
) -> list[Sequence]:
    is_benchmark = any(benchmark_of(each) not in (None, "mot15") for each in labels or ())
    if is_benchmark or not any(map(len, detections)):
        return outputs
    named = list(map(named_as_in, labels, outputs)) if labels else outputs
    named = list(map(named_as_in, detections, named))
    wanted = [class_name] if class_name else _covered(detections)
    kept = [_rows_of(each, wanted) for each in named]
    present = present_classes(named)
    if not any(rows.any() for rows in kept):
        # A lone class is the one that was detected, whatever it is called.
        if len(present) < 2:
            return outputs
        if not wanted:
            _notices.warning(
                "The output has the classes %s and the detections name none, so all count; "
                "--class keeps one.",
                first_few(present),
            )
            return outputs
    others = [each.select(~rows) for each, rows in zip(named, kept, strict=True)]
    if not (count := sum(map(len, others))):
        return named
    named = [each.select(rows) for each, rows in zip(named, kept, strict=True)]
    if not any(map(len, named)) or (
        _share_on(detections, named) < _FEW and _share_on(detections, others) > _MOST
    ):
        raise InputError(
            f"the output's classes ({first_few(present)}) cannot be matched with the detections' "
            f"({first_few(wanted)}); say which is which, as in --map-class NUMBER=NAME"
        )
    _notices.warning(
        "Left out %s of the output with the class %s, since the detections cover only %s.",
        *(counted(count, "row"), first_few(present_classes(others)), first_few(wanted)),
    )
    return named


def _covered(detections: list[Sequence]) -> list[str]:
    """``detect`` names the classes that it was asked for, even those that it did not find."""
    names = [name.casefold() for each in detections for name in each.class_names.values()]
    return list(dict.fromkeys([*names, *present_classes(detections)]))


def _rows_of(output: Sequence, wanted: list[str]) -> Bools:
    rows = np.full(len(output), output.classes is None)
    for name in wanted:
        rows |= class_rows(output, name)
    return rows


def _share_on(detections: list[Sequence], outputs: list[Sequence]) -> float:
    samples = [
        Sample(*pair)
        for pair in zip(detections, outputs, strict=True)
        if all(len(each) and each.geometry is Geometry.BOX for each in pair)
    ]
    return sum(each.share_on_objects(each.frames) for each in samples) / max(len(samples), 1)
