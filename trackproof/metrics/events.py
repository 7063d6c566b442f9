"""Each switch, fragment, miss and false track behind the CLEAR counts."""

from typing import NamedTuple

import numpy as np

from trackproof.core.arrays import Bools, Ints
from trackproof.core.assignment import UNASSIGNED
from trackproof.core.sequence import Sequence
from trackproof.metrics.scoring import Matching


class Event(NamedTuple):
    """Something that went wrong. IDs are as the input has them.

    Attributes:
        kind: ``switch`` (an object changes track), ``fragment`` (it is found again), ``miss``
            (a run of its rows has no track) or ``false_track`` (a run of a track's rows has no
            object).
        rows: How much it adds to ``IDSW``, ``Frag``, ``CLR_FN`` or ``CLR_FP``: a run has one row
            in each frame from ``frame`` to ``last_frame``.
        previous_track_id: The track that the object leaves in a switch.
    """

    kind: str
    frame: int
    last_frame: int
    rows: int
    truth_id: int | str | None = None
    track_id: int | str | None = None
    previous_track_id: int | str | None = None


def list_events(matching: Matching) -> list[Event]:
    """The events of one sequence, by frame."""
    truth, results, matches = matching.truth, matching.results, matching.clear_matches
    truth_rows = np.flatnonzero(matching.truth_kept)
    result_rows = np.flatnonzero(matching.results_kept)

    def changes(kind: str, happened: Bools) -> list[Event]:
        rows, columns = truth_rows[happened], result_rows[matches.columns[happened]]
        return [
            Event(kind, frame, frame, 1, truth_id, track_id)
            for frame, truth_id, track_id in zip(
                truth.frames[rows].tolist(), _ids(truth, rows), _ids(results, columns), strict=True
            )
        ]

    switched = matches.switched_from != UNASSIGNED
    left = _ids(results, result_rows[matches.switched_from[switched]])
    events = [
        event._replace(previous_track_id=track_id)
        for event, track_id in zip(changes("switch", switched), left, strict=True)
    ]
    events += changes("fragment", matches.resumed)
    matched = matches.columns != UNASSIGNED
    events += [
        Event("miss", first, last, last - first + 1, truth_id=name)
        for name, first, last in runs_of(truth, truth_rows[~matched])
    ]
    events += [
        Event("false_track", first, last, last - first + 1, track_id=name)
        for name, first, last in runs_of(results, np.delete(result_rows, matches.columns[matched]))
    ]
    return sorted(events, key=lambda event: event.frame)


def _ids(sequence: Sequence, rows: Ints) -> list[int | str]:
    return [sequence.id_names.get(number, number) for number in sequence.ids[rows].tolist()]


def runs_of(sequence: Sequence, rows: Ints) -> list[tuple[int | str, int, int]]:
    """The ID, first frame and last frame of each run of ``rows`` in consecutive frames."""
    rows = rows[np.argsort(sequence.ids[rows], kind="stable")]
    ids, frames = sequence.ids[rows], sequence.frames[rows]
    first = np.ones(len(rows), bool)
    first[1:] = (ids[1:] != ids[:-1]) | (frames[1:] != frames[:-1] + 1)
    firsts, lasts = frames[first].tolist(), frames[np.roll(first, -1)].tolist()
    return list(zip(_ids(sequence, rows[first]), firsts, lasts, strict=True))
