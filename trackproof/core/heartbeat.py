"""How a process says which step it is in: a few bytes that it shares with its supervisor.

They still speak when the process cannot. Where there is no supervisor, no one listens.
"""

import mmap
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

HANG_SECONDS = 10.0
NO_STEP = -1
# The environment variable that lists the optional work in which earlier children were lost.
GIVEN_UP = "TRACKPROOF_GIVEN_UP"

BLOCKS, STEP, LIMIT, SCALE, EXCUSES, OPTIONAL = range(6)
_NUMBER_BYTES, _PAGE_BYTES = 6 * 8, 4096


class Heartbeat:
    """The shared bytes: some numbers, and a note of where a slow step is."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            self._map = mmap.mmap(-1, _PAGE_BYTES)
        else:
            with path.open("a+b") as file:
                file.truncate(_PAGE_BYTES)
                self._map = mmap.mmap(file.fileno(), _PAGE_BYTES)
        self.numbers: Any = memoryview(self._map)[:_NUMBER_BYTES].cast("d")

    @property
    def place(self) -> tuple[float, float] | None:
        """Changes with each step. None while no block is watched."""
        return (self.numbers[BLOCKS], self.numbers[STEP]) if self.numbers[LIMIT] else None

    @property
    def step(self) -> int | None:
        return None if self.place is None else int(self.numbers[STEP])

    @property
    def note(self) -> str:
        return self._map[_NUMBER_BYTES:].rstrip(b"\0").decode(errors="replace")

    @note.setter
    def note(self, text: str) -> None:
        room = _PAGE_BYTES - _NUMBER_BYTES
        self._map[_NUMBER_BYTES:] = text.encode(errors="replace")[:room].ljust(room, b"\0")

    def close(self) -> None:
        self.numbers.release()
        self._map.close()


_heartbeat = Heartbeat()


@contextmanager
def watched(seconds: float | None = None, scale: float = 1.0) -> Iterator[Callable[[int], None]]:
    """In a supervised child, a step of this block hangs after ``seconds * scale``.

    The block is given a function to call with the index of each step as it begins. ``scale`` is
    for work that is larger than an ordinary step. The seconds are by default the outer block's.
    """
    numbers = _heartbeat.numbers
    outer = numbers[STEP], numbers[LIMIT], numbers[SCALE]
    numbers[BLOCKS] += 1
    numbers[STEP], numbers[SCALE], numbers[LIMIT] = NO_STEP, scale, seconds or outer[1]
    try:
        yield partial(numbers.__setitem__, STEP)
    finally:
        numbers[BLOCKS] += 1
        numbers[STEP], numbers[LIMIT], numbers[SCALE] = outer


@contextmanager
def optional_work(name: str) -> Iterator[bool]:
    """If a child is lost in this block, its call is repeated, and the block is then given False."""
    token = zlib.crc32(name.encode()) + 1
    outer, _heartbeat.numbers[OPTIONAL] = _heartbeat.numbers[OPTIONAL], token
    try:
        yield str(token) not in os.environ.get(GIVEN_UP, "").split()
    finally:
        _heartbeat.numbers[OPTIONAL] = outer


def share(path: Path) -> Heartbeat:
    """From now on, beat where the supervisor listens."""
    global _heartbeat
    _heartbeat = Heartbeat(path)
    return _heartbeat
