"""A user's modules: found without running them, carried to other machines, and kept apart."""

import ast
import atexit
import copy
import hashlib
import importlib
import importlib.machinery
import importlib.util
import pickle
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, Self

from trackproof.core.system import scratch_folder

_SUFFIXES = (*importlib.machinery.EXTENSION_SUFFIXES, ".py")
# Held while the interpreter's import state is changed: a Dask worker has several threads.
IMPORTING = threading.RLock()
# Put before the name of a file that cannot be imported under its own.
ALIAS = "_trackproof_"
_DEEPEST, _LONGEST = 3, 100_000


class ImportFolders(NamedTuple):
    """Folders in which to look for imports, before and after those of ``sys.path``."""

    first: tuple[Path, ...] = ()
    last: tuple[Path, ...] = ()


class Module(NamedTuple):
    path: Path
    content: bytes

    def place(self, name: str) -> Path:
        """Where it lies below a folder on ``sys.path``."""
        if self.path.stem == "__init__":
            return Path(*name.split("."), self.path.name)
        return Path(*name.split(".")[:-1], name.split(".")[-1] + _suffix(self.path))


@dataclass
class _Imported:
    """What this process has made of some code.

    Attributes:
        folder: Where importing it moved the current folder to, if it did.
    """

    folders: list[str]
    folder: Path | None = None
    modules: dict[str, ModuleType] = field(default_factory=dict)


