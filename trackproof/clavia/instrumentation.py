"""Derive annotation and update IDs from the rows that tracks took, outside the tracker.

Identities and tracks are numbered densely from 0 here, so that they can index arrays.
"""

from typing import NamedTuple

import numpy as np

from trackproof.clavia.cases import NO_UPDATE
from trackproof.core.arrays import Bools, Ints
from trackproof.core.compiled import kernel
from trackproof.core.protocol import NO_ROW
from trackproof.core.sequence import CLUTTER

_UNBORN = -2
_NEVER = -2


class Associations(NamedTuple):
    """A run, reduced to who took what. Offsets split the rows of each side into steps."""

    identities: Ints
    detection_offsets: Ints
    tracks: Ints
    rows: Ints
    track_offsets: Ints
    identity_count: int
    track_count: int


class Instruments(NamedTuple):
    """What ClavIA knows of each listed track, and of what became of tracks and objects.

    ``reborn`` marks a birth on an identity that an earlier track carried. ``leaving`` marks a
    track that is not listed in the next step, and ``left_supplied`` that its object is detected
    there. ``untracked`` counts, for each step, the detected objects that no track took or carries.
    """

    annotation_ids: Ints
    update_ids: Ints
    supplied: Bools
    reborn: Bools
    leaving: Bools
    left_supplied: Bools
    untracked: Ints


def instrument(run: Associations, one_taker: bool) -> Instruments:
    """Follow every track through a run.

    With ``one_taker``, only one track in a step can take an object, however often it is detected;
    any other takes clutter.
    """
    listed = len(run.tracks)
    taken = np.append(run.identities, NO_UPDATE)[run.rows]
    supplied, reborn, leaving, left_supplied = np.zeros((4, listed), np.bool_)
    out = Instruments(
        np.empty(listed, np.int64),
        taken,
        supplied,
        reborn,
        leaving,
        left_supplied,
        np.zeros(len(run.track_offsets) - 1, np.int64),
    )
    hits = np.bincount(run.tracks[run.rows != NO_ROW], minlength=run.track_count)
    # The last place in each array by identity belongs to CLUTTER, as its index is -1.
    by_identity = np.full((5, run.identity_count + 1), _NEVER)
    _follow(run, one_taker, hits, np.full((2, run.track_count), _UNBORN), by_identity, out)
    return out


@kernel
def _follow(
    run: Associations,
    one_taker: bool,
    hits: Ints,
    by_track: Ints,
    by_identity: Ints,
    out: Instruments,
) -> None:
    annotation_of, listed_at = by_track[0], by_track[1]
    detected_at, covered_at, first_track = by_identity[0], by_identity[1], by_identity[2]
    taker, claim = by_identity[3], by_identity[4]
    for step in range(len(out.untracked)):
        first, last = run.track_offsets[step], run.track_offsets[step + 1]
        detections = run.identities[run.detection_offsets[step] : run.detection_offsets[step + 1]]
        for identity in detections:
            detected_at[identity], claim[identity] = step, _NEVER
        if one_taker:
            _keep_best_claims(run, first, last, hits, annotation_of, taker, claim, out.update_ids)

        for k in range(first, last):
            track, update = run.tracks[k], out.update_ids[k]
            if annotation_of[track] == _UNBORN and update != NO_UPDATE:
                annotation_of[track] = update
                out.reborn[k] = update != CLUTTER and first_track[update] != _NEVER
                first_track[update] = track
            # A track that has taken nothing yet belongs to no object.
            annotation = max(annotation_of[track], CLUTTER)
            out.annotation_ids[k], out.supplied[k] = annotation, detected_at[annotation] == step
            listed_at[track] = covered_at[annotation] = covered_at[max(update, CLUTTER)] = step

        for k in range(run.track_offsets[max(step - 1, 0)], first):
            if listed_at[run.tracks[k]] != step:
                annotation = out.annotation_ids[k]
                out.leaving[k], out.left_supplied[k] = True, detected_at[annotation] == step
                covered_at[annotation] = step

        for identity in detections:
            if identity != CLUTTER and covered_at[identity] != step:
                out.untracked[step] += 1
                covered_at[identity] = step


@kernel
def _keep_best_claims(
    run: Associations,
    first: int,
    last: int,
    hits: Ints,
    annotation_of: Ints,
    taker: Ints,
    claim: Ints,
    update_ids: Ints,
) -> None:
    """Where several tracks took copies of one object, let all but one have taken clutter.

    The object goes to a track that carries it; else to the newborn with the most matches ahead.
    """
    for k in range(first, last):
        track, identity = run.tracks[k], update_ids[k]
        if identity < 0:
            continue
        strength = hits[track] if annotation_of[track] == _UNBORN else 0
        if annotation_of[track] == identity:
            strength = len(run.tracks) + 1
        if strength > claim[identity]:
            taker[identity], claim[identity] = k, strength
    for k in range(first, last):
        if update_ids[k] >= 0 and taker[update_ids[k]] != k:
            update_ids[k] = CLUTTER
