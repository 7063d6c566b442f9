"""Digests of what decides a tracker's behaviour: files, installed packages and our own code."""

import hashlib
import importlib.metadata
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from trackproof.core.user_code import UserCode, installed_file

_QUOTED_FILE = re.compile(rb"""["']([\w./ -]{1,200}\.\w+)["']""")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def named_files(words: Iterable[object], folder: Path = Path()) -> list[Path]:
    """The files that any of these words happen to name."""
    paths = (folder / word for word in words if isinstance(word, str | Path))
    # Unlike Path.is_file, this takes a word that is too long to be a path.
    return list(filter(os.path.isfile, paths))


def data_digests(code: UserCode) -> list[str]:
    """The files that the code names in quotes, such as its configuration or weights."""
    files: list[Path] = []
    for module in code.modules.values():
        words = [word.decode() for word in _QUOTED_FILE.findall(module.content)]
        files += named_files(words, module.path.parent) + named_files(words)
    return list(map(file_digest, dict.fromkeys(file.resolve() for file in files)))


@cache
def package_digest(name: str) -> list[str]:
    """The source of an installed package, which may be patched without a new version."""
    path = installed_file(name)
    if path is None:
        return []
    folder = path.parent if path.stem == "__init__" else path
    files = sorted(folder.rglob("*")) if folder.is_dir() else [path]
    return [file_digest(file) for file in files if file.suffix in (".py", ".so", ".pyd", ".yaml")]


def versions(packages: Iterable[str]) -> list[tuple[str, str]]:
    """The versions of the distributions that provide these top-level packages."""
    return [(name, _version(name)) for name in sorted(packages)]


@cache
def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return " ".join(map(importlib.metadata.version, _distributions().get(package, ())))


@cache
def _distributions() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()


@cache
def own_digest() -> str:
    """All of trackproof's source. No list of folders is kept, so a rename cannot empty it."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for module in sorted(root.rglob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()[:16]
