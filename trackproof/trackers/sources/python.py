"""Trackers that a Python class or function makes: built in, or the user's own."""

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

from trackproof.core.errors import InputError
from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Tracker
from trackproof.trackers.adapters.array import ArrayAdapter
from trackproof.trackers.adapters.libraries import LIBRARIES, library_of
from trackproof.trackers.builtin import BUILT_IN
from trackproof.trackers.parameters import (
    Parameters,
    choices,
    parameters_of,
)
from trackproof.trackers.sources import fingerprints
from trackproof.trackers.sources.base import Source, blaming
from trackproof.trackers.sources.user_code import (
    IMPORTING,
    Search,
    UserCode,
    installed_file,
    is_installed,
)


class PythonSource(Source):
    """A class or function that makes a tracker."""

    @cached_property
    def _factory(self) -> Any:
        raise NotImplementedError

    @cached_property
    def _parameters(self) -> Parameters:
        return parameters_of(self._factory)

    def build(self, settings: dict[str, Any]) -> Tracker:
        self._parameters.check(self.name, settings)
        with blaming(f"building {self.name}"):
            return _adapted(self.name, self._factory(**settings))

    def defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        if model := getattr(self._factory, "settings_type", None):
            return dict(model.parse(settings, self.name))
        return self._parameters.defaults | settings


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
        digest, code = fingerprints.describe(self.factory)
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


class ModuleSource(PythonSource):
    """``package.module:factory``, from the current folder or wherever Python finds it."""

    def __init__(self, name: str, module: str, attribute: str, code: UserCode) -> None:
        super().__init__(name)
        self.module, self.attribute, self.code = module, attribute, code

    @cached_property
    def _factory(self) -> Any:
        with (
            IMPORTING,
            blaming(f"importing {self.name}"),
            redirect_stdout(sys.stderr),
            _without_bytecode(),
        ):
            self.code.activate()
            module = self._import()
        try:
            factory = functools.reduce(getattr, self.attribute.split("."), module)
        except AttributeError:
            defined = [
                name
                for name, value in vars(module).items()
                if callable(value) and getattr(value, "__module__", None) == module.__name__
            ]
            problem = f"has no {self.attribute}" if self.attribute else "needs :NAME after it"
            place = self.name.removesuffix(self.attribute).removesuffix(":")
            raise InputError(f"{place} {problem}; {choices(self.attribute, defined)}") from None
        return _require_factory(self.name, factory)

    def _import(self) -> Any:
        try:
            return importlib.import_module(self.module)
        except ModuleNotFoundError as error:
            if not f"{self.module}.".startswith(f"{error.name}."):
                raise
            raise InputError(
                f"there is no module {error.name}; install it, run from the folder that holds "
                f"it, or give a path such as tracker.py:{self.attribute}. The libraries with "
                f"an adapter are {', '.join(LIBRARIES)}"
            ) from error

    def build(self, settings: dict[str, Any]) -> Tracker:
        self.code.activate()
        return super().build(settings)

    def identity(self) -> object:
        return self.module, self.attribute, _code_identity(self.code, self.module.partition(".")[0])


class FileSource(ModuleSource):
    """``path/to/file.py:Factory``. It imports what it could as a script, or in its package."""

    def __init__(self, name: str, path: Path, attribute: str) -> None:
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        self.path = path = path.resolve()
        parts, root = [] if path.stem == "__init__" else [path.stem], path.parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            parts, root = [root.name, *parts], root.parent
        module = ".".join(parts)
        if len(parts) <= 1 and path.stem != "__init__" and _is_taken(path):
            module = "_trackproof_" + path.stem.replace(".", "_")
        search = Search(first=(root,), last=(path.parent, Path.cwd()))
        super().__init__(name, module, attribute, UserCode.read([module], search, {module: path}))

    def _import(self) -> Any:
        if self.module.startswith("_trackproof_") and self.module not in sys.modules:
            spec = importlib.util.spec_from_file_location(
                self.module, self.code.file_of(self.module)
            )
            assert spec is not None
            assert spec.loader is not None
            module = sys.modules[self.module] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[self.module]
                raise
        return super()._import()

    def typed(self, start: Path | None = None) -> str | None:
        if start is None:
            return self.name
        return f"{Path(os.path.relpath(self.path, start)).as_posix()}:{self.attribute}"


def _is_taken(path: Path) -> bool:
    """Whether a lone file cannot be imported under its own name."""
    if not path.stem.isidentifier() or path.stem in (*sys.stdlib_module_names, "__main__"):
        return True
    other = installed_file(path.stem)
    return other is not None and (is_installed(other) or path.stem == "trackproof")


def _code_identity(code: UserCode, package: str) -> object:
    own = fingerprints.package_digest(package) if package in code.packages else None
    return code.digest, fingerprints.data_digests(code), fingerprints.versions(code.packages), own


def _require_factory(name: str, factory: Any) -> Any:
    is_tracker = hasattr(factory, "step") or hasattr(factory, "update")
    if not callable(factory) or (is_tracker and not isinstance(factory, type)):
        raise InputError(
            f"{name} is an instance of {type(factory).__name__}; give a class, or a function "
            "that makes a fresh tracker each time"
        )
    return factory


def _adapted(name: str, made: Any) -> Tracker:
    """Give a ``step`` to whatever a user's factory made."""
    tracker: Tracker = made
    if (geometry := getattr(made, "geometry", "box")) not in list(Geometry):
        raise InputError(f"{name} has the geometry {geometry!r}, not box, cuboid or point")
    if callable(getattr(made, "step", None)):
        return tracker
    if library := library_of(made):
        return library.load().adapt(made)
    if not callable(getattr(made, "update", None)):
        raise InputError(
            f"{name} made {'None' if made is None else 'a ' + type(made).__name__}, which has "
            "neither step(detections) nor update(N x 5 array)"
        )
    if len(required := parameters_of(made.update).required) > 1:
        raise InputError(
            f"{name} has update({', '.join(required)}), but is handed only an N x 5 array; "
            "give the other parameters defaults, or wrap it in a class with a step"
        )
    return ArrayAdapter(made)


@contextmanager
def _without_bytecode() -> Iterator[None]:
    """Cached bytecode hides an edit that is made within a second and keeps the file's size."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
