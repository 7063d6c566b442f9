"""A few bytes that a child and its supervisor share, which still speak when the child cannot."""

import mmap
from pathlib import Path

BEATS, STEP, EXCUSES = range(3)
_NUMBER_BYTES = 3 * 8
_SIZE = 4096


class SharedPage:
    """Counters, and a note of where a slow step is.

    Attributes:
        numbers: ``BEATS`` grows with each step, ``STEP`` is its index, and ``EXCUSES`` grows while
            the step is importing or compiling.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if create:
            path.write_bytes(bytes(_SIZE))
        with path.open("r+b") as file:
            self._map = mmap.mmap(file.fileno(), _SIZE)
        self.numbers = memoryview(self._map)[:_NUMBER_BYTES].cast("q")

    @property
    def note(self) -> str:
        return self._map[_NUMBER_BYTES:].rstrip(b"\0").decode(errors="replace")

    @note.setter
    def note(self, text: str) -> None:
        room = _SIZE - _NUMBER_BYTES
        self._map[_NUMBER_BYTES:] = text.encode(errors="replace")[-room:].ljust(room, b"\0")

    def close(self) -> None:
        self.numbers.release()
        self._map.close()
