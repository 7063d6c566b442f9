"""What the user says about their files, which holds for every reader until its block ends."""

import dataclasses
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from trackproof.core.errors import InputError

ALL, LABELLED, FIRST_HALF, SECOND_HALF = _WORDS = ("all", "labelled", "first-half", "second-half")
CAMERA, Z_UP = "camera", "z-up"
AXES = (CAMERA, Z_UP, "z-up-bottom")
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
    image_size: tuple[int, int] | None = None
    axes: str | None = None
    map_class: tuple[tuple[str, str], ...] = ()
    poses: Path | None = None
    offset: int | None = None
    image_boxes: bool = False

    def keywords(self) -> dict[str, Any]:
        """Those of ``reading`` that say the same, as plain values."""
        plain = {
            "frames": str(self.frames or ""),
            "frame_rate": self.frame_rate,
            "image_size": "x".join(map(str, self.image_size or ())),
            "axes": self.axes,
            "map_class": ",".join(map("=".join, self.map_class)),
            "poses": str(self.poses or ""),
            "offset": self.offset,
        }
        return {name: value for name, value in plain.items() if value not in (None, "")}

    def arguments(self) -> list[str]:
        """The words that say the same on a command line, unquoted."""
        pairs = self.keywords().items()
        return [word for name, x in pairs for word in (f"--{name.replace('_', '-')}", str(x))]


_NONE_GIVEN = ReadOptions()
_current = ContextVar("read_options", default=_NONE_GIVEN)


def read_options() -> ReadOptions:
    return _current.get()


@contextmanager
def reading(
    *,
    frames: str | range | None = None,
    frame_rate: float | None = None,
    image_size: str | tuple[int, int] | None = None,
    axes: str | None = None,
    map_class: Mapping[Any, Any] | Iterable[str] | None = None,
    poses: str | os.PathLike[str] | None = None,
    offset: int | None = None,
    **more: Any,
) -> Iterator[None]:
    """Say how files are to be read, by any call in the ``with`` block.

    Args:
        frames: Only these, in the truth's numbering: ``"1-200"``, ``"301-"``, ``"1-/5"`` for every
            fifth, or a ``range``. ``"labelled"`` is the frames in which the truth has a row.
            ``"first-half"`` and ``"second-half"`` are ByteTrack's split of each sequence.
            ``"all"`` says that a frame with no row really is empty.
        frame_rate: Frames a second, in place of what the files state or their format implies.
        image_size: Width and height in pixels, as a pair or ``"1920x1080"``.
        axes: Those of a table's cuboids: ``"camera"``, ``"z-up"`` (x, y, z is the centre) or
            ``"z-up-bottom"`` (it is the centre of the bottom face).
        map_class: Classes to rename, as ``{"van": "car", 0: "person"}`` or ``"van=car,0=person"``.
            A name is changed in every file, and a number in all but the truth.
        poses: The sensor's poses: a file, or a folder with one for each sequence.
        offset: Added to the frame numbers of what is paired with truth, where a call names none.
    """
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise InputError(f"the frame rate must be a number above 0, not {frame_rate}")
    choice = None if frames is None else FrameChoice.parse(frames)
    if (axes := axes and axes.strip().lower().replace("_", "-")) not in (None, *AXES):
        raise InputError(f"there are no axes {axes!r}; give one of {', '.join(AXES)}")
    given = {"frames": choice, "frame_rate": frame_rate, "axes": axes, "offset": offset, **more}
    given["image_size"] = None if image_size is None else _size(image_size)
    given["map_class"] = _renamings(map_class) if map_class else None
    given["poses"] = None if poses is None else Path(poses)
    changes = {name: value for name, value in given.items() if value is not None}
    token = _current.set(dataclasses.replace(read_options(), **changes))
    try:
        yield
    finally:
        _current.reset(token)


def _size(given: Any) -> tuple[int, int]:
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    if found := re.fullmatch(
        r"\s*([1-9]\d{0,5})\s*[xX\N{MULTIPLICATION SIGN}*, ]\s*([1-9]\d{0,5})\s*", text
    ):
        return int(found[1]), int(found[2])
    raise InputError(
        f"the image size must be a width and a height such as 1920x1080, not {given!r}"
    )


def _renamings(given: Mapping[Any, Any] | Iterable[str]) -> tuple[tuple[str, str], ...]:
    if isinstance(given, Mapping):
        pairs = [(str(old), str(new)) for old, new in given.items()]
    else:
        words = ",".join([given] if isinstance(given, str) else given).split(",")
        pairs = [word.partition("=")[::2] for word in words]
    renamed: dict[str, str] = {}
    for old, new in ((old.strip().casefold(), new.strip()) for old, new in pairs):
        if not (old and new) or renamed.setdefault(old, new) != new:
            raise InputError(f"give the class {old!r} one new name, as in van=car,truck=car")
    return tuple(renamed.items())