@dataclass(frozen=True)
class UserCode:
    """Some modules and all that they import, as they were when they were read.

    Attributes:
        modules: Those that are the user's own: neither installed nor standard.
        packages: The top-level names of the installed ones.
    """

    modules: dict[str, Module]
    packages: frozenset[str]
    search: ImportFolders

    @classmethod
    def read(
        cls,
        names: Iterable[str],
        search: ImportFolders,
        known: dict[str, Path] | None = None,
    ) -> Self:
        """Follow the import statements from ``names``. ``known`` gives the files of some."""
        modules: dict[str, Module] = {}
        packages: set[str] = set()
        places: dict[str, Path | None] = dict(known or {})
        pending, seen = list(names), set()
        while pending:
            name = pending.pop()
            top, parent = name.partition(".")[0], name.rpartition(".")[0]
            if name in seen or top in ("", "__main__", "trackproof"):
                continue
            seen.add(name)
            if top in sys.stdlib_module_names and top not in places:
                continue
            home = _locate(top, search, places)
            if home is not None and top not in (known or {}) and is_installed(home):
                packages.add(top)
            elif (path := _locate(name, search, places)) is not None:
                pending.append(parent)
                if path.is_file():
                    modules[name] = module = Module(path, path.read_bytes())
                    if path.suffix == ".py":
                        package = name if path.stem == "__init__" else parent
                        pending.extend(_imports(module.content, package))
        return cls(dict(sorted(modules.items())), frozenset(packages), search)

    @cached_property
    def digest(self) -> str:
        contents = [(name, module.content) for name, module in self.modules.items()]
        return hashlib.sha256(repr(contents).encode()).hexdigest()

    def activate(self) -> None:
        """Make ``import`` find these modules, and not others of the same names.

        Two copies of a project, or two states of one, can so be compared in one process.
        """
        with IMPORTING:
            self._activate()

    def _activate(self) -> None:
        global _active
        key = (self.digest, self.search)
        if key not in _imported:
            _imported[key] = _Imported(self._materialise())
        if (ours := _imported[key]) is _active:
            return
        if _active is not None:
            _active.modules.update(
                {name: sys.modules[name] for name in _contents if name in sys.modules}
            )
        # A tracker and an invariant from two folders both stay importable; two copies do not.
        gone = {f for f, owner in _added.items() if f in ours.folders or self._clashes(owner)}
        sys.path[:] = [folder for folder in sys.path if folder not in gone]
        first = [folder for folder in ours.folders if folder not in sys.path]
        last = [folder for folder in map(str, self.search.last) if folder not in sys.path + first]
        sys.path[:] = first + sys.path + last
        for folder in gone:
            del _added[folder]
        _added.update(dict.fromkeys(first + last, self))
        if any(self._is_rival(name, ours) for name in self.modules):
            tops = {name.partition(".")[0] for name in self.modules}
            for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
                del sys.modules[name]
            sys.modules.update({n: m for n, m in ours.modules.items() if n in self.modules})
        _contents.update({name: module.content for name, module in self.modules.items()})
        importlib.invalidate_caches()
        _active = ours

    def _clashes(self, other: "UserCode") -> bool:
        return any(other.modules.get(name, ours) != ours for name, ours in self.modules.items())

    def _is_rival(self, name: str, ours: _Imported) -> bool:
        """Whether ``name`` has been imported from another file, or from this one before an edit."""
        if name not in sys.modules:
            return False
        module = self.modules[name]
        if _contents.get(name, module.content) != module.content:
            return True
        loaded = Path(getattr(sys.modules[name], "__file__", None) or "")
        copies = (Path(folder, module.place(name)) for folder in ours.folders)
        return loaded.resolve() not in (module.path.resolve(), *copies)

    def _materialise(self) -> list[str]:
        """The folders to import from: the originals if they are here unchanged, else a copy."""
        folders = dict.fromkeys(map(str, self.search.first))
        for name, module in self.modules.items():
            if not (module.path.is_file() and module.path.read_bytes() == module.content):
                return [self._copy(), *map(str, self.search.first)]
            place = module.place(name).parts
            if module.path.parts[-len(place) :] == place:
                root = module.path.parents[len(place) - 1]
                if root not in self.search.last:
                    folders[str(root)] = None
        return list(folders)

    def _copy(self) -> str:
        atexit.register((scratch := scratch_folder()).cleanup)
        folder = Path(scratch.name).resolve()
        for name, module in self.modules.items():
            path = folder / module.place(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(module.content)
        return str(folder)

    def import_module(self, name: str) -> ModuleType:
        """Activate the code, and import one of its modules or an installed one."""
        # Cached bytecode hides an edit that is made within a second and keeps the file's size.
        cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with IMPORTING:
                self._activate()
                here, fresh = Path.cwd(), [each for each in self.modules if each not in sys.modules]
                if name.startswith(ALIAS) and name in fresh:
                    self._run_file(name)
                module = importlib.import_module(name)
                if Path.cwd() != here:
                    _imported[self.digest, self.search].folder = Path.cwd()
                for each in filter(None, map(sys.modules.get, fresh)):
                    _as_imported[each] = copy.deepcopy(dict(self._values(each)))
                return module
        finally:
            sys.dont_write_bytecode = cached

    def _run_file(self, name: str) -> None:
        folders, source = _imported[self.digest, self.search].folders, self.modules[name]
        carried = (Path(folder, source.place(name)) for folder in folders)
        path = next(filter(Path.exists, carried), source.path)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise

    @property
    def folder(self) -> Path | None:
        """The folder that the code changed to as it was imported, if it did."""
        imported = _imported.get((self.digest, self.search))
        return imported.folder if imported else None

    def assigned(self) -> dict[tuple[str, ...], Any]:
        """The globals and class attributes that may have been set since the import, by path."""
        ours = _imported.get((self.digest, self.search)) or _Imported([])
        values = {}
        for name in self.modules:
            module = ours.modules.get(name) if self._is_rival(name, ours) else sys.modules.get(name)
            if module is None:
                continue
            before = _as_imported.get(module) or _literals(self.modules[name].content)
            for path, value in self._values(module):
                if path not in before or not _same(before[path], value):
                    values[name, *path] = value
        return values

    def assign(self, values: dict[tuple[str, ...], Any]) -> None:
        """Make the modules here as ``assigned`` found them elsewhere."""
        modules = {name: self.import_module(name) for name in {path[0]: None for path in values}}
        for (name, *owners, attribute), value in values.items():
            owner: Any = modules[name]
            for each in owners:
                owner = getattr(owner, each, None)
            old: Any = getattr(owner, attribute, ...)
            if owner is None or _same(old, value):
                continue
            # Default arguments and other modules may hold the same container.
            if type(old) is type(value) and isinstance(old, list):
                old[:] = value
            elif type(old) is type(value) and isinstance(old, dict | set):
                old.clear()
                old.update(value)
            elif isinstance(owner, type):
                setattr(owner, attribute, value)
            else:
                vars(owner)[attribute] = value

    def _values(self, owner: Any, *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
        """A module's plain values, those of its objects, and functions that a script put in."""
        for name, value in list(vars(owner).items()):
            if name.startswith("__"):
                continue
            home = getattr(value if isinstance(value, type) else type(value), "__module__", "")
            if _is_plain(value) or (
                isinstance(value, FunctionType) and value.__module__ == "__main__"
            ):
                yield (*path, name), value
            elif (
                (home in self.modules or home in ("types", "argparse"))
                and len(path) < _DEEPEST
                and hasattr(value, "__dict__")
                and not isinstance(value, type(Enum))
            ):
                yield from self._values(value, *path, name)


_imported: dict[object, _Imported] = {}
_active: _Imported | None = None
_added: dict[str, UserCode] = {}
_contents: dict[str, bytes] = {}
# The values of each module that we imported ourselves, as the import left them.
_as_imported: dict[ModuleType, dict[tuple[str, ...], Any]] = {}


def own_modules() -> list[str]:
    """The names of the user's modules that this process has been made to find."""
    return list(_contents)


def _is_plain(value: object, depth: int = 0) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        items: Any = value
        parts = [*items, *items.values()] if isinstance(value, dict) else items
        fits = depth < 2 * _DEEPEST and len(parts) <= _LONGEST
        return fits and all(_is_plain(part, depth + 1) for part in parts)
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        array: Any = value
        return bool(array.size <= _LONGEST and array.dtype != object)
    return value is None or isinstance(value, str | bytes | int | float | Path | Enum)


@lru_cache(maxsize=1024)
def _literals(source: bytes) -> dict[tuple[str, ...], Any]:
    """The globals that the source spells out, for a module that someone else imported."""
    values: dict[tuple[str, ...], Any] = {}
    with suppress(SyntaxError, ValueError):
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], given) | ast.AnnAssign(ast.Name(name), _, given):
                    with suppress(ValueError, TypeError):
                        values[name,] = ast.literal_eval(given or ast.Name(name))
    return values


