"""Writing files so that a kill or a full disk never leaves half of one."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError

MAX_JSON_BYTES = 2**30


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Give a scratch path beside ``path``, which takes its place if the block succeeds."""
    if path.exists() and not path.is_file() and not path.is_dir():
        # A device or pipe, such as /dev/null, must be written to and not replaced.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def stamped(kind: str, version: int, content: Mapping[str, Any]) -> dict[str, Any]:
    """Head a stored document with what it is and the version of its format."""
    return {"format": f"trackproof-{kind}", "version": version, **content}


def unstamped(kind: str, version: int, document: Any, source: Path) -> dict[str, Any]:
    """The content of a stored document, which must be of this kind and not of a later version."""
    if not isinstance(document, dict) or document.get("format") != f"trackproof-{kind}":
        raise InputError(f"{source} is not a trackproof {kind} file")
    if document.get("version") not in range(1, version + 1):
        raise InputError(
            f"{source} has format version {document.get('version')!r}, and this trackproof reads "
            f"up to {version}; upgrade trackproof"
        )
    return {key: value for key, value in document.items() if key not in ("format", "version")}


def write_json(path: Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(stamped(kind, version, content), allow_nan=False) + "\n")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    content = read_at_most(path, MAX_JSON_BYTES)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    return unstamped(kind, version, document, path)


def read_at_most(path: Path, most: int, refusal: str = "") -> bytes:
    """All of a file or a pipe. Past ``most`` bytes it is refused, with ``refusal`` if given."""
    refusal = refusal or f"{path} is over the limit of {most >> 20:,} MiB; is it the right file?"
    if path.stat().st_size > most:
        raise InputError(refusal)
    if path.is_file():
        return path.read_bytes()
    chunks, size = [], 0
    with path.open("rb") as pipe:
        while chunk := pipe.read(2**20):
            if (size := size + len(chunk)) > most:
                raise InputError(refusal)
            chunks.append(chunk)
    return b"".join(chunks)
