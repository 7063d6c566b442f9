"""The forms of TRACKER: how to build each, and what its behaviour depends on."""

import functools
import importlib
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError, refusing
from trackproof.core.geometry import Geometry
from trackproof.core.loading import NoSuchModule, Reference, foreign_code, split_reference
from trackproof.core.parcels import describe
from trackproof.core.protocol import Tracker
from trackproof.core.user_code import IMPORTING, UserCode, installed_file, is_installed
from trackproof.core.wording import choices
from trackproof.trackers import fingerprints
from trackproof.trackers.adapters.base import InFolder
from trackproof.trackers.adapters.libraries import LIBRARIES, AdapterModule, library_of
from trackproof.trackers.adapters.program import ProgramAdapter
from trackproof.trackers.adapters.table import TableLinker, takes_a_table
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.keywords import Keywords
from trackproof.trackers.parameters import (
    refuse_mistyped,
    refuse_unknown,
)
from trackproof.trackers.recognition.search import recognised

_PROGRAM_HINT = '. For a program, give the command that starts it, as in "exec:node tracker.js"'


def parse_source(text: str, start: Path = Path()) -> "Source":
    """Tell the form of a TRACKER. The path of a Python file begins at ``start``."""
    text = text.strip()
    head, colon, tail = text.partition(":")
    if text.lower() in BUILT_IN:
        return BuiltInSource(text.lower())
    if colon and head.lower() == "exec":
        return ProgramSource(text)
    if (library := head.lower().replace("_", "-")) in LIBRARIES:
        return LibrarySource(library, tail.lower())
    if split_reference(text):
        return NamedSource(Reference.read(text, start))
    hint = _PROGRAM_HINT if fingerprints.named_files(text.split()) else ""
    raise InputError(
        f"there is no tracker {text!r}; {choices(text, BUILT_IN)}, LIBRARY:NAME (with "
        f"{', '.join(LIBRARIES)}), module:factory, file.py:Factory, exec:COMMAND, tuned.toml and "
        f"a library's YAML{hint}"
    )


