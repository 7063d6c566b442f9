"""Classify every live track: of a whole run, or step by step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from trackproof.clavia.cases import CASES, CORRECT, NO_UPDATE, Decision, cases_of
from trackproof.clavia.counts import CaseCounts, ClaviaCounts
from trackproof.clavia.instrumentation import Associations, instrument
from trackproof.core.arrays import Bools, Ints, to_array
from trackproof.core.errors import InputError
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import CLUTTER


@dataclass(frozen=True, eq=False)
class Classification:
    """ClavIA's verdict on one run. The arrays have an entry for each row of ``run.tracks``."""

    run: Run
    annotation_ids: Ints
    update_ids: Ints
    cases: Ints
    counts: ClaviaCounts

    @cached_property
    def cases_by_frame(self) -> Ints:
        """``(frames, 12)``: how often each case occurred in each frame, case 1 first."""
        tracks = self.run.tracks
        cells = (tracks.frames - tracks.first_frame) * len(CASES) + self.cases - 1
        return np.bincount(cells, minlength=tracks.length * len(CASES)).reshape(-1, len(CASES))

    @property
    def by_frame(self) -> Ints:
        """``(frames, 4)``: TP, TN, FP and FN in each frame, as published."""
        outcomes = [[case.outcome is outcome for outcome in Decision] for case in CASES.values()]
        return self.cases_by_frame @ np.array(outcomes, np.int64)


def classify(run: Run) -> Classification:
    """Score a run's association alone, from the identities of its detections."""
    detections = run.detections
    copied = CLUTTER if detections.duplicate_of is None else detections.duplicate_of
    objects = np.maximum(detections.ids, copied)
    if (detections.ids < CLUTTER).any():
        raise InputError(
            f"{detections.name or 'the detections'}: identity {detections.ids.min()} is neither "
            "an object (0 or more) nor clutter (-1)"
        )
    rows = to_array("rows", run.rows, np.int64, len(run.tracks))
    if run.tracks.length != detections.length or ((rows < NO_ROW) | (rows >= len(objects))).any():
        raise InputError("the run's tracks and rows do not belong to its detections")

    real = objects != CLUTTER
    numbers = objects.copy()
    names, numbers[real] = _numbered(objects[real])
    track_names, tracks = _numbered(run.tracks.ids)
    with_copies = Associations(
        numbers,
        detections.offsets,
        tracks,
        rows,
        run.tracks.offsets,
        len(names),
        len(track_names),
    )
    originals = with_copies._replace(
        identities=np.where(detections.ids == CLUTTER, CLUTTER, numbers)
    )
    seen = instrument(originals, one_taker=False)
    cases = cases_of(seen.annotation_ids, seen.update_ids, seen.supplied)
    counts = _with_strict(CaseCounts.of(cases), with_copies)

    names = np.append(names, CLUTTER)
    update_ids = np.where(rows == NO_ROW, NO_UPDATE, names[np.maximum(seen.update_ids, CLUTTER)])
    return Classification(run, names[seen.annotation_ids], update_ids, cases, counts)


def _numbered(ids: Ints) -> tuple[Ints, Ints]:
    """Number IDs from 0, and return each number's ID and each ID's number."""
    highest = ids.max(initial=0)
    if ids.min(initial=0) >= 0 and highest <= len(ids):
        return np.arange(highest + 1), ids.copy()
    return np.unique(ids, return_inverse=True)


def _with_strict(published: CaseCounts, run: Associations) -> ClaviaCounts:
    seen = instrument(run, one_taker=True)
    cases = cases_of(seen.annotation_ids, seen.update_ids, seen.supplied)
    split = _split_off(run, seen.annotation_ids, (cases == CORRECT) & ~seen.reborn)
    ending = seen.annotation_ids[seen.leaving]
    ended = cases_of(ending, np.full(len(ending), NO_UPDATE), seen.left_supplied[seen.leaving])
    return ClaviaCounts(
        published,
        strict=CaseCounts.of(cases[~seen.reborn & ~split]) + CaseCounts.of(ended),
        rebirths=int(seen.reborn.sum()),
        split=int(split.sum()),
        untracked=int(seen.untracked.sum()),
    )


def _split_off(run: Associations, annotation_ids: Ints, correct: Bools) -> Bools:
    """The ``correct`` matches by any track but the one that took that object most often."""
    tracks, objects = run.tracks[correct], annotation_ids[correct]
    # The track's number settles ties.
    rank = np.bincount(tracks)[tracks] * run.track_count + tracks
    best = np.zeros(run.identity_count, np.int64)
    np.maximum.at(best, objects, rank)
    split = correct.copy()
    split[correct] = rank < best[objects]
    return split


class Classifier:
    """Counts cases step by step, by the published method.

    Attributes:
        counts: The counts so far.
    """

    def __init__(self) -> None:
        self.counts = CaseCounts()

    def step(
        self, annotation_ids: ArrayLike, update_ids: ArrayLike, detection_ids: ArrayLike
    ) -> Ints:
        """Classify every live track after a step, and return the case of each.

        Args:
            annotation_ids: For each track, the identity of the detection that it was born from:
                0 or more for an object, -1 for clutter.
            update_ids: For each track, that of the detection that it took in this step, or -9999.
            detection_ids: The identities of this step's detections.

        Raises:
            ImpossibleCaseError: The IDs contradict each other. Nothing is counted.
        """
        annotations = to_array("annotation_ids", annotation_ids, np.int64, None)
        updates = to_array("update_ids", update_ids, np.int64, len(annotations))
        detected = to_array("detection_ids", detection_ids, np.int64, None)
        cases = cases_of(annotations, updates, np.isin(annotations, detected))
        self.counts += CaseCounts.of(cases)
        return cases
