"""Digests of what decides a tracker's behaviour: installed packages, files and Python objects."""

import dis
import hashlib
import importlib.metadata
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from trackproof.core.errors import InputError
from trackproof.trackers.sources.user_code import Search, UserCode, installed_file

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


def describe(value: object) -> tuple[str, UserCode]:
    """A digest of any picklable object, lambdas too, and the modules on which it draws."""
    file = io.BytesIO()
    pickler = _Describer(file)
    try:
        pickler.dump(value)
    except Exception as error:
        raise InputError(
            f"the tracker cannot be sent to another process ({error}); build what it needs "
            "inside the factory, or name it as file.py:Factory"
        ) from error
    known = {
        name: Path(path)
        for name in pickler.modules
        if "." in name and (path := getattr(sys.modules.get(name), "__file__", None))
    }
    return hashlib.sha256(file.getvalue()).hexdigest(), UserCode.read(
        pickler.modules, Search(), known
    )


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that it meets, and leaves out what differs from one run to the next.

    What it writes is only ever hashed.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            instructions = dis.get_instructions(value)
            self.modules.update(op.argval for op in instructions if op.opname == "IMPORT_NAME")
            return tuple, ((value.co_code, value.co_consts, value.co_names, value.co_varnames),)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self.modules.add(value.__module__ or "")
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # cloudpickle gives a class that it carries by value a random identifier.
            return str, (value.__qualname__,), (value.__bases__, reduced[2])
        return reduced
