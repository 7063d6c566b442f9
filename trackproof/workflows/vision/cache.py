"""What was computed from footage, stored a chunk of frames at a time so that a run resumes."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trackproof.core.storage import atomic_path, stamped, unstamped

DEFAULT_CACHE = "trackproof-cache"
CHUNK_FRAMES = 32
_KIND, _VERSION = "vision-cache", 1

Columns: TypeAlias = dict[str, NDArray[Any]]


class Chunk(NamedTuple):
    """``facts`` has the number of ``frames``: fewer than ``CHUNK_FRAMES`` in the last chunk."""

    facts: dict[str, Any]
    columns: Columns


class Shelf:
    """The chunks of one product of one sequence. ``key`` is everything that they depend on."""

    def __init__(self, cache: Path, product: str, key: Mapping[str, Any]) -> None:
        text = json.dumps([_VERSION, CHUNK_FRAMES, key], sort_keys=True)
        self._folder = cache / product / hashlib.sha256(text.encode()).hexdigest()[:24]

    def read(self, number: int) -> Chunk | None:
        """None if it is missing or damaged, and so to be computed again."""
        path = self._path(number)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                columns = dict(archive)
            header = json.loads(columns.pop("header").tobytes())
            return Chunk(unstamped(_KIND, _VERSION, header, path), columns)
        except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, number: int, chunk: Chunk) -> None:
        header = json.dumps(stamped(_KIND, _VERSION, chunk.facts)).encode()
        arrays: dict[str, Any] = {"header": np.frombuffer(header, np.uint8), **chunk.columns}
        with atomic_path(self._path(number)) as scratch:
            np.savez(scratch, **arrays)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:06}.npz"


def content_digest(files: Iterable[Path]) -> str:
    """A hash of the files' bytes, in order, whatever their names and dates."""
    hashed = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashed.update(hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()