def _same(first: Any, second: Any) -> bool:
    if not (_is_plain(first) and _is_plain(second)):
        return first is second
    with suppress(ValueError):
        return type(first) is type(second) and bool(first == second)
    # Arrays have no single truth value.
    return pickle.dumps(first) == pickle.dumps(second)


def installed_file(name: str) -> Path | None:
    """The file (or, of a namespace package, the folder) that a top-level import would find."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    if spec.has_location and spec.origin:
        return Path(spec.origin)
    return next(map(Path, spec.submodule_search_locations or ()), None)


def is_installed(path: Path) -> bool:
    """Whether a top-level module was put where it is by an installer."""
    return _holds_distributions(path.parents[1] if path.stem == "__init__" else path.parent)


@cache
def _holds_distributions(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _locate(name: str, search: ImportFolders, places: dict[str, Path | None]) -> Path | None:
    """Find a module as ``import`` would, without running its parents."""
    if name not in places:
        parent, _, last = name.rpartition(".")
        if not parent:
            found = [*_candidates(name, search.first), installed_file(name)]
            found += _candidates(name, search.last)
        elif above := _locate(parent, search, places):
            found = [*_candidates(last, (above.parent if above.stem == "__init__" else above,))]
        else:
            found = []
        # A bare folder is a namespace package, which yields to any file.
        existing = (path for path in found if path is not None and path.exists())
        places[name] = min(existing, key=Path.is_dir, default=None)
    return places[name]


def _candidates(name: str, folders: tuple[Path, ...]) -> Iterator[Path]:
    for folder in folders:
        yield folder / name / "__init__.py"
        yield from (folder / f"{name}{suffix}" for suffix in _SUFFIXES)
        if (folder / name).is_dir():
            yield folder / name


def _suffix(path: Path) -> str:
    return next((suffix for suffix in _SUFFIXES if path.name.endswith(suffix)), path.suffix)


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that the source might import as a module, inside functions too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # Importing it will say what is wrong.
        return ()
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)
