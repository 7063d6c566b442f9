"""The invariant of the cases that ``explain`` saves. ``check`` makes no scenes for it."""

import numpy as np

from trackproof.core.protocol import NO_ROW
from trackproof.harness.invariants.base import Violation, invariant
from trackproof.harness.invariants.trial import Trial

CHANGES = "changes"
# A case has up to this many of the object's detections before its switch.
LEAD_IN = 10


@invariant(scenes={})
def recorded_object_keeps_its_id(trial: Trial) -> None:
    """These are real detections, in which one object once lost its ID."""
    run, own = trial.run, np.flatnonzero(trial.scene.ids == 0)
    rows = np.flatnonzero(run.reported & (run.rows != NO_ROW) & np.isin(run.rows, own))
    ids, frames = run.tracks.ids[rows].tolist(), run.tracks.frames[rows].tolist()
    expected = f"One track follows object A from its first {LEAD_IN} detections to its last."
    for old, new, frame in zip(ids, ids[1:], frames[1:], strict=False):
        if new != old:
            message = f"In frame {frame}, object A passes from track {old} to track {new}."
            raise Violation(message, expected, frame=frame, ids=[old, new], kind=CHANGES)
    # A tracker that shows nothing switches nothing.
    taken = run.rows[rows]
    if not (np.isin(own[:LEAD_IN], taken).any() and np.isin(own[-2:], taken).any()):
        raise Violation("No reported track follows object A to the end.", expected, ids=ids)
