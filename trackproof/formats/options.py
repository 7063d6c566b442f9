"""What the user says about their files, which holds for every reader until its block ends."""

import dataclasses
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from trackproof.core.errors import InputError

ALL, LABELLED, FIRST_HALF, SECOND_HALF = _WORDS = ("all", "labelled", "first-half", "second-half")
_SPELLINGS = {"labeled": LABELLED, "train-half": FIRST_HALF, "val-half": SECOND_HALF}
_RANGE = re.compile(r"(\d{0,18})(?:[-:](\d{0,18}))?(?:[/:](\d{1,9}))?")


@dataclass(frozen=True)
class FrameChoice:
    """``--frames``: one of the words, or a range whose ends are included and may be open."""

    word: str = ""
    first: int | None = None
    last: int | None = None
    step: int = 1

    @classmethod
    def parse(cls, given: str | range) -> Self:
        if isinstance(given, range):
            given = f"{given.start}-{given.stop - 1}/{given.step}"
        text = re.sub(r"\s", "", str(given)).lower().replace("_", "-")
        if (word := _SPELLINGS.get(text, text)) in _WORDS:
            return cls(word)
        # A lone number might be the first frame, the last, or a step.
        if text and not text.isdecimal() and (found := _RANGE.fullmatch(text)):
            first, last, step = (int(part) if part else None for part in found.groups())
            if step != 0 and (last is None or (first or 0) <= last):
                return cls("", first, last, step or 1)
        raise InputError(
            f"cannot choose the frames {given!r}; give FIRST-LAST (such as 1-200 or 301-), "
            f"FIRST-LAST/STEP (1-/5 is every fifth), or one of {', '.join(_WORDS)}"
        )

    def __str__(self) -> str:
        ends = "-".join("" if end is None else str(end) for end in (self.first, self.last))
        return self.word or ends + f"/{self.step}" * (self.step > 1)


@dataclass(frozen=True)
class ReadOptions:
    """Each is explained under ``reading``.

    Attributes:
        image_boxes: KITTI's cuboids will not be used, so nothing in their columns is a fault.
    """

    frames: FrameChoice | None = None
    frame_rate: float | None = None
    image_boxes: bool = False

    def arguments(self) -> list[str]:
        """The words that say the same on a command line, unquoted."""
        typed = {"--frames": self.frames, "--frame-rate": self.frame_rate}
        return [word for flag, value in typed.items() if value for word in (flag, str(value))]


_NONE_GIVEN = ReadOptions()
_current = ContextVar("read_options", default=_NONE_GIVEN)


def read_options() -> ReadOptions:
    return _current.get()


@contextmanager
def reading(
    *, frames: str | range | None = None, frame_rate: float | None = None, **more: Any
) -> Iterator[None]:
    """Say how files are to be read, by any call in the ``with`` block.

    Args:
        frames: Only these, in the truth's numbering: ``"1-200"``, ``"301-"``, ``"1-/5"`` for every
            fifth, or a ``range``. ``"labelled"`` is the frames in which the truth has a row.
            ``"first-half"`` and ``"second-half"`` are ByteTrack's split of each sequence.
            ``"all"`` says that a frame with no row really is empty.
        frame_rate: Frames a second, in place of what the files state or their format implies.
    """
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise InputError(f"the frame rate must be a number above 0, not {frame_rate}")
    choice = None if frames is None else FrameChoice.parse(frames)
    given = {"frames": choice, "frame_rate": frame_rate, **more}
    changes = {name: value for name, value in given.items() if value is not None}
    token = _current.set(dataclasses.replace(read_options(), **changes))
    try:
        yield
    finally:
        _current.reset(token)
