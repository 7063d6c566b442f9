"""A user's modules: found without running them, carried to other machines, and kept apart."""

import ast
import atexit
import hashlib
import importlib
import importlib.machinery
import importlib.util
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

_SUFFIXES = (*importlib.machinery.EXTENSION_SUFFIXES, ".py")
# Held while the interpreter's import state is changed: a Dask worker has several threads.
IMPORTING = threading.RLock()


class Search(NamedTuple):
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
    """What this process has made of some code."""

    folders: list[str]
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
    search: Search

    @classmethod
    def read(
        cls,
        names: Iterable[str],
        search: Search,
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
        sys.path[:] = [folder for folder in sys.path if folder not in _added]
        _added[:] = [folder for folder in ours.folders if folder not in sys.path]
        sys.path[:0] = _added
        spare = [folder for folder in map(str, self.search.last) if folder not in sys.path]
        sys.path += spare
        _added.extend(spare)
        if any(self._is_rival(name, ours) for name in self.modules):
            tops = {name.partition(".")[0] for name in self.modules}
            for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
                del sys.modules[name]
            sys.modules.update({n: m for n, m in ours.modules.items() if n in self.modules})
        _contents.update({name: module.content for name, module in self.modules.items()})
        importlib.invalidate_caches()
        _active = ours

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
        folder = Path(tempfile.mkdtemp(prefix="trackproof-code-")).resolve()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for name, module in self.modules.items():
            path = folder / module.place(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(module.content)
        return str(folder)

    def file_of(self, name: str) -> Path:
        """Where a module lies on this machine, once the code is active."""
        module = self.modules[name]
        copy = Path(_imported[self.digest, self.search].folders[0], module.place(name))
        return copy if copy.exists() else module.path


_imported: dict[object, _Imported] = {}
_active: _Imported | None = None
_added: list[str] = []
_contents: dict[str, bytes] = {}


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


def _locate(name: str, search: Search, places: dict[str, Path | None]) -> Path | None:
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
