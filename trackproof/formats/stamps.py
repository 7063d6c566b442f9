"""Time stamps in a table: their unit, a time for each frame, and pairing two tables by them."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from typing import Any

import numpy as np

from trackproof.core.arrays import Floats, Ints
from trackproof.core.errors import InputError
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.formats.format import Provenance
from trackproof.formats.tables.headers import counts_per_second
from trackproof.formats.tables.table import Table

# A clock that counts from 1970 or 1980 gives its unit away by its size.
_EPOCH_UNITS = ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3))
# A step of so many units may as well be milliseconds of video as seconds of radar.
_DOUBTFUL_STEP = 5
# Spreadsheets keep a duration in days, and a date as days since 1900.
_DAYS = 30_000, 60_000
_MOST_UNLABELLED = 0.1
_EXAMPLES = "a time such as 1.5, 0:00:01.5 or 2024-05-01 10:00:01.5"


def seconds_in(table: Table, column: int, frames: Ints | None = None) -> Floats:
    """Each row's time, from numbers, dates with times (ISO 8601) or ``h:mm:ss.fff``."""
    if ":" in table.word(column, 0):
        texts, which = table.texts(column, np.arange(len(table)))
        seconds = np.array([_clock(text) for text in texts])[which]
        table.require(np.isfinite(seconds), column, np.arange(len(table)), "time", _EXAMPLES)
        return seconds
    stamps, name = table.numbers(column, "time"), table.header[column]
    units = (unit for size, unit in _EPOCH_UNITS if abs(stamps[0]) >= size)
    if unit := counts_per_second(name) or next(units, None):
        return stamps / unit
    steps = len(np.unique(stamps)) - 1 if frames is None else np.ptp(frames)
    are_days = 0 < np.ptp(stamps) < steps / (1000 if _DAYS[0] < stamps[0] < _DAYS[1] else 10_000)
    if are_days or (steps and np.ptp(stamps) >= _DOUBTFUL_STEP * steps):
        raise InputError(
            f"{table.origin}: {name!r} grows by {np.ptp(stamps) / steps:.4g} a frame, in no stated "
            "unit; name that column time_s, time_ms, time_us or time_ns (or write dates as dates)"
        )
    return stamps


def _clock(text: str) -> float:
    with suppress(ValueError):
        parts = map(float, text.removeprefix("0 days ").split(":"))
        return reduce(lambda total, part: 60 * total + part, parts)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return math.nan


def frames_by_time(seconds: Floats) -> Ints:
    """A frame for each distinct time, counted from 1."""
    return np.unique(seconds, return_inverse=True)[1] + 1


def frame_times(table: Table, column: int, frames: Ints, first: int, length: int) -> dict[str, Any]:
    """``times`` and ``frame_rate``. A frame has its earliest row's time; empty ones lie between."""
    seconds = seconds_in(table, column, frames)
    order = np.lexsort((seconds, frames))
    rows = order[np.flatnonzero(np.diff(frames[order], prepend=-1))]
    if len(rows) < 2 or length > MAX_STEPS:
        return {}
    known, stamps = frames[rows] - first, seconds[rows]
    if (stuck := np.diff(stamps) <= 0).any():
        row = int(rows[1:][stuck][0])
        raise table.error(
            row,
            f"frame {frames[row]} is no later than the frame before; correct the column "
            f"{table.header[column]!r}, or pass --frame-rate to have it passed over",
        )
    usual = float(np.median(np.diff(stamps) / np.diff(known)))
    steps = np.arange(length)
    beyond = steps - np.clip(steps, known[0], known[-1])
    # Seconds since 1970 keep few digits of a step, and trackers round 29.99997 down.
    rate = float(f"{1 / usual:.5g}")
    return {"times": np.interp(steps, known, stamps) + usual * beyond, "frame_rate": rate}


def nearest_stamps(stamps: Floats, wanted: Floats) -> Ints:
    """For each wanted time, the index of the nearest of the sorted ``stamps``."""
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, wanted)


def by_time(truth: Sequence, other: Sequence, source: Provenance) -> tuple[Sequence, Sequence]:
    """Give the same frame numbers to a pair of which one or both have only times."""
    if truth.times is not None and other.times is not None:
        return _on_one_clock(truth, truth.times, other, other.times, source.first_place)
    steps = np.diff(next((each for each in (truth.times, other.times) if each is not None), [0]))
    is_even = len(steps) == 0 or steps.max() < 1.5 * np.median(steps)
    if not is_even or (source.by_time and other.length != truth.length):
        raise InputError(
            f"{source.first_place}: one file has only times and the other only frames, and which "
            "time is which frame is not plain; give both a frame column, or both times"
        )
    shift = truth.first_frame - other.first_frame if source.by_time else 0
    return truth, other.replace(frames=other.frames + shift, first_frame=other.first_frame + shift)


def _on_one_clock(
    truth: Sequence, ours: Floats, other: Sequence, theirs: Floats, place: str
) -> tuple[Sequence, Sequence]:
    nearest = nearest_stamps(ours, theirs)
    step = min(np.median(np.diff(each)) if len(each) > 1 else math.inf for each in (ours, theirs))
    added = theirs[np.abs(ours[nearest] - theirs) > min(step / 4, 0.25)]
    times = np.union1d(ours, added)
    crowded = (np.diff(nearest_stamps(times, theirs)) == 0).any()
    if len(added) > max(_MOST_UNLABELLED * len(theirs), len(theirs) > 2) or crowded:
        raise InputError(
            f"{place}: {len(added):,} of these {len(theirs):,} time stamps ({theirs[0]:.3f} s to "
            f"{theirs[-1]:.3f} s) are not the truth's ({ours[0]:.3f} s to {ours[-1]:.3f} s); keep "
            "the rows at the truth's times, or give both files a frame column"
        )

    def retimed(sequence: Sequence, own: Floats) -> Sequence:
        frames = nearest_stamps(times, own)[sequence.frames - sequence.first_frame]
        columns = sequence.frame_columns(nearest_stamps(own, times)) | {"times": times}
        if len(own) < len(times):
            columns["warps"] = None
        first = truth.first_frame
        return sequence.replace(
            frames=frames + first, first_frame=first, length=len(times), **columns
        )

    return retimed(truth, ours), retimed(other, theirs)
