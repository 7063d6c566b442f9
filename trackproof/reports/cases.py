"""A case's scene as a few lines: who is where, and what happens in which frames."""

from itertools import groupby

import numpy as np

from trackproof.core.geometry import positions, sizes
from trackproof.core.protocol import NO_ROW
from trackproof.core.run import Run
from trackproof.core.sequence import Sequence
from trackproof.harness.check.cases import Case
from trackproof.harness.invariants.reading import is_flat
from trackproof.harness.invariants.wording import number, object_name, shape, vector
from trackproof.reports.text import counted

KEY = "Under each object is its score. 1:A is track 1 on A, and a track in ( ) is not reported."
_MOST_OBJECTS, _MOST_TRACKS, _MOST_ROWS = 5, 4, 12


def cast_lines(scene: Sequence) -> list[str]:
    """A line for each object, and one for the clock where it is out of the ordinary."""
    identities = np.unique(scene.ids).tolist()
    lines = [f"{object_name(i)}: {_object(scene, i)}" for i in identities[:_MOST_OBJECTS]]
    if len(identities) > _MOST_OBJECTS:
        lines.append(f"and {counted(len(identities) - _MOST_OBJECTS, 'more object')}")
    if (stamps := scene.time_stamps) is not None and len(stamps) > 1:
        waits = np.diff(stamps)
        if waits[0] > 0 and np.allclose(waits, waits[0], rtol=1e-3):
            start = f", from {number(stamps[0])} s" if stamps[0] else ""
            lines.append(f"Time stamps: {number(round(1 / waits[0], 1))} a second{start}")
        else:
            more = " ..." if len(stamps) > _MOST_ROWS else ""
            lines.append(f"Time stamps: {vector(stamps[:_MOST_ROWS])}{more}")
    return lines


def timeline(case: Case) -> list[dict[str, str]]:
    """A row for each stretch of frames in which nothing changes; the failure's is marked."""
    runs = {label: run for label, run in case.runs.items() if _in_step(run, case)}
    scene = next(iter(runs.values())).detections if runs else case.scene
    identities = np.unique(scene.ids).tolist()[:_MOST_OBJECTS]
    frames = range(scene.first_frame, scene.first_frame + scene.length)

    def cells(frame: int) -> dict[str, str]:
        row = {object_name(i): _detection(scene, i, frame) for i in identities}
        for label, run in runs.items():
            row["tracks" if label == "as it is" else label] = _tracks(run, frame)
        return row | {"": "<-- here" if frame == case.frame else ""}

    rows = []
    for row, group in groupby(frames, cells):
        first, *rest = group
        rows.append({"frame": f"{first}-{rest[-1]}" if rest else str(first)} | row)
    marked = next((k for k, row in enumerate(rows) if row[""]), len(rows) - 1)
    if len(rows) <= _MOST_ROWS:
        return rows
    stop = max(min(marked + 2, len(rows)), _MOST_ROWS)
    start, dots = stop - _MOST_ROWS + 3, [dict.fromkeys(rows[0], "") | {"frame": "..."}]
    return rows[:3] + dots * (start > 3) + rows[start:stop] + dots * (stop < len(rows))


def _in_step(run: Run, case: Case) -> bool:
    """A run of another length has frames that mean something else, and a picture of its own."""
    return run.detections.length == next(iter(case.runs.values())).detections.length


def _object(scene: Sequence, identity: int) -> str:
    own = scene.select(scene.ids == identity)
    text = shape(own.boxes[0])
    if own.classes is not None:
        text += f", class {' then '.join(str(each) for each, _ in groupby(own.classes.tolist()))}"
    if len(own) == 1:
        return text
    steps = np.diff(positions(own.boxes), axis=0) / np.diff(own.frames)[:, None]
    flat = is_flat(own.boxes)
    if (own.boxes == own.boxes[0]).all():
        return f"{text}, still"
    if flat.any() and not flat[0]:
        return f"{text}, and {shape(own.boxes[flat][0])} in frame {own.frames[flat][0]}"
    even = np.allclose(steps, steps[0], atol=1e-3) and np.allclose(*sizes(own.boxes[[0, -1]]))
    if even and steps.any():
        return f"{text}, moving {vector(steps[0])} a frame"
    return f"{text}, and by frame {own.frames[-1]} {shape(own.boxes[-1])}"


def _rows(sequence: Sequence, frame: int) -> range:
    return range(*np.searchsorted(sequence.frames, [frame, frame + 1]))


def _detection(scene: Sequence, identity: int, frame: int) -> str:
    for row in _rows(scene, frame):
        if scene.ids[row] == identity:
            return "seen" if scene.scores is None else _score(scene.scores[row])
    return "-"


def _score(score: float) -> str:
    return f"{score:.2f}" if round(score, 2) == score else f"{score:.4f}"


def _tracks(run: Run, frame: int) -> str:
    words = []
    for row in (rows := _rows(run.tracks, frame))[:_MOST_TRACKS]:
        taken = run.rows[row]
        on = "" if taken == NO_ROW else f":{object_name(run.detections.ids[taken])}"
        word = f"{run.tracks.ids[row]}{on}"
        words.append(word if run.reported[row] else f"({word})")
    return " ".join(words) + " ..." * (len(rows) > _MOST_TRACKS) or "-"
