"""Results or detections whose frames are numbered otherwise than the truth's."""

import numpy as np

from trackproof.core.columns import IMAGE_BOXES, WITHOUT_FRAME_COLUMNS
from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.sequence import Sequence
from trackproof.formats.alignment.sample import Sample
from trackproof.formats.format import Provenance, Role
from trackproof.formats.frames import half, rows_by_frame, window
from trackproof.formats.options import ALL, SECOND_HALF, read_options

_MIN_ROWS, _FAR = 10, 10
# Another numbering is believed if it makes rows this close to objects, and closer by this much.
_CLOSE, _CLOSER = 0.3, 0.15


def renumbered(sample: Sample, source: Provenance, role: Role) -> Sequence:
    """Give the truth's numbers to rows that count the chosen frames from 1; refuse other counts."""
    choice, truth, other = read_options().frames, sample.truth, sample.other
    if choice is not None and choice.word != ALL:
        start, stop = window(truth, False)
        if choice.step > 1 and _fits_stretched(sample, start, choice.step):
            frames = start + (other.frames - _origin(other)) * choice.step
            span = {"first_frame": int(frames[0]), "length": int(frames[-1] - frames[0]) + 1}
            return other.replace(frames=frames, frame_rate=None, **span, **WITHOUT_FRAME_COLUMNS)
        if start > truth.first_frame and (offset := _offset_into(truth, other, start, stop)):
            return shifted(other, offset)
    shift = _clear_shift(sample)
    _refuse_other_step(sample, source, role, shift or 0)
    if choice is None:
        _refuse_half(sample, source, role, shift)
    if shift is None:
        _refuse_other_start(sample, source, role)
        return other
    first, last = _origin(other) + shift, int(other.frames[-1]) + shift
    cause = f"the {role} fit the truth best if their frame {first - shift} is its frame {first}"
    if first > truth.first_frame:
        raise InputError(
            f"{source.first_place}: {cause}; pass --frames {first}-{last} --offset {shift} to "
            "score those frames alone, or --offset 0 if their numbers are right"
        )
    cause = f"the {role} fit the truth best if its frame {truth.first_frame} is their frame "
    raise _offset_needed(source, cause + str(truth.first_frame - shift), shift)


def shifted(sequence: Sequence, offset: int) -> Sequence:
    first = sequence.first_frame + offset
    return sequence.replace(frames=sequence.frames + offset, first_frame=first)


def _origin(sequence: Sequence) -> int:
    """A tracker reports nothing at first, so its count starts before its first row."""
    return min(int(sequence.frames[0]), 1)


def _offset_needed(source: Provenance, cause: str, shift: int) -> InputError:
    return InputError(
        f"{source.first_place}: {cause}; pass --offset {shift} to add {shift} to their frame "
        "numbers, or --offset 0 if these are right"
    )


def _has_scale(sequence: Sequence) -> bool:
    return sequence.geometry is not Geometry.POINT and len(sequence) >= _MIN_ROWS


def _clear_shift(sample: Sample) -> int | None:
    """Where one side is a clip of the other that counts from its own start, the offset."""
    truth, other = sample.truth, sample.other
    at_start = truth.first_frame - _origin(other)
    at_end = truth.span.stop - 1 - int(other.frames[-1])
    if max(abs(at_start), abs(at_end)) < 2 or not (_has_scale(truth) and _has_scale(other)):
        return None
    # The rows of the shorter side are laid along the longer.
    sign = 1 if at_start <= at_end else -1
    sample = sample if sign == 1 else Sample(other, truth)
    if (as_given := sample.closeness(sample.frames)) > 1 - _CLOSER:
        return None
    shift = sample.best_shift(sign * at_start, sign * at_end)
    if shift is None or abs(shift) < 2:
        return None
    gain = (closeness := sample.closeness(sample.frames + shift)) - as_given
    if not _is_crowd(sample.other):
        # One or two objects may well fit somewhere by chance.
        return sign * shift if closeness > 2 * _CLOSE and gain > 2 * _CLOSER else None
    # A crowd that mostly stands gains little, but no tracker lags by so many frames.
    is_far = abs(shift) >= _FAR and gain > _CLOSER / 3 and sample.shift_beats(shift, 0)
    return sign * shift if closeness > _CLOSE and (gain > _CLOSER or is_far) else None


def _is_crowd(sequence: Sequence) -> bool:
    return bool(np.median(rows_by_frame(sequence.frames)[1]) > 2)


def _fits_stretched(sample: Sample, start: int, step: int) -> bool:
    """Whether rows fit as the frames ``start``, ``start + step``, ... counted one after another."""
    whole, part, origin = sample.truth, sample.other, _origin(sample.other)
    if start + (int(part.frames[-1]) - origin - 1) * step >= whole.span.stop:
        return False
    frames = start + (sample.frames - origin) * step
    if not _has_scale(part):
        return sample.fits_better(frames, sample.frames)
    return sample.closeness(frames) > max(_CLOSE, sample.closeness(sample.frames) + _CLOSER)


