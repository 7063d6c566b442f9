"""The frames that count: those that the user chose, and that both sides of a pair looked at.

A file has no row for a frame in which nothing was there, nor for one that nobody looked at. Only
its pattern of frames tells which is meant.
"""

import logging

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.columns import FRAME_COLUMNS, WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.sequence import MAX_STEPS, Sequence
from trackproof.formats.fitting import rows_by_frame
from trackproof.formats.format import Provenance, Role
from trackproof.formats.options import ALL, FIRST_HALF, LABELLED, SECOND_HALF, read_options

Pair = tuple[Sequence, Sequence]

_notices = logging.getLogger("trackproof")
# Fewer steps than this may be alike by chance.
_MIN_STEPS = 6
_MIN_STRETCH = 10
# So many objects do not vanish in one frame. Fewer may, so then the stretch must be long.
_CROWD, _LONG = 3, 0.2


def chosen(sequence: Sequence, source: Provenance | None = None) -> Sequence:
    """A sequence that is read alone, in the frames and at the rate that the user gave."""
    (sequence,) = _in_range([sequence], source is None or source.from_file)
    return sequence


def over_same_frames(
    truth: Sequence, other: Sequence, sources: tuple[Provenance, Provenance], role: Role, own: range
) -> Pair:
    """A pair with no rows in the frames that do not count. ``own`` is the span of ``other``."""
    choice = read_options().frames
    word = choice.word if choice else ""
    if choice is not None and word not in (ALL, LABELLED):
        truth, other = _in_range([truth, other], sources[0].from_file)
    if word == ALL or not (len(truth) and len(other)):
        return _at_rate(truth), _at_rate(other)
    if (frames := sampled_frames(truth, irregular=sources[0].is_foreign)) is not None:
        other = _only(other, frames, f"The truth of {truth.name} labels")
    if (frames := sampled_frames(other)) is not None and not np.isin(truth.frames, frames).all():
        if role is Role.RESULTS and sources[1].is_foreign and choice is None:
            raise InputError(
                f"{sources[1].first_place}: the results have only {_every(frames)}, but the truth "
                f"has others too; pass --frames {frames[0]}-/{_step(frames)} to score those alone, "
                "or --frames all to count the others as missed"
            )
        truth = _only(truth, frames, f"The {role} of {truth.name} have")
    if word == LABELLED:
        start, stop = int(truth.frames[0]), int(truth.frames[-1]) + 1
        other = other.select(np.isin(other.frames, truth.frames))
        truth, other = truth.clip(start, stop), other.clip(start, stop)
    elif choice is None and len(truth) and len(other):
        _refuse_partial(truth, other, sources, role, own)
    return _at_rate(truth), _at_rate(other)


def _refuse_partial(
    truth: Sequence, other: Sequence, sources: tuple[Provenance, Provenance], role: Role, own: range
) -> None:
    if sources[0].is_foreign and (stretch := _unseen(truth.frames, other.frames)):
        raise InputError(
            f"{sources[0].last_place}: the truth has no row in frames {stretch[0]} to "
            f"{stretch[-1]}, where the {role} go on; pass --frames labelled if nobody labelled "
            "those, or --frames all if there really is nothing in them"
        )
    last = int(truth.frames[-1])
    is_cut = sources[0].is_foreign and not sources[0].is_bounded and other.frames[-1] > last + 1
    if is_cut and rows_by_frame(truth.frames)[1][-1] >= _CROWD:
        _notices.warning(
            "The truth of %s breaks off after frame %d, and later %s count as false; pass "
            "--frames labelled if nobody labelled the rest.",
            *(truth.name, last, role),
        )
    wanted = np.ones(len(truth), bool) if truth.ignored is None else ~truth.ignored
    if truth.classes is not None and other.classes is not None and other.class_names:
        wanted &= np.isin(truth.classes, other.classes)
    stretch = _unseen(other.frames, truth.frames[wanted], ends_only=True)
    if stretch and (sources[1].is_foreign or stretch[-1] not in own or stretch[0] not in own):
        message = (
            f"{sources[1].last_place}: the {role} have no row in frames {stretch[0]} to "
            f"{stretch[-1]}, where the truth goes on"
        )
        if len(stretch) < _LONG * truth.length:
            _notices.warning("%s; its objects there count as missed.", message)
            return
        word = FIRST_HALF if stretch[0] > other.frames[0] else SECOND_HALF
        raise InputError(
            f"{message}; pass --frames {other.frames[0]}-{other.frames[-1]} to use only the frames "
            f"that they have ({word} for that half of each sequence), or --frames all to count "
            "the rest as missed"
        )