class Source:
    """A form of TRACKER. Nothing is imported or run until a tracker or its defaults are wanted."""

    def __init__(self, name: str) -> None:
        self.name = name

    def build(self, settings: dict[str, Any]) -> Tracker:
        raise NotImplementedError

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The parameters that can be known, with the values that they take."""
        raise NotImplementedError

    def identity(self) -> object:
        """Plain data that changes with the code, but not with where the code lies."""
        raise NotImplementedError

    def for_class(self, class_name: str) -> dict[str, Any]:
        """The settings that follow from the class of object."""
        return {}

    def typed(self, start: Path | None = None) -> str | None:
        """How to name it on a command line, with any path from ``start``; None if one cannot."""
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


class PythonSource(Source):
    """A class or function that makes a tracker."""

    @cached_property
    def _factory(self) -> Any:
        raise NotImplementedError

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self.name, self._factory)

    @cached_property
    def _is_linker(self) -> bool:
        return not isinstance(self._factory, type) and takes_a_table(self._factory)

    def build(self, settings: dict[str, Any]) -> Tracker:
        factory, here = self._factory, Path.cwd()
        with foreign_code(f"building {self.name}"):
            self._enter()
            if self._is_linker:
                Keywords(self.name, functools.partial(factory, None)).of(settings)
                made: Any = TableLinker(factory, settings)
            else:
                made = _adapted(self.name, lambda: factory(**self._keywords.of(settings)), settings)
            tracker: Tracker = made if Path.cwd() == here else InFolder(made, Path.cwd())
        return tracker

    def _enter(self) -> None:
        """Restore what the code expects to find, should other code have run since its import."""

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        if model := getattr(self._factory, "settings_type", None):
            return dict(model.parse(settings, self.name))
        return self._keywords.defaults() | settings


class BuiltInSource(PythonSource):
    @cached_property
    def _factory(self) -> Any:
        module, _, attribute = BUILT_IN[self.name].partition(":")
        return getattr(importlib.import_module(module), attribute)

    def build(self, settings: dict[str, Any]) -> Tracker:
        tracker: Tracker = self._factory(**settings)
        return tracker

    def identity(self) -> object:
        return self.name

    def for_class(self, class_name: str) -> dict[str, Any]:
        model = self._factory.settings_type
        if "category" not in model.model_fields:
            return {}
        try:
            model.parse(settings := {"category": class_name.lower()}, self.name)
        except InputError:
            # The tracker has nothing particular for this class.
            return {}
        return settings


class CallableSource(PythonSource):
    def __init__(self, factory: Callable[..., Any]) -> None:
        named = factory.func if isinstance(factory, functools.partial) else factory
        super().__init__(getattr(named, "__name__", type(named).__name__).strip("<>"))
        self.factory = _require_factory(self.name, factory)

    @cached_property
    def _factory(self) -> Any:
        return self.factory

    def identity(self) -> object:
        digest, code = describe(self.factory)
        package = (getattr(self.factory, "__module__", None) or "").partition(".")[0]
        return digest, _code_identity(code, package)

    def typed(self, start: Path | None = None) -> str | None:
        module = sys.modules.get(getattr(self.factory, "__module__", ""))
        attribute = getattr(self.factory, "__qualname__", "")
        path = getattr(module, "__file__", None)
        if not (module and path and getattr(module, attribute, None) is self.factory):
            return None
        top = module.__name__.partition(".")[0]
        if top == "trackproof" or ((home := installed_file(top)) and is_installed(home)):
            return f"{module.__name__}:{attribute}"
        return f"{os.path.relpath(path, start)}:{attribute}"


class NamedSource(PythonSource):
    """``file.py:Factory`` or ``package.module:factory``."""

    def __init__(self, reference: Reference) -> None:
        super().__init__(reference.text)
        self.reference = reference

    @cached_property
    def _factory(self) -> Any:
        try:
            return _require_factory(self.name, self.reference.load())
        except NoSuchModule as error:
            adapted = ", ".join(LIBRARIES)
            raise InputError(f"{error}. The libraries with an adapter are {adapted}") from error

    def _enter(self) -> None:
        self.reference.code.activate()
        if folder := self.reference.code.folder:
            os.chdir(folder)

    def identity(self) -> object:
        module, code = self.reference.module, self.reference.code
        package, assigned = module.partition(".")[0], describe(code.assigned())[0]
        return module, self.reference.attribute, _code_identity(code, package), assigned

    def typed(self, start: Path | None = None) -> str | None:
        if start is None or (path := self.reference.path) is None:
            return self.name
        return f"{Path(os.path.relpath(path, start)).as_posix()}:{self.reference.attribute}"


class LibrarySource(Source):
    def __init__(self, library: str, tracker: str) -> None:
        super().__init__(f"{library}:{tracker}")
        self.library, self.tracker = LIBRARIES[library], tracker

    @cached_property
    def _adapter(self) -> AdapterModule:
        with (
            IMPORTING,
            foreign_code(f"importing {self.library.package}"),
            redirect_stdout(sys.stderr),
        ):
            adapter = self.library.load()
        if self.tracker not in adapter.TRACKERS:
            known = choices(self.tracker, adapter.TRACKERS)
            raise InputError(f"the installed {self.library.package} has no {self.name}; {known}")
        return adapter

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return self._adapter.defaults(self.tracker)

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        refuse_unknown(self.name, settings, self._defaults)
        refuse_mistyped(self.name, settings, self._defaults)
        return self._defaults | settings

    def build(self, settings: dict[str, Any]) -> Tracker:
        values = self.defaults(settings)
        with foreign_code(f"building {self.name}"):
            return self._adapter.build(self.tracker, values)

    def identity(self) -> object:
        package = self.library.package
        # Roboflow's trackers compute their overlaps with supervision.
        related = {package, "supervision"} if package == "trackers" else {package}
        return self.name, fingerprints.versions(related), fingerprints.package_digest(package)


class ProgramSource(Source):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        with refusing(f"cannot split the command in {name}", ValueError):
            self.words = tuple(map(os.path.expanduser, shlex.split(name.partition(":")[2])))
        if not self.words:
            raise InputError("exec: needs a command, as in 'exec:node tracker.js'")

    def _files(self) -> list[Path]:
        """The executable, and the files that its arguments name."""
        named = [shutil.which(self.words[0]), *(word.rpartition("=")[2] for word in self.words[1:])]
        return fingerprints.named_files(named)

    def build(self, settings: dict[str, Any]) -> Tracker:
        edition = (Path.cwd(), *(path.stat().st_mtime_ns for path in self._files()))
        with foreign_code(f"starting {self.name}"):
            return ProgramAdapter(self.words, edition, **settings)

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        return dict(settings)

    def identity(self) -> object:
        return self.words, [fingerprints.file_digest(path) for path in self._files()]


def _code_identity(code: UserCode, package: str) -> object:
    own = fingerprints.package_digest(package) if package in code.packages else None
    return code.digest, fingerprints.data_digests(code), fingerprints.versions(code.packages), own


def _require_factory(name: str, factory: Any) -> Any:
    is_tracker = any(hasattr(factory, name) for name in ("step", "update", "track_sequence"))
    if not callable(factory) or (is_tracker and not isinstance(factory, type)):
        raise InputError(
            f"{name} is an instance of {type(factory).__name__}; give a class, or a function "
            "that makes a fresh tracker each time"
        )
    return factory


def _adapted(name: str, make: Callable[[], Any], settings: dict[str, Any]) -> Any:
    """Give our protocol to whatever a user's factory makes."""
    made = make()
    if (geometry := getattr(made, "geometry", "box")) not in list(Geometry):
        raise InputError(f"{name} has the geometry {geometry!r}, not box, cuboid or point")
    if callable(getattr(made, "track_sequence", None)):
        return made
    if not hasattr(made, "step") and (library := library_of(made)):
        return library.load().adapt(made)
    link: Any = getattr(made, "predict_dataframe", None) or getattr(made, "link", None)
    if takes_a_table(link):
        return TableLinker(link, {})
    return recognised(name, made, make, settings)
