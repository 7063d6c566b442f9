"""The store: every file that trackproof writes for its user goes through here.

One rule says what may be replaced: a file of the same kind that trackproof wrote, and that nobody
has edited since. A kill or a full disk never leaves half of a file.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from trackproof.core.errors import InputError, refusing

MAX_JSON_BYTES = 2**30
_STAMP = ("format", "version", "seal")
_SEAL = re.compile(rb"^.*trackproof replaces this file only while it is unedited: (\w+).*\n?", re.M)


class FileKind(NamedTuple):
    """A kind of file that trackproof writes.

    Attributes:
        noun: What a message calls it, such as "a page".
        is_ours: Whether the file at a path is of this kind, and as trackproof left it.
    """

    noun: str
    is_ours: Callable[[Path], bool]


def require_replaceable(path: Path, kind: FileKind, content: bytes | None = None) -> None:
    """Refuse a path at which writing would lose something. Ask before long work, too.

    Nothing is lost with an empty file, or with one that has this ``content`` already.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder, where {kind.noun} is to be written; name a file")
    if blocking := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(f"{blocking} is a file, where a folder is needed; write elsewhere")
    if not path.is_file() or not (size := path.stat().st_size):
        return
    if content is not None and size == len(content) and path.read_bytes() == content:
        return
    if not kind.is_ours(path):
        raise InputError(
            f"{path} is there already, and is not {kind.noun} as trackproof wrote it; move it, or "
            "write elsewhere"
        )


def write_files(files: Mapping[Path, tuple[FileKind, bytes]]) -> None:
    """Write all of the files or, if one may not be replaced or the disk fills, none."""
    for path, (kind, content) in files.items():
        require_replaceable(path, kind, content)
    with ExitStack() as staged:
        for path, (_, content) in files.items():
            staged.enter_context(atomic_path(path)).write_bytes(content)


def sealed(text: str, comment: str = "# {}") -> str:
    """``text`` and a last line, a comment, with the digest by which an edit will show."""
    text = text.removesuffix("\n") + "\n"
    seal = f"trackproof replaces this file only while it is unedited: {_digest(text.encode())}"
    return f"{text}{comment.format(seal)}\n"


def sealed_toml(noun: str, kind: str) -> FileKind:
    """People tune such files by hand, so one without a seal counts as edited."""
    return starting_with(noun, f'format = "{stamped(kind, 0, {})["format"]}"', needs_seal=True)


def starting_with(noun: str, start: str, needs_seal: bool = False) -> FileKind:
    """Text that is known by how it begins, and by its seal if it has one."""

    def is_ours(path: Path) -> bool:
        # Git may have changed the line ends.
        with path.open("rb") as file:
            if not file.read(2 * len(start)).replace(b"\r\n", b"\n").startswith(start.encode()):
                return False
        content = path.read_bytes().replace(b"\r\n", b"\n")
        if (seal := _SEAL.search(content)) is None:
            return not needs_seal
        return _digest(content[: seal.start()] + content[seal.end() :]) == seal[1].decode()

    return FileKind(noun, is_ours)


def stored_json(kind: str, version: int) -> FileKind:
    """Known by its stamp, and by its ``seal`` if it has one, however it has been laid out."""

    def is_ours(path: Path) -> bool:
        try:
            unstamped(kind, version, document := _parsed_json(path), path)
        except InputError:
            return False
        return document.pop("seal", None) in (None, _seal_of(document))

    return FileKind(f"a {kind} file", is_ours)


def _seal_of(document: dict[str, Any]) -> str:
    return _digest(json.dumps(document, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Give a scratch path beside ``path``, which takes its place if the block succeeds.

    This alone replaces anything: it is for caches, and for after ``require_replaceable``.
    """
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
    return {key: value for key, value in document.items() if key not in _STAMP}


def write_json(path: Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    # As it will be read: with lists for tuples, and text for every key.
    document = json.loads(json.dumps(stamped(kind, version, content), allow_nan=False))
    text = json.dumps(document | {"seal": _seal_of(document)}) + "\n"
    write_files({path: (stored_json(kind, version), text.encode())})


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    return unstamped(kind, version, _parsed_json(path), path)


def kind_of_json(path: Path) -> str:
    """The kind that a file is stamped with; empty if it has no stamp."""
    document = _parsed_json(path)
    stamp = document.get("format", "") if isinstance(document, dict) else ""
    return str(stamp).removeprefix("trackproof-")


def _parsed_json(path: Path) -> Any:
    content = read_at_most(path, MAX_JSON_BYTES)
    with refusing(f"{path} is not valid JSON", ValueError, RecursionError):
        return json.loads(content)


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