def _unseen(frames: Ints, witness: Ints, ends_only: bool = False) -> range | None:
    """The first long stretch at which ``frames`` break off while ``witness`` is as busy as ever."""
    present, counts = rows_by_frame(frames)
    theirs, their_counts = rows_by_frame(witness)
    # Stretch k lies before present[k], and the last one after them all.
    starts = np.append(0, np.searchsorted(theirs, present, "right"))
    stops = np.append(np.searchsorted(theirs, present), len(theirs))
    lengths = stops - starts
    if lengths.max() < _MIN_STRETCH or len(present) < 2:
        return None
    rows = np.diff(np.append(0, their_counts.cumsum())[[starts, stops]], axis=0)[0]
    usual = (len(witness) - rows.sum()) / len(present)
    edge = np.minimum(np.append(counts[0], counts), np.append(counts, counts[-1]))
    at_an_end = np.isin(np.arange(len(edge)), [0, len(present)])
    is_long = at_an_end & (lengths >= _LONG * len(theirs))
    if ends_only:
        # A tracker loses a lone object for good, and a poor one finds nothing for long.
        is_long &= (edge > 1) & (lengths[1:-1].sum() < _LONG * len(present))
        is_long[0] = False
    unseen = (lengths >= _MIN_STRETCH) & (2 * rows >= usual * lengths) & (usual > 0)
    unseen &= (2 * edge >= np.median(counts)) & ((edge >= _CROWD) | is_long)
    for stretch in np.flatnonzero(unseen & (at_an_end | (not ends_only))):
        return range(theirs[starts[stretch]], theirs[stops[stretch] - 1] + 1)
    return None


def sampled_frames(sequence: Sequence, irregular: bool = False) -> Ints | None:
    """The frames that were looked at, if only one in so many was; otherwise None.

    Args:
        irregular: The steps may be of any length, as between key frames. Only truth can tell
            that, since a poor detector leaves the same pattern.
    """
    choice, present = read_options().frames, rows_by_frame(sequence.frames)[0]
    steps = np.diff(present)
    if len(steps) == 0 or (choice and choice.word == ALL):
        return None
    step = int(np.gcd.reduce(steps))
    if choice and choice.step > 1 and step % choice.step == 0:
        step = step if len(steps) >= _MIN_STEPS and np.median(steps) == step else choice.step
    elif len(steps) < _MIN_STEPS or (usual := np.median(steps)) < 2:
        return None
    elif step != usual:
        # One frame a second of 29.97 is 30 frames on, and now and then 29.
        is_even = usual > 3 and np.ptp(steps) <= 1
        return present if is_even or (irregular and np.mean(steps > 1) > 0.9) else None
    first, stop = sequence.first_frame, sequence.first_frame + sequence.length
    if (stop - first) // step > MAX_STEPS:
        return present
    return np.arange(first + (present[0] - first) % step, stop, step)


def closed_up(sequence: Sequence, frames: Ints) -> Sequence:
    """Only ``frames``, numbered one after another, with the time and camera motion between them."""
    steps = frames - sequence.first_frame
    changes = sequence.frame_columns(steps)
    changes["frame_rate"] = sequence.frame_rate and sequence.frame_rate / _step(frames)
    if np.ptp(np.diff(frames)) and (stamps := sequence.time_stamps) is not None:
        changes["times"] = stamps[steps]
    if sequence.warps is not None:
        warps = np.concatenate([sequence.warps, np.tile([0, 0, 1], (sequence.length, 1, 1))], 1)
        joined, spans = np.tile(np.eye(3), (len(steps), 1, 1)), np.diff(steps, prepend=steps[0])
        for back in range(spans.max()):
            joined[spans > back] = joined[spans > back] @ warps[steps[spans > back] - back]
        changes["warps"] = joined[:, :2]
    kept = np.isin(sequence.frames, frames)
    numbers = np.searchsorted(frames, sequence.frames[kept]) + sequence.first_frame
    return sequence.select(kept, frames=numbers, length=len(frames), **changes)


