"""Pairs of which one side has only some of the frames: those that count, or a refusal.

A file has no row for a frame in which nothing was there, nor for one that nobody looked at. Only
its pattern of frames tells which is meant.
"""

import logging

import numpy as np

from trackproof.core.arrays import Ints
from trackproof.core.errors import InputError
from trackproof.core.sequence import Sequence
from trackproof.formats.coverage import sampled_frames, usual_step
from trackproof.formats.format import Provenance, Role
from trackproof.formats.frames import Pair, at_rate, in_range, rows_by_frame
from trackproof.formats.options import ALL, FIRST_HALF, LABELLED, SECOND_HALF, read_options

_notices = logging.getLogger("trackproof")
_MIN_STRETCH = 10
# So many objects do not vanish in one frame. Fewer may, so then the stretch must be long.
_CROWD, _LONG = 3, 0.2


def over_same_frames(
    truth: Sequence, other: Sequence, sources: tuple[Provenance, Provenance], role: Role, own: range
) -> Pair:
    """A pair with no rows in the frames that do not count. ``own`` is the span of ``other``."""
    choice = read_options().frames
    word = choice.word if choice else ""
    if choice is not None and word not in (ALL, LABELLED):
        truth, other = in_range([truth, other], sources[0].from_file)
    if word == ALL or not (len(truth) and len(other)):
        return at_rate(truth), at_rate(other)
    if (frames := sampled_frames(truth, irregular=sources[0].is_foreign)) is not None:
        other = _only(other, frames, f"The truth of {truth.name} labels")
    if (frames := sampled_frames(other)) is not None and not np.isin(truth.frames, frames).all():
        if role is Role.RESULTS and sources[1].is_foreign and choice is None:
            raise InputError(
                f"{sources[1].first_place}: the results have only {_every(frames)}, but the truth "
                f"has others too; pass --frames {frames[0]}-/{usual_step(frames)} to score those "
                "alone, or --frames all to count the others as missed"
            )
        truth = _only(truth, frames, f"The {role} of {truth.name} have")
    if word == LABELLED:
        start, stop = int(truth.frames[0]), int(truth.frames[-1]) + 1
        other = other.select(np.isin(other.frames, truth.frames))
        truth, other = truth.clip(start, stop), other.clip(start, stop)
    elif choice is None and len(truth) and len(other):
        _refuse_partial(truth, other, sources, role, own)
    return at_rate(truth), at_rate(other)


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
    wanted = truth.considered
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


def _every(frames: Ints) -> str:
    return f"one frame in {usual_step(frames)}"


def refuse_stray_frames(truth: Sequence, other: Sequence, source: Provenance, role: Role) -> None:
    """Refuse rows outside a truth whose frames are stated, unless the user chose the frames."""
    if (choice := read_options().frames) is not None and choice.word in ("", LABELLED):
        return
    first, last = truth.first_frame, truth.span.stop - 1
    for place, frame in (
        (source.first_place, other.frames[0]),
        (source.last_place, other.frames[-1]),
    ):
        if not first <= frame <= last:
            raise InputError(
                f"{place}: this row falls in frame {frame}, but {truth.name} has frames {first} to "
                f"{last}; are these the {role} of another sequence, or numbered otherwise (see "
                f"--offset)? If only a part was labelled, pass --frames {first}-{last}"
            )
