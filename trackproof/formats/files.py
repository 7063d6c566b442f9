"""Files in folders and zip archives, behind one face."""

import codecs
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trackproof.core.errors import InputError, refusing
from trackproof.core.storage import read_at_most

MAX_BYTES = 2**32
MAX_FILES = 1_000_000
# Annotations shrink to about a fifth in a zip.
MAX_COMPRESSION = 200
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)

_START = 4096
_GZIP = b"\x1f\x8b"
_BULK_FOLDERS = re.compile(
    r"img1|image_0\d|velodyne|calib|oxts|ring_\w+|stereo_front_\w+|seqmaps|devkit.*|__MACOSX|__pycache__|\..*"
)


@dataclass(frozen=True)
class File:
    """A file on disk, or a member of ``archive``, whose ``path`` goes through the archive's."""

    path: Path
    archive: zipfile.ZipFile | None = None

    @property
    def absolute_path(self) -> Path:
        """Without ``..``, but with links as they are: their names are the ones that count."""
        return Path(os.path.normpath(self.path.absolute()))

    @property
    def stem(self) -> str:
        return self._without_gz.stem

    @cached_property
    def suffix(self) -> str:
        return self._without_gz.suffix.lower()

    @property
    def _without_gz(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path

    def beside(self, path: Path) -> "File | None":
        """Another file of the same disk or archive, if it is there."""
        other = File(path, self.archive)
        if self.archive is None:
            return other if path.is_file() else None
        try:
            other._member(self.archive)
        except (KeyError, ValueError):
            return None
        return other

    def start(self) -> bytes:
        """The first few thousand bytes, unpacked. Of a pipe none, for it can be read only once."""
        if self.archive is None and not self.path.is_file():
            return b""
        with self._damage_named() if self.archive else nullcontext():
            member = self.archive and self.archive.open(self._member(self.archive))
            with member or self.path.open("rb") as stream:
                start = stream.read(_START)
        if start[:2] == _GZIP:
            with self._damage_named():
                start = zlib.decompressobj(31).decompress(start, _START)
        return _in_utf8(start)

    def unpacked(self, most: int = MAX_BYTES) -> bytes:
        """The file's content, taken out of gzip and of UTF-16 if it is in them."""
        content = self.read(most)
        if content[:2] == _GZIP:
            most = min(most, max(2**24, MAX_COMPRESSION * len(content)))
            with self._damage_named(), gzip.open(io.BytesIO(content)) as stream:
                content = stream.read(most + 1)
            if len(content) > most:
                raise InputError(
                    f"{self.path} holds over {most >> 20:,} MiB, too much for its kind or its "
                    "packed size; unpack it yourself if you trust it"
                )
        return _in_utf8(content)

    def lines(self, most: int = MAX_BYTES) -> list[str]:
        """Of a small file of settings or names."""
        return self.unpacked(most).decode("utf-8-sig", "replace").splitlines()

    def read(self, most: int = MAX_BYTES) -> bytes:
        too_large = (
            f"{self.path} is larger than {most >> 20:,} MiB, the most for its kind; split it"
        )
        if self.archive is None:
            return read_at_most(self.path, most, too_large)
        member = self._member(self.archive)
        if member.file_size > most:
            raise InputError(too_large)
        if member.file_size > max(2**20, MAX_COMPRESSION * member.compress_size):
            raise InputError(
                f"{self.path} would unpack to over {MAX_COMPRESSION} times its size; unzip it "
                "yourself if you trust it"
            )
        with self._damage_named(), self.archive.open(member) as stream:
            return stream.read(member.file_size)

    def _damage_named(self) -> AbstractContextManager[None]:
        return refusing(f"{self.path} cannot be unpacked", *ZIP_DAMAGE)

    def _member(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        return archive.getinfo(self.path.relative_to(str(archive.filename)).as_posix())


@contextmanager
def opened(path: Path) -> Iterator[File | list[File]]:
    """The file at ``path``, or all those under it. It may be a zip, or lead into one."""
    zips = (each for each in (path, *path.parents) if each.suffix.lower() == ".zip")
    if archive_path := next((each for each in zips if each.is_file()), None):
        with refusing(f"{archive_path} is damaged or incomplete", *ZIP_DAMAGE):
            archive = zipfile.ZipFile(archive_path)
        with archive:
            yield File(path, archive).beside(path) or list(_members(archive, archive_path, path))
    elif path.is_dir():
        yield list(_walk(path))
    elif path.exists():
        yield File(path)
    else:
        raise InputError(f"{path} does not exist")


def _members(archive: zipfile.ZipFile, archive_path: Path, under: Path) -> Iterator[File]:
    for name in sorted(archive.namelist()):
        parts = name.split("/")
        if all(parts) and not any(map(_BULK_FOLDERS.fullmatch, parts)):
            path = archive_path.joinpath(*parts)
            if path.is_relative_to(under):
                yield File(path, archive)


def _walk(root: Path) -> Iterator[File]:
    seen, count = set(), 0
    for folder, folders, names in os.walk(root, followlinks=True):
        # Data sets are often assembled from links, which may form a loop.
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        count += len(names) + 1
        if count > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files; give the data set's folder")
        folders[:] = sorted(name for name in folders if not _BULK_FOLDERS.fullmatch(name))
        yield from (File(Path(folder, name)) for name in sorted(names) if name[0] != ".")


def _in_utf8(content: bytes) -> bytes:
    """PowerShell's ``>`` and Excel's "Unicode text" write UTF-16, with a byte order mark."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16", "replace").encode() if is_wide else content


def plain_lines(content: bytes) -> bytes:
    """The text without a byte order mark, with every line ending in a bare newline."""
    text = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        # Python's csv module doubles the carriage return on Windows, unless it is told not to.
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"