def closed_up_pair(truth: Sequence, detections: Sequence) -> tuple[Pair, Ints | None]:
    """A pair without the frames that nobody looked at, and the numbers of those that are left."""
    frames = sampled_frames(detections)
    if frames is None or not np.isin(truth.frames, frames).all():
        frames = sampled_frames(truth, irregular=True)
    if frames is None or not np.isin(detections.frames, frames).all():
        return (truth, detections), None
    return (closed_up(truth, frames), closed_up(detections, frames)), frames


def spread_out(closed: Sequence, frames: Ints, like: Sequence) -> Sequence:
    """Undo ``closed_up`` for rows that were made from its result."""
    framing = dict(WITHOUT_FRAME_COLUMNS) | like.columns(closed.columns(FRAME_COLUMNS))
    numbers = frames[closed.frames - closed.first_frame]
    return closed.replace(frames=numbers, length=like.length, frame_rate=like.frame_rate, **framing)


def in_listed_frames(other: Sequence, listed: tuple[int, ...], name: str) -> Sequence:
    """Only the rows in the frames that the truth says it labels."""
    if (kept := np.isin(other.frames, listed)).all():
        return other
    _notices.warning("The truth of %s lists %d frames; the others are left out.", name, len(listed))
    return other.select(kept)


def _only(sequence: Sequence, frames: Ints, subject: str) -> Sequence:
    if (kept := np.isin(sequence.frames, frames)).all():
        return sequence
    _notices.warning("%s only %s, so the others are left out.", subject, _every(frames))
    return sequence.select(kept)


def _step(frames: Ints) -> int:
    return round(float(np.median(np.diff(frames))))


def _every(frames: Ints) -> str:
    return f"one frame in {_step(frames)}"


def half(sequence: Sequence, word: str) -> tuple[int, int]:
    """ByteTrack and CenterTrack train on the first ``n // 2 + 1`` of ``n`` frames."""
    start, stop = min(sequence.first_frame, 1), sequence.first_frame + sequence.length
    middle = start + (stop - start) // 2 + 1
    return (start, middle) if word == FIRST_HALF else (middle, stop)


def window(sequence: Sequence, is_whole: bool) -> tuple[int, int]:
    """Where the chosen frames start and stop. What was read before has been halved already."""
    choice, start = read_options().frames, sequence.first_frame
    stop = start + sequence.length
    assert choice is not None
    if choice.word == SECOND_HALF or (choice.word == FIRST_HALF and is_whole):
        return half(sequence, choice.word)
    first = start if choice.first is None else choice.first
    return first, stop if choice.last is None else choice.last + 1


def _in_range(sequences: list[Sequence], is_whole: bool) -> list[Sequence]:
    if (choice := read_options().frames) is not None and (leader := sequences[0]).length:
        start, stop = window(leader, is_whole)
        if start >= leader.first_frame + leader.length or stop <= leader.first_frame:
            raise InputError(
                f"--frames {choice} leaves nothing of {leader.name}, which has frames "
                f"{leader.first_frame} to {leader.first_frame + leader.length - 1}; choose other "
                "frames, or other --sequences"
            )
        sequences = [each.clip(start, stop) for each in sequences]
        if choice.step > 1:
            sequences = [
                each.select((each.frames - start) % choice.step == 0) for each in sequences
            ]
    return list(map(_at_rate, sequences))


def _at_rate(sequence: Sequence) -> Sequence:
    rate = read_options().frame_rate
    if rate is None or (sequence.frame_rate == rate and sequence.times is None):
        return sequence
    return sequence.replace(frame_rate=rate, times=None)