def _stride(whole: Sequence, part: Sequence, rival: int) -> tuple[int, int] | None:
    """The start and step of the frames of ``whole`` that ``part`` counts one after another."""
    first = min(whole.first_frame, 1)
    count = int(part.frames[-1]) - _origin(part) + 1
    step = round((whole.span.stop - first) / count)
    if step < 2 or not _has_scale(part):
        return None
    sample = Sample(whole, part)
    steps = (sample.frames - _origin(part)) * step
    # Ultralytics' vid_stride takes the last frame of each step.
    start = max(first, first + step - 1, key=lambda start: sample.closeness(start + steps))
    if rival and sample.closeness(sample.frames + rival) >= sample.closeness(start + steps):
        return None
    return (start, step) if _fits_stretched(sample, start, step) else None


def _refuse_other_step(sample: Sample, source: Provenance, role: Role, shift: int) -> None:
    if found := _stride(sample.truth, sample.other, shift):
        raise InputError(
            f"{source.first_place}: the {role} seem to be of one frame in {found[1]}, numbered one "
            f"after another; pass --frames {found[0]}-/{found[1]} to score those frames, or "
            "--offset 0 if their numbers are right"
        )
    if found := _stride(sample.other, sample.truth, -shift):
        raise InputError(
            f"{source.first_place}: the truth seems to be of one in {found[1]} of these frames, "
            f"numbered one after another; give its rows the frames {found[0]}, {sum(found)}, ... "
            "as in the video, or pass --offset 0 if its numbers are right"
        )


def _is_second_half(whole: Sequence, part: Sequence, shift: int | None) -> bool:
    offset = _offset_into(whole, part, *half(whole, SECOND_HALF))
    if offset is None or shift is None:
        return offset is not None and (_is_crowd(part) or not _has_scale(part))
    # Other clips fit the second half better than the first too. A tracker may lag a little.
    return abs(shift - offset) <= 2


def _refuse_half(sample: Sample, source: Provenance, role: Role, shift: int | None) -> None:
    truth, other = sample.truth, sample.other
    if _is_second_half(truth, other, shift):
        raise InputError(
            f"{source.first_place}: the {role} are of the second half of {truth.name}, numbered "
            "from its start as in ByteTrack's gt_val_half.txt; pass --frames second-half"
        )
    if _is_second_half(other, truth, shift and -shift):
        raise InputError(
            f"{source.first_place}: the {role} are of all of {truth.name}, but the truth of its "
            "second half, numbered from its start; give the whole truth, and --frames second-half"
        )


def _offset_into(whole: Sequence, part: Sequence, start: int, stop: int) -> int | None:
    offset = start - min(_origin(part), whole.first_frame)
    if offset < _FAR or part.frames[-1] + offset > stop:
        return None
    if not (sample := Sample(whole, part)).shift_beats(offset, 0):
        return None
    # Some split a sequence one frame sooner than ByteTrack does.
    return offset - 1 if sample.shift_beats(offset - 1, offset) else offset


def _refuse_other_start(sample: Sample, source: Provenance, role: Role) -> None:
    """Refuse frames counted from 0 beside frames counted from 1, and frames that never meet."""
    truth, other, beats = sample.truth, sample.other, sample.shift_beats
    lowest, highest = int(other.frames[0]), int(other.frames[-1])
    first, last = truth.first_frame, truth.span.stop - 1
    # KITTI trackers often run one frame past the labels, so there that alone proves nothing.
    overruns = highest == last + 1 and (lowest == 1 or IMAGE_BOXES not in other.extras)

    def fits_best(shift: int) -> bool:
        # Boxes that are a little off, on objects that all go one way, fit any further shift too.
        return source.is_foreign and beats(shift, 0) and not beats(2 * shift, shift)

    if highest < first or lowest > last:
        from_start = first - min(lowest, 1)
        shift = from_start if highest + from_start <= last else first - lowest
        cause = f"the {role} have frames {lowest} to {highest}, but the truth {first} to {last}"
    elif lowest == 0 < first and (first == 1 or not beats(0, 1)):
        shift, cause = 1, f"the {role} are numbered from 0, but the truth from {first}"
    elif first == 0 < lowest and ((overruns and not beats(0, -1)) or fits_best(-1)):
        shift, cause = -1, f"the {role} seem to be numbered from 1, but the truth is from 0"
    elif first > 0 and highest < last and fits_best(1):
        shift, cause = 1, f"the {role} fit the truth one frame later, as if numbered from 0"
    else:
        return
    raise _offset_needed(source, cause, shift)
