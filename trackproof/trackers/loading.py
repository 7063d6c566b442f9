"""Turning any TRACKER, with its settings, into fresh trackers."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tomli_w

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.parcels import Parcel, describe
from trackproof.core.protocol import Tracker
from trackproof.trackers import fingerprints, library_yaml
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.saved import SUFFIX, SavedTracker, require_savable
from trackproof.trackers.sources import CallableSource, Source, parse_source

TrackerLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]

_PLAIN_WORD = re.compile(r"(?!(?i:true|false|none|null|inf|nan)$)[A-Za-z][\w.-]*")


@dataclass
class _Origin:
    """What a source turned out to be. It is read once, and shared by the copies of a spec."""

    given: TrackerLike
    found: tuple[Source, dict[str, Any]] | None = None

    def read(self) -> tuple[Source, dict[str, Any]]:
        """The form, and the settings that a file holds for it."""
        if self.found is None:
            if not isinstance(self.given, str):
                self.found = CallableSource(self.given), {}  # type: ignore[arg-type]
            elif library_yaml.is_yaml(self.given):
                self.found = library_yaml.read(Path(self.given).expanduser())
            elif _is_saved(self.given):
                path = Path(self.given).expanduser()
                saved = SavedTracker.load(path)
                try:
                    self.found = parse_source(saved.tracker, path.parent), saved.values
                except InputError as error:
                    raise InputError(f"{path}: {error}") from error
            else:
                self.found = parse_source(self.given), {}
        return self.found


@dataclass(frozen=True)
class TrackerSpec:
    """A tracker with its settings. Calling it makes a fresh tracker.

    It reads the user's files when it is first used, and carries them with it when it is pickled.
    ``dataclasses.replace`` gives the same code with other settings.

    Attributes:
        source: Any TRACKER, a class or function that makes a tracker, or another spec.
        settings: The tracker's parameters, as ``--set`` gives them.
        class_name: The class of object, which decides some trackers' defaults.
    """

    source: TrackerLike
    settings: dict[str, Any] = field(default_factory=dict)
    class_name: str | None = None
    _origin: _Origin = field(default=None, repr=False, compare=False)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        own = vars(self)
        own["settings"] = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.settings.items()
        }
        if isinstance(other := self.source, TrackerSpec):
            own.update(
                source=other.source,
                settings=other.settings | self.settings,
                class_name=self.class_name or other.class_name,
                _origin=other._origin,
            )
        elif isinstance(other, os.PathLike):
            own["source"] = os.fspath(other)
        if self._origin is None or self._origin.given != self.source:
            own["_origin"] = _Origin(self.source)

    def __call__(self) -> Tracker:
        return self._form.build(dict(self._settings))

    def __hash__(self) -> int:
        return hash((self.name, self.class_name))

    def __reduce__(self) -> tuple[Any, ...]:
        self._origin.read()
        return _rebuild, (Parcel.of((self.source, self.settings, self.class_name, self._origin)),)

    @property
    def _form(self) -> Source:
        return self._origin.read()[0]

    @cached_property
    def _settings(self) -> dict[str, Any]:
        form, saved = self._origin.read()
        return (form.for_class(self.class_name) if self.class_name else {}) | saved | self.settings

    @property
    def name(self) -> str:
        """The TRACKER as it was given, or a callable's name."""
        return self.source if isinstance(self.source, str) else self._form.name

    @cached_property
    def geometry(self) -> Geometry:
        """What the tracker follows. One is built to learn it."""
        return Geometry(getattr(self(), "geometry", Geometry.BOX))

    def defaults(self) -> dict[str, Any]:
        """The tracker's parameters with the values in effect, as far as they can be known."""
        return self._form.defaults(dict(self._settings))

    def arguments(self) -> list[str]:
        """The words that name this tracker on a command line, unquoted.

        A callable with no name to import it by, such as a lambda, is given as ``TRACKER``.
        """
        source = self.source if isinstance(self.source, str) else self._form.typed()
        words, settings = [source or "TRACKER"], self.settings
        if self.class_name:
            saved = self._origin.read()[1]
            settings = {k: v for k, v in self._settings.items() if k in settings or k not in saved}
        for name, value in settings.items():
            words += ["--set", f"{name}={_spelled(value)}"]
        return words

    def fingerprint(self) -> str:
        """A digest that changes with the tracker's code, its libraries and its settings.

        It covers a data file only if a setting, the command or a string in the code names it.
        """
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        settings = json.dumps(self._settings, sort_keys=True, default=_object_identity)
        files = map(fingerprints.file_digest, fingerprints.named_files(self._settings.values()))
        ours = fingerprints.own_digest(), fingerprints.versions(["numpy", "scipy"])
        parts = self._form.identity(), settings, sorted(files), ours
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def yaml_library(self) -> str | None:
        """The library whose own YAML ``save`` can write for this tracker, if there is one."""
        return library_yaml.library_of(self._form)

    def require_savable(self, path: Path) -> None:
        """Refuse now, before long work, a path that ``save`` would refuse."""
        if library_yaml.is_yaml(path):
            library_yaml.require_writable(path, self._form)
        else:
            require_savable(path)

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Write a TOML file that is itself a TRACKER. ``notes`` are kept, and have no effect.

        A name that ends in ``.yaml`` gives the file that Ultralytics or BoxMOT reads. The only file
        that it replaces is one that was saved this way.
        """
        path = Path(path)
        if library_yaml.is_yaml(path):
            start = Path(self.name).expanduser() if library_yaml.is_yaml(self.name) else None
            library_yaml.write(path, self._form, self._settings, start, self.settings, notes or {})
            return
        if (source := self._form.typed(path.resolve().parent)) is None:
            raise InputError(
                f"cannot write {path}, because {self.name} has no name to import it by; "
                "define the factory at the top level of a file"
            )
        SavedTracker.of(source, self._settings, notes or {}).save(path)


def make_tracker(source: TrackerLike, /, **settings: Any) -> Tracker:
    """Make a tracker from any TRACKER, or from a class or function that makes one.

    Raises:
        InputError: The tracker cannot be found or built, or it has no such setting.
    """
    return TrackerSpec(source, settings)()


def _is_saved(source: str) -> bool:
    return source.lower().endswith(SUFFIX) and not source.lower().startswith("exec:")


def _rebuild(fields: Parcel) -> TrackerSpec:
    return TrackerSpec(*fields.open())


def _spelled(value: Any, nested: bool = False) -> str:
    """A value as ``--set`` reads it: TOML on one line, with plain words left bare."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(_spelled(each, nested=True) for each in value)}]"
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {_spelled(v, nested=True)}" for k, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    if not isinstance(value, str | int | float):
        return str(getattr(value, "__name__", value))
    if isinstance(value, str) and not nested and _PLAIN_WORD.fullmatch(value):
        return value
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def _object_identity(value: object) -> object:
    digest, code = describe(value)
    return digest, code.digest


def is_output_path(given: str | os.PathLike[str]) -> bool:
    """Whether this is a file or folder that exists, and yet is no TRACKER."""
    text = os.fspath(given).lower()
    if text in BUILT_IN or text.endswith((".py", ".toml")) or library_yaml.is_yaml(text):
        return False
    # Unlike Path.exists, this takes a command line that is too long to be a path.
    return os.path.exists(given)  # noqa: PTH110
