"""The YAML in which Ultralytics and BoxMOT keep a tracker's settings, read and written.

Ultralytics names the tracker under ``tracker_type``. BoxMOT does so under ``tracker`` or by the
file's name, and lays the file over YAML defaults of its own, which are not its classes' defaults.
"""

import importlib
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError, refusing
from trackproof.core.storage import (
    read_at_most,
    require_replaceable,
    sealed,
    starting_with,
    write_files,
)
from trackproof.trackers.sources import LibrarySource, Source

_MAX_BYTES, _DEEPEST = 2**20, 3
_HEADING = "# Tracker settings, written by trackproof."
YAML_FILE = starting_with("a file of settings", _HEADING, needs_seal=True)
_NAME_KEYS = {"ultralytics": "tracker_type", "boxmot": "tracker"}
_BOXMOT_NAMES = "deepocsort hybridsort boosttrack occluboost bytetrack botsort ocsort sfsort"
# What BoxMOT cannot run without images, or would fetch a model for, with the value that stops it.
_NEEDS_IMAGES = {"use_embeddings": False}
_notices = logging.getLogger("trackproof")


def is_yaml(source: str | os.PathLike[str]) -> bool:
    name = os.fspath(source).lower()
    return name.endswith((".yaml", ".yml")) and not name.startswith("exec:")


def read(path: Path) -> tuple[Source, dict[str, Any]]:
    """The tracker that a file is for, and the settings to run it with."""
    source, values = _read(path)
    known = source.defaults({})
    if unknown := [name for name in values if name not in known]:
        _notices.warning(
            "%s: %s has no %s, so it has no effect.", path, source.name, ", ".join(unknown)
        )
    if held := _held_back(values):
        options = " ".join(f"--set {name}={str(values[name]).lower()}" for name in held)
        _notices.warning("%s runs without what needs images; to have it, give %s.", path, options)
    return source, {name: value for name, value in (values | held).items() if name in known}


def _read(path: Path) -> tuple[LibrarySource, dict[str, Any]]:
    import yaml

    if not path.is_file():
        raise InputError(
            f"there is no file {path}; a library's own defaults are named as in "
            "ultralytics:bytetrack or boxmot:bytetrack"
        )
    with refusing(f"{path} is not valid YAML", yaml.YAMLError, ValueError, RecursionError):
        document = yaml.safe_load(read_at_most(path, _MAX_BYTES))
    by_stem = next((each for each in _BOXMOT_NAMES.split() if each in path.stem.lower()), None)
    values = {str(k): v for k, v in document.items()} if isinstance(document, dict) else {}
    values = _flattened(values, path) if values.keys() & _NAME_KEYS.values() or by_stem else {}
    if name := values.pop(_NAME_KEYS["ultralytics"], None):
        return LibrarySource("ultralytics", str(name).lower()), values
    if not (name := values.pop(_NAME_KEYS["boxmot"], None) or (values and by_stem)):
        raise InputError(
            f"{path} names no tracker; add a line such as 'tracker_type: bytetrack' for "
            "Ultralytics, or 'tracker: bytetrack' for BoxMOT"
        )
    source = LibrarySource("boxmot", str(name).lower())
    return source, _boxmot_defaults(source) | values


def _boxmot_defaults(source: LibrarySource) -> dict[str, Any]:
    # This says what is wrong if the library or the tracker is missing.
    source.defaults({})
    config = importlib.import_module("boxmot.trackers.config")
    return dict(config.load_tracker_defaults(source.tracker))


def _flattened(entries: Mapping[str, Any], path: Path, depth: int = 0) -> dict[str, Any]:
    """BoxMOT's own files give each value as a ``default``, beside the range that it tunes over."""
    values = {}
    for name, entry in entries.items():
        described = entry if isinstance(entry, dict) else {"default": entry}
        values[name] = described.get("default", described)
        if isinstance(values[name], dict | list):
            raise InputError(f"{path}: {name} needs a single value, or a default")
        if depth < _DEEPEST and isinstance(inner := described.get("activates"), dict):
            values |= _flattened(inner, path, depth + 1)
    return values


def _held_back(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: off for name, off in _NEEDS_IMAGES.items() if values.get(name, off) != off}


def library_of(source: Source) -> str | None:
    """The package whose YAML can hold this tracker's settings, if there is one."""
    package = source.library.package if isinstance(source, LibrarySource) else None
    return package if package in _NAME_KEYS else None


def require_writable(path: Path, source: Source) -> LibrarySource:
    """Refuse a tracker that has no YAML, and a file that may not be replaced."""
    if not (isinstance(source, LibrarySource) and library_of(source)):
        raise InputError(
            f"cannot write {path}: YAML is for ultralytics:NAME and boxmot:NAME; for "
            f"{source.name}, name a file that ends in .toml"
        )
    require_replaceable(path, YAML_FILE)
    return source


def write(
    path: Path,
    source: Source,
    settings: dict[str, Any],
    start: Path | None,
    changes: Mapping[str, Any],
    notes: Mapping[str, Any],
) -> None:
    """Write every setting that the library reads, with ``notes`` as comments.

    Args:
        start: The YAML that the tracker came from. What it says is kept, but for ``changes``.
    """
    import yaml

    source = require_writable(path, source)
    values, package = source.defaults(settings), source.library.package
    if package == "boxmot":
        values = {name: values[name] for name in _boxmot_defaults(source) | settings}
    if start is not None:
        values |= _read(start)[1] | dict(changes)
    with refusing(f"cannot write {path}", yaml.YAMLError):
        body = yaml.safe_dump({_NAME_KEYS[package]: source.tracker} | values, sort_keys=False)
        remarks = yaml.safe_dump(dict(notes), sort_keys=False).splitlines() if notes else []
    text = "\n".join([_HEADING, body, *(f"# {line}" for line in remarks)])
    write_files({path: (YAML_FILE, sealed(text).encode())})
